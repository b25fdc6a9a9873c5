"""One door for every kind of graph: a file, a public data set by name, or a networkx graph."""

from collections.abc import Set
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

from semcom.errors import SemcomError, require
from semcom.files import display_name, download, read_lines
from semcom.graph.graph import Graph
from semcom.graph.options import GraphOptions
from semcom.graph.reading.formats import format_by_content, format_by_name
from semcom.graph.reading.tables import read_table


class Public(NamedTuple):
    """A data set's address, and what is checked of a download."""

    url: str
    sha256: str | None
    terms: int
    links: int


PUBLIC = {
    # Leskovec, Kleinberg and Faloutsos 2007. SNAP publishes no hash, so only the counts are checked.
    "ca-grqc": Public("https://snap.stanford.edu/data/ca-GrQc.txt.gz", None, 5242, 14_484),
    # McCallum et al. 2000, as prepared by Bojchevski and Günnemann 2018.
    "cora-ml": Public(
        "https://github.com/abojchevski/sparse_smoothing/raw/9add756987972991b50b4f1d87a00cd4e5e2f621/data/cora_ml.npz",
        "46b98cabc9c22c09de0d30140fbf68d004b21d2f05e234feb96ba6e84ec7c86a",
        2995,
        8158,
    ),
}
_SETTINGS: dict[str, Set[str]] = {
    "table": {"header", "columns", "relation", "encoding"},
    "gml": {"relation", "encoding"},
    **dict.fromkeys(["graphml", "gexf", "networkx"], frozenset({"relation"})),
    **dict.fromkeys(["adjlist", "matrix", "mtx", "pajek"], frozenset({"encoding"})),
}
"""The fields of `GraphOptions` that apply to each format."""
EXAMPLE = "wildlife"
"""The name of a small graph with relations that comes with semcom."""
_FIRST_LINES = 30


def load_graph(data: Any, options: GraphOptions = GraphOptions()) -> Graph:
    """Read a file or the example `wildlife`, download `ca-grqc` or `cora-ml`, or convert a networkx graph.

    A file's format is told by `options.format`, or else by its name and its first lines.

    >>> import networkx
    >>> print(load_graph(networkx.DiGraph([("oak", "tree", {"relation": "is_a"})])))
    the networkx graph: 2 terms, 1 links, 1 facts of 1 relations; dropped 0 duplicates and 0 self-loops
    """
    if isinstance(data, Graph):
        _check_options(options, "Graph", data.source)
        return data
    if not isinstance(data, str | Path):
        require(hasattr(data, "number_of_edges"), f"a graph is a path or a networkx graph, not {type(data).__name__}")
        from semcom.graph.reading.structured import from_networkx

        _check_options(options, "networkx", "the networkx graph")
        return from_networkx(data, relation=options.relation)
    if isinstance(data, str) and data.lower() in PUBLIC and not Path(data).is_file():
        _check_options(options, "public data", data)
        return _fetch(data.lower())
    if data == EXAMPLE and not Path(data).is_file():
        return replace(_read(Path(__file__).with_name(f"{EXAMPLE}.tsv"), options), source=EXAMPLE)
    return _read(Path(data), options)


def _read(path: Path, options: GraphOptions) -> Graph:
    require(not path.is_dir(), f"{path}: is a folder; name the file that holds the links")
    require(str(path) == "-" or path.exists(), f"{path}: no such file, and not {' or '.join([*PUBLIC, EXAMPLE])}")
    name, lines = display_name(path), read_lines(path, options.encoding)
    found = format_by_name(path) if options.format == "auto" else options.format
    if found == "auto":
        first = list(islice(lines, _FIRST_LINES))
        found, lines = format_by_content(path, first, chosen_columns=bool(options.columns)), chain(first, lines)
    _check_options(replace(options, format="auto"), found, name)
    if found == "table":
        return read_table(lines, name, options)
    from semcom.graph.reading import matrices, structured  # They import networkx, which takes a while.

    require(str(path) != "-" or found not in ("npz", "graphml", "gexf"), f"{name}: {found} is read only from a file")
    match found:
        case "npz":
            return matrices.read_npz(path)
        case "mtx":
            return matrices.read_matrix_market(lines, name)
        case "matrix":
            return matrices.read_matrix(lines, name)
        case "adjlist":
            return structured.read_adjacency_list(lines, name)
        case "pajek":
            return structured.read_pajek(lines, name)
        case "gml":
            return structured.read_gml(lines, name, options.relation)
    return structured.read_xml(path, found == "gexf", options.relation)


def _check_options(options: GraphOptions, found: str, name: str) -> None:
    for setting, value in vars(options).items():
        applies = setting in _SETTINGS.get(found, ()) or value == getattr(GraphOptions, setting)
        require(applies, f"{name}: is read as {found}, to which --{setting} does not apply")


def _fetch(name: str) -> Graph:
    public = PUBLIC[name]
    path = download(public.url, public.sha256)
    try:
        graph = _read(path, GraphOptions())
        found = len(graph), len(graph.links)
        require(
            found == (public.terms, public.links),
            f"{path}: has {found[0]:,} terms and {found[1]:,} links, not {public.terms:,} and {public.links:,}",
        )
    except SemcomError as error:
        raise SemcomError(f"{error}; delete it to download {name} again") from None
    return replace(graph, source=name)
