"""Reading and writing a caller's file, given as a path or already open."""

import io
import os
import secrets
import shutil
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO, TypeAlias

File: TypeAlias = str | os.PathLike[str] | IO[bytes]


def name_of(file: File) -> str:
    return os.fspath(file) if isinstance(file, str | os.PathLike) else "The file"


@contextmanager
def reading(file: File) -> Iterator[IO[bytes]]:
    """A stream that can seek. An open file is read to its end, and left open."""
    if not isinstance(file, str | os.PathLike):
        if not (content := _binary(file, "read").read()):
            raise ValueError("The file is at its end. After a save, call seek(0).")
        yield io.BytesIO(content)
        return
    with Path(file).open("rb") as stream:
        yield stream if stream.seekable() else io.BytesIO(stream.read())


@contextmanager
def writing(file: File) -> Iterator[IO[bytes]]:
    """A stream that can seek, whose bytes reach the file only once all are written."""
    if not isinstance(file, str | os.PathLike):
        with _buffered(_binary(file, "write")) as stream:
            yield stream
        return
    path = Path(file)
    try:
        if path.is_file() or not path.exists():
            with _replacing(path.resolve()) as stream:
                yield stream
        else:
            with path.open("wb") as device, _buffered(device) as stream:
                yield stream
    except OSError as error:
        raise type(error)(error.errno, error.strerror, os.fspath(file)) from error


def _binary(file: IO[bytes], verb: str) -> IO[bytes]:
    if isinstance(file, io.TextIOBase) or not hasattr(file, verb):
        raise TypeError(
            f"path must be a path, or a file opened with mode '{verb[0]}b', not "
            f"{type(file).__name__}."
        )
    return file


@contextmanager
def _buffered(destination: IO[bytes]) -> Iterator[IO[bytes]]:
    """An archive's writer seeks back, which a pipe or a compressor cannot follow."""
    buffer = io.BytesIO()
    yield buffer
    buffer.seek(0)
    shutil.copyfileobj(buffer, destination)


@contextmanager
def _replacing(target: Path) -> Iterator[IO[bytes]]:
    """A draft that becomes the target, and that no more people can read meanwhile."""
    old = target.stat() if target.exists() else None
    mode = 0o666 if old is None else old.st_mode & 0o600
    draft = target.with_name(f".lowdim-{secrets.token_hex(8)}.part")
    try:
        with open(draft, "xb", opener=partial(os.open, mode=mode)) as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        if old is not None:
            _inherit_access(draft, old)
        draft.replace(target)
    finally:
        if sys.platform == "win32" and draft.exists():
            draft.chmod(stat.S_IWRITE)  # Windows deletes no read-only file.
        draft.unlink(missing_ok=True)


def _inherit_access(draft: Path, old: os.stat_result) -> None:
    mode = stat.S_IMODE(old.st_mode)
    if draft.stat().st_gid != old.st_gid:
        try:
            os.chown(draft, -1, old.st_gid)
        except OSError:
            mode &= ~stat.S_IRWXG  # Those rights were another group's.
    draft.chmod(mode)
