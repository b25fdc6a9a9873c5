"""Channels whose gain changes within a burst. The `h` that they report is the gain of each symbol."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import torch
from torch import Generator, Tensor

from semcom.errors import require
from semcom.link.channels.block_fading import Arrival, block_fading, complex_normal
from semcom.link.sionna_import import phy
from semcom.settings import check_fields

Profile = Literal["A", "B", "C", "D", "E"]
PROFILES: tuple[Profile, ...] = ("A", "B", "C", "D", "E")
_RAYS = 32  # Clarke's model: this many waves, with Gaussian gains, arrive from directions drawn at random.
_SUBCARRIERS, _SPACING_HZ, _PREFIX = 64, 15e3, 1 / 14
_CARRIER_HZ, _SPEED = 3.5e9, 3.0


def _through(x: Tensor, gains: Tensor, snr_db: float | Tensor, generator: Generator) -> Arrival:
    return block_fading(x, gains.to(torch.complex64), snr_db, generator)


def _uniform(shape: tuple[int, ...], generator: Generator) -> Tensor:
    """From -1 to 1."""
    return 2 * torch.rand(shape, dtype=torch.float64, generator=generator) - 1


@dataclass(frozen=True)
class Doppler:
    """Rayleigh fading with Jakes's spectrum: the gains `n` symbols apart correlate as `J0(2π shift n)`."""

    shift: float = 0.001
    """The largest Doppler shift, as a share of the symbol rate."""
    samples_per_symbol: float = 1

    def __post_init__(self) -> None:
        check_fields(self)
        require(0 <= self.shift <= 0.5, f"the Doppler shift must be from 0 to 0.5 of the symbol rate, not {self.shift}")

    @property
    def name(self) -> str:
        return f"doppler ({100 * self.shift:g}%)"

    def __call__(self, x: Tensor, snr_db: float | Tensor, generator: Generator) -> Arrival:
        rays = complex_normal((len(x), _RAYS, 1), generator) / math.sqrt(_RAYS)
        angles = math.pi * _uniform(rays.shape, generator)
        radians_per_sample = 2 * math.pi * self.shift / self.samples_per_symbol * angles.cos()
        times = torch.arange(x.shape[1]).split(1 << 16)
        gains = torch.cat([(rays * torch.exp(1j * radians_per_sample * part)).sum(1) for part in times], 1)
        return _through(x, gains, snr_db, generator)


@dataclass(frozen=True)
class CarrierOffset:
    """White noise, and a carrier with an unknown phase, an offset, and a random walk on top."""

    offset: float = 0.002
    """Each burst's offset is uniform within this share of the symbol rate, either way."""
    phase_noise: float = 2.0
    """The standard deviation of the phase's step from one symbol to the next, in degrees."""
    samples_per_symbol: float = 1

    def __post_init__(self) -> None:
        check_fields(self)
        require(
            0 <= self.offset <= 0.5, f"the carrier offset must be from 0 to 0.5 of the symbol rate, not {self.offset}"
        )
        require(0 <= self.phase_noise <= 180, f"the phase noise must be from 0 to 180 degrees, not {self.phase_noise}")

    @property
    def name(self) -> str:
        return f"offset ({100 * self.offset:g}%, {self.phase_noise:g}°)"

    def __call__(self, x: Tensor, snr_db: float | Tensor, generator: Generator) -> Arrival:
        start_phase, offset_share = _uniform((2, len(x), 1), generator)
        # Gaussian steps come from uniform draws, since `randn` starts with other numbers at another length, and
        # bursts of every length must meet the same phases.
        walk = _uniform(x.shape, generator).clamp_min(1e-15 - 1).erfinv() * math.sqrt(2 / self.samples_per_symbol)
        drift = 2 * math.pi * self.offset * offset_share / self.samples_per_symbol
        steps = drift + math.radians(self.phase_noise) * walk
        return _through(x, torch.exp(1j * (math.pi * start_phase + steps.cumsum(1))), snr_db, generator)


@dataclass(frozen=True)
class Tdl:
    """A tapped delay line of 3GPP TR 38.901, from Sionna, under OFDM whose prefix holds every echo.

    There are 64 subcarriers 15 kHz apart at 3.5 GHz, and the receiver moves at 3 m/s. Symbols run up the subcarriers
    of one OFDM symbol and down those of the next, so that neighbours have neighbouring gains.
    """

    profile: Profile = "A"
    delay_spread: float = 100.0
    """In nanoseconds."""

    def __post_init__(self) -> None:
        check_fields(self)
        require(
            0 < self.delay_spread <= 1000,
            f"the delay spread must be above 0 and up to 1,000 ns, not {self.delay_spread}",
        )

    @property
    def name(self) -> str:
        return f"tdl-{self.profile.lower()} ({self.delay_spread:g} ns)"

    @cached_property
    def _model(self) -> Any:
        spread, speeds = 1e-9 * self.delay_spread, {"min_speed": _SPEED, "max_speed": _SPEED}
        return phy().channel.tr38901.TDL(self.profile, spread, _CARRIER_HZ, **speeds, device="cpu")

    def __call__(self, x: Tensor, snr_db: float | Tensor, generator: Generator) -> Arrival:
        shared = self._model.torch_rng  # Sionna has one generator for the whole process, so its state is put back.
        state = shared.get_state()
        try:
            shared.manual_seed(int(torch.randint(1 << 62, (), generator=generator)))
            taps, delays = self._model(len(x), -(-x.shape[1] // _SUBCARRIERS), _SPACING_HZ / (1 + _PREFIX))
        finally:
            shared.set_state(state)
        frequencies = phy().channel.subcarrier_frequencies(_SUBCARRIERS, _SPACING_HZ, device="cpu")
        grid = phy().channel.cir_to_ofdm_channel(frequencies, taps, delays).reshape(len(x), -1, _SUBCARRIERS)
        grid[:, 1::2] = grid[:, 1::2].flip(2)
        return _through(x, grid.flatten(1)[:, : x.shape[1]], snr_db, generator)
