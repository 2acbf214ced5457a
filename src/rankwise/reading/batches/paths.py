"""Expand paths and globs into a list of files."""

import glob
import os
import re
from collections.abc import Sequence
from pathlib import Path

from rankwise.core.errors import InputError
from rankwise.core.sorting import natural_key
from rankwise.reading.formats.content import is_parquet


def find_files(given: Sequence[str | os.PathLike[str]]) -> list[Path]:
    """List the files. A name that exists is not a glob. Matches are sorted with 2 before 10."""
    found = []
    for name in map(os.fsdecode, given):
        if not re.search(r"[*?[]", name) or "://" in name or os.path.lexists(name):
            found.append(Path(os.path.expanduser(name)))  # noqa: PTH111
            continue
        named = glob.glob(os.path.expanduser(name), recursive=True)  # noqa: PTH111, PTH207
        files = [Path(one) for one in sorted(named, key=natural_key) if Path(one).is_file()]
        if not files:
            raise InputError(f"Cannot read {name}. There is no such file, nor any that matches.")
        found += files
    return found


def total_size(paths: list[Path]) -> int:
    return sum(path.stat().st_size for path in paths if path.is_file())


def holds_parquet(path: Path) -> bool:
    with path.open("rb") as file:
        return is_parquet(file.read(1_000))
