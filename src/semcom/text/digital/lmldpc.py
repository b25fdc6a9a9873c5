"""`lm-ldpc`: range coding under `lm-map`'s language model, a 5G channel code, QPSK and pilots."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor

from semcom.errors import CannotCarry
from semcom.link.channels.block_fading import unit_power
from semcom.link.sequences import qpsk
from semcom.link.simulation import by_length
from semcom.link.system import Decoded, Observation, System
from semcom.text.digital import coding
from semcom.text.digital.arithmetic import compress, expand
from semcom.text.lmmap.system import Trained
from semcom.text.priors.ngram import NgramPrior, unpack_prior
from semcom.text.tokens import Tokens, line_faults
from semcom.training.folder import fingerprint

_PILOTS, _STEP_BITS = 4, 4
_PER_LINE, _PER_BIT = 30, 0.913  # Fitted to 7.96 symbols a word on plain validation text.
_BITS_PER_WORD = 6.6
_MAX_BYTES = 4096
_SNRS = torch.logspace(-0.5, 2, 11, dtype=torch.float64)[:, None]
_PHASES = 32
# Blocks whose CRC fails are tried again: with which list size, which of the likeliest quarter turns, and what turn.
_ATTEMPTS = [(4, 0, 0.0), (32, 0, 0.0), (32, 1, 0.0), (32, 0, 0.22), (32, 0, -0.22)]


def _symbols(bits: int) -> int:
    return _PILOTS + _PER_LINE + round(_PER_BIT * bits)


_BITS = {_symbols(k): k for k in range(coding.MIN_BLOCK_BITS, coding.MAX_BLOCK_BITS + 1, _STEP_BITS)}


def _pilots() -> Tensor:
    return torch.from_numpy(qpsk(b"lm-ldpc", _PILOTS))


@dataclass(frozen=True)
class Transceiver:
    tokens: Tokens
    prior: NgramPrior

    def transmit(self, messages: Sequence[str]) -> list[Tensor]:
        faults = line_faults(messages, _MAX_BYTES)
        lines = self.tokens.encode("" if i in faults else message for i, message in enumerate(messages))
        rows = [torch.from_numpy(compress(self.prior, ids)).float() for ids in lines.rows()]
        for i, row in enumerate(rows):
            if len(row) > coding.MAX_BLOCK_BITS:
                faults[i] = f"is too long: {len(row):,} bits, where one code block holds {coding.MAX_BLOCK_BITS:,}"
        if faults:
            raise CannotCarry(faults)
        blocks = [F.pad(row, (0, max(-len(row) % _STEP_BITS, coding.MIN_BLOCK_BITS - len(row)))) for row in rows]
        return by_length(blocks, len, _modulate)

    def receive(self, observations: Sequence[Observation]) -> list[Decoded]:
        blocks = by_length([seen.samples for seen in observations], len, _demodulate)
        return [self._read(bits, holds) for bits, holds in blocks]

    def _read(self, bits: Tensor, holds: bool) -> Decoded:
        if holds:
            return Decoded(self.tokens.decode(expand(self.prior, bits.to(torch.uint8).numpy(), _MAX_BYTES + 1)))
        # Damaged bits would expand to a fluent, wrong sentence. Like `lm-map` in a deep fade, give the likeliest words.
        count = round(len(bits) / _BITS_PER_WORD)
        shares = torch.from_numpy(self.prior.frequency[self._common])
        at_least = torch.special.gammainc(torch.arange(1.0, count + 1)[:, None], count * shares).flatten()
        ids = self._common[at_least.topk(count).indices.numpy() % len(shares)]
        return Decoded(self.tokens.decode(ids.tolist()), 0.0, verified=False)

    @cached_property
    def _common(self) -> NDArray[np.intp]:
        """The commonest tokens that start a word."""
        starts = np.array([piece.startswith(b" ") and bool(piece.strip()) for piece in self.tokens.pieces])
        return np.argsort(-self.prior.frequency[:-1] * starts, kind="stable")[:64]


def _modulate(blocks: list[Tensor]) -> Tensor:
    k = len(blocks[0])
    data = coding.mapper(2)(coding.block_encoder(k, 2 * (_symbols(k) - _PILOTS))(torch.stack(blocks)))
    return torch.cat([_pilots().expand(len(data), -1), data], 1)


def _demodulate(bursts: list[Tensor]) -> list[tuple[Tensor, bool]]:
    """Each block's bits, and whether nothing shows them to be wrong."""
    y = unit_power(torch.stack(bursts).to(torch.complex128))
    fades, noise = _estimate(y)
    k = _BITS[y.shape[1]]
    blocks, pending = torch.zeros(len(y), k), torch.arange(len(y))
    for list_size, rank, turn in _ATTEMPTS:
        h = fades[pending, rank, None] * np.exp(1j * turn)
        llrs = coding.demap(y[pending, _PILOTS:] / h, noise[pending, None] / h.abs().square(), 2)
        blocks[pending], final = coding.block_decode(llrs, k, list_size)
        if not len(pending := pending[~final]):
            break
    return [(block, i not in pending) for i, block in enumerate(blocks)]


def _estimate(y: Tensor) -> tuple[Tensor, Tensor]:
    """The likeliest fade and noise on a grid, from the pilots and from the data taken as random QPSK.

    The data cannot tell quarter turns apart, so the fade comes in all four, (bursts, 4), as the pilots rank them.
    """
    pilot = (y[:, :_PILOTS] * _pilots().conj()).sum(1, keepdim=True)
    turns = torch.exp(1j * (pilot.angle() + torch.arange(_PHASES) * (2 * np.pi / _PHASES)))  # (bursts, phases)
    noises, amplitudes = 1 / (1 + _SNRS), (_SNRS / (1 + _SNRS)).sqrt()
    parts = torch.view_as_real(y[:, None, _PILOTS:] * turns[:, : _PHASES // 4, None].conj()).flatten(2).abs().float()
    scales = (2**0.5 * amplitudes / noises)[:, 0].tolist()
    data = torch.stack([(scale * parts + F.softplus(-2 * scale * parts)).sum(2) for scale in scales], 1)
    evidence = data.repeat(1, 1, 4) + 2 * amplitudes / noises * (pilot * turns.conj()).real[:, None]
    evidence -= y.shape[1] * ((1 + amplitudes.square()) / noises + noises.log())
    best = evidence.flatten(1).argmax(1)
    level, phase = best // _PHASES, best % _PHASES
    fades = amplitudes[level] * turns.gather(1, (phase[:, None] + torch.arange(0, _PHASES, _PHASES // 4)) % _PHASES)
    return fades.gather(1, (pilot * fades.conj()).real.argsort(1, descending=True)), noises[level, 0]


def lm_ldpc(source: Trained) -> System:
    """The system that uses the tokens and the language model of this `lm-map`."""
    ends = Transceiver(source.tokens, unpack_prior(source.packed_prior))
    model = [torch.from_numpy(source.packed_prior[name]) for name in sorted(source.packed_prior)]
    codebook = fingerprint(repr(source.tokens.pieces), f"{_PILOTS} {_PER_LINE} {_PER_BIT}", *model)
    return System("lm-ldpc", ends, ends, codebook=codebook, sends_length=_BITS.__contains__)
