"""The receiver of `lm-map`: one burst's receptions in, text and confidences out."""

import math
import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, pairwise

import numpy as np
import torch
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

from semcom.link.simulation import chunks
from semcom.link.system import Decoded, Observation
from semcom.text.lmmap.code.framing import Framing, scrambler
from semcom.text.lmmap.decoding.candidates import Line, LineScorer, rescore, verify
from semcom.text.lmmap.decoding.decision import Decision
from semcom.text.lmmap.decoding.search import JointSearch
from semcom.text.lmmap.estimation.statistics import Segment, SufficientStatistics
from semcom.text.lmmap.estimation.tracking import Tracker
from semcom.text.tokens import Tokens

_TASK_BURSTS = 16
_SEGMENT_TOKENS = 64  # Longer lines are searched a segment at a time, in flat memory.
_REMEMBERED = 16  # Symbols. What one segment tells the next counts for no more, since the channel may have moved.
_NOISE_MARGIN = 6.5  # Nats. Fitting a fade to noise alone seldom finds this much evidence.


class LmMapReceiver:
    def __init__(
        self, tokens: Tokens, framing: Framing, search: JointSearch, second_opinion: LineScorer | None
    ) -> None:
        self._tokens, self._framing, self._search = tokens, framing, search
        self._second_opinion = second_opinion
        self._tracker = Tracker(search, np.array([piece.startswith(b" ") for piece in tokens.pieces]))
        self._libraries = ThreadpoolController()

    def receive(self, observations: Sequence[Observation]) -> list[Decoded]:
        # Bursts share nothing, so each gets one thread, and the same arithmetic in any batch.
        threads = min(torch.get_num_threads(), len(observations))
        with self._libraries.limit(limits=1, user_api="blas"):
            if threads < 2:
                return list(map(self._receive, observations))
            with ThreadPoolExecutor(threads) as pool:
                tasks = chunks(observations, min(_TASK_BURSTS, len(observations) // threads))
                return list(chain.from_iterable(pool.map(lambda task: list(map(self._receive, task)), tasks)))

    def _receive(self, observation: Observation) -> Decoded:
        y, true_csi = _receptions(observation)
        count = self._framing.tokens(len(observation.samples))
        if not len(y) or count is None:
            return Decoded("", 0.0, (), False if y.shape[1] % 2 else None)
        decisions = self._read(y, true_csi, count)
        signal = 1 / (1 + math.exp(min(50, _NOISE_MARGIN - max(decision.evidence for decision in decisions))))
        line, verified = Line.chosen(decisions), None
        if (tail := y[:, self._framing.symbols(count) :]).size:
            line, verified = verify(self._search, decisions, line, tail)
        elif self._second_opinion and len(decisions) == 1:
            line = rescore(self._search.prior, decisions[0], line, self._tokens, self._second_opinion)
        if verified:
            signal = 1.0
        text, confidence = self._tokens.decode(line.ids.tolist()), signal * line.confidence
        if confidence > 0.99999:
            return Decoded(text, confidence, (1.0,) * len(text.split()), verified)
        chances = line.chances * (1 + signal) / 2  # No word is sure unless there is a signal.
        return Decoded(text, confidence, self._word_confidences(line.ids, chances, confidence), verified)

    def _read(self, y: NDArray[np.complex64], true_csi: NDArray[np.complex128] | None, count: int) -> list[Decision]:
        """A decision for each segment. Each starts from what those before it found of the channel."""
        all_slots, pilots = self._framing.slots(count), y[:, : self._framing.pilots].astype(complex)
        at = self._framing.pilots
        statistics = SufficientStatistics(pilots.sum(1), (np.abs(pilots) ** 2).sum(1), np.full(len(y), float(at)), at)
        decisions = []
        for first, stop in pairwise(np.linspace(0, count, -(-count // _SEGMENT_TOKENS) + 1).round().astype(int)):
            slots, starts, ends = all_slots[first:stop], bool(first == 0), bool(stop == count)
            samples = y[:, at : at + slots.sum()]
            power = np.add.reduceat(np.abs(samples).astype(float) ** 2, np.cumsum(slots) - slots, 1)
            folded = self._search.codebook.fold(samples, slots)
            segment = Segment(folded, power, slots, statistics, starts, ends, true_csi if starts and ends else None)
            decisions.append(self._tracker.read(segment))
            statistics, at = decisions[-1].statistics.worth(_REMEMBERED), at + slots.sum()
        return decisions

    def _word_confidences(self, ids: NDArray[np.int32], chances: NDArray, line: float) -> tuple[float, ...]:
        """For each word, the lowest posterior of the tokens that spell it."""
        pieces = [self._tokens.pieces[token] for token in ids.tolist()]
        by_byte = [chance for piece, chance in zip(pieces, chances.tolist(), strict=True) for _ in piece]
        # Spelled as `Tokens.decode` does, but with one character for each byte that is not text.
        text = re.sub("[\n\r]", "?", b"".join(pieces).decode(errors="surrogateescape"))
        confidences, start = [], 0
        for gap, word in re.findall(r"(\s*)(\S+)", text.rstrip()):
            start += len(gap.encode())
            stop = start + len(word.encode(errors="surrogateescape"))
            confidences.append(min(1.0, max(line, min(by_byte[start:stop]))))
            start = stop
        return tuple(confidences)


def _receptions(observation: Observation) -> tuple[NDArray[np.complex64], NDArray[np.complex128] | None]:
    """The distinct receptions that are not silent, descrambled and at power 1, and their fades if those are told."""
    rows: list[NDArray[np.complex128]] = []
    fades = []
    for seen in (observation, *observation.repeats):
        samples = seen.samples.numpy(force=True).astype(complex)
        if level := np.linalg.norm(samples) / np.sqrt(len(samples)):
            samples /= level
            # A copy of a reception has the same noise, and must not count as a second witness.
            if all(abs(np.vdot(row, samples)) < (1 - 1e-6) * len(samples) for row in rows):
                rows.append(samples)
                fades.append((seen.h or 0) / level)
    length = len(observation.samples)
    y = np.array(rows, np.complex64).reshape(len(rows), length) * scrambler(length).conj()
    return y, None if observation.h is None else np.array(fades, complex)
