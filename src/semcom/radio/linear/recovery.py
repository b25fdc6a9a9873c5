"""From a frame's filtered samples to its burst: timing, carrier, DC offset and echoes, all from the known symbols."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from semcom.radio.linear.frame import Layout
from semcom.radio.linear.pulse import OVERSAMPLING

_BLOCK = 1024  # Symbols that share one estimate. A clock that is 100 ppm off slips by a tenth of a symbol in them.
_DELAYS = np.linspace(-0.4, 0.4, 9)
_TURN_REACH = 0.006  # Cycles a symbol, either side of the last estimate.
_FADED_NATS = 12.0  # A block whose pilots show less than this keeps the last one's timing and carrier.
_TAPS = np.array([0, -0.5, 0.5, -1, 1, -2, 2])
_ECHO_NATS = 16.0  # What the equaliser must gain. Fitting its taps to noise gains about 6.


class Recovered(NamedTuple):
    symbols: NDArray[np.complex64]
    """The burst, at a gain of about 1."""
    snr_db: float
    carrier_offset: float
    """As a share of the symbol rate."""


def recover(samples: NDArray[np.complex128], start: int, layout: Layout, turn: float) -> Recovered:
    """`start` is about where the frame's first symbol lies in `samples`, and `turn` about its carrier offset."""
    pattern, known = layout
    times, phases = _follow(samples, start / OVERSAMPLING, layout, turn)
    carrier, sent = np.exp(1j * phases), pattern[known]
    offset = _dc_offset(_at(samples, times), pattern * carrier, known)

    def tap(delay: float, part: NDArray[np.bool_]) -> NDArray[np.complex128]:
        return (_at(samples, times[part] + delay) - offset) / carrier[part]

    seen = np.column_stack([tap(delay, known) for delay in _TAPS])
    (weights, error), (more, less) = _fit(seen[:, :1], sent), _fit(seen, sent)
    if len(sent) * np.log(error / less) > _ECHO_NATS:
        weights, error = more, less
    share = max(1 - error, 1e-3)  # Least squares shrinks the symbols by this much.
    burst = sum(weight * tap(delay, ~known) for weight, delay in zip(weights, _TAPS, strict=False)) / share
    turn = float(phases[-1] - phases[0]) / (2 * np.pi * (len(phases) - 1))
    return Recovered((burst * pattern[~known].conj()).astype(np.complex64), float(10 * np.log10(share / error)), turn)


def _at(samples: NDArray[np.complex128], times: NDArray[np.float64]) -> NDArray[np.complex128]:
    """Cubic interpolation at `times`, in symbols."""
    whole, u = np.divmod(OVERSAMPLING * times, 1)
    a, b, c, d = (samples.take(whole.astype(int) + step, mode="clip") for step in (-1, 0, 1, 2))
    return u * (u - 1) * ((u + 1) * d - (u - 2) * a) / 6 + (u + 1) * (u - 2) * ((u - 1) * b - u * c) / 2


def _follow(
    samples: NDArray[np.complex128], delay: float, layout: Layout, turn: float
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Each symbol's time and carrier phase: straight lines between the estimates at the middles of blocks."""
    places = np.arange(len(layout.known))
    knots: list[tuple[float, float, float]] = []
    for block in np.array_split(places, -(-len(places) // _BLOCK)):
        at, last_turn = block[layout.known[block]], turn
        middle, step = at.mean(), 1 / (8 * len(block))
        turns = turn + step * np.arange(-(reach := int(_TURN_REACH / step) + 1), reach + 1)
        seen = _at(samples, at + delay + _DELAYS[:, None])
        seen = (seen - seen.mean(1, keepdims=True)) * layout.pattern[at].conj()
        fits = np.abs(seen @ np.exp(-2j * np.pi * np.outer(at - middle, turns)))
        row, column = np.unravel_index(fits.argmax(), fits.shape)
        if not knots or fits[row, column] ** 2 > _FADED_NATS * (np.abs(seen[row]) ** 2).sum():
            delay, turn = delay + _peak(_DELAYS, fits[:, column]), _peak(turns, fits[row])
        expected = knots[-1][2] + np.pi * (last_turn + turn) * (middle - knots[-1][0]) if knots else 0.0
        phase = expected + float(np.angle(seen[row] @ np.exp(-1j * (2 * np.pi * turn * (at - middle) + expected))))
        if not knots:
            knots.append((0, delay, phase - 2 * np.pi * turn * middle))
        knots.append((middle, delay, phase))
    knots.append((len(places), delay, phase + 2 * np.pi * turn * (len(places) - middle)))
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
    """From the known symbols and from the mean of the others, each weighed by how little disturbs it."""
    model = np.column_stack([pattern[known], np.ones(known.sum())])
    (gain, offset), noise = _fit(model, seen[known])
    weight = (~known).sum() * noise / (noise + abs(gain) ** 2)
    return complex((known.sum() * offset + weight * seen[~known].mean()) / (known.sum() + weight))


def _fit(columns: NDArray[np.complex128], wanted: NDArray[np.complexfloating]) -> tuple[NDArray, float]:
    """The least-squares weights, and the mean squared error that they leave."""
    weights = np.linalg.lstsq(columns, wanted)[0]
    return weights, max(float(np.mean(np.abs(columns @ weights - wanted) ** 2)), 1e-300)
