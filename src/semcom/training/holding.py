"""Holding a folder for one training run, so that no other run, and no failure, can spoil what it holds.

A run writes straight into a folder that has no system yet. To replace a system, it works in a hidden folder inside,
whose files take the place of the old ones only once the run has finished.
"""

import json
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import filelock

from semcom.errors import SemcomError, require
from semcom.files import replacing, write_json
from semcom.training import ranks
from semcom.training.folder import CONFIG, FORMAT, LOG, READY, RESUME, SYSTEM_FILES, VERSION, WEIGHTS, read_config

_LOCK = ".semcom-lock"
_NEXT = ".semcom-next"  # Where a replacement is trained. It is renamed to `READY` when it is whole.


@contextmanager
def holding(
    folder: Path, config: Mapping[str, Any], overwrite: bool, files: Mapping[str, str | bytes] | None = None
) -> Iterator[Path]:
    """Hold `folder` for the length of a block, which is given the path to pass to `fit`.

    Under `across_ranks`, every rank makes this call and the leader alone writes.

    Args:
        folder: Where the trained system is to be.
        config: What goes into its config.json; `system` names its kind. A stopped run resumes only if this agrees.
        overwrite: Replace the system that the folder holds. It stays whole unless the block succeeds.
        files: The system's files that are known before training, such as its tokenizer, by name.

    Raises:
        SemcomError: If another run holds the folder, or something in it would be lost unasked.
    """
    wanted = json.loads(json.dumps({"format": FORMAT, "version": VERSION, **config}))
    ranks.gather(None)  # No rank may still be checking the folder.
    with ExitStack() as stack:
        place = refusal = None
        if ranks.leads():
            try:
                place = str(stack.enter_context(_held(folder, wanted, overwrite, files or {})))
            except SemcomError as error:
                refusal = str(error)
        place, refusal = ranks.gather((place, refusal))[0]
        require(refusal is None, refusal)
        yield Path(place)
    ranks.gather(None)  # The system is in its place before any rank goes on to load it.


def check_output(folder: Path, overwrite: bool) -> None:
    """Raise at once what `holding` would raise later, after the data has been prepared. Changes nothing."""
    _check_contents(folder, overwrite)
    if (folder / _LOCK).exists() and ranks.leads():
        with _locked(folder):
            pass


def _check_contents(folder: Path, overwrite: bool) -> None:
    require(not folder.exists() or folder.is_dir(), f"{folder}: is a file, not a folder")
    if not folder.exists() or (folder / READY).exists():
        return
    if _holds_our_config(folder):
        finished = (folder / WEIGHTS).exists() and not (folder / RESUME).exists()
        require(overwrite or not finished, f"{folder}: holds a trained system; pass --overwrite to replace it")
        return
    for name in SYSTEM_FILES:
        require(
            not (folder / name).exists(),
            f"{folder}: holds no system that semcom trained, and training would replace its {name}; "
            "choose another folder, or move that file",
        )
    visible = any(not path.name.startswith(".") for path in folder.iterdir())
    require(overwrite or not visible, f"{folder}: is not empty; choose another folder, or pass --overwrite")


def _holds_our_config(folder: Path) -> bool:
    try:
        read_config(folder)
    except SemcomError:
        return False
    return True


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """The operating system holds the lock, and so lifts it when a process is killed."""
    try:
        lock = filelock.FileLock(folder / _LOCK).acquire(blocking=False)
    except filelock.Timeout:
        raise SemcomError(f"{folder}: another training is using it; wait for that, or choose another folder") from None
    except OSError as error:
        raise SemcomError(f"{folder}: cannot write: {error.strerror or error}") from None
    with lock:
        yield


@contextmanager
def _held(folder: Path, config: dict[str, Any], overwrite: bool, files: Mapping[str, str | bytes]) -> Iterator[Path]:
    _check_contents(folder, overwrite)  # A folder that is refused gets no lock file.
    with _locked(folder):
        _move_in(folder)
        _check_contents(folder, overwrite)
        occupied = (folder / WEIGHTS).exists() or (folder / RESUME).exists()
        place = folder / _NEXT if overwrite and occupied else folder
        differing = _differing(read_config(place), config) if (place / RESUME).exists() else None
        require(
            overwrite or not differing,
            f"{folder}: holds a stopped run that differs in its {' and '.join(differing or ())} (see its {CONFIG}); "
            "repeat that run's command to resume it, or pass --overwrite",
        )
        if differing != []:  # There is no run to resume.
            _remove(place, (RESUME, WEIGHTS, LOG))
        try:
            write_json(place / CONFIG, config)
            for name, content in files.items():
                with replacing(place / name) as draft:
                    draft.write_bytes(content.encode() if isinstance(content, str) else content)
            yield place
        except BaseException:
            if not (place / RESUME).exists() and not (place / WEIGHTS).exists():  # There is nothing to go on from.
                _remove(place, SYSTEM_FILES)
                with suppress(OSError):
                    (folder / _NEXT).rmdir()
            raise
        if place != folder:
            place.rename(folder / READY)
            _move_in(folder)


def _differing(found: Mapping[str, Any], wanted: Mapping[str, Any]) -> list[str]:
    """The keys whose values differ. A key that the stopped run's release did not yet write is no difference."""

    def differ(first: Any, second: Any) -> bool:
        nested = isinstance(first, dict) and isinstance(second, dict)
        return bool(_differing(first, second)) if nested else first != second

    return [key for key in wanted if key in found and differ(found[key], wanted[key])]


def _move_in(folder: Path) -> None:
    """Put a finished replacement in the old system's place. If this is cut short, the next run completes it."""
    ready = folder / READY
    if not ready.exists():
        return
    _remove(folder, [RESUME])
    for new in list(ready.iterdir()):
        if (folder / new.name).exists():
            shutil.copymode(folder / new.name, new)
        new.replace(folder / new.name)
    ready.rmdir()


def _remove(folder: Path, names: Iterable[str]) -> None:
    for name in names:
        (folder / name).unlink(missing_ok=True)
