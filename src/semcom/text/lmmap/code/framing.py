"""The format of a burst: pilots, then a slot for each token, then perhaps a checksum.

Everything here defines the signal. A change would make stored recordings unreadable.
"""

import math
from bisect import bisect_left
from dataclasses import dataclass
from hashlib import shake_128

import numpy as np
from numpy.typing import NDArray

from semcom.errors import require
from semcom.link.sequences import qpsk
from semcom.settings import check_fields

MAX_BYTES = 1 << 17
"""The longest line, in UTF-8."""
PILOTS = 4
"""The pilot symbols of a newly trained system. Each is 1 before scrambling."""
CHECKSUM_SYMBOLS = 31
"""Odd, so that a burst's parity says whether it has a checksum."""
QUARTER_TURNS = np.array([1, 1j, -1, -1j], np.complex64)
"""The checksum's constellation."""
LONG_LINE, LONG_LINE_FACTOR = 40, 1.75
"""Tokens past the 40th get 1.75 times the symbols, so that a page arrives as surely as a sentence."""
_SCRAMBLER_KEY = b"lm-map"
_MOST_SYMBOLS = 1e6  # For any one of a framing's numbers. Only a damaged config holds more.


@dataclass(frozen=True)
class Framing:
    """How many symbols a line gets. The length of a burst tells the receiver how many tokens it holds.

    >>> framing = Framing(pilots=4, per_line=10, per_token=5)
    >>> framing.symbols(3), framing.slots(3).tolist(), framing.tokens(30)
    (30, [9, 9, 8], 3)
    """

    pilots: int
    per_line: float
    """Symbols that each line shares among its tokens. They go furthest in short lines, which have least context."""
    per_token: float
    """Symbols that each token adds."""

    def __post_init__(self) -> None:
        check_fields(self)
        require(self.per_token >= 2 and self.per_line >= 1 and self.pilots >= 2, f"{self} has too few symbols")
        require(max(self.per_token, self.per_line, self.pilots) <= _MOST_SYMBOLS, f"{self} has too many symbols")

    def symbols(self, tokens: int) -> int:
        """The length of a burst of this many tokens without a checksum. It is always even."""
        weighted = tokens + (LONG_LINE_FACTOR - 1) * max(0, tokens - LONG_LINE)
        return 2 * math.floor((self.pilots + self.per_line + self.per_token * weighted + 1) / 2)

    def tokens(self, symbols: int) -> int | None:
        """How many tokens a burst of this length holds, with or without a checksum. None if no burst is this long."""
        symbols -= CHECKSUM_SYMBOLS * (symbols % 2)
        tokens = bisect_left(range(symbols // 2), symbols, 1, key=self.symbols)
        return tokens if self.symbols(tokens) == symbols and tokens <= MAX_BYTES + 1 else None

    def slots(self, tokens: int) -> NDArray[np.int64]:
        """Each token's number of symbols, (tokens,). The first ones have one more than the rest, if any do."""
        each, more = divmod(self.symbols(tokens) - self.pilots, tokens)
        return each + (np.arange(tokens) < more)


def scrambler(symbols: int) -> NDArray[np.complex64]:
    """The QPSK sequence that multiplies every burst, so that pilots and repeated words put no lines in its spectrum."""
    return qpsk(_SCRAMBLER_KEY, symbols)


def checksum(ids: NDArray[np.integer]) -> NDArray[np.complex64]:
    """The symbols that follow a line's tokens, (tokens,), when it is to be verified: (CHECKSUM_SYMBOLS,)."""
    return QUARTER_TURNS[checksum_turns(ids[None])[0]]


def checksum_turns(lines: NDArray[np.integer]) -> NDArray[np.uint8]:
    """The checksums of many lines, (lines, tokens), as indices into `QUARTER_TURNS`, (lines, CHECKSUM_SYMBOLS).

    They are the two low bits of each byte of SHAKE-128 over the tokens, as 16-bit little-endian numbers.
    """
    digests = [shake_128(line).digest(CHECKSUM_SYMBOLS) for line in np.ascontiguousarray(lines, "<u2")]
    return np.frombuffer(b"".join(digests), np.uint8).reshape(len(lines), -1) & np.uint8(3)
