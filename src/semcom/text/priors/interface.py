"""What a language model must answer to serve as the prior of an arithmetic code."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol

from semcom.link.bits import Bits, PriorIdentity
from semcom.text.priors.range_coder import Decoder, Intervals

MAX_LINE_BYTES = 1 << 17
"""The longest line, in UTF-8."""


class Reading(NamedTuple):
    """A line that a prior has decoded."""

    text: bytes
    intervals: Intervals
    """Those of its tokens and of its end, as they were consumed."""


class Prior(Protocol):
    """Its intervals must be the very same on every machine, and whichever other lines share the call."""

    @property
    def identity(self) -> PriorIdentity:
        """Changes whenever any interval would."""

    @property
    def needs(self) -> Mapping[str, str]:
        """The settings that make it, for `System.needs`."""

    def intervals(self, lines: Sequence[str]) -> list[Intervals | None]:
        """For each line, the intervals of its tokens and of its end. None where its tokens cannot spell it exactly.

        Raises `CannotCarry` for lines that are longer than it can hold.
        """

    def read(self, codes: Sequence[Bits], decoders: Sequence[Decoder]) -> list[Reading | None]:
        """The inverse, by `range_coder.peek` and `consume` on decoders that have been started on these codes.

        A line is None if a count falls in no token's interval, `consume` says that the bits ran out, or it grows
        too long. The codes may be any bits at all.
        """
