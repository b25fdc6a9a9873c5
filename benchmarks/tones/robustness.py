"""The tone modem under interference and abuse, its combining, and what it prints when nothing was sent.

    python benchmarks/tones/robustness.py MESSAGES results/tones/robustness.json

It needs sox, codec2's `ch`, opus-tools and espeak-ng on the PATH.
"""

import math
import sys
from collections.abc import Iterator
from pathlib import Path
from unittest.mock import patch

import numpy as np
from modems import Tones, scores
from numpy.typing import NDArray
from paths import PEAK, RATE, as_bytes, as_sound, piped, through_ch, with_clock_error

from semcom.files import write_json
from semcom.link.bits import Check
from semcom.radio.propagation import mistuned

LINES = 25
ENERGY_DB = 28.0
"""Peak energy a message: 3 dB above what plain noise needs."""
RAW = ["-t", "s16", "-r", RATE, "-c", 1, "-"]


def through_opus(sound: NDArray) -> NDArray:
    coded = piped(["opusenc", "--raw", "--raw-rate", RATE, "--raw-chan", 1, "--bitrate", 12, "-", "-"], as_bytes(sound))
    return as_sound(piped(["opusdec", "--rate", RATE, "-", "-"], coded))


def with_crashes(sound: NDArray, rng: np.random.Generator) -> NDArray:
    """Two a second, which start 30 dB above the rest and fall by 8.7 dB in 5 to 30 ms."""
    envelope = np.zeros(len(sound) + RATE)
    for start in rng.integers(len(sound), size=2 * len(sound) // RATE):
        envelope[start : start + RATE] += np.exp(-np.arange(RATE) / (RATE * rng.uniform(0.005, 0.03)))
    return sound + 10 ** (30 / 20) * sound.std() * envelope[: len(sound)] * rng.normal(size=len(sound))


def tone(hertz: NDArray) -> NDArray:
    return np.cos(2 * np.pi * np.cumsum(hertz) / RATE)


def abused(wide: Tones, lines: list[str], rng: np.random.Generator) -> Iterator[tuple[str, list[str]]]:
    sent = wide.send(lines)
    density_db = ENERGY_DB - 10 * math.log10(sent.seconds / len(lines))

    def crossed(sound: NDArray, gain_db: float = 0.0) -> NDArray:
        return through_ch(with_clock_error(sound, 100), density_db + gain_db, 133, None)

    noisy = crossed(sent.sound)
    yield "noise alone", wide.hear(noisy)
    lead = round((wide.modem.lead_seconds + 0.1) * RATE)
    yield "first 100 ms lost", wide.hear(crossed(np.concatenate([wide.send([line]).sound[lead:] for line in lines])))
    yield "clipped to one bit, with the noise", wide.hear(8000 * np.sign(noisy))
    yield "clipped to one bit, before the noise", wide.hear(crossed(PEAK * np.pi / 4 * np.sign(sent.sound)))
    yield "Opus at 12 kb/s, with the noise", wide.hear(through_opus(noisy))
    yield "Opus at 12 kb/s, before the noise", wide.hear(crossed(through_opus(30 * sent.sound) / 30))
    yield "a carrier 30 dB above the signal", wide.hear(noisy + PEAK * 10**1.5 * tone(np.full(len(noisy), 1234.5)))
    yield "static crashes", wide.hear(with_crashes(noisy, rng))
    # `ch` draws the same noise in every run, so a second reception is delayed against it.
    first, second = crossed(sent.sound, -4.5), crossed(np.pad(sent.sound, (3217, 0)), -4.5)
    yield "4.5 dB weaker", wide.hear(first)
    yield "4.5 dB weaker, two captures combined", wide.hear(first, second)
    faded = [through_ch(np.pad(sent.sound, (delay, 0)), density_db - 2.5, 133, rng) for delay in (0, 3217)]
    yield "poor HF, 2.5 dB weaker", wide.hear(faded[0])
    yield "poor HF, 2.5 dB weaker, two captures combined", wide.hear(*faded)


def two_signals(lines: list[str]) -> list[str]:
    """Half of the lines at 1,250 Hz, and at the same time the rest at 1,750 Hz and 20 dB stronger."""
    narrow = Tones(bandwidth_hz=500)
    weak, strong = narrow.send(lines[::2]), narrow.send(lines[1::2])
    both = np.zeros(max(len(weak.sound), len(strong.sound)))
    both[: len(weak.sound)] += mistuned(weak.sound, RATE, -250)
    both[: len(strong.sound)] += 10 * mistuned(strong.sound, RATE, 250)
    return narrow.hear(through_ch(both, ENERGY_DB - 10 * math.log10(weak.seconds / len(lines[::2])), 0, None))


def idle_sounds(lines: list[str], seconds: int, rng: np.random.Generator) -> Iterator[tuple[str, NDArray]]:
    """Noise for four times `seconds`; then each sound for `seconds`, from 0 to 40 dB above the noise."""
    count = seconds * RATE
    levels = np.repeat(10 ** rng.uniform(0, 2, seconds // 20), 20 * RATE)
    noise = rng.normal(size=count)
    yield "noise", 100 * rng.normal(size=4 * count)
    lengths = np.repeat(rng.choice([160, 400, 1280, 2000, 8000], seconds), 50)
    notes = np.repeat(rng.uniform(300, 2700, len(lengths)), lengths)[:count]
    keyed = np.repeat(rng.integers(2, size=count // 500), 500) * tone(np.full(count, 800.0))
    yield "tones: melodies, random FSK and a keyed carrier", 100 * (noise + levels * (tone(notes) + keyed) / 2)
    voices = ("en-us", "en-gb+f3", "en-gb+m3")
    talks = [
        piped(["espeak-ng", "-v", voice, "--stdout"], "\n".join(lines[i::3]).encode()) for i, voice in enumerate(voices)
    ]
    speech = np.resize(
        np.concatenate([as_sound(piped(["sox", "-t", "wav", "-", *RAW], talk)) for talk in talks]), count
    )
    yield "speech from espeak-ng", 100 * (noise + levels * speech / speech.std())


def main(messages: str, output: str) -> None:
    every, rng = Path(messages).read_text(encoding="utf-8").splitlines(), np.random.default_rng(0)
    wide, lines = Tones(), every[:LINES]
    results: dict[str, list] = {"abuse": [], "idle": []}

    def note(part: str, row: dict) -> None:
        results[part].append(row)
        print(row, flush=True)
        write_json(Path(output), {"energy_db": ENERGY_DB, **results})

    with patch.object(Check, "holds", autospec=True, side_effect=Check.holds) as holds:

        def checked() -> dict[str, int]:
            """The codewords that were put to the check since the last call."""
            count = sum(len(call.args[1]) for call in holds.call_args_list)
            holds.reset_mock()
            return {"codewords_checked": count}

        for condition, printed in abused(wide, lines, rng):
            note("abuse", {"condition": condition} | scores(lines, printed) | checked())
        note("abuse", {"condition": "two narrow signals"} | scores(lines[:8], two_signals(lines[:8])) | checked())
        for name, sound in idle_sounds(every, 600, rng):
            printed = wide.hear(sound)
            counts = {"wrong": sum(map(bool, printed)), "reported_lost": printed.count("")}
            note("idle", {"sound": name, "seconds": len(sound) // RATE} | counts | checked())


if __name__ == "__main__":
    main(*sys.argv[1:])
