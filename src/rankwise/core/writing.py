"""Write a file whole or not at all."""

import os
import shutil
import signal
import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rankwise.core.errors import InputError

_FATAL = [number for number in signal.Signals if number.name in ("SIGHUP", "SIGTERM")]


def write_whole(path: str | os.PathLike[str], content: bytes) -> None:
    """Write a temporary file and rename it to `path`, so that a failure keeps the old file."""
    target = Path(path)
    try:
        if target.exists() and not target.is_file():  # A device or a pipe cannot be replaced.
            target.write_bytes(content)
            return
        target = target.resolve()
        with _temporary_beside(target) as temporary:
            temporary.touch(0o600 if target.exists() else 0o666)  # The old file may be private.
            temporary.write_bytes(content)
            with temporary.open("ab") as file:
                os.fsync(file.fileno())  # Some file systems report a full disk only here.
            if target.exists():
                shutil.copymode(target, temporary)
            temporary.replace(target)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Choose another path.") from error


@contextmanager
def _temporary_beside(target: Path) -> Iterator[Path]:
    """Yield a temporary path. Its file is removed afterwards, even if a signal ends the process.

    A signal that the program handles or ignores is left alone. The others are caught only inside
    this block, because a permanent handler would make `kill` wait for compiled code to return.
    """
    temporary = target.with_name(f".rankwise-{uuid.uuid4().hex}")

    def remove_and_exit(number: int, _: object) -> None:
        temporary.unlink(missing_ok=True)
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    may_catch = threading.current_thread() is threading.main_thread()
    caught = [n for n in _FATAL if may_catch and signal.getsignal(n) is signal.SIG_DFL]
    try:
        for number in caught:
            signal.signal(number, remove_and_exit)
        yield temporary
    finally:
        for number in caught:
            signal.signal(number, signal.SIG_DFL)
        temporary.unlink(missing_ok=True)
