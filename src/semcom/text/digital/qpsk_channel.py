"""What the receiver of `lm-ldpc` knows of the channel of a burst of pilots and QPSK, with CSI and without."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from semcom.link.channels.block_fading import unit_power
from semcom.link.system import Observation
from semcom.text.digital.coding import Burst, likeliest_noise
from semcom.text.lmmap.estimation.grid import channel_grid
from semcom.text.lmmap.estimation.statistics import SufficientStatistics

_SNRS_DB, _PHASES = (-5, 20, 11), 32  # The grid: the lowest, the highest and how many; and phases 11° apart.


class ChannelKnowledge(NamedTuple):
    """The samples with their likeliest channel, and a way to score any burst against them."""

    y: Tensor
    """(symbols,)."""
    gains: Tensor
    """(choices, symbols), likeliest first."""
    noise: float
    evidence: Callable[[Tensor], float]
    """For a burst x, (symbols,): log p(y | x) - log p(y | the pilots and random QPSK), in nats."""


def told_channel(seen: Observation, pilots: Tensor) -> ChannelKnowledge:
    """With the true gains, and the noise variance that fits them best."""
    burst, data = Burst.of(seen), slice(len(pilots), None)
    noise = likeliest_noise(burst, 2)
    matched = (burst.y * burst.gains.conj() / noise)[data]
    random = float(_log_mean_likelihood(matched))
    return ChannelKnowledge(
        burst.y, burst.gains[None], noise, lambda x: 2 * float((x[data].conj() * matched).real.sum()) - random
    )


def blind_channel(seen: Observation, pilots: Tensor) -> ChannelKnowledge:
    """With the likeliest fade and noise variance on a grid, given the pilots, and the data taken as random QPSK.

    The data cannot tell quarter turns apart, so the gains come in all four, as the pilots rank them. The evidence is
    averaged over the whole grid.
    """
    samples = unit_power(seen.samples.to(torch.complex128))
    y = samples.numpy(force=True)
    correlation = np.vdot(pilots.numpy(), y[: len(pilots)])
    grid = channel_grid(10 ** (np.linspace(*_SNRS_DB) / 10), _PHASES, float(np.angle(correlation)))
    matched = (grid.h[:, : _PHASES // 4].conj() / grid.noise)[..., None] * y[len(pilots) :]
    # Every symbol has energy 1, so only the data's correlation with the samples is left to average over.
    known = SufficientStatistics(np.array([correlation]), (abs(y) ** 2).sum(keepdims=True), np.full(1, len(y)), len(y))
    random = known.log_likelihood(grid) + np.tile(_log_mean_likelihood(torch.from_numpy(matched)).numpy(), 4)

    def evidence(x: Tensor) -> float:
        given = SufficientStatistics.of(x.numpy()[None], y[None]).log_likelihood(grid)
        return float(np.logaddexp.reduce(given, None) - np.logaddexp.reduce(random, None))

    level, phase = np.unravel_index(random.argmax(), grid.h.shape)
    fades = grid.h[level, phase] * 1j ** np.arange(4)
    ranked = torch.from_numpy(fades[np.argsort(-(correlation * fades.conj()).real, kind="stable")])
    return ChannelKnowledge(samples, ranked[:, None].expand(-1, len(y)), float(grid.noise[level, 0]), evidence)


def _log_mean_likelihood(matched: Tensor) -> Tensor:
    """log E exp(2 Re <x, matched>) over QPSK x, along the last axis: log cosh(√2 × part) for each I and Q part."""
    parts = math.sqrt(2) * torch.view_as_real(matched.resolve_conj()).flatten(-2).abs().float()
    return (parts + F.softplus(-2 * parts) - math.log(2)).sum(-1, dtype=torch.float64)
