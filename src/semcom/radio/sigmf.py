"""Reading SigMF (sigmf.org, version 1.2): a pair of files, an archive, or metadata that names its own dataset."""

import hashlib
import json
import lzma
import math
import re
import tarfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import IO, Any

from semcom.errors import SemcomError, require
from semcom.files import read_json, require_version
from semcom.radio.samples import SampleType
from semcom.radio.streams import BLOCK_BYTES

VERSION = 1
PREFIX = "semcom:"
EXTENSION = {"name": "semcom", "version": "1.1.0", "optional": True}

_ARCHIVE_NAME = re.compile(r"\.sigmf(\.(gz|xz|bz2|zip))?$", re.I)
_MAX_METADATA_BYTES = 1 << 28


def recording_paths(name: str | Path) -> tuple[Path, Path]:
    """The data file and the metadata file of a recording, named with or without an ending."""
    stem = re.sub(r"\.sigmf(-data|-meta)?$", "", str(name))
    return Path(f"{stem}.sigmf-data"), Path(f"{stem}.sigmf-meta")


def archive_path(name: str | Path) -> Path | None:
    """The archive that a name stands for, if any: the file itself, or else NAME.sigmf where there is no pair."""
    if Path(name).is_file():
        with Path(name).open("rb") as file:
            is_tar = file.read(262)[257:] == b"ustar"
        return Path(name) if is_tar or _ARCHIVE_NAME.search(str(name)) else None
    archive = Path(f"{name}.sigmf")
    return archive if archive.is_file() and not recording_paths(name)[1].exists() else None


@dataclass(frozen=True)
class Dataset:
    """Where a recording's samples are stored."""

    path: Path
    member: tarfile.TarInfo | None
    """Within the archive at `path`. Nothing is unpacked to disk."""
    sample_type: SampleType
    segments: list[tuple[int, int, int]]
    """For each of the metadata's captures: its first sample, the sample after its last, and its first byte."""

    def __len__(self) -> int:
        return self.segments[-1][1]

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        if self.member is None:
            with self.path.open("rb") as file:
                yield file
        else:
            with _archive(self.path) as archive:
                yield _content(archive, self.member)

    def read(self, file: IO[bytes], start: int, stop: int) -> bytes:
        """The bytes of these samples, from the `file` that `open` gave."""
        size, pieces = self.sample_type.size, []
        for first, end, byte in self.segments:
            if (low := max(start, first)) < (high := min(stop, end)):
                file.seek(byte + (low - first) * size)
                pieces.append(file.read((high - low) * size))
        return b"".join(pieces)


@dataclass(frozen=True)
class Metadata:
    """What a recording says of itself."""

    path: Path
    """The metadata file, or the archive."""
    dataset: Dataset
    maker: dict[str, Any]
    """The keys of the `semcom` extension, without their prefix."""
    sample_rate: float | None
    content: dict[str, Any]

    @property
    def from_a_radio(self) -> bool:
        """Whether another program recorded it off the air, as a sample rate with a frequency or hardware shows."""
        places = [self.content["global"], *_objects(self.content, "captures"), *_objects(self.content, "annotations")]
        keys = {key for place in places for key in place}
        return bool(
            not self.maker and self.sample_rate and keys & {"core:frequency", "core:hw", "core:freq_lower_edge"}
        )

    def spans(self) -> list[tuple[int, int]]:
        """Each annotation's first sample in the dataset, and its number of samples, in order.

        One without a count lasts to the next, or to the end of its capture. If it starts with one that has a count,
        it is a note on the rest of the recording, and is left out.
        """
        annotations, offset = self.content.get("annotations"), self.content["global"].get("core:offset", 0)
        found: list[tuple[int, int | None]] = []
        for number, annotation in enumerate(annotations if isinstance(annotations, list) else [], 1):
            start, count = (
                isinstance(annotation, dict) and annotation.get(f"core:sample_{key}") for key in ("start", "count")
            )
            require(
                _is_count(start) and start >= offset and (count is None or (_is_count(count) and count > 0)),
                f"{self.path}: annotation {number} needs a whole core:sample_start inside the recording, "
                "and a core:sample_count above 0 or none",
            )
            found.append((int(start - offset), count and int(count)))
        counted = {start for start, count in found if count}
        ends = sorted({start for start, _ in found} | {stop for _, stop, _ in self.dataset.segments})
        following = dict(pairwise(ends))
        open_ended = {start for start, count in found if not count} - counted
        spans = [(start, count) for start, count in found if count]
        return sorted(spans + [(start, following.get(start, start + 1) - start) for start in open_ended])

    def check_sha512(self) -> None:
        """Refuse a dataset that does not have the hash that the metadata gives, if it gives one."""
        if (stated := self.content["global"].get("core:sha512")) is not None:
            digest = hashlib.sha512()
            with self.dataset.open() as file:
                while block := file.read(BLOCK_BYTES):
                    digest.update(block)
            require(
                digest.hexdigest() == str(stated).lower(),
                f"{self.dataset.path}: does not match its core:sha512, so it is damaged or was changed; "
                "if that was meant, remove the key from the metadata",
            )


