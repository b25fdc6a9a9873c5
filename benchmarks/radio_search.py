"""The linear modem's search: how weak a burst it finds, what it finds in interference, and what it costs.

python benchmarks/radio_search.py sensitivity EUROPARL/valid.txt results/radio/search.json
python benchmarks/radio_search.py alarms EUROPARL/valid.txt results/radio/search.json
python benchmarks/radio_search.py speed EUROPARL/valid.txt results/radio/search.json

Each part replaces its own key in the result file. All listen for every built-in system, as `semcom receive` does.
"""

import json
import sys
import time
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
from impairments import impair
from scipy import signal

import semcom
from semcom.files import write_json
from semcom.radio.listening import warm_up
from semcom.radio.streams import GATHER_SECONDS
from semcom.systems import BUILT_IN, load_systems

BURSTS, SNRS = 500, (-2, -1, 0, 1, 2)


class Lengths:
    """A receiver that only tells each burst's length, since the search is what is measured."""

    def receive(self, observations):
        return [semcom.Decoded(str(len(seen.samples))) for seen in observations]


def sensitivity(systems, lines):
    """The share of lm-map's bursts that are found with the right system and length."""
    systems = [replace(system, receiver=Lengths()) for system in systems]
    bursts = semcom.transmit(systems[0], lines)
    parts, rows = list(semcom.modulate(systems[0], bursts, 4)), []

    modem = semcom.LinearModem(systems[0], systems[1:])

    def found(first, stop, snr_db, carrier, inverted):
        samples, starts = impair(parts[first:stop], 4, snr_db, first, carrier=carrier)
        heard = semcom.listen(modem, semcom.Capture([samples.conj() if inverted else samples], 4))
        own = [each for each in heard if each.system is systems[0]]
        numbers = first + np.searchsorted(starts, [each.sample for each in own]) - 1
        return sum(int(each.answer.text) == len(bursts[n]) for each, n in zip(own, numbers, strict=True))

    for snr_db in SNRS:
        carriers = np.random.default_rng(0).uniform(-1.3, 1.3, BURSTS)
        counts = {
            "on tune": found(0, BURSTS, snr_db, 0.01, False),
            "off tune": found(0, BURSTS, snr_db, 1.07, True),
            "one burst alone": sum(found(n, n + 1, snr_db, carriers[n], n % 2) for n in range(BURSTS)),
        }
        rows.append({"snr_db": snr_db, "bursts": BURSTS, **counts})
    return rows


def interference(seconds, rate, kind, rng):
    """A second at a time: complex noise, alone or with carriers, crashes or a strong QPSK signal."""
    times = np.arange(rate) / rate
    for _ in range(seconds):
        samples = rng.standard_normal(2 * rate, np.float32).view(np.complex64)
        if kind == "carriers and crashes":
            samples = samples * np.repeat(1 + 30 * (rng.random(1000) < 0.01), rate // 1000)
            for hz in rng.uniform(-rate / 2, rate / 2, 3):
                samples = samples + 10 * np.exp(2j * np.pi * hz * times)
        elif kind == "a QPSK signal":
            symbols = 1j ** rng.integers(4, size=rate // 24)
            samples = samples + 10 * signal.resample_poly(symbols, 24, 1) * np.exp(2j * np.pi * rate / 8 * times)
        yield samples


def alarms(systems, lines):
    """Bursts that are reported, readable or not, where none was sent."""
    rng, rows = np.random.default_rng(0), []
    for kind, seconds in [("noise", 120), ("carriers and crashes", 30), ("a QPSK signal", 30)]:
        heard = semcom.listen(systems, semcom.Capture(interference(seconds, 240_000, kind, rng), 24))
        rows.append({"input": f"IQ at 240,000 samples/s: {kind}", "seconds": seconds, "found": len(list(heard))})
    hiss = (rng.standard_normal(80_000, np.float32) for _ in range(360))
    heard = semcom.listen(systems, semcom.Capture(hiss, sample_rate=8000, sound=True))
    return [*rows, {"input": "sound: noise", "seconds": 3600, "found": len(list(heard))}]


def speed(systems, lines):
    """How many times faster than it arrives a stream is decoded on one thread, in a pipe's blocks, by both modems."""
    tones = semcom.ToneModem(next(system for system in systems if system.source_code))
    modems, rng, rows = [semcom.LinearModem(systems[0], systems[1:]), tones], np.random.default_rng(0), []
    warm_up(modems)

    def measure(name, samples, rate, expected, **settings):
        block = round(GATHER_SECONDS * rate)
        blocks = np.split(samples, range(block, samples.shape[-1], block), -1)
        start = time.process_time()
        heard = [
            each.answer.text for each in semcom.listen(modems, semcom.Capture(blocks, sample_rate=rate, **settings))
        ]
        factor = samples.shape[-1] / rate / (time.process_time() - start)
        rows.append(
            {
                "input": name,
                "times_real_time": round(factor, 1),
                "lines": len(expected),
                "right": len(set(heard) & set(expected)),
            }
        )

    parts = semcom.modulate(systems[0], semcom.transmit(systems[0], lines[:150]), 24)
    busy = impair(parts, 24, 12, 0, carrier=5)[0]
    measure("IQ at 240,000 samples/s, lm-map without pause", busy, 240_000, lines[:150])
    quiet = np.concatenate(list(interference(5, 240_000, "noise", rng)))
    measure("IQ at 240,000 samples/s, noise", quiet, 240_000, [])
    measure("the same, with the symbol rate given", quiet, 240_000, [], samples_per_symbol=24)

    baseband = np.concatenate([tones.modulate(burst, 48_000) for burst in tones.transmit(lines[:8])])
    sound = (baseband * np.exp(2j * np.pi * tones.carrier_hz / 48_000 * np.arange(len(baseband)))).real
    sound = (sound + rng.normal(0, 2, (2, len(sound)))).astype(np.float32)
    measure("mono sound, tones without pause", sound[0], 48_000, lines[:8], sound=True)
    measure("the same in both channels", sound[[0, 0]], 48_000, lines[:8], sound=True, channels=2)
    measure("the same in two channels that differ", sound, 48_000, lines[:8], sound=True, channels=2)
    measure("mono sound, noise", sound[0] - sound[1], 48_000, [], sound=True)
    return rows


def main(part, data, path):
    lines = [text for _, text in islice(semcom.read_messages(data, "plain"), BURSTS)]
    rows = {"sensitivity": sensitivity, "alarms": alarms, "speed": speed}[part](load_systems(BUILT_IN), lines)
    print(*rows, sep="\n")
    write_json(path, (json.loads(path.read_text()) if path.exists() else {}) | {part: rows})


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], Path(sys.argv[3]))
