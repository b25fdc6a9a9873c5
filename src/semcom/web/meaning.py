"""What a receiver infers from a message, as the Text and Graph views show it."""

from collections.abc import Collection
from typing import Any

from semcom.graph.implied import Implied
from semcom.graph.trained import TrainedGraph
from semcom.link.messages import KindName
from semcom.link.system import Decoded

_SPARE = 50
"""So many more are asked for, to take the place of those that are left out."""


def meaning(
    trained: TrainedGraph, answer: Decoded, carries: KindName, most: int, sent: Collection[str] = ()
) -> dict[str, Any]:
    """The terms that a receiver trusts in its answer, and up to `most` facts or terms that they imply.

    In a graph with relations, the first half are facts that it was never told, which known ones would otherwise
    crowd out. None is of a term that the message names, or that is in `sent`.
    """
    found = trained.interpret(answer, most + _SPARE, carries=carries)
    implicit = list(found.implicit)
    said = {*found.terms, *sent}
    if trained.typed:
        new = trained.interpret(answer, most + _SPARE, new=True, carries=carries).implicit
        implicit = [each for each in new if each.term not in said][: (most + 1) // 2]
        implicit += [each for each in found.implicit if each.known]
    return {"terms": found.terms, "facts": [_fact(each) for each in implicit if each.term not in said][:most]}


def _fact(implied: Implied) -> dict[str, Any]:
    """`chance` is the probability that a fact is true, or a plain term's share of all that is implied."""
    return {
        "names": implied.fact or [implied.term],
        "known": bool(implied.known),
        "chance": implied.probability if implied.confidence is None else implied.confidence,
        "why": implied.why,
    }
