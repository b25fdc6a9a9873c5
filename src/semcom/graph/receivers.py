"""Receivers of terms. Neither is told the fade or the noise."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from semcom.graph.codebook import Codebook
from semcom.graph.graph import Floats
from semcom.graph.prior import Prior
from semcom.graph.trellis import Marginals, log_prior, marginals
from semcom.link.system import Decoded, Observation

Samples = NDArray[np.complexfloating]

_UNRELATED = 0.02
"""The chance that a message follows no rule at all."""
_UNFADED, _SCALED, _FADED = 0.8, 0.1, 0.1
"""The chances, before a burst is seen, that `h` is 1, that it is positive, and that it is anything."""
_LOG_GAINS = 3.0
"""The width of the range in which the log of any other gain is expected."""
_LEAST_NOISE = 1e-3
"""Less noise than this decides no more, and would cost the likelihoods their precision."""


class Fade(NamedTuple):
    """A blind estimate of the channel. `-h` explains the samples about as well."""

    h: complex
    noise_variance: float


@dataclass(frozen=True)
class BitByBit:
    """No inference: the sign of each BPSK symbol is its bit."""

    codebook: Codebook

    def receive(self, observations: Sequence[Observation]) -> list[Decoded]:
        bursts = (observation.samples.numpy(force=True) for observation in observations)
        return [Decoded(self.codebook.terms.join(self.codebook.decide_bits(burst))) for burst in bursts]


@dataclass(frozen=True)
class JointReceiver:
    """Decodes a whole message at once, with a rule as the prior."""

    codebook: Codebook
    prior: Prior

    def receive(self, observations: Sequence[Observation]) -> list[Decoded]:
        return [self._decode(observation.samples.numpy(force=True).astype(complex)) for observation in observations]

    def _decode(self, y: Samples) -> Decoded:
        codebook = self.codebook
        scale = math.sqrt(np.mean(np.abs(y) ** 2)) or 1
        y = y / scale
        h, variance = _bpsk_fade(y) if codebook.is_bpsk else _matched_fade(codebook.by_term(y), codebook)
        y = y * (2 * h.conjugate() / max(variance, _LEAST_NOISE))
        parts = codebook.by_term(y).real if codebook.is_bpsk else codebook.by_term(y).view(float)
        metrics = parts.astype(np.float32) @ codebook.codewords.view(np.float32).T

        spread = math.sqrt(variance / (2 * len(y))) / max(abs(h), 1e-9)
        pilots = float(y[: codebook.pilots].real.sum())
        signs = {sign: _log_fade_prior(sign * h * scale, spread) + sign * pilots for sign in (1, -1)}
        readings = [each for sign, log_weight in signs.items() for each in self._read(sign * metrics, log_weight)]
        evidence = np.logaddexp.reduce([reading.log_evidence for reading in readings])
        terms = max(readings, key=lambda reading: reading.log_evidence).terms
        chances = np.sum(
            [np.exp(each.log_evidence - evidence) * each.chances * (each.terms == terms) for each in readings], 0
        )

        fit, unrelated = (
            metrics[np.arange(len(terms)), terms].sum(dtype=float),
            -len(terms) * math.log(metrics.shape[1]),
        )
        whole = np.logaddexp(math.log1p(-_UNRELATED) + log_prior(self.prior, terms), math.log(_UNRELATED) + unrelated)
        whole += np.logaddexp(signs[1] + fit, signs[-1] - fit) - evidence
        chances = chances.clip(max=1).tolist()
        return Decoded(codebook.terms.join(terms), min(math.exp(min(whole, 0)), *chances), tuple(chances))

    def _read(self, metrics: Floats, log_weight: float) -> list[Marginals]:
        """Decode (positions, terms) log likelihoods, which are overwritten: by the rule, and as unrelated terms."""
        peaks = metrics.max(1)
        metrics -= peaks[:, None]
        likelihoods = np.exp(np.maximum(metrics, -80, out=metrics), out=metrics)
        ruled, totals = marginals(self.prior, likelihoods), likelihoods.sum(1).astype(float)
        log_weight += peaks.sum(dtype=float)
        unrelated = math.log(_UNRELATED) + np.log(totals / metrics.shape[1]).sum()
        return [
            ruled._replace(log_evidence=log_weight + math.log1p(-_UNRELATED) + ruled.log_evidence),
            Marginals(likelihoods.argmax(1), 1 / totals, log_weight + unrelated),
        ]


def _bpsk_fade(y: Samples) -> Fade:
    """Maximum likelihood for random signs, by expectation-maximisation, from a burst of mean power 1."""
    h = complex(np.sqrt(np.mean(y * y)))
    for _ in range(3):
        h = complex(np.mean(y * np.tanh(2 * (y * h.conjugate()).real / _noise(h, len(y)))))
    return Fade(h, _noise(h, len(y)))


def _matched_fade(rows: Samples, codebook: Codebook) -> Fade:
    """From the codewords that match each of (terms, symbols) best, first at any phase and then at the common one."""
    matches = (rows.conj().astype(np.complex64) @ codebook.codewords.T).conj() / rows.shape[1]
    positions = np.arange(len(rows))
    h = complex(np.sqrt(np.mean(matches[positions, np.abs(matches).argmax(1)] ** 2)))
    fits = [complex(matches[positions, (matches * sign * h.conjugate()).real.argmax(1)].mean()) for sign in (1, -1)]
    h = max(fits, key=abs)
    return Fade(h, _noise(h, rows.size))


def _noise(h: complex, symbols: int) -> float:
    """The power that `h` leaves unexplained. Fitting `h` has taken one symbol's worth of it."""
    return max(1 - abs(h) ** 2, 1e-9) * symbols / max(symbols - 1, 0.5)


def _log_fade_prior(h: complex, spread: float) -> float:
    """The density of a measured fade's log gain and phase, each of which has an error of about `spread`.

    It settles the sign where the rule cannot, so that terms without a known link cross an unfaded channel.
    """
    errors = np.array([math.log(abs(h) + 1e-300), np.angle(h)]) / spread
    gain, phase = np.exp(-0.5 * errors**2) / (spread * math.sqrt(2 * math.pi))
    return math.log(_UNFADED * gain * phase + (_SCALED * phase + _FADED / (2 * math.pi)) / _LOG_GAINS)
