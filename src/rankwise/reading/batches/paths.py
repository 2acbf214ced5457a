"""Expand paths and globs into a list of files."""

import glob
import os
import re
from collections.abc import Sequence
from pathlib import Path

from rankwise.core.errors import InputError
from rankwise.core.sorting import natural_key
from rankwise.reading.formats.content import as_folder
from rankwise.reading.formats.parquet import check_outside_tables, folder_parts

# What Spark, Hadoop and Dask write beside the parts of a table.
_MARKER = re.compile(r"_SUCCESS|_(common_)?metadata|_(started|committed)_.*|\..*\.crc")


def find_files(given: Sequence[str | os.PathLike[str]]) -> list[Path]:
    """List the files. A name that exists is not a glob. Matches are sorted with 2 before 10."""
    found = []
    for name in map(os.fsdecode, given):
        if folder := as_folder(name):
            found += folder_parts(folder)
        elif not re.search(r"[*?[]", name) or "://" in name or os.path.lexists(name):
            found.append(Path(os.path.expanduser(name)))  # noqa: PTH111
        else:
            found += _matches(name)
    if len(given) > 1:
        check_outside_tables(found)
    return [path for path in found if not _MARKER.fullmatch(path.name)] or found


def root_folder(given: Sequence[str | os.PathLike[str]], paths: list[Path]) -> Path:
    """The folder that holds the table. The names of folders under it may hold columns."""
    folders = [as_folder(name) for name in given]
    inside = [*filter(None, folders), *(path.parent for path in paths)]
    try:
        return Path(os.path.commonpath([folder.absolute() for folder in inside]))
    except ValueError:  # They are on several drives.
        return Path()


def _matches(pattern: str) -> list[Path]:
    named = glob.glob(os.path.expanduser(pattern), recursive=True)  # noqa: PTH111, PTH207
    paths = [Path(one) for one in sorted(named, key=natural_key)]
    files = [path for path in paths if path.is_file() and not _MARKER.fullmatch(path.name)]
    files = files or [part for path in paths if "=" in path.name for part in folder_parts(path)]
    if not files:
        raise InputError(f"Cannot read {pattern}. There is no such file, nor any that matches.")
    check_outside_tables(files)
    return files


def total_size(paths: list[Path]) -> int:
    return sum(path.stat().st_size for path in paths if path.is_file())
