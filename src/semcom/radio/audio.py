"""Sound files, and WAV on a pipe. libsndfile decodes the samples, through the soundfile package."""

import io
import re
import struct
import tempfile
import wave
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from semcom.errors import SemcomError, require
from semcom.files import replacing
from semcom.radio.streams import ByteStream, whole_samples

SAMPLE_RATE = 48_000
"""Of the sound that is written, in Hz."""
MIN_RATE, MAX_RATE = 6000, 768_000
ENDINGS = (".wav", ".flac", ".ogg", ".oga", ".opus", ".mp3", ".aiff", ".aif", ".au", ".caf", ".w64", ".rf64")

_MAX_SAMPLES = (1 << 31) - (1 << 16)  # A WAV file holds under 4 GB.
_WAV = re.compile(rb"(RIFF|RF64)....WAVE", re.S)
_OTHER_SOUND = re.compile(rb"fLaC|OggS|ID3[\x02-\x04]\x00|FORM....AIF|\.snd|caff|riff\x2e\x91|RIFX", re.S)
_MP3_FRAME = re.compile(rb"\xff[\xe2\xe3\xf2\xf3\xfa\xfb]")
_PLACEHOLDER = 0x7FFF_0000
"""A recorder that cannot yet know a length writes 0, or at least this: sox 0x7FFFF000, and ffmpeg 0xFFFFFFFF."""
_MAX_HEADER_BYTES = 1 << 24
_PLAIN_SUBTYPES = {"PCM_U8": 1, "ULAW": 1, "ALAW": 1, "PCM_16": 2, "PCM_24": 3, "PCM_32": 4, "FLOAT": 4, "DOUBLE": 8}
"""Those whose samples can be decoded one by one, with the bytes of each."""


class Sound(NamedTuple):
    """An open sound file."""

    blocks: Iterator[NDArray[np.float32]]
    """Each is (channels, samples), with full scale at 1."""
    rate: int
    channels: int
    missing_seconds: float = 0.0
    """How much shorter a WAV file is than its header says."""


def is_wav(name: str | Path) -> bool:
    """Whether an output of this name is written as sound."""
    return Path(name).suffix.lower() == ".wav"


def looks_like_sound(start: bytes, surely: bool) -> bool:
    """By a file's first 12 bytes. A bare MP3 has no signature but a frame's 15 bits, which raw samples can imitate."""
    return bool(_WAV.match(start) or _OTHER_SOUND.match(start) or (not surely and _MP3_FRAME.match(start)))


def write_wav(path: Path, parts: Iterable[NDArray[np.floating]], rate: float, samples: int) -> None:
    """Write this many samples, from -1 to 1, as a 16-bit mono WAV file at `rate` Hz."""
    require(
        MIN_RATE <= rate <= MAX_RATE and rate == int(rate),
        f"{path}: sound takes a whole sample rate from {MIN_RATE:,} to {MAX_RATE:,} Hz, not {rate:g}",
    )
    require(samples <= _MAX_SAMPLES, f"{path}: over the 4 GB that a WAV file holds; send fewer lines at a time")
    with replacing(path) as draft, wave.open(str(draft), "wb") as file:
        file.setparams((1, 2, int(rate), 0, "NONE", ""))
        for part in parts:
            file.writeframesraw(np.rint(32767 * part).astype(np.int16).tobytes())


def read_sound(stream: ByteStream, path: Path) -> Sound:
    """Open any kind of sound that libsndfile knows. Only uncompressed WAV is read from a pipe as it arrives."""
    header = _wav_header(stream) if _WAV.match(stream.peek(12)) else None
    if header and (sound := _plain_wav(stream, *header, None if stream.live else path.stat().st_size)):
        return sound
    if not stream.live:
        return _decoded(path.open("rb"), stream.name)
    copy = tempfile.TemporaryFile()  # noqa: SIM115
    copy.writelines(stream)
    copy.seek(0)
    return _decoded(copy, stream.name)


@contextmanager
def _reading(name: str, trouble: str) -> Iterator[None]:
    from soundfile import LibsndfileError

    try:
        yield
    except LibsndfileError as error:
        raise SemcomError(f"{name}: {trouble} ({error.error_string.removeprefix('Error : ').rstrip('.')})") from None


def _wav_header(stream: ByteStream) -> tuple[bytes, int]:
    """The format chunk, and where the samples start. Nothing is taken from the stream."""
    start, form = 12, b""
    while start < _MAX_HEADER_BYTES and len(chunk := stream.peek(start + 8)[start:]) == 8:
        kind, size = struct.unpack("<4sI", chunk)
        if kind == b"data" and form:
            return form, start + 8
        stop = start + 8 + size + size % 2
        form = stream.peek(min(stop, _MAX_HEADER_BYTES))[start:] if kind == b"fmt " else form
        start = stop
    raise SemcomError(f"{stream.name}: its WAV header is damaged or cut short")


def _plain_wav(stream: ByteStream, form: bytes, start: int, file_size: int | None) -> Sound | None:
    """The samples up to the end of the stream, whatever length the header gives. None if they are compressed.

    libsndfile stops at the header's length. That is a placeholder on a pipe, and in a file whose recorder was
    stopped or outgrew 4 GB. So the length is believed only where the header says that other chunks follow.
    """
    import soundfile

    body = b"WAVE" + form + b"data\0\0\0\0"
    try:
        about = soundfile.info(io.BytesIO(b"RIFF" + struct.pack("<I", len(body)) + body))
    except soundfile.LibsndfileError:
        return None
    if about.subtype not in _PLAIN_SUBTYPES:
        return None
    header, size = stream.read(start), _PLAIN_SUBTYPES[about.subtype] * about.channels
    whole, length = int.from_bytes(header[4:8], "little") + 8, int.from_bytes(header[-4:], "little")
    stated = 0 < length < _PLACEHOLDER
    stop = length if stated and start + length + 8 <= whole < _PLACEHOLDER else None
    missing = max(0, start + length - file_size) if stated and file_size else 0

    def blocks() -> Iterator[NDArray[np.float32]]:
        read = 0
        for data in whole_samples(stream, size):
            if wanted := data if stop is None else data[: max(0, stop - read)]:
                layout = {"samplerate": about.samplerate, "channels": about.channels, "subtype": about.subtype}
                yield soundfile.read(
                    io.BytesIO(wanted), -1, dtype="float32", always_2d=True, format="RAW", endian="LITTLE", **layout
                )[0].T
            read += len(data)

    return Sound(blocks(), about.samplerate, about.channels, missing / size / about.samplerate)


def _decoded(source: IO[bytes], name: str) -> Sound:
    import soundfile

    class Forward(soundfile.SoundFile):
        """soundfile seeks after each read. That restarts an MP3 decoder, and fails in a FLAC of unknown length."""

        def seekable(self) -> bool:
            return False

    try:
        with _reading(name, "not WAV audio, nor FLAC, Ogg or MP3"):
            file = Forward(source)
    except SemcomError:
        source.close()
        raise

    def blocks() -> Iterator[NDArray[np.float32]]:
        count = 0
        with source, file, _reading(name, "is damaged or cut short"):
            while len(block := file.read(1 << 18, "float32", always_2d=True)):
                count += len(block)
                yield block.T
            # Only FLAC states its length exactly. Where it does not, libsndfile gives the largest number.
            if file.format == "FLAC" and count < file.frames < 1 << 62:
                raise SemcomError(f"{name}: is cut short: it holds {count:,} of its {file.frames:,} samples")

    return Sound(blocks(), file.samplerate, file.channels)
