"""From streams of samples to messages, with any number of modems listening."""

from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain, islice

from semcom.errors import CannotCarry, SemcomError, require
from semcom.link.system import Decoded, System
from semcom.radio.capture import Capture
from semcom.radio.combining import MAX_BURSTS, Sighting, align, contradict, merged, reconcile, sure_text
from semcom.radio.finding import Finder, Found
from semcom.radio.linear.modem import SYMBOL_RATE, LinearModem
from semcom.radio.modem import Modem
from semcom.radio.recording import check_maker

Listeners = System | Modem | Sequence[System | Modem]
"""A system stands for the linear modem with its symbols."""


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


def listen(system: Listeners, capture: Capture, *repeats: Capture) -> Iterator[Heard]:
    """Find and decode the bursts. Each is yielded before the stream is read any further than its end.

    Args:
        system: A system or a modem, or several. A burst tells which it belongs to.
        capture: The samples.
        repeats: Further captures of the same transmission. All are then read to their ends first, and each burst
            is decoded from every capture in which it was found.
    """
    modems = _modems(system)
    if repeats:
        yield from _combined(modems, [capture, *repeats])
        return
    for bursts in _finder(modems, capture):
        yield from map(_heard, bursts, _decoded([[burst] for burst in bursts]), strict=True)


def searched(system: Listeners, capture: Capture) -> list[str]:
    """What `listen` looks for in this capture, and where: one phrase for each detector."""
    return [detector.searched for _, _, detector in _finder(_modems(system), capture).detectors]


def warm_up(modems: Sequence[Modem]) -> None:
    """Pass a short line through each modem, so that a live stream's first does not wait for models and compilers."""
    for modem in modems:
        with suppress(CannotCarry):  # A graph's system cannot send just any word.
            samples = modem.modulate(modem.transmit(["ready"])[0], modem.sample_rate)
            deque(listen(modem, Capture([samples], sample_rate=modem.sample_rate)), maxlen=0)


def _modems(system: Listeners) -> list[Modem]:
    """All the systems share one linear modem, so that the band is searched once."""
    given = system if isinstance(system, Sequence) else [system]
    require(given, "name a system or a modem to listen with")
    systems = [each for each in given if isinstance(each, System)]
    linear: list[Modem] = [LinearModem(systems[0], systems[1:])] if systems else []
    return linear + [each for each in given if not isinstance(each, System)]


def _finder(modems: Sequence[Modem], capture: Capture, earlier: Finder | None = None) -> Finder:
    """It is refused if the capture's metadata names a system that none of the modems listens for."""
    systems = [modem.system for modem in modems]
    systems += [other for modem in modems if isinstance(modem, LinearModem) for other in modem.others]
    refusals = []
    for system in systems:
        try:
            check_maker(capture.name, capture.maker, system)
            return Finder(modems, capture, earlier)
        except SemcomError as refusal:
            refusals.append(refusal)
    raise refusals[0]


def _decoded(groups: Sequence[Sequence[Found]]) -> list[Decoded]:
    """One answer for each group of receptions of a burst. Each modem decodes its own in one batch."""
    answers = [Decoded.lost(group[0].reception.error) for group in groups]
    for modem in {id(group[0].modem): group[0].modem for group in groups}.values():
        own = [i for i, group in enumerate(groups) if group[0].modem is modem and not group[0].reception.error]
        decoded = modem.decode([[each.reception for each in groups[i]] for i in own]) if own else []
        for i, answer in zip(own, decoded, strict=True):
            answers[i] = answer
    return answers


def _heard(burst: Found, answer: Decoded) -> Heard:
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
    """Decode each capture alone, align it with those before it, and then decode each burst's receptions together."""
    groups: list[list[tuple[Found, Decoded]]] = []
    known: list[Sighting] = []
    finder, timed = None, all(capture.sample_rate for capture in captures)
    for capture in captures:
        finder = _finder(modems, capture, finder)
        bursts = list(islice(chain.from_iterable(finder), MAX_BURSTS + 1))
        require(len(bursts) <= MAX_BURSTS, f"{capture.name}: over {MAX_BURSTS:,} bursts cannot be combined at once")
        read = list(zip(bursts, _decoded([[burst] for burst in bursts]), strict=True))
        rate = (capture.sample_rate if timed else SYMBOL_RATE * (capture.samples_per_symbol or 1)) or 1
        seen = [_sighting(burst, answer, rate) for burst, answer in read]
        rows = align(known, seen)
        require(
            not contradict(known, seen, rows),
            f"{capture.name}: differs from {captures[0].name}, so they are not receptions of one transmission",
        )
        groups = [([] if i is None else groups[i]) + ([] if j is None else [read[j]]) for i, j in rows]
        known = merged(known, seen, rows)

    readable = [[each for each in group if not each[0].reception.error] or group[:1] for group in groups]
    together = iter(_decoded([[burst for burst, _ in group] for group in readable if len(group) > 1]))
    for group in readable:
        answer = reconcile([alone for _, alone in group], next(together)) if len(group) > 1 else group[0][1]
        yield _heard(max((burst for burst, _ in group), key=lambda burst: burst.clarity), answer)


def _sighting(burst: Found, answer: Decoded, sample_rate: float) -> Sighting:
    modem, found = burst
    shape = None if found.error else (modem.name, id(found.system), found.shape)
    return Sighting(found.sample / sample_rate, shape, sure_text(answer))
