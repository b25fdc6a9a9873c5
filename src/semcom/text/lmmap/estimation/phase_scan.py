"""A first path for a phase that wanders or turns, found from each slot's direction alone."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from semcom.compiled import compiled
from semcom.text.lmmap.code.codebook import Codebook
from semcom.text.lmmap.estimation.statistics import Segment

_PHASES = np.exp(2j * np.pi * np.arange(24) / 24)
_SNRS = (0.8, 3.0)
_SHORTLIST = 24
_OTHER_TOKENS = 0.1  # The likelihood that a slot keeps at every phase, against that of noise.
# A model is a steady turn, in cycles a symbol, and the phase's variance a symbol. The first holds still.
_MODELS = np.array([(0, 0), (0, 0.0015), *((turn, 0.006) for turn in np.arange(-3, 4) * 0.0035)])
_MOVING_NATS = 3.0


class PhaseScan:
    def __init__(self, frequency: NDArray[np.float32], codebook: Codebook) -> None:
        self._codebook, self._log_shares = codebook, np.log(frequency / frequency.sum())

    def __call__(self, segment: Segment) -> tuple[NDArray[np.complex128], float] | None:
        """Each slot's phase as a turn, and a rough SNR. None if the phase seems to hold still."""
        folded, width = segment.folded[0], min(int(segment.slots[-1]), self._codebook.width)
        directions = folded[:, :width] / np.linalg.norm(folded[:, :width], axis=1, keepdims=True).clip(1e-20)
        cosines, log_shares = _shortlist(
            directions, self._codebook.reals, 1 / self._codebook.energy(width), self._log_shares, 2.0 * width
        )
        aligned = (cosines[:, None] * _PHASES.conj().astype(np.complex64)[:, None]).real  # (slots, phases, tokens)
        steps = _transitions(float(segment.slots.mean()))
        found = []
        for snr in _SNRS:  # A noisy codeword's direction follows about a von Mises-Fisher law.
            sharpness = 2 * width * np.sqrt(snr * (1 + snr))
            exponents = np.float32(sharpness) * aligned + (
                log_shares[:, None] - np.float32(_log_mean(width, sharpness))
            )
            found.append(_forward_backward(np.exp(exponents).sum(2, float) + _OTHER_TOKENS, steps))
        evidence = np.array([each for each, _ in found])
        level, model = np.unravel_index(evidence.argmax(), evidence.shape)
        if evidence[level, model] < max(evidence[:, 0].max(), 0) + _MOVING_NATS:
            return None
        return np.exp(1j * np.angle(found[level][1][model] @ _PHASES)), _SNRS[level]


@cache
def _log_mean(width: int, sharpness: float) -> float:
    """log E exp(sharpness × cosine), over directions drawn evenly from those of `width` complex symbols."""
    angles = (np.arange(512) + 0.5) * np.pi / 512
    density = (2 * width - 2) * np.log(np.sin(angles))
    return float(np.logaddexp.reduce(density + sharpness * np.cos(angles)) - np.logaddexp.reduce(density))


def _transitions(symbols: float) -> NDArray[np.float64]:
    """(models, from, to): how the phase moves over a slot of this many symbols."""
    moves = np.angle(_PHASES[None, :] * _PHASES[:, None].conj() * np.exp(-2j * np.pi * symbols * _MODELS[:, :1, None]))
    steps = np.exp(-0.5 * moves**2 / (symbols * _MODELS[:, 1:, None] + 1e-9))
    return steps / steps.sum(2, keepdims=True)


@compiled(fastmath=True)
def _shortlist(
    directions: NDArray[np.complex64],
    reals: NDArray[np.float32],
    inverse_energy: NDArray[np.floating],
    log_shares: NDArray[np.float32],
    weight: float,
) -> tuple[NDArray[np.complex64], NDArray[np.float32]]:
    """For each slot, the tokens that fit best at any phase: their complex cosines with it, and their log shares."""
    length, vocabulary = len(directions), len(log_shares)
    cosines, shares = np.zeros((length, _SHORTLIST), np.complex64), np.full((length, _SHORTLIST), -99, np.float32)
    real, imaginary, score = np.empty(vocabulary, np.float32), np.empty(vocabulary, np.float32), log_shares.copy()
    scores = np.empty(_SHORTLIST, np.float32)
    for t in range(length):
        for v in range(vocabulary):
            real[v] = imaginary[v] = 0
        for j in range(directions.shape[1]):
            a, b, i, q = directions[t, j].real, directions[t, j].imag, reals[2 * j], reals[2 * j + 1]
            for v in range(vocabulary):
                real[v] += a * i[v] + b * q[v]
                imaginary[v] += b * i[v] - a * q[v]
        for v in range(vocabulary):
            score[v] = log_shares[v] + np.float32(weight) * (real[v] ** 2 + imaginary[v] ** 2) * inverse_energy[v]
        for k in range(_SHORTLIST):
            scores[k] = -99
        worst, bar = 0, scores[0]
        for v in range(vocabulary):
            if score[v] > bar:
                scores[worst], shares[t, worst] = score[v], log_shares[v]
                cosines[t, worst] = complex(real[v], imaginary[v]) * np.sqrt(inverse_energy[v])
                for k in range(_SHORTLIST):
                    worst = k if scores[k] < scores[worst] else worst
                bar = scores[worst]
    return cosines, shares


def _forward_backward(
    likelihoods: NDArray[np.float64], steps: NDArray[np.float64]
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Each model's log evidence, and its weights on the phases, (models, slots, phases)."""
    weights = np.empty((len(steps), *likelihoods.shape))
    evidence, ahead = np.zeros(len(steps)), np.full((len(steps), 1, len(_PHASES)), 1 / len(_PHASES))
    for t, likelihood in enumerate(likelihoods):
        ahead *= likelihood
        total = ahead.sum(2, keepdims=True)
        evidence += np.log(total[:, 0, 0])
        weights[:, t] = (ahead / total)[:, 0]
        ahead = weights[:, t, None] @ steps
    behind = np.ones((len(steps), len(_PHASES), 1))
    for t in range(len(likelihoods) - 1, 0, -1):
        behind = steps @ (behind * likelihoods[t, :, None])
        behind /= behind.max(1, keepdims=True)
        weights[:, t - 1] *= behind[..., 0]
    return evidence, weights
