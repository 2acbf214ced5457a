"""Why one row stands where it does, by the summary."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import polars as pl

from rankwise.core.errors import InputError
from rankwise.explanation.ends.rows import Cut, Lookup, group_codes, has_id
from rankwise.explanation.ends.sizes import BOTTOM, TOP
from rankwise.explanation.inputs.ranking import count_ahead
from rankwise.report.safety import printable
from rankwise.rules.matching import column_named
from rankwise.rules.rule import END_NAMES, Rule
from rankwise.rules.stored import Stored


@dataclass(frozen=True)
class Place:
    id: Any
    position: int | None  # From 1, within its group. Tied rows share the first. None if unranked.
    out_of: int
    end: str | None  # "top", "bottom", or None for the middle.


@dataclass(frozen=True)
class Miss:
    """A summary rule that a row would meet, but for one condition."""

    end: str
    rule: str
    condition: str
    column: str
    value: Any


@dataclass(frozen=True)
class Why:
    place: Place | None  # None for a record that was not in the table.
    met: list[dict[str, Any]]  # The rules, as in `Explanation.to_dict`.
    missed: list[Miss]

    def to_dict(self) -> dict[str, Any]:
        """As plain data. A date, or a number that JSON lacks, becomes text."""
        return json.loads(json.dumps(asdict(self), default=str), parse_constant=str)  # type: ignore[no-any-return]

    def __str__(self) -> str:
        lines = []
        if place := self.place:
            where = f"in the {place.end}" if place.end else "between the ends"
            stands = f"is number {place.position or 0:,} of {place.out_of:,}, {where}"
            lines.append(f"Row {place.id} {stands if place.position else 'is not ranked'}.")
        lines += [f"It meets a rule for the {rule['end']}: {rule['rule']}" for rule in self.met]
        if not self.met:
            lines.append("It meets no rule of the summary.")
        for miss in self.missed:
            value = "missing" if miss.value is None else miss.value
            lines.append(f"It just misses a rule for the {miss.end}: {miss.rule}")
            lines.append(f"  That needs {miss.condition}, and its {miss.column} is {value}.")
        return "\n".join(map(printable, lines))


def account_for(
    record: pl.DataFrame, place: Place | None, summary: Sequence[Rule], stored: Stored
) -> Why:
    """A row of one end is not told how it misses the other."""
    met, missed = [], []
    for rule in summary:
        failed = [one for one in rule.conditions if not one.select(record)[0]]
        end = END_NAMES[rule.end]
        if not failed:
            met.append(rule.to_dict(stored))
        elif len(failed) == 1 and (place is None or place.end in (None, end)):
            value = column_named(failed[0].column, record).item()
            known = value if value == value else None
            missed.append(Miss(end, str(rule), str(failed[0]), failed[0].column, known))
    return Why(place, met, missed)


def as_record(row: Any) -> pl.DataFrame:
    """A dict or a pandas Series as one row, with each kind of gap as null."""

    def plain(value: Any) -> Any:
        if type(value).__name__ in ("NAType", "NaTType"):
            return None
        return value.item() if isinstance(value, np.number | np.bool_) else value

    return pl.DataFrame({str(name): [plain(value)] for name, value in row.items()})


def locate(cut: Cut, wanted: Any) -> tuple[pl.DataFrame, Place]:
    """The row with this id, and its place. With no id column, the row of this number.

    Of a table that was streamed, only a row of the ends is known without another scan.
    """
    ids = cut.ids(np.arange(cut.table.frame.height))
    found = _among_held(cut, ids, wanted)
    if cut.streamed and found.n_rows < 2 and found.side not in (TOP, BOTTOM):
        found = cut.streamed.look_up(wanted)
    if found.record is not None:
        end = END_NAMES[found.side] if found.side in (TOP, BOTTOM) else None
        return found.record, Place(found.id, found.position, found.out_of, end)

    name = cut.table.roles.id
    if name is None:
        raise InputError(
            f"There is no row {wanted!r}. Rows are numbered from 0 to {cut.n_rows - 1:,}, unless "
            "`id` names a column."
        )
    if found.n_rows:
        raise InputError(
            f"{found.n_rows:,} rows have {wanted!r} in {name!r}. Give `id` a unique column."
        )
    raise InputError(f"No row has {wanted!r} in {name!r}, whose first value is {ids[0]!r}.")


def _among_held(cut: Cut, ids: pl.Series, wanted: Any) -> Lookup:
    rows = has_id(ids, wanted).arg_true()
    if len(rows) != 1:
        return Lookup(len(rows))
    table, ends = cut.table, cut.ends
    row, values, groups = rows[0], table.ranking.values, table.groups
    peers = values if groups is None else values.filter(groups.eq_missing(groups.gather([row])))
    own, position, out_of = values[row], None, peers.count()
    if own is not None:
        position = count_ahead(peers, own, table.ranking.kind) + 1
    side = next((k for k, end in enumerate((ends.top, ends.bottom)) if row in end), None)
    if cut.streamed and position and side is not None:  # Count the middle rows that are not held.
        group = 0 if groups is None else np.unique_inverse(group_codes(groups)).inverse_indices[row]
        n_absent = int(ends.between[group] + ends.by_group[:, group].sum()) - out_of
        position, out_of = position + side * n_absent, out_of + n_absent
    return Lookup(1, table.frame[row], ids[row], position, out_of, side)
