"""`semcom channel`."""

import secrets
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from tyro.conf import Positional, arg

from semcom.cli.parsing import parse
from semcom.errors import require
from semcom.terminal import remark


@dataclass(frozen=True)
class Pass:
    """Pass a recording through a channel. Each burst meets a fade of its own."""

    recording: Positional[Path]
    """The recording that was sent."""
    output: Annotated[Path, arg(aliases=["-o"])]
    """The recording that arrives."""
    channel: str
    """awgn, rician, rayleigh, or module:name for a channel of your own."""
    snr: float
    """Es/N0 in dB, for bursts of mean power 1."""
    rician_k: float = 1.0
    """The Rician channel's K factor, as a ratio of powers."""
    seed: int | None = None
    """Seeds the fades and the noise. Without it, each call draws new ones."""


def channel(program: str, arguments: list[str]) -> None:
    options = parse(Pass, program, arguments)
    from semcom.link.crossing import observe
    from semcom.link.recording import read_recording, recording_paths, write_recording
    from semcom.systems import load_channel

    medium, sent = load_channel(options.channel, options.rician_k), read_recording(options.recording)
    require(
        recording_paths(options.output)[0].resolve() != sent.path.resolve(),
        f"{options.output}: is the input too, which would be lost; choose another name",
    )
    seed = secrets.randbelow(10**9) if options.seed is None else options.seed
    arrived = observe(sent.bursts(), medium, options.snr, seed=seed)
    write_recording(options.output, (observation.samples for observation in arrived), sent.maker)
    remark(f"{len(sent.spans):,} bursts crossed {medium.name} at {options.snr:g} dB, with seed {seed}")
