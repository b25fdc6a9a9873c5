"""Finding frames in a stream of samples.

Every test is the share of some samples' power, less their mean, that known symbols explain. So none depends on the
gain, the phase or a DC offset, and white noise over `n` symbols passes a share `s` with probability `(1 - s)^(n - 2)`.
"""

import math
from collections.abc import Generator, Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from semcom.link.system import System
from semcom.radio.linear.frame import MULTIPLES, PREAMBLE, SHORT, WORD, WORDS, Frames, guard
from semcom.radio.linear.pulse import OVERSAMPLING, TAIL, matched
from semcom.radio.linear.recovery import Recovered, recover

_WORTH_A_LOOK = 0.25  # Of the preamble.
_SURE = 0.56  # Of the preamble alone, whatever follows.
_SURE_WITH_HEADER = 0.40  # Of both. Noise passes either bar about once in 10^10 samples.
_CLEAR_WORD, _WORD_TO_PREAMBLE = 0.38, 0.6  # A header word must reach one, or it is merely the best of many wrong ones.
_TURNS = np.linspace(-0.015, 0.015, 7)
_TEMPLATES = (PREAMBLE[:, None] * np.exp(2j * np.pi * np.outer(np.arange(WORD), _TURNS[1::2]))).conj() / WORD**0.5
_SPAN = OVERSAMPLING * (WORD - 1) + 1
_MARGIN = 3  # Symbols either side of a frame that its recovery may read.
_SLAB = 512


class Found(NamedTuple):
    sample: int
    """Where the frame's first symbol lies in the stream."""
    burst: Recovered | None
    fault: str | None = None
    """Why there is no burst."""


class _Tape:
    """The part of the filtered stream that is still needed. Methods that may wait for input yield None first."""

    def __init__(self, blocks: Iterator[NDArray[np.complex128]]) -> None:
        self._blocks, self._held = blocks, list[NDArray[np.complex128]]()
        self._origin = self.end = 0

    def reach(self, stop: int, needed_from: int) -> Generator[None, None, bool]:
        """Read on to `stop`. False if the stream ends first."""
        if self.end >= stop:
            return True
        spent = max(0, needed_from - _MARGIN * OVERSAMPLING - self._origin)
        self._held, self._origin = [held[:, spent:] for held in self._held], self._origin + spent
        while self.end < stop:
            yield None
            if (block := next(self._blocks, None)) is None:
                break
            self._held.append(block)
            self.end += block.shape[1]
        self._held = [np.concatenate(self._held, 1)] if self._held else []
        return self.end >= stop

    def part(self, start: int, stop: int) -> NDArray[np.complex128]:
        return self._held[0][:, start - self._origin : stop - self._origin]

    def shares(self, start: int, stop: int) -> NDArray[np.float64]:
        """(views, places): what a preamble at each place would explain."""
        windows = sliding_window_view(self.part(start, stop + _SPAN - 1), _SPAN, 1)[..., ::OVERSAMPLING]
        return np.abs(_direction(windows) @ _TEMPLATES).max(2) ** 2

    def first_over(self, bar: float, start: int, stop: int) -> int | None:
        for place in range(start, stop, _SLAB):
            if (over := (self.shares(place, min(place + _SLAB, stop)) > bar).any(0)).any():
                return place + int(over.argmax())
        return None


def _direction(samples: NDArray[np.complex128]) -> NDArray[np.complex128]:
    """Each row less its mean, at length 1. A constant row, or rounding errors on one, gives next to nothing."""
    mean = samples.mean(-1, keepdims=True)
    centred = np.subtract(samples, mean, order="C")
    parts = centred.view(float)
    return centred * (np.vecdot(parts, parts)[..., None] + 1e-12 * np.abs(mean) ** 2 + 1e-300) ** -0.5


