"""Both ends of `ti-gsc` or `deepsc` as one differentiable model."""

from typing import NamedTuple

import torch
from torch import Generator, Tensor, nn

from semcom.link.channels.block_fading import Channel, unit_power
from semcom.text.neural.signals import TrainingLink, to_signal, to_symbols, training_channel
from semcom.text.tigsc import losses
from semcom.text.tigsc.autoencoder import Decoder, Encoder
from semcom.text.tigsc.config import AutoencoderConfig, GanConfig
from semcom.text.tigsc.own_parts import BuildPart, OwnPart
from semcom.text.tigsc.suppressor import Suppressor
from semcom.training.ranks import Part


class Batch(NamedTuple):
    """Sentences that have crossed the training channel."""

    ids: Tensor
    """Their tokens, (batch, tokens)."""
    sent: Tensor
    """The paper's X, as a signal."""
    received: Tensor
    """The paper's Y, after `Model.demodulate`."""
    blend: Tensor
    """For each, from 0 to 1: where between the two signals the critic's penalty is taken."""
    part: Part
    """Which rows of the whole batch these are."""


class Model(nn.Module):
    """The autoencoder, and a suppressor if there is a `gan`.

    Args:
        tokens: The size of the vocabulary.
        config: The autoencoder's sizes, and its training channel.
        gan: The suppressor's size, or None for `deepsc`.
        channel: A training channel in place of the one that `config` names.
        suppressor: Builds the user's own suppressor, in place of the U-Net.
    """

    def __init__(
        self,
        tokens: int,
        config: AutoencoderConfig,
        gan: GanConfig | None,
        channel: Channel | None = None,
        suppressor: BuildPart | None = None,
    ) -> None:
        super().__init__()
        self.config, self.pilots, self.symbols_per_token = config, config.pilots, config.symbols_per_token
        self.link = TrainingLink(training_channel(config, channel), config)
        self.encoder = Encoder(tokens, config)
        self.decoder = Decoder(tokens, config)
        self.suppressor: nn.Module = nn.Identity()
        if suppressor is not None:
            self.suppressor = OwnPart(suppressor, 2 * config.symbols_per_token, "suppressor")
        elif gan:
            self.suppressor = Suppressor(2 * config.symbols_per_token, gan.suppressor_width)

    @property
    def device(self) -> torch.device:
        """Where the weights are."""
        return self.encoder.embedding.weight.device

    def modulate(self, sent: Tensor) -> Tensor:
        """A signal as bursts, (batch, symbols), with the pilots in front."""
        symbols = to_symbols(sent)
        return torch.cat([symbols.new_ones(len(symbols), self.pilots), symbols], 1)

    def demodulate(self, y: Tensor, h: Tensor | None) -> Tensor:
        """Received bursts as a signal of unit power, after the matched filter `conj(h) y` if `h` is known.

        `h` is each symbol's gain, shaped like `y`, or else the mean of the pilots. If it is constant, the filter and
        the scaling together only correct the phase. If it varies, each symbol is also weighed by its gain.
        """
        if self.pilots:
            y, h = y[:, self.pilots :], y[:, : self.pilots].mean(1, keepdim=True)
        if h is not None:
            y = y * unit_power(h).conj()
        return to_signal(unit_power(y), self.symbols_per_token)

    def cross(self, ids: Tensor, generator: Generator, part: Part = Part(slice(None), 1.0)) -> Batch:
        """Send this rank's part of a batch of tokens, (batch, tokens), through the training channel."""
        sent = self.encoder(ids[part.rows])
        received = self.demodulate(*self.link.cross(self.modulate(sent), part.rows, len(ids), generator))
        blend = torch.rand(len(ids), generator=generator)[part.rows].to(sent.device)
        return Batch(ids[part.rows], sent, received, blend, part)

    def logits(self, suppressed: Tensor, ids: Tensor) -> Tensor:
        """The decoder's output under teacher forcing, (batch, tokens, vocabulary)."""
        return self.decoder.output(self._states(suppressed, ids))

    def cross_entropy(self, suppressed: Tensor, ids: Tensor) -> Tensor:
        """Eq. 2 of those logits, which are never all held at once."""
        norm, projection = self.decoder.output
        weight, bias = projection.parameters()
        return losses.cross_entropy(norm(self._states(suppressed, ids)), weight, bias, ids)

    def _states(self, suppressed: Tensor, ids: Tensor) -> Tensor:
        return self.decoder(self.decoder.channel_decoder(suppressed), ids)

    def decode(self, received: Tensor) -> Tensor:
        """A received signal to the likeliest tokens, (batch, tokens)."""
        return self.decoder.generate(self.decoder.channel_decoder(self.suppressor(received)))

    def send(self, ids: Tensor) -> Tensor:
        """The transmitter: tokens to bursts, both on the CPU."""
        return self.modulate(self.encoder(ids.to(self.device)).cpu())

    def recover(self, y: Tensor, h: Tensor | None) -> Tensor:
        """The receiver: bursts to tokens, both on the CPU. Doubles stay there, since Apple's GPUs have none."""
        return self.decode(self.demodulate(y, h).float().to(self.device)).cpu()
