"""What `receive`, `eval` and `graph infer` share: inferring from a message, and showing what was inferred."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from semcom.errors import require

if TYPE_CHECKING:
    from semcom.graph.implied import Implied
    from semcom.link.system import Decoded, System


class Addition(NamedTuple):
    """What inference adds to a received line."""

    columns: str = ""
    """In plain output, after the line."""
    fields: tuple[tuple[str, Any], ...] = ()
    """In JSON."""


def as_object(implied: Implied) -> dict[str, Any]:
    """For JSON: the fields that apply, with six digits to a number."""
    fields = {name: value for name, value in vars(implied).items() if value is not None and value != ()}
    return {name: float(f"{value:.6g}") if isinstance(value, float) else value for name, value in fields.items()}


def inference(graph: Path | None, system: str | None, top: int, new: bool) -> Callable[[Decoded, System], Addition]:
    """For `receive --graph DIR --infer K`. Without `graph`, the rule is that of the folder `system`."""
    require(top >= 0, "--infer must be 0 or more")
    if not top:
        require(not graph and not new, "--graph and --new need --infer, the number of facts to infer")
        return lambda answer, system: Addition()
    from semcom.graph.options import SYSTEMS
    from semcom.graph.trained import load_trained_graph
    from semcom.link.messages import TERMS
    from semcom.training.folder import read_config

    folder = graph or Path((system or "").removesuffix("+bits"))
    require(
        graph or (system and folder.is_dir() and read_config(folder)["system"] in SYSTEMS),
        "--infer needs --graph, the folder of a trained graph system",
    )
    trained = load_trained_graph(folder)
    trained.interpret("", top, new)  # Refuses what cannot be done before any line is printed.

    def add(answer: Decoded, system: System) -> Addition:
        meaning = trained.interpret(answer, top, new, system.carries)
        groups = [meaning.terms] * (system.kind is not TERMS) + [tuple(map(str, meaning.implicit))]
        columns = "".join(2 * TERMS.separator + TERMS.join(group) for group in groups if group)
        return Addition(columns, (("terms", meaning.terms), ("implicit", list(map(as_object, meaning.implicit)))))

    return add


def implicit_scores(
    graph: Path | None, held_out: str | None, top: int, system: System, beside: Callable[[], Any]
) -> Callable[[], Any]:
    """For `eval --graph DIR --infer K --held-out FACTS`: the scores that `beside` makes, and the implicit ones."""
    if not (graph or held_out or top):
        return beside
    from semcom.graph.implicit_scores import ImplicitTask
    from semcom.graph.trained import load_trained_graph

    require(graph and held_out and top > 0, "--graph, --held-out and an --infer above 0 are needed together")
    return ImplicitTask(load_trained_graph(graph or ""), held_out, top, system.carries).scores(beside)
