"""Read one large file, or several, in batches. Each file is one part."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from rankwise.core.cluster import Cluster
from rankwise.core.errors import InputError
from rankwise.core.notes import Note
from rankwise.core.wording import listed
from rankwise.reading.cells.inferring import type_columns
from rankwise.reading.file_options import EVERY_COLUMN, FileOptions
from rankwise.reading.formats.detection import Scanner, scanner_of
from rankwise.reading.formats.file_bytes import reading
from rankwise.reading.layout.names import all_matches, matches, tidy_names, with_exact_names
from rankwise.reading.messages import AmbiguousColumnsError
from rankwise.reading.stream.batches import Part, RowFilter, with_column_names, with_file_name
from rankwise.reading.stream.block_cache import ParsedFiles
from rankwise.reading.stream.column_types import Settled, Typing
from rankwise.reading.stream.csv_blocks import read_in_blocks, separator_of
from rankwise.reading.stream.folders import partition_keys, total_size
from rankwise.reading.stream.lazy_frames import lazy_batches
from rankwise.reading.stream.source import Source, engine_errors
from rankwise.reading.table import Originals, Table, declarations, tidied


@dataclass(frozen=True)
class _Reader:
    """How each of the files is read.

    Attributes:
        keys: For each file, the columns that the names of its folders hold.
        parsed: The blocks of the text files that have been read so far.
        is_untyped: Whether text files hand over their cells as text. At first each block types its
            own, which is faster, and is right as long as the blocks agree.
        settled: What is then applied to that text, once it has been decided.
        late: The columns that files store in different types. They are read as text.
        names: The columns of the first file, which all must have, in any order.
        declared: What the first file says about its rankings, which all must say.
    """

    options: FileOptions
    is_several: bool
    keys: Mapping[Path, pl.DataFrame | None]
    parsed: ParsedFiles
    is_untyped: bool = False
    settled: Settled | None = None
    late: frozenset[str] = frozenset()
    names: tuple[str, ...] = ()
    declared: Mapping[str, Any] = field(default_factory=dict)

    def batches(
        self, path: Path, columns: list[str], row_filter: RowFilter | None
    ) -> Iterator[Table]:
        """Yield a file's batches. Until `names` is known, they have all of the file's columns."""
        scan = scanner_of(path)
        read = self._scanned(scan, path, columns, row_filter) if scan else self._text(path, columns)
        for batch in read:
            frame, notes = batch.frame, list(batch.notes)
            is_all_text = self.is_untyped and not scan
            if late := frame.columns if is_all_text else all_matches(self.late, frame.columns):
                frame = frame.with_columns(_as_text(frame[name]) for name in late)
            if self.settled:
                frame = self.settled.applied(frame, notes)
            if self.is_several:
                notes = [with_file_name(note, path) for note in notes]
            readings = {} if self.is_untyped else batch._readings
            yield replace(batch, frame=frame.clone(), notes=tuple(notes), _readings=readings)

    def _text(self, path: Path, columns: list[str]) -> Iterator[Table]:
        options = replace(self.options, text=[EVERY_COLUMN]) if self.is_untyped else self.options
        for parsed in self.parsed.blocks(path, partial(read_in_blocks, path, options)):
            block = parsed.table
            own, notes, readings = block.frame.columns, block.notes, block._readings
            frame = parsed.load(self._spelled(columns, own, path) if self.names else own)
            if self.names:
                self._check_declared(block, path)
                frame.columns = columns
                names = dict(
                    zip(self._spelled(list(self.names), own, path), self.names, strict=True)
                )
                notes = tuple(with_column_names(note, names) for note in notes)
                readings = {names[name]: one for name, one in readings.items()}
            yield replace(block, frame=frame, notes=notes, _readings=readings)

    def _scanned(
        self, scan: Scanner, path: Path, columns: list[str], row_filter: RowFilter | None
    ) -> Iterator[Table]:
        notes: list[Note] = []
        with reading(path):
            self.options.refuse_sheet()
            frame = _with_keys(scan(path, notes), self.keys[path])
            own = tidy_names(frame.collect_schema(), notes)
        chosen, columns = (self._spelled(columns, own, path), columns) if self.names else (own, own)
        with reading(path):
            for batch in lazy_batches(frame, own, chosen, columns, row_filter):
                yield Table(
                    batch, tuple(notes), _originals=Originals(tidied(frame.collect_schema()))
                )

    def _check_declared(self, block: Table, path: Path) -> None:
        own = declarations(block)
        for key, first in self.declared.items():
            if set(own[key]) != set(first) if key == "labels" else own[key] != first:
                raise InputError(
                    f"All the files must declare the labels and weights of the first, but {path} "
                    "does not. Read it on its own."
                )

    def _spelled(self, columns: list[str], own: list[str], path: Path) -> list[str]:
        """Return the `columns` as they are spelled in a file whose column names are `own`."""
        if set(own) == set(self.names):
            return columns
        found = {name: matches(name, own) for name in self.names}
        lacking = [name for name in self.names if len(found[name]) != 1]
        extra = sorted(set(own).difference(*found.values()))
        if lacking or extra:
            fault = f"lacks {listed(lacking)}" if lacking else f"also has {listed(extra)}"
            raise InputError(
                f"All the files must have the columns of the first, but {path} {fault}."
            )
        return [found[name][0] for name in columns]


def _with_keys(frame: pl.LazyFrame, keys: pl.DataFrame | None) -> pl.LazyFrame:
    """Add the values in the names of a file's folders, as its last columns."""
    if keys is None:
        return frame
    own = frame.collect_schema()
    return frame.with_columns(
        pl.lit(key[0], key.dtype).alias(key.name) for key in keys if key.name not in own
    )


