"""The source code of `lm-ldpc`: range coding of tokens under `lm-map`'s prior.

Both ends must find the very same frequencies. They come from single multiplications and additions in a fixed order,
which every IEEE 754 machine rounds alike, and the interval is held in Python's exact integers.
"""

import math

import numpy as np
from numpy.typing import NDArray

from semcom.text.priors.ngram import NgramPrior, add_next_probabilities, line_start, next_state

_SCALE = float(1 << 32)


def _edges(prior: NgramPrior, node: int) -> NDArray[np.int64]:
    """In the state `node`, token `v` owns the counts from `edges[v]` to `edges[v + 1]`. The line's end comes last."""
    counts = np.ones(len(prior.frequency) + 1)
    counts[0] = 0
    add_next_probabilities(prior, node, _SCALE, counts[1:])
    return counts.astype(np.int64).cumsum()


def _interval(prior: NgramPrior, ids: NDArray[np.int32]) -> tuple[int, int, int]:
    """These tokens and the line's end own the interval [low, low + width) / whole."""
    node, low, width, whole = line_start(prior), 0, 1, 1
    for token in [*ids.tolist(), len(prior.frequency) - 1]:
        edges = _edges(prior, node)
        start, stop, total = int(edges[token]), int(edges[token + 1]), int(edges[-1])
        low, width, whole = low * total + width * start, width * (stop - start), whole * total
        node = next_state(prior, node, token)
    return low, width, whole


def log_probability(prior: NgramPrior, ids: NDArray[np.int32]) -> float:
    """The natural log of the probability that the code gives a line: the width of its interval."""
    _, width, whole = _interval(prior, ids)
    return math.log(width) - math.log(whole)


def compress(prior: NgramPrior, ids: NDArray[np.int32]) -> NDArray[np.uint8]:
    """The shortest binary fraction in the interval of these tokens and the line's end. Zeros may follow it."""
    low, width, whole = _interval(prior, ids)
    length = (whole // width).bit_length()  # A multiple of 2^-length lies in any interval this wide.
    first, last = -(-(low << length) // whole), -(-((low + width) << length) // whole) - 1
    point = min(range(first, last + 1), key=lambda candidate: candidate % 2)
    return np.array([int(bit) for bit in f"{point:0{length}b}".rstrip("0")], np.uint8)


def expand(prior: NgramPrior, bits: NDArray[np.uint8], max_tokens: int) -> list[int]:
    """The inverse of `compress`. Damaged bits give some line, which stops once they are well used up."""
    node, boundary, ids = line_start(prior), len(prior.frequency) - 1, list[int]()
    place, whole = int("0" + "".join(map(str, bits.tolist())), 2), 1 << len(bits)  # Within the current interval.
    spent = 0.0
    while spent < len(bits) + 32 and len(ids) < max_tokens:
        edges = _edges(prior, node)
        total = int(edges[-1])
        token = int(edges.searchsorted(place * total // whole, "right")) - 1
        if token == boundary:
            break
        start, count = int(edges[token]), int(edges[token + 1] - edges[token])
        place, whole = place * total - start * whole, whole * count
        spent += np.log2(total / count)
        ids.append(token)
        node = next_state(prior, node, token)
    return ids
