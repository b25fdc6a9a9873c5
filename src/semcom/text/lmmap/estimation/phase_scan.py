"""A first path for a phase that wanders or turns, found before any token is decided.

The phase is a hidden Markov chain on a grid. Only the direction u of each slot's samples is observed, so the gain's
magnitude does not matter. Around its codeword c, that direction follows about a von Mises-Fisher law:

    p(u | c, phase) / p(u | noise) = exp(κ Re(exp(-j phase) <c, u> / |c|)) / E exp(κ cosine),
    κ = 2 width sqrt(snr (1 + snr)),

and tokens are summed out by their frequencies.
"""

from functools import cache, lru_cache

import numpy as np
from numpy.typing import NDArray

from semcom.compiled import compiled
from semcom.text.lmmap import tuning
from semcom.text.lmmap.code.codebook import Codebook
from semcom.text.lmmap.estimation.segment import Segment

_BLOCK = 512  # Tokens whose codewords stay in the cache while every slot is tried.
_NO_TOKEN = -99  # The log share, and the score, of a place on the shortlist that is still empty.


class PhaseScan:
    """Looks for a moving phase in one reception.

    Args:
        frequency: Each token's share of running text, (vocabulary,).
        codebook: The tokens' codewords.
    """

    def __init__(self, frequency: NDArray[np.float32], codebook: Codebook) -> None:
        self._codebook, self._log_shares = codebook, np.log(frequency / frequency.sum())

    def __call__(self, segment: Segment) -> tuple[NDArray[np.complex128], float] | None:
        """Each slot's phase as a unit phasor, (slots,), and a rough SNR. None if the phase seems to hold still."""
        width, phasors = min(int(segment.slots[-1]), self._codebook.width), _phasors()
        samples = segment.folded[0, :, :width]
        directions = samples / np.linalg.norm(samples, axis=1, keepdims=True).clip(1e-20)
        inverse_energy = np.float32(1) / self._codebook.energy(width)
        cosines, log_shares = _shortlist(
            directions, self._codebook.reals, inverse_energy, self._log_shares, 2.0 * width, tuning.SCAN_TOKENS
        )
        aligned = (cosines[:, None] * phasors.conj().astype(np.complex64)[:, None]).real  # (slots, phases, tokens)
        steps, found = _transitions(float(segment.slots.mean())), []
        for snr in tuning.SCAN_SNRS:
            kappa = 2 * width * np.sqrt(snr * (1 + snr))
            exponents = np.float32(kappa) * aligned + (log_shares[:, None] - np.float32(_log_mean(width, kappa)))
            found.append(_forward_backward(np.exp(exponents).sum(2, float) + tuning.SCAN_OTHER_TOKENS, steps))
        evidence = np.array([each for each, _ in found])  # (SNRs, models), against noise. The first model is still.
        level, model = np.unravel_index(evidence.argmax(), evidence.shape)
        if evidence[level, model] < max(evidence[:, 0].max(), 0) + tuning.SCAN_MOVING_NATS:
            return None
        return np.exp(1j * np.angle(found[level][1][model] @ phasors)), tuning.SCAN_SNRS[level]


def _phasors() -> NDArray[np.complex128]:
    return np.exp(2j * np.pi * np.arange(tuning.SCAN_PHASES) / tuning.SCAN_PHASES)


@cache
def _log_mean(width: int, kappa: float) -> float:
    """log E exp(kappa × cosine), over directions drawn evenly from those of `width` complex symbols."""
    angles = (np.arange(512) + 0.5) * np.pi / 512
    density = (2 * width - 2) * np.log(np.sin(angles))
    return float(np.logaddexp.reduce(density + kappa * np.cos(angles)) - np.logaddexp.reduce(density))


