"""Telling a table's header from its data, and its terms and relation from its other columns."""

import re
from collections.abc import Sequence
from itertools import combinations, takewhile
from typing import NamedTuple

from semcom.errors import SemcomError, require
from semcom.graph.options import GraphOptions
from semcom.tables import Row

RELATION_NAMES = ("relation", "relationship", "predicate", "rel", "relationtype", "edgetype", "interaction")
"""What a column, or an edge's attribute, is called if it holds relations."""

_NUMBER = re.compile(r"[-+]?(\d+([.,]\d*)*|[.,]\d+)([eE][-+]?\d+)?")
_ENDS = [
    ("source", "target"),
    ("source", "destination"),
    ("src", "dst"),
    ("src", "dest"),
    ("src", "tgt"),
    ("from", "to"),
    ("sender", "recipient"),
    ("sender", "receiver"),
    ("head", "tail"),
    ("subject", "object"),
    ("parent", "child"),
    ("start", "end"),
]
_FILLER = re.compile(r"node|vertex|term|entity|name|id|[\W_]")
_COMPARED_COLUMNS = 8
_SHOWN_ROWS, _SHOWN_CHARACTERS = 3, 24


class Columns(NamedTuple):
    """Where a row has its parts, from 0."""

    head: int
    tail: int
    relation: int | None = None


def is_number(cell: str) -> bool:
    """Whether a cell is a number, with either decimal mark."""
    return bool(_NUMBER.fullmatch(cell))


def bare(name: str) -> str:
    """A column's name without its case, its punctuation, and words such as `node` and `id`.

    >>> bare("FromNodeId")
    'from'
    """
    return _FILLER.sub("", name.casefold())


def ambiguous(name: str, rows: Sequence[Row], question: str) -> SemcomError:
    """An error that asks `question`, and shows the first rows with their columns numbered."""

    def shown(row: Row) -> str:
        cells = (cell[:_SHOWN_CHARACTERS] + "…" * (len(cell) > _SHOWN_CHARACTERS) for cell in row.cells)
        return " ".join(
            f"[{number}] {cell}" for number, cell in zip(range(1, _COMPARED_COLUMNS + 1), cells, strict=False)
        )

    first_rows = " / ".join(map(shown, rows[:_SHOWN_ROWS]))
    return SemcomError(f"{name}, line {rows[0].line}: {question}. Its first rows: {first_rows}")


def header_columns(row: Row, options: GraphOptions) -> tuple[int, int] | None:
    """Where `row` has the names that the user gave for the terms' columns, or else well-known ones."""
    names = [cell.casefold() for cell in row.cells]
    if options.columns and not all(column.isdecimal() for column in options.columns):
        pairs = [(options.columns[0].casefold(), options.columns[1].casefold())]
    else:
        names, pairs = list(map(bare, names)), _ENDS
    return next(((names.index(a), names.index(b)) for a, b in pairs if a in names and b in names), None)


def _twin_columns(row: Row) -> tuple[int, int] | None:
    """Where `row` has names such as `node1` and `node2`, `Person A` and `Person B`, or `u` and `v`."""
    names = [cell.casefold() for cell in row.cells[:_COMPARED_COLUMNS]]
    for first, name in enumerate(names):
        if (name.endswith(("1", "a")) or name == "u") and not is_number(name):
            twin = name[:-1] + chr(ord(name[-1]) + 1)
            if twin in names:
                return first, names.index(twin)
    return None


def looks_like_header(first: Row, body: Sequence[Row], options: GraphOptions, name: str) -> bool:
    """Whether `first` has well-known names, words above columns of numbers, or twin names that fit no term."""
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
    for column, cell in enumerate(first.cells[:_COMPARED_COLUMNS]):
        cells = _column(body, column)
        if cells and cell not in below and not is_number(cell) and all(map(is_number, cells)):
            return not any(map(is_number, first.cells)) and not below.intersection(first.cells[:2])
    if (columns := _twin_columns(first)) and not below.intersection(first.cells):
        stem = first.cells[columns[0]][:-1]
        return len(stem) > 1 and not any(cell.startswith(stem) for cell in below)
    return False


