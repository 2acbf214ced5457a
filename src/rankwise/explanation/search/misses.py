"""What to say when no rule passes: the nearest misses, and the thresholds that would admit them."""

import heapq
from collections.abc import Sequence
from decimal import ROUND_FLOOR, Context

from rankwise.core.notes import Note
from rankwise.core.wording import percent
from rankwise.explanation.binning.candidates import Candidate
from rankwise.explanation.search.condition_rows import find_condition_rows, searchable
from rankwise.explanation.search.significance import RuleTest
from rankwise.explanation.search.sorting import sort_rules
from rankwise.explanation.search.strongest import search
from rankwise.rules.measures import Thresholds
from rankwise.rules.rule import END_NAMES
from rankwise.rules.rule_list import RuleList

N_MISSES = 3
_MOST_CONDITIONS = 200
_LONGEST = 3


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


def describe_misses(misses: RuleList, end: int, thresholds: Thresholds) -> Note:
    name = END_NAMES[end]
    if not len(misses):
        text = (
            f"No rule passes for the {name}: nothing is more common there than in the "
            f"{END_NAMES[1 - end]}."
        )
        return Note(text, "no-rule-passes")
    nearest = next(iter(misses))
    needs = []
    if nearest.counts[end] < thresholds.min_counts[end]:
        needs.append(f"`min_coverage={_round_down(nearest.coverage(end))}`")
    if misses.gains()[0] < thresholds.min_gain:
        needs.append(f"`min_leverage={_round_down(nearest.leverage(end))}`")
    text = (
        f"No rule passes the full list's thresholds for the {name}. "
        f"The nearest miss is {nearest} "
        f"({percent(nearest.coverage(0))} of the top, "
        f"{percent(nearest.coverage(1))} of the bottom): "
        f"{' with '.join(needs)} would admit it."
    )
    columns = [name for one in nearest.conditions for name in one.columns]
    return Note(text, "no-rule-passes", columns=columns)


def _round_down(value: float) -> float:
    return float(Context(prec=2, rounding=ROUND_FLOOR).create_decimal(repr(value)))
