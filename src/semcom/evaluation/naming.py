"""Names that keep the systems of one sweep apart."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from semcom.link.system import SideInformation, System


def distinct_names(systems: Sequence[System], folders: Sequence[Path | None] = ()) -> list[str]:
    """Each system's name, with as much more of its folder's path as tells it from a namesake, or else a number.

    So `a/model` and `b/model`, which both load as `lm-map (model)`, become `lm-map (a/model)` and `lm-map (b/model)`.
    `folders` are by default those that the systems say they were trained in.
    """
    folders = folders or [next(iter(system.trained_folders), None) for system in systems]
    placed = [
        (system.name, folder.resolve().parts if folder else ()) for system, folder in zip(systems, folders, strict=True)
    ]
    names = [_with_path(name, own, {path for other, path in placed if other == name}) for name, own in placed]
    # Side information stands beside every name, so it already tells `X+csi` from `X`.
    keys = [(name, system.side_information) for name, system in zip(names, systems, strict=True)]
    totals, seen, distinct = Counter(keys), Counter[tuple[str, SideInformation]](), []
    for name, key in zip(names, keys, strict=True):
        seen[key] += 1
        distinct.append(f"{name} #{seen[key]}" if totals[key] > 1 else name)
    return distinct


def with_side_information(name: str, side_information: str) -> str:
    """A name for places that have no column for side information, as `lm-map; given true CSI`."""
    return name if side_information == "none" else f"{name}; given {side_information}"


def _with_path(name: str, own: tuple[str, ...], paths: set[tuple[str, ...]]) -> str:
    if len(paths) < 2 or not own or not name.endswith(f" ({own[-1]})"):
        return name
    depth = next(n for n in range(1, max(map(len, paths)) + 1) if len({path[-n:] for path in paths}) == len(paths))
    return f"{name.removesuffix(f'({own[-1]})')}({'/'.join(own[-depth:])})"