def find_columns(header: Row | None, rows: Sequence[Row], options: GraphOptions, name: str) -> Columns:
    """The columns that the user or the header names, or else the only ones that can hold the terms."""
    require(rows, f"{name}: holds no links")
    shown = [header, *rows] if header else rows
    if options.format == "auto" and not options.columns and _is_square(shown) and not header_columns(shown[0], options):
        question = "is square, like a matrix; pass --format matrix, or --columns with two of its columns"
        raise ambiguous(name, shown, question)
    if options.columns:
        found = Columns(*(_place(column, header, name) for column in options.columns))
    elif header and (named := header_columns(header, options) or _twin_columns(header)):
        between = 1 if named == (0, 2) and len(header.cells) == 3 and _holds_words(rows, 1) else None
        relations = (column for column, cell in enumerate(header.cells) if bare(cell) in RELATION_NAMES)
        found = Columns(*named, next(relations, between))
    else:
        found = _by_shared_names(rows, name, shown, options.format == "table")
        if header and found.relation is None:
            relations = (column for column, cell in enumerate(header.cells) if bare(cell) in RELATION_NAMES)
            found = found._replace(relation=next((column for column in relations if column not in found), None))
    if options.relation:
        found = found._replace(relation=_place(options.relation, header, name))
    require(len(set(found)) == 3, f"{name}: the head, the tail and the relation each need a column of their own")
    return found


def _is_square(rows: Sequence[Row]) -> bool:
    """Whether the rows could be a matrix of numbers, perhaps with names above it and to its left."""
    width = len(rows[-1].cells)
    if width < 3 or len(rows) not in (width, width + 1):
        return False
    named = not any(map(is_number, rows[0].cells))
    return (named or len(rows) == width) and all(
        len(row.cells) == width and all(map(is_number, row.cells[named:])) for row in rows[named:]
    )


def _place(column: str, header: Row | None, name: str) -> int:
    if column.isdecimal():
        require(int(column[:9]) > 0, "columns are counted from 1")
        return int(column[:9]) - 1
    names = [cell.casefold() for cell in header.cells] if header else []
    require(column.casefold() in names, f"{name}: no header has the column {column!r}")
    return names.index(column.casefold())


def _column(rows: Sequence[Row], column: int) -> list[str]:
    return [row.cells[column] for row in rows if column < len(row.cells) and row.cells[column]]


def _holds_words(rows: Sequence[Row], column: int) -> bool:
    """Whether a column could hold relations, which numbers and dates cannot."""
    return all(any(map(str.isalpha, cell)) and not is_number(cell) for cell in set(_column(rows, column)))


def _by_shared_names(rows: Sequence[Row], name: str, shown: Sequence[Row], is_table: bool) -> Columns:
    """The terms' two columns draw on the same names, which a relation, a weight or a date does not.

    Three layouts are known: two terms and whatever follows; a row number before them; and head, relation and tail.
    One is taken only if no other two columns share half as many names. `is_table` rules out other formats.
    """
    # networkx ends a row with its attributes in braces, and a row may end in a comment.
    rows = [
        Row(line, [*cells[:2], *takewhile(lambda cell: cell[:1] not in ("{", "#"), cells[2:])]) for line, cells in rows
    ]
    widths = {len(row.cells) for row in rows}
    width = max(*widths, 2)
    values = [set(_column(rows, column)) for column in range(min(width, _COMPARED_COLUMNS))]
    numeric = [all(map(is_number, column)) for column in values]
    shared = {(a, b): len(values[a] & values[b]) for a, b in combinations(range(len(values)), 2)}

    def stands_out(pair: tuple[int, int]) -> bool:
        return all(2 * count < shared[pair] for other, count in shared.items() if other != pair)

    if width == 2:
        if numeric[0] != numeric[1] and not shared[0, 1] and len(rows) > 2 and not is_table:
            raise ambiguous(name, shown, "pairs names with numbers; if these are links, pass --columns 1 2")
        return Columns(0, 1)
    if not is_table and len(widths) > 1 and any((values[0] | values[1]) & later for later in values[2:]):
        question = "has rows of several lengths, like an adjacency list"
        raise ambiguous(name, shown, f"{question}; pass --format adjlist, or --columns with two of its columns")
    counts = ([str(number) for number in range(start, start + len(rows))] for start in (0, 1))
    if _column(rows, 0) in counts and not (numeric[1] or numeric[2]) and all(numeric[3:]) and shared[1, 2]:
        return Columns(1, 2)
    if not numeric[1] and stands_out((0, 2)) and all(numeric[3:]) and _holds_words(rows, 1):
        return Columns(0, 2, relation=1)
    measured = all(numeric[2:]) and not any(cell.isdecimal() for column in values[2:] for cell in column)
    if stands_out((0, 1)) or (all(numeric[2:]) and not (numeric[0] or numeric[1])) or (measured and all(numeric)):
        return Columns(0, 1)
    question = "cannot tell which two columns hold the terms"
    raise ambiguous(name, shown, f"{question}; name them with --columns, and any relation's with --relation")
