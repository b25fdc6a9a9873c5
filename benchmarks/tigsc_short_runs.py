"""Three short experiments on Ti-GSC's suppressor, in Rayleigh fading, scored on validation lines.

    python benchmarks/tigsc_short_runs.py EUROPARL -o results/ti-gsc/short-runs.json

EUROPARL is a folder with train.txt.xz and valid.txt. It takes about 6 minutes of one core that has bf16.
What the output file already holds is not run again.
"""

import argparse
import json
import tempfile
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path

import torch

import semcom
from semcom.files import read_json, read_lines, write_json
from semcom.link.simulation import seeded
from semcom.text.neural.batches import Batches
from semcom.text.tigsc.loading import load_model
from semcom.text.tigsc.schemes import Gan, critic_step, suppression_loss
from semcom.training.folder import CONFIG, LOG, read_config

LINES, STEPS, SCORED, SNR_DB = 30_000, 400, 500, 12
RAYLEIGH = semcom.AutoencoderConfig(channel="rayleigh")


def train(corpus, folder, config, gan, seed, start_from=None):
    """The last validation's figures, and BLEU-1."""
    run = semcom.RunOptions(steps=STEPS, seed=seed)
    semcom.train_tigsc(corpus, folder, config, gan, run, form="plain", start_from=start_from)
    row = json.loads((folder / LOG).read_text().splitlines()[-1])
    return {name: row[f"valid_{name}"] for name in ("loss", "accuracy", "nmse", "message_power")} | bleu(corpus, folder)


def bleu(corpus, folder):
    lines = corpus.in_form("plain")[1][:SCORED]
    (row,) = semcom.evaluate([semcom.load_system(folder)], lines, [semcom.Rayleigh()], [SNR_DB])
    return {"bleu1": [round(each, 4) for each in row.scores["bleu1"]]}


def cold_start(times, paper, seed, corpus, folder):
    """From scratch and without the aligned features, at this many times the default weights; 0 is `deepsc`."""
    weights = {"adversarial_weight": 0.001 * times, "syntactic_weight": 0.1 * times, "semantic_weight": 0.01 * times}
    gan = semcom.GanConfig(**weights, suppression_trains_encoder=paper) if times else None
    return train(corpus, folder, replace(RAYLEIGH, aligned=False), gan, seed)


def defaults(paper, corpus, folder):
    """From scratch with the default settings, which have the aligned features."""
    return train(corpus, folder, RAYLEIGH, semcom.GanConfig(suppression_trains_encoder=paper), 1)


def frozen(corpus, folder):
    """The shipped `deepsc` relies on pilots. Take them away, and train a suppressor behind it."""
    shipped, bare = semcom.trained_folder("deepsc"), folder / "bare"
    bare.mkdir()
    for file in shipped.iterdir():
        (bare / file.name).write_bytes(file.read_bytes())
    config = read_config(shipped)
    config["autoencoder"]["pilots"] = 0
    write_json(bare / CONFIG, config)
    suppressed = train(corpus, folder / "gan", RAYLEIGH, semcom.GanConfig(freeze_autoencoder=True), 1, bare)
    return {"with pilots": bleu(corpus, shipped), "without": bleu(corpus, bare), "with a suppressor": suppressed}


def gradients(corpus, folder):
    """For the shipped `ti-gsc`: each term's gradient on the suppressor at the default weights, over Eq. 2's.

    No critic is shipped, so one first learns for 200 batches. The norms are then summed over 50 more.
    """
    shipped, config = semcom.trained_folder("ti-gsc"), semcom.GanConfig()
    model, tokens = load_model(shipped, read_config(shipped))
    model.link = replace(model.link, channel=semcom.Rayleigh())
    torch.manual_seed(1)
    gan, batches = Gan.around(model, config), Batches(tokens.encode(corpus.in_form("plain")[0]), 48, 64, 1)
    norms = dict.fromkeys(("cross_entropy", "adversarial", "syntactic", "semantic"), 0.0)
    for number in range(250):
        with torch.no_grad():
            batch = model.cross(batches[number], seeded(number))
            suppressed = model.suppressor(batch.received)
        if number < 200:
            critic_step(gan, batch, suppressed)
            continue
        suppressed, _, terms = suppression_loss(gan, batch, 1.0)
        terms["cross_entropy"] = model.cross_entropy(suppressed, batch.ids)
        for name in norms:
            slopes = torch.autograd.grad(terms[name], list(model.suppressor.parameters()), retain_graph=True)
            norms[name] += getattr(config, f"{name}_weight") * float(torch.nn.utils.get_total_norm(slopes))
    return {name: round(norm / norms["cross_entropy"], 5) for name, norm in norms.items()}


EXPERIMENTS = {
    "gradients": gradients,
    "frozen": frozen,
    "cold, deepsc": partial(cold_start, 0, False, 1),
    "cold, weights x10, encoder too": partial(cold_start, 10, True, 1),
    "cold, weights x10": partial(cold_start, 10, False, 1),
    "cold, weights x1, encoder too": partial(cold_start, 1, True, 1),
    "cold, weights x1": partial(cold_start, 1, False, 1),
    "aligned, encoder too": partial(defaults, True),
    "aligned": partial(defaults, False),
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
