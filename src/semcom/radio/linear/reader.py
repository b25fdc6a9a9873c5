"""Reading one frame whose preamble has been found: confirming it, and taking its burst out."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from semcom.radio.linear.filterbank import OVERSAMPLING, FilterBank
from semcom.radio.linear.frame import SHORT, WORD, WORDS, Layout, guard
from semcom.radio.linear.header import Headers, Word, best_fit, evidence
from semcom.radio.linear.pulse import TAIL
from semcom.radio.linear.recovery import Recovered, recover
from semcom.radio.linear.search import Tuning
from semcom.radio.tape import Tape

MARGIN = TAIL + 3
"""Symbols either side of a frame that its filter and its equaliser read."""
PILOT_NATS, _CONFIRMING_SYMBOLS = 12.0, 336
"""A header that is short of evidence by up to this much waits for the 16 pilots in this many symbols."""
_PILOT_OFFSET_REACH = 0.004
"""Cycles a symbol around the header's estimate of the carrier. That errs by about 0.001 at 0 dB."""


@dataclass(eq=False)
class Frame:
    """What is known so far of one frame. It gains a `layout` once it is confirmed, and ends with a burst or a fault."""

    sample: float
    """Where its first symbol lies in the stream."""
    end: float
    """Where its last lies. Until it is confirmed, this is `sample`."""
    view: int
    tuning: Tuning
    share: float
    """Of its preamble."""
    needed: float
    """The evidence that it needs, in nats, given how widely it was searched for."""
    word: Word | None = None
    layout: Layout | None = None
    burst: Recovered | None = None
    fault: str | None = None
    """Why there will be no burst."""


class FrameReader:
    """Each step leaves a frame as it is while the `tape` lacks samples that it needs, and can be tried again."""

    def __init__(self, tape: Tape, samples_per_symbol: float, headers: Headers) -> None:
        self._tape, self._symbol, self._headers = tape, samples_per_symbol, headers

    def confirm(self, frame: Frame) -> bool:
        """Give the frame its layout; or a fault, if only its preamble is certain. False if it proves to be noise."""
        if frame.layout or frame.fault:
            return True
        if (word := frame.word) and word.evidence > frame.needed - PILOT_NATS:
            length: int | None = word.number + 1
            if word.number >= SHORT or word.evidence <= frame.needed:
                count = min(_CONFIRMING_SYMBOLS, len(self._headers.frames[word.sender].layout(word.number + 1).known))
                if not self._tape.ended and self._tape.end < frame.sample + (count + TAIL) * self._symbol:
                    return True
                length = self._length_by_pilots(frame, word, count)
            if length:
                frame.layout = self._headers.frames[word.sender].layout(length)
                frame.end = frame.sample + (len(frame.layout.known) - 1) * self._symbol
                return True
        first, *others = (system.name for system in self._headers.systems)
        frame.word = None
        frame.fault = f"its header is damaged, or {first} with these settings is not the system that sent it"
        frame.fault += f", nor is any of {', '.join(others)}" if others else ""
        return evidence(frame.share, WORD) > frame.needed

    def complete(self, frame: Frame) -> None:
        """Give a confirmed frame its burst; or a fault, if the stream has ended inside it."""
        if not (frame.word and frame.layout) or frame.fault:
            return
        slip = (guard(len(frame.layout.known)) - guard(0)) / 2 * self._symbol  # What a slow clock may add.
        if self._tape.end >= frame.end + (0 if self._tape.ended else slip + MARGIN * self._symbol):
            samples, start, offset, tuned = self._tuned(frame, frame.end + slip)
            side = -1 if frame.tuning.inverted else 1
            burst = recover(samples, start, frame.layout, offset + frame.word.offset, spur=-side * tuned)
            frame.burst = burst._replace(carrier_offset=tuned + side * burst.carrier_offset)
        elif self._tape.ended:
            frame.fault = "the samples end inside it"

    def filtered(self, start: float, stop: float, views: slice = slice(None)) -> tuple[FilterBank, int]:
        """A filter bank over these samples and their margins, and the sample at which its output starts."""
        origin, end = math.floor(start - MARGIN * self._symbol), math.ceil(stop + MARGIN * self._symbol)
        samples = self._tape.part(max(origin, 0), end)[views]
        return FilterBank(samples, self._symbol, max(-origin, 0), end - origin), origin

    def _length_by_pilots(self, frame: Frame, word: Word, count: int) -> int | None:
        """The burst's length, if the known symbols among the first `count` give the evidence that is needed."""
        samples, start, offset, _ = self._tuned(frame, frame.sample + count * self._symbol)
        seen = samples[round(start) + np.arange(-1, 2)[:, None] + OVERSAMPLING * np.arange(count)]  # At three timings.
        seen = (seen - seen.mean(1, keepdims=True)) * np.exp(-2j * np.pi * (offset + word.offset) * np.arange(count))
        long = word.number >= SHORT
        length = self._headers.long_length(word, seen[1, 2 * WORD : 3 * WORD], frame.share) if long else word.number + 1
        if not length:
            return None
        pattern, known = self._headers.frames[word.sender].layout(length)
        times = np.flatnonzero(known[:count])
        offsets = np.arange(-_PILOT_OFFSET_REACH, _PILOT_OFFSET_REACH, 1 / (6 * count))
        share = max(best_fit(row[times], pattern[None, times], times, offsets)[0] for row in seen)
        # A longer span tells more carriers apart, and a second word multiplies the rivals by its own number.
        tried = self._headers.rivals(word.sender) * count / (2 * WORD) * (WORDS if long else 1)
        return length if max(word.evidence, evidence(share, len(times)) - math.log(tried)) > frame.needed else None

    def _tuned(self, frame: Frame, stop: float) -> tuple[NDArray[np.complex64], float, float, float]:
        """A frame's filtered samples the right way up, its start and carrier in them, and the filter's carrier."""
        bank, origin = self.filtered(frame.sample, stop, slice(frame.view, frame.view + 1))
        (samples,), (tuned,) = bank.channels(0, np.array([frame.tuning.carrier]))
        start, offset = (frame.sample - origin) / bank.step, frame.tuning.carrier - tuned
        return (samples.conj(), start, -offset, tuned) if frame.tuning.inverted else (samples, start, offset, tuned)
