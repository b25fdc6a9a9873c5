"""Batches of sentences of one length, which need no padding and no masks."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from semcom.text.tokens import Packed


class Batches:
    """An endless series of batches in which batch `n` depends only on `n` and the seed.

    Each has up to `size` sentences. An epoch, `per_epoch` batches, holds every sentence of up to `max_tokens` once.
    """

    def __init__(self, sentences: Packed, size: int, max_tokens: int, seed: int) -> None:
        self._sentences, self._size, self._seed = sentences, size, seed
        lengths = sentences.lengths
        self._groups = [np.flatnonzero(lengths == n) for n in np.unique(lengths[lengths <= max_tokens])]
        self.per_epoch = sum(self._count(group) for group in self._groups)
        self._epoch, self._order = -1, list[NDArray[np.intp]]()

    def __getitem__(self, number: int) -> Tensor:
        """Token ids, (sentences, tokens)."""
        epoch, place = divmod(number, self.per_epoch)
        if epoch != self._epoch:
            rng = np.random.default_rng((self._seed, epoch))
            batches = [
                batch for group in self._groups for batch in np.array_split(rng.permutation(group), self._count(group))
            ]
            self._epoch, self._order = epoch, [batches[i] for i in rng.permutation(len(batches))]
        rows, starts = self._order[place], self._sentences.starts
        length = starts[rows[0] + 1] - starts[rows[0]]
        return torch.from_numpy(self._sentences.ids[starts[rows, None] + np.arange(length)]).long()

    def _count(self, group: NDArray[np.intp]) -> int:
        return -(-len(group) // self._size)
