"""Acquisition: the first estimate of the channel, from the pilots and the commonest tokens.

Four pilots alone fix the phase poorly at 0 dB. The text helps before it is decoded: if tokens were independent, with
frequencies f, the likelihood of a fade h and a noise variance N would be

    p(y | h, N) = p(pilots | h, N) × Π_slots Σ_tokens f(v) p(y_slot | h c_v, N).

The sum runs over the commonest tokens one by one. All others are lumped into one Gaussian codeword.
"""

import numpy as np
from numpy.typing import NDArray

from semcom.text.lmmap import tuning
from semcom.text.lmmap.code.codebook import Codebook
from semcom.text.lmmap.decoding.kernels import NOT_TRIED, add_unigram_evidence
from semcom.text.lmmap.estimation.grid import channel_grid
from semcom.text.lmmap.estimation.segment import Segment
from semcom.text.lmmap.estimation.statistics import ChannelEstimate, SufficientStatistics

_LEAST_NOISE = 0.1  # With true CSI the noise starts as the power that h leaves over, which can come out negative.


class Acquisition:
    """Finds where the search should start.

    Args:
        frequency: Each token's share of running text, (vocabulary,).
        codebook: The tokens' codewords.
    """

    def __init__(self, frequency: NDArray[np.float32], codebook: Codebook) -> None:
        self._codebook = codebook
        self._common = np.argsort(-frequency, kind="stable")[: tuning.ACQUISITION_TOKENS]
        self._conjugates = codebook.codewords[self._common].conj().T.copy()
        shares = frequency / frequency.sum()
        self._log_shares = np.log(shares[self._common])
        self._rare_share = max(1 - float(shares[self._common].sum()), 1e-6)

    def __call__(self, segment: Segment) -> tuple[ChannelEstimate, float]:
        """An estimate, and the standard deviation of its phase in radians: 0 if no other phase is worth trying."""
        if segment.true_csi:
            h = segment.true_csi.h
            return ChannelEstimate(h, np.maximum(1 - np.abs(h) ** 2, _LEAST_NOISE)), 0.0
        if not segment.starts:  # The segments before this one have found the channel.
            return segment.before.estimate(), 0.0
        fades, deviations = zip(*(self._scan(segment, r) for r in range(len(segment.folded))), strict=True)
        h = np.array(fades)
        return ChannelEstimate(h, 1 - np.abs(h) ** 2), deviations[0] if len(h) == 1 else 0.0

    def _scan(self, segment: Segment, reception: int) -> tuple[complex, float]:
        """One reception's posterior over the grid, summed up as a fade and the deviation of its phase."""
        folded, received, slots = segment.folded[reception], segment.received[reception], segment.slots
        correlation, pilots_received, sent, count = segment.before
        pilots = SufficientStatistics(correlation[reception], pilots_received[reception], sent[reception], count)
        grid = channel_grid(tuning.ACQUISITION_SNRS, tuning.ACQUISITION_PHASES, float(np.angle(pilots.correlation)))

        # Start from the likelihood of the pilots followed by silence. Each slot then adds its ratio against silence.
        of_pilots = pilots.log_likelihood(grid)
        evidence = of_pilots - received.sum() / grid.noise - slots.sum() * np.log(grid.noise)
        evidence[of_pilots < of_pilots.max() - tuning.PILOT_REACH_NATS] = NOT_TRIED
        # A slot with a rare token is CN(0, variance) in each symbol, where silence is CN(0, noise).
        variance = grid.noise + tuning.RARE_TOKEN_POWER * (1 - grid.noise)
        rare = np.log(self._rare_share) + received * (1 / grid.noise - 1 / variance)
        rare -= slots * np.log(variance / grid.noise)
        energy = self._codebook.energy_of(self._common, slots).astype(np.float32)
        correlations = folded @ self._conjugates[: folded.shape[1]]
        add_unigram_evidence(evidence, grid.h, grid.noise[:, 0], correlations, energy, self._log_shares, rare)

        posterior = np.exp(evidence - evidence.max())
        posterior /= posterior.sum()
        mean, mean_magnitude = complex((posterior * grid.h).sum()), (posterior * np.abs(grid.h)).sum()
        # The circular standard deviation is sqrt(-2 log R), where R is the length of the mean phasor.
        resultant = abs((posterior * grid.h / np.abs(grid.h)).sum())
        deviation = float(np.sqrt(-2 * np.log(np.clip(resultant, 1e-9, 1))))
        return mean * (mean_magnitude / max(abs(mean), 1e-9)) ** tuning.SHRINKAGE_UNDONE, deviation
