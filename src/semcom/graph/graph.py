"""A graph of named terms: unordered links without self-loops and, where they have relations, directed facts."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from semcom.errors import require
from semcom.graph.terms import UNSEEN, Terms

Ints = NDArray[np.int64]
Floats = NDArray[np.floating[Any]]

MAX_TERMS = 2_000_000
MAX_PAIRS = 40_000_000


@dataclass(frozen=True, eq=False)
class Graph:
    """Build one with `load_graph`, `Graph.from_pairs` or `Graph.from_facts`.

    >>> print(Graph.from_facts(Terms(["oak", "tree"]), Terms(["is_a"]), [(0, 0, 1), (0, 0, 1)]))
    the graph: 2 terms, 1 links, 1 facts of 1 relations; dropped 1 duplicates and 0 self-loops
    """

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
    relations: Terms = field(default_factory=lambda: Terms([]))
    """The relations' names. An untyped graph has none."""
    facts: Ints = field(default_factory=lambda: np.empty((0, 3), np.int64))
    """(facts, 3): head, relation and tail, each fact once, in order. The ends of each are also among `links`."""

    @classmethod
    def from_pairs(
        cls, terms: Terms, pairs: ArrayLike, features: sparse.csr_array | None = None, source: str = "the graph"
    ) -> Graph:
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

    @classmethod
    def from_facts(
        cls,
        terms: Terms,
        relations: Terms,
        triples: ArrayLike,
        features: sparse.csr_array | None = None,
        source: str = "the graph",
    ) -> Graph:
        """Take (triples, 3) numbers of head, relation and tail. One whose relation is `UNSEEN` is only a link."""
        triples = np.asarray(triples, np.int64).reshape(-1, 3)
        graph = cls.from_pairs(terms, triples[:, ::2], features, source)
        known = (triples[:, 1] >= UNSEEN) & (triples[:, 1] < len(relations))
        require(known.all(), f"{source}: a fact names a relation that it does not have")
        proper = triples[triples[:, 0] != triples[:, 2]]
        distinct = distinct_rows(proper)
        facts = distinct[distinct[:, 1] != UNSEEN]
        if not len(facts):
            return graph
        return replace(
            graph, duplicates=len(proper) - len(distinct), reversed_pairs=0, relations=relations, facts=facts
        )

    def __len__(self) -> int:
        return len(self.terms)

    def __str__(self) -> str:
        features = "" if self.features is None else f", {self.features.shape[1]:,} features"
        facts = f", {len(self.facts):,} facts of {len(self.relations):,} relations" if len(self.facts) else ""
        reversed_pairs = "" if facts else f", {self.reversed_pairs:,} reversed pairs"
        return (
            f"{self.source}: {len(self):,} terms, {len(self.links):,} links{facts}{features}; "
            f"dropped {self.duplicates:,} duplicates{reversed_pairs} and {self.self_loops:,} self-loops"
        )

    def keeping(self, links: Ints) -> Graph:
        """The same terms and features with only `links`, which are rows of `self.links`, and the facts along them."""
        kept = replace(self, links=links[np.lexsort(links.T[::-1])], duplicates=0, reversed_pairs=0, self_loops=0)
        return replace(kept, facts=self.facts[kept.linked(self.facts[:, ::2])])

    @cached_property
    def adjacency(self) -> sparse.csr_array:
        """(terms, terms): 1 for each link, in both directions."""
        return adjacency(self.links, len(self))

    @cached_property
    def degrees(self) -> Ints:
        """(terms,): the links of each."""
        return np.bincount(self.links.ravel(), minlength=len(self))

    def linked(self, pairs: Ints) -> NDArray[np.bool_]:
        """Whether each of (pairs, 2) is a link, in either order."""
        places = np.array([len(self), 1], np.int64)
        return among(np.sort(pairs, axis=1) @ places, self.links @ places)


def adjacency(links: Ints, count: int) -> sparse.csr_array:
    """The symmetric matrix with a 1 for each link, and sorted rows."""
    rows, columns = both_ways(links).astype(np.int32).T
    return sparse.csr_array((np.ones(len(rows), np.float32), (rows, columns)), shape=(count, count))


def both_ways(links: Ints) -> Ints:
    """(2 × links, 2): each link, and then each turned round."""
    return np.concatenate([links, links[:, ::-1]])


def among(wanted: Ints, keys: Ints) -> NDArray[np.bool_]:
    """Whether each of `wanted` is one of the sorted `keys`."""
    if not len(keys):
        return np.zeros(wanted.shape, bool)
    return keys[np.searchsorted(keys, wanted).clip(max=len(keys) - 1)] == wanted


def distinct_rows(rows: Ints) -> Ints:
    """Each row once, in order. This is `np.unique(rows, axis=0)`, which is several times slower."""
    rows = rows[np.lexsort(rows.T[::-1])]
    return rows[np.diff(rows, axis=0, prepend=rows[:1] - 1).any(1)]


def check_size(source: str, terms: int, pairs: int) -> None:
    """Refuse a graph that is over the limits."""
    require(terms <= MAX_TERMS, f"{source}: has over {MAX_TERMS:,} terms, the most that semcom takes")
    require(pairs <= MAX_PAIRS, f"{source}: lists over {MAX_PAIRS:,} pairs, the most that semcom takes")
