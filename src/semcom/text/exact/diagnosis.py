"""Why a strong burst held no line. A recording's metadata shows a mismatch sooner, but it may have none."""

from dataclasses import replace

import numpy as np

from semcom.link.bits import PriorKind
from semcom.link.system import Observation
from semcom.text.exact import blind
from semcom.text.exact.layout import STANDARD_RATE, Layout
from semcom.text.exact.search import decode

_CLEAN_COHERENCE = 0.6  # QPSK has this at 9 dB, where few of its bits are wrong.
_MOST_FLIPPED = 0.02  # Bits that are no codeword differ from the nearest one in about 10%.


def why_lost(layout: Layout, observation: Observation) -> str | None:
    """The cause, if the signal is too clean for noise to be it."""
    samples = observation.samples.numpy(force=True).astype(complex)
    for y in blind.combinations(samples[None]):
        if blind.coherence(y) < _CLEAN_COHERENCE + 1 / np.sqrt(len(y)):
            break
        identities = (layout.check.identity._replace(kind=kind) for kind in PriorKind)
        for other in [
            layout,
            *(replace(Layout.at_rate(each, STANDARD_RATE), check=layout.check) for each in identities),
        ]:
            if shape := other.shape(len(y)):
                first = y[: shape.symbols]
                (block,), _, flipped = decode(other.polar(shape), first, blind.likeliest_phases(first), 4, 1)
                if flipped <= _MOST_FLIPPED * 2 * shape.symbols and not layout.check.holds(block[None])[0]:
                    return layout.check.mismatch(block)
        return (
            "its signal is strong, so it was cut or changed, or sent by another system or at another --symbols-per-word"
        )
    return None
