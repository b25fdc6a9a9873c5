"""Compiled loops over tables of (slots, vocabulary), written so that they vectorise."""

import numpy as np
from numpy.typing import NDArray

from semcom.compiled import compiled

NOT_TRIED = -1e300
"""The evidence of a grid point that `add_unigram_evidence` is to skip."""
_BLOCK = 2048  # Tokens whose codewords stay in the cache while every slot is tried.
_SCAN_BLOCK = 256  # A search tests this many tokens at once, and looks at them one by one only if any passes.
_NEGLIGIBLE = -45.0  # Nats below the best token. No prior here makes up for so many.


@compiled(inline="always", fastmath=True)
def _exp(x: np.float32) -> np.float32:
    """exp(x) for x ≤ 0, within 1% down to -30, as a cubic in x / 128 that is squared seven times."""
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


@compiled(fastmath=True)
def correlate(
    table: NDArray[np.float32],
    reals: NDArray[np.float32],
    matched: NDArray[np.float32],
    is_longer: NDArray[np.bool_],
    longer: NDArray[np.float32],
    shorter: NDArray[np.float32],
    snrs: NDArray[np.float64],
) -> None:
    """Fill `table`, (slots, vocabulary), with `matched @ reals - snrs × energy`.

    A slot's energy, (vocabulary,), is `longer` or `shorter`, as `is_longer` says. The product is too thin for BLAS,
    which would spend longer packing the codebook than multiplying.
    """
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
    """The place of each row's largest value, and its lead over the next largest. Overwrites the table."""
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
def add_unigram_evidence(
    evidence: NDArray[np.float64],
    hs: NDArray[np.complex128],
    noises: NDArray[np.float64],
    correlations: NDArray[np.complex64],
    energy: NDArray[np.float32],
    log_shares: NDArray[np.float32],
    rest: NDArray[np.float64],
) -> None:
    """Add Σ_slots log Σ_tokens share × exp((2 Re(conj(h) <c, y>) - |h|² energy) / noise) to each point of a grid.

    `evidence` and `hs` are (noises, phases). `correlations`, which are <c, y>, and `energy` are (slots, common tokens).
    `rest`, (noises, slots), is the log of the term that stands for all other tokens.
    """
    length, common = correlations.shape
    real, imaginary, row = np.empty(common, np.float32), np.empty(common, np.float32), np.empty(common, np.float32)
    for t in range(length):
        for v in range(common):
            real[v], imaginary[v] = correlations[t, v].real, correlations[t, v].imag
        for i, noise in enumerate(noises):
            for j in range(hs.shape[1]):
                if evidence[i, j] > NOT_TRIED:
                    a, b = np.float32(2 * hs[i, j].real / noise), np.float32(2 * hs[i, j].imag / noise)
                    c, d = np.float32((a * a + b * b) * noise / 4), np.float32(rest[i, t])
                    for v in range(common):
                        row[v] = a * real[v] + b * imaginary[v] - c * energy[t, v] + log_shares[v] - d
                    top = _largest(row)
                    mass = _exp(-top)
                    for v in range(common):
                        mass += _exp(row[v] - top)
                    evidence[i, j] += d + top + np.log(mass)


@compiled(fastmath=True)
def likeliest(posterior: NDArray[np.float32], count: int) -> tuple[NDArray[np.int32], NDArray[np.float32]]:
    """The places and the values of each row's largest, in falling order, both (slots, count). Spare places are 0."""
    ids, values = np.zeros((len(posterior), count), np.int32), np.zeros((len(posterior), count), np.float32)
    for t in range(len(posterior)):
        bar = np.float32(1e-9)
        for start in range(0, posterior.shape[1], _SCAN_BLOCK):
            block, above = posterior[t, start : start + _SCAN_BLOCK], np.int32(0)
            for v in range(len(block)):
                above |= block[v] > bar
            for v in range(len(block) if above else 0):
                if block[v] > bar:
                    k = count - 1
                    while k and values[t, k - 1] < block[v]:
                        values[t, k], ids[t, k] = values[t, k - 1], ids[t, k - 1]
                        k -= 1
                    values[t, k], ids[t, k] = min(block[v], np.float32(1)), start + v
                    bar = max(bar, values[t, -1])
    return ids, values
