"""Edge lists, CSV, TSV and triples: one link a row, below any title and header."""

import re
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, dropwhile, islice

import numpy as np

from semcom.errors import SemcomError, require
from semcom.graph.graph import Graph, Ints, check_size
from semcom.graph.options import GraphOptions
from semcom.graph.reading.columns import Columns, ambiguous, find_columns, header_columns, is_number, looks_like_header
from semcom.graph.reading.formats import COMMENT
from semcom.graph.terms import UNSEEN, Terms, clean, whole_number
from semcom.tables import DIALECT_LINES, Dialect, Row, find_dialect, read_rows
from semcom.terminal import remark

Lines = Iterable[tuple[int, str]]

_SAMPLE_ROWS = 50_000
"""The header and the columns are told from this many rows."""
_MOST_TITLE_ROWS = 10
_DIGITS = re.compile(r"\d+")


def cell_rows(lines: Lines, name: str) -> tuple[Iterator[Row], Dialect]:
    """The rows that are neither empty nor comments, with their cells cleaned, and how they were split."""
    lines = iter(lines)
    head = list(islice(lines, _SAMPLE_ROWS))
    texts = (text for _, text in head if text.strip() and not COMMENT.match(text))
    dialect = find_dialect(list(islice(texts, DIALECT_LINES)))
    rows = read_rows(chain(head, lines), dialect, name, COMMENT)
    return (Row(line, [clean(cell) for cell in cells]) for line, cells in rows), dialect


def read_table(lines: Lines, name: str, options: GraphOptions) -> Graph:
    """The graph in numbered `lines`. Where two readings are possible, the error shows the first rows and asks."""
    rows, dialect = cell_rows(lines, name)
    sample = list(islice(rows, _SAMPLE_ROWS))
    require(sample, f"{name}: holds no links")
    first, *body = sample = _without_titles(sample, options, name)
    if dialect.separator == "\t" and not any(" " in cell for row in body if row.cells[1:] for cell in row.cells):
        # No name holds a space, so a line with one in place of its tab is not ambiguous.
        rows, sample = _respaced(rows, len(first.cells)), list(_respaced(sample, len(first.cells)))
    has_header = options.header == "yes" or (options.header == "auto" and looks_like_header(first, body, options, name))
    if has_header:  # Files that were joined end to end repeat it.
        rows, sample = (row for row in rows if row.cells != first.cells), [r for r in sample if r.cells != first.cells]
    if dialect.separator == " " and not options.columns:
        rows, sample = _unambiguous(rows, len(first.cells), name), list(_unambiguous(sample, len(first.cells), name))
    columns = find_columns(first if has_header else None, sample, options, name)
    names, relations, triples = _collect(chain(sample, rows), columns, name)
    if not has_header and options.header == "auto":
        _check_first_row(sample, names, triples, name)
    if columns.relation is None and not options.columns and len(first.cells) > 2:
        remark(f"{name}: took the terms from columns {columns.head + 1} and {columns.tail + 1}, and ignored the rest")
    terms, term_numbers = _in_order(numbers_as_names(names))
    relation_names, relation_numbers = _in_order(relations)
    triples[:, ::2], triples[:, 1] = term_numbers[triples[:, ::2]], np.append(relation_numbers, UNSEEN)[triples[:, 1]]
    return Graph.from_facts(terms, relation_names, triples, source=name)


def numbers_as_names(names: list[str]) -> list[str]:
    """If all names are whole numbers, write them without decimals, as spreadsheets and data frames add those.

    >>> numbers_as_names(["2", "2.0", "007"]), numbers_as_names(["2.0", "2.1"])
    (['2', '2', '007'], ['2.0', '2.1'])
    """
    whole = [whole_number(name) for name in names]
    return names if None in whole else [str(name) for name in whole]


def _in_order(names: list[str]) -> tuple[Terms, Ints]:
    """Names are numbered in order, so that the order of the rows does not matter. Also gives each one's number."""
    numbers = {name: number for number, name in enumerate(sorted(set(names)))}
    return Terms(numbers), np.array([numbers[name] for name in names], np.int64)


