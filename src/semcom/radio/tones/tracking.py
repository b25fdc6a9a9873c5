"""Following the channel's phase through a block, where it holds still for long enough.

The signal's phase is the same at the start of every symbol. So the likeliest tone of each slot is a noisy sample of
the channel at that time and frequency, and the other slots' samples predict it. Where they do, a cell is judged by
its phase as well as its energy. Where they do not, the prediction is 0 and the likelihood is that of a fading tone.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import fft
from scipy.ndimage import gaussian_filter1d
from scipy.special import gammainccinv

from semcom.radio.tones.frame import MIDDLE_TONE, Layout, Mode
from semcom.radio.tones.likelihoods import Model, model_of
from semcom.radio.tones.trellis import TONES

_DOPPLER_SIGMAS_HZ = (0.0, 0.15, 0.45)
"""The deviations of the Gaussian Doppler spectra that are tried: a steady path, a slow one and a poor HF one."""
_MAX_CLOCK_ERROR = 250e-6
_DELAY_POINTS = 512
_MAX_DELAY = 64
"""Paths are looked for within this many of the `_DELAY_POINTS` in a symbol, either way."""
_MAX_PATHS = 3
_WEAKEST_PATH = 0.15
"""As a share of the strongest. A path's own sidelobes reach 0.05."""
_FALSE_PATHS = (1e-6, 1e-5, 0.01)
"""For each of those, the probability that noise at one Doppler and delay is taken for a further path."""
_UNEXPLAINED = 0.04
"""The share of the signal that is taken to be unpredictable, whatever the paths."""
_PATH_COST = 6.0
"""In nats: about what a path gains in fit merely by being chosen as the best of many."""
_ROUNDS = 3
_HOPELESS = 25.0
"""In nats. A model that fits this much worse than the energies' is not refined."""


class _Paths(NamedTuple):
    delays: NDArray[np.float64]
    """In symbols."""
    dopplers: NDArray[np.float64]
    """In cycles a symbol."""
    shares: NDArray[np.float64]
    """Of the power."""
    sigma: float
    """The deviation of each one's Doppler spectrum, in cycles a symbol."""
    clock_error: float


def tracked_models(cells: NDArray[np.complex128], start: Model, places: Layout, snr: float, mode: Mode) -> list[Model]:
    """A model for each Doppler spread, from normalised cells, (slots, 101), and the best model of their energies."""
    posterior = _posterior(start, places)
    models = []
    for paths in _scatterers(cells * posterior, [sigma / mode.baud for sigma in _DOPPLER_SIGMAS_HZ]):
        steering = _steering(paths, len(cells))
        belief = posterior
        for _ in range(_ROUNDS):
            mean, variance = _predicted(cells, belief, steering, paths, snr)
            # The ratio of the complex Gaussian densities CN(mean, 1 + variance) and CN(0, 1).
            model = model_of(np.abs(cells) ** 2 - np.abs(cells - mean) ** 2 / (1 + variance) - np.log1p(variance))
            if model.fit < start.fit - _HOPELESS:
                break
            belief = _posterior(model, places)
        models.append(model._replace(fit=model.fit - _PATH_COST * len(paths.delays)))
    return models


def _posterior(model: Model, places: Layout) -> NDArray[np.float64]:
    posterior = np.exp(model.metrics) / TONES
    posterior[places.pilot_slots] = 0
    posterior[places.pilots] = 1
    return posterior


