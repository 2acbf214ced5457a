"""Open a source: `read_table` reads it whole, and `open_table` streams it if it is large."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import polars as pl

from rankwise.core.background import in_background
from rankwise.core.cluster import Cluster, open_client, running_cluster
from rankwise.core.errors import InputError
from rankwise.core.forks import check_polars_works
from rankwise.core.notes import Note
from rankwise.reading.file_options import Hints
from rankwise.reading.formats.detection import read_hinted
from rankwise.reading.formats.parquet import holds_parquet
from rankwise.reading.stream.files import find_files, open_files, root_folder, total_size
from rankwise.reading.stream.lazy_frames import open_frame
from rankwise.reading.stream.source import Source
from rankwise.reading.table import Table

MAX_HELD_CELLS = 20_000_000
MAX_WHOLE_BYTES = 250_000_000  # A file up to this size on disk is read whole.
_GZIP_RATIO = 5  # How many times smaller gzip is assumed to make a file.


def read_table(
    source: object,
    *,
    text: Sequence[str] = (),
    strict: Sequence[str] = (),
    encoding: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    date_order: str | None = None,
    sheet: str | int | None = None,
    header: bool | None = None,
    all_rows: bool = False,
) -> Table:
    r"""Read a file or a data frame into typed columns.

    A file's format is recognised by its content. It may be delimited text, a workbook, Parquet,
    JSON Lines, SVMLight, ARFF or PrefLib, and it may be gzipped.

    Args:
        source: The path of a file or of a folder of Parquet parts, "-" for standard input, a
            frame that narwhals takes, or a `Table`, which is returned as it is.
        text: The columns whose spelling must be kept, such as identifiers.
        strict: The columns in which a typo must not become a missing number, such as the score.
            If one of them has a typo, it stays text.
        encoding: The encoding of a text file. UTF-8, UTF-16 and Windows-1252 are detected.
        separator: The character between fields. Comma, semicolon, tab and bar are detected.
            "whitespace" stands for any run of spaces and tabs.
        decimal: "." or ",", for a file that does not show what `1,234` means.
        date_order: "dmy" or "mdy", for a file that does not show what `01/02/2024` means.
        sheet: The name of a workbook's sheet, or its number from 1, if several hold a table.
        header: Whether delimited text or a sheet has a row of column names. Without one, the
            columns are called "column_1", "column_2" and so on.
        all_rows: True keeps the rows under the header that would be skipped as totals, units,
            repeated headers or footnotes. With `header=True`, no title is skipped either.

    Returns:
        A `Table`, with the polars `frame` and the `notes` on how it was read.

    Raises:
        InputError: If the source cannot be read, or can be read in two ways.

    Examples:
        >>> import pathlib, rankwise
        >>> _ = pathlib.Path("sales.csv").write_text("Sales\n\nshop;sales\nAsh;1.200,5\nElm;900\n")
        >>> table = rankwise.read_table("sales.csv")
        >>> table.frame.rows()
        [('Ash', 1200.5), ('Elm', 900.0)]
        >>> [note.code for note in table.notes]
        ['title-skipped']
    """
    check_polars_works()
    if isinstance(source, Table):
        return source
    text, strict = ([names] if isinstance(names, str) else names for names in (text, strict))
    hints = Hints(text, strict, encoding, separator, decimal, date_order, sheet, header, all_rows)
    return read_hinted(source, hints)


@dataclass(frozen=True)
class Scan:
    """Files that have not been read yet, and the options for reading them."""

    files: tuple[str | os.PathLike[str], ...]
    hints: Hints
    started: Callable[[], Table] | None = None  # Waits for the table, after `read_ahead`.


def scan_table(
    files: str | os.PathLike[str] | Sequence[str | os.PathLike[str]],
    *,
    encoding: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    date_order: str | None = None,
    sheet: str | int | None = None,
    header: bool | None = None,
    all_rows: bool = False,
) -> Scan:
    r"""Attach reading options to files, for `explain`, without reading the files yet.

    `explain` then reads them in batches if they are large.

    Args:
        files: A path, a glob, a folder of Parquet parts, or a list of these.
        encoding, separator, decimal, date_order, sheet, header, all_rows: As for `read_table`.

    Examples:
        >>> import pathlib, rankwise
        >>> rows = "".join(f"{n // 10};1,{n:03}\n" for n in range(100))
        >>> _ = pathlib.Path("sales-1.csv").write_text("size;sales\n" + rows)
        >>> files = rankwise.scan_table("sales-*.csv", decimal=",")
        >>> rankwise.explain(files, score="sales", top=20).n_top
        20
    """
    check_polars_works()
    named = (files,) if isinstance(files, str | os.PathLike) else tuple(files)
    if not named or not all(isinstance(name, str | os.PathLike) for name in named):
        raise InputError(f"`files` takes a path, a glob or a list of them, not {files!r}.")
    hints = Hints((), (), encoding, separator, decimal, date_order, sheet, header, all_rows)
    return Scan(named, hints)


def read_ahead(scan: Scan, *, text: Sequence[str], strict: Sequence[str]) -> Scan:
    """If `scan` is one small file, start to read it on another thread.

    `open_table` takes that table, or raises its error, if it is given the same columns.
    """
    [path, *others] = scan.files
    if others or not (_is_readable(path) and _is_small(Path(path))):
        return scan
    hints = replace(scan.hints, text=text, strict=strict)
    return Scan(scan.files, hints, in_background(lambda: read_hinted(Path(path), hints)))


def open_table(
    data: Any,
    *,
    text: Sequence[str],
    strict: Sequence[str],
    scheduler: Any,
    few_rows: int,
    whole_for: str | None,
) -> Table | Source:
    """Read a small table whole, and return a `Source` for a large one.

    `whole_for` names a feature that needs every row. If it is given, any table is read whole. On a
    cluster, a table is small if it has at most `few_rows` rows.
    """
    if isinstance(data, str | os.PathLike) or _is_list_of_paths(data):
        data = scan_table(data)
    if isinstance(data, Scan):
        hints = replace(data.hints, text=text, strict=strict)
        if data.started and hints == data.hints and scheduler is None:
            return data.started()
        found = _open_files(data.files, hints, scheduler, whole_for)
    else:
        found = _open_frame(data, Hints(text, strict), scheduler)
    if isinstance(found, Table):
        return found
    if found.cluster is None and found.n_bytes > MAX_WHOLE_BYTES and not whole_for:
        return found
    most = few_rows if found.cluster else max(few_rows, MAX_HELD_CELLS // len(found.columns))
    return found.attempt(lambda source: source.whole(None if whole_for else most) or source)


def _is_list_of_paths(data: Any) -> bool:
    is_list = isinstance(data, list | tuple) and len(data) > 0
    return is_list and all(isinstance(name, str | os.PathLike) for name in data)


def _open_frame(data: Any, hints: Hints, scheduler: Any) -> Table | Source:
    source = None
    if not isinstance(data, Table | pl.DataFrame):
        chosen = scheduler or open_client()  # A Dask frame's rows may be on that client's workers.
        source = open_frame(data, hints, Cluster(chosen) if chosen else None)
    if scheduler is not None and not (source and source.is_graph):
        raise _not_for_workers()
    if source and source.columns:
        return source
    return data if isinstance(data, Table) else read_hinted(data, hints)


def _open_files(
    files: Sequence[str | os.PathLike[str]], hints: Hints, scheduler: Any, whole_for: str | None
) -> Table | Source:
    paths = find_files(files)
    is_one = len(paths) == 1 and paths[0] == Path(os.path.expanduser(files[0]))  # noqa: PTH111
    if is_one and not _is_readable(paths[0]):
        if scheduler is not None and os.path.exists(paths[0]):  # noqa: PTH110
            raise _not_for_workers()
        return read_hinted(files[0], hints)  # A pipe, or a bad path that the reader will report.
    if whole_for:
        _check_fits(total_size(paths), whole_for)
    if is_one and scheduler is None and (whole_for or _is_small(paths[0])):
        return read_hinted(paths[0], hints)
    notes: list[Note] = []
    cluster = Cluster(scheduler) if scheduler else None if is_one else running_cluster(notes)
    source = open_files(
        paths, root_folder(files, paths), hints, cluster, is_read_once=bool(whole_for)
    )
    source.notes += tuple(notes)
    return source if source.columns else read_hinted(paths[0], hints)


def _is_readable(path: str | os.PathLike[str]) -> bool:
    return os.path.isfile(path) and os.access(path, os.R_OK)  # noqa: PTH113


def _is_small(path: Path) -> bool:
    size = path.stat().st_size * (_GZIP_RATIO if path.suffix.lower() == ".gz" else 1)
    return size <= MAX_WHOLE_BYTES and not holds_parquet(path)


def _check_fits(size: int, whole_for: str) -> None:
    if size > (memory := _memory()):
        raise InputError(
            f"{whole_for} needs every row in memory, but the table has {size / 1e9:,.1f} GB and "
            f"this machine {memory / 1e9:,.1f} GB. Give a part of the table. To explain it, you "
            "can also rank by a column, with a fixed `top`."
        )


def _memory() -> float:
    if not hasattr(os, "sysconf"):
        return float("inf")
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")


def _not_for_workers() -> InputError:
    return InputError(
        "With `scheduler`, the workers read the table, so it must be in files that they can reach, "
        "or a Dask frame. Give those, or leave `scheduler` out."
    )
