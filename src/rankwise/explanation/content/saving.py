"""An explanation as the plain data of a saved file, and back.

The types of the fields in `parts.py` say how each is saved and checked, so a new field needs no
code here. Older files get it from `storage/migrations/`.
"""

from dataclasses import dataclass, is_dataclass, replace
from types import NoneType, UnionType
from typing import Any, Self, get_args, get_origin, get_type_hints

import numpy as np
import polars as pl
import polars.selectors as cs

from rankwise.core.notes import Note, note_records, notes_from_records
from rankwise.core.shapes import check_shape, count, finite, fits, number, one_of, share
from rankwise.explanation.content.listing import (
    FIRST_COLUMNS,
    MAX_SAVED_ROWS,
    added_columns,
    find_listed,
    from_saved,
    listed_columns,
)
from rankwise.explanation.content.live import Live
from rankwise.explanation.content.parts import SCHEMA, Content, Details, Ways, to_plain
from rankwise.explanation.content.sharing import (
    shared_content,
    shared_details,
    shared_histograms,
    shared_rules,
)
from rankwise.explanation.ends.cut import Lookup
from rankwise.reading.readings import (
    ColumnReading,
    Readings,
    readings_from_state,
    readings_to_state,
)
from rankwise.rules.conditions import Condition
from rankwise.rules.measures import END_NAMES
from rankwise.rules.privacy import RareValues
from rankwise.rules.rule import Rule
from rankwise.rules.rule_list import RuleList
from rankwise.rules.stored_columns import StoredColumns


def _is_point(value: Any) -> bool:
    return fits(value, [share]) and len(value) == 2


# The shape of a saved field is that of its type, unless its name is listed here.
_TYPE_SHAPES: dict[Any, Any] = {int: count, float: number}
_FIELD_SHAPES: dict[str, Any] = {
    **dict.fromkeys(("share", "share_all", "precision", "contrast"), share),
    **dict.fromkeys(("expected_coverage", "expected_precision"), share),
    **dict.fromkeys(("coverage", "coverage_top", "coverage_bottom"), share),
    **dict.fromkeys(("share_top", "share_rest", "importance", "share_in_top"), share),
    "share_with_outcome": share,
    "contributions": finite,
    "sizes": lambda size: finite(size) and 0 < size < 2**63,
    "top_point": _is_point,
    "bottom_point": _is_point,
    "roc": [_is_point],
    "profiles": [share],
    "points": lambda points: type(points) is int and number(points),
    "spread": lambda spread: number(spread) and spread > 0,
}
_STATE = {
    "content": {end: {"name": one_of(end), "size": count} for end in END_NAMES} | {"n_rows": count},
    "details": dict,
    "histograms": {
        "column": [str],
        "value": [str],
        "coverage_top": [share],
        "coverage_bottom": [share],
    },
    "conditions": [dict],
    "listings": [(NoneType, pl.DataFrame)],
    "rare": lambda rare: (
        type(rare) is dict and fits([*rare], [str]) and fits([*rare.values()], [[str]])
    ),
}


@dataclass(frozen=True)
class Saved:
    """An explanation with everything computed. Its only rows are in `listings`."""

    rules: RuleList
    histograms: pl.DataFrame
    content: Content
    details: Details
    readings: Readings  # Of the columns that the summary and the drivers name.
    listings: tuple[pl.DataFrame | None, ...]  # `to_frame` of each end, unless it was left out.
    rare: RareValues  # The values that only a file with rows may name.

    @classmethod
    def with_rows(cls, parts: "Live | Saved") -> Self:
        listings = tuple(
            parts.listing(end) if parts.holds_rows(end) and size <= MAX_SAVED_ROWS else None
            for end, size in enumerate(parts.rules.sizes)
        )
        shown = parts.rules, parts.histograms, parts.content, parts.details
        return cls(*shown, parts.readings, listings, parts.rare)

    @classmethod
    def without_rows(cls, parts: "Live | Saved") -> Self:
        return cls(
            shared_rules(parts.rules, parts.rare),
            shared_histograms(parts.histograms, parts.rare),
            shared_content(parts.content, parts.rare),
            shared_details(parts.details, parts.histograms, parts.rare),
            parts.readings,
            listings=(None, None),
            rare={},
        )

    @property
    def summary_rules(self) -> tuple[Rule, ...]:
        return self.content.summary

    @property
    def outline(self) -> Content:
        return replace(self.content, drivers=None, differences=(), audit=None)

    @property
    def rule_readings(self) -> Readings:
        named = {name for r in self.content.summary for one in r.conditions for name in one.columns}
        return {name: reading for name, reading in self.readings.items() if name in named}

    def listing(self, end: int, n: int | None = None, open: bool = False) -> pl.DataFrame:
        return from_saved(self.listings[end], self.content, end, n, open)

    def holds_rows(self, end: int) -> bool:
        return self.listings[end] is not None

    def locate(self, wanted: Any, group: Any) -> Lookup:
        return find_listed(self.listings, self.content, wanted, group)

    def to_state(self) -> dict[str, Any]:
        writers: Ways = {
            Rule: Rule.to_state,
            Note: lambda note: note_records([note])[0],
            StoredColumns: StoredColumns.to_state,
            ColumnReading: ColumnReading._to_state,
        }
        return {
            "content": to_plain(self.content, writers),
            "details": to_plain(self.details, writers),
            "histograms": self.histograms.to_dict(as_series=False),
            "conditions": [condition.to_state() for condition in self.rules.conditions],
            "readings": readings_to_state(self.readings),
            "rules": self.rules.table,
            "p_adjusted": np.array(self.rules.p_adjusted),
            "listings": [None if one is None else _listing_to_state(one) for one in self.listings],
            "rare": {name: sorted(values) for name, values in self.rare.items()},
        }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        """Check everything now, raising a ValueError, so that no later use can fail."""
        check_shape(state, _STATE)
        sizes = state["content"]["top"]["size"], state["content"]["bottom"]["size"]
        if min(sizes) < 1 or sum(sizes) > state["content"]["n_rows"]:
            raise ValueError("its ends are not valid")
        readers: Ways = {
            Rule: lambda rule: Rule.from_state(rule, sizes),
            Note: lambda record: notes_from_records([record])[0],
            StoredColumns: StoredColumns.from_state,
            ColumnReading: lambda reading: ColumnReading._from_state(reading, {}),
        }
        content = _from_plain(Content, state["content"], "content", readers)
        details = _from_plain(Details, state["details"], "details", readers)
        _check_figures(content, details)
        _check_gains_and_audit(content)
        conditions = list(map(Condition.from_state, state["conditions"]))
        rules = RuleList(conditions, sizes, state["rules"], state["p_adjusted"])
        if not rules.is_sound() or rules.p_adjusted.dtype != np.float64:
            raise ValueError("its rules are not valid")
        if len({len(state["histograms"][name]) for name in SCHEMA}) != 1:
            raise ValueError("its histograms are not valid")
        readings = readings_from_state(state["readings"])
        histograms = pl.DataFrame(state["histograms"], SCHEMA)
        listings = tuple(
            None if one is None else _listing_from_state(one, content, end)
            for one, end in zip(state["listings"], (0, 1), strict=True)
        )
        rare = {name: frozenset(values) for name, values in state["rare"].items()}
        return cls(rules, histograms, content, details, readings, listings, rare)


