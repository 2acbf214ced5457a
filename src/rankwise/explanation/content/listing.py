"""The rows of the ends as lists to act on, and finding one row by its id."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
import polars as pl

from rankwise.core.arrays import Floats, Rows
from rankwise.core.errors import InputError
from rankwise.core.notes import Note
from rankwise.core.options import is_number
from rankwise.core.wording import counted
from rankwise.explanation.content.parts import Content
from rankwise.explanation.ends.calibration import calibrate
from rankwise.explanation.ends.curve import Orders, turns
from rankwise.explanation.ends.cut import Cut, Lookup, group_codes
from rankwise.explanation.ends.ids import (
    as_id,
    has_id,
    in_group,
    is_row_number,
)
from rankwise.explanation.ends.lookup import RepeatedIdError
from rankwise.explanation.ends.sizes import BOTTOM
from rankwise.explanation.inputs.target import is_open
from rankwise.rules.measures import END_NAMES
from rankwise.rules.rule import Rule

FIRST_COLUMNS = ["id", "position", "score", "reason"]  # With no `id`, the first has another name.
_ADDED_COLUMNS = {"group", "row", "probability", "fragile", "driver_1", "driver_2", "driver_3"}
MAX_SAVED_ROWS = 100_000  # A larger end is saved without its rows.


def added_columns(content: Content) -> set[str]:
    """The names of our own columns that may follow the table's in a list."""
    has_points = content.scorecard_cut and content.drivers  # Older files have no drivers.
    return _ADDED_COLUMNS | ({"points"} if has_points else set())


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


def list_rows(
    cut: Cut,
    content: Content,
    end: int,
    n: int | None = None,
    open: bool = False,
    drivers: Callable[[Rows], pl.DataFrame] | None = None,
) -> pl.DataFrame:
    """The rows of an end, or `n` rows: group by group, best first, and tied rows in table order."""
    _check_request(content, n, open)
    table, own = cut.table, (content.top, content.bottom)[end].summary
    places = _places(cut, end, n, open)
    rows = places["row"].to_numpy()
    names = listed_columns(content, end)
    cells = pl.DataFrame([table.frame[name].gather(rows) for name in names])
    reasons = np.full(len(rows), len(own))
    for k in sorted(range(len(own)), key=lambda k: (own[k].is_fragile, k), reverse=True):
        reasons[own[k].select(cells)] = k
    ids = cut.ids(rows).alias("id" if table.roles.id else "row")
    first = cut.identifiers(rows) if cut.identifier else ids
    listing = {
        first.name: first,
        "position": places["position"],
        "score": table.ranking.values.gather(rows),
        "reason": pl.Series([*map(str, own), None], dtype=pl.String).gather(reasons),
    }
    last = {} if table.groups is None else {"group": table.groups.gather(rows)}
    numbered = {"row": ids} if cut.identifier else {}
    added = {}
    if (probabilities := _probabilities(cut, places["number"].to_numpy())) is not None:
        added["probability"] = pl.Series(probabilities)
    if "points" in added_columns(content):
        card = table.model._scorecard
        added["points"] = pl.Series(card.totals(table.frame.select(card.columns)[rows]))
    fragile = pl.Series([*(rule.is_fragile for rule in own), None], dtype=pl.Boolean)
    added["fragile"] = fragile.gather(reasons)
    added |= drivers(rows).to_dict() if drivers else {}

    def unused(name: str) -> str:
        label = name
        while label in {*listing, *last, *added, "row"} or (label != name and label in names):
            label += " (column)"
        return label

    for name in names:
        listing[unused(name)] = cells[name]
    if (target := table.roles.target) is not None and target not in names:
        label = unused(target + " (column)" * (target in added_columns(content)))
        last[label] = table.frame[target].gather(rows)
    if first.name in added:  # An identifier that has the name of one of our columns.
        listing = {unused(name) if name == first.name else name: c for name, c in listing.items()}
    return pl.DataFrame(listing | added | last | numbered)


def from_saved(
    listing: pl.DataFrame | None,
    content: Content,
    end: int,
    n: int | None = None,
    open: bool = False,
) -> pl.DataFrame:
    """As `list_rows`, from the rows that a file holds."""
    _check_request(content, n, open)
    own = (content.top, content.bottom)[end]
    if listing is None:
        raise not_saved(own.name, own.size)
    if n is None and not open:
        return listing
    added = listing.columns[len(FIRST_COLUMNS) + len(listed_columns(content, end)) :]
    groups = group_codes(listing["group"]) if "group" in added else np.zeros(len(listing), int)
    places = in_end = listing.select("position", group=pl.Series(groups)).with_row_index("number")
    if open:
        [target] = set(added) - added_columns(content)
        places = places.filter(is_open(listing[target]))
    if n is not None and len(places) < n and len(listing):
        raise _too_few("A loaded explanation", own.name, len(places), open)
    return listing[_first(places, in_end, end, n)["number"]]


def open_rows_note(cut: Cut) -> list[Note]:
    """Say so if the top lists rows whose outcome is settled, while other rows are open."""
    target, outcome, top = cut.table.target, cut.outcome, cut.listed(0)
    if target is None or outcome is None:
        return []
    n_open = outcome.curve[-1].n_rows - outcome.curve[-1].n_known
    n_known = int(np.isfinite(target.values[top]).sum())
    if not n_open or not n_known:
        return []
    text = (
        f"{target.name!r} is already known for {n_known:,} of the top's "
        f"{counted(len(top), 'row')}. To list only rows where it is empty, of which the table has "
        f"{n_open:,}, give `open=True`, and how many as `n`."
    )
    return [Note(text, "list-holds-known-outcomes", columns=[target.name])]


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