def _as_text(column: pl.Series) -> pl.Series:
    with engine_errors(f"Column {column.name!r} has no one type throughout"):
        return column.cast(pl.String)


def open_files(
    paths: list[Path],
    root: Path,
    options: FileOptions,
    cluster: Cluster | None,
    *,
    is_read_once: bool,
) -> Source:
    """Return a source for the files. The first batch is read, to find the columns."""
    if cluster is not None:
        paths = [path.absolute() for path in paths]
    keys = partition_keys(paths, root) if scanner_of(paths[0]) else [None] * len(paths)
    parsed = ParsedFiles(is_keeping=cluster is None and not is_read_once)
    reader = _Reader(options, len(paths) > 1, dict(zip(paths, keys, strict=True)), parsed)
    return _open(paths, reader, cluster)


def _open(paths: list[Path], reader: _Reader, cluster: Cluster | None) -> Source:
    try:
        first = next(reader.batches(paths[0], [], None))
    except AmbiguousColumnsError as error:
        return _settled(paths, reader, cluster, error)
    reader = replace(reader, names=tuple(first.frame.columns), declared=declarations(first))
    categories = [n for n, t in first.frame.schema.items() if t in (pl.Categorical, pl.Enum)]
    return Source(
        list(reader.names),
        partial(_parts, paths, reader),
        Typing(reader.options, categories),
        cluster,
        recover=partial(_settled, paths, reader, cluster),
        close=reader.parsed.close,
        n_bytes=total_size(paths),
        notes=first.notes,
        originals=first._originals,
        declared=reader.declared,
        types_batches=not reader.is_untyped and not scanner_of(paths[0]),
    )


def _parts(paths: list[Path], reader: _Reader, columns: list[str]) -> list[Part]:
    readers = (replace(reader, keys={path: reader.keys[path]}) for path in paths)
    return [partial(one.batches, path, columns) for one, path in zip(readers, paths, strict=True)]


def _settled(
    paths: list[Path], reader: _Reader, cluster: Cluster | None, error: InputError
) -> Source:
    """Open the files again, decide from all of them how their text is read, and apply that."""
    if not isinstance(error, AmbiguousColumnsError):
        raise error
    late = reader.late.union(error.columns)
    if reader.is_untyped and late == reader.late:
        raise error
    if not reader.is_untyped:
        reader.parsed.clear()
    reader = replace(reader, is_untyped=True, late=late, names=())
    source = _open(paths, reader, cluster)
    if source.typed.settled:  # Opening has had to do it already.
        return source
    reader = replace(reader, names=tuple(source.columns))
    decide: Callable[[pl.DataFrame], Table] = source.typed
    if not scanner_of(paths[0]):
        options = replace(reader.options, separator=separator_of(paths[0], reader.options))
        decide = partial(_typed_cells, with_exact_names(options, source.columns))
    try:
        source.settle(decide)
    except AmbiguousColumnsError as again:
        return _settled(paths, reader, cluster, again)
    reader = replace(reader, settled=source.typed.settled)
    source.parts = partial(_parts, paths, reader)
    return source


def _typed_cells(options: FileOptions, cells: pl.DataFrame) -> Table:
    notes: list[Note] = []
    return Table(type_columns(cells, options, notes), tuple(notes))
