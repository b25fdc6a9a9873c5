"""A compact record of the lines that a system was trained on, so that they are not scored as held out.

A line is known by its letters and digits alone, so case, accents, spacing and punctuation do not matter. Its plain
form is recorded too. The record is a sorted set of short hashes in Elias and Fano's code: it holds no text, never
misses a training line, and takes another line for one about once in 2^`bits` tries.
"""

import hashlib
import json
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
import torch
from numpy.typing import NDArray

from semcom.errors import SemcomError, require
from semcom.files import require_version
from semcom.text.forms import in_form, plain
from semcom.text.tokens import load_tokens
from semcom.training.folder import TRAINING_LINES, fingerprint, load_tensors, read_config

FORMAT = "semcom-training-lines"
VERSION = 1
BITS = 24
"""One false match in 17 million lines, for 26 bits a recorded line."""

EUROPARL_RECORD = Path(__file__).parents[1] / "weights" / "europarl-lines.safetensors"
"""What the shipped `lm-map`, `ti-gsc` and `deepsc` learned. `scripts/europarl_lines.py` makes it."""
_EUROPARL_HASHES = ("86bf9d23975271dd", "fdbc0d538bbd4650")  # In their configs, and so in those of their copies.

_NOT_ASCII_ALPHANUMERIC = re.compile("[^a-z0-9]+")
_ACCENTS = re.compile("[\u0300-\u036f]")
Hashes = NDArray[np.uint64]


