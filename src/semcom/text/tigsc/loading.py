"""Loading a folder that `train_tigsc` wrote."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch

from semcom.errors import require
from semcom.link.options import Family, Spec, SystemOptions
from semcom.link.system import System
from semcom.text.neural.own_code import named_by_user
from semcom.text.neural.transceiver import load_weights, neural_system
from semcom.text.tigsc.config import AutoencoderConfig, GanConfig
from semcom.text.tigsc.model import Model
from semcom.text.tigsc.own_parts import BuildPart
from semcom.text.tokens import Tokens, load_tokens
from semcom.training.device import pick_device
from semcom.training.folder import WEIGHTS, load_tensors, unpacking

SIZES = ("width", "layers", "heads", "feed_forward", "symbols_per_token")
"""The settings that two autoencoders must share for the weights of one to suit the other."""
_ARCHITECTURE = (*SIZES, "aligned", "max_tokens", "pilots", "csi", "csi_error")


def own_suppressor(config: Mapping[str, Any]) -> str | None:
    """The name of the user's own suppressor that a stored config records, if any."""
    return (config.get("code", {}).get("suppressor") or {}).get("name")


def load_model(folder: Path, config: Mapping[str, Any], suppressor: BuildPart | None = None) -> tuple[Model, Tokens]:
    """The model, on the CPU, and its tokens. `suppressor` builds the user's own, if it was trained with one."""
    with unpacking(folder):
        # The other settings only record how it was trained, and need not pass today's checks.
        stored = {name: config["autoencoder"][name] for name in _ARCHITECTURE}
        stored.update(aligned=bool(stored["aligned"]), csi=bool(stored["csi"]))
        autoencoder = AutoencoderConfig(**stored)
        gan = GanConfig(suppressor_width=config["gan"]["suppressor_width"]) if config["gan"] else None
        recorded = own_suppressor(config)
    require(recorded or suppressor is None, f"{folder}: has no suppressor of your own, so it takes no code")
    suppressor = named_by_user(suppressor, folder, "suppressor", recorded) if recorded else None
    tokens, (weights, _) = load_tokens(folder), load_tensors(folder / WEIGHTS)
    with unpacking(folder), torch.random.fork_rng(devices=[]):
        model = Model(len(tokens), autoencoder, gan, suppressor=suppressor)
        load_weights(model, weights)
    return model.eval(), tokens


def _load(spec: Spec, options: SystemOptions) -> System:
    model, tokens = load_model(spec.folder, spec.config, spec.code)
    encoder = [tensor.half() for _, tensor in sorted(model.encoder.state_dict().items())]  # As they are stored.
    return neural_system(spec.folder, spec.config, model.to(pick_device(options.device)), tokens, encoder)


FAMILY = Family(_load, takes_code=True)
