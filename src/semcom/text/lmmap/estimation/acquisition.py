"""The first guess at the channel, from the pilots and the commonest words."""

import numpy as np
from numpy.typing import NDArray

from semcom.text.lmmap.code.codebook import Codebook
from semcom.text.lmmap.decoding.likelihood import unigram_evidence
from semcom.text.lmmap.estimation.statistics import ChannelEstimate, Segment, SufficientStatistics

_COMMON = 512
_SNRS = np.array([0.12, 0.3, 0.7, 1.6, 4.0])[:, None]
_TURNS = np.exp(2j * np.pi * np.arange(16) / 16)
_PILOT_REACH = 8.0  # Nats. Grid points that the pilots put further below their best are not tried.


class Acquisition:
    def __init__(self, frequency: NDArray[np.float32], codebook: Codebook) -> None:
        self._codebook = codebook
        self._common = np.argsort(-frequency, kind="stable")[:_COMMON]
        self._conjugates = codebook.codewords[self._common].conj().T.copy()
        shares = frequency / frequency.sum()
        self._log_shares = np.log(shares[self._common])
        self._rare_share = max(1 - float(shares[self._common].sum()), 1e-6)

    def __call__(self, segment: Segment) -> tuple[ChannelEstimate, float]:
        """A guess, and about how far off its phase may be, in radians."""
        statistics = segment.before
        if segment.true_csi is not None:
            return ChannelEstimate(segment.true_csi, np.maximum(1 - np.abs(segment.true_csi) ** 2, 0.1)), 0.0
        (h, noise), spread = statistics.estimate(), 0.0
        if segment.starts:  # Later segments of a long line have the earlier ones to go by.
            for r in range(len(h)):
                pilots = SufficientStatistics(
                    statistics.correlation[r], statistics.received[r], statistics.sent[r], statistics.symbols
                )
                h[r], spread = self._scan(segment.folded[r], segment.power[r], segment.slots, pilots)
                noise[r] = 1 - abs(h[r]) ** 2
        return ChannelEstimate(h, noise), spread if len(h) == 1 else 0.0

    def _scan(
        self,
        folded: NDArray[np.complex64],
        power: NDArray[np.float64],
        slots: NDArray[np.int64],
        statistics: SufficientStatistics,
    ) -> tuple[complex, float]:
        """The mean fade and its phase's spread over a grid of phases and SNRs, if tokens were independent."""
        # The grid turns with the pilots, so that the result does not depend on the recording's phase.
        hs = np.sqrt(_SNRS / (1 + _SNRS)) * _TURNS * np.exp(1j * np.angle(statistics.correlation))
        noises = 1 / (1 + _SNRS)
        pilots = -statistics.misfit(hs) / noises - statistics.symbols * np.log(noises)
        evidence = pilots - power.sum() / noises - slots.sum() * np.log(noises)
        evidence[pilots < pilots.max() - _PILOT_REACH] = -1e300
        rare = noises + 1.4 * (1 - noises)  # The power of a slot with any other token, taken as Gaussian.
        rest = np.log(self._rare_share) + power * (1 / noises - 1 / rare) - slots * np.log(rare / noises)
        energy = self._codebook.energy_of(self._common, slots).astype(np.float32)
        correlations = folded @ self._conjugates[: folded.shape[1]]
        unigram_evidence(evidence, hs, noises[:, 0], correlations, energy, self._log_shares, rest)
        weights = np.exp(evidence - evidence.max())
        weights /= weights.sum()
        h = complex((weights * hs).sum())
        agreement = abs((weights * _TURNS).sum())
        # Doubt about the phase shrinks the mean. Half of that shrinking did best on validation data.
        return h * ((weights * abs(hs)).sum() / max(abs(h), 1e-9)) ** 0.5, float(
            np.sqrt(-2 * np.log(np.clip(agreement, 1e-9, 1)))
        )
