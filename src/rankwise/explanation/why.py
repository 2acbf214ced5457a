"""Why one row stands where it does, or above another, by the summary and by the drivers."""

import json
import math
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field, replace
from datetime import date
from typing import Any

import numpy as np
import polars as pl

from rankwise.core.errors import InputError
from rankwise.core.wording import counted, listed
from rankwise.explanation.content.parts import Content, rule_data
from rankwise.explanation.drivers.model import LOW_CORRELATION, N_DRIVERS, Drivers, phrases, shown
from rankwise.explanation.ends.cut import Cut, Lookup
from rankwise.explanation.ends.sizes import BOTTOM, TOP
from rankwise.reading.layout.names import matches
from rankwise.report.terminal import wrapped_at_clauses
from rankwise.rules.conditions import Condition, Interval, Missing
from rankwise.rules.matching import widened
from rankwise.rules.measures import END_NAMES
from rankwise.rules.rule import Rule
from rankwise.rules.scales import Scale

# Distances are in spreads of the column (see `Scale`). A change of category counts as two, which
# is how far apart the values of an evenly split yes-or-no column are.
NEAR = 0.2
OTHER_CATEGORY = 2.0
# In a column that spreads widely, a reader still calls a miss small only within these.
NEAR_SHARE, NEAR_DAYS = 0.1, 31

_LEAST_SHOWN = 0.005  # A smaller contribution would be printed as 0.00.
_DRIVERS_SCHEMA = {"column": pl.String, "value": pl.String, "contribution": pl.Float64}


@dataclass(frozen=True)
class Place:
    """Where a row stands in the ranking.

    Attributes:
        id: The row's id, or its number if there is no id column.
        position, out_of: Counted from 1, within its group. Tied rows share the first position, and
            an unranked row has None. After loading, `out_of` is None if there are groups.
        end: "top", "bottom", or None for the middle.
        identifier: Such as "UDI 5910", if the `id` is the row's number and a column names the rows.
    """

    id: Any
    position: int | None
    out_of: int | None
    end: str | None
    identifier: str | None = None

    def __str__(self) -> str:
        return f"row {self.id}" + (f" ({self.identifier})" if self.identifier else "")


@dataclass(frozen=True)
class Miss:
    """A condition of a summary rule that a row fails.

    Attributes:
        end, rule, condition, column: The end that the rule describes, and the texts of the others.
        subject: What the condition tests: the column, a part of it, or a pair of columns.
        value: The row's value of the subject. None if it is missing.
        by: What to add to a number, or the days to add to a date. Otherwise None.
        distance: That change in standard deviations of the subject, or 2 for another category.
        near: Whether the row only just misses the condition.
    """

    end: str
    rule: str
    condition: str
    column: str
    value: Any
    subject: str = ""
    by: float | None = None
    distance: float = OTHER_CATEGORY
    near: bool = False

    def __str__(self) -> str:
        text = f"That needs {self.condition}, and its {self.subject} is {self._shown_value()}"
        if not self.by or not math.isfinite(self.by):
            return f"{text}."
        amount, side = shown(abs(self.by)), int(self.by < 0)
        if isinstance(self.value, date):
            return f"{text}: {amount} day{'s' * (amount != '1')} too {('early', 'late')[side]}."
        return f"{text}: {amount} too {('low', 'high')[side]}."

    def _shown_value(self) -> str:
        """With enough digits to tell it from the threshold that it misses."""
        if not (isinstance(self.value, float) and self.by):
            return shown(self.value)
        return shown(self.value, _digits_apart(self.value, self.value + self.by))


@dataclass(frozen=True)
class Change:
    """The smallest change to a row that would meet a rule of the top.

    Attributes:
        rule: The rule that it would meet.
        steps: A `Miss` for each condition that the row now fails.
        distance: The sum of their distances.
    """

    rule: str
    steps: list[Miss]
    distance: float


@dataclass(frozen=True)
class Difference:
    """A summary rule that only one of two rows meets.

    Attributes:
        end, rule: The end that the rule describes, and its text.
        met_by: "row" or "other".
        failed: A `Miss` for each condition that the remaining row fails.
    """

    end: str
    rule: str
    met_by: str
    failed: list[Miss]


@dataclass(frozen=True)
class Part:
    """What one column contributes to a row's place, or to its lead over another row.

    Attributes:
        column, value, other: The row's cell, and that of the other row. None if it is missing.
        contribution: In standard deviations of the ranking's normal scores. Positive is upwards.
    """

    column: str
    value: Any
    contribution: float
    other: Any = None


