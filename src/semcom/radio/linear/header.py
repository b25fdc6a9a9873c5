"""Reading a frame's header, which names its system and its length, and weighing the evidence that it is a frame.

If known symbols explain a share `s` of the power of `n` samples, less their mean, the evidence is
`-(n - 2) ln(1 - s)` nats. In white noise `s` is Beta(1, n - 2), so evidence `x` is reached with probability `e^-x`.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from semcom.link.system import System
from semcom.radio.linear.frame import MULTIPLES, PREAMBLE, SHORT, WORD, WORDS, Frames

_OFFSETS = np.linspace(-0.006, 0.006, 7)
"""Cycles a symbol around the preamble's estimate of the carrier, which errs by about 0.002 at 0 dB."""
_FINALISTS = 4
"""The words that fit best by themselves are then tried in phase with the preamble."""
_CLEAR_NATS = 8.0
"""A word is clear if it beats the best of as many wrong words by this much, as one of those does once in 3,000."""
_WORD_TO_PREAMBLE = 0.6
"""A weak frame cannot reach that, so it is also enough that the word's share is this much of the preamble's."""


def evidence(share: float, symbols: int) -> float:
    """In nats, against white noise.

    >>> round(evidence(0.4, 64), 1)
    31.7
    """
    return -(symbols - 2) * math.log(max(1 - share, 1e-9))


def best_fit(seen: NDArray, known: NDArray, times: NDArray, offsets: NDArray) -> tuple[float, int, float]:
    """The highest share of `seen`, (n,), that a row of `known`, (rows, n), explains; that row; and its offset.

    `times` are in symbols, and the `offsets` that are tried in cycles a symbol.
    """
    fits = np.abs((known.conj() * seen) @ np.exp(-2j * np.pi * np.outer(times, offsets)))
    row, column = divmod(int(fits.argmax()), len(offsets))
    return fits[row, column] ** 2 / (len(seen) * np.vdot(seen, seen).real + 1e-12), row, float(offsets[column])


class Word(NamedTuple):
    """A header's first word, as it was read."""

    sender: int
    """Which of the systems it belongs to."""
    number: int
    offset: float
    """What remains of the carrier, in cycles a symbol."""
    evidence: float
    """Of preamble and word together, less the log of the number of words that were tried. In nats."""


class Headers:
    """Reads the headers of any of `systems`."""

    def __init__(self, systems: Sequence[System]) -> None:
        self.systems, self.frames = systems, [Frames(system) for system in systems]
        self.expected = 0
        """The system that is thought likeliest: the first, and later the one that was last found."""
        numbers = [
            [
                *(length - 1 for length in range(1, SHORT + 1) if system.sends_length(length)),
                *range(SHORT, SHORT + MULTIPLES),
            ]
            for system in systems
        ]
        self._counts, self._numbers = [len(each) for each in numbers], np.concatenate(numbers)
        self._senders = np.repeat(np.arange(len(systems)), self._counts)
        self._words = np.vstack([frames.words[each] for frames, each in zip(self.frames, numbers, strict=True)])

    def first_word(self, symbols: NDArray[np.complex64], preamble_share: float, least: float) -> Word | None:
        """The word that follows the preamble in `symbols`, (2 * WORD,), if one is clear and may have `least` nats."""
        seen = symbols[WORD:]
        alone = np.abs(self._words @ seen.conj())
        # Most candidates are noise, and fall short even if both parts add in phase. The factor allows for what a
        # better estimate of the carrier may add.
        in_phase = abs(np.vdot(PREAMBLE, symbols[:WORD])) + alone.max()
        at_most = 1.1 * in_phase**2 / (2 * WORD * np.vdot(symbols, symbols).real + 1e-12)
        if evidence(at_most, 2 * WORD) - math.log(self.rivals(self.expected)) < least:
            return None
        finalists = np.argpartition(alone, -_FINALISTS)[-_FINALISTS:]
        known = np.hstack([np.tile(PREAMBLE, (_FINALISTS, 1)), self._words[finalists]])
        share, row, offset = best_fit(symbols, known, np.arange(2 * WORD), _OFFSETS)
        sender, number = int(self._senders[finalists[row]]), int(self._numbers[finalists[row]])
        own = best_fit(seen, known[row, None, WORD:], np.arange(WORD), np.array([offset]))[0]
        if not _clear(own, preamble_share, self.rivals(sender)):
            return None
        return Word(sender, number, offset, evidence(share, 2 * WORD) - math.log(self.rivals(sender)))

    def rivals(self, sender: int) -> int:
        """The number of words that one of this system's had to beat. The expected system is tried by itself."""
        return self._counts[sender] if sender == self.expected else len(self._words)

    def long_length(self, first: Word, symbols: NDArray[np.complex64], preamble_share: float) -> int | None:
        """The length that a second word, (WORD,), completes, if it is clear and the system sends such a length."""
        share, rest, _ = best_fit(symbols, self.frames[first.sender].words, np.arange(WORD), np.zeros(1))
        length = (first.number - SHORT) * WORDS + rest + 1
        possible = length > SHORT and self.systems[first.sender].sends_length(length)
        return length if possible and _clear(share, preamble_share, WORDS) else None


def _clear(share: float, preamble_share: float, rivals: int) -> bool:
    """Whether a word is more than the best of many wrong ones, as another system's header would give."""
    weak_frame = evidence(_WORD_TO_PREAMBLE * preamble_share, WORD) + math.log(rivals / 1000)
    return evidence(share, WORD) > min(_CLEAR_NATS + math.log(rivals), weak_frame)
