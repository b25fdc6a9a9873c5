"""Making what is not the signal look like white noise of a steady level, before anything is searched for."""

import numpy as np
from numpy.typing import NDArray
from scipy import fft
from scipy.ndimage import median_filter, uniform_filter1d

RATE = 4000
"""The receiver's complex baseband, in samples a second."""
PASSBAND_HZ = 1350
"""Either side of the carrier. As sound, this is 150 to 2,850 Hz."""
CHUNK = 800
"""The samples that the receiver takes at a time, which is also the length of the whitening filter's frames."""
_HOP = CHUNK // 4
DELAY = CHUNK - _HOP
"""By how many samples the output is late."""

_SPECTRA_KEPT = 15
"""Three seconds. A narrow mode's tone is in three of them at most, so their median does not see it."""
_FLOOR_BINS = 41
"""The noise floor is a median over this many 5 Hz bins."""
_CARRIER_RATIO = 2.5
"""A bin that stays this far above the floor holds a carrier. Noise alone hardly ever does."""
_FIRST_CARRIER_RATIO = 30.0
"""The same at a stream's start, while a carrier cannot yet be told from a tone."""
_WHITENING_RANGE = 1e-4
"""Parts of the band with less than this share of the typical power are empty, and are not raised further."""
_CRASH_SAMPLES = 24
_CRASH_RATIO = 1.8
"""Power over 6 ms that is this far above its usual level is a crash."""
_DITHER = 1e-4
"""The share of the power that is added as noise. In a clean file, a resampler's image of a signal 70 dB down would
otherwise be read as a second signal."""
_TINY = 1e-30


class Conditioner:
    """Whitens a stream, notches its steady carriers, limits its crashes, and brings it to a level near 1."""

    def __init__(self) -> None:
        self._window = np.sin(np.pi * (np.arange(CHUNK) + 0.5) / CHUNK) ** 2
        self._in_band = np.flatnonzero(np.abs(fft.fftfreq(CHUNK, 1 / RATE)) <= PASSBAND_HZ)
        self._in_band = np.roll(self._in_band, len(self._in_band) // 2)  # From the lowest frequency to the highest.
        self._input = np.zeros(DELAY, np.complex128)
        self._overlap = np.zeros(DELAY, np.complex128)
        self._spectra: list[NDArray[np.float64]] = []
        self._levels: list[float] = []
        self._rng = np.random.default_rng(0)

    def feed(self, chunk: NDArray[np.complex64]) -> NDArray[np.complex64]:
        """From `CHUNK` samples to as many, `DELAY` samples late."""
        dither = self._rng.normal(size=2 * CHUNK).view(complex) * np.median(np.abs(chunk)) * np.sqrt(_DITHER / 2)
        return self._limited(self._whitened(chunk + dither)).astype(np.complex64)

    def _whitened(self, chunk: NDArray[np.complex128]) -> NDArray[np.complex128]:
        """A zero-phase filter by weighted overlap-add."""
        samples = np.concatenate([self._input, chunk])
        self._input = samples[CHUNK:]
        spectra = fft.fft(np.lib.stride_tricks.sliding_window_view(samples, CHUNK)[::_HOP] * self._window)
        power = np.mean(np.abs(spectra[:, self._in_band]) ** 2, 0)
        gains = np.zeros(CHUNK)
        gains[self._in_band] = self._gains(power)
        output = np.pad(self._overlap, (0, CHUNK))
        for number, frame in enumerate(fft.ifft(spectra * gains) * self._window):
            output[number * _HOP :][:CHUNK] += frame
        self._overlap = output[CHUNK:]
        return output[:CHUNK]

    def _gains(self, power: NDArray[np.float64]) -> NDArray[np.float64]:
        """For each bin in the band, given its newest power. They are 1 where the noise is typical."""
        # Only the spectrum's shape is kept, so that a crash or a change of level leaves no mark.
        if (typical := np.median(power)) > _TINY:
            self._spectra = [*self._spectra[1 - _SPECTRA_KEPT :], power / typical]
        if not self._spectra:
            return np.ones(len(power))
        lasting = np.sort(self._spectra, 0)[(len(self._spectra) - 1) // 2]
        floor = np.maximum(median_filter(lasting, _FLOOR_BINS, mode="nearest"), _WHITENING_RANGE)
        ratio = _CARRIER_RATIO if len(self._spectra) > 2 else _FIRST_CARRIER_RATIO
        # The weight that is best for detection falls as a bin's power, where whitening would fall as its root.
        return np.minimum(1, ratio * floor / (lasting + _TINY)) / np.sqrt(floor)

    def _limited(self, samples: NDArray[np.complex128]) -> NDArray[np.complex128]:
        """A gain control that follows the usual level slowly, and anything far above it at once."""
        power = uniform_filter1d(np.abs(samples) ** 2, _CRASH_SAMPLES)
        if (level := float(np.median(power))) > _TINY:
            self._levels = [*self._levels[1 - _SPECTRA_KEPT :], level]
        usual = np.median(self._levels) if self._levels else 0.0
        return samples / np.sqrt(np.maximum(power, _CRASH_RATIO * usual + _TINY))
