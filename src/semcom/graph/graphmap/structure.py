"""What the graph says about a pair of terms, as a row of numbers. The work for a pair does not grow with the graph."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from semcom.compiled import compiled
from semcom.graph.graph import Floats, Ints

_STEPS = 8
_FAINTEST = 5e-5
"""A walk is not followed on from a term where it would carry less than this along each link."""
_SHARED = 4
"""The columns of `_shared_neighbours`."""
_TWO_STEP_WEIGHT = 4
"""In choosing a term's near pairs, a walk of two steps counts this many times one of three."""


class Structure:
    """The links of one graph, ready to describe pairs."""

    def __init__(self, adjacency: sparse.csr_array) -> None:
        self._arrays = adjacency.indptr.astype(np.int32), adjacency.indices.astype(np.int32)
        self.degrees = degrees = np.diff(adjacency.indptr).astype(np.float32)
        self._component = connected_components(adjacency, directed=False)[1]
        links = np.stack(sparse.triu(adjacency).nonzero(), 1).astype(np.int64)
        closed = _shared_neighbours(*self._arrays, links)[:, 0]
        triangles = np.bincount(links.ravel(), closed.repeat(2), len(degrees))
        bare = np.bincount(links.ravel(), (closed == 0).repeat(2), len(degrees))
        some = np.maximum(degrees, 1)
        around = adjacency @ degrees
        columns = [
            np.log1p(degrees),
            degrees == 0,
            degrees == 1,
            triangles / np.maximum(degrees * (degrees - 1), 1),  # The clustering coefficient.
            bare / some,  # The share of its links that are in no triangle.
            np.log1p(around / some),  # Its neighbours' mean degree.
            adjacency @ (1 / some) / some,  # The chance that a walk of two steps comes back.
            np.log1p(adjacency @ around),  # The walks of three steps from it.
            np.log(np.bincount(self._component)[self._component]),  # The size of its component.
        ]
        own = np.stack(columns, 1).astype(np.float32)
        # Each term is described by its own columns, and by their means over its neighbours.
        self._terms = np.hstack([own, adjacency @ own[:, :-1] / some[:, None]])

    def describe(self, pairs: Ints) -> Floats:
        """(pairs, columns). Walks start from each pair's first term."""
        order = np.argsort(pairs[:, 0], kind="stable")
        walks = np.empty((len(pairs), _STEPS - 1), np.float32)
        walks[order] = _walk_chances(*self._arrays, pairs[order])
        shared = _shared_neighbours(*self._arrays, pairs)
        (firsts, seconds), common, degrees = pairs.T, shared[:, :1], self.degrees[pairs]
        columns = [
            np.log1p(walks * 1e5) / 4,
            np.log1p(shared),
            common > 0,
            common / np.maximum(degrees, 1),
            np.log1p(degrees - common),
            self._component[firsts] == self._component[seconds],
            self._terms[firsts],
            self._terms[seconds],
        ]
        return np.column_stack(columns).astype(np.float32, copy=False)

    def near(self, firsts: Ints, most: int) -> Ints:
        """For each of `firsts`, pairs with up to `most` unlinked terms that a walk of 2 or 3 steps reaches best."""
        return _near(*self._arrays, firsts, most)


@compiled()
def _shared_neighbours(starts: Ints, neighbours: Ints, pairs: Ints) -> Floats:
    """Common neighbours: counted, weighted as Adamic and Adar do, by 1/degree, and the largest 1/degree."""
    shared = np.zeros((len(pairs), _SHARED), np.float32)
    for row in range(len(pairs)):
        v, u = pairs[row]
        few, many = neighbours[starts[v] : starts[v + 1]], neighbours[starts[u] : starts[u + 1]]
        if len(few) > len(many):
            few, many = many, few
        at = 0
        for term in few:
            if len(many) > 8 * len(few):
                at = int(np.searchsorted(many, term))
            while at < len(many) and many[at] < term:
                at += 1
            if at < len(many) and many[at] == term:
                degree = max(starts[term + 1] - starts[term], 2)
                shared[row, 0] += 1
                shared[row, 1] += 1 / np.log(degree)
                shared[row, 2] += 4 / degree
                shared[row, 3] = max(shared[row, 3], 4 / degree)
    return shared


