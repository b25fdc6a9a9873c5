"""What the Text view shows of one line that crosses a channel."""

from collections.abc import Sequence
from typing import Any

import torch
from rapidfuzz.distance import Levenshtein
from torch import Tensor

from semcom.errors import CannotCarry
from semcom.evaluation.naming import distinct_names, with_side_information
from semcom.graph.trained import TrainedGraph
from semcom.link.messages import TEXT
from semcom.link.simulation import fade_db, receive, transmit
from semcom.link.system import DOUBT, Decoded, System
from semcom.web.crossing import Crossing, Line
from semcom.web.meaning import meaning

_INFERRED = 3


class TextCrossing(Crossing):
    """A sentence, and the system that carries it, by its name in `by_name`."""

    system: str
    sentence: Line


def by_name(systems: Sequence[System]) -> dict[str, System]:
    """The systems in their order, under names that differ and that say what each receiver is given."""
    named = zip(distinct_names(systems), systems, strict=True)
    return {with_side_information(name, str(system.side_information)): system for name, system in named}


def text_view(system: System, graph: TrainedGraph, asked: TextCrossing) -> dict[str, Any]:
    """The received words against the sent ones, what they imply, and the symbols; or why nothing was sent."""
    try:
        (burst,) = transmit(system, [asked.sentence], asked.snr)
    except CannotCarry as refusal:
        return {"refused": f"The sentence {refusal.reasons[0]}."}
    seen, truth = asked.cross(burst, system.side_information)
    (answer,) = receive(system, [seen])
    return {
        "words": aligned_words(asked.sentence, answer),
        "meaning": meaning(graph, answer, "text", _INFERRED),
        "exact": answer.text == asked.sentence,
        "lost": not answer.text,
        "verified": answer.verified,
        "fault": answer.fault,
        "confidence": answer.confidence,
        "symbols_per_word": len(burst) / len(TEXT.split(asked.sentence)),
        "fade_db": round(fade_db(truth), 1),
        "sent": _points(burst),
        "received": _points(seen.samples),
    }


def aligned_words(sentence: str, answer: Decoded) -> list[dict[str, Any]]:
    """Each received word beside the one that was sent in its place. Either is None where it has no partner.

    >>> [(word["sent"], word["text"]) for word in aligned_words("we must act now", Decoded("we act how"))]
    [('we', 'we'), ('must', None), ('act', 'act'), ('now', 'how')]
    """
    sent, words = TEXT.split(sentence), TEXT.split(answer.text)
    chances = answer.word_confidences or [1.0 if answer.confidence is None else answer.confidence] * len(words)
    doubted = {place for place, chance in enumerate(chances) if chance < DOUBT}
    pairs: list[dict[str, Any]] = []
    for run in Levenshtein.opcodes(sent, words):
        originals = iter(sent[run.src_start : run.src_end])
        for place in range(run.dest_start, run.dest_end):
            pairs.append({"sent": next(originals, None), "text": words[place], "doubted": place in doubted})
        pairs += [{"sent": word, "text": None, "doubted": False} for word in originals]
    return pairs


def _points(symbols: Tensor) -> list[list[float]]:
    return torch.view_as_real(symbols).double().round(decimals=2).tolist()
