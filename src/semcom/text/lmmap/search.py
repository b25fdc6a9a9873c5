"""The blind search: each token's posterior, with the fade and the noise estimated along the way.

Each pass of the lattice takes a guess at the channel. It gives the evidence for that guess, and expected symbols
from which to make a better one. Posteriors are then averaged over the guesses by their evidence.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from semcom.text.lmmap.acquisition import Acquisition
from semcom.text.lmmap.codebook import Codebook
from semcom.text.lmmap.estimates import Expected, Guess, Known, Stretch
from semcom.text.lmmap.lattice import forward_backward
from semcom.text.lmmap.likelihood import log_likelihoods, to_likelihoods
from semcom.text.lmmap.nearest import Nearest
from semcom.text.priors.ngram import NgramPrior, log_prior

_CUT = 1.5e-3
_MOST_REFINEMENTS = 4
_SETTLED_NATS = 0.15
_HOPELESS_SNR = 0.1
_SURE_PHASE = 0.2  # Radians. A first guess that may be further off is tried with its phase turned both ways too.
_FOREIGN_NATS = -7.0  # The log prior that a line is nothing like the corpus, and its tokens all equally likely.


class Pass(NamedTuple):
    guess: Guess
    foreign: bool
    """Whether the prior was set aside."""
    posterior: NDArray[np.float32]
    """(slots, vocabulary)."""
    lattice: float
    """The log of the sum, over all lines, of prior × exp(2 Re <codewords, matched> - snr × energy)."""
    evidence: float
    """The log-likelihood of the guess, less that of noise alone."""
    expected: Expected
    known: Known
    """With the expected symbols of this stretch added."""


class Search:
    def __init__(self, prior: NgramPrior, codebook: Codebook, effort: float) -> None:
        self.prior, self.codebook, self.effort = prior, codebook, effort
        self._acquisition = Acquisition(prior.frequency[:-1], codebook)

    def __call__(self, stretch: Stretch, nearest: Nearest | None) -> list[Pass]:
        """The passes that count toward the posterior."""
        if nearest and nearest.evidence > 0 and stretch.told is None:
            guess, spread = nearest.known.guess(), 0.0
        elif stretch.start:
            guess, spread = stretch.start, 0.0
        else:
            guess, spread = self._acquisition(stretch)
        passes = [self._pass(stretch, guess)]
        if self.effort >= 1 and spread > _SURE_PHASE and guess.snr > _HOPELESS_SNR:
            turns = min(1.5 * spread, 0.9) * np.array([1] if self.effort < 4 else [0.5, 1, 2])
            passes += [self._pass(stretch, guess._replace(h=guess.h * np.exp(1j * turn))) for turn in [*turns, *-turns]]
        last = max(passes, key=lambda each: each.evidence)
        for _ in range(_MOST_REFINEMENTS if self.effort >= 0.5 else 1):
            better = _better_guess(last, stretch.told)
            if _gain(last, better) < _SETTLED_NATS:
                break
            last = self._pass(stretch, better)
            passes.append(last)
        if stretch.told is not None:
            passes = [last]
        if nearest and nearest.evidence > last.evidence - stretch.before.evidence(last.guess):
            passes.append(self._pass(stretch, nearest.known.guess(), foreign=True))
        return passes

    def log_prior(self, ids: NDArray[np.int32], stretch: Stretch, foreign: bool) -> float:
        if foreign:
            return _FOREIGN_NATS - len(ids) * np.log(len(self.codebook.codewords))
        return log_prior(self.prior, ids, stretch.starts, stretch.ends)

    def _pass(self, stretch: Stretch, guess: Guess, foreign: bool = False) -> Pass:
        table = log_likelihoods(self.codebook, stretch.matched(guess), stretch.slots, stretch.snrs(guess))
        lattice = to_likelihoods(table)
        if foreign:
            sums = table.sum(1, keepdims=True)
            table /= sums
            lattice += _FOREIGN_NATS + float(np.log(sums / table.shape[1]).sum())
        else:
            lattice += forward_backward(self.prior, table, _CUT / self.effort, stretch.starts, stretch.ends)
        expected = self.codebook.expected(table, stretch.slots)
        silence = stretch.known(None)  # The lattice's sum holds all that codewords add to it.
        return Pass(
            guess, foreign, table, lattice, lattice + silence.evidence(guess), expected, stretch.known(expected)
        )


def _better_guess(last: Pass, told: NDArray[np.complex128] | None) -> Guess:
    """A step of expectation-maximisation, lengthened where the tokens are in doubt, for there it falls short."""
    known = last.known
    if told is not None:  # All that is left to learn is the scale that brought the burst to power 1.
        return known.guess(told * np.sqrt(known.symbols / known.sent))
    guess = known.guess()
    if guess.snr > 2:
        return guess
    h = guess.h + (guess.h - last.guess.h) * 2 * (1 - last.posterior.max(1).mean())
    return Guess(h, np.maximum((known.received - np.abs(h) ** 2 * known.sent) / known.symbols, guess.noise / 2))


def _gain(last: Pass, better: Guess) -> float:
    """About how many nats of evidence a pass at the better guess would add."""
    fade = last.known.sent * np.abs(better.h - last.guess.h) ** 2 / better.noise
    return float((fade + last.known.symbols * np.log(better.noise / last.guess.noise) ** 2 / 2).sum())
