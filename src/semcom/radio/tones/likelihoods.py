"""How likely each tone is in each slot, from its energy alone: in noise, in fading, and in a room.

A cell's likelihood ratio is that of "this tone was sent" to "only noise is here". A cell's energy is measured in
units of the noise's, so a tone adds its Es/N0 to it. Logarithms are natural.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import uniform_filter1d
from scipy.special import i0e

from semcom.radio.tones.trellis import TONES

PILOT_MISS = 0.03
"""The share of slots that are taken to say nothing of their tone, as when a crash or a deep fade falls on them."""
_SEARCH_SNR = 3.0
"""The Es/N0 that the search is matched to: about the least at which a block can be decoded."""
_SEARCH_KNEE = 7.0
"""Noise hardly ever gives a log-likelihood ratio above this, but interference does. Any excess counts for a fifth."""
HIGHEST_SNR = 12.0
"""A stronger block is scaled down to this Es/N0, which is ample. What disturbs it is then not noise but its own echoes
and sidelobes, which the models would otherwise take for tones. Of 6, 12 and 25, this did best in rooms."""
_CROWDED_CEILING = 5.0
_TABLE_STEPS = 16
_TINY = 1e-20


class Model(NamedTuple):
    """What one model of the channel makes of a block."""

    metrics: NDArray[np.float64]
    """(slots, 101): the logarithm of each tone's probability, times 101. So 0 says nothing."""
    fit: float
    """The log-likelihood ratio of the whole block under this model, with all tones equally likely, to noise."""


def model_of(ratios: NDArray) -> Model:
    """From the log-likelihood ratio of each cell, (slots, 101)."""
    top = ratios.max(1, keepdims=True)
    any_tone = top + np.log(np.mean(np.exp(ratios - top), 1, keepdims=True))
    return Model(ratios - any_tone, float(any_tone.sum()))


def rice(energies: NDArray, steady: NDArray | float, fading: NDArray | float) -> NDArray[np.float64]:
    """The log-likelihood ratio of a tone of unknown phase, with these steady and Rayleigh parts of its Es/N0.

    It is the ratio of a Rice density to the noise's Rayleigh one.

    >>> rice(np.array([0.0, 4.0]), 0.0, 1.0).round(3).tolist()  # Half the energy, less log 2.
    [-0.693, 1.307]
    """
    bessel = 2 * np.sqrt(steady * energies) / (1 + fading)
    return np.log(i0e(bessel) / (1 + fading)) + bessel + (fading * energies - steady) / (1 + fading)


def search_likelihoods(powers: NDArray[np.float32], bins_per_tone: int) -> NDArray[np.float32]:
    """Log-likelihood ratios for a spectrogram of any level, (frames, bins)."""
    # The mean of a block's width of neighbours stands for the noise. A strong tone then raises its own reference, so
    # that no energy passes 101 and its sidelobes stay small.
    noise = uniform_filter1d(powers, TONES * bins_per_tone, mode="reflect")
    noise = np.maximum(noise, 1e-6 * powers.max(1, keepdims=True) + _TINY)
    steps = np.minimum(_TABLE_STEPS * powers / noise, _TABLE_STEPS * TONES).astype(np.int32)
    return np.where(powers.any(1, keepdims=True), _search_table()[steps], np.float32(0))


@cache
def _search_table() -> NDArray[np.float32]:
    """The log-likelihood ratio for each step of a cell's energy over its neighbours' mean."""
    edges = np.arange(_TABLE_STEPS * TONES + 2) / _TABLE_STEPS
    ratios = rice((edges[:-1] + edges[1:]) / 2, 0.7 * _SEARCH_SNR, 0.3 * _SEARCH_SNR)
    ratios = np.minimum(ratios, _SEARCH_KNEE + (ratios - _SEARCH_KNEE) / 5)
    # A true ratio has the mean 1 in noise, where a cell's share of the energy is Beta(1, 100). Without this, every
    # slot would count against a block, and long ones would be missed.
    in_noise = -np.diff(np.maximum(1 - edges / TONES, 0) ** (TONES - 1))
    return (ratios - np.log(in_noise @ np.exp(ratios))).astype(np.float32)


def normalised(cells: NDArray[np.complex64]) -> NDArray[np.complex128]:
    """Scale each slot of (slots, 101) so that its noise has energy 1 in each cell."""
    powers = np.abs(cells).astype(np.float64) ** 2
    # The four strongest cells may hold tones. The least 97 of about 100 exponential values have a mean of 0.89.
    noise = np.partition(powers, TONES - 4, 1)[:, :-4].mean(1) / 0.89
    # One slot's estimate is off by a tenth, so the block's own is taken wherever that could be the only difference.
    usual = np.median(noise)
    noise = np.where(np.abs(noise - usual) < 0.25 * usual, usual, noise)
    return cells / np.sqrt(np.maximum(noise, 1e-3 * powers.max(1)) + _TINY)[:, None]


def signal_to_noise(energies: NDArray[np.float64]) -> float:
    """The mean Es/N0 of (slots, 101) energies, as a ratio, without knowledge of the tones.

    Where it matters, from 3 to 8, the largest energy in a slot is on average 2.7 above it, fading or not.
    A block below the least value returned cannot be read whatever is assumed.
    """
    return max(float(energies.max(1).mean()) - 2.7, 2.5)


def crowded_model(energies: NDArray[np.float64], level: float) -> Model:
    """A model for slots that hold other signals too: all cells that are clearly above the noise count alike.

    `level` is the wanted signal's energy.
    """
    ratios = rice(energies / max(1, level / HIGHEST_SNR), 0.0, HIGHEST_SNR / 2)
    return model_of(-np.logaddexp(-ratios, -_CROWDED_CEILING))


def energy_models(energies: NDArray[np.float64], snr: float) -> list[Model]:
    """The models of a block whose phase cannot be followed: a steady tone, a fading one, and one with an echo."""
    fading = rice(energies, 0.0, snr)
    return [model_of(rice(energies, 0.9 * snr, 0.1 * snr)), model_of(fading), _with_echo(energies, fading, snr)]


def _with_echo(energies: NDArray[np.float64], direct: NDArray[np.float64], snr: float) -> Model:
    """A tone that rings on into the next slot, as in a room.

    A slot's tone then explains two cells, unless the next slot has the same tone, when the second is explained once.
    The forward-backward algorithm weighs this, so that an echo is not taken for a new tone.
    """
    posterior = np.exp(model_of(direct).metrics) / TONES
    echo_snr = np.clip(np.sum(posterior[:-1] * energies[1:], 1).mean() - 1, 0.1 * snr, snr)
    echo = np.minimum(rice(energies, 0.0, echo_snr), 200)
    own = model_of(direct + np.vstack([echo[1:], np.zeros(TONES)]))
    evidence, repeat = np.exp(np.maximum(own.metrics, -200)), np.exp(-echo)
    before, after, fit = np.ones_like(evidence), np.ones_like(evidence), own.fit
    for slot in range(1, len(energies)):
        before[slot] = _passed(before[slot - 1] * evidence[slot - 1], repeat[slot])
        after[-slot - 1] = _passed(after[-slot] * evidence[-slot], repeat[-slot])
        fit += np.log(np.mean(before[slot] * evidence[slot]))
    return Model(model_of(own.metrics + np.log(before * after)).metrics, fit)


def _passed(belief: NDArray[np.float64], repeat: NDArray[np.float64]) -> NDArray[np.float64]:
    """The weight of each tone, given the belief in its neighbour's tone and the factor for a repeated one."""
    belief = belief / belief.sum()
    return np.maximum(1 - belief, 1e-12) + belief * repeat
