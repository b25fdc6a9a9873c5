"""The destination: it knows the codebook, and learns the rule from scores alone."""

import torch
from torch import Generator, Tensor, nn

from semcom.graph.codebook import Codebook
from semcom.graph.gcn import dots
from semcom.graph.graph import Floats
from semcom.graph.isac.optimisers import optimiser_for
from semcom.graph.optimising import descend
from semcom.graph.options import IsacConfig
from semcom.graph.terms import UNSEEN

_BASELINE_RATE = 0.3
"""The distance drifts as the evaluator learns, so its running mean must follow within a few iterations."""


class Destination(nn.Module):
    """Holds a vector for each term. Its rule is the softmax of their dot products (Eq. 4)."""

    heard: Tensor
    """Whether each term has ever arrived."""
    baseline: Tensor
    """With one distance as feedback, its running mean."""

    def __init__(self, codebook: Codebook, config: IsacConfig) -> None:
        super().__init__()
        self._codebook, self._config, count = codebook, config, len(codebook.terms)
        self.vectors = nn.Parameter(torch.empty(count, config.dimensions).uniform_(-0.1, 0.1))
        self.register_buffer("heard", torch.zeros(count, dtype=torch.bool))
        if config.feedback == "distance":
            self.register_buffer("baseline", torch.tensor(torch.nan))
        self.optimiser = optimiser_for(self, config)
        self._terms = self._guesses = self._candidates = torch.empty(0, dtype=torch.long)

    @torch.no_grad()
    def guess(self, samples: Tensor, generator: Generator) -> Tensor:
        """Decode a burst of explicit terms, and draw (terms, samples) implicit ones by the rule (Eq. 4)."""
        self._terms = terms = torch.from_numpy(self._codebook.decide_bits(samples.numpy())[0])
        self.heard[terms[terms != UNSEEN]] = True
        self._candidates = candidates = torch.randperm(len(self.vectors), generator=generator)[
            : self._config.candidates
        ]
        logits = self._logits(terms)
        totals = logits.sub_(logits.amax(1, keepdim=True)).clamp_(min=-80).exp_().cumsum_(1)
        # One draw from each equal slice of the distribution, for less variance than independent draws have.
        draws = self._config.samples
        shares = (torch.arange(draws) + torch.rand(len(terms), draws, generator=generator)) / draws
        self._guesses = candidates[torch.searchsorted(totals, shares * totals[:, -1:]).clamp_(max=len(candidates) - 1)]
        return self._guesses

    def learn(self, scores: Tensor) -> None:
        """One step of policy gradient (Eq. 5, 10) on the source's scores for the last guesses."""
        decoded = self._terms != UNSEEN
        if not decoded.any():
            return
        logits = dots(self.vectors, self._terms[decoded], self._guesses[decoded])
        scores = scores[decoded].clamp(max=-1e-30)
        # The log odds, since log(1 - p) itself is flat over all poor guesses.
        rewards = torch.log(-torch.expm1(scores)) - scores - self._config.entropy * logits.detach()
        # Advantages sum to zero, so the softmax's denominator has no gradient.
        advantages = rewards - rewards.mean(1, keepdim=True)
        descend(self.optimiser, -(advantages * logits).mean())

    def learn_from_distance(self, distance: float) -> None:
        """One step of policy gradient on one number for all of the last guesses, which is the paper's feedback.

        This is REINFORCE (Williams 1992): the gradient is `(distance - baseline) × sum of the gradients of log π`.
        """
        decoded, baseline = self._terms != UNSEEN, distance if self.baseline.isnan() else float(self.baseline)
        self.baseline.fill_(baseline + _BASELINE_RATE * (distance - baseline))
        if decoded.any():
            terms = self._terms[decoded]
            logits = dots(self.vectors, terms, self._guesses[decoded])
            log_chances = logits - self._logits(terms).logsumexp(1, keepdim=True)
            flatter = self._config.entropy * ((logits - logits.mean(1, keepdim=True)).detach() * logits).mean()
            descend(self.optimiser, (distance - baseline) * log_chances.sum() + flatter)

    def _logits(self, terms: Tensor) -> Tensor:
        """(terms, candidates): the dot products. No term is its own candidate."""
        count = len(self._candidates)
        places = torch.full((len(self.vectors),), -1).index_put_((self._candidates,), torch.arange(count))[terms]
        logits = self.vectors[terms] @ self.vectors[self._candidates].T
        logits[places >= 0, places[places >= 0]] = -torch.inf
        return logits

    def learned(self, forget_unheard: bool) -> Floats:
        """The rule's vectors. `forget_unheard` zeroes those of terms that never arrived, which without features
        learned only from noise.

        Against the best evaluator, guesses settle at the true rule to the power `1 / (1 + entropy)`. This undoes that.
        """
        kept = self.heard | (not forget_unheard)
        return (self.vectors.detach() * kept[:, None] * (1 + self._config.entropy) ** 0.5).numpy()
