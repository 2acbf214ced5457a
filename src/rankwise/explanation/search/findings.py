"""Search for the rules, sort and test them, and say what the thresholds and limits did.

A search that is too large is refused as early as that can be known.
"""

import heapq
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import ROUND_FLOOR, Context
from functools import cached_property

import numpy as np

from rankwise.core.errors import InputError
from rankwise.core.notes import Note
from rankwise.core.progress import Progress, no_progress
from rankwise.core.wording import counted, percent
from rankwise.explanation.binning.attributes import Candidate
from rankwise.explanation.binning.candidates import Binned, bin_columns
from rankwise.explanation.ends.cut import Cut
from rankwise.explanation.inputs.settings import Settings
from rankwise.explanation.search.p_adjusted import Contrast, RuleTest
from rankwise.explanation.search.strongest import Limit, expected_limit, search, sort_rules
from rankwise.explanation.search.walk import ConditionCounts, find_condition_rows, searchable
from rankwise.rules.measures import Thresholds, leverage_cap
from rankwise.rules.rule_list import RuleList

N_MISSES = 3
_MOST_CONDITIONS = 200
_LONGEST = 3


@dataclass(frozen=True)
class Findings:
    """Every rule that passes the thresholds, strongest first."""

    binned: Binned
    test: RuleTest
    rules: RuleList
    complete: bool  # False if `max_rules` cut the list short.

    @property
    def cut(self) -> Cut:
        return self.binned.cut

    @property
    def settings(self) -> Settings:
        return self.cut.table.settings

    @cached_property
    def misses(self) -> dict[int, RuleList]:
        """The nearest misses of each end that has no rule."""
        sizes, max_length = self.rules.sizes, self.settings.max_length
        return {
            end: nearest_misses(self.binned.all_candidates, end, sizes, max_length, self.test)
            for end in (0, 1)
            if self.complete
            and end not in self.rules.ends
            and end != self.cut.table.ranking.control
        }

    @property
    def notes(self) -> list[Note]:
        notes, sizes, min_leverage = [], self.rules.sizes, self.settings.min_leverage
        if min_leverage is not None and min_leverage > (cap := leverage_cap(sizes)):
            text = (
                f"`min_leverage={min_leverage}` cannot be reached: with ends of {sizes[0]:,} "
                f"and {sizes[1]:,} rows, no rule can have a leverage above {cap:.3g}."
            )
            notes.append(Note(text, "leverage-unreachable"))
        if not self.complete:
            ends = self.rules.ends
            one_sided = f", all for {self.cut.labels[ends[0]]}" if (ends == ends[0]).all() else ""
            text = (
                f"Kept the {counted(len(self.rules), 'rule')} of highest leverage{one_sided}. More "
                "passed: to keep them all, give `max_rules=None`."
            )
            notes.append(Note(text, "rules-cut-short"))
        thresholds, labels = self.binned.thresholds, self.cut.labels
        return notes + [
            describe_misses(m, end, thresholds, labels) for end, m in self.misses.items()
        ]


def search_rules(binned: Binned, progress: Progress = no_progress) -> Findings:
    settings, thresholds, ends = binned.cut.table.settings, binned.thresholds, binned.cut.ends
    frequent = searchable(binned.candidates, thresholds)
    check_pairs(frequent, thresholds, settings)
    searched = find_condition_rows(frequent, ends.sizes)
    found = search(
        searched,
        thresholds,
        max_length=settings.max_length,
        max_rules=settings.max_rules,
        n_threads=settings.n_threads,
        progress=progress,
    )
    if found.limit:
        raise past_limit(found.limit)
    conditions = [candidate.condition for candidate in frequent]
    rules = sort_rules(found.batches, conditions, ends.sizes, settings.measure)
    attributes = {attribute.name: attribute for attribute in binned.attributes}
    test = RuleTest(attributes, Contrast(ends.by_group), settings.n_sizes_tried)
    tested = test.with_p_values(rules, searched, settings.n_threads)
    if (control := binned.cut.table.ranking.control) is not None:
        tested = tested.take((tested.ends != control).nonzero()[0])
    return Findings(binned, test, tested, found.complete)


