"""The settings that every neural codec is trained with."""

import math
from dataclasses import KW_ONLY, dataclass, fields
from typing import Any

from semcom.errors import require
from semcom.settings import check_fields

MAX_TOKENS = 1 << 16
_MAX_SNR_DB = 200.0


@dataclass(frozen=True)
class CodecConfig:
    """The tokens, the training channel and the optimiser of a neural codec.

    >>> CodecConfig(channel="doppler", snr_db=(20, 0))
    Traceback (most recent call last):
    semcom.errors.SemcomError: snr_db must be a range from low to high within ±200 dB, not (20, 0)
    """

    vocabulary: int = 4096
    """The most subword tokens."""
    _: KW_ONLY
    max_tokens: int = 128
    """Longer lines are not trained on. A trained system refuses lines longer than any in its corpus."""
    csi: bool = False
    """Give the receiver the gain `h` of each symbol, as declared side information."""
    csi_error: float = 0.0
    """The variance v² of the error on that `h`."""
    channel: str = "rician"
    """The channel to train in: a built-in one, such as awgn, rayleigh or doppler; in a command also module:name."""
    rician_k: float = 1.0
    """The K factor of a Rician channel, as a ratio of powers."""
    snr_db: tuple[float, float] = (3.0, 21.0)
    """Each training burst's SNR is drawn uniformly from this range."""
    batch: int = 48
    """Sentences in a step, all of one length."""
    learning_rate: float = 2e-3
    """Adam's learning rate for the encoder and the decoder."""
    weight_decay: float = 0.0
    """Adam's L2 penalty on them."""
    anneal: bool = True
    """Warm the learning rates up, and lower them to zero at the end."""
    epochs: int | None = None
    """The length of a run without a budget. If unset: 10,000 steps, or 60 epochs if that is fewer."""

    def __post_init__(self) -> None:
        check_fields(self)
        require_positive(self, "batch", "learning_rate")
        require_positive(self, "max_tokens", up_to=MAX_TOKENS)
        require_not_negative(self, "csi_error", "rician_k", "weight_decay")
        require(self.epochs is None or self.epochs > 0, "epochs must be above 0")
        require(256 <= self.vocabulary <= 1 << 20, "vocabulary must be at least 256, a token a byte, and at most 2^20")
        require(self.csi or not self.csi_error, "csi_error needs csi")
        require(
            -_MAX_SNR_DB <= self.snr_db[0] <= self.snr_db[1] <= _MAX_SNR_DB,
            f"snr_db must be a range from low to high within ±{_MAX_SNR_DB:g} dB, not {self.snr_db}",
        )


def require_positive(config: Any, *names: str, up_to: int | None = None) -> None:
    """Refuse any of these fields of `config` that is not a finite number above 0, or is over `up_to`."""
    for name in names:
        value = getattr(config, name)
        require(0 < value < math.inf, f"{name} must be above 0, and finite")
        require(up_to is None or value <= up_to, f"{name} must be at most {up_to or 0:,}")


def require_not_negative(config: Any, *names: str) -> None:
    """Refuse any of these fields of `config` that is not a finite number of 0 or more."""
    for name in names:
        require(0 <= getattr(config, name) < math.inf, f"{name} must be 0 or more, and finite")


def refuse_unused(config: Any, reason: str, *names: str) -> None:
    """Refuse any of these fields of `config` that is not at its default, since for `reason` it would be ignored."""
    for field in fields(config):
        ignored = field.name in names and getattr(config, field.name) != field.default
        require(not ignored, f"{field.name} would have no effect {reason}")
