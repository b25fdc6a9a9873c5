"""Signals and bursts, and the channel that they cross in training."""

from dataclasses import dataclass

import torch
from torch import Generator, Tensor

from semcom.errors import require
from semcom.link.channels.block_fading import Channel, unit_power
from semcom.link.channels.names import named_channel
from semcom.link.channels.options import ChannelOptions
from semcom.link.simulation import disclose
from semcom.link.system import SideInformation
from semcom.text.neural.config import CodecConfig, refuse_unused


def to_symbols(signal: Tensor) -> Tensor:
    """A signal, (batch, tokens, 2 × symbols a token), as complex bursts, (batch, symbols).

    >>> to_symbols(torch.tensor([[[1.0, 2.0], [3.0, 4.0]]]))
    tensor([[1.+2.j, 3.+4.j]])
    """
    return torch.view_as_complex(signal.float().reshape(len(signal), -1, 2).contiguous())


def to_signal(symbols: Tensor, symbols_per_token: int) -> Tensor:
    """The inverse of `to_symbols`."""
    return torch.view_as_real(symbols).reshape(len(symbols), -1, 2 * symbols_per_token)


def at_unit_power(signal: Tensor) -> Tensor:
    """The signal with each burst scaled to a mean power of 1 a complex symbol."""
    return to_signal(unit_power(to_symbols(signal)), signal.shape[-1] // 2)


def training_channel(config: CodecConfig, own: Channel | None) -> Channel:
    """The user's own channel if there is one, and else the one that `config` names."""
    if own is not None:
        require(callable(own) and hasattr(own, "name"), f"a channel must be callable and have a name, unlike {own!r}")
        refuse_unused(config, "beside a channel that is passed as an object", "channel", "rician_k")
        return own
    channel = named_channel(config.channel, ChannelOptions(rician_k=config.rician_k))
    if "rician" not in config.channel.lower():
        refuse_unused(config, f"in the channel {config.channel}", "rician_k")
    return channel


@dataclass(frozen=True)
class TrainingLink:
    """A channel at a range of SNRs, and what the receiver is told of it."""

    channel: Channel
    config: CodecConfig

    @property
    def side_information(self) -> SideInformation:
        """What the receiver declares."""
        return SideInformation(csi=self.config.csi, csi_error=self.config.csi_error)

    def cross(self, x: Tensor, rows: slice, batch: int, generator: Generator) -> tuple[Tensor, Tensor | None]:
        """Pass bursts through the channel, differentiably.

        Args:
            x: Complex, (bursts, symbols): this rank's `rows` of a `batch` of that many. They meet the fades and the
                noise that they would in the whole batch, so a run does not depend on the number of ranks.
            rows, batch: As above.
            generator: Draws the SNRs and the channel.

        Returns:
            The received bursts, and each symbol's gain if the receiver declares CSI. Both are shaped like `x`.
        """
        low, high = self.config.snr_db
        snr_db = low + (high - low) * torch.rand(batch, generator=generator)
        # A channel runs on the CPU, as it does in a sweep, so that it need not know of devices.
        whole = torch.zeros(batch, x.shape[1], dtype=x.dtype)
        whole[rows] = x.cpu()
        arrival = self.channel(whole, snr_db, generator)
        name = self.channel.name
        require(arrival.y.shape == whole.shape, f"{name}: a channel must return as many samples as it was given")
        require(
            arrival.y.requires_grad or not x.requires_grad,
            f"{name}: its output has no gradient, so the encoder cannot learn; compute it from x with torch",
        )
        h, _ = disclose(arrival, self.side_information, generator)
        gains = None if h is None else h.reshape(batch, -1).expand_as(whole)[rows].to(x.dtype).to(x.device)
        return arrival.y[rows].to(x.dtype).to(x.device), gains
