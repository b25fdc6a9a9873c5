"""What the graph says about a pair of terms, as a row of numbers. The work for a pair does not grow with the graph."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from semcom.compiled import compiled
from semcom.graph.graph import Floats, Ints

_STEPS = 8
_FAINTEST = 5e-5
"""A walk is not followed on from a term where it would carry less than this along each link."""
_SHARED = 4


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
            triangles / np.maximum(degrees * (degrees - 1), 1),
            bare / some,
            np.log1p(around / some),
            adjacency @ (1 / some) / some,
            np.log1p(adjacency @ around),
            np.log(np.bincount(self._component)[self._component]),
        ]
        own = np.stack(columns, 1).astype(np.float32)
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


@compiled()
def _spread(starts: Ints, neighbours: Ints, mass: Floats, reached: Ints, count: int, onto: Floats, found: Ints) -> int:
    """One step of a walk, from `mass` on the first `count` of `reached`, which is cleared. Returns the new count."""
    total = 0
    for i in range(count):
        term = reached[i]
        share = mass[term] / max(starts[term + 1] - starts[term], 1)
        mass[term] = 0
        if share >= _FAINTEST:
            for at in range(starts[term], starts[term + 1]):
                other = neighbours[at]
                found[total] = other
                total += int(onto[other] == 0)
                onto[other] += share
    return total


@compiled()
def _walk_chances(starts: Ints, neighbours: Ints, pairs: Ints) -> Floats:
    """The chance that a walk of 2, 3, ... steps from `v` ends at `u`, over the degree of `u`. Pairs are sorted."""
    chances = np.zeros((len(pairs), _STEPS - 1), np.float32)
    mass, onto = np.zeros(len(starts), np.float32), np.zeros(len(starts), np.float32)
    reached, found = np.zeros(len(starts), np.int64), np.zeros(len(starts), np.int64)
    first = 0
    while first < len(pairs):
        v, last = pairs[first, 0], first
        while last < len(pairs) and pairs[last, 0] == v:
            last += 1
        mass[v], reached[0], count = 1, v, np.int64(1)
        for step in range(_STEPS):
            count = np.int64(_spread(starts, neighbours, mass, reached, int(count), onto, found))
            mass, onto, reached, found = onto, mass, found, reached
            for row in range(first, last if step else first):
                u = pairs[row, 1]
                chances[row, step - 1] = mass[u] / max(starts[u + 1] - starts[u], 1)
        for i in range(count):
            mass[reached[i]] = 0
        first = last
    return chances


@compiled()
def _near(starts: Ints, neighbours: Ints, firsts: Ints, most: int) -> Ints:
    pairs, filled = np.empty((len(firsts) * most, 2), np.int64), 0
    one, two, three = np.zeros((3, len(starts)), np.float32)
    after_one, after_two, after_three = np.zeros((3, len(starts)), np.int64)
    for v in firsts:
        two[v], after_two[0] = 1, v
        count = _spread(starts, neighbours, two, after_two, len(after_two[:1]), one, after_one)
        count = _spread(starts, neighbours, one, after_one, count, two, after_two)
        for i in range(count):
            one[after_two[i]] = two[after_two[i]]
        total = _spread(starts, neighbours, two, after_two, count, three, after_three)
        for i in range(count):
            term = after_two[i]
            after_three[total] = term
            total += int(three[term] == 0)
            three[term] += 4 * one[term]
            one[term] = 0
        three[v] = 0
        for at in range(starts[v], starts[v + 1]):
            three[neighbours[at]] = 0
        weights = np.empty(total, np.float32)
        for i in range(total):
            weights[i], three[after_three[i]] = -three[after_three[i]], 0
        for i in np.argsort(weights)[:most]:
            if weights[i] < 0:
                pairs[filled, 0], pairs[filled, 1] = v, after_three[i]
                filled += 1
    return pairs[:filled]
