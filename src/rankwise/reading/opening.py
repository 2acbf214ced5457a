"""Open a source: `read_table` reads it whole, and `open_table` streams it if it is large."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import polars as pl

from rankwise.core.cluster import Cluster, open_client, running_cluster
from rankwise.core.errors import InputError
from rankwise.core.forks import check_polars_works
from rankwise.core.notes import Note
from rankwise.reading.file_options import FileOptions
from rankwise.reading.formats.detection import read_file, scanner_of
from rankwise.reading.formats.file_bytes import STANDARD_INPUT, Content, load
from rankwise.reading.formats.frames import read_frame
from rankwise.reading.messages import AmbiguousColumnsError
from rankwise.reading.stream.files import open_files
from rankwise.reading.stream.folders import find_files, root_folder, total_size
from rankwise.reading.stream.lazy_frames import open_frame
from rankwise.reading.stream.source import Source
from rankwise.reading.table import Table

File = str | os.PathLike[str]

MAX_HELD_CELLS = 20_000_000
MAX_WHOLE_BYTES = 250_000_000  # A file up to this size on disk is read whole.
_GZIP_RATIO = 5  # How many times smaller gzip is assumed to make a file.


@dataclass(frozen=True)
class Scan:
    """Files that have not been read yet, and the options for reading them."""

    files: tuple[File, ...]
    _options: FileOptions = field(repr=False)
    _piped: Content | None = field(default=None, repr=False)  # See `rereadable`.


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
            frame that narwhals takes, or a `Table`, which is returned as it is. A glob, a list of
            paths or the result of `scan_table` is one table. Options given here replace its own.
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
    text, strict = ([names] if isinstance(names, str) else names for names in (text, strict))
    options = FileOptions(encoding, separator, decimal, date_order, sheet, header, all_rows)
    return read_whole(source, replace(options, text=text, strict=strict))


def scan_table(
    files: File | Sequence[File],
    *,
    encoding: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    date_order: str | None = None,
    sheet: str | int | None = None,
    header: bool | None = None,
    all_rows: bool = False,
) -> Scan:
    r"""Attach reading options to files, without reading the files yet.

    Whatever takes a file takes the result. `explain` reads the files in batches if they are large.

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
    options = FileOptions(encoding, separator, decimal, date_order, sheet, header, all_rows)
    return Scan(named, options)


def names_files(source: object) -> bool:
    """Whether a source is a path, a glob, a list of these, or the result of `scan_table`."""
    if isinstance(source, list | tuple):
        return len(source) > 0 and all(isinstance(name, str | os.PathLike) for name in source)
    return isinstance(source, str | os.PathLike | Scan)


def given_options(source: object) -> dict[str, Any]:
    """The options that `scan_table` attached to a source. Any other source has none."""
    return source._options.given if isinstance(source, Scan) else {}


def rereadable(source: object) -> Any:
    """A source that can be read more than once. A pipe cannot, so its bytes are kept."""
    if not names_files(source):
        return source
    scan = _as_scan(source)
    name = scan.files[0]
    if scan._piped or not _is_one_file(scan, paths := find_files(scan.files)):
        return scan
    is_kept = os.fsdecode(name) != STANDARD_INPUT and _is_readable(paths[0])
    return scan if is_kept else replace(scan, _piped=load(name))


def read_whole(source: object, options: FileOptions) -> Table:
    """Do what `read_table` does, with the options as one object."""
    if isinstance(source, Table):
        return source
    if not names_files(source):
        options.refuse_sheet()
        return read_frame(source, options.text, options)
    scan, options = _as_scan(source), replace(options, **given_options(source) | options.given)
    if scan._piped:
        return read_file(scan._piped, options)
    paths = find_files(scan.files)
    if _is_one_file(scan, paths):
        return read_file(scan.files[0], options)
    parts = open_files(paths, root_folder(scan.files, paths), options, None, is_read_once=True)
    table = parts.attempt(lambda source: source.whole(None))
    assert table is not None
    # Several files each had a header, which cannot be put back as one row.
    return replace(table, _header_is_given=len(paths) > 1 or options.header is not None)


def read_needed(
    read: Callable[..., Table],
    text: Sequence[str],
    strict: Sequence[str],
    is_unused: Callable[[str], bool],
) -> Table:
    """Call `read` with `text` and `strict`. An ambiguous column that is not used stays text.

    So the dates of a form's answers, such as 3/1/25, do not stop a consensus.
    """
    while True:
        try:
            return read(text=text, strict=strict)
        except AmbiguousColumnsError as error:
            unused = [name for name in error.columns if name not in text and is_unused(name)]
            if not unused:
                raise
            text = [*text, *unused]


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
    if names_files(data):
        scan = _as_scan(data)
        options = replace(scan._options, text=text, strict=strict)
        found = _open_files(scan, options, scheduler, whole_for)
    else:
        found = _open_frame(data, FileOptions(text=text, strict=strict), scheduler)
    if isinstance(found, Table):
        return found
    if found.cluster is None and found.n_bytes > MAX_WHOLE_BYTES and not whole_for:
        return found
    most = few_rows if found.cluster else max(few_rows, MAX_HELD_CELLS // len(found.columns))
    return found.attempt(lambda source: source.whole(None if whole_for else most) or source)


def _as_scan(files: Any) -> Scan:
    return files if isinstance(files, Scan) else scan_table(files)


def _is_one_file(scan: Scan, paths: list[Path]) -> bool:
    return paths == [Path(os.path.expanduser(os.fsdecode(scan.files[0])))]  # noqa: PTH111


def _open_frame(data: Any, options: FileOptions, scheduler: Any) -> Table | Source:
    source = None
    if not isinstance(data, Table | pl.DataFrame):
        chosen = scheduler or open_client()  # A Dask frame's rows may be on that client's workers.
        source = open_frame(data, options, Cluster(chosen) if chosen else None)
    if scheduler is not None and not (source and source.is_graph):
        raise _not_for_workers()
    return source if source and source.columns else read_whole(data, options)


def _open_files(
    scan: Scan, options: FileOptions, scheduler: Any, whole_for: str | None
) -> Table | Source:
    paths = find_files(scan.files)
    is_one = _is_one_file(scan, paths)
    if is_one and not _is_readable(paths[0]):
        if scheduler is not None and os.path.exists(paths[0]):  # noqa: PTH110
            raise _not_for_workers()
        return read_whole(scan, options)  # A pipe, or a bad path that the reader will report.
    if whole_for:
        _check_fits(total_size(paths), whole_for)
    if is_one and scheduler is None and (whole_for or _is_small(paths[0])):
        return read_file(paths[0], options)
    notes: list[Note] = []
    cluster = Cluster(scheduler) if scheduler else None if is_one else running_cluster(notes)
    root = root_folder(scan.files, paths)
    source = open_files(paths, root, options, cluster, is_read_once=bool(whole_for))
    source.notes += tuple(notes)
    return source if source.columns else read_file(paths[0], options)


def _is_readable(path: File) -> bool:
    return os.path.isfile(path) and os.access(path, os.R_OK)  # noqa: PTH113


def _is_small(path: Path) -> bool:
    size = path.stat().st_size * (_GZIP_RATIO if path.suffix.lower() == ".gz" else 1)
    return size <= MAX_WHOLE_BYTES and not scanner_of(path)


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
