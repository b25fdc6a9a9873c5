"""A system: a transmitter and a receiver that can talk only through a channel."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

import torch
from torch import Tensor

from semcom.errors import require
from semcom.link.bits import SourceCode
from semcom.link.messages import KINDS, KindName, MessageKind
from semcom.settings import check_fields, check_setting

DOUBT = 0.9
"""A word or a line with less confidence than this is doubtful."""


@dataclass(frozen=True)
class SideInformation:
    """What a receiver is told besides the samples."""

    csi: bool = False
    """It is given the fade `h`."""
    csi_error: float = 0.0
    """The variance v² of the CN(0, v²) error on that `h`."""
    noise_variance: bool = False
    """It is given the noise variance."""
    transmitter_snr: bool = False
    """The transmitter is told the mean SNR, as `transmit(messages, snr_db=...)`."""

    def __post_init__(self) -> None:
        check_fields(self)
        require(self.csi_error >= 0, f"csi_error must be 0 or more, not {self.csi_error}")
        require(self.csi or not self.csi_error, "csi_error needs csi")

    def __str__(self) -> str:
        csi = f"noisy CSI (v²={self.csi_error:g})" if self.csi_error else "true CSI"
        given = {csi: self.csi, "noise variance": self.noise_variance, "SNR at the transmitter": self.transmitter_snr}
        return " + ".join(name for name, on in given.items() if on) or "none"


@dataclass(frozen=True)
class Observation:
    """All that a receiver sees of one burst. Side information that it did not declare is None."""

    samples: Tensor
    """Complex, (symbols,)."""
    h: complex | Tensor | None = None
    """The channel's gain: one number, or each symbol's, (symbols,), in a channel that varies within the burst."""
    noise_variance: float | None = None
    """Of each complex sample."""
    repeats: tuple[Observation, ...] = ()
    """Further receptions of the same burst, for a system that `combines` them."""

    @property
    def gains(self) -> Tensor | None:
        """`h` for each symbol, (symbols,), whether it varies or not."""
        return None if self.h is None else torch.as_tensor(self.h, dtype=torch.complex64).expand(self.samples.shape)


@dataclass(frozen=True)
class Decoded:
    """A receiver's answer for one burst."""

    text: str
    """The message as received. It is empty if the line was lost."""
    confidence: float | None = None
    """The probability that the whole message is right."""
    word_confidences: tuple[float, ...] | None = None
    """The same for each word of `text.split()`, or each tab-separated term of a graph message."""
    verified: bool | None = None
    """Whether the check held, where one was sent."""
    fault: str | None = None
    """Why the line was lost, where the receiver knows more than that the signal was too weak."""

    @classmethod
    def lost(cls, fault: str | None = None) -> Decoded:
        """The answer of a receiver that gives a verified line or none."""
        return cls("", 0.0, verified=False, fault=fault)

    @property
    def doubted(self) -> bool:
        """Whether the receiver flags this line: it is empty, its check failed, or its confidence is below 0.9."""
        return not self.text or self.verified is False or (self.confidence is not None and self.confidence < DOUBT)


class Transmitter(Protocol):
    """The sending end of a `System`. Any object with this method will do."""

    def transmit(self, messages: Sequence[str]) -> Sequence[Tensor]:
        """One burst for each message: complex, (symbols,), of mean power 1.

        Raises `CannotCarry` if any message cannot be sent as written.
        """


class Receiver(Protocol):
    """The receiving end of a `System`. Any object with this method will do."""

    def receive(self, observations: Sequence[Observation]) -> Sequence[Decoded]:
        """One answer for each observation, which must not depend on the others."""


@dataclass(frozen=True)
class System:
    """Both ends of a link, and what the receiver needs to be told."""

    name: str
    """What results and recordings call it."""
    transmitter: Transmitter
    receiver: Receiver
    side_information: SideInformation = SideInformation()
    codebook: str | None = None
    """Identifies the mapping from messages to symbols, so that a recording can name the one it needs."""
    carries: KindName = "text"
    """A message is a line of text, or a graph's terms separated by tabs."""
    combines: bool = False
    """Whether the receiver can use an observation's `repeats`."""
    sends_length: Callable[[int], bool] = lambda symbols: symbols > 0
    """Whether a burst of this many symbols could be the system's own."""
    needs: Mapping[str, str] = field(default_factory=dict)
    """The settings that both ends must share, as `{"pretrained": "SmolLM2-135M 3f2a…"}`. The keys are fields of
    `SystemOptions`. A recording repeats them, so that a mismatch can be refused by its cause."""
    clean_link_faults: Callable[[Sequence[str]], Mapping[int, str]] = lambda messages: {}
    """By position, why each message that the transmitter accepts would arrive changed even without noise. `send`
    refuses these. A sweep sends them, and scores what arrives."""
    source_code: SourceCode | None = None
    """Its code from lines to bits, where another modem can carry those."""
    trained_folders: tuple[Path, ...] = ()
    """The folders whose training text it has learned, so that a sweep can leave that text out."""
    example_lines: tuple[str, ...] = ()
    """The lines that it was shown when it was loaded."""

    def __post_init__(self) -> None:
        check_setting("carries", self.carries, KindName)

    @property
    def kind(self) -> MessageKind:
        """How its messages divide into words or terms."""
        return KINDS[self.carries]
