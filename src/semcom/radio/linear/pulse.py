"""The root-raised-cosine pulse, and the filter that is matched to it."""

from collections.abc import Iterable, Iterator
from fractions import Fraction
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

ROLL_OFF = 0.35
TAIL = 6
"""The symbols that a pulse reaches either side of its centre."""
OVERSAMPLING = 4
"""Samples a symbol after the matched filter."""


@cache
def pulse(samples_per_symbol: int) -> NDArray[np.float64]:
    """The taps, scaled so that symbols of power 1 give samples of power 1."""
    t = np.arange(-TAIL * samples_per_symbol, TAIL * samples_per_symbol + 1) / samples_per_symbol
    edges = sum(np.cos(np.pi * (t + side)) * np.sinc(ROLL_OFF * t + side) for side in (-0.25, 0.25))
    taps = (1 - ROLL_OFF) * np.sinc((1 - ROLL_OFF) * t) + ROLL_OFF * edges
    return taps * np.sqrt(samples_per_symbol / (taps @ taps))


def shape(symbols: NDArray[np.complex64], samples_per_symbol: int) -> NDArray[np.complex64]:
    """The samples of these symbols and of both tails: as long as `2 * TAIL` more symbols."""
    taps = np.pad(pulse(samples_per_symbol), (0, samples_per_symbol - 1)).reshape(-1, samples_per_symbol)
    return (sliding_window_view(np.pad(symbols, 2 * TAIL), len(taps)) @ taps[::-1].astype(np.complex64)).ravel()


def matched(blocks: Iterable[NDArray], samples_per_symbol: float) -> Iterator[NDArray[np.complex128]]:
    """Filter a stream, (views, samples) a block, and resample it to `OVERSAMPLING`. It comes `TAIL` symbols late."""
    from scipy.signal import upfirdn

    up, down = Fraction(OVERSAMPLING / samples_per_symbol).limit_denominator(10_000).as_integer_ratio()
    taps, held, given = pulse(OVERSAMPLING * down), None, 0
    for block in blocks:
        held = block if held is None else np.concatenate([held, block], 1)
        ready = -(-held.shape[1] * up // down)
        yield upfirdn(taps, held, up, down)[:, given:ready].astype(complex)
        spent = max(0, (held.shape[1] - len(taps) // up - 1) // down)  # Whole periods of the resampler.
        held, given = held[:, spent * down :], ready - spent * up
