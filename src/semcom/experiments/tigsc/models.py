"""The models that the experiments compare, and the curves that are measured with them."""

from dataclasses import replace
from typing import NamedTuple

from semcom.link.channels.block_fading import ChannelName
from semcom.text.tigsc.config import AutoencoderConfig, GanConfig

BASE = "base"
"""The autoencoder that is trained over AWGN, and from which most others go on."""


class Variant(NamedTuple):
    """How one kind of autoencoder is set up and trained."""

    label: str
    autoencoder: AutoencoderConfig = AutoencoderConfig()
    gan: GanConfig | None = None
    start: str | None = BASE
    """What it goes on from: the base, another variant in the same channel, or nothing."""
    length: int = 1
    """Its steps, as a multiple of the scale's."""


def _ablations(gan: GanConfig, name: str, label: str) -> dict[str, Variant]:
    """Without each of the three losses in turn."""
    without = {
        "adversarial": replace(gan, adversarial_weight=0),
        "syntactic": replace(gan, syntactic_weight=0),
        "semantic": replace(gan, semantic_weight=0),
    }
    return {f"{name}no-{loss}": Variant(f"{label}, no {loss} loss", gan=each) for loss, each in without.items()}


_AS_PAPER = GanConfig(suppression_trains_encoder=True)
# At these weights each term gives the suppressor 0.25 to 0.45 of the gradient that the cross-entropy does.
# They are scaled from the `gradients` of results/ti-gsc/short-runs.json.
_STRONG = GanConfig(adversarial_weight=0.02, syntactic_weight=3.0, semantic_weight=0.7)
# From a cold start, the paper's form collapses the transmitter and stalls, at the default weights and at a tenth of
# them. At a hundredth it does not stall here, though it does in the 2,000-step runs of short-runs.json.
_COLD_AS_PAPER = replace(_AS_PAPER, adversarial_weight=1e-5, syntactic_weight=1e-3, semantic_weight=1e-4)


def _cold(label: str, gan: GanConfig | None) -> Variant:
    """From scratch and without the aligned features. Attention has to find the alignment, so it trains for longer."""
    return Variant(label, AutoencoderConfig(aligned=False), gan, start=None, length=3)


ABLATIONS = _ablations(_AS_PAPER, "", "ti-gsc")
STRONG_ABLATIONS = _ablations(_STRONG, "strong-", "ti-gsc, strong weights")
WITH_CSI = {
    "csi": Variant("deepsc", AutoencoderConfig(csi=True)),
    **{f"csi-{v:g}": Variant("deepsc", AutoencoderConfig(csi=True, csi_error=v)) for v in (0.002, 0.02, 0.2)},
}
VARIANTS = {
    "jot": Variant("ti-gsc, JOT", gan=_AS_PAPER),
    "aot": Variant("ti-gsc, AOT", gan=replace(_AS_PAPER, scheme="aot")),
    "blind": Variant("deepsc"),
    "pilots": Variant("deepsc, 4 pilots", AutoencoderConfig(pilots=4)),
    **WITH_CSI,
    **ABLATIONS,
    "strong": Variant("ti-gsc, strong weights", gan=_STRONG),
    **STRONG_ABLATIONS,
    "cold-blind": _cold("deepsc, cold", None),
    "cold-jot": _cold("ti-gsc, cold, light weights", _COLD_AS_PAPER),
    "cold-guarded": _cold("ti-gsc, cold, guarded", GanConfig()),
    "cold-unguarded": _cold("ti-gsc, cold, unguarded", _AS_PAPER),
    "frozen": Variant("frozen deepsc with a suppressor", gan=GanConfig(freeze_autoencoder=True), start="csi"),
}


class Autoencoder(NamedTuple):
    """A variant, the channel that it is trained in, and a seed."""

    variant: str
    channel: ChannelName
    seed: int = 1

    @property
    def name(self) -> str:
        return f"{self.channel}-{self.variant}" + f"-seed-{self.seed}" * (self.seed > 1)

    @property
    def ancestors(self) -> list[Autoencoder | None]:
        """The model that it goes on from, then that one's, and so on. None is the base."""
        start = VARIANTS[self.variant].start
        if start is None or start == BASE:
            return [None] if start else []
        parent = self._replace(variant=start)
        return [parent, *parent.ancestors]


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
    withhold_csi: bool = False
    """Do not give the receiver the CSI that it was trained with."""

    @property
    def name(self) -> str:
        return f"{self.model.name if self.model else ''}{self.spec}{'-withheld' * self.withhold_csi}-in-{self.channel}"

    @property
    def full_label(self) -> str:
        """The label for a file that has no column for side information."""
        return self.label + ", true CSI" * (self == learned("csi", self.channel))


def learned(variant: str, channel: ChannelName, seed: int = 1) -> Curve:
    """A variant in the channel that it was trained in."""
    label = VARIANTS[variant].label + f", seed {seed}" * (seed > 1)
    return Curve(label, channel, Autoencoder(variant, channel, seed))


def unprepared(channel: ChannelName) -> Curve:
    """The autoencoder in a fade that it never met in training."""
    return Curve("deepsc, trained over AWGN", channel, Autoencoder("blind", "awgn"))


def csi_withheld(channel: ChannelName) -> Curve:
    """The autoencoder that was trained with true CSI, without it."""
    return Curve("deepsc, its CSI taken away", channel, Autoencoder("csi", channel), withhold_csi=True)


def convolutional(channel: ChannelName, csi: bool) -> list[Curve]:
    """The paper's two digital baselines."""
    return [Curve(name, channel, None, name + "+csi" * csi) for name in ("huffman-cc", "fixed-cc")]


def lm_map(channel: ChannelName, rate: int = 8) -> Curve:
    """The study's own `lm-map`, at this many symbols a word."""
    return Curve("lm-map", channel, LmMap(rate))


def lm_ldpc(channel: ChannelName) -> Curve:
    """`lm-ldpc` with the language model of that `lm-map`."""
    return Curve("lm-ldpc", channel, LmMap(), "+ldpc")
