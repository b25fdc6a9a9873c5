"""Both ends of `ti-gsc` or `deepsc` as one differentiable model."""

from typing import NamedTuple

import torch
from torch import Generator, Tensor, nn

from semcom.link.channels.block_fading import unit_power
from semcom.link.channels.names import named_channel
from semcom.link.channels.options import ChannelOptions
from semcom.link.simulation import disclose
from semcom.link.system import SideInformation
from semcom.text.tigsc import losses
from semcom.text.tigsc.autoencoder import Decoder, Encoder, to_signal, to_symbols
from semcom.text.tigsc.config import AutoencoderConfig, GanConfig
from semcom.text.tigsc.suppressor import Suppressor
from semcom.training.ranks import Part


class Batch(NamedTuple):
    """Sentences that have crossed the training channel."""

    ids: Tensor
    sent: Tensor
    received: Tensor
    blend: Tensor
    """For each, from 0 to 1: where between the two signals the critic's penalty is taken."""
    part: Part


class Model(nn.Module):
    """The autoencoder, and a suppressor if there is a `gan`."""

    def __init__(self, tokens: int, config: AutoencoderConfig, gan: GanConfig | None) -> None:
        super().__init__()
        self.config = config
        self.side_information = SideInformation(csi=config.csi, csi_error=config.csi_error)
        self.encoder = Encoder(tokens, config)
        self.decoder = Decoder(tokens, config)
        self.suppressor = Suppressor(2 * config.symbols_per_token, gan.suppressor_width) if gan else nn.Identity()

    def modulate(self, sent: Tensor) -> Tensor:
        """A signal as bursts, (batch, symbols), with the pilots in front."""
        symbols = to_symbols(sent)
        return torch.cat([symbols.new_ones(len(symbols), self.config.pilots), symbols], 1)

    def demodulate(self, y: Tensor, h: Tensor | None) -> Tensor:
        """Received bursts as a signal of unit power, with the phase corrected if pilots or `h` tell it."""
        pilots = self.config.pilots
        if pilots:
            y, h = y[:, pilots:], y[:, :pilots].mean(1)
        if h is not None:
            y = y * h.sgn().conj()[:, None]
        return to_signal(unit_power(y), self.config.symbols_per_token)

    def cross(self, ids: Tensor, generator: Generator, part: Part = Part(slice(None), 1.0)) -> Batch:
        """Send a part of a batch through the training channel, with the draws that it has in the whole batch."""
        sent, rows = self.encoder(ids[part.rows]), part.rows
        x, (low, high) = self.modulate(sent), self.config.snr_db
        snr_db = low + (high - low) * torch.rand(len(ids), generator=generator)
        channel = named_channel(self.config.channel, ChannelOptions(self.config.rician_k))
        idle = channel(x.new_zeros(len(ids), x.shape[1]), snr_db, generator)
        told, _ = disclose(idle, self.side_information, generator)
        received = self.demodulate(idle.h[rows, None] * x + idle.y[rows], None if told is None else told[rows])
        blend = torch.rand(len(ids), generator=generator)[rows].to(x.device)
        return Batch(ids[rows], sent, received, blend, part)

    def logits(self, suppressed: Tensor, ids: Tensor) -> Tensor:
        """The decoder's output under teacher forcing."""
        return self.decoder.output(self._states(suppressed, ids))

    def cross_entropy(self, suppressed: Tensor, ids: Tensor) -> Tensor:
        """Eq. 2 of those logits, which are never all held at once."""
        norm, projection = self.decoder.output
        weight, bias = projection.parameters()
        return losses.cross_entropy(norm(self._states(suppressed, ids)), weight, bias, ids)

    def _states(self, suppressed: Tensor, ids: Tensor) -> Tensor:
        return self.decoder(self.decoder.channel_decoder(suppressed), ids)

    def decode(self, received: Tensor) -> Tensor:
        """The receiver: a received signal to tokens."""
        return self.decoder.generate(self.decoder.channel_decoder(self.suppressor(received)))
