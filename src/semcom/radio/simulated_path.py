"""A waveform through a simulated path, one burst at a time: fading or echoes, then mistuning, then noise."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray

from semcom.errors import require
from semcom.link.channels.block_fading import AWGN, Channel
from semcom.link.simulation import observe
from semcom.radio import propagation

PATHS = ("poor-hf", "room")
"""The channels that act on a waveform's time in seconds, and so are not among those for symbols."""
NOISE_BAND_HZ = 3000.0
"""The band in which the SNR of sound is stated, as is usual for a voice channel."""
_SILENT_SAMPLES = 7
"""This many zeros in a row end a burst. The shortest gap that a modem leaves is 8."""
_MAX_PIECE = 1 << 23


def bursts_in(blocks: Iterable[NDArray]) -> Iterator[NDArray]:
    """Cut a stream, (samples,) a block, before each burst that follows a silence. Noise is cut by its length alone.

    >>> [len(each) for each in bursts_in([np.repeat([0, 1, 0, 1], [9, 3, 8, 2])])]
    [20, 2]
    """
    held: list[NDArray] = []
    start, count, last_on = 0, 0, None
    for block in blocks:
        on, used = count + np.flatnonzero(block), 0
        before = np.append(on[:1] if last_on is None else last_on, on[:-1])[: len(on)]
        cuts = on[on - before > _SILENT_SAMPLES].tolist()
        for cut in cuts or [count + len(block)] * (count - start > _MAX_PIECE):
            yield np.concatenate([*held, block[used : cut - count]])
            held, start, used = [], cut, cut - count
        held.append(block[used:])
        count, last_on = count + len(block), on[-1] if len(on) else last_on
    if count > start:
        yield np.concatenate(held)


def power_while_on(bursts: Iterable[NDArray]) -> float:
    """The mean power from each burst's first sample that is not 0 to its last."""
    energy = count = 0.0
    for burst in bursts:
        if len(on := np.flatnonzero(burst)):
            energy, count = energy + float(np.square(np.abs(burst), dtype=float).sum()), count + on[-1] - on[0] + 1
    return energy / max(count, 1)


@dataclass(frozen=True)
class SimulatedPath:
    """What lies between two radios, or a loudspeaker and a microphone."""

    channel: Channel | str
    """One for symbols, which gives each burst a fade of its own, or a name in `PATHS`."""
    sample_rate: float
    """In Hz."""
    offset_hz: float = 0.0
    clock_ppm: float = 0.0

    def cross(self, bursts: Iterable[NDArray], noise_level: float, snr_db: float, seed: int) -> Iterator[NDArray]:
        """Each burst as it arrives, real for sound or else complex.

        Each sample gains noise whose variance is `snr_db` below `noise_level`.
        """
        require(noise_level, "the samples are silent")
        channel = AWGN() if isinstance(self.channel, str) else self.channel
        for position, burst in enumerate(self._echoed(bursts, seed)):
            if self.offset_hz or self.clock_ppm:
                burst = propagation.mistuned(burst, self.sample_rate, self.offset_hz, self.clock_ppm)
            # Sound is faded as its analytic signal, whose real part then keeps half of the noise.
            real = not np.iscomplexobj(burst)
            scale = math.sqrt((1 + real) * noise_level)
            unit = torch.from_numpy(np.asarray(propagation.analytic(burst), np.complex64) / np.float32(scale))
            (seen,) = observe([unit], channel, snr_db, seed=seed, start=position)
            arrived = seen.samples.numpy() * np.float32(scale)
            yield arrived.real if real else arrived

    def _echoed(self, bursts: Iterable[NDArray], seed: int) -> Iterator[NDArray]:
        """The echoes of one burst fall on the next, and those of the last follow it."""
        if not isinstance(self.channel, str):
            yield from bursts
            return
        in_room = self.channel == "room"
        path, seconds = (
            (propagation.room, propagation.REVERBERATION_S)
            if in_room
            else (propagation.poor_hf, propagation.HF_DELAY_S)
        )
        require(seed >= 0, f"a seed must be 0 or more, not {seed}")
        require(self.sample_rate * seconds <= _MAX_PIECE, f"{self.channel}: the sample rate is too high")
        tail, last, length = math.ceil(seconds * self.sample_rate), None, 0
        for position, burst in enumerate(bursts):
            # The room stays as it is, while the ionosphere is drawn anew for each burst.
            rng = np.random.default_rng([seed, 0 if in_room else position])
            echoed = path(np.pad(burst, (0, tail)), self.sample_rate, rng)
            if last is not None:
                echoed[:tail] += last[length:]
                yield last[:length]
            last, length = echoed, len(burst)
        if last is not None:
            yield last
