"""The receiver of `lm-map --pretrained`.

A first pass finds the channel, and the beam search then reads the line. The channel is fitted again to what it read,
and if that changes the fit by enough to matter, the line is read again. `LmMapReceiver` does the rest: the checksum,
the doubts and the words' confidences.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from semcom.text.lmmap import tuning
from semcom.text.lmmap.code.codebook import Codebook
from semcom.text.lmmap.code.framing import Framing
from semcom.text.lmmap.decoding.decision import Decision, choose_tokens
from semcom.text.lmmap.decoding.kernels import likeliest
from semcom.text.lmmap.decoding.substitution import substitutes
from semcom.text.lmmap.estimation.receptions import Receptions
from semcom.text.lmmap.estimation.segment import Segment
from semcom.text.lmmap.estimation.statistics import SoftSymbols
from semcom.text.lmmap.pretrained.beam import search
from semcom.text.lmmap.pretrained.channel import Channel, fit_channel, symbols_of
from semcom.text.lmmap.pretrained.code import line_amplitudes
from semcom.text.lmmap.pretrained.first_pass import FirstPass, Spelling
from semcom.text.lmmap.pretrained.lattice import Edges, Lattice
from semcom.text.lmmap.receiver import LmMapReceiver
from semcom.text.priors.pretrained.arithmetic import Floats
from semcom.text.priors.pretrained.model import Predictor

BEAM_WIDTH = 24
"""States, at an effort of 1. It was chosen to take about a second a line on a weak link."""
_MOST_WIDTH = 96  # Each state holds two megabytes of probabilities, so more effort than this widens only the lists.
_ROUNDS = 3  # The most times that a line is read.
_WORTH_ANOTHER_ROUND = 2.0  # Nats of log-likelihood that the fitted channel must gain.
_CERTAIN = 0.999  # Another round cannot better a reading that is this sure.
_DISCORD = 0.1  # A reception whose `Fit.least_weight` is below this holds another token in some slot.
_TRUST_EXPONENT = 4.0
"""In a deep fade the beam drops most of the probability, and the first pass's posteriors get more words right. The
beam's are weighted by the mean share that it kept in a slot, to this power. On validation lines 4 beat 1, 2 and 8."""


