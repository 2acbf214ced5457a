"""Find a row by its id, with its place in the ranking."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from rankwise.core.errors import InputError
from rankwise.explanation.ends.ids import as_id, has_id, is_row_number, most_alike, suggestions
from rankwise.explanation.ends.rows import Cut, Lookup, group_codes
from rankwise.explanation.ends.sizes import BOTTOM, TOP
from rankwise.explanation.inputs.ranking import count_ahead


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
        k = 0
        if groups is not None:
            codes = group_codes(groups)
            k = int(np.searchsorted(np.unique(codes[ends.top]), codes[row]))
        out_of = int(ends.between[k] + ends.by_group[:, k].sum())
        if side == BOTTOM:
            above = int(ends.by_group[TOP, k] + ends.gap[k])
            position = above + count_ahead(peers(ends.bottom), own, kind) + 1
    group = None if groups is None else groups[row]
    return Lookup(1, table.frame[row], ids[row], position, out_of, side, own, group)
