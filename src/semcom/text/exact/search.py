"""The search for a block: short lists first, and a long one only where those fail."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from semcom.link.bits import Bits
from semcom.text.exact import blind
from semcom.text.exact.blind import Gains, Samples
from semcom.text.exact.layout import bit_placement
from semcom.text.exact.list_decoding import list_decode
from semcom.text.exact.polar import PolarCode, blocks_of

# The sizes of the lists, and how many of a short list's best are offered. The bound on wrong lines ends most searches
# a few hundred candidates deep, so a longer last list adds little.
_FIRST_LIST, _SHORT_LIST, _LONG_LIST = 4, 32, 1024
_OFFERED = 3
_MAX_LIST_BITS = 1 << 25  # Bounds the memory of a long list of long words.
_MIN_COHERENCE = 0.15  # Below this, at about 2 dB, the fourth power does not give the phase.
_NATS_PER_GAIN = 2.0  # What a moving gain must explain for each of its free values. Fitting noise explains 1.


class Listing(NamedTuple):
    """The outcome of one list decoding."""

    blocks: Bits
    """(candidates, bits), likeliest first."""
    misfit: float
    """The best codeword's negative log-likelihood in nats, less that of noise alone."""
    flipped: int
    """In how many bits that codeword differs from the signs that were received."""


def decode(code: PolarCode, y: Samples, gains: Gains, size: int, keep: int | None = None) -> Listing:
    """The `keep` codewords x, of a list of `size`, with the least |y - g x|² under any of the hypotheses g."""
    order, signs = bit_placement(len(code.free))
    soft = ((y * gains.conj()).view(float)[:, order] * signs).astype(np.float32)
    # |y - g x|² = |y|² + |g|² - √2 Σ ±soft, so a bit against its sign costs 2√2 |soft|. That is the decoder's unit.
    energies = np.mean(gains.real**2 + gains.imag**2, 1) * len(y)
    start_costs = (energies / 8**0.5 - np.abs(soft).sum(1) / 2).astype(np.float32)
    words, costs, hypotheses = list_decode(code, soft.T.copy(), start_costs, max(size, len(gains)))
    best = np.argsort(costs, kind="stable")[:keep]
    agreement = np.where(words[:, best[0]], -1, 1) * soft[hypotheses[best[0]]]
    explained = agreement.sum() ** 2 / (2 * energies[hypotheses[best[0]]] * len(y) + 1e-30)
    misfit = len(y) * np.log(max(1 - explained, 1e-6))
    return Listing(blocks_of(code, words.take(best, 1)), float(misfit), int((agreement <= 0).sum()))


def candidates(code: PolarCode, receptions: Samples, true_gains: Gains | None, effort: float) -> Iterator[Listing]:
    """Ever more candidates for the block in `receptions`, (receptions, symbols). The caller stops at the right one."""
    tried: list[tuple[float, Samples, Gains]] = []
    for y, gains, size, freedom in _attempts(receptions, true_gains):
        yield (listing := decode(code, y, gains, size, _OFFERED))
        if size > _FIRST_LIST:
            tried.append((listing.misfit + _NATS_PER_GAIN * freedom, y, gains))
    if tried:
        _, y, gains = min(tried, key=lambda attempt: attempt[0])
        yield decode(code, y, gains, min(round(_LONG_LIST * effort), _MAX_LIST_BITS // len(code.free)))


def _attempts(receptions: Samples, true_gains: Gains | None) -> Iterator[tuple[Samples, Gains, int, float]]:
    """Samples, hypotheses and a list size for each short search, and how many values the hypotheses were free in."""
    if true_gains is not None:
        strength = np.linalg.norm(true_gains, axis=0) + 1e-30
        y = (receptions * true_gains.conj()).sum(0) / strength  # Maximal-ratio combining.
        if level := np.linalg.norm(y) / np.sqrt(len(y)):
            yield y / level, (strength[None] / strength.max()).astype(np.complex128), _SHORT_LIST, 0
        return
    for y in blind.combinations(receptions):
        if blind.coherence(y) > _MIN_COHERENCE:
            yield y, blind.likeliest_phases(y), _FIRST_LIST, 0
        yield y, blind.PHASE_GRID, _SHORT_LIST, 0
        for width in blind.TRACKING_WIDTHS:
            yield y, blind.tracked_gains(y, width), _SHORT_LIST, 2 + len(y) / (2.5 * width)
