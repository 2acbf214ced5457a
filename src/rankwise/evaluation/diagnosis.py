"""`Evaluation.diagnose`: rules for the rows where a ranker fails, and for each label's first place.

Both are yes-or-no questions about a row. So each is explained as a score of 1 or 0, whose top is
the rows in question and whose bottom is all the others.
"""

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from rankwise.core.arrays import Floats, Mask
from rankwise.core.errors import InputError
from rankwise.core.notes import Note
from rankwise.core.progress import Progress
from rankwise.core.wording import counted
from rankwise.features.conversion import as_frame, is_frame, read_features
from rankwise.reading.cells.words import split_of
from rankwise.report.base import FrameResult
from rankwise.report.views import evaluation as views
from rankwise.report.views.diagnosis import Answer, Answers, Failures, First, to_terminal
from rankwise.report.views.evaluation import Overview, Row

ALPHA = 0.05
WORST_SHARE = 0.2  # About this share of the rows count as failures.
MAX_LABELS = 12  # Rules are sought for this many labels, those most often first.
N_WORST_ROWS = 10  # These are listed by number.
MIN_ROWS = 5  # On each side of a question.

_COPIED_KEYS = ("rule", "sql", "conditions", "p_adjusted", "share_all", "precision", "fragile")
_FIGURES = ("coverage", "coverage_rest", "share_all", "precision", "tau", "p_adjusted")


@dataclass(frozen=True, eq=False, repr=False)
class Diagnosis(FrameResult):
    """Where one ranker fails, and which rows put each label first.

    Its `notes` are those of the evaluation. In `to_dict`, each rule also has its conditions.
    """

    _overview: Overview
    _answers: Answers
    notes: tuple[Note, ...]

    @property
    def ranker(self) -> str:
        return self._overview["ranker"]

    @property
    def failures(self) -> pl.DataFrame:
        """The rules that set the worst-predicted rows apart, in the order they were chosen.

        `coverage` is the share of the worst rows that meet the rule, `coverage_rest` the share of
        the other rows, and `share_all` the share of all rows. Of the rows that meet the rule,
        `precision` is the share that are among the worst, and `tau` is their mean tau. A
        rule is `fragile` if another sample would probably not give it.
        """
        return _rules_frame(self._answers["failures"])

    @property
    def firsts(self) -> pl.DataFrame:
        """The rules for the rows that put each `label` first, with the columns of `failures`."""
        parts = [
            _rules_frame(first).select(pl.lit(first["label"]).alias("label"), pl.all())
            for first in self._answers["firsts"]
        ]
        return pl.concat(
            [pl.DataFrame(schema={"label": pl.String, **self.failures.schema}), *parts]
        )

    def _data(self) -> dict[str, Any]:
        setting = {"ranker": self.ranker, "missing": self._overview["missing"]}
        return {**setting, **copy.deepcopy(self._answers)}

    def __repr__(self) -> str:
        return (
            f"<Diagnosis of {self.ranker!r}: {counted(len(self.failures), 'rule')} on where it "
            f"fails, {len(self.firsts):,} on which label comes first>"
        )

    def _page(self) -> str:
        return views.to_page(self._overview, self._answers, self._shared_notes())

    def _view(self, screen: Any) -> Any:
        return to_terminal(self.ranker, self._answers)


def _rules_frame(answer: Answer) -> pl.DataFrame:
    schema: dict[str, Any] = {"rule": pl.String, **dict.fromkeys(_FIGURES, pl.Float64)}
    schema["fragile"] = pl.Boolean
    return pl.DataFrame({name: [rule[name] for rule in answer["rules"]] for name in schema}, schema)


def find_rules(
    X: Any,
    results: pl.DataFrame,
    truth: Floats,
    labels: Sequence[str],
    explain: Callable[..., Any],
    progress: Progress,
) -> Answers:
    """Answer both questions. `results` has the out-of-fold results for each row of X."""
    finder = _RuleFinder(_read_evaluated(X, len(results)), results["tau"].to_numpy(), explain)
    positions, has_first = results["positions"].to_numpy(), results["first"].is_not_null()
    leads = (np.fmin.reduce(positions, axis=1) == positions.T) & has_first.to_numpy()
    sizes = [int(lead.sum()) for lead in leads]
    by_size = sorted(range(len(labels)), key=lambda j: -sizes[j])
    searched = [j for j in by_size[:MAX_LABELS] if sizes[j]]

    progress("Finding where it fails", 0)
    failures = finder.failures(results)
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

    def failures(self, results: pl.DataFrame) -> Failures:
        scored = ~np.isnan(self.taus)
        taus = self.taus[scored].round(9)  # Means that differ by rounding alone are equal.
        cut = worst_cut(taus)
        worst = np.zeros(len(taus), bool) if cut is None else taus <= cut
        answer = _RuleFinder(self.features.filter(scored), taus, self.explain).answer(worst)
        rows = results.select("row", "tau", "reliability", "first").filter(scored).filter(worst)
        return {
            **answer,
            "cut": cut,
            "every_error": bool((taus[~worst] == 1).all()),
            "worst_rows": rows.sort("tau", "row").head(N_WORST_ROWS).fill_nan(None).to_dicts(),
        }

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
            "precision": None,
            "expected_coverage": None,
            "expected_precision": None,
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
            found = explanation._summary_data()  # All of `to_dict` would also fit the drivers.
        except InputError as error:
            return {**answer, "status": "refused", "refusal": str(error)}
        for data, rule in zip(found["summary"], explanation._parts.outline.summary, strict=True):
            data["texts"] = list(map(str, rule.conditions))
        if not (rules := [rule for rule in found["summary"] if rule["end"] == "top"]):
            return answer
        meets = explanation.apply(self.features)
        together = found["together"]["top"]
        return {
            **answer,
            "rules": [self._measured(rule, meets[rule["rule"]].to_numpy()) for rule in rules],
            "coverage": together["coverage"],
            "precision": together["precision"],
            "expected_coverage": together["expected_coverage"],
            "expected_precision": together["expected_precision"],
        }

    def _measured(self, rule: Row, meets: Mask) -> Row:
        return {key: rule[key] for key in _COPIED_KEYS} | {
            "texts": rule["texts"],
            "coverage": rule["coverage_top"],
            "coverage_rest": rule["coverage_bottom"],
            "tau": pl.Series(self.taus[meets], nan_to_null=True).mean(),
        }


def _read_evaluated(X: Any, n_rows: int) -> pl.DataFrame:
    """Read X as a ranker does. Text becomes categories, so that `explain` does not parse it.

    Free text and tags stay text, so that a rule can name a word.
    """
    table = read_features(X)
    if len(table) != n_rows:
        raise InputError(
            f"X has {len(table):,} rows, but {n_rows:,} were evaluated. "
            "Give the same rows, in the same order."
        )
    frame = as_frame(table)
    whole = [one.name for one in frame.select(pl.col(pl.String)) if split_of(one) is None]
    return frame.cast(dict.fromkeys(whole, pl.Categorical))


def _share_truly_first(truth: Floats, label: int) -> float | None:
    """The share of the rankings in which no label comes before this one, if all are complete."""
    if np.isnan(truth).any():
        return None
    return float(np.mean(truth[:, label] == truth.min(axis=1)))
