"""The search for the preamble, over time, frequency and sideband.

Its statistic is the squared correlation coefficient of the matched filter's output with the preamble, called the
share, since it is the share of the samples' power that the preamble explains. It does not depend on gain or phase.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from semcom.radio.linear.filterbank import OVERSAMPLING, FilterBank
from semcom.radio.linear.frame import PREAMBLE, WORD

EXPECTED_REACH = 0.023
"""Cycles a symbol, either side of an expected carrier, that its three templates cover."""

_OFFSET_STEP = 1 / (2 * WORD)
"""Cycles a symbol between templates. With half a symbol between places, the grid costs 0.6 dB on average."""
_STRIDE = OVERSAMPLING // 2
_FINE_OFFSETS = np.linspace(-0.01, 0.01, 5)
_CHANNEL_SPACING = 0.25
"""Symbol rates. A filter that is half of this off tune loses under 0.3 dB."""
_EXPECTED_SHARE, _ANYWHERE_SHARE = 0.25, 0.29
"""The share that makes a candidate. These set the work, not the false alarms. At 0 dB a preamble has 0.50 ± 0.09."""
_GRID_ALLOWANCE = 0.8
"""A point of the grid is refined if it reaches this much of the share that is needed."""
_ENERGY_RATIO = 1.3
"""A wide band is searched only where 64 symbols have this much more power than the noise floor. Noise passes about
3% of the time, and a burst at -2 dB, which has 1.6, nearly always."""
_FLOOR_REACH, _FLOOR_SYMBOLS = 2.0, 2000
"""The floor is the lowest level within this many symbol rates, each averaged over this many symbols."""
_DYNAMIC_RANGE = 1e-6
"""Channels that are this far below the strongest hold only its leakage."""
_BATCH_SAMPLES = 1 << 17


class Tuning(NamedTuple):
    """Where a signal lies in the band."""

    carrier: float
    """In cycles a symbol, which is symbol rates."""
    inverted: bool = False
    """Its spectrum is mirrored, so that it carries the conjugates of its symbols."""


class Candidate(NamedTuple):
    """A place where the preamble may be."""

    place: int
    """Of its first symbol, in the filter bank's output samples."""
    view: int
    tuning: Tuning
    share: float
    symbols: NDArray[np.complex64]
    """(2 * WORD,): the preamble and the word after it, less their mean, off their carrier and the right way up."""


class Occupied(NamedTuple):
    """Places and carriers that need no search, since a frame is known to be there."""

    places: slice
    low: float
    high: float


class _Templates:
    """The preamble at each of some small offsets from a channel's carrier."""

    def __init__(self, offsets: Sequence[float] | NDArray, sidebands: Sequence[bool]) -> None:
        self.offsets, self.inverted = np.tile(offsets, len(sidebands)), np.repeat(sidebands, len(offsets))
        preambles = np.where(self.inverted[:, None], PREAMBLE.conj(), PREAMBLE)
        rows = preambles * np.exp(2j * np.pi * np.outer(self.offsets, np.arange(WORD)))
        # A template without its mean ignores what is left of a DC offset. The last row measures that mean.
        rows = np.vstack([rows - rows.mean(1, keepdims=True), np.ones(WORD)])
        self._conjugates = (rows.conj() / WORD**0.5).astype(np.complex64)

    def shares(self, windows: NDArray[np.complex64]) -> NDArray[np.float32]:
        """From (windows, WORD) to (templates, windows). A constant window, or rounding errors on one, gives 0."""
        powers, parts = np.abs(self._conjugates @ windows.T) ** 2, windows.view(np.float32)
        return powers[:-1] / (1.00001 * np.einsum("ij,ij->i", parts, parts) - powers[-1] + 1e-12)


