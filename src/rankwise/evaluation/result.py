"""The result of `evaluate`."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from types import NoneType
from typing import Any, Self, get_args

import numpy as np
import polars as pl

from rankwise.aggregation.consensus import consensus
from rankwise.core.arrays import Floats
from rankwise.core.errors import InputError
from rankwise.core.notes import Note, note_records, notes_from_records
from rankwise.core.progress import show_progress
from rankwise.core.shapes import check_shape, count, number, one_of
from rankwise.core.state import State
from rankwise.core.wording import listed
from rankwise.evaluation.diagnosis import Diagnosis, find_rules
from rankwise.evaluation.first_choice import GAINS, pooled_means, with_gap_left
from rankwise.evaluation.folds import Sureness
from rankwise.evaluation.measures import frames_from_state, frames_to_state
from rankwise.evaluation.paired_test import beats_baseline, compare, halves_differ, leader
from rankwise.rankings.metrics import kendall_tau
from rankwise.rankings.scores import Best
from rankwise.report.base import PagePath
from rankwise.report.figures.base import PlottedResult
from rankwise.report.figures.evaluation import FIGURES
from rankwise.report.views import evaluation as views
from rankwise.report.views.evaluation import Overview, Rival
from rankwise.rules.privacy import HIDDEN, shared_notes

_MAX_SWAPS = 10  # In the report.
_TABLES = ("scores", "accuracy_rejection", "calibration", "swaps", "frontier")
_SETTINGS = {
    "labels": [str],
    "n_rows": count,
    "repeats": count,
    "folds": count,
    "sureness": one_of(*get_args(Sureness)),
    "best_score": (NoneType, one_of(*get_args(Best))),
    "single_best": (NoneType, str),
}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Evaluation(PlottedResult):
    """Kendall's tau on held-out rows. Print it for a table.

    Each frame but `frontier` starts with the columns `ranker` and `missing`. A ranker that cannot
    say how sure it is has no curve, no calibration and a null reliability.

    `plot` draws "scores", "missing", "rejection" or "frontier".

    Attributes:
        scores: repeat, fold, tau. Tau is null if no row of the fold orders a pair. If Y held
            scores, also n_rows, n_untied, and the regrets and hit rates of `summary`.
        accuracy_rejection: share, tau: the mean over that share of the rows which the ranker is
            surest of.
        calibration: fifth, promised, delivered: the mean tau that was expected and the one that was
            measured, in five groups of predictions from the least reliable to the most.
        swaps: label, other, n_rows, swapped: the rows that order a pair, and the share of their
            predictions that reverse it.
        frontier: ranker, budget, mean_cost, mean_score, low, high, baseline: what the labels that
            `choose` picks cost and score, with a 95% interval for the score, at the fewest
            deletions. The baseline is the best random mix of labels that costs no more. It has no
            rows unless `costs` were given.
        out_of_fold: row, tau, reliability, first, positions: means over the repeats, and the label
            whose mean position is lowest.
        truth: The positions that were given as Y, or those of its scores.
        best_score: If Y held scores, whether "high" or "low" ones are best. Otherwise None.
        single_best: If Y held scores, the label that is the baseline in the most folds.
        notes: What looks wrong in Y, and what the rankers warned of as they were fitted.
        labels, n_rows, repeats, folds, sureness: What was evaluated, and how.

    `to_dict` gives everything except `out_of_fold` and `truth`, which are about single rows. A
    saved file holds those two only with `rows=True`, and `diagnose` needs them.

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
    frontier: pl.DataFrame
    labels: list[str]
    n_rows: int
    repeats: int
    folds: int
    sureness: Sureness
    best_score: Best | None
    single_best: str | None
    notes: tuple[Note, ...]
    _gains: pl.DataFrame
    _grouped: bool
    _rows: tuple[pl.DataFrame, Floats] | None  # `out_of_fold` and `truth`.
    _baseline: float | None = None  # The tau of the consensus, which is found from the rows.
    _is_loaded: bool = False
    _figures = FIGURES

    @property
    def out_of_fold(self) -> pl.DataFrame:
        return self._kept_rows()[0]

    @property
    def truth(self) -> Floats:
        return self._kept_rows()[1]

    @property
    def n_labels(self) -> int:
        return len(self.labels)

    @property
    def summary(self) -> pl.DataFrame:
        """ranker, missing, mean, std: tau over all folds, and its sample standard deviation.

        If Y held scores, also regret and hit_rate over all held-out rows; baseline_regret and
        baseline_hit_rate, for always choosing the label that was best on the training rows; and
        gap_left, which is regret / baseline_regret.

        A row in which every label ties is a hit for any choice. So untied_share is the share of
        the other rows, and untied_hit_rate and baseline_untied_hit_rate count only those. gain is
        baseline_regret - regret, and gain_low and gain_high are its 95% interval, which is paired
        by row and treats a group as one draw.
        """
        by_setting = self.scores.group_by("ranker", "missing", maintain_order=True)
        taus = pl.col("tau").mean().alias("mean"), pl.col("tau").std().alias("std")
        if self.best_score is None:
            return by_setting.agg(taus)
        figures = with_gap_left(by_setting.agg(*taus, *pooled_means()))
        return figures.hstack(self._gains.select(GAINS))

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
    def _least_missing(self) -> float:
        """The lowest share of labels that was deleted."""
        return float(self.scores["missing"].to_numpy().min())

    @property
    def best(self) -> str:
        """The ranker of highest tau, or with scores of lowest regret, at the fewest deletions."""
        return leader(self.summary.filter(missing=self._least_missing))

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
            explain: The function that finds the rules, by default `rankwise.explain` with
                `conditions="words"`. To set its options, give a `functools.partial` of it.
            ranker: The name of the ranker to diagnose. By default the best one.
            progress: Draw a bar on a terminal.
        """
        names = self.scores["ranker"].unique(maintain_order=True).to_list()
        if ranker is not None and ranker not in names:
            raise InputError(f"`ranker={ranker!r}` was not evaluated. Choose from {listed(names)}.")
        if explain is None:
            # Imported here, so that `evaluate` does not load the rule search.
            from rankwise.explanation.explain import explain as default_explain

            explain = partial(default_explain, conditions="words")
        elif not callable(explain):
            raise InputError(
                f"`explain` takes a functools.partial of rankwise.explain, not {explain!r}. "
                "Leave it out for the default, and name a ranker with `ranker=`."
            )
        ranker = self.best if ranker is None else ranker
        results = self.out_of_fold.filter(ranker=ranker, missing=self._least_missing)
        with show_progress(progress) as bar:
            answers = find_rules(X, results, self.truth, self.labels, explain, bar)
            diagnosis = Diagnosis(self._overview(ranker), answers, self._shared_notes())
        diagnosis._record(self._origin)
        return diagnosis

    def to_html(self, path: PagePath = None, diagnosis: Diagnosis | None = None) -> str:
        """Return the report, one page that works offline, and write it to `path` if given.

        The report is about the best ranker. Given the result of `diagnose`, it is about the ranker
        that was diagnosed, and includes the rules.
        """
        return self._write_page(path, diagnosis=diagnosis)

    def _data(self) -> dict[str, Any]:
        return {
            **{name: getattr(self, name) for name in _SETTINGS},
            "labels": list(self.labels),
            "n_labels": self.n_labels,
            **{
                name: getattr(self, name).to_dicts() for name in ("summary", "comparison", *_TABLES)
            },
        }

    def _page(self, diagnosis: Diagnosis | None = None) -> str:
        if diagnosis is None:
            return views.to_page(self._overview(self.best), None, self._shared_notes())
        is_diagnosis = isinstance(diagnosis, Diagnosis)
        if not is_diagnosis or diagnosis._overview["summary"] != self.summary.to_dicts():
            raise InputError("`diagnosis` must come from this evaluation: result.diagnose(X).")
        return diagnosis._page()

    def _view(self, screen: Any) -> Any:
        return views.to_terminal(self._overview(self.best))

    def _figure_data(self) -> Overview:
        return self._overview(self.best)

    def _overview(self, ranker: str) -> Overview:
        """The figures for a report about `ranker`, at the lowest share of missing labels."""
        missing = self._least_missing
        means = dict(self.summary.filter(missing=missing)["ranker", "mean"].rows())
        curves = self.accuracy_rejection.filter(missing=missing)
        curve = dict(curves.filter(ranker=ranker)["share", "tau"].rows())
        gaps = self.calibration.group_by("ranker", "missing", maintain_order=True).agg(
            gap=(pl.col("promised") - pl.col("delivered")).abs().mean()
        )
        own = self.scores.filter(ranker=ranker, missing=missing)
        halves = (curve[0.5], 2 * curve[1] - curve[0.5]) if curve else None
        deviation = self.summary.filter(ranker=ranker, missing=missing)["std"].item()
        swaps = self.swaps.filter(pl.col("swapped") > 0, ranker=ranker, missing=missing)
        return {
            "n_rows": self.n_rows,
            "n_labels": self.n_labels,
            "repeats": self.repeats,
            "folds": self.folds,
            "grouped": self._grouped,
            "sureness": self.sureness,
            "ranker": ranker,
            "missing": missing,
            "tau": means[ranker],
            "baseline": self._consensus_tau,
            "rival": _best_other_ranker(self.scores.filter(missing=missing), means, ranker),
            "beats_baseline": beats_baseline(own, self._consensus_tau, self.folds, len(means)),
            "halves": halves,
            "better_when_sure": halves is not None
            and halves_differ(halves[0] - halves[1], deviation, self.folds),
            "surest": self.accuracy_rejection.filter(share=0.5).to_dicts(),
            "summary": self.summary.to_dicts(),
            "comparison": self.comparison.to_dicts(),
            "best_score": self.best_score,
            "single_best": self.single_best,
            "curves": curves.to_dicts(),
            "calibration": self.calibration.filter(missing=missing).to_dicts(),
            "gaps": gaps.to_dicts(),
            "swaps": swaps.head(_MAX_SWAPS).to_dicts(),
            "frontier": self.frontier.to_dicts(),
        }

    @cached_property
    def _consensus_tau(self) -> float:
        if self._baseline is not None:
            return self._baseline
        one_order = np.tile(consensus(self.truth).ranking, (self.n_rows, 1))
        return float(kendall_tau(self.truth, one_order))

    def _kept_rows(self) -> tuple[pl.DataFrame, Floats]:
        if self._rows is None:
            raise InputError(
                "This evaluation was saved without its rows. To keep each row's results, which "
                "a diagnosis needs, evaluate again and save it with `rows=True`."
            )
        return self._rows

    def _shared_notes(self) -> tuple[Note, ...]:
        """The warning that Y looks like scores gives one of its cells as the example."""
        on_scores = " ".join(note for note in self.notes if note.code == "scores-as-positions")
        examples = re.finditer(r"(such as|up to) -?\d[\d.e+-]*(?=\. | for )", on_scores)
        return tuple(shared_notes(self.notes, [(one[0], f"{one[1]} {HIDDEN}") for one in examples]))

    def _without_rows(self) -> Self:
        return replace(self, notes=self._shared_notes(), _rows=None, _baseline=self._consensus_tau)

    def _to_state(self) -> State:
        frames = {name: getattr(self, name) for name in _TABLES} | {"gains": self._gains}
        rows = None
        if self._rows is not None:
            frames["out_of_fold"] = self.out_of_fold.drop("positions")
            rows = {"positions": self.out_of_fold["positions"].to_numpy(), "truth": self.truth}
        return {
            **{name: getattr(self, name) for name in _SETTINGS},
            "notes": note_records(self.notes),
            "grouped": self._grouped,
            "baseline": self._consensus_tau,
            "frames": frames_to_state(frames),
            "rows": rows,
        }

    @classmethod
    def _rebuilt(cls, state: State) -> Self:
        check_shape(state, _SETTINGS | {"notes": [dict], "grouped": bool, "baseline": number})
        frames, rows = frames_from_state(state["frames"]), None
        has_scores = "regret" in frames["scores"].columns
        if any((state[name] is not None) != has_scores for name in ("best_score", "single_best")):
            raise ValueError("its settings do not fit its scores")
        if state["rows"] is not None:
            by_row, m = frames["out_of_fold"], len(state["labels"])
            positions, truth = (state["rows"][k].astype(np.float64) for k in ("positions", "truth"))
            if (positions.shape, truth.shape) != ((len(by_row), m), (state["n_rows"], m)):
                raise ValueError("its rows are not valid")
            rows = by_row.with_columns(positions=positions), truth
        given: dict[str, Any] = state | {name: frames[name] for name in _TABLES}
        result = cls(
            **{name: given[name] for name in (*_SETTINGS, *_TABLES)},
            notes=notes_from_records(state["notes"]),
            _gains=frames["gains"],
            _grouped=state["grouped"],
            _rows=rows,
            _baseline=state["baseline"],
            _is_loaded=True,
        )
        try:
            result._overview(result.best)  # It reads every table, so a fault shows now.
        except pl.exceptions.PolarsError:
            raise ValueError("its tables do not fit together") from None
        return result


def _best_other_ranker(scores: pl.DataFrame, means: dict[str, float], ranker: str) -> Rival | None:
    rival = max((name for name in means if name != ranker), key=means.__getitem__, default=None)
    if rival is None:
        return None
    lead = (scores.filter(ranker=ranker)["tau"] - scores.filter(ranker=rival)["tau"]).round(9)
    behind, ahead = int((lead > 0).sum()), int((lead < 0).sum())
    return {"ranker": rival, "tau": means[rival], "behind": behind, "ahead": ahead}
