"""Measurements that are not a plain sweep, and their file."""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from semcom.errors import SemcomError
from semcom.files import read_json, replacing, require_version
from semcom.intervals import Estimate, mean_of, over_seeds

FORMAT = "semcom-points"
VERSION = 1


class Key(NamedTuple):
    """What was measured."""

    measure: str
    system: str
    condition: str = ""
    x: float | None = None
    """The place on a curve: an iteration, an SNR or a share."""


class Point(NamedTuple):
    """One measurement with its 95% interval."""

    key: Key
    estimate: Estimate
    samples: int
    """Links, messages or terms, over all seeds."""
    seeds: int


class SeedMeans:
    """Collects one value a seed for each key. The interval is Student's, over the seeds."""

    def __init__(self) -> None:
        self._values: dict[Key, list[tuple[float, int]]] = defaultdict(list)

    def add(self, key: Key, value: float, samples: int) -> None:
        """Take in one seed's value, which was measured on so many samples."""
        self._values[key].append((value, samples))

    def points(self) -> list[Point]:
        """The mean for each key, which needs two seeds or more."""
        points = []
        for key, rows in self._values.items():
            values, samples = [value for value, _ in rows], sum(samples for _, samples in rows)
            is_share = 0 <= min(values) <= max(values) <= 1
            estimate = over_seeds(values, (0, 1)) if is_share else over_seeds(values)
            if set(values) in ({0}, {1}) and samples:  # Seeds that all score 0, or all 1, have no spread to go by.
                estimate = mean_of(np.full(samples, values[0]), (0, 1))
            points.append(Point(key, estimate, samples, len(rows)))
        return points


def write_points(path: Path, data: str, points: Iterable[Point]) -> None:
    """Write JSON with one point a line."""
    rows = (
        key._asdict()
        | {name: float(f"{value:.5g}") for name, value in estimate._asdict().items()}
        | {"samples": samples, "seeds": seeds}
        for key, estimate, samples, seeds in points
    )
    head = json.dumps({"format": FORMAT, "version": VERSION, "data": data}).removesuffix("}")
    lines = ",\n".join(json.dumps(row, allow_nan=False) for row in rows)
    with replacing(path) as draft:
        draft.write_text(f'{head}, "points": [\n{lines}\n]}}\n', "utf-8")


def read_points(path: Path) -> list[Point]:
    """Read what `write_points` wrote."""
    match read_json(path):
        case {"format": str(found), "version": version, "points": list(rows)} if found == FORMAT:
            require_version(path, version, VERSION)
            return [_point(row, f"{path}, point {number}") for number, row in enumerate(rows, 1)]
    raise SemcomError(f"{path}: not a result file of `semcom reproduce`")


def _point(row: dict, place: str) -> Point:
    try:
        x = None if row["x"] is None else float(row["x"])
        key = Key(str(row["measure"]), str(row["system"]), str(row["condition"]), x)
        return Point(
            key, Estimate(*(float(row[name]) for name in Estimate._fields)), int(row["samples"]), int(row["seeds"])
        )
    except (KeyError, TypeError, ValueError, OverflowError) as error:
        raise SemcomError(f"{place}: a field is missing or is not a number ({error})") from None


def curve(points: Sequence[Point], measure: str, system: str, condition: str = "") -> list[tuple[float, Estimate]]:
    """The places and estimates of one curve, in order."""
    return sorted(
        (key.x, estimate)
        for key, estimate, *_ in points
        if key[:3] == (measure, system, condition) and key.x is not None
    )
