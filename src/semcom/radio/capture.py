"""Opening a stream of samples: SigMF, a raw file, a sound file, or a pipe."""

import math
import re
import struct
import zlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from semcom.errors import SemcomError, require
from semcom.radio import audio
from semcom.radio.modem import MAX_SAMPLES_PER_SYMBOL, Band
from semcom.radio.samples import SampleType, rate_in_name, raw_type
from semcom.radio.sigmf import Metadata, archive_path, read_metadata, recording_paths
from semcom.radio.streams import ByteStream, is_live, whole_samples

_BLOCK = 1 << 18
_UNREADABLE = {
    rb"....ftyp": "an MP4 or M4A file; convert it to WAV",
    rb"\x1a\x45\xdf\xa3": "a WebM or Matroska file; convert it to WAV",
    rb"#!AMR": "an AMR file; convert it to WAV",
    rb"\x1f\x8b\x08[\x00\x08]|PK\x03\x04|\xfd7zXZ\x00|\x28\xb5\x2f\xfd": "compressed; unpack it first",
    rb"\x93NUMPY": "a NumPy file; write its array with tofile, or pass it to semcom.Capture",
}
"""Files that people bring, by their first bytes, which would otherwise be taken for raw samples."""
_TOLERATED_SECONDS = 0.05
"""A WAV file may be this much shorter than its header says, since sox estimates the length of what it pipes."""


@dataclass(frozen=True)
class Capture:
    """Samples with unknown timing, which arrive a block at a time. It needs a rate: either of the two."""

    blocks: Iterable[NDArray]
    """Each is (samples,), or (channels, samples). They are complex IQ, unless `sound` is set."""
    samples_per_symbol: float | None = None
    """Of the linear modem in IQ. It need not be whole. Without it, the usual symbol rates are searched."""
    name: str = "the capture"
    maker: Mapping[str, Any] = field(default_factory=dict)
    """What its metadata says of the system that made it."""
    marks: Sequence[int] = ()
    """Where its metadata says that bursts start, so that one that is not found can be reported."""
    sample_rate: float | None = None
    """In Hz. Sound and the tone modem need it."""
    sound: bool = False
    """The samples are real. Two channels are searched as stereo sound, and also as I and Q."""
    channels: int = 1
    """Of sound."""
    damage: str | None = None
    """What is missing from a file that can be read in part."""
    marks_moved: bool = False
    """The samples outlast the marked bursts, as after a delay. Then only the number of the marks can be trusted."""

    def __post_init__(self) -> None:
        count, rate = self.samples_per_symbol, self.sample_rate
        require(
            count is None or (isinstance(count, Real) and 2 <= count <= MAX_SAMPLES_PER_SYMBOL),
            f"{self.name}: needs from 2 to {MAX_SAMPLES_PER_SYMBOL:,} samples a symbol, not {count}",
        )
        require(
            rate is None or (isinstance(rate, Real) and 0 < rate < math.inf),
            f"{self.name}: the sample rate must be above 0, not {rate}",
        )
        wanted = "--sample-rate" if self.sound else "--samples-per-symbol or --sample-rate"
        require(rate or (count and not self.sound), f"{self.name}: nothing gives its rate; pass {wanted}")
        require(self.bands(), f"{self.name}: {rate or 0:,.10g} samples/s is not from 6,000 to 768,000")

    def bands(self) -> list[Band]:
        """Each way in which the samples may hold a signal."""
        audible = self.sound and audio.MIN_RATE <= (self.sample_rate or 0) <= audio.MAX_RATE
        iq = not self.sound or self.channels == 2
        return [Band(self.sample_rate, True)] * audible + [Band(self.sample_rate, False, self.samples_per_symbol)] * iq

    def views(self, block: NDArray, band: Band) -> NDArray:
        """A checked block as a detector of this band takes it. Sound of several channels gains their mean."""
        if band.sound:
            return (np.vstack([block, block.mean(0)]) if len(block) > 1 else block).astype(np.float32, copy=False)
        return (block[:1] + 1j * block[1:] if self.sound else block).astype(np.complex64, copy=False)

    def checked(self) -> Iterator[NDArray]:
        """The blocks as (channels, samples), up to the first sample that is not a number."""
        count = 0
        for block in map(np.atleast_2d, self.blocks):
            if self.sound and (len(block) != self.channels or np.iscomplexobj(block)):
                raise SemcomError(f"{self.name}: a block of sound must be real, and ({self.channels}, samples)")
            if not (finite := np.isfinite(block).all(0)).all():
                raise SemcomError(
                    f"{self.name}: sample {count + finite.argmin():,} is NaN or infinite; "
                    "if the samples are not floats, name their type with --format"
                )
            for start in range(0, block.shape[1], _BLOCK):
                yield block[:, start : start + _BLOCK]
            count += block.shape[1]


def is_sigmf(name: str | Path) -> bool:
    """Whether `name` is a SigMF recording, or else nothing at all."""
    path = Path(name)
    if (
        is_live(name)
        or raw_type(name)
        or audio.is_wav(name)
        or (path.is_file() and path.suffix.lower() in audio.ENDINGS)
    ):
        return False
    has_metadata = recording_paths(name)[1].exists() or archive_path(name) is not None
    return has_metadata or not (path.is_file() or path.suffix.lower() in audio.ENDINGS)


