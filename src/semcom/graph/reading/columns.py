"""Telling a table's header from its data, and its terms from its other columns."""

import re
from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

from semcom.errors import SemcomError, require
from semcom.graph.options import GraphOptions

_NUMBER = re.compile(r"[-+]?(\d+([.,]\d*)*|[.,]\d+)([eE][-+]?\d+)?")
_ENDS = [
    ("source", "target"),
    ("source", "destination"),
    ("src", "dst"),
    ("src", "dest"),
    ("src", "tgt"),
    ("from", "to"),
    ("head", "tail"),
    ("subject", "object"),
    ("parent", "child"),
    ("start", "end"),
]
_FILLER = re.compile(r"node|vertex|term|entity|name|id|[\W_]")
_NUMBERED = re.compile(r"(.*?)[\s_.-]*([1a])|(u)")


class Row(NamedTuple):
    line: int
    cells: list[str]


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


def header_columns(row: Row, options: GraphOptions) -> tuple[int, int] | None:
    """Where `row` has the names that the user gave for the terms' columns, or else well-known ones."""
    names = [cell.casefold() for cell in row.cells]
    if options.columns and not all(column.isdecimal() for column in options.columns):
        pairs = [(options.columns[0].casefold(), options.columns[1].casefold())]
    else:
        names, pairs = [_FILLER.sub("", name) for name in names], _ENDS
    return next(((names.index(a), names.index(b)) for a, b in pairs if a in names and b in names), None)


def _twin_columns(row: Row) -> tuple[int, int] | None:
    """Where `row` has names such as `node1` and `node2`, `Person A` and `Person B`, or `u` and `v`."""
    names = [cell.casefold() for cell in row.cells]
    for first, name in enumerate(names):
        if _NUMBERED.fullmatch(name) and not is_number(name):
            twin = name[:-1] + chr(ord(name[-1]) + 1)
            if twin in names:
                return first, names.index(twin)
    return None


def looks_like_header(first: Row, body: Sequence[Row], options: GraphOptions, name: str) -> bool:
    body = [row for row in body if row.cells != first.cells]
    below = {cell for row in body for cell in row.cells}
    if columns := header_columns(first, options):
        repeated = [first.cells[column] for column in columns if first.cells[column] in below]
        require(
            options.columns or not repeated,
            f"{name}, line {first.line}: looks like a header, but {''.join(repeated[:1])!r} also stands below it; "
            "pass --header yes or --header no",
        )
        return True
    if not body or below.issuperset(first.cells[:2]):
        return False
    for column, cell in enumerate(first.cells):
        cells = [row.cells[column] for row in body if column < len(row.cells) and row.cells[column]]
        if cells and cell not in below and not is_number(cell) and all(map(is_number, cells)):
            return not any(map(is_number, first.cells)) and not below.intersection(first.cells[:2])
    if (columns := _twin_columns(first)) and not below.intersection(first.cells):
        stem = first.cells[columns[0]][:-1]
        return len(stem) > 1 and not any(cell.startswith(stem) for cell in below)
    return False


def term_columns(header: Row | None, rows: Sequence[Row], options: GraphOptions, name: str) -> tuple[int, int]:
    """The two columns that hold terms, from 0."""
    if options.columns and all(column.isdecimal() for column in options.columns):
        first, second = (int(column[:9]) - 1 for column in options.columns)
        require(min(first, second) >= 0 and first != second, "--columns takes two different numbers, counted from 1")
        return first, second
    if header and (named := header_columns(header, options) or (not options.columns and _twin_columns(header))):
        return named
    if options.columns:
        raise SemcomError(f"{name}: no header has the columns {options.columns[0]!r} and {options.columns[1]!r}")
    require(rows, f"{name}: holds no links")
    return _by_overlap(rows, name)


def _by_overlap(rows: Sequence[Row], name: str) -> tuple[int, int]:
    """The terms' columns draw on the same names, which a relation, a weight or a row number does not."""
    wide = [row for row in rows if len(row.cells) > 2]
    if 2 * len(wide) <= len(rows):
        return 0, 1
    values = [{row.cells[column] for row in wide} for column in range(3)]
    numeric = [all(map(is_number, column)) for column in values]
    overlap = {(a, b): len(values[a] & values[b]) / len(values[a] | values[b]) for a, b in combinations(range(3), 2)}
    best = max(overlap, key=overlap.__getitem__)
    counted = numeric[0] and [row.cells[0] for row in rows] in (
        [str(number) for number in range(start, start + len(rows))] for start in (0, 1)
    )
    if counted and not (numeric[1] or numeric[2]):
        return 1, 2
    # Numbers overlap by chance, so they are moved only on strong signs: few relations between many terms.
    if numeric[2]:
        if overlap[best] <= 2 * overlap[0, 1] or len(values[2]) < 20 or not numeric[0]:
            return 0, 1
    elif overlap[best] and (best == (0, 1) or not overlap[0, 1]):
        return best
    elif numeric[0] and numeric[1]:
        return 0, 1
    raise SemcomError(
        f"{name}, line {rows[0].line}: cannot tell which two columns hold the terms; "
        "pass --columns 1 2, or --columns 1 3 for head, relation and tail"
    )
