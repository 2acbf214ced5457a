"""Turn dates such as `31/01/2024` into ISO text, in SQL that every database has.

A layout has a character for each character of a cell, as in `D/MM/YYYY hh:mm`. `bbb` starts the
name of a month, `p` is the A or P of a 12-hour clock, and `_` is a character that is not needed.
"""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import polars as pl

from rankwise.rules.values import to_sql

ISO = {"date": "Y-M-D", "time": "Y-M-D h:m:s"}

_MAX_LAYOUTS = 40
_FIELDS = "[YMDbhmsp_]"
_IS_ISO = "____-__-__"  # Also what a database gives if it has loaded the column as dates.
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
# The two digits that each such text stands for.
_MONTH_DIGITS = {name: f"{k:02}" for k, name in enumerate(_MONTHS, 1)}
_HOUR_DIGITS = {f"{k % 12 or 12:02}{'ap'[k // 12]}": f"{k:02}" for k in range(24)}
_FIRST_OF_1900S = "70"
# A cell's shape has 0 for each digit, and x for each letter.
_SHAPE = re.compile(
    r"(?P<weekday>x+,? )??(?P<day>(?:(?:0+(?:xx)??|x{3,})[-/., ]+){2}(?:0000|00))"
    r"(?:(?P<gap>x|,? +)(?P<clock>00?:00(?::00)?)(?P<rest>[-+0:x ]*))?"
)


def is_layout(value: Any) -> bool:
    return type(value) is str and bool(re.fullmatch(rf"({_FIELDS}|[-/., :])+", value))


def candidates(cells: pl.Series) -> Iterator[tuple[str, ...]]:
    """The layouts of these dates if the day comes first, and then if the month does."""
    shapes = cells.str.replace_all("[0-9]", "0").str.replace_all("[A-Za-z]", "x").unique().sort()
    found = list(filter(None, map(_SHAPE.fullmatch, shapes)))
    for order in ("DMY", "MDY") if len(found) <= _MAX_LAYOUTS else ():
        layouts = {_layout(shape, order) for shape in found}
        yield tuple(sorted(layouts - {""}, key=lambda layout: (-len(layout), layout)))


def _layout(shape: re.Match[str], order: str) -> str:
    weekday, day, gap, clock, rest = shape.groups("")
    letters = iter("YMD" if day.startswith("0000") else "DY" if "xxx" in day else order)
    if day.count("xxx") and len(re.findall("0+", day)) != 2:
        return ""
    day = re.sub("0+", lambda run: next(letters) * len(run[0]), re.sub("xxx(x*)", r"bbb\1", day))
    clock = ":".join(field * len(run) for field, run in zip("hms", clock.split(":"), strict=False))
    rest = rest.replace("xx", "p_") if rest.strip() == "xx" else "_" * len(rest)
    return (weekday + day + gap + clock + rest).replace("x", "_")


def _span(layout: str, field: str) -> tuple[int, int]:
    """Where a field starts, from 0, and its length, which is 0 if the layout lacks it."""
    return layout.find(field), layout.count(field)


def iso_sql(text: str, layouts: Sequence[str], kind: str) -> str:
    """SQL that gives the ISO text of a date or time, or NULL if `text` has none of the layouts."""
    cases = [
        f"WHEN {text} LIKE {to_sql(re.sub(_FIELDS, '_', layout))} THEN "
        + " || ".join(_field_sql(text, layout, field) for field in ISO[kind])
        for layout in layouts
    ]
    iso = f"SUBSTR({text}, 1, {len(_IS_ISO)})" if kind == "date" else text
    return f"CASE {' '.join(cases)} WHEN {text} LIKE '{_IS_ISO}%' THEN {iso} END"


def _field_sql(text: str, layout: str, field: str) -> str:
    def cut(field: str) -> str:
        start, length = _span(layout, field)
        return f"SUBSTR({text}, {start + 1}, {length})"

    def looked_up(key: str, table: dict[str, str]) -> str:
        cases = " ".join(f"WHEN '{old}' THEN '{new}'" for old, new in table.items())
        return f"CASE LOWER({key}) {cases} END"

    length = layout.count(field)
    if not field.isalpha():
        return to_sql(field)
    if field == "M" and not length:
        return looked_up(cut("b"), _MONTH_DIGITS)
    if field == "Y" and length == 2:
        return f"CASE WHEN {cut('Y')} < '{_FIRST_OF_1900S}' THEN '20' ELSE '19' END || {cut('Y')}"
    digits = cut(field) if length > 1 else f"'0' || {cut(field)}" if length else "'00'"
    if field == "h" and "p" in layout:
        return looked_up(f"{digits} || {cut('p')}", _HOUR_DIGITS)
    return digits


def iso_text(cells: pl.Series, layouts: Sequence[str], kind: str) -> pl.Series:
    """What `iso_sql` gives for each cell."""
    cell = pl.first()

    def like(pattern: str) -> pl.Expr:
        return cell.str.contains(f"(?s)^{re.sub(_FIELDS, '.', pattern.replace('.', '[.]'))}")

    text = pl.when(like(_IS_ISO)).then(cell.str.head(len(_IS_ISO)) if kind == "date" else cell)
    for layout in reversed(layouts):
        fields = pl.concat_str(_field_text(cell, layout, field) for field in ISO[kind])
        text = pl.when(like(f"{layout}$")).then(fields).otherwise(text)  # type: ignore[assignment]
    return cells.to_frame().select(text).to_series()


def _field_text(cell: pl.Expr, layout: str, field: str) -> pl.Expr:
    def cut(field: str) -> pl.Expr:
        return cell.str.slice(*_span(layout, field)).str.to_lowercase()

    if not field.isalpha():
        return pl.lit(field)
    if field == "M" and "M" not in layout:
        return cut("b").replace_strict(_MONTH_DIGITS, default=None)
    if field == "Y" and layout.count("Y") == 2:
        century = pl.when(cut("Y") < _FIRST_OF_1900S).then(pl.lit("20")).otherwise(pl.lit("19"))
        return century + cut("Y")
    digits = cut(field).str.pad_start(2, "0")
    if field == "h" and "p" in layout:
        return (digits + cut("p")).replace_strict(_HOUR_DIGITS, default=None)
    return digits
