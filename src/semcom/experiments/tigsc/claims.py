"""The paper's claims as paired comparisons: both systems meet the same sentence in the same fade."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from semcom.experiments.points import Key, Point
from semcom.experiments.tigsc.models import ABLATIONS, Curve, learned, lm_ldpc, lm_map, unprepared
from semcom.experiments.tigsc.study import SNRS, Study
from semcom.intervals import Tally
from semcom.link.channels.block_fading import CHANNELS, FADING

AGAINST = " against "
"""Between the two systems' labels in the name of a comparison."""
_MEASURES: dict[str, Callable[[NDArray[np.float64]], float]] = {
    "difference": lambda mean: mean[0] - mean[1],
    "gain": lambda mean: mean[0] / max(mean[1], 1e-9) - 1,
    # The share of time that estimation may take before the second system is no better than the first.
    "break-even": lambda mean: 1 - mean[0] / max(mean[1], 1e-9),
}


class Comparison(NamedTuple):
    """The `difference`, `gain` or `break-even` of the first system's score against the second's."""

    measure: str
    first: Curve
    second: Curve
    score: str = "bleu1"


def comparisons() -> Iterator[Comparison]:
    """Those of claims.json."""
    for channel in FADING:
        jot, blind = learned("jot", channel), learned("blind", channel)
        yield Comparison("gain", jot, blind)
        yield Comparison("gain", learned("jot", channel, 2), learned("blind", channel, 2))
        yield Comparison("gain", jot, unprepared(channel))
        yield Comparison("gain", learned("csi", channel), blind)
        yield Comparison("break-even", jot, learned("csi", channel))
        for rival in [*(learned(name, channel) for name in [*ABLATIONS, "pilots"]), learned("jot", channel, 2)]:
            yield Comparison("difference", rival, jot)
        yield Comparison("difference", learned("blind", channel, 2), blind)
    for channel in CHANNELS:
        yield Comparison("difference", learned("aot", channel), learned("jot", channel))
        for score in ("bleu1", "exact"):
            yield Comparison("difference", lm_ldpc(channel), lm_map(channel), score)


def compare(study: Study, comparison: Comparison) -> Iterator[Point]:
    """A point for each SNR, and one with no SNR for the mean over them."""
    measure, first, second, score = comparison
    pairs = torch.stack([study.each(first, score), study.each(second, score)], -1).numpy()
    for snr_db, rows in [*zip(SNRS, pairs, strict=True), (None, pairs.mean(0))]:
        tally = Tally(2)
        tally.add(rows)
        key = Key(f"{score} {measure}", first.full_label + AGAINST + second.full_label, first.channel, snr_db)
        yield Point(key, tally.estimate(_MEASURES[measure], share=False, unseen=[[0, 1], [1, 0]]), len(rows), 1)
