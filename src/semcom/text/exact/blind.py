"""Hypotheses about the channel, found from the received QPSK symbols alone. The decoder chooses among them.

A hypothesis is a gain for each symbol, and need only be right to within a half turn. The fourth power of a QPSK symbol
is -1 whatever it carries, so the fourth power of the samples shows four times the phase (Viterbi and Viterbi 1983).
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

Samples = NDArray[np.complex128]
"""(symbols,), at mean power 1."""
Gains = NDArray[np.complex128]
"""(hypotheses, symbols), or (hypotheses, 1) for gains that hold still."""

PHASE_GRID = np.exp(1j * np.pi * np.arange(16) / 16)[:, None]
"""Every phase of a constant gain, within 6°. Its size does not matter to a max-log decoder."""
TRACKING_WIDTHS = (5.0, 14.0)
"""In symbols, the standard deviations of the windows that smooth a moving gain: for a fast one, and for a weak one."""
_MAX_OFFSET = 0.03  # The largest carrier offset that is looked for, as a share of the symbol rate.
_REFINEMENTS = 2


def _fourth_power(y: Samples) -> Samples:
    """Four times the phase, weighed by the power."""
    squares = y * y
    return -squares * squares / (np.abs(squares) + 1e-30)


def coherence(y: Samples) -> float:
    """1 for clean QPSK at a constant gain, and about 0 for noise."""
    return float(abs(_fourth_power(y).mean()))


def likeliest_phases(y: Samples) -> Gains:
    """The two constant gains, a quarter turn apart, that a strong signal leaves open."""
    return np.exp(0.25j * np.angle(_fourth_power(y).sum())) * np.array([[1], [1j]])


def tracked_gains(y: Samples, width: float) -> Gains:
    """Gains that move: one smooth path, with each quarter turn that it may slip by at its weakest point."""
    fourth, times = _fourth_power(y), np.arange(len(y))
    spectrum = np.abs(np.fft.fft(fourth, 8 << len(y).bit_length()))
    frequencies = np.fft.fftfreq(len(spectrum)) / 4
    carrier = np.exp(2j * np.pi * times * frequencies[(spectrum * (abs(frequencies) <= _MAX_OFFSET)).argmax()])
    y, smooth = y / carrier, _smoothed(fourth / carrier**4, 1.5 * width)
    gains = np.exp(0.25j * np.unwrap(np.angle(smooth)))
    for _ in range(_REFINEMENTS):  # Decisions are less noisy than fourth powers, once the phase is about right.
        decisions = np.sign((y * gains.conj()).view(float)).view(complex) * 0.5**0.5
        gains = _smoothed(y * decisions.conj(), width)
    slips = np.where(times > np.abs(smooth).argmin(), np.array([[1], [1j], [-1], [-1j]]), 1)
    return np.concatenate([slips, 1j * slips]) * (gains * carrier)


def _smoothed(values: Samples, width: float) -> Samples:
    """A mean under a Gaussian window, which is cut short at the ends."""
    reach = int(3 * width)
    window = np.exp(-0.5 * (np.arange(-reach, reach + 1) / width) ** 2)
    return (np.convolve(values, window) / np.convolve(np.ones(len(values)), window))[reach:-reach]


def combinations(receptions: Samples) -> Iterator[Samples]:
    """The ways in which receptions of one block, (receptions, symbols), may best be made into one.

    The dominant eigenvector of their covariance gives maximal-ratio combining if their noise is equally strong. They
    may come from different receivers, so they are also taken at equal power; and after that, each alone.
    """
    levels = np.linalg.norm(receptions, axis=1, keepdims=True) / np.sqrt(receptions.shape[1])
    heard = levels[:, 0] > 0
    alike = receptions[heard] / levels[heard]
    if len(alike) > 1:
        for rows in (receptions[heard] / levels.max(), alike):
            yield _at_power_1(np.linalg.eigh(rows @ rows.conj().T)[1][:, -1].conj() @ rows)
        # Gains that move are brought to the phase of the first reception, symbol by symbol.
        turns = [np.angle(_smoothed(row * alike[0].conj(), TRACKING_WIDTHS[-1])) for row in alike]
        yield _at_power_1((receptions[heard] / levels.max() * np.exp(-1j * np.array(turns))).sum(0))
    yield from alike


def _at_power_1(y: Samples) -> Samples:
    return y / (np.linalg.norm(y) / np.sqrt(len(y)) + 1e-30)
