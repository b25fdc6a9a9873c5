"""The built-in channels by name."""

from collections.abc import Callable
from functools import partial

from semcom.errors import require
from semcom.link.channels.block_fading import AWGN, Channel, DeepscConventions, Rayleigh, Rician
from semcom.link.channels.options import ChannelOptions
from semcom.link.channels.time_varying import PROFILES, CarrierOffset, Doppler, Tdl


def named_channel(name: str, options: ChannelOptions = ChannelOptions(), samples_per_symbol: float = 1) -> Channel:
    """The built-in channel called `name`. A channel that moves needs to know how many samples make a symbol."""
    makers: dict[str, Callable[[], Channel]] = {
        "awgn": AWGN,
        "rician": partial(Rician, options.rician_k),
        "rayleigh": Rayleigh,
        "doppler": partial(Doppler, options.doppler_shift, samples_per_symbol),
        "offset": partial(CarrierOffset, options.carrier_offset, options.phase_noise, samples_per_symbol),
        **{f"tdl-{profile.lower()}": partial(Tdl, profile, options.delay_spread) for profile in PROFILES},
        "deepsc-awgn": partial(DeepscConventions, AWGN()),
        "deepsc-rician": lambda: DeepscConventions(Rician(options.rician_k), power=2.0),
        "deepsc-rayleigh": partial(DeepscConventions, Rayleigh()),
    }
    require(name.lower() in makers, f"unknown channel {name!r}; choose from {', '.join(makers)}")
    channel = makers[name.lower()]()
    require(
        samples_per_symbol == 1 or not isinstance(channel, Tdl), f"{name}: is OFDM, so it needs one sample a symbol"
    )
    return channel
