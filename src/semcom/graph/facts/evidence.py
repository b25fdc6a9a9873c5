"""What a typed graph says about a fact, as a row of numbers."""

from collections.abc import Iterator

import numpy as np
import torch
from scipy import sparse

from semcom.graph.facts.embedding import Embedding
from semcom.graph.facts.mining import PathRules
from semcom.graph.facts.paths import LONGEST, Arcs, as_arcs, fact_keys
from semcom.graph.facts.reasoning import BEST, PATHS, path_evidence
from semcom.graph.graph import Floats, Ints, among

PROFILE_RELATIONS = 12
"""A term is described by how many facts it has of each of the commonest relations, in each direction."""
FACT_COLUMNS = 1 + 5 * LONGEST + 2 + 8
"""The first columns are about the fact: a guess, its paths, its embedding, and its terms' facts of that relation."""

_CHUNK = 1 << 13
_FAINTEST = 1e-4
"""Confidences are compared by their logarithms down to about this."""


class FactEvidence:
    """Describes facts by path rules, by an embedding, and by what other facts their two terms have.

    Args:
        facts: (facts, 3), the known ones, in order.
        arcs: The same as arcs.
        rules: Mined from those.
        embedding: Learned from them. It sets the numbers of terms and of relations.
        common: The relations of a term's profile.
    """

    def __init__(self, facts: Ints, arcs: Arcs, rules: PathRules, embedding: Embedding, common: Ints) -> None:
        self.facts, self.arcs, self.rules, self.embedding, self.common = facts, arcs, rules, embedding, common
        self.terms, self.relations = len(embedding.terms), len(embedding.relations)
        self._keys = fact_keys(facts, self.terms, self.relations)
        (sources, labels, targets), ones = as_arcs(facts).T, np.ones(2 * len(facts), np.float32)
        self.counts = sparse.csr_array((ones, (sources, labels)), shape=(self.terms, 2 * self.relations))
        """(terms, labels): how many arcs with each label leave each term."""
        neighbours = sparse.csr_array((ones, (sources, targets)), shape=(self.terms, self.terms))
        degrees = np.diff(arcs.starts)
        own = np.log1p(np.column_stack([degrees, self.counts[:, np.append(2 * common, 2 * common + 1)].toarray()]))
        around = neighbours @ own / np.maximum(degrees, 1)[:, None]
        self._profiles = np.column_stack([own, around, degrees == 0, np.linalg.norm(embedding.terms, axis=1)]).astype(
            np.float32
        )

    def knows(self, facts: Ints) -> np.ndarray:
        """Whether each of (facts, 3) is a known fact."""
        return among(fact_keys(facts, self.terms, self.relations), self._keys)

    def describe(self, facts: Ints) -> Floats:
        """(facts, columns) for (facts, 3). The first column is a guess at the log odds, from the rules alone."""
        return self._describe(facts, self._from_nearer_end(facts))

    def in_chunks(self, facts: Ints) -> Iterator[tuple[Ints, Floats]]:
        """The same a few at a time, each chunk with its row numbers. Facts that share a term stay together."""
        wanted = self._from_nearer_end(facts)
        order = np.argsort(wanted[:, 0], kind="stable")
        for start in range(0, len(order), _CHUNK):
            rows = order[start : start + _CHUNK]
            yield rows, self._describe(facts[rows], wanted[rows])

    def _from_nearer_end(self, facts: Ints) -> Ints:
        """Each fact as an arc from the end that more of `facts` share. Either end gives the same evidence."""
        uses = np.bincount(facts[:, ::2].ravel(), minlength=self.terms)
        return as_arcs(facts)[np.arange(len(facts)) + len(facts) * (uses[facts[:, 2]] > uses[facts[:, 0]])]

    def _describe(self, facts: Ints, wanted: Ints) -> Floats:
        paths, (heads, relations, tails) = torch.from_numpy(path_evidence(self.arcs, self.rules, wanted)), facts.T
        guess = (paths[:, BEST].sum(1, keepdim=True) + _FAINTEST).log()
        paths[:, PATHS] *= _FAINTEST
        places = np.stack([heads, heads, tails, tails], 1).ravel(), (2 * relations[:, None] + [0, 1, 0, 1]).ravel()
        counts = self.counts[places].reshape(-1, 4) if len(facts) else np.empty((0, 4), np.float32)
        columns = [
            guess.numpy(),
            paths.flatten(1).div_(_FAINTEST).log1p_().numpy(),
            self.embedding.describe(facts),
            np.log1p(counts),
            counts == 0,
            self._profiles[heads],
            self._profiles[tails],
        ]
        return np.hstack(columns)