@dataclass(frozen=True)
class Than:
    """A row compared with another. Each pair holds the row first.

    Attributes:
        other: The answer for the other row.
        order: The row is "above" or "below" it, or "tied". None for records, and across groups.
        scores: The pair of scores.
        differences: A `Difference` for each summary rule that only one of them meets.
        values: The pair of values, for each subject of the summary in which they differ.
    """

    other: "Why"
    order: str | None
    scores: tuple[Any, Any]
    differences: list[Difference]
    values: dict[str, tuple[Any, Any]]


@dataclass(frozen=True)
class Why:
    """What `Explanation.why` returns. Print it to read the answer as sentences.

    Attributes:
        place: The row's `Place`. None for a record that was not in the table.
        met: The summary rules that it meets, as in `Explanation.to_dict`.
        missed: A `Miss` for each rule that it would meet, but for one condition.
        change: The smallest `Change`. None if it is in the top, or meets a rule of the top.
        than: A `Than`, if it was compared with another row.
        labels: What the sentences call each end, such as "the rest" for the key "bottom".
        parts: A `Part` for each column that drives the ranking. `drivers` has them as a frame.
        not_given: The columns that drive the ranking and have no `Part`, as a record lacks them.
        correlation: That of the drivers with the ranking. None if a saved file has no drivers.
        fragile: The summary rules that another sample of rows would probably not give.
    """

    place: Place | None
    met: list[dict[str, Any]]
    missed: list[Miss]
    change: Change | None = None
    than: Than | None = None
    labels: dict[str, str] = field(default_factory=lambda: {e: f"the {e}" for e in END_NAMES})
    parts: list[Part] = field(default_factory=list)
    not_given: list[str] = field(default_factory=list)
    correlation: float | None = None
    fragile: list[str] = field(default_factory=list)

    @property
    def drivers(self) -> pl.DataFrame:
        """Each column's value, as text, and how much it lifts the row above the average one.

        That is the average of its group, unless it is a record or the explanation was loaded.
        With `than`, it is the column's part of the gap. The highest comes first, but the lowest
        for a row that is in the bottom, or below the other row.
        """
        if self.correlation is None:
            raise InputError("This file was saved without drivers. Explain the table again.")
        rows = [
            (part.column, None if part.value is None else shown(part.value), part.contribution)
            for part in self.parts
        ]
        return pl.DataFrame(rows, _DRIVERS_SCHEMA, orient="row")

    def to_dict(self) -> dict[str, Any]:
        """As plain data. A date, or a number that JSON lacks, becomes text."""
        return json.loads(json.dumps(asdict(self), default=str), parse_constant=str)  # type: ignore[no-any-return]

    def __str__(self) -> str:
        lines = self._against(self.than) if self.than else self._alone()
        return "\n".join(map(wrapped_at_clauses, lines))

    def _rule_for(self, end: str, rule: str) -> str:
        return f"a rule for {self.labels[end]}: {rule}" + " (fragile)" * (rule in self.fragile)

    def _strongest(self, sign: int) -> list[Part]:
        some = [part for part in self.parts if sign * part.contribution >= _LEAST_SHOWN]
        return sorted(some, key=lambda part: -sign * part.contribution)[:N_DRIVERS]

    def _driven(self, headings: tuple[str, str], text: Callable[[Part], str]) -> list[str]:
        """The `headings` are for what lifts the row, and for what lowers it."""
        lines = []
        for sign, heading in zip((1, -1), headings, strict=True):
            if some := self._strongest(sign):
                said = "; ".join(f"{text(part)} ({part.contribution:+.2f})" for part in some)
                lines.append(f"{heading}: {said}")
        if lines and self.not_given:
            lines.append(f"Not counted, as their values are not here: {listed(self.not_given)}.")
        if lines and self.correlation is not None and self.correlation < LOW_CORRELATION:
            lines.append(
                f"These explain little of the ranking (rank correlation {self.correlation:.2f})."
            )
        return lines

    def _standing(self) -> list[str]:
        if not (place := self.place):
            return []
        if not place.position:
            return [f"{_capital(str(place))} is not ranked."]
        top, bottom = self.labels.values()
        middle = "between the ends" if bottom == "the bottom" else f"in neither {top} nor {bottom}"
        where = f"in {self.labels[place.end]}" if place.end else middle
        out_of = "its group" if place.out_of is None else f"{place.out_of:,}"
        return [f"{_capital(str(place))} is number {place.position:,} of {out_of}, {where}."]

    def _alone(self) -> list[str]:
        change, lines = self.change, self._standing()
        lines += [f"It meets {self._rule_for(r['end'], r['rule'])}" for r in self.met]
        if not self.met:
            lines.append("It meets no rule of the summary.")
        near = [miss for miss in self.missed if miss.near]
        for miss in near:
            lines += [f"It just misses {self._rule_for(miss.end, miss.rule)}", f"  {miss}"]
            if change and change.steps == [miss]:
                lines[-1] += " No smaller change meets a rule."
        if change and not any(change.steps == [miss] for miss in near):
            lines.append(f"The smallest change to meet {self._rule_for('top', change.rule)}")
            lines += [f"  {step}" for step in change.steps]
        headings = "What lifts it most", "What lowers it most"
        return lines + self._driven(headings, lambda part: phrases(part.column, [part.value])[0])

    def _against(self, than: Than) -> list[str]:
        other = than.other
        names = {
            "row": f"row {self.place.id}" if self.place else "the first record",
            "other": f"row {other.place.id}" if other.place else "the second record",
        }
        if self.place and other.place and self.place.id == other.place.id:
            return [*self._standing(), "It is compared with itself."]
        first, second = names.values()
        lines = [*self._standing(), *other._standing()]
        if than.order == "tied":
            lines.append(f"They are tied, at {shown(than.scores[0])}.")
        elif than.order and self.place and other.place:
            gap = counted(abs((self.place.position or 0) - (other.place.position or 0)), "position")
            scores = _side_by_side(*than.scores)
            lines.append(f"{_capital(first)} is {gap} {than.order} {second} ({scores}).")
        elif self.place and other.place and self.place.position and other.place.position:
            lines.append("They are in different groups, so their positions cannot be compared.")
        for one in than.differences:
            meets, fails = (first, second) if one.met_by == "row" else (second, first)
            lines.append(f"Only {meets} meets {self._rule_for(one.end, one.rule)}")
            lines += [
                f"  {_capital(fails)} fails {miss.condition}: its {miss.subject} is "
                f"{miss._shown_value()}."
                for miss in one.failed
            ]
        lines += [
            f"Both meet {self._rule_for(rule['end'], rule['rule'])}"
            for rule in self.met
            if rule in other.met
        ]
        favoured = {(one.met_by == "row") == (one.end == "top") for one in than.differences}
        if not favoured:
            lines.append("No rule of the summary tells them apart.")
        elif than.order in ("above", "below") and (than.order == "above") not in favoured:
            lines.append("The summary favours the lower row, so it does not explain their order.")
        if than.values:
            lines.append(f"Where they differ in what the summary tests ({first}, then {second}):")
            lines += [f"  {name}: {_side_by_side(*pair)}" for name, pair in than.values.items()]
        lines += self._driven(
            (f"Most in favour of {first}", f"Most in favour of {second}"),
            lambda part: f"{part.column} is {_side_by_side(part.value, part.other)}",
        )
        lead = sum(part.contribution for part in self.parts)
        if than.order == ("below" if lead > 0 else "above") and lead and not self.not_given:
            lines.append("The drivers favour the lower row, so they do not explain their order.")
        return lines


