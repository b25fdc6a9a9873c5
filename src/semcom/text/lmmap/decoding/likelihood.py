"""The channel's likelihood of each token in each slot, and the symbols that decisions imply.

For a slot's matched samples z (`Segment.matched`), a codeword c has the log-likelihood ratio against silence

    log L(c) = 2 Re <c, z> - Σ_n snr[n] |c[n]|².
"""

import numpy as np
from numpy.typing import NDArray

from semcom.text.lmmap.code.codebook import Codebook
from semcom.text.lmmap.decoding.kernels import correlate
from semcom.text.lmmap.estimation.segment import Segment
from semcom.text.lmmap.estimation.statistics import ChannelEstimate, SoftSymbols


def log_likelihoods(
    codebook: Codebook, matched: NDArray[np.complex64], slots: NDArray[np.int64], snrs: float | NDArray[np.float64]
) -> NDArray[np.float32]:
    """log L of every token, (slots, vocabulary).

    Args:
        codebook: The tokens' codewords.
        matched: z, (slots, width).
        slots: The symbols of each slot.
        snrs: One for all slots, one for each, (slots,), or one for each folded symbol, (slots, width).
    """
    table = np.empty((len(slots), len(codebook.codewords)), np.float32)
    longer, shorter = codebook.energy(slots[0]), codebook.energy(slots[-1])
    by_symbol = np.ndim(snrs) == 2
    by_slot = np.full(len(slots), 0.0 if by_symbol else snrs)
    correlate(table, codebook.reals, 2 * matched.view(np.float32), slots > slots[-1], longer, shorter, by_slot)
    if by_symbol:
        table -= np.asarray(snrs, np.float32) @ codebook.powers[:, : matched.shape[1]].T
    return table


def table_of(codebook: Codebook, segment: Segment, estimate: ChannelEstimate) -> NDArray[np.float32]:
    """`log_likelihoods` of a segment under one estimate of its channel."""
    return log_likelihoods(codebook, segment.matched(estimate), segment.slots, segment.snrs(estimate))


def log_likelihoods_of(
    codebook: Codebook, segment: Segment, estimate: ChannelEstimate, ids: NDArray[np.int32]
) -> NDArray[np.float64]:
    """log L of the tokens `ids` alone, (slots, rivals)."""
    width, snrs = segment.folded.shape[2], segment.snrs(estimate)
    correlations = (codebook.codewords[ids, :width].conj() @ segment.matched(estimate)[..., None])[..., 0]
    if snrs.ndim == 2:
        return 2 * correlations.real - (codebook.powers[ids, :width] @ snrs[..., None])[..., 0]
    return 2 * correlations.real - snrs[:, None] * codebook.energy_of(ids, segment.slots)


def hard_symbols(codebook: Codebook, segment: Segment, ids: NDArray[np.int32]) -> SoftSymbols:
    """What the slots hold if their tokens are `ids`, (slots,)."""
    width = segment.folded.shape[2]
    if segment.symbol_powers is None:
        return SoftSymbols(codebook.codewords[ids, :width], codebook.energy_of(ids[:, None], segment.slots)[:, 0])
    return SoftSymbols(codebook.codewords[ids, :width], (segment.symbol_powers * codebook.powers[ids, :width]).sum(2))


def soft_symbols(codebook: Codebook, segment: Segment, posterior: NDArray[np.float32]) -> SoftSymbols:
    """What the slots hold on average under `posterior`, (slots, vocabulary)."""
    width, slots = segment.folded.shape[2], segment.slots
    codewords = (posterior @ codebook.codewords.view(np.float32)).view(np.complex64)[:, :width]
    if segment.symbol_powers is not None:
        return SoftSymbols(codewords, (segment.symbol_powers * (posterior @ codebook.powers)[:, :width]).sum(2))
    longer = int((slots > slots[-1]).sum())
    energies = [posterior[:longer] @ codebook.energy(slots[0]), posterior[longer:] @ codebook.energy(slots[-1])]
    return SoftSymbols(codewords, np.concatenate(energies, dtype=float))
