"""The names of a graph's terms."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from decimal import Decimal

from rapidfuzz import fuzz, process

from semcom.link.messages import TERMS

UNSEEN = -1
"""Stands for a term that a system was not trained on."""

_SPACES = re.compile(r"\s+")
_BREAK = re.compile(r"[\t\n\r\x0b\x0c\x1c-\x1e\x85\xa0\u2028\u2029]")
_WITH_DECIMALS = re.compile(r"-?(0|[1-9]\d{0,17})\.\d{0,30}([eE]\+?\d{1,2})?")
_LONGEST_SHOWN = 80


def bits_for(names: int) -> int:
    """The BPSK symbols that one of so many names takes.

    >>> bits_for(4096), bits_for(4097)
    (12, 13)
    """
    return max(1, (names - 1).bit_length())


def clean(name: str) -> str:
    r"""A name as it is kept: composed, trimmed, with a plain space for a break or a no-break space.

    >>> clean(" New\tYork ")
    'New York'
    """
    name = unicodedata.normalize("NFC", name.strip())
    return name if name.isprintable() else _SPACES.sub(lambda run: " " if _BREAK.search(run[0]) else run[0], name)


def whole_number(name: str) -> str | None:
    """A whole number's name without decimals, or None for any other name. Leading zeros stay.

    >>> [whole_number(name) for name in ("007", "2.0", "1.2e+01", "2.5")]
    ['007', '2', '12', None]
    """
    if name.removeprefix("-").isdecimal():
        return name
    return str(int(value)) if _WITH_DECIMALS.fullmatch(name) and (value := Decimal(name)) == int(value) else None


def split_terms(message: str) -> list[str]:
    """The terms of a message, which tabs separate. Empty cells are skipped."""
    return [clean(name) for name in TERMS.split(message)]


class Terms:
    """Names and their numbers, from 0. With `numbered`, a term's number is a second name for it.

    >>> terms = Terms(["oak", "elm"], numbered=True)
    >>> terms.find("elm"), terms.find("1"), terms.find("ash")
    (1, 1, -1)
    """

    def __init__(self, names: Iterable[str], numbered: bool = False) -> None:
        self.names = list(names)
        self.numbered = numbered
        self._numbers = {str(number): number for number in range(len(self.names))} if numbered else {}
        self._numbers |= {name: number for number, name in enumerate(self.names)}

    def __len__(self) -> int:
        return len(self.names)

    def __str__(self) -> str:
        return TERMS.join(self.names)

    def find(self, name: str) -> int:
        """The number of a term, or `UNSEEN`. What a spreadsheet adds is allowed: quotes, and the `.0` of `2.0`."""
        if (number := self._numbers.get(name)) is not None:
            return number
        name = clean(name)
        if name not in self._numbers and len(name) > 2 and name[0] == name[-1] == '"':
            name = clean(name[1:-1].replace('""', '"'))
        return self._numbers.get(name, self._numbers.get(whole_number(name) or name, UNSEEN))

    def spell(self, numbers: Iterable[int]) -> list[str]:
        """The name of each, with U+FFFD for `UNSEEN`."""
        return ["\ufffd" if number == UNSEEN else self.names[number] for number in numbers]

    def join(self, numbers: Iterable[int]) -> str:
        """The message that is made of these terms."""
        return TERMS.join(self.spell(numbers))

    def unknown(self, name: str, what: str = "term") -> str:
        """Says that `name` is not one of these names, which are each a `what`, and what may have been meant."""
        shown = name[:_LONGEST_SHOWN]
        parts = re.split(r"[,;\s]+", shown)
        if len(parts) > 1 and all(self.find(part) != UNSEEN for part in parts):
            return f"{shown!r}, which is not a {what} of the graph (separate terms with tabs)"
        near = process.extract(shown, self.names, scorer=fuzz.WRatio, processor=str.casefold, limit=3, score_cutoff=55)
        hint = f" (did you mean {_either([match for match, _, _ in near])}?)" if near else ""
        return f"{shown!r}, which is not a {what} of the graph{hint}"


def _either(names: Sequence[str]) -> str:
    return " or ".join(repr(name[:_LONGEST_SHOWN]) for name in names)
