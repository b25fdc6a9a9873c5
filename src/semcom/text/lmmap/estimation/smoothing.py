"""Fitting a smooth path of gains to the symbols that a reading has decided.

Given the symbols, slot t measures its gain as correlation_t / sent_t, with an error of variance N / sent_t. The gain is
modelled as a Gaussian process of power P, turned by a carrier offset ω:

    g_t = exp(j ω τ_t) f(τ_t),    E[f(τ) conj(f(τ'))] = P exp(-(τ - τ')² / 2 T²),

where τ is the time in symbols and T the coherence time. Whiten the measurements, u_t = exp(-j ω τ_t) correlation_t /
sqrt(sent_t), and let sqrt(sent) K sqrt(sent) = V Λ V' for the kernel K. In that basis the parts p = V' u are
independent, with the SNRs ρ = P Λ / N, and (Rasmussen and Williams 2006, section 2.2)

    posterior mean            f = V (ρ / (1 + ρ) × p) / sqrt(sent)
    log marginal likelihood   Σ ρ / (1 + ρ) |p|² / N - Σ log(1 + ρ),  against noise alone.

T and ω are those with the highest marginal likelihood.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from semcom.text.lmmap import tuning
from semcom.text.lmmap.decoding.decision import Decision
from semcom.text.lmmap.estimation.segment import Segment
from semcom.text.lmmap.estimation.statistics import ChannelEstimate, SufficientStatistics


class GainPath(NamedTuple):
    """A gain for each slot, along which a segment can be read."""

    gains: NDArray[np.complex128]
    """(receptions, 1 + slots). The first is that of the pilots, or of what came before."""
    start: ChannelEstimate
    """Of what the gains leave: a fade of about 1, and the noise."""
    cost: float
    """The log of the Occam factor, beyond a constant gain's: what must be taken off the evidence at these gains."""


def slot_statistics(segment: Segment, reading: Decision) -> tuple[NDArray[np.float64], SufficientStatistics]:
    """The middle of `segment.before` and of each slot, in symbols, and their sums, (receptions, 1 + slots)."""
    before, (codewords, energies) = segment.before, reading.symbols
    correlation = np.column_stack([before.correlation, (segment.folded * codewords.conj()).sum(2)])
    received, sent = np.column_stack([before.received, segment.received]), np.append(before.sent.mean(), energies)
    times = np.append(-before.symbols / 2, np.cumsum(segment.slots) - segment.slots / 2)
    return times, SufficientStatistics(correlation, received, sent, before.symbols + int(segment.slots.sum()))


def slot_weights(segment: Segment, reading: Decision) -> NDArray[np.float64]:
    """For each slot 1, or less if its codeword fits far worse than the others do, even at a gain of its own.

    Such a token is likely wrong, and was chosen to suit the path. At full weight it would hold the path where it is.
    """
    _, sums = slot_statistics(segment, reading)
    residuals = (sums.received - np.abs(sums.correlation) ** 2 / sums.sent).sum(0)[1:]
    residuals /= np.maximum(segment.slots - 1, 1)
    limit = tuning.OUTLIER_RESIDUAL * max(float(np.median(residuals)), tuning.MIN_NOISE)
    return (limit / np.maximum(residuals, limit)) ** tuning.OUTLIER_EXPONENT


def trend(segment: Segment, reading: Decision) -> float:
    """The nats that a linear and a quadratic term in the gain would add. If it is constant, 1 each on average."""
    times, (correlation, _, sent, _) = slot_statistics(segment, reading)
    # Gram-Schmidt, with the slots' energies as weights, makes the two terms orthogonal to a constant and each other.
    slope = times - sent @ times / sent.sum()
    squares = slope * slope
    bend = squares - sent @ squares / sent.sum() - slope * (sent @ (squares * slope) / (sent @ squares))
    gained = sum(np.abs(correlation @ shape) ** 2 / (sent @ (shape * shape) + 1e-9) for shape in (slope, bend))
    return float((gained / reading.statistics.estimate().noise).sum())


def smooth(segment: Segment, reading: Decision) -> GainPath:
    """The posterior mean of each reception's gain, by the equations above."""
    times, sums = slot_statistics(segment, reading)
    weights = np.append(1, slot_weights(segment, reading))
    root = np.sqrt(weights * sums.sent)
    kernels = np.exp(-0.5 * ((times[:, None] - times) / np.array(tuning.COHERENCE_SYMBOLS)[:, None, None]) ** 2)
    eigenvalues, bases = np.linalg.eigh(root[:, None] * kernels * root)  # One for each coherence time.
    eigenvalues, noises = eigenvalues.clip(0), reading.statistics.estimate().noise
    gains, cost = np.empty_like(sums.correlation), 0.0
    for r, (correlation, noise) in enumerate(zip(weights * sums.correlation, noises, strict=True)):
        power = max(float((np.abs(correlation / root) ** 2).sum() / (root @ root)), tuning.MIN_NOISE)
        carriers = np.exp(1j * np.outer([0, _carrier_offset(times, correlation)], times))  # Without and with it.
        parts = np.einsum("ft,stk->fsk", correlation * carriers.conj() / root, bases)  # (carriers, coherences, parts)
        snrs = power * eigenvalues / noise
        wiener = snrs / (1 + snrs)
        evidence = (wiener * np.abs(parts) ** 2).sum(2) / noise - np.log1p(snrs).sum(1)
        evidence[1] -= tuning.OFFSET_NATS
        offset, coherence = np.unravel_index(evidence.argmax(), evidence.shape)
        part, kept = parts[offset, coherence], wiener[coherence]
        gains[r] = bases[coherence] @ (kept * part) / root * carriers[offset]
        # The marginal likelihood is the likelihood at the mean, less the mean's prior cost and the log determinant.
        # For a constant gain those two are about 1 and the first kernel's determinant.
        of_path = (kept * (1 - kept) * np.abs(part) ** 2).sum() / noise + np.log1p(snrs[coherence]).sum()
        cost += of_path + offset * tuning.OFFSET_NATS - (1 + np.log1p(snrs[0]).sum())
    gains[gains == 0] = tuning.MIN_NOISE  # They are divided by later.
    noises = np.maximum(sums.residual(gains).sum(1) / sums.symbols, tuning.MIN_NOISE)
    return GainPath(gains, ChannelEstimate(np.ones(len(gains), complex), noises), cost)


def _carrier_offset(times: NDArray[np.float64], correlation: NDArray[np.complex128]) -> float:
    """ω in radians a symbol: the periodogram's peak, within a cycle over the segment of the mean phase step."""
    rough = np.angle(np.vdot(correlation[:-1], correlation[1:])) / np.diff(times).mean()
    offsets = rough + np.linspace(-6, 6, 49) / (times[-1] - times[0])
    return float(offsets[np.abs(np.exp(-1j * np.outer(offsets, times)) @ correlation).argmax()])
