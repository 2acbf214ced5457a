"""From attributes to rules: bin, search, rank, and say what the limits and thresholds did."""

from dataclasses import dataclass
from functools import cached_property

from rankwise.errors import InputError
from rankwise.explanation.attributes import Attribute
from rankwise.explanation.binning import Candidate, candidates
from rankwise.explanation.cuts import END_NAMES
from rankwise.explanation.ends import Ends
from rankwise.explanation.measures import Thresholds, leverage_cap
from rankwise.explanation.misses import describe_misses, nearest_misses
from rankwise.explanation.rules import Rules
from rankwise.explanation.search import Limit, search
from rankwise.explanation.settings import Settings
from rankwise.explanation.significance import Contrast, Test
from rankwise.explanation.space import build_space, searchable
from rankwise.report.progress import Progress
from rankwise.wording import counted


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
    fewest = min(thresholds.min_count(0), thresholds.min_count(1))
    every = [c for attribute in attributes for c in candidates(attribute, sizes, fewest)]
    frequent = searchable(every, thresholds)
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
