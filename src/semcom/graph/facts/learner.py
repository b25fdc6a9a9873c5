"""Training the typed rule: hide some of the known facts, and learn to find them from the rest."""

import math
from dataclasses import replace

import numpy as np
import torch
from scipy.optimize import minimize
from scipy.special import expit, logit
from torch import Generator, Tensor, nn

from semcom.graph.facts.embedding import embed
from semcom.graph.facts.evidence import PROFILE_RELATIONS, FactEvidence
from semcom.graph.facts.examples import Questions, Suggestions, questions, suggestions
from semcom.graph.facts.mining import mine_rules
from semcom.graph.facts.paths import arcs_of
from semcom.graph.facts.ranker import STAND_INS, FactNetwork, FactRule
from semcom.graph.facts.typed import typed_arrays
from semcom.graph.graph import Floats, Graph, Ints
from semcom.graph.graphmap.learner import GraphMapLearner
from semcom.graph.optimising import minimising
from semcom.graph.options import GraphMapConfig
from semcom.graph.prior import Prior
from semcom.graph.rules import Arrays, Rule
from semcom.link.simulation import seeded

HIDDEN = 0.1
"""The share of the facts that one fold hides."""

_MOST_FOLDS, _ASKED_FACTS = 4, 8000
"""The most folds, and the most hidden facts that all of them together ask about."""
_CALIBRATION_TERMS = 4000
_QUESTIONS = 96
"""In one step."""
_DIRECT_RATE, _ENOUGH_FACTS = 0.02, 2000
"""The learning rate of the ranker's weighted sum. With fewer facts it is lower in proportion, which keeps the ranker
near the rules' own guess."""
_NETWORK_RATE, _ENOUGH_TERMS = 5e-3, 10_000
"""The same for its network, by terms: on a few hundred it learns them by heart, which cost 0.04 of MRR on UMLS."""
_WEIGHT_DECAY = 0.1


