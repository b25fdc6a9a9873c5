"""The typed half of a trained graph-map: facts by name, what terms imply, and the prior of a chain."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from semcom.errors import SemcomError
from semcom.graph.facts.chains import ChainPrior, label_names
from semcom.graph.facts.paths import as_arcs, as_facts, fact_keys
from semcom.graph.facts.ranker import FactRule
from semcom.graph.facts.reasoning import SUGGESTED, best_path, suggest
from semcom.graph.graph import Floats, Ints
from semcom.graph.implied import Implied, Triple
from semcom.graph.prior import Prior
from semcom.graph.stored import under
from semcom.graph.terms import UNSEEN, Terms

_CONSIDERED = 256
"""The new facts of a term that are scored when no relation is asked for: those that the path rules favour most."""
_SUPPORT_SCALE = 4.0
"""A known fact's support is divided by this, so that well supported facts do not all round to 1."""


def typed_arrays(rule: FactRule, untyped: Prior) -> dict[str, NDArray]:
    """What is stored of a typed rule. In a chain's prior a known fact weighs 1, and a suggested one its probability."""
    evidence = rule.evidence
    known, (suggested, _) = (
        as_arcs(evidence.facts),
        suggest(evidence.arcs, evidence.rules, np.arange(len(untyped.jump)), SUGGESTED),
    )
    weights = np.append(np.ones(len(known)), expit(rule.support(as_facts(suggested))))
    chains = ChainPrior.from_weights(np.concatenate([known, suggested]), weights, 2 * evidence.relations, untyped)
    arrays = rule.arrays() | {f"chains.{name}": array for name, array in chains.arrays().items()}
    return {f"facts.{name}": array for name, array in arrays.items()}


@dataclass(frozen=True, eq=False)
class TypedRule:
    """Made from what `typed_arrays` gave. Its parts raise ValueError at first use unless the arrays fit together."""

    terms: Terms
    relations: Terms
    arrays: Mapping[str, NDArray]
    untyped: Prior

    @cached_property
    def rule(self) -> FactRule:
        """Scores facts by number."""
        return FactRule.from_arrays(under("facts", self.arrays), len(self.terms), len(self.relations))

    @cached_property
    def chains(self) -> ChainPrior:
        """The receiver's prior for a chain of facts."""
        return ChainPrior.from_arrays(under("facts.chains", self.arrays), len(self.labels), self.untyped)

    @cached_property
    def labels(self) -> Terms:
        """The relations' names in both directions."""
        return label_names(self.relations)

    def label(self, name: str) -> int:
        """The number of a relation in one direction. An unknown one is refused."""
        if (number := self.labels.find(name)) == UNSEEN:
            raise SemcomError(f"cannot use {self.relations.unknown(name, 'relation')}")
        return number

    def score(self, triples: Sequence[Sequence[str]]) -> Floats:
        """The log odds of each head, relation and tail."""
        arcs = [
            (self.terms.find(head), self.label(relation), self.terms.find(tail)) for head, relation, tail in triples
        ]
        return self.score_arcs(np.array(arcs, np.int64).reshape(-1, 3))

    def score_arcs(self, arcs: Ints) -> Floats:
        """The same for (arcs, 3) numbers of source, label and target."""
        return self.rule.score(as_facts(arcs))

    def implied(self, numbers: Ints, top: int, relation: str | None, new: bool, stated: Ints) -> list[Implied]:
        """The likeliest facts about the distinct terms `numbers`, but for the (any, 3) facts `stated`.

        A new fact weighs its probability. A known one weighs 1, plus 1 if it joins two of the terms, plus up to 1 for
        being specific and well supported: `sigmoid(support / 4) / sqrt(terms that have the same fact of its target)`.
        """
        evidence, arcs = self.rule.evidence, self._candidates(numbers, relation)
        keys, said = (fact_keys(facts, evidence.terms, evidence.relations) for facts in (as_facts(arcs), stated))
        once = np.unique(keys, return_index=True)[1]
        arcs = arcs[np.sort(once[~np.isin(keys[once], said)])]
        if new:
            arcs = arcs[~evidence.knows(as_facts(arcs))]
        if not len(arcs):
            return []
        known, support = evidence.knows(as_facts(arcs)), self.rule.support(as_facts(arcs)).astype(float)
        specific = np.maximum(evidence.counts[arcs[:, 2], arcs[:, 1] ^ 1], 1) ** -0.5
        weights = 1 + np.isin(arcs[:, 2], numbers) + specific * expit(support / _SUPPORT_SCALE)
        weights = np.where(known, weights, expit(support))
        shares = weights / weights.sum()
        best = np.argsort(-weights, kind="stable")[:top]
        return [self._described(arcs[i], shares[i], None if known[i] else weights[i]) for i in best]

    def _candidates(self, numbers: Ints, relation: str | None) -> Ints:
        """Arcs from `numbers`: with a relation, to every other term, and otherwise the known and the suggested."""
        arcs, rules = self.rule.evidence.arcs, self.rule.evidence.rules
        if relation is not None:
            found = np.stack(np.meshgrid(numbers, self.label(relation), np.arange(len(self.terms))), -1).reshape(-1, 3)
            return found[found[:, 0] != found[:, 2]]
        places = np.concatenate([np.arange(*arcs.starts[number : number + 2]) for number in numbers])
        return np.concatenate([self._arcs_at(places), suggest(arcs, rules, numbers, _CONSIDERED)[0]])

    def _arcs_at(self, places: Ints) -> Ints:
        arcs = self.rule.evidence.arcs
        return np.stack(
            [np.searchsorted(arcs.starts, places, "right") - 1, arcs.labels[places], arcs.targets[places]], 1
        )

    def _described(self, arc: Ints, share: float, chance: float | None) -> Implied:
        source, label, target = arc.tolist()
        about = self.terms.names[target], float(share), self.labels.names[label], self._named(arc[None])[0]
        if chance is None:
            return Implied(*about, known=True, confidence=1.0)
        path, strength = best_path(self.rule.evidence.arcs, self.rule.evidence.rules, source, label, target)
        why = self._named(self._arcs_at(np.array(path, np.int64)))
        return Implied(*about, known=False, confidence=float(chance), why=why, rule_confidence=strength or None)

    def _named(self, arcs: Ints) -> tuple[Triple, ...]:
        return tuple((self.terms.names[h], self.relations.names[r], self.terms.names[t]) for h, r, t in as_facts(arcs))
