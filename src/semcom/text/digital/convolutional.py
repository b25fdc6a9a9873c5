"""The Ti-GSC paper's channel code: terminated convolutional, of rate 1/2 and constraint length 7, on 16-QAM."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from semcom.link.simulation import by_length
from semcom.text.digital import coding
from semcom.text.digital.coding import Burst

_BITS_PER_SYMBOL = 4


def modulate(rows: Sequence[Tensor]) -> list[Tensor]:
    """A burst of (bits + 6) / 2 symbols for each row of an even number of bits."""
    return by_length(rows, lambda row: _rounded(len(row) // 2), _modulate)


def demodulate(bursts: Sequence[Burst]) -> list[NDArray[np.uint8]]:
    """Each burst's bits, by soft-decision Viterbi decoding."""
    return by_length(bursts, lambda burst: _rounded(len(burst.y)), _demodulate)


def sends_length(symbols: int) -> bool:
    """Whether some row of bits makes a burst this long."""
    return 2 * symbols > coding.TAIL_BITS


def _rounded(symbols: int) -> int:
    """Sionna's cost is mostly per call, so lines of about one length share a batch, padded with zero bits.

    The code is terminated, so those are coded as zeros: they need not be sent, and the receiver knows them.
    """
    return -(-symbols // 64) * 64


def _modulate(rows: list[Tensor]) -> list[Tensor]:
    bursts = coding.mapper(_BITS_PER_SYMBOL)(coding.convolve(pad_sequence(rows, True).float()))
    return [burst[: (len(row) + coding.TAIL_BITS) // 2] for burst, row in zip(bursts, rows, strict=True)]


def _demodulate(bursts: list[Burst]) -> list[NDArray[np.uint8]]:
    # Viterbi's choice does not depend on the scale of the LLRs, so the noise variance need not be known.
    rows = [coding.demap(burst, 1.0, _BITS_PER_SYMBOL) for burst in bursts]
    llrs = pad_sequence([row / row.abs().max().clamp_min(1e-30) for row in rows], True, -coding.SURE_LLR)
    bits = coding.viterbi(llrs).to(torch.uint8).numpy()
    return [row[: 2 * len(burst.y) - coding.TAIL_BITS] for row, burst in zip(bits, bursts, strict=True)]
