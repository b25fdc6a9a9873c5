"""What is asked for when a system is loaded, and what a family of systems says of itself."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, NamedTuple

from semcom.errors import require
from semcom.link.system import System
from semcom.settings import check_fields

MIN_EFFORT, MAX_EFFORT = 0.1, 100.0


@dataclass(frozen=True)
class SystemOptions:
    """The settings of a loaded system. All but `device` are refused by a system that does not take them."""

    device: str = "auto"
    """A torch device, for the systems that can use one."""
    effort: float = 1.0
    """About how many times the usual search the receiver spends where it is in doubt."""
    checksum: bool = False
    """Send a checksum with each line."""
    pretrained: str | None = None
    """A causal language model to use as the prior: a name on Hugging Face, or a folder."""
    examples: Sequence[str] | None = None
    """Lines like those that will be sent, to which the pretrained model adapts."""
    symbols_per_word: float | None = None
    """The rate on the benchmark's text, with every symbol counted. Both ends must set the same."""

    def __post_init__(self) -> None:
        check_fields(self)
        require(MIN_EFFORT <= self.effort <= MAX_EFFORT, f"effort must be from {MIN_EFFORT:g} to {MAX_EFFORT:g}")
        require(not isinstance(self.examples, str), "examples must be a list of lines, not one string")

    def changed(self) -> list[str]:
        """The names of the settings, besides `device`, that differ from their defaults."""
        return [each.name for each in fields(self)[1:] if getattr(self, each.name) != each.default]


class Spec(NamedTuple):
    """A system's name, taken apart. `mine+ldpc+csi` is of the kind lm-ldpc, with the folder `mine` and one variant."""

    kind: str
    variants: frozenset[str]
    folder: Path
    """The trained folder. For a system that only borrows a language model, it is that of an `lm-map`."""
    config: Mapping[str, Any]
    code: Callable[..., Any] | None = None
    """The user's own code, if they named any as `FOLDER@module:name`. A folder never chooses code to run."""


class Family(NamedTuple):
    """How systems of one kind are loaded."""

    load: Callable[[Spec, SystemOptions], System]
    options: frozenset[str] = frozenset()
    """The fields of `SystemOptions` that it obeys, besides `device`."""
    variants: frozenset[str] = frozenset()
    """What may follow its name after a plus sign."""
    takes_code: bool = False
