"""`semcom receive`: from recordings to answers. `printing.py` shows them."""

import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tyro.conf import Positional

from semcom.cli.inference import inference
from semcom.cli.parsing import parse
from semcom.cli.printing import Line, Printer
from semcom.cli.shared_options import BothEnds
from semcom.errors import SemcomError, require
from semcom.terminal import remark

if TYPE_CHECKING:
    from semcom.link.system import System
    from semcom.radio.capture import Capture
    from semcom.radio.modem import Modem

STATUS_IN_DOUBT = 3
_CHUNK = 5000


@dataclass(frozen=True)
class Receive:
    """Turn a recording or a stream of samples back into messages, one line a burst.

    The status is 3 if any line was lost or doubted, or if no burst was found.
    """

    recordings: Positional[tuple[Path, ...]]
    """SigMF, sound, raw samples, or - for a live pipe. Several receptions of one transmission are combined."""
    system: str | None = None
    """A built-in name, a trained folder, or module:name. By default it is the built-in system that the recording
    or the waveform names, or else lm-map."""
    json: bool = False
    """Print each line as an object with its text and confidences."""
    format: str | None = None
    """The type of raw samples: cf32, cs16, cs8 or cu8 for IQ, or ri16 for sound. By default the name's ending
    tells, or else it is cf32. Sound files are known by their content."""
    sample_rate: float | None = None
    """In Hz, unless the header, the metadata or the file's name gives it."""
    symbol_rate: float | None = None
    """The linear modem's symbols a second in IQ. By default 10,000 and 1,600 are both searched."""
    samples_per_symbol: float | None = None
    """The one rate over the other, in place of both. It need not be whole."""
    effort: float = 1.0
    """Trades time for quality: about how many times the usual search to spend where in doubt."""
    graph: Path | None = None
    """A trained graph system whose terms are looked for in each line of text. Needs --infer."""
    infer: int = 0
    """Add this many implicit facts or terms to each line, by --graph or by a graph system's own rule."""
    new: bool = False
    """Infer only facts that the graph lacks."""
    device: str = "auto"
    """A torch device."""
    both_ends: BothEnds = field(default_factory=BothEnds)


def receive(program: str, arguments: list[str]) -> None:
    options = parse(Receive, program, arguments)
    require(options.recordings, "name a recording to receive")
    from semcom.radio.capture import is_waveform

    told = (options.format, options.sample_rate, options.symbol_rate)
    waveform = told != (None,) * 3 or options.samples_per_symbol not in (None, 1)
    waveform = waveform or any(map(is_waveform, options.recordings))
    printer = Printer(options.json, flush=waveform)
    infer = inference(options.graph, options.system, options.infer, options.new)
    for line in _from_waveforms(options, printer) if waveform else _from_symbols(options):
        printer.show(line, infer(line.answer, line.system))
    sys.stdout.flush()
    if printer.in_doubt:
        sys.exit(STATUS_IN_DOUBT)


def _from_symbols(options: Receive) -> Iterator[Line]:
    from semcom.link import simulation
    from semcom.link.system import Observation
    from semcom.radio.combining import reconcile
    from semcom.radio.recording import read_recording

    first, *_ = recordings = [read_recording(name) for name in options.recordings]
    maker = next((recording.maker for recording in recordings if recording.maker), {})
    (system,), lengths = _systems(maker, options, any_built_in=False), [length for _, length in first.spans]
    for recording in recordings:
        recording.check_made_by(system)
        require(
            [length for _, length in recording.spans] == lengths,
            f"{recording.path}: its bursts differ in number or length from those of {first.path}, "
            "so they are not receptions of one recording",
        )
    simulation.check_lengths(system, lengths, f"{first.path}: ")
    for chunk in simulation.chunks(zip(*(recording.bursts() for recording in recordings), strict=True), _CHUNK):
        answers = simulation.receive(
            system, [Observation(one, repeats=tuple(map(Observation, others))) for one, *others in chunk]
        )
        if len(recordings) > 1:
            alone = [simulation.receive(system, list(map(Observation, own))) for own in zip(*chunk, strict=True)]
            answers = list(map(reconcile, zip(*alone, strict=True), answers, strict=True))
        yield from (Line(answer, system, {"error": answer.fault}) for answer in answers)


