"""What surrounds a burst on the air: a preamble, a header that gives its length, and pilots."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from semcom.errors import require
from semcom.link.sequences import qpsk
from semcom.link.system import System

WORD = 32
"""The symbols of the preamble, and of each word of the header."""
PREAMBLE = qpsk(b"preamble 33758", WORD)  # The best of 100,000 such keys for a flat spectrum and low sidelobes.
SHORT = 2048
"""A length up to this takes one word. A longer one takes two: how many times `WORDS` it is, and the rest."""
WORDS, MULTIPLES = 4096, 512
_PILOT_EVERY = 16


class Layout(NamedTuple):
    pattern: NDArray[np.complex64]
    """A known symbol, or else what the burst's own symbol is multiplied by."""
    known: NDArray[np.bool_]


class Frames:
    """The header's words derive from the system's codebook, so no other system can read them."""

    def __init__(self, system: System) -> None:
        self.words = qpsk(f"header {system.codebook or system.name}".encode(), WORDS * WORD).reshape(WORDS, WORD)

    def layout(self, length: int) -> Layout:
        """The frame of a burst of this many symbols. A pilot follows every 16 of them, and the last."""
        multiple, rest = divmod(length - 1, WORDS)
        require(multiple < MULTIPLES, f"a burst of {length:,} symbols is over a waveform's {WORDS * MULTIPLES:,}")
        head = np.append(PREAMBLE, self.words[[rest] if length <= SHORT else [SHORT + multiple, rest]])
        pilots = np.zeros(length + -(-length // _PILOT_EVERY), bool)
        pilots[_PILOT_EVERY :: _PILOT_EVERY + 1] = pilots[-1] = True
        return Layout(np.append(head, qpsk(b"body", len(pilots))), np.append(np.ones(len(head), bool), pilots))

    def wrap(self, burst: NDArray[np.complex64]) -> NDArray[np.complex64]:
        """The symbols that go on the air."""
        symbols, known = self.layout(len(burst))
        symbols[~known] *= burst
        return symbols


def guard(symbols: int) -> int:
    """The silence after a frame, in symbols. It lets the receiver finish one frame before the next arrives."""
    return 4 + symbols // 2500
