"""Finding a system or a channel by its name."""

import pkgutil
import re
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

from semcom.errors import SemcomError, require
from semcom.link.channels import Channel, named_channel
from semcom.link.system import System
from semcom.training.device import pick_device
from semcom.training.folder import read_config

SHIPPED = ("lm-map", "ti-gsc")
DEFAULT = SHIPPED[0]

_OWN = re.compile(r"[\w.]+:\w+")
_WITH_CSI = "+csi"


def load_system(
    name: str | Path = DEFAULT, *, device: str = "auto", effort: float = 1.0, checksum: bool = False
) -> System:
    """Load a built-in name, a folder that training wrote, or `module:name` for a system of your own.

    `effort` and `checksum` are settings of `lm-map`, which is given the true `h` if its name ends in `+csi`.
    """
    if isinstance(name, str) and _OWN.fullmatch(name) and not Path(name).is_dir():
        require(not checksum, f"{name}: only lm-map has a checksum")
        return _import_system(name)
    csi = isinstance(name, str) and name.endswith(_WITH_CSI) and not Path(name).is_dir()
    if csi:
        name = str(name).removesuffix(_WITH_CSI)
    folder = trained_folder(name)
    config = read_config(folder)
    kind = config["system"]
    require(kind == "lm-map" or not (checksum or csi), f"{name}: only lm-map has a checksum, or takes {_WITH_CSI}")
    match kind:
        case "ti-gsc" | "deepsc":
            from semcom.text.tigsc.system import load_tigsc

            system = load_tigsc(folder, config, pick_device(device))
        case "lm-map":
            from semcom.text.lmmap.system import load_lmmap

            system = load_lmmap(folder, config, effort=effort, checksum=checksum, csi=csi)
        case _:
            raise SemcomError(f"{folder}: holds a system of an unknown kind, {kind!r}")
    if name in SHIPPED:
        return system
    # Only the last part of the path, since the name goes into recordings and results that are passed on.
    return replace(system, name=f"{system.name} ({folder.resolve().name})")


def trained_folder(name: str | Path) -> Path:
    """The folder of a built-in system, or else `name` as a path."""
    if name in SHIPPED:
        return Path(__file__).parent / "weights" / name
    require(
        Path(name).is_dir(),
        f"{name}: not a built-in system ({', '.join(SHIPPED)}), a folder that `semcom train` wrote, or module:name",
    )
    return Path(name)


def load_channel(name: str, rician_k: float = 1.0) -> Channel:
    """Load awgn, rician, rayleigh, or `module:name` for a channel of your own."""
    if not _OWN.fullmatch(name):
        return named_channel(name, rician_k)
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
