"""`semcom receive`."""

import json
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from tyro.conf import Positional

from semcom.cli.graph import Implied, as_objects
from semcom.cli.parsing import parse
from semcom.errors import require
from semcom.terminal import printable, remark

if TYPE_CHECKING:
    from semcom.link.recording import Recording
    from semcom.link.system import Decoded, System

DOUBT = 0.9
"""A word or a line with less confidence than this is doubtful."""
_CHUNK = 5000


@dataclass(frozen=True)
class Receive:
    """Turn a recording back into messages, one line a burst."""

    recordings: Positional[tuple[Path, ...]]
    """A recording, or several receptions of the same one, which are combined (lm-map)."""
    system: str | None = None
    """A built-in name, a trained folder, or module:name. By default the built-in system that the
    recording names, or else lm-map."""
    json: bool = False
    """Print each line as an object with its text and confidences."""
    effort: float = 1.0
    """Trades time for quality: about how many times the usual search to spend where in doubt (lm-map)."""
    pretrained: str | None = None
    """A causal model on Hugging Face, such as HuggingFaceTB/SmolLM2-135M, to rescore doubtful lines (lm-map).
    Needs the `pretrained` extra."""
    infer: int = 0
    """Add this many implicit terms to each message, after two tabs (graph systems)."""
    device: str = "auto"
    """A torch device."""


def receive(program: str, arguments: list[str]) -> None:
    options = parse(Receive, program, arguments)
    require(options.recordings, "name a recording to receive")
    from semcom.link import crossing
    from semcom.link.recording import read_recording
    from semcom.link.system import Observation

    recordings = [read_recording(name) for name in options.recordings]
    system = _system_for(recordings, options)
    infer = _inference(system, options)
    observations = (
        Observation(first, repeats=tuple(map(Observation, others)))
        for first, *others in zip(*(recording.bursts() for recording in recordings), strict=True)
    )
    answers = (answer for chunk in crossing.chunks(observations, _CHUNK) for answer in crossing.receive(system, chunk))
    on_terminal = sys.stdout.isatty()
    for number, answer in enumerate(answers, 1):
        implied, doubt = infer(answer.text), _doubt(answer)
        added = "" if implied is None else "\t".join(["\t", *(name for name, _ in implied)])
        if options.json:
            print(_as_json(answer, implied, ascii_only=on_terminal))
        elif on_terminal:
            print(marked(answer, system) + printable(added) + (f"  \x1b[2m[{doubt}]\x1b[0m" if doubt else ""))
        else:
            print((answer.text + added).replace("\n", "\ufffd").replace("\r", "\ufffd"))
            if doubt:
                remark(f"line {number} is doubtful: {doubt}")


def _inference(system: "System", options: Receive) -> Callable[[str], Implied | None]:
    """What finds a message's implicit terms, if they are asked for."""
    if not options.infer:
        return lambda message: None
    from semcom.graph.trained import load_trained_graph

    require(options.infer > 0, "--infer must be 0 or more")
    folder = Path(options.system or "")
    require(system.carries == "terms" and folder.is_dir(), f"{system.name}: --infer needs a graph system's folder")
    trained = load_trained_graph(folder)
    return lambda message: trained.infer(message.split("\t"), options.infer)


def _system_for(recordings: list["Recording"], options: Receive) -> "System":
    from semcom.link.crossing import check_lengths
    from semcom.systems import BUILT_IN, DEFAULT, load_system

    first = recordings[0]
    named = first.maker.get("system")  # Only ever a built-in one: a recording must not choose what code runs.
    name = options.system or (str(named) if named in BUILT_IN else DEFAULT)
    system = load_system(name, device=options.device, effort=options.effort, pretrained=options.pretrained)
    lengths = [length for _, length in first.spans]
    for recording in recordings:
        recording.check_made_by(system)
        require(
            [length for _, length in recording.spans] == lengths,
            f"{recording.path}: its bursts differ in number or length from those of {first.path}, "
            "so they are not receptions of one recording",
        )
    check_lengths(system, lengths, f"{first.path}: ")
    return system


def marked(answer: "Decoded", system: "System") -> str:
    """The text for a terminal, with doubtful words underlined in yellow."""
    confidences = iter(answer.word_confidences or ())

    def mark(piece: re.Match[str]) -> str:
        doubtful = piece[1] and next(confidences, 1.0) < DOUBT
        return f"\x1b[4;33m{printable(piece[0])}\x1b[0m" if doubtful else printable(piece[0])

    return re.sub(r"([^\t]+)|\t" if system.carries == "terms" else r"(\S+)|\s", mark, answer.text)


def _doubt(answer: "Decoded") -> str | None:
    unsure = answer.confidence is not None and answer.confidence < DOUBT
    causes = ["not verified"] * (answer.verified is False) + ([f"confidence {answer.confidence:.2f}"] if unsure else [])
    return ", ".join(causes) or None


def _as_json(answer: "Decoded", implied: Implied | None, ascii_only: bool) -> str:
    row: dict[str, object] = {"text": answer.text, "confidence": answer.confidence}
    if answer.word_confidences is not None:
        row["word_confidences"] = [round(confidence, 4) for confidence in answer.word_confidences]
    if answer.verified is not None:
        row["verified"] = answer.verified
    if implied is not None:
        row["implicit"] = as_objects(implied)
    return json.dumps(row, ensure_ascii=ascii_only)
