"""The settings of `ti-gsc` and `deepsc`, and their presets."""

from dataclasses import dataclass
from typing import Literal

from semcom.errors import require
from semcom.settings import check_fields
from semcom.text.neural.config import CodecConfig, require_not_negative, require_positive

_MAX_WIDTH, _MAX_LAYERS = 1 << 16, 256  # Far above any published model, so that a damaged config is refused at once.


@dataclass(frozen=True, kw_only=True)
class AutoencoderConfig(CodecConfig):
    """The autoencoder (AEDM), and the settings of `CodecConfig` for its training. The defaults learn fast on a CPU."""

    width: int = 128
    """The transformer's width."""
    layers: int = 1
    """Layers in the encoder, and again in the decoder."""
    heads: int = 4
    """Attention heads."""
    feed_forward: int = 256
    """The width of each layer's feed-forward part."""
    dropout: float = 0.0
    """Dropout after attention and after the feed-forward part."""
    aligned: bool = True
    """Add each token's received features to the decoder's input, so attention need not learn to align them."""
    symbols_per_token: int = 8
    """Complex symbols sent for each token."""
    pilots: int = 0
    """Known symbols before each burst, counted in its rate. The receiver corrects the phase with them."""

    def __post_init__(self) -> None:
        super().__post_init__()
        require_positive(self, "width", "heads", "feed_forward", "symbols_per_token", up_to=_MAX_WIDTH)
        require_positive(self, "layers", up_to=_MAX_LAYERS)
        require(0 <= self.pilots <= _MAX_WIDTH, f"pilots must be 0 or more, and at most {_MAX_WIDTH:,}")
        require(0 <= self.dropout < 1, "dropout must be from 0 to below 1")
        require(self.width % (2 * self.heads) == 0, "width must be a multiple of twice the heads")
        require(not (self.csi and self.pilots), "choose csi or pilots, not both")


@dataclass(frozen=True)
class GanConfig:
    """The suppressor (GSDSM), its critic, and the losses of Eq. 12."""

    scheme: Literal["jot", "aot"] = "jot"
    """Joint training (Algorithm 1), or alternating (Algorithm 4)."""
    alternate_every: int = 2
    """n_altv: under AOT, one batch in this many runs Algorithms 2 and 3, and the others run Algorithm 1."""
    suppressor_width: int = 64
    """Channels at the U-Net's top level."""
    critic_width: int = 32
    """Channels in the critic."""
    critic_norm: Literal["sample", "batch"] = "sample"
    """Normalise over each burst, or over the batch as the paper does. The gradient penalty assumes the first."""
    gan_learning_rate: float = 2e-3
    """Adam's learning rate for the suppressor and the critic."""
    cross_entropy_weight: float = 1.0
    """w1 of Eq. 12: the weight of the tokens' cross-entropy."""
    adversarial_weight: float = 0.001
    """w2 of Eq. 12: the weight of the critic's score."""
    aot_adversarial_weight: float = 0.001
    """w3: the adversarial weight in Algorithm 2."""
    syntactic_weight: float = 0.1
    """λ of Eq. 11: the weight of the mean squared error between the suppressed signal and the sent one."""
    semantic_weight: float = 0.01
    """γ of Eq. 11: the weight of that error after the channel decoder."""
    penalty_weight: float = 10.0
    """λ of Eq. 5: the weight of the critic's gradient penalty."""
    suppression_trains_encoder: bool = False
    """Let the adversarial, syntactic and semantic losses train the encoder too, as in the paper's JOT.
    They reward a transmitter that sends a constant, so by default they train the suppressor alone."""
    freeze_autoencoder: bool = False
    """Train only the suppressor and the critic, behind the autoencoder that the run starts from."""

    def __post_init__(self) -> None:
        check_fields(self)
        require_positive(self, "alternate_every", "gan_learning_rate")
        require_positive(self, "suppressor_width", "critic_width", up_to=_MAX_WIDTH)
        require_not_negative(self, *(name for name in vars(self) if name.endswith("_weight")))


Preset = Literal["fast", "paper"]

PRESETS: dict[Preset, tuple[AutoencoderConfig, GanConfig]] = {
    "fast": (AutoencoderConfig(), GanConfig()),
    "paper": (
        AutoencoderConfig(
            vocabulary=22_234,
            layers=4,
            heads=8,
            feed_forward=512,
            dropout=0.1,
            aligned=False,
            snr_db=(8.0, 13.0),  # DeepSC's 5 to 10 dB, whose label is 3 dB below Es/N0.
            batch=128,
            learning_rate=1e-4,
            weight_decay=5e-4,
            anneal=False,
            epochs=60,
        ),
        GanConfig(gan_learning_rate=2e-4),
    ),
}
"""Settings for `train_tigsc`: `fast` is tuned for a CPU, and `paper` has the paper's sizes and optimiser."""
