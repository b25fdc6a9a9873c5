"""The rows that a sweep returns, and how they are shown."""

import html
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import Any

from semcom.errors import require
from semcom.intervals import Estimate
from semcom.terminal import columns, printable

ENDS = ("", "_low", "_high")
"""What follows a score's name in the columns of its value and of its interval."""
SCORE_LABELS = {
    "bleu1": "BLEU-1",
    "bleu2": "Corpus BLEU-2",
    "bleu3": "Corpus BLEU-3",
    "bleu4": "Corpus BLEU-4",
    "wer": "Word error rate",
    "ter": "Term error rate",
    "exact": "Share delivered exactly",
    "unflagged": "Share wrong and not flagged",
    "similarity": "Sentence similarity",
    "delivered": "Share verified and right",
    "rounds": "Mean rounds",
    "symbols": "Mean symbols a message",
    "throughput": "Words delivered a symbol",
    "implicit_precision": "Precision of implicit terms",
    "implicit_recall": "Recall of implicit terms",
    "implicit_symbols": "Symbols to send the implicit terms",
    "saved_symbols": "Symbols saved by inference",
}
"""The built-in scores."""
MESSAGE_COLUMNS = ("message", "sent", "received", "confidence", "doubted", "words", "symbols")
"""The columns of `Result.each` that come before the scores."""
_SHOWN_ROWS = 20


@dataclass(frozen=True, repr=False)
class Result:
    """One system in one channel at one SNR."""

    system: str
    side_information: str
    """What its ends were told besides the samples, or "none"."""
    channel: str
    snr_db: float
    """Es/N0."""
    data: str
    """What was sent, and in which form."""
    seed: int
    messages: int
    refused: int
    """Messages that the system could not carry. They are among `messages`, scored as empty outputs."""
    symbols_per_word: float
    """All symbols sent, repeats too, over the words or terms of the messages that it carried."""
    scores: dict[str, Estimate]
    papr_db: float | None = None
    """The mean over bursts of peak power over mean power, at one sample a symbol."""
    codebook: str | None = None
    """The system's own `codebook`, which tells it from another of the same name."""
    max_rounds: int | None = None
    """How many times a line could be sent until it was verified."""
    training_lines: int | None = None
    """How many of `messages` the system is known to have been trained on."""
    runs: int | None = None
    """The number of runs whose mean this is, after `pool`."""
    each: dict[str, list[Any]] | None = field(default=None, compare=False)
    """With `per_message=True`, columns with one entry for each message: `MESSAGE_COLUMNS`, then its scores."""

    @property
    def unit(self) -> str:
        """What `symbols_per_word` counts."""
        return "term" if "ter" in self.scores else "word"

    @property
    def energy_db(self) -> float:
        """The energy a word over N0: Es/N0 times symbols a word."""
        return round(self.snr_db + 10 * math.log10(self.symbols_per_word), 3) if self.symbols_per_word else -math.inf

    def flat(self) -> dict[str, Any]:
        """The row as it is stored: each score as `name`, `name_low` and `name_high`, and numbers to six digits."""
        row = {each.name: getattr(self, each.name) for each in fields(self) if each.name not in ("scores", "each")}
        row = {name: value for name, value in row.items() if value is not None} | {"energy_db": self.energy_db}
        for name, estimate in self.scores.items():
            require(name not in row, f"the score {name} has the name of a column of the results; give it another")
            row |= {name + end: value for end, value in zip(ENDS, estimate, strict=True)}
        return {name: float(f"{value:.6g}") if isinstance(value, float) else value for name, value in row.items()}

    def __repr__(self) -> str:
        scores = ", ".join(f"{name} {estimate}" for name, estimate in self.scores.items())
        return printable(f"<Result: {self.system}, {self.channel}, {self.snr_db:g} dB; {scores}>")


class Results(list[Result]):
    """A list of `Result`, which shows as a table. `pandas.DataFrame(results.flat())` has one column for each figure."""

    def flat(self) -> list[dict[str, Any]]:
        """Each row as it is stored."""
        return [row.flat() for row in self]

    def flat_messages(self) -> list[dict[str, Any]]:
        """One entry for each message of each row. It needs `evaluate(..., per_message=True)`."""
        entries = []
        for row in self:
            require(row.each, f"{row.system}: its messages were not kept; evaluate with per_message=True")
            columns = ("system", "side_information", "channel", "snr_db", "symbols_per_word", "seed")
            about = {name: row.flat()[name] for name in columns}
            each = row.each or {}
            entries += [about | dict(zip(each, values, strict=True)) for values in zip(*each.values(), strict=True)]
        return entries

    def __repr__(self) -> str:
        return "\n".join([table(self[:_SHOWN_ROWS]), *self._rest()]) if self else "[]"

    def _repr_html_(self) -> str:
        header, *body = ([html.escape(cell) for cell in line] for line in cells(self[:_SHOWN_ROWS]))
        lines = ["".join(f"<th>{cell}</th>" for cell in header)]
        lines += ["".join(f"<td>{cell}</td>" for cell in line) for line in body]
        markup = "".join(f"<tr>{line}</tr>" for line in lines)
        # These classes keep a notebook from typesetting a name with dollar signs in it.
        return f'<table class="tex2jax_ignore mathjax_ignore">{markup}</table>{"".join(self._rest())}'

    def _rest(self) -> list[str]:
        return [f"and {len(self) - _SHOWN_ROWS:,} more rows"] if len(self) > _SHOWN_ROWS else []


def check_score_name(name: str) -> None:
    """Refuse a name for a user's own score that a result file could not keep apart from its other columns."""
    taken = {*SCORE_LABELS, *MESSAGE_COLUMNS, *(each.name for each in fields(Result)), "energy_db", "version"}
    require(
        isinstance(name, str) and re.fullmatch(r"[^\W_]([\w .+-]*[\w+])?", name) and not name.endswith(ENDS[1:]),
        f"{name!r}: a score's name must be made of letters and digits, and not end in _low or _high",
    )
    require(name.lower() not in taken, f"the score {name} has the name of a built-in column; give it another")


def cells(rows: Sequence[Result]) -> list[list[str]]:
    """A header, and the cells of each row. ± is the larger side of the 95% interval."""
    names = list(dict.fromkeys(name for row in rows for name in row.scores))
    unit = rows[0].unit if rows else "word"
    lines = [["system", "side information", f"symbols/{unit}", "PAPR dB", "channel", "SNR dB", f"energy/{unit} dB"]]
    lines[0] += ["messages", *names]
    several_seeds = len({row.seed for row in rows}) > 1
    for row in rows:
        notes = [f"{row.refused} refused"] * bool(row.refused)
        notes += [f"{row.training_lines} trained on"] * bool(row.training_lines)
        notes += [f"{row.runs} runs"] if row.runs else [f"seed {row.seed}"] * several_seeds
        papr = "" if row.papr_db is None else f"{row.papr_db:.1f}"
        about = [row.system, row.side_information, f"{row.symbols_per_word:.2f}", papr, row.channel]
        levels = [f"{round(level, 2):g}" for level in (row.snr_db, row.energy_db)]
        count = f"{row.messages}" + (f" ({', '.join(notes)})" if notes else "")
        lines.append([*about, *levels, count, *(str(row.scores.get(name, "")) for name in names)])
    return [[printable(cell) for cell in line] for line in lines]


def table(rows: Sequence[Result]) -> str:
    """The rows as aligned text."""
    return columns(cells(rows))
