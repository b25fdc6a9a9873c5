"""A mixture of counted models whose shares follow the line, in arithmetic that every machine rounds alike.

    P(token | history) = Σ_c share_c P_c(token | history),    share_c = Σ_t P(t | history) shares[t, context, c]

The components c are n-grams of tokens and of word classes, two caches of the line's own tokens (Kuhn and De Mori 1990),
and a model of UTF-8 that spells any script. The topic t, such as everyday English, is inferred from the tokens so far
by Bayes's rule. The context says how sure each n-gram is here, as in Jelinek and Mercer's (1980) interpolation.

Only single additions, multiplications and divisions are used, in a fixed order and without `fastmath`. They define
the signal of `lm-exact`, so their order must not change.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from semcom.compiled import compiled
from semcom.link.bits import Bits
from semcom.text.priors.ngram import MAX_ORDER, NgramPrior, first_child_from, line_start, next_state
from semcom.text.priors.range_coder import TOTAL, Decoder, consume, peek
from semcom.text.priors.word_classes import ONE_BITS, WordClasses, class_probabilities, probability_before

CLASSES, RECENT, FOLLOWERS, SPELLING = range(-4, 0)
"""The components after the n-grams: word classes, the latest tokens, those that followed the last token before, and
UTF-8. Every component's cumulative probabilities are whole multiples of 2^-ONE_BITS."""
_SHARED_COUNTS = TOTAL - (1 << 18)  # The rest gives each token one count, and allows for rounding in the weights.
_CACHE_TOKENS = 96
_SURENESS = (0.05, 0.2, 0.5)  # Steps in the probability that an n-gram backs off all the way to single tokens.
_TOPIC_CHANGE = 1 / 512  # The chance, at each token, that the topic is drawn anew.


def context_count(ngrams: int) -> int:
    """Each n-gram's sureness, times whether the last token has followers; and last, being inside a character."""
    return 2 * (len(_SURENESS) + 1) ** ngrams + 1


class Mixture(NamedTuple):
    """The tables. Tokens number `vocabulary + 1`, since the line's end is the last."""

    ngrams: tuple[NgramPrior, ...]
    cumulative: tuple[NDArray[np.uint32], ...]
    """For each node of each n-gram: its weight and those of its earlier siblings."""
    classes: WordClasses
    spelling: NDArray[np.int64]
    """(2, tokens + 1): the probability of all earlier tokens, between characters and inside one."""
    bytes_owed: NDArray[np.int64]
    """(4, tokens): how many bytes a character still lacks after a token, given how many it lacked before."""
    topics: NDArray[np.float64]
    """(topics,): their probabilities at the start of a line."""
    shares: NDArray[np.float64]
    """(topics, contexts, components)."""


class Trace(NamedTuple):
    """What `walk` found at each position of a line, its end included."""

    ids: NDArray[np.int32]
    intervals: NDArray[np.int64]
    """(positions, 2), for the range coder."""
    contexts: NDArray[np.int64]
    probabilities: NDArray[np.float64]
    """(positions, components): each one's probability of the token that came."""


class _Position(NamedTuple):
    """Each component's state before one token."""

    chains: NDArray[np.int64]
    """(n-grams, MAX_ORDER + 1): the longest n-gram that ends the line and its suffixes, then -1 after the root."""
    reach: NDArray[np.int64]
    """The probability of backing off as far as each of those."""
    classes: NDArray[np.uint32]
    """The probability of each word class."""
    caches: NDArray[np.int32]
    """(2, _CACHE_TOKENS): the tokens of the two caches."""
    sizes: NDArray[np.int64]
    """The number of tokens in each cache, and then the bytes that the current character lacks."""


@compiled()
def cumulative_weights(ngram: NgramPrior) -> NDArray[np.uint32]:
    """An entry of `Mixture.cumulative`."""
    sums = np.zeros(len(ngram.token), np.uint32)
    for node in range(len(sums)):
        total = 0
        for child in range(ngram.children[node], ngram.children[node + 1]):
            total += int(np.float64(ngram.weight[child]) * (1 << ONE_BITS))
            sums[child] = total
    return sums


