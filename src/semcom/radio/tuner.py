"""A digital down-converter for streams: a mixer, a low-pass filter and a rational resampler."""

from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

_STOPBAND_DB = 70.0
_MAX_DOWN = 20_000
"""Bounds the filter's length. Every usual rate is converted exactly, and any other to within 50 ppm."""


def oscillator(cycles_per_sample: float, first: int, count: int) -> NDArray[np.complex64]:
    """`exp(2πj f n)` for `count` values of `n` from `first`. The phase is wrapped before it loses precision.

    >>> oscillator(0.25, 10**12 + 1, 2).round().tolist() == [1j, -1]
    True
    """
    start = float(Fraction(cycles_per_sample) * first % 1)
    cycles = start + cycles_per_sample * np.arange(count)
    radians = (2 * np.pi * (cycles - np.rint(cycles))).astype(np.float32)
    return np.stack([np.cos(radians), np.sin(radians)], 1).view(np.complex64)[:, 0]


class Tuner:
    """Moves `centre_hz` to 0 Hz, and resamples from `rate` to `new_rate`, all in Hz.

    The gain is 1 within `passband_hz` of the centre, either way, and nothing aliases into that band. The filter's
    delay is taken out, so output sample `k` lies at input sample `k * step`. The result does not depend on how the
    stream is cut into blocks.

    >>> tuner = Tuner(48_000, 1500, 4000, 1400)
    >>> sound = np.cos(2 * np.pi * 1500 / 48_000 * np.arange(4800))
    >>> round(float(tuner.feed(sound[None])[0, 200].real), 2)
    0.5
    """

    def __init__(self, rate: float, centre_hz: float, new_rate: float, passband_hz: float) -> None:
        from scipy.signal import firwin, kaiserord

        up, down = Fraction(new_rate / rate).limit_denominator(_MAX_DOWN).as_integer_ratio()
        self.step = down / up
        """Input samples for each output sample."""
        lower = min(rate, new_rate)
        transition = max(lower - 2 * passband_hz, lower / 20)
        length, beta = kaiserord(_STOPBAND_DB, 2 * transition / (up * rate))
        self._delay = -(-length // (2 * down))  # In output samples, of which it must be a whole number.
        taps = firwin(2 * self._delay * down + 1, 0.499 * lower, window=("kaiser", beta), fs=up * rate)
        self._taps, self._up, self._down, self._shift = (up * taps).astype(np.float32), up, down, -centre_hz / rate
        self._held: NDArray[np.complex64] | None = None
        self._read, self._given = 0, self._delay

    def feed(self, block: NDArray) -> NDArray[np.complex64]:
        """From (views, samples), real or complex, to the (views, samples) that are now complete, perhaps none."""
        from scipy.signal import upfirdn

        mixed = (block * oscillator(self._shift, self._read, block.shape[1])).astype(np.complex64, copy=False)
        self._read += block.shape[1]
        held = mixed if self._held is None else np.concatenate([self._held, mixed], 1)
        ready = max(self._given, -(-held.shape[1] * self._up // self._down))
        # The taps are real, so filtering I and Q apart takes half the multiplications.
        parts = upfirdn(self._taps, np.stack([held.real, held.imag]), self._up, self._down)[..., self._given : ready]
        periods = max(0, (held.shape[1] - len(self._taps) // self._up - 1) // self._down)  # That no tap still reaches.
        self._held, self._given = held[:, periods * self._down :], ready - periods * self._up
        return parts[0] + np.complex64(1j) * parts[1]

    def finish(self) -> NDArray[np.complex64]:
        """The samples that are still inside the filter when the stream ends."""
        views = 1 if self._held is None else len(self._held)
        return self.feed(np.zeros((views, int(self._delay * self.step) + 1), np.float32))
