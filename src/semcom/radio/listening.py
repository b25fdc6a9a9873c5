"""From streams of samples to messages, with any number of modems listening."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

from semcom.errors import CannotCarry, SemcomError, require
from semcom.link.system import Decoded, System
from semcom.radio.capture import Capture
from semcom.radio.combining import MAX_BURSTS, Sighting, align, reconcile, sure_text
from semcom.radio.linear.modem import LinearModem
from semcom.radio.modem import Band, Detector, Modem, Reception
from semcom.radio.recording import check_maker

Listeners = System | Modem | Sequence[System | Modem]
"""A system stands for the linear modem with its symbols."""

_SAME_BURST_SECONDS = 0.02
"""What starts this close together in a stereo file, taken as sound and taken as IQ, is one burst."""
_MARK_TOLERANCE = 0.1
"""Of the distance between two marks. A burst starts this close to its mark, given the delay of the last one."""


@dataclass(frozen=True)
class Heard:
    """One burst that was found in a stream. Where receptions were combined, the figures are the clearest one's."""

    answer: Decoded
    """Empty, with confidence 0, if the burst could not be read."""
    sample: int
    """Where its first symbol lies in the stream."""
    snr_db: float | None = None
    """The estimate of Es/N0."""
    carrier_offset: float | None = None
    """As a share of the symbol rate."""
    error: str | None = None
    """Why the burst could not be read."""
    offset_hz: float | None = None
    """The carrier offset in Hz, where the sample rate is known."""
    inverted: bool = False
    """Whether its spectrum arrived mirrored, as by swapped I and Q or the other sideband."""
    modem: str | None = None
    system: System | None = field(default=None, repr=False, compare=False)
    """Whose message it is. It and `modem` are None for an unreadable burst."""


class _Burst(NamedTuple):
    modem: Modem
    reception: Reception


def listen(listeners: Listeners, capture: Capture, *repeats: Capture) -> Iterator[Heard]:
    """Find and decode the bursts. Each is yielded before the stream is read any further than its end.

    Args:
        listeners: A system or a modem, or several. A burst tells which it belongs to.
        capture: The samples.
        repeats: Further captures of the same transmission. All are then read to their ends first, and each burst
            is decoded from every capture in which it was found.
    """
    modems = _modems(listeners)
    if repeats:
        yield from _combined(modems, [capture, *repeats])
        return
    for bursts in _found(modems, capture):
        yield from map(_heard, bursts, _decoded([[burst] for burst in bursts]))


def searched(listeners: Listeners, capture: Capture) -> list[str]:
    """What `listen` looks for in this capture, and where: one phrase for each detector."""
    return [detector.searched for _, _, detector in _detectors(_modems(listeners), capture)]


def warm_up(modems: Sequence[Modem]) -> None:
    """Pass a short line through each modem, so that a live stream's first does not wait for models and compilers."""
    for modem in modems:
        with suppress(CannotCarry):  # A graph's system cannot send just any word.
            samples = modem.modulate(modem.transmit(["ready"])[0], modem.sample_rate)
            deque(listen(modem, Capture([samples], sample_rate=modem.sample_rate)), maxlen=0)


def _modems(listeners: Listeners) -> list[Modem]:
    """All the systems share one linear modem, so that the band is searched once."""
    given = listeners if isinstance(listeners, Sequence) else [listeners]
    require(given, "name a system or a modem to listen with")
    systems = [each for each in given if isinstance(each, System)]
    linear: list[Modem] = [LinearModem(systems[0], systems[1:])] if systems else []
    return linear + [each for each in given if not isinstance(each, System)]


def _detectors(modems: Sequence[Modem], capture: Capture) -> list[tuple[Modem, Band, Detector]]:
    refusals = []
    systems = [
        system
        for modem in modems
        for system in (modem.system, *(modem.others if isinstance(modem, LinearModem) else ()))
    ]
    for system in systems:
        try:
            check_maker(capture.name, capture.maker, system)
        except SemcomError as refusal:
            refusals.append(refusal)
    if len(refusals) == len(systems):
        raise refusals[0]
    detectors = [(modem, band, each) for modem in modems for band in capture.bands() for each in modem.detectors(band)]
    rate = f"{capture.sample_rate:,.10g} samples/s" if capture.sample_rate else "an unknown sample rate"
    require(
        detectors,
        f"{capture.name}: no signal can be searched for at {rate}; pass --sample-rate or --samples-per-symbol",
    )
    return detectors


def _found(modems: Sequence[Modem], capture: Capture) -> Iterator[list[_Burst]]:
    """The bursts that have ended, after each block of samples. Those that are marked but not found have an error."""
    detectors, marks = _detectors(modems, capture), _Marks(capture.marks, modems[0])
    recent: deque[tuple[Band, _Burst]] = deque(maxlen=16)
    apart = _SAME_BURST_SECONDS * (capture.sample_rate or 0)

    def merged(found: list[tuple[Band, _Burst]]) -> list[_Burst]:
        kept = []
        if len(capture.bands()) > 1:
            found.sort(key=lambda each: -_clarity(each[1]))
        for band, burst in found:
            others = (other for place, other in (*recent, *kept) if place != band and other.modem is burst.modem)
            if len(capture.bands()) == 1 or not any(
                abs(other.reception.sample - burst.reception.sample) < apart
                and (burst.reception.error or not other.reception.error)
                for other in others
            ):
                kept.append((band, burst))
        recent.extend(kept := sorted(kept, key=lambda each: each[1].reception.sample))
        return list(marks.with_missing(burst for _, burst in kept))

    for block in capture.checked():
        views = {band: capture.views(block, band) for band in capture.bands()}
        yield merged([(band, _Burst(modem, each)) for modem, band, d in detectors for each in d.feed(views[band])])
    yield merged([(band, _Burst(modem, each)) for modem, band, d in detectors for each in d.finish()]) + marks.rest()