def find_listed(
    listings: Sequence[pl.DataFrame | None], content: Content, wanted: Any, group: Any = None
) -> Lookup:
    """The row with this id, among those that a saved file lists."""
    found = [
        (end, row)
        for end, listing in enumerate(listings)
        if listing is not None
        for row in listing.filter(
            _is_wanted(listing, content, wanted) & in_group(_groups(listing), group)
        ).iter_slices(1)
    ]
    if not found:
        raise InputError(
            "A loaded explanation holds no rows but those of its ends, if they were saved, and "
            f"{wanted!r} is not among them. Give `why` a record, as a dict."
        )
    if len(found) > 1:
        groups = [one for _, row in found if (some := _groups(row)) is not None for one in some]
        raise RepeatedIdError(
            f"{len(found):,} rows have the id {wanted!r}", groups, "Give `why` a record."
        )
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


def _groups(listing: pl.DataFrame) -> pl.Series | None:
    return listing["group"] if "group" in listing.columns else None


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


def _check_request(content: Content, n: Any, open: Any) -> None:
    if n is not None and (not is_number(n, Integral) or n < 0):
        raise InputError(f"`n` takes a whole number of rows, not {n!r}.")
    if not isinstance(open, bool | np.bool_):
        raise InputError(f"`open` takes True or False, not {open!r}.")
    if not open:
        return
    if (outcome := content.outcome) is None:
        raise InputError("`open` lists the rows whose outcome is empty. Name it with `target`.")
    if not outcome.curve:
        raise InputError("This file is too old to tell the open rows. Explain the table again.")
    if outcome.curve[-1].n_known == outcome.curve[-1].n_rows:
        raise InputError(
            f"No row is open: every ranked row has a value of {outcome.target!r}. Leave out "
            "`open`, or add the rows to act on to the table, with that column empty."
        )


def _places(cut: Cut, end: int, n: int | None, open: bool) -> pl.DataFrame:
    """The rows to list, in order: each one's row, number in the whole table, group and position."""
    table, own = cut.table, cut.listed(end)
    values, target = table.ranking.values, table.target
    wanted = np.isnan(target.values) if open and target else np.ones(len(values), bool)
    n_held = int(wanted[own].sum())
    if n is None or n <= n_held or not len(own):
        rows, groups = own, cut.group_numbers(own)
        ahead = end * cut.ends.above_bottom[groups]
    elif cut.streamed:
        raise _too_few("A table that was streamed", END_NAMES[end], n_held, open)
    else:
        rows, ahead = values.is_not_null().arg_true().to_numpy(), np.array(0)
        groups = 0 * rows if table.groups is None else group_codes(table.groups)[rows]
    numbers = cut.streamed.numbers.gather(rows) if cut.streamed else rows
    places = pl.DataFrame({"row": rows, "number": numbers, "group": groups})
    places = places.with_columns(pl.col("row").cast(pl.Int64), value=values.gather(rows))
    rank = pl.col("value").rank("min", descending=table.ranking.kind == "score").over("group")
    places = places.with_columns(position=places.select(rank).to_series().to_numpy() + ahead)
    in_end = places.filter(np.isin(rows, own))
    return _first(places.filter(wanted[rows]), in_end, end, n)


def _first(places: pl.DataFrame, in_end: pl.DataFrame, end: int, n: int | None) -> pl.DataFrame:
    """The `n` outermost rows, to which each group gives in proportion to its rows `in_end`."""
    if n is not None:
        position = pl.col("position")
        ends = in_end.group_by("group").agg(size=pl.len(), last=position.max())
        places = places.join(ends, on="group", how="left")
        if end == BOTTOM:  # It grows upwards from its last row, which for a band is not the last.
            places = places.filter((position <= pl.col("last")).fill_null(True))
            position = pl.col("last").fill_null(position.max().over("group")) + 1 - position
        depth, size = places.select(depth=position, size=pl.col("size").fill_null(0))
        turn = pl.Series(turns(depth.to_numpy(), size.to_numpy()))
        places = places.with_columns(turn=turn, depth=depth)
        places = places.sort("turn", "depth", "group", "number").head(n)
    return places.sort("group", "position", "number")


def _too_few(source: str, end: str, n_held: int, open: bool) -> InputError:
    return InputError(
        f"{source} keeps only the rows of its ends, and the {end} has "
        f"{counted(n_held, 'open row' if open else 'row')}. Give a smaller `n`, or explain the "
        f"table again with a larger `{end}`."
    )


def _probabilities(cut: Cut, numbers: Rows) -> Floats | None:
    table = cut.table
    if cut.streamed:
        calibration = cut.streamed.calibration
    elif table.target is not None:
        groups = None if table.groups is None else pl.Series(group_codes(table.groups))
        orders = Orders.of(table.ranking.merit(), cut.ends.top, groups)
        calibration = calibrate(table.target, orders, np.sort(numbers))
    else:
        return None
    return calibration.probabilities(numbers) if calibration else None
