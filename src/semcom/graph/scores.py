"""How well a rule finds held-out links, and how many terms of a message arrive."""

import zlib
from collections.abc import Callable, Sequence

import numpy as np
from numpy.random import Generator
from scipy.stats import rankdata

from semcom.graph.graph import Floats, Graph, Ints
from semcom.graph.splits import non_links
from semcom.graph.terms import UNSEEN, split_terms
from semcom.intervals import Estimate, Tally

Score = Callable[[Ints], Floats]
RIVALS = 100
"""The non-links `(v, w)` among which a link `(v, u)` is ranked for Hits@10 and MRR."""


def accuracy(links: Floats, others: Floats, generator: Generator) -> float:
    """Rank the scores of as many links as non-links, break ties at random, and call the top half links."""
    scores = np.concatenate([links, others])
    top = np.lexsort((generator.random(len(scores)), -scores))[: len(links)]
    return float(np.mean(top < len(links)))


def auc(links: Floats, others: Floats) -> float:
    """The chance that a link outscores a non-link. A tie counts half."""
    ranks = rankdata(np.concatenate([links, others]))[: len(links)]
    return float((ranks.mean() - (len(links) + 1) / 2) / len(others))


def link_scores(score: Score, whole: Graph, held_out: Ints, seed: int | Generator) -> dict[str, float]:
    """Accuracy, AUC, Hits@10 and MRR of `score` on (links, 2) links of `whole` that its training did not see.

    The non-links are drawn from `seed`. A number is mixed with a hash of `held_out`, so that validation and test
    links meet independent non-links under one seed.
    """
    identity = zlib.crc32(np.ascontiguousarray(held_out, "<i8").tobytes())
    generator = seed if isinstance(seed, Generator) else np.random.default_rng([seed, 5, identity])
    rivals = score(non_links(whole, held_out[:, 0].repeat(RIVALS), generator)).reshape(-1, RIVALS)
    links = score(held_out)
    ranks = 1 + (rivals > links[:, None]).sum(1) + generator.integers((rivals == links[:, None]).sum(1) + 1)
    return {
        "accuracy": accuracy(links, rivals[:, 0], generator),
        "auc": auc(links, rivals[:, 0]),
        "hits_at_10": float(np.mean(ranks <= 10)),
        "mrr": float(np.mean(1 / ranks)),
    }


def filtered_ranks(score: Score, held_out: Ints, true: Ints, terms: int) -> Floats:
    """(facts, 2): the rank of each held-out fact among all heads, and among all tails (Bordes et al. 2013).

    Other `true` facts are left out of a ranking, and ties take their mean rank. MRR is the mean of 1 / rank.

    Args:
        score: From (any, 3) numbers of head, relation and tail to one score each.
        held_out, true: (facts, 3). The second should hold every fact that is known to be true.
        terms: The terms to rank are numbered from 0 to below this.

    >>> filtered_ranks(lambda facts: facts[:, 2] // 2, np.array([[0, 0, 2]]), np.array([[0, 0, 4]]), terms=5).tolist()
    [[3.0, 1.5]]
    """
    ranks = np.empty((len(held_out), 2))
    for side, (asked, given) in enumerate([(0, 2), (2, 0)]):
        questions, places = np.unique(held_out[:, [given, 1]], axis=0, return_inverse=True)
        for number, (term, relation) in enumerate(questions):
            facts = np.full((terms, 3), relation)
            facts[:, given], facts[:, asked] = term, np.arange(terms)
            scores, rows = score(facts), np.flatnonzero(places.ravel() == number)
            others = np.append(true[(true[:, given] == term) & (true[:, 1] == relation), asked], held_out[rows, asked])
            rivals, own = np.delete(scores, others), scores[held_out[rows, asked], None]
            ranks[rows, side] = 1 + (rivals > own).sum(1) + (rivals == own).sum(1) / 2
    return ranks


def common_neighbours(graph: Graph) -> Score:
    """The baseline that counts the neighbours that two terms share."""

    def score(pairs: Ints) -> Floats:
        counts = graph.adjacency[pairs[:, 0]].multiply(graph.adjacency[pairs[:, 1]]).sum(1)
        return np.where((pairs == UNSEEN).any(1), 0, counts)

    return score


class TermScores:
    r"""The term error rate (`ter`) and exact delivery, for a sweep. The interval allows for errors that come in runs.

    >>> scores = TermScores()
    >>> scores.add(["oak\t\telm"], ["oak\toak"])
    {'ter': [0.5], 'exact': [0.0]}
    >>> scores.estimates()["ter"].value
    0.5
    """

    def __init__(self) -> None:
        self._tally = Tally(3)

    def add(self, references: Sequence[str], outputs: Sequence[str]) -> dict[str, list[float]]:
        """Score each output against the message that was sent, position by position. Returns each one's scores."""
        rows = []
        for wanted, got in zip(map(split_terms, references), map(split_terms, outputs), strict=True):
            right = sum(a == b for a, b in zip(wanted, got, strict=False))
            rows.append([len(wanted) - right, len(wanted), wanted == got])
        self._tally.add(rows)
        return {"ter": [wrong / max(terms, 1) for wrong, terms, _ in rows], "exact": [float(row[2]) for row in rows]}

    def estimates(self) -> dict[str, Estimate]:
        """`ter` and `exact` over all messages so far."""
        return {
            "ter": self._tally.estimate(lambda mean: mean[0] / mean[1]),
            "exact": self._tally.estimate(lambda mean: mean[2]),
        }
