"""Reading delimited text, such as CSV and TSV: finding the separator, and splitting rows into cells."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any, NamedTuple

from semcom.errors import SemcomError, require

DIALECT_LINES = 200
"""The separator is chosen from this many lines."""


class Row(NamedTuple):
    """One record of a table."""

    line: int
    """The line of the file on which it starts, from 1."""
    cells: list[str]


class Dialect(NamedTuple):
    """How a table is written. A separator of one space stands for any run of spaces and tabs."""

    separator: str
    quotes: bool = True
    """Whether a cell may stand in double quotes. If not, they are part of the cell."""


DIALECTS = (Dialect("\t"), Dialect("\t", quotes=False), *map(Dialect, ";|, "), Dialect(" ", quotes=False))
"""In order of preference."""
SEPARATED = tuple(dialect for dialect in DIALECTS if dialect.separator != " ")
"""For tables whose cells hold spaces as a rule."""


def find_dialect(texts: Sequence[str], candidates: Sequence[Dialect] = DIALECTS) -> Dialect:
    """The first dialect that splits the most of these lines. Spaces are the last resort, since names hold them.

    >>> find_dialect(["from;to", "Rome, Italy;Oslo"]).separator
    ';'
    """
    texts = texts[:DIALECT_LINES]

    def lines_split(dialect: Dialect) -> int:
        try:
            return sum(sum(map(bool, cells)) > 1 for cells in _reader(texts, dialect))
        except csv.Error:
            return 0

    counts = {dialect: lines_split(dialect) for dialect in candidates}
    best = max((dialect for dialect in candidates if dialect.separator != " "), key=counts.__getitem__)
    if counts[best] and (2 * counts[best] >= len(texts) or counts[best] >= max(counts.values())):
        return best
    # A stray quote must be reported as such, not taken as a sign that spaces are the separator.
    for separator in ";|,":
        if 2 * sum(separator in text and "{" not in text for text in texts) > len(texts):
            return Dialect(separator)
    return max(candidates, key=counts.__getitem__)


def read_rows(
    lines: Iterable[tuple[int, str]], dialect: Dialect, name: str, comment: re.Pattern[str] | None = None
) -> Iterator[Row]:
    """The rows that are neither empty nor comments, without their empty last cells.

    Args:
        lines: Numbers and texts, as `semcom.files.read_lines` yields them.
        name: What an error calls the file.
        comment: Matches the start of a line that is to be skipped.
    """
    numbers: list[int] = []  # Those of the row being read, which has several lines if a quoted cell does.

    def texts() -> Iterator[str]:
        for number, text in lines:
            if numbers or not (comment and comment.match(text)):
                numbers.append(number)
                yield text

    try:
        for cells in _reader(texts(), dialect):
            while cells and not cells[-1].strip():
                cells.pop()
            if cells:
                yield Row(numbers[0], cells)
            numbers.clear()
    except csv.Error as error:
        too_long = f"a cell is over {csv.field_size_limit():,} characters long, or its quotes are never closed"
        cause = too_long if "limit" in str(error) else f"a quoted cell does not end as it should ({error})"
        raise SemcomError(f"{name}, line {numbers[0]}: {cause}") from None


def read_named(lines: Iterable[tuple[int, str]], column: str, name: str) -> tuple[list[str], Iterator[Row]] | None:
    """The header of a table that has this column, in any case, and the rows below it. None if no row names it.

    The header tells the separator. A title above it is skipped, and so is a header that is repeated.

    >>> header, rows = read_named(enumerate(["Inbox", "ID;Body", "7;Yes, now"], 1), "body", "inbox.csv")
    >>> header, list(rows)
    (['ID', 'Body'], [Row(line=3, cells=['7', 'Yes, now'])])
    """
    lines, wanted = iter(lines), column.strip().lower()
    head = list(islice(lines, DIALECT_LINES))
    for top, (_, text) in enumerate(head):
        readings = {dialect: _names(text, dialect) for dialect in SEPARATED}
        fitting = {dialect: names for dialect, names in readings.items() if wanted in map(str.lower, names)}
        if not fitting:
            continue
        width = max(map(len, fitting.values()))
        candidates = [dialect for dialect, names in fitting.items() if len(names) == width]
        dialect = find_dialect([text for _, text in head[top:]], candidates) if width > 1 else _one_column(head[top:])
        header = fitting.get(dialect, fitting[candidates[0]])
        rows = read_rows(chain(head[top + 1 :], lines), dialect, name)
        return header, _below(header, rows, name)
    return None


def _one_column(lines: Sequence[tuple[int, str]]) -> Dialect:
    """A table of one column has no separator, so a control character stands in. Quotes count if they are CSV's."""
    try:
        list(_reader((text for _, text in lines), Dialect("\x1f")))
    except csv.Error as error:
        return Dialect("\x1f", quotes="end of data" in str(error))  # The sample may end inside a quoted cell.
    return Dialect("\x1f")


def _below(header: list[str], rows: Iterable[Row], name: str) -> Iterator[Row]:
    names = [cell.lower() for cell in header]
    for row in rows:
        require(
            len(row.cells) <= len(header),
            f"{name}, line {row.line}: more cells than the header has columns; quote a cell that holds the separator",
        )
        if [cell.strip().lower() for cell in row.cells] != names:
            yield row


def _names(text: str, dialect: Dialect) -> list[str]:
    """A line's cells as a header, or nothing if it is no row in this dialect."""
    try:
        return [cell.strip() for row in read_rows([(0, text)], dialect, "") for cell in row.cells]
    except SemcomError:
        return []


def _reader(texts: Iterable[str], dialect: Dialect) -> Iterator[list[str]]:
    if dialect.separator == " ":
        texts = (text.replace("\t", " ").strip() for text in texts)
    elif dialect.quotes:  # A strict reader would refuse the spaces after a closing quote.
        padding = re.compile(f'(?<!")((?:"")*+") ++(?={re.escape(dialect.separator)}|$)')
        texts = (padding.sub(r"\1", text) if '" ' in text else text for text in texts)
    quoting: Any = csv.QUOTE_MINIMAL if dialect.quotes else csv.QUOTE_NONE
    ended = (text + "\n" for text in texts)
    return csv.reader(ended, delimiter=dialect.separator, quoting=quoting, skipinitialspace=True, strict=True)
