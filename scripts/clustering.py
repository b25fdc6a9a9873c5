"""Classes of tokens that stand in like places, by the exchange algorithm (Martin, Liermann and Ney 1998)."""

import numpy as np
from numba import njit
from scipy import sparse


def cluster(text, vocabulary, classes, seed):
    """A class for each token, chosen so that the bigram of classes makes `text`, an array of tokens, likely."""
    pairs = sparse.csr_array((np.ones(len(text) - 1, np.int64), (text[:-1], text[1:])), (vocabulary, vocabulary))
    pairs.setdiag(0)  # A token seldom follows itself, and without that case a move's gain is a plain sum.
    owner = np.random.default_rng(seed).integers(classes, size=vocabulary)
    ways = [(way.indptr, way.indices, way.data) for way in (pairs, pairs.T.tocsr())]
    member = sparse.csr_array((np.ones(vocabulary, np.int64), (np.arange(vocabulary), owner)), (vocabulary, classes))
    counts, order = (member.T @ pairs @ member).toarray(), np.argsort(-np.bincount(text, minlength=vocabulary))
    n_log_n = np.arange(len(text) + 1) * np.log(np.arange(len(text) + 1).clip(1))
    for _ in range(12):
        _exchange(owner, order, counts, *ways, n_log_n)
    return owner


@njit
def _exchange(owner, order, counts, following, preceding, n_log_n):
    """Move each token to the class that most raises Σ n log n of the pairs, less that of their rows and columns."""
    rows, columns = counts.sum(1), counts.sum(0)
    for token in order:
        after, before = _by_class(following, token, owner, len(counts)), _by_class(preceding, token, owner, len(counts))
        out, into = after.sum(), before.sum()
        if not out + into:
            continue
        counts[owner[token]] -= after
        counts[:, owner[token]] -= before
        rows[owner[token]] -= out
        columns[owner[token]] -= into
        gains = n_log_n[rows] - n_log_n[rows + out] + n_log_n[columns] - n_log_n[columns + into]
        for other in np.flatnonzero(after):
            gains += n_log_n[counts[:, other] + after[other]] - n_log_n[counts[:, other]]
        for other in np.flatnonzero(before):
            gains += n_log_n[counts[other] + before[other]] - n_log_n[counts[other]]
        for own in np.flatnonzero(after * before):  # The pair within one class gets both additions.
            n = counts[own, own]
            gains[own] += n_log_n[n + after[own] + before[own]] + n_log_n[n]
            gains[own] -= n_log_n[n + after[own]] + n_log_n[n + before[own]]
        owner[token] = gains.argmax()
        counts[owner[token]] += after
        counts[:, owner[token]] += before
        rows[owner[token]] += out
        columns[owner[token]] += into


@njit
def _by_class(way, token, owner, classes):
    starts, others, times = way
    sums = np.zeros(classes, np.int64)
    for i in range(starts[token], starts[token + 1]):
        sums[owner[others[i]]] += times[i]
    return sums