def _from_plain(kind: Any, value: Any, name: str, readers: Ways) -> Any:
    """The inverse of `to_plain`, for the field of this `name` and type. It checks each value."""
    origin, kinds = get_origin(kind), get_args(kind)
    if origin is UnionType:  # Some type, or None.
        return None if value is None else _from_plain(kinds[0], value, name, readers)
    if kind in readers:
        return readers[kind](value)
    if isinstance(kind, type) and is_dataclass(kind):
        types = get_type_hints(kind)
        if type(value) is dict and value.keys() == types.keys():
            return kind(**{key: _from_plain(types[key], value[key], key, readers) for key in types})
    elif origin is tuple:  # Of one type: so many items, or any number of them.
        if type(value) is list and (kinds[-1] is ... or len(value) == len(kinds)):
            return tuple(_from_plain(kinds[0], item, name, readers) for item in value)
    elif fits(value, _FIELD_SHAPES.get(name) or _TYPE_SHAPES.get(kind) or origin or kind):
        return value
    raise ValueError(f"its part {name!r} is missing or not valid")


def _check_figures(content: Content, details: Details) -> None:
    """The views rely on some parts coming together, and on a list's rules having like figures."""
    ends = content.top, content.bottom
    lists = [some for e in ends for some in (e.summary, e.traits, e.leading, e.misses or ())]
    for rules in (*lists, details.strongest):
        for rule in rules:
            is_unrated = (
                content.outcome and rule.share_all is not None and rule.outcome_rate is None
            )
            if is_unrated or rule.to_state().keys() != rules[0].to_state().keys():
                raise ValueError(f"its rule {str(rule)!r} lacks a figure")
    shares = [[rule.share_all, rule.precision] for e in ends for rule in e.summary + e.traits]
    if (
        not fits(shares, [[share]])
        or any(end.summary and not end.together for end in ends)
        or any(e.together and min(e.together.coverage, e.together.precision) <= 0 for e in ends)
        or any(rule.stability is None for rule in content.summary)
    ):
        raise ValueError("its summary lacks a figure")
    if len(details.profiles) != len(content.summary):
        raise ValueError("its profiles do not match its summary")
    if not all(histogram.bars for histogram in details.histograms):
        raise ValueError("a histogram is empty")


def _check_gains_and_audit(content: Content) -> None:
    if curve := content.outcome.curve if content.outcome else ():
        sizes = [0, *(point.n_rows for point in curve)]
        if (
            sizes != sorted(set(sizes))
            or not curve[-1].n_known
            or any(point.n_known > point.n_rows for point in curve)
        ):
            raise ValueError("its gains are not valid")
    if audit := content.audit:
        named = {audit.reference, audit.behind} - {None}
        if not named <= {one.group for one in audit.groups}:
            raise ValueError("its audit lacks a group")


def _listing_to_state(listing: pl.DataFrame) -> pl.DataFrame:
    for column in listing.select(cs.object()):  # Such as UUIDs as ids, which a file cannot hold.
        texts = [None if value is None else str(value) for value in column]
        listing = listing.with_columns(pl.Series(column.name, texts, pl.String))
    return listing


def _listing_from_state(listing: pl.DataFrame, content: Content, end: int) -> pl.DataFrame:
    width = len(FIRST_COLUMNS) + len(listed_columns(content, end))
    if (
        listing.height not in (0, (content.top, content.bottom)[end].size)
        or listing.columns[1:4] != FIRST_COLUMNS[1:]
        or listing.width < width
        or len(set(listing.columns[width:]) - added_columns(content)) > 1  # One is the target.
    ):
        raise ValueError("its rows do not match its ends")
    return listing
