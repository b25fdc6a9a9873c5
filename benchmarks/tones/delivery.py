"""Exact delivery against peak energy a message, for the tone modem and its peers, through channels that others wrote.

    python benchmarks/tones/delivery.py MESSAGES results/tones/delivery.json

It needs sox, and codec2's `ch`, `freedv_data_raw_tx` and `freedv_data_raw_rx`, on the PATH, and the Python packages
pyroomacoustics, ggwave and unishox2-py3. Rows that the result file holds already are kept, so a run can be resumed.
"""

import json
import math
import sys
from pathlib import Path

import numpy as np
from modems import Datac4, Ggwave, Sent, Tones, scores
from paths import RATE, in_room, through_ch, with_clock_error, with_noise

from semcom.files import write_json

BATCH = 25
"""Lines that share a room, a mistuning and a clock error."""
OFFSETS_HZ = (-200, 67, 200, -67, 133, -133, 20, -180)
PRETRAINED = "HuggingFaceTB/SmolLM2-135M"
PLAN = {
    "tones": (Tones, 100, {"noise": (24, 25), "poor HF": (27, 28.5, 30), "room": (29, 31, 40)}),
    "datac4": (Datac4, 50, {"noise": (38, 39, 40), "poor HF": (42, 44, 46), "room": (40, 55)}),
    "ggwave": (Ggwave, 25, {"noise": (48, 51, 54), "room": (40, 54, 60, 70)}),
    "tones --bandwidth 500": (lambda: Tones(bandwidth_hz=500), 50, {"noise": (25,), "poor HF": (28.5,)}),
    "tones --pretrained": (lambda: Tones(PRETRAINED), 50, {"noise": (23.5, 24.5), "poor HF": (26.5, 28)}),
}
"""For each modem: how to make it, the number of lines, and the energies in dB for each channel."""


def crossed(modem: Tones | Datac4 | Ggwave, sent: Sent, channel: str, density_db: float, batch: int) -> np.ndarray:
    """Only the tone modem is mistuned and given a clock error."""
    sound, rng, offset_hz = sent.sound, np.random.default_rng(batch), 0
    if isinstance(modem, Tones):
        sound, offset_hz = with_clock_error(sound, 100 * (-1) ** (batch // 2)), OFFSETS_HZ[batch % len(OFFSETS_HZ)]
    if channel == "room":
        sound = in_room(sound, modem.rate, batch, modem.band_hz)
    if modem.rate != RATE:
        return with_noise(sound, modem.rate, density_db, rng)
    return through_ch(sound, density_db, offset_hz, rng if channel == "poor HF" else None)


def main(messages: str, output: str, *names: str) -> None:
    every, path = Path(messages).read_text(encoding="utf-8").splitlines(), Path(output)
    rows = json.loads(path.read_text())["rows"] if path.exists() else []
    for name in names or PLAN:
        make, count, energies = PLAN[name]
        done = {(row["channel"], row["energy_db"]) for row in rows if row["modem"] == name}
        if not (points := [(each, db) for each in energies for db in energies[each] if (each, db) not in done]):
            continue
        modem, lines = make(), every[:count]
        batches = [lines[start : start + BATCH] for start in range(0, count, BATCH)]
        sents = [modem.send(batch) for batch in batches]
        seconds = sum(sent.seconds for sent in sents) / len(lines)
        for channel, energy_db in points:
            density_db, printed = energy_db - 10 * math.log10(seconds), []
            for number, (batch, sent) in enumerate(zip(batches, sents, strict=True)):
                printed += modem.receive(crossed(modem, sent, channel, density_db, number), batch)
            row = {"modem": name, "channel": channel, "energy_db": energy_db, "seconds": round(seconds, 2)}
            rows.append(row | {"snr_3khz_db": round(density_db - 10 * math.log10(3000), 1)} | scores(lines, printed))
            print(rows[-1], flush=True)
            write_json(path, {"messages": Path(messages).parent.name, "rows": rows})


if __name__ == "__main__":
    main(*sys.argv[1:])
