"""Apply the reading that `inferring.py` decided. No cell's value depends on another cell.

In new rows, a cell that only the other decimal mark or date order can read, such as `200,5` in a
column of points, is read in that way. If it stands beside cells that could be read in both ways,
there is a warning, but their values stay the same.
"""

from dataclasses import replace

import polars as pl

from rankwise.core.notes import Note
from rankwise.core.wording import counted, listed
from rankwise.reading.cells import dates, durations, numbers
from rankwise.reading.cells.numbers import parse_ranks
from rankwise.reading.cells.text import (
    first,
    is_text,
    normalized,
    stripped,
    unread,
    without_markers,
)
from rankwise.reading.messages import LocatedError
from rankwise.reading.readings import ColumnReading

_WORD_UNIT = r"\s([\pL°][\pL/²³]*)$"
_WANTED = {"duration": "hold durations", "date": "hold dates", "boolean": "be true or false"}


def apply_reading(column: pl.Series, reading: ColumnReading, notes: list[Note]) -> pl.Series:
    """Give a column of text the type of its `reading`. A column of another type is unchanged."""
    if not is_text(column.dtype):
        return column
    column = column.cast(pl.String)
    if reading.kind == "text":
        text = _categories(column, reading.spaced)
        return without_markers(text) if reading.has_markers else text
    if reading.is_large and reading.decimal is None:
        notes += _thousands_notes(column)
    if (plain := _plain(column, reading)) is not None:
        return plain
    cells = without_markers(stripped(column))
    if reading.kind == "date":
        values = _dates(cells, reading.date_order, notes)
    elif reading.kind == "duration":
        values = durations.parse_durations(cells)
    elif reading.kind == "boolean":
        values = _booleans(cells)
    else:
        values = _numbers(cells, reading, notes)
    if (bad := unread(cells, values)).any():
        notes.append(_typos_note(cells, bad, reading))
    return values.alias(column.name)


def apply_to_batch(
    column: pl.Series, reading: ColumnReading, dtype: pl.DataType, notes: list[Note]
) -> pl.Series:
    """Apply a reading to more rows of the table that it was decided from.

    As when that table is read whole, a cell that the reading does not fit is null.
    """
    column = column.cast(pl.String)
    if reading.kind == "date":
        cells = without_markers(stripped(column))
        values = dates.parse_dates(cells, reading.date_order or "dmy")
        has_typos = unread(cells, values).any()
    else:
        found: list[Note] = []
        if reading.kind == "number" and reading.has_typos:
            column = _without_other_mark(column, reading.decimal or ".")
        lenient = replace(reading, decimal=reading.decimal or ".", has_typos=True)
        values = apply_reading(column, lenient, found)
        has_typos = any(note.code == "unreadable-cells" for note in found)
    if has_typos and not reading.has_typos:
        text = f"Some cells of {column.name!r} cannot be read like the rest, and count as missing."
        notes.append(Note(text, "unreadable-cells", severity="warning", columns=[column.name]))
    is_narrower = values.dtype.is_integer() or values.dtype == pl.Date
    return (values.cast(dtype) if is_narrower else values).alias(column.name)


def respelled(cells: pl.Series, reading: ColumnReading, notes: list[Note]) -> pl.Series:
    """Spell each category as the first table did, if only its letter case or spaces differ."""
    if not reading.categories or cells.dtype != pl.String:
        return cells
    composed = normalized(cells)
    found = {cell: reading.respelled(cell) for cell in composed.drop_nulls().unique().sort()}
    if not (changes := {cell: known for cell, known in found.items() if cell != known}):
        return cells
    text = (
        f"Column {cells.name!r} has other letter case or spaces than the first table had, so "
        f"{listed(list(changes))} is read as {listed(list(changes.values()))}."
    )
    notes.append(Note(text, "category-respelled", severity="warning", columns=[cells.name]))
    return composed.replace(changes)


def _categories(column: pl.Series, spaced: tuple[str, ...]) -> pl.Series:
    """Give each cell the outer spaces that it had in training, which is usually none."""
    bare = stripped(column)
    if not spaced:
        return bare
    column, bare = normalized(column), normalized(bare)
    spellings = {value.strip(): value for value in sorted(spaced, key=len, reverse=True)}
    return column.zip_with(column.is_in(spaced).fill_null(False), bare.replace(spellings))


def _thousands_notes(column: pl.Series) -> list[Note]:
    """Warn if every point could mark thousands, in a column whose training numbers were large."""
    has_point = column.str.contains(".", literal=True).fill_null(False)
    grouped = r"^\D*[1-9]\d{0,2}(\.\d{3})+(,\d+)?\D*$"
    is_open = column.str.contains(r"^\D*[1-9]\d?\.\d{3}\D*$").fill_null(False)
    if not is_open.any() or not column.filter(has_point).str.contains(grouped).all():
        return []
    text = (
        f"In column {column.name!r}, the point in {first(column, is_open)} is read as a decimal "
        "point, but the training numbers were much larger. If it marks thousands, read the rows "
        'with `decimal=","`.'
    )
    return [Note(text, "point-may-mark-thousands", severity="warning", columns=[column.name])]


