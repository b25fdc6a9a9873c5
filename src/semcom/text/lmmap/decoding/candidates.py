"""Whole lines that a burst may hold, and the choice among them by a checksum or a second language model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from semcom.text.lmmap.code.framing import checksum
from semcom.text.lmmap.decoding.decision import Decision
from semcom.text.lmmap.decoding.search import JointSearch
from semcom.text.lmmap.estimation.statistics import ChannelEstimate
from semcom.text.priors.ngram import NgramPrior, log_prior
from semcom.text.tokens import Tokens

FALSE_PASS = 1e-3
"""The most often that a wrong line verifies, whatever the prior says."""
_CHECKED_TOKENS = 20_000  # The checksum is tried on as many lines as hold this many tokens, times the effort.
_VARIED_SLOTS = 64  # Candidates differ only in this many slots, the most doubtful.
_RESCORED, _SECOND_WEIGHT = 16, 0.5

LineScorer = Callable[[Sequence[str]], NDArray[np.float64]]
"""Gives the natural log of each line's probability."""


class Line(NamedTuple):
    ids: NDArray[np.int32]
    chances: NDArray[np.floating]
    """That each token is right."""
    confidence: float
    """That all are."""

    @classmethod
    def chosen(cls, decisions: Sequence[Decision]) -> "Line":
        """The search's own choice."""
        ids = np.concatenate([decision.rivals[:, 0] for decision in decisions])
        chances = np.concatenate([decision.posterior[:, 0] for decision in decisions])
        return cls(ids, chances, float(np.prod([decision.confidence for decision in decisions])))


@dataclass(frozen=True)
class Candidates:
    lines: NDArray[np.int32]
    """(candidates, tokens), likeliest first."""
    probability: NDArray[np.float64]
    """They sum to less than 1, since the line may be none of them."""

    def reweighed(self, log_ratios: NDArray[np.float64]) -> "Candidates":
        """After evidence that favours each by this much over a line that is not listed."""
        scores = np.append(np.log(self.probability) + log_ratios, np.log(max(1 - self.probability.sum(), 1e-6)))
        probability = np.exp(np.maximum(scores - np.logaddexp.reduce(scores), -700))[:-1]
        order = np.argsort(-probability, kind="stable")
        return Candidates(self.lines[order], probability[order])


def verify(
    search: JointSearch, decisions: Sequence[Decision], own: Line, tail: NDArray[np.complex64]
) -> tuple[Line, bool]:
    """The line that the received checksum, (receptions, symbols), supports, and whether it is verified."""
    for most in (1, max(8, int(_CHECKED_TOKENS * search.effort / len(own.ids)))):
        listed, verified = _apply_checksum(
            _list(search.prior, decisions, own, most), tail, decisions[-1].statistics.estimate()
        )
        if verified:
            break
    if listed.probability[0] > 0.5:
        best = listed.lines[0]
        return Line(best, listed.probability @ (listed.lines == best), float(listed.probability[0])), verified
    return own._replace(confidence=float(listed.probability[(listed.lines == own.ids).all(1)].sum())), False


def rescore(prior: NgramPrior, decision: Decision, own: Line, tokens: Tokens, second_opinion: LineScorer) -> Line:
    """The likeliest line if the prior is the geometric mean of ours and another.

    The other is slow, so it is asked only where the line is in doubt and a short list may well hold it.
    """
    if own.confidence > 0.99:
        return own
    listed = _list(prior, [decision], own, 25 * _RESCORED)
    lines, before = listed.lines[:_RESCORED], listed.probability[:_RESCORED]
    if before.sum() < 0.1:
        return own
    theirs = second_opinion([tokens.decode(line.tolist()) for line in lines])
    scores = np.log(before) + _SECOND_WEIGHT * (theirs - [log_prior(prior, line, True, True) for line in lines])
    after = before.sum() * np.exp(scores - np.logaddexp.reduce(scores))
    best = lines[after.argmax()]
    chances = (decision.posterior * (decision.rivals == best[:, None])).sum(1) + (after - before) @ (lines == best)
    return Line(best, chances.clip(0, 1), float(after.max()))


def _list(prior: NgramPrior, decisions: Sequence[Decision], own: Line, most: int) -> Candidates:
    """Up to `most` lines with the likeliest tokens, weighed by the prior and the channel."""
    rivals, posterior, fit = (
        np.concatenate([getattr(decision, name) for decision in decisions]) for name in ("rivals", "posterior", "fit")
    )
    likeliest, top = posterior.argmax(1), posterior.max(1)
    varied, fixed = np.split(np.argsort(top, kind="stable"), [_VARIED_SLOTS])
    picks, chances = likeliest[None], np.prod(top[fixed], keepdims=True, dtype=float).clip(1e-200)
    for t in varied[posterior[varied, 1] > 0]:
        joint = np.outer(chances, posterior[t]).ravel()
        kept = np.argsort(-joint, kind="stable")[: min(most, (joint > 1e-9 * joint.max()).sum())]
        picks, chances = picks[kept // rivals.shape[1]], np.maximum(joint[kept], 1e-300)
        picks[:, t] = kept % rivals.shape[1]
    slots = np.arange(len(rivals))
    lines = rivals[slots, picks]
    scores = fit[slots, picks].sum(1) + [log_prior(prior, line, True, True) for line in lines]
    order = np.argsort(-scores, kind="stable")
    shares = np.exp(np.maximum(scores[order] - np.logaddexp.reduce(scores), -50))
    covered = min(1.0, max(chances.sum(), own.confidence))
    return Candidates(lines[order], shares * max(covered, 1e-100))


def _apply_checksum(
    candidates: Candidates, tail: NDArray[np.complex64], estimate: ChannelEstimate
) -> tuple[Candidates, bool]:
    """Weigh the candidates by the received checksum, and say if the best one is verified.

    The checksum of a wrong line is independent of the one that was sent, so its likelihood ratio against a random
    one has mean 1. By Markov's inequality, some wrong line's share × ratio passes x at most once in x bursts.
    The bar is twice 1 / FALSE_PASS, since `verify` tries twice.
    """
    matched = 2 * (estimate.h.conj() / estimate.noise) @ tail
    random = (np.logaddexp.reduce([matched.real, -matched.real, matched.imag, -matched.imag]) - np.log(4)).sum()
    ratios = (np.array([checksum(line) for line in candidates.lines]).conj() @ matched).real - random
    shares = candidates.probability / candidates.probability.sum()
    weighed = candidates.reweighed(ratios)
    passed = (np.log(shares) + ratios).max() > np.log(2 / FALSE_PASS)
    return weighed, bool(passed and weighed.probability[0] > 0.99)
