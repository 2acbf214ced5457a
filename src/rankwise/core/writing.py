"""Write a file whole or not at all."""

import errno
import os
import re
import select
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rankwise.core.errors import InputError

_DESCRIPTOR = re.compile(r"(?:/dev|(/proc/\d+)(?:/task/\d+)?)/fd/(\d{1,9})")
_MAX_LINKS = 40


def write_whole(path: str | os.PathLike[str], content: bytes) -> None:
    """Write a temporary file and rename it to `path`, so that a failure keeps the old file.

    A device, a pipe and an open stream such as /dev/stdout are added to, and never replaced.
    """
    target = Path(path)
    check_writable(target)
    with _refusing(path):
        if (stream := _stream_at(target)) is not None:
            if stream == 1 and sys.stdout:
                sys.stdout.flush()
            with open(stream, "ab", buffering=0, closefd=stream is target) as opened:
                write_all(opened, content)
            return
        target = target.resolve()
        temporary = target.with_name(f".rankwise-{os.urandom(16).hex()}")
        try:
            temporary.touch(0o600 if target.exists() else 0o666)  # The old file may be private.
            temporary.write_bytes(content)
            with temporary.open("ab") as file:
                os.fsync(file.fileno())  # Some file systems report a full disk only here.
            if target.exists():
                shutil.copymode(target, temporary)
            temporary.replace(target)
        finally:
            temporary.unlink(missing_ok=True)


def check_writable(path: Path) -> None:
    """Refuse a read-only file or folder, and a stream that is not open for writing.

    Renaming would replace a read-only file, and root may write to one, so its mode is checked too.
    """
    with _refusing(path):
        stream = _stream_at(path)
        if isinstance(stream, int):
            os.write(stream, b"")
        elif stream is None:
            if path.exists() and not (path.stat().st_mode & 0o222 and os.access(path, os.W_OK)):
                raise OSError(errno.EACCES, "it is read-only")
            folder = path.resolve().parent
            if folder.exists() and not os.access(folder, os.W_OK):
                raise OSError(errno.EACCES, "its folder is read-only")


def is_standard_output(path: Path) -> bool:
    return _stream_at(path) == 1


def write_all(stream: Any, content: bytes) -> None:
    """Write all of `content` to an unbuffered stream, which may take only a part at a time."""
    rest = memoryview(content)
    while rest:
        written = stream.write(rest)
        if written is None:  # A non-blocking pipe is full.
            select.select([], [stream], [])
        rest = rest[written:]


def _stream_at(path: Path) -> int | Path | None:
    """What to write to directly: a descriptor of this process, or `path`. None for a plain file."""
    link = path
    for _ in range(_MAX_LINKS):
        link = Path(os.path.realpath(link.parent), link.name)
        if found := _DESCRIPTOR.fullmatch(str(link)):
            return int(found[2]) if found[1] in (None, os.path.realpath("/proc/self")) else path
        if not link.is_symlink():
            return path if path.exists() and not path.is_file() else None
        link = link.parent / link.readlink()
    raise OSError(errno.ELOOP, os.strerror(errno.ELOOP))


@contextmanager
def _refusing(path: str | os.PathLike[str]) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:  # The reader has had enough, which is no fault of the path.
        raise
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Choose another path.") from error
