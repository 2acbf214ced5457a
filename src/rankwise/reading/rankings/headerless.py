"""Tables with no header, whose first row was read as column names and must be put back.

There are two kinds: tables of numbers only, such as the MATLAB workbooks of label-ranking research,
and lists of ballots.
"""

import re
from collections.abc import Sequence

import polars as pl

from rankwise.core.errors import InputError
from rankwise.core.notes import Note
from rankwise.core.wording import listed
from rankwise.reading.layout.names import matches
from rankwise.reading.rankings.options import RankingOptions
from rankwise.reading.rankings.orders import mentions_in, share_of_orders, without_arrows
from rankwise.reading.table import Table

# The codes of the notes on what was done because a row was taken for the header.
_RENAMED = {"column-renamed"}
_ROWS_CHANGED = {
    "title-skipped",
    "repeated-header-skipped",
    "units-row-skipped",
    "short-rows",
    "survey-header",
}
_NUMBER = re.compile(r"(-?[0-9]+(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?)(?:_[0-9]+)?")  # `_2` if repeated


def is_bare(frame: pl.DataFrame, wanted: Sequence[str]) -> bool:
    """Whether the column names are really a first row of numbers.

    They are not if one of them is in `wanted`. Whole numbers may well be names, so they count as
    data only if a column is wanted by a name such as `column_3`.
    """
    names = frame.columns
    if not all(map(_NUMBER.fullmatch, names)) or not set(names).isdisjoint(wanted):
        return False
    is_wanted_by_number = any(name.startswith("column_") for name in wanted)
    is_numeric = all(dtype.is_numeric() for dtype in frame.dtypes)
    return is_wanted_by_number or (is_numeric and any("." in name for name in names))


def can_restore(table: Table) -> bool:
    """Whether the column names can be put back as exactly the row that they were read from."""
    fits = all(
        dtype == pl.String or (dtype.is_numeric() and _NUMBER.fullmatch(name))
        for name, dtype in table.frame.schema.items()
    )
    return fits and not _depends_on_header(table)


def unheaded(table: Table, held: str = "only numbers") -> Table:
    """Put the column names back as the first row. The note says that this row holds `held`."""
    if table._header_is_given:
        return table
    outdated, width = {note.code for note in _header_doubts(table)}, table.frame.width
    notes = [note for note in table.notes if note.code not in outdated]
    notes.append(
        Note(
            f"The first row holds {held}, so it is read as data."
            + (f" The columns are called 'column_1' to 'column_{width}'." if width > 1 else ""),
            "first-row-is-data",
        )
    )
    frame = with_first_row(table.frame)
    # Text that is still to be typed keeps the decimal mark and the date order that it was given.
    given = {
        new: one
        for old, new in zip(table.frame.columns, frame.columns, strict=True)
        if (one := table._readings.get(old)) and one.kind == "text"
        if one.decimal or one.date_order
    }
    return Table(frame, tuple(notes), _readings=given)


def with_first_row(frame: pl.DataFrame) -> pl.DataFrame:
    """Put a frame's column names back as its first row. In a text column, spelling is kept."""
    names = [f"column_{number}" for number in range(1, frame.width + 1)]
    cells = [_cell(name, dtype) for name, dtype in frame.schema.items()]
    first = pl.DataFrame({name: [cell] for name, cell in zip(names, cells, strict=True)})
    body = frame.rename(dict(zip(frame.columns, names, strict=True)))
    return pl.concat([first, body], how="vertical_relaxed")


def _header_doubts(table: Table) -> list[Note]:
    """If the header looks like data, the notes that no longer apply once it is read as data."""
    doubts = [note for note in table.notes if note.code == "header-looks-like-data"]
    return doubts and doubts + [note for note in table.notes if note.code in _RENAMED]


def _depends_on_header(table: Table) -> bool:
    """Whether the choice of header changed rows or names in a way that cannot be undone."""
    codes = _ROWS_CHANGED if _header_doubts(table) else _ROWS_CHANGED | _RENAMED
    return any(note.code in codes for note in table.notes)


def _cell(name: str, dtype: pl.DataType) -> str | float:
    text = number[1] if (number := _NUMBER.fullmatch(name)) else name
    if not dtype.is_numeric():
        return text
    return int(text) if re.fullmatch("-?[0-9]{1,18}", text) else float(text)


def with_first_ballot(table: Table, options: RankingOptions) -> Table:
    """Put the header back as a row, if it holds an order of the labels below it.

    The header is kept if the file or the options name the columns of the rankings.
    """
    frame = table.frame
    is_named = options.ranking is not None and matches(options.ranking, frame.columns)
    if is_named or table.labels or options.labels or options.choices or options.long:
        return table
    name = next((column.name for column in frame if _is_headed_by_order(column)), None)
    if name is None or table._header_is_given:
        return table
    if not can_restore(table):
        raise InputError(
            f"The header holds the order {name!r:.60}, so it is data. "
            "Add a line of column names above it, or give `header=False`."
        )
    return unheaded(table, f"the order {name!r:.60}")


def order_header_notes(name: str, labels: list[str]) -> list[Note]:
    """Warn if the name of a column of orders could itself be a ballot, even of one label."""
    named = _labels_of(name)
    if len(named) < 2 and named.isdisjoint(labels):
        return []
    return [
        Note(
            f"{name!r:.60} is taken for the name of the column, but looks like a ranking. "
            "If it is one, add a line of column names above it, or give `header=False`.",
            "header-looks-like-ranking",
            severity="warning",
            columns=[name],
        )
    ]


def check_choices_have_names(frame: pl.DataFrame) -> None:
    """Refuse columns of choices whose names are labels that occur in them.

    Such a header is a ballot. It cannot be put back, since reading skips the rows that repeat it.
    """
    texts = [column for column in frame if column.dtype == pl.String]
    names = [column.name for column in texts]
    held = {column.name: set(column.filter(column.is_in(names))) for column in texts}
    chosen = set().union(*held.values())
    repeated = chosen & set().union(*(held[name] for name in chosen))
    if len(repeated) > 1:
        labels = [name for name in names if name in repeated]
        raise InputError(
            f"The header looks like a ranking: {listed(labels)} "
            "are also labels in the rows. Add a line of column names above it, such as "
            "'first,second,third', or give `header=False`."
        )


def _is_headed_by_order(column: pl.Series) -> bool:
    if column.dtype != pl.String or len(named := _labels_of(column.name)) < 2:
        return False
    orders = without_arrows(column)
    return share_of_orders(orders) > 0 and mentions_in(orders).is_in(list(named)).any()


def _labels_of(name: str) -> set[str]:
    return set(mentions_in(without_arrows(pl.Series([name]))))
