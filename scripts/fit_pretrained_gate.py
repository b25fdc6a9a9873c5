"""Fit the gate that mixes a pretrained model with counted priors: python scripts/fit_pretrained_gate.py DATA OUT

DATA holds europarl/ and messages/. Only lines that the shipped n-grams never counted are read, and no test file.
The shipped gate defines stored signals, so this records how it was made.
"""

import random
import sys
from pathlib import Path

import numpy as np
import torch
from safetensors.numpy import save_file

from semcom.files import read_lines
from semcom.text.forms import plain
from semcom.text.priors.pretrained.checkpoint import RECOMMENDED
from semcom.text.priors.pretrained.evidence import FLOOR
from semcom.text.priors.pretrained.mixing import GATE_OUTPUTS
from semcom.text.priors.pretrained.model import Predictor, PretrainedModel

HIDDEN, CANDIDATES, STEPS, BATCH, WEIGHT_DECAY = 24, 63, 2000, 512, 4e-4
# The logs span many nats, so their weights are learned in smaller steps.
STRIDES = torch.tensor(
    [[0.15 if name in ("sharpness", "agreement") else 1.0] for name, size in GATE_OUTPUTS.items() for _ in range(size)]
)
LINES = {"disaster": 300, "everyday": 800, "plain": 300, "verbatim": 150, "german": 30, "greek": 6}
EXAMPLES = (30, 10, 60, 30)  # A topic's lines are cut into as many parts, each read after this many of the others.


def topics(data):
    """The validation lines of each kind of text, shuffled."""
    files = {
        "disaster": "messages/disaster/valid.txt",
        "everyday": "messages/everyday/valid.txt",
        "verbatim": "europarl/valid.txt",
        "german": "europarl/german.txt",
        "greek": "europarl/greek.txt",
    }
    found = {}
    for topic, name in files.items():
        found[topic] = [line.strip() for _, line in read_lines(data / name) if 0 < len(line.strip()) < 300]
        random.Random(0).shuffle(found[topic])
    return found | {"plain": list(filter(None, map(plain, found["verbatim"][::-1])))}


def observe(predictor, lines):
    """For each line, a table of its tokens: the gate's inputs, and the features of a sample of candidates."""
    witnesses, generator = predictor.mixer.witnesses, np.random.default_rng(0)
    for line in predictor.whole_lines(predictor.encode(lines)):
        rows = [row(witnesses, prediction.evidence, token, generator) for prediction, token in line]
        yield {name: torch.from_numpy(np.stack([each[name] for each in rows])) for name in rows[0]}


def row(witnesses, evidence, token, generator):
    """The true token comes first. A priority sample (Duffield et al. 2007) stands in for the rest of the vocabulary."""
    likely = np.array([0.55, 0.15, 0.15, 0.15], np.float32) @ evidence.components + np.float32(FLOOR)
    priorities = likely / (1 - generator.random(len(likely), np.float32))
    priorities[token] = priorities[witnesses.never] = 0
    top = np.argpartition(-priorities, CANDIDATES)[: CANDIDATES + 1]
    tokens = np.append(token, top[:-1])
    weights = np.append(np.float32(1), np.maximum(1, priorities[top[-1]] / likely[top[:-1]]))
    counts = np.stack([(tokens[:, None] == seen) @ values for seen, values in evidence.counts], 1)
    components = evidence.components[:, tokens].T
    agreement = ((components + np.float32(FLOOR)).view(np.int32) - 0x3F800000) * np.log(2) / 2**23  # `rough_log`.
    features = np.concatenate([agreement, witnesses.rarities[:, tokens].T, counts], 1, dtype=np.float32)
    return {
        "signs": evidence.signs,
        "log_weights": np.log(weights),
        "components": components,
        "features": features,
        "classes": witnesses.classes[tokens],
    }


def observations(texts):
    """Yield (topic, number of examples, line, observation), with no examples, the topic's own, and another's."""
    model = PretrainedModel(RECOMMENDED)
    for topic, count in LINES.items():
        lines = texts[topic][:count]
        runs = [(0, (), lines), (-30, texts["plain" if topic == "everyday" else "everyday"][-30:], lines[::8])]
        for part, examples in enumerate(EXAMPLES[: 1 if topic == "greek" else 2 if topic == "german" else 4]):
            own = lines[part :: len(EXAMPLES)]
            others = [line for line in texts[topic] if line not in own]
            chosen = random.Random(part).sample(others, 4 if topic == "greek" else examples)
            runs.append((examples, chosen, own))
        for examples, chosen, own in runs:
            yield from (
                (topic, examples, *pair) for pair in zip(own, observe(Predictor(model, chosen), own), strict=True)
            )


def joined(tables):
    return {name: torch.cat([table[name] for table in tables]) for name in tables[0]}


def nats(gate, table):
    """The cost of each token in a table, as `Mixer.predict` would have it."""
    hidden = torch.nn.functional.pad((table["signs"] @ gate["hidden"].T).relu(), (0, 1), value=1.0)
    shares, sharpness, *weights, classes = (hidden @ (gate["output"] * STRIDES).T).split(list(GATE_OUTPUTS.values()), 1)
    scores = (1 + sharpness) * ((table["components"] @ shares.softmax(1)[..., None])[..., 0] + FLOOR).log()
    scores = scores + (table["features"] @ torch.cat(weights, 1)[..., None])[..., 0]
    scores = scores + classes.gather(1, table["classes"].long())
    return (scores + table["log_weights"]).logsumexp(1) - scores[:, 0]


def fit(table):
    """The gate that makes these tokens likeliest."""
    generator = torch.Generator().manual_seed(0)
    gate = {
        "hidden": (0.1 * torch.randn(HIDDEN, table["signs"].shape[1], generator=generator)).requires_grad_(),
        "output": torch.zeros(len(STRIDES), HIDDEN + 1, requires_grad=True),
    }
    optimiser = torch.optim.Adam(gate.values(), 0.01, weight_decay=WEIGHT_DECAY)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, STEPS)
    for _ in range(STEPS):
        optimiser.zero_grad()
        batch = torch.randint(len(table["signs"]), (BATCH,), generator=generator)
        nats(gate, {name: column[batch] for name, column in table.items()}).mean().backward()
        optimiser.step()
        schedule.step()
    return {name: weights.detach() for name, weights in gate.items()}


def main(data, out):
    gate = fit(joined([each[-1] for each in observations(topics(data))]))
    save_file({"hidden": gate["hidden"].numpy(), "output": (gate["output"] * STRIDES).numpy()}, out)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
