"""The kinds of message that a system can carry, and how each divides into the units that are counted and scored."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

KindName = Literal["text", "terms"]


@dataclass(frozen=True)
class MessageKind:
    r"""A message is one line, made of units with separators between them.

    >>> TEXT.split(" two  words"), TERMS.split("New York\t\tParis ")
    (['two', 'words'], ['New York', 'Paris'])
    """

    name: KindName
    unit: str
    """What one unit is called, as in "symbols a word"."""
    separator: str
    pattern: re.Pattern[str]
    """Matches one unit, without the white space around it."""

    def split(self, message: str) -> list[str]:
        """The units of a message. An empty cell is no unit."""
        return self.pattern.findall(message)

    def join(self, units: Iterable[str]) -> str:
        """The message that is made of these units."""
        return self.separator.join(units)


TEXT = MessageKind("text", "word", " ", re.compile(r"\S+"))
"""A line of text, whose words stand between white space."""
TERMS = MessageKind("terms", "term", "\t", re.compile(r"\S(?:[^\t]*\S)?"))
"""Terms of a graph, which stand between tabs and may hold spaces."""
KINDS = {kind.name: kind for kind in (TEXT, TERMS)}
