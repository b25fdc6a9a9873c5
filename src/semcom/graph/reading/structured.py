"""GraphML, GML, networkx graphs and the two npz layouts."""

import bz2
import gzip
import lzma
import re
import warnings
import zipfile
import zlib
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import networkx
import numpy as np
from scipy import sparse

from semcom.errors import SemcomError, require
from semcom.files import read_lines
from semcom.graph.graph import Graph, check_size
from semcom.graph.terms import Terms, clean
from semcom.terminal import remark

MAX_MARKUP_BYTES = 1 << 29
MAX_ARRAY_BYTES = 1 << 32
MAX_FEATURES = 2_000_000

_GML_GRAPH = re.compile(r"^\s*graph\s*\[", re.MULTILINE)
_OPENERS: dict[str, Any] = {".gz": gzip.open, ".xz": lzma.open, ".bz2": bz2.open}
_UNREADABLE = (OSError, EOFError, lzma.LZMAError, zlib.error, zipfile.BadZipFile, ValueError, LookupError, TypeError)
_MALFORMED = (*_UNREADABLE, networkx.NetworkXError, SyntaxError, AttributeError, RecursionError)


def from_networkx(graph: Any, source: str = "the networkx graph", names: Mapping[Any, Any] | None = None) -> Graph:
    """Terms are named `str(node)`, or by `names`. A node's `features`, a vector, are kept if every node has them."""
    check_size(source, len(graph), graph.number_of_edges())
    named = {node: clean(str(node if names is None else names[node])) for node in graph}
    nodes = sorted(graph, key=named.__getitem__)
    numbers = {node: number for number, node in enumerate(nodes)}
    terms = _distinct([named[node] for node in nodes], source)
    vectors, features = [graph.nodes[node].get("features") for node in nodes], None
    if any(isinstance(vector, list | tuple | np.ndarray) for vector in vectors):
        try:
            features = _checked(np.array(vectors, np.float32), len(nodes), source)
        except (ValueError, TypeError):
            raise SemcomError(f"{source}: every node's features must be a vector of numbers, of one length") from None
    return Graph.from_pairs(terms, [(numbers[v], numbers[u]) for v, u in graph.edges()], features, source)


def read_graphml(path: Path) -> Graph:
    try:
        with _OPENERS.get(path.suffix.lower(), open)(path, "rb") as file, warnings.catch_warnings(action="ignore"):
            markup = file.read(MAX_MARKUP_BYTES + 1)
            _check_markup_size(path, len(markup))
            graph = networkx.parse_graphml(markup, force_multigraph=True)
    except _MALFORMED as error:
        raise SemcomError(f"{path}: not valid GraphML ({_cause(error)})") from None
    return _by_label(graph, str(path))


def read_gml(path: Path, encoding: str) -> Graph:
    lines, size = [], 0
    for _, line in read_lines(path, encoding):
        _check_markup_size(path, size := size + len(line) + 1)
        lines.append(line.encode("ascii", "xmlcharrefreplace").decode())
    # networkx refuses a repeated link unless the file says that it may have some.
    text = "\n".join(lines)
    try:
        graph = networkx.parse_gml(_GML_GRAPH.sub(r"\g<0> multigraph 1 ", text, count=1), label=None)
    except _MALFORMED as error:
        raise SemcomError(f"{path}: not valid GML ({_cause(error)})") from None
    return _by_label(graph, str(path))


def _by_label(graph: Any, source: str) -> Graph:
    """Editors number their nodes, and keep what people call them as a label or a name."""
    for key in ("label", "name", "Label", "Name"):
        labels = networkx.get_node_attributes(graph, key)
        if len({clean(str(label)) for label in labels.values()} - {""}) == len(graph):
            return from_networkx(graph, source, labels)
        if labels:
            remark(f"{source}: not every node has a {key} of its own, so that is not what names the terms")
    return from_networkx(graph, source)


def read_npz(path: Path) -> Graph:
    """Sparse matrices stored as `adj_matrix.data` and so on, or as `adj_data`. Object arrays are never loaded."""
    try:
        with zipfile.ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
        require(size <= MAX_ARRAY_BYTES, f"{path}: unpacks to over {MAX_ARRAY_BYTES >> 30} GiB, the most that is read")
        with np.load(path, allow_pickle=False) as arrays:
            matrix, features = _matrix(arrays, "adj"), _matrix(arrays, "attr")
            if matrix is None:
                raise SemcomError(f"{path}: has neither adj_matrix.data nor adj_data")
            require(matrix.shape[0] == matrix.shape[1], f"{path}: its adjacency matrix is not square")
            check_size(str(path), matrix.shape[0], matrix.nnz)
            terms = _npz_terms(arrays, matrix.shape[0], str(path))
    except (*_UNREADABLE, MemoryError) as error:
        raise SemcomError(f"{path}: not a readable npz graph ({_cause(error)})") from None
    features = None if features is None else _checked(features, len(terms), str(path))
    return Graph.from_pairs(terms, np.stack(matrix.nonzero(), 1), features, str(path))


def _matrix(arrays: Any, stem: str) -> sparse.csr_array | None:
    for prefix in (f"{stem}_matrix.", f"{stem}_"):
        if f"{prefix}data" in arrays:
            data, indices, starts, shape = (arrays[prefix + part] for part in ("data", "indices", "indptr", "shape"))
            matrix = sparse.csr_array((data.astype(np.float32), indices, starts), shape=tuple(shape))
            matrix.check_format()
            return matrix
    dense = _plain(arrays, f"{stem}_matrix")
    return None if dense is None or dense.ndim != 2 else sparse.csr_array(dense.astype(np.float32))


def _plain(arrays: Any, key: str) -> np.ndarray | None:
    """An array that is there, and is not a pickle."""
    try:
        return arrays.get(key)
    except ValueError:
        return None


def _npz_terms(arrays: Any, count: int, source: str) -> Terms:
    stored = _plain(arrays, "node_names")
    if stored is None or stored.shape != (count,):
        return Terms(map(str, range(count)))
    terms = _distinct([clean(name) for name in stored.astype(str).tolist()], source)
    return Terms(terms.names, numbered=set(map(str, range(count))).isdisjoint(terms.names))


def _distinct(names: list[str], source: str) -> Terms:
    require(all(names), f"{source}: a node has an empty name")
    for name, count in Counter(names).most_common(1):
        require(count == 1, f"{source}: {count} nodes are named {name!r}")
    return Terms(names)


def _checked(features: Any, count: int, source: str) -> sparse.csr_array | None:
    require(features.ndim == 2 and features.shape[0] == count, f"{source}: needs one row of features for each node")
    require(features.shape[1] <= MAX_FEATURES, f"{source}: has over {MAX_FEATURES:,} features, the most that are read")
    features = sparse.csr_array(features)
    require(np.isfinite(features.data).all(), f"{source}: a feature is NaN or infinite")
    return features if features.count_nonzero() else None


def _check_markup_size(path: Path, size: int) -> None:
    require(size <= MAX_MARKUP_BYTES, f"{path}: is over {MAX_MARKUP_BYTES >> 20} MiB; save it as an edge list")


def _cause(error: BaseException) -> str:
    return " ".join(str(getattr(error, "strerror", None) or error).split())[:200]
