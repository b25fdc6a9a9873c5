"""What the Results view draws: the curves of the result files, each system in one style throughout."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from semcom.evaluation.curves import curves, place_of
from semcom.evaluation.results import read_results
from semcom.evaluation.rows import SCORE_LABELS, Result
from semcom.experiments import points
from semcom.files import read_json
from semcom.intervals import Estimate
from semcom.web.studies import STUDIES, Study

_AXES = {"snr": "SNR, Es/N0 (dB)", "energy": "Energy a word over N0 (dB)"}
_MODEM_AXIS = "Peak energy a message over N0 (dB)"
_COLOURS = (
    ("lm-map", "graph-map"),
    ("lm-exact", "tones", "isac"),
    ("lm-ldpc", "gae"),
    ("ti-gsc", "vgae"),
    ("deepsc", "datac"),
    ("huffman", "ggwave"),
    ("fixed",),
    ("",),
)
"""How the names start that get each of the page's colours. The last, grey, is for limits and all others."""


class _Sample(NamedTuple):
    """One point of one curve."""

    condition: str
    """The data and the channel, which all curves of a chart share."""
    name: str
    score: str
    x: float
    estimate: Estimate
    symbols_per_word: float | None = None


def results_view(folder: Path) -> dict[str, Any]:
    """Each study that has files in `folder`, as conditions, which hold curves, which hold each score's points.

    A point is `[x, value, low, high]`, with the ends of its 95% interval. `styles` gives each curve's name the
    number of a colour and that of a pattern of dashes and markers.
    """
    found = {study: list(_samples(study, folder)) for study in STUDIES}
    every = [sample for samples in found.values() for sample in samples]
    return {
        "studies": [_study(study, folder, samples) for study, samples in found.items() if samples],
        "styles": _styles(each.name for each in every),
        "scores": {each.score: SCORE_LABELS.get(each.score, each.score) for each in every},
    }


def _samples(study: Study, folder: Path) -> Iterator[_Sample]:
    read = {"sweep": _of_sweep, "points": _of_points, "modems": _of_modems}[study.layout]
    for path in sorted(folder.glob(study.files)):
        yield from read(study, path)


def _of_sweep(study: Study, path: Path) -> Iterator[_Sample]:
    conditions: dict[str, list[Result]] = defaultdict(list)
    for row in read_results(path):
        conditions[f"{row.data}; {row.channel}"].append(row)
    for condition, rows in conditions.items():
        for name, curve in curves(rows, study.x, "short").items():
            for row in curve:
                for score, estimate in row.scores.items():
                    yield _Sample(condition, name, score, place_of(row, study.x), estimate, row.symbols_per_word)


def _of_points(study: Study, path: Path) -> Iterator[_Sample]:
    """A file of points holds measures against many kinds of x, of which only the study's own is drawn."""
    for key, estimate, *_ in points.read_points(path):
        if key.measure == study.score and key.x is not None:
            yield _Sample(f"{path.stem}; {key.condition}", key.system, key.measure, key.x, estimate)


def _of_modems(study: Study, path: Path) -> Iterator[_Sample]:
    for row in read_json(path)["rows"]:
        estimate = Estimate(row["exact"], row["low"], row["high"])
        yield _Sample(row["channel"], row["modem"], "exact", row["energy_db"], estimate)


def _study(study: Study, folder: Path, samples: list[_Sample]) -> dict[str, Any]:
    conditions: dict[str, dict[str, Any]] = defaultdict(dict)
    for each in samples:
        first = bool(re.fullmatch(study.first, each.name))
        curve = conditions[each.condition].setdefault(
            each.name, {"name": each.name, "first": first, "symbols_per_word": each.symbols_per_word, "scores": {}}
        )
        curve["scores"].setdefault(each.score, []).append([round(each.x, 2), *each.estimate])
    return {
        "key": study.key,
        "title": study.title,
        "about": study.about,
        "files": [path.relative_to(folder.parent).as_posix() for path in sorted(folder.glob(study.files))],
        "score": study.score,
        "axis": _MODEM_AXIS if study.layout == "modems" else _AXES[study.x],
        "conditions": [{"name": name, "curves": list(found.values())} for name, found in conditions.items()],
    }


def _styles(names: Iterable[str]) -> dict[str, tuple[int, int]]:
    """Systems of a family share a colour, and no two names share both colour and pattern."""
    starts = [(start, colour) for colour, family in enumerate(_COLOURS) for start in family]
    family = {name: next(i for i, (start, _) in enumerate(starts) if name.startswith(start)) for name in names}
    styles, used = {}, Counter[int]()
    # The plainest names come first, and so get the plainest lines.
    for name in sorted(family, key=lambda name: (" " in name, family[name], len(name), name)):
        colour = starts[family[name]][1]
        styles[name] = colour, used[colour]
        used[colour] += 1
    return styles
