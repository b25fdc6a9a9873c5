"""The counted prior: an `lm-map`'s n-gram, mixed with the shipped counts of real messages where its tokens allow."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from semcom.link.bits import Bits, PriorIdentity, PriorKind
from semcom.text.priors.interface import MAX_LINE_BYTES, Reading
from semcom.text.priors.mixture import Mixture, Trace, context_count, cumulative_weights, walk
from semcom.text.priors.ngram import NgramPrior, pack_prior, unpack_prior
from semcom.text.priors.range_coder import Decoder, Intervals
from semcom.text.priors.word_classes import ONE_BITS, word_classes
from semcom.text.tokens import Tokens, load_tokens
from semcom.training.folder import WEIGHTS, fingerprint, load_tensors, unpacking

_WEIGHTS = Path(__file__).parents[2] / "weights"
EUROPARL_FOLDER, MESSAGES_FOLDER = _WEIGHTS / "lm-map", _WEIGHTS / "lm-exact"
MESSAGE_CORPORA = ("disaster", "everyday", "questions")
_PACKED = ("counts", "frequency", "gaps", "levels")
_CLASSES = (*_PACKED, "owner", "weight")

# A trained folder has no fitted shares. Its two topics are text like its corpus and anything else, and the
# components are its n-gram, word classes (which it lacks), the two caches and UTF-8.
_OWN_TOPICS = (0.97, 0.03)
_OWN_SHARES = ((0.97, 0, 0.01, 0.015, 0.005), (0.3, 0, 0.2, 0.25, 0.25))

Packed = Mapping[str, NDArray]
"""An n-gram as `pack_prior` stores it."""


@dataclass(frozen=True, eq=False)
class CountedPrior:
    """A `Prior` that needs no download. The n-grams are unpacked on first use."""

    kind: PriorKind
    folder: Path
    """What an error calls it."""
    tokens: Tokens
    packed: Sequence[Packed]
    classes: Packed
    """The n-gram of word classes, with each token's class as `owner` and its frequency as `weight`."""
    topics: NDArray[np.float64]
    shares: NDArray[np.float64]
    """As in `Mixture`."""

    @cached_property
    def identity(self) -> PriorIdentity:
        arrays = [*(ngram[name] for ngram in self.packed for name in _PACKED), self.topics, self.shares]
        arrays += [self.classes[name] for name in _CLASSES]
        return PriorIdentity(self.kind, fingerprint(repr(self.tokens.pieces), *map(torch.from_numpy, arrays)))

    @property
    def needs(self) -> Mapping[str, str]:
        return {}

    @cached_property
    def ngrams(self) -> tuple[NgramPrior, ...]:
        """The `lm-map`'s, and then for the shipped prior one for each of `MESSAGE_CORPORA`, all on `tokens`."""
        with unpacking(self.folder):
            ngrams = tuple(map(unpack_prior, self.packed))
            if any(len(ngram.frequency) != len(self.tokens) + 1 for ngram in ngrams):
                raise ValueError("the tokenizer and the language model do not match")
        return ngrams

    @cached_property
    def _mixture(self) -> Mixture:
        cumulative = tuple(map(cumulative_weights, self.ngrams))
        pieces = [*self.tokens.pieces, b"\n"]
        classes = word_classes(unpack_prior(self.classes), self.classes["owner"], self.classes["weight"])
        return Mixture(
            self.ngrams, cumulative, classes, _spelling(pieces), _bytes_owed(pieces), self.topics, self.shares
        )

    def traces(self, lines: Sequence[str]) -> list[Trace]:
        """What each component makes of each token of these lines."""
        rows = self.tokens.encode(lines).rows()
        traces = [self._blank(len(ids) + 1) for ids in rows]
        for trace, ids in zip(traces, rows, strict=True):
            trace.ids[:-1], trace.ids[-1] = ids, len(self.tokens)
            walk(self._mixture, trace, np.empty(0, np.uint8), np.empty(0, np.int64))
        return traces

    def intervals(self, lines: Sequence[str]) -> list[Intervals | None]:
        return [trace.intervals for trace in self.traces(lines)]

    def read(self, codes: Sequence[Bits], decoders: Sequence[Decoder]) -> list[Reading | None]:
        trace, pieces = self._blank(MAX_LINE_BYTES + 2), self.tokens.pieces
        readings: list[Reading | None] = []
        for code, decoder in zip(codes, decoders, strict=True):
            count = walk(self._mixture, trace, code, decoder)
            text = b"".join([pieces[token] for token in trace.ids[: max(0, count - 1)].tolist()])
            # Every line is tokenised with a space in front.
            readings.append(Reading(text[1:], trace.intervals[:count].copy()) if text.startswith(b" ") else None)
        return readings

    def _blank(self, positions: int) -> Trace:
        whole = (np.empty(positions, np.int32), np.empty((positions, 2), np.int64), np.empty(positions, np.int64))
        return Trace(*whole, np.empty((positions, self.shares.shape[2])))


