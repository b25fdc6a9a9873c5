"""What the page asks for: a typed line, and the link that it crosses."""

from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, Field
from torch import Tensor

from semcom.errors import require
from semcom.link.channels.names import named_channel
from semcom.link.simulation import observe
from semcom.link.system import Observation, SideInformation

MAX_CHARACTERS = 2000


def _trimmed(line: str) -> str:
    require(line.strip(), "There is nothing to send but white space.")
    return line.strip()


Line = Annotated[str, Field(max_length=MAX_CHARACTERS), AfterValidator(_trimmed)]
"""What was typed, without the white space around it, which nobody can see in a text field."""
Seed = Annotated[int, Field(ge=0, lt=1 << 32)]


class Crossing(BaseModel):
    """One use of a channel. `snr` is Es/N0 in dB, and `fade` is the seed of the fade and the noise."""

    channel: Literal["awgn", "rician", "rayleigh", "doppler", "offset", "tdl-a"]
    snr: float = Field(ge=-30, le=60)
    fade: Seed

    def cross(self, burst: Tensor, declared: SideInformation) -> tuple[Observation, Observation]:
        """What a receiver sees of a burst, and the same with the true gain, which only the page is told."""
        seen, truth = (
            next(observe([burst], named_channel(self.channel), self.snr, declared=told, seed=self.fade))
            for told in (declared, SideInformation(csi=True))
        )
        return seen, truth
