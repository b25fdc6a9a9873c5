"""The receiver of `lm-map`: one burst's receptions in, text and confidences out."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

from semcom.link.simulation import in_threads
from semcom.link.system import DOUBT, Decoded, Observation
from semcom.text.lmmap import tuning
from semcom.text.lmmap.code.framing import Framing
from semcom.text.lmmap.decoding.candidates import Line, rescore
from semcom.text.lmmap.decoding.combining import same_message
from semcom.text.lmmap.decoding.decision import Decision, Decoder
from semcom.text.lmmap.decoding.search import JointSearch
from semcom.text.lmmap.decoding.verification import verify
from semcom.text.lmmap.decoding.words import word_confidences
from semcom.text.lmmap.estimation.receptions import Receptions
from semcom.text.lmmap.estimation.tracking import Tracker
from semcom.text.lmmap.interfaces import LineScorer, Vocabulary

_CERTAIN = 0.99999  # Above this, every word's confidence is given as 1.


class LmMapReceiver:
    """Decodes bursts, each on its own.

    Args:
        tokens, framing: The transmitter's.
        search: With the prior and the codebook.
        second_opinion: A language model that rescores the likeliest candidates of each doubtful segment.
    """

    def __init__(
        self, tokens: Vocabulary, framing: Framing, search: JointSearch, second_opinion: LineScorer | None
    ) -> None:
        self._tokens, self._framing, self._search, self._second_opinion = tokens, framing, search, second_opinion
        self._decoder = Decoder(search, np.array([piece.startswith(b" ") for piece in tokens.pieces]))
        self._tracker = Tracker(self._decoder)
        self._libraries = ThreadpoolController()

    def receive(self, observations: Sequence[Observation]) -> list[Decoded]:
        """One answer for each observation, on as many threads as torch uses."""
        # Bursts share nothing, so each gets one thread, and the same arithmetic in any batch.
        with self._libraries.limit(limits=1, user_api="blas"):
            return in_threads(self._receive, observations)

    def read_segments(self, receptions: Receptions, count: int) -> list[Decision]:
        """A decision for each segment of a burst of `count` tokens. Each starts from the channel of the one before."""
        all_slots, at = self._framing.slots(count), self._framing.pilots
        before, decisions, segments = receptions.pilots(at), [], -(-count // tuning.SEGMENT_TOKENS)
        for first, stop in pairwise(round(count * i / segments) for i in range(segments + 1)):
            slots = all_slots[first:stop]
            segment = receptions.segment(self._search.codebook, at, slots, before, (first == 0, stop == count))
            decisions.append(self._tracker.read(segment))
            before, at = decisions[-1].statistics.as_if_from(tuning.CARRIED_SYMBOLS), at + int(slots.sum())
        return decisions

    def agreement(self, receptions: Receptions, count: int, ids: NDArray[np.int32], tail: slice | None) -> float:
        """The probability that all receptions hold the line `ids`. `tail` is the checksum's place, if it verified."""
        return math.prod(
            same_message(self._decoder, self.read_segments(one, count), ids, one.matched(tail) if tail else None)
            for one in map(receptions.only, range(len(receptions.y)))
        )

    def _receive(self, observation: Observation) -> Decoded:
        receptions, length = Receptions.of(observation), len(observation.samples)
        count, has_checksum = self._framing.tokens(length), length % 2 == 1
        if not len(receptions.y) or count is None:
            return Decoded("", 0.0, (), False if has_checksum else None)
        decisions, tail = self.read_segments(receptions, count), slice(self._framing.symbols(count), None)
        line, verified, fault = Line.joined([self._choice(decision) for decision in decisions]), None, None
        if has_checksum:
            line, verified = verify(self._search, decisions, line, receptions.matched(tail))
        if not verified:
            line = _with_doubts(line, decisions, failed_checksum=has_checksum)
        if len(receptions.y) > 1:
            same = self.agreement(receptions, count, line.ids, tail if verified else None)
            line = Line(line.ids, line.chances * same, line.confidence * same)
            verified = verified and line.confidence >= DOUBT
            fault = "its receptions hold different messages" if same < 1 - DOUBT else None
        ids = line.ids.tolist()
        text = self._tokens.decode(ids)
        if line.confidence > _CERTAIN:
            return Decoded(text, line.confidence, (1.0,) * len(text.split()), verified)
        words = word_confidences([self._tokens.pieces[token] for token in ids], line.chances.tolist(), line.confidence)
        return Decoded(text, line.confidence, words, verified, fault)

    def _choice(self, decision: Decision) -> Line:
        if self._second_opinion:
            return rescore(self._search.prior, decision, self._tokens, self._second_opinion)
        return Line.chosen(decision)


def _with_doubts(line: Line, decisions: Sequence[Decision], failed_checksum: bool) -> Line:
    """Lower the confidences of a line that no checksum vouches for.

    There may have been no signal at all. And a line or a token counts as sure only if it stays so under the sceptical
    prior, and a line only if it had no checksum to fail. Otherwise its confidence is held just below `DOUBT`.
    """
    evidence = max(decision.evidence for decision in decisions)
    signal = 1 / (1 + math.exp(min(50, tuning.NOISE_ALONE_NATS - evidence)))
    # The factors are those of the search's own tokens. One that took another's place is never sure.
    own = np.concatenate([decision.ids for decision in decisions]) == line.ids
    scepticism = own * np.concatenate([decision.scepticism for decision in decisions])
    # Even without a signal the commonest words are often right, so only half of that doubt falls on a word.
    chances, confidence = line.chances * (1 + signal) / 2, line.confidence * signal
    sceptical = 0.0 if failed_checksum else confidence * float(scepticism.prod())
    return Line(
        line.ids,
        np.minimum(chances, np.maximum(chances * scepticism, tuning.MOST_IF_DOUBTED)),
        min(confidence, max(sceptical, tuning.MOST_IF_DOUBTED)),
    )
