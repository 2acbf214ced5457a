"""The rows of an end as a list to act on, and that list in a saved file."""

import io
from collections.abc import Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
import polars as pl
import polars.selectors as cs
from numpy.typing import NDArray

from rankwise.core.arrays import Integers, Rows
from rankwise.core.errors import InputError
from rankwise.explanation.content.describe import Content
from rankwise.explanation.ends.ids import as_id, has_id, is_row_number
from rankwise.explanation.ends.rows import Cut, Lookup, group_codes
from rankwise.rules.rule import Rule

FIRST_COLUMNS = ["id", "position", "score", "reason"]  # With no `id`, the first has another name.
MAX_SAVED_ROWS = 100_000  # A larger end is saved without its rows.


def check_rows(rows: Any, default: int, option: str = "rows") -> int:
    """The number of rows that a report may list. True stands for the default."""
    if not isinstance(rows, Integral) or rows < 0:
        raise InputError(f"`{option}={rows!r}` is out of range: give a whole number from 0.")
    return default if rows is True else min(int(rows), 2**31)


def list_rows(cut: Cut, content: Content, end: int, most: int | None = None) -> pl.DataFrame:
    """The first `most` rows of an end: group by group, best first, and tied rows in table order."""
    table, rows = cut.table, cut.listed(end)
    n_rows = table.frame.height
    groups = np.zeros(n_rows, np.int64) if table.groups is None else group_codes(table.groups)
    positions = _positions(cut, groups, rows, end)
    numbers = cut.streamed.numbers.gather(rows).to_numpy() if cut.streamed else rows
    order = np.lexsort([numbers, positions, groups[rows]])[:most]
    rows, own = rows[order], (content.top, content.bottom)[end].summary
    names = _listed_columns(content, end)
    cells = pl.DataFrame([table.frame[name].gather(rows) for name in names])
    reasons = np.full(len(rows), len(own))
    for k in reversed(range(len(own))):
        reasons[own[k].select(cells)] = k
    ids = cut.ids(rows).alias("id" if table.roles.id else "row")
    first = cut.identifiers(rows) if cut.identifier else ids
    listing = {
        first.name: first,
        "position": pl.Series(positions[order]),
        "score": table.ranking.values.gather(rows),
        "reason": pl.Series([*map(str, own), None], dtype=pl.String).gather(reasons),
    }
    last = {} if table.groups is None else {"group": table.groups.gather(rows)}
    numbered = {"row": ids} if cut.identifier else {}

    def unused(name: str) -> str:
        label = name
        while label in {*listing, *last, "row"} or (label != name and label in names):
            label += " (column)"
        return label

    for name in names:
        listing[unused(name)] = cells[name]
    if (target := table.roles.target) is not None and target not in names:
        label = unused(target + " (column)" * (target in ("group", "row")))  # Those are ours.
        last[label] = table.frame[target].gather(rows)
    return pl.DataFrame(listing | last | numbered)


def find_listed(listings: Sequence[pl.DataFrame | None], content: Content, wanted: Any) -> Lookup:
    """The row with this id, among those that a saved file lists."""
    found = [
        (end, row)
        for end, listing in enumerate(listings)
        if listing is not None
        for row in listing.filter(_is_wanted(listing, content, wanted)).iter_slices(1)
    ]
    if not found:
        raise InputError(
            "A loaded explanation holds no rows but those of its ends, if they were saved, and "
            f"{wanted!r} is not among them. Give `why` a record, as a dict."
        )
    if len(found) > 1:
        raise InputError(f"{len(found):,} rows have the id {wanted!r}. Give `why` a record.")
    (end, row), start = found[0], len(FIRST_COLUMNS)
    names = _listed_columns(content, end)
    cells = pl.DataFrame([row.to_series(start + k).alias(name) for k, name in enumerate(names)])
    id, position, score = row.row(0)[:3]
    own = Lookup(1, cells, id, position, content.n_rows, end, score)
    if _by_number(row, content, wanted):
        own = replace(own, id=row["row"].item(), identifier=f"{row.columns[0]} {id}")
    if "group" in row.columns[start + len(names) :]:  # The file does not hold the groups' sizes.
        return replace(own, out_of=None, group=row["group"].item())
    return own


def _is_wanted(listing: pl.DataFrame, content: Content, wanted: Any) -> pl.Series:
    if _by_number(listing, content, wanted):
        return has_id(listing["row"], wanted)
    ids = listing.to_series()
    is_exact = has_id(ids, wanted)  # The file does not say how many columns made an id.
    return is_exact if is_exact.any() else has_id(ids, as_id(wanted, 2))


def _by_number(listing: pl.DataFrame, content: Content, wanted: Any) -> bool:
    """Whether the list begins with an identifier that we detected, and a number is asked for."""
    added = listing.columns[len(FIRST_COLUMNS) + len(_named_columns(content.summary)) :]
    return "row" in added and is_row_number(wanted)


def _listed_columns(content: Content, end: int) -> list[str]:
    return _named_columns((content.top, content.bottom)[end].summary + content.summary)


def _named_columns(rules: tuple[Rule, ...]) -> list[str]:
    """The columns that the rules read, in the order that they first appear."""
    names = (name for rule in rules for one in rule.conditions for name in one.columns)
    return list(dict.fromkeys(names))


def _positions(cut: Cut, groups: Integers, rows: Rows, end: int) -> Integers:
    """From 1, within each group. Tied rows share the first of their positions."""
    ranking, ends = cut.table.ranking, cut.ends
    own = pl.DataFrame({"value": ranking.values.gather(rows), "group": groups[rows]})
    rank = pl.col("value").rank("min", descending=ranking.kind == "score").over("group")
    within: Integers = own.select(rank).to_series().cast(pl.Int64).to_numpy()
    above = ends.by_group[0] + ends.gap  # The rows above the bottom, in each group that has ends.
    offsets: Integers = end * above[np.searchsorted(np.unique(groups[ends.top]), groups[rows])]
    return within + offsets


def not_saved(end: str, n_rows: int) -> InputError:
    """Why a loaded explanation cannot list an end."""
    if n_rows > MAX_SAVED_ROWS:
        return InputError(
            f"The {end} has {n_rows:,} rows, and a saved file keeps those of an end only up to "
            f"{MAX_SAVED_ROWS:,}. Explain the table again, and write to_frame() to its own file."
        )
    return InputError(
        "This file holds no rows. To list them, explain the table again, and save it with "
        "`rows=True`."
    )


def listing_to_state(listing: pl.DataFrame) -> NDArray[np.uint8]:
    """The bytes of a Parquet file, which keeps the type of each column."""
    for column in listing.select(cs.object()):  # Such as UUIDs as ids, which Parquet cannot hold.
        texts = [None if value is None else str(value) for value in column]
        listing = listing.with_columns(pl.Series(column.name, texts, pl.String))
    buffer = io.BytesIO()
    listing.write_parquet(buffer)
    return np.frombuffer(buffer.getvalue(), np.uint8)


def listing_from_state(state: Any, content: Content, end: int) -> pl.DataFrame:
    try:
        listing = pl.read_parquet(state.tobytes())
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise ValueError("its rows cannot be read") from error
    width = len(FIRST_COLUMNS) + len(_listed_columns(content, end))
    if (
        listing.height not in (0, (content.top, content.bottom)[end].size)
        or listing.columns[1:4] != FIRST_COLUMNS[1:]
        or listing.width < width
        or len(set(listing.columns[width:]) - {"group", "row"}) > 1  # That one is the target.
    ):
        raise ValueError("its rows do not match its ends")
    return listing
