"""Held-out links, non-links to compare them with, and random walks to send."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from semcom.errors import require
from semcom.graph.graph import Graph, Ints, both_ways

WALK_TERMS = 8


class Split(NamedTuple):
    """A graph's links in three parts, as `split_links` makes them."""

    train: Graph
    """Every term, and only the links that training may see."""
    valid: Ints
    test: Ints
    """(links, 2), each in a random direction."""


def split_links(graph: Graph, seed: int, valid: float = 0.05, test: float = 0.10) -> Split:
    """Hold out these shares of the links. A seed's test links do not depend on `valid`."""
    generator = np.random.default_rng([seed, 1])
    links = generator.permutation(graph.links)
    tested, held = round(test * len(links)), round((test + valid) * len(links))
    require(0 < tested <= held < len(links), f"{graph.source}: has too few links to hold some out")
    turned = generator.permuted(links, axis=1)
    return Split(graph.keeping(links[held:]), turned[tested:held], turned[:tested])


def non_links(graph: Graph, firsts: Ints, generator: Generator, among: Ints | None = None) -> Ints:
    """A pair `(v, w)` that is no link for each `v` in `firsts`, with `w` uniform over all terms or `among`."""
    among = np.arange(len(graph)) if among is None else among
    require((graph.degrees[firsts] < len(among) - 1).all(), f"{graph.source}: a term is linked to every other")
    pairs = np.stack([firsts, firsts], 1)
    wrong = np.arange(len(pairs))
    while len(wrong):
        pairs[wrong, 1] = generator.choice(among, len(wrong))
        wrong = wrong[graph.linked(pairs[wrong]) | (pairs[wrong, 0] == pairs[wrong, 1])]
    return pairs


def random_walks(graph: Graph, count: int, generator: Generator, length: int = WALK_TERMS) -> Ints:
    """(count, length) term numbers. Each walk starts at a term drawn by degree."""
    walks = np.empty((count, length), np.int64)
    walks[:, 0] = generator.choice(both_ways(graph.links)[:, 0], count)
    for step in range(1, length):
        here = walks[:, step - 1]
        walks[:, step] = graph.adjacency.indices[graph.adjacency.indptr[here] + generator.integers(graph.degrees[here])]
    return walks


def random_chains(arcs: Ints, count: int, generator: Generator, length: int = WALK_TERMS) -> tuple[Ints, Ints]:
    """Random walks on (arcs, 3) of source, label and target, which hold each fact in both directions.

    Returns (count, length) terms, and the (count, length - 1) labels between them.
    """
    arcs = arcs[np.argsort(arcs[:, 0], kind="stable")]
    sources, steps = arcs[:, 0].copy(), [arcs[generator.integers(len(arcs), size=count)]]
    for _ in range(length - 2):
        here = steps[-1][:, 2]
        steps.append(arcs[generator.integers(np.searchsorted(sources, here), np.searchsorted(sources, here, "right"))])
    walked = np.stack(steps, 1)
    return np.column_stack([walked[:, 0, 0], walked[:, :, 2]]), walked[:, :, 1]
