"""Reading one block: its soft symbols, whether it is surely there, and the codeword that passes the check."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from semcom.link.bits import Bits, Check
from semcom.radio.tones.demodulation import Alignment, aligned, cells
from semcom.radio.tones.frame import CHECK_BITS, Shape, block_tones, layout
from semcom.radio.tones.likelihoods import (
    HIGHEST_SNR,
    Model,
    crowded_model,
    energy_models,
    model_of,
    normalised,
    search_likelihoods,
    signal_to_noise,
)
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
_CHECK_MARGIN = 3.0
"""In nats. A faint reception gives its own check about 16, and another line's about -12."""
_MODEL_REACH = 10.0
"""In nats. A third model is tried too if its fit is this close to the first's."""
_CROWDED_ENERGY = 6.0
"""The second largest energy in a slot is about 5 if there is one signal, and above this if there are two."""

SURE_PILOT_EVIDENCE = 28.0
"""In nats. Whatever is heard, chance gives so much less than once in two days: 7 million tests a second,
each with a probability below e^-28."""
_FAINT_PILOT_EVIDENCE, _SURE_EVIDENCE = 8.0, 30.0
"""In nats: of the pilots, and of pilots and energy together, for a fainter block in plain noise."""
_OFF_GRID_WEIGHT = 3.0
"""Energy evidence half a symbol and half a tone away counts this many times against. A faint block has none there,
but speech and music have about as much as on the grid."""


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
    energies = np.abs(matched) ** 2
    snr = signal_to_noise(energies)
    scale = min(1.0, HIGHEST_SNR / snr)
    first, second, _ = sorted(energy_models(scale * energies, scale * snr), key=lambda model: -model.fit)

    def models() -> Iterator[Model]:
        """Each costs more, or helps more seldom, than the one before."""
        yield first
        tracked = tracked_models(math.sqrt(scale) * matched, first, places, scale * snr, candidate.mode)
        tracked.sort(key=lambda model: -model.fit)
        yield tracked[0]
        if (runner_up := max(second, tracked[1], key=lambda model: model.fit)).fit > first.fit - _MODEL_REACH:
            yield runner_up
        if np.partition(energies, -2, 1)[:, -2].mean() > _CROWDED_ENERGY:
            # The other signal may have drawn the alignment to itself, so the search's is used.
            coarse = np.abs(normalised(cells(samples, candidate, Alignment()))) ** 2
            yield crowded_model(coarse, float(np.median(coarse[places.pilots])))

    places, verdict = layout(candidate.shape), Verdict()
    if link is not None:
        verdicts = (decode_block(_in_code_order(model, candidate.shape), check, link) for model in models())
        verdict = next((each for each in verdicts if each.whole), verdict)
    if verdict.bits is not None:
        snr = max(float(energies[np.arange(len(energies)), block_tones(verdict.bits, candidate.shape)].mean()) - 1, 0.1)
    found = candidate._replace(
        start=candidate.start + round(alignment.delay * candidate.period),
        offset_hz=candidate.offset_hz + alignment.shift * candidate.mode.baud,
    )
    sure = verdict.whole or _surely_sent(samples, candidate, alignment)
    # A model that follows the phase is now and then sure of a wrong one, so it is not kept for combining.
    return Block(found, _in_code_order(first, candidate.shape), verdict, snr, sure)


def _surely_sent(samples: NDArray[np.complex64], candidate: Candidate, at: Alignment) -> bool:
    """Clear pilots show that a block was sent. So do fainter ones, if there is no energy between its grid's points."""
    if not _FAINT_PILOT_EVIDENCE <= candidate.pilot_evidence < SURE_PILOT_EVIDENCE:
        return candidate.pilot_evidence >= SURE_PILOT_EVIDENCE
    on_grid, off_grid = (
        model_of(search_likelihoods(np.abs(cells(samples, candidate, place)) ** 2, 1)).fit
        for place in (at, at._replace(delay=at.delay + 0.5, shift=at.shift + 0.5))
    )
    return bool(candidate.pilot_evidence + on_grid - _OFF_GRID_WEIGHT * max(off_grid, 0) >= _SURE_EVIDENCE)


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


def bears_out(metrics: NDArray[np.float32], bits: Bits) -> bool:
    """Whether one reception is itself of the block that a sum of receptions gave, and not of noise or another line.

    Two lines that start alike share most of their symbols, but not those that carry the check.
    """
    evidence = metrics[np.arange(len(metrics)), encode(bits)]
    of_check = evidence[np.arange(-(CHECK_BITS // BITS_PER_SYMBOL), len(TAPS) - 1)]
    return bool(evidence.sum() > _LEAST_MARGIN and of_check.sum() > _CHECK_MARGIN)
