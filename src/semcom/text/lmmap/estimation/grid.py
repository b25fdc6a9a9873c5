"""A grid of SNRs and phases, on which `lm-map` and `lm-ldpc` look for the fade of a burst of mean power 1."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from semcom.text.lmmap.estimation.statistics import ChannelEstimate


def channel_grid(snrs: Sequence[float] | NDArray[np.float64], phases: int, pilot_phase: float) -> ChannelEstimate:
    """Every pair of an SNR and a phase, as `h`, (snrs, phases), and `noise`, (snrs, 1).

    Signal and noise share a power of 1, so |h|² = snr / (1 + snr) and noise = 1 / (1 + snr).
    `SufficientStatistics.log_likelihood` of one reception scores the whole grid at once.

    Args:
        snrs: As ratios.
        phases: How many, evenly spaced.
        pilot_phase: The first, in radians. With the pilots' own, a result does not depend on the recording's phase.

    >>> grid = channel_grid([1.0, 3.0], 4, 0.0)
    >>> (abs(grid.h[:, 0]) ** 2).round(2).tolist(), grid.noise[:, 0].tolist()
    ([0.5, 0.75], [0.5, 0.25])
    """
    ratios = np.asarray(snrs, float)[:, None]
    phasors = np.exp(1j * (pilot_phase + 2 * np.pi * np.arange(phases) / phases))
    return ChannelEstimate(np.sqrt(ratios / (1 + ratios)) * phasors, 1 / (1 + ratios))
