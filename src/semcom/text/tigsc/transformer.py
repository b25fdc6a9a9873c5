"""Pre-norm transformer layers, with fused attention and a cache for decoding."""

import math
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from semcom.text.tigsc.config import AutoencoderConfig


def sinusoids(length: int, width: int) -> Tensor:
    """Position encodings, (length, width)."""
    angles = torch.arange(length)[:, None] * torch.exp(-math.log(10_000) * torch.arange(0, width, 2) / width)
    return torch.stack([angles.sin(), angles.cos()], -1).flatten(1)


class Attention(nn.Module):
    """Multi-head attention (Vaswani et al. 2017), whose keys and values are computed apart so that they can be kept."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.query = nn.Linear(width, width)
        self.key_value = nn.Linear(width, 2 * width)
        self.out = nn.Linear(width, width)

    def keys_and_values(self, source: Tensor) -> Tensor:
        """(batch, length, width) to keys and values, (2, batch, heads, length, head width)."""
        return self.key_value(source).unflatten(-1, (2, self.heads, -1)).permute(2, 0, 3, 1, 4)

    def forward(self, x: Tensor, keys_values: Tensor, causal: bool = False) -> Tensor:
        query = self.query(x).unflatten(-1, (self.heads, -1)).transpose(1, 2)
        keys, values = keys_values
        if query.is_cpu:  # The CPU's fused attention is several times slower in bf16 at these lengths.
            with torch.autocast("cpu", enabled=False):
                attended = F.scaled_dot_product_attention(query.float(), keys.float(), values.float(), is_causal=causal)
        else:
            attended = F.scaled_dot_product_attention(query, keys, values, is_causal=causal)
        return self.out(attended.transpose(1, 2).flatten(2))


@dataclass(frozen=True)
class Cache:
    """A decoder layer's keys and values: of the received signal, and of the tokens decided so far."""

    memory: Tensor
    past: Tensor


class EncoderLayer(nn.Module):
    """Self-attention and a feed-forward part, on (batch, tokens, width)."""

    def __init__(self, config: AutoencoderConfig) -> None:
        super().__init__()
        width = config.width
        self.norm = nn.LayerNorm(width)
        self.attention = Attention(width, config.heads)
        self.dropout = nn.Dropout(config.dropout)
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(width),
            nn.Linear(width, config.feed_forward),
            nn.ReLU(),
            nn.Linear(config.feed_forward, width),
            self.dropout,
        )

    def forward(self, x: Tensor) -> Tensor:
        normed = self.norm(x)
        x = x + self.dropout(self.attention(normed, self.attention.keys_and_values(normed)))
        return x + self.feed_forward(x)


class DecoderLayer(nn.Module):
    """Causal self-attention, attention to `memory`, the received features, and a feed-forward part."""

    def __init__(self, config: AutoencoderConfig) -> None:
        super().__init__()
        self.own = EncoderLayer(config)
        self.cross_norm = nn.LayerNorm(config.width)
        self.cross = Attention(config.width, config.heads)

    def forward(self, x: Tensor, memory: Tensor) -> Tensor:
        """All positions at once, each seeing only those before it."""
        own, normed = self.own.attention, self.own.norm(x)
        return self._finish(
            x, own(normed, own.keys_and_values(normed), causal=True), self.cross.keys_and_values(memory)
        )

    def start(self, memory: Tensor) -> Cache:
        """An empty cache for decoding one position at a time."""
        keys_values = self.cross.keys_and_values(memory).contiguous()
        return Cache(keys_values, torch.empty_like(keys_values))

    def step(self, x: Tensor, position: int, cache: Cache) -> Tensor:
        """One position, (batch, 1, width), which is added to the cache."""
        own, normed = self.own.attention, self.own.norm(x)
        cache.past[..., position : position + 1, :] = own.keys_and_values(normed)
        return self._finish(x, own(normed, cache.past[..., : position + 1, :]), cache.memory)

    def _finish(self, x: Tensor, attended: Tensor, memory: Tensor) -> Tensor:
        x = x + self.own.dropout(attended)
        x = x + self.own.dropout(self.cross(self.cross_norm(x), memory))
        return x + self.own.feed_forward(x)
