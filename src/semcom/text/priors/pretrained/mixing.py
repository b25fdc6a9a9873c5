"""The next token's distribution: the pretrained model mixed with counted priors, in shares that follow the line.

    P(v) ∝ (Σ_c share_c P_c(v)) × exp(Σ_k weight_k feature_k(v))

The components c are the model and the three shipped n-grams. The second factor makes the mixture log-linear too
(Klakow 1998), so that a token gains where the components agree. Its features are the logs of the mixture and of each
P_c, the token's rarity to each component, its class, and its counts in the examples and in the line.

The shares and the weights are the outputs of a *gate* (Jacobs et al. 1991): a network of one small hidden layer,
whose inputs are the `Evidence.signs`. scripts/fit_pretrained_gate.py fitted it.
"""

from collections.abc import Mapping
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from semcom.compiled import compiled
from semcom.text.priors.pretrained.arithmetic import F32, Floats, exponentiate, largest, log, rough_log
from semcom.text.priors.pretrained.evidence import CLASSES, COMPONENTS, FLOOR, Evidence, History, Witnesses
from semcom.text.priors.pretrained.matrix import multiply, pack

GATE_OUTPUTS = {
    "shares": len(COMPONENTS),
    "sharpness": 1,
    "agreement": len(COMPONENTS),
    "rarity": len(COMPONENTS),
    "counts": 5,
    "classes": CLASSES,
}
"""The gate's outputs in order, and how many there are of each."""
_PARTS = [
    slice(stop - size, stop)
    for size, stop in zip(GATE_OUTPUTS.values(), accumulate(GATE_OUTPUTS.values()), strict=True)
]


class Prediction(NamedTuple):
    """The distribution of the token that follows a history."""

    probabilities: Floats
    """(vocabulary,). The sum is 1, within a thousandth."""
    history: History
    evidence: Evidence


class Mixer:
    """Weighs what the `witnesses` say, by a `gate` of the matrices "hidden" and "output"."""

    def __init__(self, witnesses: Witnesses, gate: Mapping[str, Floats]) -> None:
        self.witnesses, self.start = witnesses, witnesses.start
        self._hidden, self._output = pack(gate["hidden"]), pack(gate["output"])

    def predict(self, history: History, logits: Floats) -> Prediction:
        """The next token's distribution, given the model's `logits` for it."""
        witnesses = self.witnesses
        evidence = witnesses(history, logits)
        hidden = np.append(np.maximum(multiply(evidence.signs[None], self._hidden), 0), F32(1))
        outputs = multiply(hidden[None], self._output)[0]
        shares, sharpness, agreement, rarity, counted, classes = (outputs[part] for part in _PARTS)
        scores = _scores(evidence.components, shares, sharpness[0], agreement, witnesses.rarities, rarity)
        for weight, (tokens, counts) in zip(counted, evidence.counts, strict=True):
            scores[tokens] += weight * counts
        _normalise(scores, witnesses.classes, classes, witnesses.never)
        return Prediction(scores, history, evidence)

    def advance(self, prediction: Prediction, token: int) -> History:
        """The history after `token` has followed that of `prediction`."""
        return self.witnesses.advance(prediction.history, prediction.evidence, token)


@compiled(error_model="numpy")
def _scores(
    components: Floats, shares: Floats, sharpness: np.float32, agreement: Floats, rarities: Floats, rarity: Floats
) -> Floats:
    """The log of the unnormalised P(v), but for the counts and the classes. `shares` are logits."""
    shares /= exponentiate(shares, largest(shares))
    mixed, scores = np.zeros(components.shape[1], np.float32), np.zeros(components.shape[1], np.float32)
    for c in range(len(components)):
        row, rare, share, by_agreement, by_rarity = components[c], rarities[c], shares[c], agreement[c], rarity[c]
        for v in range(len(row)):
            mixed[v] += share * row[v]
            scores[v] += by_agreement * rough_log(row[v] + F32(FLOOR)) + by_rarity * rare[v]
    for v in range(len(mixed)):
        scores[v] += (F32(1) + sharpness) * log(mixed[v] + F32(FLOOR))
    return scores


@compiled(error_model="numpy")
def _normalise(scores: Floats, classes: NDArray[np.uint8], biases: Floats, never: NDArray[np.int64]) -> None:
    for v in range(len(scores)):
        scores[v] += biases[classes[v]]
    scores[never] = -1e9
    scale = F32(1) / exponentiate(scores, largest(scores))
    for v in range(len(scores)):
        scores[v] *= scale
