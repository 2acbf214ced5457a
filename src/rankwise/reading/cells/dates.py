"""Dates and times in their common spellings."""

import re
from collections.abc import Collection
from datetime import date, timedelta
from functools import partial

import polars as pl

from rankwise.core.notes import Note
from rankwise.reading.cells.text import by_value, first
from rankwise.reading.messages import AmbiguousColumnsError

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
_YEAR = r"(?:\d{4}|\d\d)"
_EITHER_ORDER = rf"\d\d?[-/]\d\d?[-/]{_YEAR}|\d\d?\.\d\d?\.\d{{4}}|\d\d\.\d\d\.\d\d"
_DAY = (
    rf"\d{{4}}[-/.]\d\d?[-/.]\d\d?|{_EITHER_ORDER}"
    rf"|\d\d?(?:st|nd|rd|th|\.)?[- /]{_MONTH}[a-z]*[.,]?[- /]{_YEAR}"
    rf"|{_MONTH}[a-z]*\.?[- /]\d\d?(?:st|nd|rd|th)?,?[- /]{_YEAR}"
)
_DATE_TIME = (
    rf"(?i)^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?(?<day>{_DAY})"
    r"(?:(?:T|,? +)(?<hour>\d\d?):(?<minute>\d\d)(?::(?<second>\d\d(?:\.\d+)?))?"
    r"\s*(?<half>[ap]m)?\s*"
    r"(?<zone>Z|UTC|GMT|[+-]\d\d(?::?\d\d)?|(?:UTC|GMT) ?[+-]\d\d?(?::?\d\d)?)?)?$"
)
# The spellings that programs write. Polars parses them directly, and they have no zone.
_ISO_DAY = r"[0-9]{4}-[0-9]{2}-[0-9]{2}"
_ISO_TIME = r"(?:[01][0-9]|2[0-3]):[0-5][0-9]:[0-5][0-9](?:\.[0-9]{1,6})?"
_ISO_FORMATS = {
    rf"^{_ISO_DAY}$": "%Y-%m-%d",
    rf"^{_ISO_DAY} {_ISO_TIME}$": "%Y-%m-%d %H:%M:%S%.f",
    rf"^{_ISO_DAY}T{_ISO_TIME}$": "%Y-%m-%dT%H:%M:%S%.f",
}
_MAY_HAVE_ZONE = r"(?i):.*(?:[-+z]|utc|gmt)"
_DATE_NAME = re.compile(
    r"(?i:(?<![a-z])(?:dat(?:e|um|a\b)|fecha|day\b|dob\b|birth|born|timestamp|deadline|due\b"
    r"|created|updated|modified|joined|hired|opened|closed|signup|since|expir)"
    r"|[_ ](?:at|on)$|(?<!up)(?<!candi)date$)|[a-z]Date"
)
_SERIAL_ZERO = date(1899, 12, 30)
_SERIALS = (7_000, 60_000)  # From 1919 to 2064.


def look_like_dates(cells: pl.Series) -> pl.Series:
    """Flag the cells that are written as a date, with or without a time."""
    return cells.str.contains(_DATE_TIME)


def proved_order(cells: pl.Series) -> str | None:
    """Return the date order if the cells show it: `13/02/2024` does, `01/02/2024` does not."""
    days = _days(cells.filter(cells.str.contains(f"^(?:{_EITHER_ORDER})")))
    if days.is_empty():
        return None
    dmy, mdy = (_dates(days, order).count() for order in ("dmy", "mdy"))
    return None if dmy == mdy else "dmy" if dmy > mdy else "mdy"


def refuse_open_order(cells: pl.Series) -> None:
    """Raise an error if the date order, which nothing shows, matters for any of the cells."""
    if _iso_format(cells):
        return
    days = _days(cells)
    if (ambiguous := _dates(days, "dmy").ne_missing(_dates(days, "mdy"))).any():
        raise AmbiguousColumnsError(
            f"Column {cells.name!r} has ",
            first(cells, ambiguous),
            ", and nothing tells whether the day or the month comes first. "
            'Say which with `date_order="dmy"` or `date_order="mdy"`.',
            columns=[cells.name],
        )


def parse_dates(cells: pl.Series, order: str) -> pl.Series:
    """Parse as Date, or as local Datetime if any cell has a time. Other cells become null.

    So does the year 0, which Python cannot hold, and which some databases write for "no date".
    """
    if spelling := _iso_format(cells):
        dtype = pl.Datetime("us") if "%H" in spelling else pl.Date()
        values = cells.str.strptime(dtype, spelling, strict=False, cache=False)
    else:
        values = by_value(partial(_parse_any, order=order), cells)
    return pl.select(pl.when(values.cast(pl.Date) >= date.min).then(values)).to_series()


def _iso_format(cells: pl.Series) -> str | None:
    """The format of the cells, if all have the same one of the `_ISO_FORMATS`."""
    for shape, spelling in _ISO_FORMATS.items() if cells.count() else ():
        if all(some.str.contains(shape).all() for some in (cells.head(10), cells)):
            return spelling
    return None


