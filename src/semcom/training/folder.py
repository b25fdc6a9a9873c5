"""A trained system on disk: a versioned JSON config, safetensors weights, and for text a tokenizer."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
import torch
from torch import Tensor

from semcom.errors import SemcomError, require
from semcom.files import read_json, replacing, require_version

FORMAT = "semcom-system"
VERSION = 1

CONFIG = "config.json"
WEIGHTS = "weights.safetensors"
TOKENIZER = "tokenizer.json"
RESUME = "resume.safetensors"
LOG = "log.jsonl"
TERMS = "terms.json"
TRAINING_LINES = "training-lines.safetensors"
SYSTEM_FILES = (CONFIG, WEIGHTS, TOKENIZER, TERMS, TRAINING_LINES, RESUME, LOG)
"""Every file that a trained system of any kind can have. All else in its folder is the user's."""
READY = ".semcom-ready"
"""A folder inside, which exists only while a new system's files are being moved over the old one's."""
_HASH = "tensors_hash"


def system_files(folder: Path) -> list[Path]:
    """The files that make the system in `folder`, as inputs for `semcom.files.protect_inputs`."""
    return [folder / name for name in SYSTEM_FILES if (folder / name).exists()]


def read_config(folder: Path) -> dict[str, Any]:
    """A folder's config. `system` names its kind; the other keys are that system's own."""
    path = folder / CONFIG
    require(
        not (folder / READY).exists(),
        f"{folder}: training was stopped as it replaced this system; repeat its command without --overwrite",
    )
    require(path.is_file(), f"{folder}: not a trained system: it has no {CONFIG}")
    config = read_json(path)
    require(
        isinstance(config, dict) and config.get("format") == FORMAT and isinstance(config.get("system"), str),
        f"{path}: not the config of a semcom system",
    )
    require_version(path, config.get("version"), VERSION)
    return config


def save_tensors(path: Path, tensors: Mapping[str, Tensor], notes: Mapping[str, Any] | None = None) -> None:
    """Write a safetensors file whole or not at all. Its header has `notes`, and a hash of the tensors, as JSON."""
    # They are copied since safetensors refuses tensors that share memory, as tied weights do.
    stored = {name: tensor.detach().to("cpu", copy=True).contiguous() for name, tensor in tensors.items()}
    header = {"notes": json.dumps({**(notes or {}), _HASH: _hash_of(stored)})}
    with replacing(path) as draft:
        draft.write_bytes(safetensors.torch.save(stored, header))


def load_tensors(path: Path) -> tuple[dict[str, Tensor], dict[str, Any]]:
    """The tensors and the notes that `save_tensors` wrote. If the file has a hash, it must be that of its tensors."""
    require(path.is_file(), f"{path}: missing; if training was stopped, repeat its command to finish it")
    try:
        with safetensors.safe_open(path, "pt") as file:
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
            notes = dict(json.loads((file.metadata() or {}).get("notes", "{}")))
    except OSError as error:
        raise SemcomError(f"{path}: cannot read: {error.strerror or error}") from None
    except (safetensors.SafetensorError, ValueError, TypeError, RuntimeError) as error:
        raise SemcomError(f"{path}: damaged ({error})") from None
    if _HASH in notes:
        require(notes.pop(_HASH) == _hash_of(tensors), f"{path}: damaged (its tensors are not those that were saved)")
    return tensors, notes


def _hash_of(tensors: Mapping[str, Tensor]) -> str:
    return fingerprint(*(part for name in sorted(tensors) for part in (name, tensors[name])))


@contextmanager
def unpacking(folder: Path, cause: str = "its files are damaged or do not belong together") -> Iterator[None]:
    """Turn what goes wrong while a model is built from a folder's files into one error, which gives this `cause`."""
    try:
        yield
    except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError, RuntimeError, SemcomError) as error:
        detail = " ".join(str(error).split())[:160]
        raise SemcomError(f"{folder}: {cause} ({detail})") from None


def fingerprint(*parts: str | Tensor) -> str:
    """A short hash of texts and tensors, such as all that defines a codebook.

    >>> fingerprint("a", "bc")  # The first 16 hexadecimal digits of SHA-256.
    'ba7816bf8f01cfea'
    """
    digest = hashlib.sha256()
    for part in parts:
        if isinstance(part, str):
            digest.update(part.encode())
        else:
            digest.update(part.detach().cpu().contiguous().flatten().view(torch.uint8).numpy().data)
    return digest.hexdigest()[:16]
