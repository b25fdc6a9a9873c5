"""Finding a system or a channel by its name."""

import pkgutil
import re
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from semcom.errors import SemcomError, require
from semcom.graph.options import SYSTEMS as GRAPH_SYSTEMS
from semcom.link.channels.block_fading import Channel
from semcom.link.channels.names import named_channel
from semcom.link.channels.options import ChannelOptions
from semcom.link.options import Family, Spec, SystemOptions
from semcom.link.system import System
from semcom.training.folder import read_config, system_files

SHIPPED = ("lm-map", "ti-gsc", "deepsc")
"""The built-in systems that come with weights."""
DIGITAL = ("lm-exact", "lm-ldpc", "huffman-cc", "huffman-turbo", "fixed-cc")
"""The built-in systems that are not trained. Their source codes use the shipped `lm-map`'s statistics."""
BUILT_IN = SHIPPED + DIGITAL
DEFAULT = SHIPPED[0]

# A family is imported only when it is used, since some take seconds to import.
_FAMILIES = {
    "lm-map": "semcom.text.lmmap.loading:FAMILY",
    "lm-exact": "semcom.text.exact.loading:FAMILY",
    "lm-ldpc": "semcom.text.digital.loading:LM_LDPC",
    **dict.fromkeys(("huffman-cc", "huffman-turbo", "fixed-cc"), "semcom.text.digital.loading:CHARACTER_CODES"),
    **dict.fromkeys(("ti-gsc", "deepsc"), "semcom.text.tigsc.loading:FAMILY"),
    "codec": "semcom.text.codec.loading:FAMILY",
    **dict.fromkeys(GRAPH_SYSTEMS, "semcom.graph.loading:FAMILY"),
}
_BORROWERS = {"exact": "lm-exact", "ldpc": "lm-ldpc"}
"""After an `lm-map` and a plus sign, each of these names another kind of system that uses its language model."""
_SUFFIXES = ("csi", "bits", *_BORROWERS)
_OWN = re.compile(r"[\w.]+:\w+")


def load_system(
    name: str | Path = DEFAULT,
    *,
    device: str = "auto",
    effort: float = 1.0,
    checksum: bool = False,
    pretrained: str | None = None,
    examples: Sequence[str] | None = None,
    symbols_per_word: float | None = None,
    code: Callable[..., Any] | None = None,
) -> System:
    """Load a built-in system, a folder that training wrote, or `module:name` for a system of your own.

    Args:
        name: It may be followed by `+csi`, which gives the receiver the true gain; after an `lm-map` folder by
            `+exact` or `+ldpc`, for `lm-exact` or `lm-ldpc` with its language model; and after a graph system's
            folder by `+bits`, for its symbols with no inference.
        device, effort, checksum, pretrained, examples, symbols_per_word: As in `SystemOptions`. A system refuses
            a setting that it would not obey.
        code: Your own code, for a folder that was trained with it. `FOLDER@module:name` as the name does the same.

    >>> str(load_system("huffman-cc+csi").side_information)
    'true CSI'
    """
    options = SystemOptions(device, effort, checksum, pretrained, examples, symbols_per_word)
    _refuse_unused(options, [name])
    return _load(name, options, code)


def load_systems(names: Sequence[str | Path], options: SystemOptions = SystemOptions()) -> list[System]:
    """Load several systems, each with those of the settings that it takes. A setting that none takes is refused."""
    _refuse_unused(options, names)
    own = [{setting: getattr(options, setting) for setting in options_taken(name)} for name in names]
    return [_load(name, SystemOptions(options.device, **each)) for name, each in zip(names, own, strict=True)]


def _refuse_unused(options: SystemOptions, names: Sequence[str | Path]) -> None:
    for setting in options.changed():
        require(
            any(setting in options_taken(name) for name in names),
            f"{', '.join(map(str, names))}: {'has' if len(names) == 1 else 'have'} no setting {setting}",
        )


def files_of(name: str | Path) -> list[Path]:
    """The files from which the system of this name is loaded, which no output may replace."""
    code = str(name) if _is_own(name) else _without_code(name)[1]
    files = [] if _is_own(name) else list(system_files(_spec(name).folder))
    source = code and getattr(import_name(code.partition(":")[0]), "__file__", None)
    return [*files, Path(source)] if source else files


def options_taken(name: str | Path) -> frozenset[str]:
    """The fields of `SystemOptions`, besides `device`, that the system of this name obeys."""
    return frozenset() if _is_own(name) else _family(_spec(name)).options


