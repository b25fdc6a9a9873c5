"""A two-layer graph convolutional network (Kipf and Welling 2017) on sparse matrices."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn
from torch.nn.functional import embedding, embedding_bag


class _Sparse:
    """A fixed sparse matrix that multiplies tensors."""

    def __init__(self, matrix: sparse.csr_array) -> None:
        self._ways = [
            [torch.from_numpy(part) for part in (way.indices.astype(np.int64), way.indptr.astype(np.int64), way.data)]
            for way in (matrix.astype(np.float32).tocsr(), matrix.astype(np.float32).T.tocsr())
        ]

    def times(self, dense: Tensor, transposed: bool = False) -> Tensor:
        columns, starts, values = self._ways[transposed]
        return embedding_bag(
            columns,
            dense.detach().contiguous(),
            starts,
            mode="sum",
            per_sample_weights=values,
            include_last_offset=True,
        )

    def __matmul__(self, dense: Tensor) -> Tensor:
        return _Product.apply(self, dense)


class _Product(torch.autograd.Function):
    """Keeping the transpose makes the backward pass as cheap as the forward one."""

    @staticmethod
    def forward(context: Any, matrix: _Sparse, dense: Tensor) -> Tensor:
        context.matrix = matrix
        return matrix.times(dense)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[None, Tensor]:
        return None, context.matrix.times(gradients[0], transposed=True)


def renormalised(adjacency: sparse.csr_array) -> sparse.csr_array:
    """`D^-1/2 (A + I) D^-1/2`, where `D` holds the row sums of `A + I`."""
    looped = adjacency + sparse.eye_array(adjacency.shape[0])
    scale = sparse.diags_array(looped.sum(1) ** -0.5)
    return (scale @ looped @ scale).tocsr()


class GCN(nn.Module):
    """`Φ activation(Φ X W0) W1`. Without features `X` is the identity, so that each term learns its own input."""

    def __init__(
        self,
        adjacency: sparse.csr_array,
        features: sparse.csr_array | None,
        hidden: int,
        outputs: int,
        activation: Callable[[Tensor], Tensor],
    ) -> None:
        super().__init__()
        self._propagation, self._activation = _Sparse(renormalised(adjacency)), activation
        self._features = None if features is None else _Sparse(features / max(abs(features).max(), 1e-12))
        inputs = adjacency.shape[0] if features is None else features.shape[1]
        self.first = nn.Parameter(nn.init.xavier_uniform_(torch.empty(inputs, hidden)))
        self.second = nn.Linear(hidden, outputs, bias=False)

    def forward(self) -> Tensor:
        """(terms, outputs)."""
        inputs = self.first if self._features is None else self._features @ self.first
        return self._propagation @ self.second(self._activation(self._propagation @ inputs))


def dots(vectors: Tensor, firsts: Tensor, others: Tensor) -> Tensor:
    """The dot product of each of (batch,) terms with each of its (batch, samples) others."""
    return (embedding(firsts, vectors)[:, None] * embedding(others, vectors)).sum(-1)
