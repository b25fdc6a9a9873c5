"""SigMF recordings: one sample a symbol, and one annotation a burst."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from semcom.errors import SemcomError, require
from semcom.files import read_json, replacing, require_version, write_json
from semcom.link.system import System

VERSION = 1
MAX_BURST_SYMBOLS = 1 << 24

_SAMPLE = np.dtype("<c8")
_PREFIX = "semcom:"
_EXTENSION = {"name": "semcom", "version": "1.0.0", "optional": True}


def recording_paths(name: str | Path) -> tuple[Path, Path]:
    """The data file and the metadata file of a recording, named with or without an ending."""
    stem = re.sub(r"\.sigmf(-data|-meta)?$", "", str(name))
    return Path(f"{stem}.sigmf-data"), Path(f"{stem}.sigmf-meta")


def describe(system: System) -> dict[str, Any]:
    """What a recording says of the system that made it. It says nothing of the messages."""
    return {"system": system.name} | ({"codebook": system.codebook} if system.codebook else {})


def write_recording(name: str | Path, bursts: Iterable[Tensor], maker: Mapping[str, Any]) -> int:
    """Write bursts back to back, whole or not at all. Returns the number of samples."""
    data_path, meta_path = recording_paths(name)
    annotations, start = [], 0
    with replacing(data_path) as draft:
        with draft.open("wb") as file:
            for burst in bursts:
                file.write(burst.numpy(force=True).astype(_SAMPLE).tobytes())
                annotations.append({"core:sample_start": start, "core:sample_count": len(burst)})
                start += len(burst)
        header = {
            "core:datatype": "cf32_le",
            "core:version": "1.2.0",
            "core:recorder": "semcom",
            "core:extensions": [_EXTENSION],
            **{_PREFIX + key: value for key, value in {**maker, "version": VERSION}.items()},
        }
        write_json(meta_path, {"global": header, "captures": [{"core:sample_start": 0}], "annotations": annotations})
    return start


@dataclass(frozen=True)
class Recording:
    """A recording that has been checked. Its bursts are read from disk as they are needed."""

    path: Path
    spans: list[tuple[int, int]]
    """Each burst's first sample and length."""
    maker: dict[str, Any]
    """What `describe` said of the system that made it; empty if another program did."""

    def bursts(self) -> Iterator[Tensor]:
        with self.path.open("rb") as file:
            for start, count in self.spans:
                file.seek(start * _SAMPLE.itemsize)
                yield torch.from_numpy(np.frombuffer(file.read(count * _SAMPLE.itemsize), _SAMPLE).astype("c8"))

    def check_made_by(self, system: System) -> None:
        """Refuse a system that would read these symbols with the wrong codebook."""
        needed, made_by = self.maker.get("codebook"), self.maker.get("system", system.name)
        if needed != system.codebook if needed else made_by != system.name:
            theirs = f"{made_by} (codebook {needed})" if needed else made_by
            ours = f"{system.name} (codebook {system.codebook})" if system.codebook else system.name
            raise SemcomError(f"{self.path}: made by {theirs}, not by {ours}; name the sender's with --system")


def read_recording(name: str | Path) -> Recording:
    """Open a recording, and check all of it before anything is decoded."""
    data_path, meta_path = recording_paths(name)
    meta = read_json(meta_path)
    require(isinstance(meta, dict) and isinstance(meta.get("global"), dict), f"{meta_path}: not SigMF metadata")
    header = meta["global"]
    maker = {key.removeprefix(_PREFIX): value for key, value in header.items() if key.startswith(_PREFIX)}
    require_version(meta_path, maker.pop("version", VERSION), VERSION)
    datatype = header.get("core:datatype")
    require(datatype == "cf32_le", f"{meta_path}: core:datatype is {datatype!r}; only cf32_le is read")
    require(header.get("core:num_channels", 1) == 1, f"{meta_path}: holds several channels; only one is read")
    require(data_path.is_file(), f"{data_path}: missing")
    recording = Recording(data_path, _spans(meta, meta_path), maker)

    size = data_path.stat().st_size
    for number, (start, count) in enumerate(recording.spans, 1):
        if (start + count) * _SAMPLE.itemsize > size:
            raise SemcomError(
                f"{data_path}: cut short: burst {number} ends at sample {start + count:,}, "
                f"but the file holds {size // _SAMPLE.itemsize:,}"
            )
    for number, ((start, _), burst) in enumerate(zip(recording.spans, recording.bursts(), strict=True), 1):
        if not (finite := np.isfinite(burst.numpy())).all():
            raise SemcomError(f"{data_path}: sample {start + finite.argmin():,}, in burst {number}, is NaN or infinite")
    return recording


def _spans(meta: Mapping[str, Any], path: Path) -> list[tuple[int, int]]:
    annotations, offset = meta.get("annotations"), meta["global"].get("core:offset", 0)
    if not (isinstance(annotations, list) and annotations):
        raise SemcomError(f"{path}: has no annotations, so the bursts cannot be told apart")
    captures = meta.get("captures")
    require(
        not isinstance(captures, list) or not any(isinstance(c, dict) and c.get("core:header_bytes") for c in captures),
        f"{path}: core:header_bytes is set; only a file of samples alone is read",
    )
    spans = []
    for number, annotation in enumerate(annotations, 1):
        match annotation, offset:
            case {"core:sample_start": int(start), "core:sample_count": int(count)}, int() if (
                start >= offset and 0 < count <= MAX_BURST_SYMBOLS
            ):
                spans.append((start - offset, count))
            case _:
                raise SemcomError(
                    f"{path}: annotation {number} needs a whole core:sample_start inside the recording "
                    f"and a core:sample_count from 1 to {MAX_BURST_SYMBOLS:,}"
                )
    return sorted(spans)
