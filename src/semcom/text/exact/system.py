"""`lm-exact` as a transmitter and a receiver."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from semcom.link.bits import SourceCode
from semcom.link.simulation import chunks, in_threads
from semcom.link.system import Decoded, Observation
from semcom.text.exact.diagnosis import why_lost
from semcom.text.exact.layout import Layout, Shape
from semcom.text.exact.search import candidates
from semcom.text.exact.verification import FALSE_VERIFICATION, Claim, claims, lines_of, within_bound

_BURSTS_AT_ONCE = 1024  # Each holds its list until its line is verified.


@dataclass(frozen=True)
class Transceiver:
    """Both ends. `bound` is how often a wrong line may verify; only tests weaken it."""

    source: SourceCode
    layout: Layout
    effort: float = 1.0
    csi: bool = False
    bound: float = FALSE_VERIFICATION

    def transmit(self, messages: Sequence[str]) -> list[Tensor]:
        return [torch.from_numpy(self.layout.modulate(code)) for code in self.source.compress(messages)]

    def receive(self, observations: Sequence[Observation]) -> list[Decoded]:
        return [answer for chunk in chunks(observations, _BURSTS_AT_ONCE) for answer in self._receive(chunk)]

    def _receive(self, observations: Sequence[Observation]) -> list[Decoded]:
        """Each burst is searched up to its next claim, and then all claims are expanded together.

        A pretrained prior is many times faster on a batch than on single lines.
        """
        shapes = {i: shape for i, seen in enumerate(observations) if (shape := self.layout.shape(len(seen.samples)))}
        searches = {i: self._claims(observations[i], shape) for i, shape in shapes.items()}
        answers: dict[int, Decoded] = {}
        while searches:
            found = in_threads(lambda search: next(search, None), list(searches.values()))
            pending = {i: claim for i, claim in zip(searches, found, strict=True) if claim}
            lines = lines_of(self.source, [(claim.payload, shapes[i]) for i, claim in pending.items()])
            for (i, claim), line in zip(pending.items(), lines, strict=True):
                if line and within_bound(self.source, claim, shapes[i], self.layout.check, self.bound):
                    answers[i] = Decoded(line, 1 - self.bound, verified=True)
            searches = {i: searches[i] for i, line in zip(pending, lines, strict=True) if line is None}
        return [answers.get(i) or Decoded.lost(why_lost(self.layout, seen)) for i, seen in enumerate(observations)]

    def _claims(self, observation: Observation, shape: Shape) -> Iterator[Claim]:
        receptions, check = (observation, *observation.repeats), self.layout.check
        y = _by_block([seen.samples for seen in receptions], shape)
        gains = _by_block([seen.gains for seen in receptions], shape) if self.csi else [None] * shape.blocks
        code = self.layout.polar(shape)
        searches = (claims(candidates(code, *block, self.effort), check) for block in zip(y, gains, strict=True))
        if shape.blocks == 1:
            yield from next(searches)
            return
        payloads = []
        for search in searches:
            if not (claim := next(search, None)):
                return
            payloads.append(claim.payload)
        if check.holds(whole := np.concatenate(payloads)[None])[0]:
            yield Claim(whole[0, : -check.bits], ())


def _by_block(receptions: Sequence[Tensor | None], shape: Shape) -> Sequence[np.ndarray]:
    """For each block, (receptions, symbols), in doubles so that no power overflows."""
    rows = np.array([each.numpy(force=True) for each in receptions if each is not None], complex)
    return np.split(rows, shape.blocks, 1) if shape.blocks > 1 else [rows]
