"""From messages to symbols: a codeword of mean power 1 for each term, and for each relation of a chain."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from semcom.errors import CannotCarry
from semcom.graph.facts.chains import ChainCode
from semcom.graph.graph import Floats, Ints
from semcom.graph.terms import UNSEEN, Terms, bits_for, split_terms
from semcom.link.messages import TERMS

MAX_MESSAGE_TERMS = 1000
_MOST_HINTS = 20

Symbols = NDArray[np.complex64]
Samples = NDArray[np.complexfloating]


def bpsk(words: Ints, bits: int | None = None) -> Floats:
    """(words, bits) of +1 for a 0 and -1 for a 1, lowest bit first. By default there are bits enough for so many."""
    return 1 - 2 * (words[:, None] >> np.arange(bits or bits_for(len(words))) & 1).astype(np.float32)


def random_words(terms: int, seed: int) -> Ints:
    """(terms,): a different word of `bits_for(terms)` bits for each."""
    return np.random.default_rng([seed, 2]).permutation(1 << bits_for(terms))[:terms]


def embedding_symbols(embeddings: Floats) -> Symbols:
    """Each embedding at mean power 1, two numbers to a symbol."""
    filled = np.where(embeddings.any(1, keepdims=True), embeddings, 1).astype(np.float32)
    return (filled / np.sqrt(2 * np.square(filled).mean(1, keepdims=True))).view(np.complex64)


@dataclass(frozen=True, eq=False)
class Codebook:
    """The encoder of explicit terms, which both ends know.

    A burst is its pilots, each +1, and then its terms. A chain's relations follow those. If that would make a length
    that terms alone can have, one more +1 ends it, so a burst's length tells the two kinds apart.
    """

    terms: Terms
    codewords: Floats | Symbols
    """(terms, symbols). Real codewords are BPSK."""
    pilots: int = 0
    chains: ChainCode | None = None
    """How relations are sent, if the graph has them."""

    @property
    def is_bpsk(self) -> bool:
        """Whether the codewords are bits, and not embeddings."""
        return not np.iscomplexobj(self.codewords)

    def modulate(self, numbers: Ints | Sequence[int], labels: Ints | None = None) -> Tensor:
        """The burst for one message of terms, with the `labels` between them if it is a chain."""
        parts = [np.ones(self.pilots), self.codewords[numbers].ravel()]
        if self.chains and labels is not None:
            parts.append(bpsk(self.chains.encode(labels, np.asarray(numbers)), self.chains.bits).ravel())
            parts.append(np.ones(int(len(parts[-1]) % self.codewords.shape[1] == 0)))
        return torch.from_numpy(np.concatenate(parts).astype(np.complex64))

    def transmit(self, messages: Sequence[str]) -> list[Tensor]:
        """One burst for each line of names between tabs."""
        bursts, faults = [], {}
        for i, (names, labels) in enumerate(map(self.parse, messages)):
            if not names:
                faults[i] = "names no term of the graph"
            elif len(names) > MAX_MESSAGE_TERMS:
                faults[i] = f"has {len(names):,} terms, where a message has at most {MAX_MESSAGE_TERMS:,}"
            elif UNSEEN in (numbers := [self.terms.find(name) for name in names]):
                name = names[numbers.index(UNSEEN)]
                hinted = len(faults) < _MOST_HINTS  # A hint takes a search of every name.
                faults[i] = f"holds {self._unknown(name) if hinted else 'an unknown term'}"
            else:
                bursts.append(self.modulate(numbers, labels))
        if faults:
            raise CannotCarry(faults)
        return bursts

    def parse(self, message: str) -> tuple[list[str], Ints | None]:
        """The names of a message's terms, and the labels between them if it is a chain."""
        names = split_terms(message)
        labels = self.chains.find(names) if self.chains else None
        return names if labels is None else names[::2], labels

    def join(self, numbers: Ints | Sequence[int], labels: Ints | None = None) -> str:
        """The inverse of `parse`, from numbers. U+FFFD stands for `UNSEEN`."""
        if not self.chains or labels is None:
            return self.terms.join(numbers)
        cells = [""] * (len(numbers) + len(labels))
        cells[::2], cells[1::2] = self.terms.spell(numbers), self.chains.labels.spell(labels)
        return TERMS.join(cells)

    def canonical(self, message: str) -> str:
        """The message as a perfect receiver would print it: without quotes or empty cells, and with names."""
        names, labels = self.parse(message)
        numbers = [self.terms.find(name) for name in names]
        return message if UNSEEN in numbers else self.join(numbers, labels)

    def sends_length(self, symbols: int) -> bool:
        """Whether some message makes a burst of this many symbols."""
        return 1 <= self._layout(symbols)[0] <= MAX_MESSAGE_TERMS

    def split(self, samples: Samples) -> tuple[Samples, Samples | None, Samples]:
        """A burst's (terms, symbols) of terms, a chain's (terms - 1, symbols) of relations, and the known symbols."""
        terms, is_chain = self._layout(len(samples))
        start, end = self.pilots, self.pilots + terms * self.codewords.shape[1]
        rows = samples[start:end].reshape(terms, -1)
        if not (is_chain and self.chains):
            return rows, None, samples[:start]
        stop = end + (terms - 1) * self.chains.bits
        return rows, samples[end:stop].reshape(terms - 1, -1), np.append(samples[:start], samples[stop:])

    def decide_bits(self, samples: Samples) -> tuple[Ints, Ints | None]:
        """The terms and any labels of a BPSK burst by each symbol's sign, with `UNSEEN` where bits name nothing."""
        rows, relations, _ = self.split(samples)
        numbers = self._owners[_as_words(rows.real)]
        if not self.chains or relations is None:
            return numbers, None
        return numbers, self.chains.decode(_as_words(relations.real), numbers)

    def _layout(self, symbols: int) -> tuple[int, bool]:
        """The terms in a burst of this length, or 0 if there is no such burst, and whether they form a chain."""
        width, body = self.codewords.shape[1], symbols - self.pilots
        if not body % width or not self.chains:
            return 0 if body % width else body // width, False
        terms = (body + self.chains.bits) // (width + self.chains.bits)
        between = (terms - 1) * self.chains.bits
        return terms if terms > 1 and body == terms * width + between + (between % width == 0) else 0, True

    def _unknown(self, name: str) -> str:
        if self.chains and self.chains.labels.find(name) != UNSEEN:
            return f"the relation {name!r} out of place; a chain is a term, a relation, a term, and so on"
        return self.terms.unknown(name)

    @cached_property
    def _owners(self) -> Ints:
        owners = np.full(1 << self.codewords.shape[1], UNSEEN)
        owners[_as_words(self.codewords.real)] = np.arange(len(self.codewords))
        return owners


def _as_words(symbols: NDArray) -> Ints:
    return (symbols < 0) @ (1 << np.arange(symbols.shape[1]))
