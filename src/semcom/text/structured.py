"""Text in files that have a syntax of their own. Tables and JSON lines are read by a column, and the rest refused."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any

from semcom.errors import SemcomError, require
from semcom.files import display_name, read_lines
from semcom.tables import DIALECT_LINES, SEPARATED, Row, find_dialect, read_named, read_rows
from semcom.terminal import printable

Lines = Iterator[tuple[int, str]]
_TABLE, _JSON_LINES = "a table", "JSON lines"
_BY_ENDING = {
    _TABLE: (".csv", ".tsv", ".psv"),
    _JSON_LINES: (".jsonl", ".ndjson"),
    "a JSON document": (".json", ".ipynb"),
    "XML or HTML": (".xml", ".html", ".htm", ".xhtml", ".tmx", ".xliff", ".xlf", ".sgm"),
    "subtitles": (".srt", ".vtt", ".ass"),
    "YAML or TOML": (".yaml", ".yml", ".toml"),
    "LaTeX": (".tex", ".bib"),
    "a mailbox": (".eml", ".mbox"),
    "a CoNLL treebank": (".conll", ".conllu"),
    "a gettext catalogue": (".po",),
}
_BY_FIRST_LINE = {
    "XML or HTML": re.compile(r"<(\?xml |!doctype |html\b)", re.IGNORECASE),
    "subtitles": re.compile(r"WEBVTT\b"),
    "LaTeX": re.compile(r"\\documentclass\b"),
    "a mailbox": re.compile(r"From \S+ +\w{3} \w{3} +\d+ \d\d:\d\d"),
}
_BY_FIRST_BYTES = {
    b"%PDF-": "a PDF document",
    b"PK\x03\x04": "a zip archive, such as a Word, Excel or EPUB file",
    b"\xd0\xcf\x11\xe0": "a Word or Excel file",
    b"{\\rtf": "an RTF document",
    b"PAR1\x15": "a Parquet table",
    b"ARROW1\0": "an Arrow table",
    b"SQLite format 3\0": "an SQLite database",
}
_CUE = re.compile(r"\d\d:\d\d[:.,\d]* --> \d\d:\d\d")
_ELEMENT = re.compile(r"<(\w+)\b[^<>]*>.*</\1>$|</\w+>$")
_THOUSANDS = re.compile(r"(?<=\d),(?=\d{3}\b)")
_FEWEST_ROWS = 3  # Fewer lines than this can have the same commas by chance.
_LONGEST_JSON_MESSAGE = 200  # Characters. One short line of JSON is more likely a message than a document.
_AS_LINES = "pass --as-lines to take each line as it is written"


def read_text(path: str | Path, encoding: str = "utf-8", column: str | None = None, as_lines: bool = False) -> Lines:
    """Yield each line's number and text, as `semcom.files.read_lines` does, but never a file's syntax as its text.

    Args:
        column: The column of a table, or the key of JSON lines, that holds the text. A table without a header takes
            a number from 1. A line break within a cell becomes a space, and empty cells are skipped.
        as_lines: Take each line as it is written, whatever the file seems to be.
    """
    name = display_name(path)
    require(not (as_lines and column), "give either --column or --as-lines")
    require(column is None or column.strip(), "--column needs a name")
    _refuse_binary(Path(path))
    lines = read_lines(path, encoding)
    if as_lines:
        yield from lines
        return
    head = list(islice(lines, DIALECT_LINES))
    kind, lines = _kind(Path(path), [text.strip(" ") for _, text in head if text.strip()]), chain(head, lines)
    if kind not in (None, _TABLE, _JSON_LINES):
        raise SemcomError(f"{name}: is {kind}, which is not read; save its text as plain lines, or {_AS_LINES}")
    if column:
        cells = _json_values(lines, column, name) if kind == _JSON_LINES else _cells(lines, head, column, name)
        yield from ((number, " ".join(map(str.strip, text.strip().splitlines()))) for number, text in cells if text)
    elif kind:
        raise SemcomError(
            f"{name}: is {kind}, beginning {_beginning(head)}; name the column that holds the text with --column, "
            f"or {_AS_LINES}"
        )
    else:
        yield from lines


def _refuse_binary(path: Path) -> None:
    with suppress(OSError):  # Reading its lines reports that.
        if path.is_file():
            with path.open("rb") as file:
                start = file.read(16)
            for magic, kind in _BY_FIRST_BYTES.items():
                require(not start.startswith(magic), f"{path}: is {kind}; save its text as plain lines or as CSV")


def _kind(path: Path, texts: Sequence[str]) -> str | None:
    """What a file is, by its first lines or else by its name. None is plain text."""
    if not texts:
        return None
    records = sum(isinstance(_parsed(text), dict | list) for text in texts)
    if 2 * records > len(texts) and (len(texts) > 1 or len(texts[0]) > _LONGEST_JSON_MESSAGE):
        return _JSON_LINES if isinstance(_parsed(texts[0]), dict) or len(texts) > 1 else "a JSON document"
    ending = Path(path.stem).suffix if path.suffix.lower() in (".gz", ".xz", ".bz2") else path.suffix
    named = (kind for kind, endings in _BY_ENDING.items() if ending.lower() in endings)
    begun = (kind for kind, start in _BY_FIRST_LINE.items() if start.match(texts[0]))
    if kind := next(chain(begun, named), None):
        return kind
    if len(texts) > 1 and texts[0] in ("{", "[", "[{") and texts[1].lstrip().startswith(('"', "{", "[")):
        return "a JSON document"
    if len(texts) < _FEWEST_ROWS:
        return None
    if any(_CUE.match(text) for text in texts[:3]):
        return "subtitles"
    if 2 * sum(bool(_ELEMENT.match(text.strip())) for text in texts) > len(texts):
        return "XML or HTML"
    return _TABLE if _is_table(texts) else None


def _is_table(texts: Sequence[str]) -> bool:
    """Whether nine in ten lines have the same cells. Prose puts a space after a comma, and a table does not."""
    dialect, texts = find_dialect(texts, SEPARATED), list(dict.fromkeys(texts))
    rows: list[Row] = []
    with suppress(SemcomError):  # The sample may end inside a quoted cell.
        rows.extend(read_rows(enumerate(text.strip() for text in texts), dialect, ""))
    tight = re.compile(re.escape(dialect.separator) + ("" if dialect.separator in "\t|" else r"(?!\s|$)"))
    widths = Counter(len(row.cells) for row in rows if tight.search(_THOUSANDS.sub("", texts[row.line])))
    width, count = widths.most_common(1)[0] if widths else (0, 0)
    # A title or a last line may stand apart even in a short table.
    return width > 1 and count >= _FEWEST_ROWS and count >= min(0.9 * len(rows), max(len(rows) - 1, 4))


def _cells(lines: Lines, head: Sequence[tuple[int, str]], column: str, name: str) -> Lines:
    rows: Iterable[Row]
    if column.isdecimal():
        dialect = find_dialect([text for _, text in head if text.strip()], SEPARATED)
        index, rows = int(column) - 1, read_rows(lines, dialect, name)
        require(index >= 0, "columns are numbered from 1")
    elif found := read_named(lines, column, name):
        header, rows = [cell.lower() for cell in found[0]], found[1]
        require(header.count(column.strip().lower()) == 1, f"{name}: has several columns named {column!r}")
        index = header.index(column.strip().lower())
    else:
        raise SemcomError(f"{name}: has no column {column!r}; it begins {_beginning(head)}")
    filled = 0
    for line, cells in rows:
        if index < len(cells) and cells[index].strip():
            filled += 1
            yield line, cells[index]
    require(filled, f"{name}: column {column} is empty in every row")


def _json_values(lines: Lines, key: str, name: str) -> Lines:
    for number, text in lines:
        if not text.strip():
            continue
        record, place = _parsed(text), f"{name}, line {number}"
        require(isinstance(record, dict), f"{place}: not a JSON object")
        found = [key] if key in record else [each for each in record if each.lower() == key.lower()]
        require(len(found) == 1, f"{place}: has no key {key!r}, only {printable(', '.join(record))[:200]}")
        value = record[found[0]]
        require(value is None or isinstance(value, str), f"{place}: {key} is not text, but {json.dumps(value)[:40]}")
        require(not re.search("[\ud800-\udfff]", value or ""), f"{place}: {key} holds half of a surrogate pair")
        yield number, (value or "").strip()


def _parsed(text: str) -> Any:
    try:
        return json.loads(text) if text.lstrip().startswith(("{", "[")) else None
    except ValueError, RecursionError:
        return None


def _beginning(head: Sequence[tuple[int, str]]) -> str:
    return (
        " / ".join(repr(text[:80]) for text in islice((text for _, text in head if text.strip()), 2)) or "with nothing"
    )
