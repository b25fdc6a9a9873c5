"""A codeword of mean power 1 for each term."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from semcom.errors import CannotCarry
from semcom.graph.graph import Floats, Ints
from semcom.graph.terms import UNSEEN, Terms, split_terms
from semcom.link.messages import TERMS

MAX_MESSAGE_TERMS = 1000
_MOST_HINTS = 20

Symbols = NDArray[np.complex64]


def bits_for(terms: int) -> int:
    """The BPSK symbols that one of so many terms takes.

    >>> bits_for(4096), bits_for(4097)
    (12, 13)
    """
    return max(1, (terms - 1).bit_length())


def bpsk(words: Ints) -> Floats:
    """(terms, bits) of +1 for a 0 and -1 for a 1, lowest bit first."""
    return 1 - 2 * (words[:, None] >> np.arange(bits_for(len(words))) & 1).astype(np.float32)


def random_words(terms: int, seed: int) -> Ints:
    return np.random.default_rng([seed, 2]).permutation(1 << bits_for(terms))[:terms]


def embedding_symbols(embeddings: Floats) -> Symbols:
    """Each embedding at mean power 1, two numbers to a symbol."""
    filled = np.where(embeddings.any(1, keepdims=True), embeddings, 1).astype(np.float32)
    return (filled / np.sqrt(2 * np.square(filled).mean(1, keepdims=True))).view(np.complex64)


@dataclass(frozen=True, eq=False)
class Codebook:
    """The encoder of explicit terms, which both ends know."""

    terms: Terms
    codewords: Floats | Symbols
    """(terms, symbols). Real codewords are BPSK."""
    pilots: int = 0

    @property
    def is_bpsk(self) -> bool:
        return not np.iscomplexobj(self.codewords)

    def modulate(self, numbers: Ints | Sequence[int]) -> Tensor:
        """The burst for one message."""
        symbols = np.concatenate([np.ones(self.pilots), self.codewords[numbers].ravel()])
        return torch.from_numpy(symbols.astype(np.complex64))

    def transmit(self, messages: Sequence[str]) -> list[Tensor]:
        bursts, faults = [], {}
        for i, names in enumerate(map(split_terms, messages)):
            if not names:
                faults[i] = "names no term of the graph"
            elif len(names) > MAX_MESSAGE_TERMS:
                faults[i] = f"has {len(names):,} terms, where a message has at most {MAX_MESSAGE_TERMS:,}"
            elif UNSEEN in (numbers := [self.terms.find(name) for name in names]):
                name = names[numbers.index(UNSEEN)]
                hinted = len(faults) < _MOST_HINTS  # A hint takes a search of every name.
                faults[i] = f"holds {self.terms.unknown(name) if hinted else 'an unknown term'}"
            else:
                bursts.append(self.modulate(numbers))
        if faults:
            raise CannotCarry(faults)
        return bursts

    def canonical(self, message: str) -> str:
        """The message as a perfect receiver would print it: without quotes or empty cells, and with names."""
        return TERMS.join(map(self.terms.spelling, split_terms(message)))

    def sends_length(self, symbols: int) -> bool:
        """Whether some message makes a burst of this many symbols."""
        terms, rest = divmod(symbols - self.pilots, self.codewords.shape[1])
        return 1 <= terms <= MAX_MESSAGE_TERMS and not rest

    def by_term(self, samples: NDArray[np.complexfloating]) -> NDArray[np.complexfloating]:
        """A burst without its pilots, as (terms, symbols)."""
        return samples[self.pilots :].reshape(-1, self.codewords.shape[1])

    def decide_bits(self, samples: NDArray[np.complexfloating]) -> Ints:
        """The terms of a BPSK burst by the sign of each symbol, with `UNSEEN` where the bits name no term."""
        return self._owners[_as_words(self.by_term(samples).real)]

    @cached_property
    def _owners(self) -> Ints:
        owners = np.full(1 << self.codewords.shape[1], UNSEEN)
        owners[_as_words(self.codewords.real)] = np.arange(len(self.codewords))
        return owners


def _as_words(symbols: NDArray) -> Ints:
    return (symbols < 0) @ (1 << np.arange(symbols.shape[1]))
