"""The compiled steps of a Llama layer (Touvron et al., arXiv 2302.13971), apart from its matrix products.

Each row of a batch is computed by itself and in a fixed order, so a token's result does not depend on its batch.
"""

import numpy as np
from numpy.typing import NDArray

from semcom.compiled import compiled
from semcom.text.priors.pretrained.arithmetic import F32, Floats, exp, exponentiate, largest, length, quantise
from semcom.text.priors.pretrained.matrix import Matrix, multiply


@compiled(error_model="numpy")
def rms_norm(vectors: Floats, gains: Floats, epsilon: np.float32) -> Floats:
    """Each of `vectors`, (count, size), over its root mean square, times `gains`."""
    normed = np.empty_like(vectors)
    for i in range(len(vectors)):
        size = length(vectors[i])
        scale = F32(1) / np.sqrt(size * size / F32(len(gains)) + epsilon)
        for j in range(len(gains)):
            normed[i, j] = vectors[i, j] * scale * gains[j]
    return normed


@compiled(error_model="numpy")
def swiglu(both: Floats) -> Floats:
    """x y / (1 + exp(-x)), where x is the first half of each row and y the second."""
    half = both.shape[1] // 2
    gated = np.empty((len(both), half), np.float32)
    for i in range(len(both)):
        x, y = both[i, :half], both[i, half:]
        for j in range(half):
            gated[i, j] = x[j] * y[j] / (F32(1) + exp(-x[j]))
    return gated


@compiled()
def rotate(heads: Floats, rotated: int, table: Floats, positions: NDArray[np.int64]) -> None:
    """Apply the rotary embedding to the first `rotated` of each token's `heads`, (tokens, heads, size), in place."""
    half = heads.shape[2] // 2
    for i in range(len(heads)):
        cos, sin = table[positions[i], 0], table[positions[i], 1]
        for head in range(rotated):
            x, y = heads[i, head, :half], heads[i, head, half:]
            for j in range(half):
                x[j], y[j] = x[j] * cos[j] - y[j] * sin[j], y[j] * cos[j] + x[j] * sin[j]


@compiled()
def remember(heads: Floats, nodes: NDArray[np.int64], levels: NDArray[np.int16], steps: Floats) -> None:
    """Quantise each token's key and value heads, the last of its `heads`, into its node of `levels` and `steps`."""
    first = heads.shape[1] - levels.shape[1]
    for i, node in enumerate(nodes):
        for head in range(levels.shape[1]):
            steps[node, head] = quantise(heads[i, first + head], levels[node, head])


@compiled(error_model="numpy")
def attend_to_prompt(
    queries: Floats, keys: Matrix, values: Matrix, visible: NDArray[np.int64]
) -> tuple[Floats, Floats]:
    """Softmax attention of `queries`, (tokens, heads, size), each to the first `visible` positions of the prompt.

    The heads share one head of `keys`, (positions, size), and of `values`, (size, positions). Returns the mean
    values, (tokens, heads, size), and (tokens, heads, 2): the largest score, and the sum of exp(score - largest).
    """
    tokens, heads, size = queries.shape
    scores = multiply(queries.reshape(-1, size) * (F32(1) / np.sqrt(F32(size))), keys)
    totals = np.empty((len(scores), 2), np.float32)
    for i in range(len(scores)):
        seen = scores[i, : visible[i // heads]]
        totals[i, 0] = largest(seen)
        totals[i, 1] = exponentiate(seen, totals[i, 0])
        scores[i, len(seen) :] = 0
    means = multiply(scores, values)
    for i in range(len(means)):
        for j in range(size):
            means[i, j] /= totals[i, 1]
    return means.reshape(tokens, heads, size), totals.reshape(tokens, heads, 2)


@compiled(error_model="numpy")
def attend_to_line(
    heads: Floats,
    means: Floats,
    totals: Floats,
    nodes: NDArray[np.int64],
    parents: NDArray[np.int64],
    levels: NDArray[np.int16],
    steps: Floats,
) -> None:
    """Update the `means` of `attend_to_prompt` with each token's attention to itself and its ancestors.

    `levels`, (nodes, heads, size), and `steps` hold the key heads and then the value heads.
    """
    size, shared = heads.shape[2], levels.shape[1] // 2
    query, mean = np.empty(size, np.int16), np.empty(size, np.float32)
    path, scores = np.empty(len(parents), np.int64), np.empty(len(parents), np.float32)
    for i, node in enumerate(nodes):
        depth = 0
        while node >= 0:
            path[depth], node, depth = node, parents[node], depth + 1
        for head in range(means.shape[1]):
            key = head // (means.shape[1] // shared)
            scale, top = quantise(heads[i, head], query) / np.sqrt(F32(size)), totals[i, head, 0]
            for t in range(depth):
                dot, other = np.int32(0), levels[path[t], key]
                for j in range(size):
                    dot = np.int32(dot + np.int32(query[j]) * np.int32(other[j]))
                scores[t] = F32(dot) * steps[path[t], key] * scale
                top = max(top, scores[t])
            prompt = totals[i, head, 1] * exp(totals[i, head, 0] - top)
            total = prompt + exponentiate(scores[:depth], top)
            for j in range(size):
                mean[j] = means[i, head, j] * prompt
            for t in range(depth):
                weight, other = scores[t] * steps[path[t], shared + key], levels[path[t], shared + key]
                for j in range(size):
                    mean[j] += weight * F32(other[j])
            for j in range(size):
                means[i, head, j] = mean[j] / total
