"""What the search confuses: for slots in noisy lines, which tokens the context alone leaves open."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from semcom.text.lmmap.code.codebook import Codebook
from semcom.text.lmmap.decoding.kernels import to_likelihoods
from semcom.text.lmmap.decoding.lattice import forward_backward
from semcom.text.lmmap.decoding.likelihood import log_likelihoods
from semcom.text.lmmap.decoding.wide_nodes import wide_nodes
from semcom.text.priors.ngram import NgramPrior, sample_line

RIVALS = 31
"""The tokens that are kept for each slot."""
_SNR_DB = (-6.0, 5.0)  # For slots of 8 symbols: from where little is read to where almost all is.
_LONGEST, _BLANK_EVERY = 36, 4  # In tokens.
_CUT = 2e-3  # The lattice's, about as in the receiver.


@dataclass(frozen=True)
class Confusions:
    """Slots in noisy lines, as examples on which to train the codebook."""

    rivals: Tensor
    """(slots, RIVALS): the likeliest tokens, given every slot but this one."""
    chances: Tensor
    """(slots, RIVALS + 1): their probabilities, and last that of all other tokens."""
    snr: Tensor
    """(slots,): of the line that each slot stood in."""
    others: Tensor
    """(vocabulary,): how the probability of the other tokens is spread, on average."""


def collect_confusions(prior: NgramPrior, codebook: Codebook, slots: int, seed: int) -> Confusions:
    """Decode lines drawn from the prior, with every fourth slot blanked, and keep the posteriors of those.

    A blanked slot's posterior is what its context alone says. `codebook` has a typical slot's width, and at least
    `slots` are collected.
    """
    rng, width, wide = np.random.default_rng(seed), codebook.width, wide_nodes(prior)
    rivals, chances, snrs = [], [], list[float]()
    others = torch.full((len(codebook.codewords),), 0.1)
    while len(snrs) < slots:
        ids = sample_line(prior, rng.random(_LONGEST))
        blank = np.arange(rng.integers(_BLANK_EVERY), len(ids), _BLANK_EVERY)
        if not len(blank):
            continue
        # The SNR at which a slot of this width has the capacity, width × log2(1 + snr), of one of 8 symbols.
        snr = 2 ** (np.log2(1 + 10 ** (rng.uniform(*_SNR_DB) / 10)) * 8 / width) - 1
        matched = snr * codebook.codewords[ids].view(np.float32) + rng.normal(
            0, np.sqrt(snr / 2), (len(ids), 2 * width)
        )
        table = log_likelihoods(codebook, matched.astype(np.float32).view(np.complex64), np.full(len(ids), width), snr)
        to_likelihoods(table)
        table[blank] = 1
        forward_backward(prior, wide, table, _CUT, True, len(ids) < _LONGEST)
        posterior = torch.from_numpy(table[blank])
        top, which = posterior.topk(RIVALS)
        others += posterior.scatter_(1, which, 0).sum(0)
        rivals.append(which)
        chances.append(torch.cat([top, posterior.sum(1, keepdim=True)], 1))
        snrs += [snr] * len(blank)
    return Confusions(
        torch.cat(rivals), torch.cat(chances).clamp_min(1e-9), torch.tensor(snrs).float(), others / others.sum()
    )
