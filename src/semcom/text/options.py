"""How a corpus is read."""

from dataclasses import dataclass
from typing import Literal

from semcom.errors import require
from semcom.text.layouts import Layout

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
    min_words: int = 4
    """Shorter sentences are dropped."""
    max_words: int = 30
    """Longer sentences are dropped."""
    split_seed: int = 0
    """Seeds the split into training, validation and test sentences."""

    def __post_init__(self) -> None:
        require(1 <= self.min_words <= self.max_words, "min_words must be from 1 to max_words")
