"""Following a gain that changes within a burst.

A segment is first read as if the gain held still. If what was read shows a trend, or the phase seems to wander,
it is read again along a smooth path of gains. The reading with the most evidence wins, and a path pays for its freedom.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from semcom.link.system import DOUBT
from semcom.text.lmmap.decoding.decision import Decision, decide
from semcom.text.lmmap.decoding.search import JointSearch
from semcom.text.lmmap.estimation.phase_scan import PhaseScan
from semcom.text.lmmap.estimation.statistics import MIN_NOISE, ChannelEstimate, Segment, SufficientStatistics

_SPANS = np.array([1e9, 1500, 500, 200, 80, 30])
"""In symbols: how far apart gains are still alike. The first is a gain that holds still."""
_STILL_NATS = 2.0  # The prior's lean toward that one.
_TREND_NATS, _CLEAR_TREND_NATS = 4.0, 9.0
_MOST_ROUNDS, _SETTLED_NATS = 6, 1.5
_SURELY_SIGNAL_NATS = 15.0
_OUTLIER = 2.5


class _Path(NamedTuple):
    gains: NDArray[np.complex128]
    """(receptions, 1 + slots)."""
    start: ChannelEstimate
    cost: float
    """In nats, beyond that of a still gain."""


class Tracker:
    def __init__(self, search: JointSearch, starts_word: NDArray[np.bool_]) -> None:
        self._search, self._starts_word = search, starts_word
        self._scan = PhaseScan(search.prior.frequency[:-1], search.codebook)

    def read(self, segment: Segment) -> Decision:
        """The best reading. Its `statistics` is of the channel at the segment's end."""
        best = still = decide(self._search, segment, self._starts_word)
        for path in self._first_paths(segment, still) if segment.true_csi is None else ():
            moving = self._follow(segment, path)
            if self._worth(segment, moving) > max(self._worth(segment, best) + _STILL_NATS, _SURELY_SIGNAL_NATS):
                best = moving
                if best.confidence > DOUBT and _trust(segment, best).min() == 1:
                    break
        return best

    def _worth(self, segment: Segment, decision: Decision) -> float:
        """The evidence with the prior asked, so that any two readings compare."""
        if not decision.clear:
            return decision.evidence
        ids = decision.rivals[:, 0].copy()
        prior = max(self._search.log_prior(ids, segment, uniform_prior) for uniform_prior in (False, True))
        return decision.evidence + len(ids) * np.log(len(self._search.codebook.codewords)) + prior

    def _first_paths(self, segment: Segment, still: Decision) -> Iterator[_Path]:
        if trending := _trend(segment, still) > (_CLEAR_TREND_NATS if still.clear else _TREND_NATS):
            yield _smooth(segment, still)
        if (still.confidence < DOUBT or trending) and len(segment.folded) == 1 and (found := self._scan(segment)):
            phases, snr = found
            start = ChannelEstimate(np.array([np.sqrt(snr / (1 + snr))], complex), np.array([1 / (1 + snr)]))
            yield _Path(np.append(phases[0], phases)[None], start, np.inf)

    def _follow(self, segment: Segment, path: _Path) -> Decision:
        """Read along the path, and fit the path to what was read, in turn."""
        readings: list[Decision] = []
        worths: list[float] = []
        for _ in range(_MOST_ROUNDS):
            reading = decide(self._search, segment.along(path.gains, path.start), self._starts_word)
            at_end = reading.statistics.through(1 / path.gains[:, -1])
            readings.append(replace(reading, statistics=at_end, evidence=reading.evidence - path.cost))
            worths.append(self._worth(segment, readings[-1]))
            if len(worths) > 1 and worths[-1] < worths[-2] + _SETTLED_NATS:
                break
            if np.isfinite(path.cost) and reading.confidence > 0.999 and _trust(segment, reading).min() == 1:
                break
            path = _smooth(segment, reading)
        return readings[int(np.argmax(worths))]


