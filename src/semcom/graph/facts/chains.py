"""A message that is a chain of facts: term, relation, term, relation, term. Its symbols, and its prior.

Each term has its usual word. Each relation has `ceil(log2(2 R))` bits: its word, XOR the parity of the term on each
side. Given its terms a relation is nearly known, so most of those bits act as a check on the two terms.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from semcom.graph.graph import Floats, Ints
from semcom.graph.prior import Prior
from semcom.graph.stored import check_indices, check_rows
from semcom.graph.terms import UNSEEN, Terms, bits_for

BACKWARD = "^"
"""Before a relation's name, this says that the fact runs from the next term to the last one, as in SPARQL."""

_LEAST_JUMP = 0.01
"""The least probability that a chain goes on by a fact that is neither known nor suggested."""


def label_names(relations: Terms) -> Terms:
    """The name of each label: each relation forward, and then backward.

    >>> label_names(Terms(["treats"])).names
    ['treats', '^treats']
    """
    return Terms(mark + name for name in relations.names for mark in ("", BACKWARD))


@dataclass(frozen=True, eq=False)
class ChainCode:
    """How a chain's relations are sent. Changing it changes the signal."""

    labels: Terms
    words: Ints
    """(labels,): a relation's number, or backward its complement, since both directions often fit the same terms."""
    parities: Ints
    """(terms,): a word of `bits` bits for each term."""

    @classmethod
    def for_words(cls, relations: Terms, words: Ints) -> ChainCode:
        """From the terms' `words`, in which parity is linear.

        Each of their bits adds a pattern of just over half ones, which is far from both directions of a relation.
        """
        labels, term_bits = label_names(relations), bits_for(len(words))
        bits, numbers = bits_for(len(labels)), np.arange(len(labels))
        patterns = sorted(range(1, 1 << bits), key=lambda pattern: (abs(2 * pattern.bit_count() - bits - 1), pattern))
        parities = np.bitwise_xor.reduce(
            (words[:, None] >> np.arange(term_bits) & 1) * np.resize(patterns, term_bits), 1
        )
        return cls(labels, (numbers // 2) ^ (numbers % 2 * ((1 << bits) - 1)), parities)

    @property
    def bits(self) -> int:
        """The BPSK symbols of one relation."""
        return bits_for(len(self.labels))

    def encode(self, labels: Ints, terms: Ints) -> Ints:
        """The words that are sent for a chain's `labels`, given its `terms`, which are one more."""
        return self.words[labels] ^ self.parities[terms[:-1]] ^ self.parities[terms[1:]]

    def decode(self, sent: Ints, terms: Ints) -> Ints:
        """The inverse of `encode`, with `UNSEEN` for a word that no label has."""
        owners = np.full(1 << self.bits, UNSEEN)
        owners[self.words] = np.arange(len(self.words))
        return owners[sent ^ self.parities[terms[:-1]] ^ self.parities[terms[1:]]]

    def find(self, names: Sequence[str]) -> Ints | None:
        """The labels in the even places of a message, or None if it is no chain."""
        labels = np.array([self.labels.find(name) for name in names[1::2]], np.int64)
        return labels if len(names) % 2 and len(labels) and UNSEEN not in labels else None


class ChainPrior(NamedTuple):
    """A Markov chain on the terms, whose likely arcs are listed as sparse rows.

    It goes from `v` by the label `l` to `u` with that arc's listed chance, if any, plus `jump[v] shares[l] landing[u]`.
    The second kind of step reveals a fact, so the next one goes straight back along it with the chance `back[u]`.
    """

    starts: NDArray[np.int32]
    targets: NDArray[np.int32]
    labels: NDArray[np.int32]
    chances: Floats
    jump: Floats
    shares: Floats
    landing: Floats
    first: Floats
    back: Floats

    @classmethod
    def from_weights(cls, arcs: Ints, weights: Floats, labels: int, untyped: Prior) -> ChainPrior:
        """From (arcs, 3) of source, label and target. Where a chain starts, and how it jumps, are as for `untyped`."""
        count, order = len(untyped.jump), np.argsort(arcs[:, 0], kind="stable")
        totals = np.bincount(arcs[:, 0], weights, count)
        jump = np.where(totals > 0, np.maximum(untyped.jump, _LEAST_JUMP), 1)
        chances = weights * (1 - jump[arcs[:, 0]]) / totals[arcs[:, 0]]
        shares = np.bincount(arcs[:, 1], weights, labels) + 1
        numbers = np.append(0, np.bincount(arcs[:, 0], minlength=count).cumsum()), arcs[order, 2], arcs[order, 1]
        starts, targets, listed = (each.astype(np.int32) for each in numbers)
        rest = (chances[order], jump, shares / shares.sum(), untyped.landing, untyped.first, untyped.back)
        return cls(starts, targets, listed, *(each.astype(np.float32) for each in rest))

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray], labels: int, untyped: Prior) -> ChainPrior:
        """Raises ValueError unless the arrays fit together, since compiled code will index them."""
        starts, targets, listed = (arrays[name].astype(np.int32, casting="equiv") for name in cls._fields[:3])
        chances, jump, shares = (arrays[name].astype(np.float32, casting="equiv") for name in cls._fields[3:6])
        terms = len(untyped.jump)
        check_rows("the chains' prior", starts, terms, targets, listed, chances)
        check_indices("the chains' prior", np.stack([targets, listed], 1), terms, labels)
        if (jump.shape, shares.shape) != ((terms,), (labels,)):
            raise ValueError("the chains' prior is for other terms or relations")
        totals = np.append(np.bincount(np.arange(terms).repeat(np.diff(starts)), chances, terms) + jump, shares.sum())
        if any((each < 0).any() for each in (chances, jump, shares)) or not np.allclose(totals, 1, atol=1e-3):
            raise ValueError("the chances of the chains' prior do not add up to 1")
        return cls(starts, targets, listed, chances, jump, shares, untyped.landing, untyped.first, untyped.back)

    def arrays(self) -> dict[str, NDArray]:
        """What is stored: all that is not taken from the untyped prior."""
        return dict(zip(self._fields[:6], self, strict=False))

    def log_chance(self, terms: Ints, labels: Ints) -> float:
        """The log of the prior probability of one chain."""
        total, free, bound = math.log(float(self.first[terms[0]]) + 1e-300), 1.0, 0.0
        for t, (v, label, u) in enumerate(zip(terms, labels, terms[1:], strict=False)):
            row = slice(*self.starts[v : v + 2])
            listed = float(self.chances[row][(self.targets[row] == u) & (self.labels[row] == label)].sum())
            jump, back = float(self.jump[v]) * float(self.shares[label] * self.landing[u]), float(self.back[u])
            returned = bound if t and (u, label) == (terms[t - 1], labels[t - 1] ^ 1) else 0.0
            free, bound = free * (listed + jump * (1 - back)) + returned, free * jump * back
            scale = free + bound + 1e-300
            total, free, bound = total + math.log(scale), free / scale, bound / scale
        return total
