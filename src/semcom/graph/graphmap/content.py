"""What the terms' own features say about a pair."""

import numpy as np
from scipy import sparse

from semcom.graph.graph import Floats, Ints

_DIMENSIONS = 256
_SMOOTHINGS = (1, 2, 4)
_CHUNK = 4096


def topics(features: sparse.csr_array, seed: int) -> Floats:
    """Each term's features as a short dense vector of length 1: their leading singular directions."""
    from sklearn.preprocessing import normalize
    from sklearn.utils.extmath import randomized_svd

    if features.nnz > 0.5 * np.prod(features.shape):  # Dense features are measurements: standardise them.
        dense = features.toarray()
        features = (dense - dense.mean(0)) / np.maximum(dense.std(0), 1e-12)
    elif (features.data == 1).all():  # Binary ones are words: weigh them by inverse document frequency.
        features = features * np.log1p(features.shape[0] / np.maximum(features.sum(0), 1))
    rows = normalize(features).astype(np.float32)
    left, values, _ = randomized_svd(rows, min(_DIMENSIONS, *rows.shape), n_iter=3, random_state=seed % 2**32)
    return _unit(left * values)


class Content:
    """Topics, as they are and averaged over wider and wider neighbourhoods."""

    def __init__(self, vectors: Floats, adjacency: sparse.csr_array) -> None:
        self._views = [vectors]
        scale = (np.diff(adjacency.indptr)[:, None] + 1).astype(np.float32) ** -0.5
        vectors = vectors - vectors.mean(0)
        for step in range(1, max(_SMOOTHINGS) + 1):
            vectors = scale * (adjacency @ (scale * vectors) + scale * vectors)
            if step in _SMOOTHINGS:
                self._views.append(_unit(vectors))

    def describe(self, pairs: Ints) -> Floats:
        """(pairs, columns): the cosine of every view of one term with every view of the other."""
        cosines = np.empty((len(pairs), len(self._views), len(self._views)), np.float32)
        for start in range(0, len(pairs), _CHUNK):
            firsts, seconds = (np.stack([view[end] for view in self._views], 1) for end in pairs[start:][:_CHUNK].T)
            cosines[start : start + _CHUNK] = np.einsum("pad,pbd->pab", firsts, seconds)
        return cosines.reshape(len(pairs), len(self._views) ** 2)


def _unit(vectors: Floats) -> Floats:
    return (vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)).astype(np.float32)
