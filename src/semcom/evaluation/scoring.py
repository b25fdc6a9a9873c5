"""The scores of one point of a sweep: those of the messages' kind, those of the link, and the user's own."""

import math
import numbers
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol

import numpy as np

from semcom.errors import require
from semcom.evaluation.trials import Sent, Trial
from semcom.intervals import Estimate, Tally, mean_of
from semcom.link.system import Decoded

OwnScore = Callable[[str, str], float]
"""Takes the line that was sent and the line that arrived."""


class Scores(Protocol):
    """Running scores for one point of a sweep."""

    def add(self, references: Sequence[str], outputs: Sequence[str]) -> Mapping[str, Sequence[float]] | None:
        """Take in what was sent and what arrived. It may return each message's own scores, by name."""

    def estimates(self) -> dict[str, Estimate]:
        """Each score of all the messages so far, with its 95% interval."""


class AnswerScores(Protocol):
    """As `Scores`, for scores that need the receiver's confidence and checks besides its text."""

    def add_answers(
        self, references: Sequence[str], answers: Sequence[Decoded]
    ) -> Mapping[str, Sequence[float]] | None: ...

    def estimates(self) -> dict[str, Estimate]: ...


_UNFLAGGED, _DELIVERED, _DELIVERED_WORDS, _SYMBOLS, _ROUNDS = range(5)
_TAKEN = "the score {} has the name of a built-in one; give it another"


class Scorer:
    """Scores one system in one channel at one SNR, and counts what it spent."""

    def __init__(
        self, scores: Scores | AnswerScores, own: Mapping[str, OwnScore], rounds: int | None, per_message: bool
    ) -> None:
        self._scores, self._own, self._rounds = scores, own, rounds
        self._link = Tally(5)
        self._own_values: dict[str, list[float]] = {name: [] for name in own}
        self.each: dict[str, list[Any]] | None = defaultdict(list) if per_message else None
        """The columns of `Result.each`."""
        self.messages = self.refused = self.symbols = self.words = 0
        self._peak_ratios = 0.0

    @property
    def papr_db(self) -> float:
        """The mean over bursts of peak power over mean power."""
        return 10 * math.log10(max(self._peak_ratios / (self.messages - self.refused), 1))

    def add(self, sent: Sent, trials: Sequence[Trial]) -> None:
        """Take in what became of each message."""
        references, answers = sent.references, [trial.answer for trial in trials]
        outputs = [answer.text for answer in answers]
        self.messages += len(trials)
        self.refused += len(sent.refusals)
        self.symbols += sum(trial.symbols for trial in trials)
        self.words += sum(sent.words[i] for i in sent.lengths)
        self._peak_ratios += sum(sent.peak_ratios.values())

        if hasattr(self._scores, "add_answers"):
            returned = self._scores.add_answers(references, answers)
        else:
            returned = self._scores.add(references, outputs)
        each: dict[str, Sequence[float]] = dict(returned) if isinstance(returned, Mapping) else {}
        right = np.array([reference == output for reference, output in zip(references, outputs, strict=True)])
        doubted, verified = (np.array([bool(getattr(a, name)) for a in answers]) for name in ("doubted", "verified"))
        symbols, rounds = [trial.symbols for trial in trials], [trial.rounds for trial in trials]
        unflagged, delivered = ~right & ~doubted, right & verified
        self._link.add(np.column_stack([unflagged, delivered, delivered * sent.words, symbols, rounds]))

        each = {"exact": right.astype(float).tolist(), "unflagged": unflagged.astype(float).tolist()} | each
        if self._rounds:
            each |= {"delivered": delivered.astype(float).tolist(), "rounds": rounds}
        for name, score in self._own.items():
            require(name not in each, _TAKEN.format(name))
            each[name] = [
                _number(score(reference, output), f"{message.place}: the score {name}")
                for message, reference, output in zip(sent.messages, references, outputs, strict=True)
            ]
            self._own_values[name] += each[name]
        if self.each is not None:
            about = {
                "message": [message.position + 1 for message in sent.messages],
                "sent": references,
                "received": outputs,
                "confidence": [None if a.confidence is None else float(a.confidence) for a in answers],
                "doubted": doubted.tolist(),
                "words": sent.words,
                "symbols": symbols,
            }
            for name, values in (about | {name: each[name] for name in each if name not in about}).items():
                self.each[name] += values

    def estimates(self) -> dict[str, Estimate]:
        """Every score with its 95% interval."""
        found = {name: Estimate(*map(float, estimate)) for name, estimate in self._scores.estimates().items()}
        link = {"unflagged": self._link.estimate(lambda mean: mean[_UNFLAGGED])}
        if self._rounds:
            link |= self._repeat_scores(self._rounds)
        found |= {name: estimate for name, estimate in link.items() if name not in found}
        for name, values in self._own_values.items():
            require(name not in found, _TAKEN.format(name))
            found[name] = mean_of(values, (0, 1) if 0 <= min(values) <= max(values) <= 1 else None)
        return found

    def _repeat_scores(self, most: int) -> dict[str, Estimate]:
        mean = self._link.mean
        burst, words = mean[_SYMBOLS] / mean[_ROUNDS], self.words / (self.messages - self.refused)
        # The best message of average size arrives at once. The worst takes every round, and is lost.
        unseen = [[0, 1, words, burst, 1], [0, 0, 0, most * burst, most]]
        return {
            "delivered": self._link.estimate(lambda mean: mean[_DELIVERED]),
            "rounds": self._link.estimate(lambda mean: mean[_ROUNDS], False, unseen),
            "symbols": self._link.estimate(lambda mean: mean[_SYMBOLS], False, unseen),
            "throughput": self._link.estimate(lambda mean: mean[_DELIVERED_WORDS] / mean[_SYMBOLS], False, unseen),
        }


def _number(value: Any, place: str) -> float:
    is_number = isinstance(value, numbers.Real) or getattr(value, "ndim", None) == 0
    require(is_number and math.isfinite(value), f"{place} is {value!r}, not a finite number")
    return float(value)
