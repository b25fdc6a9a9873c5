"""ComplEx (Trouillon et al. 2016) with the N3 penalty (Lacroix et al. 2018): what the paths of a graph do not show."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Generator, Tensor
from torch.nn.functional import cross_entropy

from semcom.compiled import compiled
from semcom.graph.graph import Floats, Ints

RANK = 64
"""Complex numbers in a vector."""
_BATCH, _RIVALS = 512, 256
"""The facts in a step, and the random terms against which all of them are ranked."""
_EPOCHS, _FEWEST_STEPS, _MOST_STEPS = 12, 400, 6000
_LEARNING_RATE, _RELATION_WEIGHT = 0.2, 0.2
"""Adagrad's rate, and the weight of predicting a fact's relation."""
_PENALTY = 0.12
"""N3's weight at one fact a term. It falls with the square root of that ratio, which fits the best weights on the
validation facts of WN18RR (2 facts a term) and of UMLS (39)."""


class Embedding(NamedTuple):
    """The score of (h, r, t) is `Re sum(h r conj(t))`. Each vector has its real parts, and then its imaginary parts."""

    terms: Floats
    relations: Floats

    def describe(self, facts: Ints) -> Floats:
        """(facts, 2): each fact's score, and the dot product of its two terms."""
        return _scores(self.terms, self.relations, np.ascontiguousarray(facts))

    def toward(self, sources: Ints, labels: Ints) -> Tensor:
        """(sources, terms): the score of the arc with each source's label to every term."""
        terms, relations = torch.from_numpy(self.terms), torch.from_numpy(self.relations[labels // 2])
        relations[torch.from_numpy(labels % 2 == 1), RANK:] *= -1
        return _times(terms[sources], relations) @ terms.T


def embed(facts: Ints, terms: int, relations: int, generator: Generator) -> Embedding:
    """Learn to rank each fact's head, tail and relation first, by a softmax. A term without facts gets zeros."""
    triples = torch.from_numpy(facts)
    table = 0.01 * torch.randn(terms + relations, 2 * RANK, generator=generator)  # The relations' rows come last.
    squares = torch.zeros_like(table)
    steps = min(max(math.ceil(_EPOCHS * len(facts) / _BATCH), min(_FEWEST_STEPS, len(facts))), _MOST_STEPS)
    penalty = _PENALTY * math.sqrt(terms / max(len(facts), terms))
    for step in range(steps):
        batch = triples[torch.randint(len(facts), (min(_BATCH, len(facts)),), generator=generator)]
        rivals = torch.arange(terms) if terms <= _RIVALS else torch.randint(terms, (_RIVALS,), generator=generator)
        # Only the rows that the step uses are copied and updated, so its cost does not grow with the graph.
        wanted = torch.cat([batch[:, 0], batch[:, 2], rivals, terms + torch.arange(relations)])
        rows, places = wanted.unique(return_inverse=True)
        used = table[rows].requires_grad_()
        vectors = used.index_select(0, places).split([len(batch), len(batch), len(rivals), relations])
        (gradient,) = torch.autograd.grad(_loss(batch, rivals, terms, penalty, vectors), used)
        rate = _LEARNING_RATE * min(1, 2 * (1 - step / steps))
        _adagrad(table.numpy(), squares.numpy(), rows.numpy(), gradient.numpy(), rate)
    table[:terms][torch.bincount(triples[:, ::2].flatten(), minlength=terms) == 0] = 0
    return Embedding(table[:terms].numpy().copy(), table[terms:].numpy().copy())


def _loss(batch: Tensor, rivals: Tensor, terms: int, penalty: float, vectors: Sequence[Tensor]) -> Tensor:
    heads, tails, others, kinds = vectors
    relations = kinds.index_select(0, batch[:, 1])
    queries = torch.cat([_times(heads, relations), _times(tails, _conjugate(relations))])
    right = (queries[: len(batch)] * tails).sum(1).repeat(2)
    # Each rival stands for `terms / rivals` terms, so that the sum estimates the full softmax's denominator.
    wrong = (queries @ others.T).masked_fill(torch.cat([batch[:, 2], batch[:, 0]])[:, None] == rivals, -1e4)
    ranking = torch.nn.functional.softplus(wrong.logsumexp(1) + math.log(terms / len(rivals)) - right).mean()
    naming = cross_entropy(_times(tails, _conjugate(heads)) @ kinds.T, batch[:, 1])
    squares = torch.cat([heads, relations, tails]).square()
    moduli = squares[:, :RANK] + squares[:, RANK:] + 1e-12
    return ranking + _RELATION_WEIGHT * naming + penalty * (moduli * moduli.sqrt()).sum() / len(batch)


def _times(first: Tensor, second: Tensor) -> Tensor:
    (a, b), (c, d) = first.chunk(2, 1), second.chunk(2, 1)
    return torch.cat([a * c - b * d, a * d + b * c], 1)


def _conjugate(vectors: Tensor) -> Tensor:
    return vectors * torch.tensor([1.0, -1.0]).repeat_interleave(RANK)


@compiled(fastmath=True, error_model="numpy")
def _adagrad(table: Floats, squares: Floats, rows: Ints, gradient: Floats, rate: float) -> None:
    for i, row in enumerate(rows):
        for k in range(table.shape[1]):
            squares[row, k] += gradient[i, k] * gradient[i, k]
            table[row, k] -= np.float32(rate) * gradient[i, k] / (np.sqrt(squares[row, k]) + np.float32(1e-10))


@compiled(fastmath=True)
def _scores(terms: Floats, relations: Floats, facts: Ints) -> Floats:
    scores, rank = np.empty((len(facts), 2), np.float32), terms.shape[1] // 2
    for row in range(len(facts)):
        h, r, t = terms[facts[row, 0]], relations[facts[row, 1]], terms[facts[row, 2]]
        score = dot = np.float32(0)
        for k in range(rank):
            real = h[k] * t[k] + h[rank + k] * t[rank + k]  # The two parts of conj(h) t.
            imaginary = h[k] * t[rank + k] - h[rank + k] * t[k]
            score += r[k] * real + r[rank + k] * imaginary
            dot += real
        scores[row, 0], scores[row, 1] = score, dot
    return scores
