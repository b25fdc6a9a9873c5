"""From bursts to samples that a radio can play, with any modem."""

import math
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from semcom.errors import require
from semcom.files import replacing
from semcom.link.system import System
from semcom.radio import audio
from semcom.radio.linear.modem import SOUND_SYMBOL_RATE, SYMBOL_RATE, LinearModem
from semcom.radio.modem import Modem
from semcom.radio.recording import describe, write_recording
from semcom.radio.samples import encode, raw_type
from semcom.radio.sigmf import recording_paths
from semcom.radio.tuner import oscillator

PEAK = 0.9
"""Of full scale, which leaves room for the peaks between samples."""


@dataclass(frozen=True)
class Waveform:
    """What a radio engineer needs to know of the samples that were written. Rates and frequencies are in Hz."""

    symbols: int
    """With all that frames them."""
    samples: int
    sample_rate: float
    symbol_rate: float
    carrier_hz: float
    peak_to_average_db: float
    """Of the envelope, while a burst is on."""
    bandwidth_hz: float

    def __str__(self) -> str:
        return (
            f"{self.samples / self.sample_rate:,.2f} s at a sample rate of {self.sample_rate:,.10g} Hz and "
            f"{self.symbol_rate:,.6g} symbols/s; occupied bandwidth {self.bandwidth_hz:,.10g} Hz around "
            f"{self.carrier_hz:,g} Hz; peak-to-average ratio {self.peak_to_average_db:.1f} dB, with the peak at {PEAK}"
        )


class Spool:
    """Arrays in a temporary file, for work that needs two passes but little memory. `spooled` makes one."""

    def __init__(self, file: IO[bytes], layouts: list[tuple[tuple[int, ...], np.dtype]]) -> None:
        self._file, self._layouts, self.count = file, layouts, len(layouts)

    def __iter__(self) -> Iterator[NDArray]:
        self._file.seek(0)
        for shape, kind in self._layouts:
            data = bytearray(self._file.read(math.prod(shape) * kind.itemsize))
            yield np.frombuffer(data, kind).reshape(shape)


@contextmanager
def spooled(arrays: Iterable[NDArray]) -> Iterator[Spool]:
    """The arrays, which can now be gone through again and again, one pass at a time."""
    with tempfile.TemporaryFile() as file:
        layouts = []  # These stay in memory, since parsing a header for each short burst would take most of the time.
        for array in arrays:
            layouts.append((array.shape, array.dtype))
            file.write(array.tobytes())
        yield Spool(file, layouts)


def modulate(
    system: System | Modem, bursts: Iterable[Tensor | NDArray], samples_per_symbol: int | None = None
) -> Iterator[NDArray[np.complex64]]:
    """Each burst as complex samples around 0 Hz, of power 1 while it is on, with the silence after it.

    Args:
        system: A modem; or a system, whose symbols then go on the linear modem.
        bursts: From the modem's `transmit`; or for a system, from `semcom.transmit`.
        samples_per_symbol: For a system. The default is 4. A modem has its own `sample_rate`.
    """
    modem = _modem(system, samples_per_symbol, None)
    return (modem.modulate(burst, modem.sample_rate) for burst in map(_array, bursts))


