"""Inference rules, and what every graph system's training provides."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.special import softmax

from semcom.graph.graph import Floats, Ints
from semcom.graph.prior import Prior
from semcom.graph.terms import UNSEEN
from semcom.training.loop import Job

Arrays = Mapping[str, NDArray]

CERTAIN = 100.0
"""What graph-map scores a known link or fact. A term and itself score the opposite."""
MAX_SOFTMAX_TERMS = 500_000
"""A softmax rule's prior takes a dot product of every pair of terms."""

_SHORTLIST = 96
_MOST_SHORTLISTED = 8_000_000
"""A prior lists so many successors of each term, and so many in all."""
_BLOCK = 1 << 22
_RANDOM_PAIRS = 50_000
_UNSEEN_RANK = 0.97


class Rule(Protocol):
    """What a system has learned about which terms go together. Terms are given by number."""

    def score(self, pairs: Ints) -> Floats:
        """For each `(v, u)`, how strongly `v` implies `u`. `UNSEEN` is a term without links."""

    def after(self, term: int) -> Floats:
        """The chance that each term is the one that `term` implies."""


class Learner(Protocol):
    """A graph system in training. `job` is what the training loop runs."""

    job: Job

    def rule(self) -> Rule:
        """The rule as it stands."""

    def finish(self) -> tuple[Arrays, Prior, Ints]:
        """The arrays that make the rule, the rule as a receiver's prior, and each term's word of bits."""


@dataclass(frozen=True, eq=False)
class SoftmaxRule:
    """The chance of `u` after `v` is the softmax of their vectors' dot product, over all `u` but `v`."""

    vectors: Floats
    """(terms, dimensions). Zeros are a term of which nothing was learned."""
    unseen: float
    """The score of a pair with such a term."""

    @classmethod
    def fitted(cls, vectors: Floats) -> SoftmaxRule:
        """Knowing nothing of a pair is better news than knowing that its terms lie far apart.

        So a pair with an unseen term outscores the share `_UNSEEN_RANK` of random pairs.
        """
        seen = np.flatnonzero(vectors.any(1))
        pairs = np.random.default_rng(0).choice(seen if len(seen) else [0], (_RANDOM_PAIRS, 2))
        return cls(vectors, float(np.quantile(cls(vectors, 0).score(pairs), _UNSEEN_RANK)))

    def arrays(self) -> Arrays:
        """What is stored."""
        return {"vectors": self.vectors, "unseen": np.array([self.unseen])}

    def score(self, pairs: Ints) -> Floats:
        """The dot product."""
        scores = np.empty(len(pairs), np.float32)
        for start in range(0, len(pairs), _RANDOM_PAIRS):
            chunk = pairs[start : start + _RANDOM_PAIRS]
            ends = self.vectors[chunk]
            seen = (ends.any(2) & (chunk != UNSEEN)).all(1)
            scores[start : start + len(chunk)] = np.where(seen, (ends[:, 0] * ends[:, 1]).sum(1), self.unseen)
        return scores

    def after(self, term: int) -> Floats:
        """(terms,): the softmax over all other terms."""
        logits = (self.vectors @ self.vectors[term]).astype(float)
        logits[term] = -np.inf
        return softmax(logits)

    def prior(self) -> Prior:
        """Each term's likeliest successors, found a few rows of dot products at a time."""
        table, count = torch.from_numpy(self.vectors), len(self.vectors)
        most, height = min(count - 1, _SHORTLIST, max(8, _MOST_SHORTLISTED // count)), max(32, _BLOCK // count)
        chances, targets = torch.empty(count, most), torch.empty(count, most, dtype=torch.long)
        for start in range(0, count, height):
            rows = slice(start, start + height)
            logits = table[rows] @ table.T
            logits.diagonal(start).fill_(-torch.inf)
            best, targets[rows] = logits.topk(most)
            totals = logits.sub_(best[:, :1]).clamp_(min=-80).exp_().sum(1, keepdim=True)
            chances[rows] = (best - best[:, :1]).exp() / totals
        pairs = np.stack([np.arange(count).repeat(most), targets.flatten().numpy()], 1)
        return Prior.from_shortlists(pairs, chances.flatten().numpy(), count)
