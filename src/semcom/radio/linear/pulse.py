"""The root-raised-cosine pulse (Proakis and Salehi, Digital Communications, section 9.2)."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

ROLL_OFF = 0.35
TAIL = 6
"""The symbols that a pulse reaches either side of its centre."""
BANDWIDTH = 1 + ROLL_OFF
"""The band that the signal occupies, in symbol rates."""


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


def response(frequency: NDArray[np.float64]) -> NDArray[np.float64]:
    """The pulse's spectrum, at frequencies in cycles a symbol: the square root of a raised cosine.

    >>> (response(np.array([0, 0.5, 0.7])) ** 2).round(3).tolist()
    [1.0, 0.5, 0.0]
    """
    return np.cos(np.pi / 2 * np.clip((np.abs(frequency) - (1 - ROLL_OFF) / 2) / ROLL_OFF, 0, 1))
