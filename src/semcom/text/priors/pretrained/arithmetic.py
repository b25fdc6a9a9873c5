"""Elementary functions that give the same bits on every machine.

IEEE 754 fixes the result of each single +, -, ×, ÷ and square root, and integer sums do not depend on their order.
Nothing else is used in this package. In particular, there is no call to the C library's exp, log, sin or pow, whose
last bit varies, and no loop is compiled with `fastmath`, so the compiler neither reorders a floating-point sum nor
fuses a product with one. Values too small to matter are set to zero, well above the subnormal numbers that some
programs tell the processor to flush.
"""

import numpy as np
from numpy.typing import NDArray

from semcom.compiled import compiled

F32 = np.float32
Floats = NDArray[np.float32]

QUANTISED_NORM = 32_000
"""The Euclidean length of a quantised vector. Every element then fits 16 bits, and by the Cauchy-Schwarz inequality
every partial sum of the dot product of two such vectors fits 32."""
_NEGLIGIBLE_PEAK = 1e-12  # A vector with no larger element is quantised as zero.
_LOWEST_EXPONENT = -40.0  # Nats. `exp` is zero below this.
_LN2 = 0.6931471805599453


@compiled(inline="always")
def exp(x: np.float32) -> np.float32:
    """e to the `x`, for x ≤ 40, within 5 parts in a million: 2^n times the Taylor series of the remainder."""
    bounded = min(max(x, F32(_LOWEST_EXPONENT)), F32(-_LOWEST_EXPONENT))
    n = np.rint(bounded * F32(1 / _LN2))
    r = bounded - n * F32(_LN2)
    series = F32(1) + r * (F32(1) + r * (F32(1 / 2) + r * (F32(1 / 6) + r * (F32(1 / 24) + r * F32(1 / 120)))))
    power = np.int32((np.int32(n) + 127) << 23).view(np.float32)
    return series * power if x > F32(_LOWEST_EXPONENT) else F32(0)


@compiled(inline="always", error_model="numpy")
def log(x: np.float32) -> np.float32:
    """The natural log of a positive `x`, within 1e-5: its exponent, and 2 artanh((m - 1) / (m + 1)) of its mantissa."""
    bits = F32(x).view(np.int32)
    mantissa = np.int32((bits & 0x7FFFFF) | 0x3F800000).view(np.float32)
    s = (mantissa - F32(1)) / (mantissa + F32(1))
    t = s * s
    series = F32(2) + t * (F32(2 / 3) + t * (F32(2 / 5) + t * (F32(2 / 7) + t * F32(2 / 9))))
    return F32(np.int32((bits >> 23) - 127)) * F32(_LN2) + s * series


@compiled(inline="always")
def rough_log(x: np.float32) -> np.float32:
    """The natural log of a positive `x`, within 0.06: a float's bits, as an integer, are nearly linear in its log."""
    return F32(np.int32(F32(x).view(np.int32) - 0x3F800000)) * F32(_LN2 / 2**23)


@compiled(error_model="numpy")
def logs(values: Floats) -> Floats:
    """`log` of each of `values`, (count,)."""
    result = np.empty_like(values)
    for i in range(len(values)):
        result[i] = log(values[i])
    return result


@compiled()
def largest(row: Floats) -> np.float32:
    """The largest element. Floats are compared as integers of the same order, since only that loop vectorises."""
    bits, top = row.view(np.int32), np.int32(-(2**31))
    for i in range(len(bits)):
        top = max(top, np.int32(bits[i] ^ ((bits[i] >> 31) & 0x7FFFFFFF)))
    return np.int32(top ^ ((top >> 31) & 0x7FFFFFFF)).view(np.float32)


@compiled(error_model="numpy")
def length(row: Floats) -> np.float32:
    """The Euclidean length. The squares are summed as 20-bit integers, so the sum is the same in any order."""
    bits, top = row.view(np.int32), np.int32(0)
    for i in range(len(bits)):
        top = max(top, np.int32(bits[i] & 0x7FFFFFFF))
    peak = np.int32(top).view(np.float32)
    if peak < F32(_NEGLIGIBLE_PEAK):
        return F32(0)
    gain, total = F32(2**20) / peak, np.int64(0)
    for i in range(len(row)):
        level = np.int64(np.int32(row[i] * gain))
        total += level * level
    return F32(np.sqrt(np.float64(total))) / gain


@compiled(error_model="numpy")
def quantise(row: Floats, levels: NDArray[np.int16]) -> np.float32:
    """Write `row` into the start of `levels`, scaled to the length `QUANTISED_NORM`. Returns the size of a step."""
    step = length(row) / F32(QUANTISED_NORM)
    gain = F32(1) / step if step else F32(0)
    for i in range(len(row)):
        levels[i] = np.int32(np.rint(row[i] * gain))
    return step


@compiled()
def exponentiate(row: Floats, top: np.float32) -> np.float32:
    """Overwrite `row` with exp(row - top), where no element exceeds `top`. Returns the sum, taken in integers."""
    total = np.int64(0)
    for i in range(len(row)):
        value = exp(row[i] - top)
        row[i] = value
        total += np.int32(value * F32(2**30))
    return F32(np.float64(total) * (1 / 2**30))


@compiled()
def rotations(radians: NDArray[np.float64], count: int) -> Floats:
    """cos and sin of 0, 1, ... `count` - 1 times each of `radians`, which are at most 1: (count, 2, angles)."""
    table = np.empty((count, 2, len(radians)), np.float32)
    for j, angle in enumerate(radians):
        cos, sin, term = 0.0, 0.0, 1.0
        for n in range(0, 24, 2):  # The Taylor series of both.
            cos += term
            term *= angle / (n + 1)
            sin += term
            term *= -angle / (n + 2)
        x, y = 1.0, 0.0
        for position in range(count):
            table[position, 0, j], table[position, 1, j] = x, y
            x, y = x * cos - y * sin, x * sin + y * cos
    return table
