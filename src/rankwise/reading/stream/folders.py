"""Find the files of a glob, a list or a folder, and the columns that their folders' names hold."""

import glob
import os
import re
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import unquote

import polars as pl

from rankwise.core.errors import InputError
from rankwise.core.wording import natural_key
from rankwise.reading.cells.numbers import with_plain_integers
from rankwise.reading.formats.detection import scanner_of
from rankwise.reading.formats.file_bytes import as_folder, reading

# What Spark, Hadoop and Dask write beside the parts of a table.
_MARKER = re.compile(r"_SUCCESS|_(common_)?metadata|_(started|committed)_.*|\..*\.crc")
_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"
_TABLE_LOGS = {"_delta_log": "Delta Lake", ".hoodie": "Hudi"}


def find_files(given: Sequence[str | os.PathLike[str]]) -> list[Path]:
    """List the files. A name that exists is not a glob. Matches are sorted with 2 before 10."""
    found = []
    for name in map(os.fsdecode, given):
        if folder := as_folder(name):
            found += _folder_parts(folder)
        elif not re.search(r"[*?[]", name) or "://" in name or os.path.lexists(name):
            found.append(Path(os.path.expanduser(name)))  # noqa: PTH111
        else:
            found += _matches(name)
    if len(given) > 1:
        _check_outside_tables(found)
    return [path for path in found if not _MARKER.fullmatch(path.name)] or found


def root_folder(given: Sequence[str | os.PathLike[str]], paths: list[Path]) -> Path:
    """The folder that holds the table. The names of folders under it may hold columns."""
    folders = [as_folder(name) for name in given]
    inside = [*filter(None, folders), *(path.parent for path in paths)]
    try:
        return Path(os.path.commonpath([folder.absolute() for folder in inside]))
    except ValueError:  # They are on several drives.
        return Path()


def partition_keys(paths: Sequence[Path], root: Path) -> list[pl.DataFrame | None]:
    """For each file, a row of the values in its folders under `root`, such as `year=2024`."""
    folders = (Path(os.path.relpath(path, root)).parent.parts for path in paths)
    rows = [dict(map(_key_and_value, (n for n in names if "=" in n[1:]))) for names in folders]
    if not any(rows):
        return [None] * len(paths)
    names = dict.fromkeys((name for row in rows for name in row), pl.String)
    keys = with_plain_integers(pl.DataFrame(rows, names))
    return list(keys.iter_slices(1))


def total_size(paths: list[Path]) -> int:
    return sum(path.stat().st_size for path in paths if path.is_file())


def _matches(pattern: str) -> list[Path]:
    named = glob.glob(os.path.expanduser(pattern), recursive=True)  # noqa: PTH111, PTH207
    paths = [Path(one) for one in sorted(named, key=natural_key)]
    files = [path for path in paths if path.is_file() and not _MARKER.fullmatch(path.name)]
    files = files or [part for path in paths if "=" in path.name for part in _folder_parts(path)]
    if not files:
        raise InputError(f"Cannot read {pattern}. There is no such file, nor any that matches.")
    _check_outside_tables(files)
    return files


def _folder_parts(folder: Path) -> list[Path]:
    """List the Parquet files under a folder. As in Spark, names that start with _ or . are not."""
    parts = []
    _check_outside_tables([folder])
    with reading(folder):
        for parent, folders, files in os.walk(folder, onerror=_raise):
            _refuse_logged(Path(parent), "It is")
            folders[:] = [name for name in folders if name[0] not in "_." or "=" in name]
            paths = (Path(parent, name) for name in files if name[0] not in "_.")
            parts += [path for path in paths if path.is_file() and path.stat().st_size]
        if not parts or (other := next((p for p in parts if not scanner_of(p)), None)):
            fault = f"{other} is not Parquet" if parts else "it has no Parquet files"
            raise InputError(f"It is a folder, and {fault}. Name the file to read.")
    return sorted(parts, key=lambda path: natural_key(str(path)))


def _check_outside_tables(paths: Sequence[Path]) -> None:
    """Refuse files or folders inside a table whose log says which of its files are current."""
    above: dict[Path, Path] = {}
    for path in {path.parent: path for path in paths}.values():
        above |= dict.fromkeys(path.resolve().parents, path)
    for folder, path in above.items():
        with reading(path):
            _refuse_logged(folder, f"It is inside {folder},")


def _refuse_logged(folder: Path, subject: str) -> None:
    for log, kind in _TABLE_LOGS.items():
        if os.path.isdir(folder / log):  # noqa: PTH112
            raise InputError(
                f"{subject} a {kind} table, whose files may hold rows that were deleted. Give a "
                "frame from a reader of that format, or export the table to plain Parquet."
            )


def _key_and_value(folder: str) -> tuple[str, str | None]:
    key, _, value = folder.partition("=")
    return unquote(key), None if value == _HIVE_NULL else unquote(value)


def _raise(error: OSError) -> None:
    raise error
