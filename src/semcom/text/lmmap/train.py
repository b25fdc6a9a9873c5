"""Training `lm-map`: tokens, then the prior by counting, then the codebook by gradient descent."""

import math
from dataclasses import asdict
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Generator, Tensor

from semcom.errors import require
from semcom.link.simulation import seeded
from semcom.terminal import remark
from semcom.text.corpus import Corpus, count_words
from semcom.text.forms import TrainingForm, in_form
from semcom.text.lmmap.code.codebook import Codebook
from semcom.text.lmmap.code.codebook_training import Codewords, kept_apart, soft_errors
from semcom.text.lmmap.code.confusions import Confusions, collect_confusions
from semcom.text.lmmap.code.framing import LONG_LINE, Framing
from semcom.text.lmmap.config import MAX_VOCABULARY, LmMapConfig
from semcom.text.lmmap.system import Trained
from semcom.text.priors.counting import estimate_prior
from semcom.text.priors.merging import blends
from semcom.text.priors.ngram import NgramPrior, log_prior, unpack_prior
from semcom.text.tokens import Packed, Tokens, save_tokens
from semcom.training.device import pick_device
from semcom.training.folder import claim, fingerprint, read_config, unpacking
from semcom.training.loop import Job, fit
from semcom.training.options import RunOptions
from semcom.training.ranks import Part

_PILOTS = 4
_STANDARD_RATE = 8.0
_RATE_MARGIN = 0.995  # Other text of the same kind should stay within the rate too.
_LINE_SHARE = 0.28  # Of an average line's symbols, those that do not grow with its length.
_EXACT_SLOT = 6  # Slots this long keep every codeword apart at 15 dB.
_NEW_SHARES = (0.2, 0.5, 0.8, 0.95)
_CONFUSIONS, _BATCH, _STEPS = 80_000, 1024, 2000


