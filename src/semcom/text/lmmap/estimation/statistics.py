"""What the search knows and guesses of the channel. Arrays of one axis hold a value for each reception."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

MIN_NOISE = 1e-3
"""Of the received power. No decision changes above 30 dB, and single precision would suffer."""


class ChannelEstimate(NamedTuple):
    """A fade and a noise variance for each reception."""

    h: NDArray[np.complex128]
    noise: NDArray[np.float64]

    @property
    def snr(self) -> float:
        """After the receptions are combined."""
        return float((np.abs(self.h) ** 2 / self.noise).sum())


class SoftSymbols(NamedTuple):
    """What each slot holds, or holds on average."""

    codewords: NDArray[np.complex64]
    """(slots, width)."""
    energies: NDArray[np.floating]


class SufficientStatistics(NamedTuple):
    """Sums over symbols that are known, or already decided."""

    correlation: NDArray[np.complex128]
    """Σ conj(x) y."""
    received: NDArray[np.float64]
    """Σ |y|²."""
    sent: NDArray[np.float64]
    """Σ |x|²."""
    symbols: int

    def misfit(self, h: NDArray[np.complex128]) -> NDArray[np.float64]:
        """Σ |y - h x|²."""
        return self.received - 2 * (h.conj() * self.correlation).real + np.abs(h) ** 2 * self.sent

    def estimate(self, h: NDArray[np.complex128] | None = None) -> ChannelEstimate:
        """The least-squares fade, unless one is given, and the noise that it leaves."""
        h = self.correlation / self.sent if h is None else h
        return ChannelEstimate(h, np.maximum(self.misfit(h) / (self.symbols - 1), MIN_NOISE))

    def evidence(self, estimate: ChannelEstimate) -> float:
        """The log-likelihood of these symbols under `estimate`, less that of noise alone."""
        return float(
            (self.received - self.misfit(estimate.h) / estimate.noise - self.symbols * np.log(estimate.noise)).sum()
        )

    def worth(self, symbols: int) -> "SufficientStatistics":
        """The same fade and noise, as if from this many symbols."""
        share = symbols / self.symbols
        return SufficientStatistics(self.correlation * share, self.received * share, self.sent * share, symbols)

    def through(self, gain: NDArray[np.complex128]) -> "SufficientStatistics":
        """The sums if the symbols had been sent with this gain."""
        return self._replace(correlation=self.correlation * gain.conj(), sent=self.sent * np.abs(gain) ** 2)


@dataclass(frozen=True)
class Segment:
    """Consecutive slots of one burst, descrambled. Each whole reception has mean power 1."""

    folded: NDArray[np.complex64]
    """(receptions, slots, width): the samples, summed where a long slot repeats its codeword."""
    power: NDArray[np.float64]
    """(receptions, slots): Σ |y|²."""
    slots: NDArray[np.int64]
    before: SufficientStatistics
    starts: bool
    ends: bool
    true_csi: NDArray[np.complex128] | None
    """The true fades, if the receiver is given them."""
    gains: NDArray[np.complex128] | None = None
    """(receptions, slots): a known gain of each slot, by which `folded` has been matched. A fade multiplies it."""
    start: ChannelEstimate | None = None
    """Where the search starts, if it need not look."""

    def matched(self, estimate: ChannelEstimate) -> NDArray[np.complex64]:
        """(slots, width): the receptions in one, such that a codeword's log-likelihood is 2 Re <c, this> - snr |c|²."""
        return np.einsum("r,rtw->tw", estimate.h.conj() / estimate.noise, self.folded).astype(np.complex64)

    def snrs(self, estimate: ChannelEstimate) -> NDArray[np.float64]:
        """That `snr`, for each slot."""
        if self.gains is None:
            return np.full(len(self.slots), estimate.snr)
        return (np.abs(estimate.h) ** 2 / estimate.noise) @ np.abs(self.gains) ** 2

    def statistics(self, soft_symbols: SoftSymbols | None) -> SufficientStatistics:
        """What is known after this segment, if it holds these codewords, or else silence."""
        correlation, received, sent, symbols = self.before
        if soft_symbols:
            correlation = correlation + (self.folded * soft_symbols.codewords.conj()).sum((1, 2), complex)
            sent = sent + (
                soft_symbols.energies.sum() if self.gains is None else np.abs(self.gains) ** 2 @ soft_symbols.energies
            )
        return SufficientStatistics(correlation, received + self.power.sum(1), sent, symbols + int(self.slots.sum()))

    def along(self, gains: NDArray[np.complex128], start: ChannelEstimate) -> "Segment":
        """This segment in a channel that moves. `gains`, (receptions, 1 + slots), starts with that of `before`."""
        folded = self.folded * gains[:, 1:, None].conj().astype(np.complex64)
        return replace(self, folded=folded, before=self.before.through(gains[:, 0]), gains=gains[:, 1:], start=start)
