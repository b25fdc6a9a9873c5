"""The signal of `lm-ldpc`, and its receiver up to the bits: 4 pilots, then one 5G block on QPSK."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from semcom.link.channels.block_fading import unit_power
from semcom.link.sequences import qpsk
from semcom.link.simulation import by_length
from semcom.link.system import Observation
from semcom.text.digital import coding
from semcom.text.digital.coding import Burst
from semcom.text.lmmap.estimation.grid import channel_grid
from semcom.text.lmmap.estimation.statistics import SufficientStatistics

T = TypeVar("T")

# These define the signal. The last two were fitted to 7.96 symbols a word on plain validation text.
PILOTS, STEP_BITS = 4, 4
PER_LINE, PER_BIT = 30, 0.913

_SNRS = np.logspace(-0.5, 2, 11)  # From -5 to 20 dB.
_PHASES = 32


class _Attempt(NamedTuple):
    """One try at a block that the earlier ones have not given."""

    list_size: int
    quadrant: int = 0
    """Which of the four phases that QPSK cannot tell apart, as the pilots rank them."""
    radians: float = 0.0
    """Added to that phase."""


_WITH_CSI = (_Attempt(4), _Attempt(32))
_BLIND = (*_WITH_CSI, _Attempt(32, quadrant=1), _Attempt(32, radians=0.22), _Attempt(32, radians=-0.22))


def symbols(bits: int) -> int:
    """The length of the burst for a block of this many bits."""
    return PILOTS + PER_LINE + round(PER_BIT * bits)


BITS = {symbols(k): k for k in range(coding.MIN_BLOCK_BITS, coding.MAX_BLOCK_BITS + 1, STEP_BITS)}
"""The bits in a burst of each length."""


def to_block(bits: Tensor) -> Tensor:
    """Bits, (bits,), with the zeros after them that make a block's size."""
    return F.pad(bits, (0, max(-len(bits) % STEP_BITS, coding.MIN_BLOCK_BITS - len(bits))))


def modulate(blocks: Sequence[Tensor]) -> list[Tensor]:
    """A burst for each block."""
    return by_length(blocks, len, _modulate)


def demodulate(observations: Sequence[Observation], read: Callable[[Tensor], T | None]) -> list[tuple[T, float] | None]:
    """For each burst, what `read` makes of its block and the block's `margin`. None if no attempt gives a block.

    `read` returns None for bits that the transmitter cannot have sent, and the next attempt is then made.
    """
    return by_length(observations, lambda seen: len(seen.samples), lambda batch: _demodulate(batch, read))


def margin(block: Tensor, llrs: Tensor) -> float:
    """The log odds of a block against all 2^k others together, if their codewords were random (Forney 1968).

    That is the information density Σ log 2 P(coded bit | y), less k log 2, in nats.
    """
    signs = 2 * coding.block_encoder(len(block), len(llrs))(block[None])[0] - 1
    return float(F.logsigmoid(signs * llrs).sum()) + (len(llrs) - len(block)) * math.log(2)


def _pilots() -> Tensor:
    return torch.from_numpy(qpsk(b"lm-ldpc", PILOTS))


def _modulate(blocks: list[Tensor]) -> Tensor:
    k = len(blocks[0])
    data = coding.mapper(2)(coding.block_encoder(k, 2 * (symbols(k) - PILOTS))(torch.stack(blocks)))
    return torch.cat([_pilots().expand(len(data), -1), data], 1)


def _demodulate(batch: list[Observation], read: Callable[[Tensor], T | None]) -> list[tuple[T, float] | None]:
    length = len(batch[0].samples)
    channels = [_blind_channel(seen) if seen.h is None else _known_channel(seen) for seen in batch]
    attempts = _BLIND if batch[0].h is None else _WITH_CSI
    if 2 * (length - PILOTS) > coding.MAX_POLAR_LENGTH:
        attempts = attempts[1:]  # The LDPC decoder has no list, so the first two would be the same.
    found: list[tuple[T, float] | None] = [None] * len(batch)
    for attempt in attempts:
        if not (pending := [i for i, each in enumerate(found) if each is None]):
            break
        rows = []
        for y, gains, noise in (channels[i] for i in pending):
            turned = gains[attempt.quadrant] * np.exp(1j * attempt.radians)
            rows.append(coding.demap(Burst(y[PILOTS:], turned[PILOTS:]), noise, 2))
        blocks, accepted = coding.block_decode(torch.stack(rows), BITS[length], attempt.list_size)
        for i, block, holds, llrs in zip(pending, blocks, accepted, rows, strict=True):
            if holds and (message := read(block)) is not None:
                found[i] = message, margin(block, llrs)
    return found


def _known_channel(seen: Observation) -> tuple[Tensor, Tensor, float]:
    """The samples, their true gains as the one choice, (1, symbols), and the likeliest noise variance."""
    burst = Burst.of(seen)
    return burst.y, burst.gains[None], coding.likeliest_noise(burst, 2)


def _blind_channel(seen: Observation) -> tuple[Tensor, Tensor, float]:
    """The samples at power 1, and the likeliest fade and noise variance on a grid, with the data as random QPSK.

    The data cannot tell quarter turns apart, so the gains come in all four, (4, symbols), as the pilots rank them.
    """
    samples = unit_power(seen.samples.to(torch.complex128))
    y = samples.numpy(force=True)
    pilots = SufficientStatistics.of(_pilots().numpy()[None], y[None, :PILOTS])
    grid = channel_grid(_SNRS, _PHASES, float(np.angle(pilots.correlation[0])))
    # Each of a data symbol's two bits adds log cosh(√2 × its part of conj(h) y / N) to the likelihood of silence.
    scaled = 2**0.5 * (grid.h[:, : _PHASES // 4].conj() / grid.noise)[..., None] * y[PILOTS:]
    parts = torch.from_numpy(scaled.astype(np.complex64).view(np.float32)).abs()
    data = np.tile((parts + F.softplus(-2 * parts)).sum(2).numpy(), 4)
    whole = SufficientStatistics(pilots.correlation, (np.abs(y) ** 2).sum(keepdims=True), np.full(1, len(y)), len(y))
    level, phase = np.unravel_index((whole.log_likelihood(grid) + data).argmax(), grid.h.shape)
    fades = grid.h[level, phase] * 1j ** np.arange(4)
    ranked = fades[np.argsort(-(pilots.correlation * fades.conj()).real, kind="stable")]
    return samples, torch.from_numpy(ranked)[:, None].expand(-1, len(y)), float(grid.noise[level, 0])
