"""Both ends of `ti-gsc` or `deepsc` as one differentiable model."""

import torch
from torch import Generator, Tensor, nn

from semcom.link.channels import named_channel, unit_power
from semcom.link.crossing import disclose
from semcom.link.system import SideInformation
from semcom.text.tigsc.autoencoder import Decoder, Encoder, to_signal, to_symbols
from semcom.text.tigsc.config import AutoencoderConfig, GanConfig
from semcom.text.tigsc.suppressor import Suppressor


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

    def cross(self, ids: Tensor, generator: Generator) -> tuple[Tensor, Tensor]:
        """Send tokens through the training channel. Returns the sent and the received signal."""
        sent = self.encoder(ids)
        low, high = self.config.snr_db
        snr_db = low + (high - low) * torch.rand(len(ids), generator=generator)
        arrival = named_channel(self.config.channel, self.config.rician_k)(self.modulate(sent), snr_db, generator)
        h, _ = disclose(arrival, self.side_information, generator)
        return sent, self.demodulate(arrival.y, h)

    def logits(self, suppressed: Tensor, ids: Tensor) -> Tensor:
        """The decoder's output under teacher forcing."""
        return self.decoder(self.decoder.channel_decoder(suppressed), ids)

    def decode(self, received: Tensor) -> Tensor:
        """The receiver: a received signal to tokens."""
        return self.decoder.generate(self.decoder.channel_decoder(self.suppressor(received)))
