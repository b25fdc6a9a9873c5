"""`semcom channel`."""

import secrets
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

from tyro.conf import Positional, arg

from semcom.cli.parsing import parse
from semcom.errors import require
from semcom.files import display_name, protect_inputs
from semcom.link.channels.options import ChannelOptions
from semcom.terminal import remark

if TYPE_CHECKING:
    from numpy.typing import NDArray


@dataclass(frozen=True)
class Pass:
    """Pass anything that `send` wrote through a channel. Each burst meets a fade of its own."""

    recording: Positional[Path]
    """What was sent: SigMF, sound, raw IQ samples, or - for standard input."""
    output: Annotated[Path, arg(aliases=["-o"])]
    """What arrives. Sound needs a name that ends in .wav. For IQ, .cf32 or - gives raw samples, and any other SigMF."""
    channel: str
    """awgn, rician, rayleigh, doppler, offset, tdl-a to tdl-e, or module:name for a channel of your own.
    A waveform can also cross poor-hf or room."""
    snr: float
    """In dB: Es/N0 for symbols and the linear modem's IQ, and the SNR in 3 kHz for sound and the tone modem."""
    seed: int | None = None
    """Seeds the fades and the noise. Without it, each call draws new ones."""
    mistune: float = 0.0
    """Move a waveform up in frequency by this many Hz."""
    clock_ppm: float = 0.0
    """Make a waveform's clock fast by this many parts in a million."""
    samples_per_symbol: float | None = None
    """Of the linear modem's raw samples. Without either option, they are taken to be at `send`'s defaults."""
    sample_rate: float | None = None
    """Of raw samples, in Hz. Given alone, it stands for the tone modem."""
    channels: ChannelOptions = field(default_factory=ChannelOptions)


class _Sent(NamedTuple):
    bursts: Iterable[NDArray]
    sound: bool
    sample_rate: float | None
    samples_per_symbol: float | None
    """1 for bare symbols. None for sound and for the tone modem, whose SNR is stated in 3 kHz."""
    maker: Mapping[str, Any]
    annotated: bool = True
    """Otherwise the bursts were told apart by the silences between them."""


def channel(program: str, arguments: list[str]) -> None:
    options = parse(Pass, program, arguments)
    from semcom.radio.audio import is_wav
    from semcom.radio.capture import files_read
    from semcom.radio.linear.frame import symbol_energy
    from semcom.radio.linear.modem import SOUND_SYMBOL_RATE, SYMBOL_RATE
    from semcom.radio.samples import raw_type
    from semcom.radio.simulated_path import NOISE_BAND_HZ, PATHS, SimulatedPath, power_while_on
    from semcom.radio.waveform import check_writable, files_written, spooled, write_iq
    from semcom.systems import load_channels

    output, name, is_path = options.output, display_name(options.recording), options.channel.lower() in PATHS
    protect_inputs(files_written(output), files_read(options.recording))
    check_writable(output)
    sent = _open(options)
    count, wanted = sent.samples_per_symbol, "ends in .wav" if sent.sound else "does not end in .wav"
    require(sent.sound == is_wav(output), f"{name}: is {'sound' if sent.sound else 'IQ'}; name an output that {wanted}")
    require(
        count != 1 or not (is_path or options.mistune or options.clock_ppm or raw_type(output)),
        f"{name}: has one sample a symbol, but poor-hf, room, mistuning and raw output need a waveform; "
        "send with --samples-per-symbol, or to a .wav",
    )
    rate = sent.sample_rate or (count or 1) * SYMBOL_RATE
    # The channels that move have rates in symbol periods. For sound and tones, those are the linear modem's in sound.
    period = count or rate / SOUND_SYMBOL_RATE
    require(not is_path or options.channels == ChannelOptions(), f"{options.channel}: has no settings")
    medium = options.channel.lower() if is_path else load_channels([options.channel], options.channels, period)[0]
    path = SimulatedPath(medium, rate, options.mistune, options.clock_ppm)
    seed = secrets.randbelow(10**9) if options.seed is None else options.seed
    with spooled(sent.bursts) as bursts:
        if count:
            level = symbol_energy(bursts, count) if count > 1 else 1.0
        else:  # Real noise fills half the sample rate, and complex noise all of it.
            level = power_while_on(bursts) * rate / (1 + sent.sound) / NOISE_BAND_HZ
        require(level, f"{name}: is silent")
        arrived = path.cross(bursts, level, options.snr, seed)
        if sent.sound:
            _write_sound(output, arrived, rate)
        else:
            write_iq(output, arrived, sent.maker, sent.sample_rate, sent.annotated)
    measure = f"an Es/N0 of {options.snr:g} dB" if count else f"an SNR of {options.snr:g} dB in 3 kHz"
    remark(f"{bursts.count:,} bursts crossed {getattr(medium, 'name', medium)} at {measure}, with seed {seed}")


def _open(options: Pass) -> _Sent:
    from semcom.radio.capture import is_sigmf, is_waveform, read_capture
    from semcom.radio.linear.modem import SYMBOL_RATE
    from semcom.radio.recording import read_recording
    from semcom.radio.samples import rate_in_name
    from semcom.radio.sigmf import read_metadata
    from semcom.radio.simulated_path import bursts_in

    name, count, rate = options.recording, options.samples_per_symbol, options.sample_rate
    meta = read_metadata(name) if is_sigmf(name) else None
    if meta and (not is_waveform(name) or (meta.maker and meta.spans())):
        require(count is rate is None or not meta.maker, f"{meta.path}: gives its own rates, so no option may")
        require(count is None or count >= 1, f"--samples-per-symbol must be 1 or more, not {count}")
        recording = read_recording(name)
        count = count or meta.maker.get("samples_per_symbol", None if "modem" in meta.maker else 1)
        return _Sent(
            (burst.numpy() for burst in recording.bursts()), False, rate or meta.sample_rate, count, meta.maker
        )
    if count is rate is None and not meta and not rate_in_name(name):
        count = 4
    capture = read_capture(name, count, None, rate)
    require(
        capture.channels == 1, f"{capture.name}: has {capture.channels} channels; `channel` takes one, as `send` writes"
    )
    bursts, count = (
        bursts_in(block[0] for block in capture.checked()),
        None if capture.sound else capture.samples_per_symbol,
    )
    return _Sent(bursts, capture.sound, capture.sample_rate or (count or 0) * SYMBOL_RATE, count, capture.maker, False)


def _write_sound(path: Path, arrived: Iterator[NDArray], rate: float) -> None:
    """The level is lowered if the noise or a fade would make it clip."""
    from semcom.radio.audio import write_wav
    from semcom.radio.waveform import PEAK, spooled

    with spooled(arrived) as parts:
        peaks, lengths = zip(*((float(abs(part).max()), len(part)) for part in parts), strict=True)
        gain = PEAK / max(PEAK, *peaks)
        write_wav(path, (gain * part for part in parts), rate, sum(lengths))
