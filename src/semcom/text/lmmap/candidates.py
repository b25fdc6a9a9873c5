"""Whole lines that a burst may hold, and the checksum's choice among them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from semcom.text.lmmap.decision import Decision
from semcom.text.lmmap.estimates import Guess
from semcom.text.lmmap.framing import checksum
from semcom.text.lmmap.prior import Prior, log_prior

FALSE_PASS = 1e-3
"""The most often that a wrong line verifies, whatever the prior says."""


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


def list_candidates(prior: Prior, decisions: Sequence[Decision], most: int) -> Candidates:
    """Up to `most` lines with the likeliest tokens, weighed by the prior and the channel."""
    rivals, posterior, fit = (
        np.concatenate([getattr(decision, name) for decision in decisions]) for name in ("rivals", "posterior", "fit")
    )
    picks, chances = np.zeros((1, len(rivals)), np.uint8), np.ones(1)
    for t in np.flatnonzero(posterior[:, 1]):
        joint = np.outer(chances, posterior[t]).ravel()
        kept = np.argsort(-joint, kind="stable")[: min(most, (joint > 1e-9 * joint.max()).sum())]
        picks, chances = picks[kept // rivals.shape[1]], np.maximum(joint[kept], 1e-300)
        picks[:, t] = kept % rivals.shape[1]
    slots = np.arange(len(rivals))
    lines = rivals[slots, picks]
    scores = fit[slots, picks].sum(1) + [log_prior(prior, line, True, True) for line in lines]
    order = np.argsort(-scores, kind="stable")
    shares = np.exp(np.maximum(scores[order] - np.logaddexp.reduce(scores), -50))
    covered = min(1.0, max(chances.sum(), float(np.prod([decision.confidence for decision in decisions]))))
    return Candidates(lines[order], shares * max(covered, 1e-100))


def apply_checksum(candidates: Candidates, tail: NDArray[np.complex64], guess: Guess) -> tuple[Candidates, bool]:
    """Weigh the candidates by the received checksum, (receptions, symbols), and say if the best one is verified.

    The checksum of a wrong line is independent of the one that was sent, so its likelihood ratio against a random
    one has mean 1. By Markov's inequality, some wrong line's share × ratio passes 1 / FALSE_PASS at most that often.
    """
    matched = 2 * (guess.h.conj() / guess.noise) @ tail
    random = (np.logaddexp.reduce([matched.real, -matched.real, matched.imag, -matched.imag]) - np.log(4)).sum()
    ratios = (np.array([checksum(line) for line in candidates.lines]).conj() @ matched).real - random
    shares = candidates.probability / candidates.probability.sum()
    weighed = candidates.reweighed(ratios)
    passed = (np.log(shares) + ratios).max() > -np.log(FALSE_PASS)
    return weighed, bool(passed and weighed.probability[0] > 0.99)
