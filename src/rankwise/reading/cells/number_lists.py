"""Tell lists of ticked boxes, such as `1,3`, from numbers with a decimal comma."""

from collections.abc import Mapping

import polars as pl

from rankwise.core.notes import Note
from rankwise.reading.hints import Hints

_CODE = r"(?:0|[1-9]\d?)"
_LIST = rf"^{_CODE}(?:,{_CODE})*$"


def find_lists(
    columns: Mapping[str, pl.Series],
    marks: Mapping[str, str | None],
    has_points: bool,
    hints: Hints,
    notes: list[Note],
) -> list[str]:
    """Name the columns that hold lists, and warn of those that may.

    `marks` has the decimal mark that each column seems to use, and `has_points` says whether the
    file uses decimal points.
    """
    codes = {name: parts for name in marks if (parts := _parts(columns[name])) is not None}
    has_commas = any(mark == "," for name, mark in marks.items() if name not in codes)
    lists = []
    for name, parts in codes.items():
        is_distinct = (parts.list.n_unique() == parts.list.len()).all()
        example = ",".join(map(str, parts[0]))
        if is_distinct and (parts.list.len() > 2).any():
            lists.append(name)
            text = f"Column {name!r} is kept as text, since it holds lists such as {example!r}."
            notes.append(Note(text, "number-lists", columns=[name]))
        elif hints.decimal == "," or (has_commas and not hints.decimal):
            continue
        elif has_points and (is_distinct or hints.separator != ";"):
            lists.append(name)
            text = (
                f"Column {name!r} is kept as text: the file uses decimal points, so {example!r} is "
                'taken for a list. It would be a number with `decimal=","`.'
            )
            notes.append(Note(text, "other-decimal-mark", severity="warning", columns=[name]))
        elif is_distinct and not hints.decimal and _may_be_ticked(parts, hints):
            text = (
                f"Column {name!r} is read as numbers with a decimal comma, but {example!r} may be "
                'a list. To keep it as text, give `decimal="."`.'
            )
            notes.append(Note(text, "possible-number-lists", severity="warning", columns=[name]))
    return lists


def _parts(cells: pl.Series) -> pl.Series | None:
    """The codes in each distinct cell with a comma, or None unless every cell could be a list."""
    if not cells.head(100).str.contains(_LIST).all() or not cells.str.contains(_LIST).all():
        return None
    lists = cells.filter(cells.str.contains(",", literal=True)).unique(maintain_order=True)
    return lists.str.split(",").cast(pl.List(pl.Int8)) if len(lists) else None


def _may_be_ticked(parts: pl.Series, hints: Hints) -> bool:
    """Whether the codes rise, as forms write them. Halves between semicolons are numbers."""
    if hints.separator == ";" and (parts.list.last() == 5).all():
        return False
    return (parts.list.first() < parts.list.last()).all()
