"""Gather what the terminal shows, with the notes of all the stages, and the report's details."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any, cast

import numpy as np
import polars as pl

from rankwise.core.notes import Note
from rankwise.core.wording import listed
from rankwise.explanation.binning.attributes import LONG, Attribute
from rankwise.explanation.binning.candidates import partition
from rankwise.explanation.content.audit import audit_top
from rankwise.explanation.content.basis import find_basis
from rankwise.explanation.content.leaks import copies_of_the_score, leaks_of_the_target
from rankwise.explanation.content.listing import open_rows_note
from rankwise.explanation.content.parts import (
    SCHEMA,
    Content,
    Details,
    EndContent,
    ScorecardCut,
    ScorecardRule,
    rules_by_column,
    sharpest,
)
from rankwise.explanation.drivers.bins import bin_sample
from rankwise.explanation.drivers.differences import find_differences
from rankwise.explanation.drivers.fitting import fit_drivers
from rankwise.explanation.ends.cut import Cut
from rankwise.explanation.ends.outcome import outcome_warnings
from rankwise.explanation.inputs import settings as limits
from rankwise.explanation.inputs.ranking import upside_down
from rankwise.explanation.inputs.table import RankedTable
from rankwise.explanation.search.end_sizes import rules_by_size
from rankwise.explanation.summary.sampled_table import SampledTable, Summary
from rankwise.rules.matching import widened
from rankwise.rules.measures import END_NAMES
from rankwise.rules.rule import Rule
from rankwise.rules.rule_list import RuleList
from rankwise.rules.scales import Scale
from rankwise.rules.sql import stored_columns

_N_LEADING = 5
_N_STRONGEST = 250
_N_OTHER_COLUMNS, _N_FOR_A_COLUMN = 50, 3
_N_SCANNED = 20_000
_N_SLICES = 20


def outline(summary: Summary) -> Content:
    """The content without the parts that the rules do not need."""
    findings = summary.findings
    table = findings.cut.table
    top, bottom = (_describe_end(summary, end) for end in (0, 1))
    card = getattr(table.model, "_scorecard", None)
    within = f", within each {table.roles.group}" if table.roles.group else ""
    in_rules = _columns_in_rules(summary)
    used = [name for name in table.roles.attributes if name in in_rules]
    stored, on_sql = stored_columns(used, table.originals, table.notes, table.frame)
    return Content(
        n_rows=findings.cut.ends.n_rows,
        ranked_by=f"{table.ranking}{within}",
        complete=findings.complete,
        alpha=table.settings.alpha,
        top=top,
        bottom=bottom,
        outcome=findings.cut.outcome,
        scorecard=None
        if card is None
        else tuple(ScorecardRule(str(one), one.points) for one in card.lines),
        notes=(*_gather_notes(summary), *on_sql),
        stored=stored,
        scales=_scales(summary),
        scorecard_cut=None if card is None else _scorecard_cut(card, findings.cut),
        basis=find_basis(summary),
    )


def describe(summary: Summary, content: Content) -> Content:
    """Complete an outline."""
    columns = bin_sample(summary)
    drivers = fit_drivers(summary, columns)
    return replace(
        content,
        drivers=drivers,
        differences=find_differences(summary, columns, drivers),
        audit=audit_top(summary, drivers),
        notes=(*content.notes, *_better_model(summary.findings.cut), *drivers.notes),
    )


def describe_details(summary: Summary, histograms: pl.DataFrame) -> Details:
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
        settings={name: value for name, value in named.items() if value}
        | table.settings.as_text(findings.binned.thresholds),
    )


def count_histograms(attributes: list[Attribute], sizes: tuple[int, int]) -> pl.DataFrame:
    """The share of each end at each value or bin of each attribute."""
    rows = [
        (attribute.name, c.condition.label(), c.counts[0] / sizes[0], c.counts[1] / sizes[1])
        for attribute in attributes
        for c in partition(attribute, sizes)
    ]
    return pl.DataFrame(rows, SCHEMA, orient="row")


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


def _for_other_columns(rules: RuleList, taken: list[int]) -> Iterator[int]:
    """The places of the first few rules on each column that the `taken` rules do not name."""
    named, members = rules_by_column(rules.take(taken)), np.ascontiguousarray(rules.members)
    for name in [name for name in rules_by_column(rules) if name not in named][:_N_OTHER_COLUMNS]:
        own = [k for k, condition in enumerate(rules.conditions) if condition.column == name]
        places = np.flatnonzero(np.isin(members, own)) // members.shape[1]
        yield from np.unique(places)[:_N_FOR_A_COLUMN].tolist()


def _scorecard_cut(card: Any, cut: Cut) -> ScorecardCut | None:
    """None for a scorecard that was fitted on other names than the table has."""
    frame, top = cut.table.frame, cut.ends.top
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
        frame = cut.table.frame  # It is cut many times, which is faster if it is in one piece.
        return replace(cut.table, frame=frame.rechunk() if len(frame) < LONG else frame)
    top, bottom = (max(1, round(size / weight)) for size in cut.ends.sizes)
    rng = np.random.default_rng(cut.table.settings.random_state)
    return cut.table.on_rows(sample.thinned((top, bottom, limits.MAX_MIDDLE), rng).rows)


def _gather_notes(summary: Summary) -> tuple[Note, ...]:
    """In the order of the stages that they concern."""
    findings = summary.findings
    table, outcome = findings.cut.table, findings.cut.outcome
    return (
        *table.notes,
        *table.ranking.notes,
        *upside_down(table.ranking, table.notes),
        *findings.cut.ends.notes,
        *findings.binned.notes,
        *findings.notes,
        *_judged_across_groups(findings.cut),
        *(outcome_warnings(outcome) if outcome else ()),
        *open_rows_note(findings.cut),
        *_estimated_shares(summary),
        *copies_of_the_score(summary),
        *leaks_of_the_target(summary),
        *_chance(summary),
        *_better_conditions(summary),
    )


def _better_model(cut: Cut) -> list[Note]:
    if not cut.table.ranking.trained:
        return []
    from rankwise.explanation.models.trial import boosting_note  # It imports scikit-learn.

    return boosting_note(cut.table, len(cut.ends.top))


def _estimated_shares(summary: Summary) -> list[Note]:
    if summary.sampled.sample.weights.max() <= 1:
        return []
    text = (
        f"Shares of all rows are estimated, from the ends and {limits.MAX_MIDDLE:,} rows of the "
        "middle."
    )
    return [Note(text, "shares-estimated")]


def _judged_across_groups(cut: Cut) -> list[Note]:
    group, outcome = cut.table.roles.group, cut.outcome
    if group is None or outcome is None or outcome.group is not None:
        return []
    text = (
        f"{outcome.target!r} never varies inside a group of {group!r}, so the ranking is compared "
        "with it across the groups. That says nothing about the order inside a group, which the "
        "rules describe. To describe the order of all rows, leave out `group`."
    )
    return [
        Note(text, "target-constant-in-groups", severity="warning", columns=[outcome.target, group])
    ]


def _chance(summary: Summary) -> list[Note]:
    """Say when the ends are too small to show anything, or when nothing stands out."""
    findings = summary.findings
    rules, alpha = findings.rules, findings.settings.alpha
    if findings.test.p_adjusted_of(0.85, 0.15) > alpha:
        sizes = "`movers`" if findings.cut.table.ranking.labels else "`top` and `bottom`"
        text = (
            f"Ends of {rules.sizes[0]:,} and {rules.sizes[1]:,} rows are too small to tell most "
            f"rules from chance. Raise {sizes}, or describe the rows with fewer `columns`."
        )
        return [Note(text, "ends-too-small", severity="warning")]
    if any(end.rules or end.traits for end in summary.ends) or (rules.p_adjusted <= alpha).any():
        return []
    text = f"No rule is significant at `alpha={alpha}`: chance alone often gives as much."
    text += " Those that pass the thresholds may well be accidents." if len(rules) else ""
    return [Note(text, "nothing-significant")]


def _better_conditions(summary: Summary) -> list[Note]:
    if (hint := summary.ends[0].hint) is None:
        return []
    kinds = dict.fromkeys([*summary.findings.settings.conditions, *hint.kinds])
    examples = {
        "sets": "a set of values",
        "dates": "a part of a date",
        "pairs": "two columns",
        "words": "a tag or a word",
    }
    text = (
        f"A condition on {' or on '.join(examples[kind] for kind in hint.kinds)} would describe "
        f"the top clearly better: {listed(hint.subjects)}. To allow it, give "
        f'`conditions="{",".join(kinds)}"`.'
    )
    return [Note(text, "better-conditions", columns=hint.columns)]
