"""Tries weights for Ti-GSC's losses, and scores each on validation data.

    python benchmarks/tigsc_loss_weights.py EUROPARL BASE -o loss-weights.json

BASE is `models/base` in the folder of `semcom reproduce ti-gsc`.
"""

import argparse
import tempfile
from dataclasses import replace
from pathlib import Path

import semcom

TRIALS = [  # w2, λ, γ
    (0.01, 1, 0.1),
    (0.001, 0.1, 0.01),
    (0.01, 0.1, 0.1),
    (0.01, 5, 0.1),
    (0.001, 1, 0.1),
    (0.1, 1, 0.1),
    (0.01, 1, 1),
    (0.01, 1, 0.01),
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("base", type=Path)
    parser.add_argument("-o", "--output", required=True)
    parser.add_argument("--steps", type=int, default=1500)
    options = parser.parse_args()
    semcom.tune_process()
    corpus = semcom.load_corpus(options.data)
    corpus = replace(corpus, train=corpus.train[:100_000])
    messages, rows = [semcom.plain(line) for line in corpus.valid[:1500]], []
    for channel, trials in [("rayleigh", TRIALS), ("rician", TRIALS[:3])]:
        for w2, syntactic, semantic in trials:
            weights = {"adversarial_weight": w2, "syntactic_weight": syntactic, "semantic_weight": semantic}
            gan = semcom.GanConfig(**weights, suppression_trains_encoder=True)
            with tempfile.TemporaryDirectory() as folder:
                config, run = semcom.AutoencoderConfig(channel=channel), semcom.RunOptions(steps=options.steps, seed=1)
                semcom.train_tigsc(corpus, folder, config, gan, run, form="plain", start_from=options.base)
                system = replace(semcom.load_system(folder), name=f"w2={w2:g} λ={syntactic:g} γ={semantic:g}")
            rows += semcom.evaluate([system], messages, [semcom.load_channel(channel)], [0, 9, 18], data="valid, plain")
            semcom.write_results(rows, options.output)


if __name__ == "__main__":
    main()