def _parse_any(cells: pl.Series, order: str) -> pl.Series:
    dates = _dates(_days(cells), order)
    parts = cells.str.extract_groups(_DATE_TIME).struct.unnest()
    if not parts["hour"].count():
        return dates
    hour, half = pl.col("hour").cast(pl.Int64, strict=False), pl.col("half").str.to_lowercase()
    hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * (half == "pm"))
    minute, second = (pl.col(name).cast(pl.Float64, strict=False) for name in ("minute", "second"))
    micros = ((hour * 60 + minute) * 60 + second.fill_null(0)).fill_null(0) * 1e6
    clock = parts.select(micros.round().cast(pl.Int64).cast(pl.Duration("us"))).to_series()
    return dates.cast(pl.Datetime("us")) + clock


def have_zones(cells: pl.Series) -> bool:
    """Whether any time names its zone."""
    return any(_zones(some).count() for some in (cells.head(10), cells))


def mixed_zone_notes(cells: pl.Series) -> list[Note]:
    """Warn if the times have several offsets, since local times may then be out of order."""
    zones = _zones(cells).drop_nulls().unique(maintain_order=True)
    offsets = zones.str.replace_all(r"[A-Za-z: ]", "").str.replace(r"^[+-]0*$", "")
    zones = zones.filter(offsets.is_first_distinct())
    if len(zones) < 2:
        return []
    text = (
        f"The times in {cells.name!r} have several offsets, such as {zones[0]!r} and {zones[1]!r}. "
        "Each keeps its local time. To compare them as instants, convert them to UTC first."
    )
    return [Note(text, "mixed-time-zones", severity="warning", columns=[cells.name])]


def _zones(cells: pl.Series) -> pl.Series:
    """The zones of the cells that may have one, in their order."""
    zoned = cells.filter(cells.str.contains(_MAY_HAVE_ZONE))
    return zoned.str.extract_groups(_DATE_TIME).struct.field("zone")


def century_notes(cells: pl.Series, values: pl.Series) -> list[Note]:
    """Return a note if years have two digits. It quotes the latest, which is the least certain."""
    short = _days(cells).str.contains(r"^\w{1,3}-\w+-\d\d$") & values.is_not_null()
    if not short.any():
        return []
    latest = values.filter(short).arg_sort()[-1]
    text = (
        f"Column {cells.name!r} has years of two digits, which are read as 1970 to 2069: "
        f"{cells.filter(short)[latest]!r} is in {values.filter(short)[latest].year}. "
        "If that is wrong, save the years with four digits."
    )
    return [Note(text, "two-digit-years", severity="warning", columns=[cells.name])]


def serial_notes(frame: pl.DataFrame, keep: Collection[str]) -> list[Note]:
    """Return a note for each column named like a date that holds a spreadsheet's day numbers."""
    named = [frame[name] for name in frame.columns if name not in keep and _DATE_NAME.search(name)]
    days = [column.drop_nulls() for column in named if column.dtype.is_numeric()]
    return [
        Note(
            f"Column {day.name!r} is read as numbers, but may be dates that a spreadsheet stored "
            f"as day numbers: {day[0]} is {_SERIAL_ZERO + timedelta(day[0])}. If so, format it as "
            "dates and save again.",
            "possible-day-numbers",
            severity="warning",
            columns=[day.name],
        )
        for day in days
        if len(day) and day.is_between(*_SERIALS).all()
    ]


def _days(cells: pl.Series) -> pl.Series:
    """Rewrite the date of each cell in a uniform way, such as `2024-1-31` or `31-jan-24`."""
    return by_value(_uniform, by_value(lambda some: some.str.extract(_DATE_TIME), cells))


def _uniform(days: pl.Series) -> pl.Series:
    return (
        days.str.to_lowercase()
        .str.replace(rf"({_MONTH})[a-z]*", "${1}")
        .str.replace(r"(\d)(?:st|nd|rd|th)", "${1}")
        .str.replace_all(r"[-/., ]+", "-")
    )


def _dates(days: pl.Series, order: str) -> pl.Series:
    return by_value(partial(_parse_days, order=order), days)


def _parse_days(days: pl.Series, order: str) -> pl.Series:
    day = pl.first()
    starts = ("%d-%m" if order == "dmy" else "%m-%d", "%d-%b", "%b-%d")
    spellings = {r"^\d{4}-": ["%Y-%m-%d"]} | {
        rf"^\w{{1,3}}-\w+-\d{{{digits}}}$": [f"{start}-{year}" for start in starts]
        for digits, year in ((4, "%Y"), (2, "%y"))
    }
    attempts = [
        pl.when(day.str.contains(shape)).then(day).str.to_date(spelling, strict=False)
        for shape, formats in spellings.items()
        for spelling in formats
    ]
    return days.to_frame().select(pl.coalesce(attempts)).to_series().alias(days.name)
