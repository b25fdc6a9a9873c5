"""Joint estimation and decoding: each token's posterior, with the fade and the noise estimated along the way.

One pass of the lattice takes an estimate θ = (h, noise). It gives the evidence p(y | θ), summed over all lines, and
the posterior mean of the symbols, from which expectation-maximisation (EM) makes a better θ. The passes stand in for
an integral over θ: their posteriors are later averaged with their evidence as weights.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from semcom.text.lmmap import tuning
from semcom.text.lmmap.code.codebook import Codebook
from semcom.text.lmmap.decoding.kernels import to_likelihoods
from semcom.text.lmmap.decoding.lattice import forward_backward
from semcom.text.lmmap.decoding.likelihood import soft_symbols, table_of
from semcom.text.lmmap.decoding.nearest import Nearest
from semcom.text.lmmap.decoding.wide_nodes import wide_nodes
from semcom.text.lmmap.estimation.acquisition import Acquisition
from semcom.text.lmmap.estimation.segment import Segment
from semcom.text.lmmap.estimation.statistics import ChannelEstimate, SoftSymbols, SufficientStatistics
from semcom.text.priors.ngram import NgramPrior, log_prior


class Budget(NamedTuple):
    """What an effort buys. Time goes with the lattice's width times the number of passes.

    | Effort | Phases to start from | Most EM steps |
    |---|---|---|
    | below 0.5 | 1 | 1 |
    | 0.5 to 1 | 1 | 4 |
    | 1 to 4 | 3 | 4 |
    | 4 and above | 7 | 4 |
    """

    cut: float
    """The lattice's, in inverse proportion to the effort."""
    side_phases: tuple[float, ...]
    """The further starts, as multiples of the usual distance from acquisition's phase."""
    em_steps: int

    @classmethod
    def of(cls, effort: float) -> Budget:
        """The row of the table for this effort."""
        sides = () if effort < 1 else (1.0, -1.0) if effort < 4 else (0.5, 1.0, 2.0, -0.5, -1.0, -2.0)
        return cls(tuning.LATTICE_CUT / effort, sides, tuning.EM_STEPS if effort >= 0.5 else 1)


class LatticePass(NamedTuple):
    """The posteriors under one estimate of the channel."""

    estimate: ChannelEstimate
    uniform_prior: bool
    """Whether every token was taken to be as likely as any other."""
    posterior: NDArray[np.float32]
    """(slots, vocabulary)."""
    log_sum: float
    """log Σ_lines prior × Π_slots L."""
    evidence: float
    """log p(y | estimate), less that of noise alone."""
    symbols: SoftSymbols
    statistics: SufficientStatistics
    """With these symbols added."""


class JointSearch:
    """Runs the passes that a segment needs.

    Args:
        prior: The language model.
        codebook: The tokens' codewords.
        effort: See `Budget`.
    """

    def __init__(self, prior: NgramPrior, codebook: Codebook, effort: float) -> None:
        self.prior, self.codebook, self.effort = prior, codebook, effort
        self._budget, self._wide = Budget.of(effort), wide_nodes(prior)
        self._acquisition = Acquisition(prior.frequency[:-1], codebook)

    def __call__(self, segment: Segment, nearest: Nearest | None) -> list[LatticePass]:
        """The passes that count toward the posterior. `nearest` is the segment's `read_nearest`."""
        passes = [self._pass(segment, estimate) for estimate in self._starts(segment, nearest)]
        last = max(passes, key=lambda each: each.evidence)
        for _ in range(self._budget.em_steps):
            better = _em_step(segment, last)
            if _predicted_gain(last, better) < tuning.EM_SETTLED_NATS:
                break
            last = self._pass(segment, better)
            passes.append(last)
        if segment.true_csi:  # There is no doubt about the channel to average over.
            passes = [last]
        if nearest and nearest.evidence > last.evidence - segment.before.evidence(last.estimate):
            # The nearest codewords fit better than any line that the language model expects.
            passes.append(self._pass(segment, segment.estimate(nearest.statistics), uniform_prior=True))
        return passes

    def log_prior(self, ids: NDArray[np.int32], segment: Segment, uniform_prior: bool) -> float:
        """The log prior of a segment's tokens, under the language model or as a line that follows none."""
        if uniform_prior:
            return tuning.UNIFORM_PRIOR_NATS - len(ids) * np.log(len(self.codebook.codewords))
        return log_prior(self.prior, np.ascontiguousarray(ids), segment.starts, segment.ends)

    def _starts(self, segment: Segment, nearest: Nearest | None) -> list[ChannelEstimate]:
        if nearest and nearest.evidence > 0:
            return [segment.estimate(nearest.statistics)]
        if segment.start:
            return [segment.start]
        estimate, deviation = self._acquisition(segment)
        if deviation <= tuning.SURE_PHASE_RADIANS or estimate.snr <= tuning.HOPELESS_SNR:
            return [estimate]
        step = min(tuning.SIDE_PHASE_DEVIATIONS * deviation, tuning.MAX_SIDE_PHASE_RADIANS)
        return [estimate._replace(h=estimate.h * np.exp(1j * step * side)) for side in (0, *self._budget.side_phases)]

    def _pass(self, segment: Segment, estimate: ChannelEstimate, uniform_prior: bool = False) -> LatticePass:
        table = table_of(self.codebook, segment, estimate)
        log_sum = to_likelihoods(table)
        if uniform_prior:
            sums = table.sum(1, keepdims=True)
            table /= sums
            log_sum += tuning.UNIFORM_PRIOR_NATS + float(np.log(sums / table.shape[1]).sum())
        else:
            log_sum += forward_backward(self.prior, self._wide, table, self._budget.cut, segment.starts, segment.ends)
        symbols = soft_symbols(self.codebook, segment, table)
        # Each L is a ratio against silence, so p(y | θ) is the likelihood of silence times the sum.
        evidence = segment.statistics(None).evidence(estimate) + log_sum
        return LatticePass(estimate, uniform_prior, table, log_sum, evidence, symbols, segment.statistics(symbols))


def _em_step(segment: Segment, last: LatticePass) -> ChannelEstimate:
    """h = Σ conj(E[x]) y / Σ E[|x|²], lengthened where the tokens are in doubt.

    EM covers only the share of the way that the data's information is of the complete data's (Dempster, Laird and
    Rubin 1977). The step is stretched by 1 + 2 d, where d is the mean probability that a slot's best token is wrong.
    """
    statistics = last.statistics
    plain = segment.estimate(statistics)
    if segment.true_csi or plain.snr > tuning.EM_PLAIN_SNR:
        return plain
    h = plain.h + (plain.h - last.estimate.h) * 2 * (1 - last.posterior.max(1).mean())
    # The noise is the power that this h leaves over, but a long step must not take nearly all of it away.
    noise = (statistics.received - np.abs(h) ** 2 * statistics.sent) / statistics.symbols
    return ChannelEstimate(h, np.maximum(noise, plain.noise / 2))


def _predicted_gain(last: LatticePass, better: ChannelEstimate) -> float:
    """The nats that a pass at `better` should add, by the log-likelihood's second-order expansion about its peak."""
    of_fade = last.statistics.sent * np.abs(better.h - last.estimate.h) ** 2 / better.noise
    of_noise = last.statistics.symbols * np.log(better.noise / last.estimate.noise) ** 2 / 2
    return float((of_fade + of_noise).sum())
