"""From posteriors to tokens, and to how far they can be trusted."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from semcom.compiled import compiled
from semcom.text.lmmap.decoding.nearest import read_nearest
from semcom.text.lmmap.decoding.search import JointSearch, LatticePass
from semcom.text.lmmap.estimation.statistics import Segment, SoftSymbols, SufficientStatistics

_RIVALS = 16
_IGNORED_NATS = 7.0  # A pass with this much less evidence than the best is left out.
_OVERCONFIDENCE = 1.25  # The odds run this much too high on validation data, since the fade is fitted to the noise too.
_PLACE_WEIGHT = 0.2  # What a token's being in its right place counts for, beside its being in the line.


@dataclass(frozen=True)
class Decision:
    """For each slot, the likeliest tokens with the chosen one first. The arrays are (tokens, rivals)."""

    rivals: NDArray[np.int32]
    posterior: NDArray[np.float32]
    fit: NDArray[np.float64]
    """The channel's log-likelihood."""
    confidence: float
    """The probability that every chosen token is right, if anything was sent at all."""
    soft_symbols: SoftSymbols
    statistics: SufficientStatistics
    evidence: float
    """That there is a signal, and not noise alone, in nats."""
    clear: bool = False
    """Whether the prior was not asked. `evidence` then takes all tokens to be equally likely."""


def decide(search: JointSearch, segment: Segment, starts_word: NDArray[np.bool_]) -> Decision:
    """Read a segment: by the nearest codewords if those are clear, and otherwise by the search."""
    nearest = read_nearest(search.codebook, segment)
    if not (nearest and nearest.clear):
        return _weigh(search, segment, search(segment, nearest), starts_word)
    rivals, chances = np.zeros((len(nearest.ids), _RIVALS), np.int32), np.zeros((len(nearest.ids), _RIVALS), np.float32)
    rivals[:, 0], chances[:, 0] = nearest.ids, 1 - np.exp(-nearest.margins)
    fit, confidence = np.zeros(rivals.shape), float(chances[:, 0].prod())
    whole = nearest.evidence + segment.before.evidence(nearest.statistics.estimate())
    return Decision(rivals, chances, fit, confidence, nearest.soft_symbols, nearest.statistics, whole, clear=True)


def _weigh(
    search: JointSearch, segment: Segment, passes: list[LatticePass], starts_word: NDArray[np.bool_]
) -> Decision:
    best = max(passes, key=lambda each: each.evidence)
    passes = [each for each in passes if each.evidence > best.evidence - _IGNORED_NATS]
    weights = np.exp([each.evidence - best.evidence for each in passes])
    weights /= weights.sum()
    posterior = passes[0].posterior * np.float32(weights[0])
    for weight, each in zip(weights[1:], passes[1:], strict=True):
        posterior += each.posterior * np.float32(weight)
    rivals, chances = _likeliest(posterior)
    _choose(posterior, rivals, chances, starts_word)

    codewords = search.codebook.codewords[rivals, : segment.folded.shape[2]].conj()
    energy = search.codebook.energy_of(rivals, segment.slots)
    fit, whole = np.zeros(rivals.shape), 0.0
    for weight, each in zip(weights, passes, strict=True):
        scores = 2 * (codewords @ segment.matched(each.estimate)[..., None])[..., 0].real
        scores -= segment.snrs(each.estimate)[:, None] * energy
        chosen = search.log_prior(rivals[:, 0].copy(), segment, each.uniform_prior) + scores[:, 0].sum()
        fit += weight * scores
        whole += weight * np.exp(min(0.0, chosen - each.lattice))
    whole /= whole + _OVERCONFIDENCE * (1 - whole)
    # The lattice's sum is approximate, so hold the ratio to the bounds that the slots' posteriors set.
    confidence = np.clip(whole, 1 - (1 - chances[:, 0]).sum(), chances[:, 0].min())
    return Decision(rivals, chances, fit, float(confidence), best.soft_symbols, best.statistics, best.evidence)


@compiled()
def _likeliest(posterior: NDArray[np.float32]) -> tuple[NDArray[np.int32], NDArray[np.float32]]:
    rivals = np.zeros((len(posterior), _RIVALS), np.int32)
    chances = np.zeros((len(posterior), _RIVALS), np.float32)
    for t in range(len(posterior)):
        bar = np.float32(1e-9)
        for v in range(posterior.shape[1]):
            if posterior[t, v] > bar:
                k = _RIVALS - 1
                while k and chances[t, k - 1] < posterior[t, v]:
                    chances[t, k], rivals[t, k] = chances[t, k - 1], rivals[t, k - 1]
                    k -= 1
                chances[t, k], rivals[t, k] = min(posterior[t, v], np.float32(1)), v
                bar = max(bar, chances[t, -1])
    return rivals, chances


@compiled()
def _choose(
    posterior: NDArray[np.float32],
    rivals: NDArray[np.int32],
    chances: NDArray[np.float32],
    starts_word: NDArray[np.bool_],
) -> None:
    """Move each slot's choice to the front, so as to get the most words right.

    A token that is more likely than not is taken. The other slots, surest first, take the word that is likeliest to
    be in the line more often than it has been chosen, so a deep fade does not fill the line with "the".
    """
    length = len(posterior)
    done = np.zeros(length, np.bool_)
    at_least = np.empty(length + 1)
    for _ in range(length):
        t = -1
        for other in range(length):
            if not done[other] and (t < 0 or chances[other, 0] > chances[t, 0]):
                t = other
        best, best_worth = 0, 0.0
        for k in range(_RIVALS if chances[t, 0] <= 0.5 else 0):
            token, worth = rivals[t, k], np.float64(chances[t, k])
            if starts_word[token] and worth:
                wanted = 1
                for other in range(length):
                    wanted += done[other] and rivals[other, 0] == token
                at_least[0], at_least[1 : wanted + 1] = 1.0, 0.0
                for other in range(length):
                    for count in range(wanted, 0, -1):
                        at_least[count] += posterior[other, token] * (at_least[count - 1] - at_least[count])
                worth = at_least[wanted]
            if worth + _PLACE_WEIGHT * chances[t, k] > best_worth:
                best, best_worth = k, worth + _PLACE_WEIGHT * chances[t, k]
        rivals[t, 0], rivals[t, best] = rivals[t, best], rivals[t, 0]
        chances[t, 0], chances[t, best] = chances[t, best], chances[t, 0]
        done[t] = True