@dataclass(frozen=True)
class HashSet:
    """Hashes, each reduced modulo `buckets` · 2^`bits`."""

    values: Hashes
    """Sorted."""
    buckets: int
    bits: int

    @classmethod
    def of(cls, lines: Iterable[str]) -> HashSet:
        """The set of these lines, with one bucket for each."""
        hashes = recorded_hashes(lines)
        return cls.reduced(hashes, max(1, len(hashes)), BITS)

    @classmethod
    def reduced(cls, hashes: Hashes, buckets: int, bits: int) -> HashSet:
        """Another hash matches with probability len(`hashes`) / (`buckets` · 2^`bits`). A bucket costs one bit."""
        return cls(np.unique(hashes % np.uint64(buckets << bits)), buckets, bits)

    def holds(self, hashes: Hashes) -> NDArray[np.bool_]:
        """Whether each of these full hashes is in the set."""
        reduced = hashes % np.uint64(self.buckets << self.bits)
        return np.searchsorted(self.values, reduced, "right") > np.searchsorted(self.values, reduced, "left")

    def packed(self) -> NDArray[np.uint8]:
        """Elias-Fano: each value's bucket in unary, then each of the low bit planes. Each part fills whole bytes."""
        unary = np.zeros(len(self.values) + self.buckets, bool)
        unary[(self.values >> np.uint64(self.bits)).astype(np.int64) + np.arange(len(self.values))] = True
        planes = ((self.values >> np.uint64(bit)) & np.uint64(1) > 0 for bit in range(self.bits))
        return np.concatenate([np.packbits(unary), *map(np.packbits, planes)])

    @classmethod
    def unpacked(cls, data: NDArray[np.uint8], count: int, buckets: int, bits: int) -> HashSet:
        """The inverse of `packed`. Raises ValueError if the sizes do not fit."""
        head, plane = -(-(count + buckets) // 8), -(-count // 8)
        if not (count >= 0 and buckets > 0 and 0 < bits <= 32 and data.shape == (head + bits * plane,)):
            raise ValueError("its sizes do not fit")
        values = (np.flatnonzero(np.unpackbits(data[:head])) - np.arange(count)).astype(np.uint64) << np.uint64(bits)
        for bit, row in enumerate(data[head:].reshape(bits, plane)):
            values |= np.unpackbits(row, count=count).astype(np.uint64) << np.uint64(bit)
        return cls(values, buckets, bits)


@dataclass(frozen=True)
class Record:
    """The lines of one training run, and of each run that it started from.

    >>> Record((HashSet.of(["Gate 3 is OPEN."]),)).holds(["gate 3 is open", "gate is open", "Gate 4 is open."])
    array([ True,  True, False])
    """

    sets: tuple[HashSet, ...] = ()
    complete: bool = True
    """False if the system, or one that it started from, was trained before such records were kept."""

    def holds(self, lines: Sequence[str]) -> NDArray[np.bool_]:
        """Whether each line is a training line."""
        hashes = _hashes(map(_key, lines if self.sets else ()))
        return np.any([np.zeros(len(lines), bool), *(each.holds(hashes) for each in self.sets)], axis=0)

    def as_file(self) -> bytes:
        """A safetensors file with one tensor for each set."""
        tensors = {str(i): torch.from_numpy(each.packed()) for i, each in enumerate(self.sets)}
        sizes = [[len(each.values), each.buckets, each.bits] for each in self.sets]
        notes = {"format": FORMAT, "version": VERSION, "sets": sizes, "complete": self.complete}
        return safetensors.torch.save(tensors, {"notes": json.dumps(notes | {"sha256": _digest(tensors.values())})})

    @classmethod
    def read(cls, path: Path) -> Record:
        """Read what `as_file` made. Damage would let training lines through unseen, so it is refused."""
        tensors, notes = load_tensors(path)
        require(isinstance(notes, dict) and notes.get("format") == FORMAT, f"{path}: not a record of training lines")
        require_version(path, notes.get("version"), VERSION)
        try:
            parts = [tensors[str(i)] for i in range(len(notes["sets"]))]
            if _digest(parts) != notes["sha256"]:
                raise ValueError("its checksum fails")
            sets = (HashSet.unpacked(part.numpy(), *sizes) for part, sizes in zip(parts, notes["sets"], strict=True))
            return cls(tuple(sets), bool(notes["complete"]))
        except (KeyError, TypeError, ValueError) as error:
            raise SemcomError(f"{path}: damaged ({error})") from None


def training_lines_file(lines: Iterable[str], start_from: Path | None = None) -> bytes:
    """A folder's `TRAINING_LINES` file: the lines that it learns, as written, and those that `start_from` learned."""
    earlier = read_training_lines(Path(start_from)) if start_from else Record()
    return Record((HashSet.of(lines), *earlier.sets), earlier.complete).as_file()


def read_training_lines(folder: Path) -> Record:
    """The record of a trained folder. That of a folder without one is empty, and not `complete`."""
    if (folder / TRAINING_LINES).exists():
        return Record.read(folder / TRAINING_LINES)
    return _europarl_record() if _data_of(folder).get("hash") in _EUROPARL_HASHES else Record(complete=False)


def has_only_a_hash(folder: Path) -> bool:
    """Whether a text system's folder has a hash of its training text but no record, as the first release wrote it."""
    return not (folder / TRAINING_LINES).exists() and _data_of(folder).get("hash") not in (None, *_EUROPARL_HASHES)


def was_trained_on(folder: Path, lines: Sequence[str]) -> bool:
    """Whether these lines, in this order, give the hash of token ids that is in the folder's config."""
    data = _data_of(folder)
    learned = in_form(lines, data.get("form", "verbatim"))
    if len(learned) != data.get("sentences"):
        return False
    return fingerprint(torch.from_numpy(load_tokens(folder).encode(learned).ids)) == data.get("hash")


def recorded_hashes(lines: Iterable[str]) -> Hashes:
    """The distinct 64-bit hashes that stand for these lines and their plain forms."""
    return np.unique(_hashes(key for line in lines for key in _keys(line)))


@cache
def _europarl_record() -> Record:
    return Record.read(EUROPARL_RECORD)


def _data_of(folder: Path) -> dict[str, Any]:
    data = read_config(folder).get("data")
    return data if isinstance(data, dict) else {}


def _key(line: str) -> str:
    """The line's letters, digits and marks in lower case, without accents. A line that has none stands for itself."""
    if line.isascii():
        return _NOT_ASCII_ALPHANUMERIC.sub("", line.lower()) or line.strip()
    bare = _ACCENTS.sub("", unicodedata.normalize("NFD", line.lower()))
    return "".join(each for each in bare if unicodedata.category(each)[0] in "LMN") or line.strip()


def _keys(line: str) -> Iterator[str]:
    """The key of the line and, where digits or other scripts make it differ, that of its plain form."""
    yield (key := _key(line))
    if not (key.isascii() and key.isalpha()) and (bare := plain(line)):
        yield _key(bare)


def _hashes(keys: Iterable[str]) -> Hashes:
    digests = (hashlib.blake2b(key.encode(errors="replace"), digest_size=8).digest() for key in keys)
    return np.fromiter((int.from_bytes(digest, "little") for digest in digests), np.uint64)


def _digest(parts: Iterable[torch.Tensor]) -> str:
    return hashlib.sha256(b"".join(part.numpy().tobytes() for part in parts)).hexdigest()
