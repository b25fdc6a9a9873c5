"""The receptions of one burst, made ready for the search."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from semcom.link.system import Observation
from semcom.text.lmmap.code.codebook import Codebook
from semcom.text.lmmap.code.framing import scrambler
from semcom.text.lmmap.estimation.segment import Segment, TrueCsi
from semcom.text.lmmap.estimation.statistics import SufficientStatistics

_COPY = 1 - 1e-6  # Two receptions whose normalised correlation is this high have the same noise.
_LEAST_GAIN = 1e-6  # A gain of exactly 0 would leave nothing to divide by.


class Receptions(NamedTuple):
    """Each is descrambled and scaled to mean power 1."""

    y: NDArray[np.complex64]
    """(receptions, symbols)."""
    h: NDArray[np.complex128] | None = None
    """(receptions,): the true fade, or the root mean square of the true gains, if the receiver is told."""
    gains: NDArray[np.complex64] | None = None
    """(receptions, symbols): the true gains over `h`, if the receiver is told and they move."""

    @classmethod
    def of(cls, observation: Observation) -> Receptions:
        """An observation and its repeats, without those that are silent or copies of an earlier one."""
        length, rows, kept = len(observation.samples), list[NDArray[np.complex128]](), []
        for seen in (observation, *observation.repeats):
            samples = seen.samples.numpy(force=True).astype(complex)
            if level := np.linalg.norm(samples) / np.sqrt(length):
                samples /= level
                if all(abs(np.vdot(row, samples)) < _COPY * length for row in rows):
                    rows.append(samples)
                    kept.append((seen.h, level))
        y = np.array(rows, np.complex64).reshape(len(rows), length) * scrambler(length).conj()
        if observation.h is None:
            return cls(y)
        told = [np.asarray(h, complex) / level for h, level in kept]
        if not any(each.ndim for each in told):
            return cls(y, np.array(told, complex))
        gains = np.array([np.broadcast_to(each, length) for each in told])
        h = np.sqrt((np.abs(gains) ** 2).mean(1)).clip(_LEAST_GAIN)
        gains /= h[:, None]
        return cls(y, h.astype(complex), np.where(np.abs(gains) < _LEAST_GAIN, _LEAST_GAIN, gains).astype(np.complex64))

    def only(self, reception: int) -> Receptions:
        """One of them, by its index."""
        return Receptions(*(part if part is None else part[reception : reception + 1] for part in self))  # type: ignore[arg-type]

    def matched(self, symbols: slice) -> NDArray[np.complex64]:
        """These samples, (receptions, symbols), times the conjugates of any `gains`."""
        return self.y[:, symbols] if self.gains is None else self.y[:, symbols] * self.gains[:, symbols].conj()

    def pilots(self, count: int) -> SufficientStatistics:
        """The sums over the first `count` symbols, which were sent as 1."""
        y = self.y[:, :count]
        return SufficientStatistics.of(np.ones(y.shape) if self.gains is None else self.gains[:, :count], y)

    def segment(
        self,
        codebook: Codebook,
        at: int,
        slots: NDArray[np.int64],
        before: SufficientStatistics,
        edges: tuple[bool, bool],
    ) -> Segment:
        """The slots from the symbol `at` on. `edges` says whether the line starts and ends with them."""
        symbols, true_csi = slice(at, at + slots.sum()), None
        received = np.add.reduceat(np.abs(self.y[:, symbols]).astype(float) ** 2, np.cumsum(slots) - slots, 1)
        if self.h is not None:
            powers = None if self.gains is None else codebook.fold(np.abs(self.gains[:, symbols]) ** 2, slots)
            true_csi = TrueCsi(self.h, powers)
        return Segment(codebook.fold(self.matched(symbols), slots), received, slots, before, *edges, true_csi)
