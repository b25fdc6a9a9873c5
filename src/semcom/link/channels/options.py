"""The settings of the built-in channels."""

from dataclasses import dataclass

from semcom.settings import check_fields


@dataclass(frozen=True)
class ChannelOptions:
    """The settings of the built-in channels."""

    rician_k: float = 1.0
    """rician: the K factor, as a ratio of powers."""
    doppler_shift: float = 0.001
    """doppler: the largest shift, as a share of the symbol rate."""
    carrier_offset: float = 0.002
    """offset: each burst's carrier is off by up to this share of the symbol rate, either way."""
    phase_noise: float = 2.0
    """offset: the standard deviation of the phase's step from one symbol to the next, in degrees."""
    delay_spread: float = 100.0
    """tdl-a to tdl-e: the delay spread, in nanoseconds."""

    def __post_init__(self) -> None:
        check_fields(self)