class FactLearner:
    """Mines the rules, trains the embeddings and draws the examples when it is made. `loss` then trains the ranker.

    The rules and the embedding of each fold never see its hidden facts, so the ranker learns how far each is to be
    trusted on a new fact. The finished rule gives it those that were made from all the facts.
    """

    def __init__(self, graph: Graph, seed: int) -> None:
        self._graph, self._seed, self._generator = graph, seed, np.random.default_rng([seed, 10])
        self._common = np.argsort(-np.bincount(graph.facts[:, 1], minlength=len(graph.relations)), kind="stable")[
            :PROFILE_RELATIONS
        ]
        self._whole = self._evidence(graph.facts)
        size = math.ceil(HIDDEN * len(graph.facts))
        count = min(_MOST_FOLDS, math.ceil(_ASKED_FACTS / size), len(graph.facts) // size)
        order = self._generator.permutation(len(graph.facts))
        asked, suggested = zip(*(self._fold(order[fold * size :][:size], count) for fold in range(count)), strict=True)
        self._questions = Questions(*map(torch.cat, zip(*asked, strict=True)))
        self._suggestions = Suggestions(*map(torch.cat, zip(*suggested, strict=True)))

        sample = self._questions.rows[:: 1 + len(self._questions.rows) // 1000].flatten(0, 1).float()
        self.network = FactNetwork(sample.shape[1], len(graph.relations))
        self.network.centre, self.network.spread = sample.mean(0), sample.std(0, correction=0) + 0.3
        others = [weights for weights in self.network.parameters() if weights is not self.network.direct]
        groups = [
            {
                "params": [self.network.direct],
                "lr": _DIRECT_RATE * min(1, len(graph.facts) / _ENOUGH_FACTS),
                "weight_decay": 0,
            },
            {"params": others, "lr": _NETWORK_RATE * min(1, len(graph) / _ENOUGH_TERMS)},
        ]
        self.optimiser = torch.optim.AdamW(groups, weight_decay=_WEIGHT_DECAY, fused=True)

    def rule(self, unknown: float) -> FactRule:
        """The rule as it stands, calibrated for a graph that lacks the share `unknown` of the true facts."""
        rows, relations, hidden = self._suggestions
        with torch.no_grad():
            scores = self.network(rows.float(), relations).double().numpy()
        slope, offsets = _platt(scores, relations.numpy(), hidden.numpy(), len(self._graph.relations))
        self.network.calibration = torch.tensor([slope, *(offsets + logit(unknown) - logit(HIDDEN))]).float()
        return FactRule(self._whole, self.network)

    def loss(self, generator: Generator) -> Tensor:
        """The cross-entropy of ranking each answer first, on one batch of questions."""
        chosen = torch.randint(len(self._questions.rows), (_QUESTIONS,), generator=generator)
        rows, relations, log_weights = (each[chosen] for each in self._questions)
        logits = self.network(rows.float(), relations[:, None]) + log_weights
        return (logits.logsumexp(1) - logits[:, 0]).mean()

    def _fold(self, places: Ints, folds: int) -> tuple[Questions, Suggestions]:
        hidden, evidence = self._graph.facts[places], self._evidence(np.delete(self._graph.facts, places, 0))
        sources = self._generator.permutation(len(self._graph))[: _CALIBRATION_TERMS // folds]
        asked = questions(evidence, hidden[: _ASKED_FACTS // folds], self._whole, self._generator)
        return asked, suggestions(evidence, hidden, sources)

    def _evidence(self, facts: Ints) -> FactEvidence:
        terms, relations = len(self._graph) + STAND_INS, len(self._graph.relations)
        arcs = arcs_of(facts, terms, relations)
        embedding = embed(facts, terms, relations, seeded(self._seed, 10, int(self._generator.integers(1 << 30))))
        return FactEvidence(facts, arcs, mine_rules(arcs, self._generator), embedding, self._common)


def _platt(scores: Floats, relations: Ints, truths: Floats, count: int) -> tuple[float, Floats]:
    """Platt scaling: `P(true) = sigmoid(slope × score + offset of the relation)`, by maximum a posteriori.

    The log of the slope, and each relation's departure from a common offset, have standard normal priors. The common
    offset has a wide one. With no examples, a score stays as it is.
    """
    precisions = np.append([1, 0.1], np.ones(count))

    def cost(values: Floats) -> tuple[float, Floats]:
        scaled = np.exp(values[0]) * scores
        logits = scaled + values[1] + values[2:][relations]
        errors = expit(logits) - truths
        gradient = np.append([errors @ scaled, errors.sum()], np.bincount(relations, errors, count))
        return (
            np.logaddexp(0, logits) - truths * logits
        ).sum() + precisions @ values**2 / 2, gradient + precisions * values

    values = minimize(
        cost, np.zeros(2 + count), jac=True, method="L-BFGS-B", bounds=[(-3, 3)] + [(None, None)] * (1 + count)
    ).x
    return math.exp(values[0]), values[1] + values[2:]


class TypedLearner:
    """The `Learner` of graph-map on a graph with relations. Each step trains the untyped rule and the typed one."""

    def __init__(self, graph: Graph, config: GraphMapConfig, seed: int) -> None:
        self._links, self._facts, self._unknown = (
            GraphMapLearner(graph, config, seed),
            FactLearner(graph, seed),
            config.unknown,
        )
        links = self._links.job
        facts = minimising(self._facts.network, self._facts.optimiser, self._facts.loss, links.steps)
        self.job = replace(
            links,
            model=nn.ModuleList([links.model, facts.model]),
            optimisers=[*links.optimisers, *facts.optimisers],
            step=lambda number, generator: {
                **links.step(number, generator),
                "fact_loss": facts.step(number, generator)["loss"],
            },
        )

    def rule(self) -> Rule:
        """The untyped rule as it stands."""
        return self._links.rule()

    def finish(self) -> tuple[Arrays, Prior, Ints]:
        """As for the untyped rule, with the `facts.*` arrays added."""
        arrays, prior, words = self._links.finish()
        return {**arrays, **typed_arrays(self._facts.rule(self._unknown), prior)}, prior, words
