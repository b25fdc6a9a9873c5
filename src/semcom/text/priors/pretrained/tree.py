"""The key-value cache of lines that may share their beginnings."""

import numpy as np
from numpy.typing import NDArray

from semcom.text.priors.pretrained.checkpoint import Shape

Indices = NDArray[np.int64]
_FIRST_CAPACITY = 256


class Tree:
    """A node for each token that the model has read since the prompt. A parent's number is below its children's."""

    def __init__(self, shape: Shape) -> None:
        self.parents = np.empty(0, np.int64)
        """Each node's parent, or -1 for the first token after the prompt."""
        self.places = np.empty(0, np.int64)
        """How many ancestors each node has."""
        heads = (_FIRST_CAPACITY, 2 * shape.num_key_value_heads)
        self.levels = [np.empty((*heads, shape.head_dim), np.int16) for _ in range(shape.num_hidden_layers)]
        """For each layer, (nodes, heads, head size): the quantised key heads, and then the value heads."""
        self.steps = [np.empty(heads, np.float32) for _ in range(shape.num_hidden_layers)]
        """For each layer, (nodes, heads): what a level is worth."""

    def __len__(self) -> int:
        return len(self.parents)

    def add(self, parents: Indices) -> Indices:
        """New nodes under `parents`, with room for their keys and values."""
        nodes = np.arange(len(self), len(self) + len(parents))
        self.parents, self.places = np.append(self.parents, parents), np.append(self.places, np.zeros_like(parents))
        for node, parent in zip(nodes.tolist(), parents.tolist(), strict=True):
            self.places[node] = self.places[parent] + 1 if parent >= 0 else 0
        if len(self) > len(self.steps[0]):
            self._move(np.arange(nodes[0]), 2 * len(self))
        return nodes

    def prune(self, leaves: Indices) -> Indices:
        """The numbers of `leaves`, after freeing the nodes that lead to none of them if the tree is nearly full."""
        if len(self) + len(leaves) <= len(self.steps[0]):
            return leaves
        live, reached = np.zeros(len(self), bool), leaves
        while len(reached := np.unique(reached[reached >= 0])):
            live[reached] = True
            reached = self.parents[reached]
        numbers = np.append(np.cumsum(live) - 1, -1)  # The last is for the parent -1.
        self.parents, self.places = numbers[self.parents[live]], self.places[live]
        self._move(np.flatnonzero(live), max(len(self.steps[0]), 2 * (len(self) + len(leaves))))
        return numbers[leaves]

    def _move(self, kept: Indices, capacity: int) -> None:
        """Copy some nodes to the start of new arrays, a layer at a time so as never to hold two whole caches."""
        caches: tuple[list, list] = (self.levels, self.steps)
        for arrays in caches:
            for i, old in enumerate(arrays):
                arrays[i] = np.empty((capacity, *old.shape[1:]), old.dtype)
                arrays[i][: len(kept)] = old[kept]
