"""A segment: the consecutive slots of a burst that are searched together, with all that is known of their channel."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from semcom.text.lmmap.estimation.statistics import ChannelEstimate, SoftSymbols, SufficientStatistics
from semcom.text.lmmap.tuning import SCALE_DEVIATION


class TrueCsi(NamedTuple):
    """The channel as `lm-map+csi` is told it. Symbol n of a reception has the gain `h g[n]`, where mean |g|² is 1."""

    h: NDArray[np.complex128]
    """(receptions,)."""
    powers: NDArray[np.float32] | None
    """|g|², folded like the samples, which have been multiplied by conj(g). None if the gain holds still."""


@dataclass(frozen=True)
class Segment:
    """Descrambled samples, arranged by slot. Each whole reception has mean power 1."""

    folded: NDArray[np.complex64]
    """(receptions, slots, width): the samples, as `Codebook.fold` arranges them."""
    received: NDArray[np.float64]
    """(receptions, slots): Σ |y|²."""
    slots: NDArray[np.int64]
    """(slots,): the symbols of each."""
    before: SufficientStatistics
    """From the pilots, or from the segments before this one."""
    starts: bool
    """Whether the line starts with this segment."""
    ends: bool
    """Whether it ends with it."""
    true_csi: TrueCsi | None = None
    gains: NDArray[np.complex128] | None = None
    """(receptions, slots): the tracker's gain of each slot, by whose conjugate `folded` has been multiplied."""
    start: ChannelEstimate | None = None
    """Where the search starts, if it needs no acquisition."""

    @property
    def symbol_powers(self) -> NDArray[np.float32] | None:
        """`TrueCsi.powers`, if the receiver is told a gain for each symbol."""
        return self.true_csi.powers if self.true_csi else None

    def matched(self, estimate: ChannelEstimate) -> NDArray[np.complex64]:
        """z = Σ conj(h) y / noise over the receptions, (slots, width): maximal-ratio combining.

        The log-likelihood of a codeword c, less that of silence, is then 2 Re <c, z> - snr |c|².
        """
        return np.einsum("r,rtw->tw", estimate.h.conj() / estimate.noise, self.folded).astype(np.complex64)

    def snrs(self, estimate: ChannelEstimate) -> NDArray[np.float64]:
        """That `snr` for each slot, (slots,), or with `symbol_powers` for each folded symbol, (slots, width)."""
        each = np.abs(estimate.h) ** 2 / estimate.noise
        if self.symbol_powers is not None:
            return np.tensordot(each, self.symbol_powers, 1)
        return np.full(len(self.slots), each.sum()) if self.gains is None else each @ np.abs(self.gains) ** 2

    def statistics(self, symbols: SoftSymbols | None) -> SufficientStatistics:
        """`before` with this segment added, if it holds these symbols, or else silence."""
        correlation, received, sent, count = self.before
        if symbols:
            correlation = correlation + (self.folded * symbols.codewords.conj()).sum((1, 2), complex)
            energies = symbols.energies
            sent = sent + (energies.sum(-1) if self.gains is None else np.abs(self.gains) ** 2 @ energies)
        return SufficientStatistics(correlation, received + self.received.sum(1), sent, count + int(self.slots.sum()))

    def estimate(self, statistics: SufficientStatistics) -> ChannelEstimate:
        """The likeliest channel for these sums that agrees with the true CSI, if there is any.

        CSI leaves one thing unknown: the factor s by which the transmitter brought the burst to power 1.
        """
        if not self.true_csi:
            return statistics.estimate()
        h = self.true_csi.h
        if self.starts and self.ends and self.symbol_powers is None:  # The sums are of the whole line, so they give s.
            return statistics.estimate(h * np.sqrt(statistics.symbols / statistics.sent))
        # Otherwise s is the least-squares value under the prior N(1, SCALE_DEVIATION²).
        weights, prior = 2 / statistics.estimate(h).noise, SCALE_DEVIATION**-2
        along, energy = weights @ (h.conj() * statistics.correlation).real, weights @ (np.abs(h) ** 2 * statistics.sent)
        return statistics.estimate(h * max(float(along) + prior, 0.0) / (energy + prior))

    def along(self, gains: NDArray[np.complex128], start: ChannelEstimate) -> Segment:
        """This segment under a gain that moves. `gains`, (receptions, 1 + slots), starts with that of `before`."""
        folded = self.folded * gains[:, 1:, None].conj().astype(np.complex64)
        return replace(self, folded=folded, before=self.before.through(gains[:, 0]), gains=gains[:, 1:], start=start)
