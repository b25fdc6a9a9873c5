"""Estimates of the channel `y = h x + n`, and the sums from which they are made.

Arrays of one axis hold a value for each reception of the burst. Every reception has been scaled to mean power 1, so
`|h|² + noise` is about 1, and "noise alone" means `y ~ CN(0, 1)`.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from semcom.text.lmmap.tuning import MIN_NOISE


class ChannelEstimate(NamedTuple):
    """A fade and a noise variance for each reception."""

    h: NDArray[np.complex128]
    noise: NDArray[np.float64]

    @property
    def snr(self) -> float:
        """Σ |h|² / noise: the SNR after maximal-ratio combining."""
        return float((np.abs(self.h) ** 2 / self.noise).sum())


class SoftSymbols(NamedTuple):
    """The posterior mean of what each slot holds. After a hard decision it is simply what the slot holds."""

    codewords: NDArray[np.complex64]
    """E[c], (slots, width)."""
    energies: NDArray[np.floating]
    """E[|c|²], (slots,). Where each symbol's gain g is known, E[|g c|²], (receptions, slots)."""


class SufficientStatistics(NamedTuple):
    """The sums over known or decided symbols x that are all the likelihood of `h` and the noise depends on.

    >>> x, y = np.ones(4), np.array([2.1j, 1.9j, 2.1j, 1.9j])
    >>> SufficientStatistics.of(x[None], y[None]).estimate().h
    array([0.+2.j])
    """

    correlation: NDArray[np.complex128]
    """Σ conj(x) y."""
    received: NDArray[np.float64]
    """Σ |y|²."""
    sent: NDArray[np.float64]
    """Σ |x|²."""
    symbols: int

    @classmethod
    def of(cls, x: NDArray[np.inexact], y: NDArray[np.complexfloating]) -> SufficientStatistics:
        """The sums for symbols `x` that arrived as `y`, both (receptions, symbols)."""
        x, y = x.astype(complex), y.astype(complex)
        return cls((x.conj() * y).sum(1), (np.abs(y) ** 2).sum(1), (np.abs(x) ** 2).sum(1), y.shape[1])

    def residual(self, h: NDArray[np.complex128]) -> NDArray[np.float64]:
        """Σ |y - h x|²."""
        return self.received - 2 * (h.conj() * self.correlation).real + np.abs(h) ** 2 * self.sent

    def estimate(self, h: NDArray[np.complex128] | None = None) -> ChannelEstimate:
        """The least-squares fade, unless one is given, and the noise variance that it leaves."""
        h = self.correlation / self.sent if h is None else h
        return ChannelEstimate(h, np.maximum(self.residual(h) / (self.symbols - 1), MIN_NOISE))

    def log_likelihood(self, estimate: ChannelEstimate) -> NDArray[np.float64]:
        """log p(y | x, h, noise) - log p(y | noise alone), in nats, for each reception."""
        return self.received - self.residual(estimate.h) / estimate.noise - self.symbols * np.log(estimate.noise)

    def evidence(self, estimate: ChannelEstimate) -> float:
        """`log_likelihood` of all receptions together."""
        return float(self.log_likelihood(estimate).sum())

    def as_if_from(self, symbols: int) -> SufficientStatistics:
        """Sums that give the same fade and noise, with the weight of this many symbols."""
        share = symbols / self.symbols
        return SufficientStatistics(self.correlation * share, self.received * share, self.sent * share, symbols)

    def through(self, gain: NDArray[np.complex128]) -> SufficientStatistics:
        """The sums with `gain × x` in place of x."""
        return self._replace(correlation=self.correlation * gain.conj(), sent=self.sent * np.abs(gain) ** 2)
