"""`semcom send`."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from tyro.conf import Positional, arg

from semcom.cli.parsing import parse
from semcom.cli.shared_options import TONES_DEFAULT, BothEnds
from semcom.errors import CannotCarry, SemcomError, require
from semcom.files import display_name, protect_inputs, read_lines
from semcom.terminal import remark
from semcom.text.forms import Form, plain

if TYPE_CHECKING:
    from semcom.link.system import System
    from semcom.radio.modem import Modem

_CHUNK = 2000
_MOST_NAMED = 20


@dataclass(frozen=True)
class Send:
    """Turn messages into a SigMF recording or a waveform, one burst each."""

    file: Positional[Path]
    """One message a line, or - for standard input. Blank lines are skipped. A graph's terms stand between tabs."""
    output: Annotated[Path, arg(aliases=["-o"])]
    """The recording's name. One that ends in .wav gives sound, and .cf32 or - raw IQ samples."""
    system: str | None = None
    """A built-in name, a trained folder, or module:name. The default is lm-exact for sound and for the tone modem,
    and otherwise lm-map."""
    modem: Literal["linear", "tones"] | None = None
    """Write a waveform with this modem. By default, lm-exact's sound has tones, and all else is linear."""
    bandwidth: float | None = None
    """Use the tone modem, within this many Hz. 500 is a slower mode, for narrow band plans and weaker signals."""
    samples_per_symbol: int | None = None
    """From 2 up, write the linear modem's IQ, which a radio can play. The default is 1, or 4 for raw samples."""
    symbol_rate: float | None = None
    """The linear modem's symbols a second in IQ. The default is 10,000; its sound always has 1,600."""
    sample_rate: float | None = None
    """In Hz, of sound or of the tone modem's IQ. The defaults are 48,000 and 8,000."""
    form: Form = "verbatim"
    """Send each line as written, or in the benchmark's plain form: lower-case words of a-z."""
    no_checksum: bool = False
    """Leave out lm-map's checksum. That saves 31 symbols a line, but the receiver cannot then verify it."""
    checksum: bool = False
    """Insist on a checksum, and refuse a system that has none. Those that have one send it by default."""
    recognise: bool = False
    """Read each line as text, and send the graph's terms that it names (graph systems)."""
    column: str | None = None
    """Send this column of a table, or this key of JSON lines."""
    as_lines: bool = False
    """Send each line as written, even if the file looks like a table, JSON or markup."""
    encoding: str = "utf-8"
    """The file's encoding."""
    device: str = "auto"
    """A torch device."""
    both_ends: BothEnds = field(default_factory=BothEnds)


def send(program: str, arguments: list[str]) -> None:
    options = parse(Send, program, arguments)
    from semcom.link.simulation import transmit
    from semcom.radio.audio import is_wav
    from semcom.radio.recording import describe, write_recording
    from semcom.radio.waveform import files_written, write_waveform
    from semcom.systems import DEFAULT, files_of

    output, shared = options.output, options.both_ends
    name = options.system or (TONES_DEFAULT if is_wav(output) or _wants_tones(options, False) else DEFAULT)
    protect_inputs(files_written(output), [options.file, shared.examples, shared.pretrained, *files_of(name)])
    system = _system(name, options)
    if modem := _modem(system, options):
        bursts = _bursts(system, modem.transmit, options)
        written = write_waveform(output, modem, bursts, sample_rate=options.sample_rate)
        remark(f"{system.name} sent {written.symbols:,} symbols of the {modem.name} modem, with framing, to {output}")
        remark(str(written))
    else:
        symbols = write_recording(output, _bursts(system, partial(transmit, system), options), describe(system))
        remark(f"{system.name} sent {symbols:,} symbols to {output}")


def _system(name: str, options: Send) -> System:
    from semcom.link.options import SystemOptions
    from semcom.systems import load_systems, options_taken

    require(not (options.checksum and options.no_checksum), "--checksum and --no-checksum contradict each other")
    shared, optional = options.both_ends, "checksum" in options_taken(name)
    settings = SystemOptions(
        options.device,
        checksum=optional and not options.no_checksum,
        pretrained=shared.pretrained,
        examples=shared.example_lines(),
        symbols_per_word=shared.symbols_per_word,
    )
    (system,) = load_systems([name], settings)
    built_in = system.source_code is not None
    require(optional or built_in or not options.checksum, f"{name}: has no setting checksum; lm-map and lm-exact have")
    require(optional or not built_in or not options.no_checksum, f"{name}: always sends its check; drop --no-checksum")
    return system


