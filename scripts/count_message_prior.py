"""Count the n-grams and fit the shares that `lm-exact` ships: python scripts/count_message_prior.py DATA OUT

DATA holds europarl/ and messages/. The shipped weights define stored signals, so this records how they were made.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from semcom.files import read_lines
from semcom.text.forms import plain
from semcom.text.priors.counted import EUROPARL_FOLDER, MESSAGE_CORPORA, trained_prior
from semcom.text.priors.counting import estimate_prior
from semcom.text.priors.mixture import context_count
from semcom.training.folder import WEIGHTS, save_tensors

ORDER, FOLDS = 5, 5
# The benchmark's form gets most of the start, since there each tenth of a bit counts against a published figure.
TOPICS = {"plain": 0.45, "verbatim": 0.1, "disaster": 0.2, "everyday": 0.2, "foreign": 0.05}
FITTED_ON = {"disaster": 640, "everyday": 15_000}  # The first lines. In the disaster file, news follows them.
PSEUDO_TOKENS = 20  # A context's shares are drawn toward its topic's, as if by this many tokens.
LEAST_SHARE = 1e-4


def lines(path):
    return [line for _, line in read_lines(path) if line.strip()]


def mixed(corpora):
    """The Europarl n-gram and one for each of these corpora, with even shares."""
    europarl = trained_prior(EUROPARL_FOLDER)
    counted = [estimate_prior(europarl.tokens.encode(each), len(europarl.tokens), ORDER, 10**8) for each in corpora]
    count = 1 + len(counted)
    shares = np.ones((1, context_count(count), count + 3))
    return replace(europarl, packed=[*europarl.packed, *counted], topics=np.ones(1), shares=shares)


def fit_shares(traces, count):
    """The shares, (contexts, components), that make these tokens likeliest, by expectation-maximisation."""
    contexts = np.concatenate([trace.contexts for trace in traces])
    probabilities = np.concatenate([trace.probabilities for trace in traces]) + 1e-12
    shares = np.ones((count, probabilities.shape[1]))
    for _ in range(60):
        credit = shares[contexts] * probabilities
        credit /= credit.sum(1, keepdims=True)
        shares = np.stack([np.bincount(contexts, column, count) for column in credit.T], 1)
        shares += PSEUDO_TOKENS * credit.mean(0)
        shares = np.maximum(shares / shares.sum(1, keepdims=True), LEAST_SHARE)
    return shares


def main(data, out):
    corpora = [lines(next((data / "messages" / name).glob("train.*"))) for name in MESSAGE_CORPORA]
    whole, europarl = mixed(corpora), lines(data / "europarl" / "valid.txt")
    foreign = [line for name in ("german", "greek") for line in lines(data / "europarl" / f"{name}.txt")[:300]]
    held_out = {"plain": list(filter(None, map(plain, europarl))), "verbatim": europarl, "foreign": foreign}
    traces = {topic: whole.traces(text) for topic, text in held_out.items()} | {name: [] for name in MESSAGE_CORPORA}
    # Shares must be fitted on lines that were not counted, so the messages take turns at being held out.
    for fold in range(FOLDS):
        rest = mixed([[line for i, line in enumerate(each) if i % FOLDS != fold] for each in corpora])
        for name, each in zip(MESSAGE_CORPORA, corpora, strict=True):
            traces[name] += rest.traces(each[fold : FITTED_ON[name] : FOLDS])
    shares = np.stack([fit_shares(traces[topic], whole.shares.shape[1]) for topic in TOPICS])
    stored = {"topics": np.array(list(TOPICS.values()), np.float32), "shares": shares.astype(np.float32)}
    for corpus, packed in zip(MESSAGE_CORPORA, whole.packed[1:], strict=True):
        stored |= {f"{corpus}.{name}": array for name, array in packed.items()}
    save_tensors(out / WEIGHTS, {name: torch.from_numpy(array) for name, array in stored.items()})


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
