"""Gather what the terminal shows and, for the report, its details. None of it holds a row."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import cast

import numpy as np
import polars as pl

from rankwise.core.notes import Note
from rankwise.explanation.content.histograms import Histogram, sharpest
from rankwise.explanation.content.warnings import gather_notes
from rankwise.explanation.ends.outcome import Outcome
from rankwise.explanation.ends.rows import Cut
from rankwise.explanation.inputs import settings as limits
from rankwise.explanation.inputs.table import RankedTable
from rankwise.explanation.search.end_sizes import rules_by_size
from rankwise.explanation.search.findings import EndSize
from rankwise.explanation.summary.summarize import SampledTable, Shares, Summary
from rankwise.rules.matching import widened
from rankwise.rules.rule import END_NAMES, Rule
from rankwise.rules.rule_list import RuleList
from rankwise.rules.scales import Scale
from rankwise.rules.sql import stored_columns
from rankwise.rules.stored_columns import StoredColumns

_N_LEADING = 5
_N_STRONGEST = 250
_N_OTHER_COLUMNS, _N_FOR_A_COLUMN = 50, 3
_N_SCANNED = 20_000
_N_SLICES = 20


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
    scores: tuple[float, float] | None = None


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
    scorecard_cut: ScorecardCut | None = None
    # False for a file of format 1, whose `stability` only says how often a rule stays significant.
    resamples_choose_again: bool = True

    @property
    def summary(self) -> tuple[Rule, ...]:
        return self.top.summary + self.bottom.summary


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


def describe(summary: Summary) -> Content:
    findings = summary.findings
    table = findings.cut.table
    top, bottom = (_describe_end(summary, end) for end in (0, 1))
    lines = getattr(table.model, "scorecard_lines", None)
    within = f", within each {table.roles.group}" if table.roles.group else ""
    source, in_rules = findings.cut.table, _columns_in_rules(summary)
    used = [name for name in source.roles.attributes if name in in_rules]
    stored, on_sql = stored_columns(used, source.originals, source.notes, source.frame)
    return Content(
        n_rows=findings.cut.ends.n_rows,
        ranked_by=f"{table.ranking}{within}",
        complete=findings.complete,
        alpha=table.settings.alpha,
        top=top,
        bottom=bottom,
        outcome=findings.cut.outcome,
        scorecard=tuple(ScorecardRule(**line) for line in lines()) if lines else None,
        notes=(*gather_notes(summary), *on_sql),
        stored=stored,
        scales=_scales(summary),
        scorecard_cut=_scorecard_cut(findings.cut) if lines else None,
    )


def describe_details(summary: Summary, histograms: pl.DataFrame, origin: dict[str, str]) -> Details:
    findings, sampled = summary.findings, summary.sampled
    table, rules = findings.cut.table, findings.rules
    named = {
        "id": ", ".join(table.roles.id),
        "group": table.roles.group,
        "target": table.roles.target,
    }
    first = [k for end in (0, 1) for k in _first(rules, end, _N_STRONGEST)]
    strongest = rules.take(sorted({*first, *_for_other_columns(rules, first)}))
    return Details(
        profiles=tuple(_profile(sampled, rule) for end in summary.ends for rule in end.rules),
        histograms=sharpest(histograms),
        n_columns=len(findings.binned.attributes),
        end_sizes=rules_by_size(_evenly_sampled(summary)),
        strongest=tuple(
            replace(rule, outcome_rate=sampled.outcome_rate(rule.conditions)) for rule in strongest
        ),
        settings=origin
        | {name: value for name, value in named.items() if value}
        | table.settings.as_text(findings.binned.thresholds),
    )


def _scales(summary: Summary) -> tuple[Scale, ...]:
    table, sampled = summary.findings.cut.table, summary.sampled
    tested = {c.subject: c for end in summary.ends for rule in end.rules for c in rule.conditions}
    scales = (
        Scale.of(name, one.subject_values(sampled.columns.frame(one)), sampled.sample.weights)
        for name, one in tested.items()
        if one.column not in table.roles.categorical
    )
    return tuple(filter(None, scales))


def _columns_in_rules(summary: Summary) -> set[str]:
    conditions = [c for end in summary.ends for r in end.rules + end.traits for c in r.conditions]
    return {*rules_by_column(summary.findings.rules), *(n for c in conditions for n in c.columns)}


def rules_by_column(rules: RuleList) -> dict[str, int]:
    """How many of the rules name each column that any of them names."""
    known = len(rules.conditions)
    uses = np.bincount(rules.members.clip(max=known).ravel(), minlength=known)[:known]
    counts: Counter[str] = Counter()
    for k in np.flatnonzero(uses).tolist():
        counts[rules.conditions[k].column] += int(uses[k])
    return dict(counts.most_common())


def _for_other_columns(rules: RuleList, taken: list[int]) -> Iterator[int]:
    """The places of the first few rules on each column that the `taken` rules do not name."""
    named = rules_by_column(rules.take(taken))
    for name in [name for name in rules_by_column(rules) if name not in named][:_N_OTHER_COLUMNS]:
        own = [k for k, condition in enumerate(rules.conditions) if condition.column == name]
        places = np.flatnonzero(np.isin(rules.members, own).any(axis=1))
        yield from places[:_N_FOR_A_COLUMN].tolist()


def _scorecard_cut(cut: Cut) -> ScorecardCut | None:
    """None for a scorecard that was fitted on other names than the table has."""
    card, frame, top = cut.table.model.card_, cut.table.frame, cut.ends.top
    if not card.lines or not card.columns <= set(frame.columns):
        return None
    totals = card.totals(frame)
    sign = 1 if totals[top].mean() >= totals.mean() else -1
    least = np.sort(sign * totals)[-len(top)]
    selected = sign * totals >= least
    return ScorecardCut(int(sign * least), sign > 0, int(selected.sum()), int(selected[top].sum()))


def _score_range(cut: Cut, end: int) -> tuple[float, float] | None:
    ranking = cut.table.ranking
    if cut.table.groups is not None or ranking.kind == "position":
        return None
    values = widened(ranking.values.gather((cut.ends.top, cut.ends.bottom)[end]))
    low, high = cast("tuple[float, float]", (values.min(), values.max()))
    return (high, low) if ranking.kind == "score" else (low, high)


def _describe_end(summary: Summary, end: int) -> EndContent:
    findings, chosen = summary.findings, summary.ends[end]
    rules = findings.rules
    p_adjusted = rules.p_adjusted[rules.ends == end]
    return EndContent(
        name=END_NAMES[end],
        label=findings.cut.labels[end],
        size=rules.sizes[end],
        n_rules=len(p_adjusted),
        n_significant=int(np.count_nonzero(p_adjusted <= findings.settings.alpha)),
        summary=chosen.rules,
        together=chosen.together,
        portrait=chosen.portrait,
        traits=chosen.traits,
        leading=tuple(rules.take(_first(rules, end, _N_LEADING))),
        misses=tuple(findings.misses[end]) if end in findings.misses else None,
        scores=_score_range(findings.cut, end),
    )


def _first(rules: RuleList, end: int, most: int) -> list[int]:
    """The places of an end's first rules, without those that only lengthen an earlier one."""
    return list(islice(rules.without_repeats(np.flatnonzero(rules.ends == end)[:_N_SCANNED]), most))


def _profile(sampled: SampledTable, rule: Rule) -> list[float]:
    mask, weights = sampled.columns.meets_all(rule.conditions), sampled.sample.weights
    slices = (sampled.sample.depths * np.clip(len(weights) // 10, 2, _N_SLICES)).astype(int)
    meeting, everyone = np.bincount(slices, weights * mask), np.bincount(slices, weights)
    return list(map(float, meeting[everyone > 0] / everyone[everyone > 0]))


def _evenly_sampled(summary: Summary) -> RankedTable:
    """The table with its ends thinned as much as its middle was, so that other cuts are fair."""
    cut, sample = summary.findings.cut, summary.sampled.sample
    if (weight := sample.weights.max()) == 1 and not cut.streamed:
        return cut.table
    top, bottom = (max(1, round(size / weight)) for size in cut.ends.sizes)
    rng = np.random.default_rng(cut.table.settings.random_state)
    return cut.table.on_rows(sample.thinned((top, bottom, limits.MAX_MIDDLE), rng).rows)
