"""From attributes to rules: bin, search, rank, and say what the limits and thresholds did."""

from dataclasses import dataclass

from rankwise.errors import InputError
from rankwise.explanation.attributes import Attribute
from rankwise.explanation.binning import candidates
from rankwise.explanation.ends import END_NAMES
from rankwise.explanation.measures import Thresholds, leverage_cap
from rankwise.explanation.misses import describe_misses, nearest_misses
from rankwise.explanation.rules import Rules
from rankwise.explanation.search import Limit, search
from rankwise.explanation.settings import Settings
from rankwise.explanation.space import Space, build_space, searchable
from rankwise.report.progress import Progress
from rankwise.wording import counted


@dataclass(frozen=True)
class Findings:
    settings: Settings
    attributes: list[Attribute]
    thresholds: Thresholds
    space: Space
    rules: Rules
    complete: bool
    misses: dict[int, Rules]  # For each end that has no rule.

    @property
    def notes(self) -> list[str]:
        notes, given, sizes = [], self.settings, self.thresholds.sizes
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
    attributes: list[Attribute], sizes: tuple[int, int], settings: Settings, progress: Progress
) -> Findings:
    thresholds = Thresholds.of(sizes, settings.min_coverage, settings.min_leverage)
    every = [c for attribute in attributes for c in candidates(attribute, sizes)]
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
    bare_ends = {0, 1} - {batch.end for batch in found.batches} if found.complete else ()
    misses = {end: nearest_misses(every, end, sizes, settings.max_length) for end in bare_ends}
    return Findings(settings, attributes, thresholds, space, rules, found.complete, misses)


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
