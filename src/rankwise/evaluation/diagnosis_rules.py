"""Find rules for the rows where a ranker fails, and for the rows that put each label first.

Both are yes-or-no questions about a row. So each is explained as a score of 1 or 0, whose top is
the rows in question and whose bottom is all the others. Only the public methods of `Explanation`
are used, since the user may supply the `explain` function.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from rankwise.core.arrays import Floats, Mask
from rankwise.core.errors import InputError
from rankwise.core.progress import Progress
from rankwise.features.conversion import array_names, is_frame, read_features
from rankwise.report.evaluation_content import Answer, Answers, Failures, First, Row

ALPHA = 0.05
WORST_SHARE = 0.2  # About this share of the rows count as failures.
MAX_LABELS = 12  # Rules are sought for this many labels, those most often first.
MIN_ROWS = 5  # On each side of a question.

_COPIED_KEYS = ("rule", "sql", "conditions", "p_adjusted", "share_all", "precision")


def find_rules(
    X: Any,
    results: pl.DataFrame,
    truth: Floats,
    labels: Sequence[str],
    explain: Callable[..., Any],
    progress: Progress,
) -> Answers:
    """Answer both questions. `results` has the out-of-fold results for each row of X."""
    finder = _RuleFinder(_as_frame(X, len(results)), results["tau"].to_numpy(), explain)
    positions, has_first = results["positions"].to_numpy(), results["first"].is_not_null()
    leads = (np.fmin.reduce(positions, axis=1) == positions.T) & has_first.to_numpy()
    sizes = [int(lead.sum()) for lead in leads]
    by_size = sorted(range(len(labels)), key=lambda j: -sizes[j])
    searched = [j for j in by_size[:MAX_LABELS] if sizes[j]]

    progress("Finding where it fails", 0)
    failures = finder.failures()
    firsts: list[First] = []
    for done, j in enumerate(searched, 1):
        progress("Finding which rows put each label first", done / (1 + len(searched)))
        right = _share_truly_first(truth[leads[j]], j)
        firsts.append({**finder.answer(leads[j]), "label": labels[j], "right": right})
    return {
        "failures": failures,
        "firsts": firsts,
        "others": [(labels[j], sizes[j]) for j in by_size[len(searched) :]],
        "alpha": ALPHA,
        "named": is_frame(X),
    }


def worst_cut(taus: Floats) -> float | None:
    """Choose the tau for which the share of rows at or below it is nearest to `WORST_SHARE`.

    Rows with equal taus stay together, and the highest tau never counts as a failure. The result is
    None if all are equal.
    """
    levels, counts = np.unique(taus, return_counts=True)
    if len(levels) < 2:
        return None
    return float(levels[np.abs(counts.cumsum()[:-1] - WORST_SHARE * len(taus)).argmin()])


@dataclass(frozen=True)
class _RuleFinder:
    features: pl.DataFrame
    taus: Floats  # NaN where the truth orders no pair.
    explain: Callable[..., Any]

    def failures(self) -> Failures:
        scored = ~np.isnan(self.taus)
        taus = self.taus[scored].round(9)  # Means that differ by rounding alone are equal.
        cut = worst_cut(taus)
        worst = np.zeros(len(taus), bool) if cut is None else taus <= cut
        answer = _RuleFinder(self.features.filter(scored), taus, self.explain).answer(worst)
        return {**answer, "cut": cut, "every_error": bool((taus[~worst] == 1).all())}

    def answer(self, chosen: Mask) -> Answer:
        """The significant rules that set the chosen rows apart from the others."""
        size, rest = int(chosen.sum()), int((~chosen).sum())
        answer: Answer = {
            "size": size,
            "n_rows": size + rest,
            "status": "searched",
            "refusal": None,
            "rules": [],
            "coverage": 0.0,
        }
        if not size or not rest:
            return {**answer, "status": "all" if size else "none"}
        if min(size, rest) < MIN_ROWS:
            return {**answer, "status": "few" if size < MIN_ROWS else "most"}
        try:
            explanation = self.explain(
                self.features,
                score=chosen.astype(np.int64),
                top=size,
                bottom=rest,
                columns=self.features.columns,  # The ranker saw them all, identifiers too.
                alpha=ALPHA,
                # These two shorten the search for the full list of rules, which is not used here.
                # They do not affect the summary.
                min_coverage=1.0,
                max_rules=1,
            )
            found = explanation.to_dict()
        except InputError as error:
            return {**answer, "status": "refused", "refusal": str(error)}
        if not (rules := [rule for rule in found["summary"] if rule["end"] == "top"]):
            return answer
        meets = explanation.apply(self.features)
        return {
            **answer,
            "rules": [self._measured(rule, meets[rule["rule"]].to_numpy()) for rule in rules],
            "coverage": found["together"]["top"]["coverage"],
        }

    def _measured(self, rule: Row, meets: Mask) -> Row:
        return {key: rule[key] for key in _COPIED_KEYS} | {
            "coverage": rule["coverage_top"],
            "coverage_rest": rule["coverage_bottom"],
            "tau": pl.Series(self.taus[meets], nan_to_null=True).mean(),
        }


def _as_frame(X: Any, n_rows: int) -> pl.DataFrame:
    """Read X as a ranker does. Text becomes categories, so that `explain` does not parse it."""
    table = read_features(X)
    if len(table) != n_rows:
        raise InputError(
            f"X has {len(table):,} rows, but {n_rows:,} were evaluated. "
            "Give the same rows, in the same order."
        )
    if isinstance(table, np.ndarray):
        return pl.DataFrame(table, array_names(table.shape[1]), orient="row")
    return table.cast({pl.String: pl.Categorical})


def _share_truly_first(truth: Floats, label: int) -> float | None:
    """The share of the rankings in which no label comes before this one, if all are complete."""
    if np.isnan(truth).any():
        return None
    return float(np.mean(truth[:, label] == truth.min(axis=1)))
