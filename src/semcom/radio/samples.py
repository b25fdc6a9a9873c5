"""Complex samples as bytes, in the types that SigMF names."""

import re
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from semcom.errors import SemcomError


@dataclass(frozen=True)
class SampleType:
    part: np.dtype
    """Of I, and then of Q."""

    @classmethod
    def named(cls, name: object, place: object) -> "SampleType":
        """A name such as cf32_le, ci16_be or cu8. `place` starts the error."""
        if not (found := re.fullmatch(r"c(?:(f)(32|64)|([iu])(8|16|32))(?:_([lb])e)?", str(name).lower())):
            raise SemcomError(f"{place}: the samples' type is {name!r}, not a complex one such as cf32_le or ci16_le")
        kind, bits = found[1] or found[3], int(found[2] or found[4])
        return cls(np.dtype(f"{'>' if found[5] == 'b' else '<'}{kind}{bits // 8}"))

    @property
    def size(self) -> int:
        """A sample's bytes."""
        return 2 * self.part.itemsize

    def decode(self, data: bytes) -> NDArray[np.complex64]:
        """Integers are scaled so that full scale is 1."""
        parts, half = np.frombuffer(data, self.part).astype(np.float32), 2.0 ** (8 * self.part.itemsize - 1)
        if self.part.kind != "f":
            parts = (parts - (half - 0.5) * (self.part.kind == "u")) / half
        return parts.view(np.complex64)


def encode(samples: NDArray[np.complexfloating]) -> bytes:
    """As cf32_le, the one type that semcom writes."""
    return samples.astype("<c8").tobytes()
