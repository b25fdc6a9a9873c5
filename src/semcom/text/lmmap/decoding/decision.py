"""From the search's passes to tokens, and to how far they can be trusted."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from semcom.compiled import compiled
from semcom.text.lmmap import tuning
from semcom.text.lmmap.decoding.kernels import likeliest, to_likelihoods
from semcom.text.lmmap.decoding.likelihood import log_likelihoods_of, table_of
from semcom.text.lmmap.decoding.nearest import Nearest, read_nearest
from semcom.text.lmmap.decoding.search import JointSearch, LatticePass
from semcom.text.lmmap.decoding.substitution import mix, substitutes, to_substitute_terms
from semcom.text.lmmap.estimation.segment import Segment
from semcom.text.lmmap.estimation.statistics import SoftSymbols, SufficientStatistics


@dataclass(frozen=True)
class Decision:
    """A reading of one segment."""

    segment: Segment
    """As it was read, with the tracker's gains if it had any."""
    rivals: NDArray[np.int32]
    """(slots, RIVALS): each slot's likeliest tokens, with the chosen one first."""
    posterior: NDArray[np.float32]
    """(slots, RIVALS): their probabilities."""
    log_likelihoods: NDArray[np.float64]
    """(slots, RIVALS): theirs by the channel alone."""
    confidence: float
    """The probability that every chosen token is right, if anything was sent at all."""
    scepticism: NDArray[np.float64]
    """(slots,): the factor by which a chosen token's probability falls under `SCEPTICAL_SUBSTITUTIONS`."""
    symbols: SoftSymbols
    statistics: SufficientStatistics
    evidence: float
    """That there is a signal, and not noise alone, in nats."""
    clear: bool = False
    """Whether the prior was not asked. `evidence` then takes all tokens to be equally likely."""

    @property
    def ids(self) -> NDArray[np.int32]:
        """The chosen tokens, (slots,)."""
        return self.rivals[:, 0]


class Decoder:
    """Reads a segment: by the nearest codewords if those are clear, and otherwise by the search.

    Args:
        search: With its prior and its codebook.
        starts_word: Whether each token begins with a space, (vocabulary,).
    """

    def __init__(self, search: JointSearch, starts_word: NDArray[np.bool_]) -> None:
        self.search, self._starts_word = search, starts_word
        self.substitutes = substitutes(search.prior.frequency[:-1])

    def __call__(self, segment: Segment) -> Decision:
        """The decision, with the gain taken to hold still, or to follow the segment's own `gains`."""
        nearest = read_nearest(self.search.codebook, segment)
        if nearest and nearest.clear:
            return _clear_decision(segment, nearest)
        return self._weigh(segment, self.search(segment, nearest))

    def evidence_with_prior(self, decision: Decision) -> float:
        """`decision.evidence` as if the prior had been asked, so that any two readings of the same samples compare."""
        if not decision.clear:
            return decision.evidence
        prior = max(self.search.log_prior(decision.ids, decision.segment, uniform) for uniform in (False, True))
        return decision.evidence + len(decision.ids) * np.log(len(self.substitutes)) + prior

    def _weigh(self, segment: Segment, passes: list[LatticePass]) -> Decision:
        """Average the passes by their evidence, allow for substitutes, and choose."""
        codebook, slots = self.search.codebook, np.arange(len(segment.slots))
        best = max(passes, key=lambda each: each.evidence)
        passes = [each for each in passes if each.evidence > best.evidence - tuning.IGNORED_PASS_NATS]
        weights = np.exp([each.evidence - best.evidence for each in passes])
        weights /= weights.sum()
        posterior = passes[0].posterior * np.float32(weights[0])
        for weight, each in zip(weights[1:], passes[1:], strict=True):
            _add(posterior, each.posterior, np.float32(weight))

        terms = table_of(codebook, segment, best.estimate)
        to_likelihoods(terms)
        sums, odds = to_substitute_terms(terms, best.posterior, self.substitutes), tuning.SUBSTITUTIONS / len(slots)
        mix(posterior, terms, sums, odds)
        rivals, chances = likeliest(posterior, tuning.RIVALS)
        choose_tokens(posterior, rivals, chances, self._starts_word, tuning.PLACE_WEIGHT)
        ids, chosen = rivals[:, 0], chances[:, 0].astype(float).clip(1e-30)

        # P(line | y) = Σ_passes weight × prior(line) × Π L / (the pass's sum over all lines).
        log_likelihoods, whole = np.zeros(rivals.shape), 0.0
        log_priors = {kind: self.search.log_prior(ids, segment, kind) for kind in {p.uniform_prior for p in passes}}
        for weight, each in zip(weights, passes, strict=True):
            scores = log_likelihoods_of(codebook, segment, each.estimate, rivals)
            log_likelihoods += weight * scores
            whole += weight * np.exp(min(0.0, log_priors[each.uniform_prior] + scores[:, 0].sum() - each.log_sum))
        whole /= whole + tuning.OVERCONFIDENCE * (1 - whole)

        # Substitutes scale that by what they did to each chosen token: P' / P, or 1 where they raised it.
        own_terms = terms[slots, ids]
        unmixed = np.maximum(chosen * (1 + odds * sums) - odds * own_terms, 1e-30)
        whole *= np.minimum(chosen / unmixed, 1).prod()
        # The lattice's sum is approximate, so hold the result to the bounds that the slots' posteriors set.
        confidence = float(min(max(whole, 1 - (1 - chosen).sum()), chosen.min()))
        high_odds = max(odds, tuning.SCEPTICAL_SUBSTITUTIONS / len(slots) ** 2)
        scepticism = np.minimum((unmixed + high_odds * own_terms) / (1 + high_odds * sums) / chosen, 1)
        return Decision(
            segment,
            rivals,
            chances,
            log_likelihoods,
            confidence,
            scepticism,
            best.symbols,
            best.statistics,
            best.evidence,
        )


