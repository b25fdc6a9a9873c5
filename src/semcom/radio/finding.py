"""Running every modem's detectors over one capture, and accounting for each burst once."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from semcom.errors import require
from semcom.radio.capture import Capture
from semcom.radio.modem import Band, Detector, Modem, Reception

_SAME_BURST_SECONDS = 0.02
"""What starts this close together in a stereo file, taken as sound and taken as IQ, is one burst."""
_MARK_TOLERANCE = 0.1
"""Of the distance between two marks. A burst starts this close to its mark, given the delay of the last one."""


class Found(NamedTuple):
    """A burst, and the modem that can decode it."""

    modem: Modem
    reception: Reception

    @property
    def clarity(self) -> float:
        """Ranks the receptions of one burst."""
        return -1e9 if self.reception.error else self.reception.snr_db or 0.0


class Finder:
    """Iterating reads the capture, and gives the bursts that have ended after each block of it, in order.

    `earlier` has read another capture of the same transmission, from which a detector may learn.
    """

    def __init__(self, modems: Sequence[Modem], capture: Capture, earlier: Finder | None = None) -> None:
        self._modems, self._capture, self._marks = modems, capture, _Marks(capture, modems[0])
        self._earlier = earlier.detectors if earlier else []
        self._recent: deque[tuple[Band, Found]] = deque(maxlen=16)
        self._first = 0
        """The sample with which the present detectors started."""
        self.detectors: list[tuple[Modem, Band, Detector]] = self._detectors_for(capture)
        rate = f"{capture.sample_rate:,.10g} samples/s" if capture.sample_rate else "an unknown sample rate"
        require(
            self.detectors,
            f"{capture.name}: no signal can be searched for at {rate}; pass --sample-rate or --samples-per-symbol",
        )

    def __iter__(self) -> Iterator[list[Found]]:
        # Recorders often write one microphone to both channels. While they are equal, one is searched, at a quarter
        # of the work.
        whole, mono = self._capture, replace(self._capture, channels=1) if len(self._capture.bands()) == 2 else None
        searched, count = whole, 0
        for block in whole.checked():
            doubled = mono is not None and (searched is mono or not count) and np.array_equal(block[0], block[1])
            if (wanted := mono if mono and doubled else whole) is not searched:
                yield self._finished()
                searched, self._first, self.detectors = wanted, count, self._detectors_for(wanted)
            views = {band: searched.views(block[:1] if doubled else block, band) for band in searched.bands()}
            yield self._merged([detector.feed(views[band]) for _, band, detector in self.detectors])
            count += block.shape[1]
        yield self._finished() + self._marks.rest()

    def _detectors_for(self, capture: Capture) -> list[tuple[Modem, Band, Detector]]:
        return [
            (modem, band, detector)
            for modem in self._modems
            for band in capture.bands()
            for detector in modem.detectors(band, [each for owner, _, each in self._earlier if owner is modem])
        ]

    def _finished(self) -> list[Found]:
        return self._merged([detector.finish() for _, _, detector in self.detectors])

    def _merged(self, reports: Sequence[Sequence[Reception]]) -> list[Found]:
        """From each detector's report. A burst that is in two bands is taken from the clearer."""
        pairs = zip(self.detectors, reports, strict=True)
        bursts = [
            (band, Found(modem, replace(each, sample=self._first + each.sample)))
            for (modem, band, _), report in pairs
            for each in report
        ]
        if len(self._capture.bands()) > 1:
            kept: list[tuple[Band, Found]] = []
            for band, found in sorted(bursts, key=lambda each: -each[1].clarity):
                if not any(place != band and self._repeats(found, other) for place, other in (*self._recent, *kept)):
                    kept.append((band, found))
            bursts = kept
        bursts.sort(key=lambda each: each[1].reception.sample)
        self._recent.extend(bursts)
        return list(self._marks.with_missing(found for _, found in bursts))

    def _repeats(self, found: Found, other: Found) -> bool:
        seconds = abs(found.reception.sample - other.reception.sample) / (self._capture.sample_rate or 1)
        adds_nothing = bool(found.reception.error or not other.reception.error)
        return found.modem is other.modem and seconds < _SAME_BURST_SECONDS and adds_nothing


class _Marks:
    """Follows the bursts that the metadata marks, to report those that are not found, in their places if it can."""

    def __init__(self, capture: Capture, modem: Modem) -> None:
        self._marks, self._modem = [int(mark) for mark in capture.marks], modem
        self._reported = self._delay = 0
        self._in_step = not capture.marks_moved
        """False once a burst has no mark, as when a channel has moved them. Only their number is then of use."""

    def with_missing(self, bursts: Iterable[Found]) -> Iterator[Found]:
        for burst in bursts:
            if self._in_step and (number := self._mark_at(burst.reception.sample)) is not None:
                yield from map(self._missing, self._marks[self._reported : number])
                self._reported, self._delay = number, burst.reception.sample - self._marks[number]
            else:
                self._in_step = False
            self._reported += 1
            yield burst

    def rest(self) -> list[Found]:
        return list(map(self._missing, self._marks[self._reported :]))

    def _mark_at(self, sample: int) -> int | None:
        for number in range(self._reported, len(self._marks)):
            pair = self._marks[number : number + 2] if number + 1 < len(self._marks) else self._marks[-2:]
            late, tolerance = sample - self._delay - self._marks[number], _MARK_TOLERANCE * (pair[-1] - pair[0])
            if late <= tolerance:
                return number if late >= -tolerance else None
        return None

    def _missing(self, mark: int) -> Found:
        cause = "it is too weak to be found, or the samples lack it"
        place = "" if self._in_step else "; its place among the lines is unknown"
        return Found(self._modem, Reception(mark, self._modem.system, error=cause + place))