def _load(name: str | Path, options: SystemOptions, code: Callable[..., Any] | None = None) -> System:
    if _is_own(name):
        require(not code, f"{name}: is not a folder, so it takes no code")
        found = import_name(str(name))
        system = found() if callable(found) else found
        require(isinstance(system, System), f"{name}: must be a semcom.System, or a function that returns one")
        return system
    spec = _spec(name)
    family = _family(spec)
    if unknown := spec.variants - family.variants:
        raise SemcomError(f"{name}: {spec.kind} takes no +{min(unknown)}")
    named = _without_code(name)[1]
    require(family.takes_code or not (code or named), f"{name}: {spec.kind} takes no code of yours")
    system = family.load(spec._replace(code=import_name(named) if named else code), options)
    if not system.trained_folders and spec.kind not in ("fixed-cc", *GRAPH_SYSTEMS):
        system = replace(system, trained_folders=(spec.folder,))
    if _without_suffixes(name)[0] in BUILT_IN:
        return system
    # Only the last part of the path, since the name goes into recordings and results that are passed on.
    return replace(system, name=f"{system.name} ({spec.folder.resolve().name})")


def _is_own(name: str | Path) -> bool:
    return isinstance(name, str) and bool(_OWN.fullmatch(name)) and not Path(name).is_dir()


def _without_code(name: str | Path) -> tuple[str | Path, str | None]:
    """`FOLDER@module:name` as its two parts."""
    stem, _, code = str(name).rpartition("@")
    return (stem, code) if stem and _OWN.fullmatch(code) and not Path(name).is_dir() else (name, None)


def _without_suffixes(name: str | Path) -> tuple[str | Path, set[str]]:
    """A name without what follows its plus signs, and those suffixes. A folder's own name may hold a plus sign."""
    stem, _, suffix = str(name).rpartition("+")
    if not stem or suffix not in _SUFFIXES or Path(name).is_dir():
        return name, set()
    base, suffixes = _without_suffixes(stem)
    return base, suffixes | {suffix}


def _spec(name: str | Path) -> Spec:
    base, variants = _without_suffixes(_without_code(name)[0])
    folder = trained_folder(DEFAULT if base in DIGITAL else base)
    config = read_config(folder)
    kind = str(base) if base in DIGITAL else config["system"]
    for suffix, borrower in _BORROWERS.items():
        if kind == "lm-map" and suffix in variants:
            kind, variants = borrower, variants - {suffix}
    return Spec(kind, frozenset(variants), folder, config)


def _family(spec: Spec) -> Family:
    require(spec.kind in _FAMILIES, f"{spec.folder}: holds a system of an unknown kind, {spec.kind!r}")
    return pkgutil.resolve_name(_FAMILIES[spec.kind])


def trained_folder(name: str | Path) -> Path:
    """The folder of a built-in system that has weights, or else `name` as the path of a folder that exists."""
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
    """Load a built-in channel, or `module:name` for one of your own.

    A channel whose gain varies in time needs `samples_per_symbol`, since its rates are shares of the symbol rate.

    >>> load_channel("rician", ChannelOptions(rician_k=4)).name
    'rician (K=4)'
    """
    if not _OWN.fullmatch(name):
        return named_channel(name, options, samples_per_symbol)
    found = import_name(name)
    channel = found() if isinstance(found, type) else found
    require(callable(channel) and hasattr(channel, "name"), f"{name}: a channel must be callable and have a name")
    return channel


def load_channels(names: Sequence[str], options: ChannelOptions, samples_per_symbol: float = 1) -> list[Channel]:
    """Load several channels, and refuse a setting that none of them obeys."""
    channels = [load_channel(name, options, samples_per_symbol) for name in names]
    for setting, default in vars(ChannelOptions()).items():
        if getattr(options, setting) != default:
            # A channel's name shows its settings, so a setting that changes no name is one that none obeys.
            without = [load_channel(name, replace(options, **{setting: default})).name for name in names]
            require(
                without != [channel.name for channel in channels],
                f"--{setting.replace('_', '-')} is not a setting of {' or '.join(names)}",
            )
    return channels


def import_name(name: str) -> Any:
    """The object `module:name`. The module is looked for on Python's path, and then in the current folder."""
    if str(Path.cwd()) not in sys.path:  # It stays there, since the module may import its neighbours later.
        sys.path.append(str(Path.cwd()))
    try:
        return pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise SemcomError(f"{name}: {error}") from None