@compiled()
def walk(mixture: Mixture, trace: Trace, code: Bits, decoder: Decoder) -> int:
    """Fill in the trace of one line, and return its number of positions, or 0 if the code holds no line.

    With a decoder, the tokens are read from `code`. With an empty array in its place, they are those of `trace.ids`.
    """
    count, end = len(mixture.ngrams), mixture.bytes_owed.shape[1] - 1
    chains, reach = np.empty((count, MAX_ORDER + 2), np.int64), np.empty((count, MAX_ORDER + 2), np.int64)
    caches, sizes = np.empty((2, _CACHE_TOKENS), np.int32), np.zeros(3, np.int64)
    class_state = line_start(mixture.classes.ngram)
    for m in range(count):
        chains[m, 0] = line_start(mixture.ngrams[m])
    topics, counts = mixture.topics.copy(), np.empty(count - CLASSES, np.int64)
    before, after = np.empty(count - CLASSES, np.int64), np.empty(count - CLASSES, np.int64)
    for position in range(len(trace.ids)):
        at = _Position(chains, reach, class_probabilities(mixture.classes, class_state), caches, sizes)
        context = _prepare(mixture, trace.ids, position, at)
        _share_counts(mixture.shares, context, topics, at, _SHARED_COUNTS, counts)
        if len(decoder):
            wanted, token, beyond = peek(decoder), 0, end + 1
            while beyond - token > 1:
                middle = (token + beyond) >> 1
                below = _edge(mixture, at, counts, middle, before) <= wanted
                token, beyond = (middle, beyond) if below else (token, middle)
            trace.ids[position] = token
        token = int(np.int64(trace.ids[position]))  # As one type throughout, so that each helper is compiled once.
        start, stop = _edge(mixture, at, counts, token, before), _edge(mixture, at, counts, token + 1, after)
        if len(decoder) and not (peek(decoder) < stop and consume(decoder, code, start, stop)):
            return 0
        trace.intervals[position, 0], trace.intervals[position, 1], trace.contexts[position] = start, stop, context
        for c in range(len(counts)):
            trace.probabilities[position, c] = (after[c] - before[c]) / (1 << ONE_BITS)
        if token == end:
            return position + 1
        _update_topics(mixture, context, trace.probabilities[position], topics)
        for m in range(count):
            chains[m, 0] = next_state(mixture.ngrams[m], chains[m, 0], token)
        class_state = next_state(mixture.classes.ngram, class_state, mixture.classes.owner[token])
        sizes[2] = mixture.bytes_owed[sizes[2], token]
    return 0


@compiled()
def _prepare(mixture: Mixture, ids: NDArray[np.int32], position: int, at: _Position) -> int:
    """Complete `at` from the first node of each chain and the tokens so far. Returns the context."""
    context = 0
    for m in range(len(mixture.ngrams)):
        ngram, level, left = mixture.ngrams[m], 0, 1.0
        while at.chains[m, level] > 0:
            node = at.chains[m, level]
            at.reach[m, level], at.chains[m, level + 1] = int(left * (1 << ONE_BITS)), ngram.suffix[node]
            level, left = level + 1, left * np.float64(ngram.backoff[node])
        at.reach[m, level], at.chains[m, level + 1] = int(left * (1 << ONE_BITS)), -1
        context *= len(_SURENESS) + 1
        for step in _SURENESS:
            context += left > step
    at.sizes[0] = at.sizes[1] = 0
    for earlier in range(max(0, position - _CACHE_TOKENS), position):
        for cache in range(2 if earlier and ids[earlier - 1] == ids[position - 1] else 1):
            at.caches[cache, at.sizes[cache]] = ids[earlier]
            at.sizes[cache] += 1
    return mixture.shares.shape[1] - 1 if at.sizes[2] else 2 * context + (at.sizes[1] > 0)


@compiled()
def _share_counts(
    shares: NDArray[np.float64],
    context: int,
    topics: NDArray[np.float64],
    at: _Position,
    total: int,
    counts: NDArray[np.int64],
) -> None:
    """Divide `total` counts among the components. An empty cache gets none."""
    mixed, whole = np.zeros(len(counts)), 0.0
    for c in range(len(counts)):
        cache = c - len(counts) - RECENT
        if not (0 <= cache < 2 and at.sizes[cache] == 0):
            for t in range(len(topics)):
                mixed[c] += topics[t] * shares[t, context, c]
        whole += mixed[c]
    for c in range(len(counts)):
        counts[c] = int(mixed[c] / whole * total)


@compiled(_nrt=False)  # It allocates nothing, and counting references to its arrays would take most of its time.
def _edge(mixture: Mixture, at: _Position, counts: NDArray[np.int64], token: int, parts: NDArray[np.int64]) -> int:
    """The counts of all tokens before `token`, each of which has one at least. `parts` gets each component's sum."""
    for m in range(len(mixture.ngrams)):
        ngram, cumulative, level, part = mixture.ngrams[m], mixture.cumulative[m], 0, 0
        while at.chains[m, level] >= 0:
            node = at.chains[m, level]
            child = first_child_from(ngram, node, token)
            if child > ngram.children[node]:
                part += at.reach[m, level] * np.int64(cumulative[child - 1])
            level += 1
        parts[m] = part >> ONE_BITS
    parts[CLASSES] = probability_before(mixture.classes, at.classes, token)
    for cache in range(2):
        earlier = 0
        for i in range(at.sizes[cache]):
            earlier += at.caches[cache, i] < token
        parts[RECENT + cache] = (earlier << ONE_BITS) // max(at.sizes[cache], 1)
    parts[SPELLING] = mixture.spelling[min(at.sizes[2], 1), token]
    edge = token
    for c in range(len(counts)):
        edge += (counts[c] * parts[c]) >> ONE_BITS
    return edge


@compiled()
def _update_topics(
    mixture: Mixture, context: int, probabilities: NDArray[np.float64], topics: NDArray[np.float64]
) -> None:
    """Bayes's rule, and then the fixed share of Herbster and Warmuth (1998), so that no topic is ever ruled out."""
    whole = 0.0
    for t in range(len(topics)):
        likelihood = 1 / TOTAL
        for c in range(len(probabilities)):
            likelihood += mixture.shares[t, context, c] * probabilities[c]
        topics[t] *= likelihood
        whole += topics[t]
    for t in range(len(topics)):
        topics[t] = (1 - _TOPIC_CHANGE) * (topics[t] / whole) + _TOPIC_CHANGE * mixture.topics[t]
