"""From a candidate to its block's cells: fine timing and frequency, and a matched filter for each tone."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from semcom.radio.tones.conditioning import RATE
from semcom.radio.tones.frame import MIDDLE_TONE, layout
from semcom.radio.tones.search import Candidate
from semcom.radio.tones.trellis import TONES

_STEPS = (0.12, 0.06, 0.03)
"""Of the hill climb, in symbols for the timing. The frequency's steps are half as large again, in tones."""
_MAX_MOVES = 5
_DRIFT_COST = 8.0
"""In nats. A drift in frequency is believed only if it explains this much more."""


class Alignment(NamedTuple):
    """A block's place, against its candidate's."""

    delay: float = 0.0
    """In symbols."""
    shift: float = 0.0
    """In tones."""
    drift: float = 0.0
    """The change of frequency from the block's middle to its end, in tones."""


def cells(samples: NDArray[np.complex64], candidate: Candidate, at: Alignment) -> NDArray[np.complex64]:
    """Each tone's matched filter in each slot, (slots, 101). The phase runs on from slot to slot.

    `samples` begins one symbol before the candidate and ends one after it.
    """
    period, slots = candidate.period, candidate.shape.symbols
    first = period + int(np.clip(round(at.delay * period), -period, period))
    block = samples[first : first + slots * period].reshape(slots, period)
    # The oscillator's frequency is held within a slot, so that it is a phase for each slot times a short ramp.
    tones = candidate.offset_hz * period / RATE + at.shift + at.drift * np.linspace(-1, 1, slots)
    cycles = (np.cumsum(tones) - tones)[:, None] % 1 + tones[:, None] * (np.arange(period) / period)
    radians = (2 * np.pi * cycles).astype(np.float32)
    oscillator = np.empty(block.shape, np.complex64)
    oscillator.real, oscillator.imag = np.cos(radians), -np.sin(radians)
    spectra = fft.fft(block * oscillator)
    numbers = np.arange(TONES) - MIDDLE_TONE
    return spectra[:, -numbers].conj() if candidate.inverted else spectra[:, numbers]


def aligned(samples: NDArray[np.complex64], candidate: Candidate) -> Alignment:
    """Climb from the search's coarse grid to where the block's energy is most concentrated in single tones."""
    places = layout(candidate.shape)

    def score(at: Alignment) -> float:
        powers = np.abs(cells(samples, candidate, at)) ** 2
        ratios = 0.75 * powers / (powers.mean(1, keepdims=True) + 1e-20)  # Of a Rayleigh tone with an Es/N0 of 3.
        any_tone = np.log(np.exp(ratios).sum(1))
        return float(any_tone[places.coded_slots].sum() + ratios[places.pilots].sum()) - _DRIFT_COST * (at.drift != 0)

    best = Alignment()
    best_score = score(best)
    for step in _STEPS:
        for move in np.diag([step, 1.5 * step, 3 * step])[: 3 if step > _STEPS[-1] else 2]:
            for sign in (1, -1):
                origin = best
                for _ in range(_MAX_MOVES):
                    trial = Alignment(*(best + sign * move))
                    if (trial_score := score(trial)) <= best_score:
                        break
                    best, best_score = trial, trial_score
                if best != origin:
                    break
    return best
