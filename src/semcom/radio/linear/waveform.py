"""From bursts to samples that a radio can play."""

import math
import sys
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from semcom.errors import require
from semcom.files import replacing
from semcom.link.system import System
from semcom.radio import audio
from semcom.radio.capture import raw_type
from semcom.radio.linear.frame import Frames, guard
from semcom.radio.linear.pulse import ROLL_OFF, TAIL, shape
from semcom.radio.recording import MAX_BURST_SAMPLES, describe, write_recording
from semcom.radio.samples import encode

PEAK = 0.9
"""Of full scale, which leaves room for the peaks between samples."""
SYMBOL_RATE = 10_000.0
_MAX_SAMPLES_PER_SYMBOL = 1024


@dataclass(frozen=True)
class Waveform:
    """What a radio engineer needs to know of the samples that were written."""

    symbols: int
    """With preambles, headers and pilots."""
    samples: int
    sample_rate: float
    symbol_rate: float
    carrier_hz: float
    peak_to_average_db: float
    """Of the envelope, while a burst is on."""

    @property
    def bandwidth_hz(self) -> float:
        return (1 + ROLL_OFF) * self.symbol_rate

    def __str__(self) -> str:
        return (
            f"{self.samples / self.sample_rate:,.2f} s at a sample rate of {self.sample_rate:,.10g} Hz and "
            f"{self.symbol_rate:,.10g} symbols/s; occupied bandwidth {self.bandwidth_hz:,.10g} Hz around "
            f"{self.carrier_hz:,g} Hz; peak-to-average ratio {self.peak_to_average_db:.1f} dB, with the peak at {PEAK}"
        )


def modulate(system: System, bursts: Iterable[Tensor], samples_per_symbol: int) -> Iterator[NDArray[np.complex64]]:
    """Each burst framed and shaped, with the silence after it. While a burst is on, its samples have power 1."""
    frames = Frames(system)
    return (_samples(frames.wrap(burst.numpy(force=True)), samples_per_symbol) for burst in bursts)


def _samples(frame: NDArray[np.complex64], samples_per_symbol: int) -> NDArray[np.complex64]:
    require(
        isinstance(samples_per_symbol, int) and 2 <= samples_per_symbol <= _MAX_SAMPLES_PER_SYMBOL,
        f"a waveform takes from 2 to {_MAX_SAMPLES_PER_SYMBOL:,} samples a symbol, not {samples_per_symbol}",
    )
    count = (len(frame) + 2 * TAIL + guard(len(frame))) * samples_per_symbol
    require(count <= MAX_BURST_SAMPLES, f"a line takes {count:,} samples, over {MAX_BURST_SAMPLES:,}; split it")
    return shape(np.pad(frame, (0, guard(len(frame)))), samples_per_symbol)


def symbol_energy(parts: Iterable[Tensor], samples_per_symbol: float) -> float:
    """The mean energy of a symbol in what `modulate` made, at whatever scale."""
    energy = symbols = 0.0
    for part in parts:
        energy += float(part.abs().double().square().sum())
        periods = len(part) / samples_per_symbol
        symbols += periods - 2 * TAIL - guard(int(periods))
    return energy / max(symbols, 1)


def write_waveform(
    name: str | Path,
    system: System,
    bursts: Iterable[Tensor],
    samples_per_symbol: int = 4,
    symbol_rate: float = SYMBOL_RATE,
) -> Waveform:
    """Write SigMF; or audio, whose rates are fixed, if the name ends in .wav; or raw samples for .cf32 and `-`.

    One gain serves all bursts, so none is written until the highest peak is known.
    """
    require(0 < symbol_rate < math.inf, f"the symbol rate must be above 0, not {symbol_rate}")
    raw = raw_type(name)
    require(raw in (None, "cf32"), f"{name}: raw samples are written only as floats; end the name in .cf32")
    if is_audio := audio.is_audio(name):
        samples_per_symbol, symbol_rate = audio.SAMPLE_RATE // audio.SYMBOL_RATE, audio.SYMBOL_RATE
    frames, sample_rate = Frames(system), samples_per_symbol * symbol_rate
    count = symbols = samples = 0
    peak = energy = 0.0
    with tempfile.TemporaryFile() as spool:
        for burst in bursts:
            np.save(spool, frame := frames.wrap(burst.numpy(force=True)))
            power = np.abs(_samples(frame, samples_per_symbol)) ** 2
            count, symbols, samples = count + 1, symbols + len(frame), samples + len(power)
            peak, energy = max(peak, float(power.max())), energy + float(power.sum())
        require(count, f"{name}: there are no bursts to write")
        spool.seek(0)
        parts = (_samples(np.load(spool), samples_per_symbol) * (PEAK / math.sqrt(peak)) for _ in range(count))
        if is_audio:
            audio.write_audio(Path(name), parts, samples := samples + 2 * audio.LEAD_SAMPLES)
        elif str(name) == "-":
            require(not sys.stdout.isatty(), "standard output is a terminal; pipe the samples on, or name a file")
            sys.stdout.buffer.writelines(map(encode, parts))
        elif raw:
            with replacing(Path(name)) as draft, draft.open("wb") as file:
                file.writelines(map(encode, parts))
        else:
            maker = describe(system) | {"samples_per_symbol": samples_per_symbol}
            write_recording(name, map(torch.from_numpy, parts), maker, sample_rate)
    ratio = 10 * math.log10(peak * symbols * samples_per_symbol / energy)
    return Waveform(symbols, samples, sample_rate, symbol_rate, audio.CARRIER_HZ * is_audio, ratio)