class _Marks:
    """Follows the bursts that the metadata marks, to report those that are not found, in their places if it can."""

    def __init__(self, marks: Sequence[int], modem: Modem) -> None:
        self._marks, self._modem = [int(mark) for mark in marks], modem
        self._reported = self._delay = 0
        self._in_step = True
        """False once a burst has no mark, as when a channel has moved them. Only their number is then of use."""

    def with_missing(self, bursts: Iterable[_Burst]) -> Iterator[_Burst]:
        for burst in bursts:
            if self._in_step and (number := self._mark_at(burst.reception.sample)) is not None:
                yield from map(self._missing, self._marks[self._reported : number])
                self._reported, self._delay = number, burst.reception.sample - self._marks[number]
            else:
                self._in_step = False
            self._reported += 1
            yield burst

    def rest(self) -> list[_Burst]:
        return list(map(self._missing, self._marks[self._reported :]))

    def _mark_at(self, sample: int) -> int | None:
        for number in range(self._reported, len(self._marks)):
            pair = self._marks[number : number + 2] if number + 1 < len(self._marks) else self._marks[-2:]
            late, tolerance = sample - self._delay - self._marks[number], _MARK_TOLERANCE * (pair[-1] - pair[0])
            if late <= tolerance:
                return number if late >= -tolerance else None
        return None

    def _missing(self, mark: int) -> _Burst:
        cause = "it is too weak to be found, or the samples lack it"
        place = "" if self._in_step else "; its place among the lines is unknown"
        return _Burst(self._modem, Reception(mark, self._modem.system, error=cause + place))


def _decoded(groups: Sequence[Sequence[_Burst]]) -> list[Decoded]:
    """One answer for each group of receptions of a burst. Each modem decodes its own in one batch."""
    answers = [Decoded.lost(group[0].reception.error) for group in groups]
    for modem in {id(group[0].modem): group[0].modem for group in groups}.values():
        own = [i for i, group in enumerate(groups) if group[0].modem is modem and not group[0].reception.error]
        decoded = modem.decode([[each.reception for each in groups[i]] for i in own]) if own else []
        for i, answer in zip(own, decoded, strict=True):
            answers[i] = answer
    return answers


def _clarity(burst: _Burst) -> float:
    return -1e9 if burst.reception.error else burst.reception.snr_db or 0.0


def _heard(burst: _Burst, answer: Decoded) -> Heard:
    modem, found = burst
    if found.error:
        return Heard(answer, found.sample, error=found.error)
    snr_db, offset, offset_hz = (
        None if value is None else round(float(value), digits)
        for value, digits in [(found.snr_db, 1), (found.carrier_offset, 5), (found.offset_hz, 1)]
    )
    return Heard(
        answer, found.sample, snr_db, offset, answer.fault, offset_hz, found.inverted, modem.name, found.system
    )


def _combined(modems: Sequence[Modem], captures: Sequence[Capture]) -> Iterator[Heard]:
    groups: list[list[tuple[_Burst, Decoded]]] = []
    known: list[Sighting] = []
    timed = all(capture.sample_rate for capture in captures)
    for capture in captures:
        bursts = list(islice((burst for some in _found(modems, capture) for burst in some), MAX_BURSTS + 1))
        require(len(bursts) <= MAX_BURSTS, f"{capture.name}: over {MAX_BURSTS:,} bursts cannot be combined at once")
        read = list(zip(bursts, _decoded([[burst] for burst in bursts]), strict=True))
        unit = (capture.sample_rate if timed else capture.samples_per_symbol) or 1
        seen = [
            Sighting(
                found.sample / unit,
                None if found.error else (modem.name, id(found.system), found.shape),
                sure_text(answer),
            )
            for (modem, found), answer in read
        ]
        rows = align(known, seen)
        require(
            any(i is not None and j is not None for i, j in rows)
            or not all(any(each.text for each in side) for side in (known, seen)),
            f"{capture.name}: shares no burst with {captures[0].name}, so they are not receptions of one transmission",
        )
        groups = [([] if i is None else groups[i]) + ([] if j is None else [read[j]]) for i, j in rows]
        known = _merged_sightings(known, seen, rows)

    readable = [[each for each in group if not each[0].reception.error] or group[:1] for group in groups]
    several = [[burst for burst, _ in group] for group in readable if len(group) > 1]
    together = iter(_decoded(several))
    for group in readable:
        answer = reconcile([alone for _, alone in group], next(together)) if len(group) > 1 else group[0][1]
        yield _heard(max((burst for burst, _ in group), key=_clarity), answer)


def _merged_sightings(
    first: Sequence[Sighting], second: Sequence[Sighting], rows: Sequence[tuple[int | None, int | None]]
) -> list[Sighting]:
    """What two aligned captures know between them, on the first one's clock."""
    lag = next((second[j].time - first[i].time for i, j in rows if i is not None and j is not None), 0.0)
    merged = []
    for i, j in rows:
        sides = ([] if i is None else [first[i]]) + (
            [] if j is None else [second[j]._replace(time=second[j].time - lag)]
        )
        merged.append(Sighting(sides[0].time, sides[0].shape or sides[-1].shape, sides[0].text or sides[-1].text))
    return merged
