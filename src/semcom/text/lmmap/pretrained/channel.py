"""Fitting the channel to symbols that the beam search has decided, amplitudes and all."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from semcom.text.lmmap import tuning
from semcom.text.lmmap.code.codebook import Codebook
from semcom.text.lmmap.code.framing import PILOTS
from semcom.text.lmmap.decoding.decision import Decision
from semcom.text.lmmap.estimation.receptions import Receptions
from semcom.text.lmmap.estimation.segment import Segment
from semcom.text.lmmap.estimation.smoothing import slot_weights, smooth
from semcom.text.lmmap.estimation.statistics import ChannelEstimate, SoftSymbols, SufficientStatistics


class Channel(NamedTuple):
    """A segment, with any moving gains applied, and the estimate under which it is read."""

    segment: Segment
    estimate: ChannelEstimate

    @classmethod
    def of(cls, segment: Segment, symbols: SoftSymbols) -> Channel:
        """With the estimate that is likeliest if the segment holds these symbols."""
        return cls(segment, segment.estimate(segment.statistics(symbols)))

    def evidence(self, symbols: SoftSymbols | None) -> float:
        """The log-likelihood of these symbols, or else of silence, against noise alone. The pilots count once."""
        carried = 0.0 if self.segment.starts else self.segment.before.evidence(self.estimate)
        return self.segment.statistics(symbols).evidence(self.estimate) - carried

    def at_end(self, symbols: SoftSymbols) -> SufficientStatistics:
        """The sums that describe the gain after the last slot."""
        statistics, gains = self.segment.statistics(symbols), self.segment.gains
        return statistics if gains is None else statistics.through(1 / gains[:, -1])


class Fit(NamedTuple):
    """The best channel for one segment's symbols."""

    channel: Channel
    least_weight: float
    """The lowest of `slot_weights`, which is small if some slot plainly holds another codeword."""


def fit_channel(receptions: Receptions, codebook: Codebook, decisions: Sequence[Decision]) -> Iterator[Fit]:
    """For each decision's `symbols`: a constant gain, or a moving one if that is likelier, by the tracker's rule."""
    at, before = PILOTS, receptions.pilots(PILOTS)
    for decision in decisions:
        old, symbols = decision.segment, decision.symbols
        segment = receptions.segment(codebook, at, old.slots, before, (old.starts, old.ends))
        channel, reading = Channel.of(segment, symbols), replace(decision, statistics=segment.statistics(symbols))
        if not segment.true_csi:
            path = smooth(segment, reading)
            moving = Channel.of(segment.along(path.gains, path.start), symbols)
            if moving.evidence(symbols) - path.cost > channel.evidence(symbols) + tuning.CONSTANT_GAIN_NATS:
                channel = moving
        yield Fit(channel, 1.0 if segment.true_csi else float(slot_weights(segment, reading).min()))
        at, before = at + int(old.slots.sum()), channel.at_end(symbols).as_if_from(tuning.CARRIED_SYMBOLS)


def symbols_of(segment: Segment, codewords: NDArray[np.complex64], powers: NDArray[np.floating]) -> SoftSymbols:
    """What the slots hold, given their mean codewords, (slots, width), and the mean power of a symbol in each."""
    lengths = segment.slots if segment.symbol_powers is None else segment.symbol_powers.sum(2)
    return SoftSymbols(codewords[:, : segment.folded.shape[2]], powers * lengths)
