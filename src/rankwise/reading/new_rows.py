"""Read the rows that a fitted model is asked about. Nothing is decided from the rows themselves."""

from dataclasses import replace
from typing import Any

import polars as pl

from rankwise.core.notes import Note, warn_of
from rankwise.core.wording import counted, percent, shown
from rankwise.reading.cells.applying import apply_reading, respelled
from rankwise.reading.cells.text import normalized, without_markers
from rankwise.reading.file_options import EVERY_COLUMN, FileOptions
from rankwise.reading.formats.pandas_frames import with_stored_commas
from rankwise.reading.layout.names import all_matches, matches
from rankwise.reading.opening import given_options, names_files, read_whole, rereadable
from rankwise.reading.readings import ColumnReading, Readings
from rankwise.reading.table import Table

_FEWEST_TO_MISS = 20  # In a table of fewer rows, any category may be absent.
_CHANCE_TO_MISS = 0.001  # A category is missed if chance would leave it out less often than this.


def read_new_rows(source: Any, readings: Readings) -> Table:
    """Read a file or a frame, and apply the `readings` to the columns that they name."""
    return with_types(read_untyped(source, readings), readings)


def read_for_rules(source: Any, readings: Readings) -> pl.DataFrame:
    """As `read_new_rows`, with a warning if the rules' categories are respelled or absent."""
    table = read_new_rows(source, readings)
    warn_of(note for note in table.notes if note.code in ("category-respelled", "category-absent"))
    return table.frame


def read_untyped(source: Any, readings: Readings) -> Table:
    """Read a file or a frame, and leave all its text as text.

    The table's own readings keep a decimal mark or a date order that was given, for `with_types`.
    """
    if isinstance(source, Table):
        return source
    given = FileOptions(**given_options(source))
    # A sheet's own numbers are written with this mark.
    mark = given.decimal or next((r.decimal for r in readings.values() if r.decimal), ".")
    shares = [name for name, reading in readings.items() if reading.percents_are_shares]
    options = replace(given, text=[EVERY_COLUMN], decimal=mark, stored_percents=shares)
    if not names_files(source):
        return read_whole(with_stored_commas(source, readings), options)
    table = _all_readable_rows(rereadable(source), readings, options)
    own = {name: table._readings.get(name, ColumnReading("text")) for name in table.frame.columns}
    known = {
        name: replace(one, decimal=one.decimal or given.decimal, date_order=given.date_order)
        for name, one in own.items()
    }
    return replace(table, _readings=known)


def with_types(table: Table, readings: Readings) -> Table:
    """Apply the `readings`. A decimal mark or a date order of the table's own replaces theirs."""
    notes, typed = list(table.notes), []
    columns = table.frame.columns
    for name, reading in readings.items():
        if len(found := matches(name, columns)) == 1:
            own = table._readings.get(found[0], reading)
            chosen = replace(
                reading,
                decimal=own.decimal or reading.decimal,
                date_order=own.date_order or reading.date_order,
            )
            cells = respelled(apply_reading(table.frame[found[0]], chosen, notes), chosen, notes)
            notes += _absent_notes(cells, chosen)
            typed.append(cells)
    distinct = {column.name: column for column in typed}.values()
    return Table(table.frame.with_columns(distinct) if typed else table.frame, tuple(notes))


def _absent_notes(cells: pl.Series, reading: ColumnReading) -> list[Note]:
    """Warn of a rule's category that no row holds, unless the table is too small to expect it."""
    if cells.dtype != pl.String or len(cells) < _FEWEST_TO_MISS:
        return []
    composed = normalized(cells)
    texts = (
        f"No row has {category!r} in column {cells.name!r}, though a rule names it and "
        f"{percent(share)} of the first table had it. Check whether it was renamed."
        for category, share in zip(reading.categories, reading.shares, strict=False)
        if (1 - share) ** len(cells) < _CHANCE_TO_MISS and not (composed == category).any()
    )
    return [Note(t, "category-absent", severity="warning", columns=[cells.name]) for t in texts]


def _all_readable_rows(source: Any, readings: Readings, options: FileOptions) -> Table:
    """Of the rows that are usually skipped, skip only those with words where a value is needed.

    A row that looks like a total may be data, and only the other rows could tell.
    """
    usual = read_whole(source, options)
    if options.all_rows or not usual.notes:  # No row is skipped without a note.
        return usual
    whole = read_whole(source, replace(options, all_rows=True))
    frame = whole.frame
    if frame.height == usual.frame.height:
        return whole
    if frame.schema != usual.frame.schema:
        return usual
    is_extra = ~_as_records(frame).is_in(_as_records(usual.frame).implode())
    needed = [name for name, reading in readings.items() if reading.kind != "text"]
    is_skipped = frame.select(
        pl.all_horizontal(pl.nth(i).cast(pl.String) == name for i, name in enumerate(frame.columns))
    ).to_series()
    for name in all_matches(needed, frame.columns):
        cells = without_markers(frame[name].cast(pl.String))
        is_skipped |= cells.str.contains(r"(?i)^\D+$|\pL.*\s\pL") & ~cells.str.contains(
            "(?i)^(true|false)$"
        )
    is_skipped = is_skipped.fill_null(False) & is_extra
    notes = list(whole.notes)
    if is_skipped.any():
        text = (
            f"Rows that are not data are skipped ({int(is_skipped.sum()):,} of them), starting "
            f"with {_first_row(frame, is_skipped)}."
        )
        notes.append(Note(text, "unreadable-rows-skipped"))
    if (is_kept := is_extra & ~is_skipped).any():
        text = (
            f"What may be a total or a footnote is kept as data "
            f"({counted(int(is_kept.sum()), 'row')}), starting with {_first_row(frame, is_kept)}."
        )
        notes.append(Note(text, "possible-total-kept", severity="warning"))
    return replace(whole, frame=frame.filter(~is_skipped), notes=tuple(notes))


def _as_records(frame: pl.DataFrame) -> pl.Series:
    cells = pl.all().cast(pl.String).fill_null("")
    return frame.select(pl.concat_str(cells, separator="\0")).to_series()


def _first_row(frame: pl.DataFrame, where: pl.Series) -> str:
    return shown(["" if cell is None else str(cell) for cell in frame.filter(where).row(0)])