@lru_cache(128)
def _transitions(symbols: float) -> NDArray[np.float64]:
    """(models, from, to): how the phase moves over a slot of this many symbols."""
    offsets, variances = np.array(tuning.SCAN_MODELS).T[:, :, None, None]
    moves = np.angle(_phasors() * _phasors()[:, None].conj() * np.exp(-2j * np.pi * symbols * offsets))
    steps = np.exp(-0.5 * moves**2 / (symbols * variances + 1e-9))
    return steps / steps.sum(2, keepdims=True)


@compiled(fastmath=True)
def _shortlist(
    directions: NDArray[np.complex64],
    reals: NDArray[np.float32],
    inverse_energy: NDArray[np.float32],
    log_shares: NDArray[np.float32],
    weight: float,
    count: int,
) -> tuple[NDArray[np.complex64], NDArray[np.float32]]:
    """For each slot, the tokens with the highest log share + weight × |cosine|², which fit best at any phase.

    Returns their complex cosines with the slot's direction, and their log shares, both (slots, count).
    """
    cosines = np.zeros((len(directions), count), np.complex64)
    shares, scores = np.full(cosines.shape, _NO_TOKEN, np.float32), np.full(cosines.shape, _NO_TOKEN, np.float32)
    worst = np.zeros(len(directions), np.int64)  # The place on each shortlist that the next token takes.
    real, imaginary, score = np.empty(_BLOCK, np.float32), np.empty(_BLOCK, np.float32), np.empty(_BLOCK, np.float32)
    for start in range(0, len(log_shares), _BLOCK):
        share, inverse = log_shares[start : start + _BLOCK], inverse_energy[start : start + _BLOCK]
        for t in range(len(directions)):
            for v in range(len(share)):
                real[v] = imaginary[v] = 0
            for j in range(directions.shape[1]):
                a, b = directions[t, j].real, directions[t, j].imag
                i, q = reals[2 * j, start : start + _BLOCK], reals[2 * j + 1, start : start + _BLOCK]
                for v in range(len(share)):
                    real[v] += a * i[v] + b * q[v]
                    imaginary[v] += b * i[v] - a * q[v]
            bar, above = scores[t, worst[t]], np.int32(0)
            for v in range(len(share)):
                score[v] = share[v] + np.float32(weight) * (real[v] ** 2 + imaginary[v] ** 2) * inverse[v]
                above |= score[v] > bar
            for v in range(len(share) if above else 0):
                if score[v] > bar:
                    k = worst[t]
                    scores[t, k], shares[t, k] = score[v], share[v]
                    cosines[t, k] = complex(real[v], imaginary[v]) * np.sqrt(inverse[v])
                    for other in range(count):
                        k = other if scores[t, other] < scores[t, k] else k
                    worst[t], bar = k, scores[t, k]
    return cosines, shares


@compiled(fastmath=True, error_model="numpy")
def _forward_backward(
    likelihoods: NDArray[np.float64], steps: NDArray[np.float64]
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Each model's log evidence, and its unnormalised posterior of the phases, (models, slots, phases)."""
    length, phases = likelihoods.shape
    evidence, posterior = np.zeros(len(steps)), np.empty((len(steps), length, phases))
    message, totals = np.empty(phases), np.empty(length)
    for m in range(len(steps)):
        step, alpha = steps[m], posterior[m]
        for t in range(length):
            for j in range(phases):
                message[j] = 0 if t else 1 / phases
            for i in range(phases if t else 0):
                for j in range(phases):
                    message[j] += alpha[t - 1, i] * step[i, j]
            totals[t] = 0
            for j in range(phases):
                totals[t] += message[j] * likelihoods[t, j]
            for j in range(phases):
                alpha[t, j] = message[j] * likelihoods[t, j] / totals[t]
            evidence[m] += np.log(totals[t])
        beta = np.ones(phases)
        for t in range(length - 1, 0, -1):
            for j in range(phases):
                message[j] = beta[j] * likelihoods[t, j] / totals[t]
            for i in range(phases):
                onward = 0.0
                for j in range(phases):
                    onward += step[i, j] * message[j]
                beta[i] = onward
                alpha[t - 1, i] *= onward
    return evidence, posterior