def _wants_tones(options: Send, carries_bits: bool) -> bool:
    from semcom.radio.audio import is_wav

    if options.modem:
        return options.modem == "tones"
    return options.bandwidth is not None or (carries_bits and is_wav(options.output))


def _modem(system: System, options: Send) -> Modem | None:
    """None for a recording of bare symbols."""
    from semcom.radio.audio import is_wav
    from semcom.radio.linear.modem import SOUND_SYMBOL_RATE, SYMBOL_RATE, LinearModem
    from semcom.radio.samples import raw_type

    sound, count, rate = is_wav(options.output), options.samples_per_symbol, options.symbol_rate
    require(rate is None or not sound, "--symbol-rate does not apply to audio, whose rate is fixed")
    if _wants_tones(options, carries_bits=system.source_code is not None):
        from semcom.radio.tones.modem import ToneModem

        require(system.source_code, f"{system.name}: needs the linear modem; --bandwidth and tones are for lm-exact")
        # Sound has always ignored --samples-per-symbol.
        require(rate is None and (sound or count is None), "the tone modem has its own symbols; give --sample-rate")
        require(
            options.both_ends.symbols_per_word is None, "--symbols-per-word needs --modem linear; tones have one rate"
        )
        return ToneModem(system, options.bandwidth)
    require(options.bandwidth is None, "--bandwidth is for the tone modem; the linear one takes --symbol-rate")
    if sound:
        return LinearModem(system, symbol_rate=SOUND_SYMBOL_RATE)
    require(options.sample_rate is None, "the linear modem's IQ takes --samples-per-symbol, not --sample-rate")
    if count not in (None, 1) or raw_type(options.output) or options.modem:
        return LinearModem(system, (), 4 if count is None else count, SYMBOL_RATE if rate is None else rate)
    require(rate is None, "--symbol-rate needs --samples-per-symbol")
    return None


def _preparation(system: System, options: Send) -> Callable[[str], str]:
    """What turns a line into a message."""
    if not options.recognise:
        return plain if options.form == "plain" else str
    from semcom.graph.codebook import Codebook
    from semcom.graph.recogniser import Recogniser

    if not isinstance(system.transmitter, Codebook):
        raise SemcomError(f"{system.name}: --recognise needs a trained graph system")
    recogniser = Recogniser(system.transmitter.terms)
    return lambda line: system.kind.join(recogniser.find(line))


def _bursts[Burst](system: System, transmit: Callable[[list[str]], Sequence[Burst]], options: Send) -> Iterator[Burst]:
    """Each line's burst. After the last line, fails if any could not be carried as written, and names those."""
    from semcom.link.messages import TEXT
    from semcom.link.simulation import chunks
    from semcom.text.structured import read_text

    name, faults, count = display_name(options.file), [], 0
    if system.kind is TEXT or options.recognise:
        rows = read_text(options.file, options.encoding, column=options.column, as_lines=options.as_lines)
    else:
        require(options.column is None, f"{system.name}: --column is for text, and a line of terms is sent whole")
        rows = read_lines(options.file, options.encoding)
    lines = (row for row in rows if row[1].strip())
    prepare = _preparation(system, options)
    for chunk in chunks(lines, _CHUNK):
        count, messages = count + len(chunk), [prepare(line) for _, line in chunk]
        reasons = dict(system.clean_link_faults(messages))
        try:
            yield from transmit(messages)
        except CannotCarry as refusal:
            reasons |= refusal.reasons
        faults += [f"line {chunk[i][0]} {reason}" for i, reason in sorted(reasons.items())]
    require(count, f"{name}: holds no messages")
    more = f"; and {len(faults) - _MOST_NAMED:,} more" if len(faults) > _MOST_NAMED else ""
    require(not faults, f"{name}: {'; '.join(faults[:_MOST_NAMED])}{more}. {system.name} sent nothing")
