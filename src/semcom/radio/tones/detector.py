"""The receiver of a stream: it chooses among the search's candidates, and reports each line once."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from semcom.link.bits import Check
from semcom.link.system import System
from semcom.radio.modem import Reception
from semcom.radio.tones.blocks import SURE_PILOT_EVIDENCE, Block, read_block
from semcom.radio.tones.conditioning import CHUNK, DELAY, PASSBAND_HZ, RATE, Conditioner
from semcom.radio.tones.frame import CARRIER_HZ, FULL_SYMBOLS, MODES, NARROW, PILOTS, WIDE
from semcom.radio.tones.lines import Assembler, Line, Repeats
from semcom.radio.tones.search import MAX_OFFSET_HZ, Candidate, Search
from semcom.radio.tuner import Tuner

_LONGEST = (FULL_SYMBOLS + PILOTS) * RATE // NARROW.baud
_HISTORY = _LONGEST + 2 * RATE
_WAIT = RATE // 10
"""A candidate is tried this many samples after its end, when its neighbours on the grid have been seen."""
_MERIT_REACH = 1.5
"""In nats. A candidate is not tried if one that it overlaps is this much better."""
_CLEAR_PILOT_EVIDENCE = 18.0
"""A candidate with this much is tried in any case, as a second signal on the same frequencies may be."""
_ECHO_SYMBOLS = 8
"""A block's echoes are candidates too, up to this many symbols later."""
_SYMBOLS_PER_SECOND, _SAVED_SYMBOLS = 50, 800
"""The allowance for other candidates that fail, in their symbols. It bounds the work that any input can cause."""
_UNRESERVED_PILOT_EVIDENCE = 12.0
"""In nats. A candidate with this much may use the allowance up."""


class _View:
    """One channel's conditioner, searches and recent samples."""

    def __init__(self) -> None:
        self._conditioner = Conditioner()
        self._searches = [Search(mode) for mode in MODES]
        self._ring = np.zeros(_HISTORY, np.complex64)
        self._written = 0

    def feed(self, chunk: NDArray[np.complex64]) -> list[Candidate]:
        samples = self._conditioner.feed(chunk)
        self._ring.put(self._written % _HISTORY + np.arange(CHUNK), samples, mode="wrap")
        self._written += CHUNK
        return [candidate for search in self._searches for candidate in search.feed(samples)]

    def around(self, candidate: Candidate) -> NDArray[np.complex64]:
        """Its samples and a symbol more at each end. Those that have not arrived are 0."""
        places = np.arange(candidate.start - candidate.period, candidate.end + candidate.period)
        return self._ring[places % _HISTORY] * (places < self._written)


