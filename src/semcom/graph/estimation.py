"""Blind estimates of a burst's fade and noise, and how plausible a fade is."""

import math
from typing import NamedTuple

import numpy as np

from semcom.graph.codebook import Codebook, Samples

_UNFADED, _SCALED, _FADED = 0.8, 0.1, 0.1
"""The prior probabilities that `h` is 1, that it is positive, and that it is anything."""
_LOG_GAINS = 3.0
"""The width of the range in which the log of any other gain is expected."""
_EM_ROUNDS = 3


class ChannelEstimate(NamedTuple):
    """For a burst scaled to mean power 1. Without pilots, `-h` explains the samples about as well."""

    h: complex
    noise_variance: float


def estimate_channel(y: Samples, codebook: Codebook) -> ChannelEstimate:
    """From one burst of mean power 1, (symbols,), with its pilots."""
    return _from_bpsk(y, codebook.pilots) if codebook.is_bpsk else _from_matches(codebook.split(y)[0], codebook)


def _from_bpsk(y: Samples, pilots: int) -> ChannelEstimate:
    """Maximum likelihood for random signs, by expectation-maximisation.

    The E-step is `E[x | y] = tanh(2 Re(y h*) / N0)`, or 1 for a pilot, and the M-step is `h = mean(y E[x | y])`.
    """
    h = complex(np.sqrt(np.mean(y * y)))
    if (y[:pilots].sum() * h.conjugate()).real < 0:
        h = -h
    for _ in range(_EM_ROUNDS):
        expected = np.tanh(2 * (y * h.conjugate()).real / _noise(h, len(y)))
        expected[:pilots] = 1
        h = complex(np.mean(y * expected))
    return ChannelEstimate(h, _noise(h, len(y)))


def _from_matches(rows: Samples, codebook: Codebook) -> ChannelEstimate:
    """From the codewords that match each of (terms, symbols) best, first at any phase and then at the common one."""
    matches = (rows.conj().astype(np.complex64) @ codebook.codewords.T).conj() / rows.shape[1]
    positions = np.arange(len(rows))
    h = complex(np.sqrt(np.mean(matches[positions, np.abs(matches).argmax(1)] ** 2)))
    fits = [complex(matches[positions, (matches * sign * h.conjugate()).real.argmax(1)].mean()) for sign in (1, -1)]
    h = max(fits, key=abs)
    return ChannelEstimate(h, _noise(h, rows.size))


def _noise(h: complex, symbols: int) -> float:
    """The power that `h` leaves unexplained, corrected for the one degree of freedom that fitting `h` took."""
    return max(1 - abs(h) ** 2, 1e-9) * symbols / max(symbols - 1, 0.5)


def log_fade_prior(h: complex, spread: float) -> float:
    """The log density of a measured fade's log gain and phase, each of which has an error of about `spread`.

    It settles the sign where neither pilots nor the rule can, so that unlinked terms cross an unfaded channel.
    """
    errors = np.array([math.log(abs(h) + 1e-300), np.angle(h)]) / spread
    gain, phase = np.exp(-0.5 * errors**2) / (spread * math.sqrt(2 * math.pi))
    return math.log(_UNFADED * gain * phase + (_SCALED * phase + _FADED / (2 * math.pi)) / _LOG_GAINS)


def log_energy_terms(snr: float, symbols: int) -> float:
    """The part of a burst's log likelihood at a linear `snr` that is the same for every message. It is 0 for noise.

    At mean power 1, `|h|² = snr / (1 + snr)` and `N0 = 1 / (1 + snr)`, so over N symbols
    `log p(y | x) = N log(1 + snr) - 2 N snr + 2 Re(h* x^H y) / N0`, up to a constant. The last term is the caller's.
    The phase and the scale were fitted, and are integrated out by Laplace's method: their Fisher information is
    `2 N snr` and `N (4 + 2 snr)`. The phase is uniform over half a turn, since the caller sums over the sign.
    """
    phase = min(1.0, 1 / math.sqrt(math.pi * symbols * snr))
    return symbols * (math.log1p(snr) - 2 * snr) + math.log(phase) - 0.5 * math.log1p(snr / 2)
