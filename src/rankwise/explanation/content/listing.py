"""The rows of the ends as lists to act on, and finding one row by its id."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from rankwise.core.arrays import Integers, Rows
from rankwise.core.errors import InputError
from rankwise.explanation.content.parts import Content
from rankwise.explanation.ends.cut import Cut, Lookup
from rankwise.explanation.ends.ids import as_id, has_id, is_row_number, most_alike, suggestions
from rankwise.explanation.ends.sizes import BOTTOM, TOP
from rankwise.explanation.inputs.ranking import count_ahead
from rankwise.rules.measures import END_NAMES
from rankwise.rules.rule import Rule

FIRST_COLUMNS = ["id", "position", "score", "reason"]  # With no `id`, the first has another name.
MAX_SAVED_ROWS = 100_000  # A larger end is saved without its rows.


def list_ends(cut: Cut) -> pl.DataFrame:
    """The rows of both ends, with only their ids, scores and groups."""
    table, ends = cut.table, [cut.listed(end) for end in (0, 1)]
    rows = np.concatenate(ends)
    named = [cut.identifiers(rows)] if cut.identifier else []
    # Under the heading `id`, a row's number would be taken for such an identifier.
    key = "row" if any(one.dtype.is_integer() or one.name == "id" for one in named) else "id"
    listing = {
        key: cut.ids(rows),
        "score": table.ranking.values.gather(rows),
        "end": pl.Series(END_NAMES).gather(np.repeat([0, 1], list(map(len, ends)))),
    }
    if table.groups is not None:
        listing["group"] = table.groups.gather(rows)
    descending = {"end": True, "group": False, "score": table.ranking.kind == "score", key: False}
    keys = [name for name in descending if name in listing]
    frame = pl.DataFrame(listing).hstack(named)
    return frame.sort(keys, descending=[descending[name] for name in keys])


def list_rows(cut: Cut, content: Content, end: int, most: int | None = None) -> pl.DataFrame:
    """The first `most` rows of an end: group by group, best first, and tied rows in table order."""
    table, rows = cut.table, cut.listed(end)
    groups = cut.group_numbers(rows)
    positions = _positions(cut, groups, rows, end)
    numbers = cut.streamed.numbers.gather(rows).to_numpy() if cut.streamed else rows
    order = np.lexsort([numbers, positions, groups])[:most]
    rows, own = rows[order], (content.top, content.bottom)[end].summary
    names = listed_columns(content, end)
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


def listed_columns(content: Content, end: int) -> list[str]:
    return _named_columns((content.top, content.bottom)[end].summary + content.summary)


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


def locate(cut: Cut, wanted: Any) -> Lookup:
    """The one row with this id. With no `id`, the row of this number, or of this identifier.

    Of a table that was streamed, only a row of the ends is known without another scan.
    """
    frame, names = cut.table.frame, cut.table.roles.id
    wanted, ids = as_id(wanted, len(names)), cut.ids(np.arange(frame.height))
    if (
        cut.identifier
        and frame[cut.identifier].dtype in (pl.String, pl.Enum)
        and not is_row_number(wanted)
    ):
        names, ids = (cut.identifier,), frame[cut.identifier]
    found = _among_held(cut, ids, wanted)
    if cut.streamed and found.n_rows < 2 and found.side not in (TOP, BOTTOM):
        found = cut.streamed.look_up(names, wanted)
    elif not found.n_rows and names:
        found = replace(found, alike=suggestions(most_alike(ids, wanted), wanted))
    if found.record is not None:
        if cut.identifier and not names:
            return replace(found, identifier=f"{cut.identifier} {found.cells[cut.identifier][0]}")
        return found

    name = ids.name
    if not names:
        raise InputError(
            f"There is no row {wanted!r}. Rows are numbered from 0 to {cut.n_rows - 1:,}, unless "
            "`id` names a column."
        )
    if found.n_rows:
        raise InputError(
            f"{found.n_rows:,} rows have {wanted!r} in {name!r}. Give `id` a unique column."
        )
    if found.alike:
        options = " or ".join(map(repr, found.alike))
        raise InputError(f"No row has {wanted!r} in {name!r}. Did you mean {options}?")
    raise InputError(f"No row has {wanted!r} in {name!r}, whose first value is {ids[0]!r}.")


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
    names = listed_columns(content, end)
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


def _named_columns(rules: tuple[Rule, ...]) -> list[str]:
    """The columns that the rules read, in the order that they first appear."""
    names = (name for rule in rules for one in rule.conditions for name in one.columns)
    return list(dict.fromkeys(names))


def _positions(cut: Cut, groups: Integers, rows: Rows, end: int) -> Integers:
    """From 1, within each group. Tied rows share the first of their positions."""
    ranking = cut.table.ranking
    own = pl.DataFrame({"value": ranking.values.gather(rows), "group": groups})
    rank = pl.col("value").rank("min", descending=ranking.kind == "score").over("group")
    within: Integers = own.select(rank).to_series().cast(pl.Int64).to_numpy()
    return within + end * cut.ends.above_bottom[groups]


def _among_held(cut: Cut, ids: pl.Series, wanted: Any) -> Lookup:
    rows = has_id(ids, wanted).arg_true()
    if len(rows) != 1:
        return Lookup(len(rows))
    table, ends = cut.table, cut.ends
    row, values, groups, kind = rows[0], table.ranking.values, table.groups, table.ranking.kind

    def peers(among: Any) -> pl.Series:
        some: pl.Series = values[among]
        return (
            some if groups is None else some.filter(groups[among].eq_missing(groups.gather([row])))
        )

    own, everyone = values[row], peers(slice(None))
    position = None if own is None else count_ahead(everyone, own, kind) + 1
    out_of = everyone.count()
    side = next((k for k, end in enumerate((ends.top, ends.bottom)) if row in end), None)
    if cut.streamed and side is not None:  # Most middle rows are not held, so they are counted.
        [k] = cut.group_numbers(np.array([row]))
        out_of = int(ends.between[k] + ends.by_group[:, k].sum())
        if side == BOTTOM:
            position = int(ends.above_bottom[k]) + count_ahead(peers(ends.bottom), own, kind) + 1
    group = None if groups is None else groups[row]
    return Lookup(1, table.frame[row], ids[row], position, out_of, side, own, group)
