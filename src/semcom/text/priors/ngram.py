"""A causal n-gram language model, held as a trie in flat arrays.

A node is an n-gram. Node 0 is the empty one, node `1 + v` is token `v` alone, and longer ones follow in order of
length, then parent, then last token. The token after the vocabulary's last is the boundary, which starts and ends
each line. From a node the model either moves to a child, emitting its last token with that child's `weight`, or with
the probability that is left, `backoff`, forgets the oldest token and tries again from the node's `suffix`.
"""

import zlib
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from semcom.compiled import compiled

_STEP = 0.25  # Weights are stored as multiples of this many nats.
_MIN_BACKOFF = 0.002  # However sure a context is, any token can follow it.
MAX_ORDER = 6
"""The longest n-gram. Compiled code sizes its buffers by it."""


class NgramPrior(NamedTuple):
    """The trie. All arrays but the last two have one value for each node.

    A state of the model is one node, the longest n-gram that ends the line so far, so a search can copy it freely.
    """

    token: NDArray[np.uint16]
    """The n-gram's last token."""
    weight: NDArray[np.float32]
    """The probability of moving here from the parent."""
    backoff: NDArray[np.float32]
    """1 less the weights of the children."""
    suffix: NDArray[np.int32]
    """The same n-gram without its first token."""
    children: NDArray[np.int32]
    """Node `n` has the children `children[n]` to `children[n + 1] - 1`."""
    frequency: NDArray[np.float32]
    """Each token's share of running text, and last the boundary's."""


def pack_prior(
    parent: NDArray[np.integer], suffix: NDArray[np.integer], weight: NDArray[np.floating], frequency: NDArray
) -> dict[str, NDArray]:
    """The stored form of a trie: about two bytes a node.

    A node's last token is that of its suffix, which is a child of its parent's suffix. So it is enough to store
    how far along those children it lies from the sibling before it, and that is seldom far.
    """
    counts = np.bincount(parent[1:], minlength=len(parent))
    children = np.cumsum(counts) - counts + 1
    eldest = np.diff(parent, prepend=-1) != 0
    gaps = suffix - np.where(eldest, children[suffix[parent]], np.roll(suffix, 1) + 1)
    gaps[parent == 0] = 0
    levels = np.rint(-np.log(np.maximum(weight, 1e-27)) / _STEP).astype(np.uint8)
    planes = {"gaps": gaps.astype("<u2"), "counts": counts.astype("<u2"), "levels": levels}
    stored: dict[str, NDArray] = {"frequency": frequency.astype(np.float32)}
    for name, values in planes.items():  # Low bytes, then high bytes: each compresses better alone.
        deflate = zlib.compressobj(9, strategy=zlib.Z_RLE)
        data = deflate.compress(values.view(np.uint8).reshape(len(values), -1).T.tobytes()) + deflate.flush()
        stored[name] = np.frombuffer(data, np.uint8).copy()
    return stored


def unpack_prior(stored: Mapping[str, NDArray]) -> NgramPrior:
    """The inverse of `pack_prior`. Raises ValueError unless the arrays make a trie that is safe to walk."""
    try:
        with ThreadPoolExecutor() as pool:
            planes = pool.map(lambda name: zlib.decompress(stored[name].data), ("gaps", "counts", "levels"))
            gaps, counts, levels = (np.frombuffer(plane, np.uint8) for plane in planes)
    except zlib.error as error:
        raise ValueError(error) from None
    frequency, size = stored["frequency"].astype(np.float32, casting="equiv"), len(levels)
    if not (
        len(gaps) == len(counts) == 2 * size > 0 and frequency.shape == (int(counts[0]) + 256 * int(counts[size]),)
    ):
        raise ValueError("the language model's arrays differ in size")
    if not ((frequency > 0).all() and abs(frequency.sum(dtype=float) - 1) < 1e-3):
        raise ValueError("the tokens' frequencies are not a distribution")
    weight, backoff, children = np.zeros(size, np.float32), np.empty(size, np.float32), np.empty(size + 1, np.int32)
    prior = NgramPrior(np.zeros(size, np.uint16), weight, backoff, np.zeros(size, np.int32), children, frequency)
    _link(prior, gaps, counts, levels, np.exp(-_STEP * np.arange(256)).astype(np.float32))
    first = 1  # The first child of the first node of one length is the first node of the next length.
    for _ in range(MAX_ORDER):
        first = children[first]
    if first < size:
        raise ValueError(f"the language model has n-grams of over {MAX_ORDER} tokens")
    return prior