def _scatterers(samples: NDArray[np.complex128], sigmas: list[float]) -> list[_Paths]:
    """For each Doppler spread, the peaks of the scattering function: the channel's power by Doppler and delay."""
    slots = len(samples)
    points = fft.next_fast_len(3 * slots)
    delays = np.arange(-_MAX_DELAY, _MAX_DELAY + 1)
    # A clock error makes every delay grow steadily. The errors tried are half a tone's cycle apart over the block.
    step = 0.5 / (TONES * slots)
    errors = step * np.arange(-round(_MAX_CLOCK_ERROR / step), round(_MAX_CLOCK_ERROR / step) + 1)
    by_delay = fft.ifft(samples.astype(np.complex64), _DELAY_POINTS, norm="forward")
    by_delay *= np.exp(-2j * np.pi * MIDDLE_TONE * fft.fftfreq(_DELAY_POINTS))
    slips = np.rint(errors[:, None] * (np.arange(slots) - slots / 2) * _DELAY_POINTS).astype(np.int64)
    straightened = by_delay[np.arange(slots)[:, None], slips[..., None] + delays]
    dopplers = np.arange(-(points // 5), points // 5 + 1)
    floor = float(np.sum(np.abs(samples) ** 2)) + 1e-20  # What samples of random phase would give everywhere.
    powers = np.abs(fft.fft(straightened, points, axis=1)[:, dopplers]) ** 2 / floor - 1
    found = []
    for sigma, false_path in zip(sigmas, _FALSE_PATHS, strict=True):
        smoothing = gaussian_filter1d(np.eye(len(dopplers), dtype=np.float32), sigma * points + 0.01, mode="constant")
        smooth = smoothing @ powers
        error = int(smooth.max((1, 2)).argmax())
        profile, doppler = smooth[error].max(0), dopplers[smooth[error].argmax(0)]
        looks = np.hypot(1, 2 * np.sqrt(np.pi) * sigma * slots)  # The independent values that the smoothing averages.
        least = max(_WEAKEST_PATH * profile.max(), gammainccinv(looks, false_path) / looks - 1)
        peaks: list[int] = []
        for place in np.argsort(-profile):
            if len(peaks) == _MAX_PATHS or (peaks and profile[place] < least):
                break
            if all(abs(place - peak) > 1.2 * _DELAY_POINTS / TONES for peak in peaks):
                peaks.append(place)
        shares = np.maximum(profile[peaks], 1e-20).astype(np.float64)
        found.append(
            _Paths(delays[peaks] / _DELAY_POINTS, doppler[peaks] / points, shares / shares.sum(), sigma, errors[error])
        )
    return found


def _steering(paths: _Paths, slots: int) -> NDArray[np.complex128]:
    """(slots, 101, paths): the phase that each path gives to each cell."""
    times, tones = np.arange(slots) - slots / 2, np.arange(TONES) - MIDDLE_TONE
    slip = np.exp(-2j * np.pi * paths.clock_error * np.outer(times, tones))
    by_time = np.exp(2j * np.pi * np.outer(times, paths.dopplers))
    return slip[..., None] * by_time[:, None] * np.exp(-2j * np.pi * np.outer(tones, paths.delays))


def _predicted(
    cells: NDArray[np.complex128], belief: NDArray[np.float64], steering: NDArray, paths: _Paths, snr: float
) -> tuple[NDArray[np.complex128], NDArray[np.float64]]:
    """The mean and variance of the channel in every cell, from the other slots alone.

    This is Gaussian process regression, with the closed form for leaving one sample out (Rasmussen and Williams,
    section 5.4.2). A slot must not help to predict itself, or it would confirm its own guess.
    """
    slots = np.arange(len(cells))
    tones = belief.argmax(1)
    sure = np.maximum(belief[slots, tones], 1e-3)
    samples, phases = cells[slots, tones], steering[slots, tones]
    # A sample from the wrong tone is noise as large as the signal, which makes it less precise.
    noise = 1 + _UNEXPLAINED * snr + (1 - sure) / sure * (snr + 1)
    # The least spread allows for the coarseness of the Doppler grid.
    spread = np.hypot(paths.sigma, 0.04 / len(slots))
    in_time = np.exp(-2 * (np.pi * spread * (slots[:, None] - slots)) ** 2)
    powers = (1 - _UNEXPLAINED) * snr * paths.shares
    inverse = np.linalg.inv(in_time * ((phases * powers) @ phases.conj().T) + np.diag(noise))
    own = inverse.diagonal().real
    cross = in_time * (powers * phases.conj()).T[:, None]  # (paths, slots, samples), of each gain with each sample.
    weights = cross @ inverse
    weights -= (weights[:, slots, slots] / own)[..., None] * inverse
    covariance = np.diag(powers) - np.einsum("ptn,qtn->tpq", weights, cross.conj())
    mean = np.einsum("tmp,pt->tm", steering, weights @ samples)
    variance = np.einsum("tmq,tmq->tm", steering @ covariance, steering.conj()).real
    return mean, np.maximum(variance, 0) + _UNEXPLAINED * snr
