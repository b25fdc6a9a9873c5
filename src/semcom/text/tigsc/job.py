"""`ti-gsc` and `deepsc` as the training loop sees them: a step, a validation and an export."""

import time

import numpy as np
import torch
import torch.nn.functional as F
from torch import Generator, Tensor, nn

from semcom.intervals import Tally
from semcom.link.simulation import seeded
from semcom.terminal import remark
from semcom.text.neural.batches import Batches
from semcom.text.neural.training_text import VALIDATION_PERIOD
from semcom.text.tigsc import losses
from semcom.text.tigsc.config import AutoencoderConfig, GanConfig
from semcom.text.tigsc.model import Model
from semcom.text.tigsc.own_parts import AddedLoss, OwnPart
from semcom.text.tigsc.schemes import Gan, autoencoder_optimiser, cross_entropy_step, gan_step
from semcom.text.tokens import Packed
from semcom.training.device import mixed_precision
from semcom.training.loop import Job
from semcom.training.ranks import Part

_TYPICAL_TOKENS = 22  # In a line of Europarl.
_COLLAPSED = 0.005  # Of `message_power`. In short runs, collapsed ones were below 0.001 and the others above 0.03.


def tigsc_job(
    model: Model, gan: Gan | None, batches: Batches, valid: Batches, steps: int, added: AddedLoss | None = None
) -> Job:
    """The job of training `model`, against a critic if there is a `gan`, for `steps` unless the run has a budget."""
    optimisers = [gan.for_autoencoder, gan.for_suppressor, gan.for_critic] if gan else [autoencoder_optimiser(model)]

    def step(number: int, generator: Generator) -> dict[str, float]:
        ids = batches[number].to(model.device)
        with mixed_precision(model.device):
            batch = model.cross(ids, generator, Part.of(len(ids)))
        if gan:
            figures = gan_step(gan, number + 1, batch, added)
        else:
            figures = cross_entropy_step(model, optimisers, batch, added)
        return dict(zip(figures, torch.stack(list(figures.values())).tolist(), strict=True))

    def validate_and_watch() -> dict[str, float]:
        figures = validate(model, valid)
        if figures.get("message_power", 1.0) < _COLLAPSED:
            remark("the transmitter has collapsed: it sends nearly the same signal for every sentence")
        return figures

    def export() -> dict[str, Tensor]:
        # Our own weights lose nothing in fp16. A user's may be counters, complex or large, and stay as they are.
        kept = ("suppressor.",) if isinstance(model.suppressor, OwnPart) else ()
        return {name: each if name.startswith(kept) else each.half() for name, each in model.state_dict().items()}

    learners = nn.ModuleList([model, gan.critic] if gan else [model])
    anneal = model.config.anneal
    return Job(learners, optimisers, step, validate_and_watch, export, steps, anneal, VALIDATION_PERIOD)


def validate(model: Model, valid: Batches) -> dict[str, float]:
    """Figures on one epoch of `valid` in the training channel, under teacher forcing.

    `loss` is in nats a token, and `accuracy` is of tokens. `nmse` is Eq. 14. A margin is half a 95% interval.
    `message_power` is the share of the sent power that varies from one sentence to the next at the same place.
    It falls to 0 if the transmitter collapses to a constant.
    """
    tally, generator = Tally(4), seeded(0)
    varying, degrees_of_freedom = 0.0, 0
    for number in range(valid.per_epoch):
        ids, sent, received, *_ = model.cross(valid[number].to(model.device), generator)
        suppressed = model.suppressor(received)
        logits = model.logits(suppressed, ids)
        by_token = [
            torch.ones_like(ids),
            F.cross_entropy(logits.flatten(0, 1), ids.flatten(), reduction="none").view_as(ids),
            logits.max(-1).indices == ids,
            losses.token_nmse(sent, suppressed),
        ]
        tally.add(torch.stack([figure.float().sum(1) for figure in by_token], 1).cpu().numpy())
        varying += float((sent - sent.mean(0)).square().sum()) / model.symbols_per_token
        degrees_of_freedom += (len(ids) - 1) * ids.shape[1]
    loss, accuracy, nmse = (tally.ratio(column, 0) for column in (1, 2, 3))
    figures = {"loss": loss.value, "accuracy": accuracy.value, "nmse": nmse.value}
    figures |= {"loss_margin": loss.margin, "nmse_margin": nmse.margin}
    return figures | ({"message_power": varying / degrees_of_freedom} if degrees_of_freedom else {})


def seconds_per_step(config: AutoencoderConfig, gan: GanConfig | None, device: torch.device) -> float:
    """The time that a step takes here, on a batch of typical length."""
    ids = np.zeros(config.batch * _TYPICAL_TOKENS, np.int32)
    batches = Batches(Packed(ids, np.arange(config.batch + 1) * _TYPICAL_TOKENS), config.batch, config.max_tokens, 0)
    with torch.random.fork_rng():
        model = Model(config.vocabulary, config, gan).to(device)
        job, times = tigsc_job(model, Gan.around(model, gan) if gan else None, batches, batches, 1), []
        for number in range(6):
            start = time.perf_counter()
            job.step(number, seeded(number))
            times.append(time.perf_counter() - start)
    return min(times)
