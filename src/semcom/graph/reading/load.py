"""One door for every kind of graph: a file, a public data set by name, or a networkx graph."""

from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from semcom.errors import SemcomError, require
from semcom.files import download
from semcom.graph.graph import Graph
from semcom.graph.options import GraphOptions
from semcom.graph.reading.tables import read_table


class Public(NamedTuple):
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
_COMPRESSED = (".gz", ".xz", ".bz2")
_UNREAD = (".xlsx", ".xls", ".ods", ".json", ".gexf", ".zip", ".pkl", ".gpickle", ".parquet", ".net")


def load_graph(data: Any, options: GraphOptions = GraphOptions()) -> Graph:
    """Read a file, download `ca-grqc` or `cora-ml`, or convert a networkx graph.

    A name that ends in .graphml, .gml or .npz is read as such, and any other as a table.
    """
    if isinstance(data, Graph):
        return data
    if not isinstance(data, str | Path):
        require(hasattr(data, "number_of_edges"), f"a graph is a path or a networkx graph, not {type(data).__name__}")
        from semcom.graph.reading.structured import from_networkx

        return from_networkx(data)
    if isinstance(data, str) and data.lower() in PUBLIC and not Path(data).is_file():
        return _fetch(data.lower())
    return _read(Path(data), options)


def _read(path: Path, options: GraphOptions) -> Graph:
    require(not path.is_dir(), f"{path}: is a folder; name the file that holds the links")
    require(str(path) == "-" or path.exists(), f"{path}: no such file, and not {' or '.join(PUBLIC)}")
    ending = ending_of(path)
    require(ending not in _UNREAD, f"{path}: {ending} is not read; save the links as CSV, GraphML or GML")
    if ending not in (".graphml", ".xml", ".gml", ".npz"):
        return read_table(path, options)
    from semcom.graph.reading import structured

    if ending == ".npz":
        return structured.read_npz(path)
    return structured.read_gml(path, options.encoding) if ending == ".gml" else structured.read_graphml(path)


def ending_of(path: Path) -> str:
    """The ending that tells a file's format, before any that tells its compression."""
    return (path.with_suffix("") if path.suffix.lower() in _COMPRESSED else path).suffix.lower()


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
