"""Training `lm-map`: tokens, then the prior by counting, then the codebook by gradient descent."""

import math
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Generator, Tensor

from semcom.errors import require
from semcom.link.simulation import seeded
from semcom.settings import check_setting
from semcom.terminal import remark
from semcom.text.corpus import Corpus
from semcom.text.forms import TrainingForm, in_form
from semcom.text.lmmap.code.codebook import Codebook
from semcom.text.lmmap.code.codebook_training import Codewords, kept_apart, soft_errors
from semcom.text.lmmap.code.confusions import Confusions, collect_confusions
from semcom.text.lmmap.code.framing import LONG_LINE
from semcom.text.lmmap.code.rate import fit_framing
from semcom.text.lmmap.config import MAX_VOCABULARY, LmMapConfig
from semcom.text.lmmap.system import Trained
from semcom.text.priors.counting import estimate_prior
from semcom.text.priors.merging import blends
from semcom.text.priors.ngram import NgramPrior, log_prior, unpack_prior
from semcom.text.tokens import Packed, Tokens
from semcom.text.training_lines import training_lines_file
from semcom.text.words import count_words
from semcom.training.device import pick_device
from semcom.training.folder import TOKENIZER, TRAINING_LINES, fingerprint, read_config
from semcom.training.holding import check_output, holding
from semcom.training.loop import Job, fit
from semcom.training.options import RunOptions
from semcom.training.ranks import Part

_NEW_SHARES = (0.2, 0.5, 0.8, 0.95)  # The weights tried for a new language model that is blended with an old one.
_BATCH = 1024  # Slots a step.
_MOST_STEPS, _STEPS_A_MINUTE = 2000, 2000  # The first is the shipped system's. The second is a rough speed.
_MOST_CONFUSIONS, _CONFUSIONS_A_STEP = 80_000, 32


def train_lmmap(
    corpus: Corpus,
    folder: str | Path,
    config: LmMapConfig = LmMapConfig(),
    run: RunOptions = RunOptions(),
    *,
    form: TrainingForm = "verbatim",
    start_from: str | Path | None = None,
) -> None:
    """Train `lm-map`.

    Args:
        corpus: Its training lines give the tokens and the language model, and its validation lines the rate.
        folder: Where the system is written. `load_system` opens it.
        config: The rate and the sizes.
        run: The budget, the seed and the device. The budget is that of the codebook, the last stage.
        form: Learn the lines as written, in the benchmark's plain form, or both.
        start_from: The folder of a trained `lm-map`. Its vocabulary is extended, and its language model is blended
            with the new one.
    """
    check_setting("form", form, TrainingForm)
    folder, device = Path(folder), pick_device(run.device)
    check_output(folder, run.overwrite)
    lines, valid_lines = corpus.in_form(form)
    if form == "both":
        valid_lines = in_form(corpus.valid, "plain") or valid_lines  # The rate is the benchmark's.
    old = _read(Path(start_from)) if start_from else None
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
    if old:
        options = blends(old.prior, unpack_prior(packed), _NEW_SHARES)
        packed = min(options, key=lambda option: bits_needed(unpack_prior(option), valid))
    prior = unpack_prior(packed)
    remark(f"{len(prior.token):,} n-grams; {bits_needed(prior, valid) / words:.2f} bits a validation word")

    # Slots are shortest in a line of `LONG_LINE` tokens, so every slot holds that many of a codeword's symbols: its
    # head. A codeword is a little over twice as wide, which covers the slots of all but the shortest lines.
    head = int(framing.slots(LONG_LINE).min())
    width = 2 * head + 4
    codewords = Codewords(torch.from_numpy(prior.frequency[:-1]), head, width, seeded(run.seed))
    if old and old.codewords.shape[1] == width:
        codewords.directions.data[: len(old.codewords)] = torch.view_as_real(torch.from_numpy(old.codewords))
    slots = np.concatenate([framing.slots(length) for length in valid.lengths.tolist()]).clip(head, width)
    typical = Codebook(torch.view_as_complex(codewords(round(slots.mean())).detach()).numpy())
    # A small corpus has few contexts to learn from, and a short run has no use for more confusions than it will draw.
    by_corpus = min(_MOST_STEPS, 100 + len(sentences) // 5)
    steps = run.steps or (round(_STEPS_A_MINUTE * run.minutes) if run.minutes else by_corpus)
    confusions = collect_confusions(prior, typical, min(_MOST_CONFUSIONS, 200 + _CONFUSIONS_A_STEP * steps), run.seed)
    files: dict[str, str | bytes] = {
        TOKENIZER: tokens.definition,
        TRAINING_LINES: training_lines_file(corpus.train, old.folder if old else None),
    }
    with holding(folder, description, run.overwrite, files) as place:
        fit(_job(codewords.to(device), confusions, slots, packed, steps), place, run)


def _read(folder: Path) -> Trained:
    config = read_config(folder)
    require(config["system"] == "lm-map", f"{folder}: is not an lm-map system")
    return Trained.read(folder, config)


def bits_needed(prior: NgramPrior, sentences: Packed) -> float:
    """The information in all these sentences under the language model, their ends included, in bits."""
    return -sum(log_prior(prior, ids, True, True) for ids in sentences.rows()) / math.log(2)


def _job(
    codewords: Codewords, confusions: Confusions, slots: NDArray[np.int64], packed: dict[str, NDArray], steps: int
) -> Job:
    """Each step takes a slot length from `slots`, and lowers the soft error rate of codewords cut to that length."""
    groups = [{"params": [codewords.directions], "lr": 0.02}, {"params": [codewords.log_amplitudes], "lr": 0.003}]
    optimiser = torch.optim.Adam(groups, betas=(0.9, 0.99), fused=True)
    held_out = len(confusions.snr) // 10
    # Confusions are spread evenly in decibels. In Rayleigh fading, the chance of a decibel below the mean SNR grows
    # with its SNR. The square root lies midway between that and the even spread.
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

    def finish(best: Mapping[str, Tensor]) -> dict[str, Tensor]:
        tensors = {name: torch.from_numpy(array) for name, array in packed.items()}
        return tensors | {"codewords": kept_apart(best["codewords"], codewords.head).half()}

    return Job(codewords, [optimiser], step, validate, lambda: {"codewords": codewords()}, steps, finish=finish)
