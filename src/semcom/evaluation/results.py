"""Result files: JSON and CSV, which are read back, and LaTeX."""

import csv
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import MISSING, fields, replace
from pathlib import Path
from typing import Any, get_args

from semcom.errors import SemcomError, require
from semcom.evaluation.latex import latex_table
from semcom.evaluation.rows import ENDS, SCORE_LABELS, Result, Results
from semcom.files import read_json, read_lines, replacing, require_version, write_json
from semcom.intervals import Estimate
from semcom.tables import read_named

FORMAT = "semcom-results"
MESSAGES_FORMAT = "semcom-message-results"
VERSION = 1
DATA_ENDINGS = (".json", ".csv")
ENDINGS = (".tex", *DATA_ENDINGS)

_FORMULA = re.compile(r"'*[=+\-@\t\r]")


def ending_of(path: Path, allowed: Sequence[str] = ENDINGS) -> str:
    """The ending of a result file's name, in lower case, which must be one of those allowed."""
    choices = f"{', '.join(allowed[:-1])} or {allowed[-1]}"
    require(path.suffix.lower() in allowed, f"{path}: a result file's name must end in {choices}")
    return path.suffix.lower()


def write_results(results: Sequence[Result], path: str | Path, scores: Sequence[str] | None = None) -> None:
    """Write JSON, CSV or a LaTeX table, by the name's ending: .json, .csv or .tex.

    `scores` names the scores to write, in their order. The default is all of them.
    """
    if scores is not None:
        known = {name for row in results for name in row.scores}
        require(scores and known.issuperset(scores), f"scores must be a list of some of {', '.join(sorted(known))}")
        results = [replace(row, scores={n: row.scores[n] for n in scores if n in row.scores}) for row in results]
    if ending_of(path := Path(path)) == ".tex":
        with replacing(path) as draft:
            draft.write_text(latex_table(results), "utf-8")
    else:
        _write(path, FORMAT, Results(results).flat())


def write_messages(results: Sequence[Result], path: str | Path) -> None:
    """Write what became of each message, as JSON or CSV. It needs `evaluate(..., per_message=True)`."""
    _write(Path(path), MESSAGES_FORMAT, Results(results).flat_messages())


def _write(path: Path, kind: str, rows: Sequence[Mapping[str, Any]]) -> None:
    if ending_of(path, DATA_ENDINGS) == ".json":
        write_json(path, {"format": kind, "version": VERSION, "rows": rows})
        return
    with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        names, writer = list({name: None for row in rows for name in row}), csv.writer(file)
        writer.writerow([*map(_as_text, names), "version"])
        writer.writerows([*(_as_text(row.get(name)) for name in names), VERSION] for row in rows)


def _as_text(value: Any) -> Any:
    """A leading apostrophe stops a spreadsheet from running text as a formula."""
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def _from_text(cell: str) -> str:
    return cell.removeprefix("'") if _FORMULA.match(cell) else cell


def read_results(path: str | Path) -> Results:
    """Read the JSON or CSV that `write_results` wrote, also after a spreadsheet has saved it again."""
    path = Path(path)
    rows = _csv_rows(path) if ending_of(path, DATA_ENDINGS) == ".csv" else _json_rows(path)
    require(rows, f"{path}: holds no results")
    return Results(_result(row, f"{path}, {place}") for place, row in rows.items())


def _json_rows(path: Path) -> dict[str, Mapping[str, Any]]:
    match read_json(path):
        case {"format": str(found), "version": version, "rows": list(rows)} if found == FORMAT:
            require_version(path, version, VERSION)
            require(all(isinstance(row, dict) for row in rows), f"{path}: each row must be an object")
            return {f"row {number}": row for number, row in enumerate(rows, 1)}
    raise SemcomError(f"{path}: not a result file of `semcom eval`")


def _csv_rows(path: Path) -> dict[str, Mapping[str, Any]]:
    if not (found := read_named(read_lines(path), "snr_db", str(path))):
        raise SemcomError(f"{path}: no header with the column snr_db")
    written = [_from_text(name) for name in found[0]]
    # Column names are read in any case, but a user's own score, such as chrF, keeps its capitals.
    own = {name.removesuffix("_low") for name in written if name.endswith("_low")}
    kept = {name + end for name in own if name.lower() not in SCORE_LABELS for end in ENDS}
    header = [name if name in kept else name.lower() for name in written]
    rows: dict[str, Mapping[str, Any]] = {}
    for line, cells in found[1]:
        row = {name: _from_text(cell.strip()) for name, cell in zip(header, cells, strict=False) if cell.strip()}
        require_version(path, int(_number(row.get("version", VERSION), f"{path}, line {line}: version")), VERSION)
        rows[f"line {line}"] = row
    return rows


def _result(row: Mapping[str, Any], place: str) -> Result:
    def cell(name: str, kind: Any = float) -> Any:
        require(row.get(name) is not None, f"{place}: {name} is missing")
        return str(row[name]) if kind is str else kind(_number(row[name], f"{place}: {name}", whole=kind is int))

    names = [name.removesuffix("_low") for name in row if name.endswith("_low")]
    require(names, f"{place}: has no scores")
    values = {
        each.name: cell(each.name, each.type if each.default is MISSING else get_args(each.type)[0])
        for each in fields(Result)
        if each.name not in ("scores", "each") and (each.default is MISSING or row.get(each.name) is not None)
    }
    require(values["symbols_per_word"] > 0, f"{place}: symbols_per_word must be above 0")
    return Result(**values, scores={name: Estimate(*(cell(name + end) for end in ENDS)) for name in names})


def _number(value: Any, place: str, whole: bool = False) -> float:
    try:  # Only counts reach a thousand, so elsewhere a comma can only be a decimal mark.
        number = int(str(value).removesuffix(".0")) if whole else float(str(value).replace(",", "."))
    except ValueError, TypeError:
        number = math.nan
    require(math.isfinite(number), f"{place} is {value!r}, not a {'whole ' if whole else ''}number")
    return number
