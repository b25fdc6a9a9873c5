"""Receivers of terms. Neither is told the fade or the noise."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from semcom.graph.bursts import Burst, ChainBurst, TermBurst
from semcom.graph.codebook import Codebook, Samples
from semcom.graph.estimation import estimate_channel, log_energy_terms, log_fade_prior
from semcom.graph.facts.chains import ChainPrior
from semcom.graph.graph import Floats
from semcom.graph.prior import Prior
from semcom.graph.trellis import Marginals
from semcom.link.system import Decoded, Observation

_LEAST_NOISE = 1e-3
"""Less noise than this decides no more, and would cost the likelihoods their precision."""
_NOISE_ALONE = 0.3
"""The prior probability that a burst holds no signal at all. Set so that noise is next to never trusted."""
_SNR_RANGE_DB = (-10.0, 30.0)
"""Otherwise its SNR is taken to be uniform in dB over this range."""
_SNR_STEP_DB = 3.0
_SHORT_BURST = 64
"""In symbols. A longer burst gives its SNR to within 1 dB, so other SNRs need not be tried."""
_NEGLIGIBLE = 14.0
"""In nats. A hypothesis this far below the best has under a millionth of its weight, and is not decoded."""
_PAST_THE_PEAK = 3.0
"""In nats. Once an SNR is this far below the best, those beyond it add too little to be tried."""


@dataclass(frozen=True)
class BitByBit:
    """No inference: the sign of each BPSK symbol is its bit."""

    codebook: Codebook

    def receive(self, observations: Sequence[Observation]) -> list[Decoded]:
        """One message for each burst, with no confidence. U+FFFD stands where the bits name nothing."""
        bursts = (observation.samples.numpy(force=True) for observation in observations)
        return [Decoded(self.codebook.join(*self.codebook.decide_bits(burst))) for burst in bursts]


class _Hypothesis(NamedTuple):
    """One sign of the fade at one SNR, and what decoding under it gave."""

    gain: float
    """`±2 |h| / N0`, which turns a correlation into a log likelihood."""
    log_weight: float
    """Its log prior, and the terms of the log likelihood that are the same for every message."""
    readings: list[Marginals]

    @property
    def log_evidence(self) -> float:
        return self.log_weight + np.logaddexp.reduce([reading.log_evidence for reading in self.readings])


@dataclass(frozen=True)
class JointReceiver:
    """Decodes a whole message at once, with a rule as the prior.

    The decision is each term's posterior mode, at the estimated channel with the likelier sign. Its confidence is
    `sum_θ P(θ) P(x) p(y | x, θ) / sum_θ P(θ) p(y | θ)`, where θ runs over both signs, over other SNRs if the burst is
    short, and over noise alone.
    """

    codebook: Codebook
    prior: Prior
    chains: ChainPrior | None = None
    """The prior of a chain of facts, where the codebook can send one."""

    def receive(self, observations: Sequence[Observation]) -> list[Decoded]:
        """One message for each burst, with the posterior probability of the whole and of each term."""
        return [self._decode(observation.samples.numpy(force=True).astype(complex)) for observation in observations]

    def _decode(self, y: Samples) -> Decoded:
        scale = math.sqrt(np.mean(np.abs(y) ** 2)) or 1
        h, variance = estimate_channel(y / scale, self.codebook)
        y = y / scale * np.exp(-1j * np.angle(h))
        terms, relations, known = self.codebook.split(y)
        burst: Burst = (
            ChainBurst(self.codebook, self.chains, terms, relations)
            if self.chains and relations is not None
            else TermBurst(self.codebook, self.prior, terms)
        )

        spread = math.sqrt(variance / (2 * len(y))) / max(abs(h), 1e-9)
        signs = np.array([log_fade_prior(sign * h * scale, spread) for sign in (1, -1)])
        signs -= np.logaddexp.reduce(signs)
        gain = 2 * max(abs(h), 1e-9) / max(variance, _LEAST_NOISE)
        hypotheses = _hypotheses(burst, len(y), float(known.real.sum()), gain, signs)
        at_estimate = [each for each in hypotheses if abs(each.gain) == gain]
        weighed = ((each.log_weight + one.log_evidence, one.terms) for each in at_estimate for one in each.readings)
        _, cells = max(weighed, key=lambda pair: pair[0])

        evidence = np.logaddexp.reduce([math.log(_NOISE_ALONE), *(each.log_evidence for each in hypotheses)])
        gains, log_weights = np.array([each[:2] for each in hypotheses]).T
        whole = np.logaddexp.reduce(log_weights + gains * burst.correlation(cells)) + burst.log_prior(cells) - evidence
        chances = np.zeros(len(cells))
        for each in hypotheses:
            for one in each.readings:
                chances += math.exp(each.log_weight + one.log_evidence - evidence) * one.chances * (one.terms == cells)
        chances = chances.clip(max=1)
        return Decoded(burst.text(cells), min(math.exp(min(whole, 0)), float(chances.min())), tuple(chances.tolist()))


def _hypotheses(burst: Burst, symbols: int, on_pilots: float, estimate: float, signs: Floats) -> list[_Hypothesis]:
    """Decode at the estimated gain and, if the burst is short, at SNRs around it.

    `on_pilots` is the burst's correlation with its known symbols, and `signs` are the log priors of +h and -h.
    """
    snr = (math.hypot(1, estimate) - 1) / 2 or 1e-18  # The inverse of gain = 2 sqrt(snr (1 + snr)).
    lowest, highest = _SNR_RANGE_DB
    log_prior = math.log((1 - _NOISE_ALONE) * _SNR_STEP_DB / (highest - lowest))
    found: list[_Hypothesis] = []
    best = -math.inf

    def decode(size: float, level: float) -> float:
        """Add the plausible signs at one SNR, and return their best log evidence."""
        nonlocal best
        own = -math.inf
        for gain, log_sign in zip((size, -size), signs, strict=True):
            log_weight = log_prior + log_sign + log_energy_terms(level, symbols) + gain * on_pilots
            if log_weight + burst.log_bound(gain) > best - _NEGLIGIBLE:
                found.append(_Hypothesis(gain, log_weight, burst.read(gain)))
                own = max(own, found[-1].log_evidence)
                best = max(best, own)
        return own

    decode(estimate, snr)
    snr_db = 10 * math.log10(snr)
    steps = range(math.ceil((lowest - snr_db) / _SNR_STEP_DB), math.floor((highest - snr_db) / _SNR_STEP_DB) + 1)
    lower, higher = [step for step in reversed(steps) if step < 0], [step for step in steps if step > 0]
    for side in (lower, higher) if symbols <= _SHORT_BURST else ():
        for step in side:
            level = snr * 10 ** (step * _SNR_STEP_DB / 10)
            if decode(2 * math.sqrt(level * (1 + level)), level) < best - _PAST_THE_PEAK:
                break
    return found
