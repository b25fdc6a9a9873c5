"""The pairs or the facts that `graph score` is asked about."""

from array import array
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from semcom.errors import SemcomError, require
from semcom.files import display_name, read_lines
from semcom.graph.graph import Ints
from semcom.graph.options import GraphOptions
from semcom.graph.reading.columns import header_columns, is_number
from semcom.graph.terms import UNSEEN, Terms
from semcom.link.messages import TERMS
from semcom.tables import Row
from semcom.terminal import remark

_SAMPLE_ROWS = 1000


class Queries(NamedTuple):
    """A file's rows by number."""

    numbers: Ints
    """(rows, 2) of terms, or (rows, 3) of term, label and term. A term may be `UNSEEN`."""
    names: dict[str, int]
    """The number of each term that the file names."""


def read_queries(path: Path, terms: Terms, labels: Terms | None, encoding: str = "utf-8") -> Queries:
    """Rows between tabs: all pairs, or all head, relation and tail. Numbers may follow, such as a weight or a label.

    Without `labels`, which name the relations in both directions, a fact is read as the pair of its ends.
    """
    name = display_name(path)
    rows = (Row(number, cells) for number, line in read_lines(path, encoding) if (cells := TERMS.split(line)))
    sample = list(islice(rows, _SAMPLE_ROWS))
    order = None
    if (
        sample
        and set(map(terms.find, sample[0].cells)) == {UNSEEN}
        and (order := header_columns(sample[0], GraphOptions()))
    ):
        remark(f"{name}: skipped the header, {' and '.join(sample.pop(0).cells)}")
    require(sample, f"{name}: holds no pairs")
    width = 3 if _holds_facts(sample, terms, labels) else 2
    require(width == 2 or order in (None, (0, 2)), f"{name}: its columns must be in the order head, relation, tail")
    if width == 3 and not labels:
        remark(f"{name}: this system has no relations, so each fact is scored as a link between its head and its tail")
    numbers, names, relations = array("q"), dict[str, int](), dict[str, int]()
    for line, cells in chain(sample, rows):
        if len(cells) != width and (len(cells) < width or not all(map(is_number, cells[width:]))):
            needs = "two terms with a tab between them" if width == 2 else "head, relation and tail between tabs"
            raise SemcomError(f"{name}, line {line}: needs {needs}, but has {len(cells)}")
        for end in (cells[0], cells[width - 1]):
            if end not in names:
                names[end] = terms.find(end)
        numbers.append(names[cells[0]])
        if labels and width == 3:
            if cells[1] not in relations:
                relations[cells[1]] = labels.find(cells[1])
                if relations[cells[1]] == UNSEEN:
                    raise SemcomError(f"{name}, line {line}: holds {labels.unknown(cells[1], 'relation')}")
            numbers.append(relations[cells[1]])
        numbers.append(names[cells[width - 1]])
    return Queries(np.frombuffer(numbers, np.int64).reshape(-1, width if labels else 2), names)


def _holds_facts(rows: list[Row], terms: Terms, labels: Terms | None) -> bool:
    """A third cell that is a number could be a pair's weight, so the second cell then decides."""
    if len(rows[0].cells) < 3:
        return False
    wide = [cells for _, cells in rows if len(cells) > 2]
    if not all(is_number(cells[2]) for cells in wide) or (
        labels and all(labels.find(cells[1]) != UNSEEN for cells in wide)
    ):
        return True
    return all(terms.find(cells[1]) == UNSEEN for cells in wide) and any(
        terms.find(cells[2]) != UNSEEN for cells in wide
    )
