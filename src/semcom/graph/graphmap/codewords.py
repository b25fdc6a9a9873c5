"""BPSK codewords that keep far apart the terms that the rule cannot tell apart."""

import numpy as np
from scipy import sparse
from scipy.special import ndtr

from semcom.compiled import compiled
from semcom.graph.codebook import random_words
from semcom.graph.graph import Floats, Ints
from semcom.graph.prior import Prior
from semcom.graph.splits import WALK_TERMS
from semcom.graph.terms import bits_for

_DESIGN_SNR = 10 ** (2 / 10)
"""Es/N0, linear, at which the bound is lowered: the protocol's 2 dB."""
_CONTEXTS, _RIVALS = 48, 64
"""The likeliest successors of a term that are looked at, and the most rivals that a term keeps."""
_TRIALS_A_TERM, _MOST_TRIALS = 1500, 40_000_000
"""The search's length: the words offered to each term, and to all terms together."""
_CHUNK = 2000


def design_words(prior: Prior, seed: int) -> Ints:
    """A distinct word of `bits_for(terms)` bits for each term, by local search on a bound on the term error rate.

    The bound is `sum over v, u of rivalry[v, u] Q(sqrt(2 d Es/N0))`, where `d` is their words' Hamming distance.
    """
    count = len(prior.first)
    rivals, bits = _rivalry(prior), bits_for(count)
    distances = np.bitwise_count(np.arange(1 << bits))
    confusion = ndtr(-np.sqrt(2 * _DESIGN_SNR * distances.astype(float))).astype(np.float32)
    words, generator = random_words(count, seed), np.random.default_rng([seed, 3])
    owners = np.full(1 << bits, -1)
    owners[words] = np.arange(count)
    for _ in range(min(_TRIALS_A_TERM, _MOST_TRIALS // count)):
        offers = generator.integers(1 << bits, size=count)
        _trade(
            rivals.indptr.astype(np.int64),
            rivals.indices.astype(np.int32),
            rivals.data,
            confusion,
            words,
            owners,
            offers,
        )
    return words


def _rivalry(prior: Prior) -> sparse.csr_array:
    """How much two terms stand in the same contexts: the Bhattacharyya weight of mistaking one for the other.

    With `B[u, w] = sum over v of sqrt(P(v, u) P(v, w))`, each of a walk's two ends adds `B`. Each inner term has a
    context on both sides, and adds `B² / sqrt(P(u) P(w))`.
    """
    roots = _strongest(sparse.diags_array(prior.first) @ prior.steps(), _CONTEXTS).sqrt()
    arriving, scale, blocks = roots.T.tocsr(), prior.first**-0.5, []
    for start in range(0, len(scale), _CHUNK):
        overlap = (arriving[start : start + _CHUNK] @ roots).tocoo()
        rows, columns = overlap.row + start, overlap.col
        inner = (WALK_TERMS - 2) * overlap.data**2 * scale[rows] * scale[columns]
        overlap.data = (2 * overlap.data + inner) * (rows != columns)
        blocks.append(_strongest(overlap.tocsr(), _RIVALS))
    rivals = sparse.vstack(blocks, format="csr")
    return rivals.maximum(rivals.T).astype(np.float32)


def _strongest(matrix: sparse.csr_array, most: int) -> sparse.csr_array:
    """Keep the largest `most` entries of each row."""
    for row in np.flatnonzero(np.diff(matrix.indptr) > most):
        values = matrix.data[matrix.indptr[row] : matrix.indptr[row + 1]]
        values[np.argpartition(values, -most)[:-most]] = 0
    matrix.eliminate_zeros()
    return matrix


@compiled(fastmath=True)
def _trade(
    starts: Ints, rivals: Ints, weights: Floats, confusion: Floats, words: Ints, owners: Ints, offers: Ints
) -> None:
    """Offer each term a word. It takes it, in exchange for its own if that has an owner, where the bound falls."""
    for term, offered in enumerate(offers):
        own, other, change = words[term], owners[offered], 0.0
        for mover, partner, old, new in ((term, other, own, offered), (other, term, offered, own)):
            if mover >= 0:
                for at in range(starts[mover], starts[mover + 1]):
                    if rivals[at] != partner:
                        word = words[rivals[at]]
                        change += weights[at] * (confusion[word ^ new] - confusion[word ^ old])
        if change < 0:
            words[term], owners[offered], owners[own] = offered, term, other
            if other >= 0:
                words[other] = own
