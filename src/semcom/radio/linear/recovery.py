"""From a frame's filtered samples to its burst: timing, carrier, DC offset and echoes, all from the known symbols."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from semcom.radio.linear.filterbank import OVERSAMPLING
from semcom.radio.linear.frame import Layout

_BLOCK = 1024
"""Symbols that share one estimate. A clock that is 100 ppm off slips by a tenth of a symbol in them."""
_DELAYS = np.linspace(-0.4, 0.4, 9)
"""Symbols either side of the last estimate of the timing, at which a block is tried."""
_OFFSET_REACH = 0.006
"""The same for the carrier, in cycles a symbol. The header's estimate errs by about 0.001 at 0 dB."""
_FADED_NATS = 12.0
"""A block whose pilots give less evidence than this is in a fade, and keeps the last one's timing and carrier."""
_TAPS = np.array([0, -0.5, 0.5, -1, 1, -2, 2])
"""The equaliser's delays, in symbols."""
_ECHO_NATS = 16.0
"""The log-likelihood that the equaliser must gain over one tap. Fitting its 6 further taps to noise gains about 6."""


class Recovered(NamedTuple):
    """What a system's receiver is given of a frame, and what was measured on the way."""

    symbols: NDArray[np.complex64]
    """The burst, at a gain of about 1."""
    snr_db: float
    """Es/N0, from the error on the known symbols."""
    carrier_offset: float
    """In cycles a symbol."""


def recover(samples: NDArray[np.complex64], start: float, layout: Layout, offset: float, spur: float) -> Recovered:
    """Synchronise to one frame, and take its burst out.

    Args:
        samples: The matched filter's output, at `OVERSAMPLING` samples a symbol.
        start: About where the frame's first symbol lies in them.
        layout: The frame that its header announced.
        offset: About its carrier's frequency in `samples`, in cycles a symbol.
        spur: The frequency to which tuning has moved the receiver's DC offset, in cycles a symbol.
    """
    pattern, known = layout
    times, phases = _follow(samples, start / OVERSAMPLING, layout, offset)
    carrier, sent, tone = np.exp(1j * phases), pattern[known], np.exp(2j * np.pi * spur * times)
    dc = _dc_offset(_at(samples, times) / tone, pattern * carrier / tone, known) * tone

    def tap(delay: float, part: NDArray[np.bool_]) -> NDArray[np.complex128]:
        return (_at(samples, times[part] + delay) - dc[part] * np.exp(2j * np.pi * spur * delay)) / carrier[part]

    seen = np.column_stack([tap(delay, known) for delay in _TAPS])
    (weights, error), (equaliser, equalised_error) = _fit(seen[:, :1], sent), _fit(seen, sent)
    if len(sent) * np.log(error / equalised_error) > _ECHO_NATS:
        weights, error = equaliser, equalised_error
    # A least-squares (MMSE) output is biased by the factor 1 - error, and its unbiased SNR is (1 - error) / error.
    bias = max(1 - error, 1e-3)
    burst = sum(weight * tap(delay, ~known) for weight, delay in zip(weights, _TAPS, strict=False)) / bias
    offset = float(phases[-1] - phases[0]) / (2 * np.pi * (len(phases) - 1))
    return Recovered((burst * pattern[~known].conj()).astype(np.complex64), float(10 * np.log10(bias / error)), offset)


def _at(samples: NDArray[np.complex64], times: NDArray[np.float64]) -> NDArray[np.complex128]:
    """Cubic interpolation at `times`, in symbols."""
    whole, u = np.divmod(OVERSAMPLING * times, 1)
    a, b, c, d = (samples.take(whole.astype(int) + step, mode="clip") for step in (-1, 0, 1, 2))
    return u * (u - 1) * ((u + 1) * d - (u - 2) * a) / 6 + (u + 1) * (u - 2) * ((u - 1) * b - u * c) / 2


def _follow(
    samples: NDArray[np.complex64], delay: float, layout: Layout, offset: float
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Each symbol's time, in symbols, and carrier phase, in radians.

    In each block, the maximum-likelihood delay d and offset f maximise |Σ y(k + d) conj(s_k) exp(-2πj f k)| over
    the known symbols s_k. Straight lines join the estimates at the middles of the blocks.
    """
    places = np.arange(len(layout.known))
    knots: list[tuple[float, float, float]] = []
    for block in np.array_split(places, -(-len(places) // _BLOCK)):
        at, last_offset = block[layout.known[block]], offset
        middle, step = at.mean(), 1 / (8 * len(block))
        offsets = offset + step * np.arange(-(reach := int(_OFFSET_REACH / step) + 1), reach + 1)
        seen = _at(samples, at + delay + _DELAYS[:, None])
        seen = (seen - seen.mean(1, keepdims=True)) * layout.pattern[at].conj()
        fits = np.abs(seen @ np.exp(-2j * np.pi * np.outer(at - middle, offsets)))
        row, column = np.unravel_index(fits.argmax(), fits.shape)
        if not knots or fits[row, column] ** 2 > _FADED_NATS * (np.abs(seen[row]) ** 2).sum():
            delay, offset = delay + _peak(_DELAYS, fits[:, column]), _peak(offsets, fits[row])
        # The phase is unwrapped around what the mean of the two frequencies predicts from the last block's.
        expected = knots[-1][2] + np.pi * (last_offset + offset) * (middle - knots[-1][0]) if knots else 0.0
        phase = expected + float(np.angle(seen[row] @ np.exp(-1j * (2 * np.pi * offset * (at - middle) + expected))))
        if not knots:
            knots.append((0, delay, phase - 2 * np.pi * offset * middle))
        knots.append((middle, delay, phase))
    knots.append((len(places), delay, phase + 2 * np.pi * offset * (len(places) - middle)))
    middles, delays, phases = zip(*knots, strict=True)
    return places + np.interp(places, middles, delays), np.interp(places, middles, phases)


def _peak(grid: NDArray[np.float64], values: NDArray[np.float64]) -> float:
    """The top of the parabola through the highest value and its neighbours."""
    best = int(values.argmax())
    if best in (0, len(grid) - 1):
        return float(grid[best])
    before, top, after = values[best - 1 : best + 2]
    return float(grid[best] + (grid[1] - grid[0]) * (before - after) / (2 * (before - 2 * top + after)))


def _dc_offset(seen: NDArray[np.complex128], pattern: NDArray[np.complex128], known: NDArray[np.bool_]) -> complex:
    """Two estimates, weighed by their inverse variances: least squares on the known symbols, and the others' mean."""
    model = np.column_stack([pattern[known], np.ones(known.sum())])
    (gain, offset), noise = _fit(model, seen[known])
    weight = (~known).sum() * noise / (noise + abs(gain) ** 2)
    return complex((known.sum() * offset + weight * seen[~known].mean()) / (known.sum() + weight))


def _fit(columns: NDArray[np.complex128], wanted: NDArray[np.complexfloating]) -> tuple[NDArray, float]:
    """The least-squares weights, and the mean squared error that they leave."""
    weights = np.linalg.lstsq(columns, wanted)[0]
    return weights, max(float(np.mean(np.abs(columns @ weights - wanted) ** 2)), 1e-300)
