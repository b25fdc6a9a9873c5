"""Finding frames in a stream of samples.

Each frame goes through four steps, and waits between them for the samples that the next one needs.

1. `search.py` proposes a place and a carrier at which the preamble may be.
2. `header.py` reads the word after it, which gives the system and the length.
3. The frame is confirmed if all its known symbols so far, pilots included, give more evidence than noise would.
4. Once it has ended, `recovery.py` takes its burst out.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from semcom.link.system import System
from semcom.radio.linear.filterbank import OVERSAMPLING, FilterBank
from semcom.radio.linear.frame import SHORT, WORD, Layout, guard
from semcom.radio.linear.header import Headers, Word, best_fit, evidence
from semcom.radio.linear.pulse import BANDWIDTH, TAIL
from semcom.radio.linear.recovery import Recovered, recover
from semcom.radio.linear.search import EXPECTED_REACH, Candidate, Occupied, PreambleSearch, Tuning
from semcom.radio.tape import Tape

FALSE_ALARMS = 7e-11
"""The chance that noise passes one test in one symbol period. There are four: with a header or without, at an
expected carrier or anywhere. A test of `H` hypotheses needs `ln(H / FALSE_ALARMS)` nats, by the union bound."""
_HYPOTHESES = 2 * 100
"""About the independent hypotheses in one symbol period and one symbol rate of band: timings times carriers."""
_PILOT_NATS, _CONFIRMING_SYMBOLS = 12.0, 336
"""A header that is short of evidence by up to this much waits for the 16 pilots in this many symbols."""
_INTRUDER_SHARE = 0.56
"""A preamble inside a frame must explain this much. A frame's own symbols do so once in 5 * 10^9."""
_SAME_START = 16
"""Symbols. Frames that start this close together may be one, seen in two views or by its image or its leakage."""
_MARGIN = TAIL + 3
"""Symbols either side of a frame that its filter and its equaliser read."""
_STRETCH_SYMBOLS, _STRETCH_SAMPLES = 4000, 1 << 19
"""The most that one FFT searches, unless the second is under 400 symbols."""
_REMEMBERED_CARRIERS = 2


@dataclass(eq=False)
class Frame:
    """What is known so far of one frame."""

    sample: float
    """Where its first symbol lies in the stream."""
    view: int
    tuning: Tuning
    share: float
    """Of its preamble."""
    needed: float
    """The evidence that it needs, in nats, given how widely it was searched for."""
    word: Word | None
    length: int = 0
    """Of its burst, in symbols. It is 0 until the frame is confirmed."""
    layout: Layout | None = None
    burst: Recovered | None = None
    fault: str | None = None
    """Why there will be no burst."""


