"""Decoding without the prior: the nearest codeword in each slot, and the fade that fits those best."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from semcom.text.lmmap import tuning
from semcom.text.lmmap.code.codebook import Codebook
from semcom.text.lmmap.decoding.kernels import two_best
from semcom.text.lmmap.decoding.likelihood import hard_symbols, table_of
from semcom.text.lmmap.estimation.segment import Segment
from semcom.text.lmmap.estimation.statistics import SoftSymbols, SufficientStatistics

_HOPELESS_NATS = -2  # A slot. Where noise alone explains the samples this much better, more rounds will not help.


class Nearest(NamedTuple):
    """The maximum-likelihood tokens of a segment."""

    ids: NDArray[np.int32]
    """(slots,)."""
    margins: NDArray[np.float64]
    """(slots,): by how many nats each codeword beats the next."""
    symbols: SoftSymbols
    statistics: SufficientStatistics
    evidence: float
    """The log-likelihood of the slots against noise alone, with every token as likely as any other."""

    @property
    def clear(self) -> bool:
        """Whether the signal leaves a prior nothing to decide."""
        return bool(self.margins.min() > tuning.CLEAR_MARGIN_NATS)


def read_nearest(codebook: Codebook, segment: Segment) -> Nearest | None:
    """Decide the tokens and fit the fade, in turn. None if the pilots show that the signal is too weak for this."""
    estimate = segment.start or segment.estimate(segment.before)
    if segment.snrs(estimate).max() < tuning.NEAREST_MIN_SNR:
        return None
    ids = np.full(len(segment.slots), -1, np.int32)
    log_uniform = -len(ids) * np.log(len(codebook.codewords))
    for _ in range(tuning.NEAREST_ROUNDS):
        previous_ids, previous = ids, estimate
        ids, margins = two_best(table_of(codebook, segment, previous))
        symbols = hard_symbols(codebook, segment, ids)
        statistics = segment.statistics(symbols)
        estimate = segment.estimate(statistics)
        margins *= (previous.noise / estimate.noise).min()  # Log-likelihoods scale with 1 / noise.
        evidence = statistics.evidence(estimate) - segment.before.evidence(estimate) + log_uniform
        nearest = Nearest(ids, margins, symbols, statistics, evidence)
        steady = (np.abs(estimate.h - previous.h) <= tuning.STEADY_FADE * np.abs(estimate.h)).all()
        if (nearest.clear and steady) or (ids == previous_ids).all() or evidence < _HOPELESS_NATS * len(ids):
            return nearest
    return nearest._replace(margins=np.zeros_like(margins))  # It has not settled, so nothing is clear.
