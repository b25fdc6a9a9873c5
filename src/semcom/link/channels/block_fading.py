"""Channels: `y = h x + n`, with one `h` a burst, `E|h|² = 1`, and the SNR as Es/N0. None equalises."""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol

import torch
from torch import Generator, Tensor

from semcom.errors import require
from semcom.settings import check_fields

ChannelName = Literal["awgn", "rician", "rayleigh"]
FADING: tuple[ChannelName, ...] = ("rician", "rayleigh")
CHANNELS: tuple[ChannelName, ...] = ("awgn", *FADING)


class Arrival(NamedTuple):
    """A channel's output, and the truth about it that only `observe` may pass on to a receiver."""

    y: Tensor
    """Complex, (bursts, symbols)."""
    h: Tensor
    """Complex: (bursts,), or (bursts, symbols) if the gain varies within a burst."""
    noise_variance: Tensor
    """Real, (bursts,)."""


class Channel(Protocol):
    """What lies between the two ends. It scales the symbols and adds noise, and never equalises."""

    @property
    def name(self) -> str:
        """What result rows call this channel."""

    def __call__(self, x: Tensor, snr_db: float | Tensor, generator: Generator) -> Arrival:
        """Pass bursts of equal length, (bursts, symbols), at one SNR or one for each.

        Draw the fade before anything whose size depends on the burst, so that all systems see the same fades.
        """


def complex_normal(shape: tuple[int, ...], generator: Generator) -> Tensor:
    """Draws of this shape from CN(0, 1), whose real and imaginary parts have variance 1/2."""
    return torch.randn(shape, dtype=torch.complex64, generator=generator, device=generator.device)


def block_fading(x: Tensor, h: Tensor, snr_db: float | Tensor, generator: Generator) -> Arrival:
    """`y = h x + n`, differentiable in `x`.

    Args:
        x: Complex, (bursts, symbols).
        h: Each burst's gain, (bursts,), or each symbol's, (bursts, symbols).
        snr_db: Es/N0 for symbols of power 1: one value, or one for each burst.
        generator: Draws the noise.
    """
    h = h.to(x.device)
    variance = (10 ** (-torch.as_tensor(snr_db, device=x.device) / 10)).expand(len(x))
    noise = complex_normal(x.shape, generator).to(x.device) * variance.sqrt()[:, None]
    return Arrival(h.reshape(len(x), -1) * x + noise, h, variance)


@dataclass(frozen=True)
class AWGN:
    """White Gaussian noise alone: `h = 1`."""

    name: str = "awgn"

    def __call__(self, x: Tensor, snr_db: float | Tensor, generator: Generator) -> Arrival:
        return block_fading(x, torch.ones(len(x), dtype=torch.complex64), snr_db, generator)


@dataclass(frozen=True)
class Rician:
    """`h = sqrt(K/(K+1)) + sqrt(1/(K+1)) CN(0, 1)`, where K is a ratio of powers, not decibels."""

    k: float = 1.0

    def __post_init__(self) -> None:
        check_fields(self)
        require(0 <= self.k < math.inf, f"the Rician K must be 0 or more, and finite, not {self.k}")

    @property
    def name(self) -> str:
        return {0: "rayleigh", 1.0: "rician"}.get(self.k, f"rician (K={self.k:g})")

    def __call__(self, x: Tensor, snr_db: float | Tensor, generator: Generator) -> Arrival:
        h = (math.sqrt(self.k) + complex_normal((len(x),), generator)) / math.sqrt(self.k + 1)
        return block_fading(x, h, snr_db, generator)


class Rayleigh(Rician):
    """`h ~ CN(0, 1)`: Rician fading without a line of sight."""

    def __init__(self) -> None:
        super().__init__(k=0.0)


@dataclass(frozen=True)
class DeepscConventions:
    """A channel as DeepSC's code would label it, so that published curves can be laid over ours.

    That code runs 3 dB above its SNR label, and gives Rician fading a mean power of 2.
    """

    channel: Channel
    power: float = 1.0

    @property
    def name(self) -> str:
        power = f", mean power {self.power:g}" * (self.power != 1)
        return f"{self.channel.name}, as DeepSC (+3 dB{power})"

    def __call__(self, x: Tensor, snr_db: float | Tensor, generator: Generator) -> Arrival:
        y, h, variance = self.channel(math.sqrt(self.power) * x, snr_db + 10 * math.log10(2), generator)
        return Arrival(y, math.sqrt(self.power) * h, variance)


def unit_power(x: Tensor) -> Tensor:
    """Scale each complex burst, along the last axis, to mean power 1. Silence stays silence.

    >>> unit_power(torch.tensor([3j, 3j]))
    tensor([0.+1.j, 0.+1.j])
    """
    power = (x.real.square() + x.imag.square()).mean(-1, keepdim=True)
    return x * power.clamp_min(torch.finfo(power.dtype).tiny).rsqrt()