class PreambleSearch:
    """Searches one stream, a stretch at a time, within `reach` symbol rates of its middle."""

    def __init__(self, reach: float) -> None:
        count, each = math.ceil(2 * reach / _CHANNEL_SPACING), round(_CHANNEL_SPACING / _OFFSET_STEP) + 1
        self._carriers = _CHANNEL_SPACING * (np.arange(count) - (count - 1) / 2)
        self._across_channel = _Templates(_OFFSET_STEP * (np.arange(each) - (each - 1) / 2), [False, True])
        self._around = {side: _Templates([-_OFFSET_STEP, 0, _OFFSET_STEP], [side]) for side in (False, True)}
        self._fine = _Templates(_FINE_OFFSETS, [False])
        self._levels: NDArray[np.float64] | None = None

    def at(self, bank: FilterBank, view: int, places: range, tuning: Tuning) -> Iterator[Candidate]:
        """The candidates near a carrier where a signal is expected."""
        channels, carriers = bank.channels(view, np.array([tuning.carrier]))
        wanted = np.ones((1, len(_grid(places))), bool)
        return self._candidates(
            channels, carriers, view, places, wanted, self._around[tuning.inverted], _EXPECTED_SHARE
        )

    def anywhere(self, bank: FilterBank, places: range, occupied: Sequence[Occupied]) -> Iterator[Candidate]:
        """The candidates in the whole band and every view, in either sideband."""
        grid, size = _grid(places), max(1, _BATCH_SAMPLES // (OVERSAMPLING * bank.symbols))
        for view, floors in enumerate(self._noise_floors(bank) / bank.scale**2):
            for first in range(0, len(self._carriers), size):
                channels, carriers = bank.channels(view, self._carriers[first : first + size])
                wanted = _mean_power(channels, grid) > _ENERGY_RATIO * floors[first : first + size, None]
                for span, low, high in occupied:
                    columns = slice(*np.searchsorted(grid, [span.start, span.stop]))
                    wanted[slice(*np.searchsorted(carriers, [low, high])), columns] = False
                yield from self._candidates(
                    channels, carriers, view, places, wanted, self._across_channel, _ANYWHERE_SHARE
                )

    def _noise_floors(self, bank: FilterBank) -> NDArray[np.float64]:
        """(views, channels). It is 0 in a band so narrow that a signal could fill it, which is then all searched."""
        from scipy.ndimage import minimum_filter1d

        levels = bank.levels(self._carriers)
        if len(self._carriers) * _CHANNEL_SPACING <= _FLOOR_REACH:
            return np.zeros_like(levels)
        weight = min(1.0, bank.symbols / _FLOOR_SYMBOLS)
        self._levels = levels if self._levels is None else weight * levels + (1 - weight) * self._levels
        # A fall in level, as when a gain is turned down, is followed at once.
        self._levels = np.minimum(self._levels, 1.5 * levels)
        lowest = minimum_filter1d(self._levels, 2 * round(_FLOOR_REACH / _CHANNEL_SPACING) + 1, mode="wrap")
        floors = np.minimum(lowest, np.median(self._levels, 1, keepdims=True))
        return np.maximum(floors, _DYNAMIC_RANGE * levels.max())

    def _candidates(
        self,
        channels: NDArray[np.complex64],
        carriers: NDArray[np.float64],
        view: int,
        places: range,
        wanted: NDArray[np.bool_],
        templates: _Templates,
        needed: float,
    ) -> Iterator[Candidate]:
        """Correlate at the `wanted` points of the grid, (channels, places), and refine each peak in time."""
        grid, (rows, columns) = _grid(places), np.nonzero(wanted)
        windows = sliding_window_view(channels, OVERSAMPLING * (2 * WORD - 1) + 1, 1)[..., ::OVERSAMPLING]
        best = np.zeros(wanted.shape, np.float32)
        for part in (slice(first, first + 4096) for first in range(0, len(rows), 4096)):  # Each fits the cache.
            best[rows[part], columns[part]] = templates.shares(windows[rows[part], grid[columns[part]], :WORD]).max(0)
        inner = best[:, 1:-1]
        rows, columns = np.nonzero((inner > _GRID_ALLOWANCE * needed) & (inner >= best[:, :-2]) & (inner > best[:, 2:]))
        if not len(rows):
            return
        peaks = grid[columns + 1]
        chosen = templates.shares(windows[rows, peaks, :WORD]).argmax(0)
        offsets, inverted = templates.offsets[chosen], templates.inverted[chosen]

        # Take each peak and its two neighbours off the template's offset and the right way up, and look finely.
        seen = windows[rows[:, None], peaks[:, None] + np.arange(-1, 2)]
        seen = (seen - seen.mean(-1, keepdims=True)) * _derotation(offsets)[:, None]
        seen[inverted] = seen[inverted].conj()
        shares = self._fine.shares(np.ascontiguousarray(seen[..., :WORD]).reshape(-1, WORD)).T.reshape(len(rows), -1)
        for i in np.flatnonzero(shares.max(1) > needed):
            delay, fine = divmod(int(shares[i].argmax()), len(_FINE_OFFSETS))
            carrier = carriers[rows[i]] + offsets[i] + (-1 if inverted[i] else 1) * _FINE_OFFSETS[fine]
            tuning, symbols = Tuning(carrier, bool(inverted[i])), seen[i, delay] * _derotation(_FINE_OFFSETS[fine])
            yield Candidate(int(peaks[i]) + delay - 1, view, tuning, float(shares[i].max()), symbols)


def _grid(places: range) -> NDArray[np.intp]:
    """The places that are tried, with one more at either end, so that a peak at an end is known for one."""
    return np.arange(places.start - _STRIDE, places.stop + _STRIDE, _STRIDE)


def _derotation(offsets: NDArray[np.float64]) -> NDArray[np.complex64]:
    """(*offsets, 2 * WORD): what takes symbols off a carrier of each offset, in cycles a symbol."""
    return np.exp(-2j * np.pi * np.multiply.outer(offsets, np.arange(2 * WORD))).astype(np.complex64)


def _mean_power(channels: NDArray[np.complex64], grid: NDArray[np.intp]) -> NDArray[np.float64]:
    """(channels, places): over the `2 * WORD` symbols from each place."""
    sums, count = np.cumsum(np.abs(channels[:, grid[0] :: _STRIDE]) ** 2, 1, float), 2 * WORD * OVERSAMPLING // _STRIDE
    return (sums[:, count : count + len(grid)] - sums[:, : len(grid)]) / count
