"""The formats that networkx reads, and its own graphs."""

import bz2
import gzip
import io
import lzma
import re
import warnings
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import networkx
import numpy as np
from scipy import sparse

from semcom.errors import SemcomError, require
from semcom.graph.graph import Graph, check_size
from semcom.graph.reading.columns import RELATION_NAMES, bare
from semcom.graph.reading.tables import Lines, cell_rows, numbers_as_names
from semcom.graph.terms import UNSEEN, Terms, clean
from semcom.terminal import remark

MAX_MARKUP_BYTES = 1 << 29
MAX_FEATURES = 2_000_000
UNREADABLE = (OSError, EOFError, lzma.LZMAError, zlib.error, zipfile.BadZipFile, ValueError, LookupError, TypeError)

_GML_GRAPH = re.compile(r"^[ \t]*graph\s*\[", re.MULTILINE)
_PAJEK_SECTION = re.compile(r"\*(network\b.*|vertices\s+\d+|edges|arcs|matrix)", re.IGNORECASE)
"""The sections that networkx reads rightly. It would take the rows of any other, such as `*Arcslist`, for links."""
_OPENERS: dict[str, Any] = {".gz": gzip.open, ".xz": lzma.open, ".bz2": bz2.open}
_MALFORMED = (
    *UNREADABLE,
    networkx.NetworkXError,
    SyntaxError,
    AttributeError,
    RecursionError,
    StopIteration,
    NameError,
)


def from_networkx(
    graph: Any, source: str = "the networkx graph", names: Mapping[Any, Any] | None = None, relation: str | None = None
) -> Graph:
    """Convert a networkx graph.

    Args:
        graph: A node's `features`, a vector, are kept if every node has them.
        source: What messages call the graph.
        names: Each node's name. By default it is `str(node)`.
        relation: The attribute that holds an edge's relation. By default one with a well-known name, if there is one.
            The relation of an undirected edge holds both ways.
    """
    check_size(source, len(graph), graph.number_of_edges())
    named = {node: clean(str(node if names is None else names[node])) for node in graph}
    nodes = sorted(graph, key=named.__getitem__)
    numbers = {node: number for number, node in enumerate(nodes)}
    terms = distinct_terms([named[node] for node in nodes], source)
    vectors, features = [graph.nodes[node].get("features") for node in nodes], None
    if any(isinstance(vector, list | tuple | np.ndarray) for vector in vectors):
        try:
            features = checked_features(np.array(vectors, np.float32), len(nodes), source)
        except ValueError, TypeError:
            raise SemcomError(f"{source}: every node's features must be a vector of numbers, of one length") from None
    attributes = {str(key) for *_, data in graph.edges(data=True) for key in data}
    require(relation is None or relation in attributes, f"{source}: no edge has the attribute {relation!r}")
    relation = relation or next(
        (key for known in RELATION_NAMES for key in sorted(attributes) if bare(key) == known), None
    )
    if relation is None and (others := sorted(attributes & {"label", "type", "Label", "Type"})):
        remark(f"{source}: its edges have a {others[0]}; pass --relation {others[0]} if that is their relation")
    edges = [(numbers[v], _text(data.get(relation)), numbers[u]) for v, u, data in graph.edges(data=True)]
    if not graph.is_directed():
        edges += [(u, name, v) for v, name, u in edges if name and v != u]
    relations = Terms(sorted({name for _, name, _ in edges} - {""}))
    triples = [(v, relations.find(name) if name else UNSEEN, u) for v, name, u in edges]
    return Graph.from_facts(terms, relations, triples, features, source)


def _text(value: object) -> str:
    """An attribute as a name. A data frame's missing value is NaN."""
    return "" if value is None or value != value else clean(str(value))


def read_xml(path: Path, gexf: bool, relation: str | None) -> Graph:
    """GEXF, or else GraphML. The file itself names its encoding."""
    with _parsing(str(path), "GEXF" if gexf else "GraphML"):
        with _OPENERS.get(path.suffix.lower(), open)(path, "rb") as file:
            markup = file.read(MAX_MARKUP_BYTES + 1)
        _check_markup_size(str(path), len(markup))
        graph = (
            networkx.read_gexf(io.BytesIO(markup)) if gexf else networkx.parse_graphml(markup, force_multigraph=True)
        )
    return _by_label(graph, str(path), relation)


