"""Successive-cancellation list decoding (Tal and Vardy 2015), jointly over several hypotheses about the channel.

Each hypothesis starts one path, with its own soft bits. Frozen bits then weed out wrong hypotheses as pilots would, so
none are sent. The arithmetic is max-log (Balatsoukas-Stimming et al. 2015), so the noise level need not be known: a
path's cost is the least squared error, in units of the soft bits, of any word that starts as it does.

Arrays are (bits, paths), so that each step is one vector operation across the list.
"""

import numpy as np
from numpy.typing import NDArray

from semcom.compiled import compiled
from semcom.link.bits import Bits
from semcom.text.exact.polar import JOIN, TO_LEFT, TO_RIGHT, PolarCode, parity

Floats = NDArray[np.float32]
Paths = NDArray[np.uint32]
_MAX_DEPTH = 24


@compiled(fastmath=True)
def list_decode(code: PolarCode, soft: Floats, start_costs: Floats, size: int) -> tuple[Bits, Floats, Paths]:
    """The codewords of least cost.

    Args:
        soft: (length, hypotheses). Positive means 0, and deciding against the sign costs the magnitude.
        start_costs: (hypotheses,), the cost of each when every bit follows its sign.
        size: The most paths to keep, no fewer than the hypotheses.

    Returns:
        The words, (length, paths), in no order; their costs; and the hypothesis of each.
    """
    length, count = soft.shape
    rows = np.zeros(_MAX_DEPTH, np.int64)  # Where the soft bits of the current word at each depth start.
    for depth in range(1, _MAX_DEPTH):
        rows[depth] = rows[depth - 1] + (length >> (depth - 1)) + 1
    llrs, words = np.empty((rows[-1], size), np.float32), np.empty((length, size), np.uint8)
    costs, latest = np.empty(size, np.float32), np.zeros(size, np.uint32)
    # Paths are never copied. `origin` holds the place that each had when the word just finished was entered.
    origin, left_origin = np.empty(size, np.uint32), np.empty((_MAX_DEPTH, size), np.uint32)
    spare, scratch = np.empty(size, np.uint8), np.empty((2, 2 * size), np.float32)
    for path in range(count):
        costs[path] = start_costs[path]
        for i in range(length):
            llrs[i, path] = soft[i, path]
    for step in range(len(code.steps)):
        kind, depth, first, bits = code.steps[step, 0], code.steps[step, 1], code.steps[step, 2], code.steps[step, 3]
        here, below, half = rows[depth], rows[depth + 1], bits // 2
        if kind == TO_LEFT:
            for i in range(half):
                for path in range(count):
                    a, b = llrs[here + i, path], llrs[here + half + i, path]
                    llrs[below + i, path] = max(min(a, b), -max(a, b))
        elif kind == TO_RIGHT:
            for path in range(count):
                left_origin[depth, path] = origin[path]
            for i in range(half):
                for path in range(count):
                    a, b = llrs[here + i, origin[path]], llrs[here + half + i, origin[path]]
                    llrs[below + i, path] = b - a if words[first + i, path] else b + a
            for path in range(count if bits % 2 else 0):
                llrs[below + half, path] = llrs[here + 2 * half, origin[path]]
        elif kind == JOIN:
            for i in range(first, first + half):
                for path in range(count):
                    spare[path] = words[i, origin[path]]
                for path in range(count):
                    words[i, path] = spare[path] ^ words[i + half, path]
            for path in range(count):
                origin[path] = left_origin[depth, origin[path]]
        elif code.free[first] and first < length - 1:
            count = _branch(llrs[here], words[first], costs, latest, origin, count, scratch)
        else:
            for path in range(count):
                llr = llrs[here, path]
                bit = parity(np.uint32(latest[path] & code.taps[first])) if first < length - 1 else np.uint32(llr < 0)
                words[first, path], origin[path] = bit, path
                costs[path] += max(llr if bit else -llr, np.float32(0))
    return words[:, :count].copy(), costs[:count], origin[:count]


@compiled(fastmath=True)
def _branch(llrs: Floats, bits: Bits, costs: Floats, latest: Paths, origin: Paths, count: int, scratch: Floats) -> int:
    """Extend each path by both values of a free bit, and keep the cheapest. Returns the new number of paths."""
    size, against, pool = len(costs), scratch[0], scratch[1]
    worst, cheapest_against = costs[0], np.float32(np.inf)
    for path in range(count):
        bits[path], origin[path], against[path] = llrs[path] < 0, path, costs[path] + abs(llrs[path])
        latest[path] = 2 * np.int64(latest[path]) + bits[path]
        worst, cheapest_against = max(worst, costs[path]), min(cheapest_against, against[path])
    if count == size and cheapest_against >= worst:
        return count
    bar = np.float32(3e38)
    if 2 * count > size:
        # Only the contested costs are ranked: a path that beats every branch against the sign stays in any case.
        contested, places = 0, size
        for path in range(count):
            pool[contested] = costs[path]
            contested += costs[path] > cheapest_against
            places -= costs[path] <= cheapest_against
            pool[contested] = against[path]
            contested += count < size or against[path] < worst
        bar = _select(pool, contested, places) if places else cheapest_against
    vacant, new_count = 0, count
    for path in range(count):
        if against[path] <= bar:
            while vacant < count and costs[vacant] <= bar:
                vacant += 1
            place = vacant if vacant < count else new_count
            if place == size:
                break
            new_count += place == new_count
            bits[place], latest[place], origin[place], costs[place] = (
                1 - bits[path],
                latest[path] ^ 1,
                path,
                against[path],
            )
    return new_count


@compiled()
def _select(values: Floats, count: int, rank: int) -> np.float32:
    """The `rank`-th smallest of the first `count` values, from 1, which it reorders (Hoare's quickselect)."""
    low, high = 0, count
    while high - low > 1:
        pivot, smaller = values[(low + high) // 2], low
        values[(low + high) // 2] = values[high - 1]
        for i in range(low, high - 1):  # This partition has no branch for the processor to mispredict.
            value = values[i]
            values[i], values[smaller] = values[smaller], value
            smaller += value < pivot
        values[high - 1], values[smaller] = values[smaller], pivot
        if smaller == rank - 1:
            return pivot
        low, high = (smaller + 1, high) if smaller < rank - 1 else (low, smaller)
    return values[low]
