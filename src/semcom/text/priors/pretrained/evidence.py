"""What the counted priors know of the next token, gathered beside the model's own distribution for the mixer."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from semcom.compiled import compiled
from semcom.text.priors.pretrained.arithmetic import F32, Floats, exponentiate, largest, log, logs
from semcom.text.priors.pretrained.translation import Place, Translation
from semcom.text.priors.pretrained.tree import Indices
from semcom.text.priors.pretrained.vocabulary import Vocabulary

COMPONENTS = ("model", "europarl", "disaster", "everyday")
CLASSES = 15
"""Tokens are of small letters, capitalised, of capitals, digits, stops, other ASCII or other bytes, each with or
without a space in front. The last class is the line's end."""
FLOOR = 1e-9
"""Added to a probability before its log is taken."""
_MEMORIES = (0.6, 0.93)  # Each component's record is kept twice, and fades by these factors with each token.
_REMEMBERED_TOKENS = 64  # A line's own repeats are sought this far back.


class History(NamedTuple):
    """What is kept of a line so far. It is never changed, so the lines of a beam can share one."""

    recent: tuple[int, ...]
    """The last tokens. The vocabulary's `end` stands before the first."""
    place: Place
    record: Floats
    """(memories, components): for the model, its recent surprise; for the n-grams, how much better they did."""


class Evidence(NamedTuple):
    """All that is known of the token after one history."""

    components: Floats
    """(components, vocabulary): the distribution under each of `COMPONENTS`."""
    counts: list[tuple[Indices, Floats]]
    """Tokens, and the log of 1 more than how often each was seen: in the examples, anywhere and after the last one
    and two tokens; and in this line, anywhere and after the last token."""
    signs: Floats
    """How well each component has done, how sure it is here, and the like. Each is of about the size 1."""


