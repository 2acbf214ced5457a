"""An explanation as it may be passed on: without its rows, and without any one row's cell."""

from dataclasses import replace

import polars as pl

from rankwise.explanation.binning.candidates import Binned, names_values, partition
from rankwise.explanation.content.parts import Content, Details, EndContent, sharpest
from rankwise.rules.conditions import Equals
from rankwise.rules.privacy import (
    FEWEST_ROWS,
    HIDDEN,
    RareValues,
    rare_values,
    shared_condition,
    shared_notes,
)
from rankwise.rules.rule import Rule
from rankwise.rules.rule_list import RuleList


def find_rare_values(binned: Binned) -> RareValues:
    """The values that the histograms or the rules may name, and that hardly any row has."""
    few = [
        one.condition
        for attribute in binned.attributes
        if names_values(attribute)
        for one in partition(attribute, binned.thresholds.sizes)
        if isinstance(one.condition, Equals) and sum(one.counts) < FEWEST_ROWS
    ]
    return rare_values(few, binned.cut.table.frame)


def shared_rules(rules: RuleList, rare: RareValues) -> RuleList:
    return replace(rules, conditions=[shared_condition(one, rare) for one in rules.conditions])


def shared_histograms(histograms: pl.DataFrame, rare: RareValues) -> pl.DataFrame:
    """The rare values of a column become one bar."""
    if not rare:
        return histograms
    bars = histograms.select("column", "value").iter_rows()
    values = [HIDDEN if value in rare.get(name, ()) else value for name, value in bars]
    merged = histograms.with_columns(value=pl.Series(values, dtype=pl.String))
    shares = pl.col("coverage_top", "coverage_bottom").sum().clip(upper_bound=1)
    return merged.group_by("column", "value", maintain_order=True).agg(shares)


def shared_content(content: Content, rare: RareValues, *, scores: bool = False) -> Content:
    """An end's first and last score are cells of two rows. Only `scores` keeps them exact."""

    def shared_end(end: EndContent) -> EndContent:
        return replace(
            end,
            leading=_shared(end.leading, rare),
            misses=end.misses and _shared(end.misses, rare),
            scores=end.scores if scores or not end.scores else _rounded(*end.scores),
        )

    nearest = [end.misses[0] for end in (content.top, content.bottom) if end.misses]
    named = zip(map(str, nearest), map(str, _shared(tuple(nearest), rare)), strict=True)
    return replace(
        content,
        top=shared_end(content.top),
        bottom=shared_end(content.bottom),
        notes=tuple(shared_notes(content.notes, named)),
        stored=content.stored.without_cells(),
    )


def shared_details(details: Details, histograms: pl.DataFrame, rare: RareValues) -> Details:
    if not rare:
        return details
    bars = sharpest(shared_histograms(histograms, rare))
    return replace(details, histograms=bars, strongest=_shared(details.strongest, rare))


def _rounded(first: float, last: float) -> tuple[float, float]:
    return float(f"{first:.3g}"), float(f"{last:.3g}")


def _shared(rules: tuple[Rule, ...], rare: RareValues) -> tuple[Rule, ...]:
    return tuple(
        replace(rule, conditions=tuple(shared_condition(one, rare) for one in rule.conditions))
        for rule in rules
    )
