"""Every text system on real messages, at equal energy a word.

    python benchmarks/real_messages.py MESSAGES results/real-messages [PATTERN]

MESSAGES holds disaster/, everyday/, other/ and radio.txt. A PATTERN picks systems by name, and replaces
only their rows. Each sweep scores the same lines: a few short ones recur in the training files, and are left out.
"""

import re
import sys
from dataclasses import replace
from pathlib import Path

import semcom
from semcom.text.priors.counted import EUROPARL_FOLDER, MESSAGES_FOLDER
from semcom.text.training_lines import read_training_lines

MODEL = "HuggingFaceTB/SmolLM2-135M"
EXAMPLE_LINES = 30
# Each file, how many of its first lines are sent, and the energy a word in dB for Rayleigh fading.
FILES = {
    "disaster": ("disaster/test.txt", 300, 18),
    "everyday": ("everyday/test.txt", 300, 18),
    "radio": ("radio.txt", 30, 21),
    "german": ("other/deu.txt", 150, 21),
    "spanish": ("other/spa.txt", 150, 21),
    "russian": ("other/rus.txt", 150, 24),
    "chinese": ("other/cmn.txt", 150, 21),
}
OTHERS = ["lm-ldpc", "ti-gsc", "deepsc", "huffman-turbo+csi", "huffman-cc+csi", "fixed-cc+csi"]
# The energies over AWGN with an unknown phase, which bracket the point where 90% of disaster messages arrive.
AWGN_ENERGIES = {
    "lm-exact": [10, 11, 11.5, 12, 12.5, 13, 14, 16, 20],
    "pretrained": [10.5, 10.75, 11.25],
    "examples": [10.25, 10.5, 11],
    "lm-ldpc": [12, 13, 13.5, 14, 16],
    "lm-map": [12, 14, 16, 18, 20],
    "lm-map, checksum": [12, 14, 16, 18, 20],
}


def loaders(data):
    examples = (data / "disaster" / "train.txt").read_text("utf-8").splitlines()[:EXAMPLE_LINES]
    return {
        "lm-exact": lambda: semcom.load_system("lm-exact"),
        "pretrained": lambda: semcom.load_system("lm-exact", pretrained=MODEL),
        "examples": lambda: semcom.load_system("lm-exact", pretrained=MODEL, examples=examples),
        "lm-map": lambda: semcom.load_system("lm-map"),
        "lm-map, checksum": lambda: semcom.load_system("lm-map", checksum=True),
        **{name: lambda name=name: semcom.load_system(name) for name in OTHERS},
    }


def learned(lines):
    return read_training_lines(EUROPARL_FOLDER).holds(lines) | read_training_lines(MESSAGES_FOLDER).holds(lines)


def measure(key, system, data):
    """The rows for each result file."""
    found = {"rayleigh": [], "awgn": []}
    for name, (file, count, energy) in FILES.items():
        lines = (data / file).read_text("utf-8").splitlines()
        lines = [line for line, known in zip(lines, learned(lines), strict=True) if not known]
        if name == "disaster" and key in AWGN_ENERGIES:
            unknown_phase = semcom.CarrierOffset(0, 0)
            rows = semcom.evaluate([system], lines, [unknown_phase], energies_db=AWGN_ENERGIES[key], data=name)
            found["awgn"] = [replace(row, channel="awgn, unknown phase") for row in rows]
        if name == "disaster" or key != "examples":
            try:
                rows = semcom.evaluate([system], lines[:count], ["rayleigh"], energies_db=[energy], data=name)
                found["rayleigh"] += rows
            except semcom.SemcomError as error:  # A system with a fixed alphabet may carry no line of a script.
                print(f"{name}: {error}")
    return found


def draw(folder):
    labels = {
        "lm-exact + SmolLM2-135M": "lm-exact, pretrained",
        "lm-exact": "lm-exact",
        "lm-ldpc": "lm-ldpc",
        "lm-map + checksum": "lm-map",
    }
    rows = [row for name in labels for row in semcom.read_results(folder / "awgn.json") if row.system == name]
    semcom.plot(rows, folder / "awgn.png", "exact", x="energy", labels=labels)


def main(data, folder, pattern=""):
    for key, load in loaders(Path(data)).items():
        if re.search(pattern, key):
            system = load()
            for name, rows in measure(key, system, Path(data)).items():
                path = Path(folder) / f"{name}.json"
                kept = [row for row in semcom.read_results(path) if row.system != system.name] if path.exists() else []
                semcom.write_results(kept + rows, path)
    draw(Path(folder))


if __name__ == "__main__":
    main(*sys.argv[1:])
