"""Finding frames in a stream of samples. docs/linear-modem.md derives the tests.

Each frame goes through four steps, and waits between them for the samples that the next one needs.

1. `search.py` proposes a place and a carrier at which the preamble may be.
2. `header.py` reads the word after it, which gives the system and the length.
3. `reader.py` confirms the frame if its known symbols, pilots included, give more evidence than noise would.
4. Once it has ended, `reader.py` has `recovery.py` take its burst out.

This file keeps the list of frames on their way, and sees that each burst is on it once.
"""

import math
from collections.abc import Iterable
from copy import copy

import numpy as np
from numpy.typing import NDArray

from semcom.radio.linear.frame import WORD
from semcom.radio.linear.header import Headers, evidence
from semcom.radio.linear.pulse import BANDWIDTH, TAIL
from semcom.radio.linear.reader import MARGIN, PILOT_NATS, Frame, FrameReader
from semcom.radio.linear.search import EXPECTED_REACH, Candidate, Occupied, PreambleSearch, Tuning
from semcom.radio.tape import Tape

FALSE_ALARMS = 7e-11
"""The chance that noise passes one test in one symbol period. There are four: with a header or without, at an
expected carrier or anywhere. A test of `H` hypotheses needs `ln(H / FALSE_ALARMS)` nats, by the union bound."""
_HYPOTHESES = 2 * 100
"""About the independent hypotheses in one symbol period and one symbol rate of band: timings times carriers."""
_INTRUDER_SHARE = 0.56
"""A preamble inside a frame must explain this much. A frame's own symbols do so once in 5 * 10^10 tries."""
_SAME_START = 16
"""Symbols. Frames that start this close together may be one, seen in two views or by its image or its leakage."""
_STRETCH_SYMBOLS, _STRETCH_SAMPLES, _LEAST_STRETCH_SYMBOLS = 4000, 1 << 19, 400
"""One FFT searches up to the lower of the first two, which bound its memory, but at least the third."""
_REMEMBERED_CARRIERS = 2


