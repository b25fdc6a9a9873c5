"""`semcom graph`."""

import json
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from tyro.conf import Positional

from semcom.cli.inference import as_object
from semcom.cli.parsing import Command, dispatch, parse
from semcom.errors import require
from semcom.graph.options import GraphOptions
from semcom.terminal import printable, remark

COMMANDS = {
    "score": Command("semcom.cli.graph:score", "Score pairs of terms, or facts: higher means more likely."),
    "infer": Command("semcom.cli.graph:infer", "List the terms or the facts that a term implies."),
    "read": Command("semcom.cli.graph:read", "Show how a graph's file is read."),
}
_MOST_NAMED = 3
_PRINTED = 1 << 16


@dataclass(frozen=True)
class Score:
    """Print one number for each pair of terms, or each fact. Higher means more likely."""

    folder: Positional[Path]
    """A trained graph system."""
    pairs: Positional[Path]
    """On each line two terms, or head, relation and tail, between tabs; or - for standard input."""
    symmetric: bool = False
    """Print the mean of both orders. Only graph-map's score depends on the order."""
    encoding: str = "utf-8"
    """The file's encoding."""
    device: Literal["auto", "cpu"] = "auto"
    """This command runs on the CPU alone."""


@dataclass(frozen=True)
class Infer:
    """Print each term's likeliest implicit terms: the term, an implicit term and its probability, between tabs.

    In a graph with relations, two more columns give the relation, and say that the fact is known or why it is likely.
    """

    folder: Positional[Path]
    """A trained graph system."""
    terms: Positional[tuple[str, ...]]
    """Terms, by name."""
    top: int = 10
    """How many implicit terms to print for each."""
    new: bool = False
    """Leave out what the training graph already holds (graph-map)."""
    relation: str | None = None
    """Only this relation from the term, or with ^ in front, to it."""
    json: bool = False
    """Print one object for each term."""
    device: Literal["auto", "cpu"] = "auto"
    """This command runs on the CPU alone."""


@dataclass(frozen=True)
class Read:
    """Print a graph's links as they are read, between tabs. The counts go to standard error."""

    data: Positional[str]
    """A graph's file, or ca-grqc, cora-ml or wildlife."""
    facts: bool = False
    """Print its facts instead, as head, relation and tail."""
    reading: GraphOptions = field(default_factory=GraphOptions)


def graph(program: str, arguments: list[str]) -> None:
    """`semcom graph`."""
    dispatch(program, "Use a trained graph system's rule.", COMMANDS, arguments)


def score(program: str, arguments: list[str]) -> None:
    """`semcom graph score`."""
    options = parse(Score, program, arguments)
    from semcom.graph.reading.queries import read_queries
    from semcom.graph.terms import UNSEEN
    from semcom.graph.trained import load_trained_graph

    trained = load_trained_graph(options.folder)
    queries = read_queries(
        options.pairs, trained.terms, trained.typed.labels if trained.typed else None, options.encoding
    )
    if trained.typed and queries.numbers.shape[1] == 3:
        require(not options.symmetric, "--symmetric is for pairs; a fact has a direction")
        scores = trained.typed.score_arcs(queries.numbers)
    else:
        scores = trained.rule.score(queries.numbers)
        scores = (scores + trained.rule.score(queries.numbers[:, ::-1])) / 2 if options.symmetric else scores
    for start in range(0, len(scores), _PRINTED):
        sys.stdout.writelines(f"{value:.7g}\n" for value in scores[start : start + _PRINTED].tolist())
    if unseen := [name for name, number in queries.names.items() if number == UNSEEN]:
        counted = f"{len(unseen):,} of {len(queries.names):,}"
        shown = ", ".join(repr(name[:80]) for name in unseen[:_MOST_NAMED]) + ", ..." * (len(unseen) > _MOST_NAMED)
        remark(f"{counted} terms were never seen, and are scored as having no links: {shown}")


def infer(program: str, arguments: list[str]) -> None:
    """`semcom graph infer`."""
    options = parse(Infer, program, arguments)
    require(options.terms, "name a term to infer from")
    require(options.top > 0, "--top must be above 0")
    from semcom.graph.trained import load_trained_graph

    trained = load_trained_graph(options.folder)
    answers = [trained.implied(term, options.top, options.new, options.relation) for term in options.terms]
    for term, implied in zip(options.terms, answers, strict=True):
        if options.json:
            print(
                json.dumps({"term": term, "implicit": list(map(as_object, implied))}, ensure_ascii=sys.stdout.isatty())
            )
        else:
            for each in implied:
                typed = [each.relation, each.reason()] if each.relation else []
                _print_row(term, each.term, f"{each.probability:.4g}", *typed)


def read(program: str, arguments: list[str]) -> None:
    """`semcom graph read`."""
    options = parse(Read, program, arguments)
    from semcom.graph.reading.load import load_graph

    found = load_graph(options.data, options.reading)
    remark(str(found))
    if options.facts:
        require(len(found.facts), f"{found.source}: has no relations, or they need naming with --relation")
        for head, relation, tail in found.facts:
            _print_row(found.terms.names[head], found.relations.names[relation], found.terms.names[tail])
    else:
        for link in found.links:
            _print_row(*found.terms.spell(link))


def _print_row(*cells: str) -> None:
    line = "\t".join(cells)
    print(printable(line) if sys.stdout.isatty() else line)
