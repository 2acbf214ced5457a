"""Convert the rarer types that frames and Parquet store to the few that the other code expects."""

import re
from collections.abc import Sequence
from datetime import date
from decimal import Decimal
from functools import cache

import polars as pl

from rankwise.core.errors import InputError
from rankwise.core.notes import Note
from rankwise.reading.cells.inferring import duration_note, zone_note

_EXACT_IN_A_FLOAT = 2**53
_PER_SECOND = {"ms": 10**3, "us": 10**6, "ns": 10**9}
_FIRST_DAY, _LAST_DAY = ((day - date(1970, 1, 1)).days for day in (date.min, date.max))
_TO_CONVERT = {pl.Decimal, pl.Float16, pl.Int128, pl.UInt128, pl.Duration, pl.Datetime, pl.Date}


def needs_converting(dtype: pl.DataType) -> bool:
    return type(dtype) in _TO_CONVERT


def converted(column: pl.Series, notes: list[Note]) -> pl.Series:
    """Convert a column whose type `needs_converting`."""
    dtype = column.dtype
    if isinstance(dtype, pl.Duration):
        notes.append(duration_note(column.name))
        # In NumPy, since polars may multiply by an inverse and give 60.00000000000001.
        ticks = column.to_physical().cast(pl.Float64).to_numpy()
        return pl.Series(column.name, ticks / _PER_SECOND[dtype.time_unit], nan_to_null=True)
    if dtype.is_temporal():
        return _calendar_dates(column, notes)
    if dtype.is_integer() or (isinstance(dtype, pl.Decimal) and _are_whole(column, dtype.scale)):
        return _exact(column.cast(pl.String).str.replace(r"\.0*$", ""))
    return column.cast(pl.Float64)


def from_decimals(cells: Sequence[Decimal | int | None]) -> pl.Series:
    """Convert Python's numbers of any width, as a column of decimals is converted."""
    known = [Decimal(cell) for cell in cells if cell is not None]
    if all(cell.is_finite() and cell == cell.to_integral_value() for cell in known) and (
        any(cell.copy_abs() > _EXACT_IN_A_FLOAT for cell in known)
        or all(int(cell.as_tuple().exponent) >= 0 for cell in known)
    ):
        return _exact(
            pl.Series([None if c is None else str(int(c)) for c in cells], dtype=pl.String)
        )
    return pl.Series([None if c is None else float(c) for c in cells], dtype=pl.Float64)


@cache
def is_known_zone(zone: str) -> bool:
    """Whether polars takes this time zone. It refuses offsets that are not whole hours."""
    try:
        pl.Series([], dtype=pl.Datetime).dt.replace_time_zone(zone)
    except pl.exceptions.PolarsError:
        return False
    return True


def local_times(column: pl.Series, zone: str, notes: list[Note]) -> pl.Series:
    """Convert times in UTC to the local times of a zone that is an offset, such as `+05:30`."""
    offset = re.fullmatch(r"(?:UTC|GMT)?([+-])(\d\d?):?(\d\d)?", zone)
    if not offset:
        raise InputError(
            f"Column {column.name!r} has the unknown time zone {zone!r}. Convert it to UTC."
        )
    minutes = int(f"{offset[1]}1") * (60 * int(offset[2]) + int(offset[3] or 0))
    shift = pl.Series([minutes * 60_000]).cast(pl.Duration("ms"))
    times = _in_calendar(column, notes).dt.replace_time_zone(None)
    notes.append(zone_note(column.name))
    return times + shift.cast(pl.Duration(times.dtype.time_unit))  # type: ignore[attr-defined]


def _are_whole(column: pl.Series, scale: int) -> bool:
    """Whether decimals have no places, or are whole numbers that a float would round."""
    if scale == 0:
        return True
    is_wide = (column.cast(pl.Float64).abs() >= _EXACT_IN_A_FLOAT).any()
    return is_wide and column.cast(pl.String).str.contains(r"\.0*$").all()


def _exact(digits: pl.Series) -> pl.Series:
    """Return whole numbers as Int64 if they fit, and else as text, which keeps every digit."""
    narrow = digits.cast(pl.Int64, strict=False)
    return narrow if narrow.count() == digits.count() else digits


def _calendar_dates(column: pl.Series, notes: list[Note]) -> pl.Series:
    column = _in_calendar(column, notes)
    if getattr(column.dtype, "time_zone", None) is None:
        return column
    notes.append(zone_note(column.name))
    return _in_calendar(column.dt.replace_time_zone(None), notes)


def _in_calendar(column: pl.Series, notes: list[Note]) -> pl.Series:
    """Make null the dates that Python cannot hold. Databases store infinity as such a date."""
    unit = getattr(column.dtype, "time_unit", None)
    per_day = 86_400 * _PER_SECOND[unit] if unit else 1
    low, high = (
        max(_FIRST_DAY * per_day, 2 - 2**63),
        min((_LAST_DAY + 1) * per_day - 1, 2**63 - 2),
    )
    inside = column.to_physical().is_between(low, high)
    if inside.all():
        return column
    text = (
        f"Column {column.name!r} has dates that are infinite or outside the years 1 to 9999. "
        "They count as missing."
    )
    notes.append(Note(text, "infinite-dates", severity="warning", columns=[column.name]))
    return column.to_frame().select(pl.when(inside).then(column).alias(column.name)).to_series()
