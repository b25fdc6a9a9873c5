"""What surrounds a burst on the air: a preamble, a header that gives its length, and pilots."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from semcom.errors import require
from semcom.link.sequences import qpsk
from semcom.link.system import System
from semcom.radio.linear.pulse import TAIL

WORD = 32
"""The symbols of the preamble, and of each word of the header."""
PREAMBLE = qpsk(b"preamble 33758", WORD)  # The best of 100,000 such keys for a flat spectrum and low sidelobes.
SHORT = 2048
"""A length up to this takes one word. A longer one takes two: how many times `WORDS` it is, and the rest."""
WORDS, MULTIPLES = 4096, 512
_PILOT_EVERY = 16


class Layout(NamedTuple):
    """A frame's symbols, each field (symbols,)."""

    pattern: NDArray[np.complex64]
    """A known symbol, or else what the burst's own symbol is multiplied by."""
    known: NDArray[np.bool_]
    """True for the preamble, the header and the pilots."""


class Frames:
    """One system's frames. The header's `words` derive from its codebook, so they also name the system."""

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
        """The symbols that go on the air for a burst, (symbols,)."""
        symbols, known = self.layout(len(burst))
        symbols[~known] *= burst
        return symbols


def guard(symbols: int) -> int:
    """The silence after a frame, in symbols. It lets the receiver finish one frame before the next arrives."""
    return 4 + symbols // 2500


def symbol_energy(parts: Iterable[NDArray], samples_per_symbol: float) -> float:
    """The mean energy of a symbol in modulated frames, each with its tails and its guard, at whatever scale."""
    energy = symbols = 0.0
    for part in parts:
        energy += float(np.square(np.abs(part), dtype=float).sum())
        periods = len(part) / samples_per_symbol
        symbols += periods - 2 * TAIL - guard(int(periods))
    return energy / max(symbols, 1)
