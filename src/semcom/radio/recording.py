"""SigMF recordings, with one annotation a burst."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from semcom.errors import SemcomError, require
from semcom.files import read_json, replacing, require_version, write_json
from semcom.link.system import System
from semcom.radio.samples import SampleType, encode

VERSION = 1
MAX_BURST_SAMPLES = 1 << 26

_PREFIX = "semcom:"
_EXTENSION = {"name": "semcom", "version": "1.0.0", "optional": True}


def recording_paths(name: str | Path) -> tuple[Path, Path]:
    """The data file and the metadata file of a recording, named with or without an ending."""
    stem = re.sub(r"\.sigmf(-data|-meta)?$", "", str(name))
    return Path(f"{stem}.sigmf-data"), Path(f"{stem}.sigmf-meta")


def describe(system: System) -> dict[str, Any]:
    """What a recording says of the system that made it. It says nothing of the messages."""
    return {"system": system.name} | ({"codebook": system.codebook} if system.codebook else {})


def check_maker(place: object, maker: Mapping[str, Any], system: System) -> None:
    """Refuse a system that would read symbols with the wrong codebook."""
    needed, made_by = maker.get("codebook"), maker.get("system", system.name)
    if needed != system.codebook if needed else made_by != system.name:
        theirs = f"{made_by} (codebook {needed})" if needed else made_by
        ours = f"{system.name} (codebook {system.codebook})" if system.codebook else system.name
        raise SemcomError(f"{place}: made by {theirs}, not by {ours}; name the sender's with --system")


def write_recording(
    name: str | Path, bursts: Iterable[Tensor], maker: Mapping[str, Any], sample_rate: float | None = None
) -> int:
    """Write bursts back to back, whole or not at all. Returns the number of samples."""
    data_path, meta_path = recording_paths(name)
    annotations, start = [], 0
    with replacing(data_path) as draft:
        with draft.open("wb") as file:
            for burst in bursts:
                file.write(encode(burst.numpy(force=True)))
                annotations.append({"core:sample_start": start, "core:sample_count": len(burst)})
                start += len(burst)
        header = {
            "core:datatype": "cf32_le",
            **({"core:sample_rate": sample_rate} if sample_rate else {}),
            "core:version": "1.2.0",
            "core:recorder": "semcom",
            "core:extensions": [_EXTENSION],
            **{_PREFIX + key: value for key, value in {**maker, "version": VERSION}.items()},
        }
        write_json(meta_path, {"global": header, "captures": [{"core:sample_start": 0}], "annotations": annotations})
    return start


class Metadata(NamedTuple):
    data_path: Path
    sample_type: SampleType
    maker: dict[str, Any]
    sample_rate: float | None
    content: dict[str, Any]


def read_metadata(name: str | Path) -> Metadata:
    """What a recording says of itself, checked as far as its samples need."""
    data_path, meta_path = recording_paths(name)
    meta = read_json(meta_path)
    require(isinstance(meta, dict) and isinstance(meta.get("global"), dict), f"{meta_path}: not SigMF metadata")
    header, captures = meta["global"], meta.get("captures")
    maker = {key.removeprefix(_PREFIX): value for key, value in header.items() if key.startswith(_PREFIX)}
    require_version(meta_path, maker.pop("version", VERSION), VERSION)
    count = maker.get("samples_per_symbol", 1)
    require(isinstance(count, int) and count > 0, f"{meta_path}: semcom:samples_per_symbol is {count!r}, not a count")
    sample_type = SampleType.named(header.get("core:datatype"), meta_path)
    require(header.get("core:num_channels", 1) == 1, f"{meta_path}: holds several channels; only one is read")
    require(
        not isinstance(captures, list) or not any(isinstance(c, dict) and c.get("core:header_bytes") for c in captures),
        f"{meta_path}: core:header_bytes is set; only a file of samples alone is read",
    )
    require(data_path.is_file(), f"{data_path}: missing")
    rate = header.get("core:sample_rate")
    require(
        all(math.isfinite(value) for value in (rate, *maker.values()) if isinstance(value, float)),
        f"{meta_path}: holds a number that is NaN or infinite",
    )
    return Metadata(data_path, sample_type, maker, rate, meta)


@dataclass(frozen=True)
class Recording:
    """A recording that has been checked. Its bursts are read from disk as they are needed."""

    path: Path
    spans: list[tuple[int, int]]
    """Each burst's first sample and length."""
    maker: dict[str, Any]
    """What `describe` said of the system that made it; empty if another program did."""
    sample_type: SampleType
    sample_rate: float | None

    def bursts(self) -> Iterator[Tensor]:
        size = self.sample_type.size
        with self.path.open("rb") as file:
            for start, count in self.spans:
                file.seek(start * size)
                yield torch.from_numpy(self.sample_type.decode(file.read(count * size)))

    def check_made_by(self, system: System) -> None:
        """Refuse a system that would read these symbols with the wrong codebook."""
        check_maker(self.path, self.maker, system)


def read_recording(name: str | Path) -> Recording:
    """Open a recording, and check all of it before anything is decoded."""
    path, sample_type, maker, sample_rate, meta = read_metadata(name)
    recording = Recording(path, _spans(meta, recording_paths(name)[1]), maker, sample_type, sample_rate)
    held = path.stat().st_size // sample_type.size
    for number, (start, count) in enumerate(recording.spans, 1):
        if start + count > held:
            raise SemcomError(
                f"{path}: cut short: burst {number} ends at sample {start + count:,}, but the file holds {held:,}"
            )
    for number, ((start, _), burst) in enumerate(zip(recording.spans, recording.bursts(), strict=True), 1):
        if not (finite := np.isfinite(burst.numpy())).all():
            raise SemcomError(f"{path}: sample {start + finite.argmin():,}, in burst {number}, is NaN or infinite")
    return recording


def _spans(meta: Mapping[str, Any], path: Path) -> list[tuple[int, int]]:
    annotations, offset = meta.get("annotations"), meta["global"].get("core:offset", 0)
    if not (isinstance(annotations, list) and annotations):
        raise SemcomError(f"{path}: has no annotations, which mark the bursts; a waveform needs --samples-per-symbol")
    spans = []
    for number, annotation in enumerate(annotations, 1):
        match annotation, offset:
            case {"core:sample_start": int(start), "core:sample_count": int(count)}, int() if (
                start >= offset and 0 < count <= MAX_BURST_SAMPLES
            ):
                spans.append((start - offset, count))
            case _:
                raise SemcomError(
                    f"{path}: annotation {number} needs a whole core:sample_start inside the recording "
                    f"and a core:sample_count from 1 to {MAX_BURST_SAMPLES:,}"
                )
    return sorted(spans)
