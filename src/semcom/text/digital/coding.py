"""Sionna's codes and modulation. Bits are float tensors, (blocks, bits), and a positive LLR means 1."""

from collections.abc import Callable
from functools import cache, lru_cache

import torch
from torch import Tensor

from semcom.link.sionna_import import phy

TAIL_BITS = 6
"""That terminate the convolutional code, whose constraint length is one more."""
MIN_BLOCK_BITS, MAX_BLOCK_BITS = 20, 8448
_MAX_POLAR_LENGTH = 1088
_BP_ITERATIONS = 50


@cache
def mapper(bits_per_symbol: int) -> Callable[[Tensor], Tensor]:
    """Gray QAM of mean power 1."""
    return phy().mapping.Mapper("qam", bits_per_symbol, device="cpu")


def demap(y: Tensor, noise: Tensor, bits_per_symbol: int) -> Tensor:
    """Max-log LLRs of equalised symbols, (blocks, symbols), given each block's noise variance, (blocks, 1)."""
    return _demapper(bits_per_symbol)(y.to(torch.complex64), noise.float().expand(y.shape))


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


@lru_cache(256)
def block_encoder(k: int, n: int) -> Callable[[Tensor], Tensor]:
    """The 5G uplink polar code with its CRC, which is the stronger at short lengths, and else the 5G LDPC code."""
    if n <= _MAX_POLAR_LENGTH:
        return phy().fec.polar.Polar5GEncoder(k, n, device="cpu")
    return phy().fec.ldpc.LDPC5GEncoder(k, n, device="cpu")


def block_decode(llrs: Tensor, k: int, list_size: int) -> tuple[Tensor, Tensor]:
    """Each block's bits, and whether they are final: their CRC holds, or the code has none."""
    encoder = block_encoder(k, llrs.shape[1])
    if llrs.shape[1] > _MAX_POLAR_LENGTH:
        bits = phy().fec.ldpc.LDPC5GDecoder(encoder, num_iter=_BP_ITERATIONS, device="cpu")(llrs)
        return bits, torch.ones(len(bits), dtype=torch.bool)
    decoder = phy().fec.polar.Polar5GDecoder(encoder, "SCL", list_size, return_crc_status=True, device="cpu")
    bits, holds = decoder(llrs)
    return bits, holds.reshape(-1).bool()
