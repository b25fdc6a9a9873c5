"""The training settings of `lm-map`."""

from dataclasses import dataclass

from semcom.errors import require
from semcom.settings import check_fields

MAX_VOCABULARY = 65_000  # A token is stored in 16 bits.


@dataclass(frozen=True)
class LmMapConfig:
    """The rate, and the sizes of the vocabulary and the language model.

    >>> LmMapConfig(symbols_per_word=16).order
    5
    """

    symbols_per_word: float | None = None
    """The rate on the validation sentences, with every symbol counted. If unset it is 8, or as much more as it
    takes for any line to arrive exactly on a good link, where a word has many tokens."""
    vocabulary: int = 16_384
    """The most subword tokens. With --start-from, up to half as many are added to those it has."""
    order: int = 5
    """The longest n-gram of the language model."""
    ngrams: int = 11_000_000
    """The most n-grams to keep. Each takes about 1.5 bytes on disk and 18 in memory."""

    def __post_init__(self) -> None:
        check_fields(self)
        require(self.symbols_per_word is None or 1 <= self.symbols_per_word <= 64, "symbols_per_word must be 1 to 64")
        require(256 <= self.vocabulary <= MAX_VOCABULARY, f"vocabulary must be from 256 to {MAX_VOCABULARY:,}")
        require(2 <= self.order <= 6, "order must be from 2 to 6")
        require(self.ngrams > 0, "ngrams must be above 0")
