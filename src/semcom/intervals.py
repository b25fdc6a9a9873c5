"""Scores with 95% intervals.

Every interval is a score interval, as Wilson's is for a share. It holds each value that the score takes when the
messages are reweighted, as long as Pearson's χ² test at 5% cannot tell the new weights from the observed ones:

    n Σ (q_i - p_i)² / p_i ≤ z²,  with q the observed shares and p the new weights.

This is empirical likelihood with Pearson's statistic (Baggerly, Biometrika 85, 1998). For scores of 0 or 1 it is
exactly Wilson's interval. Weight may also go to a best and a worst message that the sample does not hold, so a
run without a lost line still allows for the losses that a sample of its size could have missed.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import gammaincinv, stdtrit

from semcom.errors import require

Floats = NDArray[np.float64]
Score = Callable[[Floats], float]
"""A function of the columns' means."""

Z = 1.959964
"""The normal quantile that leaves 2.5% on each side."""
_FEW_EVENTS = 3.5  # Below this many events, Wilson's bound on the side of no events is replaced by Poisson's.
_LINEARISATIONS = 3  # A curved score is linearised again at each new bound.


class Estimate(NamedTuple):
    """A value and its 95% interval."""

    value: float
    low: float
    high: float

    @property
    def margin(self) -> float:
        """The larger side of the interval."""
        return max(self.value - self.low, self.high - self.value)

    def __str__(self) -> str:
        return f"{self.value:z.3f} ±{self.margin:.3f}"


class Tally:
    """A row of `columns` numbers for each message, from which scores and their intervals are found.

    Messages must be independent. Errors within one message need not be. Equal rows are stored once.

    >>> tally = Tally(2)
    >>> tally.add([[0, 8]] * 90 + [[3, 8]] * 10)  # Wrong terms, and terms.
    >>> print(tally.estimate(lambda mean: mean[0] / mean[1]))
    0.037 ±0.039
    """

    def __init__(self, columns: int) -> None:
        self.count = 0
        self._rows = [np.empty((0, columns))]
        self._repeats = [np.empty(0, np.int64)]

    def add(self, rows: ArrayLike) -> None:
        """Take in an array of shape (messages, columns)."""
        table = np.asarray(rows, float).reshape(-1, self._rows[0].shape[1])
        distinct, repeats = np.unique(table, axis=0, return_counts=True)
        self.count += len(table)
        self._rows.append(distinct)
        self._repeats.append(repeats)

    @property
    def mean(self) -> Floats:
        """The mean of each column."""
        require(self.count, "there are no messages to score")
        return np.concatenate(self._repeats) @ np.concatenate(self._rows) / self.count

    def estimate(self, score: Score, share: bool = True, unseen: ArrayLike | None = None) -> Estimate:
        """`score` of the columns' means, with its interval.

        `share` says that a message could score as little as 0 and as much as 1, even if none has.
        For another kind of score, such as a difference, pass False, and give as `unseen` the most extreme rows,
        of shape (any, columns), that a message could have.
        """
        mean = self.mean
        value = float(score(mean))
        if not (math.isfinite(value) and np.isfinite(mean).all()):
            return Estimate(value, value, value)  # A diverged training run reports this itself.
        rows, shares = np.concatenate(self._rows), np.concatenate(self._repeats) / self.count
        extremes = np.asarray(() if unseen is None else unseen, float).reshape(-1, len(mean))
        if share and unseen is None:
            score, rows, extremes = _with_both_ends(score, rows)
        variance = shares @ ((rows - shares @ rows) @ _gradient(score, shares @ rows)) ** 2 / self.count
        bounds = []
        for side, end in ((-1, 0), (1, 1)):
            bound = _bound(score, rows, shares, extremes, side, Z * Z / self.count)
            # A Poisson count's squared mean over its variance is the number of events.
            events = (end - value) ** 2 / variance if share and variance > 0 and 0 < bound < 1 else math.inf
            if 0 < value < 1 and events < _FEW_EVENTS:
                bound = _bound(score, rows, shares, extremes, side, _poisson_critical_value(float(events)) / self.count)
            bounds.append(bound)
        return Estimate(value, min(value, bounds[0]), max(value, bounds[1]))

    def ratio(self, above: int, below: int) -> Estimate:
        """The total of column `above` over that of column `below`."""
        return self.estimate(lambda mean: mean[above] / mean[below], share=False)


