"""Channels that others wrote: codec2's `ch`, pyroomacoustics and sox. Sound is in units of a 16-bit sample."""

import math
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.signal import fftconvolve, freqz, hilbert

from semcom.radio.propagation import DIRECT_TO_REVERBERANT_DB, REVERBERATION_S, poor_hf

RATE = 8000
PEAK = 500.0
"""Every modem's envelope is scaled to this peak, which leaves the noise room in 16 bits."""
ROOM_METRES = np.array([5.0, 4.0, 2.8])


def piped(command: list[object], data: bytes) -> bytes:
    """What a program writes, given this input."""
    return subprocess.run([str(part) for part in command], input=data, capture_output=True, check=True).stdout


def as_bytes(sound: NDArray) -> bytes:
    return np.rint(np.clip(sound, -32767, 32767)).astype("<i2").tobytes()


def as_sound(data: bytes) -> NDArray:
    return np.frombuffer(data, "<i2").astype(np.float32)


def at_peak(sound: NDArray) -> NDArray:
    """Scaled so that its envelope peaks at `PEAK`."""
    return sound * (PEAK / np.abs(hilbert(sound, 1 << len(sound).bit_length())).max())


def with_clock_error(sound: NDArray, ppm: float) -> NDArray:
    raw = ["-t", "s16", "-r", RATE, "-c", 1, "-"]
    return as_sound(piped(["sox", "-R", *raw, *raw, "speed", 1 + ppm * 1e-6], as_bytes(sound)))


def through_ch(sound: NDArray, density_db: float, offset_hz: float, fading: np.random.Generator | None) -> NDArray:
    """Mistuning, noise and an SSB filter; and with a generator for the fades, the poor HF path MPP.

    `density_db` is the peak envelope power over N0, in dBHz.
    """
    command = ["ch", "-", "-", "--No", 20 * math.log10(PEAK / 1000) - density_db, "--freq", offset_hz]
    sound = np.pad(sound, (0, RATE))
    with tempfile.TemporaryDirectory() as folder:
        if fading:
            # `ch` reads each path's gains from a file. codec2's Octave script for it gives the Gaussian to the
            # filter's amplitude and not its power, so its fades are √2 slower than those of F.1487. So are these.
            gains = np.stack([poor_hf(np.ones(len(sound), "c8"), RATE * math.sqrt(2), fading) for _ in range(2)], 1)
            scale = np.full(4, 1 / np.sqrt(gains.var(0).sum()), "f4")
            np.append(scale, gains.view("f4")).tofile(Path(folder) / "fast_fading_samples.float")
            command += ["--mpp", "--fading_dir", folder]
        return as_sound(piped(command, as_bytes(sound)))


def with_noise(sound: NDArray, rate: int, density_db: float, rng: np.random.Generator) -> NDArray:
    """White noise alone, for a signal that does not fit the filter of `ch`."""
    return sound + rng.normal(size=len(sound)) * math.sqrt(PEAK**2 / 2 / 10 ** (density_db / 10) * rate / 2)


def in_room(sound: NDArray, rate: int, number: int, band_hz: tuple[float, float]) -> NDArray:
    """Through one of many rooms. Its mean power gain over the signal's band is 1."""
    response = room_response(rate, number)
    return fftconvolve(sound, response / math.sqrt(_band_gain(response, rate, band_hz)))


@cache
def room_response(rate: int, number: int) -> NDArray:
    """By the image method. The microphone is moved along a random line until the direct sound is 7 dB down."""
    rng = np.random.default_rng(number)
    source = rng.uniform(0.8, 1.5, 3)
    direction = np.array([1, rng.uniform(0.2, 0.8), rng.uniform(0, 0.2)])
    distance, tries = 1.3, []
    for _ in range(4):
        microphone = source + distance * direction / np.linalg.norm(direction)
        whole, direct = (_simulated(rate, source, microphone, echoes) for echoes in (True, False))
        echoes = whole - np.pad(direct, (0, len(whole) - len(direct)))
        ratio_db = 10 * math.log10(_band_gain(direct, rate, (300, 2700)) / _band_gain(echoes, rate, (300, 2700)))
        tries.append((abs(ratio_db - DIRECT_TO_REVERBERANT_DB), whole))
        distance = min(distance * 10 ** ((ratio_db - DIRECT_TO_REVERBERANT_DB) / 20), 2.8)
    error_db, response = min(tries, key=lambda each: each[0])
    assert error_db < 1
    return response


def _simulated(rate: int, source: NDArray, microphone: NDArray, echoes: bool) -> NDArray:
    import pyroomacoustics as pra

    absorption, order = pra.inverse_sabine(REVERBERATION_S, ROOM_METRES)
    room = pra.ShoeBox(ROOM_METRES, fs=rate, materials=pra.Material(absorption), max_order=order * echoes)
    room.add_source(source).add_microphone(microphone).compute_rir()
    return room.rir[0][0]


def _band_gain(response: NDArray, rate: int, band_hz: tuple[float, float]) -> float:
    hertz, gains = freqz(response, worN=1 << 16, fs=rate)
    return float(np.mean(np.abs(gains[(hertz >= band_hz[0]) & (hertz <= band_hz[1])]) ** 2))
