"""`semcom channel`."""

import math
import secrets
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Literal

from tyro.conf import Positional, arg

from semcom.cli.parsing import parse
from semcom.errors import require
from semcom.link.channels.options import ChannelOptions
from semcom.terminal import remark


@dataclass(frozen=True)
class Pass:
    """Pass a recording through a channel. Each burst meets a fade of its own."""

    recording: Positional[Path]
    """The SigMF recording that was sent."""
    output: Annotated[Path, arg(aliases=["-o"])]
    """The recording that arrives."""
    channel: str
    """awgn, rician, rayleigh, doppler, offset, tdl-a to tdl-e, or module:name for a channel of your own."""
    snr: float
    """Es/N0 in dB, for bursts of mean power 1. A waveform's Es is measured."""
    seed: int | None = None
    """Seeds the fades and the noise. Without it, each call draws new ones."""
    device: Literal["auto", "cpu"] = "auto"
    """This command runs on the CPU alone."""
    channels: ChannelOptions = field(default_factory=ChannelOptions)


def channel(program: str, arguments: list[str]) -> None:
    options = parse(Pass, program, arguments)
    from semcom.link.simulation import observe
    from semcom.radio.audio import is_audio
    from semcom.radio.capture import raw_type
    from semcom.radio.linear.waveform import symbol_energy
    from semcom.radio.recording import read_recording, recording_paths, write_recording
    from semcom.systems import load_channel

    for name in (options.recording, options.output):
        require(not is_audio(name) and not raw_type(name), f"{name}: `channel` reads and writes SigMF alone")
    sent = read_recording(options.recording)
    count = sent.maker.get("samples_per_symbol", 1)
    medium = load_channel(options.channel, options.channels, count)
    require(
        recording_paths(options.output)[0].resolve() != sent.path.resolve(),
        f"{options.output}: is the input too, which would be lost; choose another name",
    )
    seed = secrets.randbelow(10**9) if options.seed is None else options.seed
    scale = math.sqrt(symbol_energy(sent.bursts(), count)) if count > 1 else 1
    require(scale, f"{sent.path}: is silent")
    arrived = observe((burst / scale for burst in sent.bursts()), medium, options.snr, seed=seed)
    write_recording(options.output, (scale * seen.samples for seen in arrived), sent.maker, sent.sample_rate)
    remark(f"{len(sent.spans):,} bursts crossed {medium.name} at {options.snr:g} dB, with seed {seed}")
