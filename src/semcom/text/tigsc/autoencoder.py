"""The autoencoder (AEDM). A signal is real, (batch, tokens, 2 × symbols a token), with I and Q in turn."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from semcom.text.neural.signals import at_unit_power
from semcom.text.tigsc.config import AutoencoderConfig
from semcom.text.tigsc.transformer import DecoderLayer, EncoderLayer, sinusoids

_EMBEDDING_SCALE = 8.0  # Stored small and scaled up, an embedding moves faster under Adam.


class _Embedding(nn.Module):
    positions: Tensor

    def __init__(self, tokens: int, config: AutoencoderConfig) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(tokens, config.width) / _EMBEDDING_SCALE)
        self.register_buffer("positions", sinusoids(config.max_tokens, config.width), persistent=False)

    def forward(self, ids: Tensor, start: int = 0) -> Tensor:
        return F.embedding(ids, self.weight) * _EMBEDDING_SCALE + self.positions[start : start + ids.shape[1]]


class Encoder(nn.Module):
    """The semantic encoder and the channel encoder: tokens, (batch, tokens), to a signal of unit power."""

    def __init__(self, tokens: int, config: AutoencoderConfig) -> None:
        super().__init__()
        self.embedding = _Embedding(tokens, config)
        self.layers = nn.Sequential(*[EncoderLayer(config) for _ in range(config.layers)])
        self.channel_encoder = nn.Sequential(
            nn.LayerNorm(config.width),
            nn.Linear(config.width, 256),
            nn.ReLU(),
            nn.Linear(256, 2 * config.symbols_per_token),
        )

    def forward(self, ids: Tensor) -> Tensor:
        return at_unit_power(self.channel_encoder(self.layers(self.embedding(ids))))


class ChannelDecoder(nn.Module):
    """The decoder's first layers, which need no target words: `f` in the semantic loss (Eq. 10)."""

    def __init__(self, config: AutoencoderConfig) -> None:
        super().__init__()
        self.widen = nn.Linear(2 * config.symbols_per_token, config.width)
        self.refine = nn.Sequential(nn.ReLU(), nn.Linear(config.width, 512), nn.ReLU(), nn.Linear(512, config.width))
        self.norm = nn.LayerNorm(config.width)

    def forward(self, signal: Tensor) -> Tensor:
        wide = self.widen(signal)
        return self.norm(wide + self.refine(wide))


class Decoder(nn.Module):
    """The channel decoder and the autoregressive semantic decoder.

    The burst's length gives the number of tokens, so no end mark is sent or predicted.
    """

    def __init__(self, tokens: int, config: AutoencoderConfig) -> None:
        super().__init__()
        self.aligned = config.aligned
        self.start_token = tokens
        self.channel_decoder = ChannelDecoder(config)
        self.embedding = _Embedding(tokens + 1, config)
        if config.aligned:  # The received token should outweigh the previous one from the start.
            nn.init.normal_(self.embedding.weight, std=0.1 / _EMBEDDING_SCALE)
        self.layers = [DecoderLayer(config) for _ in range(config.layers)]
        self.stack = nn.ModuleList(self.layers)
        self.output = nn.Sequential(nn.LayerNorm(config.width), nn.Linear(config.width, tokens))

    def forward(self, features: Tensor, ids: Tensor) -> Tensor:
        """The last layer's state for each of `ids`, given the true tokens before it. `output` makes it logits."""
        x = self.embedding(F.pad(ids[:, :-1], (1, 0), value=self.start_token))
        if self.aligned:
            x = x + features
        memory = self._memory(features)
        for layer in self.layers:
            x = layer(x, memory)
        return x

    def generate(self, features: Tensor) -> Tensor:
        """The likeliest token at each position in turn, (batch, tokens)."""
        memory = self._memory(features)
        caches = [layer.start(memory) for layer in self.layers]
        ids = [torch.full((len(features), 1), self.start_token, device=features.device)]
        for position in range(features.shape[1]):
            x = self.embedding(ids[-1], position)
            if self.aligned:
                x = x + features[:, position, None]
            for layer, cache in zip(self.layers, caches, strict=True):
                x = layer.step(x, position, cache)
            ids.append(self.output(x).max(-1).indices)
        return torch.cat(ids[1:], 1)

    def _memory(self, features: Tensor) -> Tensor:
        return features + self.embedding.positions[: features.shape[1]]
