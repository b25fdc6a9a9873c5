"""A trained `ti-gsc` or `deepsc` as a transmitter and a receiver."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from semcom.errors import CannotCarry
from semcom.link.simulation import by_length
from semcom.link.system import Decoded, Observation, System
from semcom.text.tigsc.config import AutoencoderConfig, GanConfig
from semcom.text.tigsc.model import Model
from semcom.text.tokens import Tokens, line_faults, load_tokens
from semcom.training.folder import WEIGHTS, fingerprint, load_tensors, unpacking

_MAX_BYTES = 1 << 16  # Past this a line is refused without being tokenised.


@dataclass(frozen=True)
class _Ends:
    """What both ends know beforehand."""

    model: Model
    tokens: Tokens
    alphabet: frozenset[str]
    longest: int
    device: torch.device

    @torch.no_grad()
    def transmit(self, messages: Sequence[str]) -> list[Tensor]:
        faults = line_faults(messages, _MAX_BYTES, self.alphabet)
        rows = self.tokens.encode("" if i in faults else message for i, message in enumerate(messages)).rows()
        for i, row in enumerate(rows):
            if len(row) > self.longest:
                faults[i] = f"is too long: {len(row):,} tokens, where this system carries {self.longest}"
        if faults:
            raise CannotCarry(faults)
        return by_length(rows, lambda row: len(row) * self.model.config.symbols_per_token, self._transmit_batch)

    def _transmit_batch(self, rows: list[NDArray[np.int32]]) -> Tensor:
        ids = torch.from_numpy(np.stack(rows)).to(self.device, torch.long)
        return self.model.modulate(self.model.encoder(ids)).cpu()

    @torch.inference_mode()
    def receive(self, observations: Sequence[Observation]) -> list[Decoded]:
        return by_length(observations, lambda seen: len(seen.samples), self._receive_batch)

    def _receive_batch(self, batch: list[Observation]) -> list[Decoded]:
        # Doubles, so that the power of very faint or very strong samples neither vanishes nor overflows.
        y = torch.stack([seen.samples for seen in batch]).to(self.device, torch.complex128)
        h = torch.tensor([seen.h for seen in batch]).to(y) if self.model.config.csi else None
        return [
            Decoded(self.tokens.decode(ids)) for ids in self.model.decode(self.model.demodulate(y, h).float()).tolist()
        ]

    def sends_length(self, symbols: int) -> bool:
        tokens, rest = divmod(symbols - self.model.config.pilots, self.model.config.symbols_per_token)
        return 1 <= tokens <= self.longest and not rest


def load_model(folder: Path, config: Mapping[str, Any]) -> tuple[Model, Tokens]:
    """The model and the tokens in a folder that `train_tigsc` wrote."""
    tokens, (weights, _) = load_tokens(folder), load_tensors(folder / WEIGHTS)
    with unpacking(folder), torch.random.fork_rng(devices=[]):
        gan = GanConfig(**config["gan"]) if config["gan"] else None
        model = Model(len(tokens), AutoencoderConfig(**config["autoencoder"]), gan)
        model.load_state_dict(weights)
    return model.eval(), tokens


def load_tigsc(folder: Path, config: Mapping[str, Any], device: torch.device) -> System:
    """The system in a folder that `train_tigsc` wrote."""
    model, tokens = load_model(folder, config)
    encoder = [tensor.half() for _, tensor in sorted(model.encoder.state_dict().items())]  # As they are stored.
    with unpacking(folder):
        ends = _Ends(model.to(device), tokens, frozenset(config["alphabet"]), config["longest"], device)
    codebook = fingerprint(repr(tokens.pieces), str(model.config.pilots), *encoder)
    return System(config["system"], ends, ends, model.side_information, codebook, sends_length=ends.sends_length)
