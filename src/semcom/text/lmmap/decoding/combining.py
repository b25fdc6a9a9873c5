"""Testing whether receptions that were combined hold the same message.

Combining assumes that they do. If they do not, it makes a third line from both, or takes one of them for a deep fade.
So each reception is also read alone, and gives the Bayes factor

    B = p(y | another message) / p(y | the combined line).

Another message is either unrelated, for which the reception's own evidence stands, or the combined line with some
tokens substituted.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from semcom.text.lmmap.decoding.decision import Decision, Decoder
from semcom.text.lmmap.decoding.kernels import to_likelihoods
from semcom.text.lmmap.decoding.likelihood import hard_symbols, log_likelihoods_of, table_of
from semcom.text.lmmap.decoding.verification import checksum_ratios
from semcom.text.lmmap.tuning import OTHER_MESSAGE_ODDS


def same_message(
    decoder: Decoder, alone: Sequence[Decision], ids: NDArray[np.int32], tail: NDArray[np.complex64] | None
) -> float:
    """The probability that one reception holds the line `ids`, (tokens,), and not another message.

    Args:
        decoder: The one that read it.
        alone: The reception's own decision for each segment.
        ids: What the receptions gave together.
        tail: The reception's samples of the checksum, (1, symbols), if that line was verified.
    """
    codebook, unrelated, substitutions = decoder.search.codebook, 0.0, []
    for decision, part in zip(alone, np.split(ids, np.cumsum([len(each.ids) for each in alone])), strict=False):
        segment = decision.segment
        statistics = segment.statistics(hard_symbols(codebook, segment, part))
        estimate = segment.estimate(statistics)
        unrelated += decoder.evidence_with_prior(decision) - statistics.evidence(estimate)
        # log Λ_t = log Σ_v q(v) L_t(v) / L_t(the line's token), over all other tokens v.
        table = table_of(codebook, segment, estimate)
        table[np.arange(len(part)), part] = table.min(1)
        scale = table.max(1) - log_likelihoods_of(codebook, segment, estimate, part[:, None])[:, 0]
        to_likelihoods(table)
        substitutions.append(scale + np.log(table @ decoder.substitutes))
    # With odds of 1 / tokens in each slot, the lines with at least one substitute have Π (1 + Λ_t / tokens) - 1.
    log_product = float(np.logaddexp(0, np.concatenate(substitutions) - np.log(len(ids))).sum())
    near = log_product + np.log(max(-np.expm1(-log_product), 1e-300))
    log_factor = np.logaddexp(unrelated, near) - np.log(2)
    if tail is not None:  # Another message has another checksum.
        last_gain = 1 if segment.gains is None else segment.gains[:, -1]
        log_factor -= checksum_ratios(ids[None], tail, estimate._replace(h=estimate.h * last_gain))[0]
    return float(np.exp(-np.logaddexp(0, np.log(OTHER_MESSAGE_ODDS) + log_factor)))
