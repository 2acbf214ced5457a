"""Ballots with no header, whose first line was taken for the names of the columns."""

import polars as pl

from rankwise.core.errors import InputError
from rankwise.core.wording import listed
from rankwise.reading.layout.names import matches
from rankwise.reading.rankings.headerless import can_restore, unheaded
from rankwise.reading.rankings.options import RankingOptions
from rankwise.reading.rankings.orders import mentions_in, share_of_orders, without_arrows
from rankwise.reading.table import Table


def with_first_ballot(table: Table, request: RankingOptions) -> Table:
    """The table with its header as a row, if that holds an order of the labels below it.

    A header stays one if the file or the options say by name where the rankings are.
    """
    frame = table.frame
    is_named = request.ranking is not None and matches(request.ranking, frame.columns)
    if is_named or table.labels or request.labels or request.choices or request.long:
        return table
    name = next((column.name for column in frame if _is_headed_by_order(column)), None)
    if name is None:
        return table
    if not can_restore(table):
        raise InputError(
            f"The header holds the order {name!r:.60}, so it is data. "
            "Add a line of column names above it."
        )
    return unheaded(table, f"the order {name!r:.60}")


def order_header_notes(name: str, labels: list[str]) -> list[str]:
    """A note, if the name that a column of orders keeps could be a ballot, as a lone label can."""
    named = _labels_of(name)
    if len(named) < 2 and named.isdisjoint(labels):
        return []
    return [
        f"{name!r:.60} is taken for the name of the column, but looks like a ranking. "
        "If it is one, add a line of column names above it."
    ]


def check_choices_have_names(frame: pl.DataFrame) -> None:
    """Refuse columns that are called by the labels in them.

    Such a header cannot be put back, since reading skips the rows that repeat it.
    """
    texts = [column for column in frame if column.dtype == pl.String]
    names = [column.name for column in texts]
    held = {column.name: set(column.filter(column.is_in(names))) for column in texts}
    chosen = set().union(*held.values())
    own = chosen & set().union(*(held[name] for name in chosen))
    if len(own) > 1:
        raise InputError(
            f"The header looks like a ranking: {listed([name for name in names if name in own])} "
            "are also labels in the rows. Add a line of column names above it, such as "
            "'first,second,third'."
        )


def _is_headed_by_order(column: pl.Series) -> bool:
    if column.dtype != pl.String or len(named := _labels_of(column.name)) < 2:
        return False
    orders = without_arrows(column)
    return share_of_orders(orders) > 0 and mentions_in(orders).is_in(list(named)).any()


def _labels_of(name: str) -> set[str]:
    return set(mentions_in(without_arrows(pl.Series([name]))))
