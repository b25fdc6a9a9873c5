"""`lm-ldpc`: range coding under `lm-map`'s language model, a 5G channel code, QPSK and pilots.

The polar code's CRC has 11 bits and is tried on over a hundred candidates, and the LDPC code has none, so a lost block
often passes them. Two further checks cost no symbols. The block must be exactly what the transmitter makes of the line
that it spells. And that line must be far likelier than all others of its block size together. Taking their bursts to be
random QPSK, as in Forney's rule for erasures (1968), its odds against them are

    P(line) p(y | its burst) / (P(the block size) p(y | random QPSK)).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from semcom.errors import CannotCarry
from semcom.link.system import Decoded, Observation, SideInformation, System
from semcom.text.digital import block_modem, coding
from semcom.text.lmmap.system import Trained
from semcom.text.lmmap.tuning import MOST_IF_DOUBTED
from semcom.text.tokens import line_faults
from semcom.training.folder import fingerprint

MAX_BYTES = 4096
"""The longest line, in UTF-8."""
VERIFIED_NATS = 6.0
"""The log odds at which a line counts as verified: 400 to 1. Of 445 lost validation lines none came above 0."""
_BLOCK_SIZE_SHARE = 0.05  # The prior gives the lines of its likeliest block size about 0.04 together.
_BITS_PER_WORD = 6.6  # On plain validation text.
_GUESSED_WORDS = 64


@dataclass(frozen=True)
class Transceiver:
    """Both ends of `lm-ldpc`, with the tokens and the language model of `source`."""

    source: Trained

    def transmit(self, messages: Sequence[str]) -> list[Tensor]:
        """One burst for each line, (symbols,)."""
        faults = line_faults(messages, MAX_BYTES)
        blocks = self._blocks(["" if i in faults else message for i, message in enumerate(messages)])
        for i, block in enumerate(blocks):
            if len(block) > coding.MAX_BLOCK_BITS:
                faults[i] = f"is too long: {len(block):,} bits, where one code block holds {coding.MAX_BLOCK_BITS:,}"
        if faults:
            raise CannotCarry(faults)
        return block_modem.modulate(blocks)

    def receive(self, observations: Sequence[Observation]) -> list[Decoded]:
        """One answer for each burst: a verified line, a doubted one, or for a lost block the likeliest words."""
        found = block_modem.demodulate(observations, self.line_of)
        return [
            self._answer(*each) if each else Decoded(self._guess(len(seen.samples)), 0.0, verified=False)
            for seen, each in zip(observations, found, strict=True)
        ]

    def line_of(self, block: Tensor) -> str | None:
        """The line whose code this block of bits is, or None if it is no line's."""
        from semcom.text.digital.arithmetic import expand

        line = self.source.tokens.decode(expand(self.source.prior, block.to(torch.uint8).numpy(), MAX_BYTES + 1))
        return line if line and torch.equal(self._blocks([line])[0], block) else None

    def _answer(self, line: str, evidence: float) -> Decoded:
        from semcom.text.digital.arithmetic import log_probability

        (ids,) = self.source.tokens.encode([line]).rows()
        log_odds = evidence + log_probability(self.source.prior, ids) - float(np.log(_BLOCK_SIZE_SHARE))
        confidence, verified = float(np.exp(-np.logaddexp(0, -log_odds))), log_odds >= VERIFIED_NATS
        return Decoded(line, confidence if verified else min(confidence, MOST_IF_DOUBTED), verified=verified)

    def _blocks(self, lines: Sequence[str]) -> list[Tensor]:
        from semcom.text.digital.arithmetic import compress  # It loads the compiler, which takes a second.

        rows = self.source.tokens.encode(lines).rows()
        return [block_modem.to_block(torch.from_numpy(compress(self.source.prior, ids)).float()) for ids in rows]

    def _guess(self, symbols: int) -> str:
        """The words that a line of this burst's length is likeliest to hold, as `lm-map` gives in a deep fade.

        They score better than the fluent, wrong sentence that damaged bits would spell.
        """
        count = round(block_modem.BITS[symbols] / _BITS_PER_WORD)
        shares = torch.from_numpy(self.source.packed_prior["frequency"][self._common])
        # If a word's count is Poisson, the regularised gamma function is the chance of at least 1, 2, ... of it.
        at_least = torch.special.gammainc(torch.arange(1.0, count + 1)[:, None], count * shares).flatten()
        return self.source.tokens.decode(self._common[at_least.topk(count).indices.numpy() % len(shares)].tolist())

    @cached_property
    def _common(self) -> NDArray[np.intp]:
        """The commonest tokens that start a word."""
        starts = np.array([piece.startswith(b" ") and bool(piece.strip()) for piece in self.source.tokens.pieces])
        return np.argsort(-self.source.packed_prior["frequency"][:-1] * starts, kind="stable")[:_GUESSED_WORDS]


def lm_ldpc(source: Trained, csi: bool) -> System:
    """The system with the tokens and the language model of an `lm-map`. With `csi` it is told each symbol's gain."""
    model = [torch.from_numpy(source.packed_prior[name]) for name in sorted(source.packed_prior)]
    layout = f"{block_modem.PILOTS} {block_modem.PER_LINE} {block_modem.PER_BIT}"
    ends, codebook = Transceiver(source), fingerprint(repr(source.tokens.pieces), layout, *model)
    return System("lm-ldpc", ends, ends, SideInformation(csi), codebook, sends_length=block_modem.BITS.__contains__)