def read_metadata(name: str | Path) -> Metadata:
    """Read a recording's metadata, and check it as far as its samples need."""
    members: dict[str, tarfile.TarInfo] = {}
    if path := archive_path(name):
        content, members, data_name = _from_archive(path)
    else:
        data_path, path = recording_paths(name)
        content, data_name = read_json(path), data_path.name
    require(isinstance(content, dict) and isinstance(content.get("global"), dict), f"{path}: not SigMF metadata")
    header = content["global"]
    maker = {key.removeprefix(PREFIX): value for key, value in header.items() if key.startswith(PREFIX)}
    require_version(path, maker.pop("version", VERSION), VERSION)
    _check_header(path, header, maker)

    data_name = header.get("core:dataset", data_name)
    require(  # The specification allows no folder in it, and so metadata cannot have any other file read.
        "core:dataset" not in header
        or (
            isinstance(data_name, str)
            and data_name
            and PureWindowsPath(data_name).name == data_name
            and "\0" not in data_name
        ),
        f"{path}: core:dataset is {data_name!r}, not the name of a file beside it",
    )
    member, data_path = members.get(data_name), path if members else path.parent / data_name
    require(member if members else data_path.is_file(), f"{f'{path}: {data_name}' if members else data_path}: missing")
    sample_type = SampleType.named(header.get("core:datatype"), path)
    segments = _segments(path, content, member.size if member else data_path.stat().st_size, sample_type.size)
    return Metadata(
        path, Dataset(data_path, member, sample_type, segments), maker, header.get("core:sample_rate"), content
    )


def _check_header(path: Path, header: dict[str, Any], maker: dict[str, Any]) -> None:
    for extension in _objects(header, "core:extensions"):
        require(
            extension.get("optional", True) or extension.get("name") == EXTENSION["name"],
            f"{path}: needs the SigMF extension {extension.get('name')!r}, which semcom does not know",
        )
    require(not header.get("core:metadata_only"), f"{path}: is marked core:metadata_only, so it has no samples")
    require(header.get("core:num_channels", 1) == 1, f"{path}: holds several channels; only one is read")
    count, rate, needs = maker.get("samples_per_symbol", 1), header.get("core:sample_rate"), maker.get("needs", {})
    require(_is_count(count) and count > 0, f"{path}: semcom:samples_per_symbol is {count!r}, not a count")
    require(_is_count(header.get("core:offset", 0)), f"{path}: core:offset is not a count")
    require(
        rate is None or (type(rate) in (int, float) and 0 < rate <= 1e12),
        f"{path}: core:sample_rate is {rate!r}, not a number above 0",
    )
    require(
        isinstance(needs, dict) and all(isinstance(value, str) for value in needs.values()),
        f"{path}: semcom:needs must give text for each setting",
    )
    require(
        all(math.isfinite(value) for value in maker.values() if isinstance(value, float)),
        f"{path}: holds a number that is NaN or infinite",
    )


def _segments(path: Path, content: dict[str, Any], size: int, sample_size: int) -> list[tuple[int, int, int]]:
    """A dataset in another program's format may have bytes before each capture and at its end."""
    offset, trailing = content["global"].get("core:offset", 0), content["global"].get("core:trailing_bytes", 0)
    captures = [
        (each.get("core:sample_start", 0), each.get("core:header_bytes", 0)) for each in _objects(content, "captures")
    ]
    require(
        _is_count(trailing) and all(_is_count(start) and _is_count(skip) for start, skip in captures),
        f"{path}: a capture's core:sample_start or core:header_bytes, or core:trailing_bytes, is not a count",
    )
    captures = sorted((max(0, int(start - offset)), int(skip)) for start, skip in captures)
    captures = captures if captures and not captures[0][0] else [(0, 0), *captures]
    total, skipped, segments = max(0, size - int(trailing) - sum(skip for _, skip in captures)) // sample_size, 0, []
    for (start, skip), (stop, _) in pairwise([*captures, (total, 0)]):
        skipped += skip
        segments.append((min(start, total), min(stop, total), skipped + start * sample_size))
    return segments


def _from_archive(path: Path) -> tuple[Any, dict[str, tarfile.TarInfo], str]:
    """The one recording's metadata, the files beside it by name, and its data's usual name."""
    with _archive(path) as archive:
        # macOS adds a file named ._NAME for each NAME.
        files = {
            PurePosixPath(m.name): m for m in archive if m.isfile() and not PurePosixPath(m.name).name.startswith("._")
        }
        metas = [name for name in files if name.suffix == ".sigmf-meta"]
        require(len(metas) == 1, f"{path}: holds {len(metas)} recordings, not one; unpack it with tar, and name one")
        require(files[metas[0]].size <= _MAX_METADATA_BYTES, f"{path}: its metadata is over 256 MiB")
        try:
            content = json.loads(_content(archive, files[metas[0]]).read())
        except (ValueError, RecursionError) as error:
            raise SemcomError(f"{path}: its metadata is not valid JSON ({error})") from None
    beside = {name.name: member for name, member in files.items() if name.parent == metas[0].parent}
    return content, beside, recording_paths(metas[0].name)[0].name


@contextmanager
def _archive(path: Path) -> Iterator[tarfile.TarFile]:
    try:
        with tarfile.open(path) as archive:
            yield archive
    except tarfile.TarError, EOFError, lzma.LZMAError, zlib.error:
        raise SemcomError(f"{path}: not a whole tar file, as a SigMF archive is; if it is a zip, unpack it") from None


def _content(archive: tarfile.TarFile, member: tarfile.TarInfo) -> IO[bytes]:
    file = archive.extractfile(member)
    assert file is not None  # Only regular files are listed.
    return file


def _objects(holder: dict[str, Any], key: str) -> list[dict[str, Any]]:
    listed = holder.get(key)
    return [each for each in listed if isinstance(each, dict)] if isinstance(listed, list) else []


def _is_count(value: Any) -> bool:
    """JSON has one kind of number, so 5.0 is a count too."""
    return type(value) in (int, float) and 0 <= value < 1 << 63 and value == int(value)