def _plain(column: pl.Series, reading: ColumnReading) -> pl.Series | None:
    """The numbers, if every cell is one that polars reads as the `reading` would."""
    if reading.kind != "number" or reading.decimal == ",":
        return None
    for dtype in (pl.Int64, pl.Float64):
        if (values := column.cast(dtype, strict=False)).count() == column.count():
            return values.fill_nan(None) if dtype == pl.Float64 else values
    return None


def _typos_note(cells: pl.Series, bad: pl.Series, reading: ColumnReading) -> Note:
    """Cells that cannot be read are missing if such cells were in training, and else an error."""
    if not reading.has_typos:
        example = " Write a date such as 2024-01-31," if reading.kind == "date" else " Correct it,"
        raise LocatedError(
            f"Column {cells.name!r} must {_WANTED.get(reading.kind, 'hold numbers')}, but has ",
            first(cells, bad),
            f".{example} or leave a gap.",
        )
    text = (
        f"What cannot be read in column {cells.name!r} ({counted(int(bad.sum()), 'cell')}, "
        f"starting with {first(cells, bad)}) counts as missing, as it did in training."
    )
    return Note(text, "unreadable-cells", severity="warning", columns=[cells.name])


def _booleans(cells: pl.Series) -> pl.Series:
    words = {"true": True, "false": False, "1": True, "0": False, "1.0": True, "0.0": False}
    return cells.str.to_lowercase().replace_strict(words, default=None, return_dtype=pl.Boolean)


def _numbers(cells: pl.Series, reading: ColumnReading, notes: list[Note]) -> pl.Series:
    bare = _without_unit(cells, reading, notes)
    bare = bare.str.replace("(?i)^true$", "1").str.replace("(?i)^false$", "0")
    marks = (",", ".") if reading.decimal == "," else (".", ",")
    values, other = (numbers.parse_numbers(bare, mark) for mark in marks)
    either = (values != other).fill_null(False)
    if reading.decimal is None and (open_ := either & bare.str.contains(",")).any():
        raise LocatedError(
            f"Column {cells.name!r} has ",
            first(cells, open_),
            ", and the training rows did not show whether that marks decimals or thousands. "
            'Read the rows with `decimal="."` or `decimal=","`.',
        )
    if (only_other := unread(other, values)).any():
        if either.any():
            way_out = f'`decimal="{marks[1]}"`'
            notes.append(_other_spelling_note(cells, values, either, only_other, way_out))
        values = values.fill_null(other)
    if (reading.kind == "rank" or reading.takes_any_number) and unread(cells, values).any():
        values = values.fill_null(parse_ranks(cells))
    if reading.takes_any_number and unread(cells, values).any():
        values = values.fill_null(durations.parse_durations(cells))
    return values


def _without_unit(cells: pl.Series, reading: ColumnReading, notes: list[Note]) -> pl.Series:
    """Remove a unit such as `kg`. A number in another unit than that of training is an error."""
    counts = cells.str.contains("[1-9]")  # 0 is the same in any unit.
    units = cells.str.extract(numbers.UNIT, 0)
    is_word = (
        reading.unit is not None and not pl.Series([reading.unit]).str.contains(numbers.UNIT)[0]
    )
    if is_word or reading.takes_any_number:
        units = units.fill_null(cells.str.extract(rf"^\S*\d{_WORD_UNIT}"))
        bare = cells.str.replace(rf"^(\S*\d){_WORD_UNIT}", "${1}")
    else:
        bare = cells
    if not (has_unit := (units.is_not_null() & counts).fill_null(False)).any():
        return bare
    unit = reading.unit or units.filter(has_unit)[0]
    if (odd := has_unit & (units != unit)).any():
        raise LocatedError(
            f"Column {cells.name!r} must hold numbers in one unit, {unit!r}, but has ",
            first(cells, odd),
            ". Write them all in that unit.",
        )
    if reading.unit is None:
        text = f"Column {cells.name!r} is read without its unit, {unit!r}."
        notes.append(Note(text, "unit-dropped", columns=[cells.name]))
    return bare


def _dates(cells: pl.Series, order: str | None, notes: list[Note]) -> pl.Series:
    orders = ("mdy", "dmy") if order == "mdy" else ("dmy", "mdy")
    values, other = (dates.parse_dates(cells, one) for one in orders)
    either = (values != other).fill_null(False)
    if order is None and either.any():
        raise LocatedError(
            f"Column {cells.name!r} has ",
            first(cells, either),
            ", and the training rows did not show whether the day or the month comes first. "
            'Read the rows with `date_order="dmy"` or `date_order="mdy"`.',
        )
    if either.any() and (only_other := unread(other, values)).any():
        way_out = f'`date_order="{orders[1]}"`'
        notes.append(_other_spelling_note(cells, values, either, only_other, way_out))
    return values.fill_null(other)


def _other_spelling_note(
    cells: pl.Series, values: pl.Series, either: pl.Series, only_other: pl.Series, option: str
) -> Note:
    text = (
        f"In column {cells.name!r}, {first(cells, either)} is read as {values.filter(either)[0]}, "
        f"but {first(cells, only_other)} is written in another way than the model expects. If the "
        f"whole column is, read the rows with {option}."
    )
    return Note(text, "spelling-differs-from-training", severity="warning", columns=[cells.name])


def _without_other_mark(column: pl.Series, mark: str) -> pl.Series:
    cells = stripped(column)
    own, other = (numbers.parse_numbers(cells, one) for one in (mark, "." if mark == "," else ","))
    return cells.set(unread(other, own), None)
