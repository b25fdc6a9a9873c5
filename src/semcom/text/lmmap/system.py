"""A trained `lm-map` as a transmitter and a receiver."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from semcom.errors import CannotCarry, require
from semcom.link.system import Decoded, Observation, Receiver, SideInformation, System
from semcom.text.lmmap.code.codebook import Codebook
from semcom.text.lmmap.code.framing import MAX_BYTES, Framing
from semcom.text.lmmap.pretrained import Pretrained
from semcom.text.tokens import Tokens, line_faults, load_tokens
from semcom.training.folder import WEIGHTS, fingerprint, load_tensors, unpacking

MIN_EFFORT, MAX_EFFORT = 0.1, 100.0


@dataclass(frozen=True)
class Trained:
    """What a folder holds. The language model stays packed until a receiver needs it."""

    tokens: Tokens
    framing: Framing
    codewords: NDArray[np.complex64]
    packed_prior: dict[str, NDArray]

    @classmethod
    def read(cls, folder: Path, config: Mapping[str, Any]) -> "Trained":
        tokens, (weights, _) = load_tokens(folder), load_tensors(folder / WEIGHTS)
        with unpacking(folder):
            codewords = torch.view_as_complex(weights.pop("codewords").float()).numpy()
            if not (len(codewords) == len(tokens) == len(weights["frequency"]) - 1 and np.isfinite(codewords).all()):
                raise ValueError("the tokenizer, the codebook and the language model do not match")
            return cls(tokens, Framing(**config["framing"]), codewords, {k: v.numpy() for k, v in weights.items()})


@dataclass(frozen=True)
class Transceiver:
    folder: Path
    trained: Trained
    codebook: Codebook
    effort: float
    checksum: bool
    second_opinion: Pretrained | None

    def transmit(self, messages: Sequence[str]) -> list[Tensor]:
        if faults := line_faults(messages, MAX_BYTES):
            raise CannotCarry(faults)
        rows = self.trained.tokens.encode(messages).rows()
        return [torch.from_numpy(self.codebook.modulate(ids, self.trained.framing, self.checksum)) for ids in rows]

    def receive(self, observations: Sequence[Observation]) -> Sequence[Decoded]:
        return self._receiver.receive(observations)

    @cached_property
    def _receiver(self) -> Receiver:
        from semcom.text.lmmap.decoding.search import JointSearch
        from semcom.text.lmmap.receiver import LmMapReceiver
        from semcom.text.priors.ngram import unpack_prior

        with unpacking(self.folder):
            prior = unpack_prior(self.trained.packed_prior)
        search = JointSearch(prior, self.codebook, self.effort)
        return LmMapReceiver(self.trained.tokens, self.trained.framing, search, self.second_opinion)


def load_lmmap(
    folder: Path,
    config: Mapping[str, Any],
    *,
    effort: float,
    checksum: bool,
    csi: bool,
    pretrained: Pretrained | None,
) -> System:
    """The system in a folder that `train_lmmap` wrote."""
    require(MIN_EFFORT <= effort <= MAX_EFFORT, f"effort must be from {MIN_EFFORT:g} to {MAX_EFFORT:g}")
    trained = Trained.read(folder, config)
    ends, framing = (
        Transceiver(folder, trained, Codebook(trained.codewords), effort, checksum, pretrained),
        trained.framing,
    )
    layout = f"{framing.pilots} {framing.per_line} {framing.per_token}"
    settings = {
        f"effort {effort:g}": effort != 1,
        "checksum": checksum,
        pretrained.name if pretrained else "": pretrained,
    }
    return System(
        " + ".join(["lm-map", *(name for name, used in settings.items() if used)]),
        ends,
        ends,
        SideInformation(csi=csi),
        fingerprint(repr(trained.tokens.pieces), layout, torch.view_as_real(torch.from_numpy(trained.codewords))),
        combines=True,
        sends_length=lambda symbols: framing.tokens(symbols) is not None,
    )
