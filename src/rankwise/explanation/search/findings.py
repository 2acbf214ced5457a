"""Search for the rules, sort and test them, and say what the thresholds and limits did."""

from dataclasses import dataclass
from functools import cached_property

from rankwise.core.notes import Note
from rankwise.core.progress import Progress, no_progress
from rankwise.core.wording import counted
from rankwise.explanation.binning.columns import Binned
from rankwise.explanation.ends.rows import Cut
from rankwise.explanation.inputs.settings import Settings
from rankwise.explanation.search.condition_rows import find_condition_rows, searchable
from rankwise.explanation.search.misses import describe_misses, nearest_misses
from rankwise.explanation.search.significance import Contrast, RuleTest
from rankwise.explanation.search.sorting import sort_rules
from rankwise.explanation.search.strongest import search
from rankwise.explanation.search.work_limit import check_pairs, past_limit
from rankwise.rules.measures import leverage_cap
from rankwise.rules.rule import END_NAMES
from rankwise.rules.rule_list import RuleList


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
            if self.complete and end not in self.rules.ends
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
            one_sided = f", all for the {END_NAMES[ends[0]]}" if (ends == ends[0]).all() else ""
            text = (
                f"Kept the {counted(len(self.rules), 'rule')} of highest leverage{one_sided}. More "
                "passed: to keep them all, give `max_rules=None`."
            )
            notes.append(Note(text, "rules-cut-short"))
        thresholds = self.binned.thresholds
        return notes + [describe_misses(m, end, thresholds) for end, m in self.misses.items()]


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
    return Findings(binned, test, test.with_p_values(rules, searched), found.complete)
