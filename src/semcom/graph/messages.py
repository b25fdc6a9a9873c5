"""The messages that graph systems are scored on."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np

from semcom.errors import require
from semcom.files import display_name, read_lines
from semcom.graph.options import GraphOptions
from semcom.graph.reading.formats import format_by_name
from semcom.graph.reading.load import load_graph
from semcom.graph.splits import random_walks
from semcom.graph.terms import split_terms
from semcom.terminal import remark

_WALKS, _MOST_WALKS = 1000, 10_000_000
_LINES_SAMPLED = 100


def read_term_messages(
    data: str, walks: int | None, seed: int, options: GraphOptions = GraphOptions()
) -> tuple[Iterator[tuple[str, str]], str]:
    """Each message with its place, and their kind: random walks on a graph, or with 0 `walks` a file's lines."""
    require(walks is None or 0 <= walks <= _MOST_WALKS, f"--walks must be from 0 to {_MOST_WALKS:,}")
    require(seed >= 0, "the seed must be 0 or more")
    if walks is None:
        walks = 0 if _holds_messages(Path(data), options) else _WALKS
        way = "a graph; pass --walks 0 if each line is a message" if walks else "messages; pass --walks N for a graph"
        remark(f"{display_name(data)}: read as {way}")
    if not walks:
        lines = read_lines(data, options.encoding)
        return ((f"{display_name(data)}, line {number}", line) for number, line in lines if line.strip()), "terms"
    graph = load_graph(data, options)
    paths = random_walks(graph, walks, np.random.default_rng(seed))
    return ((f"walk {number}", graph.terms.join(path)) for number, path in enumerate(paths, 1)), "walks"


def _holds_messages(path: Path, options: GraphOptions) -> bool:
    """An edge list or triples have two or three cells between tabs, or no tabs at all."""
    if str(path) == "-":
        return True
    if not path.is_file() or replace(options, encoding="utf-8") != GraphOptions() or format_by_name(path) != "auto":
        return False
    lines = (line for _, line in read_lines(path, options.encoding) if line.strip())
    return any(len(split_terms(line)) > 3 for line in islice(lines, _LINES_SAMPLED))
