"""The receiver of `lm-map --pretrained`.

`lm-map`'s own search first finds the channel, constant or moving, as if tokens were independent and each had its usual
amplitude. The beam search then reads the line. The channel is fitted again to what it read, and if that changes the
fit by enough to matter, the line is read again. The checksum and the confidences are handled as in `lm-map`.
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
from semcom.text.lmmap.estimation.smoothing import slot_weights, smooth
from semcom.text.lmmap.estimation.statistics import ChannelEstimate, SoftSymbols
from semcom.text.lmmap.pretrained.beam import search
from semcom.text.lmmap.pretrained.code import amplitude
from semcom.text.lmmap.pretrained.first_pass import FirstPass, Spelling
from semcom.text.lmmap.pretrained.lattice import Edges, Lattice
from semcom.text.lmmap.receiver import LmMapReceiver
from semcom.text.priors.pretrained.arithmetic import Floats
from semcom.text.priors.pretrained.model import Predictor

BEAM_WIDTH = 24
"""States, at an effort of 1."""
_MOST_WIDTH = 192  # Each state holds a megabyte of probabilities, so more effort than this widens only the lists.
_ROUNDS = 3  # The most times that a line is read.
_WORTH_ANOTHER_ROUND = 2.0  # Nats of log-likelihood that the fitted channel must gain.
_CERTAIN = 0.999  # Another round cannot better a reading that is this sure.
_TRUST_EXPONENT = 4.0
_DISCORD = 0.1  # A reception with a slot whose `slot_weights` is below this holds another token there.

Channel = tuple[Segment, ChannelEstimate]


class PretrainedReceiver(LmMapReceiver):
    """Decodes the bursts of a `PretrainedTransmitter` that has the same `predictor`, `codebook` and `framing`."""

    def __init__(self, predictor: Predictor, codebook: Codebook, framing: Framing, effort: float) -> None:
        self._predictor, self._directions, pieces = predictor, codebook, predictor.vocabulary.pieces
        self._first_pass = FirstPass(predictor, codebook, framing, effort)
        self._frequency = self._first_pass.frequency
        self._substitutes = substitutes(self._frequency * np.array(list(map(bool, pieces))))
        self._starts_word = np.array([piece.startswith(b" ") for piece in pieces])
        self._width = min(max(2, round(BEAM_WIDTH * effort)), _MOST_WIDTH)
        super().__init__(Spelling(pieces), framing, self._first_pass.search, None)

    def read_segments(self, receptions: Receptions, count: int) -> list[Decision]:
        """A decision for each segment, from one search through the whole line."""
        first = self._first_pass(receptions, count)
        channels = [(each.segment, each.segment.estimate(each.segment.statistics(each.symbols))) for each in first]
        for _ in range(_ROUNDS):
            lattice = search(self._predictor, self._slots(channels), self._substitutes, self._width)
            decisions = self._decide(lattice, channels, first)
            channels, gain = self._refit(receptions, decisions, channels)
            if gain < _WORTH_ANOTHER_ROUND or min(each.confidence for each in decisions) > _CERTAIN:
                break
        # The checksum follows the last slot, so it needs the channel there.
        segment, last = channels[-1][0], decisions[-1]
        statistics = segment.statistics(last.symbols)
        statistics = statistics if segment.gains is None else statistics.through(1 / segment.gains[:, -1])
        return [*decisions[:-1], replace(last, statistics=statistics)]

    def agreement(self, receptions: Receptions, count: int, ids: NDArray[np.int32], tail: slice | None) -> float:
        """The probability that every reception holds the line `ids`.

        Read alone, a reception must not be explained far better by independent tokens than by that line, nor have a
        slot that its codeword fits far worse than the rest.
        """
        line = next(self._predictor.whole_lines([ids.tolist()]))
        amplitudes = np.array([amplitude(each.probabilities[token]) for each, token in line][:-1], np.float32)
        codewords, same = self._directions.codewords[ids] * amplitudes[:, None], 1.0
        for reception in range(len(receptions.y)):
            at, log_factor = 0, 0.0
            for alone in super().read_segments(receptions.only(reception), count):
                segment, own = alone.segment, slice(at, at := at + len(alone.ids))
                symbols = _symbols(segment, codewords[own], amplitudes[own] ** 2)
                statistics = segment.statistics(symbols)
                log_factor += self._decoder.evidence_with_prior(alone) - statistics.evidence(segment.estimate(statistics))
                same *= min(1.0, slot_weights(segment, replace(alone, symbols=symbols)).min() / _DISCORD)
            same *= np.exp(-np.logaddexp(0, np.log(tuning.OTHER_MESSAGE_ODDS) + log_factor))
        return float(same)

    def _slots(self, channels: Sequence[Channel]) -> Iterator[tuple[Floats, float]]:
        """What `search` needs of each slot."""
        for segment, estimate in channels:
            snrs = segment.snrs(estimate)
            sums = snrs.sum(1) if snrs.ndim == 2 else snrs * segment.slots
            for matched, snr in zip(segment.matched(estimate), sums.tolist(), strict=True):
                yield matched.view(np.float32) @ self._directions.reals[: 2 * len(matched)], snr

    def _decide(self, lattice: Lattice, channels: Sequence[Channel], first: Sequence[Decision]) -> list[Decision]:
        """The lattice's posteriors, cut into segments. The first carries the whole line's confidence."""
        posteriors, decisions, at = lattice.posteriors(), [], 0
        evidence = lattice.log_evidence
        for i, (segment, estimate) in enumerate(channels):
            own = slice(at, at := at + len(segment.slots))
            decisions.append(self._decision(segment, lattice.slots[own], posteriors[own], first[i], len(posteriors)))
            evidence += segment.statistics(None).evidence(estimate) - (segment.before.evidence(estimate) if i else 0)
        among_kept, survival = lattice.probability(np.concatenate([each.ids for each in decisions]))
        confidence = calibrated(among_kept, survival)
        return [replace(each, confidence=1.0 if i else confidence, evidence=evidence) for i, each in enumerate(decisions)]

    def _decision(
        self, segment: Segment, slots: Sequence[Edges], chances: Sequence[NDArray[np.float64]], first: Decision, line_tokens: int
    ) -> Decision:
        posterior = np.zeros((len(slots), len(self._frequency)), np.float32)
        codewords, powers = np.empty((len(slots), self._directions.width), np.complex64), np.empty(len(slots))
        for t, (edges, own) in enumerate(zip(slots, chances, strict=True)):
            np.add.at(posterior[t], edges.tokens, own)
            codewords[t] = (own * edges.amplitudes) @ self._directions.codewords[edges.tokens]
            powers[t] = own @ edges.amplitudes**2 + 1 - own.sum()  # A token that is not listed has about the power 1.
        weight = _beam_weight(slots)
        posterior *= np.float32(weight)
        np.add.at(posterior, (np.arange(len(slots))[:, None], first.rivals), np.float32(1 - weight) * first.posterior)
        rivals, likely = likeliest(posterior, tuning.RIVALS)
        choose_tokens(posterior, rivals, likely, self._starts_word, tuning.PLACE_WEIGHT)
        ids, odds = rivals[:, 0], tuning.SCEPTICAL_SUBSTITUTIONS / line_tokens**2
        # `decoding/substitution.py`'s P' / P for a token that the lattice is sure of, and so whose Z is its L.
        support = np.array([edges.log_support[edges.tokens == v].max(initial=-np.inf) for edges, v in zip(slots, ids, strict=True)])
        scepticism = np.minimum((1 + odds * self._substitutes[ids]) / (1 + odds * np.exp(np.minimum(-support, 50))), 1)
        # Lists of lines are weighed by these and the unigram prior. The channel and the context are all the rest.
        extrinsic = np.log(likely.clip(1e-30) / self._frequency[rivals]).astype(float)
        own = _symbols(segment, codewords, powers)
        symbols = SoftSymbols(*(weight * ours + (1 - weight) * theirs for ours, theirs in zip(own, first.symbols, strict=True)))
        return Decision(segment, rivals, likely, extrinsic, 0.0, scepticism, symbols, segment.statistics(symbols), 0.0)

    def _refit(
        self, receptions: Receptions, decisions: Sequence[Decision], channels: Sequence[Channel]
    ) -> tuple[list[Channel], float]:
        """The channel that best fits the decisions' symbols, and the nats that it gains over `channels`."""
        at, before, fitted, gain = self._framing.pilots, receptions.pilots(self._framing.pilots), [], 0.0
        for decision, (old, old_estimate) in zip(decisions, channels, strict=True):
            segment = receptions.segment(self._directions, at, old.slots, before, (old.starts, old.ends))
            statistics = at_end = segment.statistics(decision.symbols)
            estimate = segment.estimate(statistics)
            if not segment.true_csi:
                path = smooth(segment, replace(decision, statistics=statistics))
                moving = segment.along(path.gains, path.start)
                along = moving.statistics(decision.symbols)
                if along.evidence(along.estimate()) - path.cost > statistics.evidence(estimate) + tuning.CONSTANT_GAIN_NATS:
                    segment, statistics, estimate = moving, along, along.estimate()
                    at_end = along.through(1 / path.gains[:, -1])
            gain += statistics.evidence(estimate) - segment.before.evidence(estimate) * (not old.starts)
            gain -= decision.statistics.evidence(old_estimate) - old.before.evidence(old_estimate) * (not old.starts)
            fitted.append((segment, estimate))
            at, before = at + old.slots.sum(), at_end.as_if_from(tuning.CARRIED_SYMBOLS)
        return fitted, gain


def _beam_weight(slots: Sequence[Edges]) -> float:
    """The beam's share in the posteriors. The rest goes to the first pass, which does better where much is dropped."""
    return float(np.mean([edges.shares[edges.targets >= 0].sum() for edges in slots]) ** _TRUST_EXPONENT)


def calibrated(among_kept: float, survival: float) -> float:
    """The probability that a line is right, from the two that `Lattice.probability` gives."""
    return among_kept * survival


def _symbols(segment: Segment, codewords: NDArray[np.complex64], powers: NDArray[np.floating]) -> SoftSymbols:
    """What the slots hold, given their mean codewords, (slots, width), and the mean power of a symbol in each."""
    symbols = segment.slots if segment.symbol_powers is None else segment.symbol_powers.sum(2)
    return SoftSymbols(codewords[:, : segment.folded.shape[2]], powers * symbols)
