"""The tone modem and its peers, each as a way from lines to sound and back."""

import tempfile
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile
from numpy.typing import NDArray
from paths import RATE, as_bytes, as_sound, at_peak, piped

from semcom.intervals import mean_of
from semcom.radio.capture import read_capture
from semcom.radio.listening import listen
from semcom.radio.tones.modem import ToneModem
from semcom.radio.waveform import write_waveform
from semcom.systems import load_system


class Sent(NamedTuple):
    sound: NDArray
    seconds: float
    """On the air, without the silence between lines."""


class Tones:
    """Through WAV files, with the code behind `semcom send` and `semcom receive`."""

    rate = RATE

    def __init__(self, pretrained: str | None = None, bandwidth_hz: int | None = None) -> None:
        self.modem = ToneModem(load_system("lm-exact", pretrained=pretrained), bandwidth_hz)
        self.band_hz = (1300, 1700) if bandwidth_hz == 500 else (500, 2500)

    def send(self, lines: list[str]) -> Sent:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "sent.wav"
            written = write_waveform(path, self.modem, self.modem.transmit(lines), sample_rate=RATE)
            return Sent(at_peak(soundfile.read(path)[0]), written.symbols / written.symbol_rate)

    def hear(self, *sounds: NDArray) -> list[str]:
        """The lines that `receive` prints. Those that it reports as lost are empty."""
        with tempfile.TemporaryDirectory() as folder:
            files = [Path(folder) / f"{number}.wav" for number in range(len(sounds))]
            for file, sound in zip(files, sounds, strict=True):
                soundfile.write(file, sound / 32768, RATE, "FLOAT")
            return [heard.answer.text for heard in listen(self.modem, *map(read_capture, files))]

    def receive(self, sound: NDArray, lines: list[str]) -> list[str]:
        return self.hear(sound)


class Datac4:
    """FreeDV's mode for the weakest signals, on lines that unishox2 has compressed. It pays for no line numbers."""

    rate, band_hz = RATE, (1375, 1625)
    _FRAME_BYTES = 54

    def send(self, lines: list[str]) -> Sent:
        frames = [frame for line in lines for frame in self._frames(line)]
        sound = as_sound(piped(["freedv_data_raw_tx", "DATAC4", "-", "-"], b"".join(frames)))
        on = np.flatnonzero(sound[: len(sound) // len(frames)])
        return Sent(at_peak(np.pad(sound, (RATE, 0))), len(frames) * (on[-1] + 1 - on[0]).item() / RATE)

    def receive(self, sound: NDArray, lines: list[str]) -> list[str]:
        data = piped(["freedv_data_raw_rx", "DATAC4", "-", "-", "--framesperburst", 1], as_bytes(sound))
        frames = {data[start : start + self._FRAME_BYTES] for start in range(0, len(data), self._FRAME_BYTES)}
        return [line for line in lines if frames.issuperset(self._frames(line))]

    def _frames(self, line: str) -> list[bytes]:
        data, size = _compressed(line), self._FRAME_BYTES
        return [data[start : start + size].ljust(size, b"\0") for start in range(0, len(data), size)]


class Ggwave:
    """Its default protocol, "audible fast", on lines that unishox2 has compressed."""

    rate, band_hz = 48_000, (1875, 6375)

    def __init__(self) -> None:
        import ggwave

        ggwave.disableLog()
        self._library = ggwave

    def send(self, lines: list[str]) -> Sent:
        sounds = [np.frombuffer(self._library.encode(_compressed(line)), np.float32) for line in lines]
        spaced = np.concatenate([np.pad(sound, self.rate // 4) for sound in sounds])
        return Sent(at_peak(spaced), sum(map(len, sounds)) / self.rate)

    def receive(self, sound: NDArray, lines: list[str]) -> list[str]:
        instance, samples = self._library.init(), np.pad(sound / 8192, (0, self.rate)).astype(np.float32)
        frames = samples[: len(samples) // 1024 * 1024].reshape(-1, 1024)
        payloads = [payload for frame in frames if (payload := self._library.decode(instance, frame.tobytes()))]
        self._library.free(instance)
        known = {_compressed(line): line for line in lines}
        return [known.get(payload, repr(payload)) for payload in payloads]


def _compressed(line: str) -> bytes:
    import unishox2

    return unishox2.compress(line)[0]


def scores(sent: list[str], printed: list[str]) -> dict[str, float]:
    """The share of lines that arrived exactly, with its interval; and the lines that were printed but not sent."""
    arrived = (Counter(sent) & Counter(printed)).total()
    exact = mean_of([1] * arrived + [0] * (len(sent) - arrived), ends=(0, 1))
    shares = {name: round(value, 3) for name, value in zip(("exact", "low", "high"), exact, strict=True)}
    return {
        "lines": len(sent),
        **shares,
        "wrong": sum(map(bool, printed)) - arrived,
        "reported_lost": printed.count(""),
    }
