"""A codeword for each token. A slot of `n` symbols takes the codeword's first `n`, repeating it if it runs out."""

import numpy as np
from numpy.typing import NDArray

from semcom.text.lmmap.code.framing import Framing, checksum, scrambler
from semcom.text.lmmap.estimation.statistics import SoftSymbols


class Codebook:
    def __init__(self, codewords: NDArray[np.complex64]) -> None:
        """`codewords` is (vocabulary, width), of mean power 1 over running text."""
        self.codewords = codewords
        self.width = codewords.shape[1]
        self.reals = np.ascontiguousarray(codewords.view(np.float32).T)
        """(2 × width, vocabulary), with I and Q in turn."""
        self._energies = np.ascontiguousarray(np.pad(np.abs(codewords) ** 2, ((0, 0), (1, 0))).cumsum(1).T)

    def energy(self, symbols: int) -> NDArray[np.float32]:
        """Each token's energy in a slot of this many symbols."""
        turns, rest = divmod(int(symbols), self.width)
        return self._energies[rest] + turns * self._energies[-1] if turns else self._energies[rest]

    def energy_of(self, ids: NDArray[np.integer], slots: NDArray[np.int64]) -> NDArray[np.float64]:
        """The energy of tokens, (slots, rivals), each row in its own slot."""
        turns, rest = np.divmod(slots[:, None], self.width)
        return self._energies[rest, ids] + turns * self._energies[-1, ids]

    def fold(self, y: NDArray[np.complex64], slots: NDArray[np.int64]) -> NDArray[np.complex64]:
        """Samples, (receptions, symbols), as (receptions, slots, symbols of a codeword)."""
        folded = np.zeros((len(y), len(slots), min(slots[0], self.width)), np.complex64)
        for sums, samples in zip(folded, y, strict=True):
            np.add.at(sums, self._places(slots), samples)
        return folded

    def soft_symbols(self, posterior: NDArray[np.float32], slots: NDArray[np.int64]) -> SoftSymbols:
        """Each slot's mean codeword and mean energy."""
        codewords = (posterior @ self.reals[: 2 * min(slots[0], self.width)].T).view(np.complex64)
        longer = int((slots > slots[-1]).sum())
        energies = [posterior[:longer] @ self.energy(slots[0]), posterior[longer:] @ self.energy(slots[-1])]
        return SoftSymbols(codewords, np.concatenate(energies, dtype=float))

    def _places(self, slots: NDArray[np.int64]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """For each symbol of consecutive slots: which slot it is in, and which symbol of the codeword it is."""
        slot = np.repeat(np.arange(len(slots)), slots)
        return slot, (np.arange(len(slot)) - (np.cumsum(slots) - slots)[slot]) % self.width

    def modulate(self, ids: NDArray[np.int32], framing: Framing, with_checksum: bool) -> NDArray[np.complex64]:
        """A line's burst, of mean power 1."""
        slot, column = self._places(framing.slots(len(ids)))
        parts = [np.ones(framing.pilots, np.complex64), self.codewords[ids[slot], column]]
        burst = np.concatenate([*parts, checksum(ids)] if with_checksum else parts)
        return burst * scrambler(len(burst)) / np.linalg.norm(burst) * np.float32(np.sqrt(len(burst)))
