"""What a rule infers from a message's terms."""

from dataclasses import dataclass

Triple = tuple[str, str, str]
"""The names of a fact's head, relation and tail."""


@dataclass(frozen=True)
class Implied:
    """One implicit term and, in a graph with relations, the fact that ties it to the message."""

    term: str
    probability: float
    """Its share of all that the message implies."""
    relation: str | None = None
    """The relation from the explicit term to `term`. It starts with `^` where the fact runs the other way."""
    fact: Triple | None = None
    known: bool | None = None
    """Whether training was given the fact."""
    confidence: float | None = None
    """The probability that the fact is true, which is 1 for a known one."""
    why: tuple[Triple, ...] = ()
    """For a new fact, the path of known facts whose rule supports it best, from the explicit term on."""
    rule_confidence: float | None = None
    """How often such a path has such a fact between its ends, in the known graph."""

    def __str__(self) -> str:
        return " ".join(self.fact) if self.fact else self.term

    def reason(self) -> str:
        """In words: that the fact is known, or how likely it is and why."""
        if self.known or self.confidence is None:
            return "known" if self.known else ""
        if not self.why:
            return f"{self.confidence:.2g}, with no path to support it"
        path = "; ".join(map(" ".join, self.why))
        return f"{self.confidence:.2g}, since {path} (a rule of confidence {self.rule_confidence:.2g})"


@dataclass(frozen=True)
class Meaning:
    """A received line with what it names and what it implies."""

    text: str
    terms: tuple[str, ...]
    """The graph's terms in the line, each once, but for those in doubt."""
    implicit: tuple[Implied, ...]
    """The likeliest first."""
