"""Range coding of tokens under `lm-map`'s prior.

Both ends must find the very same frequencies. They come from single multiplications and additions in a fixed order,
which every IEEE 754 machine rounds alike, and the interval is held in Python's exact integers.
"""

import numpy as np
from numpy.typing import NDArray

from semcom.text.priors.ngram import NgramPrior

_SCALE = float(1 << 32)


class _Context:
    """The prior's state after some tokens."""

    def __init__(self, prior: NgramPrior) -> None:
        self._prior, self.boundary = prior, len(prior.frequency) - 1
        self._node = 1 + self.boundary

    def _chain(self) -> list[tuple[int, slice]]:
        """The longest n-gram that ends the line so far, then its suffixes, each with its children."""
        nodes = [self._node]
        while nodes[-1]:
            nodes.append(int(self._prior.suffix[nodes[-1]]))
        return [(node, slice(*self._prior.children[node : node + 2])) for node in nodes]

    def edges(self) -> NDArray[np.int64]:
        """Token `v` owns the counts from `edges[v]` to `edges[v + 1]`."""
        counts, left = np.ones(self.boundary + 2), _SCALE
        counts[0] = 0
        for node, children in self._chain():
            tokens = self._prior.token[children] if node else slice(None)
            counts[1:][tokens] += self._prior.weight[children].astype(float) * left
            left *= float(self._prior.backoff[node])
        return counts.astype(np.int64).cumsum()

    def take(self, token: int) -> None:
        for _, children in self._chain():
            child = children.start + int(self._prior.token[children].searchsorted(np.uint16(token)))
            if child < children.stop and self._prior.token[child] == token:
                self._node = child
                return


def compress(prior: NgramPrior, ids: NDArray[np.int32]) -> NDArray[np.uint8]:
    """The shortest binary fraction in the interval of these tokens and the line's end. Zeros may follow it."""
    context = _Context(prior)
    low, width, whole = 0, 1, 1  # The interval is [low, low + width) / whole.
    for token in [*ids.tolist(), context.boundary]:
        edges = context.edges()
        start, stop, total = int(edges[token]), int(edges[token + 1]), int(edges[-1])
        low, width, whole = low * total + width * start, width * (stop - start), whole * total
        context.take(token)
    length = (whole // width).bit_length()  # A multiple of 2^-length lies in any interval this wide.
    first, last = -(-(low << length) // whole), -(-((low + width) << length) // whole) - 1
    point = min(range(first, last + 1), key=lambda candidate: candidate % 2)
    return np.array([int(bit) for bit in f"{point:0{length}b}".rstrip("0")], np.uint8)


def expand(prior: NgramPrior, bits: NDArray[np.uint8], max_tokens: int) -> list[int]:
    """The inverse of `compress`. Damaged bits give some line, which stops once they are well used up."""
    context, ids = _Context(prior), list[int]()
    place, whole = int("0" + "".join(map(str, bits.tolist())), 2), 1 << len(bits)  # Within the current interval.
    spent = 0.0
    while spent < len(bits) + 32 and len(ids) < max_tokens:
        edges = context.edges()
        total = int(edges[-1])
        token = int(edges.searchsorted(place * total // whole, "right")) - 1
        if token == context.boundary:
            break
        start, count = int(edges[token]), int(edges[token + 1] - edges[token])
        place, whole = place * total - start * whole, whole * count
        spent += np.log2(total / count)
        ids.append(token)
        context.take(token)
    return ids
