"""Opening a stream of samples: SigMF, a raw file, WAV, or a pipe."""

import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from semcom.errors import SemcomError, require
from semcom.files import display_name
from semcom.radio import audio
from semcom.radio.recording import read_metadata, recording_paths
from semcom.radio.samples import SampleType

_RAW_ENDINGS = {
    **dict.fromkeys((".cf32", ".fc32", ".cfile"), "cf32"),
    **dict.fromkeys((".ci16", ".cs16", ".sc16"), "ci16"),
    **dict.fromkeys((".ci8", ".cs8"), "ci8"),
    ".cu8": "cu8",
}
_MAX_SAMPLES_PER_SYMBOL = 10_000
_BLOCK = 1 << 18


@dataclass(frozen=True)
class Capture:
    """Samples with unknown timing, which arrive a block at a time."""

    blocks: Iterable[NDArray]
    """Complex, (samples,); or (views, samples), as for the channels of a stereo file."""
    samples_per_symbol: float
    name: str = "the capture"
    maker: Mapping[str, Any] = field(default_factory=dict)
    """What its metadata says of the system that made it."""
    marks: Sequence[int] = ()
    """Where its metadata says that bursts start, so that one too weak to be found can be reported."""

    def __post_init__(self) -> None:
        require(
            isinstance(self.samples_per_symbol, int | float)
            and 2 <= self.samples_per_symbol <= _MAX_SAMPLES_PER_SYMBOL,
            f"{self.name}: needs from 2 to {_MAX_SAMPLES_PER_SYMBOL:,} samples a symbol, not {self.samples_per_symbol}",
        )

    def checked(self) -> Iterator[NDArray]:
        """The blocks as (views, samples), up to the first sample that is not a number."""
        count = 0
        for block in map(np.atleast_2d, self.blocks):
            if not (finite := np.isfinite(block).all(0)).all():
                raise SemcomError(
                    f"{self.name}: sample {count + finite.argmin():,} is NaN or infinite; "
                    "if the samples are not floats, name their type with --format"
                )
            for start in range(0, block.shape[1], _BLOCK):
                yield block[:, start : start + _BLOCK]
            count += block.shape[1]


def raw_type(name: str | Path) -> str | None:
    """The type of raw samples that a name stands for, if any."""
    return "cf32" if str(name) == "-" else _RAW_ENDINGS.get(Path(name).suffix.lower())


def _is_sigmf(name: str | Path) -> bool:
    """Whether there is metadata to go by, or else nothing at all."""
    own_ending = raw_type(name) or audio.is_audio(name)
    return not own_ending and (recording_paths(name)[1].exists() or not Path(name).exists() or Path(name).is_dir())


def is_waveform(name: str | Path) -> bool:
    """Whether `name` is anything but a recording with one sample a symbol."""
    return not _is_sigmf(name) or read_metadata(name).maker.get("samples_per_symbol", 1) != 1


def read_capture(name: str | Path, samples_per_symbol: float | None = None, format: str | None = None) -> Capture:
    """Open SigMF, WAV, a raw file or a named pipe. `-` is standard input.

    `format` is wav, or the type of raw samples, such as cf32, ci16 or cu8. By default the name's ending tells.
    Failing that it is cf32, or for standard input without `samples_per_symbol`, wav.
    """
    shown = display_name(name)
    if format == "wav" or (not format and (audio.is_audio(name) or (str(name) == "-" and not samples_per_symbol))):

        def capture() -> Capture:
            blocks, rate = audio.read_audio(name)
            return Capture(blocks, rate / audio.SYMBOL_RATE, shown)

        return _checked_first(Path(name), capture)
    marks: list[int] = []
    if not format and _is_sigmf(name):
        path, kind, maker, _, content = read_metadata(name)
        marks = _marks(content, path.stat().st_size // kind.size) if "samples_per_symbol" in maker else []
    else:
        path, kind, maker = Path(name), SampleType.named(format or raw_type(name) or "cf32", shown), {}
    count = samples_per_symbol or maker.get("samples_per_symbol")
    if count is None:
        raise SemcomError(f"{shown}: no SigMF metadata gives its rate; pass --samples-per-symbol")
    return _checked_first(path, lambda: Capture(_raw_blocks(path, kind), count, display_name(path), maker, marks))


def _marks(content: Mapping[str, Any], samples: int) -> list[int]:
    """The annotations' starts, if they still end where the samples do."""
    match content.get("annotations"):
        case [*others, {"core:sample_start": int(start), "core:sample_count": int(count)}] if start + count == samples:
            starts = [other.get("core:sample_start") for other in others if isinstance(other, dict)]
            return [*(each for each in starts if isinstance(each, int)), start]
    return []


def _checked_first(path: Path, capture: Callable[[], Capture]) -> Capture:
    """A file is read through once, so that damage is found before any line is printed. A pipe cannot be."""
    if str(path) != "-" and path.is_file():
        deque(capture().checked(), maxlen=0)
    return capture()


def _raw_blocks(path: Path, kind: SampleType) -> Iterator[NDArray[np.complex64]]:
    """Whatever has arrived, at once. A last sample that is not whole is dropped."""
    with open(sys.stdin.fileno() if str(path) == "-" else path, "rb", 0, closefd=str(path) != "-") as file:
        data = file.read(_BLOCK * kind.size)
        require(data[:4] + data[8:12] != b"RIFFWAVE", f"{display_name(path)}: is WAV audio; pass --format wav")
        while data:
            whole = len(data) - len(data) % kind.size
            yield kind.decode(data[:whole])
            data = data[whole:] + more if (more := file.read(_BLOCK * kind.size)) else b""
