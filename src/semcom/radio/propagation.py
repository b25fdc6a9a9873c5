"""What a path does to a waveform before noise is added: the ionosphere, a room, and two ends that disagree.

Each function takes (samples,), real for sound or complex for IQ, and returns the same kind. Rates are in Hz.
"""

import math

import numpy as np
from numpy.typing import NDArray

from semcom.errors import require
from semcom.radio.tuner import oscillator

HF_DELAY_S = 0.002
HF_DOPPLER_SIGMA_HZ = 0.5
"""Of each path's Gaussian power spectrum. ITU-R F.1487 calls twice this the frequency spread."""
REVERBERATION_S = 0.4
"""The time in which a room's echoes fall by 60 dB."""
DIRECT_TO_REVERBERANT_DB = -7.0
_GAIN_RATE_HZ = 64
"""Fading is drawn at this rate. Straight lines between its values lose under 0.1% of the power."""


def poor_hf(samples: NDArray, rate: float, rng: np.random.Generator) -> NDArray:
    """Watterson's model of a poor HF path: two equal Rayleigh paths 2 ms apart, with a frequency spread of 1 Hz.

    The mean power gain is 1, and the length is kept. The delay is rounded to whole samples.

    >>> poor_hf(np.ones(8000, np.complex64), 8000, np.random.default_rng(0)).shape
    (8000,)
    """
    require(rate >= 1 / HF_DELAY_S, f"a poor HF path needs at least {1 / HF_DELAY_S:g} samples a second, not {rate:g}")
    direct = analytic(samples)
    delayed = np.pad(direct, (round(HF_DELAY_S * rate), 0))[: len(direct)]
    faded = direct * _fading(len(direct), rate, rng) + delayed * _fading(len(direct), rate, rng)
    return _like(samples, faded / math.sqrt(2))


def room(samples: NDArray, rate: float, rng: np.random.Generator) -> NDArray:
    """A room with a reverberation time of 0.4 s, whose direct sound is 7 dB below the reverberant.

    This is Polack's model: after the direct sound, the impulse response is Gaussian noise that decays exponentially.
    The response has energy 1. The length is kept, so echoes that outlast the samples are cut off.

    >>> response = room(np.eye(1, 8000)[0], 8000, np.random.default_rng(0))
    >>> round(float(10 * np.log10(response[0] ** 2 / np.sum(response[1:] ** 2))), 2)
    -7.0
    """
    from scipy.signal import oaconvolve

    seconds = np.arange(1, math.ceil(REVERBERATION_S * rate) + 1) / rate
    noise = _complex_normal(len(seconds), rng) if np.iscomplexobj(samples) else rng.normal(size=len(seconds))
    echoes = noise * 10 ** (-3 * seconds / REVERBERATION_S)
    response = np.append(10 ** (DIRECT_TO_REVERBERANT_DB / 20), echoes / np.linalg.norm(echoes))
    return _like(samples, oaconvolve(samples, response / np.linalg.norm(response))[: len(samples)])


def mistuned(samples: NDArray, rate: float, offset_hz: float = 0.0, clock_ppm: float = 0.0) -> NDArray:
    """Move every frequency up by `offset_hz`, as a mistuned SSB receiver does, after a clock error.

    With a positive `clock_ppm` the sender's clock is the faster, so the signal is that much shorter and higher.

    >>> mistuned(np.ones(100_001, np.complex64), 8000, 200, clock_ppm=100).shape
    (99991,)
    """
    from scipy.ndimage import map_coordinates
    from scipy.signal import resample_poly

    require(abs(offset_hz) < rate / 2, f"the offset must be within {rate / 2:g} Hz, half the rate, not {offset_hz:g}")
    require(abs(clock_ppm) <= 100_000, f"the clock error must be within 100,000 ppm, not {clock_ppm:g}")
    moved = samples
    if clock_ppm and len(samples):
        # A spline is accurate only well below the Nyquist frequency, so it is laid through twice as many samples.
        doubled, step = resample_poly(samples, 2, 1, window=("kaiser", 8.0)), 1 + clock_ppm * 1e-6
        places = 2 * step * np.arange(math.floor((len(samples) - 1) / step) + 1)
        moved = map_coordinates(doubled, places[None], order=5, mode="mirror")
    if offset_hz:
        moved = analytic(moved) * oscillator(offset_hz / rate, 0, len(moved))
    return _like(samples, moved)


def _fading(count: int, rate: float, rng: np.random.Generator) -> NDArray[np.complex64]:
    """`count` gains of mean power 1, which correlate as `exp(-2 (π σ t)²)` at a lag of `t` seconds."""
    # White noise through a Gaussian filter of deviation 1 / (2 √2 π σ) seconds has that autocorrelation.
    deviation = _GAIN_RATE_HZ / (2 * math.sqrt(2) * math.pi * HF_DOPPLER_SIGMA_HZ)
    reach = math.ceil(5 * deviation)
    taps = np.exp(-0.5 * (np.arange(-reach, reach + 1) / deviation) ** 2)
    noise = _complex_normal(math.ceil(count / rate * _GAIN_RATE_HZ) + len(taps), rng)
    gains = np.convolve(noise, taps / np.linalg.norm(taps), "valid")
    return np.interp(np.arange(count) * (_GAIN_RATE_HZ / rate), np.arange(len(gains)), gains).astype(np.complex64)


def _complex_normal(count: int, rng: np.random.Generator) -> NDArray[np.complex128]:
    return rng.normal(size=2 * count).view(np.complex128) / math.sqrt(2)


def analytic(samples: NDArray) -> NDArray:
    """Sound gains the imaginary part that leaves it only positive frequencies, so that it can be turned in phase."""
    if np.iscomplexobj(samples) or not len(samples):
        return samples
    from scipy.fft import next_fast_len
    from scipy.signal import hilbert

    return hilbert(samples, next_fast_len(len(samples)))[: len(samples)]


def _like(samples: NDArray, result: NDArray) -> NDArray:
    return result.astype(np.complex64) if np.iscomplexobj(samples) else result.real.astype(np.float32)
