"""A trained `lm-map` as a transmitter and a receiver."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from semcom.errors import CannotCarry, require
from semcom.link.system import Decoded, Observation, SideInformation, System
from semcom.text.lmmap.code.codebook import Codebook
from semcom.text.lmmap.code.framing import MAX_BYTES, Framing
from semcom.text.lmmap.interfaces import LineScorer
from semcom.text.tokens import Tokens, line_faults, load_tokens
from semcom.training.folder import WEIGHTS, fingerprint, load_tensors, unpacking

if TYPE_CHECKING:
    from semcom.text.lmmap.receiver import LmMapReceiver
    from semcom.text.priors.ngram import NgramPrior

_POWERS = (0.01, 100.0)  # Training gives each codeword a mean power near 1. One outside this range is damaged.


@dataclass(frozen=True)
class Trained:
    """What a folder holds. The language model stays packed until it is needed."""

    folder: Path
    tokens: Tokens
    framing: Framing
    codewords: NDArray[np.complex64]
    """(vocabulary, width)."""
    packed_prior: dict[str, NDArray]

    @classmethod
    def read(cls, folder: Path, config: Mapping[str, Any]) -> Trained:
        """Read a folder, given its config. Raises `SemcomError` unless its parts are sound and fit each other."""
        tokens, (weights, _) = load_tokens(folder), load_tensors(folder / WEIGHTS)
        with unpacking(folder):
            codewords = torch.view_as_complex(weights.pop("codewords").float()).numpy()
            packed = {name: weights[name].numpy() for name in ("counts", "frequency", "gaps", "levels")}
            frequency = packed["frequency"]
            require(
                codewords.ndim == 2 and codewords.shape[1] >= 2 and frequency.shape == (len(codewords) + 1,),
                "the codebook and the language model do not match",
            )
            require(len(codewords) == len(tokens), "the tokenizer and the codebook do not match")
            powers = (np.abs(codewords) ** 2).mean(1)
            sound = (_POWERS[0] < powers) & (powers < _POWERS[1]) & codewords[:, :2].any(1)
            require(sound.all(), "a codeword is blank, or not finite")
            require((frequency > 0).all() and (frequency <= 1).all(), "a token's frequency is not a probability")
            return cls(folder, tokens, Framing(**config["framing"]), codewords, packed)

    @cached_property
    def prior(self) -> NgramPrior:
        """The language model, checked and unpacked. The shipped one takes 200 MB."""
        from semcom.text.priors.ngram import unpack_prior

        with unpacking(self.folder):
            return unpack_prior(self.packed_prior)


@dataclass(frozen=True)
class Transceiver:
    """Both ends of `lm-map`. The receiver is built when it is first used, so that sending never loads the compiler."""

    trained: Trained
    codebook: Codebook
    effort: float
    checksum: bool
    second_opinion: LineScorer | None

    def transmit(self, messages: Sequence[str]) -> list[Tensor]:
        """One burst for each line, (symbols,)."""
        if faults := line_faults(messages, MAX_BYTES):
            raise CannotCarry(faults)
        rows = self.trained.tokens.encode(messages).rows()
        return [torch.from_numpy(self.codebook.modulate(ids, self.trained.framing, self.checksum)) for ids in rows]

    def receive(self, observations: Sequence[Observation]) -> Sequence[Decoded]:
        """One answer for each burst. Whether it has a checksum is told by its length, not by `checksum`."""
        return self._receiver.receive(observations)

    @cached_property
    def _receiver(self) -> LmMapReceiver:
        from semcom.text.lmmap.decoding.search import JointSearch
        from semcom.text.lmmap.receiver import LmMapReceiver

        search = JointSearch(self.trained.prior, self.codebook, self.effort)
        return LmMapReceiver(self.trained.tokens, self.trained.framing, search, self.second_opinion)


def load_lmmap(
    folder: Path,
    config: Mapping[str, Any],
    *,
    effort: float,
    checksum: bool,
    csi: bool,
    pretrained: LineScorer | None,
) -> System:
    """The system in a folder that `train_lmmap` wrote, given its config. The settings are those of `SystemOptions`."""
    trained = Trained.read(folder, config)
    ends, framing = Transceiver(trained, Codebook(trained.codewords), effort, checksum, pretrained), trained.framing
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
