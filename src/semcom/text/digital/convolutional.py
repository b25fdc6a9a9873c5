"""`fixed-cc` and `huffman-cc`: the Ti-GSC paper's baselines, with a convolutional code and 16-QAM."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from semcom.errors import CannotCarry
from semcom.link.crossing import by_length
from semcom.link.system import Decoded, Observation, SideInformation, System
from semcom.text.digital import coding
from semcom.text.digital.characters import PrefixCode
from semcom.text.lmmap.system import Trained
from semcom.text.tokens import as_line, line_fault
from semcom.training.folder import fingerprint

_BITS_PER_SYMBOL = 4
_MAX_BYTES = 4096


@dataclass(frozen=True)
class _Ends:
    code: PrefixCode
    alphabet: frozenset[str] | None

    def transmit(self, messages: Sequence[str]) -> list[Tensor]:
        if faults := {i: fault for i, m in enumerate(messages) if (fault := line_fault(m, _MAX_BYTES, self.alphabet))}:
            raise CannotCarry(faults)
        rows = [torch.from_numpy(self.code.encode(message)) for message in messages]
        modulate = coding.mapper(_BITS_PER_SYMBOL)
        return by_length(rows, len, lambda batch: modulate(coding.convolve(torch.stack(batch).float())))

    def receive(self, observations: Sequence[Observation]) -> list[Decoded]:
        return by_length(observations, lambda seen: len(seen.samples), self._receive_batch)

    def _receive_batch(self, batch: list[Observation]) -> list[Decoded]:
        """Without CSI the fade is taken to be 1, as in the paper. Viterbi's choice does not depend on the noise."""
        y = torch.stack([seen.samples / (seen.h or 1) for seen in batch])
        bits = coding.viterbi(coding.demap(y, torch.ones(len(y), 1), _BITS_PER_SYMBOL))
        return [Decoded(as_line(line)) for line in self.code.decode(bits.to(torch.uint8).numpy())]


def fixed_cc(csi: bool) -> System:
    code = PrefixCode.fixed()
    return _system("fixed-cc", _Ends(code, frozenset(map(chr, code.words))), csi)


def huffman_cc(source: Trained, csi: bool) -> System:
    """Bytes are counted in the text that `source` learned, and at least once each, so any line can be sent."""
    counts = [1] * 256
    occurrences = np.rint(source.packed_prior["frequency"].astype(float) * 2**24).astype(int).tolist()
    for piece, count in zip(source.tokens.pieces, occurrences, strict=False):
        for byte in piece:
            counts[byte] += count
    return _system("huffman-cc", _Ends(PrefixCode.huffman(counts), None), csi)


def _system(name: str, ends: _Ends, csi: bool) -> System:
    codebook = fingerprint(repr(sorted(ends.code.words.items())))
    return System(name, ends, ends, SideInformation(csi), codebook, sends_length=lambda n: 2 * n > coding.TAIL_BITS)
