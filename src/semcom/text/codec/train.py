"""Training a user's own encoder and decoder."""

from dataclasses import asdict, replace
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Generator

from semcom.errors import require
from semcom.link.channels.block_fading import Channel
from semcom.link.simulation import seeded
from semcom.settings import check_setting
from semcom.text.codec.model import BuildCodec, Codec
from semcom.text.corpus import Corpus
from semcom.text.forms import TrainingForm
from semcom.text.neural.config import CodecConfig
from semcom.text.neural.descent import descend
from semcom.text.neural.own_code import describe_code
from semcom.text.neural.signals import TrainingLink, training_channel
from semcom.text.neural.training_text import VALIDATION_PERIOD, TrainingText
from semcom.training.device import pick_device
from semcom.training.holding import check_output, holding
from semcom.training.loop import Job, fit
from semcom.training.options import RunOptions
from semcom.training.ranks import Part


def train_codec(
    corpus: Corpus,
    folder: str | Path,
    build: BuildCodec,
    config: CodecConfig = CodecConfig(),
    run: RunOptions = RunOptions(),
    *,
    form: TrainingForm = "verbatim",
    channel: Channel | None = None,
) -> None:
    """Train your own encoder and decoder across a channel, on the cross-entropy of the tokens.

    Load the result with `load_system(folder, code=build)`, or name it as `FOLDER@module:build`.

    Args:
        corpus: From `load_corpus`.
        folder: Where the trained system goes. If a run was stopped there, the same call resumes it.
        build: Takes the size of the vocabulary, and returns the encoder and the decoder as `nn.Module`s.
            `encoder(ids)` maps tokens, (batch, tokens), to a real signal, (batch, tokens, 2 × symbols a token),
            with I and Q in turn; each burst is then scaled to power 1. `decoder(received)` maps the channel's output,
            of that shape, to logits, (batch, tokens, vocabulary). With `config.csi` it is also passed `h=`, each
            symbol's gain in the same layout. An autoregressive decoder has a method `generate(received)` that
            returns tokens, and in training is passed the true ones as `ids=`.
        config: The vocabulary, the channel and the optimiser.
        run: The budget, the seed and the device.
        form: Learn the lines as written, in plain form, or both.
        channel: Any channel object, your own too, in place of the one that `config` names.
    """
    require(type(config) is CodecConfig, f"config must be a CodecConfig, not a {type(config).__name__}")
    check_setting("run", run, RunOptions)
    require(
        callable(build) and not isinstance(build, torch.nn.Module),
        "pass a function that takes the size of the vocabulary and returns the encoder and the decoder",
    )
    folder, device, link = (
        Path(folder),
        pick_device(run.device),
        TrainingLink(training_channel(config, channel), config),
    )
    check_output(folder, run.overwrite)
    text = TrainingText.prepare(corpus, config, form, run.seed)
    with torch.random.fork_rng():
        torch.manual_seed(run.seed)
        codec = Codec(build, len(text.tokens), link).on(device)
    require(any(each.requires_grad for each in codec.parameters()), "the codec has no weights to learn")
    parts = {"build": build, "encoder": codec.encoder, "decoder": codec.decoder, "channel": channel}
    description = {
        "system": "codec",
        "settings": asdict(replace(config, channel=channel.name) if channel else config),
        "code": {name: None if part is None else describe_code(part) for name, part in parts.items()},
        **text.description,
        "seed": run.seed,
    }
    with holding(folder, description, run.overwrite, text.files) as place:
        fit(_job(codec, text, config), place, run)


def _job(codec: Codec, text: TrainingText, config: CodecConfig) -> Job:
    optimiser = torch.optim.Adam(codec.parameters(), config.learning_rate, weight_decay=config.weight_decay)

    def step(number: int, generator: Generator) -> dict[str, float]:
        batch = text.batches[number]
        part = Part.of(len(batch))
        logits, ids = codec.cross(batch, generator, part)
        loss = F.cross_entropy(logits.flatten(0, 1), ids.flatten())
        descend(loss, [optimiser], part)
        return {"cross_entropy": loss.item()}

    def validate() -> dict[str, float]:
        nats, right, tokens, generator = 0.0, 0, 0, seeded(0)
        for number in range(text.valid.per_epoch):
            logits, ids = codec.cross(text.valid[number], generator)
            nats += F.cross_entropy(logits.flatten(0, 1), ids.flatten(), reduction="sum").item()
            right += int((logits.argmax(-1) == ids).sum())
            tokens += ids.numel()
        return {"loss": nats / tokens, "accuracy": right / tokens}

    return Job(codec, [optimiser], step, validate, codec.state_dict, text.steps, config.anneal, VALIDATION_PERIOD)
