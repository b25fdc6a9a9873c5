"""Applying path rules: the evidence for a fact, the facts that the rules suggest, and the best reason for one."""

import numpy as np

from semcom.compiled import compiled
from semcom.graph.facts.mining import PathRules, slot_of
from semcom.graph.facts.paths import (
    EITHER_WAY,
    LONGEST,
    Arcs,
    Paths,
    find_paths,
    label_for_type,
    room_for_paths,
    type_of,
)
from semcom.graph.graph import Floats, Ints

BEST, TOTAL, RATED, PATHS, REACH = range(5)
"""For each length of path: the best confidence, their sum, the sum of rate × weight, the paths whether or not a rule
applies, and their sum of 1 / branching."""

SUGGESTED = 16
"""The missing facts of a term that the rules suggest for a chain's prior, and on which probabilities are calibrated."""

_FAINTEST_RULE = 0.003
"""A rule with less confidence than this suggests no fact, though it still counts as evidence."""
_MOST_SUGGESTED = 1 << 16


def path_evidence(arcs: Arcs, rules: PathRules, wanted: Ints) -> Floats:
    """(wanted, 5, `LONGEST`) for (wanted, 3) arcs of source, label and target. Equal sources share their work."""
    evidence, order = np.zeros((len(wanted), 5, LONGEST), np.float32), np.argsort(wanted[:, 0], kind="stable")
    chains = np.full(len(arcs.onward), -1), np.empty(len(wanted), np.int64)
    _gather(arcs, rules, np.ascontiguousarray(wanted), order, room_for_paths(), *chains, evidence)
    return evidence


def suggest(arcs: Arcs, rules: PathRules, sources: Ints, most: int, label: int = -1) -> tuple[Ints, Floats]:
    """For each of `sources`, up to `most` arcs that the graph lacks and the rules favour; with `label`, only such arcs.

    Returns (arcs, 3) of source, label and target, source by source, and the sum of each one's rules' estimates.
    """
    keys, totals, slots = (
        np.empty(_MOST_SUGGESTED, np.int64),
        np.empty(_MOST_SUGGESTED),
        np.full(4 * _MOST_SUGGESTED, -1),
    )
    paths, labels = room_for_paths(), len(arcs.inverse)
    found, strengths = [np.empty((0, 3), np.int64)], [np.empty(0)]
    for source in sources.tolist():
        count = _suggest(arcs, rules, source, label, paths, keys, totals, slots)
        best = np.argpartition(-totals[:count], most)[:most] if count > most else np.arange(count)
        best = best[totals[best] > 0]
        found.append(np.stack([np.full(len(best), source), keys[best] % labels, keys[best] // labels], 1))
        strengths.append(totals[best])
    return np.concatenate(found), np.concatenate(strengths)


def best_path(arcs: Arcs, rules: PathRules, source: int, label: int, target: int) -> tuple[list[int], float]:
    """The arcs of the path whose rule best supports an arc, and that rule's confidence. No arcs if no rule applies."""
    best: list[int] = []
    paths, best_rank = room_for_paths(), (0.0, 0.0)
    for first in range(*arcs.starts[source : source + 2]):
        for i in np.flatnonzero(paths.end[: find_paths(arcs, source, first, paths)] == target):
            rule = _rule_for(rules, paths.key[i], paths.reverse_key[i], label)
            if rule >= 0 and (rank := (float(rules.confidences[rule]), float(paths.weight[i]))) > best_rank:
                best, best_rank = [], rank
                while i >= 0:
                    best.insert(0, int(paths.arc[i]))
                    i = paths.parent[i]
    return best, best_rank[0]


@compiled(inline="always")
def _rule_for(rules: PathRules, key: int, reverse_key: int, label: int) -> int:
    """The number of the rule by which a path implies `label`, or -1."""
    kind, direction = type_of(key, reverse_key)
    row, found = rules.slots[slot_of(rules.types, rules.slots, kind)], -1
    if row >= 0:
        for rule in range(rules.starts[row], rules.starts[row + 1]):
            if rules.labels[rule] == label_for_type(label, direction):
                found = rule
    return found


@compiled()
def _gather(
    arcs: Arcs, rules: PathRules, wanted: Ints, order: Ints, paths: Paths, latest: Ints, earlier: Ints, evidence: Floats
) -> None:
    """One source's rows of `wanted` that end at `u` form a linked list: `latest[u]`, `earlier` of that, and so on."""
    low = 0
    while low < len(order):
        source, high = wanted[order[low], 0], low
        while high < len(order) and wanted[order[high], 0] == source:
            row, high = order[high], high + 1
            earlier[row], latest[wanted[row, 2]] = latest[wanted[row, 2]], row
        for first in range(arcs.starts[source], arcs.starts[source + 1]):
            for i in range(find_paths(arcs, source, first, paths)):
                row, length = latest[paths.end[i]], paths.length[i] - 1
                while row >= 0:
                    if i or arcs.labels[first] != wanted[row, 1]:  # A known fact is no evidence for itself.
                        evidence[row, PATHS, length] += 1
                        evidence[row, REACH, length] += 1 / paths.branching[i]
                    rule = _rule_for(rules, paths.key[i], paths.reverse_key[i], wanted[row, 1])
                    if rule >= 0:
                        evidence[row, BEST, length] = max(evidence[row, BEST, length], rules.confidences[rule])
                        evidence[row, TOTAL, length] += rules.confidences[rule]
                        evidence[row, RATED, length] += rules.rates[rule] * paths.weight[i]
                    row = earlier[row]
        for at in range(low, high):
            latest[wanted[order[at], 2]] = -1
        low = high


@compiled()
def _suggest(
    arcs: Arcs, rules: PathRules, source: int, only: int, paths: Paths, keys: Ints, totals: Floats, slots: Ints
) -> int:
    """Sum the estimates for each `target × labels + label` in a hash table, which is left empty. Known arcs get 0."""
    labels, count = len(arcs.inverse), 0
    for first in range(arcs.starts[source], arcs.starts[source + 1]):
        for i in range(find_paths(arcs, source, first, paths)):
            kind, direction = type_of(paths.key[i], paths.reverse_key[i])
            row = rules.slots[slot_of(rules.types, rules.slots, kind)]
            if row < 0:
                continue
            for rule in range(rules.starts[row], rules.starts[row + 1]):
                estimate = min(rules.rates[rule] * paths.weight[i], rules.confidences[rule])
                if rules.confidences[rule] < _FAINTEST_RULE:
                    continue
                for way in range(2 if direction == EITHER_WAY else 1):
                    label = rules.labels[rule] ^ (way if direction == EITHER_WAY else direction)
                    if only >= 0 and label != only:
                        continue
                    slot = slot_of(keys, slots, paths.end[i] * labels + label)
                    if slots[slot] < 0 and count < len(keys):
                        slots[slot], keys[count], totals[count] = count, paths.end[i] * labels + label, 0
                        count += 1
                    if slots[slot] >= 0:
                        totals[slots[slot]] += estimate
    for at in range(arcs.starts[source], arcs.starts[source + 1]):
        known = slots[slot_of(keys, slots, arcs.targets[at] * labels + arcs.labels[at])]
        if known >= 0:
            totals[known] = 0
    for entry in range(count - 1, -1, -1):  # Last in, first out, so that no probe sequence is cut.
        slots[slot_of(keys, slots, keys[entry])] = -1
    return count