class FrameFinder:
    """Finds the frames whose `headers` it can read, within `reach` symbol rates of 0 Hz and in either sideband."""

    def __init__(self, headers: Headers, samples_per_symbol: float, reach: float) -> None:
        self._symbol, self._reach, self._tape = samples_per_symbol, reach, Tape()
        self._headers, self._search = copy(headers), PreambleSearch(reach)  # Each stream expects its own system.
        self._reader = FrameReader(self._tape, samples_per_symbol, self._headers)
        self._searched = 0.0
        """No frame that starts before this sample is still to be found."""
        self._found_at: list[Tuning] = []
        self._open: list[Frame] = []
        self._closed: list[Frame] = []
        """Frames that were returned, for as long as they could be found again."""

    def feed(self, block: NDArray[np.complex64]) -> list[Frame]:
        """Take the next samples, (views, samples), and return the frames that have now ended."""
        self._tape.append(block)
        return self._advance(self._tape.end - (2 * WORD + TAIL) * self._symbol)

    def finish(self) -> list[Frame]:
        """The frames that are left when the stream has ended. The last may be a preamble alone."""
        self._tape.ended = True
        return self._advance(self._tape.end - WORD * self._symbol)

    def _advance(self, stop: float) -> list[Frame]:
        """Search up to the sample `stop`, a stretch at a time."""
        most = min(_STRETCH_SYMBOLS * self._symbol, _STRETCH_SAMPLES)
        done: list[Frame] = []
        while self._searched + self._symbol <= stop:
            # A frame is held until the search has passed it, since the next burst may start inside it.
            done += self._close(before=self._searched - _SAME_START * self._symbol)
            self._search_to(min(stop, self._searched + max(most, _LEAST_STRETCH_SYMBOLS * self._symbol)))
        done += self._close(before=math.inf)
        oldest = min([self._searched, *(frame.sample for frame in self._open)])
        self._tape.forget(math.floor(oldest - 2 * MARGIN * self._symbol))
        return done

    def _search_to(self, stop: float) -> None:
        """Step 1. Expected carriers come first, since their frames spare the wide search most of its work."""
        bank, origin = self._reader.filtered(self._searched, stop + 2 * WORD * self._symbol)
        places = range(round((self._searched - origin) / bank.step), round((stop - origin) / bank.step))
        views, apart = range(self._tape.views), _SAME_START * self._symbol

        def admit(candidates: Iterable[Candidate], symbol_rates: float) -> None:
            needed = math.log(symbol_rates * len(views) * _HYPOTHESES / FALSE_ALARMS)
            for each in sorted(candidates, key=lambda each: -each.share):
                sample = origin + each.place * bank.step
                self._admit(Frame(sample, sample, each.view, each.tuning, each.share, needed), each.symbols)

        def search_at(tunings: list[Tuning]) -> None:
            found = [each for at in tunings for view in views for each in self._search.at(bank, view, places, at)]
            admit(found, 2 * EXPECTED_REACH * len(self._expected()))

        search_at(expected := self._expected())
        occupied = [
            Occupied(
                slice((frame.sample + apart - origin) / bank.step, (frame.end - origin) / bank.step),
                frame.tuning.carrier - BANDWIDTH,
                frame.tuning.carrier + BANDWIDTH,
            )
            for frame in self._open + self._closed
            if frame.layout and not frame.fault
        ]
        admit(self._search.anywhere(bank, places, occupied), 2 * 2 * self._reach)  # Both ways, and both sidebands.
        # A carrier that has just been found may also hold weaker frames, which the wide search passed over.
        search_at([new for new in self._expected() if not any(_near(new, old) for old in expected)])
        self._searched, self._closed = stop, [frame for frame in self._closed if frame.end + apart > stop]

    def _admit(self, frame: Frame, symbols: NDArray[np.complex64]) -> None:
        """Step 2. Put a candidate on the list, unless it is noise or a poorer sight of a frame that is there."""
        others = self._open + self._closed
        twins = [each for each in others if abs(each.sample - frame.sample) < _SAME_START * self._symbol]
        hosts = [each for each in others if each.sample < frame.sample < each.end and each not in twins]
        hosts = [each for each in hosts if _overlap(each, frame) and not each.fault]
        if any(_overlap(each, frame) and each.layout and each.share >= frame.share for each in twins):
            return
        if hosts and frame.share < _INTRUDER_SHARE:
            return
        frame.word = self._headers.first_word(symbols, frame.share, frame.needed - PILOT_NATS)
        if not self._reader.confirm(frame):
            return
        twins = [each for each in twins if _same(each, frame)]
        if any(each in self._closed or _rank(each) >= _rank(frame) for each in twins):
            return
        for host in hosts:
            if frame.sample < host.end - WORD * self._symbol and not host.burst:
                host.fault = "the next burst starts inside it, so samples were lost"
        self._open = sorted([*(each for each in self._open if each not in twins), frame], key=lambda each: each.sample)
        self._expect_more_like(frame)

    def _close(self, before: float) -> list[Frame]:
        """Steps 3 and 4, for the frames that end before this sample. A long one does not hold up a later one."""
        self._open = [frame for frame in self._open if self._reader.confirm(frame)]
        done = []
        for frame in (frame for frame in self._open if frame.end < before or frame.fault):
            self._reader.complete(frame)
            # A better sight of an unreadable frame may yet be found, until the search has passed its start.
            settled = self._tape.ended or frame.sample + _SAME_START * self._symbol < self._searched
            if frame.burst or (frame.fault and settled):
                done.append(frame)
                self._expect_more_like(frame)
        self._open, self._closed = [frame for frame in self._open if frame not in done], self._closed + done
        return done

    def _expected(self) -> list[Tuning]:
        """The carriers at which frames were last found, and the nominal one."""
        return self._found_at + [Tuning(0.0)] * (not any(_near(Tuning(0.0), each) for each in self._found_at))

    def _expect_more_like(self, frame: Frame) -> None:
        if frame.word and frame.layout:
            others = [each for each in self._found_at if not _near(each, frame.tuning)]
            self._found_at, self._headers.expected = [frame.tuning, *others][:_REMEMBERED_CARRIERS], frame.word.sender


def _near(a: Tuning, b: Tuning) -> bool:
    return a.inverted == b.inverted and abs(a.carrier - b.carrier) < EXPECTED_REACH / 2


def _overlap(a: Frame, b: Frame) -> bool:
    return abs(a.tuning.carrier - b.tuning.carrier) < BANDWIDTH


def _same(a: Frame, b: Frame) -> bool:
    """Of two that start together. They differ only if they lie apart and both have headers, which differ."""
    if _overlap(a, b) or not (a.word and b.word):
        return True
    return (a.word.sender, a.word.number) == (b.word.sender, b.word.number)


def _rank(frame: Frame) -> tuple[bool, float]:
    """Orders two sights of one frame."""
    return frame.layout is not None, frame.word.evidence if frame.word else evidence(frame.share, WORD)
