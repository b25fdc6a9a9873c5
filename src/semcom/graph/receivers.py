"""Receivers of terms. Neither is told the fade or the noise."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from semcom.graph.codebook import Codebook
from semcom.graph.graph import Floats
from semcom.graph.prior import Prior
from semcom.graph.trellis import Marginals, log_prior, marginals
from semcom.link.system import Decoded, Observation

Samples = NDArray[np.complexfloating]

_UNFADED = 0.5
"""The chance, before a burst is seen, that the channel does not turn its phase."""
_LEAST_NOISE = 1e-3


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
        y = y / (math.sqrt(np.mean(np.abs(y) ** 2)) or 1)
        h, variance = _bpsk_fade(y) if codebook.is_bpsk else _matched_fade(codebook.by_term(y), codebook)
        y = y * (2 * h.conjugate() / variance)
        parts = codebook.by_term(y).real if codebook.is_bpsk else codebook.by_term(y).view(float)
        metrics = parts.astype(np.float32) @ codebook.codewords.view(np.float32).T

        readings = [self._read(sign * metrics) for sign in (1, -1)]
        spread = math.sqrt(variance / (2 * len(y))) / max(abs(h), 1e-9)
        pilots = y[: codebook.pilots].real.sum()
        beforehand = np.array([_log_phase_prior(sign * h, spread) + sign * pilots for sign in (1, -1)])
        weights = softmax(beforehand + [reading.log_evidence for reading in readings])
        best = int(weights.argmax())
        terms, chances, log_evidence = readings[best]
        fit = (1, -1)[best] * metrics[np.arange(len(terms)), terms].sum(dtype=float)
        whole = min(math.exp(min(0, log_prior(self.prior, terms) + fit - log_evidence)), chances.min())
        weight = float(weights[best])
        return Decoded(codebook.terms.join(terms), weight * float(whole), tuple((weight * chances).tolist()))

    def _read(self, metrics: Floats) -> Marginals:
        """Decode (positions, terms) log likelihoods, which are overwritten."""
        peaks = metrics.max(1)
        metrics -= peaks[:, None]
        found = marginals(self.prior, np.exp(np.maximum(metrics, -80, out=metrics), out=metrics))
        return found._replace(log_evidence=found.log_evidence + peaks.sum(dtype=float))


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
    return max(1 - abs(h) ** 2, _LEAST_NOISE) * symbols / max(symbols - 1, 0.5)


def _log_phase_prior(h: complex, spread: float) -> float:
    """The density of a measured phase, if the true one is either 0 or anything."""
    unfaded = math.exp(-0.5 * (np.angle(h) / spread) ** 2) / (spread * math.sqrt(2 * math.pi))
    return math.log(_UNFADED * unfaded + (1 - _UNFADED) / (2 * math.pi))
