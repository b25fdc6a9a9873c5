"""`fixed-cc`, `huffman-cc` and `huffman-turbo`: a code for characters, a channel code and QAM, with no pilots."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from semcom.errors import CannotCarry
from semcom.link.system import Decoded, Observation, SideInformation, System
from semcom.text.digital import convolutional, turbo
from semcom.text.digital.characters import PrefixCode
from semcom.text.digital.coding import Burst
from semcom.text.lmmap.system import Trained
from semcom.text.tokens import as_line, line_faults
from semcom.training.folder import fingerprint

MAX_BYTES = 4096
"""The longest line, in UTF-8."""


class _Modem(NamedTuple):
    """A channel code with its modulation."""

    modulate: Callable[[Sequence[Tensor]], list[Tensor]]
    demodulate: Callable[[Sequence[Burst]], list[NDArray[np.uint8]]]
    sends_length: Callable[[int], bool]
    label: tuple[str, ...]
    """What it adds to the system's fingerprint."""


_CONVOLUTIONAL = _Modem(convolutional.modulate, convolutional.demodulate, convolutional.sends_length, ())
_TURBO = _Modem(turbo.modulate, turbo.demodulate, turbo.sends_length, ("turbo 1",))


@dataclass(frozen=True)
class _Transceiver:
    code: PrefixCode
    modem: _Modem

    def transmit(self, messages: Sequence[str]) -> list[Tensor]:
        alphabet = frozenset(map(chr, self.code.words)) if len(self.code.words) < 256 else None
        if faults := line_faults(messages, MAX_BYTES, alphabet):
            raise CannotCarry(faults)
        return self.modem.modulate([torch.from_numpy(self.code.encode(message)) for message in messages])

    def receive(self, observations: Sequence[Observation]) -> list[Decoded]:
        rows = self.modem.demodulate([Burst.of(seen) for seen in observations])
        return [Decoded(as_line(line)) for line in self.code.decode(rows)]


def fixed_cc(csi: bool) -> System:
    """Five bits a character, and the convolutional code. Without `csi` the fade is taken to be 1."""
    return _system("fixed-cc", PrefixCode.fixed(), _CONVOLUTIONAL, csi)


def huffman_cc(source: Trained, csi: bool) -> System:
    """A Huffman code for the text that `source` learned, and the convolutional code."""
    return _system("huffman-cc", _huffman(source), _CONVOLUTIONAL, csi)


def huffman_turbo(source: Trained, csi: bool) -> System:
    """The same Huffman code, and the turbo code."""
    return _system("huffman-turbo", _huffman(source), _TURBO, csi)


def _huffman(source: Trained) -> PrefixCode:
    """Each byte is counted at least once, so that any line can be sent."""
    counts = [1] * 256
    occurrences = np.rint(source.packed_prior["frequency"].astype(float) * 2**24).astype(int).tolist()
    for piece, count in zip(source.tokens.pieces, occurrences, strict=False):
        for byte in piece:
            counts[byte] += count
    return PrefixCode.huffman(counts)


def _system(name: str, code: PrefixCode, modem: _Modem, csi: bool) -> System:
    ends, codebook = _Transceiver(code, modem), fingerprint(repr(sorted(code.words.items())), *modem.label)
    return System(name, ends, ends, SideInformation(csi), codebook, sends_length=modem.sends_length)
