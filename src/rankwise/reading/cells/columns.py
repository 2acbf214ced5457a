"""Deciding what a column of text holds: booleans, numbers, ranks, dates or categories."""

from collections.abc import Mapping

import polars as pl

from rankwise.core.notes import Note
from rankwise.core.wording import counted, listed
from rankwise.reading.cells import dates, numbers
from rankwise.reading.cells.plain_numbers import plain_numbers, with_plain_integers
from rankwise.reading.cells.ranks import AS_RANKS, published_ranks
from rankwise.reading.cells.text import MANY, first, unread, without_markers
from rankwise.reading.hints import Hints
from rankwise.reading.layout.names import all_matches

# The share of cells that must be read for the others to count as slips of the pen.
_ALMOST_ALL = 0.95
_SAMPLE = 1000


def type_columns(
    frame: pl.DataFrame, hints: Hints, notes: list[str], own_marks: Mapping[str, str] | None = None
) -> pl.DataFrame:
    """Type the stripped text columns of a file, but for those whose spelling is to be kept.

    A column that cannot tell its decimal mark or date order follows the others. A `strict` column
    stays text rather than lose a cell. `own_marks` holds the decimal marks that are certain for
    their column, and say nothing of the others.
    """
    keep, strict = (all_matches(names, frame.columns) for names in (hints.text, hints.strict))
    frame = with_plain_integers(frame)
    texts = [name for name, dtype in frame.schema.items() if dtype == pl.String]
    quick = {name: plain_numbers(frame[name], hints.decimal) for name in texts if name not in keep}
    plain = {name: values for name, values in quick.items() if values is not None}
    typed = list(plain.values())
    cells = {name: without_markers(frame[name]) for name in quick if name not in plain}
    cells = {name: _without_unit(column, notes) for name, column in cells.items()}
    dated = [name for name in cells if _mostly(dates.look_like_dates(_sample(cells[name])))]
    numeric = [name for name in cells if name not in dated and _may_be_numbers(cells[name])]

    own = own_marks or {}
    marks = {n: hints.decimal or numbers.decimal_mark(cells[n]) for n in numeric if n not in own}
    dtypes = frame.dtypes + [values.dtype for name, values in plain.items() if name not in own]
    known_marks = set(filter(None, marks.values())) | ({"."} if pl.Float64 in dtypes else set())
    marks.update(own)
    ranked = []
    usual = None if hints.separator == ";" else "."
    for name in numeric:
        mark = marks[name] or numbers.settle_mark(cells[name], known_marks, usual)
        said: list[str] = []
        values = _numbers(frame[name], cells[name], mark, said)
        if name not in strict or not unread(cells[name], values).any():
            typed.append(values)
            if said == [AS_RANKS]:
                ranked.append(name)
            else:
                notes += said
    if ranked:
        ranked.sort(key=lambda name: name not in strict)  # So that the score is among those named.
        notes.append(Note(AS_RANKS.format(listed(ranked)), "read-as-ranks", columns=ranked))

    orders = {name: hints.date_order or dates.proved_order(cells[name]) for name in dated}
    for name in dated:
        known_orders = set(filter(None, orders.values()))
        order = orders[name] or dates.settle_order(cells[name], known_orders)
        typed.append(_accept(frame[name], dates.parse_dates(cells[name], order), "dates", notes))
        if typed[-1].dtype == pl.Datetime and dates.have_zones(cells[name]):
            notes.append(zone_note(name))
        if typed[-1].dtype != pl.String:
            some = slice(None, None, len(frame) // _SAMPLE + 1)
            notes += dates.century_notes(cells[name][some], typed[-1][some])

    for name in [name for name in cells if name not in dated and name not in numeric]:
        typed.append(_booleans(frame[name], cells[name]))
        notes += spelling_notes(typed[-1])
    notes += _marker_notes(frame, cells | plain, typed)
    frame = frame.with_columns(typed) if typed else frame
    notes += dates.serial_notes(frame, keep)
    return frame


def spelling_notes(column: pl.Series) -> list[str]:
    """A note, if some categories differ only in letter case or spaces."""
    if column.dtype != pl.String:
        return []
    values = column.drop_nulls().unique()
    keys = values.str.to_lowercase().str.replace_all(r"\s+", " ").str.strip_chars()
    twins = keys.filter(keys.is_duplicated())
    if twins.is_empty():
        return []
    return [
        f"Column {column.name!r} has values that differ only in letter case or spaces, such as "
        f"{listed(sorted(values.filter(keys == twins.min())))}. They are kept apart."
    ]


def zone_note(name: str) -> str:
    """The note for times that lost their zone."""
    return f"The times in {name!r} are read as on the clock, without their time zone."


def _marker_notes(
    frame: pl.DataFrame, cells: dict[str, pl.Series], typed: list[pl.Series]
) -> list[str]:
    """One note for all markers that became missing. `NA` can mean nothing else, and gets none."""
    found = {
        name: set(frame[name].filter(cells[name].is_null()).unique()) - {None, "NA"}
        for name in (column.name for column in typed if column.dtype != pl.String)
    }
    names = [name for name in frame.columns if found.get(name)]
    markers = sorted(set().union(*found.values()))
    return [f"Cells with {listed(markers)} count as missing in {listed(names)}."] if names else []


def _without_unit(cells: pl.Series, notes: list[str]) -> pl.Series:
    """Many quantities such as `12 kg`, all in one unit, without that unit."""
    quantity = r"^([-\u2212]?\d[\d.,]*)\s([\pL°][\pL/²³]*)$"
    if not _sample(cells).str.contains(quantity).all() or cells.n_unique() <= MANY:
        return cells
    units = cells.drop_nulls().str.extract(quantity, 2).unique()
    if len(units) > 1:
        notes.append(_mixed_units_note(cells.name))
        return cells
    notes.append(f"Column {cells.name!r} is read without its unit, {units[0]!r}.")
    return cells.str.extract(quantity)


def _mixed_units_note(name: str) -> str:
    return f"Column {name!r} is kept as text, since its numbers are in mixed units."


def _numbers(column: pl.Series, cells: pl.Series, mark: str, notes: list[str]) -> pl.Series:
    name = column.name
    if numbers.are_codes(cells):
        if cells.n_unique() > MANY:
            notes.append(
                f"Column {name!r} is kept as text: it has leading zeros or very long numbers, "
                "as codes do."
            )
        return column
    values = numbers.parse_numbers(cells, mark)
    if unread(cells, values).any() and (ranks := published_ranks(cells)) is not None:
        notes.append(AS_RANKS)
        return ranks
    if not values.count() and (other := numbers.decimal_mark(cells)):
        notes.append(
            f'Column {name!r} is kept as text. It would be numbers with `decimal="{other}"`.'
        )
    read = cells.filter(values.is_not_null())
    if numbers.mixes_units(read):
        notes.append(_mixed_units_note(name))
        return column
    values = _accept(column, values, "numbers", notes)
    if values.dtype != pl.String and (signed := read.str.contains(numbers.UNIT)).any():
        notes.append(
            f"Column {name!r} is read without its unit: {read.filter(signed)[0]!r} is "
            f"{values.drop_nulls().filter(signed)[0]}."
        )
    return values


def _accept(column: pl.Series, values: pl.Series, kind: str, notes: list[str]) -> pl.Series:
    """The values, unless too many cells gave none. A few slips become missing, with a note."""
    slips = unread(column, values)
    if slips.any():
        slips &= without_markers(column).is_not_null()
    if not slips.any():
        return values
    how_many = counted(int(slips.sum()), "cell")
    share = values.count() / (values.count() + int(slips.sum()))
    if share >= _ALMOST_ALL and values.n_unique() > MANY:
        notes.append(
            f"Column {column.name!r} is read as {kind}. What is not ({how_many}, starting "
            f"with {first(column, slips)}) counts as missing."
        )
        return values
    if share >= 0.5:
        notes.append(
            f"Column {column.name!r} is mostly {kind}, but is kept as text because of "
            f"{how_many}, starting with {first(column, slips)}."
        )
    return column


def _booleans(column: pl.Series, cells: pl.Series) -> pl.Series:
    if cells.count() and cells.str.contains("(?i)^(true|false)$").all():
        return cells.str.to_lowercase() == "true"
    return column


def _may_be_numbers(cells: pl.Series) -> bool:
    return _mostly(_sample(cells).str.contains(r"(?i)^[^\pL]*\d([^\pL]|e[+-]?\d)*$|^[+-]?inf$"))


def _sample(cells: pl.Series) -> pl.Series:
    filled = cells.drop_nulls()
    return filled.gather_every(len(filled) // _SAMPLE + 1)


def _mostly(flags: pl.Series) -> bool:
    return 2 * int(flags.sum()) >= len(flags) > 0
