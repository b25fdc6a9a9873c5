"""The channel code of DeepSC's baseline: a turbo code of rate 1/3 on 64-QAM, which is 2 bits a symbol.

The code is LTE's (3GPP TS 36.212), from Sionna. A block's bits are filled up with leading zeros to a multiple of 64,
which is always a size of LTE's interleaver and lets lines of about one length share a batch. No output of a filler bit
is sent, so k bits take k / 2 symbols, and 2 more end the trellises.
"""

from collections.abc import Sequence
from itertools import islice

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor

from semcom.link.simulation import by_length
from semcom.text.digital import coding
from semcom.text.digital.coding import Burst

_BITS_PER_SYMBOL = 6
_SIZE_STEP, _MAX_BLOCK_BITS = 64, 6144
_TAIL_SYMBOLS = 2


def modulate(rows: Sequence[Tensor]) -> list[Tensor]:
    """A burst for each row of an even number of bits. A row of more than 6,144 is sent as blocks of equal size."""
    blocks = [row.split(_block_bits(len(row))) for row in rows]
    coded = iter(by_length([block for each in blocks for block in each], lambda block: _filled(len(block)), _encode))
    return [coding.mapper(_BITS_PER_SYMBOL)(torch.cat(list(islice(coded, len(each))))[None])[0] for each in blocks]


def demodulate(bursts: Sequence[Burst]) -> list[NDArray[np.uint8]]:
    """Each burst's bits, by log-MAP turbo decoding. The noise variance is estimated from the burst."""
    blocks = []
    for burst in bursts:
        llrs = coding.demap(burst, coding.likeliest_noise(burst, _BITS_PER_SYMBOL), _BITS_PER_SYMBOL)
        sizes = [3 * bits + _BITS_PER_SYMBOL * _TAIL_SYMBOLS for bits in _block_bits(_bits(len(burst.y)))]
        blocks.append(llrs.clamp(-coding.SURE_LLR, coding.SURE_LLR).split(sizes))
    decoded = iter(by_length([block for each in blocks for block in each], lambda x: _filled(_held(x)), _decode))
    return [torch.cat(list(islice(decoded, len(each)))).to(torch.uint8).numpy() for each in blocks]


def sends_length(symbols: int) -> bool:
    """Whether some row of bits makes a burst this long."""
    bits = _bits(symbols)
    return bits > 0 and bits // 2 + _TAIL_SYMBOLS * len(_block_bits(bits)) == symbols


def _bits(symbols: int) -> int:
    """The bits in a burst of this length."""
    blocks = -(-symbols // (_MAX_BLOCK_BITS // 2 + _TAIL_SYMBOLS))
    return 2 * (symbols - _TAIL_SYMBOLS * blocks)


def _block_bits(bits: int) -> list[int]:
    """The sizes of the fewest blocks that hold so many bits: even, and as equal as can be."""
    blocks = -(-bits // _MAX_BLOCK_BITS)
    pairs, more = divmod(bits // 2, blocks)
    return [2 * (pairs + (block < more)) for block in range(blocks)]


def _filled(bits: int) -> int:
    return -(-bits // _SIZE_STEP) * _SIZE_STEP


def _held(coded: Tensor) -> int:
    """The information bits behind a block's coded ones."""
    return (len(coded) - _BITS_PER_SYMBOL * _TAIL_SYMBOLS) // 3


def _sent(size: int, fillers: int) -> Tensor:
    """Which coded bits are sent. Each step of the trellis gives the bit and two parities, the second interleaved."""
    direct, interleaved = torch.arange(size) >= fillers, coding.turbo_permutation(size) >= fillers
    steps = torch.stack([direct, direct, interleaved], 1).flatten()
    return F.pad(steps, (0, _BITS_PER_SYMBOL * _TAIL_SYMBOLS), value=True)


def _encode(blocks: list[Tensor]) -> list[Tensor]:
    size = _filled(len(blocks[0]))
    coded = coding.turbo_encode(torch.stack([F.pad(block, (size - len(block), 0)) for block in blocks]).float())
    return [row[_sent(size, size - len(block))] for row, block in zip(coded, blocks, strict=True)]


def _decode(blocks: list[Tensor]) -> list[Tensor]:
    size = _filled(_held(blocks[0]))
    llrs = torch.zeros(len(blocks), 3 * size + _BITS_PER_SYMBOL * _TAIL_SYMBOLS)
    for row, block in zip(llrs, blocks, strict=True):
        fillers = size - _held(block)
        # The fillers are zeros, and so are their first parities, since that encoder starts with them.
        row[: 3 * fillers].view(-1, 3)[:, :2] = -coding.SURE_LLR
        row[_sent(size, fillers)] = block
    return [row[size - _held(block) :] for row, block in zip(coding.turbo_decode(llrs), blocks, strict=True)]
