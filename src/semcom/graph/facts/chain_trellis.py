"""Forward-backward decoding (BCJR) of a chain of facts. A state is a term, and a branch is a fact.

A branch (v, l, u) is seen through the word `code[l] ^ parity[v] ^ parity[u]`. The branches that the prior does not
list are too many to visit, but their likelihood depends on v and u only through the parities, and is summed by those.
Such a branch may be walked straight back, which is a skip from position t to t + 2, as in `semcom.graph.trellis`.
"""

import numpy as np

from semcom.compiled import compiled
from semcom.graph.facts.chains import ChainPrior
from semcom.graph.graph import Floats, Ints
from semcom.graph.trellis import Marginals

_FAINTEST = 1e-10
"""The listed branches of a term with less of the forward mass than this are skipped."""


def chain_marginals(prior: ChainPrior, code: Ints, parities: Ints, terms: Floats, words: Floats) -> Marginals:
    """Decode the likelihoods of (length, terms) terms and of (length - 1, 2 ** bits) words of relations.

    Each row's largest must be near 1. The decisions alternate between a term and a label.
    """
    last, size = len(terms) - 1, words.shape[1]
    crossed, inverse = np.arange(size)[:, None] ^ np.arange(size), np.arange(len(code)) ^ 1
    staying, returning = prior.landing * (1 - prior.back), prior.landing * prior.back

    def by_parity(weights: Floats) -> Floats:
        return np.bincount(parities, weights, size).astype(float)

    def across(branches: Floats, weights: Floats) -> Floats:
        """From weights by parity at one end of (labels, parity difference) branches, to each term at the other end."""
        return (branches.sum(0)[crossed] @ weights)[parities]

    def jumps(t: int) -> Floats:
        """(labels, parity difference): the weight of an unlisted branch after position t."""
        return prior.shares[:, None] * words[t].astype(float)[crossed[code]]

    def trips(t: int) -> Floats:
        """The same for one that is then walked straight back."""
        return jumps(t) * words[t + 1][crossed[code[inverse]]]

    forward, scales = np.empty(terms.shape), np.ones(len(terms))
    leaving, turning, forward[0] = np.zeros((last, size)), np.zeros((last, size)), prior.first
    for t in range(last + 1):
        if t:
            leaving[t - 1] = by_parity(forward[t - 1] * prior.jump)
            forward[t] = across(jumps(t - 1), leaving[t - 1]) * (staying if t < last else prior.landing)
            _push(prior, code, parities, words[t - 1], forward[t - 1], forward[t])
        if t > 1:
            turning[t - 1] = by_parity(returning * terms[t - 1]) / scales[t - 1]
            forward[t] += forward[t - 2] * prior.jump * across(trips(t - 2), turning[t - 1])
        forward[t] *= terms[t]
        scales[t] = max(forward[t].sum(), 1e-300)
        forward[t] /= scales[t]

    # Going back, each row of `forward` becomes that position's posterior. `ahead` is the weight of all that follows
    # from entering each term at t + 1, and `beyond` the same at t + 2.
    labels, ahead, beyond = np.zeros((last, len(code))), terms[last] / scales[last], np.zeros(terms.shape[1])
    for t in range(last - 1, -1, -1):
        arriving = by_parity(ahead * (staying if t + 1 < last else prior.landing))
        backward = across(jumps(t), arriving) * prior.jump
        labels[t] = jumps(t) @ (arriving[crossed] @ leaving[t])
        if t + 1 < last:
            home = by_parity(forward[t] * prior.jump * beyond)
            backward += prior.jump * beyond * across(trips(t), turning[t + 1])
            forward[t + 1] += returning * terms[t + 1] * across(trips(t), home) / scales[t + 1]
            there_and_back = trips(t) @ (turning[t + 1][crossed] @ home)
            labels[t] += there_and_back
            labels[t + 1] += there_and_back[inverse]
        _pull(prior, code, parities, words[t], forward[t], ahead, backward, labels[t])
        forward[t] *= backward
        ahead, beyond = backward * terms[t] / scales[t], ahead
    cells, chances = np.zeros(2 * last + 1, np.int64), np.zeros(2 * last + 1)
    for place, posteriors in enumerate((forward, labels)):
        cells[place::2] = posteriors.argmax(1)
        chances[place::2] = posteriors.max(1) / np.maximum(posteriors.sum(1), 1e-300)
    return Marginals(cells, chances, float(np.log(scales).sum()))


@compiled()
def _push(prior: ChainPrior, code: Ints, parities: Ints, words: Floats, before: Floats, after: Floats) -> None:
    """Add to `after` the forward mass that the listed branches carry."""
    for v in range(len(before)):
        if before[v] > _FAINTEST:
            for at in range(prior.starts[v], prior.starts[v + 1]):
                u = prior.targets[at]
                after[u] += before[v] * prior.chances[at] * words[code[prior.labels[at]] ^ parities[v] ^ parities[u]]


@compiled()
def _pull(
    prior: ChainPrior,
    code: Ints,
    parities: Ints,
    words: Floats,
    before: Floats,
    ahead: Floats,
    backward: Floats,
    labels: Floats,
) -> None:
    """Add the same branches to the backward weights, and to the posterior of their labels."""
    for v in range(len(before)):
        if before[v] > _FAINTEST:
            for at in range(prior.starts[v], prior.starts[v + 1]):
                u = prior.targets[at]
                weight = ahead[u] * prior.chances[at] * words[code[prior.labels[at]] ^ parities[v] ^ parities[u]]
                backward[v] += weight
                labels[prior.labels[at]] += before[v] * weight
