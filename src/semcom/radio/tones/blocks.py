"""Reading one block: its soft symbols, whether it is surely there, and the codeword that passes the check."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from semcom.link.bits import Bits, Check
from semcom.radio.tones.demodulation import aligned, cells
from semcom.radio.tones.frame import CHECK_BITS, Shape, layout
from semcom.radio.tones.likelihoods import Model, energy_models, normalised, search_likelihoods, signal_to_noise
from semcom.radio.tones.search import Candidate
from semcom.radio.tones.tracking import tracked_models
from semcom.radio.tones.trellis import BITS_PER_SYMBOL, TAPS, TONES, encode, likely_blocks

LIST_SIZE = 2048
"""The most codewords that one trial puts to the check. Each wrong one passes with probability 2^-32."""
_LEAST_MARGIN = 12.0
"""In nats. A codeword is put to the check only if its likelihood beats that of random tones by this much more than
the number of payloads. So what is not a block hardly ever reaches the check (Forney's rule for erasures)."""
_SLOT_MISS = 0.002
"""The probability that a slot says nothing, whatever its model thinks. It bounds what one slot can cost a codeword."""
_CLEAN_MARGIN = 12.0
"""In nats. A codeword that leads all others by this much arrived whole, whatever the check says."""
_MODEL_REACH = 10.0
"""In nats. A third model is tried too if its fit is this close to the first's."""

SURE_PILOT_EVIDENCE = 24.0
"""In nats. Whatever is heard, chance gives this much less than once a day."""
_SURE_IN_NOISE = 26.0
_SURE_IN_NOISE_PILOTS = 8.0
"""Less will do if the energy lies on the block's own grid, which other signals' does not."""
_OFF_GRID_SHARE = 0.25


@dataclass(frozen=True, eq=False)
class Verdict:
    """What decoding made of a block. If both fields are None, it is too weak."""

    bits: Bits | None = None
    """Its payload and its check, which held."""
    fault: str | None = None
    """Why the check failed, if the block arrived whole."""

    @property
    def whole(self) -> bool:
        """Whether the block arrived without errors."""
        return self.bits is not None or self.fault is not None


@dataclass(frozen=True, eq=False)
class Block:
    """One reception of a block."""

    candidate: Candidate
    metrics: NDArray[np.float32]
    """(coded symbols, 101), in the code's order and unscrambled, as in `Model`. Receptions combine by adding these."""
    verdict: Verdict
    snr: float
    """The estimate of Es/N0, as a ratio."""
    sure: bool
    """Whether it is certain that a block was sent, so that failing to read it is worth reporting."""


def read_block(samples: NDArray[np.complex64], candidate: Candidate, check: Check, link: Bits | None) -> Block:
    """Demodulate and decode. `samples` runs from one symbol before the candidate to one after.

    `link` is what the check covers before the payload: nothing for a line's first block, and otherwise the check of
    the block before. If that is not known it is None, and the block is only demodulated.
    """
    alignment = aligned(samples, candidate)
    matched = normalised(cells(samples, candidate, alignment))
    snr = signal_to_noise(np.abs(matched) ** 2)
    verdict, best_fit = Verdict(), -math.inf
    for model in _models(matched, candidate, snr):
        tried = _in_code_order(model, candidate.shape)
        if model.fit > best_fit:
            metrics, best_fit = tried, model.fit
        if link is not None and (verdict := decode_block(tried, check, link)).whole:
            break
    sure = verdict.whole or candidate.pilot_evidence >= SURE_PILOT_EVIDENCE
    if not sure and candidate.pilot_evidence >= _SURE_IN_NOISE_PILOTS:
        between = alignment._replace(delay=alignment.delay + 0.5, shift=alignment.shift + 0.5)
        off_grid = np.log(np.exp(search_likelihoods(np.abs(cells(samples, candidate, between)) ** 2, 1)).mean(1)).sum()
        sure = candidate.pilot_evidence + candidate.energy_evidence - max(off_grid, 0) >= _SURE_IN_NOISE
        sure &= off_grid < _OFF_GRID_SHARE * candidate.energy_evidence
    found = candidate._replace(
        start=candidate.start + round(alignment.delay * candidate.period),
        offset_hz=candidate.offset_hz + alignment.shift * candidate.mode.baud,
    )
    return Block(found, metrics, verdict, snr, bool(sure))


def _models(matched: NDArray[np.complex128], candidate: Candidate, snr: float) -> Iterator[Model]:
    """The models that are worth a trial. Following the phase costs the most, so it waits until it is needed."""
    first, *others = sorted(energy_models(np.abs(matched) ** 2, snr), key=lambda model: -model.fit)
    yield first
    tracked = tracked_models(matched, first, layout(candidate.shape), snr, candidate.mode)
    tracked.sort(key=lambda model: -model.fit)
    yield tracked[0]
    if (runner_up := max(others[0], tracked[1], key=lambda model: model.fit)).fit > first.fit - _MODEL_REACH:
        yield runner_up


def _in_code_order(model: Model, shape: Shape) -> NDArray[np.float32]:
    slots, offsets = layout(shape).coded_slots, layout(shape).offsets
    metrics = model.metrics[slots[:, None], (np.arange(TONES) + offsets[slots, None]) % TONES]
    return np.log(_SLOT_MISS + (1 - _SLOT_MISS) * np.exp(metrics)).astype(np.float32)


def decode_block(metrics: NDArray[np.float32], check: Check, link: Bits) -> Verdict:
    """The likeliest codeword that passes the check, from one reception's metrics or the sum of several's."""
    metrics = metrics - np.log(np.exp(metrics, dtype=np.float64).mean(1, keepdims=True))
    bits = BITS_PER_SYMBOL * len(metrics)
    least = (bits - CHECK_BITS) * math.log(2) + _LEAST_MARGIN
    # The metrics' own claim of how much they tell is seldom a fifth too low, so the hopeless are not searched.
    if 1.2 * np.sum(np.exp(metrics) * metrics) / TONES + 10 < least:
        return Verdict()
    for number, (blocks, totals) in enumerate(likely_blocks(metrics, least, LIST_SIZE)):
        linked = np.hstack([np.tile(link, (len(blocks), 1)), blocks])
        if (holds := check.holds(linked)).any():
            return Verdict(blocks[holds.argmax()])
        if number == 0 and totals[0] - _CLEAN_MARGIN > max([bits * math.log(2), *totals[1:]]) and not len(link):
            return Verdict(fault=check.mismatch(linked[0]))
    return Verdict()


def agreement(first: NDArray[np.float32], second: NDArray[np.float32]) -> float:
    """The log-likelihood ratio that two receptions' metrics are of the same symbols, and not of unrelated ones."""
    both = np.log(np.exp(first + second, dtype=np.float64).mean(1))
    return float(np.sum(both - np.log(np.exp(first, dtype=np.float64).mean(1) * np.exp(second).mean(1))))


def check_evidence(metrics: NDArray[np.float32], bits: Bits) -> float:
    """How far a reception favours the symbols that carry this block's check, in nats.

    Two lines that start alike share most of their symbols, but not these.
    """
    symbols = np.arange(-(CHECK_BITS // BITS_PER_SYMBOL), len(TAPS) - 1)
    return float(metrics[symbols, encode(bits)[symbols]].sum())
