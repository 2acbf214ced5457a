"""Write a file whole or not at all."""

import os
import shutil
import uuid
from pathlib import Path

from rankwise.errors import InputError


def write_whole(path: str | os.PathLike[str], content: bytes) -> None:
    """Write beside `path`, then rename, so that a failure or an interrupt keeps the old file."""
    target = Path(path)
    try:
        if target.exists() and not target.is_file():  # A device or a pipe cannot be replaced.
            target.write_bytes(content)
            return
        target = target.resolve()
        draft = target.with_name(f".rankwise-{uuid.uuid4().hex}")
        try:
            draft.write_bytes(content)
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Choose another path.") from error
