"""A trained graph system: its rule, and its two ends."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import torch

from semcom.errors import SemcomError, require
from semcom.graph.codebook import Codebook, bpsk, embedding_symbols
from semcom.graph.facts.chains import ChainCode
from semcom.graph.facts.paths import as_facts
from semcom.graph.facts.typed import TypedRule
from semcom.graph.folder import Contents, read_folder
from semcom.graph.graph import Floats, Ints
from semcom.graph.graphmap.rule import load_map_rule
from semcom.graph.implied import Implied, Meaning
from semcom.graph.receivers import BitByBit, JointReceiver
from semcom.graph.recogniser import Recogniser, trusted_units
from semcom.graph.rules import Rule, SoftmaxRule
from semcom.graph.terms import UNSEEN
from semcom.link.messages import KINDS, TEXT, KindName
from semcom.link.system import Decoded, System
from semcom.settings import check_setting
from semcom.training.folder import fingerprint, unpacking

NO_INFERENCE = "no inference"

_NO_FACTS = np.empty((0, 3), np.int64)


@dataclass(frozen=True, eq=False, repr=False)
class TrainedGraph(Contents):
    """What the two ends hold once training is over. `train_graph` and `load_trained_graph` make one."""

    def __repr__(self) -> str:
        return f"<{self.kind} on {len(self.terms):,} terms and {len(self.relations):,} relations>"

    @cached_property
    def rule(self) -> Rule:
        """The untyped rule, which takes terms by number."""
        if self.kind == "graph-map":
            return load_map_rule(self.arrays, self.prior)
        return SoftmaxRule(self.arrays["vectors"], float(self.arrays["unseen"][0]))

    @cached_property
    def typed(self) -> TypedRule | None:
        """The rule for facts, if the system learned relations."""
        return TypedRule(self.terms, self.relations, self.arrays, self.prior) if self.relations else None

    def score(self, rows: Iterable[Sequence[str]]) -> Floats:
        """A number for each row of names, which is higher where the link or the fact is more likely.

        The rows are all pairs, or all head, relation and tail. An unknown term counts as one without links.
        """
        rows = list(rows)
        lengths = {0 if isinstance(row, str) else len(row) for row in rows}
        require(lengths <= {2} or lengths == {3}, "score takes pairs of terms, or else head, relation and tail")
        if lengths == {3}:
            return self._typed().score(rows)
        numbers = [(self.terms.find(first), self.terms.find(second)) for first, second in rows]
        return self.rule.score(np.array(numbers, np.int64).reshape(-1, 2))

    def infer(self, terms: str | Sequence[str], top: int = 10, new: bool = False) -> list[tuple[str, float]]:
        """The likeliest implicit terms of a term, or of a message's terms taken together, with their probabilities.

        This goes by links alone, whatever their relations. `new` leaves out the terms that the training graph already
        links to one of them.
        """
        numbers = self._numbers(terms, top, new)
        chances = sum((self.rule.after(number) for number in numbers), np.zeros(len(self.terms))) / len(numbers)
        chances[numbers] = 0
        for number in numbers if new else []:
            row = slice(*self.prior.starts[number : number + 2])
            chances[self.prior.targets[row][self.prior.known[row] > 0]] = 0
        best = np.argsort(-chances, kind="stable")[:top]
        return [(self.terms.names[number], float(chances[number])) for number in best if chances[number]]

    def implied(
        self, terms: str | Sequence[str], top: int = 10, new: bool = False, relation: str | None = None
    ) -> list[Implied]:
        """As `infer`, but in a graph with relations each answer is a fact, and a new one comes with its reason.

        `new` leaves out the known facts. `relation` asks for one relation from the terms; with `^` first, to them.
        """
        if not self.typed and relation is None:
            return [Implied(name, chance) for name, chance in self.infer(terms, top, new)]
        return self._typed().implied(np.unique(self._numbers(terms, top, new)), top, relation, new, _NO_FACTS)

    def interpret(self, line: Decoded | str, top: int = 3, new: bool = False, carries: KindName = "text") -> Meaning:
        """A received line with the terms that it names, and the `top` likeliest facts or terms that they imply.

        Args:
            line: A receiver's answer, or plain text. Nothing is inferred from a doubted word or a lost line.
            top, new: As for `implied`.
            carries: `terms` if the line comes from a graph system, and so is names between tabs.
        """
        check_setting("carries", carries, KindName)
        check_setting("line", line, Decoded | str)
        self._check_request(top, new)
        answer = Decoded(line) if isinstance(line, str) else line
        named, stated = self._explicit(answer, carries)
        if not named:
            return Meaning(answer.text, (), ())
        if self.typed:
            implicit = self.typed.implied(np.array(self._numbers(named, top, new)), top, None, new, stated)
        else:
            implicit = self.implied(named, top, new)
        return Meaning(answer.text, named, tuple(implicit))

    def system(self) -> System:
        """Both ends of the link. `gae` and `vgae` send each term's embedding, and the others its bits."""
        if self.kind in ("gae", "vgae"):
            return self._system(Codebook(self.terms, embedding_symbols(self.arrays["vectors"])))
        return self.system_on_bits()

    def system_on_bits(self, inference: bool = True) -> System:
        """Both ends with `ceil(log2 n)` BPSK symbols a term. Without `inference`, bits are decided one by one."""
        return self._system(self._bits, inference)

    @cached_property
    def _bits(self) -> Codebook:
        # Two terms take one bit each, and then a burst's length could not tell a chain from terms alone.
        chains = ChainCode.for_words(self.relations, self.words) if self.typed and len(self.terms) > 2 else None
        return Codebook(self.terms, bpsk(self.words), self.pilots, chains)

    @cached_property
    def _recogniser(self) -> Recogniser:
        return Recogniser(self.terms)

    def _system(self, codebook: Codebook, inference: bool = True) -> System:
        joint = JointReceiver(codebook, self.prior, self.typed.chains if self.typed else None)
        name, receiver = (self.kind, joint) if inference else (NO_INFERENCE, BitByBit(codebook))
        # What was stored, since the codewords of embeddings can differ in their last bit from machine to machine.
        stored = self.words if codebook.is_bpsk else self.arrays["vectors"]
        identity = fingerprint(str(self.terms), torch.from_numpy(stored), str(codebook.pilots), str(self.relations))
        return System(name, codebook, receiver, codebook=identity, carries="terms", sends_length=codebook.sends_length)

    def _explicit(self, answer: Decoded, carries: KindName) -> tuple[tuple[str, ...], Ints]:
        """The trusted terms of a line, each once, and the facts that it states if it is a chain."""
        units = trusted_units(answer, KINDS[carries])
        if carries == "text":
            return tuple(dict.fromkeys(self._recogniser.find(TEXT.join(units)))), _NO_FACTS
        names, labels = self._bits.parse(answer.text)
        trusted = map(self.terms.find, units if labels is None else units[::2])
        named = tuple(self.terms.spell(dict.fromkeys(number for number in trusted if number != UNSEEN)))
        if labels is None:
            return named, _NO_FACTS
        numbers = np.array([self.terms.find(name) for name in names])
        return named, as_facts(np.stack([numbers[:-1], labels, numbers[1:]], 1))

    def _typed(self) -> TypedRule:
        if not self.typed:
            raise SemcomError(f"this {self.kind} has no relations; only graph-map learns them, from a graph with some")
        return self.typed

    def _check_request(self, top: int, new: bool) -> None:
        check_setting("top", top, int)
        require(top > 0, "inference needs a top above 0")
        require(not new or self.kind == "graph-map", f"{self.kind} does not keep the links, so it cannot tell new ones")

    def _numbers(self, terms: str | Sequence[str], top: int, new: bool) -> list[int]:
        self._check_request(top, new)
        names = [terms] if isinstance(terms, str) else list(terms)
        require(names, "inference needs a term")
        numbers = [self.terms.find(name) for name in names]
        if UNSEEN in numbers:
            raise SemcomError(f"cannot infer from {self.terms.unknown(names[numbers.index(UNSEEN)])}")
        return numbers


def load_trained_graph(folder: str | Path) -> TrainedGraph:
    """The system in a folder that `train_graph` wrote."""
    trained = TrainedGraph(**vars(read_folder(Path(folder))))
    with unpacking(Path(folder)):  # Each part checks its own arrays as it is built.
        trained.rule.score(np.array([[0, 1]]))
        trained.system()
        if trained.typed:
            trained.typed.rule.score(np.array([[0, 0, 1]]))
    return trained
