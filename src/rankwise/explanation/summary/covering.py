"""Choose an end's summary by sequential covering: each rule is for the rows not yet covered."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rankwise.core.arrays import Floats, Mask
from rankwise.explanation.binning.attributes import attribute_of, gather
from rankwise.explanation.ends.sample import Sample
from rankwise.explanation.ends.sizes import MIDDLE
from rankwise.explanation.inputs.roles import Roles
from rankwise.explanation.inputs.settings import Settings
from rankwise.explanation.summary.drafts import Draft, DraftBins, draft_rules
from rankwise.explanation.summary.evidence import evidence
from rankwise.explanation.summary.significance import SummaryTest
from rankwise.explanation.summary.tuning import SampleColumns, Tuner
from rankwise.rules.conditions import Condition

MAX_RULES = 10

_LONGEST = 6  # With no `max_length`.
_DRAFT_ROWS = (3_000, 3_000, 8_000)  # Of the top, the bottom and the middle.
_N_TUNED = 3  # How many of the best drafts are tuned, beside the best of each length.
_MIN_NEW_OF_END = 0.03  # The share of its end that a rule must newly cover.
_MIN_NEW_OF_RULE = 0.5  # The share of a rule's rows in its end that must be newly covered.
# An extra condition must make its rule 1.5 times as precise, and keep 30% of its rows in the end.
_PRECISION_GAIN, _MIN_KEPT = 1.5, 0.3


@dataclass(frozen=True)
class DraftRows:
    """The part of the sample on which rules are drafted, with its values binned."""

    index: NDArray[np.intp]  # Into the sample.
    weights: Floats
    bins: DraftBins

    @classmethod
    def of(
        cls,
        sample: Sample,
        features: pl.DataFrame,
        roles: Roles,
        categorical: set[str],
        rng: np.random.Generator,
    ) -> "DraftRows":
        some = sample.thinned(_DRAFT_ROWS, rng)
        by_row = np.argsort(sample.rows)
        index = by_row[np.searchsorted(sample.rows[by_row], some.rows)]
        n_in_ends = int(np.count_nonzero(some.sides != MIDDLE))
        attributes = [attribute_of(one, n_in_ends, roles) for one in gather(features, some.rows)]
        return cls(index, some.weights, DraftBins(attributes, categorical))


class Covering:
    """Chooses the summary's rules for one end."""

    def __init__(
        self,
        sample: Sample,
        columns: SampleColumns,
        draft_rows: DraftRows,
        test: SummaryTest,
        settings: Settings,
    ) -> None:
        self.draft_rows, self.test, self.columns = draft_rows, test, columns
        self.is_own, self.weights = sample.sides == test.end, sample.weights
        self.longest = min(settings.max_length or _LONGEST, _LONGEST)
        self.alpha = settings.alpha
        self.min_new = _MIN_NEW_OF_END * np.count_nonzero(self.is_own)

    def choose(self) -> list[list[Condition]]:
        rules: list[list[Condition]] = []
        left = np.ones(len(self.is_own), bool)
        while len(rules) < MAX_RULES and np.count_nonzero(self.is_own & left) >= self.min_new:
            rule = next((rule for rule in self._proposals(left) if self._adds_to(rule, left)), None)
            if rule is None:
                break
            rules.append(rule)
            left = left & ~self.columns.meets_all(rule)
        return rules

    def _draft(self, left: Mask, longest: int) -> tuple[list[Draft], Tuner]:
        index, weights = self.draft_rows.index, self.draft_rows.weights
        drafts = draft_rules(
            self.draft_rows.bins, self.is_own[index], weights, left[index], longest
        )
        return drafts, Tuner(self.columns, self.is_own, self.weights, left, self.alpha)

    def _proposals(self, left: Mask) -> Iterator[list[Condition]]:
        """Tuned rules, best first. A shorter one may be significant where a longer is not."""
        drafts, tuner = self._draft(left, self.longest)
        best_by_length = {len(draft.conditions): draft for draft in reversed(drafts)}
        singles = [draft for draft in drafts if len(draft.conditions) == 1]
        first = dict.fromkeys([*drafts[:_N_TUNED], *best_by_length.values()])
        for some in (first, [draft for draft in singles[:_N_TUNED] if draft not in first]):
            tuned = (tuner.tune(draft.conditions) for draft in some)
            for rule, _ in sorted(tuned, key=lambda pair: -pair[1]):
                if rule:
                    yield from self._more_precise(rule, tuner)
                    yield rule

    def _more_precise(self, rule: list[Condition], outer: Tuner) -> Iterator[list[Condition]]:
        """`rule` with one more condition, if that makes it far more precise.

        By evidence alone, two causes that share conditions would become one imprecise rule.
        """
        if len(rule) == self.longest:
            return
        inside = self.columns.meets_all(rule, outer.left)
        drafts, tuner = self._draft(inside, 1)
        used = {condition.column for condition in rule}
        draft = next((draft for draft in drafts if draft.conditions[0].column not in used), None)
        if draft and (more := tuner.tune(draft.conditions)[0]):
            own, rest = tuner.weighted_counts(self.columns.meets_all(more, inside))
            all_own, all_rest = tuner.totals
            precise = own / (own + rest) >= _PRECISION_GAIN * all_own / (all_own + all_rest)
            if precise and own >= _MIN_KEPT * all_own and (kept := outer.pruned(rule + more)):
                yield kept

    def _adds_to(self, rule: list[Condition], left: Mask) -> bool:
        """Whether it is significant, covers enough new rows, and raises the summary's evidence."""
        mask = self.columns.meets_all(rule)
        n_own, n_new = (np.count_nonzero(mask & self.is_own & among) for among in (True, left))
        if n_new < max(self.min_new, _MIN_NEW_OF_RULE * n_own):
            return False

        def weighted_counts(rows: Mask | bool) -> list[float]:
            return [self.weights[rows & side].sum() for side in (self.is_own, ~self.is_own)]

        before, after = (
            evidence(*weighted_counts(rows), *weighted_counts(True))
            for rows in (~left, ~left | mask)
        )
        return after > before and self.test.p_adjusted(rule) <= self.alpha
