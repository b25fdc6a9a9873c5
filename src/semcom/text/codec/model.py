"""A user's encoder and decoder, held to the rules of the link."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Generator, Tensor, nn

from semcom.errors import require
from semcom.text.neural.signals import TrainingLink, at_unit_power, to_signal, to_symbols
from semcom.training.ranks import Part

BuildCodec = Callable[[int], tuple[nn.Module, nn.Module]]
"""Takes the number of tokens, and returns an untrained encoder and decoder."""

_TOKENS_AT_ONCE = 4096  # The receiver holds the logits of no more tokens than this.


class Codec(nn.Module):
    """Scales the encoder's output to unit power, and shows the decoder only what the receiver may see."""

    pilots = 0  # Any that the encoder sends are part of its signal.

    def __init__(self, build: BuildCodec, tokens: int, link: TrainingLink) -> None:
        super().__init__()
        built: Any = build(tokens)
        require(
            isinstance(built, tuple | list) and len(built) == 2 and all(isinstance(each, nn.Module) for each in built),
            "a codec's function must return two nn.Modules: the encoder and the decoder",
        )
        self.encoder, self.decoder = built
        self.vocabulary, self.link = tokens, link
        self.device = torch.device("cpu")
        self.symbols_per_token = 0  # Not known until the encoder has been tried.
        with torch.no_grad():
            ids = torch.zeros(2, min(3, link.config.max_tokens), dtype=torch.long)
            signal = self.eval().encode(ids)
            self.symbols_per_token = signal.shape[-1] // 2
            x = to_symbols(signal)
            self.logits(x, torch.ones_like(x) if link.config.csi else None, ids)
        self.train()

    def on(self, device: torch.device) -> Codec:
        """Move the weights to `device`."""
        self.device = device
        return self.to(device)

    def encode(self, ids: Tensor) -> Tensor:
        """Tokens, (batch, tokens), to a signal of unit power."""
        signal = self.encoder(ids)
        real = isinstance(signal, Tensor) and signal.is_floating_point() and signal.ndim == 3
        width = 2 * (self.symbols_per_token or (real and signal.shape[-1] // 2))
        require(
            width and real and signal.shape == (*ids.shape, width),
            "the encoder must return a real tensor of shape (batch, tokens, 2 × symbols a token), "
            f"but for tokens of shape {tuple(ids.shape)} it returned {_described(signal)}",
        )
        return at_unit_power(signal)

    def cross(self, ids: Tensor, generator: Generator, part: Part = Part(slice(None), 1.0)) -> tuple[Tensor, Tensor]:
        """Send this rank's part of a batch through the training channel. Returns the logits and the true tokens."""
        own = ids[part.rows].to(self.device)
        y, h = self.link.cross(to_symbols(self.encode(own)), part.rows, len(ids), generator)
        return self.logits(y, h, own), own

    def logits(self, y: Tensor, h: Tensor | None, ids: Tensor | None = None) -> Tensor:
        """The decoder's output, (batch, tokens, vocabulary). Only one that can `generate` is shown the true `ids`."""
        received, given = self._inputs(y, h)
        logits = self.decoder(received, **given, **({"ids": ids} if hasattr(self.decoder, "generate") else {}))
        wanted = (*received.shape[:2], self.vocabulary)
        require(
            isinstance(logits, Tensor) and logits.shape == wanted,
            f"the decoder must return logits of shape (batch, tokens, vocabulary), here {wanted}, "
            f"but it returned {_described(logits)}",
        )
        return logits

    def _inputs(self, y: Tensor, h: Tensor | None) -> tuple[Tensor, dict[str, Tensor]]:
        def signal(bursts: Tensor) -> Tensor:
            return to_signal(bursts, self.symbols_per_token).float().to(self.device)

        return signal(y), {} if h is None else {"h": signal(h)}

    def send(self, ids: Tensor) -> Tensor:
        """Tokens to bursts, both on the CPU."""
        return to_symbols(self.encode(ids.to(self.device))).cpu()

    def recover(self, y: Tensor, h: Tensor | None) -> Tensor:
        """Received bursts to tokens, both on the CPU."""
        size = max(1, _TOKENS_AT_ONCE * self.symbols_per_token // y.shape[1])
        parts = [slice(start, start + size) for start in range(0, len(y), size)]
        return torch.cat([self._decide(y[part], None if h is None else h[part]).cpu() for part in parts])

    def _decide(self, y: Tensor, h: Tensor | None) -> Tensor:
        if not hasattr(self.decoder, "generate"):
            return self.logits(y, h).argmax(-1)
        received, given = self._inputs(y, h)
        ids = self.decoder.generate(received, **given)
        require(
            isinstance(ids, Tensor)
            and ids.shape == received.shape[:2]
            and ids.dtype in (torch.int32, torch.int64)
            and 0 <= ids.min() <= ids.max() < self.vocabulary,
            f"the decoder's generate must return tokens of shape {tuple(received.shape[:2])}, "
            f"from 0 to {self.vocabulary - 1}, but it returned {_described(ids)}",
        )
        return ids


def _described(output: object) -> str:
    if isinstance(output, Tensor):
        return f"{str(output.dtype).removeprefix('torch.')} of shape {tuple(output.shape)}"
    return f"a {type(output).__name__}"