def shipped_prior() -> CountedPrior:
    """Europarl, disaster messages and everyday sentences. Recordings depend on it, so it never changes."""
    stored = {name: tensor.numpy() for name, tensor in load_tensors(MESSAGES_FOLDER / WEIGHTS)[0].items()}
    classes = {name: stored[f"classes.{name}"] for name in _CLASSES}
    packed = [{name: stored[f"{corpus}.{name}"] for name in _PACKED} for corpus in MESSAGE_CORPORA]
    europarl = trained_prior(EUROPARL_FOLDER)
    topics, shares = stored["topics"].astype(float), stored["shares"].astype(float)
    return CountedPrior(
        PriorKind.SHIPPED, MESSAGES_FOLDER, europarl.tokens, [*europarl.packed, *packed], classes, topics, shares
    )


def trained_prior(folder: Path) -> CountedPrior:
    """The prior of a folder that `train_lmmap` wrote."""
    tokens, (stored, _) = load_tokens(folder), load_tensors(folder / WEIGHTS)
    with unpacking(folder):
        packed = {name: stored[name].numpy() for name in _PACKED}
    shares = np.array(_OWN_SHARES)[:, None].repeat(context_count(1), 1)
    # With every token in one class, this component is there in form alone. Its share is 0.
    one_class = pack_prior(np.zeros(3, int), np.zeros(3, int), np.array([1, 0.5, 0.5]), np.array([0.5, 0.5]))
    owner = (np.arange(len(tokens) + 1) == len(tokens)).astype(np.int16)
    classes = one_class | {"owner": owner, "weight": np.ones(len(owner), np.int32)}
    return CountedPrior(PriorKind.TRAINED, folder, tokens, [packed], classes, np.array(_OWN_TOPICS), shares)


def _spelling(pieces: Sequence[bytes]) -> NDArray[np.int64]:
    """`Mixture.spelling`: an even chance for each single byte that UTF-8 allows there."""
    byte = np.array([piece[0] if len(piece) == 1 else 0xFF for piece in pieces])
    allowed = np.stack([(byte < 0x80) | ((byte >= 0xC2) & (byte <= 0xF4)), (byte >= 0x80) & (byte < 0xC0)])
    earlier = np.pad(allowed, ((0, 0), (1, 0))).cumsum(1, np.int64)
    return (earlier << ONE_BITS) // np.maximum(earlier[:, -1:], 1)


def _bytes_owed(pieces: Sequence[bytes]) -> NDArray[np.int64]:
    """`Mixture.bytes_owed`. A character's first byte tells its length, and each later one is from 0x80 to 0xBF."""
    owed = np.zeros((4, len(pieces)), np.int64)
    for token, piece in enumerate(pieces):
        if piece[-1] >= 0x80:
            left = np.arange(4)
            for byte in piece:
                left[:] = (
                    np.maximum(left - 1, 0) if 0x80 <= byte < 0xC0 else (byte >= 0xC0) + (byte >= 0xE0) + (byte >= 0xF0)
                )
            owed[:, token] = left
    return owed
