"""What a modem must answer, so that files, pipes and commands need not know its frame."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from semcom.link.system import Decoded, System

MAX_BURST_SAMPLES = 1 << 26
MAX_SAMPLES_PER_SYMBOL = 10_000


@dataclass(frozen=True)
class Band:
    """What is known of the samples that a detector will be fed."""

    sample_rate: float | None
    """In Hz. None for raw samples of which only `samples_per_symbol` is known."""
    sound: bool = False
    """Real samples, with the signal on its audio carrier. Otherwise they are complex, around 0 Hz."""
    samples_per_symbol: float | None = None
    """Of the linear modem, where the user or the metadata gave it."""


@dataclass(frozen=True)
class Reception:
    """One burst that a detector found, before it is decoded."""

    sample: int
    """Where its first symbol lies in the stream."""
    system: System
    """Whose message it carries."""
    soft: Any = None
    """What the modem's `decode` needs, such as symbols or tone energies. None only if there is an `error`."""
    shape: Hashable = None
    """What all receptions of one burst share, such as its mode and length. Only equal shapes are combined."""
    snr_db: float | None = None
    """The estimate of Es/N0."""
    carrier_offset: float | None = None
    """From the nominal carrier, as a share of the symbol rate."""
    offset_hz: float | None = None
    """The same in Hz, where the sample rate is known."""
    inverted: bool = False
    """Whether its spectrum arrived mirrored, as by swapped I and Q or the other sideband."""
    error: str | None = None
    """Why it cannot be read, as words that follow "since"."""


class Detector(Protocol):
    """Finds one modem's bursts in a stream, in constant memory. It is fed, so that several can share the stream."""

    @property
    def searched(self) -> str:
        """What it looks for and where, for the user who is told that nothing was found."""

    def feed(self, block: NDArray) -> Sequence[Reception]:
        """Take the next samples, and return the bursts that have now ended, in order.

        `block` is (views, samples), of any length: float32 for sound, and otherwise complex64. Views are
        alternatives, such as the left and the right of a stereo file. A burst is reported once, from the clearest.
        """

    def finish(self) -> Sequence[Reception]:
        """The stream has ended: return what is left."""


class Modem(Protocol):
    """Puts messages on the air as samples, and finds them again."""

    @property
    def name(self) -> str:
        """The modem's name in metadata and remarks, such as "linear" or "tones"."""

    @property
    def system(self) -> System:
        """Whose messages it sends. A recording names it."""

    @property
    def symbol_rate(self) -> float:
        """Symbols a second."""

    @property
    def bandwidth_hz(self) -> float:
        """The occupied bandwidth."""

    @property
    def carrier_hz(self) -> float:
        """The middle of the band when the signal is written as sound."""

    @property
    def lead_seconds(self) -> float:
        """The silence before and after the bursts in a sound file, in which a sound card starts and drains."""

    @property
    def sample_rate(self) -> float:
        """The usual rate of its IQ samples, in Hz."""

    def transmit(self, messages: Sequence[str]) -> Sequence[NDArray]:
        """One burst for each message: a one-dimensional array in whatever form `modulate` takes.

        Raises `CannotCarry` if any message cannot be sent as written.
        """

    def symbols(self, burst: NDArray) -> int:
        """How many symbol periods the burst is on the air, with all that frames it."""

    def modulate(self, burst: NDArray, sample_rate: float) -> NDArray[np.complex64]:
        """A burst's samples around 0 Hz, of power 1 while it is on, and the silence that must follow it."""

    def detectors(self, band: Band, earlier: Sequence[Detector] = ()) -> Sequence[Detector]:
        """New detectors for one stream. There are none if the signal cannot be in such samples.

        `earlier` are this modem's detectors that have read another capture of the same transmission. A new one may
        use what they heard but could not read.
        """

    def decode(self, bursts: Sequence[Sequence[Reception]]) -> Sequence[Decoded]:
        """One answer for each burst, from one or more receptions of it, which have one shape and no error."""
