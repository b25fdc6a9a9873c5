"""A trained graph system: its rule, its two ends, and its folder."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import torch

from semcom.errors import SemcomError, require
from semcom.files import read_json
from semcom.graph.codebook import Codebook, bpsk, embedding_symbols
from semcom.graph.graph import Floats, Ints
from semcom.graph.graphmap.rule import load_map_rule
from semcom.graph.options import SYSTEMS
from semcom.graph.prior import Prior
from semcom.graph.receivers import BitByBit, JointReceiver
from semcom.graph.rules import Arrays, Rule, SoftmaxRule
from semcom.graph.stored import check_indices, check_names, check_words
from semcom.graph.terms import UNSEEN, Terms
from semcom.link.system import System
from semcom.training.folder import TERMS, WEIGHTS, fingerprint, load_tensors, read_config, unpacking
from semcom.training.loop import Tensors

NO_INFERENCE = "no inference"


@dataclass(frozen=True, eq=False)
class TrainedGraph:
    """What the two ends hold once training is over. `train_graph` and `load_trained_graph` make one."""

    kind: str
    terms: Terms
    arrays: Arrays
    """What the rule is made of."""
    prior: Prior
    words: Ints
    """Each term's bits."""
    pilots: int = 0

    @cached_property
    def rule(self) -> Rule:
        if self.kind == "graph-map":
            return load_map_rule(self.arrays, self.prior)
        return SoftmaxRule(self.arrays["vectors"], float(self.arrays["unseen"][0]))

    def score(self, pairs: Iterable[tuple[str, str]]) -> Floats:
        """For each pair of names, a number that is higher where a link is more likely."""
        numbers = [(self.terms.find(first), self.terms.find(second)) for first, second in pairs]
        return self.rule.score(np.array(numbers, np.int64).reshape(-1, 2))

    def infer(self, terms: str | Sequence[str], top: int = 10, new: bool = False) -> list[tuple[str, float]]:
        """The likeliest implicit terms of a term, or of a message's terms taken together, with their probabilities.

        `new` leaves out the terms that the training graph already links to one of them.
        """
        names = [terms] if isinstance(terms, str) else list(terms)
        require(names and top > 0, "inference needs a term, and a top above 0")
        require(not new or self.kind == "graph-map", f"{self.kind} does not keep the links, so it cannot tell new ones")
        numbers = [self.terms.find(name) for name in names]
        if UNSEEN in numbers:
            raise SemcomError(f"cannot infer from {self.terms.unknown(names[numbers.index(UNSEEN)])}")
        chances = sum((self.rule.after(number) for number in numbers), np.zeros(len(self.terms))) / len(numbers)
        chances[numbers] = 0
        for number in numbers if new else []:
            row = slice(*self.prior.starts[number : number + 2])
            chances[self.prior.targets[row][self.prior.known[row] > 0]] = 0
        best = np.argsort(-chances, kind="stable")[:top]
        return [(self.terms.names[number], float(chances[number])) for number in best if chances[number]]

    def system(self) -> System:
        """Both ends of the link. `gae` and `vgae` send each term's embedding, and the others its bits."""
        if self.kind in ("gae", "vgae"):
            return self._system(Codebook(self.terms, embedding_symbols(self.arrays["vectors"])))
        return self.system_on_bits()

    def system_on_bits(self, inference: bool = True) -> System:
        """Both ends with `ceil(log2 n)` BPSK symbols a term. Without `inference`, bits are decided one by one."""
        return self._system(Codebook(self.terms, bpsk(self.words), self.pilots), inference)

    def _system(self, codebook: Codebook, inference: bool = True) -> System:
        name, receiver = (
            (self.kind, JointReceiver(codebook, self.prior)) if inference else (NO_INFERENCE, BitByBit(codebook))
        )
        # What was stored, since the codewords of embeddings can differ in their last bit from machine to machine.
        stored = self.words if codebook.is_bpsk else self.arrays["vectors"]
        identity = fingerprint(str(self.terms), torch.from_numpy(stored), str(codebook.pilots))
        return System(name, codebook, receiver, codebook=identity, carries="terms", sends_length=codebook.sends_length)


def pack(arrays: Arrays, prior: Prior, words: Ints) -> Tensors:
    """What a learner's `finish` gives, as the tensors of a weights file."""
    named = {**arrays, **{f"prior.{name}": array for name, array in prior._asdict().items()}, "words": words}
    return {name: torch.from_numpy(array) for name, array in named.items()}


def unpack(kind: str, terms: Terms, tensors: Tensors, pilots: int) -> TrainedGraph:
    """The inverse of `pack`. Raises ValueError unless the arrays fit together, since compiled code will index them."""
    arrays = {name: tensor.numpy() for name, tensor in tensors.items()}
    if not all(np.isfinite(array).all() for array in arrays.values()):
        raise ValueError("a weight is NaN or infinite")
    prior = Prior.from_arrays({name: arrays.pop(f"prior.{name}") for name in Prior._fields}, len(terms))
    words = check_words(arrays.pop("words"), len(terms))
    if kind == "graph-map":
        links = check_indices("links", arrays["links"], len(terms), len(terms))
        if not len(links) or (links[:, 0] >= links[:, 1]).any():
            raise ValueError("the links are not pairs of different terms")
    for name in ("vectors", "topics"):
        if name in arrays and (arrays[name].shape[:-1] != (len(terms),) or arrays[name].dtype != np.float32):
            raise ValueError("the terms and their vectors do not match")
    return TrainedGraph(kind, terms, arrays, prior, words, pilots)


def load_trained_graph(folder: str | Path) -> TrainedGraph:
    """The system in a folder that `train_graph` wrote."""
    folder = Path(folder)
    config = read_config(folder)
    kind = config["system"]
    require(kind in SYSTEMS, f"{folder}: holds {kind!r}, which is not a graph system ({', '.join(SYSTEMS)})")
    tensors, _ = load_tensors(folder / WEIGHTS)
    stored = read_json(folder / TERMS)
    with unpacking(folder):
        terms = Terms(check_names(stored["names"]), bool(stored["numbered"]))
        trained = unpack(kind, terms, tensors, getattr(SYSTEMS[kind](**config["settings"]), "pilots", 0))
        trained.rule.score(np.array([[0, 1]]))
        trained.system()
    return trained
