"""Forward-backward decoding (BCJR) of a chain of facts. A state is a term, and a branch is a fact.

A branch (v, l, u) is seen through the word `code[l] ^ parity[v] ^ parity[u]`. The branches that the prior does not
list are too many to visit, but their likelihood depends on v and u only through the parities, and is summed by those.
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
    patterns = np.arange(words.shape[1])
    crossed, by_label = patterns[:, None] ^ patterns, code[:, None] ^ patterns
    # `jumps[t, x]` is the likelihood of an unlisted branch at t between terms whose parities differ by x.
    jumps = np.stack([prior.shares @ row[by_label] for row in words.astype(float)])
    forward, scales = np.empty(terms.shape), np.empty(len(terms))
    leaving, forward[0] = np.zeros(jumps.shape), prior.first
    for t, likelihoods in enumerate(terms):
        if t:
            leaving[t - 1] = np.bincount(parities, forward[t - 1] * prior.jump, len(patterns))
            forward[t] = (jumps[t - 1][crossed] @ leaving[t - 1])[parities] * prior.landing
            _push(prior, code, parities, words[t - 1], forward[t - 1], forward[t])
        forward[t] *= likelihoods
        scales[t] = max(forward[t].sum(), 1e-300)
        forward[t] /= scales[t]

    backward, decisions = np.ones(terms.shape[1]), [_mode(forward[-1])]
    for t in range(len(terms) - 2, -1, -1):
        ahead = backward * terms[t + 1] / scales[t + 1]
        arriving = np.bincount(parities, ahead * prior.landing, len(patterns))
        backward = (jumps[t][crossed] @ arriving)[parities] * prior.jump
        labels = prior.shares * (words[t][by_label] @ (arriving[crossed] @ leaving[t]))
        _pull(prior, code, parities, words[t], forward[t], ahead, backward, labels)
        decisions += [_mode(labels), _mode(forward[t] * backward)]
    cells, chances = zip(*reversed(decisions), strict=True)
    return Marginals(np.array(cells), np.array(chances), float(np.log(scales).sum()))


def _mode(weights: Floats) -> tuple[int, float]:
    best = int(weights.argmax())
    return best, float(weights[best] / max(weights.sum(), 1e-300))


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