class _Front(NamedTuple):
    """Where a walk stands after some steps: a sparse vector that is cleared in the time it took to fill."""

    mass: Floats
    """(terms,): the walk's probability at each term. It is 0 at every term that `terms` does not list."""
    terms: Ints
    """The terms that it has reached. Only the first `size[0]` entries count."""
    size: Ints


@compiled()
def _front(terms: int) -> _Front:
    return _Front(np.zeros(terms, np.float32), np.zeros(terms + 1, np.int64), np.zeros(1, np.int64))


@compiled(inline="always")
def _add(front: _Front, term: int, mass: float) -> None:
    # The term is always written, and kept only if it is new, since a branch here would be mispredicted.
    front.terms[front.size[0]] = term
    front.size[0] += front.mass[term] == 0
    front.mass[term] += mass


@compiled()
def _clear(front: _Front) -> None:
    for i in range(front.size[0]):
        front.mass[front.terms[i]] = 0
    front.size[0] = 0


@compiled()
def _step(starts: Ints, neighbours: Ints, before: _Front, after: _Front) -> None:
    """Set `after` to one step of a random walk from `before`: each term shares its mass among its neighbours."""
    _clear(after)
    mass, terms, size = after.mass, after.terms, 0  # `_add`, with the size in a register: this is the hot loop.
    for i in range(before.size[0]):
        term = before.terms[i]
        share = before.mass[term] / max(starts[term + 1] - starts[term], 1)
        if share >= _FAINTEST:
            for at in range(starts[term], starts[term + 1]):
                other = neighbours[at]
                terms[size] = other
                size += int(mass[other] == 0)
                mass[other] += share
    after.size[0] = size


@compiled()
def _walk_chances(starts: Ints, neighbours: Ints, pairs: Ints) -> Floats:
    """The chance that a walk of 2, 3, ... steps from `v` ends at `u`, over the degree of `u`. Pairs are sorted."""
    chances = np.zeros((len(pairs), _STEPS - 1), np.float32)
    fronts = (_front(len(starts)), _front(len(starts)))  # After an even number of steps, and after an odd one.
    first = 0
    while first < len(pairs):
        v, last = pairs[first, 0], first
        while last < len(pairs) and pairs[last, 0] == v:
            last += 1
        _clear(fronts[0])
        _add(fronts[0], v, 1.0)
        for steps in range(1, _STEPS + 1):
            reached = fronts[steps % 2]
            _step(starts, neighbours, fronts[(steps - 1) % 2], reached)
            for row in range(first, last if steps > 1 else first):
                u = pairs[row, 1]
                chances[row, steps - 2] = reached.mass[u] / max(starts[u + 1] - starts[u], 1)
        first = last
    return chances


@compiled()
def _near(starts: Ints, neighbours: Ints, firsts: Ints, most: int) -> Ints:
    pairs, filled = np.empty((len(firsts) * most, 2), np.int64), 0
    start, one, two, three = _front(len(starts)), _front(len(starts)), _front(len(starts)), _front(len(starts))
    for v in firsts:
        _clear(start)
        _add(start, v, 1.0)
        _step(starts, neighbours, start, one)
        _step(starts, neighbours, one, two)
        _step(starts, neighbours, two, three)
        for term in two.terms[: two.size[0]]:
            _add(three, term, _TWO_STEP_WEIGHT * two.mass[term])
        three.mass[v] = 0
        for at in range(starts[v], starts[v + 1]):
            three.mass[neighbours[at]] = 0
        reached = three.terms[: three.size[0]]
        for i in np.argsort(-three.mass[reached])[:most]:
            if three.mass[reached[i]] > 0:
                pairs[filled, 0], pairs[filled, 1] = v, reached[i]
                filled += 1
    return pairs[:filled]
