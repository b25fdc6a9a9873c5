"""The simple paths that leave a term, each with its type: the sequence of its relations.

A fact (h, r, t) is two arcs: from h to t with the label `2 r`, and from t to h with the label `2 r + 1`.
A path is kept if the product of its inner terms' onward arcs is at most `BRANCHING`. That bounds the work for a term,
and does not depend on the end from which the path is walked, so a fact has the same evidence from both ends.
"""

from typing import NamedTuple

import numpy as np

from semcom.compiled import compiled
from semcom.graph.graph import Floats, Ints, among

LONGEST = 6
"""The most arcs in a path."""
BRANCHING = 1000
"""Chosen on WN18RR's validation facts. The work grows in proportion to it."""
AS_WALKED, REVERSED, EITHER_WAY = 0, 1, 2
"""How a path relates to its type, which is named for the one of its two directions that has the smaller key."""

_SKIPPED = -1


class Arcs(NamedTuple):
    """A typed graph as sparse rows, each sorted by target and then by label. Build it with `arcs_of`."""

    starts: Ints
    targets: Ints
    labels: Ints
    steps: Ints
    """The label of each arc as one step of a longer path. A relation that mostly holds both ways has one label for
    both, and where it does, one of the two arcs is `_SKIPPED`."""
    weights: Floats
    """`1 / sqrt(arcs with this label out of the source × arcs with it into the target)`: how specific the arc is."""
    onward: Ints
    """(terms,): the steps by which a path that has come to a term can leave it, or 1."""
    inverse: Ints
    """(labels,): the step that undoes each step."""
    longest: int
    """`LONGEST`, or less where there are so many relations that a type's key would overflow."""


def symmetric_relations(facts: Ints, terms: int, relations: int) -> np.ndarray:
    """(relations,): whether over half of each relation's facts also hold the other way."""
    mirrored = among(fact_keys(facts[:, ::-1], terms, relations), np.sort(fact_keys(facts, terms, relations)))
    return 2 * np.bincount(facts[:, 1], mirrored, relations) > np.bincount(facts[:, 1], minlength=relations)


def fact_keys(facts: Ints, terms: int, relations: int) -> Ints:
    """One number for each of (facts, 3), which sorts as the rows do."""
    return facts @ np.array([relations * terms, terms, 1], np.int64)


def as_arcs(facts: Ints) -> Ints:
    """(2 × facts, 3) of source, label and target: each fact forward, and then each backward."""
    return np.concatenate([facts * [1, 2, 1], facts[:, ::-1] * [1, 2, 1] + [0, 1, 0]])


def as_facts(arcs: Ints) -> Ints:
    """The fact that each of (arcs, 3) stands for.

    >>> as_facts(as_arcs(np.array([[7, 1, 9]]))).tolist()
    [[7, 1, 9], [7, 1, 9]]
    """
    return np.where(arcs[:, 1:2] % 2, arcs[:, ::-1], arcs) // [1, 2, 1]


def arcs_of(facts: Ints, terms: int, relations: int) -> Arcs:
    """From (facts, 3) of head, relation and tail, each once and none a self-loop."""
    count, rows = 2 * relations, as_arcs(facts)
    sources, labels, targets = rows[np.lexsort((rows[:, 1], rows[:, 2], rows[:, 0]))].T.copy()
    symmetric = symmetric_relations(facts, terms, relations).repeat(2)
    steps = np.where(symmetric[labels], labels & ~1, labels)
    repeated = np.append(False, (np.diff(np.stack([sources, targets, steps])) == 0).all(0))[: len(steps)]
    inverse = np.where(symmetric, np.arange(count) & ~1, np.arange(count) ^ 1)
    keys, fans = np.unique((sources * count + steps)[~repeated], return_counts=True)
    fan_out, fan_in = (
        fans[np.searchsorted(keys, ends)] for ends in (sources * count + steps, targets * count + inverse[steps])
    )
    return Arcs(
        starts=np.append(0, np.bincount(sources, minlength=terms).cumsum()),
        targets=targets,
        labels=labels,
        steps=np.where(repeated, _SKIPPED, steps),
        weights=(fan_out * fan_in) ** -0.5,
        onward=np.maximum(np.bincount(sources[~repeated], minlength=terms) - 1, 1),
        inverse=inverse,
        longest=max(length for length in range(1, LONGEST + 1) if (count + 1) ** length * count < 2**63),
    )


class Paths(NamedTuple):
    """Room for all the paths that start with one arc. They form a tree, so each is its parent and one more arc."""

    arc: Ints
    parent: Ints
    end: Ints
    length: Ints
    key: Ints
    """The type: its steps as the digits of a number, each plus 1, in base `labels + 1`."""
    reverse_key: Ints
    branching: Ints
    weight: Floats
    """The product of the arcs' weights."""


def room_for_paths() -> Paths:
    """Each length adds at most `BRANCHING` paths, since each path stands for at least `1 / BRANCHING` of a walk."""
    size = 1 + BRANCHING * LONGEST
    arc, parent, end, length, key, reverse_key, branching = np.zeros((7, size), np.int64)
    return Paths(arc, parent, end, length, key, reverse_key, branching, np.zeros(size))


@compiled()
def find_paths(arcs: Arcs, source: int, first: int, paths: Paths) -> int:
    """Fill `paths`, breadth first, with those that leave `source` by the arc `first`. Returns their number."""
    starts, targets, _, steps, weights, onward, inverse, longest = arcs
    arc, parent, end, length, key, reverse_key, branching, weight = paths
    base, count, i = len(inverse) + 1, 1, 0
    arc[0], parent[0], end[0], length[0], branching[0], weight[0] = first, -1, targets[first], 1, 1, weights[first]
    key[0], reverse_key[0] = steps[first] + 1, inverse[steps[first]] + 1
    while i < count and steps[first] != _SKIPPED and length[i] < longest:
        here = end[i]
        if branching[i] * onward[here] <= BRANCHING:
            place = base ** length[i]
            for at in range(starts[here], starts[here + 1]):
                there, before = targets[at], parent[i]
                while before >= 0 and end[before] != there:
                    before = parent[before]
                if before < 0 and there != source and steps[at] != _SKIPPED:
                    arc[count], parent[count], end[count], length[count] = at, i, there, length[i] + 1
                    key[count] = key[i] * base + steps[at] + 1
                    reverse_key[count] = (inverse[steps[at]] + 1) * place + reverse_key[i]
                    branching[count], weight[count] = branching[i] * onward[here], weight[i] * weights[at]
                    count += 1
        i += 1
    # Alone, an arc keeps its direction, so that a relation's symmetry can be learned as a rule.
    key[0], reverse_key[0] = arcs.labels[first] + 1, (arcs.labels[first] ^ 1) + 1
    return count


@compiled(inline="always")
def type_of(key: int, reverse_key: int) -> tuple[int, int]:
    """A path's type, and which of `AS_WALKED`, `REVERSED` and `EITHER_WAY` it is."""
    return min(key, reverse_key), EITHER_WAY if key == reverse_key else int(reverse_key < key)


@compiled(inline="always")
def label_for_type(label: int, direction: int) -> int:
    """The label of an arc between a path's ends, as seen in the direction that names the path's type."""
    return label & ~1 if direction == EITHER_WAY else label ^ direction
