"""SigMF recordings with one annotation a burst, and what they say of the system that made them."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from semcom.errors import SemcomError, require
from semcom.files import replacing, write_json
from semcom.link.system import System
from semcom.radio.modem import MAX_BURST_SAMPLES
from semcom.radio.samples import encode
from semcom.radio.sigmf import EXTENSION, PREFIX, VERSION, Dataset, archive_path, read_metadata, recording_paths


def describe(system: System) -> dict[str, Any]:
    """What a recording says of the system that made it: its name, codebook and needs. Nothing of the messages."""
    optional = {"codebook": system.codebook, "needs": dict(system.needs)}
    return {"system": system.name} | {key: value for key, value in optional.items() if value}


def check_maker(place: object, maker: Mapping[str, Any], system: System) -> None:
    """Refuse a system that would misread what `describe` gave as `maker`, and name the cause. `place` starts it."""
    codebook, made_by, needs = maker.get("codebook"), maker.get("system", system.name), maker.get("needs", {})
    other_code = codebook != system.codebook if codebook else made_by != system.name
    # A receiver with further settings may still read the ordinary signal, and then has its codebook.
    if _family(made_by) == _family(system.name) if other_code else needs:
        for setting in {**needs, **system.needs}:
            option, theirs, ours = f"--{setting.replace('_', '-')}", needs.get(setting), system.needs.get(setting)
            if theirs != ours:
                sent = f"with {option} ({theirs})" if theirs else f"without {option}"
                here = f"here it is {ours}" if ours else "here it is not given"
                raise SemcomError(f"{place}: was sent {sent}, but {here}; give both ends the same")
    if other_code:
        theirs = f"{made_by} (codebook {codebook})" if codebook else made_by
        ours = f"{system.name} (codebook {system.codebook})" if system.codebook else system.name
        raise SemcomError(f"{place}: made by {theirs}, not by {ours}; name the sender's with --system")


def _family(name: object) -> str:
    """A system's name without the settings that follow it, as in "lm-map + checksum"."""
    return str(name).partition(" ")[0]


def write_recording(
    name: str | Path,
    bursts: Iterable[Tensor],
    maker: Mapping[str, Any],
    sample_rate: float | None = None,
    annotate: bool = True,
) -> int:
    """Write bursts back to back, whole or not at all. Returns the number of samples.

    Args:
        name: With or without an ending. The files are NAME.sigmf-data and NAME.sigmf-meta.
        bursts: Each is complex, (samples,).
        maker: What `describe` says of the system.
        sample_rate: In Hz, for a waveform.
        annotate: Mark each burst. It is False where the parts of a waveform may not be bursts.
    """
    data_path, meta_path = recording_paths(name)
    require(
        not (Path(name).is_file() and archive_path(name)),
        f"{name}: is an archive, which would be read in place of the new recording; choose another name",
    )
    annotations, start = [], 0
    with replacing(data_path) as draft:
        with draft.open("wb") as file:
            for burst in bursts:
                file.write(encode(burst.numpy(force=True)))
                annotations += [{"core:sample_start": start, "core:sample_count": len(burst)}] * annotate
                start += len(burst)
        header = {
            "core:datatype": "cf32_le",
            **({"core:sample_rate": sample_rate} if sample_rate else {}),
            "core:version": "1.2.0",
            "core:recorder": "semcom",
            "core:extensions": [EXTENSION],
            **{PREFIX + key: value for key, value in {**maker, "version": VERSION}.items()},
        }
        write_json(meta_path, {"global": header, "captures": [{"core:sample_start": 0}], "annotations": annotations})
    return start


@dataclass(frozen=True)
class Recording:
    """A recording that has been checked. Its bursts are read from disk as they are needed."""

    dataset: Dataset
    spans: list[tuple[int, int]]
    """Each burst's first sample and length."""
    maker: dict[str, Any]
    """What `describe` said of the system that made it; empty if another program did."""
    sample_rate: float | None
    """In Hz, where the metadata gives it."""

    @property
    def path(self) -> Path:
        """The file that holds the samples."""
        return self.dataset.path

    def bursts(self) -> Iterator[Tensor]:
        """Each burst's samples: complex, (samples,)."""
        with self.dataset.open() as file:
            for start, count in self.spans:
                yield torch.from_numpy(self.dataset.sample_type.decode(self.dataset.read(file, start, start + count)))

    def check_made_by(self, system: System) -> None:
        """Refuse a system that would read these symbols with the wrong codebook, prior or rate."""
        check_maker(self.path, self.maker, system)


def read_recording(name: str | Path) -> Recording:
    """Open a SigMF recording or archive whose annotations mark its bursts, and check all of it."""
    meta = read_metadata(name)
    recording = Recording(meta.dataset, meta.spans(), meta.maker, meta.sample_rate)
    path, held = recording.path, len(meta.dataset)
    require(not meta.dataset.sample_type.real, f"{meta.path}: the samples' type is real, not a complex one")
    require(
        recording.spans,
        f"{meta.path}: has no annotations, which mark the bursts; a waveform needs --samples-per-symbol",
    )
    for number, (start, count) in enumerate(recording.spans, 1):
        if count > MAX_BURST_SAMPLES:
            raise SemcomError(f"{meta.path}: annotation {number} has over {MAX_BURST_SAMPLES:,} samples")
        if start + count > held:
            raise SemcomError(
                f"{path}: cut short: burst {number} ends at sample {start + count:,}, but the file holds {held:,}"
            )
    meta.check_sha512()
    for number, ((start, _), burst) in enumerate(zip(recording.spans, recording.bursts(), strict=True), 1):
        if not (finite := np.isfinite(burst.numpy())).all():
            raise SemcomError(f"{path}: sample {start + finite.argmin():,}, in burst {number}, is NaN or infinite")
    return recording
