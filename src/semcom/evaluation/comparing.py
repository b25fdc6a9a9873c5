"""Comparing systems message by message, and joining several runs of one system."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from semcom.errors import require
from semcom.evaluation.naming import with_side_information
from semcom.evaluation.outage import OUTAGE
from semcom.evaluation.rows import MESSAGE_COLUMNS, Result, Results
from semcom.intervals import Estimate, Floats, Score, Tally, over_seeds
from semcom.text.scores import corpus_scores, extreme_counts, line_counts

_FOLDER = re.compile(r" \(.*\)| #\d+$")
_NOT_SCORES = set(MESSAGE_COLUMNS) - {"symbols"}
_UNBOUNDED = ("wer", "rounds", "symbols", "throughput", "implicit_symbols", "saved_symbols")


def differences(results: Sequence[Result], against: str | None = None) -> Results:
    """Each system's scores minus those of the system named `against`, which is by default the first.

    The two met the same message in the same fade, so the interval is that of the paired differences. It is far
    narrower than their own two intervals suggest. The rows must come from `evaluate(..., per_message=True)`.

    >>> from semcom import evaluate
    >>> rows = evaluate(["fixed-cc", "huffman-cc"], ["ships at noon"] * 20, ["awgn"], [20], per_message=True)
    >>> (row,) = differences(rows)
    >>> row.system, str(row.scores["exact"])
    ('huffman-cc minus fixed-cc', '0.000 ±0.161')
    """
    rows = [row for row in results if not row.system.startswith(OUTAGE)]
    if len({(row.system, row.side_information) for row in rows}) > len({row.system for row in rows}):
        rows = [replace(row, system=with_side_information(row.system, row.side_information)) for row in rows]
    names = list(dict.fromkeys(row.system for row in rows))
    require(len(names) > 1, "differences need at least two systems")
    against = against or names[0]
    require(against in names, f"there is no system {against!r} to compare with, only {', '.join(names)}")
    found = Results()
    for row in rows:
        require(row.each, f"{row.system}: its messages were not kept; evaluate with per_message=True")
    for row in (row for row in rows if row.system != against):
        base = _partner(row, [other for other in rows if other.system == against])
        scores = {
            name: _difference(score, ours, theirs, extremes)
            for name, score, ours, theirs, extremes in _paired_scores(row, base)
        }
        found.append(replace(row, system=f"{row.system} minus {against}", scores=scores, each=None))
    return found


def _partner(row: Result, others: Sequence[Result]) -> Result:
    """The row of the other system that met the same messages and fades, at the same SNR or energy a word."""
    alike = [other for other in others if (other.channel, other.seed) == (row.channel, row.seed)]
    alike = [other for other in alike if _column(other, "message") == _column(row, "message")]
    alike = [other for other in alike if _column(other, "sent") == _column(row, "sent")]
    level = [o for o in alike if o.snr_db == row.snr_db] or [o for o in alike if o.energy_db == row.energy_db]
    require(
        len(level) == 1,
        f"{row.system}, {row.channel}, {row.snr_db:g} dB: {others[0].system} has {len(level) or 'no'} rows "
        "with the same messages, channel, seed and SNR or energy, and a paired difference needs one",
    )
    return level[0]


def _column(row: Result, name: str) -> list:
    return (row.each or {})[name]


def _paired_scores(first: Result, second: Result) -> Iterator[tuple[str, Score, Floats, Floats, Floats]]:
    """For each score that both have: its formula, both systems' counts for it, and the most extreme counts."""
    pair = (first, second)
    words = np.array(_column(first, "words"), float)
    counts = [
        np.array([line_counts(*line) for line in zip(_column(row, "sent"), _column(row, "received"), strict=True)])
        for row in pair
        if "bleu4" in row.scores
    ]
    corpus = corpus_scores(counts[0].mean(0)) if len(counts) == 2 else {}
    for name in (name for name in first.scores if name in second.scores):
        if name in corpus:
            yield name, corpus[name], counts[0], counts[1], extreme_counts(counts[0].mean(0))
        elif name == "throughput":
            ours, theirs = (np.column_stack([words * _column(r, "delivered"), _column(r, "symbols")]) for r in pair)
            size = ours[:, 1].mean()
            yield name, lambda mean: mean[0] / mean[1], ours, theirs, np.array([[0, size], [words.mean(), size]])
        elif all(name in (row.each or {}) for row in pair) and name not in _NOT_SCORES:
            # The term error rate weighs a message by its terms. Every other score weighs all messages alike.
            weights = words if name == "ter" else np.ones(len(words))
            ours, theirs = (np.column_stack([weights * _column(row, name), weights]) for row in pair)
            ends = _ends(name, first, second)
            extremes = np.array([[end * weights.mean(), weights.mean()] for end in ends]).reshape(-1, 2)
            yield name, lambda mean: mean[0] / mean[1], ours, theirs, extremes


