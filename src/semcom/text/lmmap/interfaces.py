"""What the receiver needs of a vocabulary and of a second language model, so that others can stand in for ours."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray


class Vocabulary(Protocol):
    """Tokens, and the text that they spell."""

    @property
    def pieces(self) -> list[bytes]:
        """The UTF-8 of each token."""

    def decode(self, ids: list[int]) -> str:
        """The line that these tokens spell."""


class LineScorer(Protocol):
    """A language model that gives a second opinion on whole lines."""

    @property
    def name(self) -> str:
        """What the system's name calls it."""

    def __call__(self, lines: Sequence[str]) -> NDArray[np.float64]:
        """The natural log of each line's probability, (lines,)."""
