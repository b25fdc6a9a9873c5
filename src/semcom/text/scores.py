"""Text scores. The reference is always the true text, and words are split as in `semcom.text.words`."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache, lru_cache, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import Levenshtein

from semcom.errors import require_extra
from semcom.intervals import Estimate, Floats, Score, Tally, mean_of
from semcom.text.words import splitter
from semcom.training.device import mixed_precision

Similarity = Callable[[Sequence[str], Sequence[str]], Sequence[float]]
"""Takes references and outputs, and gives a number for each pair."""
SIMILARITY_MODEL = "sentence-transformers/all-MiniLM-L6-v2"

# The columns of `line_counts`. The last three groups have one column for each length of n-gram, from 1 to 4.
_BLEU1, _EXACT, _EDITS = range(3)
_WANTED, _MATCHED, _GIVEN = slice(3, 7), slice(7, 11), slice(11, 15)


def bleu1(reference: str, output: str) -> float:
    """Unigram BLEU of one sentence with the standard brevity penalty, from 0 to 1.

    >>> bleu1("the debate is closed", "the the is closed")
    0.75
    """
    return line_counts(reference, output)[_BLEU1]


def line_counts(reference: str, output: str) -> list[float]:
    """All that the text scores need of one line: BLEU-1, exact delivery, word edits, and counts of n-grams."""
    split = splitter(reference)
    wanted, given = split(reference), split(output)
    wanted_grams, given_grams = ([max(0, len(words) - order) for order in range(4)] for words in (wanted, given))
    if reference == output:
        return [float(bool(given)), 1, 0, *wanted_grams, *wanted_grams, *wanted_grams]
    matched = [_matches(wanted, given, order) for order in (1, 2, 3, 4)]
    unigram_bleu = matched[0] / len(given) * _brevity(len(wanted), len(given)) if given else 0.0
    return [unigram_bleu, 0, Levenshtein.distance(wanted, given), *wanted_grams, *matched, *given_grams]


def extreme_counts(mean: Floats) -> Floats:
    """The counts of three lines of average length: one exact, one lost, and one with every word wrong.

    `mean` is the mean of `line_counts`. An interval allows for such lines even if the sample has none.
    """
    grams, none = mean[_WANTED], np.zeros(4)
    heads = [[1, 1, 0], [0, 0, grams[0]], [0, 0, grams[0]]]
    return np.hstack([heads, [np.r_[grams, grams, grams], np.r_[grams, none, none], np.r_[grams, none, grams]]])


def corpus_scores(mean: Floats) -> dict[str, Score]:
    """The scores that are no mean over lines, as functions of the mean of `line_counts`, given its observed value."""
    longest = max(1, int(np.count_nonzero(mean[_WANTED])))  # Lines of three words have no 4-gram to get right.
    bleus: dict[str, Score] = {f"bleu{order}": partial(_corpus_bleu, min(order, longest)) for order in (2, 3, 4)}
    return bleus | {"wer": lambda mean: mean[_EDITS] / mean[_WANTED][0]}


class TextScores:
    """Mean BLEU-1, corpus BLEU-2 to BLEU-4, word error rate, exact delivery and, if given a measure, similarity.

    >>> scores = TextScores()
    >>> _ = scores.add(["the debate is closed"] * 2, ["the debate is closed", "the vote is closed"])
    >>> scores.estimates()["wer"].value
    0.125
    """

    def __init__(self, similarity: Similarity | None = None) -> None:
        self._similarity = similarity
        self._similarities: list[float] = []
        self._tally = Tally(_GIVEN.stop)

    def add(self, references: Sequence[str], outputs: Sequence[str]) -> dict[str, list[float]] | None:
        """Take in what was sent and what arrived. Returns each line's own scores, by name."""
        rows = [line_counts(*pair) for pair in zip(references, outputs, strict=True)]
        self._tally.add(rows)
        each = {
            "bleu1": [row[_BLEU1] for row in rows],
            "wer": [row[_EDITS] / max(row[_WANTED][0], 1) for row in rows],
            "exact": [float(row[_EXACT]) for row in rows],
        }
        if self._similarity:
            each["similarity"] = [float(value) for value in self._similarity(references, outputs)]
            self._similarities += each["similarity"]
        return each

    def estimates(self) -> dict[str, Estimate]:
        """Each score of all the lines so far, with its 95% interval."""
        mean = self._tally.mean
        scores = {"bleu1": lambda mean: mean[_BLEU1], **corpus_scores(mean), "exact": lambda mean: mean[_EXACT]}
        found = {name: self._tally.estimate(score, unseen=extreme_counts(mean)) for name, score in scores.items()}
        return found | ({"similarity": mean_of(self._similarities, (0, 1))} if self._similarity else {})


def sentence_similarity(references: Sequence[str], outputs: Sequence[str]) -> list[float]:
    """The cosine between sentence embeddings. An exact output scores 1, and an empty one 0."""
    scores = [float(reference == output) for reference, output in zip(references, outputs, strict=True)]
    if unsure := [i for i, output in enumerate(outputs) if output.strip() and not scores[i]]:
        with mixed_precision(_embedder().device):
            arrived = _embedder().encode([outputs[i] for i in unsure], batch_size=128, normalize_embeddings=True)
        sent = _reference_embeddings(tuple(references))[unsure]
        for i, cosine in zip(unsure, (sent * arrived).sum(1), strict=True):
            scores[i] = float(cosine)
    return scores


@lru_cache(1)
def _reference_embeddings(references: tuple[str, ...]) -> NDArray[np.float32]:
    """Every point of a sweep has the same references."""
    return _embedder().encode(list(references), normalize_embeddings=True)


@cache
def _embedder() -> Any:
    require_extra("similarity", "sentence_transformers")
    from sentence_transformers import SentenceTransformer

    return SentenceTransformer(SIMILARITY_MODEL)


def _matches(wanted: list[str], words: list[str], order: int) -> int:
    """The n-grams of this order that both have, each counted no more often than either has it."""
    first, second = (Counter(zip(*(side[i:] for i in range(order)), strict=False)) for side in (wanted, words))
    return (first & second).total()


def _brevity(wanted: float, words: float) -> float:
    return math.exp(min(0, 1 - wanted / words))


def _corpus_bleu(order: int, mean: Floats) -> float:
    """The geometric mean of the n-gram precisions, times the brevity penalty (Papineni et al. 2002, section 2.3)."""
    matched, given = mean[_MATCHED][:order], mean[_GIVEN][:order]
    if not (matched.min() > 0 and given.min() > 0):
        return 0.0
    return float(np.prod(matched / given) ** (1 / order)) * _brevity(mean[_WANTED][0], given[0])
