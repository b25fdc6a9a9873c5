"""Arithmetic coding in integers (Witten, Neal and Cleary 1987), which every machine carries out alike.

A prior gives each symbol an interval `[start, stop)` of `TOTAL` counts. The code is a short binary fraction
inside the nested intervals of a line's symbols.
"""

import numpy as np
from numpy.typing import NDArray

from semcom.compiled import compiled
from semcom.link.bits import Bits

TOTAL_BITS = 32
TOTAL = 1 << TOTAL_BITS
"""The counts that a prior shares among the symbols that may come next. It may leave some unused."""

Intervals = NDArray[np.int64]
"""(symbols, 2): the start and the stop of each symbol of one line, with 0 ≤ start < stop ≤ `TOTAL`."""
Decoder = NDArray[np.int64]
"""The state of one line's decoder, as `start_decoding` makes it."""

_PRECISION = 60
_WHOLE, _HALF = 1 << _PRECISION, 1 << (_PRECISION - 1)
_OFFSET, _WIDTH, _READ = range(3)  # The code's place within the current interval, its width, and the bits taken in.
# By luck, a narrow interval may hold a very short fraction. Forgoing that luck past this many bits costs a sixth of a
# bit a line, and leaves few strings of bits that are any line's code, which is what lets a receiver try many.
_MOST_BITS_SAVED = 5


@compiled()
def encode(intervals: Intervals) -> Bits:
    """The bits of a short fraction in these nested intervals. The last is 1."""
    bits, count = np.zeros(TOTAL_BITS * len(intervals) + _PRECISION + 1, np.uint8), 0
    low, width = 0, _WHOLE  # The interval, below the `count` bits that have been shifted out.
    for i in range(len(intervals)):
        step = width >> TOTAL_BITS
        low, width = low + step * intervals[i, 0], step * (intervals[i, 1] - intervals[i, 0])
        if low >= _WHOLE:
            low -= _WHOLE
            _carry(bits, count)
        while width <= _HALF:
            bits[count] = low >> (_PRECISION - 1)
            count, low, width = count + 1, (low << 1) & (_WHOLE - 1), width << 1
    # The interval is over half the window wide. So it holds an odd number of quarters, if nothing shorter.
    for quarters in (0, 4, 2, 6, 1, 3, 5):
        if low <= quarters * (_WHOLE >> 2) < low + width:
            code = bits[: count + 2].copy()
            code[count], code[count + 1] = quarters >> 1 & 1, quarters & 1
            if quarters >= 4:
                _carry(code, count)
            length = len(code)
            while length and not code[length - 1]:
                length -= 1
            if length >= max(1, count - _MOST_BITS_SAVED):
                break
    return code[:length]


@compiled()
def _carry(bits: Bits, count: int) -> None:
    """Add 1 to the first `count` bits, taken as a number."""
    while bits[count - 1]:
        count -= 1
        bits[count] = 0
    bits[count - 1] = 1


@compiled()
def start_decoding(bits: Bits) -> Decoder:
    """A decoder for this code. Zeros are taken to follow it."""
    decoder = np.zeros(3, np.int64)
    decoder[_WIDTH] = 1
    _refill(decoder, bits)
    return decoder


@compiled()
def peek(decoder: Decoder) -> int:
    """A count inside the next symbol's interval. For bits that are no code, it may be in none, or `TOTAL` or more."""
    return decoder[_OFFSET] // (decoder[_WIDTH] >> TOTAL_BITS)


@compiled()
def consume(decoder: Decoder, bits: Bits, start: int, stop: int) -> bool:
    """Move past the symbol whose interval holds `peek`. False once the symbols need more bits than there are."""
    step = decoder[_WIDTH] >> TOTAL_BITS
    decoder[_OFFSET] -= step * start
    decoder[_WIDTH] = step * (stop - start)
    _refill(decoder, bits)
    return decoder[_READ] - _PRECISION <= len(bits) + _MOST_BITS_SAVED


@compiled()
def _refill(decoder: Decoder, bits: Bits) -> None:
    while decoder[_WIDTH] <= _HALF:
        bit = bits[decoder[_READ]] if decoder[_READ] < len(bits) else 0
        decoder[_OFFSET] = 2 * decoder[_OFFSET] + bit
        decoder[_WIDTH] *= 2
        decoder[_READ] += 1