def read_gml(lines: Lines, name: str, relation: str | None) -> Graph:
    """GML, also as editors write it: with letters outside ASCII, and with repeated links."""
    text = whole_text(lines, name).encode("ascii", "xmlcharrefreplace").decode()
    with _parsing(name, "GML"):  # networkx refuses a repeated link unless the file says that it may have some.
        graph = networkx.parse_gml(_GML_GRAPH.sub(r"\g<0> multigraph 1 ", text, count=1), label=None)
    return _by_label(graph, name, relation)


def read_pajek(lines: Lines, name: str) -> Graph:
    """A Pajek network of one mode, with one section of links."""
    texts = [text for text in map(str.strip, whole_text(lines, name).split("\n")) if text and text[0] != "%"]
    # Pajek writes both `*Arcs` and `*Edges`, though one may be empty.
    texts = [text for text, after in zip(texts, [*texts[1:], "*"], strict=True) if text[0] != "*" or after[0] != "*"]
    for text in texts:
        require(text[0] != "*" or _PAJEK_SECTION.fullmatch(text), f"{name}: Pajek's {text[:40]!r} is not read")
    with _parsing(name, "Pajek"):
        graph = networkx.parse_pajek(texts)
    declared = sum(int(text.split()[1]) for text in texts if text.lower().startswith("*vertices"))
    require(declared in (0, len(graph)), f"{name}: declares {declared:,} vertices, but names {len(graph):,}")
    return from_networkx(graph, name)


def read_adjacency_list(lines: Lines, name: str) -> Graph:
    """A term and its neighbours on each line; or networkx's multiline form, whose neighbours' lines end in braces."""
    texts = whole_text(lines, name).split("\n")
    if any(text.rstrip().endswith("}") for text in texts):
        with _parsing(name, "multiline adjacency list"):
            graph = networkx.parse_multiline_adjlist(iter(filter(str.strip, texts)), create_using=networkx.MultiDiGraph)
        return from_networkx(graph, name)
    # networkx's first line is the command that wrote the file, straight after a `#`.
    kept = ((number, text) for number, text in enumerate(texts, 1) if number > 1 or not text.startswith("#"))
    rows = [[cells[0].removesuffix(":"), *filter(None, cells[1:])] for _, cells in cell_rows(kept, name)[0]]
    graph = networkx.MultiDiGraph()
    spelt = list({cell for row in rows for cell in row})
    names = dict(zip(spelt, numbers_as_names(spelt), strict=True))
    for row in rows:
        networkx.add_star(graph, [names[cell] for cell in row])
    return from_networkx(graph, name)


@contextmanager
def _parsing(source: str, what: str) -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except _MALFORMED as error:
        raise SemcomError(f"{source}: not valid {what} ({cause(error)})") from None


def _by_label(graph: Any, source: str, relation: str | None) -> Graph:
    """Editors number their nodes, and keep what people call them as a label or a name."""
    for key in ("label", "name", "Label", "Name"):
        labels = networkx.get_node_attributes(graph, key)
        if len({_text(label) for label in labels.values()} - {""}) == len(graph):
            return from_networkx(graph, source, labels, relation)
        if labels:
            remark(f"{source}: not every node has a {key} of its own, so that is not what names the terms")
    return from_networkx(graph, source, relation=relation)


def distinct_terms(names: list[str], source: str) -> Terms:
    """`names` as terms, unless one is empty or repeated."""
    require(all(names), f"{source}: a node has an empty name")
    for name, count in Counter(names).most_common(1):
        require(count == 1, f"{source}: {count} nodes are named {name!r}")
    return Terms(names)


def checked_features(features: Any, count: int, source: str) -> sparse.csr_array | None:
    """(count, features) finite numbers as a sparse matrix, or None if all are 0."""
    require(features.ndim == 2 and features.shape[0] == count, f"{source}: needs one row of features for each node")
    require(features.shape[1] <= MAX_FEATURES, f"{source}: has over {MAX_FEATURES:,} features, the most that are read")
    features = sparse.csr_array(features)
    require(np.isfinite(features.data).all(), f"{source}: a feature is NaN or infinite")
    return features if features.count_nonzero() else None


def whole_text(lines: Lines, name: str) -> str:
    """All of `lines`, for a parser that cannot take them one by one."""
    texts, size = [], 0
    for _, line in lines:
        _check_markup_size(name, size := size + len(line) + 1)
        texts.append(line)
    return "\n".join(texts) + "\n"


def _check_markup_size(name: str, size: int) -> None:
    require(size <= MAX_MARKUP_BYTES, f"{name}: is over {MAX_MARKUP_BYTES >> 20} MiB; save it as an edge list")


def cause(error: BaseException) -> str:
    """A library's error as a short phrase."""
    return " ".join(str(getattr(error, "strerror", None) or error).split())[:200]
