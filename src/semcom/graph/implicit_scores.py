"""iSAC's objective: how many of a message's implicit terms the receiver infers, and the symbols that this saves."""

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from semcom.errors import require
from semcom.files import read_lines
from semcom.graph.graph import Graph, Ints, adjacency
from semcom.graph.options import GraphOptions
from semcom.graph.reading.formats import format_by_name
from semcom.graph.reading.load import load_graph
from semcom.graph.reading.tables import cell_rows
from semcom.graph.recogniser import trusted_units
from semcom.graph.rules import CERTAIN
from semcom.graph.terms import UNSEEN, bits_for
from semcom.graph.trained import TrainedGraph
from semcom.intervals import Estimate, Tally
from semcom.link.messages import KINDS, KindName
from semcom.link.system import Decoded
from semcom.terminal import remark

_FOUND, _INFERRED, _TRUE = range(3)
_REMEMBERED_LINES = 10_000


class ImplicitTask:
    """Scores inference on facts that `trained` was not given. Pass its `scores` to `evaluate`.

    A message's true implicit terms are the other ends of the held-out facts about the terms that it names. The
    receiver's are those of the `top` likeliest new facts about the terms that it trusts. Named terms count in neither.

    Args:
        trained: A graph-map.
        held_out: True facts or links that it lacks, as anything that `load_graph` takes.
        top: How many facts are inferred from each message.
        carries: The kind of message of the systems that are scored.
    """

    def __init__(self, trained: TrainedGraph, held_out: Any, top: int = 3, carries: KindName = "text") -> None:
        self.bits = bits_for(len(trained.terms))
        """The BPSK symbols that one implicit term would take."""
        self._trained, self._top, self._carries = trained, top, carries
        self._understood = lru_cache(_REMEMBERED_LINES)(self._understand)
        trained.interpret("", top, new=True, carries=carries)  # Refuses what cannot be done before any sweep starts.
        self._held_out = _new_links(trained, load_graph(held_out, _reading(trained, held_out)))

    def scores(self, beside: Callable[[], Any]) -> Callable[[], ImplicitScores]:
        """What makes each row's scores: those that `beside` makes, such as `TextScores`, and the implicit ones."""
        return lambda: ImplicitScores(self, beside())

    def count(self, sent: str, answer: Decoded) -> tuple[int, int, int]:
        """For one message, the implicit terms that were inferred and true, that were inferred, and that were true."""
        named, _ = self._understood(sent)
        true = set(self._held_out[sorted(named)].indices.tolist()) - named
        kind = KINDS[self._carries]
        inferred = self._understood(kind.join(trusted_units(answer, kind)))[1] - named
        return len(inferred & true), len(inferred), len(true)

    def _understand(self, line: str) -> tuple[set[int], set[int]]:
        meaning, terms = self._trained.interpret(line, self._top, new=True, carries=self._carries), self._trained.terms
        return set(map(terms.find, meaning.terms)), {terms.find(each.term) for each in meaning.implicit}


class ImplicitScores:
    """The running scores of one point of a sweep, which `ImplicitTask.scores` makes.

    `implicit_precision` and `implicit_recall` are over all messages' implicit terms. `implicit_symbols` is what sending
    a message's true implicit terms would cost, at `ceil(log2 n)` symbols each, and `saved_symbols` the part inferred.
    """

    def __init__(self, task: ImplicitTask, others: Any) -> None:
        self._task, self._others, self._tally = task, others, Tally(3)
        self._with_any = 0

    def add_answers(self, references: Sequence[str], answers: Sequence[Decoded]) -> Mapping[str, Sequence[float]]:
        """Take in what was sent and what arrived. Returns each message's scores."""
        counts = [self._task.count(sent, answer) for sent, answer in zip(references, answers, strict=True)]
        self._tally.add(counts)
        self._with_any += sum(row[_TRUE] > 0 for row in counts)
        saved = [float(self._task.bits * row[_FOUND]) for row in counts]
        return {**(self._others.add(references, [answer.text for answer in answers]) or {}), "saved_symbols": saved}

    def estimates(self) -> dict[str, Estimate]:
        """Every score with its 95% interval. Where nothing was inferred, precision is 0 within 0 to 1."""
        tally, bits, found = self._tally, self._task.bits, self._others.estimates()
        require(tally.mean[_TRUE], "no message names a term that has a held-out fact, so there is nothing to infer")
        # The extremes that the sample may have missed: a message with this many implicit terms, none or all found.
        size = max(tally.mean[_TRUE] * tally.count / self._with_any, tally.mean[_INFERRED], 1)
        extremes = [[0, size, size], [size, size, size]]
        precision = Estimate(0.0, 0.0, 1.0)
        if tally.mean[_INFERRED]:
            precision = tally.estimate(lambda mean: mean[_FOUND] / mean[_INFERRED], unseen=extremes)
        return found | {
            "implicit_precision": precision,
            "implicit_recall": tally.estimate(lambda mean: mean[_FOUND] / mean[_TRUE], unseen=extremes),
            "implicit_symbols": tally.estimate(lambda mean: bits * mean[_TRUE], False, [*extremes, [0, 0, 0]]),
            "saved_symbols": tally.estimate(lambda mean: bits * mean[_FOUND], False, extremes),
        }


def _reading(trained: TrainedGraph, held_out: Any) -> GraphOptions:
    """A few triples may share no names, and so not show their layout. A known relation in the middle does."""
    if isinstance(held_out, str | Path) and Path(held_out).is_file() and format_by_name(Path(held_out)) == "auto":
        first = next(cell_rows(read_lines(held_out), str(held_out))[0], None)
        if first and len(first.cells) == 3 and trained.relations.find(first.cells[1]) != UNSEEN:
            return GraphOptions(header="no", columns=("1", "3"), relation="2")
    return GraphOptions()


def _new_links(trained: TrainedGraph, held_out: Graph) -> sparse.csr_array:
    """The held-out facts as an adjacency matrix on `trained`'s terms, without those that it knows or cannot name."""
    numbers = np.array([trained.terms.find(name) for name in held_out.terms.names])
    pairs: Ints = numbers[held_out.links]
    known = trained.rule.score(pairs) == CERTAIN
    if trained.typed and len(held_out.facts):
        relations = np.array([trained.relations.find(name) for name in held_out.relations.names])[held_out.facts[:, 1]]
        pairs = numbers[held_out.facts[:, ::2]]
        facts = np.stack([pairs[:, 0], relations, pairs[:, 1]], 1)
        known = trained.typed.rule.evidence.knows(facts) & (facts != UNSEEN).all(1)
    unseen = (pairs == UNSEEN).any(1)
    if known.any() or unseen.any():
        remark(f"{held_out.source}: left out {known.sum():,} known facts, and {unseen.sum():,} with an unknown term")
    require((~known & ~unseen).any(), f"{held_out.source}: holds no fact about the graph's terms that training lacked")
    return adjacency(pairs[~known & ~unseen], len(trained.terms))
