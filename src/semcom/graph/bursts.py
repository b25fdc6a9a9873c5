"""A received burst, correlated with every codeword, and ready to be decoded at any SNR."""

import math
from typing import Protocol

import numpy as np

from semcom.graph.codebook import Codebook
from semcom.graph.estimation import Samples
from semcom.graph.graph import Floats, Ints
from semcom.graph.prior import Prior
from semcom.graph.trellis import Marginals, log_prior, marginals

UNRELATED = 0.02
"""The prior probability that a message follows no rule at all."""
_UNRELATED_ALONE = 0.5
"""The same for a message of one term. Its rule only favours terms with many links, which a sender need not do."""


class Burst(Protocol):
    """A message's log likelihood is `gain` times its correlation with the burst, where `gain` is `±2 |h| / N0`.

    A message is an array of `cells`: the number of each term, or of each term and relation.
    """

    def read(self, gain: float) -> list[Marginals]:
        """Decode under each model of a message. Each evidence includes its model's prior probability."""

    def log_bound(self, gain: float) -> float:
        """A cheap upper bound on the log of the evidence that `read` would find."""

    def correlation(self, cells: Ints) -> float:
        """`Re(x^H y)` for one message's symbols `x`, pilots apart."""

    def log_prior(self, cells: Ints) -> float:
        """The log of one message's prior probability."""

    def text(self, cells: Ints) -> str:
        """The message as a line."""


class TermBurst:
    """A burst of terms alone. `y` has its pilots, and the fade's phase has been removed."""

    def __init__(self, codebook: Codebook, prior: Prior, y: Samples) -> None:
        self._terms, self._prior = codebook.terms, prior
        parts = codebook.by_term(y).real if codebook.is_bpsk else codebook.by_term(y).view(float)
        self._correlations = parts.astype(np.float32) @ codebook.codewords.view(np.float32).T
        self._unrelated = UNRELATED if len(parts) > 1 else _UNRELATED_ALONE
        self._extremes = self._correlations.max(1).sum(dtype=float), self._correlations.min(1).sum(dtype=float)

    def read(self, gain: float) -> list[Marginals]:
        likelihoods, log_scale = scaled_likelihoods(self._correlations, gain)
        ruled, totals = marginals(self._prior, likelihoods), likelihoods.sum(1).astype(float)
        unrelated = math.log(self._unrelated) + np.log(totals / len(self._terms)).sum()
        return [
            ruled._replace(log_evidence=log_scale + math.log1p(-self._unrelated) + ruled.log_evidence),
            Marginals(likelihoods.argmax(1), 1 / totals, log_scale + unrelated),
        ]

    def log_bound(self, gain: float) -> float:
        return max(gain * extreme for extreme in self._extremes)

    def correlation(self, cells: Ints) -> float:
        return float(self._correlations[np.arange(len(cells)), cells].sum(dtype=float))

    def log_prior(self, cells: Ints) -> float:
        unrelated = math.log(self._unrelated) - len(cells) * math.log(len(self._terms))
        return float(np.logaddexp(math.log1p(-self._unrelated) + log_prior(self._prior, cells), unrelated))

    def text(self, cells: Ints) -> str:
        return self._terms.join(cells)


def scaled_likelihoods(correlations: Floats, gain: float) -> tuple[Floats, float]:
    """`exp(gain * correlations)` with each row's largest scaled to 1, and the log of all that was scaled away."""
    peaks = correlations.max(1) if gain > 0 else correlations.min(1)
    exponents = correlations - peaks[:, None]
    exponents *= np.float32(gain)
    return np.exp(np.maximum(exponents, -80, out=exponents), out=exponents), gain * float(peaks.sum(dtype=float))