def mean_of(values: ArrayLike, ends: tuple[float, float] | None = None) -> Estimate:
    """The mean of one value a message. `ends` are the least and the most that a value can be, where that is known.

    >>> print(mean_of([1] * 7 + [0] * 33, ends=(0, 1)))
    0.175 ±0.144
    """
    tally = Tally(1)
    tally.add(values)
    return tally.estimate(lambda mean: mean[0], share=ends == (0, 1), unseen=ends)


def over_seeds(values: Sequence[float], ends: tuple[float, float] = (-math.inf, math.inf)) -> Estimate:
    """The mean of two or more runs with Student's interval, cut off at the `ends` of the score's range."""
    require(len(values) > 1, "an interval over seeds needs at least two of them")
    mean = float(np.mean(values))
    half = float(stdtrit(len(values) - 1, 0.975) * np.std(values, ddof=1)) / math.sqrt(len(values))
    return Estimate(mean, max(mean - half, ends[0]), min(mean + half, ends[1]))


def _with_both_ends(score: Score, rows: Floats) -> tuple[Score, Floats, Floats]:
    """Add two columns, which mark unseen messages of average size that score 0 and 1. Returns their rows last."""

    def mixed(mean: Floats) -> float:
        seen = 1 - mean[-2] - mean[-1]
        return seen * score(mean[:-2] / seen) + mean[-1]

    return mixed, np.pad(rows, ((0, 0), (0, 2))), np.eye(rows.shape[1] + 2)[-2:]


def _poisson_critical_value(events: float) -> float:
    """What takes the place of z² where so few events separate a share from its end that Wilson would cover only 84%.

    It gives Poisson's one-sided bound, as Brown, Cai and DasGupta propose (Statistical Science 16, 2001).
    """
    events = max(events, 1.0)
    least = float(gammaincinv(events, 0.05))
    return (events - least) ** 2 / least


def _gradient(score: Score, mean: Floats) -> Floats:
    """Central differences. A column whose mean is 0 is stepped upward only, since a count cannot be negative."""
    steps = 1e-7 * np.maximum(np.abs(mean), 1e-3)
    down = mean != 0
    rises = [score(mean + step) - score(mean - step * down) for step in np.diag(steps)]
    return np.array(rises) / (steps * (1 + down))


def _bound(score: Score, rows: Floats, shares: Floats, extremes: Floats, side: int, radius: float) -> float:
    """The highest (`side` 1) or lowest (-1) score of any weights whose χ² distance from `shares` is `radius`.

    The gradient only chooses the weights. The bound is always the true score under them, so a kink in the score,
    such as BLEU's brevity penalty has, cannot throw it off.
    """
    support, mean, found = np.vstack([rows, extremes]), shares @ rows, []
    if len(extremes) and not _gradient(score, mean).any():
        # BLEU without one matching trigram is flat at 0, so the search starts from the best unseen row instead.
        mean = max((mean + radius * extremes) / (1 + radius), key=lambda mixed: side * score(mixed))
    for _ in range(_LINEARISATIONS):
        mean = _best_weights(support @ (side * _gradient(score, mean)), shares, radius) @ support
        found.append(side * float(score(mean)))
    return side * max(found)


def _best_weights(gains: Floats, shares: Floats, radius: float) -> Floats:
    """The weights p that maximise Σ p gains, given Σ shares² / p ≤ 1 + radius. Gains past the shares are unseen rows.

    By Lagrange's method p_i = c shares_i / sqrt(λ - gains_i), for some λ at or above every gain. If λ can fall
    to the gain of an unseen row, that row takes the weight which is left.
    """
    from scipy.optimize import brentq  # Slow to import, and not needed to read or draw results.

    weights, seen = np.zeros(len(gains)), len(shares)
    # Gains are measured down from the highest, in units of their spread.
    below = (gains.max() - gains[:seen]) / (np.ptp(gains) or 1)

    def tilted(log_height: float) -> tuple[Floats, float]:
        """The weights for λ = the highest gain + exp(log_height), and by how much they overstep the radius."""
        roots = np.sqrt(below + math.exp(log_height))
        scaled = shares / roots * (shares @ roots) / (1 + radius)
        return scaled, float(scaled.sum() - 1)

    lowest, highest = -60.0, 30.0
    if tilted(lowest)[1] > 0:
        weights[:seen] = tilted(brentq(lambda height: tilted(height)[1], lowest, highest, xtol=1e-9))[0]
        return weights / weights.sum()
    weights[:seen] = tilted(lowest)[0]
    weights[gains.argmax()] += 1 - weights.sum()
    return weights
