"""Edge lists, CSV, TSV and triples: finding the separator, the header and the two columns that hold terms."""

import csv
import re
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, dropwhile, islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from semcom.errors import SemcomError, require
from semcom.files import display_name, read_lines
from semcom.graph.graph import Graph, Ints, check_size
from semcom.graph.options import GraphOptions
from semcom.graph.reading.columns import Row, header_columns, is_number, looks_like_header, term_columns
from semcom.graph.terms import Terms, clean
from semcom.terminal import remark

_SAMPLE_LINES = 50_000
_DIALECT_LINES = 200
_MOST_TITLE_ROWS = 10
_RARELY_ALONE = 0.05
_DIGITS = re.compile(r"\d+")
_COMMENT = re.compile(r"""\s*"?([#%]+([\s,;]|$)|##|%%)""")


class _Dialect(NamedTuple):
    separator: str
    quotes: bool = True


_DIALECTS = [_Dialect("\t"), _Dialect("\t", quotes=False), *map(_Dialect, ";|, "), _Dialect(" ", quotes=False)]


def read_table(path: str | Path, options: GraphOptions) -> Graph:
    name = display_name(path)
    lines = read_lines(path, options.encoding)
    head = list(islice(lines, _SAMPLE_LINES))
    require(
        not (head and head[0][1].startswith("%%MatrixMarket")), f"{name}: Matrix Market is not read; save an edge list"
    )
    dialect = _dialect([line for line in head if line[1].strip() and not _COMMENT.match(line[1])])
    rows = _rows(chain(head, lines), dialect, name)
    sample = list(islice(rows, _SAMPLE_LINES))
    require(sample, f"{name}: holds no links")
    first, *body = _without_titles(sample, options, name)
    header = options.header == "yes" or (options.header == "auto" and looks_like_header(first, body, options, name))
    columns = term_columns(first if header else None, body if header else [first, *body], options, name)
    data: Iterable[Row] = chain(body if header else [first, *body], rows)
    if header:  # Files that were joined end to end repeat it.
        data = (row for row in data if row.cells != first.cells)
    if dialect.separator == " " and not options.columns:
        data = _unambiguous(data, len(first.cells), name)
    elif dialect.separator == "\t" and not any(" " in cell for row in body if row.cells[1:] for cell in row.cells):
        # No name holds a space, so a line with one in place of its tab is not ambiguous.
        data = (Row(row.line, row.cells[0].split()) if _is_spaced(row, len(first.cells)) else row for row in data)
    names, pairs = _collect(data, columns, name)
    if not header and options.header == "auto" and _is_lone_header(first, names, pairs, name):
        names, pairs = names[2:], pairs[1:] - 2
    # Terms are numbered by name, so that the order of the rows does not matter.
    ranks = np.argsort(sorted(range(len(names)), key=names.__getitem__))
    return Graph.from_pairs(Terms(sorted(names)), ranks[pairs], source=name)


def _dialect(lines: list[tuple[int, str]]) -> _Dialect:
    """The first dialect that splits the most lines. Spaces are the last resort, since names hold them."""
    texts = [text for _, text in lines[:_DIALECT_LINES]]

    def split(dialect: _Dialect) -> int:
        try:
            return sum(sum(map(bool, cells)) > 1 for cells in _reader(texts, dialect))
        except csv.Error:
            return 0

    counts = {dialect: split(dialect) for dialect in _DIALECTS}
    best = max((dialect for dialect in _DIALECTS if dialect.separator != " "), key=counts.__getitem__)
    if counts[best] and (2 * counts[best] >= len(texts) or counts[best] >= max(counts.values())):
        return best
    # A stray quote must be reported as such, not taken as a sign that spaces are the separator.
    for separator in ";|,":
        if 2 * sum(separator in text and "{" not in text for text in texts) > len(texts):
            return _Dialect(separator)
    return max(_DIALECTS, key=counts.__getitem__)


def _reader(texts: Iterable[str], dialect: _Dialect) -> Iterator[list[str]]:
    if dialect.separator == " ":
        texts = (text.replace("\t", " ").strip() for text in texts)
    elif dialect.quotes:  # A strict reader would refuse the spaces after a closing quote.
        padding = re.compile(f'" +(?={re.escape(dialect.separator)}|$)')
        texts = (padding.sub('"', text) if '" ' in text else text for text in texts)
    quoting: Any = csv.QUOTE_MINIMAL if dialect.quotes else csv.QUOTE_NONE
    ended = (text + "\n" for text in texts)
    return csv.reader(ended, delimiter=dialect.separator, quoting=quoting, skipinitialspace=True, strict=True)


def _rows(lines: Iterable[tuple[int, str]], dialect: _Dialect, name: str) -> Iterator[Row]:
    """The rows that are neither empty nor comments, without their empty last cells."""
    numbers: list[int] = []

    def texts() -> Iterator[str]:
        for number, text in lines:
            if numbers or not _COMMENT.match(text):  # Not inside a quoted cell.
                numbers.append(number)
                yield text

    try:
        for cells in _reader(texts(), dialect):
            while cells and not cells[-1].strip():
                cells.pop()
            if cells:
                yield Row(numbers[0], [clean(cell) for cell in cells])
            numbers.clear()
    except csv.Error as error:
        raise SemcomError(f"{name}, line {numbers[0]}: a quoted cell does not end as it should ({error})") from None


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


def _is_spaced(row: Row, width: int) -> bool:
    return len(row.cells) == 1 and len(row.cells[0].split()) == width


def _unambiguous(rows: Iterable[Row], width: int, name: str) -> Iterator[Row]:
    """Where spaces separate, an extra word could as well be part of a name."""
    for row in rows:
        if len(row.cells) > max(width, 2) and not (is_number(row.cells[2]) or row.cells[2].startswith(("{", "#"))):
            raise SemcomError(
                f"{name}, line {row.line}: has {len(row.cells)} words where the first row has {width}; "
                "if names hold spaces, quote them, or separate the terms with tabs"
            )
        yield row


def _collect(rows: Iterable[Row], columns: tuple[int, int], name: str) -> tuple[list[str], Ints]:
    """The names in order of appearance, and each row's pair of numbers."""
    numbers: dict[str, int] = {}
    ends = array("i")
    for count, (line, cells) in enumerate(rows):
        for column in columns:
            if column >= len(cells) or not cells[column]:
                raise SemcomError(
                    f"{name}, line {line}: column {column + 1} is empty, and a link needs two terms "
                    "(--columns chooses other columns)"
                )
            ends.append(numbers.setdefault(cells[column], len(numbers)))
        if not count % 10_000:
            check_size(name, len(numbers), count)
    return list(numbers), np.asarray(ends, np.int64).reshape(-1, 2)


def _is_lone_header(first: Row, names: list[str], pairs: Ints, name: str) -> bool:
    """Whether the first row, in unfamiliar words, is a header: its names stand nowhere else, and fit no pattern."""
    alone = (np.bincount(pairs.ravel())[pairs] == 1).all(1)
    if len(pairs) == 1 or not alone[0] or any(map(is_number, first.cells)):
        return False
    forms = {_DIGITS.sub("0", term) for term in names[2:_SAMPLE_LINES]}
    if all(_DIGITS.sub("0", term) in forms for term in names[:2]):
        return False
    place, words = f"{name}, line {first.line}", f"{names[0]!r} and {names[1]!r}"
    require(
        alone.mean() <= _RARELY_ALONE,
        f"{place}: cannot tell whether {words} are a header or a link; pass --header yes or --header no",
    )
    remark(f"{place}: took {words} for a header, as they stand nowhere else; pass --header no if they are a link")
    return True
