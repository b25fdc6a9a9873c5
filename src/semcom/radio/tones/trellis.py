"""The channel code: a tail-biting convolutional code from octal digits to symbols modulo 101, and its list decoder."""

from collections.abc import Iterator
from functools import cache

import numpy as np
from numpy.typing import NDArray

from semcom.compiled import compiled
from semcom.link.bits import Bits

TONES = 101
BITS_PER_SYMBOL = 3
TAPS = (56, 7, 82, 66, 18, 23)
"""Symbol `t` is the sum of `TAPS[i] * digit[t - i]`, modulo `TONES`.

Of 1,500 random sets, these had the least union bound on error events of up to four digits. Such events change at
least six symbols.
"""
_RADIX = 1 << BITS_PER_SYMBOL
_MEMORY = len(TAPS) - 1
_STATES = _RADIX**_MEMORY
"""A state is the last `_MEMORY` digits, with the newest lowest."""
_WARM_UP = 14
"""Steps from the block's other end that are run first, so that the state metrics forget their even start."""
_SHORT_LIST = 16
_PLACES = np.arange(BITS_PER_SYMBOL)[::-1]


def encode(bits: Bits) -> NDArray[np.int64]:
    """One symbol from 0 to 100 for each three bits. Digits before the first are taken from the block's end.

    >>> encode(np.array([0, 0, 0] * 7 + [0, 0, 1], np.uint8)).tolist()
    [7, 82, 66, 18, 23, 0, 0, 56]
    """
    digits = bits.reshape(-1, BITS_PER_SYMBOL) @ (1 << _PLACES)
    return np.sum([tap * np.roll(digits, delay) for delay, tap in enumerate(TAPS)], 0) % TONES


def likely_blocks(metrics: NDArray, least: float, size: int) -> Iterator[tuple[Bits, NDArray[np.float32]]]:
    """List Viterbi decoding: first a few of the best codewords, and then, if asked, up to `size` of the best.

    `metrics` is (symbols, 101), a log-likelihood for each value of each symbol, and a codeword's metric is their sum.
    Yields (codewords, 3 * symbols) bits and their metrics, best first. None is given twice, or has less than `least`.

    A forward pass finds the best metric into every state. A backward beam search then grows paths from the end, and
    ranks each by its own metric plus the forward one, as in Soong and Huang's tree-trellis algorithm.
    """
    # The circle is cut where the signal is clearest, for the warm-up counts the symbols near the cut twice.
    clarity = metrics.max(1)
    cut = int(np.argmax(np.sum([np.roll(clarity, shift) for shift in range(-_MEMORY, 2 * _MEMORY)], 0)))
    turned = np.ascontiguousarray(np.roll(metrics, -cut, 0), np.float32)
    labels, reversed_labels = _labels(TAPS), _labels(TAPS[::-1])
    forward = _viterbi(np.concatenate([turned[-_WARM_UP:], turned]), labels)[-len(turned) - 1 :]
    ahead = _viterbi(turned[:_WARM_UP][::-1].copy(), reversed_labels)[-1].reshape([_RADIX] * _MEMORY).T.flatten()
    given: set[bytes] = set()
    for width in (_SHORT_LIST, size):
        digits, totals = _beam_search(turned, labels, forward, ahead, width)
        rows = [row for row in np.argsort(-totals)[: np.sum(totals >= least)] if digits[row].tobytes() not in given]
        if not rows:
            return
        bits = np.roll(digits[rows], cut, 1)[..., None] >> _PLACES.astype(np.uint8) & 1
        yield bits.reshape(len(rows), -1).astype(np.uint8, copy=False), totals[rows]
        given = {digits[row].tobytes() for row in rows}


@cache
def _labels(taps: tuple[int, ...]) -> NDArray[np.uint8]:
    """The symbol on each branch. A branch is numbered by its old state's digits followed by the new digit."""
    labels = np.zeros(1, np.uint8)
    for tap in taps:
        labels = (((tap * np.arange(_RADIX) % TONES).astype(np.uint8)[:, None] + labels) % TONES).ravel()
    return labels


@compiled(fastmath=True)
def _viterbi(metrics: NDArray[np.float32], labels: NDArray[np.uint8]) -> NDArray[np.float32]:
    """(steps + 1, states): the best metric of a path from any state into each state."""
    best = np.empty((len(metrics) + 1, _STATES), np.float32)
    best[0] = 0
    for step in range(len(metrics)):
        old, new, row = best[step], best[step + 1], metrics[step]
        for state in range(_STATES):
            top = old[state // _RADIX] + row[labels[state]]
            for oldest in range(1, _RADIX):
                branch = np.uint32(oldest * _STATES + state)
                top = max(top, old[branch // _RADIX] + row[labels[branch]])
            new[state] = top
    return best


@compiled()
def _beam_search(
    metrics: NDArray[np.float32],
    labels: NDArray[np.uint8],
    forward: NDArray[np.float32],
    ahead: NDArray[np.float32],
    width: int,
) -> tuple[NDArray[np.uint8], NDArray[np.float32]]:
    """The digits, (paths, steps), and the metrics of about `width` good paths that end in the state they start in.

    `ahead` holds the best metric onward from each state at the end, which is also the start.
    """
    steps = len(metrics)
    ends = np.argpartition(-(forward[steps] + ahead), width - 1)[:width]
    states, sums = ends.copy(), np.zeros(len(ends), np.float32)
    parents, digits = np.empty((steps, width), np.int32), np.empty((steps, width), np.uint8)
    grown, ranks = np.empty(_RADIX * width, np.int64), np.empty(_RADIX * width, np.float32)
    cutoff: float | np.float32 = -np.inf
    for step in range(steps - 1, -1, -1):
        closing = step < _MEMORY  # The digits before the start are the last ones, which each path has chosen already.
        count = 0
        for path in range(len(states)):
            forced = ends[path] // _RADIX ** (_MEMORY - 1 - step) % _RADIX if closing else 0
            for oldest in range(forced, forced + 1 if closing else _RADIX):
                branch = oldest * _STATES + states[path]
                rank = sums[path] + metrics[step, labels[branch]] + forward[step, branch // _RADIX] + ahead[ends[path]]
                if closing or rank >= cutoff:
                    grown[count], ranks[count] = path * _RADIX + oldest, rank
                    count += 1
        kept = grown[:count]
        if count > width:
            # Each path's best extension keeps its rank, so the cutoff only rises. The slack allows for rounding.
            best = np.argpartition(-ranks[:count], width - 1)[:width]
            kept, cutoff = kept[best], ranks[best].min() - 0.01
        paths = kept // _RADIX
        branches = kept % _RADIX * _STATES + states[paths]
        parents[step, : len(kept)], digits[step, : len(kept)] = paths, branches % _RADIX
        states, ends, sums = branches // _RADIX, ends[paths], sums[paths] + metrics[step][labels[branches]]
    found, paths = np.empty((len(states), steps), np.uint8), np.arange(len(states))
    for step in range(steps):
        for path in range(len(paths)):
            found[path, step], paths[path] = digits[step, paths[path]], parents[step, paths[path]]
    return found, sums
