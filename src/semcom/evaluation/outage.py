"""The outage limit: the share of bursts whose fade lets an ideal channel code carry a fixed rate."""

import math
from collections.abc import Sequence
from dataclasses import replace

from scipy.special import chndtr

from semcom.errors import SemcomError
from semcom.evaluation.rows import Result
from semcom.intervals import Estimate
from semcom.link.channels.block_fading import AWGN, Channel, Rician
from semcom.link.system import SideInformation

OUTAGE = "outage limit"
"""How the `system` of its rows begins."""
STANDARD_RATE = 8.0
"""Symbols a word."""


def share_delivered(channel: Channel, snr_db: float, bits_per_symbol: float) -> float:
    """The probability that `log2(1 + |h|² SNR)` reaches the rate."""
    needed = (2 ** min(bits_per_symbol, 500) - 1) / 10 ** (snr_db / 10)  # The least |h|² that will do.
    if isinstance(channel, AWGN):
        return float(needed <= 1)
    if isinstance(channel, Rician):  # 2 (K + 1) |h|² is noncentral χ² with two degrees of freedom and parameter 2 K.
        return 1 - float(chndtr(2 * (channel.k + 1) * needed, 2, 2 * channel.k))
    raise SemcomError(f"{channel.name}: the outage limit is known for awgn, rician and rayleigh alone")


def snr_at_energy(energy_db: float) -> float:
    """The Es/N0 in dB that spends this energy a word at the standard rate."""
    return energy_db - 10 * math.log10(STANDARD_RATE)


def outage_limit(
    channels: Sequence[Channel], snrs_db: Sequence[float], bits: float, like: Result, symbols: float = STANDARD_RATE
) -> list[Result]:
    """Rows for an ideal code that carries `bits` a word in `symbols` a word, about the same messages as `like`.

    Such a code delivers a line whole or not at all, so its BLEU-1 is its exact delivery.
    """
    about = replace(
        like,
        system=f"{OUTAGE} at {bits:.2f} bits a word",
        side_information=str(SideInformation(csi=True)),
        refused=0,
        papr_db=None,
        codebook=None,
        max_rounds=None,
        training_lines=None,
        runs=None,
        each=None,
        symbols_per_word=symbols,
    )
    rows = []
    for channel in channels:
        for snr_db in snrs_db:
            share = share_delivered(channel, snr_db, bits / symbols)
            scores = dict.fromkeys(("bleu1", "exact"), Estimate(share, share, share))
            rows.append(replace(about, channel=channel.name, snr_db=float(snr_db), scores=scores))
    return rows
