"""Short experiments on what Ti-GSC's added losses do, in Rayleigh fading, scored on validation lines.

    python benchmarks/tigsc_short_runs.py EUROPARL -o results/ti-gsc/short-runs.json

EUROPARL is a folder with train.txt.xz and valid.txt. It takes about an hour of one core without bf16.
What the output file already holds is not run again.
"""

import argparse
import json
import tempfile
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path

import semcom
from semcom.experiments.tigsc.gradients import gradient_shares
from semcom.files import read_json, read_lines, write_json
from semcom.training.folder import LOG

LINES, SCORED, SNR_DB = 30_000, 500, 12
SHORT = semcom.RunOptions(steps=400, seed=1)
LONGER = semcom.RunOptions(steps=2000, seed=7)  # This is long enough for `deepsc` to begin to read the signal.
RAYLEIGH = semcom.AutoencoderConfig(channel="rayleigh")


def train(corpus, folder, config, gan, run=SHORT):
    """The last validation's figures, and BLEU-1."""
    semcom.train_tigsc(corpus, folder, config, gan, run, form="plain")
    row = json.loads((folder / LOG).read_text().splitlines()[-1])
    return {name: row[f"valid_{name}"] for name in ("loss", "accuracy", "nmse", "message_power")} | bleu(corpus, folder)


def bleu(corpus, folder):
    lines = corpus.in_form("plain")[1][:SCORED]
    (row,) = semcom.evaluate([semcom.load_system(folder)], lines, [semcom.Rayleigh()], [SNR_DB])
    return {"bleu1": [round(each, 4) for each in row.scores["bleu1"]]}


def cold_start(times, paper, corpus, folder, run=SHORT):
    """From scratch and without the aligned features, at this many times the default weights; 0 is `deepsc`."""
    weights = {"adversarial_weight": 0.001 * times, "syntactic_weight": 0.1 * times, "semantic_weight": 0.01 * times}
    gan = semcom.GanConfig(**weights, suppression_trains_encoder=paper) if times else None
    return train(corpus, folder, replace(RAYLEIGH, aligned=False), gan, run)


def defaults(paper, corpus, folder):
    """From scratch with the default settings, which have the aligned features."""
    return train(corpus, folder, RAYLEIGH, semcom.GanConfig(suppression_trains_encoder=paper))


def gradients(corpus, folder):
    """For the shipped `ti-gsc`: each term's gradient on the suppressor at the default weights, over Eq. 2's."""
    shipped, lines = semcom.trained_folder("ti-gsc"), corpus.in_form("plain")[0]
    shares = gradient_shares(shipped, semcom.GanConfig(), semcom.Rayleigh(), lines)
    return {term: round(share.value, 5) for term, share in shares.items()}


EXPERIMENTS = {
    "gradients": gradients,
    "cold, deepsc": partial(cold_start, 0, False),
    "cold, weights x10, encoder too": partial(cold_start, 10, True),
    "cold, weights x10": partial(cold_start, 10, False),
    "cold, weights x1, encoder too": partial(cold_start, 1, True),
    "cold, weights x1": partial(cold_start, 1, False),
    "cold, weights x0.1, encoder too": partial(cold_start, 0.1, True),
    "cold, weights x0.01, encoder too": partial(cold_start, 0.01, True),
    "aligned, encoder too": partial(defaults, True),
    "aligned": partial(defaults, False),
    "longer, deepsc": partial(cold_start, 0, False, run=LONGER),
    "longer, weights x0.01, encoder too": partial(cold_start, 0.01, True, run=LONGER),
    "longer, weights x0.1, encoder too": partial(cold_start, 0.1, True, run=LONGER),
    "longer, weights x1, encoder too": partial(cold_start, 1, True, run=LONGER),
    "longer, weights x1": partial(cold_start, 1, False, run=LONGER),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("-o", "--output", type=Path, required=True)
    options = parser.parse_args()
    semcom.tune_process()
    lines, valid = (
        [line for _, line in islice(read_lines(options.data / name), LINES)] for name in ("train.txt.xz", "valid.txt")
    )
    corpus = replace(semcom.load_corpus(options.data / "valid.txt"), train=lines, valid=valid)
    results = read_json(options.output) if options.output.exists() else {}
    for name, experiment in EXPERIMENTS.items():
        if name not in results:
            with tempfile.TemporaryDirectory() as folder:
                results[name] = experiment(corpus, Path(folder))
            write_json(options.output, results)


if __name__ == "__main__":
    main()
