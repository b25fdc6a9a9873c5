"""The short-time spectrum of sound, as the rows of a picture."""

import numpy as np
from numpy.typing import NDArray

ROWS_PER_SECOND = 20
"""The tone modem's faster symbol rate, so that each of its tones shows as one spot."""
TOP_HZ, COLUMNS = 3000, 300
_RANGE_DB = 30.0


class Waterfall:
    """Turns a stream of real samples at `rate` Hz into rows of brightness, from 0 Hz up to `TOP_HZ`.

    A row's darkest level is its median, which is the noise, or `_RANGE_DB` below its peak if that is higher. So the
    picture needs no gain control.

    >>> rows = Waterfall(8000).feed(np.sin(2 * np.pi * 1500 / 8000 * np.arange(1000)))
    >>> rows.shape, int(rows[0].argmax()) * TOP_HZ // COLUMNS
    ((2, 300), 1500)
    """

    def __init__(self, rate: int) -> None:
        self._window = np.hanning(round(rate / ROWS_PER_SECOND))
        self._padded = round(rate * COLUMNS / TOP_HZ)
        self._rest: NDArray = np.zeros(0)

    def feed(self, samples: NDArray[np.floating]) -> NDArray[np.uint8]:
        """The rows that these next (samples,) complete: (rows, COLUMNS), the oldest first."""
        samples, size = np.concatenate([self._rest, samples]), len(self._window)
        whole, self._rest = np.split(samples, [len(samples) - len(samples) % size])
        spectra = np.fft.rfft(whole.reshape(-1, size) * self._window, self._padded)[:, :COLUMNS]
        level_db = 20 * np.log10(np.abs(spectra) + 1e-9)
        floor_db = np.maximum(np.median(level_db, 1), level_db.max(1) - _RANGE_DB)
        return np.rint(255 * ((level_db - floor_db[:, None]) / _RANGE_DB).clip(0, 1)).astype(np.uint8)