class FrameFinder:
    """Finds the frames of any of `systems`, within `reach` symbol rates of 0 Hz and in either sideband."""

    def __init__(self, systems: Sequence[System], samples_per_symbol: float, reach: float) -> None:
        self._headers, self._search, self._reach = Headers(systems), PreambleSearch(reach), reach
        self._symbol, self._tape, self._ended = samples_per_symbol, Tape(), False
        self._searched = 0.0
        """No frame that starts before this sample is still to be found."""
        self._found_at: list[Tuning] = []
        self._open: list[Frame] = []
        self._closed: list[Frame] = []
        """Frames that were returned, for as long as they could be found again."""

    def feed(self, block: NDArray[np.complex64]) -> list[Frame]:
        """Take the next samples, (views, samples), and return the frames that have now ended."""
        self._tape.append(block)
        return self._advance()

    def finish(self) -> list[Frame]:
        """The frames that are left when the stream has ended."""
        self._ended = True
        return self._advance()

    def _advance(self) -> list[Frame]:
        stop = self._tape.end - (WORD if self._ended else 2 * WORD + TAIL) * self._symbol
        stretch = max(400 * self._symbol, min(_STRETCH_SYMBOLS * self._symbol, _STRETCH_SAMPLES))
        done = self._ended_frames()
        while self._searched + self._symbol <= stop:
            self._search_to(min(stop, self._searched + stretch))
            done += self._ended_frames()
        done += self._ended_frames()
        oldest = min([self._searched, *(frame.sample for frame in self._open)])
        self._tape.forget(math.floor(oldest - 2 * _MARGIN * self._symbol))
        return done

    def _search_to(self, stop: float) -> None:
        """Steps 1 and 2. Expected carriers come first, since their frames spare the wide search most of its work."""
        bank, origin = self._filtered(self._searched, stop + 2 * WORD * self._symbol, slice(None))
        places = range(round((self._searched - origin) / bank.step), round((stop - origin) / bank.step))
        views = range(self._tape.views)

        def listen_at(tunings: Iterable[Tuning]) -> None:
            found = [each for at in tunings for view in views for each in self._search.at(bank, view, places, at)]
            self._admit(found, origin, bank.step, 2 * EXPECTED_REACH * len(self._expected()) * len(views))

        listen_at(expected := self._expected())
        occupied = []
        for frame in self._open + self._closed:
            if frame.length and not frame.fault:
                span = np.array([frame.sample + _SAME_START * self._symbol, self._end(frame)])
                band = frame.tuning.carrier - BANDWIDTH, frame.tuning.carrier + BANDWIDTH
                occupied.append(Occupied(slice(*(span - origin) / bank.step), *band))
        self._admit(self._search.anywhere(bank, places, occupied), origin, bank.step, 4 * self._reach * len(views))
        listen_at(new for new in self._expected() if not any(_near(new, old) for old in expected))
        self._searched = stop
        self._closed = [frame for frame in self._closed if self._end(frame) + _SAME_START * self._symbol > stop]

    def _expected(self) -> list[Tuning]:
        """The carriers at which frames were last found, and the nominal one."""
        return self._found_at + [Tuning(0.0)] * (not any(_near(Tuning(0.0), each) for each in self._found_at))

    def _admit(self, candidates: Iterable[Candidate], origin: int, step: float, band: float) -> None:
        """Open a frame for each candidate that may be one. `band` is the symbol rates that were searched in all."""
        needed = math.log(band * _HYPOTHESES / FALSE_ALARMS)
        for place, view, tuning, share, symbols in sorted(candidates, key=lambda each: -each.share):
            frame = Frame(origin + place * step, view, tuning, share, needed, None)
            others = self._open + self._closed
            twins = [each for each in others if abs(each.sample - frame.sample) < _SAME_START * self._symbol]
            hosts = [each for each in others if each.sample < frame.sample < self._end(each) and each not in twins]
            hosts = [each for each in hosts if _overlap(each, frame) and not each.fault]
            if any(_overlap(each, frame) and each.length and each.share >= share for each in twins):
                continue
            if hosts and share < _INTRUDER_SHARE:
                continue
            frame.word = self._headers.first_word(symbols, share)
            if not self._confirm(frame):
                continue
            twins = [each for each in twins if _same(each, frame)]
            if any(each in self._closed or _rank(each) >= _rank(frame) for each in twins):
                continue
            for host in hosts:
                if frame.sample < self._end(host) - WORD * self._symbol and not host.burst:
                    host.fault = "the next burst starts inside it, so samples were lost"
            self._open = sorted([*(each for each in self._open if each not in twins), frame], key=lambda f: f.sample)
            self._expect_more_like(frame)

    def _expect_more_like(self, frame: Frame) -> None:
        if frame.word and frame.length:
            others = [each for each in self._found_at if not _near(each, frame.tuning)]
            self._found_at, self._headers.expected = [frame.tuning, *others][:_REMEMBERED_CARRIERS], frame.word.sender

    def _confirm(self, frame: Frame) -> bool:
        """Step 3, if its samples have come. False if the frame proves to be noise."""
        if frame.length or frame.fault:
            return True
        if (word := frame.word) and word.evidence > frame.needed - _PILOT_NATS:
            frames, length = self._headers.frames[word.sender], word.number + 1
            sure = length <= SHORT and word.evidence > frame.needed
            count = 0 if sure else min(_CONFIRMING_SYMBOLS, 2 * WORD + length + length // 16)
            if not (sure or self._ended or self._tape.end >= frame.sample + (count + TAIL) * self._symbol):
                return True
            if length := length if sure else self._weigh_pilots(frame, word, count):
                frame.length, frame.layout = length, frames.layout(length)
                return True
        first, *others = (system.name for system in self._headers.systems)
        nor = f", nor is any of {', '.join(others)}" if others else ""
        frame.word, frame.fault = (
            None,
            f"its header is damaged, or {first} with these settings is not the system that sent it{nor}",
        )
        return evidence(frame.share, WORD) > frame.needed

    def _weigh_pilots(self, frame: Frame, word: Word, count: int) -> int:
        """The burst's length if the known symbols among the first `count` confirm the frame, or else 0."""
        samples, start, offset, _ = self._tuned(frame, frame.sample + count * self._symbol)
        seen = samples[round(start) + np.arange(-1, 2)[:, None] + OVERSAMPLING * np.arange(count)]  # At three timings.
        seen = (seen - seen.mean(1, keepdims=True)) * np.exp(-2j * np.pi * (offset + word.offset) * np.arange(count))
        length: int | None = word.number + 1
        if word.number >= SHORT:
            length = self._headers.long_length(word, seen[1, 2 * WORD : 3 * WORD], frame.share)
        if not length:
            return 0
        pattern, known = self._headers.frames[word.sender].layout(length)
        times, offsets = np.flatnonzero(known[:count]), np.arange(-0.004, 0.004, 1 / (6 * count))
        share = max(best_fit(row[times], pattern[None, times], times, offsets)[0] for row in seen)
        # A longer span tells more carriers apart, and a second word adds as many rivals as there are words.
        tried = self._headers.rivals(word.sender) * count / (2 * WORD) * (2 * SHORT if length > SHORT else 1)
        return length if max(word.evidence, evidence(share, len(times)) - math.log(tried)) > frame.needed else 0

    def _ended_frames(self) -> list[Frame]:
        """Step 4, for the frames that are whole and searched through. A long frame does not hold up a later one."""
        self._open = [frame for frame in self._open if self._confirm(frame)]
        searching = self._searched < self._tape.end - (2 * WORD + TAIL + 1) * self._symbol
        done = []
        for frame in self._open:
            if searching and self._end(frame) + _SAME_START * self._symbol > self._searched:
                continue
            if frame.word and frame.layout and not frame.fault:
                slip = (guard(len(frame.layout.known)) - guard(0)) / 2 * self._symbol  # What a fast clock may add.
                if self._tape.end >= self._end(frame) + (0 if self._ended else slip + _MARGIN * self._symbol):
                    samples, start, offset, tuned = self._tuned(frame, self._end(frame) + slip)
                    side = -1 if frame.tuning.inverted else 1
                    burst = recover(samples, start, frame.layout, offset + frame.word.offset, -side * tuned)
                    frame.burst = burst._replace(carrier_offset=tuned + side * burst.carrier_offset)
                elif self._ended:
                    frame.fault = "the samples end inside it"
            if frame.burst or (
                frame.fault and (self._ended or frame.sample + _SAME_START * self._symbol < self._searched)
            ):
                done.append(frame)
                self._expect_more_like(frame)
        self._open, self._closed = [frame for frame in self._open if frame not in done], self._closed + done
        return done

    def _end(self, frame: Frame) -> float:
        """The sample of its last symbol, or of its first while its length is not known."""
        return frame.sample + (len(frame.layout.known) - 1 if frame.layout else 0) * self._symbol

    def _filtered(self, start: float, stop: float, views: slice) -> tuple[FilterBank, int]:
        """A filter bank over these samples and their margins, and the sample at which its output starts."""
        origin, end = math.floor(start - _MARGIN * self._symbol), math.ceil(stop + _MARGIN * self._symbol)
        samples = self._tape.part(max(origin, 0), end)[views]
        return FilterBank(samples, self._symbol, max(-origin, 0), end - origin), origin

    def _tuned(self, frame: Frame, stop: float) -> tuple[NDArray[np.complex64], float, float, float]:
        """A frame's filtered samples the right way up, its start and carrier in them, and the filter's carrier."""
        bank, origin = self._filtered(frame.sample, stop, slice(frame.view, frame.view + 1))
        (samples,), (tuned,) = bank.channels(0, np.array([frame.tuning.carrier]))
        start, offset = (frame.sample - origin) / bank.step, frame.tuning.carrier - tuned
        return (samples.conj(), start, -offset, tuned) if frame.tuning.inverted else (samples, start, offset, tuned)


def _near(a: Tuning, b: Tuning) -> bool:
    return a.inverted == b.inverted and abs(a.carrier - b.carrier) < EXPECTED_REACH / 2


def _overlap(a: Frame, b: Frame) -> bool:
    return abs(a.tuning.carrier - b.tuning.carrier) < BANDWIDTH


def _same(a: Frame, b: Frame) -> bool:
    """Of two that start together. They differ only if they lie apart and both have headers, which differ."""
    return _overlap(a, b) or not (a.word and b.word) or a.word[:2] == b.word[:2]


def _rank(frame: Frame) -> tuple[bool, float]:
    return bool(frame.length), frame.word.evidence if frame.word else evidence(frame.share, WORD)
