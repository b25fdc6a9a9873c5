"""From a stream of samples to messages."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import torch

from semcom.link.simulation import receive
from semcom.link.system import Decoded, Observation, System
from semcom.radio.capture import Capture
from semcom.radio.linear.detection import Detector, Found
from semcom.radio.linear.pulse import TAIL
from semcom.radio.recording import check_maker


@dataclass(frozen=True)
class Heard:
    """One burst that was found in a stream."""

    answer: Decoded
    """Empty, with confidence 0, if the burst could not be read."""
    sample: int
    """Where its first symbol lies in the stream."""
    snr_db: float | None = None
    """Es/N0, as estimated from the known symbols."""
    carrier_offset: float | None = None
    """As a share of the symbol rate."""
    error: str | None = None
    """Why the burst could not be read."""


def listen(system: System, capture: Capture) -> Iterator[Heard]:
    """Find and decode the bursts. Each is yielded before the stream is read any further than its end."""
    check_maker(capture.name, capture.maker, system)
    waiting: list[Found] = []
    for found in _with_marked(Detector(system, capture.checked(), capture.samples_per_symbol), capture):
        if found:
            waiting.append(found)
        else:
            yield from _decoded(system, waiting)
            waiting = []
    yield from _decoded(system, waiting)


def _with_marked(frames: Iterable[Found | None], capture: Capture) -> Iterator[Found | None]:
    """Add the marked bursts that were not found. Marks are trusted only as long as every found burst has one."""
    symbol = capture.samples_per_symbol
    marked = deque(Found(round(mark + TAIL * symbol), None, "it is too weak to be found") for mark in capture.marks)
    for found in frames:
        if found:
            passed = []
            while marked and marked[0].sample < found.sample + 2 * symbol:
                passed.append(marked.popleft())
            if passed and passed[-1].sample > found.sample - 2 * symbol:
                yield from passed[:-1]
            else:
                marked.clear()
        yield found
    yield from marked


def _decoded(system: System, frames: list[Found]) -> Iterator[Heard]:
    observations = [Observation(torch.from_numpy(burst.symbols)) for _, burst, _ in frames if burst]
    answers = iter(receive(system, observations) if observations else [])
    for sample, burst, fault in frames:
        if burst:
            yield Heard(next(answers), sample, round(burst.snr_db, 1), round(burst.carrier_offset, 5))
        else:
            yield Heard(Decoded("", 0.0), sample, error=fault)
