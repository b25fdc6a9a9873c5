"""Reading text and JSON, writing without losing an input or leaving half a file, and downloads."""

import bz2
import codecs
import gzip
import json
import lzma
import os
import secrets
import shutil
import stat
import sys
import tempfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from semcom.errors import SemcomError, require

MAX_LINE_CHARACTERS = 1 << 24
_OPENERS: dict[str, Callable[..., IO[str]]] = {".gz": gzip.open, ".xz": lzma.open, ".bz2": bz2.open}


def read_lines(path: str | Path, encoding: str = "utf-8") -> Iterator[tuple[int, str]]:
    """Yield each line's number, from 1, and its text without the line end. Blank lines come too.

    `-` is standard input. A name that ends in .gz, .xz or .bz2 is decompressed.
    """
    name = display_name(path)
    try:
        codec = "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
        # Undecodable bytes become lone surrogates, so that the error can name their line.
        with _open_text(path, codec) as file:
            for number, line in enumerate(iter(lambda: file.readline(MAX_LINE_CHARACTERS), ""), 1):
                if len(line) == MAX_LINE_CHARACTERS:
                    raise SemcomError(f"{name}, line {number}: over {MAX_LINE_CHARACTERS:,} characters long")
                if not _is_text(line, first=number == 1):
                    raise SemcomError(f"{name}, line {number}: {_not_in(encoding)}")
                yield number, line.removesuffix("\n")
    except LookupError:
        raise SemcomError(f"unknown encoding {encoding!r}") from None
    except UnicodeError:
        raise SemcomError(f"{name}: {_not_in(encoding)}") from None
    except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
        raise SemcomError(f"{name}: {getattr(error, 'strerror', None) or error}") from None


def display_name(path: str | Path) -> str:
    """What error messages call an input: its path, or "standard input" for `-`."""
    return "standard input" if str(path) == "-" else str(path)


def _open_text(path: str | Path, codec: str) -> IO[str]:
    if str(path) == "-":
        return open(sys.stdin.fileno(), encoding=codec, errors="surrogateescape", closefd=False)
    opener = _OPENERS.get(Path(path).suffix.lower(), open)
    return opener(path, "rt", encoding=codec, errors="surrogateescape")


