"""`semcom graph`."""

import json
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from tyro.conf import Positional

from semcom.cli.parsing import Command, dispatch, parse
from semcom.errors import SemcomError, require
from semcom.files import display_name, read_lines
from semcom.graph.options import GraphOptions
from semcom.tables import Row
from semcom.terminal import printable, remark

COMMANDS = {
    "score": Command("semcom.cli.graph:score", "Score pairs of terms: higher means more likely linked."),
    "infer": Command("semcom.cli.graph:infer", "List the terms that a term implies."),
    "read": Command("semcom.cli.graph:read", "Show how a graph's file is read."),
}
_MOST_NAMED = 3

Implied = Sequence[tuple[str, float]]
"""Implicit terms and their probabilities."""


@dataclass(frozen=True)
class Score:
    """Print one number for each pair of terms. Higher means more likely linked."""

    folder: Positional[Path]
    """A trained graph system."""
    pairs: Positional[Path]
    """Two terms a line, separated by a tab, or - for standard input. Blank lines are skipped."""
    symmetric: bool = False
    """Print the mean of both orders. Only graph-map's score depends on the order."""
    encoding: str = "utf-8"
    """The file's encoding."""
    device: Literal["auto", "cpu"] = "auto"
    """This command runs on the CPU alone."""


@dataclass(frozen=True)
class Infer:
    """Print each term's likeliest implicit terms: the term, an implicit term and its probability, between tabs."""

    folder: Positional[Path]
    """A trained graph system."""
    terms: Positional[tuple[str, ...]]
    """Terms, by name."""
    top: int = 10
    """How many implicit terms to print for each."""
    new: bool = False
    """Leave out the terms that the training graph already links to it (graph-map)."""
    json: bool = False
    """Print one object for each term."""
    device: Literal["auto", "cpu"] = "auto"
    """This command runs on the CPU alone."""


@dataclass(frozen=True)
class Read:
    """Print a graph's links as they are read, between tabs. The counts go to standard error."""

    data: Positional[str]
    """A graph's file, or ca-grqc or cora-ml."""
    reading: GraphOptions = field(default_factory=GraphOptions)


def graph(program: str, arguments: list[str]) -> None:
    dispatch(program, "Use a trained graph system's rule.", COMMANDS, arguments)


def score(program: str, arguments: list[str]) -> None:
    options = parse(Score, program, arguments)
    from semcom.graph.reading.columns import header_columns
    from semcom.graph.terms import UNSEEN
    from semcom.graph.trained import load_trained_graph

    pairs, trained = _read_pairs(options.pairs, options.encoding), load_trained_graph(options.folder)
    if header_columns(Row(1, list(pairs[0])), GraphOptions()) and set(map(trained.terms.find, pairs[0])) == {UNSEEN}:
        remark(f"{display_name(options.pairs)}: skipped the header, {' and '.join(pairs.pop(0))}")
    scores = trained.score(pairs)
    if options.symmetric:
        scores = (scores + trained.score((second, first) for first, second in pairs)) / 2
    sys.stdout.writelines(f"{value:.7g}\n" for value in scores.tolist())
    names = dict.fromkeys(name for pair in pairs for name in pair)
    if unseen := [name for name in names if trained.terms.find(name) == UNSEEN]:
        shown = ", ".join(repr(name[:80]) for name in unseen[:_MOST_NAMED]) + ", ..." * (len(unseen) > _MOST_NAMED)
        remark(f"{len(unseen):,} of {len(names):,} terms were never seen, and are scored as having no links: {shown}")


def _read_pairs(path: Path, encoding: str) -> list[tuple[str, str]]:
    from semcom.graph.reading.columns import is_number
    from semcom.graph.terms import split_terms

    pairs = []
    for number, line in read_lines(path, encoding):
        match split_terms(line):
            case [first, second, *rest] if all(map(is_number, rest)):  # Such as a label or a weight.
                pairs.append((first, second))
            case [_, *others]:
                place = f"{display_name(path)}, line {number}"
                raise SemcomError(f"{place}: needs two terms with a tab between them, but has {1 + len(others)}")
    require(pairs, f"{display_name(path)}: holds no pairs")
    return pairs


def infer(program: str, arguments: list[str]) -> None:
    options = parse(Infer, program, arguments)
    require(options.terms, "name a term to infer from")
    require(options.top > 0, "--top must be above 0")
    from semcom.graph.trained import load_trained_graph

    trained = load_trained_graph(options.folder)
    answers = [trained.infer(term, options.top, options.new) for term in options.terms]
    for term, implied in zip(options.terms, answers, strict=True):
        if options.json:
            print(json.dumps({"term": term, "implicit": as_objects(implied)}, ensure_ascii=sys.stdout.isatty()))
        else:
            for name, chance in implied:
                _print_row(term, name, f"{chance:.4g}")


def as_objects(implied: Implied) -> list[dict[str, object]]:
    return [{"term": name, "probability": float(f"{chance:.6g}")} for name, chance in implied]


def read(program: str, arguments: list[str]) -> None:
    options = parse(Read, program, arguments)
    from semcom.graph.reading.load import load_graph

    found = load_graph(options.data, options.reading)
    remark(str(found))
    for link in found.links:
        _print_row(found.terms.join(link))


def _print_row(*cells: str) -> None:
    line = "\t".join(cells)
    print(printable(line) if sys.stdout.isatty() else line)
