"""What the Graph view shows of one message of terms that crosses a channel."""

import heapq
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from semcom.errors import SemcomError
from semcom.graph.rules import CERTAIN
from semcom.graph.terms import UNSEEN, Terms
from semcom.graph.trained import TrainedGraph
from semcom.link.messages import TERMS
from semcom.link.simulation import fade_db, receive, transmit
from semcom.link.system import DOUBT, Decoded
from semcom.web.crossing import Crossing, Line, Seed
from semcom.web.meaning import meaning

_WALK_TERMS = 4
_WAYS = 100
"""A walk chooses among this many of a term's facts."""
_INFERRED = 6
_SUGGESTED = 50
_EXAMPLE = "otter"


class GraphCrossing(Crossing):
    """The first term of a message, and the seed of the walk that chooses the others."""

    term: Line
    message: Seed


def matching_terms(terms: Terms, typed: str) -> dict[str, Any]:
    """How many names hold what was typed, in any case, and the best of them: those that start with it, shortest first.

    >>> matching_terms(Terms(["New York", "Yorkshire", "York", "Leeds"]), "york")
    {'count': 3, 'names': ['York', 'Yorkshire', 'New York']}
    """
    wanted = typed.strip().casefold()
    found = [(place, len(name), name) for name in terms.names if (place := name.casefold().find(wanted)) >= 0]
    return {"count": len(found), "names": [name for *_, name in heapq.nsmallest(_SUGGESTED, found)]}


def first_term(trained: TrainedGraph) -> str:
    """The term that the view starts with: one that shows the example graph well, or else the likeliest."""
    return _EXAMPLE if trained.terms.find(_EXAMPLE) != UNSEEN else trained.terms.names[trained.prior.first.argmax()]


def graph_view(trained: TrainedGraph, asked: GraphCrossing) -> dict[str, Any]:
    """The message as it was sent, as its bits alone give it and as the rule corrects it, and what it implies.

    Where the graph has relations, the message is a chain of facts: term, relation, term, and so on.
    """
    if (first := trained.terms.find(asked.term)) == UNSEEN:
        raise SemcomError(f"The message cannot start at {trained.terms.unknown(asked.term)}")
    sent, system = _walk(trained, trained.terms.names[first], asked.message), trained.system_on_bits()
    (burst,) = transmit(system, [TERMS.join(sent)])
    seen, truth = asked.cross(burst, system.side_information)
    assert truth.gains is not None
    (answer,) = receive(system, [seen])
    (bits,) = receive(trained.system_on_bits(inference=False), [replace(seen, samples=seen.samples / truth.gains)])
    return {
        "sent": _chain(trained, Decoded(TERMS.join(sent)), sent),
        "arrived": _chain(trained, bits, sent),
        "decoded": _chain(trained, answer, sent),
        "meaning": meaning(trained, answer, "terms", _INFERRED, sent),
        "symbols": len(burst),
        "fade_db": round(fade_db(truth), 1),
    }


def _chain(trained: TrainedGraph, answer: Decoded, sent: Sequence[str]) -> dict[str, Any]:
    """A message's terms, and the step from each to the next. A step has a relation if the message is a chain."""
    names, stride = TERMS.split(answer.text), 2 if _has_chains(trained) else 1
    chances = answer.word_confidences or [1.0] * len(names)
    cells = [
        {"text": name, "sent": original, "doubted": chance < DOUBT}
        for name, original, chance in zip(names, sent, chances, strict=True)
    ]
    steps = [
        {"linked": _is_known(trained, names[i : i + stride + 1]), "relation": cells[i + 1] if stride == 2 else None}
        for i in range(0, len(names) - 1, stride)
    ]
    return {"terms": cells[::stride], "steps": steps}


def _has_chains(trained: TrainedGraph) -> bool:
    """With only two terms, a system cannot send relations."""
    return bool(trained.relations) and len(trained.terms) > 2


def _is_known(trained: TrainedGraph, row: Sequence[str]) -> bool | None:
    """Whether the graph has this link or fact. It is None for the systems that do not keep their graph."""
    if trained.kind != "graph-map":
        return None
    return "\ufffd" not in row and bool(trained.score([row])[0] >= CERTAIN)


def _onward(trained: TrainedGraph, name: str, visited: Collection[str]) -> list[tuple[str, ...]]:
    """The ways in which a message can go on from a term: to a linked term, or by a relation to a term."""
    if _has_chains(trained):
        facts = [each for each in trained.implied(name, _WAYS) if each.known and each.term not in visited]
        forward = [each for each in facts if each.fact and each.fact[0] == name]  # These read as sentences.
        return [(str(each.relation), each.term) for each in forward or facts]
    if trained.kind != "graph-map":
        return [(term,) for term, _ in trained.infer(name) if term not in visited]
    prior, number = trained.prior, trained.terms.find(name)
    row = slice(*prior.starts[number : number + 2])
    return [(term,) for term in trained.terms.spell(prior.targets[row][prior.known[row] > 0]) if term not in visited]


def _walk(trained: TrainedGraph, first: str, seed: int) -> list[str]:
    """The names in a message that starts at `first`, with no term twice. It ends early at a dead end."""
    rng, names, visited = np.random.default_rng(seed), [first], {first}
    while len(visited) < _WALK_TERMS and (ways := _onward(trained, names[-1], visited)):
        names += ways[rng.integers(len(ways))]
        visited.add(names[-1])
    return names
