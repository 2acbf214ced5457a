"""Joining batches whose columns were typed apart, and the notes on them."""

import re
from collections.abc import Callable, Iterable, Sequence

import polars as pl

from rankwise.errors import InputError
from rankwise.tables import Table
from rankwise.tables.cells import without_markers

_PLACE = re.compile(r"(\b[Ll]ine |\bin row )(\d(?:[\d,]*\d)?)")


def is_text(dtype: pl.DataType) -> bool:
    return isinstance(dtype, pl.String | pl.Categorical | pl.Enum)


def join(tables: Sequence[Table]) -> Table:
    notes = distinct_notes(note for table in tables for note in table.notes)
    return Table(_stack([table.frame for table in tables]), notes)


def _stack(frames: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """One under the other, with no copy. A column whose types differ gets one that holds all."""
    frames = [frame for frame in frames if frame.height] or frames[:1]
    schema = frames[0].schema
    if all(frame.schema == schema for frame in frames):
        return pl.concat(frames, rechunk=False)
    return pl.DataFrame([_joined([frame[name] for frame in frames]) for name in schema])


def _joined(pieces: list[pl.Series]) -> pl.Series:
    name = pieces[0].name
    if any(piece.count() and not is_text(piece.dtype) for piece in pieces):
        pieces = [piece.clear(len(piece)) if _only_markers(piece) else piece for piece in pieces]
    filled = [piece for piece in pieces if piece.count()] or pieces[:1]
    dtypes = list(dict.fromkeys(piece.dtype for piece in filled))
    dtype: pl.DataType
    try:
        if any(map(is_text, dtypes)) and len(dtypes) > 1:
            _check_commas(filled)
            dtype = pl.String() if pl.String in dtypes else pl.Categorical()
            pieces = [piece if is_text(piece.dtype) else piece.cast(pl.String) for piece in pieces]
        elif len(dtypes) == 1 or all(d.is_numeric() for d in dtypes) or _are_dates(dtypes):
            empty = [pl.DataFrame(schema={"any": dtype}) for dtype in dtypes]
            dtype = pl.concat(empty, how="vertical_relaxed").dtypes[0]
        else:
            raise _mixed(name, dtypes)
        return pl.concat([_as(piece, dtype) for piece in pieces], rechunk=False)
    except pl.exceptions.PolarsError as error:
        raise _mixed(name, dtypes) from error


def _as(piece: pl.Series, dtype: pl.DataType) -> pl.Series:
    return (
        piece.cast(dtype) if piece.count() else pl.Series(piece.name, [], dtype).clear(len(piece))
    )


def _are_dates(dtypes: list[pl.DataType]) -> bool:
    return all(isinstance(dtype, pl.Date | pl.Datetime) for dtype in dtypes)


def _only_markers(piece: pl.Series) -> bool:
    return is_text(piece.dtype) and not without_markers(piece.unique().cast(pl.String)).count()


def _check_commas(pieces: list[pl.Series]) -> None:
    """Beside the text `1,5`, the number 1.234 would be read again, as a thousand."""
    texts = (piece.unique().cast(pl.String) for piece in pieces if is_text(piece.dtype))
    if any(piece.dtype.is_float() for piece in pieces) and any(
        cells.str.contains(r"\d,\d").any() for cells in texts
    ):
        raise _mixed(pieces[0].name, [pl.Float64(), pl.String()])


def _mixed(name: str, dtypes: list[pl.DataType]) -> InputError:
    return InputError(
        f"Column {name!r} holds {dtypes[0]} values in one part of the table and {dtypes[1]} values "
        "in another. Give it one type throughout."
    )


def renumbered(message: str, *, row: Callable[[int], int], line: Callable[[int], int] = int) -> str:
    """A message on some rows, with its line and row numbers turned into those of the whole."""

    def place(match: re.Match[str]) -> str:
        moved = row if "row" in match[1] else line
        return f"{match[1]}{moved(int(match[2].replace(',', ''))):,}"

    return _PLACE.sub(place, message)


def distinct_notes(notes: Iterable[str]) -> tuple[str, ...]:
    """The first of each set of notes that differ only in their places and examples."""
    first: dict[str, str] = {}
    for note in notes:
        first.setdefault(
            re.split(r" \(|: |, such as|, as do| because", _PLACE.sub("", note))[0], note
        )
    return tuple(first.values())
