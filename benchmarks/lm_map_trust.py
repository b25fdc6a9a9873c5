"""How far lm-map's confidences and checksum can be trusted, and what repeating a burst buys.

python benchmarks/lm_map_trust.py TEST.txt results/lm-map/trust.json
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from rapidfuzz.distance import Levenshtein

import semcom
from semcom.files import write_json
from semcom.intervals import Tally
from semcom.link.simulation import seeded

LINES = 2000
FADING = semcom.Rayleigh()


def mean(values):
    tally = Tally(1)
    tally.add(values)
    return {"count": tally.count, **{k: round(v, 5) for k, v in tally.estimate(lambda m: m[0])._asdict().items()}}


def calibration(pairs):
    """Ten bins of confidence, each with the share that was right, and the mean gap between the two."""
    confidence, right = np.array(pairs, float).T
    bins = np.minimum(confidence * 10, 9).astype(int)
    table = [{"confidence": round(confidence[bins == b].mean(), 4), **mean(right[bins == b])} for b in np.unique(bins)]
    gap = sum(row["count"] * abs(row["confidence"] - row["value"]) for row in table) / len(pairs)
    return {"expected_error": round(gap, 4), "bins": table}


def word_pairs(line, answer):
    """A word is right if the alignment with the fewest edits matches it to the same word of the line."""
    blocks = Levenshtein.opcodes(answer.text.split(), line.split()).as_matching_blocks()
    right = {block.a + i for block in blocks for i in range(block.size)}
    return [(confidence, i in right) for i, confidence in enumerate(answer.word_confidences)]


def confidences(system, lines):
    by_snr, all_lines, all_words = {}, [], []
    for seed, snr_db in enumerate((0, 6, 12)):
        answers = list(zip(lines, semcom.simulate(system, lines, FADING, snr_db, seed=seed), strict=True))
        pairs = [(answer.confidence, answer.text == line) for line, answer in answers]
        by_snr[snr_db] = calibration(pairs)["expected_error"]
        all_lines += pairs
        all_words += [pair for each in answers for pair in word_pairs(*each)]
    lengths = [len(burst) for burst in semcom.transmit(system, [" ".join("a" * n) for n in (1, 2, 3, 5, 8, 13)])]
    noise = [semcom.Observation(row) for n in lengths for row in semcom.complex_normal((200, n), seeded(n))]
    return {
        "line_error_by_snr": by_snr,
        "lines": calibration(all_lines),
        "words": calibration(all_words),
        "noise": {"count": len(noise), "highest": max(a.confidence for a in semcom.receive(system, noise))},
    }


def repeats(system, lines, snr_db, most):
    """Each line is sent until it verifies, and all of its receptions are combined."""
    bursts = semcom.transmit(system, lines)
    rounds, answers, heard = [], {}, {i: [] for i in range(len(lines))}
    for seed in range(most):
        for i in heard:
            heard[i] += semcom.observe([bursts[i]], FADING, snr_db, seed=seed, start=i)
        observations = [replace(first, repeats=tuple(others)) for first, *others in heard.values()]
        answers |= dict(zip(heard, semcom.receive(system, observations), strict=True))
        wrong = [i for i in heard if answers[i].text != lines[i]]
        rounds.append(
            {
                "sent": len(heard),
                "wrong": len(wrong),
                "wrong_but_verified": sum(answers[i].verified for i in wrong),
                "verified": mean([answer.verified for answer in answers.values()]),
                "exact": mean([answer.text == lines[i] for i, answer in answers.items()]),
            }
        )
        heard = {i: seen for i, seen in heard.items() if not answers[i].verified}
    rate = sum(map(len, bursts)) / sum(len(line.split()) for line in lines)
    return {"snr_db": snr_db, "symbols_per_word": round(rate, 3), "rounds": rounds}


def main(data, output):
    lines = [text for _, text in semcom.read_messages(data, "plain")][:LINES]
    found = confidences(semcom.load_system(), lines)
    found["checksum"] = repeats(semcom.load_system(checksum=True), lines, 0, 4)
    write_json(Path(output), found)


if __name__ == "__main__":
    main(*sys.argv[1:])
