"""Whole lines that a burst may hold, and the choice among them by a second language model."""

import heapq
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from semcom.compiled import compiled
from semcom.text.lmmap import tuning
from semcom.text.lmmap.decoding.decision import Decision
from semcom.text.lmmap.interfaces import LineScorer, Vocabulary
from semcom.text.priors.ngram import NgramPrior, log_prior

_LIST_DEPTH_NATS = 21.0  # A line this much less likely than the best is not listed.
_TOO_SURE_TO_RESCORE, _TOO_LOST_TO_RESCORE = 0.99, 0.1  # The second model is slow, so it is asked only in between.
_LISTED_FOR_EACH_RESCORED = 25


class Line(NamedTuple):
    """A choice of tokens, and how likely it is to be right."""

    ids: NDArray[np.int32]
    """(tokens,)."""
    chances: NDArray[np.floating]
    """(tokens,): the probability that each is right."""
    confidence: float
    """That all are."""

    @classmethod
    def chosen(cls, decision: Decision) -> Line:
        """The search's own choice."""
        return cls(decision.ids, decision.posterior[:, 0], decision.confidence)

    @classmethod
    def joined(cls, parts: Sequence[Line]) -> Line:
        """Consecutive segments as one line."""
        ids, chances, confidences = zip(*parts, strict=True)
        return cls(np.concatenate(ids), np.concatenate(chances), float(np.prod(confidences)))


class Candidates(NamedTuple):
    """A list of lines."""

    lines: NDArray[np.int32]
    """(candidates, tokens)."""
    probability: NDArray[np.float64]
    """(candidates,). They sum to less than 1, since the line may be none of them."""


def list_candidates(prior: NgramPrior, decisions: Sequence[Decision], own: Line, most: int) -> Candidates:
    """`own`, and then up to `most` other lines of the likeliest tokens. Only `own` if those are hopeless.

    Lines are found as if slots were independent, and then weighed by the prior and the channel.
    """
    rivals, posterior, log_likelihoods = (
        np.concatenate([getattr(decision, name) for decision in decisions])
        for name in ("rivals", "posterior", "log_likelihoods")
    )
    slots, order = np.arange(len(rivals)), np.argsort(-posterior, 1, kind="stable")
    with np.errstate(divide="ignore"):
        costs = -np.log(np.take_along_axis(posterior, order, 1).astype(float))
    best_cost = costs[:, 0].sum()
    alone = Candidates(own.ids[None], np.array([max(own.confidence, 1e-100)]))
    if np.exp(-best_cost) * most < tuning.HOPELESS_LIST:
        return alone
    ranks, excess = cheapest(costs - costs[:, :1], most, _LIST_DEPTH_NATS)
    picks, independent = order[slots, ranks], np.exp(-best_cost - excess)
    if independent.sum() < tuning.HOPELESS_LIST:
        return alone
    lines = rivals[slots, picks]
    scores = log_likelihoods[slots, picks].sum(1)
    scores += log_priors(prior, lines, decisions[0].segment.starts, decisions[-1].segment.ends)
    shares = np.exp(scores - scores.max())
    shares *= (1 - tuning.PRIOR_FREE_SHARE) / shares.sum()
    shares += tuning.PRIOR_FREE_SHARE * independent / independent.sum()
    probability = shares * min(1.0, max(independent.sum(), own.confidence))
    is_own = (lines == own.ids).all(1)
    probability = np.append(max(alone.probability[0], probability[is_own].sum()), probability[~is_own])
    return Candidates(np.concatenate([alone.lines, lines[~is_own]]), probability / max(1.0, probability.sum()))


def rescore(prior: NgramPrior, decision: Decision, tokens: Vocabulary, second_opinion: LineScorer) -> Line:
    """A segment's likeliest tokens if the prior is the geometric mean of the n-gram and another model."""
    own, segment = Line.chosen(decision), decision.segment
    if own.confidence > _TOO_SURE_TO_RESCORE:
        return own
    listed = list_candidates(prior, [decision], own, _LISTED_FOR_EACH_RESCORED * tuning.RESCORED_LINES)
    top = np.argsort(-listed.probability, kind="stable")[: tuning.RESCORED_LINES]
    lines, before = listed.lines[top], listed.probability[top]
    if before.sum() < _TOO_LOST_TO_RESCORE:
        return own
    theirs = second_opinion([tokens.decode(line.tolist()) for line in lines])
    ours = log_priors(prior, lines, segment.starts, segment.ends)
    scores = np.log(before) + tuning.SECOND_OPINION_WEIGHT * (theirs - ours)
    after = before.sum() * np.exp(scores - np.logaddexp.reduce(scores))
    best = lines[after.argmax()]
    chances = (decision.posterior * (decision.rivals == best[:, None])).sum(1) + (after - before) @ (lines == best)
    return Line(best, chances.clip(0, 1), float(after.max()))


@compiled()
def log_priors(prior: NgramPrior, lines: NDArray[np.int32], starts: bool, ends: bool) -> NDArray[np.float64]:
    """`log_prior` of each of these lines, (lines, tokens)."""
    scores = np.empty(len(lines))
    for i in range(len(lines)):
        scores[i] = log_prior(prior, lines[i].copy(), starts, ends)
    return scores


def cheapest(costs: NDArray[np.float64], most: int, limit: float) -> tuple[NDArray[np.int8], NDArray[np.float64]]:
    """The `most` cheapest ways to take one entry of each row, as places, (ways, rows), and their costs up to `limit`.

    Each row of `costs` rises from 0.
    """
    return _best_first(costs, np.argsort(costs[:, 1], kind="stable"), most, limit)


@compiled()
def _best_first(
    costs: NDArray[np.float64], rows: NDArray[np.int64], most: int, limit: float
) -> tuple[NDArray[np.int8], NDArray[np.float64]]:
    """`cheapest`, given the `rows` in the order of their second entries.

    A way is an earlier way, its base, with one later row changed. It has three successors, none cheaper than itself:
    that row's next entry; the next row changed as well; and the next row changed instead. Each way is reached once.
    """
    places, totals, count = np.zeros((most, len(costs)), np.int8), np.zeros(most), 1
    heap = [(costs[rows[0], 1], 0, 0, 1)]  # The cost, the base, the index into `rows`, and the entry.
    while count < most and len(heap) and heap[0][0] < limit:
        total, base, i, entry = heapq.heappop(heap)
        for row in range(len(costs)):
            places[count, row] = places[base, row]
        places[count, rows[i]], totals[count] = entry, total
        if entry + 1 < costs.shape[1]:
            heapq.heappush(heap, (totals[base] + costs[rows[i], entry + 1], base, i, entry + 1))
        if i + 1 < len(rows):
            heapq.heappush(heap, (total + costs[rows[i + 1], 1], count, i + 1, 1))
            if entry == 1:
                heapq.heappush(heap, (totals[base] + costs[rows[i + 1], 1], base, i + 1, 1))
        count += 1
    return places[:count], totals[:count]
