"""Training graph-map: hide some of the known links, and learn to find them from the rest."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from scipy.special import expit, logit
from torch import Generator, Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from semcom.graph.graph import Floats, Graph, Ints, both_ways
from semcom.graph.graphmap.codewords import design_words
from semcom.graph.graphmap.content import topics
from semcom.graph.graphmap.rule import AGAINST_CHANCE, IS_LINK, Evidence, MapRule, PairNetwork
from semcom.graph.optimising import minimising
from semcom.graph.options import GraphMapConfig
from semcom.graph.prior import Prior
from semcom.graph.rules import Arrays

_HIDDEN = 0.125
"""The share of the links that one fold hides."""
_FOLDS, _HIDDEN_LINKS = 24, 40_000
"""The most folds. A large graph takes fewer: only enough to hide `_HIDDEN_LINKS` links in all."""
_NEAR, _NEAR_TERMS = 32, 8000
"""The near pairs of a term, and the most terms whose near pairs are learned from."""
_STEPS, _BATCH = 2000, 384
_DEGREE_CLASSES = 32
_ISOLATED_LINKS = 0.15
"""The further missing links that are expected of a term whose first link a message has just revealed."""


class Examples(NamedTuple):
    """Pairs as `Evidence` describes them, (pairs, columns), and whether each is a hidden link, (pairs,)."""

    rows: Tensor
    labels: Tensor


class GraphMapLearner:
    """A `Learner` of untyped links. It draws all its examples when it is made, and its job trains the network."""

    def __init__(self, graph: Graph, config: GraphMapConfig, seed: int) -> None:
        self._graph, self._config, self._seed = graph, config, seed
        self._topics = None if graph.features is None else topics(graph.features, seed)
        self._evidence = Evidence(graph.links, len(graph), self._topics)
        self._far = np.zeros((2, _DEGREE_CLASSES))
        """For each class of degree: hidden links that were not among a term's near pairs, and terms looked at."""
        generator = np.random.default_rng([seed, 4])
        count = min(_FOLDS, math.ceil(_HIDDEN_LINKS / (_HIDDEN * len(graph.links))))
        folds = [self._fold(count, generator) for _ in range(count)]
        self._examples = [Examples(*map(torch.cat, zip(*kind, strict=True))) for kind in zip(*folds, strict=True)]

        rows = self._examples[AGAINST_CHANCE].rows
        self._network = PairNetwork(rows.shape[1])
        self._network.centre, self._network.spread = rows.mean(0), rows.std(0, correction=0) + 0.05
        optimiser = torch.optim.AdamW(self._network.parameters(), 5e-3, weight_decay=0.1, fused=True)
        steps = min(_STEPS, 100 + len(graph.links) // 5)
        losses = partial(self._loss, _BATCH), partial(self._loss, 16 * _BATCH)
        self.job = minimising(self._network, optimiser, losses[0], steps, check=losses[1])

    def rule(self) -> MapRule:
        """The rule as it stands. It scores pairs, but has no prior yet."""
        return MapRule(self._evidence, self._network)

    def finish(self) -> tuple[Arrays, Prior, Ints]:
        """The rule's arrays, its prior, and words that are fitted to that prior."""
        arrays = {f"network.{name}": tensor.numpy() for name, tensor in self._network.state_dict().items()}
        arrays["links"] = self._graph.links.astype(np.int32)
        if self._topics is not None:
            arrays["topics"] = self._topics
        prior = self._prior()
        return arrays, prior, design_words(prior, self._seed)

    def _fold(self, folds: int, generator: np.random.Generator) -> tuple[Examples, Examples]:
        """Examples for each of the network's outputs, from one draw of links to hide."""
        graph = self._graph
        hidden, shown = np.split(generator.permutation(graph.links), [math.ceil(_HIDDEN * len(graph.links))])
        evidence = Evidence(shown, len(graph), self._topics)
        # A term without any link has none to hide, and would teach that such terms stay alone.
        linked = np.flatnonzero(graph.degrees)
        found = both_ways(hidden[:_HIDDEN_LINKS])
        drawn = np.stack([found[:, 0], generator.choice(linked, len(found))], 1)
        drawn = drawn[~graph.linked(drawn) & (drawn[:, 0] != drawn[:, 1])]
        pairs = np.concatenate([found, drawn])

        firsts = generator.permutation(linked)[: _NEAR_TERMS // folds]
        near = evidence.structure.near(firsts, _NEAR)
        is_link = graph.linked(near)
        missed = np.bincount(hidden.ravel(), minlength=len(graph)) - np.bincount(near[is_link, 0], minlength=len(graph))
        classes = _degree_class(evidence.structure.degrees[firsts])
        self._far += [np.bincount(classes, weights, _DEGREE_CLASSES) for weights in (missed[firsts], None)]
        return _examples(evidence, pairs, np.arange(len(pairs)) < len(found)), _examples(evidence, near, is_link)

    def _loss(self, batch: int, generator: Generator) -> Tensor:
        loss = torch.zeros(())
        for output, (rows, labels) in enumerate(self._examples):
            if len(rows):
                chosen = torch.randint(len(rows), (batch,), generator=generator)
                loss = loss + binary_cross_entropy_with_logits(self._network(rows[chosen])[:, output], labels[chosen])
        return loss

    def _prior(self) -> Prior:
        """A walk on the true graph, in which each pair weighs as much as it is likely to be a link.

        The network's odds hold where the share `_HIDDEN` is missing, and `shift` moves them to the configured share.
        `far` is the expected number of a term's missing links that are not among its near pairs.
        """
        graph, shift = self._graph, logit(self._config.unknown) - logit(_HIDDEN)
        known, near = both_ways(graph.links), self._evidence.structure.near(np.arange(len(graph)), _NEAR)
        chances = expit(self._network.judge(self._evidence, near, IS_LINK) + shift)
        far = ((self._far[0] + 0.1) / (self._far[1] + 1))[_degree_class(graph.degrees)] * math.exp(shift)
        far[graph.degrees == 0] = 1  # A term would not be in the graph if nothing were linked to it.
        guessed = np.bincount(near[:, 0], chances, len(graph)) + far
        return Prior.from_weights(
            np.concatenate([known, near]),
            known=np.concatenate([np.ones(len(known)), np.zeros(len(near))]),
            guessed=np.concatenate([np.zeros(len(known)), chances]),
            jump=far,
            landing=far,
            back=1 / (1 + graph.degrees + np.where(graph.degrees > 0, guessed, _ISOLATED_LINKS)),
            first=graph.degrees + guessed,
        )


def _examples(evidence: Evidence, pairs: Ints, labels: np.ndarray) -> Examples:
    return Examples(torch.from_numpy(evidence.describe(pairs)), torch.from_numpy(labels).float())


def _degree_class(degrees: Floats | Ints) -> Ints:
    """0, 1, 2 to 3, 4 to 7, and so on."""
    return np.frexp(degrees)[1].astype(np.int64)
