"""`lm-map`'s own search, run before the beam search to find the channel, whether it is constant or moves.

It takes each token to have its usual amplitude, and tries two priors. Independent tokens cover the model's whole
vocabulary, which matters on a strong link. The Europarl n-gram covers only the tokens that it shares with the model,
but finds a weak signal's phase better, and sums over far more lines than a beam can hold.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from semcom.link.system import DOUBT
from semcom.text.lmmap.code.codebook import Codebook
from semcom.text.lmmap.code.framing import Framing
from semcom.text.lmmap.decoding.decision import Decision
from semcom.text.lmmap.decoding.search import JointSearch
from semcom.text.lmmap.estimation.receptions import Receptions
from semcom.text.lmmap.pretrained.code import LEAST_POWER, MOST_POWER, POWER_PER_NAT
from semcom.text.lmmap.receiver import LmMapReceiver
from semcom.text.priors.ngram import NgramPrior
from semcom.text.priors.pretrained.arithmetic import Floats
from semcom.text.priors.pretrained.model import Predictor
from semcom.text.tokens import as_line

_SURPRISAL_IN_CONTEXT = 0.6  # A token's mean surprisal, as a share of that by its frequency alone.
_NGRAM_NATS = 4.0
"""The lean toward the n-gram. In a deep fade the evidence cannot tell the priors apart, and on validation lines from
-13 to -6 dB this lean gave 0.03 more BLEU-1."""
_END_FREQUENCY = 0.05  # Lines have about twenty tokens.


@dataclass(frozen=True)
class Spelling:
    """Tokens as `LmMapReceiver` needs them."""

    pieces: list[bytes]

    def decode(self, ids: Iterable[int]) -> str:
        """The text of any tokens, as one line."""
        return as_line(b"".join([self.pieces[token] for token in ids])).removeprefix(" ")


class FirstPass:
    """Reads the bursts of a `PretrainedTransmitter` without running the model."""

    def __init__(self, predictor: Predictor, directions: Codebook, framing: Framing, effort: float) -> None:
        translation, pieces = predictor.model.translation, predictor.vocabulary.pieces
        self.frequency = predictor.mixer.witnesses.frequencies()
        """Each of the model's tokens' share of running text."""
        powers = np.minimum(LEAST_POWER - POWER_PER_NAT * _SURPRISAL_IN_CONTEXT * np.log(self.frequency), MOST_POWER)
        usual = directions.codewords * np.sqrt(powers)[:, None]
        self.search = JointSearch(_unigram(self.frequency), Codebook(usual), effort)
        """With independent tokens."""
        self._independent = LmMapReceiver(Spelling(pieces), framing, self.search, None)
        self._firsts = translation.firsts.astype(np.int32)
        counted = JointSearch(translation.ngrams[0], Codebook(usual[self._firsts]), effort)
        self._counted = LmMapReceiver(Spelling([pieces[token] for token in self._firsts]), framing, counted, None)

    def __call__(self, receptions: Receptions, count: int) -> list[Decision]:
        """The better reading by its evidence, as a decision for each segment, in the model's tokens."""
        independent = self._independent.read_segments(receptions, count)
        if min(each.posterior[:, 0].mean() for each in independent) > DOUBT:  # The signal is strong.
            return independent
        counted = self._counted.read_segments(receptions, count)
        if sum(each.evidence for each in counted) + _NGRAM_NATS < sum(each.evidence for each in independent):
            return independent
        return [replace(each, rivals=self._firsts[each.rivals]) for each in counted]


def _unigram(frequency: Floats) -> NgramPrior:
    """The trie of independent tokens."""
    weights = np.append(frequency * (1 - _END_FREQUENCY), _END_FREQUENCY).astype(np.float32)
    nodes = len(weights) + 1
    children = np.append(1, np.full(nodes, nodes)).astype(np.int32)
    token, backoff = np.arange(-1, nodes - 1).clip(0).astype(np.uint16), (np.arange(nodes) > 0).astype(np.float32)
    return NgramPrior(token, np.append(np.float32(0), weights), backoff, np.zeros(nodes, np.int32), children, weights)
