"""A codeword for each token. A slot of `n` symbols takes the codeword's first `n`, repeating it if it runs out."""

import numpy as np
from numpy.typing import NDArray

from semcom.text.lmmap.code.framing import Framing, checksum, scrambler


class Codebook:
    """The codewords, in the layouts that the transmitter and the receiver need.

    Args:
        codewords: (vocabulary, width), of mean power 1 over running text.
    """

    def __init__(self, codewords: NDArray[np.complex64]) -> None:
        self.codewords = codewords
        self.width = codewords.shape[1]
        self.reals = np.ascontiguousarray(codewords.view(np.float32).T)
        """(2 × width, vocabulary), with I and Q in turn."""
        self.powers = np.abs(codewords) ** 2
        """(vocabulary, width)."""
        self._energies = np.ascontiguousarray(np.pad(self.powers, ((0, 0), (1, 0))).cumsum(1).T)

    def energy(self, symbols: int) -> NDArray[np.float32]:
        """Each token's energy in a slot of this many symbols, (vocabulary,)."""
        repeats, rest = divmod(int(symbols), self.width)
        return self._energies[rest] + repeats * self._energies[-1] if repeats else self._energies[rest]

    def energy_of(self, ids: NDArray[np.integer], slots: NDArray[np.int64]) -> NDArray[np.float64]:
        """The energy of the tokens `ids`, (slots, rivals), each row in a slot of its own length."""
        repeats, rest = np.divmod(slots[:, None], self.width)
        return self._energies[rest, ids] + repeats * self._energies[-1, ids]

    def fold[Number: np.inexact](self, y: NDArray[Number], slots: NDArray[np.int64]) -> NDArray[Number]:
        """Samples, (receptions, symbols), as (receptions, slots, symbols of a codeword).

        Where a long slot repeats its codeword the repeats are summed, and where a slot is short the rest is 0.
        """
        folded = np.zeros((len(y), len(slots), min(slots[0], self.width)), y.dtype)
        places = self._places(slots)
        for sums, samples in zip(folded, y, strict=True):
            np.add.at(sums, places, samples)
        return folded

    def modulate(self, ids: NDArray[np.int32], framing: Framing, with_checksum: bool) -> NDArray[np.complex64]:
        """The burst of the line with these tokens, (symbols,), of mean power 1."""
        slot, column = self._places(framing.slots(len(ids)))
        parts = [np.ones(framing.pilots, np.complex64), self.codewords[ids[slot], column]]
        burst = np.concatenate([*parts, checksum(ids)] if with_checksum else parts)
        return burst * scrambler(len(burst)) / np.linalg.norm(burst) * np.float32(np.sqrt(len(burst)))

    def _places(self, slots: NDArray[np.int64]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """For each symbol of consecutive slots: which slot it is in, and which symbol of the codeword it is."""
        slot = np.repeat(np.arange(len(slots)), slots)
        return slot, (np.arange(len(slot)) - (np.cumsum(slots) - slots)[slot]) % self.width
