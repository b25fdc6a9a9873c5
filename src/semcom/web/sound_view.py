"""What the Sound view does: a line becomes tones, and sound from a microphone or a file becomes lines."""

import base64
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from semcom.errors import CannotCarry, SemcomError, require
from semcom.link.system import System
from semcom.radio.audio import Sound, read_sound
from semcom.radio.capture import Capture
from semcom.radio.modem import Band, Reception
from semcom.radio.streams import ByteStream
from semcom.radio.tones.modem import ToneModem
from semcom.radio.waveform import write_waveform
from semcom.web.crossing import Line
from semcom.web.waterfall import Waterfall

MAX_SECONDS = 600
"""Of a line that is played, and of a file that is read."""
MAX_FILE_BYTES = 128_000_000
"""Ten minutes of 16-bit stereo at 48 kHz fit."""
MAX_CHANNELS = 8
_FILE_ROWS = 600
"""A file's waterfall is squeezed to at most this many rows."""


class Sending(BaseModel):
    """A line, and the bandwidth in Hz of the mode that sends it."""

    line: Line
    bandwidth: int


def air_time(system: System, asked: Sending) -> dict[str, Any]:
    """How many tones the line takes, and how many seconds."""
    modem, burst = _tones(system, asked)
    return {"tones": modem.symbols(burst), "seconds": modem.symbols(burst) / modem.symbol_rate}


def wav_bytes(system: System, asked: Sending) -> bytes:
    """The WAV file that `semcom send` writes for the line."""
    modem, burst = _tones(system, asked)
    with tempfile.TemporaryDirectory() as folder:
        write_waveform(path := Path(folder, "line.wav"), modem, [burst])
        return path.read_bytes()


def _tones(system: System, asked: Sending) -> tuple[ToneModem, NDArray]:
    modem = ToneModem(system, asked.bandwidth)
    try:
        (burst,) = modem.transmit([asked.line])
    except CannotCarry as refusal:
        raise SemcomError(f"The line {refusal.reasons[0]}.") from None
    seconds = modem.symbols(burst) / modem.symbol_rate
    require(seconds <= MAX_SECONDS, f"The line would take {seconds:,.0f} s, over the {MAX_SECONDS} s that are played.")
    return modem, burst


class Listener:
    """Finds the tone modem's lines in one stream of sound, in constant memory. `rate` is in Hz.

    It is fed, since the page sends its microphone's samples in many requests.
    """

    def __init__(self, system: System, rate: int, name: str = "the microphone", channels: int = 1) -> None:
        self._capture = Capture((), name=name, sample_rate=rate, sound=True, channels=channels)
        self._modem, self._rate, self._band = ToneModem(system), rate, Band(rate, sound=True)
        require(self._band in self._capture.bands(), f"{name}: {rate:,} samples a second is no rate for sound")
        (self._detector,) = self._modem.detectors(self._band)
        self._waterfall = Waterfall(rate)
        self.searched = self._detector.searched

    def feed(self, block: NDArray[np.float32]) -> tuple[list[dict[str, Any]], NDArray[np.uint8]]:
        """Take the next (channels, samples). Returns the lines that have ended, and the waterfall's new rows."""
        require(np.isfinite(block).all(), f"{self._capture.name}: holds a sample that is NaN or infinite")
        lines = self._lines(self._detector.feed(self._capture.views(block, self._band)))
        return lines, self._waterfall.feed(block.mean(0))

    def finish(self) -> list[dict[str, Any]]:
        """The stream has ended: the lines that are left."""
        return self._lines(self._detector.finish())

    def _lines(self, receptions: Sequence[Reception]) -> list[dict[str, Any]]:
        answers = iter(self._modem.decode([[each] for each in receptions if not each.error]))
        lines = []
        for found in receptions:
            answer = None if found.error else next(answers)
            lines.append(
                {
                    "text": answer.text if answer and answer.verified else None,
                    "fault": answer.fault if answer else found.error,
                    "seconds": max(0, float(found.sample) / self._rate),
                    "snr_db": None if found.snr_db is None else float(found.snr_db),
                    "offset_hz": None if found.offset_hz is None else float(found.offset_hz),
                }
            )
        return lines


def heard(lines: list[dict[str, Any]], rows: NDArray[np.uint8]) -> dict[str, Any]:
    """Lines and rows of the waterfall, as JSON. The rows are bytes in base 64."""
    return {"lines": lines, "waterfall": base64.b64encode(rows.tobytes()).decode()}


def hear_file(system: System, path: Path, name: str) -> dict[str, Any]:
    """The lines in a sound file and its whole waterfall. `name` is what the user calls the file."""
    sound, samples = _opened(path, name), 0
    require(sound.channels <= MAX_CHANNELS, f"{name}: has over {MAX_CHANNELS} channels")
    listener = Listener(system, sound.rate, name, sound.channels)
    for block in sound.blocks:  # Reading is far quicker than searching, so a long file is refused at once.
        samples += block.shape[1]
        require(
            samples <= MAX_SECONDS * sound.rate,
            f"{name}: is over {MAX_SECONDS // 60} minutes long; `semcom receive` reads any length",
        )
    require(samples, f"{name}: holds no sound")
    lines, pictures = zip(*map(listener.feed, _opened(path, name).blocks), strict=True)
    return heard([line for some in lines for line in some] + listener.finish(), _squeezed(np.vstack(pictures))) | {
        "seconds": samples / sound.rate,
        "missing_seconds": sound.missing_seconds,
        "searched": listener.searched,
    }


def _opened(path: Path, name: str) -> Sound:
    stream = ByteStream(path)
    stream.name = name
    return read_sound(stream, path)


def _squeezed(rows: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """At most `_FILE_ROWS` rows, each the brightest of those that it stands for."""
    if len(rows) <= _FILE_ROWS:
        return rows
    return np.maximum.reduceat(rows, np.arange(_FILE_ROWS) * len(rows) // _FILE_ROWS)