def answer(
    rows: Sequence[Lookup], content: Content, drivers: Drivers | None, cut: Cut | None
) -> Why:
    """For one row, or for the first of two against the second. A loaded result has no `cut`."""
    why = contrast(rows[0], rows[1], content) if rows[1:] else account_for(rows[0], content)
    if drivers is None:
        return why
    absent = [n for n in drivers.columns if not all(matches(n, r.cells.columns) for r in rows)]
    known = replace(drivers, effects=tuple(e for e in drivers.effects if e.column not in absent))
    found = np.array([known.contributions(row.cells).sum(axis=0) for row in rows])
    if cut and cut.table.groups is not None and len(rows) == 1 and rows[0].n_rows:
        found -= known.group_means(cut, pl.Series([rows[0].group]))
    gaps = (found[0] - found[1:].sum(axis=0)).round(9) + 0.0
    parts = []
    for name, gap in zip(known.columns, gaps.tolist(), strict=True):
        value, *other = (_value(Missing(name), row) for row in rows)
        parts.append(Part(name, value, gap, *other))
    is_low = why.than.order == "below" if why.than else rows[0].side == BOTTOM
    parts.sort(key=lambda part: part.contribution, reverse=not is_low)
    return replace(why, parts=parts, not_given=absent, correlation=drivers.correlation)


