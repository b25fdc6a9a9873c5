"""Count the n-grams and fit the shares that `lm-exact` ships: python scripts/count_message_prior.py DATA OUT

DATA holds europarl/ and messages/. The shipped weights define stored signals, so this records how they were made.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from clustering import cluster

from semcom.files import read_lines
from semcom.text.forms import plain
from semcom.text.priors.counted import EUROPARL_FOLDER, MESSAGE_CORPORA, trained_prior
from semcom.text.priors.counting import estimate_prior
from semcom.text.priors.mixture import context_count
from semcom.text.tokens import Packed
from semcom.text.training_lines import training_lines_file
from semcom.training.folder import TRAINING_LINES, WEIGHTS, save_tensors

ORDER, CLASSES, FOLDS = 6, 256, 4
# The benchmark's form gets most of the start, since there each tenth of a bit counts against a published figure.
TOPICS = {"plain": 0.38, "verbatim": 0.04, "disaster": 0.1, "everyday": 0.39, "questions": 0.07, "foreign": 0.02}
DISASTER_MESSAGES = 640  # The first lines of their file. The news that follows them is counted, but not fitted to.
PSEUDO_TOKENS = 20  # A context's shares are drawn toward its topic's, as if by this many tokens.
LEAST_SHARE = 1e-4


def lines(path):
    return [line for _, line in read_lines(path) if line.strip()]


def mixed(corpora):
    """The Europarl n-gram and one for each of these corpora, with even shares."""
    europarl = trained_prior(EUROPARL_FOLDER)
    counted = [
        estimate_prior(europarl.tokens.encode(filter(None, each)), len(europarl.tokens), ORDER, 10**8)
        for each in corpora
    ]
    classes = counted_classes(europarl.tokens.encode([*corpora[0], *corpora[1]]), len(europarl.tokens))
    count = 1 + len(counted)
    shares = np.ones((1, context_count(count), count + 4))
    return replace(europarl, packed=[*europarl.packed, *counted], classes=classes, topics=np.ones(1), shares=shares)


def counted_classes(sentences, vocabulary):
    text = np.insert(sentences.ids, sentences.starts, vocabulary)
    owner = np.append(cluster(text, vocabulary + 1, CLASSES, seed=0)[:-1], CLASSES)
    ngram = estimate_prior(Packed(owner[sentences.ids].astype(np.int32), sentences.starts), CLASSES, ORDER, 10**8)
    weight = 1 + 20 * np.bincount(text, minlength=vocabulary + 1)  # An unseen token counts as a twentieth.
    return ngram | {"owner": owner.astype(np.int16), "weight": weight.astype(np.int32)}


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
    disaster, everyday = (lines(next((data / "messages" / name).glob("train.*"))) for name in MESSAGE_CORPORA[:2])
    corpora = [disaster, everyday, [line if line.endswith("?") else "" for line in everyday]]
    whole, europarl = mixed(corpora), lines(data / "europarl" / "valid.txt")
    foreign = [line for name in ("german", "greek") for line in lines(data / "europarl" / f"{name}.txt")[:300]]
    held_out = {"plain": list(filter(None, map(plain, europarl))), "verbatim": europarl, "foreign": foreign}
    traces = {topic: whole.traces(text) for topic, text in held_out.items()} | {name: [] for name in MESSAGE_CORPORA}
    # Shares must be fitted on lines that were not counted, so the messages take turns at being held out.
    for fold in range(FOLDS):
        rest = mixed([[line for i, line in enumerate(each) if i % FOLDS != fold] for each in corpora])
        traces["disaster"] += rest.traces(disaster[fold:DISASTER_MESSAGES:FOLDS])
        for line, trace in zip(everyday[fold::FOLDS], rest.traces(everyday[fold::FOLDS]), strict=True):
            traces["questions" if line.endswith("?") else "everyday"].append(trace)
    shares = np.stack([fit_shares(traces[topic], whole.shares.shape[1]) for topic in TOPICS])
    stored = {"topics": np.array(list(TOPICS.values()), np.float32), "shares": shares.astype(np.float32)}
    for corpus, packed in zip([*MESSAGE_CORPORA, "classes"], [*whole.packed[1:], whole.classes], strict=True):
        stored |= {f"{corpus}.{name}": array for name, array in packed.items()}
    save_tensors(out / WEIGHTS, {name: torch.from_numpy(array) for name, array in stored.items()})
    (out / TRAINING_LINES).write_bytes(training_lines_file([*disaster, *everyday]))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
