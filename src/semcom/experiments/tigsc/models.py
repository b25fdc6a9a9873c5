"""The models that the experiments compare, and the curves that are measured with them."""

from typing import NamedTuple

from semcom.link.channels.block_fading import ChannelName
from semcom.text.tigsc.config import AutoencoderConfig, GanConfig


class Variant(NamedTuple):
    label: str
    autoencoder: AutoencoderConfig = AutoencoderConfig()
    gan: GanConfig | None = None


ABLATIONS = {
    "no-adversarial": Variant("ti-gsc, no adversarial loss", gan=GanConfig(adversarial_weight=0)),
    "no-syntactic": Variant("ti-gsc, no syntactic loss", gan=GanConfig(syntactic_weight=0)),
    "no-semantic": Variant("ti-gsc, no semantic loss", gan=GanConfig(semantic_weight=0)),
}
WITH_CSI = {
    "csi": Variant("deepsc", AutoencoderConfig(csi=True)),
    **{f"csi-{v:g}": Variant("deepsc", AutoencoderConfig(csi=True, csi_error=v)) for v in (0.002, 0.02, 0.2)},
}
VARIANTS = {
    "jot": Variant("ti-gsc, JOT", gan=GanConfig()),
    "aot": Variant("ti-gsc, AOT", gan=GanConfig(scheme="aot")),
    "blind": Variant("deepsc"),
    "pilots": Variant("deepsc, 4 pilots", AutoencoderConfig(pilots=4)),
    **WITH_CSI,
    **ABLATIONS,
}


class Autoencoder(NamedTuple):
    """A variant, the channel that it is trained in, and a seed. All go on from one base, for the same steps."""

    variant: str
    channel: ChannelName
    seed: int = 1

    @property
    def name(self) -> str:
        return f"{self.channel}-{self.variant}" + f"-seed-{self.seed}" * (self.seed > 1)


class LmMap(NamedTuple):
    """An `lm-map` at this many symbols a word."""

    rate: int = 8

    @property
    def name(self) -> str:
        return f"lm-map-{self.rate}"


Model = Autoencoder | LmMap


class Curve(NamedTuple):
    """A system in a channel."""

    label: str
    channel: ChannelName
    model: Model | None
    """None for a built-in system, which `spec` then names."""
    spec: str = ""
    """What follows the model's folder to name the system."""

    @property
    def name(self) -> str:
        return f"{self.model.name if self.model else ''}{self.spec}-in-{self.channel}"


def learned(variant: str, channel: ChannelName, seed: int = 1) -> Curve:
    label = VARIANTS[variant].label + f", seed {seed}" * (seed > 1)
    return Curve(label, channel, Autoencoder(variant, channel, seed))


def unprepared(channel: ChannelName) -> Curve:
    """The autoencoder in a fade that it never met in training."""
    return Curve("deepsc, trained over AWGN", channel, Autoencoder("blind", "awgn"))


def convolutional(channel: ChannelName, csi: bool) -> list[Curve]:
    return [Curve(name, channel, None, name + "+csi" * csi) for name in ("huffman-cc", "fixed-cc")]


def lm_map(channel: ChannelName, rate: int = 8) -> Curve:
    return Curve("lm-map", channel, LmMap(rate))


def lm_ldpc(channel: ChannelName) -> Curve:
    return Curve("lm-ldpc", channel, LmMap(), "+ldpc")
