"""Read a glob, a list of files or one large file in batches. Each file is one part."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import polars as pl

from rankwise.core.cluster import Cluster
from rankwise.core.errors import InputError
from rankwise.core.notes import Note
from rankwise.core.wording import listed
from rankwise.reading.batches.csv_blocks import read_in_blocks
from rankwise.reading.batches.folding import Part, RowFilter
from rankwise.reading.batches.joining import with_column_names, with_file_name
from rankwise.reading.batches.lazy_frames import lazy_batches
from rankwise.reading.batches.paths import holds_parquet, total_size
from rankwise.reading.batches.source import Source, engine_errors
from rankwise.reading.cells.columns import type_columns
from rankwise.reading.formats.content import reading
from rankwise.reading.formats.frames import read_frame
from rankwise.reading.hints import Hints
from rankwise.reading.layout.names import all_matches, matches, tidy_names, with_exact_names
from rankwise.reading.messages import AmbiguousColumnsError
from rankwise.reading.originals import Originals, tidied
from rankwise.reading.table import Table


@dataclass(frozen=True)
class _Reader:
    """How each of the files is read.

    Attributes:
        late: The columns that some batch could not type by itself, or typed unlike another. They
            are read as text, and typed once all the cells that are kept have been seen.
        names: The columns of the first file, which all must have, in any order.
    """

    hints: Hints
    is_several: bool
    late: frozenset[str] = frozenset()
    names: tuple[str, ...] = ()

    def batches(
        self, path: Path, columns: list[str], row_filter: RowFilter | None
    ) -> Iterator[Table]:
        """Yield a file's batches. Until `names` is known, they have all of the file's columns."""
        with reading(path):
            is_parquet = holds_parquet(path)
        read = self._parquet(path, columns, row_filter) if is_parquet else self._text(path, columns)
        for batch in read:
            late = [batch.frame[name] for name in all_matches(self.late, batch.frame.columns)]
            notes = (
                with_file_name(note, path) if self.is_several else note for note in batch.notes
            )
            frame = batch.frame.with_columns(map(_as_text, late)) if late else batch.frame
            yield Table(frame, tuple(notes), originals=batch.originals)

    def typed(self, frame: pl.DataFrame) -> Table:
        """Type the `late` columns of text files.

        No other column is there to show the decimal mark, so each must show its own. The separator
        `;` asks for that.
        """
        table = read_frame(frame, frame.columns)
        notes = list(table.notes)
        late = [name for name in frame.columns if name in self.late]
        hints = with_exact_names(replace(self.hints, separator=";"), late)
        late_typed = type_columns(table.frame.select(late), hints, notes)
        return Table(table.frame.with_columns(*late_typed), tuple(notes))

    def _text(self, path: Path, columns: list[str]) -> Iterator[Table]:
        for block in read_in_blocks(path, replace(self.hints, text=[*self.hints.text, *self.late])):
            frame, notes = block.frame, block.notes
            if self.names:
                own = frame.columns
                frame = frame[self._spelled(columns, own, path)]
                frame.columns = columns
                names = dict(
                    zip(self._spelled(list(self.names), own, path), self.names, strict=True)
                )
                notes = tuple(with_column_names(note, names) for note in notes)
            yield Table(frame, notes, originals=block.originals)

    def _parquet(
        self, path: Path, columns: list[str], row_filter: RowFilter | None
    ) -> Iterator[Table]:
        notes: list[Note] = []
        with reading(path):
            self.hints.refuse_sheet()
            frame = pl.scan_parquet(path.absolute(), glob=False)
            own = tidy_names(frame.collect_schema(), notes)
        chosen, columns = (self._spelled(columns, own, path), columns) if self.names else (own, own)
        with reading(path):
            for batch in lazy_batches(frame, own, chosen, columns, row_filter):
                yield Table(
                    batch, tuple(notes), originals=Originals(tidied(frame.collect_schema()))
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


def _as_text(column: pl.Series) -> pl.Series:
    with engine_errors(f"Column {column.name!r} has no one type throughout"):
        return column.cast(pl.String)


def open_files(paths: list[Path], hints: Hints, cluster: Cluster | None) -> Source:
    """Return a source for the files. The first batch is read, to find the columns."""
    if cluster is not None:
        paths = [path.absolute() for path in paths]
    return _open(paths, _Reader(hints, len(paths) > 1), cluster)


def _open(paths: list[Path], reader: _Reader, cluster: Cluster | None) -> Source:
    try:
        first = next(reader.batches(paths[0], [], None))
    except AmbiguousColumnsError as error:
        return _with_late_columns(paths, reader, cluster, error)
    reader = replace(reader, names=tuple(first.frame.columns))
    categories = [n for n, t in first.frame.schema.items() if t in (pl.Categorical, pl.Enum)]
    as_frame = partial(read_frame, text=[*reader.hints.text, *categories])
    return Source(
        list(reader.names),
        partial(_parts, paths, reader),
        as_frame if holds_parquet(paths[0]) else reader.typed,
        cluster,
        recover=partial(_with_late_columns, paths, reader, cluster),
        n_bytes=total_size(paths),
        notes=first.notes,
        originals=first.originals,
    )


def _parts(paths: list[Path], reader: _Reader, columns: list[str]) -> list[Part]:
    return [partial(reader.batches, path, columns) for path in paths]


def _with_late_columns(
    paths: list[Path], reader: _Reader, cluster: Cluster | None, error: InputError
) -> Source:
    """Open the files again, with the ambiguous columns read as text and typed later.

    That cannot be done for the score, which is needed to place each row.
    """
    ambiguous = set(error.columns) if isinstance(error, AmbiguousColumnsError) else set()
    if reader.names:
        ambiguous = all_matches(ambiguous, reader.names)
    if ambiguous <= reader.late or all_matches(reader.hints.strict, list(ambiguous)):
        raise error
    return _open(paths, replace(reader, late=reader.late | ambiguous, names=()), cluster)
