"""Samples as bytes, in the types that SigMF names, and what SDR programs say of them in a file's name."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from semcom.errors import SemcomError

# The endings of GNU Radio, UHD, rtl_433, Universal Radio Hacker and inspectrum.
_RAW_ENDINGS = {
    **dict.fromkeys((".cf32", ".fc32", ".cfile", ".complex"), "cf32"),
    **dict.fromkeys((".cf64", ".fc64"), "cf64"),
    **dict.fromkeys((".ci32", ".cs32", ".sc32"), "ci32"),
    **dict.fromkeys((".ci16", ".cs16", ".sc16", ".c16", ".complex32s"), "ci16"),
    **dict.fromkeys((".cu16", ".complex32u"), "cu16"),
    **dict.fromkeys((".ci8", ".cs8", ".sc8", ".c8", ".complex16s"), "ci8"),
    **dict.fromkeys((".cu8", ".uc8", ".complex16u"), "cu8"),
}
_GQRX_NAME = re.compile(r"gqrx_\d{8}_\d{6}_\d+_(\d+)_fc")
_RATE_IN_NAME = re.compile(r"(?<![a-z\d.,])(\d+(?:\.\d+)?)(?:([kmg]?)sps|(k))(?![a-z\d])")


@dataclass(frozen=True)
class SampleType:
    """How one sample is stored."""

    part: np.dtype
    """Of I, and then of Q; or of the one number of a real sample."""
    real: bool = False

    @classmethod
    def named(cls, name: object, place: object) -> SampleType:
        """A SigMF name such as cf32_le, ci16_be or ri16, or an SDR program's such as cs8. `place` starts the error.

        >>> SampleType.named("cs8", "x") == SampleType.named("ci8", "x")
        True
        """
        spelling = _RAW_ENDINGS.get(f".{str(name).lower()}", str(name).lower())
        if not (found := re.fullmatch(r"([cr])(?:(f)(32|64)|([isu])(8|16|32))(?:_([lb])e)?", spelling)):
            raise SemcomError(f"{place}: the samples' type is {name!r}, not one such as cf32_le, ci16_le or cu8")
        kind, bits = (found[2] or found[4]).replace("s", "i"), int(found[3] or found[5])
        return cls(np.dtype(f"{'>' if found[6] == 'b' else '<'}{kind}{bits // 8}"), found[1] == "r")

    @property
    def size(self) -> int:
        """A sample's bytes."""
        return (1 if self.real else 2) * self.part.itemsize

    def decode(self, data: bytes) -> NDArray:
        """Complex64 samples, or float32 if they are real. Integers are scaled so that full scale is 1."""
        with np.errstate(over="ignore", invalid="ignore"):  # What is not a number is refused later, with its place.
            parts, half = np.frombuffer(data, self.part).astype(np.float32), 2.0 ** (8 * self.part.itemsize - 1)
        if self.part.kind != "f":
            parts = (parts - (half - 0.5) * (self.part.kind == "u")) / half
        return parts if self.real else parts.view(np.complex64)


def encode(samples: NDArray[np.complexfloating]) -> bytes:
    """As cf32_le, the one type of IQ that semcom writes."""
    return samples.astype("<c8").tobytes()


def raw_type(name: str | Path) -> str | None:
    """The type of raw samples that a name's ending stands for, if any. A pipe, `-`, is cf32."""
    return "cf32" if str(name) == "-" else _RAW_ENDINGS.get(Path(name).suffix.lower())


def rate_in_name(name: str | Path) -> float | None:
    """The sample rate in Hz, if a file's name gives exactly one as gqrx, rtl_433, SatDump or URH do.

    >>> [rate_in_name(name) for name in ("g001_433.92M_250k.cu8", "gqrx_20240101_120000_433920000_240000_fc.raw")]
    [250000.0, 240000.0]
    """
    stem = Path(name).stem.lower()
    if found := _GQRX_NAME.search(stem):
        return float(found[1])
    units = {"": 1, "k": 1e3, "m": 1e6, "g": 1e9}
    stem = re.sub(r"(?<=-)(\d+)_(\d+[kmg]sps)", r"\1.\2", stem)  # URH writes 2.4 MS/s as -2_4MSps.
    rates = {float(number) * units[prefix or k] for number, prefix, k in _RATE_IN_NAME.findall(stem)}
    return rates.pop() if len(rates) == 1 else None
