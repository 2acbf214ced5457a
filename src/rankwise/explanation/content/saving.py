"""Turn an explanation's content into plain data: for the views, and for a saved file and back."""

import io
from collections.abc import Callable
from dataclasses import dataclass, fields, is_dataclass
from types import NoneType
from typing import Any, Self

import numpy as np
import polars as pl
import polars.selectors as cs
from numpy.typing import NDArray

from rankwise.core.notes import Note
from rankwise.core.shapes import check_shape, count, fits, number, share
from rankwise.explanation.content.listing import (
    FIRST_COLUMNS,
    listed_columns,
)
from rankwise.explanation.content.parts import (
    SCHEMA,
    Bar,
    Content,
    Details,
    EndContent,
    Histogram,
    ScorecardCut,
    ScorecardRule,
)
from rankwise.explanation.ends.outcome import Outcome
from rankwise.explanation.search.findings import EndSize
from rankwise.reading.readings import Readings, readings_from_state, readings_to_state
from rankwise.rules.conditions import Condition
from rankwise.rules.measures import Shares
from rankwise.rules.privacy import RareValues
from rankwise.rules.rule import Rule
from rankwise.rules.rule_list import RuleList
from rankwise.rules.scales import Scale
from rankwise.rules.stored_columns import StoredColumns


def _is_point(value: Any) -> bool:
    return fits(value, [share]) and len(value) == 2


_COVERAGES = {"coverage_top": share, "coverage_bottom": share}
_END = {
    "label?": str,
    **dict.fromkeys(("size", "n_rules", "n_significant"), count),
    **dict.fromkeys(("summary", "traits"), [{"share_all": share, "precision": share}]),  # noqa: RUF024
    "together": (NoneType, dict.fromkeys(("coverage", "share_all", "precision"), share)),
    "portrait": (NoneType, dict),
    "leading": [dict],
    "misses": (NoneType, [dict]),
    "scores?": (NoneType, lambda scores: fits(scores, [number]) and len(scores) == 2),
}
_OUTCOME = {
    "target": str,
    **dict.fromkeys(("positive", "model"), (NoneType, str)),
    **dict.fromkeys(("auc", "correlation", "top", "bottom", "z"), (NoneType, number)),
    "group?": (NoneType, str),
    "overall": number,
    "roc": [_is_point],
    **dict.fromkeys(("top_point", "bottom_point"), (NoneType, _is_point)),
}
_CONTENT = {
    "n_rows": count,
    "ranked_by": str,
    "complete": bool,
    "alpha": number,
    "top": _END | {"name": lambda name: str(name) == "top"},
    "bottom": _END | {"name": lambda name: str(name) == "bottom"},
    "outcome": (NoneType, _OUTCOME),
    "scorecard": (NoneType, [{"rule": str, "points": lambda x: type(x) is int and number(x)}]),
    "notes": [dict],
    "scales?": [{"subject": str, "spread": lambda x: number(x) and x > 0, "is_whole": bool}],
    "resamples_choose_again?": bool,
    "scorecard_cut?": (
        NoneType,
        {"points": number, "is_least": bool, "n_selected": count, "n_found": count},
    ),
}
_DETAILS = {
    "profiles": [[share]],
    "histograms": [{"column": str, "contrast": share, "bars": [{"value": str} | _COVERAGES]}],
    "n_columns": count,
    "end_sizes": [{"share": share, "n_rules": count, "n_significant": count}],
    "strongest": [dict],
    "settings": dict,
}
_STATE = {
    "content": dict,
    "details": dict,
    "histograms": {
        "column": [str],
        "value": [str],
        "coverage_top": [share],
        "coverage_bottom": [share],
    },
    "conditions": [dict],
    "rare": lambda rare: (
        type(rare) is dict and fits([*rare], [str]) and fits([*rare.values()], [[str]])
    ),
}


def for_views(part: Content | Details) -> dict[str, Any]:
    """As `report/` takes it: rules are as in `Explanation.to_dict`, and notes stay `Note`s."""
    return _as_dict(part, {Rule: _rule_for_views, StoredColumns: StoredColumns.to_state})


def _rule_for_views(rule: Rule) -> dict[str, Any]:
    """With the text of each condition, since a name or a value may itself hold " and "."""
    return rule.to_dict() | {"texts": list(map(str, rule.conditions))}


@dataclass(frozen=True)
class Saved:
    """An explanation with everything computed. Its only rows are in `listings`."""

    rules: RuleList
    histograms: pl.DataFrame
    content: Content
    details: Details
    readings: Readings  # Of the columns that the summary names.
    listings: tuple[pl.DataFrame | None, ...]  # `to_frame` of each end, unless it was left out.
    rare: RareValues  # The values that only a file with rows may name.

    def to_state(self) -> dict[str, Any]:
        ways: dict[type, Callable[[Any], Any]] = {
            Rule: Rule.to_state,
            Note: Note.to_state,
            StoredColumns: StoredColumns.to_state,
        }
        return {
            "content": _as_dict(self.content, ways),
            "details": _as_dict(self.details, ways),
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
        content = _read_content(state["content"])
        sizes = content.top.size, content.bottom.size
        details = _read_details(state["details"], sizes)
        _check_figures(content, details)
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
            for one, end in zip(state.get("listings", (None, None)), (0, 1), strict=True)
        )
        rare = {name: frozenset(values) for name, values in state["rare"].items()}
        return cls(rules, histograms, content, details, readings, listings, rare)


