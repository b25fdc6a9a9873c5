"""Checks on a trained folder's arrays. Compiled code does not check bounds, so all that it indexes comes by here.

Each check raises ValueError, which `semcom.training.folder.unpacking` reports as a damaged folder.
"""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from semcom.graph.graph import Ints
from semcom.graph.terms import bits_for


def under(prefix: str, arrays: Mapping[str, NDArray]) -> dict[str, NDArray]:
    """The arrays whose names start with `prefix` and a dot, by the rest of their names."""
    return {name.removeprefix(f"{prefix}."): array for name, array in arrays.items() if name.startswith(f"{prefix}.")}


def check_indices(name: str, table: NDArray, *counts: int) -> Ints:
    """`table` as int64, if it is (rows, len(counts)) and each column holds whole numbers from 0 to below its count."""
    if table.dtype.kind != "i" or table.shape[1:] != (len(counts),) or ((table < 0) | (table >= counts)).any():
        raise ValueError(f"an index in {name} is out of range")
    return table.astype(np.int64)


def check_rows(name: str, starts: NDArray, rows: int, *entries: NDArray) -> None:
    """Check the offsets of compressed sparse rows: they rise from 0 to the length of each of the flat `entries`."""
    fits = starts.dtype.kind == "i" and starts.shape == (rows + 1,) and starts[0] == 0
    if not fits or (starts[1:] < starts[:-1]).any() or any(each.shape != (starts[-1],) for each in entries):
        raise ValueError(f"the rows of {name} do not fit their entries")


def check_words(words: NDArray, count: int) -> Ints:
    """`words`, if it gives each of `count` things a different word of `bits_for(count)` bits."""
    if words.shape != (count,) or len(np.unique(words)) < count:
        raise ValueError("the names and their words do not match")
    return check_indices("words", words[:, None], 1 << bits_for(count))[:, 0]


def check_names(names: object) -> list[str]:
    """`names`, if it is a list of different texts."""
    if not isinstance(names, list) or not all(isinstance(name, str) for name in names) or len(set(names)) < len(names):
        raise ValueError("the names are not different texts")
    return names
