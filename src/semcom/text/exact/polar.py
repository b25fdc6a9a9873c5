"""A polar code of any length (Arıkan 2009), with dynamic frozen bits (Trifonov and Miloslavskaya 2013).

A word of n bits is `(a XOR b[:m], b)`, where `a` is a word of m = n // 2 bits and `b` one of n - m. Words of one bit
are the leaves of this tree, and each is free or frozen. A frozen leaf is a parity of the free ones before it, which
removes most codewords of low weight. Everything here defines the signal.

The last leaf inverts every bit, as a half turn of the phase does. It is sent as 0 and ignored, so a receiver needs the
phase only within a half turn.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from semcom.compiled import compiled
from semcom.link.bits import Bits
from semcom.link.sequences import keyed_bytes

TO_LEFT, TO_RIGHT, JOIN, LEAF = range(4)
"""The steps of a walk through the tree: into `a`, into `b`, back up with both, and at one bit."""


class PolarCode(NamedTuple):
    """What the encoder and the decoder share."""

    steps: NDArray[np.int32]
    """(steps, 4): the kind of step, and its word's depth, first bit and length."""
    free: NDArray[np.bool_]
    """(length,): the leaves that carry a bit, and the last."""
    taps: NDArray[np.uint32]
    """(length,): of the latest 32 free bits, those that a frozen leaf sums."""


@lru_cache(1024)
def polar_code(bits: int, length: int) -> PolarCode:
    """The code that carries so many bits in `length`, which must be more."""
    steps = _walk(length)
    # The leaves are ranked as if on an erasure channel, which takes products alone and so gives one order on every
    # machine. One that erases (1 - rate)^1.5 is better than the code needs. That favours distance over reliability, as
    # a long list wants, and did best in simulation at rates from 0.1 to 0.5.
    redundancy = 1 - bits / length
    erasures = _erasure_probabilities(steps, length, redundancy * math.sqrt(redundancy))
    erasures[-1] = 0
    free = np.zeros(length, bool)
    free[length - 1 - np.argsort(erasures[::-1], kind="stable")[: bits + 1]] = True
    return PolarCode(steps, free, keyed_bytes(b"lm-exact taps", 4 * length).view("<u4").astype(np.uint32))


@compiled()
def _walk(length: int) -> NDArray[np.int32]:
    """The steps in the order of successive cancellation."""
    steps, count = np.empty((4 * length - 3, 4), np.int32), 0
    pending = [(TO_LEFT, 0, 0, length)]
    while pending:
        kind, depth, first, size = pending.pop()
        steps[count, 0], steps[count, 1], steps[count, 2], steps[count, 3] = (
            kind if size > 1 else LEAF,
            depth,
            first,
            size,
        )
        count, half = count + 1, size // 2
        if size > 1 and kind == TO_LEFT:
            pending.append((JOIN, depth, first, size))
            pending.append((TO_LEFT, depth + 1, first + half, size - half))
            pending.append((TO_RIGHT, depth, first, size))
            pending.append((TO_LEFT, depth + 1, first, half))
    return steps


@compiled()
def _erasure_probabilities(steps: NDArray[np.int32], length: int, erasure: float) -> NDArray[np.float64]:
    """Each leaf's, given those before it: Arıkan's Eq. 38, for two channels that may differ."""
    z = np.full(length, erasure)
    for step in range(len(steps)):
        first, half = steps[step, 2], steps[step, 3] // 2
        for i in range(first, first + half if steps[step, 0] == TO_LEFT else first):
            both = max(z[i] * z[i + half], 1e-150)  # Some processors are set to round smaller numbers to 0.
            z[i], z[i + half] = z[i] + z[i + half] - both, both
    return z


@compiled(inline="always")
def parity(word: np.uint32) -> np.uint32:
    """The sum of a word's bits, modulo 2."""
    for shift in (16, 8, 4, 2, 1):
        word = np.uint32(word ^ (word >> np.uint32(shift)))
    return np.uint32(word & np.uint32(1))


@compiled()
def encode(code: PolarCode, block: Bits) -> Bits:
    """The codeword of a block."""
    word, latest, taken = np.zeros(len(code.free), np.uint8), np.uint32(0), 0
    for leaf in range(len(word) - 1):
        if code.free[leaf]:
            word[leaf], latest, taken = block[taken], np.uint32(2 * np.int64(latest) + block[taken]), taken + 1
        else:
            word[leaf] = parity(np.uint32(latest & code.taps[leaf]))
    _transform(code.steps, word.reshape(-1, 1))
    return word


@compiled()
def blocks_of(code: PolarCode, words: Bits) -> Bits:
    """The inverse of `encode`: from (length, candidates) to (candidates, bits)."""
    leaves = words.copy()
    _transform(code.steps[::-1].copy(), leaves)
    return leaves[np.flatnonzero(code.free[:-1])].T.copy()


@compiled()
def _transform(steps: NDArray[np.int32], words: Bits) -> None:
    for step in range(len(steps)):
        first, half = steps[step, 2], steps[step, 3] // 2
        for i in range(first, first + half if steps[step, 0] == JOIN else first):
            for word in range(words.shape[1]):
                words[i, word] ^= words[i + half, word]
