"""The part of a stream that a detector still needs."""

import numpy as np
from numpy.typing import NDArray


class Tape:
    """Complex samples, (views, samples), addressed by their number in the stream.

    >>> tape = Tape()
    >>> tape.append(np.arange(5)[None])
    >>> tape.forget(2)
    >>> tape.part(3, 9).real.tolist(), tape.end
    ([[3.0, 4.0]], 5)
    """

    def __init__(self) -> None:
        self._buffer, self._origin = np.zeros((1, 0), np.complex64), 0
        self.start = self.end = 0
        self.ended = False
        """Set by whoever feeds it, once no more samples will come."""

    @property
    def views(self) -> int:
        return len(self._buffer)

    def append(self, block: NDArray) -> None:
        """The buffer is moved only when it is full, and then leaves as much room again, so the time is linear."""
        if self.end + block.shape[1] - self._origin >= self._buffer.shape[1]:
            kept = self.part(self.start, self.end)
            self._buffer = np.empty((len(block), 2 * kept.shape[1] + block.shape[1]), np.complex64)
            self._buffer[:, : kept.shape[1]], self._origin = kept, self.start
        self._buffer[:, self.end - self._origin : self.end + block.shape[1] - self._origin] = block
        self.end += block.shape[1]

    def forget(self, before: int) -> None:
        """Samples before this one will not be asked for again."""
        self.start = max(self.start, min(before, self.end))

    def part(self, start: int, stop: int) -> NDArray[np.complex64]:
        """From `start`, which must not be forgotten, to `stop` or the end."""
        return self._buffer[:, start - self._origin : min(stop, self.end) - self._origin]
