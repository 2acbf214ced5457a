"""What the last stage gives: the parts that the views show and a file keeps. None holds a row."""

from collections import Counter
from collections.abc import Callable
from dataclasses import asdict, dataclass, fields, is_dataclass
from typing import Any

import numpy as np
import polars as pl

from rankwise.core.notes import Note
from rankwise.explanation.content.audit import Audit
from rankwise.explanation.content.basis import Basis
from rankwise.explanation.content.gains import gains_table
from rankwise.explanation.drivers.differences import ColumnDifference, worth_showing
from rankwise.explanation.drivers.model import Drivers
from rankwise.explanation.ends.outcome import Outcome
from rankwise.explanation.ends.sizes import EndSize
from rankwise.rules.conditions import Condition
from rankwise.rules.measures import Shares
from rankwise.rules.rule import Rule
from rankwise.rules.rule_list import RuleList
from rankwise.rules.scales import Scale
from rankwise.rules.stored_columns import AS_READ, Stored, StoredColumns

SCHEMA = {
    "column": pl.String,
    "value": pl.String,
    "coverage_top": pl.Float64,
    "coverage_bottom": pl.Float64,
}
_MOST_COLUMNS = 24
_MOST_BARS = 12

Ways = dict[type, Callable[[Any], Any]]  # How to convert the values of some types.


@dataclass(frozen=True)
class EndContent:
    name: str  # "top" or "bottom".
    label: str  # In a sentence: "the top", "the bottom", "the rest" or "positions 51 to 200".
    size: int
    n_rules: int
    n_significant: int
    summary: tuple[Rule, ...]
    together: Shares | None
    portrait: Rule | None
    traits: tuple[Rule, ...]
    leading: tuple[Rule, ...]  # The first few of the full list, to show when the summary is empty.
    misses: tuple[Rule, ...] | None  # The nearest misses, when no rule passes the thresholds.
    # The scores of its first and last row. None with groups, or if the row order is the ranking.
    scores: tuple[float, float] | None


@dataclass(frozen=True)
class ScorecardRule:
    rule: str
    points: int


@dataclass(frozen=True)
class ScorecardCut:
    """The total that selects as many rows as the top has or, where totals tie, a few more."""

    points: int
    is_least: bool  # False if the points count against the top, so that it is the highest total.
    n_selected: int
    n_found: int  # Those that are in the top.


@dataclass(frozen=True)
class Content:
    """What the terminal shows."""

    n_rows: int
    ranked_by: str  # Such as "Rank, lowest first".
    complete: bool
    alpha: float
    top: EndContent
    bottom: EndContent
    outcome: Outcome | None
    scorecard: tuple[ScorecardRule, ...] | None
    notes: tuple[Note, ...]
    stored: StoredColumns  # What SQL needs to know about the user's own table.
    scales: tuple[Scale, ...]  # Of the numbers and dates that the summary tests, for `why`.
    scorecard_cut: ScorecardCut | None
    basis: Basis
    # What a rule's `stability` counts: as a heading, and as the end of "40% of resamples ...".
    stability_words: tuple[str, str] = ("Chosen again", "choose it again")
    # The rest takes longer, so an *outline* of the content leaves it out. So do older files.
    drivers: Drivers | None = None
    differences: tuple[ColumnDifference, ...] = ()
    audit: Audit | None = None

    @property
    def summary(self) -> tuple[Rule, ...]:
        return self.top.summary + self.bottom.summary

    @property
    def gains(self) -> list[dict[str, Any]] | None:
        """The rows of `Explanation.gains`, if there are any."""
        return gains_table(self.outcome).to_dicts() if self.outcome and self.outcome.curve else None

    @property
    def conditions(self) -> list[Condition]:
        """All that is tested in a new row, by the summary or by the drivers."""
        in_rules = [one for rule in self.summary for one in rule.conditions]
        return in_rules + (self.drivers.conditions if self.drivers else [])


@dataclass(frozen=True)
class Bar:
    value: str
    coverage_top: float
    coverage_bottom: float