def nearest_misses(
    candidates: Sequence[Candidate],
    end: int,
    sizes: tuple[int, int],
    max_length: int | None,
    test: RuleTest,
) -> RuleList:
    """The rules of highest leverage for one end, with no thresholds, among its best conditions."""
    best = heapq.nlargest(
        _MOST_CONDITIONS,
        (c for c in candidates if c.usable[end]),
        key=lambda c: c.counts[end] * sizes[1 - end] - c.counts[1 - end] * sizes[end],
    )
    anything = Thresholds(sizes)
    best = searchable([c._replace(usable=(end == 0, end == 1)) for c in best], anything)
    longest = min(max_length or _LONGEST, _LONGEST)
    searched = find_condition_rows(best, sizes)
    found = search(searched, anything, max_length=longest, max_rules=N_MISSES)
    rules = sort_rules(found.batches, [c.condition for c in best], sizes)
    return test.with_p_values(rules, searched)


def describe_misses(
    misses: RuleList, end: int, thresholds: Thresholds, labels: tuple[str, str]
) -> Note:
    name = labels[end]
    if not len(misses):
        text = f"No rule passes for {name}: nothing is more common there than in {labels[1 - end]}."
        return Note(text, "no-rule-passes")
    nearest = next(iter(misses))
    needs = []
    if nearest.counts[end] < thresholds.min_counts[end]:
        needs.append(f"`min_coverage={_round_down(nearest.coverage(end))}`")
    if misses.gains()[0] < thresholds.min_gain:
        needs.append(f"`min_leverage={_round_down(nearest.leverage(end))}`")
    text = (
        f"No rule passes the full list's thresholds for {name}. "
        f"The nearest miss is {nearest} "
        f"({percent(nearest.coverage(0))} of {labels[0]}, "
        f"{percent(nearest.coverage(1))} of {labels[1]}): "
        f"{' with '.join(needs)} would admit it."
    )
    columns = [name for one in nearest.conditions for name in one.columns]
    return Note(text, "no-rule-passes", columns=columns)


def _round_down(value: float) -> float:
    return float(Context(prec=2, rounding=ROUND_FLOOR).create_decimal(repr(value)))


WIDE = 20_000  # Past this many columns, a sample of them is tried first.
SAMPLED_COLUMNS = 2_000
_FEWEST_RULES = 100  # With fewer, a sample cannot tell how far `max_rules` prunes the search.
_TYPICAL_CONDITIONS = 20  # A column with more conditions than this is unlike the others.


def check_width(cut: Cut) -> None:
    """Refuse a very wide table if a sample of its columns suggests twice the work limit.

    Binning every column is slow, and would be wasted on a search that is then refused.
    """
    table = cut.table
    names, settings = table.roles.attributes, table.settings
    if len(names) <= WIDE or settings.max_length == 1:
        return
    share = SAMPLED_COLUMNS / len(names)
    if settings.max_rules is not None:
        settings = replace(settings, max_rules=int(share * settings.max_rules))
    if settings.max_rules is not None and settings.max_rules < _FEWEST_RULES:
        return
    places = np.random.default_rng(0).choice(len(names), SAMPLED_COLUMNS, replace=False)
    roles = replace(table.roles, attributes=[names[k] for k in places])
    try:
        binned = bin_columns(replace(cut, table=replace(table, roles=roles)))
    except InputError:  # None of these columns can describe a row, but others may.
        return
    frequent = searchable(binned.candidates, binned.thresholds)
    seen = Counter(c.attribute.name for c in frequent)
    typical = [c for c in frequent if seen[c.attribute.name] <= _TYPICAL_CONDITIONS]
    check_pairs(typical, binned.thresholds, settings, 1 / share / math.sqrt(2))


def check_pairs(
    frequent: list[Candidate], thresholds: Thresholds, settings: Settings, scale: float = 1
) -> None:
    """Refuse if `scale` times as many conditions would pass the work limit with their pairs."""
    if settings.max_length != 1 and (
        limit := expected_limit(ConditionCounts.of(frequent), thresholds, settings.max_rules, scale)
    ):
        raise InputError(
            f"So many columns and categories pass the thresholds that their pairs alone are over "
            f"the work limit of {limit.size:,} candidates. Give `max_length=1`, or raise "
            "`min_coverage` or `min_leverage`, or `exclude` columns."
        )


def past_limit(limit: Limit) -> InputError:
    """The error for a search that stopped at a limit."""
    shorter = f"`max_length={limit.length - 1}`"
    stricter = "raise `min_coverage` or `min_leverage`"
    if limit.kind == "rules":
        return InputError(
            f"More than {limit.size:,} rules pass, which is the limit. Give `max_rules=100000` to "
            f"keep the strongest. Or give {shorter}, or {stricter}."
        )
    return InputError(
        f"The search stopped at its work limit of {limit.size:,} candidates, among the rules of "
        f"{limit.length} conditions. Give {shorter}, which finishes. Or {stricter}, or `exclude` "
        "columns that are near-copies of others."
    )
