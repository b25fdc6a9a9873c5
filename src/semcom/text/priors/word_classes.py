"""A class-based n-gram (Brown et al. 1992), which generalises where a small corpus has not seen the very words.

    P(token | history) = P(its class | the classes of the history) × P(token | its class)

Probabilities are whole multiples of 2^-31, so that sums of them are the same on every machine.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from semcom.compiled import compiled
from semcom.text.priors.ngram import NgramPrior, add_next_probabilities

ONE_BITS = 31
_STRIDE = 16  # Sums over the tokens are tabulated this far apart.


class WordClasses(NamedTuple):
    ngram: NgramPrior
    """Over classes. The line's end is the last class, and the only token in it."""
    owner: NDArray[np.int64]
    """(tokens,): each one's class."""
    within: NDArray[np.int64]
    """(tokens,): each one's probability given its class."""
    earlier: NDArray[np.uint32]
    """(rows, classes): the sum of `within` over the tokens of each class that come before `row × _STRIDE`."""


def word_classes(ngram: NgramPrior, owner: NDArray[np.integer], counts: NDArray[np.integer]) -> WordClasses:
    """The tables, from each token's class and a count in proportion to its frequency."""
    owner, totals = owner.astype(np.int64), np.zeros(len(ngram.frequency), np.int64)
    np.add.at(totals, owner, counts)
    within = (counts.astype(np.int64) << ONE_BITS) // totals[owner]
    sums = np.zeros((len(owner) // _STRIDE + 2, len(totals)), np.int64)
    np.add.at(sums, (np.arange(len(owner)) // _STRIDE + 1, owner), within)
    return WordClasses(ngram, owner, within, sums.cumsum(0).astype(np.uint32))


@compiled()
def class_probabilities(classes: WordClasses, node: int) -> NDArray[np.uint32]:
    """Of each class, in the state `node` of the n-gram over classes."""
    sums = np.zeros(len(classes.ngram.frequency))
    add_next_probabilities(classes.ngram, node, float(1 << ONE_BITS), sums)
    return sums.astype(np.uint32)


@compiled(inline="always")
def probability_before(classes: WordClasses, probabilities: NDArray[np.uint32], token: int) -> int:
    """Of all tokens before `token`, given `class_probabilities`."""
    row, total = token // _STRIDE, np.int64(0)
    for c in range(len(probabilities)):
        total += np.int64(probabilities[c]) * np.int64(classes.earlier[row, c])
    for other in range(row * _STRIDE, token):
        total += np.int64(probabilities[classes.owner[other]]) * classes.within[other]
    return int(total >> ONE_BITS)
