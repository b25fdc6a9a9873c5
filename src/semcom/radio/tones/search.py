"""Finding blocks: a running test of every start, frequency and shape against a spectrogram."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from semcom.compiled import compiled
from semcom.radio.tones.conditioning import PASSBAND_HZ, RATE
from semcom.radio.tones.frame import FULL_SYMBOLS, MIDDLE_TONE, NARROW, PILOTS, SHAPES, WIDE, Mode, Shape, layout
from semcom.radio.tones.likelihoods import PILOT_MISS, search_likelihoods
from semcom.radio.tones.trellis import TONES

MAX_OFFSET_HZ = {WIDE: 300, NARROW: 1100}
"""How far from the nominal carrier each mode is looked for, either way."""
_FRAMES_PER_SYMBOL, _BINS_PER_TONE = 5, 3
"""The grid. A block that falls between its points loses 0.6 dB on average, here but not in decoding."""
_LEAST_PILOT_EVIDENCE, _STRONG_PILOT_EVIDENCE = 3.5, 9.0
"""In nats: what any candidate needs, and how much more if its energy evidence reaches one nat a slot, or 120."""
_LEAST_EVIDENCE = 3.0
"""In nats, of pilots and energy together, above the logarithm of the starts and frequencies tested in a second.
Noise passes it every few seconds, which costs only a failed trial."""
_MIRRORED_HANDICAP = 2.0
"""In nats: a mirrored spectrum is taken to be the less likely."""
_NATS = 0.25
"""The spectrogram's unit. It is held in bytes, so that it fits the processor's cache."""
_KEPT = 8
"""The most candidates that one chunk yields."""


class Candidate(NamedTuple):
    """Where a block may be, and the evidence that it is there, as natural logarithms of likelihood ratios."""

    mode: Mode
    shape: Shape
    start: int
    """In samples of the receiver's baseband."""
    offset_hz: float
    inverted: bool
    pilot_evidence: float
    """That the pilots' tones were sent, and not any others. Whatever else is heard, it passes `x` at most once in
    `exp(x)` tries."""
    energy_evidence: float
    """That each slot holds some tone, and not just noise. Any other signal raises it too."""

    @property
    def period(self) -> int:
        """A symbol's samples."""
        return RATE // self.mode.baud

    @property
    def end(self) -> int:
        """The sample after its last."""
        return self.start + self.shape.symbols * self.period

    @property
    def merit(self) -> float:
        """Ranks candidates that overlap."""
        return _merit(self.pilot_evidence, self.energy_evidence)

    def shares_band(self, other: Candidate) -> bool:
        """Whether their tones overlap in frequency."""
        return abs(self.offset_hz - other.offset_hz) < MIDDLE_TONE * (self.mode.baud + other.mode.baud)

    def overlaps(self, other: Candidate) -> bool:
        """Whether they share frequencies for more than two symbols."""
        shared = min(self.end, other.end) - max(self.start, other.start)
        return shared > 2 * max(self.period, other.period) and self.shares_band(other)

    def repeats(self, other: Candidate, symbols: float) -> bool:
        """Whether both are the same block, seen at most this many symbols apart, and as many tones up to 3."""
        return (
            (self.mode, self.shape, self.inverted) == (other.mode, other.shape, other.inverted)
            and abs(self.start - other.start) <= symbols * self.period
            and abs(self.offset_hz - other.offset_hz) <= min(symbols, 3) * self.mode.baud
        )


class Search:
    """Searches one stream for one mode. It holds the spectrogram of one block's length, in a ring."""

    def __init__(self, mode: Mode) -> None:
        self._mode, self._period = mode, RATE // mode.baud
        self._hop = self._period // _FRAMES_PER_SYMBOL
        self._reach = MAX_OFFSET_HZ[mode] * _BINS_PER_TONE // mode.baud
        side = self._reach + MIDDLE_TONE * _BINS_PER_TONE
        assert side * mode.baud <= PASSBAND_HZ * _BINS_PER_TONE
        self._bins = np.arange(-side, side + 1)
        rows = (FULL_SYMBOLS + PILOTS + 1) * _FRAMES_PER_SYMBOL
        self._tones = np.zeros((rows, len(self._bins)), np.int8)
        self._totals = np.zeros((rows, 2 * self._reach + 1))
        self._held = np.zeros(self._period - self._hop, np.complex64)
        self._frames = 0
        self._least = _LEAST_EVIDENCE + np.log(self._totals.shape[1] * _FRAMES_PER_SYMBOL * mode.baud)
        # Each shape is a pattern of pilots, and so is its mirror image.
        places = [layout(shape) for shape in SHAPES]
        tones = np.array([place.pilots[1] for place in places])
        self._lengths = np.tile([shape.symbols for shape in SHAPES], 2)
        self._pilot_slots = np.tile([place.pilot_slots for place in places], (2, 1))
        self._pilot_bins = np.vstack([tones, TONES - 1 - tones]) * _BINS_PER_TONE

    def feed(self, samples: NDArray[np.complex64]) -> list[Candidate]:
        """Take a chunk of conditioned samples, and return the best candidates that end in it."""
        samples = np.concatenate([self._held, samples])
        self._held = samples[len(samples) - len(self._held) :]
        frames = np.lib.stride_tricks.sliding_window_view(samples, self._period)[:: self._hop]
        spectra = fft.fft(frames, _BINS_PER_TONE * self._period)[:, self._bins]
        likelihoods = search_likelihoods(spectra.real**2 + spectra.imag**2, _BINS_PER_TONE)
        hits = _scan(
            np.rint(likelihoods / _NATS).astype(np.int8),
            self._frames,
            self._least,
            self._tones,
            self._totals,
            self._lengths,
            self._pilot_slots,
            self._pilot_bins,
        )
        self._frames += len(frames)
        found: list[Candidate] = []
        for _, frame, pattern, place, pilots, energy in sorted(hits, reverse=True)[: 20 * _KEPT]:
            inverted, index = divmod(pattern, len(SHAPES))
            start = (frame + 1) * self._hop - SHAPES[index].symbols * self._period
            offset_hz = (place - self._reach) * self._mode.baud / _BINS_PER_TONE
            candidate = Candidate(self._mode, SHAPES[index], start, offset_hz, bool(inverted), pilots, energy)
            if not any(candidate.repeats(better, 0.9) for better in found):
                found.append(candidate)
            if len(found) == _KEPT:
                break
        return found


