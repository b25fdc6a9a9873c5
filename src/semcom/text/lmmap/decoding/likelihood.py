"""Compiled loops from correlations with the codebook to likelihoods."""

import numpy as np
from numpy.typing import NDArray

from semcom.compiled import compiled
from semcom.text.lmmap.code.codebook import Codebook

_BLOCK = 2048  # Tokens whose codewords stay in the cache while every slot is tried.
_NEGLIGIBLE = -45.0  # Nats below the best token. No prior here makes up for so many.


@compiled(inline="always", fastmath=True)
def _exp(x: np.float32) -> np.float32:
    """exp(x) for x ≤ 0, within 1% down to -30, by products alone so that loops over it vectorise."""
    s = max(x, np.float32(_NEGLIGIBLE)) * np.float32(1 / 128)
    y = np.float32(1) + s * (np.float32(1) + s * (np.float32(1 / 2) + s * np.float32(1 / 6)))
    for _ in range(7):
        y *= y
    return y if x > np.float32(_NEGLIGIBLE) else np.float32(0)


@compiled(inline="always", fastmath=True)
def _largest(row: NDArray[np.float32]) -> np.float32:
    """max(row, 0). Floats of one sign order as their bits do, and only the integers' maximum vectorises."""
    bits, top = row.view(np.int32), np.zeros(1, np.int32)
    best = np.int32(0)
    for v in range(len(bits)):
        best = max(best, bits[v])
    top[0] = best
    return top.view(np.float32)[0]


def log_likelihoods(
    codebook: Codebook, matched: NDArray[np.complex64], slots: NDArray[np.int64], snrs: float | NDArray[np.float64]
) -> NDArray[np.float32]:
    """2 Re <codeword, matched> - snr × energy, (slots, vocabulary)."""
    table = np.empty((len(slots), len(codebook.codewords)), np.float32)
    longer, shorter = codebook.energy(slots[0]), codebook.energy(slots[-1])
    snrs = np.full(len(slots), snrs)
    _correlate(table, codebook.reals, 2 * matched.view(np.float32), slots > slots[-1], longer, shorter, snrs)
    return table


@compiled(fastmath=True)
def _correlate(
    table: NDArray[np.float32],
    reals: NDArray[np.float32],
    matched: NDArray[np.float32],
    is_longer: NDArray[np.bool_],
    longer: NDArray[np.float32],
    shorter: NDArray[np.float32],
    snrs: NDArray[np.float64],
) -> None:
    """The product is too thin for BLAS, which would spend longer packing the codebook than multiplying."""
    for start in range(0, table.shape[1], _BLOCK):
        stop = start + _BLOCK
        for t in range(len(table)):
            row, energy = table[t, start:stop], longer[start:stop] if is_longer[t] else shorter[start:stop]
            cost = np.float32(-snrs[t])
            odd = matched.shape[1] % 4  # Two symbols at a time, since loading and storing the row is what costs.
            a, b, p, q = (
                matched[t, 0] * (odd > 0),
                matched[t, 1] * (odd > 0),
                reals[0, start:stop],
                reals[1, start:stop],
            )
            for v in range(len(row)):
                row[v] = cost * energy[v] + a * p[v] + b * q[v]
            for j in range(odd, matched.shape[1], 4):
                a, b, c, d = matched[t, j], matched[t, j + 1], matched[t, j + 2], matched[t, j + 3]
                p, q = reals[j, start:stop], reals[j + 1, start:stop]
                r, s = reals[j + 2, start:stop], reals[j + 3, start:stop]
                for v in range(len(row)):
                    row[v] += a * p[v] + b * q[v] + c * r[v] + d * s[v]


@compiled(fastmath=True)
def to_likelihoods(table: NDArray[np.float32]) -> float:
    """Overwrite each row of logs with their exponentials, scaled so that the largest is 1. Returns the log scale."""
    scale = 0.0
    for t in range(len(table)):
        row = table[t]  # Indexed, since iterating loses the layout that lets these loops vectorise.
        first = _lift(row)
        top = _largest(row)
        for v in range(len(row)):
            row[v] = _exp(row[v] - top)
        scale += float(first + top)
    return scale


@compiled(fastmath=True)
def two_best(table: NDArray[np.float32]) -> tuple[NDArray[np.int32], NDArray[np.float64]]:
    """Each row's largest place, and its lead over the next. Overwrites the table."""
    ids, margins = np.empty(len(table), np.int32), np.empty(len(table))
    for t in range(len(table)):
        row = table[t]
        _lift(row)
        top, best = _largest(row), 0
        while best < len(row) - 1 and row[best] < top:
            best += 1
        row[best] = 0
        ids[t], margins[t] = best, top - _largest(row)
    return ids, margins


@compiled(inline="always", fastmath=True)
def _lift(row: NDArray[np.float32]) -> np.float32:
    """Shift a row so that its two largest are not negative, as `_largest` needs. Returns what was taken off."""
    floor = min(row[0], row[1])
    for v in range(len(row)):
        row[v] -= floor
    return floor


@compiled(fastmath=True)
def unigram_evidence(
    evidence: NDArray[np.float64],
    hs: NDArray[np.complex128],
    noises: NDArray[np.float64],
    correlations: NDArray[np.complex64],
    energy: NDArray[np.float32],
    log_shares: NDArray[np.float32],
    rest: NDArray[np.float64],
) -> None:
    """Add to each finite `evidence`, (noises, phases), the log-likelihood of its `hs` if tokens were independent.

    `correlations` and `energy` are (slots, common tokens). `rest`, (noises, slots), stands for all other tokens.
    """
    length, common = correlations.shape
    real, imaginary, row = np.empty(common, np.float32), np.empty(common, np.float32), np.empty(common, np.float32)
    for t in range(length):
        for v in range(common):
            real[v], imaginary[v] = correlations[t, v].real, correlations[t, v].imag
        for i, noise in enumerate(noises):
            for j in range(hs.shape[1]):
                if evidence[i, j] > -1e300:
                    a, b = np.float32(2 * hs[i, j].real / noise), np.float32(2 * hs[i, j].imag / noise)
                    c, d = np.float32((a * a + b * b) * noise / 4), np.float32(rest[i, t])
                    for v in range(common):
                        row[v] = a * real[v] + b * imaginary[v] - c * energy[t, v] + log_shares[v] - d
                    top = _largest(row)
                    mass = _exp(-top)
                    for v in range(common):
                        mass += _exp(row[v] - top)
                    evidence[i, j] += d + top + np.log(mass)
