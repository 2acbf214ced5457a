"""Turn text into values, by a reading. No cell's value depends on another cell.

`parse` is the one conversion. `inferring.py` tries its readings with it, `apply_to_batch` reads
more rows of the same table with it, and `apply_reading` reads new rows with it.

In new rows, a cell that only the other decimal mark or date order can read, such as `200,5` in a
column of points, is read in that way. If it stands beside cells that could be read in both ways,
there is a warning, but their values stay the same.
"""

from dataclasses import replace

import polars as pl

from rankwise.core.notes import Note
from rankwise.core.wording import counted, listed
from rankwise.reading.cells import dates, durations, numbers
from rankwise.reading.cells.text import (
    booleans_as_digits,
    cleaned,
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
_AS_WORDS = {"1": "true", "1.0": "true", "0": "false", "0.0": "false"}


def parse(cells: pl.Series, reading: ColumnReading) -> pl.Series:
    """The values of `cleaned` cells that have no unit such as `kg`. What does not fit is null."""
    match reading.kind:
        case "number":
            return numbers.parse_numbers(cells, reading.decimal or ".")
        case "rank":
            return numbers.parse_ranks(cells)
        case "duration":
            return durations.parse_durations(cells)
        case "date":
            return dates.parse_dates(cells, reading.date_order or "dmy")
        case "boolean":
            words = cells.str.to_lowercase()
            is_true = words == "true"
            is_other = ~is_true & (words != "false")
            return is_true.set(is_other, None) if is_other.any() else is_true
    return cells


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
    cells = cleaned(column)
    if reading.kind in ("number", "rank"):
        values = _new_numbers(cells, reading, notes)
    elif reading.kind == "date":
        values = _in_either_way(cells, cells, reading, notes)
    else:
        values = parse(cells.replace(_AS_WORDS) if reading.kind == "boolean" else cells, reading)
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
    if (values := _plain(column, reading)) is None:
        cells = cleaned(column)
        has_units = reading.kind in ("number", "rank")
        values = parse(_without_unit(cells, reading, []) if has_units else cells, reading)
        if not reading.has_typos and unread(cells, values).any():
            name = column.name
            text = f"Some cells of {name!r} cannot be read like the rest, and count as missing."
            notes.append(Note(text, "unreadable-cells", severity="warning", columns=[name]))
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


def _new_numbers(cells: pl.Series, reading: ColumnReading, notes: list[Note]) -> pl.Series:
    """Any number will do where there were ranks, and true and false count as 1 and 0."""
    bare = booleans_as_digits(_without_unit(cells, reading, notes))
    values = _in_either_way(cells, bare, replace(reading, kind="number"), notes)
    if (reading.kind == "rank" or reading.takes_any_number) and unread(cells, values).any():
        values = values.fill_null(parse(cells, ColumnReading("rank")))
    if reading.takes_any_number and unread(cells, values).any():
        values = values.fill_null(parse(cells, ColumnReading("duration")))
    return values


def _in_either_way(
    cells: pl.Series, bare: pl.Series, reading: ColumnReading, notes: list[Note]
) -> pl.Series:
    """Parse the `bare` cells with the reading's decimal mark or date order, or else the other."""
    if is_date := reading.kind == "date":
        known, question = reading.date_order, "the day or the month comes first"
        ways = {f'`date_order="{o}"`': ColumnReading("date", date_order=o) for o in ("dmy", "mdy")}
    else:
        known, question = reading.decimal, "that marks decimals or thousands"
        ways = {f'`decimal="{mark}"`': ColumnReading(decimal=mark) for mark in ".,"}
    own_way, other_way = reversed(ways) if known in ("mdy", ",") else ways
    values, other = parse(bare, ways[own_way]), parse(bare, ways[other_way])
    either = (values != other).fill_null(False)
    # A point is a decimal point unless something shows that it is not.
    if known is None and (is_open := either & (is_date or bare.str.contains(","))).any():
        raise LocatedError(
            f"Column {cells.name!r} has ",
            first(cells, is_open),
            f", and the training rows did not show whether {question}. "
            f"Read the rows with {own_way} or {other_way}.",
        )
    if not (only_other := unread(other, values)).any():
        return values
    if either.any():
        text = (
            f"In column {cells.name!r}, {first(cells, either)} is read as "
            f"{values.filter(either)[0]}, but {first(cells, only_other)} is written in another way "
            f"than the model expects. If the whole column is, read the rows with {other_way}."
        )
        code = "spelling-differs-from-training"
        notes.append(Note(text, code, severity="warning", columns=[cells.name]))
    return values.fill_null(other)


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
