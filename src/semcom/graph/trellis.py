"""Forward-backward decoding of a message under a `Prior`.

Each position keeps only its likeliest terms, so memory does not grow with the graph times the message.
A term is in one of two states: free to follow the rule, or bound to go back to the term before it.
The second state is summed out, which leaves a chain that can also skip from position t to t + 2.

With L the likelihoods, and `new[v, u] = guessed[v, u] + jump[v] landing[u]` a step along an unknown link:

    free[t, u] = L[t, u] (sum_v free[t-1, v] (known[v, u] + new[v, u] (1 - back[u])) + free[t-2, u] trip[t-2, u])
    trip[t, v] = sum_u new[v, u] back[u] L[t+1, u]

Each position is scaled to sum to 1, as in Rabiner (1989). At the last one, nothing is left to go back.
"""

from typing import NamedTuple

import numpy as np

from semcom.compiled import compiled
from semcom.graph.graph import Floats, Ints
from semcom.graph.prior import Prior

_KEPT = 1024
_FAINTEST = 1e-6
"""A position keeps at most `_KEPT` terms, and none with less than this share of its forward mass."""


class Marginals(NamedTuple):
    """What decoding one message gives. `log_evidence` is the log of the likelihood summed over all messages."""

    terms: Ints
    """The likeliest term at each position."""
    chances: Floats
    """The posterior of each."""
    log_evidence: float


def marginals(prior: Prior, likelihoods: Floats) -> Marginals:
    """Decode (positions, terms) likelihoods. Each position's largest must be near 1."""
    kept, counts, free, scales, trips = _forward(prior, likelihoods)
    terms, chances = _backward(prior, likelihoods, kept, counts, free, scales, trips)
    return Marginals(terms, chances, float(np.log(scales).sum()))


@compiled()
def _forward(prior: Prior, likelihoods: Floats) -> tuple[Ints, Ints, Floats, Floats, Floats]:
    """For each position: the kept terms, their number, their free mass, its scale, and their round trips' weight."""
    length, count = likelihoods.shape
    width = min(_KEPT, count)
    kept, counts = np.zeros((length, width), np.int64), np.zeros(length, np.int64)
    free, trips, scales = np.zeros((length, width)), np.zeros((length, width)), np.ones(length)
    mass, bound = np.zeros(count), np.zeros(count)
    for t in range(length):
        likely, pending = likelihoods[t], 0.0
        goes_on = 1.0 if t + 1 < length else 0.0
        if t == 0:
            for u in range(count):  # Assigning the slice takes seconds longer to compile.
                mass[u] = prior.first[u]
        else:
            jumped, returning = 0.0, 0.0
            for i in range(counts[t - 1]):
                jumped += free[t - 1, i] * prior.jump[kept[t - 1, i]]
            for u in range(count):
                bound[u] = goes_on * prior.back[u] * likely[u]
                mass[u] = jumped * prior.landing[u] * (1 - goes_on * prior.back[u])
                returning += prior.landing[u] * bound[u]
            for i in range(counts[t - 1]):
                v, weight = kept[t - 1, i], free[t - 1, i]
                trip = prior.jump[v] * returning
                for at in range(prior.starts[v], prior.starts[v + 1]):
                    u = prior.targets[at]
                    mass[u] += weight * (prior.known[at] + prior.guessed[at] * (1 - goes_on * prior.back[u]))
                    trip += prior.guessed[at] * bound[u]
                trips[t - 1, i] = trip
                pending += weight * trip
            for i in range(counts[t - 2] if t > 1 else 0):
                mass[kept[t - 2, i]] += free[t - 2, i] * trips[t - 2, i] / scales[t - 1]
        total = 0.0
        for u in range(count):
            mass[u] *= likely[u]
            total += mass[u]
        scales[t] = max(total + pending, 1e-300)
        chosen = np.flatnonzero(mass >= min(_FAINTEST, 1 / count) * total * (1 - 1e-9))
        if len(chosen) > width:
            chosen = chosen[np.argsort(-mass[chosen])[:width]]
        counts[t] = len(chosen)
        for i, term in enumerate(chosen):
            kept[t, i], free[t, i] = term, mass[term] / scales[t]
    return kept, counts, free, scales, trips


@compiled()
def _backward(
    prior: Prior, likelihoods: Floats, kept: Ints, counts: Ints, free: Floats, scales: Floats, trips: Floats
) -> tuple[Ints, Floats]:
    length, count = likelihoods.shape
    terms, chances = np.zeros(length, np.int64), np.zeros(length)
    # `ahead[t % 3][u]` is the weight of all that follows from entering a kept `u` at t free, its likelihood included.
    ahead, posterior = np.zeros((3, count)), np.zeros(count)
    for t in range(length - 1, -1, -1):
        here, after, after_next = ahead[t % 3], ahead[(t + 1) % 3], ahead[(t + 2) % 3]
        goes_on, landed = 1.0 if t + 2 < length else 0.0, 0.0
        for i in range(counts[t + 1] if t + 1 < length else 0):
            u = kept[t + 1, i]
            landed += prior.landing[u] * (1 - goes_on * prior.back[u]) * after[u]
        here.fill(0)
        posterior.fill(0)
        if 0 < t < length - 1:
            jumped = 0.0
            for i in range(counts[t - 1]):
                v = kept[t - 1, i]
                weight = free[t - 1, i] * after[v] / scales[t]
                if weight > 0:
                    jumped += weight * prior.jump[v]
                    for at in range(prior.starts[v], prior.starts[v + 1]):
                        posterior[prior.targets[at]] += weight * prior.guessed[at]
            for u in range(count):
                posterior[u] = (posterior[u] + jumped * prior.landing[u]) * prior.back[u] * likelihoods[t, u]
        for i in range(counts[t]):
            v, rest = kept[t, i], 1.0
            if t + 1 < length:
                rest = prior.jump[v] * landed + trips[t, i] * after_next[v] / scales[t + 1]
                for at in range(prior.starts[v], prior.starts[v + 1]):
                    u = prior.targets[at]
                    rest += after[u] * (prior.known[at] + prior.guessed[at] * (1 - goes_on * prior.back[u]))
            posterior[v] += free[t, i] * rest
            here[v] = rest * likelihoods[t, v] / scales[t]
        terms[t] = posterior.argmax()
        chances[t] = posterior[terms[t]] / max(posterior.sum(), 1e-300)
    return terms, chances


@compiled()
def log_prior(prior: Prior, terms: Ints) -> float:
    """The log of the chance of one whole message."""
    total, free, bound = np.log(prior.first[terms[0]] + 1e-300), 1.0, 0.0
    for t in range(1, len(terms)):
        v, u = terms[t - 1], terms[t]
        known, guessed = 0.0, 1.0 * prior.jump[v] * prior.landing[u]
        for at in range(prior.starts[v], prior.starts[v + 1]):
            if prior.targets[at] == u:
                known, guessed = known + prior.known[at], guessed + prior.guessed[at]
        returned = bound if t > 1 and u == terms[t - 2] else 0.0
        free, bound = free * (known + guessed * (1 - prior.back[u])) + returned, free * guessed * prior.back[u]
        scale = free + bound + 1e-300
        total, free, bound = total + np.log(scale), free / scale, bound / scale
    return total
