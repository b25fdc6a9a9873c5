"""Keeping the prior from outvoting the signal.

The language model is all but sure that "The vote will take place at 3" goes on with "p.m.", and no weak signal could
change its mind. So the prior is a mixture: with the odds ε, a slot holds a substitute, drawn from a broad distribution
q whatever its context. Let π_t(v) be the model's prediction for slot t from all other slots, so that the lattice's
posterior is P_t(v) = π_t(v) L_t(v) / Z_t. Under the mixture,

    P'_t(v) ∝ P_t(v) + ε q(v) L_t(v) / Z_t,    where 1 / Z_t = Σ_v P_t(v) / L_t(v), since π_t sums to 1.

Where the signal agrees with the context, the second term is negligible. Where it prefers another token, the term grows
with that preference, however sure the context is.
"""

import numpy as np
from numpy.typing import NDArray

from semcom.compiled import compiled
from semcom.text.lmmap.tuning import SUBSTITUTE_EXPONENT

_TINY = np.float32(1e-30)


def substitutes(frequency: NDArray[np.float32]) -> NDArray[np.float32]:
    """q, (vocabulary,): the tokens' frequencies, flattened."""
    flattened = frequency**SUBSTITUTE_EXPONENT
    return flattened / flattened.sum()


@compiled(fastmath=True, error_model="numpy")
def to_substitute_terms(
    likelihoods: NDArray[np.float32], posterior: NDArray[np.float32], q: NDArray[np.float32]
) -> NDArray[np.float64]:
    """Overwrite L, (slots, vocabulary), with q L / Z, given the `posterior` made from it. Returns each row's sum."""
    sums = np.empty(len(likelihoods))
    for t in range(len(likelihoods)):
        row, given = likelihoods[t], posterior[t]
        inverse, total = np.float32(0), np.float32(0)
        for v in range(len(row)):
            inverse += given[v] / max(row[v], _TINY)
            total += q[v] * row[v]
        for v in range(len(row)):
            row[v] *= q[v] * inverse
        sums[t] = total * inverse
    return sums


@compiled(fastmath=True, error_model="numpy")
def mix(posterior: NDArray[np.float32], terms: NDArray[np.float32], sums: NDArray[np.float64], odds: float) -> None:
    """Overwrite P with P', given what `to_substitute_terms` made and the odds ε."""
    for t in range(len(posterior)):
        row, term = posterior[t], terms[t]
        kept, added = np.float32(1 / (1 + odds * sums[t])), np.float32(odds / (1 + odds * sums[t]))
        for v in range(len(row)):
            row[v] = kept * row[v] + added * term[v]
