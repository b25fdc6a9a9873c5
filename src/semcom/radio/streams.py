"""Bytes from a file or a live pipe, with a look at the first ones."""

import os
import queue
import sys
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from semcom.errors import SemcomError
from semcom.files import display_name

BLOCK_BYTES = 1 << 21
GATHER_SECONDS = 0.2
"""A pipe's bytes are gathered for this long, since each block costs the detectors some work whatever its size."""
_PIPE_READ_BYTES, _QUEUED_READS = 1 << 16, 512


def is_live(name: str | Path) -> bool:
    """Whether `name` can be read only once: standard input, a named pipe or a device."""
    return str(name) == "-" or (Path(name).exists() and not Path(name).is_file() and not Path(name).is_dir())


class ByteStream:
    """Iterating gives what is left of the bytes, a block at a time. From a pipe, a block is all that has arrived."""

    def __init__(self, name: str | Path) -> None:
        self.name, self.live, self._held = display_name(name), is_live(name), b""
        self._blocks = _from_pipe(name) if self.live else _from_file(Path(name))

    def peek(self, count: int) -> bytes:
        """The next `count` bytes, or fewer at the end, which stay to be read."""
        while len(self._held) < count and (block := self._next()):
            self._held += block
        return self._held[:count]

    def read(self, count: int) -> bytes:
        """The next `count` bytes, or fewer at the end."""
        data = self.peek(count)
        self._held = self._held[count:]
        return data

    def __iter__(self) -> Iterator[bytes]:
        while block := self._held or self._next():
            self._held = b""
            yield block

    def _next(self) -> bytes:
        try:
            return next(self._blocks, b"")
        except OSError as error:
            raise SemcomError(f"{self.name}: {error.strerror}") from None


def whole_samples(blocks: Iterable[bytes], size: int) -> Iterator[bytes]:
    """The same bytes, cut at multiples of `size`. A last sample that is not whole is dropped.

    >>> list(whole_samples([b"abc", b"de"], 2))
    [b'ab', b'cd']
    """
    rest = b""
    for block in blocks:
        data = rest + block
        whole = len(data) - len(data) % size
        rest = data[whole:]
        if whole:
            yield data[:whole]


def _from_file(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        yield from iter(lambda: file.read(BLOCK_BYTES), b"")


def _from_pipe(name: str | Path) -> Iterator[bytes]:
    """A thread empties the pipe while a line is decoded. A recorder that had to wait would drop samples."""
    reads: queue.Queue[bytes | OSError] = queue.Queue(_QUEUED_READS)
    unwanted = threading.Event()

    def pump() -> None:
        try:
            with open(os.dup(sys.stdin.fileno()) if str(name) == "-" else name, "rb", 0) as pipe:  # noqa: PTH123
                while not unwanted.is_set() and (data := pipe.read(_PIPE_READ_BYTES)):
                    reads.put(data)
            reads.put(b"")
        except OSError as error:
            reads.put(error)

    threading.Thread(target=pump, daemon=True).start()
    try:
        while True:
            arrived, size, deadline = [reads.get()], 0, time.monotonic() + GATHER_SECONDS
            with suppress(queue.Empty):
                while isinstance(last := arrived[-1], bytes) and last and (size := size + len(last)) < BLOCK_BYTES:
                    arrived.append(reads.get(timeout=max(0.0, deadline - time.monotonic())))
            if data := b"".join(each for each in arrived if isinstance(each, bytes)):
                yield data
            if isinstance(arrived[-1], OSError):
                raise arrived[-1]
            if not arrived[-1]:
                return
    finally:
        unwanted.set()
        with suppress(queue.Empty):  # This frees a thread that waits for room.
            while True:
                reads.get_nowait()
