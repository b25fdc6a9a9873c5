"""Keeping the lines that systems were trained on out of their scores."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Literal

import numpy as np

from semcom.errors import SemcomError, require
from semcom.evaluation.trials import Message
from semcom.link.simulation import chunks
from semcom.link.system import System
from semcom.settings import check_setting
from semcom.terminal import remark
from semcom.text.corpus import EUROPARL, load_corpus
from semcom.text.messages import is_drawn
from semcom.text.options import CorpusOptions, Split
from semcom.text.training_lines import HashSet, Record, has_only_a_hash, read_training_lines, was_trained_on
from semcom.training import ranks

TrainingLines = Literal["auto", "skip", "score"]
_BATCH = 5000  # Lines that are looked up at a time.
_TO_SCORE = "pass --training-lines score to score them all"


class HeldOut:
    """Numbers a sweep's messages, and leaves out any that one of its systems has learned, so all meet the same."""

    def __init__(self, systems: Sequence[System], training_lines: TrainingLines) -> None:
        check_setting("training_lines", training_lines, TrainingLines)
        self._systems, self._choice = systems, training_lines
        folders = {folder: read_training_lines(folder) for folder in {f for s in systems for f in s.trained_folders}}
        self._records = [
            Record(
                (*(part for f in system.trained_folders for part in folders[f].sets), HashSet.of(system.example_lines)),
                all(folders[folder].complete for folder in system.trained_folders),
            )
            for system in systems
        ]
        self.scored = [0] * len(systems)
        """How many of each system's training lines were let through."""
        self._kept = self._skipped = 0
        self._first_skipped = ""
        self._learners: set[str] = set()

    def messages(self, lines: Iterable[str | tuple[str, str]], limit: int | None) -> Iterator[Message]:
        """The first `limit` messages that are to be scored."""
        for batch in chunks(enumerate(lines), min(limit or _BATCH, _BATCH)):
            messages = [_message(position, line) for position, line in batch]
            known = np.array([record.holds([message.text for message in messages]) for record in self._records]).T
            for message, (_, line), learned in zip(messages, batch, known.tolist(), strict=True):
                if any(learned) and (self._choice == "skip" or (self._choice == "auto" and not isinstance(line, str))):
                    self._skipped += 1
                    self._first_skipped = self._first_skipped or message.place
                    self._learners.update(s.name for s, knows in zip(self._systems, learned, strict=True) if knows)
                    continue
                self.scored = [count + knows for count, knows in zip(self.scored, learned, strict=True)]
                self._kept += 1
                yield message
                if self._kept == limit:
                    return

    def report(self) -> None:
        """Say what was left out or let through, and refuse if no message was left."""
        learners, total = " or ".join(sorted(self._learners)), self._kept + self._skipped
        require(
            self._kept or not self._skipped,
            f"{self._first_skipped}: this and every other message is training text of {learners}, "
            f"so none is left to score; {_TO_SCORE}",
        )
        if not ranks.leads():
            return
        if self._skipped:
            remark(
                f"left out {self._skipped:,} of {total:,} messages as training text of {learners}, "
                f"the first at {self._first_skipped}; {_TO_SCORE}"
            )
        for system, record, count in zip(self._systems, self._records, self.scored, strict=True):
            if count:
                remark(f"{system.name}: was trained on {count:,} of the {self._kept:,} messages scored")
            if not record.complete and self._choice != "score":
                remark(f"{system.name}: has no full record of its training lines, so some may have been scored")


def with_recovered_lines(systems: Sequence[System], data: str, split: Split, options: CorpusOptions) -> list[System]:
    """The systems, with the training lines of each folder that kept only their hash, if `data` gives that hash again.

    If it does not, and the split is to be drawn from `data`, the corpus or the split has changed since training.
    The drawn part would then be mostly training text, so the system is refused.
    """
    corpus = cache(lambda: load_corpus(data, options))
    found = []
    for system in systems:
        for folder in (folder for folder in system.trained_folders if has_only_a_hash(folder)):
            drawn = is_drawn(data, split)
            try:
                same = Path(data).is_dir() or Path(data).is_file() or data == EUROPARL  # A pipe can be read only once.
                same = same and was_trained_on(folder, corpus().train)
            except SemcomError:  # A few messages make no corpus.
                if drawn:
                    raise
                same = False
            require(
                same or not drawn,
                f"{folder}: has no record of its training lines, and {data} does not split as its training data did, "
                f"so this part may be training text; give the corpus and options of its training, or else {_TO_SCORE}",
            )
            if same:
                others = tuple(each for each in system.trained_folders if each != folder)
                lines = (*system.example_lines, *corpus().train)
                system = replace(system, trained_folders=others, example_lines=lines)
        found.append(system)
    return found


def _message(position: int, line: str | tuple[str, str]) -> Message:
    if isinstance(line, str):
        return Message(position, f"message {position + 1}", line)
    check_setting(f"message {position + 1}, if it is not text,", line, tuple[str, str])
    return Message(position, *line)
