"""A received burst, correlated with every codeword, and ready to be decoded at any SNR."""

import math
from typing import Protocol

import numpy as np

from semcom.graph.codebook import Codebook, Samples, Symbols, bpsk
from semcom.graph.facts.chain_trellis import chain_marginals
from semcom.graph.facts.chains import ChainPrior
from semcom.graph.graph import Floats, Ints
from semcom.graph.prior import Prior
from semcom.graph.trellis import Marginals, log_prior, marginals

UNRELATED = 0.02
"""The prior probability that a message follows no rule at all."""
_UNRELATED_ALONE = 0.5
"""The same for a message of one term. Its rule only favours terms with many links, which a sender need not do."""


class Burst(Protocol):
    """A message's log likelihood is `gain` times its correlation with the burst, where `gain` is `±2 |h| / N0`.

    A message is an array of `cells`: the number of each term, or of each term and relation.
    """

    def read(self, gain: float) -> list[Marginals]:
        """Decode under each model of a message. Each evidence includes its model's prior probability."""

    def log_bound(self, gain: float) -> float:
        """A cheap upper bound on the log of the evidence that `read` would find."""

    def correlation(self, cells: Ints) -> float:
        """`Re(x^H y)` for one message's symbols `x`, pilots apart."""

    def log_prior(self, cells: Ints) -> float:
        """The log of one message's prior probability."""

    def text(self, cells: Ints) -> str:
        """The message as a line."""


class TermBurst:
    """A `Burst` of terms alone, from its (terms, symbols) samples with the fade's phase removed."""

    def __init__(self, codebook: Codebook, prior: Prior, terms: Samples) -> None:
        self._terms, self._prior, self._table = codebook.terms, prior, _Correlations(terms, codebook.codewords)
        self._unrelated = UNRELATED if len(terms) > 1 else _UNRELATED_ALONE

    def read(self, gain: float) -> list[Marginals]:
        likelihoods, log_scale = self._table.likelihoods(gain)
        ruled, totals = marginals(self._prior, likelihoods), likelihoods.sum(1).astype(float)
        unrelated = math.log(self._unrelated) + np.log(totals / len(self._terms)).sum()
        return [
            ruled._replace(log_evidence=log_scale + math.log1p(-self._unrelated) + ruled.log_evidence),
            Marginals(likelihoods.argmax(1), 1 / totals, log_scale + unrelated),
        ]

    def log_bound(self, gain: float) -> float:
        return self._table.log_peak(gain)

    def correlation(self, cells: Ints) -> float:
        return self._table.of(cells)

    def log_prior(self, cells: Ints) -> float:
        unrelated = math.log(self._unrelated) - len(cells) * math.log(len(self._terms))
        return float(np.logaddexp(math.log1p(-self._unrelated) + log_prior(self._prior, cells), unrelated))

    def text(self, cells: Ints) -> str:
        return self._terms.join(cells)


class ChainBurst:
    """A `Burst` of a chain of facts, from the samples of its terms and of its relations."""

    def __init__(self, codebook: Codebook, prior: ChainPrior, terms: Samples, relations: Samples) -> None:
        assert codebook.chains, "only a codebook with relations splits a burst so"
        self._codebook, self._code, self._prior = codebook, codebook.chains, prior
        self._terms = _Correlations(terms, codebook.codewords)
        self._words = _Correlations(relations, bpsk(np.arange(1 << self._code.bits)))

    def read(self, gain: float) -> list[Marginals]:
        (terms, term_scale), (words, word_scale) = self._terms.likelihoods(gain), self._words.likelihoods(gain)
        found = chain_marginals(self._prior, self._code.words, self._code.parities, terms, words)
        return [found._replace(log_evidence=found.log_evidence + term_scale + word_scale)]

    def log_bound(self, gain: float) -> float:
        return self._terms.log_peak(gain) + self._words.log_peak(gain)

    def correlation(self, cells: Ints) -> float:
        return self._terms.of(cells[::2]) + self._words.of(self._code.encode(cells[1::2], cells[::2]))

    def log_prior(self, cells: Ints) -> float:
        return self._prior.log_chance(cells[::2], cells[1::2])

    def text(self, cells: Ints) -> str:
        return self._codebook.join(cells[::2], cells[1::2])


class _Correlations:
    """`Re(x^H y)` of each of (positions, symbols) samples with each of (words, symbols) codewords."""

    def __init__(self, samples: Samples, codewords: Floats | Symbols) -> None:
        parts = samples.view(float) if np.iscomplexobj(codewords) else samples.real
        self._table = parts.astype(np.float32) @ codewords.view(np.float32).T
        self._peaks = {True: self._table.max(1), False: self._table.min(1)}  # By whether the gain is positive.

    def of(self, words: Ints) -> float:
        return float(self._table[np.arange(len(words)), words].sum(dtype=float))

    def log_peak(self, gain: float) -> float:
        """The log likelihood of the best word in every position."""
        return gain * float(self._peaks[gain > 0].sum(dtype=float))

    def likelihoods(self, gain: float) -> tuple[Floats, float]:
        """`exp(gain * correlation)` with each position's largest scaled to 1, and the log of what was scaled away."""
        exponents = self._table - self._peaks[gain > 0][:, None]
        exponents *= np.float32(gain)
        return np.exp(np.maximum(exponents, -80, out=exponents), out=exponents), self.log_peak(gain)
