"""Choose each end's summary rules and its portrait, and measure them on the whole list."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from rankwise.core.arrays import Floats, Mask
from rankwise.core.kernels import thread_map
from rankwise.explanation.binning.attributes import LONG
from rankwise.explanation.ends.sample import MAX_END, Sample, draw_sample
from rankwise.explanation.ends.sizes import MIDDLE, TOP
from rankwise.explanation.search.findings import Findings
from rankwise.explanation.summary.bins import SearchRows
from rankwise.explanation.summary.choosing import Chooser, Hint
from rankwise.explanation.summary.columns import SampleColumns
from rankwise.explanation.summary.portrait import longest_conjunction, without_copies
from rankwise.explanation.summary.significance import SummaryTest
from rankwise.explanation.summary.wording import simplest
from rankwise.rules import bitsets
from rankwise.rules.conditions import Condition, in_reading_order
from rankwise.rules.rule import Rule


@dataclass(frozen=True)
class Shares:
    """The rows that meet a rule, or any of several rules, compared with an end."""

    coverage: float  # Their share of that end,
    share_all: float  # their share of all rows,
    precision: float  # and the share of them that lie in that end.


@dataclass(frozen=True)
class SampledTable:
    """The sample with its cells, which stands for the whole list when a rule is measured."""

    sample: Sample
    columns: SampleColumns
    names: list[str]  # Of the attributes, in the order of the table.
    sizes: tuple[int, int]  # Of the ends.
    n_rows: int  # How many rows the sample stands for.
    outcomes: Floats | None

    def shares(self, mask: Mask, end: int) -> Shares:
        counts = self._counts(mask)
        meeting = counts[0] + counts[1] + counts[MIDDLE] * self.sample.weights[-1]
        own = counts[end]
        return Shares(own / self.sizes[end], float(meeting / self.n_rows), float(own / meeting))

    def measured(self, conditions: Sequence[Condition], end: int, p_adjusted: float) -> Rule:
        """The rule of these conditions, with its figures."""
        mask = self.columns.meets_all(conditions)
        top, bottom, _ = self._counts(mask)
        shares = self.shares(mask, end)
        return Rule(
            end,
            tuple(in_reading_order(conditions, self.names)),
            (top, bottom),
            self.sizes,
            float(p_adjusted),
            share_all=shares.share_all,
            precision=shares.precision,
            outcome_rate=self.outcome_rate(conditions),
        )

    def reworded(self, rule: Rule) -> Rule:
        """The same rows, with each condition in its simplest form."""
        conditions = [simplest(one, self.columns.table) for one in rule.conditions]
        return replace(rule, conditions=tuple(in_reading_order(conditions, self.names)))

    def outcome_rate(self, conditions: Sequence[Condition]) -> float | None:
        """The mean outcome of the rows that meet the conditions. None without a target."""
        if self.outcomes is None:
            return None
        known = self.columns.meets_all(conditions) & np.isfinite(self.outcomes)
        if not known.any():
            return math.nan
        return float(np.average(self.outcomes[known], weights=self.sample.weights[known]))

    def _counts(self, mask: Mask) -> list[int]:
        """In the top, the bottom and the middle, which the sample holds in that order."""
        return [int(np.count_nonzero(side)) for side in np.split(mask, np.cumsum(self.sizes))]


@dataclass(frozen=True)
class EndSummary:
    rules: tuple[Rule, ...]  # At most ten, the one that covers most of the end first.
    together: Shares | None  # Of the rows that meet any of them. None if there is no rule.
    portrait: Rule | None
    traits: tuple[Rule, ...]  # The portrait's conditions, each as a rule, strongest first.
    hint: Hint | None = None


@dataclass(frozen=True)
class Summary:
    findings: Findings
    sampled: SampledTable
    chosen_on: SampleColumns  # The rows that chose the rules: the sample, or a part of it.
    ends: tuple[EndSummary, EndSummary]


def summarize(findings: Findings) -> Summary:
    table, ends = findings.cut.table, findings.cut.ends
    attributes, settings = findings.binned.attributes, findings.settings
    names = [attribute.name for attribute in attributes]
    features, rng = table.frame[names], np.random.default_rng([settings.random_state, 0])
    sample = draw_sample(features, table, ends, rng)
    sampled = SampledTable(
        sample,
        SampleColumns(features, sample.rows),
        names,
        ends.sizes,
        n_rows=sum(ends.sizes) + int(ends.between.sum()),
        outcomes=None if table.target is None else table.target.values[sample.rows],
    )
    columns = sampled.columns
    if findings.cut.contrasts_ends and ends.between.any():  # Only the ends choose and test rules.
        sample = sample.without_middle()
        columns = SampleColumns(features, sample.rows)
    few, chosen_on = sample, columns
    if max(ends.sizes) > MAX_END:  # Rules are chosen on fewer rows, and then measured on all.
        few = sample.thinned((MAX_END, MAX_END, len(sample.rows)), rng)
        chosen_on = SampleColumns(features, few.rows)
    search_rows = SearchRows(few, features, attributes, rng)

    def summarize_end(end: int) -> EndSummary:
        if end == table.ranking.control:
            return EndSummary((), None, None, ())
        test = SummaryTest(sample, columns, findings, end)
        chooser = Chooser(search_rows, test, settings)
        chosen = chooser.rules(few, chosen_on)
        rules = tuple(
            replace(sampled.measured(rule, end, test.p_adjusted(rule)), stability=stability)
            for rule, stability in zip(chosen, chooser.stabilities(chosen), strict=True)
        )
        masks = [sampled.columns.meets_all(rule) for rule in chosen]
        return EndSummary(
            tuple(map(sampled.reworded, rules)),
            sampled.shares(np.any(masks, axis=0), end) if masks else None,
            *_portrait(findings, sampled, chosen_on, end),
            hint=chooser.hint() if end == TOP else None,
        )

    with thread_map(min(settings.n_threads, 2) if sum(ends.sizes) >= LONG else 1) as each:
        top, bottom = each(summarize_end, (0, 1))
    return Summary(findings, sampled, chosen_on, (top, bottom))


def _portrait(
    findings: Findings, sampled: SampledTable, columns: SampleColumns, end: int
) -> tuple[Rule | None, tuple[Rule, ...]]:
    """An end's portrait and its traits. Its `p_adjusted` is that of its weakest condition."""
    test, sizes = findings.test, sampled.sizes
    size, other = sizes[end], sizes[1 - end]
    common = findings.binned.common(end)
    common.sort(key=lambda c: c.counts[1 - end] * size - c.counts[end] * other)
    conditions, p_values, sets, in_both = [], [], [], []
    for candidate in common:
        mask = candidate.mask()
        p = test.p_value(mask, end) * test.correction([test.choices(candidate.condition)])
        if p <= findings.settings.alpha:
            conditions.append(candidate.condition)
            p_values.append(p)
            in_both.append(bitsets.pack(mask[None]))
            sets.append(bitsets.pack((mask[sizes[0] :] if end else mask[: sizes[0]])[None]))
    if not conditions:
        return None, ()
    packed = np.concatenate(sets)
    distinct = without_copies(
        np.concatenate(in_both), sum(sizes), lambda k: columns.meets(conditions[k])
    )
    chosen = [distinct[k] for k in longest_conjunction(packed[distinct], size)]
    traits = tuple(sampled.measured([conditions[k]], end, p_values[k]) for k in chosen)
    weakest = max(trait.p_adjusted for trait in traits)
    portrait = sampled.measured([conditions[k] for k in chosen], end, weakest)
    return sampled.reworded(portrait), tuple(map(sampled.reworded, traits))