def _without_titles(rows: list[Row], options: GraphOptions, name: str) -> list[Row]:
    """Drop what stands above the table: rows of one cell, and anything above a header with well-known names."""
    top = rows[:_MOST_TITLE_ROWS]
    width = Counter(len(row.cells) for row in rows).most_common(1)[0][0]
    start = next((i for i, row in enumerate(top) if header_columns(row, options)), None)
    if options.header == "no" or start is None or any(len(row.cells) == width > 1 for row in top[1:start]):
        numeric = sum(is_number(row.cells[0]) for row in rows) >= max(len(rows) - len(top), len(rows) / 2)
        hashtags = any(row.cells[0].startswith("#") for row in rows[len(top) :] or rows[-1:])

        def is_title(row: Row) -> bool:
            first = row.cells[0]
            misfit = len(row.cells) != width and ((numeric and not is_number(first)) or first.startswith(("#", "%")))
            return sum(map(bool, row.cells)) < 2 or (misfit and not hashtags)

        start = len(top) - len(list(dropwhile(is_title, top)))
    require(start < len(rows) and width > 1, f"{name}, line {rows[0].line}: needs two terms, and a separator between")
    if start:
        remark(f"{name}: skipped what stands above line {rows[start].line} as a title")
    return rows[start:]


def _respaced(rows: Iterable[Row], width: int) -> Iterator[Row]:
    for row in rows:
        words = row.cells[0].split() if len(row.cells) == 1 else []
        yield Row(row.line, words) if len(words) == width else row


def _unambiguous(rows: Iterable[Row], width: int, name: str) -> Iterator[Row]:
    """Where spaces separate, an extra word could as well be part of a name."""
    for row in rows:
        if len(row.cells) > max(width, 2) and not (is_number(row.cells[2]) or row.cells[2].startswith(("{", "#"))):
            raise SemcomError(
                f"{name}, line {row.line}: has {len(row.cells)} words where the first row has {width}; if names hold "
                "spaces, quote them or separate the terms with tabs; if it is an adjacency list, pass --format adjlist"
            )
        yield row


def _collect(rows: Iterable[Row], columns: Columns, name: str) -> tuple[list[str], list[str], Ints]:
    """The terms and the relations in order of appearance, and (rows, 3) numbers of head, relation and tail."""
    terms: dict[str, int] = {}
    relations: dict[str, int] = {}
    triples, (head, tail, typed) = array("i"), columns
    for count, (line, cells) in enumerate(rows):
        for column in (head, tail):
            if column >= len(cells) or not cells[column]:
                raise SemcomError(
                    f"{name}, line {line}: column {column + 1} is empty, and a link needs two terms "
                    "(--columns chooses other columns)"
                )
            triples.append(terms.setdefault(cells[column], len(terms)))
        relation = cells[typed] if typed is not None and typed < len(cells) else ""
        triples.append(relations.setdefault(relation, len(relations)) if relation else UNSEEN)
        if not count % 10_000:
            check_size(name, len(terms), count)
    require(typed is None or relations, f"{name}: the column of relations is empty")
    return list(terms), list(relations), np.asarray(triples, np.int64).reshape(-1, 3)[:, [0, 2, 1]]


def _check_first_row(rows: Sequence[Row], names: list[str], triples: Ints, name: str) -> None:
    """Ask about a first row that could be a header in unfamiliar words, or the counts of the terms and the links."""
    cells, ask = rows[0].cells, "pass --header yes or --header no"
    if len(triples) == 1:
        return
    if all(cell.isdecimal() for cell in cells):
        counts = [int(cell[:12]) for cell in cells]
        if counts[-1] == len(triples) - 1 and counts[0] >= len(np.unique(triples[1:, ::2])):
            raise ambiguous(name, rows, f"cannot tell whether this row is a link, or counts the terms and links; {ask}")
    alone = not np.isin(triples[0, ::2], triples[1:, ::2]).any()
    if not alone or any(map(is_number, cells)) or (triples[0, 1] != UNSEEN and triples[0, 1] in triples[1:, 1]):
        return
    forms = {_DIGITS.sub("0", term) for term in names[2:_SAMPLE_ROWS]}
    if not all(_DIGITS.sub("0", term) in forms for term in names[:2]):
        raise ambiguous(name, rows, f"cannot tell whether this row is a header or a link; {ask}")
