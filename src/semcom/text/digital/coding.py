"""Sionna's codes and modulation. Bits are float tensors, (blocks, bits), and a positive LLR means 1."""

from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any, NamedTuple

import torch
from torch import Tensor

from semcom.link.sionna_import import phy
from semcom.link.system import Observation

TAIL_BITS = 6
"""That terminate the convolutional code, whose constraint length is one more."""
MIN_BLOCK_BITS, MAX_BLOCK_BITS = 20, 8448
"""What one block of the 5G codes holds, with the polar code's 11-bit CRC."""
MAX_POLAR_LENGTH = 1088
"""In coded bits. Longer blocks take the LDPC code."""
SURE_LLR = 20.0
"""Stands for a bit that is known."""
_BP_ITERATIONS, _TURBO_ITERATIONS = 50, 6
_NOISE_RANGE_DB = 30  # Below the received power. No decision depends on a lower noise variance.
_CONVERGED_LLR = 10.0  # Belief propagation that has found a codeword drives every LLR far beyond this.


class Burst(NamedTuple):
    """Samples, and the gain that the receiver takes each to have. Both are complex, (symbols,)."""

    y: Tensor
    gains: Tensor

    @classmethod
    def of(cls, seen: Observation) -> Burst:
        """With the true gains if the receiver is told them, and otherwise with 1, as in the papers."""
        y, gains = seen.samples.to(torch.complex128), seen.gains
        return cls(y, torch.ones_like(y) if gains is None else gains.to(y))


@cache
def mapper(bits_per_symbol: int) -> Callable[[Tensor], Tensor]:
    """Gray QAM of mean power 1."""
    return phy().mapping.Mapper("qam", bits_per_symbol, device="cpu")


def demap(burst: Burst, noise: float, bits_per_symbol: int) -> Tensor:
    """Max-log LLRs, (symbols × bits_per_symbol,), given the noise variance. For QPSK they are exact."""
    powers = burst.gains.abs().square().clamp_min(1e-30)
    equalised = (burst.y * burst.gains.conj() / powers).to(torch.complex64)
    # The LLRs are weighted afterwards, since a deep fade's own noise variance may not fit in single precision.
    llrs = _demapper(bits_per_symbol)(equalised[None], torch.ones(1, len(powers))).view(-1, bits_per_symbol)
    return (llrs * (powers / noise)[:, None]).float().flatten()


def likeliest_noise(burst: Burst, bits_per_symbol: int) -> float:
    """The noise variance N, to 1 dB, that maximises Π_n Σ_x exp(-|y_n - g_n x|² / N) / N over the QAM points x."""
    power = float(burst.y.abs().square().mean().clamp_min(1e-30))
    distances = (burst.y[:, None] - burst.gains[:, None] * _points(bits_per_symbol)).abs().square() / power
    noises = 10 ** (-torch.arange(_NOISE_RANGE_DB + 1) / 10)
    likelihoods = (-distances.float() / noises[:, None, None]).logsumexp(2).mean(1) - noises.log()
    return power * float(noises[likelihoods.argmax()])


@cache
def _points(bits_per_symbol: int) -> Tensor:
    bits = torch.cartesian_prod(*[torch.tensor([0.0, 1.0])] * bits_per_symbol)
    return mapper(bits_per_symbol)(bits)[:, 0]


@cache
def _demapper(bits_per_symbol: int) -> Callable[[Tensor, Tensor], Tensor]:
    return phy().mapping.Demapper("maxlog", "qam", bits_per_symbol, device="cpu")


def convolve(bits: Tensor) -> Tensor:
    """The terminated convolutional code of rate 1/2 and constraint length 7."""
    return _convolutional()[0](bits)


def viterbi(llrs: Tensor) -> Tensor:
    """Soft-decision decoding of `convolve`."""
    return _convolutional()[1](llrs)


@cache
def _convolutional() -> tuple[Callable[[Tensor], Tensor], Callable[[Tensor], Tensor]]:
    conv = phy().fec.conv
    encoder = conv.ConvEncoder(rate=1 / 2, constraint_length=TAIL_BITS + 1, terminate=True, device="cpu")
    return encoder, conv.ViterbiDecoder(encoder=encoder, device="cpu")


def turbo_encode(bits: Tensor) -> Tensor:
    """LTE's terminated turbo code: (blocks, k) to (blocks, 3 k + 12)."""
    return _turbo(bits.shape[1])[0](bits)


def turbo_decode(llrs: Tensor) -> Tensor:
    """Log-MAP decoding of `turbo_encode`."""
    return _turbo((llrs.shape[1] - 12) // 3)[1](llrs)


@cache
def turbo_permutation(k: int) -> Tensor:
    """(k,): which of a block's bits the second encoder takes at each step."""
    return _turbo(k)[0].internal_interleaver(torch.arange(k, dtype=torch.float32)[None])[0].long()


@cache
def _turbo(k: int) -> tuple[Any, Callable[[Tensor], Tensor]]:
    """One pair for each size, since Sionna's blocks fit themselves to their first input."""
    turbo = phy().fec.turbo
    encoder = turbo.TurboEncoder(constraint_length=4, rate=1 / 3, terminate=True, device="cpu")
    return encoder, turbo.TurboDecoder(encoder, num_iter=_TURBO_ITERATIONS, algorithm="log", device="cpu")


@lru_cache(256)
def block_encoder(k: int, n: int) -> Callable[[Tensor], Tensor]:
    """The 5G uplink polar code with its CRC, which is the stronger at short lengths, and else the 5G LDPC code."""
    if n <= MAX_POLAR_LENGTH:
        return phy().fec.polar.Polar5GEncoder(k, n, device="cpu")
    return phy().fec.ldpc.LDPC5GEncoder(k, n, device="cpu")


def block_decode(llrs: Tensor, k: int, list_size: int) -> tuple[Tensor, Tensor]:
    """Each block's bits, and whether the code accepts them: the CRC holds, or belief propagation has converged."""
    encoder = block_encoder(k, llrs.shape[1])
    if llrs.shape[1] > MAX_POLAR_LENGTH:
        soft = phy().fec.ldpc.LDPC5GDecoder(encoder, num_iter=_BP_ITERATIONS, hard_out=False, device="cpu")(llrs)
        return (soft > 0).float(), soft.abs().amin(1) > _CONVERGED_LLR
    decoder = phy().fec.polar.Polar5GDecoder(encoder, "SCL", list_size, return_crc_status=True, device="cpu")
    bits, holds = decoder(llrs)
    return bits, holds.reshape(-1).bool()