def slot_statistics(segment: Segment, reading: Decision) -> tuple[NDArray[np.float64], SufficientStatistics]:
    """The time of `before` and of each slot, and their sums, (receptions, 1 + slots), if the reading is right."""
    before, (codewords, energies) = segment.before, reading.soft_symbols
    correlation = np.column_stack([before.correlation, (segment.folded * codewords.conj()).sum(2)])
    received, sent = np.column_stack([before.received, segment.power]), np.append(before.sent.mean(), energies)
    times = np.append(-before.symbols / 2, np.cumsum(segment.slots) - segment.slots / 2)
    return times, SufficientStatistics(correlation, received, sent, before.symbols + int(segment.slots.sum()))


def _trust(segment: Segment, reading: Decision) -> NDArray[np.float64]:
    """For each slot, 1, or less if its codeword fits far worse than the others do, even at a gain of its own.

    Such a token is likely wrong, and chosen to suit the path. As a witness it would hold the path where it is.
    """
    _, sums = slot_statistics(segment, reading)
    left = (sums.received - np.abs(sums.correlation) ** 2 / sums.sent).sum(0)[1:] / np.maximum(segment.slots - 1, 1)
    usual = _OUTLIER * max(float(np.median(left)), MIN_NOISE)
    return (usual / np.maximum(left, usual)) ** 4


def _trend(segment: Segment, still: Decision) -> float:
    """The nats that a slope and a bend in the gain would add. If it holds still, about 2."""
    times, (correlation, _, sent, _) = slot_statistics(segment, still)
    slope = times - sent @ times / sent.sum()
    squares = slope * slope
    bend = squares - sent @ squares / sent.sum() - slope * (sent @ (squares * slope) / (sent @ squares))
    gained = sum(np.abs(correlation @ shape) ** 2 / (sent @ (shape * shape) + 1e-9) for shape in (slope, bend))
    return float((gained / still.statistics.estimate().noise).sum())


def _smooth(segment: Segment, reading: Decision) -> _Path:
    """For each reception, the mean of a Gaussian process, with the span and the steady turn that fit best."""
    times, sums = slot_statistics(segment, reading)
    trust = np.append(1, _trust(segment, reading))
    apart, root = times[:, None] - times, np.sqrt(trust * sums.sent)
    kernels = np.exp(-0.5 * (apart / _SPANS[:, None, None]) ** 2)
    variances, bases = np.linalg.eigh(root[:, None] * kernels * root)
    variances, gains, cost = variances.clip(0), np.empty_like(sums.correlation), 0.0
    for r, (correlation, noise) in enumerate(
        zip(trust * sums.correlation, reading.statistics.estimate().noise, strict=True)
    ):
        level = max(float((np.abs(correlation / root) ** 2).sum() / (root @ root)), MIN_NOISE)
        turned = np.exp(1j * np.outer([0, _turn(times, correlation)], times))  # (turns, times)
        parts = np.einsum("ft,stk->fsk", correlation * turned.conj() / root, bases)
        ratio = level * variances / noise
        kept = ratio / (1 + ratio)
        evidence = (kept * np.abs(parts) ** 2).sum(2) / noise - np.log1p(ratio).sum(1)
        evidence[1] -= _STILL_NATS + 1
        turn, span = np.unravel_index(evidence.argmax(), evidence.shape)
        gains[r] = bases[span] @ (kept[span] * parts[turn, span]) / root * turned[turn]
        size = (kept[span] * (1 - kept[span]) * np.abs(parts[turn, span]) ** 2).sum() / noise
        cost += size + np.log1p(ratio[span]).sum() + turn * (_STILL_NATS + 1) - 1 - np.log1p(ratio[0]).sum()
    gains[gains == 0] = MIN_NOISE
    misfits = sums.misfit(gains).sum(1)
    return _Path(
        gains, ChannelEstimate(np.ones(len(gains), complex), np.maximum(misfits / sums.symbols, MIN_NOISE)), cost
    )


def _turn(times: NDArray[np.float64], correlation: NDArray[np.complex128]) -> float:
    """The steady turn, in radians a symbol, that lines the slots up best."""
    rough = np.angle(np.vdot(correlation[:-1], correlation[1:])) / np.diff(times).mean()
    turns = rough + np.linspace(-6, 6, 49) / (times[-1] - times[0])
    return float(turns[np.abs(np.exp(-1j * np.outer(turns, times)) @ correlation).argmax()])
