"""The linear modem behind the interface that all modems share."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from numpy.typing import NDArray

from semcom.errors import require
from semcom.link.simulation import receive, transmit
from semcom.link.system import Decoded, Observation, System
from semcom.radio.linear.detection import FrameFinder
from semcom.radio.linear.frame import Frames, guard
from semcom.radio.linear.header import Headers
from semcom.radio.linear.pulse import BANDWIDTH, TAIL, shape
from semcom.radio.linear.reader import Frame
from semcom.radio.modem import MAX_BURST_SAMPLES, MAX_SAMPLES_PER_SYMBOL, Band, Detector, Reception
from semcom.radio.tuner import Tuner

SYMBOL_RATE = 10_000.0
"""Symbols a second of IQ samples, unless another rate is asked for."""
SOUND_SYMBOL_RATE = SOUND_CARRIER_HZ = 1600.0
_SOUND_REACH_HZ = 400.0
"""How far from its carrier sound is searched: 200 Hz of mistuning, and as much again for a mirrored voice band."""
_MAX_WRITTEN_SAMPLES_PER_SYMBOL = 1024


@dataclass(frozen=True)
class LinearModem:
    """Any system's complex symbols on a single carrier. `Modem` describes the methods.

    Args:
        system: Whose symbols it sends, and listens for first.
        others: Further systems to listen for. A frame's header tells whose it is.
        samples_per_symbol, symbol_rate: Of the IQ samples that it writes.
    """

    system: System
    others: Sequence[System] = ()
    samples_per_symbol: int = 4
    symbol_rate: float = SYMBOL_RATE

    name = "linear"
    carrier_hz = SOUND_CARRIER_HZ
    lead_seconds = 0.25

    def __post_init__(self) -> None:
        require(0 < self.symbol_rate < math.inf, f"the symbol rate must be above 0, not {self.symbol_rate}")
        _whole(self.samples_per_symbol)

    @property
    def bandwidth_hz(self) -> float:
        return BANDWIDTH * self.symbol_rate

    @property
    def sample_rate(self) -> float:
        return self.samples_per_symbol * self.symbol_rate

    @cached_property
    def _frames(self) -> Frames:
        return Frames(self.system)

    @cached_property
    def _headers(self) -> Headers:
        return Headers((self.system, *self.others))

    def transmit(self, messages: Sequence[str]) -> list[NDArray[np.complex64]]:
        return [burst.numpy() for burst in transmit(self.system, messages)]

    def symbols(self, burst: NDArray) -> int:
        return len(self._frames.layout(len(burst)).known)

    def modulate(self, burst: NDArray, sample_rate: float) -> NDArray[np.complex64]:
        frame, samples_per_symbol = self._frames.wrap(burst), _whole(sample_rate / self.symbol_rate)
        count = (len(frame) + 2 * TAIL + guard(len(frame))) * samples_per_symbol
        require(count <= MAX_BURST_SAMPLES, f"a line takes {count:,} samples, over {MAX_BURST_SAMPLES:,}; split it")
        return shape(np.pad(frame, (0, guard(len(frame)))), samples_per_symbol)

    def detectors(self, band: Band, earlier: Sequence[Detector] = ()) -> list[LinearDetector]:
        """IQ of which only the sample rate is known is searched at both rates that `send` uses by default."""
        if band.sound and band.sample_rate:
            counts = [band.sample_rate / SOUND_SYMBOL_RATE]
        elif band.samples_per_symbol:
            counts = [band.samples_per_symbol]
        else:
            counts = [(band.sample_rate or 0) / rate for rate in dict.fromkeys([self.symbol_rate, SOUND_SYMBOL_RATE])]
        return [LinearDetector(self._headers, band, count) for count in counts if 2 <= count <= MAX_SAMPLES_PER_SYMBOL]

    def decode(self, bursts: Sequence[Sequence[Reception]]) -> list[Decoded]:
        answers: dict[int, Decoded] = {}
        for system in (self.system, *self.others):
            if own := {i: each for i, each in enumerate(bursts) if each[0].system is system}:
                observations = [
                    Observation(first.soft, repeats=tuple(Observation(each.soft) for each in rest))
                    for first, *rest in own.values()
                ]
                answers.update(zip(own, receive(system, observations), strict=True))
        return [answers[i] for i in range(len(bursts))]


def _whole(samples_per_symbol: float) -> int:
    require(
        2 <= samples_per_symbol <= _MAX_WRITTEN_SAMPLES_PER_SYMBOL
        and abs(samples_per_symbol - round(samples_per_symbol)) < 1e-9,
        f"a waveform takes a whole number from 2 to {_MAX_WRITTEN_SAMPLES_PER_SYMBOL:,} samples a symbol, "
        f"not {samples_per_symbol:g}",
    )
    return round(samples_per_symbol)


class LinearDetector:
    """Finds frames in one stream, at one symbol rate. Sound is first taken off its carrier."""

    def __init__(self, headers: Headers, band: Band, samples_per_symbol: float) -> None:
        self._systems, self._tuner = headers.systems, None
        self._symbol_rate = band.sample_rate and band.sample_rate / samples_per_symbol
        names = ", ".join(system.name for system in headers.systems)
        rate = (
            f"{self._symbol_rate:,.6g} symbols/s" if self._symbol_rate else f"{samples_per_symbol:g} samples a symbol"
        )
        where, reach = "anywhere in the IQ band", samples_per_symbol / 2
        if band.sound and band.sample_rate:
            edge_hz = BANDWIDTH / 2 * SOUND_SYMBOL_RATE + _SOUND_REACH_HZ
            self._tuner = Tuner(band.sample_rate, SOUND_CARRIER_HZ, 3 * SOUND_SYMBOL_RATE, edge_hz)
            where = f"as sound within {_SOUND_REACH_HZ:g} Hz of {SOUND_CARRIER_HZ:,g} Hz"
            samples_per_symbol, reach = samples_per_symbol / self._tuner.step, _SOUND_REACH_HZ / SOUND_SYMBOL_RATE
        self._finder = FrameFinder(headers, samples_per_symbol, reach)
        self.searched = f"the linear modem ({names}) at {rate}, {where}, in either sideband"

    def feed(self, block: NDArray) -> list[Reception]:
        return list(map(self._reception, self._finder.feed(self._tuner.feed(block) if self._tuner else block)))

    def finish(self) -> list[Reception]:
        last = self._finder.feed(self._tuner.finish()) if self._tuner else []
        return list(map(self._reception, last + self._finder.finish()))

    def _reception(self, frame: Frame) -> Reception:
        sample = round(frame.sample * (self._tuner.step if self._tuner else 1))
        system = self._systems[frame.word.sender if frame.word else 0]
        if not frame.burst:
            return Reception(sample, system, error=frame.fault)
        symbols, snr_db, offset = frame.burst
        offset_hz = self._symbol_rate and offset * self._symbol_rate
        soft = torch.from_numpy(symbols)
        return Reception(sample, system, soft, len(symbols), snr_db, offset, offset_hz, frame.tuning.inverted)
