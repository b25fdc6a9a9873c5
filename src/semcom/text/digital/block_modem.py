"""The signal of `lm-ldpc`, and its receiver up to the bits: 4 pilots, then one 5G block on QPSK."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from semcom.link.sequences import qpsk
from semcom.link.simulation import by_length
from semcom.link.system import Observation
from semcom.text.digital import coding
from semcom.text.digital.coding import Burst
from semcom.text.digital.qpsk_channel import ChannelKnowledge, blind_channel, told_channel

# These define the signal. The last two were fitted to 7.96 symbols a word on plain validation text.
PILOTS, STEP_BITS = 4, 4
PER_LINE, PER_BIT = 30, 0.913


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


def demodulate[T](
    observations: Sequence[Observation], read: Callable[[Tensor], T | None]
) -> list[tuple[T, float] | None]:
    """For each burst, what `read` makes of its block, and the block's evidence. None if no attempt gives a block.

    `read` returns None for bits that the transmitter cannot have sent, and the next attempt is then made. The evidence
    is log p(y | the block's burst) - log p(y | random QPSK), in nats.
    """
    return by_length(observations, lambda seen: len(seen.samples), lambda batch: _demodulate(batch, read))


def _pilots() -> Tensor:
    return torch.from_numpy(qpsk(b"lm-ldpc", PILOTS))


def _modulate(blocks: list[Tensor]) -> Tensor:
    k = len(blocks[0])
    data = coding.mapper(2)(coding.block_encoder(k, 2 * (symbols(k) - PILOTS))(torch.stack(blocks)))
    return torch.cat([_pilots().expand(len(data), -1), data], 1)


def _demodulate[T](batch: list[Observation], read: Callable[[Tensor], T | None]) -> list[tuple[T, float] | None]:
    length, blind, pilots = len(batch[0].samples), batch[0].h is None, _pilots()
    channels: list[ChannelKnowledge] = [
        blind_channel(seen, pilots) if blind else told_channel(seen, pilots) for seen in batch
    ]
    attempts: Sequence[_Attempt] = _BLIND if blind else _WITH_CSI
    if 2 * (length - PILOTS) > coding.MAX_POLAR_LENGTH:
        attempts = attempts[1:]  # The LDPC decoder has no list, so the first two would be the same.
    found: list[tuple[T, float] | None] = [None] * len(batch)
    for attempt in attempts:
        if not (pending := [i for i, each in enumerate(found) if each is None]):
            break
        rows = []
        for y, gains, noise, _ in (channels[i] for i in pending):
            turned = gains[attempt.quadrant] * np.exp(1j * attempt.radians)
            rows.append(coding.demap(Burst(y[PILOTS:], turned[PILOTS:]), noise, 2))
        blocks, accepted = coding.block_decode(torch.stack(rows), BITS[length], attempt.list_size)
        for i, block, holds in zip(pending, blocks, accepted, strict=True):
            if holds and (message := read(block)) is not None:
                found[i] = message, channels[i].evidence(_modulate([block])[0])
    return found
