"""The states of the lattice. Paths that reach the same n-gram share one, which a hash table finds."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from semcom.compiled import compiled

Index = np.int64
"""Indices are passed as one type throughout, so that each compiled helper is compiled once."""
POOL, ROOT = 0, 1
"""The first two states before each slot: the one that pruned transitions lead to, and the empty n-gram."""


class States(NamedTuple):
    """Arrays of (slots + 1, room): row t holds the states before slot t. A state's suffix always comes before it."""

    used: NDArray[np.int64]
    """(slots + 1,): how many are in use."""
    node: NDArray[np.int32]
    """Its n-gram in the prior."""
    suffix: NDArray[np.int32]
    """The state to which it backs off."""
    alpha: NDArray[np.float32]
    """Its forward probability, with what backs off into it."""
    backoff: NDArray[np.float32]
    """The share of `alpha` that backs off."""
    to_pool: NDArray[np.float32]
    """Σ w L over its transitions that are not followed."""
    lookup: NDArray[np.int32]
    """A hash table from nodes to states, for the row that is being filled. -1 is empty."""


def new_states(rows: int, room: int) -> States:
    """Rows that hold only the pool and the root, with `room` for states in each."""
    node, suffix = np.empty((2, rows, room), np.int32)
    alpha, backoff, to_pool = np.empty((3, rows, room), np.float32)
    node[:, :2], suffix[:, :2], alpha[:, :2] = 0, ROOT, 0
    lookup = np.full(1 << room.bit_length(), -1, np.int32)  # Larger than `room`, so it is never full.
    return States(np.full(rows, 2), node, suffix, alpha, backoff, to_pool, lookup)


@compiled(_nrt=False)  # No reference counting, as for its caller in lattice.py.
def state_of(states: States, t: Index, wanted: Index, suffix_of: NDArray[np.int32]) -> Index:
    """The state of the node `wanted` in row `t`, added with its suffixes if it is new. The pool if there is no room."""
    lookup, nodes = states.lookup, states.node[t]
    while True:
        # Find the node, or else the shortest of its suffixes that has no state yet, and add that.
        missing, place, above = wanted, _place(wanted, lookup, nodes), ROOT
        if lookup[place] >= 0:
            return Index(lookup[place])
        while suffix_of[missing]:
            shorter = _place(Index(suffix_of[missing]), lookup, nodes)
            if lookup[shorter] >= 0:
                above = lookup[shorter]
                break
            missing, place = suffix_of[missing], shorter
        new = states.used[t]
        if new == len(nodes):
            return Index(POOL)
        lookup[place], nodes[new], states.suffix[t, new], states.alpha[t, new] = new, missing, above, 0
        states.used[t] += 1


@compiled(inline="always")
def _place(wanted: Index, lookup: NDArray[np.int32], nodes: NDArray[np.int32]) -> Index:
    """Where a node is in the hash table, or the empty place where it belongs. Knuth's hash, with linear probing."""
    place = (wanted * 2654435761 >> 12) & (len(lookup) - 1)
    while lookup[place] >= 0 and nodes[lookup[place]] != wanted:
        place = (place + 1) & (len(lookup) - 1)
    return place
