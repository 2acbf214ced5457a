"""Join batches whose columns were typed separately."""

from collections.abc import Sequence

import polars as pl

from rankwise.core.wording import listed
from rankwise.reading.batches.notes import distinct_notes
from rankwise.reading.cells.text import is_text, without_markers
from rankwise.reading.messages import AmbiguousColumnsError
from rankwise.reading.table import Table


def join(tables: Sequence[Table]) -> Table:
    """Stack the batches without copying. A column whose types differ gets one that fits all."""
    notes = distinct_notes(note for table in tables for note in table.notes)
    frames = [table.frame for table in tables if table.frame.height] or [tables[0].frame]
    schema = frames[0].schema
    if all(frame.schema == schema for frame in frames):
        return Table(pl.concat(frames, rechunk=False), notes)

    columns = {name: _blanked([frame[name] for frame in frames]) for name in schema}
    dtypes = {name: _common_type(pieces) for name, pieces in columns.items()}
    if mixed := [name for name, dtype in dtypes.items() if dtype is None]:
        raise AmbiguousColumnsError(
            f"The type of {listed(mixed)} changes from one part of the table to another. Give each "
            "column one type throughout.",
            columns=mixed,
        )
    stacked = (_stacked(columns[name], dtype) for name, dtype in dtypes.items() if dtype)
    return Table(pl.DataFrame(stacked), notes)


def _blanked(pieces: list[pl.Series]) -> list[pl.Series]:
    """Make a piece null if it has only markers such as `NA`, and others have numbers or dates."""
    if all(is_text(piece.dtype) or not piece.count() for piece in pieces):
        return pieces
    return [piece.clear(len(piece)) if _only_markers(piece) else piece for piece in pieces]


def _only_markers(piece: pl.Series) -> bool:
    return is_text(piece.dtype) and not without_markers(piece.unique().cast(pl.String)).count()


def _common_type(pieces: list[pl.Series]) -> pl.DataType | None:
    dtypes = list(dict.fromkeys(piece.dtype for piece in pieces if piece.count()))
    if len(dtypes) < 2:
        return (dtypes or [pieces[0].dtype])[0]
    if all(map(is_text, dtypes)):
        return pl.String()
    is_local = (d == pl.Date or (isinstance(d, pl.Datetime) and not d.time_zone) for d in dtypes)
    if not (all(dtype.is_numeric() for dtype in dtypes) or all(is_local)):
        return None
    empty = [pl.DataFrame(schema={"any": dtype}) for dtype in dtypes]
    return pl.concat(empty, how="vertical_relaxed").dtypes[0]


def _stacked(pieces: list[pl.Series], dtype: pl.DataType) -> pl.Series:
    blank = pl.Series(pieces[0].name, [], dtype)
    cast = (piece.cast(dtype) if piece.count() else blank.clear(len(piece)) for piece in pieces)
    return pl.concat(cast, rechunk=False)
