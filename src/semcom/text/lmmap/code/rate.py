"""Choosing the framing that spends a given rate."""

import math

import numpy as np
from numpy.typing import NDArray

from semcom.errors import require
from semcom.text.lmmap.code.framing import LONG_LINE, PILOTS, Framing

_STANDARD_RATE = 8.0  # Symbols a word, as in the protocol.
_RATE_MARGIN = 0.995  # Other text of the same kind should stay within the rate too.
_LINE_SHARE = 0.28  # Of an average line's symbols, those that do not grow with its length.
_EXACT_SLOT = 6  # Slots this long keep every codeword apart at 15 dB.
_EXACT_PER_LINE = 24.0  # The least that the default rate gives a line, so that short lines keep long slots.


def fit_framing(lengths: NDArray[np.int64], words: int, symbols_per_word: float | None) -> Framing:
    """The framing with the most symbols a token that keeps Σ symbols(length) within the rate times `words`.

    Args:
        lengths: The tokens of each line.
        words: In all of these lines.
        symbols_per_word: If None it is 8, or more if slots would be too short for every line to arrive at 15 dB.

    >>> framing = fit_framing(np.array([20, 10]), 30, 16)
    >>> framing.symbols(20) + framing.symbols(10)
    476
    """
    budget = (symbols_per_word or _STANDARD_RATE) * _RATE_MARGIN * words
    per_line = round(max(1.0, _LINE_SHARE * budget / len(lengths)), 2)
    sizes, counts = np.unique(lengths, return_counts=True)

    def spent(per_token: float) -> float:
        return float(counts @ [Framing(PILOTS, per_line, per_token).symbols(size) for size in sizes.tolist()])

    per_token, too_many = 2.0, 2.0 + budget / lengths.sum()
    require(
        symbols_per_word is None or spent(per_token) <= budget,
        f"{symbols_per_word} symbols a word are too few for this corpus, at {lengths.sum() / words:.2f} tokens a word",
    )
    while too_many - per_token > 1e-4:
        middle = (per_token + too_many) / 2
        per_token, too_many = (middle, too_many) if spent(middle) <= budget else (per_token, middle)
    if symbols_per_word is None:
        # The shortest slots are those of a line of `LONG_LINE` tokens: per_token + per_line / LONG_LINE, less up to
        # one symbol a line that is lost in rounding. However large per_line is, it may make up only one symbol a slot.
        per_line = max(per_line, _EXACT_PER_LINE)
        per_token = max(per_token, _EXACT_SLOT - (per_line - 1) / LONG_LINE + 0.001, _EXACT_SLOT - 1.0)
    return Framing(PILOTS, per_line, math.floor(per_token * 1000) / 1000)
