"""How a corpus is read."""

import re
from dataclasses import dataclass
from typing import Literal

from semcom.errors import require
from semcom.settings import check_fields

Layout = Literal["auto", "lines", "paragraphs", "wrapped"]
Split = Literal["auto", "all", "valid", "test"]


@dataclass(frozen=True)
class CorpusOptions:
    """How a corpus is read."""

    layout: Layout = "auto"
    """One sentence a line, one paragraph a line (Europarl's tags are skipped), or hard-wrapped prose."""
    language: str = "en"
    """The language code whose abbreviations are used to split paragraphs into sentences."""
    encoding: str = "utf-8"
    """The files' encoding."""
    column: str | None = None
    """The column of a table, or the key of JSON lines, that holds the text. A number from 1 if there is no header."""
    as_lines: bool = False
    """Take each line as it is written, even if the file is a table or has markup."""
    min_words: int = 4
    """Shorter sentences are dropped."""
    max_words: int = 30
    """Longer sentences are dropped."""
    split_seed: int = 0
    """Seeds the split into training, validation and test sentences."""

    def __post_init__(self) -> None:
        check_fields(self)
        require(
            not (self.as_lines and (self.column or self.layout not in ("auto", "lines"))),
            "as_lines takes each line as it is, so it cannot go with a column or another layout",
        )
        require(
            re.fullmatch("[a-z]{2,3}", self.language),
            f"language must be an ISO 639 code in lower case, such as en or de, not {self.language!r}",
        )
        require(self.split_seed >= 0, f"split_seed must be 0 or more, not {self.split_seed}")
        require(1 <= self.min_words <= self.max_words, "min_words must be from 1 to max_words")