class Detector:
    def __init__(self, system: System, blocks: Iterable[NDArray], samples_per_symbol: float) -> None:
        """`blocks` are (views, samples). Each frame is taken from the view in which it is clearest."""
        self._system, self._frames, self._samples_per_symbol = system, Frames(system), samples_per_symbol
        self._tape = _Tape(matched(_flushed(blocks, samples_per_symbol), samples_per_symbol))
        short = [length - 1 for length in range(1, SHORT + 1) if system.sends_length(length)]
        self._first_words = np.array([*short, *range(SHORT, SHORT + MULTIPLES)])
        self._first_conjugates = self._frames.words[self._first_words].conj().T

    def __iter__(self) -> Iterator[Found | None]:
        """Each frame as soon as it has ended, and None whenever more input is needed."""
        tape, place = self._tape, _MARGIN * OVERSAMPLING
        while (yield from tape.reach(place + _SPAN, place)):
            rise = tape.first_over(_WORTH_A_LOOK, place, stop := tape.end - _SPAN + 1)
            if rise is None:
                place = stop
                continue
            yield from tape.reach(rise + _SPAN + 2 * OVERSAMPLING, rise)
            shares = tape.shares(rise, rise + 2 * OVERSAMPLING)
            view, later = map(int, np.unravel_index(shares.argmax(), shares.shape))
            place = yield from self._frame(rise + later, view, shares.max())

    def _frame(self, start: int, view: int, share: float) -> Generator[Found | None, None, int]:
        """Yield what starts here, if anything does. Returns the place to go on from."""
        tape, sample = self._tape, round((start / OVERSAMPLING - TAIL) * self._samples_per_symbol)
        if not (header := (yield from self._header(start, view, share))):
            if share < _SURE:
                return start + OVERSAMPLING // 2
            yield Found(sample, None, f"its header is damaged, or {self._system.name} is not the system that sent it")
            return start + _SPAN
        length, turn = header
        layout, margin = self._frames.layout(length), _MARGIN * OVERSAMPLING
        end = start + OVERSAMPLING * (len(layout.known) - 1)
        stop = end + OVERSAMPLING * (_MARGIN + (guard(len(layout.known)) - guard(0)) // 2)
        whole = yield from tape.reach(stop, start)
        if (inside := tape.first_over(_SURE, start + _SPAN, min(end, tape.end) - _SPAN)) is not None:
            yield Found(sample, None, "the next burst starts inside it, so samples were lost")
            return inside
        if whole:
            yield Found(sample, recover(tape.part(start - margin, stop)[view], margin, layout, turn))
        else:
            yield Found(sample, None, "the samples end inside it")
        return min(end, tape.end) - _SPAN

    def _header(self, start: int, view: int, share: float) -> Generator[None, None, tuple[int, float] | None]:
        """The burst's length and about its carrier offset, or None if no header can be read."""
        first = yield from self._word(start, view, share, PREAMBLE, self._first_conjugates)
        if not first:
            return None
        word, turn = int(self._first_words[first[0]]), first[1]
        if word < SHORT:
            return word + 1, turn
        words = self._frames.words
        second = yield from self._word(start, view, share, np.append(PREAMBLE, words[word]), words.conj().T)
        length = (word - SHORT) * WORDS + second[0] + 1 if second else 0
        return (length, turn) if length > SHORT and self._system.sends_length(length) else None

    def _word(
        self, start: int, view: int, share: float, before: NDArray[np.complex64], conjugates: NDArray[np.complex64]
    ) -> Generator[None, None, tuple[int, float] | None]:
        """Which word follows the symbols `before`, and at which turn, if it is clear."""
        count = len(before) + WORD
        if not (yield from self._tape.reach(stop := start + OVERSAMPLING * count, start)):
            return None
        seen = self._tape.part(start, stop)[view, ::OVERSAMPLING]
        turned = (_direction(seen) * np.exp(-2j * np.pi * np.outer(_TURNS, np.arange(count)))).astype(np.complex64)
        words = turned[:, -WORD:] @ conjugates
        fits = np.abs((turned[:, :-WORD] @ before.conj())[:, None] + words)
        turn, word = np.unravel_index(fits.argmax(), fits.shape)
        own = abs(words[turn, word]) ** 2 / (WORD * np.vdot(turned[0, -WORD:], turned[0, -WORD:]).real + 1e-30)
        clear = fits[turn, word] ** 2 / count > _SURE_WITH_HEADER and own > min(_CLEAR_WORD, _WORD_TO_PREAMBLE * share)
        return (int(word), float(_TURNS[turn])) if clear else None


def _flushed(blocks: Iterable[NDArray], samples_per_symbol: float) -> Iterator[NDArray]:
    """The blocks, then enough silence that a frame whose last symbol is the last sample is still whole."""
    views = 1
    for block in blocks:
        views = len(block)
        yield block
    yield np.zeros((views, math.ceil((TAIL + _MARGIN + 1) * samples_per_symbol)))