def write_waveform(
    name: str | Path,
    system: System | Modem,
    bursts: Iterable[Tensor | NDArray],
    samples_per_symbol: int | None = None,
    symbol_rate: float | None = None,
    sample_rate: float | None = None,
) -> Waveform:
    """Write bursts whole or not at all. One gain serves them all, and puts the highest peak at 0.9 of full scale.

    Args:
        name: One that ends in .wav gives sound; .cf32, or `-` for standard output, raw IQ; any other, SigMF.
        system, bursts: As for `modulate`.
        samples_per_symbol, symbol_rate: For a system's IQ samples. The defaults are 4, and 10,000 a second.
            Its sound always has 1,600 symbols a second.
        sample_rate: In Hz, in place of the usual one: 48,000 for sound, and the modem's own for IQ.
    """
    sound = audio.is_wav(name)
    if sound and isinstance(system, System):
        samples_per_symbol, symbol_rate = None, SOUND_SYMBOL_RATE
    modem = _modem(system, samples_per_symbol, symbol_rate)
    rate = (audio.SAMPLE_RATE if sound else modem.sample_rate) if sample_rate is None else sample_rate
    carrier_hz = modem.carrier_hz if sound else 0.0
    require(
        carrier_hz > modem.bandwidth_hz / 2 or not sound, f"{name}: {modem.bandwidth_hz:,g} Hz is too wide for sound"
    )
    least = 2 * carrier_hz + modem.bandwidth_hz
    require(least <= rate < math.inf, f"the sample rate must be at least {least:,g} Hz for this signal, not {rate:g}")
    check_writable(name)
    symbols = samples = 0
    peak = energy = 0.0
    with spooled(map(_array, bursts)) as spool:
        require(spool.count, f"{name}: there are no bursts to write")
        for burst in spool:
            power = np.abs(modem.modulate(burst, rate)) ** 2
            symbols, samples = symbols + modem.symbols(burst), samples + len(power)
            peak, energy = max(peak, float(power.max())), energy + float(power.sum())
        parts = (modem.modulate(burst, rate) * (PEAK / math.sqrt(peak)) for burst in spool)
        if sound:
            lead = round(modem.lead_seconds * rate)
            audio.write_wav(Path(name), _as_sound(parts, carrier_hz / rate, lead), rate, samples := samples + 2 * lead)
        else:
            marker: dict[str, Any] = {"modem": modem.name}
            if isinstance(modem, LinearModem):
                marker = {"samples_per_symbol": round(rate / modem.symbol_rate)}
            write_iq(name, parts, describe(modem.system) | marker, rate)
    ratio = max(0.0, 10 * math.log10(peak * symbols * rate / modem.symbol_rate / energy))
    return Waveform(symbols, samples, rate, modem.symbol_rate, carrier_hz, ratio, modem.bandwidth_hz)


def files_written(name: str | Path) -> list[Path]:
    """The files that an output of this name consists of."""
    return [Path(name)] if raw_type(name) or audio.is_wav(name) else list(recording_paths(name))


def check_writable(name: str | Path) -> None:
    """Refuse a name that promises samples of another kind than would be written."""
    require(raw_type(name) in (None, "cf32"), f"{name}: raw samples are written only as floats; end the name in .cf32")
    require(
        str(name) != "-" or not sys.stdout.isatty(),
        "standard output is a terminal; pipe the samples on, or name a file",
    )


def write_iq(
    name: str | Path,
    parts: Iterable[NDArray],
    maker: Mapping[str, Any],
    sample_rate: float | None,
    annotate: bool = True,
) -> None:
    """Write complex samples: raw if the name says so, or else as `write_recording` does."""
    if str(name) == "-":
        sys.stdout.buffer.writelines(map(encode, parts))
    elif raw_type(name):
        with replacing(Path(name)) as draft, draft.open("wb") as file:
            file.writelines(map(encode, parts))
    else:
        write_recording(name, map(torch.from_numpy, parts), maker, sample_rate, annotate)


def _modem(system: System | Modem, samples_per_symbol: int | None, symbol_rate: float | None) -> Modem:
    if isinstance(system, System):
        count = 4 if samples_per_symbol is None else samples_per_symbol
        return LinearModem(system, (), count, SYMBOL_RATE if symbol_rate is None else symbol_rate)
    require(
        samples_per_symbol is symbol_rate is None, "a modem has its own symbol rate; only its sample_rate can be set"
    )
    return system


def _array(burst: Tensor | NDArray) -> NDArray:
    return burst.numpy(force=True) if isinstance(burst, Tensor) else burst


def _as_sound(parts: Iterable[NDArray[np.complex64]], carrier: float, lead: int) -> Iterator[NDArray[np.float32]]:
    """Re(x exp(2πj f n)) for a carrier f in cycles a sample, between two silences of `lead` samples."""
    yield np.zeros(first := lead, np.float32)
    for part in parts:
        yield (part * oscillator(carrier, first, len(part))).real
        first += len(part)
    yield np.zeros(lead, np.float32)