def _from_waveforms(options: Receive, printer: Printer) -> Iterator[Line]:
    from semcom.radio.listening import listen, searched, warm_up
    from semcom.radio.streams import is_live

    require(sum(str(name) == "-" for name in options.recordings) < 2, "standard input can be read only once")
    captures = [_capture(name, options) for name in options.recordings]
    maker = next((capture.maker for capture in captures if capture.maker), {})
    systems = _systems(maker, options, any_built_in=True)
    listeners = _modems(systems, maker)
    if any(map(is_live, options.recordings)):
        warm_up(listeners)
    for heard in listen(listeners, *captures):
        about = {key: value for key, value in vars(heard).items() if key != "answer"}
        about |= {"inverted": heard.inverted or None, "system": heard.system and heard.system.name}
        yield Line(heard.answer, heard.system or systems[0], about)
    for capture in captures:
        if not printer.lines:
            rate = f" at {capture.sample_rate:,.10g} samples/s" if capture.sample_rate else ""
            places = "".join(f"\n  {each}" for each in searched(listeners, capture))
            for text in f"{capture.name}: no burst was found{rate}. The search was for:{places}".splitlines():
                remark(text)
        if capture.damage:
            remark(f"{capture.name}: {capture.damage}, and any lines with them")
            printer.count_loss()


def _modems(systems: list[System], maker: Mapping[str, Any]) -> list[Modem]:
    """Both modems listen, unless the metadata tells which one wrote the samples."""
    from semcom.radio.linear.modem import LinearModem
    from semcom.radio.tones.modem import ToneModem

    modems: list[Modem] = [LinearModem(systems[0], systems[1:])]
    modems += [ToneModem(system) for system in systems if system.source_code]
    named = maker.get("modem", LinearModem.name if "samples_per_symbol" in maker else None)
    return [modem for modem in modems if modem.name == named] or modems


def _capture(name: Path, options: Receive) -> Capture:
    from semcom.radio.capture import read_capture

    count, symbol_rate, rate = options.samples_per_symbol, options.symbol_rate, options.sample_rate
    require(symbol_rate is None or symbol_rate > 0, f"--symbol-rate must be above 0, not {symbol_rate}")
    require(
        None in (count, symbol_rate, rate), "give two of --samples-per-symbol, --symbol-rate and --sample-rate, not all"
    )
    capture = read_capture(
        name, None if count == 1 else count, options.format, count * symbol_rate if count and symbol_rate else rate
    )
    if count or not symbol_rate:
        return capture
    require(capture.sample_rate, f"{capture.name}: --symbol-rate needs --sample-rate")
    require(
        not all(band.sound for band in capture.bands()), "--symbol-rate does not apply to audio, whose rate is fixed"
    )
    return replace(capture, samples_per_symbol=(capture.sample_rate or 0) / symbol_rate)


def _systems(maker: Mapping[str, Any], options: Receive, any_built_in: bool) -> list[System]:
    """The system that the user or the metadata names. A waveform that has no metadata may be any built-in one's.

    Only ever a built-in system is taken from a recording, which must not choose what code runs or is downloaded.
    """
    from semcom.link.options import SystemOptions
    from semcom.systems import BUILT_IN, DEFAULT, load_systems, options_taken

    named, needs, shared = str(maker.get("system", "")).partition(" ")[0], maker.get("needs", {}), options.both_ends
    name, rate = options.system or (named if named in BUILT_IN else DEFAULT), shared.symbols_per_word
    if rate is None and "symbols_per_word" in options_taken(name) and (shared.pretrained or "pretrained" not in needs):
        with suppress(KeyError, ValueError):
            rate = float(needs["symbols_per_word"])
    settings = SystemOptions(options.device, options.effort, False, shared.pretrained, shared.example_lines(), rate)
    if options.system or named or not any_built_in:
        return load_systems([name], settings)

    # The sender obeyed these settings too, so it is none of the systems that refuse them.
    alike = {"pretrained", "examples", "symbols_per_word"} & set(settings.changed())
    systems, refusals = [], {}
    for name in dict.fromkeys([DEFAULT, *BUILT_IN]):
        if alike <= (taken := options_taken(name)):
            try:
                systems += load_systems([name], settings if "effort" in taken else replace(settings, effort=1.0))
            except SemcomError as refusal:
                refusals[name] = refusal
    if not systems:
        raise refusals.popitem()[1]
    for name, cause in refusals.items():
        remark(f"{name} is not listened for: {cause}")
    return systems
