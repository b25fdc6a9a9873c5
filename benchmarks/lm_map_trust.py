"""How far lm-map's confidences and checksum can be trusted, and what repeating a burst buys.

python benchmarks/lm_map_trust.py DATA test results/lm-map/trust.json

DATA holds europarl/, messages/disaster/ and messages/everyday/, each with a test.txt and a valid.txt.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from rapidfuzz.distance import Levenshtein

import semcom
from semcom.files import write_json
from semcom.intervals import mean_of
from semcom.link.simulation import seeded
from semcom.link.system import DOUBT

LINES = 1000
FADING, AWGN = semcom.Rayleigh(), semcom.AWGN()
NEAR_PHRASES = Path(__file__).parents[1] / "tests" / "cases" / "near-phrases.txt"


def mean(values):
    return {"count": len(values), **{k: round(v, 5) for k, v in mean_of(values, (0, 1))._asdict().items()}}


def trust(pairs):
    """For pairs of a confidence and whether it was right: the calibration error in ten bins, and the sure ones."""
    confidence, right = np.array(pairs, float).T
    gaps = np.bincount(np.minimum(confidence * 10, 9).astype(int), confidence - right)
    sure = confidence >= DOUBT
    return {
        "count": len(pairs),
        "right": int(right.sum()),
        "calibration_error": round(np.abs(gaps).sum() / len(pairs), 4),
        "sure": int(sure.sum()),
        "sure_but_wrong": int((1 - right[sure]).sum()),
    }


def word_pairs(line, answer):
    """A word is right if the alignment with the fewest edits matches it to the same word of the line."""
    blocks = Levenshtein.opcodes(answer.text.split(), line.split()).as_matching_blocks()
    right = {block.a + i for block in blocks for i in range(block.size)}
    return [(confidence, i in right) for i, confidence in enumerate(answer.word_confidences)]


def confidences(system, name, lines, links):
    for channel, snr_db in links:
        answers = list(zip(lines, semcom.simulate(system, lines, channel, snr_db, seed=10 + snr_db), strict=True))
        yield {
            "text": name,
            "channel": channel.name,
            "snr_db": snr_db,
            "lines": trust([(answer.confidence, answer.text == line) for line, answer in answers]),
            "words": trust([pair for each in answers for pair in word_pairs(*each)]),
        }


def noise(system):
    lengths = [len(burst) for burst in semcom.transmit(system, [" ".join("a" * n) for n in (1, 2, 3, 5, 8, 13)])]
    seen = [semcom.Observation(row) for n in lengths for row in semcom.complex_normal((100, n), seeded(n))]
    return {"count": len(seen), "highest": max(answer.confidence for answer in semcom.receive(system, seen))}


def mixed_up(system, lines, snr_db):
    """A reception of each line is combined with one of another line whose burst is as long."""
    bursts = sorted(semcom.transmit(system, lines), key=len)
    seen = list(semcom.observe(bursts, AWGN, snr_db))
    pairs = [
        replace(a, repeats=(b,)) for a, b in zip(seen[::2], seen[1::2], strict=True) if len(a.samples) == len(b.samples)
    ]
    return {"snr_db": snr_db, "pairs": len(pairs), "sure": sum(not a.doubted for a in semcom.receive(system, pairs))}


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


def main(data, split, output):
    def read(path, form="verbatim"):
        return [text for _, text in semcom.read_messages(path, form)][:LINES]

    system, europarl = semcom.load_system(), read(Path(data, "europarl", f"{split}.txt"), "plain")
    disaster, everyday = (read(Path(data, "messages", name, f"{split}.txt")) for name in ("disaster", "everyday"))
    found = {
        "confidence": [
            *confidences(system, "europarl", europarl, [(FADING, 0), (FADING, 6), (AWGN, 0), (AWGN, 3)]),
            *confidences(system, "disaster", disaster, [(FADING, 6), (AWGN, 3)]),
            *confidences(system, "everyday", everyday, [(FADING, 6), (AWGN, 0)]),
            *confidences(system, "near phrases", read(NEAR_PHRASES) * 50, [(AWGN, -2), (AWGN, 0), (AWGN, 2)]),
        ],
        "noise": noise(system),
        "different_messages": [mixed_up(system, europarl[:300], snr_db) for snr_db in (0, 12)],
        "checksum": repeats(semcom.load_system(checksum=True), europarl[:500], 0, 4),
    }
    write_json(Path(output), found)


if __name__ == "__main__":
    main(*sys.argv[1:])