def _as_dict(part: Any, ways: dict[type, Callable[[Any], Any]]) -> dict[str, Any]:
    """As `dataclasses.asdict`, but tuples become lists, and some types have their own `ways`."""

    def plain(value: Any) -> Any:
        for kind, way in ways.items():
            if isinstance(value, kind):  # The reader's notes are of a subclass.
                return way(value)
        if is_dataclass(value):
            return _as_dict(value, ways)
        return list(map(plain, value)) if isinstance(value, tuple) else value

    return {field.name: plain(getattr(part, field.name)) for field in fields(part)}


def _read_content(state: dict[str, Any]) -> Content:
    check_shape(state, _CONTENT)
    sizes = state["top"]["size"], state["bottom"]["size"]
    if min(sizes) < 1 or sum(sizes) > state["n_rows"]:
        raise ValueError("its ends are not valid")
    outcome, scorecard = state["outcome"], state["scorecard"]
    parts: dict[str, Any] = {
        "top": _read_end(state["top"], sizes),
        "bottom": _read_end(state["bottom"], sizes),
        "outcome": None if outcome is None else Outcome(**outcome),
        "scorecard": None if scorecard is None else tuple(ScorecardRule(**r) for r in scorecard),
        "scorecard_cut": (cut := state.get("scorecard_cut")) and ScorecardCut(**cut),
        "notes": tuple(map(Note.from_state, state["notes"])),
        "scales": tuple(Scale(**scale) for scale in state.get("scales", [])),
        "stored": StoredColumns.from_state(state.get("stored", [])),
    }
    return Content(**state | parts)


def _read_end(state: dict[str, Any], sizes: tuple[int, int]) -> EndContent:
    together, portrait = state["together"], state["portrait"]
    parts: dict[str, Any] = {
        name: tuple(Rule.from_state(rule, sizes) for rule in state[name])
        for name in ("summary", "traits", "leading", "misses")
        if state[name] is not None
    }
    parts |= {
        "scores": (scores := state.get("scores")) and tuple(scores),
        "together": None if together is None else Shares(**together),
        "portrait": None if portrait is None else Rule.from_state(portrait, sizes),
    }
    parts["label"] = state.get("label", f"the {state['name']}")
    return EndContent(**state | parts)


def _read_details(state: dict[str, Any], sizes: tuple[int, int]) -> Details:
    check_shape(state, _DETAILS)
    parts: dict[str, Any] = {
        "profiles": tuple(state["profiles"]),
        "histograms": tuple(
            Histogram(**one | {"bars": tuple(Bar(**bar) for bar in one["bars"])})
            for one in state["histograms"]
        ),
        "end_sizes": tuple(EndSize(**size) for size in state["end_sizes"]),
        "strongest": tuple(Rule.from_state(rule, sizes) for rule in state["strongest"]),
    }
    return Details(**state | parts)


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
    if any(end.summary and not end.together for end in ends) or any(
        rule.stability is None for rule in content.summary
    ):
        raise ValueError("its summary lacks a figure")
    if len(details.profiles) != len(content.summary):
        raise ValueError("its profiles do not match its summary")
    if not all(histogram.bars for histogram in details.histograms):
        raise ValueError("a histogram is empty")


def _listing_to_state(listing: pl.DataFrame) -> NDArray[np.uint8]:
    """The bytes of a Parquet file, which keeps the type of each column."""
    for column in listing.select(cs.object()):  # Such as UUIDs as ids, which Parquet cannot hold.
        texts = [None if value is None else str(value) for value in column]
        listing = listing.with_columns(pl.Series(column.name, texts, pl.String))
    buffer = io.BytesIO()
    listing.write_parquet(buffer)
    return np.frombuffer(buffer.getvalue(), np.uint8)


def _listing_from_state(state: Any, content: Content, end: int) -> pl.DataFrame:
    try:
        listing = pl.read_parquet(state.tobytes())
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise ValueError("its rows cannot be read") from error
    width = len(FIRST_COLUMNS) + len(listed_columns(content, end))
    if (
        listing.height not in (0, (content.top, content.bottom)[end].size)
        or listing.columns[1:4] != FIRST_COLUMNS[1:]
        or listing.width < width
        or len(set(listing.columns[width:]) - {"group", "row"}) > 1  # That one is the target.
    ):
        raise ValueError("its rows do not match its ends")
    return listing