def account_for(row: Lookup, content: Content) -> Why:
    """A row of one end is not told how it misses the other, except for the `change`."""
    place = None
    if row.n_rows:
        end = END_NAMES[row.side] if row.side in (TOP, BOTTOM) else None
        place = Place(row.id, row.position, row.out_of, end, row.identifier)
    met, missed, changes = [], [], []
    for rule in content.summary:
        failed = _failed(rule, row, content)
        if not failed:
            met.append(rule_data(rule, content.stored))
        elif len(failed) == 1 and (place is None or place.end in (None, END_NAMES[rule.end])):
            missed += failed
        if rule.end == TOP:
            changes.append(Change(str(rule), failed, sum(miss.distance for miss in failed)))
    change = None
    if row.side != TOP and changes and all(one.steps for one in changes):
        change = min(changes, key=lambda one: (one.distance, len(one.steps)))
    labels = {end.name: end.label for end in (content.top, content.bottom)}
    fragile = [str(rule) for rule in content.summary if rule.is_fragile]
    return Why(place, met, missed, change, labels=labels, fragile=fragile)


def contrast(row: Lookup, other: Lookup, content: Content) -> Why:
    """What the summary says of `row`, and how that differs from what it says of `other`."""
    differences, values = [], {}
    for rule in content.summary:
        ours, theirs = (_failed(rule, one, content) for one in (row, other))
        if bool(ours) != bool(theirs):
            met_by = "other" if ours else "row"
            differences.append(Difference(END_NAMES[rule.end], str(rule), met_by, ours or theirs))
        for condition in rule.conditions:
            if (own := _value(condition, row)) != (others := _value(condition, other)):
                values[condition.subject] = own, others
    order, groups = None, (row.group, other.group)
    is_one_group = row.group == other.group or all(g is None or g != g for g in groups)
    if row.position and other.position and is_one_group:
        order = ("tied", "below", "above")[np.sign(row.position - other.position)]
    than = Than(account_for(other, content), order, (row.score, other.score), differences, values)
    return replace(account_for(row, content), than=than)


def as_record(row: Any) -> pl.DataFrame:
    """A dict or a pandas Series as one row, with each kind of gap as null."""

    def plain(value: Any) -> Any:
        if type(value).__name__ in ("NAType", "NaTType"):
            return None
        return value.item() if isinstance(value, np.number | np.bool_) else value

    return pl.DataFrame({str(name): [plain(value)] for name, value in row.items()})


def _failed(rule: Rule, row: Lookup, content: Content) -> list[Miss]:
    scales, misses = {scale.subject: scale for scale in content.scales}, []
    for one in rule.conditions:
        if one.select(row.cells)[0]:
            continue
        scale, value = scales.get(one.subject), _value(one, row)
        miss = Miss(END_NAMES[rule.end], str(rule), str(one), one.column, value, one.subject)
        if scale and value is not None and (by := one.shortfall(row.cells, scale)) is not None:
            distance = abs(by) / scale.spread
            is_near = distance <= NEAR and abs(by) <= min(_width(one), _small(value, by, scale))
            miss = replace(miss, by=by, distance=distance, near=is_near)
        misses.append(miss)
    return misses


def _small(value: Any, by: float, scale: Scale) -> float:
    """The largest change to this value that reads as small. One step of a count always does."""
    if isinstance(value, date):
        return NEAR_DAYS
    own = float(value)
    return max(NEAR_SHARE * max(abs(own), abs(own + by)), scale.is_whole)


def _width(condition: Condition) -> float:
    """The width of a band of numbers. A value farther away than that is not near it."""
    match condition:
        case Interval(low=int() | float() as low, high=int() | float() as high):
            return high - low
    return math.inf


def _value(condition: Condition, row: Lookup) -> Any:
    value = widened(condition.subject_values(row.cells)).item()
    return value if value == value else None


def _digits_apart(first: Any, second: Any) -> int:
    """More digits only where the two would look the same."""
    return next((k for k in (4, 6, 12) if shown(first, k) != shown(second, k)), 17)


def _side_by_side(first: Any, second: Any) -> str:
    digits = _digits_apart(first, second)
    return f"{shown(first, digits)} against {shown(second, digits)}"


def _capital(text: str) -> str:
    return text[0].upper() + text[1:]
