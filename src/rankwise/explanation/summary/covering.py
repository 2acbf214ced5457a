"""Choose an end's rules one after another, each for the rows that the earlier ones leave."""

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
from rankwise.explanation.summary.drafts import Cells, Draft, grow
from rankwise.explanation.summary.evidence import evidence
from rankwise.explanation.summary.significance import Judge
from rankwise.explanation.summary.tuning import Columns, Polisher
from rankwise.rules.conditions import Condition

MAX_RULES = 10

_LONGEST = 6  # With no `max_length`.
_DRAFT_ROWS = (3_000, 3_000, 8_000)  # Of the top, the bottom and the middle.
_POLISHED = 3  # Of the best drafts. The others get a turn only if none of those will do.
_LEAST_NEW = 0.03  # The share of its end that a rule must add,
_LEAST_FRESH = 0.5  # and the share of its own rows there that must be new.
_SHARPER, _LEAST_KEPT = 1.5, 0.3  # The precision that a condition must gain, and the rows keep.


@dataclass(frozen=True)
class Drafting:
    """Some rows of the sample, cut into cells."""

    index: NDArray[np.intp]  # Into the sample.
    weights: Floats
    cells: Cells

    @classmethod
    def of(
        cls,
        sample: Sample,
        features: pl.DataFrame,
        roles: Roles,
        categorical: set[str],
        rng: np.random.Generator,
    ) -> "Drafting":
        some = sample.thinned(_DRAFT_ROWS, rng)
        by_row = np.argsort(sample.rows)
        index = by_row[np.searchsorted(sample.rows[by_row], some.rows)]
        n_in_ends = int(np.count_nonzero(some.sides != MIDDLE))
        attributes = [attribute_of(one, n_in_ends, roles) for one in gather(features, some.rows)]
        return cls(index, some.weights, Cells(attributes, categorical))


class Covering:
    def __init__(
        self, sample: Sample, columns: Columns, drafting: Drafting, judge: Judge, settings: Settings
    ) -> None:
        self.drafting, self.judge, self.columns = drafting, judge, columns
        self.is_own, self.weights = sample.sides == judge.end, sample.weights
        self.longest = min(settings.max_length or _LONGEST, _LONGEST)
        self.alpha = settings.alpha
        self.least_new = _LEAST_NEW * np.count_nonzero(self.is_own)

    def choose(self) -> list[list[Condition]]:
        rules: list[list[Condition]] = []
        left = np.ones(len(self.is_own), bool)
        while len(rules) < MAX_RULES and np.count_nonzero(self.is_own & left) >= self.least_new:
            rule = next((rule for rule in self._offers(left) if self._adds_to(rule, left)), None)
            if rule is None:
                break
            rules.append(rule)
            left = left & ~self.columns.meets_all(rule)
        return rules

    def _draft(self, left: Mask, longest: int) -> tuple[list[Draft], Polisher]:
        index, weights = self.drafting.index, self.drafting.weights
        drafts = grow(self.drafting.cells, self.is_own[index], weights, left[index], longest)
        return drafts, Polisher(self.columns, self.is_own, self.weights, left, self.alpha)

    def _offers(self, left: Mask) -> Iterator[list[Condition]]:
        """Polished rules, best first. A shorter one may be significant where a longer is not."""
        drafts, polisher = self._draft(left, self.longest)
        best_by_length = {len(draft.conditions): draft for draft in reversed(drafts)}
        singles = [draft for draft in drafts if len(draft.conditions) == 1]
        first = dict.fromkeys([*drafts[:_POLISHED], *best_by_length.values()])
        for some in (first, [draft for draft in singles[:_POLISHED] if draft not in first]):
            polished = (polisher.polish(draft.conditions) for draft in some)
            for rule, _ in sorted(polished, key=lambda pair: -pair[1]):
                if rule:
                    yield from self._sharpened(rule, polisher)
                    yield rule

    def _sharpened(self, rule: list[Condition], outer: Polisher) -> Iterator[list[Condition]]:
        """`rule` with one more condition, if that makes it far more precise.

        Evidence alone would tell two causes that share conditions as one loose rule.
        """
        if len(rule) == self.longest:
            return
        inside = self.columns.meets_all(rule, outer.left)
        drafts, polisher = self._draft(inside, 1)
        used = {condition.column for condition in rule}
        draft = next((draft for draft in drafts if draft.conditions[0].column not in used), None)
        if draft and (more := polisher.polish(draft.conditions)[0]):
            own, rest = polisher.weighed(self.columns.meets_all(more, inside))
            all_own, all_rest = polisher.totals
            sharper = own / (own + rest) >= _SHARPER * all_own / (all_own + all_rest)
            if sharper and own >= _LEAST_KEPT * all_own and (kept := outer.pruned(rule + more)):
                yield kept

    def _adds_to(self, rule: list[Condition], left: Mask) -> bool:
        """Whether it is significant, tells a new story, and does not blur the earlier ones."""
        mask = self.columns.meets_all(rule)
        n_own, n_new = (np.count_nonzero(mask & self.is_own & among) for among in (True, left))
        if n_new < max(self.least_new, _LEAST_FRESH * n_own):
            return False

        def weighed(rows: Mask | bool) -> list[float]:
            return [self.weights[rows & side].sum() for side in (self.is_own, ~self.is_own)]

        before, after = (evidence(*weighed(rows), *weighed(True)) for rows in (~left, ~left | mask))
        return after > before and self.judge.p_adjusted(rule) <= self.alpha
