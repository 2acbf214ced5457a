"""Measure chosen rules on the sample, and tell each end's story as plain data."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rankwise.core.arrays import Mask
from rankwise.explanation.binning.candidates import is_categorical
from rankwise.explanation.ends.rows import Ends
from rankwise.explanation.ends.sample import MAX_END, draw_sample
from rankwise.explanation.ends.sizes import MIDDLE
from rankwise.explanation.inputs.table import Study
from rankwise.explanation.search.findings import Findings
from rankwise.explanation.summary.covering import Covering, Drafting
from rankwise.explanation.summary.portrait import longest_conjunction
from rankwise.explanation.summary.significance import Judge
from rankwise.explanation.summary.tuning import Columns
from rankwise.report.content import End, Rule, Together
from rankwise.rules import bitsets
from rankwise.rules.conditions import Condition, in_reading_order
from rankwise.rules.rule_list import NO_CONDITION, Rules

_N_LEADING = 5
_N_STRONGEST = 250
_N_SCANNED = 20_000
_N_SLICES = 20


class Describer:
    def __init__(self, study: Study, ends: Ends, findings: Findings) -> None:
        self.findings, self.settings, self.sizes = findings, study.settings, ends.sizes
        self.names = [attribute.name for attribute in findings.attributes]
        features, rng = study.frame[self.names], self._rng(0)
        self.sample = draw_sample(features, study, ends, rng)
        self.columns = Columns(features, self.sample.rows)
        self._n_weighed = sum(ends.sizes) + int(ends.between.sum())
        self.outcomes = None if study.target is None else study.target.values[self.sample.rows]
        categorical = {a.name for a in findings.attributes if is_categorical(a)}
        self.few, self.few_columns = self.sample, self.columns
        if max(ends.sizes) > MAX_END:  # Rules are chosen on these, and then measured on all.
            self.few = self.sample.thinned((MAX_END, MAX_END, len(self.sample.rows)), rng)
            self.few_columns = Columns(features, self.few.rows)
        self.drafting = Drafting.of(self.few, features, study.roles, categorical, rng)

    def tell(self, end: int) -> End:
        rules, misses = self.findings.rules, self.findings.misses
        own = np.flatnonzero(rules.ends == end)
        judge = Judge(self.sample, self.columns, self.findings.test, end)
        summary = Covering(self.few, self.few_columns, self.drafting, judge, self.settings).choose()
        masks = [self.columns.meets_all(rule) for rule in summary]
        portrait, traits = self._portrait(end)
        return {
            "name": "bottom" if end else "top",
            "size": self.sizes[end],
            "n_rules": len(own),
            "n_significant": int(np.count_nonzero(rules.p_adjusted[own] <= self.settings.alpha)),
            "summary": [self._summary_rule(rule, judge) for rule in summary],
            "together": self._shares(np.any(masks, axis=0), end) if masks else None,
            "portrait": portrait,
            "traits": traits,
            "leading": rules.take(_unpadded(rules, end, _N_LEADING)).to_dicts(),
            "misses": misses[end].to_dicts() if end in misses else None,
        }

    def profile(self, rule: Rule) -> list[float]:
        """The share of the rows that meet `rule`, in equal slices of the ranking."""
        mask, weights = self._mask(rule), self.sample.weights
        slices = (self.sample.depths * np.clip(len(weights) // 10, 2, _N_SLICES)).astype(int)
        meeting, everyone = np.bincount(slices, weights * mask), np.bincount(slices, weights)
        return list(map(float, meeting[everyone > 0] / everyone[everyone > 0]))

    def strongest(self) -> list[Rule]:
        """The head of the full list for each end, in its order."""
        rules = self.findings.rules
        chosen = np.sort([*_unpadded(rules, 0, _N_STRONGEST), *_unpadded(rules, 1, _N_STRONGEST)])
        found = rules.take(chosen).to_dicts()
        return found if self.outcomes is None else [r | self._outcome(self._mask(r)) for r in found]

    def _mask(self, rule: Rule) -> Mask:
        return self.columns.meets_all([Condition.from_state(plain) for plain in rule["conditions"]])

    def _rng(self, purpose: int) -> np.random.Generator:
        return np.random.default_rng([self.settings.random_state, purpose])

    def _counts(self, mask: Mask) -> list[int]:
        """In the top, the bottom and the middle, which the sample holds in that order."""
        return [int(np.count_nonzero(side)) for side in np.split(mask, np.cumsum(self.sizes))]

    def _shares(self, mask: Mask, end: int) -> Together:
        counts = self._counts(mask)
        own, meeting = counts[end], counts[0] + counts[1] + counts[MIDDLE] * self.sample.weights[-1]
        return {
            "coverage": own / self.sizes[end],
            "share_all": float(meeting / self._n_weighed),
            "precision": float(own / meeting),
        }

    def _rule(self, conditions: Sequence[Condition], end: int, p_adjusted: float) -> Rule:
        conditions = in_reading_order(conditions, self.names)
        mask = self.columns.meets_all(conditions)
        counts = np.array(self._counts(mask))
        rule = Rules.single(conditions, end, counts, self.sizes, p_adjusted).to_dicts()[0]
        shares = self._shares(mask, end)
        rule |= {"share_all": shares["share_all"], "precision": shares["precision"]}
        return rule | self._outcome(mask)

    def _outcome(self, mask: Mask) -> dict[str, float | None]:
        if self.outcomes is None:
            return {}
        known = mask & np.isfinite(self.outcomes)
        rate = (
            np.average(self.outcomes[known], weights=self.sample.weights[known])
            if known.any()
            else None
        )
        return {"outcome_rate": None if rate is None else float(rate)}

    def _summary_rule(self, conditions: list[Condition], judge: Judge) -> Rule:
        stability = judge.stability(conditions, self.settings.alpha, self._rng(1))
        return self._rule(conditions, judge.end, judge.p_adjusted(conditions)) | {
            "stability": stability
        }

    def _portrait(self, end: int) -> tuple[Rule | None, list[Rule]]:
        """Its `p_adjusted` is that of its weakest condition."""
        test, size, other = self.findings.test, self.sizes[end], self.sizes[1 - end]
        common = [c for c in self.findings.candidates if c.usable[end] and 2 * c.counts[end] > size]
        common.sort(key=lambda c: c.counts[1 - end] * size - c.counts[end] * other)
        traits: list[tuple[Condition, float, Any]] = []
        for candidate in common:
            mask = candidate.mask()
            p = test.p_value(mask, end) * test.price([test.choices(candidate.condition)])
            if p <= self.settings.alpha:
                own = mask[self.sizes[0] :] if end else mask[: self.sizes[0]]
                traits.append((candidate.condition, p, bitsets.pack(own[None])))
        if not traits:
            return None, []
        sets = np.concatenate([bits for _, _, bits in traits])
        chosen = [traits[k][:2] for k in longest_conjunction(sets, size)]
        conditions, p_values = zip(*chosen, strict=True)
        portrait = self._rule(conditions, end, max(p_values))
        return portrait, [self._rule([condition], end, p) for condition, p in chosen]


def _unpadded(rules: Rules, end: int, most: int) -> list[int]:
    """The first rules of `end`, but for those that only add idle conditions to an earlier one."""
    seen: dict[tuple[int, ...], list[set[int]]] = {}
    found: list[int] = []
    for r in np.flatnonzero(rules.ends == end)[:_N_SCANNED].tolist():
        members = set(rules.members[r].tolist()) - {NO_CONDITION}
        alike = seen.setdefault(tuple(rules.counts[:, r].tolist()), [])
        if not any(shorter < members for shorter in alike):
            alike.append(members)
            found.append(r)
            if len(found) == most:
                break
    return found
