"""Matched filters at any number of carriers, from one FFT of a stretch of samples."""

import math
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from semcom.radio.linear.pulse import BANDWIDTH, response

OVERSAMPLING = 4
"""Samples a symbol after the matched filter."""
_MAX_SLIP = 0.01
"""Symbols. An FFT has a whole number of samples, so the resampled clock may slip by this much over the stretch."""


class FilterBank:
    """Fast convolution: a channel is the FFT's bins around its carrier, times the pulse's spectrum, transformed back.

    Args:
        samples: Complex, (views, samples). Their mean, which is a receiver's DC offset, is taken out.
        samples_per_symbol: At least 2, whole or not.
        lead, length: The stretch has `length` samples, of which the first `lead`, and any after `samples`, are
            silent. The convolution is circular, so outputs within `TAIL` symbols of either end are of no use.
    """

    def __init__(self, samples: NDArray[np.complex64], samples_per_symbol: float, lead: int, length: int) -> None:
        self.symbols = _period(math.ceil(length / samples_per_symbol), samples_per_symbol)
        """The FFT's length in symbols, which is also its bins in one symbol rate."""
        size = round(self.symbols * samples_per_symbol)
        self.step = size / (OVERSAMPLING * self.symbols)
        """Input samples for each output sample."""
        parts = np.ascontiguousarray(samples).view(np.float32)
        self.scale = max(float(np.abs(parts).max()), 1e-30)
        """The outputs are in this unit, so that their squares fit single precision at any gain."""
        scaled, stretch = (parts / self.scale).view(np.complex64), np.zeros((len(samples), size), np.complex64)
        stretch[:, lead : lead + samples.shape[1]] = scaled - scaled.mean(1, keepdims=True)
        self._spectrum = fft.fft(stretch, norm="forward", overwrite_x=True)
        self._filled = samples.shape[1] / size

    def channels(self, view: int, carriers: NDArray[np.float64]) -> tuple[NDArray[np.complex64], NDArray[np.float64]]:
        """The outputs, (carriers, `OVERSAMPLING * symbols`), and the carriers that were used: the nearest bins.

        Carriers are in cycles a symbol. Each is moved to 0.
        """
        centres, (bins, gains) = np.rint(carriers * self.symbols).astype(int), _passband(self.symbols)
        spectra = np.zeros((len(carriers), OVERSAMPLING * self.symbols), np.complex64)
        passed = self._spectrum[view].take(centres[:, None] + bins, mode="wrap") * gains
        below = len(bins) // 2
        spectra[:, -below:], spectra[:, : below + 1] = passed[:, :below], passed[:, below:]
        return fft.ifft(spectra, norm="forward", overwrite_x=True), centres / self.symbols

    def levels(self, carriers: NDArray[np.float64]) -> NDArray[np.float64]:
        """About each channel's mean power, (views, carriers), in the input's unit: that within one symbol rate."""
        from scipy.ndimage import uniform_filter1d

        density = uniform_filter1d(np.abs(self._spectrum).astype(float) ** 2, self.symbols, mode="wrap")
        centres = np.rint(carriers * self.symbols).astype(int)
        return density.take(centres, 1, mode="wrap") * (self.symbols * self.scale**2 / self._filled)


@lru_cache(1024)
def _period(symbols: int, samples_per_symbol: float) -> int:
    """A fast length of at least `symbols`, whose number of samples is as nearly whole as need be."""
    lengths = [fft.next_fast_len(symbols)]
    while len(lengths) < 16:
        lengths.append(fft.next_fast_len(lengths[-1] + 1))
    return min(lengths, key=lambda n: max(_MAX_SLIP, abs(round(n * samples_per_symbol) / samples_per_symbol - n)))


@lru_cache(64)
def _passband(symbols: int) -> tuple[NDArray[np.intp], NDArray[np.float32]]:
    """The bins either side of a carrier that the pulse occupies, and its gain in each."""
    edge = int(BANDWIDTH / 2 * symbols)
    bins = np.arange(-edge, edge + 1)
    return bins, response(bins / symbols).astype(np.float32)
