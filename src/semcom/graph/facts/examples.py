"""Training examples for the ranker: facts are hidden, and described by what the other facts say."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from semcom.compiled import compiled
from semcom.graph.facts.evidence import FactEvidence
from semcom.graph.facts.paths import as_arcs, as_facts, fact_keys
from semcom.graph.facts.reasoning import SUGGESTED, suggest
from semcom.graph.graph import Floats, Ints, among

_RIVALS = 48
_SHARES = (0.4, 0.25, 0.15, 0.2)
"""The shares of a question's rivals that are drawn by the rules, by the embedding, by popularity, and uniformly."""
_BLOCK = 1 << 23


class Questions(NamedTuple):
    """Each asks for the head or the tail of a hidden fact."""

    rows: Tensor
    """(questions, 1 + rivals, columns): the evidence for the answer, and then for each rival."""
    relations: Tensor
    log_weights: Tensor
    """(questions, 1 + rivals): the log of the number of terms that each stands for. It is -inf for padding."""


class Suggestions(NamedTuple):
    """Facts that the rules suggest, which fix the scale on which a score is a probability."""

    rows: Tensor
    relations: Tensor
    hidden: Tensor
    """1 where the fact is a hidden one, else 0."""


def questions(evidence: FactEvidence, hidden: Ints, whole: FactEvidence, generator: Generator) -> Questions:
    """Two for each of (facts, 3) `hidden`. No fact of `whole` is a rival.

    Ranking against every term would cost too much, so rivals are drawn where high scores are likely. Each is weighted
    by the inverse of its chance of being drawn (Horvitz and Thompson), which keeps the softmax's sum unbiased.
    """
    asked = as_arcs(hidden)
    asked = asked[np.argsort(asked[:, 0], kind="stable")]
    targets = asked[:, 2:].repeat(1 + _RIVALS, 1)
    log_weights = np.full(targets.shape, -np.inf, np.float32)
    log_weights[:, 0] = 0
    arrivals, height = evidence.counts.T.tocsr(), max(1, _BLOCK // evidence.terms)

    @lru_cache(2 * evidence.relations)  # A hub is asked about many times in a row, and has many paths.
    def by_rules(source: int, label: int) -> tuple[Ints, Floats]:
        return suggest(evidence.arcs, evidence.rules, np.array([source]), 4 * _RIVALS, label)

    for start in range(0, len(asked), height):
        sources, labels, _ = asked[start : start + height].T
        densities = evidence.embedding.toward(sources, labels).softmax(1).numpy()
        for row, (source, label, density) in enumerate(zip(sources, labels, densities, strict=True), start):
            suggested, strengths = by_rules(source, label)
            popular = slice(*arrivals.indptr[label ^ 1 :][:2])
            density *= _SHARES[1]
            density += _SHARES[3] / evidence.terms
            density[suggested[:, 2]] += _SHARES[0] * np.sqrt(strengths) / np.sqrt(strengths).sum()
            density[arrivals.indices[popular]] += _SHARES[2] * arrivals.data[popular] / arrivals.data[popular].sum()
            own = slice(*whole.arcs.starts[source : source + 2])
            density[whole.arcs.targets[own][whole.arcs.labels[own] == label]] = density[source] = 0
            _draw(density, float(density.sum()), generator.random(), targets[row, 1:], log_weights[row, 1:])
    arcs = np.column_stack([asked[:, :2].repeat(1 + _RIVALS, 0), targets.ravel()])
    rows = _described(evidence, as_facts(arcs)).view(*targets.shape, -1)
    return Questions(rows, torch.from_numpy(asked[:, 1] // 2), torch.from_numpy(log_weights))


def suggestions(evidence: FactEvidence, hidden: Ints, sources: Ints) -> Suggestions:
    """What the rules suggest for each of `sources`, and which of those facts are among `hidden`."""
    facts = as_facts(suggest(evidence.arcs, evidence.rules, sources, SUGGESTED)[0])
    keys, wanted = (fact_keys(each, evidence.terms, evidence.relations) for each in (hidden, facts))
    found = among(wanted, np.sort(keys))
    return Suggestions(
        _described(evidence, facts), torch.from_numpy(facts[:, 1].copy()), torch.from_numpy(found).float()
    )


def _described(evidence: FactEvidence, facts: Ints) -> Tensor:
    """At half precision, since all examples stay in memory."""
    table = torch.empty(len(facts), evidence.describe(facts[:0]).shape[1], dtype=torch.float16)
    for rows, described in evidence.in_chunks(facts):
        table[rows] = torch.from_numpy(described).half()
    return table


@compiled()
def _draw(density: Floats, total: float, offset: float, drawn: Ints, log_weights: Floats) -> None:
    """Systematic sampling without repeats: term u is drawn with the chance `min(1, len(drawn) density[u] / total)`."""
    scale, count, position = len(drawn) / max(total, 1e-30), 0, offset
    for term in range(len(density)):
        chance = min(1.0, scale * density[term])
        position += chance
        if position >= 1 and count < len(drawn):
            drawn[count], log_weights[count] = term, -np.log(chance)
            position, count = position - 1, count + 1
