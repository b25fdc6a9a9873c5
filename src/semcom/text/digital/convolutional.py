"""`fixed-cc` and `huffman-cc`: the Ti-GSC paper's baselines, with a convolutional code and 16-QAM."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from semcom.errors import CannotCarry
from semcom.link.simulation import by_length
from semcom.link.system import Decoded, Observation, SideInformation, System
from semcom.text.digital import coding
from semcom.text.digital.characters import PrefixCode
from semcom.text.lmmap.system import Trained
from semcom.text.tokens import as_line, line_faults
from semcom.training.folder import fingerprint

_BITS_PER_SYMBOL = 4
_MAX_BYTES = 4096


@dataclass(frozen=True)
class Transceiver:
    code: PrefixCode
    alphabet: frozenset[str] | None

    def transmit(self, messages: Sequence[str]) -> list[Tensor]:
        if faults := line_faults(messages, _MAX_BYTES, self.alphabet):
            raise CannotCarry(faults)
        rows = [torch.from_numpy(self.code.encode(message)) for message in messages]
        return by_length(rows, lambda row: _rounded(len(row) // 2), _modulate)

    def receive(self, observations: Sequence[Observation]) -> list[Decoded]:
        """Without CSI the fade is taken to be 1, as in the paper."""
        bursts = [seen.samples / (seen.h or 1) for seen in observations]
        rows = by_length(bursts, lambda burst: _rounded(len(burst)), _demodulate)
        return [Decoded(as_line(line)) for line in self.code.decode(rows)]


def _rounded(symbols: int) -> int:
    """Sionna's cost is mostly per call, so lines of about one length share a batch, padded with zero bits.

    The code is terminated, so those are coded as zeros: they need not be sent, and the receiver knows them.
    """
    return -(-symbols // 64) * 64


def _modulate(rows: list[Tensor]) -> list[Tensor]:
    bursts = coding.mapper(_BITS_PER_SYMBOL)(coding.convolve(pad_sequence(rows, True).float()))
    return [burst[: (len(row) + coding.TAIL_BITS) // 2] for burst, row in zip(bursts, rows, strict=True)]


def _demodulate(bursts: list[Tensor]) -> list[NDArray[np.uint8]]:
    y, lengths = pad_sequence(bursts, True), torch.tensor([len(burst) for burst in bursts])
    llrs = coding.demap(y, torch.ones(len(y), 1), _BITS_PER_SYMBOL)
    llrs /= llrs.abs().amax(1, keepdim=True).clamp_min(1e-30)  # Viterbi's choice does not depend on their scale.
    llrs[torch.arange(llrs.shape[1]) >= _BITS_PER_SYMBOL * lengths[:, None]] = -20.0
    rows = coding.viterbi(llrs).to(torch.uint8).numpy()
    return [row[: 2 * length - coding.TAIL_BITS] for row, length in zip(rows, lengths.tolist(), strict=True)]


def fixed_cc(csi: bool) -> System:
    code = PrefixCode.fixed()
    return _system("fixed-cc", Transceiver(code, frozenset(map(chr, code.words))), csi)


def huffman_cc(source: Trained, csi: bool) -> System:
    """Bytes are counted in the text that `source` learned, and at least once each, so any line can be sent."""
    counts = [1] * 256
    occurrences = np.rint(source.packed_prior["frequency"].astype(float) * 2**24).astype(int).tolist()
    for piece, count in zip(source.tokens.pieces, occurrences, strict=False):
        for byte in piece:
            counts[byte] += count
    return _system("huffman-cc", Transceiver(PrefixCode.huffman(counts), None), csi)


def _system(name: str, ends: Transceiver, csi: bool) -> System:
    codebook = fingerprint(repr(sorted(ends.code.words.items())))
    return System(name, ends, ends, SideInformation(csi), codebook, sends_length=lambda n: 2 * n > coding.TAIL_BITS)
