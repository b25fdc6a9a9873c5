"""Path rules, such as "parent, then parent, implies grandparent", with confidences counted in the graph.

These are the closed-path rules of AMIE (Galárraga et al. 2013) and AnyBURL (Meilicke et al. 2019), counted over paths.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from semcom.compiled import compiled
from semcom.graph.facts.paths import EITHER_WAY, Arcs, Paths, find_paths, label_for_type, room_for_paths, type_of
from semcom.graph.graph import Floats, Ints
from semcom.graph.stored import check_indices, check_rows

_MOST_FIRST_ARCS, _MOST_HITS = 200_000, 8_000_000
"""Counting stops at either limit, which leaves it with a uniform sample of a larger graph's paths."""
_DOUBT = 10.0
"""Paths without a fact that each rule is charged with, so that a rule seen once is not certain."""
_SHORT = 3
"""A rule of more steps than this is kept only if it holds on more than one path."""
_EMPTY = -1


class PathRules(NamedTuple):
    """For each type of path, the labels that it implies between its ends, as sparse rows."""

    types: Ints
    starts: Ints
    labels: Ints
    confidences: Floats
    """The share of the type's paths whose ends have the label."""
    rates: Floats
    """The same hits over the paths' total weight. Times one path's weight, it favours specific paths."""
    slots: Ints
    """A hash table from a type to its row. It is not stored."""

    def arrays(self) -> dict[str, NDArray]:
        """What is stored."""
        return {name: array for name, array in self._asdict().items() if name != "slots"}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray], labels: int) -> PathRules:
        """Raises ValueError unless the arrays fit together."""
        types, starts = (arrays[name].astype(np.int64, casting="equiv") for name in ("types", "starts"))
        confidences, rates = (arrays[name].astype(np.float32, casting="equiv") for name in ("confidences", "rates"))
        check_rows("the rules", starts, len(types), arrays["labels"], confidences, rates)
        if types.ndim != 1 or (np.diff(types, prepend=0) <= 0).any() or (confidences <= 0).any() or (rates <= 0).any():
            raise ValueError("the rules are out of order, or one has no confidence")
        implied = check_indices("the rules", arrays["labels"][:, None], labels)[:, 0]
        return cls(types, starts, implied, confidences, rates, _hashed(types))


def mine_rules(arcs: Arcs, generator: np.random.Generator) -> PathRules:
    """Count, for each type of path, how often a fact joins its ends.

    A simple path of two or more arcs never uses that fact, so the count is what it would be with the fact left out.
    """
    labels, paths = len(arcs.inverse), room_for_paths()
    firsts = generator.permutation(len(arcs.targets))[:_MOST_FIRST_ARCS]
    sources = np.searchsorted(arcs.starts, firsts, "right") - 1
    found, shares = np.empty(_MOST_HITS, np.int64), np.empty(_MOST_HITS, np.float32)
    walked, filled = _find_hits(arcs, sources, firsts, paths, found, shares)
    rules, which = np.unique(found[:filled], return_inverse=True)
    hits = np.bincount(which, shares[:filled], len(rules))
    kept = (hits > 2) | (rules // labels < (labels + 1) ** _SHORT)  # Each path is found from both of its ends.
    types, rows, sizes = np.unique(rules[kept] // labels, return_inverse=True, return_counts=True)
    slots, (counts, weights) = _hashed(types), np.zeros((2, len(types)))
    _count_paths(arcs, sources[:walked], firsts[:walked], paths, types, slots, counts, weights)
    confidences = hits[kept] / (counts[rows] + _DOUBT)
    rates = confidences * counts[rows] / weights[rows]
    starts = np.append(0, sizes.cumsum())
    return PathRules(
        types, starts, rules[kept] % labels, confidences.astype(np.float32), rates.astype(np.float32), slots
    )


@compiled()
def _find_hits(arcs: Arcs, sources: Ints, firsts: Ints, paths: Paths, found: Ints, shares: Floats) -> tuple[int, int]:
    """List `type × labels + label` for each fact between a path's ends. Returns the arcs walked and the hits listed."""
    filled = 0
    for walked in range(len(firsts)):
        low, high, before = arcs.starts[sources[walked]], arcs.starts[sources[walked] + 1], filled
        for i in range(find_paths(arcs, sources[walked], firsts[walked], paths)):
            at, above = low, high
            while at < above:  # A binary search of the source's arcs for the path's end.
                middle = (at + above) // 2
                at, above = (middle + 1, above) if arcs.targets[middle] < paths.end[i] else (at, middle)
            while at < high and arcs.targets[at] == paths.end[i]:
                if filled == len(found):
                    return walked, before
                if at != paths.arc[i]:  # An arc does not count as implying itself.
                    kind, direction = type_of(paths.key[i], paths.reverse_key[i])
                    found[filled] = kind * len(arcs.inverse) + label_for_type(arcs.labels[at], direction)
                    shares[filled] = 0.5 if direction == EITHER_WAY else 1  # Such a rule stands for two labels.
                    filled += 1
                at += 1
    return len(firsts), filled


@compiled()
def _count_paths(
    arcs: Arcs, sources: Ints, firsts: Ints, paths: Paths, types: Ints, slots: Ints, counts: Floats, weights: Floats
) -> None:
    for walked in range(len(firsts)):
        for i in range(find_paths(arcs, sources[walked], firsts[walked], paths)):
            row = slots[slot_of(types, slots, min(paths.key[i], paths.reverse_key[i]))]
            if row != _EMPTY:
                counts[row] += 1
                weights[row] += paths.weight[i]


@compiled(inline="always")
def slot_of(keys: Ints, slots: Ints, key: int) -> int:
    """The slot that holds the index of `key` in `keys`, or else the empty one where it would go. Empty slots hold -1.

    This is linear probing. The number of slots is a power of two, and some are always empty.
    """
    slot = ((key ^ (key >> 29)) * 0x2545F4914F6CDD1D >> 32) & (len(slots) - 1)
    while slots[slot] != _EMPTY and keys[slots[slot]] != key:
        slot = (slot + 1) & (len(slots) - 1)
    return slot


def _hashed(types: Ints) -> Ints:
    slots = np.full(4 << len(types).bit_length(), _EMPTY)
    _insert(types, slots)
    return slots


@compiled()
def _insert(types: Ints, slots: Ints) -> None:
    for row in range(len(types)):
        slots[slot_of(types, slots, types[row])] = row
