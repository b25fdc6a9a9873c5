"""Loading a folder that `train_codec` wrote, with the code that the user names."""

import torch

from semcom.link.channels.block_fading import AWGN
from semcom.link.options import Family, Spec, SystemOptions
from semcom.link.system import System
from semcom.text.codec.model import Codec
from semcom.text.neural.config import CodecConfig
from semcom.text.neural.own_code import named_by_user
from semcom.text.neural.signals import TrainingLink
from semcom.text.neural.transceiver import load_weights, neural_system
from semcom.text.tokens import load_tokens
from semcom.training.device import pick_device
from semcom.training.folder import WEIGHTS, load_tensors, unpacking


def _load(spec: Spec, options: SystemOptions) -> System:
    folder = spec.folder
    with unpacking(folder):
        config, recorded = CodecConfig(**spec.config["settings"]), spec.config["code"]["build"]["name"]
    build = named_by_user(spec.code, folder, "model", recorded)
    tokens, (weights, _) = load_tokens(folder), load_tensors(folder / WEIGHTS)
    with torch.random.fork_rng(devices=[]):
        codec = Codec(build, len(tokens), TrainingLink(AWGN(), config))  # A loaded system never uses its own channel.
    with unpacking(folder, "its weights are damaged, or are not those of the code that was named"):
        load_weights(codec, weights)
    encoder = [weights[name] for name in sorted(weights) if name.startswith("encoder.")]
    return neural_system(folder, spec.config, codec.on(pick_device(options.device)).eval(), tokens, encoder)


FAMILY = Family(_load, takes_code=True)
