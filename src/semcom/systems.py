"""Finding a system or a channel by its name."""

import pkgutil
import re
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

from semcom.errors import SemcomError, require
from semcom.graph.options import SYSTEMS as GRAPH_SYSTEMS
from semcom.link.channels.block_fading import Channel
from semcom.link.channels.names import named_channel
from semcom.link.channels.options import ChannelOptions
from semcom.link.system import System
from semcom.training.device import pick_device
from semcom.training.folder import read_config

SHIPPED = ("lm-map", "ti-gsc", "deepsc")
"""The built-in systems that come with weights."""
DIGITAL = ("lm-ldpc", "huffman-cc", "fixed-cc")
BUILT_IN = SHIPPED + DIGITAL
DEFAULT = SHIPPED[0]

_OWN = re.compile(r"[\w.]+:\w+")
_VARIANTS = {"csi": ("lm-map", "huffman-cc", "fixed-cc"), "ldpc": ("lm-map",), "bits": tuple(GRAPH_SYSTEMS)}


def load_system(
    name: str | Path = DEFAULT,
    *,
    device: str = "auto",
    effort: float = 1.0,
    checksum: bool = False,
    pretrained: str | None = None,
) -> System:
    """Load a built-in name, a folder that training wrote, or `module:name` for a system of your own.

    `effort`, `checksum` and `pretrained` are settings of `lm-map`. After `lm-map`, `huffman-cc` or `fixed-cc`,
    `+csi` gives the receiver the true `h`. After an `lm-map` folder, `+ldpc` is `lm-ldpc` with its language model.
    After a graph system's folder, `+bits` is its symbols with no inference.
    """
    if isinstance(name, str) and _OWN.fullmatch(name) and not Path(name).is_dir():
        require(not checksum, f"{name}: only lm-map has a checksum")
        return _import_system(name)
    stem, _, variant = str(name).rpartition("+")
    name, variant = (stem, variant) if variant in _VARIANTS and stem and not Path(name).is_dir() else (name, "")
    folder = trained_folder(DEFAULT if name in DIGITAL else name)  # The digital ones use lm-map's statistics.
    config = read_config(folder)
    kind = str(name) if name in DIGITAL else config["system"]
    require((kind == "lm-map" and variant != "ldpc") or not checksum, f"{name}: only lm-map has a checksum")
    if variant and kind not in _VARIANTS[variant]:
        raise SemcomError(f"{name}: only {', '.join(_VARIANTS[variant])} take +{variant}")
    match kind:
        case "ti-gsc" | "deepsc":
            from semcom.text.tigsc.system import load_tigsc

            system = load_tigsc(folder, config, pick_device(device))
        case _ if name in DIGITAL or variant == "ldpc":
            from semcom.text.digital.systems import load_digital

            system = load_digital(kind if name in DIGITAL else "lm-ldpc", folder, config, csi=variant == "csi")
        case "lm-map":
            from semcom.text.lmmap.pretrained import Pretrained
            from semcom.text.lmmap.system import load_lmmap

            second = Pretrained(pretrained, pick_device(device)) if pretrained else None
            system = load_lmmap(folder, config, effort=effort, checksum=checksum, csi=bool(variant), pretrained=second)
        case _ if kind in GRAPH_SYSTEMS:
            from semcom.graph.trained import load_trained_graph

            trained = load_trained_graph(folder)
            system = trained.system_on_bits(inference=False) if variant else trained.system()
        case _:
            raise SemcomError(f"{folder}: holds a system of an unknown kind, {kind!r}")
    if name in BUILT_IN:
        return system
    # Only the last part of the path, since the name goes into recordings and results that are passed on.
    return replace(system, name=f"{system.name} ({folder.resolve().name})")


def trained_folder(name: str | Path) -> Path:
    """The folder of a built-in system, or else `name` as a path."""
    if name in SHIPPED:
        return Path(__file__).parent / "weights" / name
    require(name not in DIGITAL, f"{name}: is not trained, so it has no folder")
    require(
        name not in GRAPH_SYSTEMS or Path(name).is_dir(),
        f"{name}: learns from your graph; run `semcom train {name} --data GRAPH -o DIR`, and name that folder",
    )
    require(
        Path(name).is_dir(),
        f"{name}: not a built-in system ({', '.join(BUILT_IN)}), a trained folder, or module:name",
    )
    return Path(name)


def load_channel(name: str, options: ChannelOptions = ChannelOptions(), samples_per_symbol: float = 1) -> Channel:
    """Load a built-in channel, or `module:name` for one of your own."""
    if not _OWN.fullmatch(name):
        return named_channel(name, options, samples_per_symbol)
    found = _import(name)
    channel = found() if isinstance(found, type) else found
    require(callable(channel) and hasattr(channel, "name"), f"{name}: a channel must be callable and have a name")
    return channel


def _import_system(name: str) -> System:
    found = _import(name)
    system = found() if callable(found) else found
    require(isinstance(system, System), f"{name}: must be a semcom.System, or a function that returns one")
    return system


def _import(name: str) -> Any:
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        return pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise SemcomError(f"{name}: {error}") from None
