"""What a beam search leaves: the tokens that it tried in each slot, and from those their posteriors."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from semcom.text.priors.pretrained.tree import Indices


class Edges(NamedTuple):
    """The likeliest pairs of a state and a token in one slot. Each array has a value for each pair."""

    sources: Indices
    """The state before the slot."""
    tokens: Indices
    amplitudes: NDArray[np.float32]
    """With which the token would have been sent there."""
    shares: NDArray[np.float64]
    """The pair's probability, given the samples up to and including this slot. They sum to at most 1."""
    targets: Indices
    """The state after the slot, or -1 if the search dropped the pair."""
    log_support: NDArray[np.float64]
    """log (L(token) / Σ_v q(v) L(v)): how far the channel alone prefers the token to a substitute drawn from q."""

    @property
    def kept(self) -> float:
        """The probability that the search kept the true pair, if it held the true state before."""
        return float(self.shares[self.targets >= 0].sum())


@dataclass(frozen=True)
class Lattice:
    """Nothing is known of the future of a pair that was dropped, so it keeps its share. The rest is smoothed."""

    slots: list[Edges]
    final: NDArray[np.float64]
    """The probability of each state after the last slot, given that the line ends there and is among them."""
    log_evidence: float
    """log Σ_lines P(line) Π L, where L is a slot's likelihood ratio against silence."""

    def posteriors(self) -> list[NDArray[np.float64]]:
        """For each slot, the probability of each of its `Edges` given all samples."""
        kept = self._backward(None)
        return [
            np.where(edges.targets < 0, edges.shares, own * edges.kept)
            for edges, own in zip(self.slots, kept, strict=True)
        ]

    def probability(self, ids: NDArray[np.integer]) -> float:
        """That of the line `ids`, (slots,): its share of the lattice, if the true line was never dropped."""
        return float(self._backward(ids)[0].sum() * np.prod([edges.kept for edges in self.slots]))

    def _backward(self, only: NDArray[np.integer] | None) -> list[NDArray[np.float64]]:
        """Each edge's posterior within the lattice: its target's, times its part in that state's forward probability.

        With `only`, edges count as far as the line goes on from them with those tokens.
        """
        states, posteriors = self.final, []
        for t, edges in reversed(list(enumerate(self.slots))):
            kept = edges.targets >= 0
            forward = np.bincount(edges.targets[kept], edges.shares[kept])
            own = kept * edges.shares * (states[: len(forward)] / forward)[edges.targets]
            posteriors.append(own if only is None else own * (edges.tokens == only[t]))
            states = np.bincount(edges.sources, posteriors[-1], self.slots[t - 1].targets.max() + 1).astype(float)
        return posteriors[::-1]
