"""Matrix products in 16-bit integers, which are exact and so the same in any order, batch or instruction set.

Each row of weights and each input vector is quantised by itself, with a relative error of about 3 in 10,000. That is
finer than the bfloat16 in which most models are published. The integer kernels of torch and oneDNN would not do: they
take 8 bits, and saturate on processors without VNNI.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from semcom.compiled import compiled
from semcom.text.priors.pretrained.arithmetic import F32, Floats, quantise

PANEL = 64
"""This many outputs lie side by side in memory, and are computed together."""
TILE = 6
"""The input vectors that share one pass over a panel. Their sums fill three quarters of the vector registers."""
_PREFETCH = 16  # Pairs of inputs. Weights are asked for this far ahead, which is 4 kB.


class Matrix(NamedTuple):
    """Weights that map vectors of one size to another."""

    panels: NDArray[np.int16]
    """(panels, pairs of inputs, PANEL, 2), padded with zeros."""
    steps: Floats
    """(outputs,): what one level is worth in each row."""


@compiled()
def pack(weights: Floats) -> Matrix:
    """Quantise `weights`, (outputs, inputs)."""
    outputs, pairs = len(weights), (weights.shape[1] + 1) // 2
    # The kernel's loads are twice as slow if they straddle cache lines, so the panels start on one.
    size = -(-outputs // PANEL) * pairs * PANEL
    memory = np.empty(size + 16, np.int32)
    skip = (64 - np.int64(memory.ctypes.data % 64)) // 4
    panels = memory[skip : skip + size].reshape(-1, pairs, PANEL)
    steps, levels = np.empty(outputs, np.float32), np.zeros((PANEL, 2 * pairs), np.int16)
    paired = levels.view(np.int32)
    for panel in range(len(panels)):
        for j in range(PANEL):
            if panel * PANEL + j < outputs:
                steps[panel * PANEL + j] = quantise(weights[panel * PANEL + j], levels[j])
            else:
                levels[j] = 0
        for pair in range(pairs):
            for j in range(PANEL):
                panels[panel, pair, j] = paired[j, pair]
    return Matrix(panels.view(np.int16).reshape(-1, pairs, PANEL, 2), steps)


def rows_of(matrix: Matrix, rows: NDArray[np.integer]) -> Floats:
    """Some rows of the weights, (rows, inputs), for an even number of inputs."""
    levels = matrix.panels[rows // PANEL, :, rows % PANEL].reshape(len(rows), -1)
    return levels.astype(np.float32) * matrix.steps[rows, None]


@compiled()
def multiply(vectors: Floats, matrix: Matrix) -> Floats:
    """`vectors`, (count, inputs), times the transposed weights: (count, outputs).

    >>> multiply(np.array([[1, 2]], np.float32), pack(np.array([[3, 4], [0, -1]], np.float32))).round(2)
    array([[11., -2.]], dtype=float32)
    """
    count, outputs = len(vectors), len(matrix.steps)
    levels, steps = np.zeros((count + TILE, 2 * matrix.panels.shape[1]), np.int16), np.empty(count, np.float32)
    for i in range(count):
        steps[i] = quantise(vectors[i], levels[i])
    products, sums = np.empty((count, outputs), np.float32), np.empty((TILE, PANEL), np.int32)
    for panel in range(len(matrix.panels)):
        start, weights = panel * PANEL, matrix.panels[panel]
        width = min(PANEL, outputs - start)
        for first in range(0, count, TILE):
            if count - first <= 2:
                _tile(levels, first, weights, sums, 2)  # type: ignore[call-arg]
            else:
                _tile(levels, first, weights, sums, TILE)  # type: ignore[call-arg]
            for i in range(min(TILE, count - first)):
                row, step = np.uint64(first + i), steps[first + i]
                for j in range(width):  # Unsigned indices need no test for wrapping, which lets the loop vectorise.
                    column = np.uint64(start + j)
                    products[row, column] = F32(sums[i, j]) * matrix.steps[column] * step
    return products


@intrinsic(prefer_literal=True)
def _tile(typing: Any, levels: Any, first: Any, weights: Any, sums: Any, height: Any) -> Any:
    """sums[i, j] = Σ levels[first + i, 2 p + k] × weights[p, j, k] over p and k, for each i below `height`.

    numba does not keep a tile of sums in registers by itself, so the loop is written in LLVM's portable vector
    operations. On x86 each step becomes one `pmaddwd` or `vpdpwssd`. The tile's shape changes only the speed.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        inputs, panel, output = (
            context.make_array(signature.args[i])(context, builder, arguments[i]) for i in (0, 2, 3)
        )
        lanes, columns = (16, 4) if "+avx512bw" in context.codegen().magic_tuple()[2] else (8, 2)
        int32, index = ir.IntType(32), arguments[1].type
        narrow, wide = ir.VectorType(ir.IntType(16), 2 * lanes), ir.VectorType(int32, 2 * lanes)
        total = ir.VectorType(int32, lanes)
        pairs = builder.extract_value(panel.shape, 0)

        def at(array: Any, offset: Any, kind: Any) -> Any:
            """A pointer to `kind`, `offset` 32-bit words into an array."""
            words = builder.bitcast(array.data, int32.as_pointer())
            return builder.bitcast(builder.gep(words, [offset]), kind.as_pointer())

        def pick(vector: Any, places: Any) -> Any:
            return builder.shuffle_vector(vector, vector, ir.Constant(total, list(places)))

        for left in range(0, PANEL, lanes * columns):
            places = [(i, left + lanes * j) for i in range(height.literal_value) for j in range(columns)]
            cells = {place: cgutils.alloca_once_value(builder, ir.Constant(total, None)) for place in places}
            with cgutils.for_range(builder, pairs) as loop:
                row = builder.mul(loop.index, index(PANEL))
                for i, j in places:
                    if i == 0:
                        _prefetch(builder, at(panel, builder.add(row, index(_PREFETCH * PANEL + j)), ir.IntType(8)))
                    offset = builder.add(builder.mul(builder.add(arguments[1], index(i)), pairs), loop.index)
                    pair = builder.insert_element(
                        total(None), builder.load(at(inputs, offset, int32), align=2), int32(0)
                    )
                    x = builder.bitcast(pick(pair, [0] * lanes), narrow)
                    w = builder.load(at(panel, builder.add(row, index(j)), narrow), align=2)
                    product = builder.mul(builder.sext(x, wide), builder.sext(w, wide))
                    both = builder.add(pick(product, range(0, 2 * lanes, 2)), pick(product, range(1, 2 * lanes, 2)))
                    builder.store(builder.add(builder.load(cells[i, j]), both), cells[i, j])
            for (i, j), cell in cells.items():
                builder.store(builder.load(cell), at(output, index(i * PANEL + j), total), align=4)

    return types.void(levels, first, weights, sums, height), generate


def _prefetch(builder: Any, address: Any) -> None:
    """Ask for a cache line that is soon to be read. An address past the array's end is harmless."""
    int32 = ir.IntType(32)
    kind = ir.FunctionType(ir.VoidType(), [address.type, int32, int32, int32])
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    builder.call(function, [address, int32(0), int32(3), int32(1)])