@compiled()
def _merit(pilot_evidence: float, energy_evidence: float) -> float:
    """Energy counts for 20 nats at most. Otherwise a long candidate over two strong blocks would beat either."""
    return pilot_evidence + 20 * np.tanh(energy_evidence / 30)


@compiled(fastmath=True)
def _scan(
    likelihoods: NDArray[np.int8],
    first_frame: int,
    least_evidence: float,
    tones: NDArray[np.int8],
    totals: NDArray[np.float64],
    lengths: NDArray[np.int64],
    pilot_slots: NDArray[np.int64],
    pilot_bins: NDArray[np.int64],
) -> list[tuple[float, int, int, int, float, float]]:
    """Put new frames into the rings, and test each pattern at each frequency as a block that ends with that frame.

    `tones` holds each cell's log-likelihood ratio. `totals` holds, for each frequency of the lowest tone, the energy
    evidence of a frame and of all that came whole symbols before it. Returns, for each hit: its merit, frame, pattern
    and frequency, and both kinds of evidence.
    """
    rows, places = totals.shape
    span = TONES * _BINS_PER_TONE
    hits, pilot_rows = [], np.empty(PILOTS, np.int64)
    sums, running = np.empty(places, np.int16), np.zeros(tones.shape[1] + _BINS_PER_TONE)
    ratios = np.exp(_NATS * np.arange(-128, 128))
    for number in range(len(likelihoods)):
        frame = first_frame + number
        now, before = frame % rows, (frame - _FRAMES_PER_SYMBOL) % rows
        tones[now] = likelihoods[number]
        for cell in range(tones.shape[1]):
            running[cell + _BINS_PER_TONE] = running[cell] + ratios[tones[now, cell] + 128]
        for place in range(places):
            totals[now, place] = totals[before, place] + np.log((running[place + span] - running[place]) / TONES)
        for pattern in range(len(lengths)):
            handicap = _MIRRORED_HANDICAP * (2 * pattern >= len(lengths))
            sums[:] = 0
            for pilot in range(PILOTS):
                pilot_rows[pilot] = (
                    frame - (lengths[pattern] - 1 - pilot_slots[pattern, pilot]) * _FRAMES_PER_SYMBOL
                ) % rows
                cells = tones[pilot_rows[pilot], pilot_bins[pattern, pilot] :]
                for place in range(places):
                    sums[place] += cells[place]
            enough = np.int16((_LEAST_PILOT_EVIDENCE + 1.5 + handicap) / _NATS)  # A cheap test that nearly all fail.
            if _largest(sums) < enough:
                continue
            opening = (frame - lengths[pattern] * _FRAMES_PER_SYMBOL) % rows
            for place in range(places):
                if sums[place] < enough:
                    continue
                pilots, energy = -handicap, totals[now, place] - totals[opening, place]
                for pilot in range(PILOTS):
                    row = pilot_rows[pilot]
                    any_tone = totals[row, place] - totals[row - _FRAMES_PER_SYMBOL, place]
                    ratio = np.exp(_NATS * tones[row, place + pilot_bins[pattern, pilot]] - any_tone)
                    pilots += np.log(PILOT_MISS + (1 - PILOT_MISS) * ratio)
                # Pilots are as strong as the slots around them, so where there is much energy they must be clear.
                least = _LEAST_PILOT_EVIDENCE + _STRONG_PILOT_EVIDENCE * min(
                    max(energy / min(lengths[pattern], 120), 0.0), 1.0
                )
                if pilots >= least and pilots + energy >= least_evidence:
                    hits.append((_merit(pilots, energy), frame, pattern, place, pilots, energy))
    return hits


@compiled()
def _largest(values: NDArray[np.int16]) -> np.int16:
    """Unlike `values.max()`, this loop is compiled to vector instructions."""
    top = values[0]
    for place in range(len(values)):
        top = max(top, values[place])
    return top