def _is_text(line: str, first: bool) -> bool:
    try:
        line.encode()
    except UnicodeEncodeError:
        return False
    # UTF-16 without a byte order mark is valid UTF-8 in which every other character is NUL.
    return not (first and line.count("\0") > max(1, len(line) // 3))


def _not_in(encoding: str) -> str:
    return f"not {encoding} text; name the file's encoding with --encoding, such as cp1252 or utf-16"


def read_json(path: Path) -> Any:
    """Parse a JSON file, or raise a `SemcomError` that names it."""
    try:
        return json.loads(path.read_bytes())
    except OSError as error:
        raise SemcomError(f"{path}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise SemcomError(f"{path}: not valid JSON ({error})") from None


def write_json(path: Path, content: Any) -> None:
    """Write a JSON file whole or not at all."""
    with replacing(path) as draft:
        draft.write_text(json.dumps(content, indent=1, ensure_ascii=False, allow_nan=False) + "\n", "utf-8")


def require_version(path: Path, found: object, newest: int) -> None:
    """Refuse the file `path` unless the format version `found` in it is from 1 to `newest`."""
    require(isinstance(found, int), f"{path}: the format version is {found!r}, not a whole number")
    require(
        found in range(1, newest + 1),
        f"{path}: format version {found!r} is not one that this semcom reads (up to {newest}); upgrade semcom",
    )


def protect_inputs(outputs: Iterable[str | Path | None], inputs: Iterable[str | Path | None]) -> None:
    """Refuse an output that is one of the inputs, under any name: another spelling, a symbolic link or a hard link.

    Call it before any work is done.

    Args:
        outputs: Each file that will be written. None, and `-` for standard output, are passed over.
        inputs: Each file that is read. A folder stands for every file below it, and `-` for the file that standard
            input was redirected from. None, and a name that is no file, such as `europarl`, are passed over.
    """
    written = {_identity(Path(output)): output for output in outputs if output is not None and str(output) != "-"}
    written.pop(None, None)
    if not written:
        return
    for name in inputs:
        if name is None:
            continue
        files: Iterable[Path | int] = [0] if str(name) == "-" else _files_at(Path(name))
        for file in files:
            if (identity := _identity(file)) in written:
                shown = "standard input" if isinstance(file, int) else file
                raise SemcomError(f"{written[identity]}: writing it would overwrite an input, {shown}; name another")


def _identity(file: Path | int) -> tuple[int, int] | None:
    """The device and inode of a regular file or its descriptor. Nothing else has content that could be lost."""
    try:
        status = os.fstat(file) if isinstance(file, int) else Path(os.path.realpath(file)).stat()
    except OSError, ValueError:
        return None
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None


def _files_at(path: Path) -> Iterator[Path]:
    """The path itself, and if it is a folder, every file below it. Links are followed, but never in a circle."""
    yield path
    seen = set()
    for folder, folders, names in os.walk(path, followlinks=True):
        if (real := os.path.realpath(folder)) in seen:
            folders.clear()
        else:
            seen.add(real)
            yield from (Path(folder, name) for name in names)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield the path of an empty draft, whose content reaches `path` only if the block succeeds.

    A file keeps its mode and, where we may set it, its owner. A symbolic link stays, and its target is written.
    A named pipe or a device stays, and is sent the finished draft.
    """
    require(not path.is_dir(), f"{path}: is a folder")
    try:
        status = None
        with suppress(FileNotFoundError):
            status = path.stat()
        # /dev/stdout leads to a regular file if the shell redirected it to one, which must not be swapped.
        standard = next((fd for fd in (1, 2) if status and _identity(fd) == (status.st_dev, status.st_ino)), None)
        if status is None or (stat.S_ISREG(status.st_mode) and standard is None):
            require(status is None or os.access(path, os.W_OK), f"{path}: cannot write: it is read-only")
            with _swapped_in(Path(os.path.realpath(path)), status) as draft:
                yield draft
        else:
            with _copied_to(standard or path) as draft:
                yield draft
    except BrokenPipeError:
        raise
    except OSError as error:
        raise SemcomError(f"{path}: cannot write: {error.strerror or error}") from None


@contextmanager
def _swapped_in(target: Path, old: os.stat_result | None) -> Iterator[Path]:
    """The draft lies beside its target, since a rename is atomic only within one file system."""
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".semcom-{secrets.token_hex(8)}.draft")
    draft.touch(0o600 if old else 0o666, exist_ok=False)  # The draft of a private file is never open to others.
    try:
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        if old:
            if sys.platform != "win32":
                with suppress(OSError):
                    os.chown(draft, old.st_uid, old.st_gid)
            draft.chmod(stat.S_IMODE(old.st_mode))
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def _copied_to(stream: Path | int) -> Iterator[Path]:
    """The draft is a real file, so that a writer can seek in it, as that of a WAV header does."""
    with tempfile.TemporaryDirectory() as folder:
        draft = Path(folder, "draft")
        draft.touch()
        yield draft
        with draft.open("rb") as source, open(stream, "wb", closefd=isinstance(stream, Path)) as sink:
            shutil.copyfileobj(source, sink)


def cache_folder() -> Path:
    """Where downloads are kept: `$SEMCOM_CACHE`, or the system's cache folder."""
    import pooch

    return Path(os.environ.get("SEMCOM_CACHE") or pooch.os_cache("semcom"))


def download(url: str, sha256: str | None) -> Path:
    """Fetch a file into the cache unless it is there, and check its hash."""
    import pooch

    name = url.rsplit("/", 1)[-1]
    try:
        return Path(pooch.retrieve(url, sha256, fname=name, path=cache_folder()))
    except ValueError:
        raise SemcomError(f"{url}: the download does not have the expected SHA-256, {sha256}") from None
    except OSError as error:
        raise SemcomError(
            f"{url}: download failed ({type(error).__name__}); you can put the file at {cache_folder() / name}"
        ) from None