def _clear_decision(segment: Segment, nearest: Nearest) -> Decision:
    shape = (len(nearest.ids), tuning.RIVALS)
    rivals, chances = np.zeros(shape, np.int32), np.zeros(shape, np.float32)
    rivals[:, 0], chances[:, 0] = nearest.ids, 1 - np.exp(-nearest.margins)
    evidence = nearest.evidence + segment.before.evidence(segment.estimate(nearest.statistics))
    confidence, scepticism = float(chances[:, 0].prod()), np.ones(len(rivals))
    symbols, statistics = nearest.symbols, nearest.statistics
    return Decision(
        segment, rivals, chances, np.zeros(shape), confidence, scepticism, symbols, statistics, evidence, True
    )


@compiled(fastmath=True)
def _add(total: NDArray[np.float32], part: NDArray[np.float32], weight: np.float32) -> None:
    """`total += weight * part`, without the copy."""
    for t in range(len(total)):
        row, added = total[t], part[t]
        for v in range(len(row)):
            row[v] += weight * added[v]


@compiled()
def choose_tokens(
    posterior: NDArray[np.float32],
    rivals: NDArray[np.int32],
    chances: NDArray[np.float32],
    starts_word: NDArray[np.bool_],
    place_weight: float,
) -> None:
    """Move each slot's choice to the front, so as to get the most words right.

    A token that is more likely than not is taken. The other slots, surest first, take the word that is likeliest to
    be in the line more often than it has been chosen, so a deep fade does not fill the line with "the".
    """
    length = len(posterior)
    done = np.zeros(length, np.bool_)
    at_least = np.empty(length + 1)  # P(the token is in the line at least this often), for independent slots.
    for _ in range(length):
        t = -1
        for other in range(length):
            if not done[other] and (t < 0 or chances[other, 0] > chances[t, 0]):
                t = other
        best, best_worth = 0, 0.0
        for k in range(rivals.shape[1] if chances[t, 0] <= 0.5 else 0):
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
            if worth + place_weight * chances[t, k] > best_worth:
                best, best_worth = k, worth + place_weight * chances[t, k]
        rivals[t, 0], rivals[t, best] = rivals[t, best], rivals[t, 0]
        chances[t, 0], chances[t, best] = chances[t, best], chances[t, 0]
        done[t] = True
