"""The shipped n-grams' predictions, translated from their own tokens into those of a pretrained model.

Most words are one token in both vocabularies. Where the n-grams' token is several of the model's, its probability
goes to the first of them, and the rest stay *pending* until the next steps. Where the model's token is several of the
n-grams', as in "'t", it takes their joint probability. The result is a distribution over the model's tokens whatever
the two vocabularies are, so a poor match costs bits but never a line.
"""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from semcom.compiled import compiled
from semcom.text.priors.ngram import NgramPrior, add_next_probabilities, find_child, line_start, next_state
from semcom.text.priors.pretrained.arithmetic import Floats
from semcom.text.priors.pretrained.tree import Indices
from semcom.text.priors.pretrained.vocabulary import Speller, Vocabulary
from semcom.text.tokens import Tokens

_WORTH_JOINING = 0.003  # Tokens are joined only where the first, and the rest given the first, are this likely.
_LEAST_CHANCE = 1e-30  # A pending spelling is never less likely, so that a long one does not underflow.


class Place(NamedTuple):
    """Where the n-grams stand in a line."""

    pending: tuple[int, ...]
    """The model's last tokens, which may be the start of a longer token of the n-grams."""
    before: tuple[int, ...]
    """Each n-gram's state before those."""
    after: tuple[int, ...]
    """Its state after them, if they are whole."""
    chances: tuple[float, ...]
    """Its probability of them, if they are whole."""


class _Tables(NamedTuple):
    first: Indices
    """For each token of the n-grams, the first of the model's tokens that spell it."""
    spellings: Indices
    starts: Indices
    """The model's token `v` is `spellings[starts[v]:starts[v + 1]]` in those of the n-grams."""
    joined: Indices
    joined_starts: Indices
    """In the same way, for each token of the n-grams, the model's tokens that start with it and go on."""


class Translation:
    """N-grams that share `tokens`, as predictors of a `vocabulary`."""

    def __init__(self, ngrams: Sequence[NgramPrior], tokens: Tokens, vocabulary: Vocabulary) -> None:
        self.ngrams = tuple(ngrams)
        theirs = [*vocabulary.speller.spell(tokens.pieces), [vocabulary.end]]
        ours = Speller(Tokenizer.from_str(tokens.definition), tokens.pieces).spell(vocabulary.pieces)
        spellings, starts = _flat(ours)
        chances = np.max([_chances_of_rest(ngram, spellings, starts) for ngram in ngrams], 0)
        joined: list[list[int]] = [[] for _ in theirs]
        for token in np.flatnonzero(chances > _WORTH_JOINING).tolist():
            joined[ours[token][0]].append(token)
        self._tables = _Tables(np.array([spelling[0] for spelling in theirs]), spellings, starts, *_flat(joined))
        self.firsts = self._tables.first[:-1]
        """For each token of the n-grams, the first of the model's tokens that spell it."""
        self._whole = {tuple(spelling): np.array([i]) for i, spelling in enumerate(theirs) if len(spelling) > 1}
        longer = defaultdict(list)
        for token, spelling in enumerate(theirs):
            for stop in range(1, len(spelling)):
                longer[tuple(spelling[:stop])].append((token, spelling[stop]))
        self._longer = {pending: np.array(pairs) for pending, pairs in longer.items()}
        self._none = np.empty((0, 2), np.int64)
        states = tuple(line_start(ngram) for ngram in ngrams)
        self.start = Place((), states, states, (1.0,) * len(states))
        """The place before a line's first token."""
        self.nowhere = Place((), (0,) * len(states), (0,) * len(states), self.start.chances)
        """A place with no context, where each n-gram gives its distribution of single tokens."""

    def advance(self, place: Place, token: int) -> Place:
        """The place after one more of the model's tokens."""
        pending, before, tables = (*place.pending, token), place.before, self._tables
        if pending not in self._longer and pending not in self._whole:
            pending, before = (token,), place.after
        spelling = self._whole.get(pending)
        if spelling is None:
            spelling = np.concatenate([tables.spellings[tables.starts[v] : tables.starts[v + 1]] for v in pending])
        walks = [_walk(ngram, state, spelling) for ngram, state in zip(self.ngrams, before, strict=True)]
        after, chances = zip(*walks, strict=True)
        return Place(pending, before, after, chances)

    def predict(self, place: Place, rows: Floats) -> list[float]:
        """Write each n-gram's distribution of the next token into `rows`, (n-grams, vocabulary).

        Returns the probability with which each backs off to single tokens, which is small where it knows the context.
        """
        longer = self._longer.get(place.pending, self._none)
        return [
            _predict(ngram, self._tables, place.before[i], place.after[i], place.chances[i], longer, rows[i])
            for i, ngram in enumerate(self.ngrams)
        ]


