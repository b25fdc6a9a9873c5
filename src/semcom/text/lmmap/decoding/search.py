"""The blind search: each token's posterior, with the fade and the noise estimated along the way.

Each pass of the lattice takes a guess at the channel. It gives the evidence for that guess, and expected symbols
from which to make a better one. Posteriors are then averaged over the guesses by their evidence.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from semcom.text.lmmap.code.codebook import Codebook
from semcom.text.lmmap.decoding.lattice import forward_backward
from semcom.text.lmmap.decoding.likelihood import log_likelihoods, to_likelihoods
from semcom.text.lmmap.decoding.nearest import Nearest
from semcom.text.lmmap.estimation.acquisition import Acquisition
from semcom.text.lmmap.estimation.statistics import ChannelEstimate, Segment, SoftSymbols, SufficientStatistics
from semcom.text.priors.ngram import NgramPrior, log_prior

_CUT = 1.5e-3
_MOST_REFINEMENTS = 4
_SETTLED_NATS = 0.15
_HOPELESS_SNR = 0.1
_SURE_PHASE = 0.2  # Radians. A first guess that may be further off is tried with its phase turned both ways too.
_FOREIGN_NATS = -7.0  # The log prior that a line is nothing like the corpus, and its tokens all equally likely.


class LatticePass(NamedTuple):
    estimate: ChannelEstimate
    uniform_prior: bool
    """Whether the prior was set aside."""
    posterior: NDArray[np.float32]
    """(slots, vocabulary)."""
    lattice: float
    """The log of the sum, over all lines, of prior × exp(2 Re <codewords, matched> - snr × energy)."""
    evidence: float
    """The log-likelihood of the guess, less that of noise alone."""
    soft_symbols: SoftSymbols
    statistics: SufficientStatistics
    """With the expected symbols of this segment added."""


class JointSearch:
    def __init__(self, prior: NgramPrior, codebook: Codebook, effort: float) -> None:
        self.prior, self.codebook, self.effort = prior, codebook, effort
        self._acquisition = Acquisition(prior.frequency[:-1], codebook)

    def __call__(self, segment: Segment, nearest: Nearest | None) -> list[LatticePass]:
        """The passes that count toward the posterior."""
        if nearest and nearest.evidence > 0 and segment.true_csi is None:
            estimate, spread = nearest.statistics.estimate(), 0.0
        elif segment.start:
            estimate, spread = segment.start, 0.0
        else:
            estimate, spread = self._acquisition(segment)
        passes = [self._pass(segment, estimate)]
        if self.effort >= 1 and spread > _SURE_PHASE and estimate.snr > _HOPELESS_SNR:
            turns = min(1.5 * spread, 0.9) * np.array([1] if self.effort < 4 else [0.5, 1, 2])
            passes += [
                self._pass(segment, estimate._replace(h=estimate.h * np.exp(1j * turn))) for turn in [*turns, *-turns]
            ]
        last = max(passes, key=lambda each: each.evidence)
        for _ in range(_MOST_REFINEMENTS if self.effort >= 0.5 else 1):
            better = _em_step(last, segment.true_csi)
            if _gain(last, better) < _SETTLED_NATS:
                break
            last = self._pass(segment, better)
            passes.append(last)
        if segment.true_csi is not None:
            passes = [last]
        if nearest and nearest.evidence > last.evidence - segment.before.evidence(last.estimate):
            passes.append(self._pass(segment, nearest.statistics.estimate(), uniform_prior=True))
        return passes

    def log_prior(self, ids: NDArray[np.int32], segment: Segment, uniform_prior: bool) -> float:
        if uniform_prior:
            return _FOREIGN_NATS - len(ids) * np.log(len(self.codebook.codewords))
        return log_prior(self.prior, ids, segment.starts, segment.ends)

    def _pass(self, segment: Segment, estimate: ChannelEstimate, uniform_prior: bool = False) -> LatticePass:
        table = log_likelihoods(self.codebook, segment.matched(estimate), segment.slots, segment.snrs(estimate))
        lattice = to_likelihoods(table)
        if uniform_prior:
            sums = table.sum(1, keepdims=True)
            table /= sums
            lattice += _FOREIGN_NATS + float(np.log(sums / table.shape[1]).sum())
        else:
            lattice += forward_backward(self.prior, table, _CUT / self.effort, segment.starts, segment.ends)
        soft_symbols = self.codebook.soft_symbols(table, segment.slots)
        silence = segment.statistics(None)  # The lattice's sum holds all that codewords add to it.
        return LatticePass(
            estimate,
            uniform_prior,
            table,
            lattice,
            lattice + silence.evidence(estimate),
            soft_symbols,
            segment.statistics(soft_symbols),
        )


def _em_step(last: LatticePass, true_csi: NDArray[np.complex128] | None) -> ChannelEstimate:
    """A step of expectation-maximisation, lengthened where the tokens are in doubt, for there it falls short."""
    statistics = last.statistics
    if true_csi is not None:  # All that is left to learn is the scale that brought the burst to power 1.
        return statistics.estimate(true_csi * np.sqrt(statistics.symbols / statistics.sent))
    estimate = statistics.estimate()
    if estimate.snr > 2:
        return estimate
    h = estimate.h + (estimate.h - last.estimate.h) * 2 * (1 - last.posterior.max(1).mean())
    return ChannelEstimate(
        h, np.maximum((statistics.received - np.abs(h) ** 2 * statistics.sent) / statistics.symbols, estimate.noise / 2)
    )


def _gain(last: LatticePass, better: ChannelEstimate) -> float:
    """About how many nats of evidence a pass at the better guess would add."""
    fade = last.statistics.sent * np.abs(better.h - last.estimate.h) ** 2 / better.noise
    return float((fade + last.statistics.symbols * np.log(better.noise / last.estimate.noise) ** 2 / 2).sum())
