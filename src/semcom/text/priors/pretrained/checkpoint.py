"""Finding a model's files, by its name on Hugging Face or in a folder, and reading its settings and weights."""

from dataclasses import dataclass
from decimal import Context, Decimal, localcontext
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open

from semcom.errors import SemcomError, require
from semcom.files import read_json
from semcom.settings import check_fields

RECOMMENDED = "HuggingFaceTB/SmolLM2-135M"
MAX_CONTEXT = 8192
"""The most tokens of prompt and line together, whatever a model allows, since the time grows with their square."""
CONFIG, TOKENIZER = "config.json", "tokenizer.json"
_WEIGHTS, _SHARDS = "model.safetensors", "model.safetensors.index.json"
_TWO_PI = Decimal("6.283185307179586476925286766559")


class UnsupportedModel(SemcomError):
    """The model is there, but is not of a kind that can be run exactly."""


def model_file(model: str, name: str) -> Path:
    """The path of a file of `model`, which is a folder or a name on Hugging Face.

    A file that is already in Hugging Face's cache is used as it is, so a link works with no network, and a new
    revision of the model never changes one end of it unasked.
    """
    path = _optional_file(model, name)
    if path is None:
        raise SemcomError(f"{model}: the model has no {name}")
    return path


def _optional_file(model: str, name: str) -> Path | None:
    if Path(model).is_dir():
        return Path(model, name) if Path(model, name).is_file() else None
    import huggingface_hub as hub
    from huggingface_hub.errors import RemoteEntryNotFoundError

    try:
        cached = hub.try_to_load_from_cache(model, name)
        if cached is not None:  # The cache also remembers that a file does not exist.
            return Path(cached) if isinstance(cached, str) else None
        return Path(hub.hf_hub_download(model, name))
    except RemoteEntryNotFoundError:
        return None
    except Exception as error:  # The errors of the library and of its HTTP client share no narrower class.
        cause = (str(error).strip() or type(error).__name__).splitlines()[0]
        raise SemcomError(f"{model}: no such folder, and no such model to be had from Hugging Face ({cause})") from None


@dataclass(frozen=True)
class Shape:
    """A Llama model's settings, under their names in config.json."""

    vocab_size: int
    hidden_size: int
    intermediate_size: int
    num_hidden_layers: int
    num_attention_heads: int
    num_key_value_heads: int
    head_dim: int
    max_position_embeddings: int
    rms_norm_eps: float
    tie_word_embeddings: bool
    bos_token_id: int | None
    radians: tuple[float, ...]
    """How far the rotary embedding turns each pair of a head's dimensions from one position to the next."""

    def __post_init__(self) -> None:
        check_fields(self)
        require(0 <= (self.bos_token_id or 0) < self.vocab_size, "bos_token_id is not a token")
        require(self.head_dim % 2 == self.hidden_size % 2 == 0, "hidden_size and head_dim must be even")
        require(self.num_attention_heads % self.num_key_value_heads == 0, "the heads do not form equal groups")
        require(max(self.radians) <= 1, "the rotary embedding turns by more than a radian a position")

    @property
    def context(self) -> int:
        """The most tokens that the model reads."""
        return min(self.max_position_embeddings, MAX_CONTEXT)


def read_shape(model: str) -> Shape:
    """The settings of `model`. Raises `SemcomError` if it is missing or is not of the Llama architecture."""
    config = read_json(model_file(model, CONFIG))
    kind = config.get("model_type") if isinstance(config, dict) else None
    if kind != "llama":
        named = kind or "not named"
        raise UnsupportedModel(f"{model}: its architecture is {named}, and only llama can be used, as in {RECOMMENDED}")
    usual = {"hidden_act": "silu", "attention_bias": False, "mlp_bias": False, "quantization_config": None}
    for name, value in usual.items():
        if config.get(name, value) != value:
            raise UnsupportedModel(f"{model}: the {name} in its {CONFIG} is not supported")
    try:
        heads = config["num_attention_heads"]
        head_dim = config.get("head_dim") or config["hidden_size"] // heads
        return Shape(
            config["vocab_size"],
            config["hidden_size"],
            config["intermediate_size"],
            config["num_hidden_layers"],
            heads,
            config.get("num_key_value_heads") or heads,
            head_dim,
            config.get("max_position_embeddings", 2048),
            config.get("rms_norm_eps", 1e-6),
            config.get("tie_word_embeddings", False),
            config.get("bos_token_id"),
            _radians(config, head_dim),
        )
    except KeyError as error:
        raise SemcomError(f"{model}: its {CONFIG} lacks {error}") from None
    except (SemcomError, TypeError, ValueError, ArithmeticError) as error:
        raise UnsupportedModel(f"{model}: its {CONFIG} cannot be used: {error}") from None


def _radians(config: dict[str, Any], head_dim: int) -> tuple[float, ...]:
    """θ^(-2i / d) (Su et al., arXiv 2104.09864), in decimal arithmetic, whose exp and ln are correctly rounded."""
    rope = config.get("rope_parameters") or config.get("rope_scaling") or {}
    kind = rope.get("rope_type", rope.get("type", "default"))
    require(kind in ("default", "linear", "llama3"), f"rotary embeddings of the type {kind} are not supported")
    with localcontext(Context(prec=30)):
        log_theta = Decimal(rope.get("rope_theta", config.get("rope_theta", 10_000))).ln()
        radians = [(-log_theta * 2 * i / head_dim).exp() for i in range(head_dim // 2)]
        if kind == "linear":
            radians = [angle / Decimal(rope["factor"]) for angle in radians]
        elif kind == "llama3":  # The slow rotations are slowed by the factor, the fast are kept, and the rest blend.
            low, high = Decimal(rope["low_freq_factor"]), Decimal(rope["high_freq_factor"])
            for i, angle in enumerate(radians):
                turns = rope["original_max_position_embeddings"] * angle / _TWO_PI
                kept = min(max((turns - low) / (high - low), Decimal(0)), Decimal(1))
                radians[i] = angle * (kept + (1 - kept) / Decimal(rope["factor"]))
        return tuple(map(float, radians))


class Weights:
    """A model's safetensors, in one file or several."""

    def __init__(self, model: str) -> None:
        self._model, self._shards = model, {}
        if _optional_file(model, _WEIGHTS) is None and (index := _optional_file(model, _SHARDS)):
            self._shards = read_json(index).get("weight_map", {})

    def read(self, name: str, *shape: int) -> NDArray[np.float32]:
        """One tensor, which must have this shape. The file is closed again, so that it does not stay in memory."""
        path = model_file(self._model, self._shards.get(name, _WEIGHTS))
        try:
            with safe_open(path, "pt") as file:  # numpy has no bfloat16.
                tensor = file.get_tensor(name)
        except (SafetensorError, OSError) as error:
            raise SemcomError(f"{path}: cannot read {name}: {error}") from None
        require(tensor.shape == shape, f"{path}: {name} is {tuple(tensor.shape)}, where {CONFIG} implies {shape}")
        return tensor.float().numpy()
