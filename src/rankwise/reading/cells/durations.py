"""Durations as seconds: `59.871`, `1:27.452`, `2:03:59`, `1h 02m 03s`, `PT1M27S`."""

import polars as pl

from rankwise.reading.cells.text import MANY, first
from rankwise.reading.messages import AmbiguousColumnsError

_FRACTION = r"(?:[.,]\d+)?"
_SIGN = r"^(?<sign>[-+\u2212])?"
_WITH_COLONS = (
    rf"{_SIGN}(?:(?<d>\d+) days?,? )?(?:(?<h>\d+):)??(?<m>\d+)[:'\u2032]"
    rf"(?<s>[0-5]\d{_FRACTION})$"
)
_WITH_UNITS = (
    rf"(?i){_SIGN}P?(?:(?<d>\d+) ?d(?:ays?)?,? ?)?T?(?:(?<h>\d+) ?h(?:ours?|rs?)? ?)?"
    rf"(?:(?<m>\d+) ?m(?:in(?:ute)?s?)? ?)?(?:(?<s>\d+{_FRACTION}) ?s(?:ec(?:ond)?s?)?)?$"
)
_SECONDS_ALONE = rf"{_SIGN}(?<s>\d+{_FRACTION})$"
_SECONDS_IN = {"d": 86_400, "h": 3_600, "m": 60, "s": 1}
# No time of day, ratio or length is written in these ways.
_CERTAIN = (
    r"(?i)^[-+\u2212]?(?:\d+[:'\u2032]\d\d[.,]\d+$|(?:2[5-9]|[3-9]\d|[1-9]\d\d+):\d\d:\d\d"
    r"|\d+ days?,? \d+:|PT\d|\d+ ?[dhm][a-z]*,? ?\d+(?:[.,]\d+)? ?[hms])"
)
_MAY_BE_CLOCK = r"^(?:[01]?\d|2[0-4])(?::\d\d(?::\d\d(?:[.,]\d+)?)?)?$"
_TWO_PARTS, _THREE_PARTS = r"^\d+:\d\d$", r"^\d+:\d\d:\d\d"


def parse_durations(cells: pl.Series) -> pl.Series:
    """Parse as seconds, where `1:30` is a minute and a half. Other cells become null."""
    seconds = _seconds(cells, _WITH_COLONS)
    for spelling in (_SECONDS_ALONE, _WITH_UNITS):
        if seconds.null_count() > cells.null_count():
            seconds = seconds.fill_null(_seconds(cells, spelling))
    return seconds.alias(cells.name)


def are_durations(cells: pl.Series) -> bool:
    """Whether the cells show that they are durations. `09:30` and `70:30` alone do not."""
    is_certain = cells.str.contains(_CERTAIN)
    has_colon = cells.str.contains(_WITH_COLONS)
    if not is_certain.any():
        if not has_colon.any():
            return False
        no_clock = ~cells.str.contains(_MAY_BE_CLOCK)
        others = cells.filter(no_clock & has_colon)
        is_mixed = cells.str.contains(_THREE_PARTS).any() or cells.n_unique() > MANY
        has_seconds = (no_clock & cells.str.contains(_SECONDS_ALONE)).any()
        # One time among many plain numbers is more likely a typo.
        if not ((len(others) and is_mixed) or (has_seconds and 10 * has_colon.sum() > len(cells))):
            return False
    return 2 * parse_durations(cells).count() > cells.count()


def as_seconds(cells: pl.Series) -> pl.Series | None:
    """Parse a column that must hold numbers, or return None if it does not hold times.

    Times of day become the seconds since midnight, or the minutes if none has seconds.
    """
    n_times = int((cells.str.contains(_WITH_COLONS) | cells.str.contains(_CERTAIN)).sum())
    if not n_times or (2 * n_times <= cells.count() and not are_durations(cells)):
        return None
    short = cells.str.contains(_TWO_PARTS)
    long = cells.filter(cells.str.contains(_THREE_PARTS))
    is_clock = len(long) and not long.str.contains("^0?[012]:").any()
    if is_clock and short.any() and not are_durations(cells):
        raise AmbiguousColumnsError(
            f"Column {cells.name!r} has {long[0]!r} and ",
            first(cells, short),
            ", which may be hours and minutes, or minutes and seconds. "
            "Write every time with hours, minutes and seconds.",
            columns=[cells.name],
        )
    return parse_durations(cells)


def _seconds(cells: pl.Series, spelling: str) -> pl.Series:
    parts = cells.str.extract_groups(spelling).struct.unnest()
    amounts = [
        pl.col(unit).str.replace(",", ".", literal=True).cast(pl.Float64, strict=False) * size
        for unit, size in _SECONDS_IN.items()
        if unit in parts.columns
    ]
    total = pl.sum_horizontal(amounts).round(9)  # So that 1:27.452 equals 87.452.
    signed = pl.when(pl.col("sign") != "+").then(-total).otherwise(total)
    return parts.select(pl.when(pl.coalesce(amounts).is_not_null()).then(signed)).to_series()
