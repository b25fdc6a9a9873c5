"""`semcom receive`."""

import json
import re
import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tyro.conf import Positional

from semcom.cli.graph import Implied, as_objects
from semcom.cli.parsing import parse
from semcom.errors import require
from semcom.files import display_name
from semcom.terminal import printable, remark

if TYPE_CHECKING:
    from semcom.link.system import Decoded, System

    _Received = tuple[System, Iterator[tuple[Decoded, dict[str, Any]]]]
    """The system, and each burst's answer with what else is known of the burst."""

_CHUNK = 5000


@dataclass(frozen=True)
class Receive:
    """Turn a recording or a stream of samples back into messages, one line a burst."""

    recordings: Positional[tuple[Path, ...]]
    """SigMF, WAV, raw samples, or - for a live pipe. Several receptions of one recording are combined (lm-map)."""
    samples_per_symbol: float | None = None
    """Of a waveform, unless it is audio or its metadata says. It need not be whole."""
    format: str | None = None
    """wav, or the type of raw samples: cf32, ci16, ci8 or cu8. By default the name's ending tells. A pipe is
    cf32 with --samples-per-symbol, and wav without."""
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
    from semcom.radio.capture import is_waveform

    waveform = (
        options.format or options.samples_per_symbol not in (None, 1) or any(map(is_waveform, options.recordings))
    )
    system, answers = _from_waveform(options) if waveform else _from_symbols(options)
    infer, on_terminal, number = _inference(system, options), sys.stdout.isatty(), 0
    for number, (answer, about) in enumerate(answers, 1):
        implied, doubt, error = infer(answer.text) if answer.text else None, _doubt(answer), about.get("error")
        added = "" if implied is None else "\t".join(["\t", *(name for name, _ in implied)])
        if options.json:
            line = json.dumps(_as_object(answer, implied) | about, ensure_ascii=on_terminal)
        elif on_terminal:
            line = marked(answer, system) + printable(added) + (f"  \x1b[2m[{doubt}]\x1b[0m" if doubt else "")
        else:
            line = (answer.text + added).replace("\n", "\ufffd").replace("\r", "\ufffd")
        print(line, flush=bool(waveform))
        if error:
            remark(f"line {number} is empty: a burst at sample {about['sample']:,} is unreadable, since {error}")
        elif doubt and not options.json and not on_terminal:
            remark(f"line {number} is doubtful: {doubt}")
    if not number:
        remark(f"{display_name(options.recordings[0])}: no burst was found")


def _from_waveform(options: Receive) -> "_Received":
    from semcom.radio.capture import read_capture
    from semcom.radio.listening import listen

    require(len(options.recordings) == 1, "receptions are combined only at one sample a symbol; name one waveform")
    capture = read_capture(options.recordings[0], options.samples_per_symbol, options.format)
    system = _system_for(capture.maker, options)
    return system, (
        (heard.answer, {key: value for key, value in vars(heard).items() if key != "answer" and value is not None})
        for heard in listen(system, capture)
    )


def _from_symbols(options: Receive) -> "_Received":
    from semcom.link import simulation
    from semcom.link.system import Observation
    from semcom.radio.recording import read_recording

    first, *_ = recordings = [read_recording(name) for name in options.recordings]
    system, lengths = _system_for(first.maker, options), [length for _, length in first.spans]
    for recording in recordings:
        recording.check_made_by(system)
        require(
            [length for _, length in recording.spans] == lengths,
            f"{recording.path}: its bursts differ in number or length from those of {first.path}, "
            "so they are not receptions of one recording",
        )
    simulation.check_lengths(system, lengths, f"{first.path}: ")
    observations = (
        Observation(one, repeats=tuple(map(Observation, others)))
        for one, *others in zip(*(recording.bursts() for recording in recordings), strict=True)
    )
    chunks = simulation.chunks(observations, _CHUNK)
    return system, ((answer, {}) for chunk in chunks for answer in simulation.receive(system, chunk))


def _system_for(maker: Mapping[str, Any], options: Receive) -> "System":
    from semcom.systems import BUILT_IN, DEFAULT, load_system

    named = maker.get("system")  # Only ever a built-in one: a recording must not choose what code runs.
    name = options.system or (str(named) if named in BUILT_IN else DEFAULT)
    return load_system(name, device=options.device, effort=options.effort, pretrained=options.pretrained)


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


def marked(answer: "Decoded", system: "System") -> str:
    """The text for a terminal, with doubtful words underlined in yellow."""
    from semcom.link.system import DOUBT

    confidences = iter(answer.word_confidences or ())

    def mark(piece: re.Match[str]) -> str:
        doubtful = piece[1] and next(confidences, 1.0) < DOUBT
        return f"\x1b[4;33m{printable(piece[0])}\x1b[0m" if doubtful else printable(piece[0])

    return re.sub(r"([^\t]+)|\t" if system.carries == "terms" else r"(\S+)|\s", mark, answer.text)


def _doubt(answer: "Decoded") -> str | None:
    from semcom.link.system import DOUBT

    unsure = answer.confidence is not None and answer.confidence < DOUBT
    causes = ["not verified"] * (answer.verified is False) + ([f"confidence {answer.confidence:.2f}"] if unsure else [])
    return ", ".join(causes) or None


def _as_object(answer: "Decoded", implied: Implied | None) -> dict[str, object]:
    row: dict[str, object] = {"text": answer.text, "confidence": answer.confidence}
    if answer.word_confidences is not None:
        row["word_confidences"] = [round(confidence, 4) for confidence in answer.word_confidences]
    if answer.verified is not None:
        row["verified"] = answer.verified
    if implied is not None:
        row["implicit"] = as_objects(implied)
    return row
