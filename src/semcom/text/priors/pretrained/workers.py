"""Sharing the rows of a batch among threads."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Self

import torch

from semcom.text.priors.pretrained.matrix import TILE

_FEWEST_ROWS = 2 * TILE  # With fewer, a thread would only wait for the same weights as the others.
_MOST_ROWS = 16 * TILE  # With more, their vectors would leave the thread's cache.


class Workers:
    """A context that cuts `count` rows into blocks, for as many threads as torch is set to use."""

    def __init__(self, count: int) -> None:
        threads = max(1, min(torch.get_num_threads(), count // _FEWEST_ROWS))
        blocks = threads * max(1, -(-count // (threads * _MOST_ROWS)))
        size = TILE * max(1, -(-count // (blocks * TILE)))
        self._blocks = [slice(start, min(count, start + size)) for start in range(0, count, size)]
        self._pool = ThreadPoolExecutor(threads) if threads > 1 else None

    def map[T](self, job: Callable[[slice], T]) -> list[T]:
        """The results of `job` on each block of rows, in order."""
        return list((self._pool.map if self._pool else map)(job, self._blocks))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if self._pool:
            self._pool.shutdown(cancel_futures=True)