class ToneDetector:
    """Finds and reads the lines in one stream, in constant memory. It is a `semcom.radio.modem.Detector`.

    `sample_rate` is in Hz. `sound` tells real samples, with the signal on its carrier, from IQ around 0 Hz.
    `elsewhere` is what another capture's detector left `unread`. Each `Reception` has a `Line` as its `soft`.
    """

    def __init__(
        self, system: System, check: Check, sample_rate: float, sound: bool, elsewhere: Sequence[Block] = ()
    ) -> None:
        self._system, self._check, self._centre_hz = system, check, CARRIER_HZ if sound else 0.0
        self._tuner = Tuner(sample_rate, self._centre_hz, RATE, PASSBAND_HZ)
        self._nyquist_hz = sample_rate / 2
        self._views: list[_View] = []
        self._unread = np.zeros((1, 0), np.complex64)
        self._now = 0
        self._waiting: list[tuple[Candidate, _View]] = []
        self._tried: list[Block] = []
        """The recent blocks, read or not, which keep their neighbours from being tried."""
        self._losses: list[Block] = []
        """Blocks that seem lost, but that a better one may yet explain."""
        self._allowance: float = _SAVED_SYMBOLS
        self._assembler, self._repeats = Assembler(), Repeats(check, elsewhere)

    @property
    def searched(self) -> str:
        """What it looks for and where."""
        wide, narrow = MAX_OFFSET_HZ[WIDE], MAX_OFFSET_HZ[NARROW]
        return f"tones centred within {wide} Hz of {self._centre_hz:,.0f} Hz, or {narrow:,} Hz in the 500 Hz mode"

    @property
    def unread(self) -> list[Block]:
        """The recent blocks that it could not read, however faint."""
        return self._repeats.unread

    def feed(self, block: NDArray) -> Sequence[Reception]:
        """Take the next (views, samples), and return the lines that have now ended."""
        return self._receptions(self._advance(self._tuner.feed(block)))

    def finish(self) -> Sequence[Reception]:
        """The stream has ended: return what is left. A block whose end was cut off may still be read."""
        if not self._views:
            return []
        lines = self._advance(np.pad(self._tuner.finish(), ((0, 0), (0, 2 * RATE))))
        return self._receptions(lines + self._give_up(self._losses) + self._assembler.overdue(math.inf))

    def _advance(self, baseband: NDArray[np.complex64]) -> list[Line]:
        if not self._views:
            self._views, self._unread = [_View() for _ in baseband], baseband[:, :0]
        samples, lines = np.hstack([self._unread, baseband]), []
        whole = samples.shape[1] - samples.shape[1] % CHUNK
        self._unread = samples[:, whole:]
        for first in range(0, whole, CHUNK):
            for view, chunk in zip(self._views, samples[:, first : first + CHUNK], strict=True):
                # Beyond the Nyquist frequency there are only the resampler's faint images.
                self._waiting += [(each, view) for each in view.feed(chunk) if abs(each.offset_hz) < self._nyquist_hz]
            self._now += CHUNK
            self._allowance = min(self._allowance + _SYMBOLS_PER_SECOND * CHUNK / RATE, _SAVED_SYMBOLS)
            lines += self._try_waiting()
            lines += self._give_up([block for block in self._losses if self._now > _deadline(block.candidate)])
            lines += self._assembler.overdue(self._now)
            self._tried = [block for block in self._tried if block.candidate.end > self._now - _HISTORY]
        return lines

    def _try_waiting(self) -> list[Line]:
        ripe = [(candidate, view) for candidate, view in self._waiting if candidate.end + _WAIT <= self._now]
        self._waiting = [(candidate, view) for candidate, view in self._waiting if candidate.end + _WAIT > self._now]
        lines = []
        for candidate, view in sorted(ripe, key=lambda each: -each[0].merit):
            if not self._worth_trying(candidate):
                continue
            link = self._assembler.link(candidate)
            block = read_block(view.around(candidate), candidate, self._check, link)
            if not block.verdict.whole:
                block = self._repeats.combined(block, link)
                self._allowance = max(self._allowance - candidate.shape.symbols, 0)
            lines += self._settle(block)
            self._tried.append(block)
        return lines

    def _worth_trying(self, candidate: Candidate) -> bool:
        rivals = [other for other, _ in self._waiting if other.overlaps(candidate)]
        if any(other.repeats(candidate, 0.9) and other.merit > candidate.merit for other in rivals):
            return False
        clear = candidate.pilot_evidence >= _CLEAR_PILOT_EVIDENCE
        for block in self._tried:
            other = block.candidate
            if block.verdict.whole and other.repeats(_mirror_image(candidate), 1):
                return False
            if not other.overlaps(candidate):
                continue
            if block.verdict.whole and (other.repeats(candidate, _ECHO_SYMBOLS) or not clear):
                return False
            if other.repeats(candidate, 0.5) and other.merit > candidate.merit - _MERIT_REACH:
                return False
            rivals.append(other)
        better = [other for other in rivals if other.merit > candidate.merit + _MERIT_REACH]
        if clear:
            return not any(other.repeats(candidate, _ECHO_SYMBOLS) for other in better)
        # The fainter its pilots, the more of the allowance a candidate must leave for better ones.
        reserve = _SAVED_SYMBOLS / 2 * max(0, 1 - candidate.pilot_evidence / _UNRESERVED_PILOT_EVIDENCE)
        return not better and self._allowance > reserve

    def _settle(self, block: Block) -> list[Line]:
        """Pass on a block that was read, or hold one that seems lost. Either may explain an earlier loss away."""
        place = block.candidate
        self._losses = [loss for loss in self._losses if not _explains(block, loss)]
        if not block.verdict.whole:
            if block.sure and not any(_explains(other, block) for other in self._tried):
                self._losses.append(block)
            return []
        earlier = [loss for loss in self._losses if loss.candidate.shares_band(place)]
        return self._give_up(earlier) + self._assembler.add(block)

    def _give_up(self, losses: list[Block]) -> list[Line]:
        """Report these as lost, and in their order any earlier ones on their frequencies."""
        if not losses:
            return []
        due = [
            block
            for block in self._losses
            if any(
                block.candidate.end <= at.end and block.candidate.shares_band(at)
                for at in (each.candidate for each in losses)
            )
        ]
        self._losses = [block for block in self._losses if block not in due]
        return [line for block in due for line in self._assembler.add(block)]

    def _receptions(self, lines: list[Line]) -> list[Reception]:
        return [self._reception(line) for line in lines]

    def _reception(self, line: Line) -> Reception:
        place = line.first.candidate
        snr = np.mean([block.snr for block in line.blocks.values()])
        return Reception(
            max(0, round((place.start - DELAY) * self._tuner.step)),
            self._system,
            soft=line,
            shape=place.shape if place.shape.role == "only" else "long",
            snr_db=round(10 * math.log10(snr), 1),
            carrier_offset=round(float(place.offset_hz) / place.mode.baud, 2),
            offset_hz=round(float(place.offset_hz), 1),
            inverted=place.inverted,
        )


def _mirror_image(place: Candidate) -> Candidate:
    """Where a receiver whose I and Q are out of balance shows a block again."""
    return place._replace(offset_hz=-place.offset_hz, inverted=not place.inverted)


def _explains(block: Block, loss: Block) -> bool:
    """Whether `loss` is better taken for a poor view of `block` than for a line of its own."""
    place, lost = block.candidate, loss.candidate
    better = block.verdict.whole or (block.sure and place.merit > lost.merit)
    if lost.pilot_evidence >= SURE_PILOT_EVIDENCE:
        return better and place.repeats(lost, _ECHO_SYMBOLS)
    return better and (place.overlaps(lost) or _mirror_image(place).overlaps(lost))


def _deadline(place: Candidate) -> int:
    """The sample after which no better block can turn up over this one."""
    symbols = _ECHO_SYMBOLS if place.pilot_evidence >= SURE_PILOT_EVIDENCE else FULL_SYMBOLS + PILOTS
    return place.end + _WAIT + symbols * place.period
