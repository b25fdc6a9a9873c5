"""Blending a trained prior with one estimated on a new corpus."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from semcom.text.priors.ngram import NgramPrior, pack_prior


def blends(old: NgramPrior, new: NgramPrior, shares: tuple[float, ...]) -> Iterator[dict[str, NDArray]]:
    """For each share of the new model, the stored form of a model with the n-grams of both.

    `new` has the tokens of `old` under the same ids, and may have more. A context that only one of them
    knows keeps that one's probabilities.
    """
    parent, suffix, places = _union(old, new)
    weights, knows = np.zeros((2, len(parent)), np.float32), np.zeros((2, len(parent)), bool)
    frequencies = np.zeros((2, len(new.frequency)), np.float32)
    for i, (prior, place) in enumerate(zip((old, new), places, strict=True)):
        weights[i, place], knows[i, place] = prior.weight, np.diff(prior.children) > 0
        frequencies[i, place[1 : 1 + len(prior.frequency)] - 1] = prior.frequency
    shared = (knows[0] & knows[1])[parent]
    for share in shares:
        mix = np.array([1 - share, share], np.float32)
        yield pack_prior(parent, suffix, np.where(shared, mix @ weights, weights.sum(0)), mix @ frequencies)


def _union(old: NgramPrior, new: NgramPrior) -> tuple[NDArray[np.int64], NDArray[np.int64], list[NDArray[np.int64]]]:
    """The parents and suffixes of the joint trie, and where in it each model's nodes go."""
    size, priors = len(new.frequency), (old, new)
    parents = [np.repeat(np.arange(-1, len(prior.token)), np.diff(prior.children, prepend=0)) for prior in priors]
    places = [np.zeros(len(prior.token), np.int64) for prior in priors]
    parent, suffix, count = [np.zeros(1, np.int64)], [np.zeros(1, np.int64)], 1
    levels = [slice(1, prior.children[1]) for prior in priors]
    while any(level.start < level.stop for level in levels):
        keys, suffixes = [], []
        for prior, own_parent, place, level in zip(priors, parents, places, levels, strict=True):
            token = prior.token[level].astype(np.int64)
            token[token == len(prior.frequency) - 1] = size - 1  # The boundary stays the last token.
            keys.append(place[own_parent[level]] * size + token)
            suffixes.append(place[prior.suffix[level]])
        joint, first, inverse = np.unique(np.concatenate(keys), return_index=True, return_inverse=True)
        for place, level, found in zip(places, levels, np.split(inverse, [len(keys[0])]), strict=True):
            place[level] = count + found
        parent.append(joint // size)
        suffix.append(np.concatenate(suffixes)[first])
        count += len(joint)
        levels = [slice(level.stop, prior.children[level.stop]) for prior, level in zip(priors, levels, strict=True)]
    return np.concatenate(parent), np.concatenate(suffix), places
