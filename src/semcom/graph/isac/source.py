"""The source: the only holder of the expert samples, and of the evaluator that learns from them."""

import torch
from scipy import sparse
from torch import Generator, Tensor
from torch.nn.functional import softplus

from semcom.graph.codebook import Codebook
from semcom.graph.gcn import GCN, dots
from semcom.graph.graph import Graph, Ints
from semcom.graph.isac.optimisers import optimiser_for
from semcom.graph.optimising import descend
from semcom.graph.options import IsacConfig


def _centred_sigmoid(x: Tensor) -> Tensor:
    """A sigmoid with slope 1 through 0. The plain one is near 0.5 at first, which gives all terms the same vector."""
    return 4 * torch.sigmoid(x) - 2


class Source:
    """Sends explicit terms, and scores the destination's guesses.

    `experts` is (samples, 2): an explicit term, and an implicit one that the true rule gave for it.
    """

    def __init__(
        self, experts: Ints, features: sparse.csr_array | None, codebook: Codebook, config: IsacConfig
    ) -> None:
        self._experts, self._codebook, self._config = torch.from_numpy(experts), codebook, config
        adjacency = Graph.from_pairs(codebook.terms, experts).adjacency
        self.evaluator = GCN(adjacency, features, config.dimensions, config.dimensions, _centred_sigmoid)
        self.optimiser = optimiser_for(self.evaluator, config)
        self._drawn = self._experts[:0]
        self.distance = 0.0
        """The semantic distance (Eq. 2) of the last batch: -2 log 2 where the two rules cannot be told apart."""

    @property
    def explicit(self) -> Tensor:
        """The terms of the last burst."""
        return self._drawn[:, 0]

    def send_terms(self, generator: Generator) -> Tensor:
        """Draw a batch of expert samples, and encode their explicit terms alone as one burst."""
        self._drawn = self._experts[torch.randint(len(self._experts), (self._config.batch,), generator=generator)]
        return self._codebook.modulate(self.explicit.numpy())

    def judge(self, guesses: Tensor) -> Tensor:
        """Score the (batch, samples) terms guessed for the last burst, and learn to tell them from the experts'.

        A score is `log(1 - p)`, where `p` is the evaluator's belief that the pair is an expert's (Eq. 6).
        """
        logits = dots(self.evaluator(), self.explicit, torch.cat([self._drawn[:, 1:], guesses], 1))
        logits = logits - self._config.offset
        scores = -softplus(logits[:, 1:])
        distance = scores.mean() - softplus(-logits[:, 0]).mean()
        self.distance = -descend(self.optimiser, -distance)
        return scores.detach()
