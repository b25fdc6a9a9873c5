"""A trained `ti-gsc` or `deepsc` as a transmitter and a receiver."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from semcom.errors import CannotCarry
from semcom.link.crossing import chunks
from semcom.link.system import Decoded, Observation, System
from semcom.text.tigsc.config import AutoencoderConfig, GanConfig
from semcom.text.tigsc.model import Model
from semcom.text.tokens import Tokens, line_fault, load_tokens
from semcom.training.folder import WEIGHTS, fingerprint, load_tensors, unpacking

_BATCH = 256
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
        faults = {i: fault for i, message in enumerate(messages) if (fault := self._fault(message))}
        rows = self.tokens.encode("" if i in faults else message for i, message in enumerate(messages)).rows()
        for i, row in enumerate(rows):
            if len(row) > self.longest:
                faults[i] = f"is too long: {len(row):,} tokens, where this system carries {self.longest}"
        if faults:
            raise CannotCarry(faults)
        bursts: dict[int, Tensor] = {}
        for batch in _equal_lengths(map(len, rows)):
            ids = torch.from_numpy(np.stack([rows[i] for i in batch])).to(self.device, torch.long)
            bursts.update(zip(batch, self.model.modulate(self.model.encoder(ids)).cpu(), strict=True))
        return [bursts[i] for i in range(len(rows))]

    @torch.inference_mode()
    def receive(self, observations: Sequence[Observation]) -> list[Decoded]:
        decoded: dict[int, list[int]] = {}
        for batch in _equal_lengths(len(observation.samples) for observation in observations):
            # Doubles, so that the power of very faint or very strong samples neither vanishes nor overflows.
            y = torch.stack([observations[i].samples for i in batch]).to(self.device, torch.complex128)
            h = torch.tensor([observations[i].h for i in batch]).to(y) if self.model.config.csi else None
            decoded.update(zip(batch, self.model.decode(self.model.demodulate(y, h).float()).tolist(), strict=True))
        return [Decoded(self.tokens.decode(decoded[i])) for i in range(len(observations))]

    def sends_length(self, symbols: int) -> bool:
        tokens, rest = divmod(symbols - self.model.config.pilots, self.model.config.symbols_per_token)
        return 1 <= tokens <= self.longest and not rest

    def _fault(self, message: str) -> str | None:
        if fault := line_fault(message, _MAX_BYTES):
            return fault
        if not self.alphabet.issuperset(message):
            foreign = next(c for c in message if c not in self.alphabet)
            return f"holds {foreign!r} (U+{ord(foreign):04X}), which is outside this system's alphabet"
        return None


def _equal_lengths(lengths: Iterable[int]) -> Iterator[list[int]]:
    """Positions, in batches that share a length."""
    groups = defaultdict(list)
    for i, length in enumerate(lengths):
        groups[length].append(i)
    for group in groups.values():
        yield from chunks(group, _BATCH)


def load_tigsc(folder: Path, config: Mapping[str, Any], device: torch.device) -> System:
    """The system in a folder that `train_tigsc` wrote."""
    tokens, (weights, _) = load_tokens(folder), load_tensors(folder / WEIGHTS)
    with unpacking(folder), torch.random.fork_rng(devices=[]):
        gan = GanConfig(**config["gan"]) if config["gan"] else None
        model = Model(len(tokens), AutoencoderConfig(**config["autoencoder"]), gan)
        model.load_state_dict(weights)
        ends = _Ends(model.to(device).eval(), tokens, frozenset(config["alphabet"]), config["longest"], device)
    encoder = [weights[name] for name in sorted(weights) if name.startswith("encoder.")]
    codebook = fingerprint(repr(tokens.pieces), str(model.config.pilots), *encoder)
    return System(config["system"], ends, ends, model.side_information, codebook, sends_length=ends.sends_length)
