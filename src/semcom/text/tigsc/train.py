"""Training `ti-gsc` and `deepsc`."""

import sys
import time
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from torch import Generator, Tensor, nn

from semcom.errors import require
from semcom.intervals import Tally
from semcom.link.simulation import chunks, seeded
from semcom.terminal import remark
from semcom.text.corpus import Corpus
from semcom.text.forms import TrainingForm
from semcom.text.tigsc import losses
from semcom.text.tigsc.batches import Batches
from semcom.text.tigsc.config import AutoencoderConfig, GanConfig
from semcom.text.tigsc.model import Model
from semcom.text.tigsc.schemes import Gan, autoencoder_optimiser, cross_entropy_step, gan_step
from semcom.text.tokens import Packed, Tokens, load_tokens
from semcom.training.device import mixed_precision, pick_device
from semcom.training.folder import TOKENIZER, WEIGHTS, fingerprint, load_tensors, read_config, unpacking
from semcom.training.holding import holding
from semcom.training.loop import Job, fit
from semcom.training.options import RunOptions
from semcom.training.ranks import Part

VALIDATION_SENTENCES = 500
_RAREST_CHARACTER = 50_000  # Once in this many sentences.
_PERIOD = 250
_TYPICAL_TOKENS = 22
_DEFAULT_STEPS, _DEFAULT_EPOCHS = 10_000, 60


def train_tigsc(
    corpus: Corpus,
    folder: str | Path,
    config: AutoencoderConfig = AutoencoderConfig(),
    gan: GanConfig | None = GanConfig(),
    run: RunOptions = RunOptions(),
    *,
    form: TrainingForm = "verbatim",
    start_from: Path | None = None,
) -> None:
    """Train `ti-gsc` into `folder`, or `deepsc` if `gan` is None.

    `start_from` is a trained folder of either kind and the same sizes, whose tokens and weights are taken.
    """
    folder, device = Path(folder), pick_device(run.device)
    lines, valid_lines = corpus.in_form(form)
    tokens = load_tokens(start_from) if start_from else Tokens.train(lines, config.vocabulary)
    sentences = tokens.encode(lines)
    fitting = sentences.lengths <= config.max_tokens
    require(fitting.any(), f"{corpus.source}: every sentence is over {config.max_tokens} tokens")
    if not fitting.all():
        remark(f"left out {(~fitting).sum():,} sentences of over {config.max_tokens} tokens")
    batches = Batches(sentences, config.batch, config.max_tokens, run.seed)
    valid = Batches(tokens.encode(valid_lines[:VALIDATION_SENTENCES]), config.batch, config.max_tokens, 0)
    require(valid.per_epoch, f"{corpus.source}: every validation sentence is over {config.max_tokens} tokens")

    with torch.random.fork_rng():
        torch.manual_seed(run.seed)
        model = Model(len(tokens), config, gan).to(device)
        adversary = Gan.around(model, gan) if gan else None
    if start_from:
        _take_weights(model, start_from)
    description = {
        "system": "ti-gsc" if gan else "deepsc",
        "autoencoder": asdict(config),
        "gan": gan and asdict(gan),
        "alphabet": _alphabet(lines),
        "longest": int(sentences.lengths[fitting].max()),
        "data": {"form": form, "sentences": len(lines), "hash": fingerprint(torch.from_numpy(sentences.ids))},
        "seed": run.seed,
    }
    job = _job(model, adversary, batches, valid, device)
    with holding(folder, description, run.overwrite, {TOKENIZER: tokens.definition}) as place:
        fit(replace(job, steps=config.epochs * batches.per_epoch) if config.epochs else job, place, run)


def seconds_per_step(config: AutoencoderConfig, gan: GanConfig | None, device: torch.device) -> float:
    """The time that a step takes here, on a batch of typical length."""
    ids = np.zeros(config.batch * _TYPICAL_TOKENS, np.int32)
    batches = Batches(Packed(ids, np.arange(config.batch + 1) * _TYPICAL_TOKENS), config.batch, config.max_tokens, 0)
    with torch.random.fork_rng():
        model = Model(config.vocabulary, config, gan).to(device)
        job, times = _job(model, Gan.around(model, gan) if gan else None, batches, batches, device), []
        for number in range(6):
            start = time.perf_counter()
            job.step(number, seeded(number))
            times.append(time.perf_counter() - start)
    return min(times)


def _alphabet(lines: list[str]) -> str:
    """The characters that are common enough to be learned. Lines with others are refused, not garbled."""
    counts = np.zeros(sys.maxunicode + 1, np.int64)
    for chunk in chunks(lines, 50_000):
        counts += np.bincount(np.frombuffer("".join(chunk).encode("utf-32-le"), np.uint32), minlength=len(counts))
    return "".join(map(chr, np.flatnonzero(counts > len(lines) // _RAREST_CHARACTER)))


def _take_weights(model: Model, folder: Path) -> None:
    require(read_config(folder)["system"] in ("ti-gsc", "deepsc"), f"{folder}: is not a ti-gsc or deepsc system")
    tensors, _ = load_tensors(folder / WEIGHTS)
    with unpacking(folder):
        missing = model.load_state_dict(tensors, strict=False).missing_keys
    require(all(name.startswith("suppressor.") for name in missing), f"{folder}: has fewer layers than asked for")


def _job(model: Model, gan: Gan | None, batches: Batches, valid: Batches, device: torch.device) -> Job:
    optimisers = [gan.for_autoencoder, gan.for_suppressor, gan.for_critic] if gan else [autoencoder_optimiser(model)]

    def step(number: int, generator: Generator) -> dict[str, float]:
        ids = batches[number].to(device)
        with mixed_precision(device):
            batch = model.cross(ids, generator, Part.of(len(ids)))
        figures = gan_step(gan, number + 1, batch) if gan else cross_entropy_step(model, optimisers, batch)
        return dict(zip(figures, torch.stack(list(figures.values())).tolist(), strict=True))

    def validate() -> dict[str, float]:
        tally, generator = Tally(4), seeded(0)
        for number in range(valid.per_epoch):
            ids, sent, received, *_ = model.cross(valid[number].to(device), generator)
            suppressed = model.suppressor(received)
            logits = model.logits(suppressed, ids)
            by_token = [
                torch.ones_like(ids),
                F.cross_entropy(logits.flatten(0, 1), ids.flatten(), reduction="none").view_as(ids),
                logits.max(-1).indices == ids,
                losses.token_nmse(sent, suppressed),
            ]
            tally.add(torch.stack([figure.float().sum(1) for figure in by_token], 1).cpu().numpy())
        loss, accuracy, nmse = (tally.ratio(column, 0) for column in (1, 2, 3))
        return {"loss": loss.value, "accuracy": accuracy.value, "nmse": nmse.value, "nmse_margin": nmse.margin}

    def export() -> dict[str, Tensor]:
        return {name: tensor.half() for name, tensor in model.state_dict().items()}

    learners = nn.ModuleList([model, gan.critic] if gan else [model])
    steps = min(_DEFAULT_STEPS, _DEFAULT_EPOCHS * batches.per_epoch)
    return Job(learners, optimisers, step, validate, export, steps, model.config.anneal, _PERIOD)
