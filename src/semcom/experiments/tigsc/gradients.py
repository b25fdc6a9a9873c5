"""How much each term of Eq. 12 moves a trained suppressor, which tells whether leaving it out could matter."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from semcom.intervals import Estimate, Tally
from semcom.link.channels.block_fading import Channel
from semcom.link.simulation import seeded
from semcom.text.neural.batches import Batches
from semcom.text.tigsc.config import GanConfig
from semcom.text.tigsc.loading import load_model
from semcom.text.tigsc.schemes import Gan, critic_step, suppression_loss
from semcom.training.folder import read_config

TERMS = ("adversarial", "syntactic", "semantic")


def gradient_shares(
    folder: Path, config: GanConfig, channel: Channel, lines: list[str], batches: int = 50
) -> dict[str, Estimate]:
    """For each added term at the weights of `config`: the norm of its gradient on the suppressor, over Eq. 2's.

    The norms are summed over so many `batches` of `lines`. A trained folder keeps no critic, so a new one first
    learns from four times as many.
    """
    model, tokens = load_model(folder, read_config(folder))
    model.link = replace(model.link, channel=channel)
    with torch.random.fork_rng():
        torch.manual_seed(1)
        gan = Gan.around(model, config)
    data = Batches(tokens.encode(lines), model.config.batch, model.config.max_tokens, 1)
    names, parameters = ("cross_entropy", *TERMS), list(model.suppressor.parameters())
    weights, tally = np.array([getattr(config, f"{name}_weight") for name in names]), Tally(len(names))
    for number in range(5 * batches):
        with torch.no_grad():
            batch = model.cross(data[number], seeded(number))
            if learning := number < 4 * batches:
                suppressed = model.suppressor(batch.received)
        if learning:
            critic_step(gan, batch, suppressed)
            continue
        suppressed, _, terms = suppression_loss(gan, batch, 1.0)
        terms["cross_entropy"] = model.cross_entropy(suppressed, batch.ids)
        slopes = (torch.autograd.grad(terms[name], parameters, retain_graph=True) for name in names)
        tally.add(weights * np.array([[float(torch.nn.utils.get_total_norm(each)) for each in slopes]]))
    return {name: tally.ratio(column, 0) for column, name in enumerate(TERMS, 1)}