def files_read(name: str | Path) -> list[Path]:
    """The files that an input of this name consists of."""
    if sigmf_name := _sigmf_name(name):
        meta = read_metadata(sigmf_name)
        return [meta.path, meta.dataset.path]
    return [Path(name)]


def is_waveform(name: str | Path) -> bool:
    """Whether `name` is anything but a recording with one sample a symbol and an annotation for each burst."""
    if not is_sigmf(name):
        return True
    meta = read_metadata(name)
    if "modem" in meta.maker or meta.maker.get("samples_per_symbol", 1) != 1:
        return True
    unmarked = not meta.content.get("annotations") or meta.dataset.sample_type.real
    return meta.from_a_radio or bool(meta.sample_rate and unmarked)


def read_capture(
    name: str | Path,
    samples_per_symbol: float | None = None,
    format: str | None = None,
    sample_rate: float | None = None,
) -> Capture:
    """Open SigMF, a sound file, raw samples or a pipe. A file is read through once, so that damage is found at once.

    Args:
        name: `-` is standard input. Sound is known by its content, whatever its name.
        samples_per_symbol: Of the linear modem in IQ samples, in place of what the metadata says.
        format: wav, or the type of raw samples, such as cf32, ci16, cs8 or cu8, or ri16 for sound. By default the
            name's ending tells, and failing that it is cf32.
        sample_rate: In Hz, in place of what the header, the metadata or the file's name says.
    """
    capture: Callable[[], Capture]
    if not format and (sigmf_name := _sigmf_name(name)):
        meta = read_metadata(sigmf_name)
        meta.check_sha512()
        capture = lambda: _from_sigmf(meta, samples_per_symbol, sample_rate)  # noqa: E731
    else:
        capture = lambda: _from_bytes(name, samples_per_symbol, format, sample_rate)  # noqa: E731
    if not is_live(name):
        deque(capture().checked(), maxlen=0)
    return capture()


def _sigmf_name(name: str | Path) -> str | Path | None:
    """The recording that `name` belongs to. Raw samples in another program's file may have metadata beside them."""
    if is_sigmf(name):
        return name
    if not is_live(name) and Path(name).is_file() and (beside := Path(name).with_suffix(".sigmf-meta")).is_file():
        try:
            return beside if read_metadata(beside).dataset.path == Path(name) and not audio.is_wav(name) else None
        except SemcomError:
            return None
    return None


def _from_sigmf(meta: Metadata, samples_per_symbol: float | None, sample_rate: float | None) -> Capture:
    dataset = meta.dataset

    def blocks() -> Iterator[NDArray]:
        with dataset.open() as file:
            for start in range(0, len(dataset), _BLOCK):
                yield dataset.sample_type.decode(dataset.read(file, start, start + _BLOCK))

    # Another recorder's annotations may mark anything. Those that lie back to back from the start are `send`'s.
    try:
        spans = meta.spans()
    except SemcomError:
        spans = []
    tiled = len(spans) > 1 and spans[0][0] == 0 and all(sum(span) == start for span, (start, _) in pairwise(spans))
    marks = [start for start, _ in spans] if meta.maker or (tiled and not meta.from_a_radio) else []
    count = meta.maker.get("samples_per_symbol") if samples_per_symbol is None else samples_per_symbol
    rate = meta.sample_rate if sample_rate is None else sample_rate
    moved = bool(spans) and len(dataset) > sum(spans[-1])
    real = dataset.sample_type.real
    return Capture(blocks(), count, str(dataset.path), meta.maker, marks, rate, real, marks_moved=moved)


def _from_bytes(name: str | Path, count: float | None, format: str | None, rate: float | None) -> Capture:
    stream, path = ByteStream(name), Path(name)
    named_sound = (
        format.lower() in {ending[1:] for ending in audio.ENDINGS} if format else path.suffix.lower() in audio.ENDINGS
    )
    kind = None if named_sound else SampleType.named(format or raw_type(name) or "cf32", stream.name)
    start = stream.peek(32)
    require(start, f"{stream.name}: is empty")
    for signature, cause in _UNREADABLE.items():
        require((format and kind) or not re.match(signature, start, re.S), f"{stream.name}: is {cause}")
    if kind is None or audio.looks_like_sound(start, surely=bool(format or count or rate or rate_in_name(name))):
        require(not (format and kind), f"{stream.name}: is WAV audio or another sound file; leave out --format")
        sound = audio.read_sound(stream, path)
        cut = sound.missing_seconds > _TOLERATED_SECONDS
        damage = f"it is cut short: its last {sound.missing_seconds:,.1f} s are missing" if cut else None
        return Capture(sound.blocks, count, stream.name, {}, (), rate or sound.rate, True, sound.channels, damage)
    stated = rate_in_name(name)
    if len(start) == 32 and zlib.crc32(start[:28]) == int.from_bytes(start[28:], "little"):  # SDRangel's .sdriq.
        stated, _, _, bits = struct.unpack("<IQQI", stream.read(32)[:24])
        kind = SampleType.named("ci16" if bits == 16 else "ci32", stream.name)
    blocks = map(kind.decode, whole_samples(stream, kind.size))
    return Capture(blocks, count, stream.name, sample_rate=stated if rate is None else rate, sound=kind.real)
