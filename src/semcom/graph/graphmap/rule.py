"""The rule of graph-map: a small network that reads what the known graph says about a pair."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn

from semcom.graph.graph import Floats, Ints, adjacency
from semcom.graph.graphmap.content import Content
from semcom.graph.graphmap.structure import Structure
from semcom.graph.prior import Prior
from semcom.graph.rules import CERTAIN, Arrays
from semcom.graph.terms import UNSEEN

AGAINST_CHANCE, IS_LINK = 0, 1
"""The network's two outputs are log odds. The first is that a pair is a missing link and not a random pair.
The second, which holds only for a near pair, is that it is a missing link and not unlinked."""

_WIDTH = 64
_CHUNK = 1 << 16


class Evidence:
    """Describes pairs by a graph's structure, and by its terms' features if it has any."""

    def __init__(self, links: Ints, count: int, topics: Floats | None) -> None:
        # Two more terms, without links, stand in for the unseen ends of a pair.
        self.count, self.adjacency = count, adjacency(links, count + 2)
        self.structure = Structure(self.adjacency)
        self._content = None if topics is None else Content(np.pad(topics, [(0, 2), (0, 0)]), self.adjacency)

    def describe(self, pairs: Ints) -> Floats:
        """From (pairs, 2) term numbers to (pairs, columns)."""
        parts = [self.structure.describe(pairs), *([self._content.describe(pairs)] if self._content else [])]
        return np.hstack(parts)


class PairNetwork(nn.Module):
    """From (pairs, columns) of evidence, which it standardises, to the (pairs, 2) outputs named above."""

    centre: Tensor
    spread: Tensor

    def __init__(self, columns: int) -> None:
        super().__init__()
        self.register_buffer("centre", torch.zeros(columns))
        self.register_buffer("spread", torch.ones(columns))
        self.layers = nn.Sequential(
            nn.Linear(columns, _WIDTH), nn.SiLU(), nn.Linear(_WIDTH, _WIDTH), nn.SiLU(), nn.Linear(_WIDTH, 2)
        )

    def forward(self, rows: Tensor) -> Tensor:
        return self.layers((rows - self.centre) / self.spread)

    @torch.no_grad()
    def judge(self, evidence: Evidence, pairs: Ints, output: int) -> Floats:
        """One output for each of (pairs, 2), computed in chunks."""
        logits = np.empty(len(pairs), np.float32)
        for rows in _by_first_term(pairs):
            logits[rows] = self(torch.from_numpy(evidence.describe(pairs[rows])))[:, output].numpy()
        return logits


def _by_first_term(pairs: Ints) -> Iterator[Ints]:
    """Row numbers in chunks, such that pairs with the same first term share its walks."""
    order = np.argsort(pairs[:, 0], kind="stable")
    return (order[start : start + _CHUNK] for start in range(0, len(order), _CHUNK))


class MapRule:
    """A `Rule`: the network scores pairs, and the prior says what follows a term."""

    def __init__(self, evidence: Evidence, network: PairNetwork, prior: Prior | None = None) -> None:
        self._evidence, self._network, self._prior = evidence, network, prior

    def score(self, pairs: Ints) -> Floats:
        """The log odds that `u` is a missing link of `v`, and not a term drawn at random."""
        pairs = np.where(pairs == UNSEEN, self._evidence.count + np.arange(2), pairs)
        scores = self._network.judge(self._evidence, pairs, AGAINST_CHANCE).clip(1 - CERTAIN, CERTAIN - 1)
        if len(pairs):
            scores[self._evidence.adjacency[pairs[:, 0], pairs[:, 1]] > 0] = CERTAIN
        scores[pairs[:, 0] == pairs[:, 1]] = -CERTAIN
        return scores

    def after(self, term: int) -> Floats:
        """(terms,): the chance that each comes next in a message."""
        assert self._prior, "the prior is made when training finishes"
        return self._prior.after(term)


def load_map_rule(arrays: Arrays, prior: Prior) -> MapRule:
    """The rule from the arrays that its learner's `finish` gave."""
    count, topics = len(prior.first), arrays.get("topics")
    evidence = Evidence(arrays["links"].astype(np.int64), count, topics)
    with torch.random.fork_rng(devices=[]):  # A new layer draws weights, which must not move the caller's generator.
        network = PairNetwork(evidence.describe(np.array([[0, 1]])).shape[1])
    network.load_state_dict({name: torch.from_numpy(arrays[f"network.{name}"]) for name in network.state_dict()})
    return MapRule(evidence, network, prior)
