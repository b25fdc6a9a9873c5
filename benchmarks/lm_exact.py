"""Measure `lm-exact` on the benchmark: python benchmarks/lm_exact.py DATA results/lm-exact [PART...]

DATA holds europarl/ and messages/. The parts are bits, benchmark, moving, rounds and pretrained.
"""

import sys
from pathlib import Path

import semcom
from semcom.evaluation.outage import outage_limit
from semcom.files import write_json
from semcom.text.words import count_words

FILES = ["disaster/test", "everyday/test", "radio", "other/deu", "other/spa", "other/rus", "other/cmn"]


def europarl(data):
    return [line for _, line in semcom.read_messages(data / "europarl" / "test.txt", "plain")]


def bits_a_word(system, lines):
    return sum(map(len, system.source_code.compress(lines))) / sum(map(count_words, lines))


def bits(data, path):
    system, rows = semcom.load_system("lm-exact"), []
    texts = {name: (data / "messages" / f"{name}.txt").read_text("utf-8").splitlines() for name in FILES}
    for name, lines in {"europarl, plain": europarl(data), **texts}.items():
        utf_8 = 8 * sum(len(line.encode()) for line in lines) / sum(map(count_words, lines))
        rows.append({"data": name, "lines": len(lines), "bits_a_word": bits_a_word(system, lines), "utf_8": utf_8})
    write_json(path, {"rows": rows})


def benchmark(data, path):
    system, lines, snrs = semcom.load_system("lm-exact"), europarl(data), [0, 3, 6, 9, 12, 15, 18]
    rows = semcom.evaluate([system], lines, ["rayleigh"], snrs, data="test.txt, plain")
    semcom.write_results([*rows, *outage_limit([semcom.Rayleigh()], snrs, bits_a_word(system, lines), rows[0])], path)


def moving(data, path):
    lines, channels = europarl(data)[:2000], ["doppler", "offset", "tdl-a"]
    semcom.write_results(semcom.evaluate(["lm-exact", "lm-map"], lines, channels, [12], data="test.txt, plain"), path)


def rounds(data, path):
    lines = europarl(data)[:1000]
    semcom.write_results(
        semcom.evaluate(["lm-exact"], lines, ["rayleigh"], [0], rounds=4, data="test.txt, plain"), path
    )


def pretrained(data, path):
    examples = [line for _, line in semcom.read_messages(data / "europarl" / "valid.txt", "plain")][:30]
    systems = ["lm-exact", semcom.load_system("lm-exact", pretrained="HuggingFaceTB/SmolLM2-135M", examples=examples)]
    rows = semcom.evaluate(systems, europarl(data)[:1000], ["rayleigh"], [0], data="test.txt, plain")
    semcom.write_results(rows, path)


if __name__ == "__main__":
    data, folder, *parts = sys.argv[1:]
    for part in (bits, benchmark, moving, rounds, pretrained):
        if not parts or part.__name__ in parts:
            part(Path(data), Path(folder) / f"{part.__name__}.json")
