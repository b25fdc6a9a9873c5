"""The signal of `lm-map --pretrained`: a codeword for each of the model's tokens, as strong as the token is surprising.

The burst is laid out as `lm-map`'s is. Each codeword is scaled to the power

    min(LEAST_POWER + POWER_PER_NAT × surprisal, MOST_POWER),    surprisal = -ln P(token | the line so far),

so that energy goes where the receiver's prior helps least. A receiver that has an earlier token wrong expects a
slightly wrong amplitude, and no worse, so errors do not spread as they do in an arithmetic code.

Everything here defines the signal. A change would make stored recordings unreadable.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from hashlib import shake_128

import numpy as np
import torch
from numpy.typing import NDArray

from semcom.compiled import compiled
from semcom.errors import CannotCarry, require
from semcom.text.lmmap.code.codebook import Codebook
from semcom.text.lmmap.code.framing import MAX_BYTES, PILOTS, Framing
from semcom.text.lmmap.system import Trained
from semcom.text.priors.pretrained.arithmetic import F32, rough_log
from semcom.text.priors.pretrained.model import Predictor
from semcom.text.tokens import line_faults

LEAST_POWER, POWER_PER_NAT, MOST_POWER = 0.35, 0.14, 2.5
"""On validation lines this gave 0.03 more BLEU-1 than a power set by each token's frequency alone."""
STANDARD_RATE, RATES = 8.0, (5.0, 64.0)
"""Symbols a word on plain Europarl, by default and at the least and the most."""
_WORDS, _TOKENS = 17.8, 18.9  # Of a mean validation line of plain Europarl, in SmolLM2's tokens.
_ROUNDING = 2.0  # Symbols a line that are kept for rounding its length up to a free one.
_HEAD = 6  # A token's symbols at the standard rate, apart from its share of the line's.


@dataclass(frozen=True)
class OwnFraming(Framing):
    """A framing that avoids the lengths of an `ordinary` one, so that a burst's length tells which kind it is."""

    ordinary: Framing

    @classmethod
    def at_rate(cls, symbols_per_word: float, ordinary: Framing) -> OwnFraming:
        """Both framings must have at least 4 symbols a token, to leave room for each other's lengths."""
        require(RATES[0] <= symbols_per_word <= RATES[1], f"symbols_per_word must be from {RATES[0]:g} to {RATES[1]:g}")
        per_token = max(4.0, _HEAD * symbols_per_word / STANDARD_RATE)
        return cls(PILOTS, symbols_per_word * _WORDS - per_token * _TOKENS - PILOTS - _ROUNDING, per_token, ordinary)

    def symbols(self, tokens: int) -> int:
        length = super().symbols(tokens)
        return length if self.ordinary.tokens(length) is None else length + 2


def directions(predictor: Predictor, trained: Trained, framing: Framing) -> NDArray[np.complex64]:
    """A codeword of power 1 for each of the model's tokens, (vocabulary, width).

    A token that the `trained` `lm-map` has too takes its learned direction. The others are pseudo-random. The first
    symbols, which every slot holds, lie on a sphere together, and each later one on a circle, so a slot has the same
    energy whichever token it holds. Each column is then turned by an angle that names the model and the examples.
    """
    size, width = len(predictor.vocabulary), trained.codewords.shape[1]
    data = np.frombuffer(shake_128(b"lm-map pretrained").digest(size * width * 8), np.uint8)
    # Sums of four bytes are nearly Gaussian, so their directions are nearly uniform. The half keeps them off zero.
    points = (data.reshape(size, 2 * width, 4).sum(2, np.float32) - np.float32(510.5)).view(np.complex64)
    numbers = predictor.vocabulary.speller.numbers
    shared = {numbers[piece]: token for token, piece in enumerate(trained.tokens.pieces) if piece in numbers}
    points[list(shared)] = trained.codewords[list(shared.values())]
    head, powers = math.floor(framing.per_token), np.abs(points) ** 2
    powers[:, :head] = powers[:, :head].mean(1, keepdims=True)
    turns = np.frombuffer(shake_128(f"{predictor.model.digest} {predictor.digest}".encode()).digest(width), np.uint8)
    return (points / np.sqrt(powers) * np.exp(2j * np.pi * turns / 256)).astype(np.complex64)


@compiled(inline="always")
def amplitude_at(surprisal: np.float32) -> np.float32:
    """The amplitude of a token whose surprisal is this many nats."""
    return np.sqrt(min(F32(LEAST_POWER) + F32(POWER_PER_NAT) * surprisal, F32(MOST_POWER)))


@compiled(inline="always")
def amplitude(probability: np.float32) -> np.float32:
    """The amplitude of a token that was predicted with this probability."""
    return amplitude_at(-rough_log(probability + F32(1e-12)))


def line_amplitudes(predictor: Predictor, rows: Sequence[Sequence[int]]) -> Iterator[NDArray[np.float32]]:
    """For each tokenised line, the amplitude of each token."""
    for line in predictor.whole_lines(rows):
        yield np.array([amplitude(each.probabilities[token]) for each, token in line][:-1], np.float32)


@dataclass(frozen=True)
class PretrainedTransmitter:
    """Sends lines in the tokens of `predictor`, with a `codebook` of its `directions`."""

    predictor: Predictor
    codebook: Codebook
    framing: Framing
    checksum: bool

    def transmit(self, messages: Sequence[str]) -> list[torch.Tensor]:
        """One burst for each line, (symbols,)."""
        if faults := line_faults(messages, MAX_BYTES):
            raise CannotCarry(faults)
        rows, bursts = self.predictor.encode(messages), []
        for row, amplitudes in zip(rows, line_amplitudes(self.predictor, rows), strict=True):
            burst = self.codebook.modulate(np.array(row, np.int32), self.framing, self.checksum)
            slots = self.framing.slots(len(row))
            burst[PILOTS : PILOTS + slots.sum()] *= amplitudes.repeat(slots)
            bursts.append(torch.from_numpy(burst / np.sqrt((np.abs(burst) ** 2).mean())))
        return bursts
