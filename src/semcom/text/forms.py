"""The two forms of a line: verbatim, and the English benchmark's plain form."""

import re
import unicodedata
from collections.abc import Sequence
from typing import Literal

from semcom.settings import check_setting

Form = Literal["verbatim", "plain"]
TrainingForm = Literal["verbatim", "plain", "both"]

_LETTERS = re.compile("[a-z]+")


def plain(line: str) -> str:
    """Strip accents, lower the case, and join the runs of a-z with one space.

    >>> plain("Mr Désir's 2nd report, (A5-0104)")
    'mr desir s nd report a'
    """
    if not line.isascii():
        line = "".join(c for c in unicodedata.normalize("NFD", line) if unicodedata.category(c) != "Mn")
    return " ".join(_LETTERS.findall(line.lower()))


def in_form(lines: Sequence[str], form: TrainingForm) -> list[str]:
    """Lines in the given form, without any that it empties. `both` leaves every fourth verbatim."""
    check_setting("form", form, TrainingForm)
    if form == "verbatim":
        return list(lines)
    changed = (line if form == "both" and i % 4 == 0 else plain(line) for i, line in enumerate(lines))
    return [line for line in changed if line]
