"""The baselines `gae` and `vgae` (Kipf and Welling 2016), with sampled non-links in place of an n × n matrix."""

import torch
from torch import Generator, Tensor
from torch.nn.functional import softplus

from semcom.graph.codebook import random_words
from semcom.graph.gcn import GCN, dots
from semcom.graph.graph import Floats, Graph, Ints
from semcom.graph.optimising import minimising
from semcom.graph.options import GaeConfig, VgaeConfig
from semcom.graph.prior import Prior
from semcom.graph.rules import Arrays, SoftmaxRule

_STEPS = 500
_BATCH = 1 << 16
"""The most links in one step."""
_SHARPNESS = 2.0
"""Multiplies the dot products in the rule, which changes no ranking but makes a better prior."""


class AutoencoderLearner:
    """A `Learner` whose GCN embeds the terms, so that the dot product of a link's ends is large."""

    def __init__(self, graph: Graph, config: GaeConfig, seed: int) -> None:
        self._links, self._seed = torch.from_numpy(graph.links), seed
        self._linked = torch.from_numpy(graph.degrees > 0) | (graph.features is not None)
        self._variational = isinstance(config, VgaeConfig)
        outputs = config.dimensions * (1 + self._variational)
        self._encoder = GCN(graph.adjacency, graph.features, 2 * config.dimensions, outputs, torch.relu)
        optimiser = torch.optim.Adam(self._encoder.parameters(), config.learning_rate, fused=True)
        self.job = minimising(self._encoder, optimiser, self._loss, _STEPS)

    def rule(self) -> SoftmaxRule:
        """The softmax rule on the embeddings as they stand."""
        return SoftmaxRule.fitted(_SHARPNESS**0.5 * self._embeddings())

    def finish(self) -> tuple[Arrays, Prior, Ints]:
        """The rule's arrays, its prior, and random words."""
        rule = self.rule()
        return rule.arrays(), rule.prior(), random_words(len(self._linked), self._seed)

    @torch.no_grad()
    def _embeddings(self) -> Floats:
        """Terms with neither links nor features have learned nothing, and get zeros."""
        return (self._encoder().chunk(1 + self._variational, 1)[0] * self._linked[:, None]).numpy()

    def _loss(self, generator: Generator) -> Tensor:
        """Cross-entropy on links and as many random pairs; for `vgae`, plus KL(q || N(0, I)) over the terms."""
        z, divergence = self._encoder(), torch.zeros(())
        if self._variational:
            mean, log_deviation = z.chunk(2, 1)
            deviation = log_deviation.clamp(max=10).exp()
            z = mean + deviation * torch.randn(mean.shape, generator=generator)
            divergence = (0.5 * (mean.square() + deviation.square() - 1) - log_deviation).sum(1).mean() / len(z)
        links = self._links
        if len(links) > _BATCH:
            links = links[torch.randint(len(links), (_BATCH,), generator=generator)]
        others = torch.randint(len(z), links.shape, generator=generator)
        linked, unlinked = (dots(z, pairs[:, 0], pairs[:, 1:]) for pairs in (links, others))
        return softplus(-linked).mean() + softplus(unlinked).mean() + divergence
