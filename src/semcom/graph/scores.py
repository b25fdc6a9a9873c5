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
