"""Reading without the prior: the nearest codeword in each slot, and the fade that fits those best."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from semcom.text.lmmap.codebook import Codebook
from semcom.text.lmmap.estimates import Known, Stretch

_WORTH_TRYING_SNR = 2.0
_MOST_ROUNDS = 4
_CLEAR_NATS = 12.0


class Nearest(NamedTuple):
    ids: NDArray[np.int32]
    margins: NDArray[np.float64]
    """By how many nats each slot's codeword beats the next."""
    known: Known
    evidence: float
    """Against noise alone, if every token were as likely as any other."""

    @property
    def clear(self) -> bool:
        """Whether the signal leaves a prior nothing to decide."""
        return bool(self.margins.min() > _CLEAR_NATS)


def read_nearest(codebook: Codebook, stretch: Stretch) -> Nearest | None:
    """None if the pilots alone show that the signal is too weak for this."""
    guess, slots = stretch.before.guess(), np.arange(len(stretch.slots))
    if guess.snr < _WORTH_TRYING_SNR:
        return None
    ids = np.full(len(slots), -1)
    for _ in range(_MOST_ROUNDS):
        table = codebook.correlate(stretch.matched(guess))
        for rows, energy in codebook.by_length(table, stretch.slots):
            rows -= np.float32(guess.snr) * energy
        ids, previous = table.argmax(1), ids
        best = table[slots, ids]
        table[slots, ids] = -np.inf
        sent = float(codebook.energy_of(ids[:, None], stretch.slots).sum())
        known = stretch.known(codebook.codewords[ids, : stretch.folded.shape[2]], sent)
        guess, used = known.guess(), guess
        margins = (best - table.max(1)).astype(float) * (used.noise / guess.noise).min()
        evidence = known.evidence(guess) - stretch.before.evidence(guess) - len(ids) * np.log(table.shape[1])
        nearest = Nearest(ids.astype(np.int32), margins, known, evidence)
        steady = (np.abs(guess.h - used.h) <= 0.2 * np.abs(guess.h)).all()
        if (nearest.clear and steady) or (ids == previous).all() or evidence < -2 * len(ids):
            return nearest
    return nearest._replace(margins=np.zeros_like(margins))