@dataclass(frozen=True)
class Histogram:
    column: str
    contrast: float  # From 0 to 1: half the sum of the gaps between the coverages.
    bars: tuple[Bar, ...]  # In the order to draw them.


@dataclass(frozen=True)
class Details:
    """What the report adds."""

    # For each summary rule: the share of rows that meet it, in each of up to 20 equal slices of
    # the ranking, from first to last.
    profiles: tuple[list[float], ...]
    histograms: tuple[Histogram, ...]  # Those of highest contrast,
    n_columns: int  # out of this many.
    end_sizes: tuple[EndSize, ...]
    # Up to 250 rules of each end, and a few for each other column, in the order of the full list.
    strongest: tuple[Rule, ...]
    settings: dict[str, str]  # Each option, with its value as text.


def for_views(part: Content | Details) -> dict[str, Any]:
    """As `report/` takes it: rules are as in `Explanation.to_dict`, and notes stay `Note`s."""
    ways: Ways = {
        Rule: _rule_for_views,
        StoredColumns: StoredColumns.to_state,
        Drivers: lambda drivers: {"correlation": drivers.correlation},
        Audit: lambda audit: asdict(audit) | {"sentences": audit.sentences},
    }
    plain: dict[str, Any] = to_plain(part, ways)
    if isinstance(part, Content):
        largest = tuple(worth_showing(part.differences, part.alpha))
        plain["largest_differences"] = to_plain(largest, ways)
        plain["gains"] = part.gains
    return plain


def rule_data(rule: Rule, stored: Stored = AS_READ) -> dict[str, Any]:
    """A rule of the summary, as `Explanation.to_dict` gives it."""
    return rule.to_dict(stored) | {"fragile": rule.is_fragile}


def _rule_for_views(rule: Rule) -> dict[str, Any]:
    """With the text of each condition, since a name or a value may itself hold " and "."""
    return rule_data(rule) | {"texts": list(map(str, rule.conditions))}


def to_plain(value: Any, ways: Ways) -> Any:
    """As `dataclasses.asdict`, but tuples become lists, and some types have their own `ways`."""
    for kind, way in ways.items():
        if isinstance(value, kind):  # The reader's notes are of a subclass.
            return way(value)
    if is_dataclass(value):
        return {one.name: to_plain(getattr(value, one.name), ways) for one in fields(value)}
    return [to_plain(item, ways) for item in value] if isinstance(value, tuple) else value


def sharpest(histograms: pl.DataFrame) -> tuple[Histogram, ...]:
    """The histograms of highest contrast. Past a dozen bars, the smallest are merged."""
    found = []
    for (name,), rows in histograms.group_by("column", maintain_order=True):
        bars = [Bar(*row) for row in rows.drop("column").iter_rows()]
        if len(bars) > _MOST_BARS + 1:
            by_size = sorted(bars, key=lambda bar: -bar.coverage_top - bar.coverage_bottom)
            kept, rest = by_size[:_MOST_BARS], by_size[_MOST_BARS:]
            others = Bar(
                f"({len(rest):,} others)",
                sum(bar.coverage_top for bar in rest),
                sum(bar.coverage_bottom for bar in rest),
            )
            bars = [*(bar for bar in bars if bar in kept), others]
        contrast = sum(abs(bar.coverage_top - bar.coverage_bottom) for bar in bars) / 2
        found.append(Histogram(name, min(1.0, contrast), tuple(bars)))
    return tuple(sorted(found, key=lambda histogram: -histogram.contrast)[:_MOST_COLUMNS])


def rules_by_column(rules: RuleList) -> dict[str, int]:
    """How many of the rules name each column that any of them names."""
    known = len(rules.conditions)
    uses = np.bincount(rules.members.clip(max=known).ravel(), minlength=known)[:known]
    counts: Counter[str] = Counter()
    for k in np.flatnonzero(uses).tolist():
        counts[rules.conditions[k].column] += int(uses[k])
    return dict(counts.most_common())
