"""The waveform as sound, in the band of a telephone or a voice radio."""

import os
import sys
import wave
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from semcom.errors import SemcomError, require
from semcom.files import display_name, replacing

SYMBOL_RATE = CARRIER_HZ = 1600
SAMPLE_RATE = 48_000
LEAD_SAMPLES = SAMPLE_RATE // 4
"""Silence before and after, for the time that a sound card takes to start and to drain."""
_MIN_RATE, _MAX_RATE = 6000, 768_000
_MAX_SAMPLES = (1 << 31) - (1 << 16)  # A WAV file holds under 4 GB.


def is_audio(name: str | Path) -> bool:
    return Path(name).suffix.lower() == ".wav"


def _carrier(first: int, count: int, rate: int) -> NDArray[np.complex128]:
    return np.exp(2j * np.pi * CARRIER_HZ / rate * np.arange(first % rate, first % rate + count))


def write_audio(path: Path, parts: Iterable[NDArray[np.complex64]], samples: int) -> None:
    """Put this many samples, at `SAMPLE_RATE`, on the carrier and into a 16-bit WAV file."""
    require(samples <= _MAX_SAMPLES, f"{path}: over the 12 hours that a WAV file holds; send fewer lines at a time")
    with replacing(path) as draft, wave.open(str(draft), "wb") as file:
        file.setparams((1, 2, SAMPLE_RATE, 0, "NONE", ""))
        file.writeframesraw(bytes(2 * LEAD_SAMPLES))
        for part in parts:
            sound = (part * _carrier(file.tell(), len(part), SAMPLE_RATE)).real
            file.writeframesraw(np.rint(32767 * sound).astype(np.int16).tobytes())
        file.writeframesraw(bytes(2 * LEAD_SAMPLES))


def read_audio(name: str | Path) -> tuple[Iterator[NDArray[np.complex128]], int]:
    """Blocks that are taken off the carrier, and their sample rate. The views are each channel, and their mean."""
    import soundfile

    source = os.dup(sys.stdin.fileno()) if str(name) == "-" else os.fspath(name)
    require(str(name) == "-" or Path(name).exists(), f"{name}: No such file or directory")
    try:
        file = soundfile.SoundFile(source)
    except soundfile.LibsndfileError as error:
        raise SemcomError(f"{display_name(name)}: not WAV audio ({error.error_string.rstrip('.')})") from None
    rate = file.samplerate
    require(_MIN_RATE <= rate <= _MAX_RATE, f"{display_name(name)}: {rate:,} samples/s is not from 6,000 to 768,000")

    def blocks() -> Iterator[NDArray[np.complex128]]:
        first, size = 0, 1 << 18 if file.seekable() else rate // 20
        with file:
            while len(sound := file.read(size, always_2d=True)):
                views = np.vstack([sound.T, sound.mean(1)]) if file.channels > 1 else sound.T
                yield views * _carrier(first, len(sound), rate).conj()
                first += len(sound)

    return blocks(), rate
