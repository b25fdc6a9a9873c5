"""Estimating the prior: interpolated Kneser-Ney with three discounts, pruned to a budget of n-grams."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from semcom.text.priors.ngram import pack_prior
from semcom.text.tokens import Packed

_UNIFORM_SHARE = 0.002  # Of the unigram distribution, so that a token never seen costs a bounded number of nats.


@dataclass(frozen=True)
class _Level:
    """The n-grams of one length. `parent` and `suffix` are places in the level before."""

    parent: NDArray[np.int32]
    suffix: NDArray[np.int32]
    count: NDArray[np.int32]
    kept: NDArray[np.bool_]


def estimate_prior(sentences: Packed, vocabulary: int, order: int, budget: int) -> dict[str, NDArray]:
    """The stored form of a model of n-grams up to length `order`, with about `budget` of them at most."""
    levels = _count(sentences, vocabulary, order)
    if sum(len(level.count) for level in levels) > budget:
        levels = _prune(levels, budget)
    parents, suffixes, weights = [np.zeros(1, np.int64)], [np.zeros(1, np.int64)], [np.ones(1, np.float32)]
    nodes, size = np.zeros(1, np.int64), 1  # The node of each n-gram in the level before.
    for level, weight in zip(levels, _weights(levels), strict=True):
        parents.append(nodes[level.parent[level.kept]])
        suffixes.append(nodes[level.suffix[level.kept]])
        weights.append(weight[level.kept])
        nodes, size = size - 1 + np.cumsum(level.kept), size + len(parents[-1])
    frequency = (levels[0].count + 0.5) / (levels[0].count + 0.5).sum()
    return pack_prior(np.concatenate(parents), np.concatenate(suffixes), np.concatenate(weights), frequency)


def _count(sentences: Packed, vocabulary: int, order: int) -> list[_Level]:
    text = np.insert(sentences.ids, sentences.starts, vocabulary)
    size = vocabulary + 1
    roots = np.zeros(size, np.int32)
    levels = [_Level(roots, roots, np.bincount(text[1:], minlength=size).astype(np.int32), np.ones(size, bool))]
    ending = text  # At each position, the place in the last level of the n-gram that ends there.
    positions = np.arange(1, len(text), dtype=np.int32)
    while len(levels) < order and len(positions):
        keys = ending[positions - 1].astype(np.int64) * size + text[positions]
        ranks = np.argsort(keys)
        keys, ordered = keys[ranks], positions[ranks]
        new = np.diff(keys, prepend=-1) != 0
        del keys, ranks
        firsts = np.flatnonzero(new)
        counts, examples = np.diff(firsts, append=len(new)).astype(np.int32), ordered[firsts]
        levels.append(_Level(ending[examples - 1], ending[examples], counts, np.ones(len(counts), bool)))
        ending = np.empty_like(text)
        ending[ordered] = np.cumsum(new, dtype=np.int32) - 1
        positions = positions[text[positions] != vocabulary] + 1  # No n-gram runs on past a line's end.
    return levels


def _weights(levels: list[_Level]) -> list[NDArray[np.float32]]:
    """Each n-gram's discounted share of its context.

    A longer n-gram that is kept passes one count down to its suffix, as Kneser-Ney has it. One that is pruned
    passes down all of its own, since the suffix must now stand in for it.
    """
    weights: list[NDArray[np.float32]] = []
    explained: NDArray = np.zeros(1)
    for depth, level in reversed(list(enumerate(levels))):
        count = (level.count - explained).astype(np.int32)
        discounted = (count - _discounts(count)[np.minimum(count, 3)]) * level.kept
        weight = discounted / np.maximum(np.bincount(level.parent, count), 1)[level.parent]
        if depth:
            absorbed = level.count - np.where(level.kept, 1, count)
            explained = np.bincount(level.suffix, absorbed, len(levels[depth - 1].count))
        else:
            weight *= 1 - _UNIFORM_SHARE
            weight += (1 - weight.sum()) / len(weight)
        weights.insert(0, weight.astype(np.float32))
    return weights


def _discounts(count: NDArray[np.int32]) -> NDArray[np.float32]:
    """For counts of 0, 1, 2 and more, from how many n-grams have each count (Chen and Goodman 1998)."""
    n = np.bincount(np.minimum(count, 5), minlength=6)[1:5] + 1.0
    k = np.arange(1, 4)
    return np.array([0, *np.clip(k - (k + 1) * n[0] / (n[0] + 2 * n[1]) * n[1:] / n[:3], 0.3, k - 0.05)], np.float32)


def _prune(levels: list[_Level], budget: int) -> list[_Level]:
    """Keep the n-grams that would save the most nats on new text, with their parents and suffixes."""
    weights = _weights(levels)
    probability, worths = weights[0], [np.full(len(weights[0]), np.inf, np.float32)]
    for level, weight in zip(levels[1:], weights[1:], strict=True):
        shorter = (1 - np.bincount(level.parent, weight)).astype(np.float32)[level.parent] * probability[level.suffix]
        probability = weight + shorter
        expected = level.count - _discounts(level.count)[np.minimum(level.count, 3)]
        worths.append((expected * (np.log(probability / shorter) - weight / probability)).astype(np.float32))
    for depth in range(len(levels) - 1, 1, -1):
        np.maximum.at(worths[depth - 1], levels[depth].parent, worths[depth])
        np.maximum.at(worths[depth - 1], levels[depth].suffix, worths[depth])
    bar = -np.partition(-np.concatenate(worths), max(budget, len(worths[0])) - 1)[max(budget, len(worths[0])) - 1]
    return [replace(level, kept=worth >= bar) for level, worth in zip(levels, worths, strict=True)]