@compiled()
def _link(prior: NgramPrior, gaps: NDArray, counts: NDArray, levels: NDArray, weights: NDArray[np.float32]) -> None:
    """Fill the prior in from the stored bytes, and make each node's probabilities sum to 1."""
    token, weight, backoff, suffix, children, _ = prior
    size, reached = len(token), 1
    for node in range(size):
        children[node] = reached
        reached += counts[node] + 256 * counts[size + node]
    if reached != size:
        raise ValueError("the language model's arrays differ in size")
    children[size], backoff[:] = size, 1
    for node in range(size):
        if children[node] == children[node + 1]:
            continue
        place, total = children[suffix[node]] - 1, 0.0
        for child in range(children[node], children[node + 1]):
            weight[child] = weights[levels[child]]
            total += weight[child]
            if node == 0:
                token[child] = child - 1
                continue
            place += gaps[child] + 256 * gaps[size + child] + 1
            if child <= node or place >= children[suffix[node] + 1]:
                raise ValueError("the language model is not a trie")
            suffix[child], token[child] = place, token[place]
        kept = min(total, 1 - _MIN_BACKOFF) if node else 1.0
        backoff[node] = 1 - kept
        if kept != total:
            for child in range(children[node], children[node + 1]):
                weight[child] *= kept / total


@compiled()
def line_start(prior: NgramPrior) -> int:
    """The state before a line's first token: the boundary alone."""
    return len(prior.frequency)


@compiled(inline="always")
def first_child_from(prior: NgramPrior, node: int, token: int) -> int:
    """The first child of `node` whose token is `token` or later, or else the node after its last child."""
    if node == 0:
        return 1 + token
    low, high = prior.children[node], prior.children[node + 1]
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if prior.token[middle] < token else (low, middle)
    return low


@compiled()
def find_child(prior: NgramPrior, node: int, token: int) -> int:
    """The node for the n-gram `node` followed by `token`, or 0 if the model does not hold it."""
    child = first_child_from(prior, node, token)
    return child if child < prior.children[node + 1] and prior.token[child] == token else 0


@compiled()
def next_state(prior: NgramPrior, node: int, token: int) -> int:
    """The state after `token`. Every token is a child of the root, so the search ends there at the latest."""
    child = find_child(prior, node, token)
    while not child:
        node = prior.suffix[node]
        child = find_child(prior, node, token)
    return child


@compiled()
def add_next_probabilities(prior: NgramPrior, node: int, scale: float, sums: NDArray[np.float64]) -> None:
    """Add `scale` × P(token | node) to `sums`, (vocabulary + 1,), whose last place is the line's end.

    This takes single multiplications and additions in a fixed order, which every IEEE 754 machine rounds alike.
    """
    while True:
        for child in range(prior.children[node], prior.children[node + 1]):
            sums[prior.token[child]] += np.float64(prior.weight[child]) * scale
        if node == 0:
            return
        scale, node = scale * np.float64(prior.backoff[node]), prior.suffix[node]


@compiled()
def sample_line(prior: NgramPrior, uniform: NDArray[np.float64]) -> NDArray[np.int32]:
    """A line drawn from the model, given a uniform number for each token that it may have."""
    boundary = len(prior.frequency) - 1
    ids, node = np.empty(len(uniform), np.int32), line_start(prior)
    for position, left in enumerate(uniform):
        while node and left < prior.backoff[node]:
            left /= prior.backoff[node]
            node = prior.suffix[node]
        left -= prior.backoff[node]
        node, last = prior.children[node], prior.children[node + 1] - 1
        while node < last and left >= prior.weight[node]:
            left -= prior.weight[node]
            node += 1
        if prior.token[node] == boundary:
            return ids[:position]
        ids[position] = prior.token[node]
    return ids


@compiled()
def log_prior(prior: NgramPrior, ids: NDArray[np.int32], starts: bool, ends: bool) -> float:
    """The natural log of the probability of tokens that start a line, or not, and end it, or not."""
    boundary = len(prior.frequency) - 1
    # The line so far ends in `node`. The model is there, or at one of its suffixes, with these probabilities.
    node, depth, total = (line_start(prior) if starts else 0), int(starts), 0.0
    mass = np.zeros(MAX_ORDER + 2)
    mass[depth] = 1.0
    for position in range(len(ids) + ends):
        token = ids[position] if position < len(ids) else boundary
        longest, longest_depth, here = 0, 0, 0.0
        for order in range(depth, -1, -1):
            here += mass[order]
            mass[order + 1] = 0.0
            child = find_child(prior, node, token)
            if child:
                mass[order + 1] = here * prior.weight[child]
                if not longest:
                    longest, longest_depth = child, order + 1
            here *= prior.backoff[node]
            node = prior.suffix[node]
        node, depth = longest, longest_depth
        probability = mass[0] = 0.0
        for order in range(1, depth + 1):
            probability += mass[order]
        for order in range(1, depth + 1):
            mass[order] /= probability
        total += np.log(probability)
    return total