class Witnesses:
    """The n-grams of a `translation` and the counts of tokenised `examples`."""

    def __init__(self, vocabulary: Vocabulary, translation: Translation, examples: Sequence[Sequence[int]]) -> None:
        self._vocabulary, self._translation = vocabulary, translation
        self.classes = np.array([_class_of(piece) for piece in vocabulary.pieces], np.uint8)
        """(vocabulary,)."""
        self.never = vocabulary.unused[vocabulary.unused != vocabulary.end]
        """The tokens that cannot come."""
        self.rarities = np.empty((len(COMPONENTS), len(vocabulary)), np.float32)
        """A token's rarity to each component, from about -1 to 1. For the model it goes by the token's number, since
        BPE numbers the commonest first."""
        translation.predict(translation.nowhere, self.rarities[1:])
        self.rarities[0] = F32(0.1) / np.arange(256, 256 + len(vocabulary), dtype=np.float32)
        self.rarities = np.stack([logs(row + F32(FLOOR)) for row in self.rarities]) * F32(-0.25) - F32(2)
        successors = defaultdict(list)
        for example in examples:
            tokens = (vocabulary.end, *example, vocabulary.end)
            for i in range(1, len(tokens)):
                for order in range(min(i, 2) + 1):
                    successors[order, tokens[i - order : i]].append(tokens[i])
        self._successors = {context: _counted(tokens) for context, tokens in successors.items()}
        self._nothing = _counted([])
        kinds = np.bincount(self.classes[successors[0, ()]] // 2, minlength=CLASSES // 2 + 1).tolist()
        self._style = [1 / (1 + len(examples)), *((kinds[kind] + 1) / (sum(kinds) + 10) for kind in (1, 4, 6, 7))]
        self.start = History((vocabulary.end,), translation.start, np.zeros((2, len(COMPONENTS)), np.float32))
        """The history before a line's first token."""

    def frequencies(self) -> Floats:
        """About each token's share of running text, (vocabulary,). Unlike all else here, it may vary by machine."""
        shares = np.exp(-4 * (self.rarities + 2)).mean(0)
        return (shares / shares.sum()).astype(np.float32)

    def __call__(self, history: History, logits: Floats) -> Evidence:
        """The evidence after `history`, where the model has given these `logits`."""
        vocabulary, recent = self._vocabulary, history.recent
        components = np.empty((len(COMPONENTS), len(vocabulary)), np.float32)
        _softmax(logits, vocabulary.end, vocabulary.endings, vocabulary.unused, components[0])
        backoffs = self._translation.predict(history.place, components[1:])
        counts = [self._successors.get((order, recent[len(recent) - order :]), self._nothing) for order in range(3)]
        counts += [_counted(recent[1:]), _counted([b for a, b in pairwise(recent) if a == recent[-1]])]
        facts = np.array([*backoffs, *self._style, 1 / len(recent)], np.float32)
        return Evidence(components, counts, _signs(components, history.record, facts, self.classes[recent[-1]]))

    def advance(self, history: History, evidence: Evidence, token: int) -> History:
        """The history after `token`."""
        return History(
            (*history.recent, token)[-_REMEMBERED_TOKENS:],
            self._translation.advance(history.place, token),
            _updated(history.record, evidence.components[:, token].copy()),
        )


def _class_of(piece: bytes) -> int:
    if not piece:
        return CLASSES - 1
    word = piece.removeprefix(b" ")
    if not word.isascii():
        kind = 6
    elif word.isalpha():
        kind = 0 if word.islower() else 2 if word.isupper() and len(word) > 1 else 1
    else:
        kind = 3 if word.isdigit() else 4 if word.endswith((b".", b"?", b"!")) else 5
    return 2 * kind + (word != piece)


def _counted(tokens: Sequence[int]) -> tuple[Indices, Floats]:
    counts = Counter(tokens)
    return np.array(list(counts), np.int64), logs(np.array(list(counts.values()), np.float32) + F32(1))


@compiled(error_model="numpy")
def _softmax(logits: Floats, end: int, endings: NDArray[np.int64], unused: NDArray[np.int64], row: Floats) -> None:
    """The model's probabilities, with every way of ending the line counted as `end`."""
    for v in range(len(logits)):
        row[v] = logits[v]
    row[len(logits) :] = 0
    total, ending = exponentiate(row[: len(logits)], largest(logits)), F32(0)
    for v in endings:
        ending += row[v]
    for v in unused:
        total -= row[v]
        row[v] = 0
    row[end] = ending
    scale = F32(1) / max(total + ending, F32(1e-3))
    for v in range(len(row)):
        row[v] *= scale


@compiled()
def _signs(components: Floats, record: Floats, facts: Floats, last_class: int) -> Floats:
    """The record, the logs of the facts, each component's overlap and peak, the last token's class, and a 1."""
    signs = [F32(1)]
    for value in record.flat:
        signs.append(value)
    for fact in facts:
        signs.append(log(fact + F32(FLOOR)) * F32(0.3))
    for c in range(len(components)):
        row, model, overlap = components[c], components[0], np.int32(0)
        for v in range(len(row) if c else 0):  # Σ min(P_c, P_model) is 1 less their total variation distance.
            overlap = np.int32(overlap + np.int32(min(row[v], model[v]) * F32(2**28)))
        if c:
            signs.append(F32(overlap) * F32(1 / 2**27))
        signs.append(log(largest(row) + F32(FLOOR)) * F32(0.5))
    for kind in range(CLASSES):
        signs.append(F32(kind == last_class))
    return np.array(signs)


@compiled(error_model="numpy")
def _updated(record: Floats, chances: Floats) -> Floats:
    """The record after a token to which the components gave these chances.

    An n-gram is credited with what mixing a fifth of it into the model would have gained. Unlike its own
    log-likelihood, that is bounded below, so one word that it cannot spell does not rule it out.
    """
    updated, model = np.empty_like(record), chances[0] + F32(FLOOR)
    for c in range(len(chances)):
        news = log(F32(0.8) + F32(0.2) * chances[c] / model) if c else log(model) * F32(0.1)
        for m, memory in enumerate(_MEMORIES):
            updated[m, c] = record[m, c] * F32(memory) + news * F32(1.3 - memory)
    return updated
