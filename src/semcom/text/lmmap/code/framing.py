"""How a burst is laid out: pilots, then a slot for each token, then perhaps a checksum."""

from bisect import bisect_left
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from semcom.link.sequences import qpsk

MAX_BYTES = 1 << 17
CHECKSUM_SYMBOLS = 31
LONG_LINE = 40
"""Tokens past this many get `LONG_LINE_FACTOR` times the symbols, so that a page arrives as surely as a sentence."""
LONG_LINE_FACTOR = 1.75


@dataclass(frozen=True)
class Framing:
    """The length of a burst tells how many tokens it holds, and by its parity whether a checksum follows."""

    pilots: int
    per_line: float
    """Symbols that each line shares among its tokens. They go furthest in short lines, which have least context."""
    per_token: float

    def __post_init__(self) -> None:
        if not (self.per_token >= 2 and self.per_line >= 1 and self.pilots >= 2):
            raise ValueError(f"{self} has too few symbols")

    def symbols(self, tokens: int) -> int:
        """The even length of a burst without a checksum."""
        weighted = tokens + (LONG_LINE_FACTOR - 1) * max(0, tokens - LONG_LINE)
        return 2 * int((self.pilots + self.per_line + self.per_token * weighted + 1) / 2)

    def tokens(self, symbols: int) -> int | None:
        """How many tokens a burst of this length holds, or None if no burst has this length."""
        symbols -= CHECKSUM_SYMBOLS * (symbols % 2)
        tokens = bisect_left(range(symbols // 2), symbols, 1, key=self.symbols)
        return tokens if self.symbols(tokens) == symbols and tokens <= MAX_BYTES + 1 else None

    def slots(self, tokens: int) -> NDArray[np.int64]:
        """Each token's number of symbols. The first ones have one more than the rest, if any do."""
        each, more = divmod(self.symbols(tokens) - self.pilots, tokens)
        return each + (np.arange(tokens) < more)


def scrambler(count: int) -> NDArray[np.complex64]:
    """Multiplies every burst, so that repeated words and the pilots put no lines in its spectrum."""
    return qpsk(b"lm-map", count)


def checksum(ids: NDArray[np.integer]) -> NDArray[np.complex64]:
    """The symbols that follow a line's tokens when it is to be verified."""
    return qpsk(ids.astype("<u2").tobytes(), CHECKSUM_SYMBOLS)