def _flat(rows: list[list[int]]) -> tuple[Indices, Indices]:
    return np.fromiter(chain.from_iterable(rows), np.int64), np.cumsum([0, *map(len, rows)], dtype=np.int64)


@compiled()
def _walk(ngram: NgramPrior, state: int, tokens: Indices) -> tuple[int, float]:
    """The state after `tokens`, and their probability."""
    chance = 1.0
    for token in tokens:
        node, reach, probability = int(state), 1.0, 0.0
        while node:
            child = find_child(ngram, node, token)
            probability += reach * np.float64(ngram.weight[child]) if child else 0.0
            reach, node = reach * np.float64(ngram.backoff[node]), int(ngram.suffix[node])
        probability += reach * np.float64(ngram.weight[find_child(ngram, node, token)])
        state, chance = next_state(ngram, state, token), max(chance * probability, _LEAST_CHANCE)
    return state, chance


@compiled()
def _chances_of_rest(ngram: NgramPrior, spellings: Indices, starts: Indices) -> NDArray[np.float64]:
    """For each spelling, the probability of its later tokens given its first, or 0 if it has none."""
    chances = np.zeros(len(starts) - 1)
    for v in range(len(chances)):
        if starts[v + 1] - starts[v] > 1:
            first = 1 + int(spellings[starts[v]])  # The node of that token alone.
            chances[v] = _walk(ngram, first, spellings[starts[v] + 1 : starts[v + 1]])[1]
    return chances


@compiled()
def _predict(
    ngram: NgramPrior, tables: _Tables, before: int, after: int, chance: float, longer: NDArray[np.int64], row: Floats
) -> float:
    """`longer` pairs each n-gram token that goes on from the pending tokens with the model's token that comes next."""
    going_on, total = np.empty(len(longer)), chance
    for i in range(len(longer)):
        going_on[i] = _walk(ngram, before, longer[i, :1])[1]
        total += going_on[i]
    row[:] = 0
    for i in range(len(longer)):
        row[longer[i, 1]] += _flushed(going_on[i] / total)
    sums = np.zeros(len(tables.first))
    add_next_probabilities(ngram, after, chance / total, sums)
    for token in np.flatnonzero(sums > _WORTH_JOINING):
        if tables.joined_starts[token] < tables.joined_starts[token + 1]:
            whole = sums[token]
            state = next_state(ngram, after, int(token))
            for v in tables.joined[tables.joined_starts[token] : tables.joined_starts[token + 1]]:
                rest = tables.spellings[tables.starts[v] + 1 : tables.starts[v + 1]]
                taken = min(sums[token], whole * _walk(ngram, state, rest)[1])
                row[v] += _flushed(taken)
                sums[token] -= taken
    first = tables.first
    for i in range(len(sums)):
        row[first[i]] += _flushed(sums[i])
    reach, node = 1.0, int(after)
    while node:
        reach, node = reach * np.float64(ngram.backoff[node]), int(ngram.suffix[node])
    return reach


@compiled(inline="always")
def _flushed(probability: float) -> np.float32:
    """A probability in single precision, or zero if it is too small to count."""
    return np.float32(probability if probability > 1e-15 else 0.0)
