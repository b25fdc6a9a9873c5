"""The source code: each line in the shortest of three forms, which the code's first symbol names.

A line goes under the prior as it is; under the prior in small letters, if it is all in capitals; or as its UTF-8.
The last form bounds the cost of any text at seven bits more than its bytes.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from semcom.errors import CannotCarry
from semcom.link.bits import Bits, PriorIdentity
from semcom.text.priors.interface import MAX_LINE_BYTES, Prior, Reading
from semcom.text.priors.range_coder import TOTAL, Intervals, consume, encode, peek, start_decoding
from semcom.text.tokens import line_faults

_RAW_ZEROS = 6  # The first 64th of the code space, which is the codes that start with six zeros, is for UTF-8.
_CAPITALS = (TOTAL >> _RAW_ZEROS, TOTAL >> (_RAW_ZEROS - 1))
_AS_WRITTEN = (_CAPITALS[1], TOTAL)


@dataclass(frozen=True)
class ArithmeticCode:
    """A `SourceCode` under any `Prior`."""

    prior: Prior

    @property
    def identity(self) -> PriorIdentity:
        return self.prior.identity

    def compress(self, lines: Sequence[str]) -> list[Bits]:
        if faults := line_faults(lines, MAX_LINE_BYTES):
            raise CannotCarry(faults)
        options = [[_raw(line)] for line in lines]
        for own, intervals in zip(options, self.prior.intervals(lines), strict=True):
            own += [] if intervals is None else [_code(_AS_WRITTEN, intervals)]
        # The methods of bytes change a to z alone, so they do not depend on the version of Unicode.
        capitals = [i for i, line in enumerate(lines) if line.encode().isupper()]
        try:
            lowered = self.prior.intervals([lines[i].encode().lower().decode() for i in capitals]) if capitals else []
        except CannotCarry:  # In small letters a line may take a token more than the prior can hold.
            lowered = [None] * len(capitals)
        for i, intervals in zip(capitals, lowered, strict=True):
            options[i] += [] if intervals is None else [_code(_CAPITALS, intervals)]
        return [min(own, key=len) for own in options]

    def expand(self, payloads: Sequence[Bits]) -> list[str | None]:
        codes = [np.frombuffer(bytearray(payload.tobytes().rstrip(b"\0")), np.uint8) for payload in payloads]
        texts: list[bytes | None] = [None] * len(codes)
        coded, forms, decoders = [], [], []
        for i, code in enumerate(codes):
            if not code[:_RAW_ZEROS].any():
                texts[i] = np.packbits(code[_RAW_ZEROS:-1]).tobytes() if len(code) % 8 == _RAW_ZEROS + 1 else None
                continue
            decoders.append(decoder := start_decoding(code))
            forms.append(_CAPITALS if peek(decoder) < _CAPITALS[1] else _AS_WRITTEN)
            consume(decoder, code, *forms[-1])
            coded.append(i)
        readings = self.prior.read([codes[i] for i in coded], decoders) if coded else []
        for i, form, reading in zip(coded, forms, readings, strict=True):
            texts[i] = _text(codes[i], form, reading)
        return [_line(text) for text in texts]


def _raw(line: str) -> Bits:
    spelled = np.unpackbits(np.frombuffer(line.encode(), np.uint8))
    return np.concatenate([np.zeros(_RAW_ZEROS, np.uint8), spelled, np.ones(1, np.uint8)])


def _code(form: tuple[int, int], intervals: Intervals) -> Bits:
    return encode(np.concatenate([np.array([form], np.int64), intervals]))


def _text(code: Bits, form: tuple[int, int], reading: Reading | None) -> bytes | None:
    """Most strings of bits decode to some line, but few are that line's own code. This refuses the others."""
    if reading is None or _code(form, reading.intervals).tobytes() != code.tobytes():
        return None
    return reading.text.upper() if form == _CAPITALS else reading.text


def _line(text: bytes | None) -> str | None:
    if not text or b"\n" in text or b"\r" in text:
        return None
    try:
        return text.decode()
    except UnicodeDecodeError:
        return None