class PretrainedReceiver(LmMapReceiver):
    """Decodes the bursts of a `PretrainedTransmitter` that has the same `predictor`, `codebook` and `framing`."""

    def __init__(self, predictor: Predictor, codebook: Codebook, framing: Framing, effort: float) -> None:
        self._predictor, self._directions, pieces = predictor, codebook, predictor.vocabulary.pieces
        self._first_pass = FirstPass(predictor, codebook, framing, effort)
        self._substitutes = substitutes(self._first_pass.frequency * np.array(list(map(bool, pieces))))
        self._starts_word = np.array([piece.startswith(b" ") for piece in pieces])
        self._width = min(max(2, round(BEAM_WIDTH * effort)), _MOST_WIDTH)
        super().__init__(Spelling(pieces), framing, self._first_pass.search, None)

    def read_segments(self, receptions: Receptions, count: int) -> list[Decision]:
        """A decision for each segment, from one search through the whole line."""
        first = self._first_pass(receptions, count)
        channels = [Channel.of(each.segment, each.symbols) for each in first]
        for _ in range(_ROUNDS):
            lattice = search(self._predictor, self._slots(channels), self._substitutes, self._width)
            decisions = self._decide(lattice, channels, first)
            before = _evidence(channels, decisions)
            channels = [fit.channel for fit in fit_channel(receptions, self._directions, decisions)]
            if _evidence(channels, decisions) < before + _WORTH_ANOTHER_ROUND or decisions[0].confidence > _CERTAIN:
                break
        # The checksum follows the last slot, so it needs the channel there.
        return [*decisions[:-1], replace(decisions[-1], statistics=channels[-1].at_end(decisions[-1].symbols))]

    def agreement(self, receptions: Receptions, count: int, ids: NDArray[np.int32], tail: slice | None) -> float:
        """The probability that every reception holds the line `ids`.

        Read alone, a reception must not be explained far better by the first pass than by that line, nor have a slot
        that the line's codeword fits far worse than the rest.
        """
        (amplitudes,) = line_amplitudes(self._predictor, [ids.tolist()])
        codewords, same = self._directions.codewords[ids] * amplitudes[:, None], 1.0
        for one in map(receptions.only, range(len(receptions.y))):
            alone, as_line = self._first_pass(one, count), []
            for each, own in zip(alone, _spans(alone), strict=True):
                as_line.append(replace(each, symbols=symbols_of(each.segment, codewords[own], amplitudes[own] ** 2)))
            channels, weights = zip(*fit_channel(one, self._directions, as_line), strict=True)
            log_factor = sum(each.evidence for each in alone) - _evidence(channels, as_line)
            same *= np.exp(-np.logaddexp(0, np.log(tuning.OTHER_MESSAGE_ODDS) + log_factor))
            same *= min(1.0, min(weights) / _DISCORD)
        return float(same)

    def _slots(self, channels: Sequence[Channel]) -> Iterator[tuple[Floats, float]]:
        """What `search` needs of each slot."""
        for segment, estimate in channels:
            snrs = segment.snrs(estimate)
            sums = snrs.sum(1) if snrs.ndim == 2 else snrs * segment.slots
            for matched, snr in zip(segment.matched(estimate), sums.tolist(), strict=True):
                yield matched.view(np.float32) @ self._directions.reals[: 2 * len(matched)], snr

    def _decide(self, lattice: Lattice, channels: Sequence[Channel], first: Sequence[Decision]) -> list[Decision]:
        """The lattice's posteriors, cut into segments. The first segment carries the whole line's confidence."""
        posteriors, evidence = (
            lattice.posteriors(),
            lattice.log_evidence + sum(each.evidence(None) for each in channels),
        )
        decisions = [
            self._decision(channel.segment, lattice.slots[own], posteriors[own], earlier, len(posteriors), evidence)
            for channel, earlier, own in zip(channels, first, _spans(first), strict=True)
        ]
        confidence = lattice.probability(np.concatenate([each.ids for each in decisions]))
        return [replace(decisions[0], confidence=confidence), *decisions[1:]]

    def _decision(
        self,
        segment: Segment,
        slots: Sequence[Edges],
        chances: Sequence[NDArray[np.float64]],
        first: Decision,
        line_tokens: int,
        evidence: float,
    ) -> Decision:
        frequency, weight = self._first_pass.frequency, float(np.mean([each.kept for each in slots]) ** _TRUST_EXPONENT)
        posterior = np.zeros((len(slots), len(frequency)), np.float32)
        codewords, powers = np.empty((len(slots), self._directions.width), np.complex64), np.empty(len(slots))
        for t, (edges, own) in enumerate(zip(slots, chances, strict=True)):
            np.add.at(posterior[t], edges.tokens, weight * own)
            np.add.at(posterior[t], first.rivals[t], (1 - weight) * first.posterior[t])
            codewords[t] = (own * edges.amplitudes) @ self._directions.codewords[edges.tokens]
            powers[t] = own @ edges.amplitudes**2 + 1 - own.sum()  # A token that is not listed has about the power 1.
        both = zip(symbols_of(segment, codewords, powers), first.symbols, strict=True)
        symbols = SoftSymbols(*(weight * ours + (1 - weight) * theirs for ours, theirs in both))
        rivals, likely = likeliest(posterior, tuning.RIVALS)
        choose_tokens(posterior, rivals, likely, self._starts_word, tuning.PLACE_WEIGHT)

        # This is P' / P of `decoding/substitution.py` for a token that the lattice is sure of, so that Z is its L.
        ids, odds = rivals[:, 0], tuning.SCEPTICAL_SUBSTITUTIONS / line_tokens**2
        support = [each.log_support[each.tokens == v].max(initial=-50) for each, v in zip(slots, ids, strict=True)]
        scepticism = np.minimum((1 + odds * self._substitutes[ids]) / (1 + odds * np.exp(-np.array(support))), 1)
        # The checksum's list weighs lines by the unigram prior and these, so these hold the channel and the context.
        extrinsic = np.log(likely.clip(1e-30) / frequency[rivals]).astype(float)
        statistics = segment.statistics(symbols)
        return Decision(segment, rivals, likely, extrinsic, 1.0, scepticism, symbols, statistics, evidence)


def _spans(decisions: Sequence[Decision]) -> list[slice]:
    """Where each decision's slots lie in the line."""
    stops = np.cumsum([len(each.ids) for each in decisions]).tolist()
    return [slice(stop - len(each.ids), stop) for each, stop in zip(decisions, stops, strict=True)]


def _evidence(channels: Sequence[Channel], decisions: Sequence[Decision]) -> float:
    return sum(channel.evidence(each.symbols) for channel, each in zip(channels, decisions, strict=True))
