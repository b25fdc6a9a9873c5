"""The format of a burst: how a line's code is checked, divided into blocks and put on QPSK symbols.

A burst has no header and no pilots. Its length tells how many bits it holds. Everything here defines the signal.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from semcom.errors import require
from semcom.link.bits import Bits, Check, PriorIdentity, PriorKind
from semcom.link.sequences import keyed_bytes
from semcom.text.exact.polar import PolarCode, encode, polar_code
from semcom.text.priors.interface import MAX_LINE_BYTES

VERSION = 1
CHECK_BITS = 19
STANDARD_RATE, MIN_RATE, MAX_RATE = 8.0, 5.0, 64.0
"""In symbols a word of the benchmark's text. Below `MIN_RATE`, QPSK has no room for a code."""
MAX_BLOCK_BITS = 1024
_MAX_CODE_BITS = 8 * MAX_LINE_BYTES + 7

# Thousandths of a symbol, at the standard rate. In fading, a fixed part for each line delivers more lines than
# symbols in proportion to bits would. A better prior leaves more symbols for each bit. Each kind's figure spends just
# under 8 symbols a word on plain Europarl validation lines.
_PER_LINE = 30_000
_PER_BIT = {
    PriorKind.SHIPPED: 944,
    PriorKind.TRAINED: 944,
    PriorKind.PRETRAINED: 1015,
    PriorKind.PRETRAINED_WITH_EXAMPLES: 1095,
}


class Shape(NamedTuple):
    """What the length of a burst says about it."""

    blocks: int
    symbols: int
    """Of each block."""
    payload_bits: int
    """Of each block, before its check."""
    code_bits: range
    """The lengths of the codes that are sent in such a burst."""

    @property
    def implies_last_bit(self) -> bool:
        """Every code ends in a 1. Where the burst's length tells its place, that bit is not sent."""
        return self.blocks == 1 and len(self.code_bits) == 1


@dataclass(frozen=True)
class Layout:
    """A block of `k` bits takes `(per_line + per_bit × k) / 1000` symbols, rounded up."""

    per_line: int
    per_bit: int
    check: Check

    @classmethod
    def at_rate(cls, identity: PriorIdentity, symbols_per_word: float, check_bits: int = CHECK_BITS) -> Layout:
        require(MIN_RATE <= symbols_per_word <= MAX_RATE, f"symbols_per_word must be from {MIN_RATE:g} to {MAX_RATE:g}")
        scale = symbols_per_word / STANDARD_RATE
        return cls(round(scale * _PER_LINE), round(scale * _PER_BIT[identity.kind]), Check(check_bits, identity))

    def length(self, code_bits: int) -> int:
        """The symbols of the burst for a code of this length."""
        if code_bits <= MAX_BLOCK_BITS:
            return self._symbols(code_bits)
        blocks = -(-(code_bits + self.check.bits) // MAX_BLOCK_BITS)
        return blocks * self._symbols(-(-(code_bits + self.check.bits) // blocks))

    def shape(self, length: int) -> Shape | None:
        """The inverse of `length`, or None if no burst is this long."""
        blocks = -(-length // self._symbols(MAX_BLOCK_BITS))
        symbols, rest = divmod(length, blocks)
        least, most = max(0, self._capacity(symbols - 1)), min(self._capacity(symbols), MAX_BLOCK_BITS)
        if blocks == 1:
            code_bits = range(least + 1, most + 1)
            return Shape(1, symbols, most - (len(code_bits) == 1), code_bits) if code_bits else None
        code_bits = range(blocks * least - self.check.bits + 1, blocks * most - self.check.bits + 1)
        fits = not rest and code_bits and code_bits[0] <= _MAX_CODE_BITS and self.length(code_bits[-1]) == length
        return Shape(blocks, symbols, most, code_bits) if fits else None

    def modulate(self, code: Bits) -> NDArray[np.complex64]:
        """The burst for a line's code.

        A long code is checked as a whole, and then again in each block, where the check only picks from the list.
        """
        shape = self.shape(self.length(len(code)))
        assert shape is not None
        padded = np.pad(code, (0, shape.code_bits[-1] - len(code)))
        payloads = self.check.seal(padded) if shape.blocks > 1 else padded[: shape.payload_bits]
        polar, (order, signs) = self.polar(shape), bit_placement(2 * shape.symbols)
        parts = np.empty((shape.blocks, 2 * shape.symbols), np.float32)
        for part, payload in zip(parts, np.split(payloads, shape.blocks), strict=True):
            part[order] = np.where(encode(polar, self.check.seal(payload)), -signs, signs)
        return (parts * np.float32(0.5**0.5)).ravel().view(np.complex64)

    def polar(self, shape: Shape) -> PolarCode:
        return polar_code(shape.payload_bits + self.check.bits, 2 * shape.symbols)

    def _symbols(self, bits: int) -> int:
        return -(-(self.per_line + self.per_bit * bits) // 1000)

    def _capacity(self, symbols: int) -> int:
        return (1000 * symbols - self.per_line) // self.per_bit


@lru_cache(1024)
def bit_placement(length: int) -> tuple[NDArray[np.intp], NDArray[np.float32]]:
    """For each bit of a codeword: its place among the I and Q values of the block, and the sign that sends a 0.

    The interleaver spreads a fade over the code. The signs keep a quarter turn of a codeword from being another one.
    """
    order = np.argsort(keyed_bytes(b"lm-exact order", 4 * length).view("<u4"), kind="stable")
    return order, 1 - 2 * (keyed_bytes(b"lm-exact signs", length) & 1).astype(np.float32)
