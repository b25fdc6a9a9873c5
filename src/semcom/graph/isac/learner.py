"""Algorithm 1: all that passes between the source and the destination passes here, and is counted."""

import torch
from scipy import sparse
from torch import Generator, Tensor, nn

from semcom.graph.codebook import Codebook, bpsk, random_words
from semcom.graph.graph import Ints
from semcom.graph.isac.destination import Destination
from semcom.graph.isac.source import Source
from semcom.graph.options import IsacConfig
from semcom.graph.prior import Prior
from semcom.graph.rules import Arrays, SoftmaxRule
from semcom.graph.terms import Terms, bits_for
from semcom.link.channels.block_fading import AWGN
from semcom.training.loop import Job

_FEWEST_STEPS, _MOST_STEPS, _TERMS_A_STEP = 600, 4000, 6
"""A run has one iteration for every 6 terms, within these limits."""
_SCORE = torch.bfloat16
"""What a score is rounded to on its way back."""
_DISTANCE_BITS = 32


class IsacLearner(nn.Module):
    """A `Learner` whose step is one exchange. `experts` is (samples, 2), as for `Source`."""

    traffic: Tensor
    """So far: symbols of term signals, bits of sampled indices, and bits of scores."""

    def __init__(
        self, terms: Terms, experts: Ints, features: sparse.csr_array | None, config: IsacConfig, seed: int
    ) -> None:
        super().__init__()
        self._words, self._snr_db = random_words(len(terms), seed), config.snr
        codebook = Codebook(terms, bpsk(self._words))
        self.source = Source(experts, features, codebook, config)
        self.destination = Destination(codebook, config)
        self._has_features, self._one_distance = features is not None, config.feedback == "distance"
        self.evaluator = self.source.evaluator  # So that a stopped run saves it.
        self.register_buffer("traffic", torch.zeros(3, dtype=torch.long))
        optimisers = [self.source.optimiser, self.destination.optimiser]
        steps = min(max(len(terms) // _TERMS_A_STEP, _FEWEST_STEPS), _MOST_STEPS)
        self.job = Job(self, optimisers, self._exchange, self._validate, dict, steps)

    def rule(self) -> SoftmaxRule:
        """The destination's rule as it stands."""
        return SoftmaxRule.fitted(self.destination.learned(forget_unheard=not self._has_features))

    def finish(self) -> tuple[Arrays, Prior, Ints]:
        """The rule's arrays with the traffic, its prior, and the words that training used."""
        rule = self.rule()
        return {**rule.arrays(), "traffic": self.traffic.numpy()}, rule.prior(), self._words

    def _exchange(self, number: int, generator: Generator) -> dict[str, float]:
        signals = self.source.send_terms(generator)
        guesses = self.destination.guess(AWGN()(signals[None], self._snr_db, generator).y[0], generator)
        scores = self.source.judge(guesses).to(_SCORE)
        if self._one_distance:
            self.destination.learn_from_distance(self.source.distance)
        else:
            self.destination.learn(scores.float())
        returned = _DISTANCE_BITS if self._one_distance else 8 * _SCORE.itemsize * scores.numel()
        self.traffic += torch.tensor([len(signals), guesses.numel() * bits_for(len(self._words)), returned])
        return {"distance": self.source.distance, "score": float(scores.float().mean())}

    def _validate(self) -> dict[str, float]:
        """Every link is an expert sample, so none is left to validate on; the last rule is kept."""
        return {"loss": self.source.distance}
