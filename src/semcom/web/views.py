"""What the page shows of one crossing, as JSON."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from rapidfuzz.distance import Levenshtein
from torch import Tensor

from semcom.errors import CannotCarry
from semcom.graph.trained import TrainedGraph
from semcom.link.channels.block_fading import Channel
from semcom.link.messages import TERMS
from semcom.link.simulation import fade_db, observe, receive, transmit
from semcom.link.system import DOUBT, Observation, SideInformation, System

_WALK_TERMS = 4


@dataclass(frozen=True)
class Link:
    channel: Channel
    snr_db: float
    seed: int

    def cross(self, burst: Tensor, declared: SideInformation) -> tuple[Observation, Observation]:
        """What a receiver sees, and the same with the true gain, which only the page is told."""
        seen, truth = (
            next(observe([burst], self.channel, self.snr_db, declared=told, seed=self.seed))
            for told in (declared, SideInformation(csi=True))
        )
        return seen, truth


def text_view(system: System, text: str, link: Link) -> dict[str, Any]:
    try:
        (burst,) = transmit(system, [text], link.snr_db)
    except CannotCarry as refusal:
        return {"refused": f"Not sent: the sentence {refusal.reasons[0]}."}
    seen, truth = link.cross(burst, system.side_information)
    (answer,) = receive(system, [seen])
    sent, words = text.split(), answer.text.split()
    edits = Levenshtein.editops(sent, words)
    wrong = {edit.dest_pos for edit in edits if edit.tag != "delete"}
    chances = answer.word_confidences or [1.0 if answer.confidence is None else answer.confidence] * len(words)
    return {
        "words": [
            {"text": word, "wrong": i in wrong, "doubtful": chance < DOUBT}
            for i, (word, chance) in enumerate(zip(words, chances, strict=False))
        ],
        "missing": sum(edit.tag == "delete" for edit in edits),
        "exact": answer.text == text,
        "confidence": answer.confidence,
        "symbols": len(burst),
        "symbols_per_word": len(burst) / len(sent),
        "fade_db": round(fade_db(truth), 1),
        "sent": torch.view_as_real(burst).double().round(decimals=2).tolist(),
        "received": torch.view_as_real(seen.samples).double().round(decimals=2).tolist(),
    }


def graph_view(trained: TrainedGraph, term: str, link: Link) -> dict[str, Any]:
    sent, system = _walk(trained, term, link.seed), trained.system_on_bits()
    (burst,) = transmit(system, [TERMS.join(sent)])
    seen, truth = link.cross(burst, system.side_information)
    (answer,) = receive(system, [seen])
    (bits,) = receive(trained.system_on_bits(inference=False), [replace(seen, samples=seen.samples / truth.gains)])
    decoded = TERMS.split(answer.text)
    follows = [dict(trained.infer(each, top=100)) for each in decoded]
    return {
        "sent": sent,
        "arrived": TERMS.split(bits.text),
        "decoded": decoded,
        "doubtful": [chance < DOUBT for chance in answer.word_confidences or ()],
        "inferred": [
            {"term": name, "probability": chance, "from": [each.get(name, 0.0) for each in follows]}
            for name, chance in trained.infer(decoded, top=_WALK_TERMS)
        ],
        "symbols": len(burst),
        "fade_db": round(fade_db(truth), 1),
    }


def _walk(trained: TrainedGraph, term: str, seed: int) -> list[str]:
    """A message that starts at `term` and follows the rule, with no term twice."""
    rng, terms = np.random.default_rng(seed), [term]
    while len(terms) < _WALK_TERMS and (onward := [each for each in trained.infer(terms[-1]) if each[0] not in terms]):
        chances = np.array([chance for _, chance in onward])
        terms.append(onward[rng.choice(len(onward), p=chances / chances.sum())][0])
    return terms
