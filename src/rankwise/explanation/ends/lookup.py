"""Find the row that has some id, which may recur in other groups."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from rankwise.core.errors import InputError
from rankwise.core.wording import listed
from rankwise.explanation.ends.cut import Cut, Lookup
from rankwise.explanation.ends.ids import (
    as_id,
    has_id,
    in_group,
    is_row_number,
    most_alike,
    suggestions,
)
from rankwise.explanation.ends.sizes import BOTTOM, TOP
from rankwise.explanation.inputs.ranking import count_ahead


class RepeatedIdError(InputError):
    """Several rows have the id. Each is in one of the `groups`, if the table has any."""

    def __init__(self, fact: str, groups: Sequence[Any] = (), advice: str = "") -> None:
        self.groups = list(dict.fromkeys(groups))
        if len(self.groups) > 1:
            fact += f", in the groups {listed(list(map(str, self.groups)))}"
            advice = "Say which group you mean, with `why(group=...)`."
        super().__init__(f"{fact}. {advice}" if advice else fact)


def find_rows(
    find: Callable[[Any, Any], Lookup], wanted: Sequence[Any], group: Any
) -> list[Lookup]:
    """`find` each row in the `group`. With none, ids that recur mean the one group that has all."""
    found, repeated = [], []
    for one in wanted:
        try:
            found.append(find(one, group))
        except RepeatedIdError as error:
            repeated.append(error)
    if not repeated:
        return found
    places = [error.groups for error in repeated] + [[row.group] for row in found if row.n_rows]
    shared = [one for one in places[0] if all(one in others for others in places)]
    if group is not None or len(shared) != 1 or shared[0] is None:
        raise repeated[0]
    return [find(one, shared[0]) for one in wanted]


def locate(cut: Cut, wanted: Any, group: Any = None) -> Lookup:
    """The one row with this id. With no `id`, the row of this number, or of this identifier.

    Of a table that was streamed, only a row of the ends is known without another scan. Without
    a `group`, its id may be in other groups too, so that is scanned for as well.
    """
    frame, names = cut.table.frame, cut.table.roles.id
    wanted, ids = as_id(wanted, len(names)), cut.ids(np.arange(frame.height))
    if (
        cut.identifier
        and frame[cut.identifier].dtype in (pl.String, pl.Enum)
        and not is_row_number(wanted)
    ):
        names, ids = (cut.identifier,), frame[cut.identifier]
    found = _among_held(cut, ids, wanted, group)
    may_recur = bool(names) and cut.table.groups is not None and group is None
    if cut.streamed and (may_recur or (found.n_rows < 2 and found.side not in (TOP, BOTTOM))):
        found = cut.streamed.look_up(names, wanted, group)
    elif not found.n_rows and names:
        found = replace(found, alike=suggestions(most_alike(ids, wanted), wanted))
    if found.record is not None:
        if cut.identifier and not names:
            return replace(found, identifier=f"{cut.identifier} {found.cells[cut.identifier][0]}")
        return found

    name = ids.name
    if group is not None and not found.n_rows:
        raise InputError(
            f"There is no row {wanted!r} whose {cut.table.roles.group!r} is {group!r}."
        )
    if not names:
        raise InputError(
            f"There is no row {wanted!r}. Rows are numbered from 0 to {cut.n_rows - 1:,}, unless "
            "`id` names a column."
        )
    if found.n_rows:
        fact = f"{found.n_rows:,} rows have {wanted!r} in {name!r}"
        raise RepeatedIdError(fact, found.groups, "Give `id` a unique column.")
    if found.alike:
        options = " or ".join(map(repr, found.alike))
        raise InputError(f"No row has {wanted!r} in {name!r}. Did you mean {options}?")
    raise InputError(f"No row has {wanted!r} in {name!r}, whose first value is {ids[0]!r}.")


def _among_held(cut: Cut, ids: pl.Series, wanted: Any, group: Any) -> Lookup:
    table, ends, groups = cut.table, cut.ends, cut.table.groups
    rows = (has_id(ids, wanted) & in_group(groups, group)).arg_true()
    if len(rows) != 1:
        return Lookup(len(rows), groups=() if groups is None else tuple(groups.gather(rows)))
    row, values, kind = rows[0], table.ranking.values, table.ranking.kind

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