def train_lmmap(
    corpus: Corpus,
    folder: str | Path,
    config: LmMapConfig = LmMapConfig(),
    run: RunOptions = RunOptions(),
    *,
    form: TrainingForm = "verbatim",
    start_from: Path | None = None,
) -> None:
    """Train `lm-map` into `folder`.

    `start_from` is a trained `lm-map`. Its vocabulary is extended, and its language model is blended with the new one.
    """
    folder, device = Path(folder), pick_device(run.device)
    lines, valid_lines = corpus.in_form(form)
    if form == "both":
        valid_lines = in_form(corpus.valid, "plain") or valid_lines  # The rate is the benchmark's.
    old = _read(start_from) if start_from else None
    if old:
        tokens = old.tokens.extended(lines, min(config.vocabulary // 2, MAX_VOCABULARY - len(old.tokens)))
    else:
        tokens = Tokens.train(lines, config.vocabulary)
    sentences, valid = tokens.encode(lines), tokens.encode(valid_lines)
    words = sum(map(count_words, valid_lines))
    framing = fit_framing(valid.lengths, words, config.symbols_per_word)
    rate = sum(map(framing.symbols, valid.lengths.tolist())) / words
    remark(f"{len(tokens):,} tokens; {len(valid.ids) / words:.2f} tokens and {rate:.2f} symbols a validation word")

    description = {
        "system": "lm-map",
        "settings": asdict(config),
        "framing": asdict(framing),
        "data": {"form": form, "sentences": len(lines), "hash": fingerprint(torch.from_numpy(sentences.ids))},
        "seed": run.seed,
    }
    del lines
    packed = estimate_prior(sentences, len(tokens), config.order, config.ngrams)
    if old and start_from:
        with unpacking(start_from):
            options = blends(unpack_prior(old.packed_prior), unpack_prior(packed), _NEW_SHARES)
        packed = min(options, key=lambda option: bits_needed(unpack_prior(option), valid))
    prior = unpack_prior(packed)
    remark(f"{len(prior.token):,} n-grams; {bits_needed(prior, valid) / words:.2f} bits a validation word")

    head = int(framing.slots(LONG_LINE).min())
    codewords = Codewords(torch.from_numpy(prior.frequency[:-1]), head, 2 * head + 4, seeded(run.seed))
    if old and old.codewords.shape[1] == codewords.directions.shape[1]:
        codewords.directions.data[: len(old.codewords)] = torch.view_as_real(torch.from_numpy(old.codewords))
    slots = np.concatenate([framing.slots(length) for length in valid.lengths.tolist()]).clip(head, 2 * head + 4)
    typical = Codebook(torch.view_as_complex(codewords(round(slots.mean())).detach()).numpy())
    # A short run has no use for more slots than it will draw, nor a small corpus for more than it holds.
    steps = run.steps or (round(2000 * run.minutes) if run.minutes else min(_STEPS, 100 + len(sentences) // 5))
    confusions = collect_confusions(prior, typical, min(_CONFUSIONS, 200 + 32 * steps), run.seed)
    if claim(folder, description, run.overwrite):
        save_tokens(tokens, folder)
    fit(_job(codewords.to(device), confusions, slots, packed, steps), folder, run)


def fit_framing(lengths: NDArray[np.int64], words: int, symbols_per_word: float | None) -> Framing:
    """The layout that spends the rate on lines with these numbers of tokens and this many words in all."""
    budget = (symbols_per_word or _STANDARD_RATE) * _RATE_MARGIN * words
    per_line = round(max(1.0, _LINE_SHARE * budget / len(lengths)), 2)
    sizes, counts = np.unique(lengths, return_counts=True)
    low, high = 2.0, 2.0 + budget / lengths.sum()

    def spent(per_token: float) -> float:
        return float(counts @ [Framing(_PILOTS, per_line, per_token).symbols(size) for size in sizes.tolist()])

    require(
        symbols_per_word is None or spent(low) <= budget,
        f"{symbols_per_word} symbols a word are too few for this corpus, at {lengths.sum() / words:.2f} tokens a word",
    )
    while high - low > 1e-4:
        middle = (low + high) / 2
        low, high = (middle, high) if spent(middle) <= budget else (low, middle)
    if symbols_per_word is None:
        per_line = max(per_line, 24.0)
        low = max(low, _EXACT_SLOT - (per_line - 1) / LONG_LINE + 0.001, _EXACT_SLOT - 1.0)
    return Framing(_PILOTS, per_line, math.floor(low * 1000) / 1000)


def _read(folder: Path) -> Trained:
    config = read_config(folder)
    require(config["system"] == "lm-map", f"{folder}: is not an lm-map system")
    return Trained.read(folder, config)


def bits_needed(prior: NgramPrior, sentences: Packed) -> float:
    """For all these sentences, under the language model."""
    return -sum(log_prior(prior, ids, True, True) for ids in sentences.rows()) / math.log(2)


def _job(
    codewords: Codewords, confusions: Confusions, slots: NDArray[np.int64], packed: dict[str, NDArray], steps: int
) -> Job:
    groups = [{"params": [codewords.directions], "lr": 0.02}, {"params": [codewords.log_amplitudes], "lr": 0.003}]
    optimiser = torch.optim.Adam(groups, betas=(0.9, 0.99), fused=True)
    held_out = len(confusions.snr) // 10
    # In fading, a decibel at a high SNR is met more often than one at a low SNR.
    weights = confusions.snr[held_out:].sqrt()

    def step(number: int, generator: Generator) -> dict[str, float]:
        symbols = int(slots[torch.randint(len(slots), (), generator=generator)])
        chosen = held_out + torch.multinomial(weights, _BATCH, True, generator=generator)
        part = Part.of(_BATCH)
        loss = soft_errors(codewords(symbols), confusions, chosen, generator, part.rows)
        optimiser.zero_grad()
        loss.backward()
        part.average(codewords.parameters())
        optimiser.step()
        return {"errors": loss.item()}

    def validate() -> dict[str, float]:
        table = codewords(round(slots.mean()))
        losses = [soft_errors(table, confusions, torch.arange(held_out), seeded(repeat)) for repeat in range(8)]
        return {"loss": float(torch.stack(losses).mean())}

    def export() -> dict[str, Tensor]:
        tensors = {name: torch.from_numpy(array) for name, array in packed.items()}
        return tensors | {"codewords": kept_apart(codewords(), codewords.head).half()}

    return Job(codewords, [optimiser], step, validate, export, steps)
