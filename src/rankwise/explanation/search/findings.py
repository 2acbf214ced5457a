"""From attributes to rules: bin, search, rank, and say what the limits and thresholds did."""

import math
from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property

from rankwise.core.errors import InputError
from rankwise.core.progress import Progress
from rankwise.core.wording import counted
from rankwise.explanation.binning.attributes import Attribute
from rankwise.explanation.binning.candidates import Candidate, candidates
from rankwise.explanation.ends.rows import Ends
from rankwise.explanation.ends.sizes import END_NAMES
from rankwise.explanation.inputs.settings import Settings
from rankwise.explanation.search.misses import describe_misses, nearest_misses
from rankwise.explanation.search.significance import Contrast, Test
from rankwise.explanation.search.space import Counted, build_space, searchable
from rankwise.explanation.search.strongest import Limit, foresee, search
from rankwise.rules.measures import Thresholds, leverage_cap
from rankwise.rules.rule_list import Rules

_FEWEST_TO_FORETELL = 100  # Rules. With fewer, a sample cannot tell how high they raise the bar.
_MOST_TO_FORETELL = 20  # Conditions of one column.


@dataclass(frozen=True)
class Findings:
    settings: Settings
    attributes: list[Attribute]
    skipped: list[str]  # Notes on the columns that are no attributes.
    thresholds: Thresholds
    test: Test
    rules: Rules
    complete: bool

    @cached_property
    def candidates(self) -> list[Candidate]:
        """Every condition, however rare."""
        return [c for a in self.attributes for c in candidates(a, self.thresholds.sizes)]

    @cached_property
    def misses(self) -> dict[int, Rules]:
        """The nearest misses of each end that has no rule."""
        given = self.thresholds.sizes, self.settings.max_length, self.test
        bare = [end for end in (0, 1) if self.complete and end not in self.rules.ends]
        return {end: nearest_misses(self.candidates, end, *given) for end in bare}

    @property
    def notes(self) -> list[str]:
        notes, given, sizes = list(self.skipped), self.settings, self.thresholds.sizes
        if given.min_leverage is not None and given.min_leverage > (cap := leverage_cap(sizes)):
            notes.append(
                f"`min_leverage={given.min_leverage}` is past the cap: with ends of {sizes[0]:,} "
                f"and {sizes[1]:,} rows, no rule can have a leverage above {cap:.3g}."
            )
        if not self.complete:
            ends = self.rules.ends
            one_sided = f", all for the {END_NAMES[ends[0]]}" if (ends == ends[0]).all() else ""
            notes.append(
                f"Kept the {counted(len(self.rules), 'rule')} of highest leverage{one_sided}. More "
                "passed: to keep them all, give `max_rules=None`."
            )
        return notes + [describe_misses(m, end, self.thresholds) for end, m in self.misses.items()]


def find_rules(
    attributes: list[Attribute],
    skipped: list[str],
    ends: Ends,
    settings: Settings,
    progress: Progress,
) -> Findings:
    sizes = ends.sizes
    thresholds = Thresholds.of(sizes, settings.min_coverage, settings.min_leverage)
    frequent = _frequent(attributes, thresholds)
    _check_pairs(frequent, thresholds, settings)
    space = build_space(frequent, sizes)
    found = search(
        space,
        thresholds,
        max_length=settings.max_length,
        max_rules=settings.max_rules,
        n_threads=settings.n_threads,
        progress=progress,
    )
    if found.limit:
        raise _past_limit(found.limit)
    rules = Rules.ranked(found.batches, [c.condition for c in frequent], sizes, settings.measure)
    test = Test({a.name: a for a in attributes}, Contrast(ends.by_group), settings.n_sizes_tried)
    rules = test.judge(rules, space)
    return Findings(settings, attributes, skipped, thresholds, test, rules, found.complete)


def check_outlook(some: list[Attribute], share: float, ends: Ends, settings: Settings) -> None:
    """Refuse if `some` attributes, a random `share` of all, foretell twice the work allowed."""
    if settings.max_rules is not None:
        settings = replace(settings, max_rules=int(share * settings.max_rules))
    if settings.max_rules is None or settings.max_rules >= _FEWEST_TO_FORETELL:
        thresholds = Thresholds.of(ends.sizes, settings.min_coverage, settings.min_leverage)
        frequent = _frequent(some, thresholds)
        seen = Counter(c.attribute.name for c in frequent)
        # One column of many categories stands for no others.
        usual = [c for c in frequent if seen[c.attribute.name] <= _MOST_TO_FORETELL]
        _check_pairs(usual, thresholds, settings, 1 / share / math.sqrt(2))


def _frequent(attributes: list[Attribute], thresholds: Thresholds) -> list[Candidate]:
    fewest = min(thresholds.min_count(0), thresholds.min_count(1))
    every = [c for a in attributes for c in candidates(a, thresholds.sizes, fewest)]
    return searchable(every, thresholds)


def _check_pairs(
    frequent: list[Candidate], thresholds: Thresholds, settings: Settings, scale: float = 1
) -> None:
    if settings.max_length != 1 and (
        limit := foresee(Counted.of(frequent), thresholds, settings.max_rules, scale)
    ):
        raise InputError(
            f"So many columns and categories pass the thresholds that their pairs alone are over "
            f"the work limit of {limit.size:,} candidates. Give `max_length=1`, or raise "
            "`min_coverage` or `min_leverage`, or `exclude` columns."
        )


def _past_limit(limit: Limit) -> InputError:
    shorter = f"Give `max_length={limit.length - 1}`, which finishes"
    stricter = "raise `min_coverage` or `min_leverage`"
    if limit.kind == "rules":
        return InputError(
            f"More than {limit.size:,} rules pass, which is the limit. Give `max_rules=100000` to "
            f"keep the strongest. Or give `max_length={limit.length - 1}`, or {stricter}."
        )
    return InputError(
        f"The search stopped at its work limit of {limit.size:,} candidates, among the rules of "
        f"{limit.length} conditions. {shorter}. Or {stricter}, or `exclude` "
        "columns that are near-copies of others."
    )
