"""The typed rule: a small network that weighs the evidence for a fact."""

from collections.abc import Mapping

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import embedding, linear, silu

from semcom.graph.facts.embedding import RANK, Embedding
from semcom.graph.facts.evidence import FACT_COLUMNS, FactEvidence
from semcom.graph.facts.mining import PathRules
from semcom.graph.facts.paths import arcs_of, fact_keys
from semcom.graph.graph import Floats, Ints
from semcom.graph.rules import CERTAIN
from semcom.graph.stored import check_indices, under
from semcom.graph.terms import UNSEEN

STAND_INS = 2
"""So many further terms, without facts, stand in for the unseen ends of a fact."""

_WIDTH = 64


class FactNetwork(nn.Module):
    """From (..., columns) of evidence and (...,) relations to a score for each fact.

    The score is the rules' own guess, plus a weighted sum of the evidence for the fact, plus a network that also reads
    the profiles of its two terms. Both additions start at zero, so a graph too small to teach them loses nothing.
    """

    centre: Tensor
    spread: Tensor
    calibration: Tensor
    """A slope, and an offset for each relation, which turn a score into log odds."""

    def __init__(self, columns: int, relations: int) -> None:
        super().__init__()
        self.register_buffer("centre", torch.zeros(columns))
        self.register_buffer("spread", torch.ones(columns))
        self.register_buffer("calibration", torch.eye(1, 1 + relations)[0])
        self.direct = nn.Parameter(torch.zeros(FACT_COLUMNS))
        self.first, self.second = nn.Linear(columns, _WIDTH), nn.Linear(_WIDTH, _WIDTH)
        self.output = nn.Parameter(torch.zeros(_WIDTH))
        # For each relation: an offset to the first layer, and its own share of the output's weights.
        self.offsets, self.outputs = (nn.Parameter(torch.zeros(relations, _WIDTH)) for _ in range(2))

    def forward(self, rows: Tensor, relations: Tensor) -> Tensor:
        weight = self.first.weight / self.spread  # Standardising the weights is cheaper than standardising the rows.
        hidden = linear(rows, weight, self.first.bias - weight @ self.centre)
        hidden = silu(self.second(silu(hidden + embedding(relations, self.offsets))))
        direct = rows[..., :FACT_COLUMNS] @ (self.direct / self.spread[:FACT_COLUMNS])
        return rows[..., 0] + direct + (hidden * embedding(relations, self.output + self.outputs)).sum(-1)


class FactRule:
    """Scores facts by their numbers."""

    def __init__(self, evidence: FactEvidence, network: FactNetwork) -> None:
        self.evidence, self._network = evidence, network

    @torch.no_grad()
    def support(self, facts: Ints) -> Floats:
        """For (facts, 3), the log odds that each is true if the graph lacks it."""
        logits = np.empty(len(facts), np.float32)
        for rows, described in self.evidence.in_chunks(facts):
            logits[rows] = self._network(torch.from_numpy(described), torch.from_numpy(facts[rows, 1])).numpy()
        calibration = self._network.calibration.numpy()
        return (calibration[0] * logits + calibration[1 + facts[:, 1]]).clip(1 - CERTAIN, CERTAIN - 1)

    def score(self, facts: Ints) -> Floats:
        """`support`, but `CERTAIN` for a known fact and its opposite for a self-loop. A term may be `UNSEEN`."""
        facts = np.where(facts == UNSEEN, self.evidence.terms - STAND_INS + np.array([0, 0, 1]), facts)
        scores = self.support(facts)
        scores[self.evidence.knows(facts)] = CERTAIN
        scores[facts[:, 0] == facts[:, 2]] = -CERTAIN
        return scores

    def arrays(self) -> dict[str, NDArray]:
        """What is stored."""
        evidence = self.evidence
        return {
            "known": evidence.facts.astype(np.int32),
            "common": evidence.common,
            **{f"rules.{name}": array for name, array in evidence.rules.arrays().items()},
            **{f"embedding.{name}": array for name, array in evidence.embedding._asdict().items()},
            **{f"network.{name}": tensor.numpy() for name, tensor in self._network.state_dict().items()},
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray], terms: int, relations: int) -> FactRule:
        """Raises ValueError unless the arrays fit together, since compiled code will index them."""
        facts = check_indices("the facts", arrays["known"], terms, relations, terms)
        if (
            not len(facts)
            or (np.diff(fact_keys(facts, terms, relations)) <= 0).any()
            or (facts[:, 0] == facts[:, 2]).any()
        ):
            raise ValueError("the facts are out of order, or one is a self-loop")
        terms += STAND_INS
        vectors = Embedding(
            *(arrays[f"embedding.{name}"].astype(np.float32, casting="equiv") for name in Embedding._fields)
        )
        if [each.shape for each in vectors] != [(terms, 2 * RANK), (relations, 2 * RANK)]:
            raise ValueError("the embedding is for other terms or relations")
        rules = PathRules.from_arrays(under("rules", arrays), 2 * relations)
        common = check_indices("the commonest relations", arrays["common"][:, None], relations)[:, 0]
        evidence = FactEvidence(facts, arcs_of(facts, terms, relations), rules, vectors, common)
        with torch.random.fork_rng(
            devices=[]
        ):  # A new layer draws weights, which must not move the caller's generator.
            network = FactNetwork(evidence.describe(facts[:1]).shape[1], relations)
        network.load_state_dict({name: torch.from_numpy(array) for name, array in under("network", arrays).items()})
        return cls(evidence, network)
