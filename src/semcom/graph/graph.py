"""A graph of named terms, whose links are unordered pairs without self-loops."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from semcom.errors import require
from semcom.graph.terms import Terms

Ints = NDArray[np.int64]
Floats = NDArray[np.floating[Any]]

MAX_TERMS = 2_000_000
MAX_PAIRS = 40_000_000


@dataclass(frozen=True, eq=False)
class Graph:
    """Build one with `load_graph` or `Graph.from_pairs`."""

    terms: Terms
    links: Ints
    """(links, 2): each link once, its smaller number first, in order."""
    features: sparse.csr_array | None = None
    """(terms, features)."""
    source: str = "the graph"
    """What messages call it."""
    duplicates: int = 0
    reversed_pairs: int = 0
    self_loops: int = 0

    @classmethod
    def from_pairs(
        cls, terms: Terms, pairs: ArrayLike, features: sparse.csr_array | None = None, source: str = "the graph"
    ) -> "Graph":
        """Take (pairs, 2) term numbers. Duplicates, reversed pairs and self-loops are counted and dropped."""
        pairs, count = np.asarray(pairs, np.int64).reshape(-1, 2), len(terms)
        check_size(source, count, len(pairs))
        require(((pairs >= 0) & (pairs < count)).all(), f"{source}: a link names a term that it does not have")
        proper = pairs[pairs[:, 0] != pairs[:, 1]]
        require(len(proper), f"{source}: holds no link between two different terms")
        directed = len(np.unique(proper @ [count, 1]))
        links = np.stack(np.divmod(np.unique(np.sort(proper, axis=1) @ [count, 1]), count), 1)
        dropped = len(proper) - directed, directed - len(links), len(pairs) - len(proper)
        return cls(terms, links, features, source, *dropped)

    def __len__(self) -> int:
        return len(self.terms)

    def __str__(self) -> str:
        features = "" if self.features is None else f", {self.features.shape[1]:,} features"
        return (
            f"{self.source}: {len(self):,} terms, {len(self.links):,} links{features}; dropped {self.duplicates:,} "
            f"duplicates, {self.reversed_pairs:,} reversed pairs and {self.self_loops:,} self-loops"
        )

    def keeping(self, links: Ints) -> "Graph":
        """The same terms and features with only `links`, which are rows of `self.links`."""
        return replace(self, links=links[np.lexsort(links.T[::-1])], duplicates=0, reversed_pairs=0, self_loops=0)

    @cached_property
    def adjacency(self) -> sparse.csr_array:
        return adjacency(self.links, len(self))

    @cached_property
    def degrees(self) -> Ints:
        return np.bincount(self.links.ravel(), minlength=len(self))

    def linked(self, pairs: Ints) -> NDArray[np.bool_]:
        """Whether each of (pairs, 2) is a link, in either order."""
        keys, wanted = self.links @ [len(self), 1], np.sort(pairs, axis=1) @ [len(self), 1]
        return keys[np.searchsorted(keys, wanted).clip(max=len(keys) - 1)] == wanted


def adjacency(links: Ints, count: int) -> sparse.csr_array:
    """The symmetric matrix with a 1 for each link, and sorted rows."""
    rows, columns = both_ways(links).astype(np.int32).T
    return sparse.csr_array((np.ones(len(rows), np.float32), (rows, columns)), shape=(count, count))


def both_ways(links: Ints) -> Ints:
    return np.concatenate([links, links[:, ::-1]])


def check_size(source: str, terms: int, pairs: int) -> None:
    require(terms <= MAX_TERMS, f"{source}: has over {MAX_TERMS:,} terms, the most that semcom takes")
    require(pairs <= MAX_PAIRS, f"{source}: lists over {MAX_PAIRS:,} pairs, the most that semcom takes")
