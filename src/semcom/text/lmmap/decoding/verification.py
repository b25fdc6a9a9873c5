"""List decoding with the checksum, which is weighed softly against each candidate line."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from semcom.text.lmmap import tuning
from semcom.text.lmmap.code.framing import QUARTER_TURNS, checksum_turns
from semcom.text.lmmap.decoding.candidates import Candidates, Line, list_candidates
from semcom.text.lmmap.decoding.decision import Decision
from semcom.text.lmmap.decoding.search import JointSearch
from semcom.text.lmmap.estimation.statistics import ChannelEstimate

FALSE_PASS = 1e-3
"""The most often that a wrong line verifies, whatever the prior says."""
_TRIES = 2  # The search's own line, and then the list.
_VERIFIED_CONFIDENCE = 0.99
_LEAST_UNLISTED = 1e-6  # The probability that is always kept for the lines that are not listed.


def checksum_ratios(
    lines: NDArray[np.int32], tail: NDArray[np.complex64], estimate: ChannelEstimate
) -> NDArray[np.float64]:
    """log p(tail | the line's checksum) - log p(tail | a random checksum), for each of these lines.

    Args:
        lines: (lines, tokens).
        tail: The samples of the checksum, (receptions, symbols).
        estimate: Their channel.
    """
    scores = (2 * (estimate.h.conj() / estimate.noise) @ tail * QUARTER_TURNS.conj()[:, None]).real  # (4, symbols)
    scores -= np.logaddexp.reduce(scores) - np.log(len(QUARTER_TURNS))
    return scores[checksum_turns(lines), np.arange(tail.shape[1])].sum(1)


def verify(
    search: JointSearch, decisions: Sequence[Decision], own: Line, tail: NDArray[np.complex64]
) -> tuple[Line, bool]:
    """The line that the checksum's samples, (receptions, symbols), support, and whether it is verified.

    A wrong line's checksum is independent of the one that was sent, so its likelihood ratio has mean 1. Give the
    candidates shares that sum to 1 before looking at the tail. By Markov's inequality, share × ratio then passes x for
    some wrong line at most once in x bursts, and the bar is x = tries / `FALSE_PASS`.
    """
    estimate = decisions[-1].statistics.estimate()
    listed = Candidates(own.ids[None], np.array([max(own.confidence, 1e-100)]))
    posterior, verified = _weigh(listed, tail, estimate)
    if not verified:
        most = max(8, int(tuning.LISTED_TOKENS * search.effort / len(own.ids)))
        listed = list_candidates(search.prior, decisions, own, most)
        posterior, verified = _weigh(listed, tail, estimate)
    best = int(posterior.argmax()) if posterior.max() > 0.5 else 0  # The first is `own`, which has most words right.
    ids = listed.lines[best]
    if verified:
        return Line(ids, posterior @ (listed.lines == ids), float(posterior[best])), True
    # A token is right if the line is a listed one that has it, or one of the others, which the checksum cannot rank.
    rivals, chances = (np.concatenate([getattr(each, name) for each in decisions]) for name in ("rivals", "posterior"))
    has_token = listed.lines == ids
    unlisted = (chances * (rivals == ids[:, None])).sum(1) - listed.probability @ has_token
    unlisted = (unlisted / max(1 - listed.probability.sum(), _LEAST_UNLISTED)).clip(0, 1)
    return Line(ids, posterior @ has_token + (1 - posterior.sum()) * unlisted, float(posterior[best])), False


def _weigh(
    listed: Candidates, tail: NDArray[np.complex64], estimate: ChannelEstimate
) -> tuple[NDArray[np.float64], bool]:
    """Each candidate's probability after the checksum, and whether the likeliest is verified."""
    scores, covered = (
        np.log(listed.probability) + checksum_ratios(listed.lines, tail, estimate),
        listed.probability.sum(),
    )
    total = np.logaddexp(np.logaddexp.reduce(scores), np.log(max(1 - covered, _LEAST_UNLISTED)))
    posterior = np.exp(scores - total)
    passed = scores.max() - np.log(covered) > np.log(_TRIES / FALSE_PASS)
    return posterior, bool(passed and posterior.max() > _VERIFIED_CONFIDENCE)
