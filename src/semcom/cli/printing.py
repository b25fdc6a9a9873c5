"""How `semcom receive` shows its lines: for a pipe, for a terminal, or as JSON."""

import json
import sys
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from semcom.cli.inference import Addition
from semcom.terminal import printable, remark

if TYPE_CHECKING:
    from semcom.link.system import Decoded, System


class Line(NamedTuple):
    """One burst's answer."""

    answer: Decoded
    system: System
    about: Mapping[str, Any]
    """What else is known of the burst, as further keys of its JSON object. Those that are None are left out."""


class Printer:
    """Prints one line of output for each burst, lost or not, and remarks on standard error what is in doubt."""

    def __init__(self, as_json: bool, flush: bool) -> None:
        self._as_json, self._flush, self._on_terminal = as_json, flush, sys.stdout.isatty()
        self._unchecked: set[str] = set()
        self.lines = self._doubts = 0

    @property
    def in_doubt(self) -> bool:
        """Whether any line was lost or doubted, or there was none."""
        return bool(self._doubts or not self.lines)

    def count_loss(self) -> None:
        """Take note that lines may be missing."""
        self._doubts += 1

    def show(self, line: Line, addition: Addition) -> None:
        """Print a line with what was inferred from it."""
        answer, system, about = line
        self.lines, self._doubts, doubt = self.lines + 1, self._doubts + answer.doubted, _doubt(answer)
        if answer.confidence is answer.verified is None and system.name not in self._unchecked:
            self._unchecked.add(system.name)
            remark(f"{system.name} cannot tell a right line from a wrong one, so any of its lines may be wrong")
        added = addition.columns
        if self._as_json:
            known = {key: value for key, value in about.items() if value is not None}
            text = json.dumps(_as_object(answer) | dict(addition.fields) | known, ensure_ascii=self._on_terminal)
        elif self._on_terminal:
            text = marked(answer, system) + printable(added) + (f"  \x1b[2m[{doubt}]\x1b[0m" if doubt else "")
        else:
            text = (answer.text + added).replace("\n", "\ufffd").replace("\r", "\ufffd")
        print(text, flush=self._flush)
        if answer.fault:
            where = f"a burst at sample {about['sample']:,} is unreadable" if "sample" in about else "it is lost"
            remark(f"line {self.lines} is {'doubtful' if answer.text else 'empty'}: {where}, since {answer.fault}")
        elif doubt and not self._as_json and not self._on_terminal:
            remark(f"line {self.lines} is {'doubtful' if answer.text else 'empty'}: {doubt}")


def marked(answer: Decoded, system: System) -> str:
    """The text for a terminal, with doubtful words underlined in yellow."""
    from semcom.link.system import DOUBT

    confidences, shown, end = iter(answer.word_confidences or ()), "", 0
    for unit in system.kind.pattern.finditer(answer.text):
        word = printable(unit[0])
        shown += printable(answer.text[end : unit.start()])
        shown, end = shown + (f"\x1b[4;33m{word}\x1b[0m" if next(confidences, 1.0) < DOUBT else word), unit.end()
    return shown + printable(answer.text[end:])


def _doubt(answer: Decoded) -> str | None:
    from semcom.link.system import DOUBT

    if not answer.text:
        return "lost"
    unsure = answer.confidence is not None and answer.confidence < DOUBT
    causes = ["not verified"] * (answer.verified is False) + ([f"confidence {answer.confidence:.2f}"] if unsure else [])
    return ", ".join(causes) or None


def _as_object(answer: Decoded) -> dict[str, object]:
    row: dict[str, object] = {"text": answer.text, "confidence": answer.confidence}
    if answer.word_confidences is not None:
        row["word_confidences"] = [round(confidence, 4) for confidence in answer.word_confidences]
    if answer.verified is not None:
        row["verified"] = answer.verified
    return row
