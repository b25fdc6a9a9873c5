"""A beam search over a pretrained model's tokens, as in LLM-SC (arXiv 2407.14112), that keeps a lattice.

Lines that end in the same two tokens are merged into one state, which goes on with the context of the likeliest. The
beam's width is then spent on what is in doubt now, and not on variants of what is long past.

For a slot's matched samples z, a codeword c sent with the amplitude a has log L = 2 a r - a² E, where r = Re <c, z> and
E is the slot's SNR summed over its symbols. The amplitude is known only to within σ, since the context or the gain may
be a little off. Averaging over it adds 2 σ² (r - a E)² / (1 + 2 σ² E), and takes off half the log of that denominator.
"""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from semcom.compiled import compiled
from semcom.text.lmmap.pretrained.code import amplitude
from semcom.text.lmmap.pretrained.lattice import Edges, Lattice
from semcom.text.priors.pretrained.arithmetic import F32, Floats, exponentiate, largest, rough_log
from semcom.text.priors.pretrained.model import Predictor
from semcom.text.priors.pretrained.tree import Indices, Tree

AMPLITUDE_DEVIATION = 0.1
"""σ. It matters only on a strong link, where it leaves the choice to the codeword's direction."""
SUBSTITUTE_SHARE = 0.01
"""The prior's share for a token that ignores its context, as in `decoding/substitution.py`."""
_EDGES_PER_STATE = 16  # Pairs that are listed for each state of the beam's width.
_LEAST_EDGE = 1e-5  # Of the best pair's probability. Those below are not listed.
_LEAST_STATE = 3e-4  # Of the best state's. Those below are dropped, so that a clear slot takes one pass of the model.


def search(predictor: Predictor, slots: Iterable[tuple[Floats, float]], substitutes: Floats, width: int) -> Lattice:
    """The lattice of one line.

    Args:
        predictor: The prior.
        slots: For each slot, r of every token, (vocabulary,), and E.
        substitutes: q, (vocabulary,). It is 0 for the tokens that are never inside a line.
        width: The most states that are kept.
    """
    mixer, llama, tree = predictor.mixer, predictor.model.llama, Tree(predictor.model.shape)
    nodes, outputs = predictor.extend(tree, np.array([-1]), np.array([predictor.vocabulary.marker]))
    predictions = [mixer.predict(mixer.start, llama.logits(outputs)[0])]
    forward, last_tokens, steps, log_evidence = np.ones(1), np.zeros(1, np.int64), [], 0.0
    for correlations, snr in slots:
        table = np.empty((len(predictions), len(substitutes)), np.float32)
        for row, prediction, chance in zip(table, predictions, forward, strict=True):
            _log_joint(prediction.probabilities, substitutes, correlations, F32(snr), F32(np.log(chance)), row)
        joint = table.ravel()
        top = largest(joint)
        total = float(exponentiate(joint, top))
        log_evidence += float(top) + np.log(total)
        listed = _likeliest(joint, _EDGES_PER_STATE * width)
        sources, tokens = np.divmod(listed, len(substitutes))
        shares = joint[listed] / np.float64(total)
        targets, leaders, forward = _merge(last_tokens[sources] * len(substitutes) + tokens, shares, width)
        pairs = list(zip(sources.tolist(), tokens.tolist(), strict=True))
        amplitudes = _amplitudes(np.array([predictions[state].probabilities[token] for state, token in pairs]))
        support = _log_support(predictions[sources[0]].probabilities, substitutes, correlations, F32(snr), tokens)
        steps.append(Edges(sources, tokens, amplitudes, shares, targets, support))

        histories = [mixer.advance(predictions[pairs[i][0]], pairs[i][1]) for i in leaders]
        last_tokens = tokens[leaders]
        nodes, outputs = predictor.extend(tree, tree.prune(nodes[sources[leaders]]), last_tokens)
        predictions = list(map(mixer.predict, histories, llama.logits(outputs), strict=True))
    endings = np.array([each.probabilities[predictor.vocabulary.end] for each in predictions])
    final = forward * (endings + SUBSTITUTE_SHARE)
    return Lattice(steps, final / final.sum(), log_evidence + np.log(final.sum()))


def _likeliest(joint: Floats, most: int) -> Indices:
    """The places of the largest values, largest first, where that is 1."""
    places = np.flatnonzero(joint > _LEAST_EDGE)
    if len(places) > most:
        places = places[np.argpartition(-joint[places], most)[:most]]
    return places[np.argsort(-joint[places], kind="stable")]


def _merge(keys: Indices, shares: NDArray[np.float64], width: int) -> tuple[Indices, Indices, NDArray[np.float64]]:
    """Make a state of the edges of each key, and keep the likeliest states.

    Returns each edge's state or -1, and for each state its first edge and its probability among those kept.
    """
    _, firsts, groups = np.unique(keys, return_index=True, return_inverse=True)
    sums = np.bincount(groups, shares)
    kept = np.argsort(-sums, kind="stable")[: min(width, (sums > _LEAST_STATE * sums.max()).sum())]
    numbers = np.full(len(sums), -1)
    numbers[kept] = np.arange(len(kept))
    return numbers[groups], firsts[kept], sums[kept] / sums[kept].sum()


@compiled(inline="always", error_model="numpy")
def _log_likelihood(probability: np.float32, r: np.float32, snr: np.float32) -> np.float32:
    a, spread = amplitude(probability), F32(2 * AMPLITUDE_DEVIATION**2)
    widening = F32(1) + spread * snr
    return a * (r + r - a * snr) + spread / widening * (r - a * snr) * (r - a * snr) - F32(0.5) * rough_log(widening)


@compiled(error_model="numpy")
def _log_joint(prior: Floats, substitutes: Floats, r: Floats, snr: np.float32, start: np.float32, row: Floats) -> None:
    """Write `start` + log (prior × L) of each token into `row`."""
    for v in range(len(row)):
        mixed = F32(1 - SUBSTITUTE_SHARE) * prior[v] + F32(SUBSTITUTE_SHARE) * substitutes[v]
        score = start + rough_log(mixed) + _log_likelihood(prior[v], r[v], snr)
        row[v] = score if substitutes[v] > 0 else F32(-1e30)


@compiled(error_model="numpy")
def _log_support(
    prior: Floats, substitutes: Floats, r: Floats, snr: np.float32, tokens: Indices
) -> NDArray[np.float64]:
    """`Edges.log_support` of some `tokens`, with the amplitudes that the likeliest state expects."""
    terms = np.empty(len(prior), np.float32)
    for v in range(len(terms)):
        terms[v] = (
            rough_log(substitutes[v]) + _log_likelihood(prior[v], r[v], snr) if substitutes[v] > 0 else F32(-1e30)
        )
    top = largest(terms)
    log_sum = top + np.log(np.float64(exponentiate(terms, top)))
    return np.array([_log_likelihood(prior[v], r[v], snr) - log_sum for v in tokens])


@compiled()
def _amplitudes(probabilities: Floats) -> Floats:
    return np.array([amplitude(probability) for probability in probabilities])
