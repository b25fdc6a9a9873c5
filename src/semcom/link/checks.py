"""Checks that a system keeps the rules of the link."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from semcom.errors import require
from semcom.link.channels.block_fading import AWGN
from semcom.link.simulation import observe, receive, transmit
from semcom.link.system import System


def check_power(system: System, bursts: Sequence[Tensor]) -> None:
    """Refuse bursts whose mean power is not 1, for the SNR would not be what its label says.

    `bursts` are what `transmit` gave for `system`. Their power is taken over all of them together.
    """
    symbols = torch.cat(list(bursts))
    power = float(symbols.abs().square().mean())
    tolerance = 0.05 + 4 / math.sqrt(len(symbols))  # A fixed constellation has power 1 only on average.
    require(abs(power - 1) <= tolerance, f"{system.name}: its bursts have mean power {power:.3g}, not 1")


def check_cut_channel(system: System, messages: Sequence[str]) -> None:
    """Refuse a system whose receiver learns of the messages by any way but the channel.

    The channel is cut, so that the receiver gets the same noise twice while other messages are sent.
    Its answers must not change.
    """
    others = [system.kind.join(reversed(system.kind.split(message))) for message in [*messages[1:], *messages[:1]]]
    require(others != list(messages), "the cut-channel check needs at least two different messages")
    silence = [torch.zeros_like(burst) for burst in transmit(system, messages, 0.0)]
    noise = list(observe(silence, AWGN(), 0.0, declared=system.side_information))
    with torch.random.fork_rng():
        first = receive(system, noise)
    transmit(system, others, 0.0)
    for number, (before, after) in enumerate(zip(first, receive(system, noise), strict=True), 1):
        require(
            before.text == after.text,
            f"{system.name}: with the channel cut, burst {number} gave {before.text!r} and then {after.text!r}, "
            "so its receiver depends on more than it observes",
        )
