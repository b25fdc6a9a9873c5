"""`semcom send`."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from tyro.conf import Positional, arg

from semcom.cli.parsing import parse
from semcom.errors import CannotCarry, SemcomError, require
from semcom.files import display_name, read_lines
from semcom.terminal import remark
from semcom.text.forms import Form, plain

if TYPE_CHECKING:
    from torch import Tensor

    from semcom.link.system import System

_CHUNK = 2000
_MOST_NAMED = 20


@dataclass(frozen=True)
class Send:
    """Turn messages into a SigMF recording or a waveform, one burst each."""

    file: Positional[Path]
    """One message a line, or - for standard input. Blank lines are skipped. A graph's terms stand between tabs."""
    output: Annotated[Path, arg(aliases=["-o"])]
    """The recording's name. One that ends in .wav gives voice-band audio, and .cf32 or - raw samples."""
    samples_per_symbol: int | None = None
    """From 2 up, write a waveform that a radio can play. The default is 1, or 4 for raw samples."""
    symbol_rate: float | None = None
    """A waveform's symbols a second, which sets its sample rate. The default is 10,000; audio always has 1,600."""
    system: str | None = None
    """A built-in name, a trained folder, or module:name. The default is lm-map."""
    form: Form = "verbatim"
    """Send each line as written, or in the benchmark's plain form: lower-case words of a-z."""
    checksum: bool = False
    """Add a checksum to each line, so that the receiver can verify it (lm-map)."""
    recognise: bool = False
    """Read each line as text, and send the graph's terms that it names (graph systems)."""
    encoding: str = "utf-8"
    """The file's encoding."""
    device: str = "auto"
    """A torch device."""


def send(program: str, arguments: list[str]) -> None:
    options = parse(Send, program, arguments)
    from semcom.radio.audio import is_audio
    from semcom.radio.capture import raw_type
    from semcom.radio.linear.waveform import SYMBOL_RATE, write_waveform
    from semcom.radio.recording import describe, write_recording
    from semcom.systems import DEFAULT, load_system

    output, count, rate = options.output, options.samples_per_symbol, options.symbol_rate
    count = (4 if raw_type(output) else 1) if count is None else count
    one_file = is_audio(output) or raw_type(output)  # A SigMF recording adds its own endings to the name.
    waveform = count != 1 or one_file
    require(rate is None or not is_audio(output), "--symbol-rate does not apply to audio, whose rate is fixed")
    require(rate is None or waveform, "--symbol-rate needs --samples-per-symbol")
    if one_file and str(output) != "-":
        require(output.resolve() != options.file.resolve(), f"{output}: is the input too")
    system = load_system(options.system or DEFAULT, device=options.device, checksum=options.checksum)
    if waveform:
        written = write_waveform(output, system, _bursts(system, options), count, SYMBOL_RATE if rate is None else rate)
        remark(f"{system.name} sent {written.symbols:,} symbols, with preambles, headers and pilots, to {output}")
        remark(str(written))
    else:
        symbols = write_recording(output, _bursts(system, options), describe(system))
        remark(f"{system.name} sent {symbols:,} symbols to {output}")


def _preparation(system: "System", options: Send) -> Callable[[str], str]:
    """What turns a line into a message."""
    if not options.recognise:
        return plain if options.form == "plain" else str
    from semcom.graph.codebook import Codebook
    from semcom.graph.recogniser import Recogniser

    if not isinstance(system.transmitter, Codebook):
        raise SemcomError(f"{system.name}: --recognise needs a trained graph system")
    recogniser = Recogniser(system.transmitter.terms)
    return lambda line: "\t".join(recogniser.find(line))


def _bursts(system: "System", options: Send) -> Iterator["Tensor"]:
    """Each line's burst. After the last line, fails if any could not be carried, and names those."""
    from semcom.link.simulation import chunks, transmit

    name, faults, count = display_name(options.file), [], 0
    lines = (row for row in read_lines(options.file, options.encoding) if row[1].strip())
    prepare = _preparation(system, options)
    for chunk in chunks(lines, _CHUNK):
        count += len(chunk)
        try:
            yield from transmit(system, [prepare(line) for _, line in chunk])
        except CannotCarry as refusal:
            faults += [f"line {chunk[i][0]} {reason}" for i, reason in refusal.reasons.items()]
    require(count, f"{name}: holds no messages")
    more = f"; and {len(faults) - _MOST_NAMED:,} more" if len(faults) > _MOST_NAMED else ""
    require(not faults, f"{name}: {'; '.join(faults[:_MOST_NAMED])}{more}. {system.name} sent nothing")
