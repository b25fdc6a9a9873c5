"""Reading without the prior: the nearest codeword in each slot, and the fade that fits those best."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from semcom.text.lmmap.code.codebook import Codebook
from semcom.text.lmmap.decoding.likelihood import log_likelihoods, two_best
from semcom.text.lmmap.estimation.statistics import Segment, SoftSymbols, SufficientStatistics

_WORTH_TRYING_SNR = 2.0
_MOST_ROUNDS = 4
_CLEAR_NATS = 12.0


class Nearest(NamedTuple):
    ids: NDArray[np.int32]
    margins: NDArray[np.float64]
    """By how many nats each slot's codeword beats the next."""
    soft_symbols: SoftSymbols
    statistics: SufficientStatistics
    evidence: float
    """Against noise alone, if every token were as likely as any other."""

    @property
    def clear(self) -> bool:
        """Whether the signal leaves a prior nothing to decide."""
        return bool(self.margins.min() > _CLEAR_NATS)


def read_nearest(codebook: Codebook, segment: Segment) -> Nearest | None:
    """None if the pilots alone show that the signal is too weak for this."""
    estimate = segment.start or segment.before.estimate()
    if segment.snrs(estimate).max() < _WORTH_TRYING_SNR:
        return None
    ids = np.full(len(segment.slots), -1, np.int32)
    for _ in range(_MOST_ROUNDS):
        previous = ids
        ids, margins = two_best(
            log_likelihoods(codebook, segment.matched(estimate), segment.slots, segment.snrs(estimate))
        )
        energies = codebook.energy_of(ids[:, None], segment.slots)[:, 0]
        soft_symbols = SoftSymbols(codebook.codewords[ids, : segment.folded.shape[2]], energies)
        statistics = segment.statistics(soft_symbols)
        estimate, used = statistics.estimate(), estimate
        margins *= (used.noise / estimate.noise).min()
        evidence = (
            statistics.evidence(estimate)
            - segment.before.evidence(estimate)
            - len(ids) * np.log(len(codebook.codewords))
        )
        nearest = Nearest(ids, margins, soft_symbols, statistics, evidence)
        steady = (np.abs(estimate.h - used.h) <= 0.2 * np.abs(estimate.h)).all()
        if (nearest.clear and steady) or (ids == previous).all() or evidence < -2 * len(ids):
            return nearest
    return nearest._replace(margins=np.zeros_like(margins))
