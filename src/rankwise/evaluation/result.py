"""The result of `evaluate`."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import polars as pl
from rich.console import RenderableType

from rankwise.core.arrays import Floats
from rankwise.core.errors import InputError
from rankwise.core.forks import check_polars_works
from rankwise.core.progress import show_progress
from rankwise.core.wording import listed
from rankwise.core.writing import write_whole
from rankwise.evaluation.choices import pooled_means, with_gap_left
from rankwise.evaluation.diagnosis import Diagnosis
from rankwise.evaluation.diagnosis_rules import find_rules
from rankwise.evaluation.folds import Sureness
from rankwise.evaluation.paired_test import compare, leader
from rankwise.evaluation.report_content import make_overview, make_page
from rankwise.rankings.scores import Best
from rankwise.report.ranking_tables import render_evaluation
from rankwise.report.terminal import to_text


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """Kendall's tau on held-out rows. Print it for a table. A notebook shows the report.

    Each frame starts with the columns `ranker` and `missing`. A ranker that cannot say how sure it
    is has no curve, no calibration and a null reliability.

    Attributes:
        scores: repeat, fold, tau. Tau is null if no row of the fold orders a pair. If Y held
            scores, also n_rows and the figures that they add to `summary`.
        accuracy_rejection: share, tau: the mean over that share of the rows which the ranker is
            surest of.
        calibration: fifth, promised, delivered: the mean tau that was expected and the one that was
            measured, in five groups of predictions from the least reliable to the most.
        swaps: label, other, n_rows, swapped: the rows that order a pair, and the share of their
            predictions that reverse it.
        out_of_fold: row, tau, reliability, first, positions: means over the repeats, and the label
            whose mean position is lowest.
        truth: The positions that were given as Y, or those of its scores.
        best_score: If Y held scores, whether "high" or "low" ones are best. Otherwise None.
        single_best: If Y held scores, the label that is the baseline in the most folds.

    Examples:
        >>> import numpy as np, rankwise
        >>> X = np.random.default_rng(0).random((60, 3))
        >>> Y = rankwise.from_scores(X)
        >>> ranker = rankwise.PairwiseRanker()
        >>> result = rankwise.evaluate(ranker, X, Y, repeats=1, folds=3, n_jobs=1)
        >>> result.best, result.scores.columns
        ('PairwiseRanker', ['ranker', 'missing', 'repeat', 'fold', 'tau'])
        >>> page = result.to_html("evaluation.html")
    """

    scores: pl.DataFrame
    accuracy_rejection: pl.DataFrame
    calibration: pl.DataFrame
    swaps: pl.DataFrame
    out_of_fold: pl.DataFrame
    truth: Floats
    labels: list[str]
    repeats: int
    folds: int
    grouped: bool
    sureness: Sureness
    best_score: Best | None = None
    single_best: str | None = None

    @property
    def n_rows(self) -> int:
        return len(self.truth)

    @property
    def n_labels(self) -> int:
        return len(self.labels)

    @property
    def summary(self) -> pl.DataFrame:
        """ranker, missing, mean, std: tau over all folds, and its sample standard deviation.

        If Y held scores, also regret and hit_rate over all held-out rows; baseline_regret and
        baseline_hit_rate, for always choosing the label that was best on the training rows; and
        gap_left, which is regret / baseline_regret.
        """
        check_polars_works()
        by_setting = self.scores.group_by("ranker", "missing", maintain_order=True)
        taus = pl.col("tau").mean().alias("mean"), pl.col("tau").std().alias("std")
        if self.best_score is None:
            return by_setting.agg(taus)
        return with_gap_left(by_setting.agg(*taus, *pooled_means()))

    @property
    def comparison(self) -> pl.DataFrame:
        """ranker, missing, against, difference, p_adjusted, worse: is the gap to the best real?

        `against` is the best ranker at that share of missing labels. `difference` is how far
        behind it a ranker is: in regret if Y held scores, and otherwise in tau. `worse` says that
        `p_adjusted` is below 0.05, in a paired test that allows for overlapping folds and for
        picking the best of several. With scores, a null `ranker` stands for the single best label.
        """
        return compare(self.scores, self.summary, self.folds)

    @property
    def least_missing(self) -> float:
        """The lowest share of labels that was deleted."""
        return float(self.scores["missing"].to_numpy().min())

    @property
    def best(self) -> str:
        """The ranker of highest tau, or with scores of lowest regret, at the fewest deletions."""
        return leader(self.summary.filter(missing=self.least_missing))

    def diagnose(
        self,
        X: Any,
        explain: Callable[..., Any] | None = None,
        *,
        ranker: str | None = None,
        progress: bool = False,
    ) -> Diagnosis:
        """Say in rules where a ranker fails, and which rows put each label first.

        Args:
            X: The features that were evaluated, or any other columns about the same rows.
            explain: The function that finds the rules, by default `rankwise.explain`. To set its
                options, give a `functools.partial` of it.
            ranker: The name of the ranker to diagnose. By default the best one.
            progress: Draw a bar on a terminal.
        """
        check_polars_works()
        names = self.scores["ranker"].unique(maintain_order=True).to_list()
        if ranker is not None and ranker not in names:
            raise InputError(f"`ranker={ranker!r}` was not evaluated. Choose from {listed(names)}.")
        if explain is None:
            # Imported here, so that `evaluate` does not load the rule search.
            from rankwise.explanation.explain import explain as default_explain

            explain = default_explain
        elif not callable(explain):
            raise InputError(
                f"`explain` takes a functools.partial of rankwise.explain, not {explain!r}. "
                "Leave it out for the default, and name a ranker with `ranker=`."
            )
        ranker = self.best if ranker is None else ranker
        results = self.out_of_fold.filter(ranker=ranker, missing=self.least_missing)
        with show_progress(progress) as bar:
            answers = find_rules(X, results, self.truth, self.labels, explain, bar)
            return Diagnosis(make_overview(self, ranker), answers)

    def to_html(
        self, path: str | os.PathLike[str] | None = None, diagnosis: Diagnosis | None = None
    ) -> str:
        """Return the report, one page that works offline, and write it to `path` if given.

        The report is about the best ranker. Given the result of `diagnose`, it is about the ranker
        that was diagnosed, and includes the rules.
        """
        check_polars_works()
        if diagnosis is None:
            page = make_page(make_overview(self, self.best), None)
        elif self._is_source_of(diagnosis):
            page = make_page(diagnosis.overview, diagnosis.answers)
        else:
            raise InputError("`diagnosis` must come from this evaluation: result.diagnose(X).")
        if path is not None:
            write_whole(path, page.encode())
        return page

    def to_dict(self) -> dict[str, Any]:
        """Return everything except the results of single rows, as plain data that JSON can hold."""
        check_polars_works()
        return {
            "format_version": 1,
            "n_rows": self.n_rows,
            "n_labels": self.n_labels,
            "labels": list(self.labels),
            "repeats": self.repeats,
            "folds": self.folds,
            "sureness": self.sureness,
            "best_score": self.best_score,
            "single_best": self.single_best,
            "summary": self.summary.to_dicts(),
            "comparison": self.comparison.to_dicts(),
            "scores": self.scores.to_dicts(),
            "accuracy_rejection": self.accuracy_rejection.to_dicts(),
            "calibration": self.calibration.to_dicts(),
            "swaps": self.swaps.to_dicts(),
        }

    def _is_source_of(self, diagnosis: object) -> bool:
        summary = self.summary.to_dicts()
        return isinstance(diagnosis, Diagnosis) and diagnosis.overview["summary"] == summary

    def __rich__(self) -> RenderableType:
        check_polars_works()
        return render_evaluation(self.to_dict())

    def __repr__(self) -> str:
        return to_text(self)

    def _repr_html_(self) -> str:
        from rankwise.report.theme import framed

        return framed(self.to_html())