def _ends(name: str, first: Result, second: Result) -> list[float]:
    """The least and the most that a message of average size can score, where that is known."""
    if name in ("rounds", "symbols") and first.max_rounds:
        once = np.sum(_column(first, name)) / np.sum(_column(first, "rounds"))
        return [once, once * first.max_rounds]
    return [0, 1] if _is_share(name, [*_column(first, name), *_column(second, name)]) else []


def _difference(score: Score, ours: Floats, theirs: Floats, extremes: Floats) -> Estimate:
    """For scores of 0 or 1 this gives Tango's interval for paired shares (Statistics in Medicine 17, 1998)."""
    width = ours.shape[1]
    tally = Tally(2 * width)
    tally.add(np.hstack([ours, theirs]))
    unseen = [np.r_[one, other] for one in extremes for other in extremes]
    return tally.estimate(lambda mean: score(mean[:width]) - score(mean[width:]), share=False, unseen=unseen)


def pool(results: Sequence[Result]) -> Results:
    """Join the rows that differ only in their seed or their trained folder into their mean, with a band.

    The band is Student's interval over the runs. All runs may have met the same messages, and then their spread says
    nothing of the choice of messages, so the band is never narrower than the runs' own intervals are on average.
    """
    groups: dict[tuple, list[Result]] = defaultdict(list)
    for row in results:
        kind = (_FOLDER.sub("", row.system), row.side_information, row.channel, row.data, row.max_rounds)
        groups[kind].append(row)
    pooled = Results()
    for (name, *_), rows in groups.items():
        # Runs at equal energy a word differ in their SNR if their rates differ at all.
        by_energy = len({row.energy_db for row in rows}) < len({row.snr_db for row in rows})
        points: dict[float, list[Result]] = defaultdict(list)
        for row in rows:
            points[row.energy_db if by_energy else row.snr_db].append(row)
        lone = name.startswith(OUTAGE) or all(len(runs) == 1 for runs in points.values())
        pooled += [runs[0] if lone else _mean(name, runs, by_energy) for runs in points.values()]
    require(any(row.runs for row in pooled), "no two rows differ only in their seed or folder, so none can be pooled")
    return pooled


def _mean(name: str, runs: Sequence[Result], by_energy: bool) -> Result:
    first = runs[0]
    place = f"{name}, {first.channel}, {first.snr_db:g} dB"
    require(len(runs) > 1, f"{place}: has one run where other points have several; measure each run at every point")
    require(not any(row.runs for row in runs), f"{place}: is pooled already")
    require(all(runs.count(row) == 1 for row in runs), f"{place}: one run is given twice")
    rates = [row.symbols_per_word for row in runs]
    require(
        max(rates) <= 1.1 * min(rates) or first.max_rounds,
        f"{place}: the runs spend {min(rates):.2f} to {max(rates):.2f} symbols a {first.unit}, so are not alike",
    )
    scores = {}
    for score in (score for score in first.scores if all(score in row.scores for row in runs)):
        values, lows, highs = np.array([row.scores[score] for row in runs]).T
        most = 1 if _is_share(score, highs) else math.inf
        band = over_seeds(values.tolist(), (0 if lows.min() >= 0 and " minus " not in name else -math.inf, most))
        scores[score] = Estimate(band.value, min(band.low, float(lows.mean())), max(band.high, float(highs.mean())))
    ratios = [row.papr_db for row in runs if row.papr_db is not None]
    rate = float(np.mean(rates))
    return replace(
        first,
        system=name,
        snr_db=first.energy_db - 10 * math.log10(rate) if by_energy else first.snr_db,
        messages=sum(row.messages for row in runs),
        refused=sum(row.refused for row in runs),
        symbols_per_word=rate,
        scores=scores,
        papr_db=float(np.mean(ratios)) if ratios else None,
        codebook=None,
        training_lines=sum(row.training_lines or 0 for row in runs),
        runs=len(runs),
        each=None,
    )


def _is_share(name: str, values: Sequence[float] | Floats) -> bool:
    return name not in _UNBOUNDED and 0 <= min(values) <= max(values) <= 1
