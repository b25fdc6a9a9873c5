"""Graphs that come as matrices: npz, Matrix Market, and a square table of numbers."""

import io
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io
from scipy import sparse

from semcom.errors import SemcomError, require
from semcom.graph.graph import Graph, check_size
from semcom.graph.reading.columns import is_number
from semcom.graph.reading.structured import UNREADABLE, cause, checked_features, distinct_terms, whole_text
from semcom.graph.reading.tables import Lines, cell_rows
from semcom.graph.terms import Terms, clean

MAX_ARRAY_BYTES = 1 << 32


def read_npz(path: Path) -> Graph:
    """One matrix from `scipy.sparse.save_npz`, or several stored as `adj_matrix.data` and so on, or as `adj_data`.

    Object arrays are never loaded.
    """
    try:
        with zipfile.ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
        require(size <= MAX_ARRAY_BYTES, f"{path}: unpacks to over {MAX_ARRAY_BYTES >> 30} GiB, the most that is read")
        with np.load(path, allow_pickle=False) as arrays:
            matrix = sparse.load_npz(path) if "format" in arrays else _matrix(arrays, "adj")
            if matrix is None:
                raise SemcomError(f"{path}: has neither adj_matrix.data nor adj_data")
            if hasattr(matrix, "check_format"):
                matrix.check_format()
            _check_shape(str(path), matrix.shape[0], matrix.shape[-1], matrix.nnz)
            terms, features = _npz_terms(arrays, matrix.shape[0], str(path)), _matrix(arrays, "attr")
    except (*UNREADABLE, MemoryError) as error:
        raise SemcomError(f"{path}: not a readable npz graph ({cause(error)})") from None
    features = None if features is None else checked_features(features, len(terms), str(path))
    return Graph.from_pairs(terms, np.stack(matrix.nonzero(), 1), features, str(path))


def read_matrix_market(lines: Lines, name: str) -> Graph:
    """Terms are named by their row's number, from 1, as the file has it."""
    content = whole_text(lines, name).lstrip().encode()
    try:
        _check_shape(name, *scipy.io.mminfo(io.BytesIO(content))[:3])
        matrix = scipy.io.mmread(io.BytesIO(content), spmatrix=False)
    except (*UNREADABLE, OverflowError) as error:
        raise SemcomError(f"{name}: not valid Matrix Market ({cause(error)})") from None
    terms = Terms(str(row + 1) for row in range(matrix.shape[0]))
    return Graph.from_pairs(terms, np.stack(matrix.nonzero(), 1), source=name)


def read_matrix(lines: Lines, name: str) -> Graph:
    """A square table in which any number but 0 is a link. Terms are named by its first row, or numbered from 0.

    With names above the columns, each row may start with its own name.
    """
    rows = list(cell_rows(lines, name)[0])
    require(rows, f"{name}: holds no links")
    top, names = rows[0].cells, [str(number) for number in range(len(rows))]
    labelled = len(rows) > 1 and top[1 - len(rows) :] == [row.cells[0] for row in rows[1:]]
    labelled &= not (top[0] and all(is_number(cell) for cell in top) and len(top) == len(rows))
    if labelled or len(top) == len(rows) - 1:
        names, rows = top[1 - len(rows) :], rows[1:]
    pairs = []
    for number, (line, cells) in enumerate(rows):
        cells = cells[labelled:]
        require(
            len(cells) == len(names) and all(map(is_number, cells)),
            f"{name}, line {line}: a row of this matrix needs {len(names):,} numbers",
        )
        pairs += [(number, column) for column, cell in enumerate(cells) if cell.lower().split("e")[0].strip("+-0.,")]
    return Graph.from_pairs(distinct_terms(names, name), pairs, source=name)


def _check_shape(source: str, rows: int, columns: int, entries: int) -> None:
    require(rows == columns, f"{source}: its matrix is {rows:,} by {columns:,}, and an adjacency matrix is square")
    check_size(source, rows, entries)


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
    terms = distinct_terms([clean(name) for name in stored.astype(str).tolist()], source)
    return Terms(terms.names, numbered=set(map(str, range(count))).isdisjoint(terms.names))
