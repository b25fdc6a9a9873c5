"""A pretrained model as the prior of the arithmetic code, as in arXiv 2501.04285, but exact on every machine."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np
from numpy.typing import NDArray

from semcom.compiled import compiled
from semcom.link.bits import Bits, PriorIdentity, PriorKind
from semcom.link.simulation import chunks, in_threads
from semcom.text.priors.interface import Prior, Reading
from semcom.text.priors.pretrained.arithmetic import Floats
from semcom.text.priors.pretrained.evidence import History
from semcom.text.priors.pretrained.mixing import Prediction
from semcom.text.priors.pretrained.model import Predictor, PretrainedModel
from semcom.text.priors.pretrained.tree import Tree
from semcom.text.priors.pretrained.workers import Workers
from semcom.text.priors.range_coder import TOTAL, Decoder, Intervals, consume, peek

_OPEN_LINES = 96  # A receiver steps through this many lines together, to share each pass over the weights.
_OPEN_BITS = 16_000  # But no more lines are opened while their codes have this many bits, about 3,000 tokens.


def load_pretrained_prior(model: str, examples: Sequence[str] = ()) -> Prior:
    """The prior for `--pretrained` and `--examples`. See `PretrainedModel` and `Predictor`."""
    return PretrainedPrior(Predictor(PretrainedModel(model), examples))


@dataclass
class _OpenLine:
    """A line that is being decoded."""

    number: int
    history: History
    tokens: list[int]
    """The marker, and then those that have been read."""
    intervals: list[tuple[int, int]] = field(default_factory=list)
    node: int = -1
    """That of the last token but one."""


@dataclass(frozen=True)
class PretrainedPrior:
    """A `Prior` whose tokens and probabilities are those of the `predictor`."""

    predictor: Predictor

    @property
    def identity(self) -> PriorIdentity:
        kind = PriorKind.PRETRAINED_WITH_EXAMPLES if self.predictor.has_examples else PriorKind.PRETRAINED
        return PriorIdentity(kind, self.predictor.model.digest + self.predictor.digest)

    @property
    def needs(self) -> Mapping[str, str]:
        return self.predictor.needs

    def intervals(self, lines: Sequence[str]) -> list[Intervals | None]:
        def own_intervals(line: Iterator[tuple[Prediction, int]]) -> Intervals:
            return np.array([_interval(prediction.probabilities, token) for prediction, token in line])

        whole = self.predictor.whole_lines(self.predictor.encode(lines))
        return [each for batch in chunks(whole, _OPEN_LINES) for each in in_threads(own_intervals, batch)]

    def read(self, codes: Sequence[Bits], decoders: Sequence[Decoder]) -> list[Reading | None]:
        predictor, vocabulary, llama = self.predictor, self.predictor.vocabulary, self.predictor.model.llama
        mixer, tree = predictor.mixer, Tree(llama.shape)
        readings: list[Reading | None] = [None] * len(codes)
        # The longest codes go first, so that the last steps are not spent on one long line alone.
        waiting = sorted(range(len(codes)), key=lambda i: len(codes[i]))
        lines: list[_OpenLine] = []

        def step(lines: list[_OpenLine], outputs: Floats, rows: slice) -> list[_OpenLine]:
            """Read one more token of some lines, and return those that go on."""
            going_on = []
            for line, logits in zip(lines[rows], llama.logits(outputs[rows]), strict=True):
                prediction, decoder = mixer.predict(line.history, logits), decoders[line.number]
                token, start, stop = _find(prediction.probabilities, peek(decoder))
                if token < 0 or not consume(decoder, codes[line.number], start, stop):
                    continue
                line.intervals.append((start, stop))
                if token == vocabulary.end:
                    readings[line.number] = Reading(vocabulary.decode(line.tokens[1:]), np.array(line.intervals))
                elif vocabulary.pieces[token] and len(line.tokens) <= predictor.most_tokens:
                    line.tokens.append(token)
                    line.history = mixer.advance(prediction, token)
                    going_on.append(line)
            return going_on

        while lines or waiting:
            while waiting and len(lines) < _OPEN_LINES and sum(len(codes[line.number]) for line in lines) < _OPEN_BITS:
                lines.append(_OpenLine(waiting.pop(), mixer.start, [vocabulary.marker]))
            parents = tree.prune(np.array([line.node for line in lines]))
            nodes, outputs = predictor.extend(tree, parents, np.array([line.tokens[-1] for line in lines]))
            for line, node in zip(lines, nodes.tolist(), strict=True):
                line.node = node
            with Workers(len(lines)) as workers:
                lines = [line for part in workers.map(partial(step, lines, outputs)) for line in part]
        return readings


@compiled()
def _counts(probabilities: Floats) -> NDArray[np.int64]:
    """Each token's counts: one, and its share of the rest of `TOTAL`. The shares are normalised in integers."""
    counts, total = np.empty(len(probabilities), np.int64), np.int64(1)
    for v in range(len(counts)):
        total += np.int32(probabilities[v] * np.float32(2**30)) + 1  # Rounded up, so the counts never exceed `TOTAL`.
    scale = (TOTAL - len(counts)) * 2.0**30 / total
    for v in range(len(counts)):
        counts[v] = np.int64(np.float64(probabilities[v]) * scale) + 1
    return counts


@compiled()
def _interval(probabilities: Floats, token: int) -> tuple[int, int]:
    counts = _counts(probabilities)
    start = int(counts[:token].sum())
    return start, start + counts[token]


@compiled()
def _find(probabilities: Floats, count: int) -> tuple[int, int, int]:
    """The token whose interval holds `count`, or -1, and that interval."""
    start = 0
    for token, size in enumerate(_counts(probabilities)):
        if count < start + size:
            return token, start, start + size
        start += size
    return -1, 0, 0
