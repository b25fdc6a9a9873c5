"""The few n-grams with very many continuations, such as "the", with those sorted by probability.

They are one node in ten thousand, but nine tenths of the lattice's work. Sorted, their improbable continuations can be
left to the back-off when the state itself is improbable.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from semcom.text.priors.ngram import NgramPrior

WIDE = 500
"""A node with more children than this is wide. The shipped prior has about a thousand."""


class WideNodes(NamedTuple):
    """Wide node `nodes[i]` has the entries from `first[i]` to `first[i + 1] - 1`, likeliest first."""

    nodes: NDArray[np.int64]
    first: NDArray[np.int64]
    child: NDArray[np.int32]
    """Each entry's node in the prior."""
    token: NDArray[np.uint16]
    weight: NDArray[np.float32]
    rest: NDArray[np.float32]
    """The weight of this entry and of all later ones of its node."""
    more_than: int
    """The number of children above which a node is listed."""


def wide_nodes(prior: NgramPrior, more_than: int = WIDE) -> WideNodes:
    """Sort the children of each node, besides the root, that has `more_than` so many. The line's end is left out."""
    nodes = 1 + np.flatnonzero(np.diff(prior.children[1:]) > more_than)
    children, rest = [np.empty(0, np.int32)], [np.empty(0, np.float32)]
    for node in nodes:
        start, stop = prior.children[node : node + 2]
        stop -= prior.token[stop - 1] == len(prior.frequency) - 1
        # Positive floats order as their leading bits do, and numpy sorts 16-bit keys in linear time.
        keys = ~(prior.weight[start:stop].view(np.uint32) >> 16).astype(np.uint16)
        children.append(start + np.argsort(keys, kind="stable").astype(np.int32))
        rest.append(prior.weight[children[-1]][::-1].cumsum()[::-1])
    child, first = np.concatenate(children), np.cumsum([len(each) for each in children])
    return WideNodes(nodes, first, child, prior.token[child], prior.weight[child], np.concatenate(rest), more_than)
