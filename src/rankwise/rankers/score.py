"""A ranker that learns from a number for each label, such as a run time or a yield."""

from collections.abc import Callable
from functools import partial
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
from scipy.sparse.csgraph import connected_components

from rankwise.core.arrays import Floats, Integers, Mask
from rankwise.core.errors import InputError
from rankwise.core.kernels import count_threads
from rankwise.core.notes import Note, warn_of
from rankwise.core.numerics import expit
from rankwise.core.options import is_number
from rankwise.core.wording import listed
from rankwise.rankers.arguments import draw_seed
from rankwise.rankers.base import HoldOutRanker
from rankwise.rankers.forest import MAX_TREES
from rankwise.rankers.training.copies import number_rows
from rankwise.rankers.training.holdout import HeldOut, TrainingRows
from rankwise.rankers.trees.score_forest import ScoreForest
from rankwise.rankings.scores import Best, as_costs, finite_costs, sign_of


class ScoreRanker(HoldOutRanker):
    """Rank the labels by their expected score, so that the first choice loses the least.

    In `fit` and `score`, Y holds a score for each label, and NaN for one that was not tried. An
    infinite score counts as a number well beyond the finite ones. `score` is Kendall's tau against
    the order of the scores: to judge the first choice alone, use `regret_scorer`.

    Extremely randomised trees split on each label's regret, which is its distance from the best
    score of its row. A new row gets the scores of the training rows that share its leaves. The size
    of the leaves and the pairwise probabilities are fitted on out-of-bag rows, so nothing needs
    tuning. A label that usually wins but sometimes fails badly may be the likelier winner in
    `predict_pairwise`, and still come second in `predict`.

    Only the proportions of `sample_weight` matter, as in `ForestRanker`.

    Parameters
    ----------
    best : {"high", "low"}
        Whether the highest score is best, as for yields, or the lowest, as for run times.
    n_estimators : int
        The number of trees.
    n_jobs : int, optional
        The number of threads. By default, one for each core. It never changes the result.
    random_state : int, optional
        Seeds the trees.

    Attributes
    ----------
    best_ : str
        The value of `best` in the last fit.
    trees_
        The trees and the training scores, as arrays.

    Examples
    --------
    >>> import rankwise
    >>> sizes = [[size] for size in (1, 2, 3, 4, 5, 81, 82, 83, 84, 85)]
    >>> seconds = [[1, 5]] * 5 + [[600, 20]] * 5
    >>> ranker = rankwise.ScoreRanker(best="low").fit(sizes, seconds)
    >>> ranker.predict([[2], [84]]).tolist()
    [[1, 2], [2, 1]]
    >>> ranker.predict_scores([[84]]).round().tolist()
    [[600.0, 20.0]]
    """

    best_: Best
    trees_: ScoreForest

    _layout: ClassVar = {"best_": lambda best: best in ("high", "low"), "trees_": ScoreForest}

    def __init__(
        self,
        best: Best = "high",
        *,
        n_estimators: int = 400,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.best = best
        self.n_estimators = n_estimators
        self.n_jobs = n_jobs
        self.random_state = random_state

    def predict_scores(self, X: Any) -> Floats:
        """The score to expect of each label, in the units of Y: shape (n_rows, n_labels).

        `predict` gives their order. They stay within the range of the training scores.
        """

        def scores(block: Floats) -> Floats:
            costs = self.trees_.expected_costs(partial(self._means, block))
            return sign_of(self.best_) * costs + 0.0  # The sum turns -0.0 into 0.0.

        return self._in_blocks(scores, self._encoded(X))

    def _read_target(self, Y: Any) -> tuple[Floats, list[Note]]:
        best = getattr(self, "best_", self.best)
        return finite_costs(as_costs(Y, best, "Y"), best)

    def _learn(self, rows: TrainingRows) -> Callable[[], HeldOut]:
        if not is_number(self.n_estimators, Integral) or not 1 <= self.n_estimators <= MAX_TREES:
            raise InputError(
                f"`n_estimators={self.n_estimators!r}` is out of range: give 1 or more, "
                f"and at most {MAX_TREES:,}."
            )
        rows = self._rows_with_scores(rows)
        given = int(self.n_estimators), draw_seed(self.random_state), count_threads(self.n_jobs)
        self.best_ = self.best
        self.trees_, bags = ScoreForest.grow(rows, *given)

        def out_of_bag() -> HeldOut:
            forest, some = self.trees_.forest, rows.sample()
            pairwise = expit(forest.log_odds(forest.out_of_bag(bags, some)))
            positions = self.trees_.out_of_bag_positions(bags, some)
            return HeldOut(rows.Y[some], pairwise, rows.weights[some], positions)

        return out_of_bag

    def _rows_with_scores(self, rows: TrainingRows) -> TrainingRows:
        """Leave out the rows that tried no label, and warn of labels that cannot be compared."""
        tried = ~np.isnan(rows.Y)
        if not tried.any():
            raise InputError("Y holds no score: every cell is missing. Give at least one score.")
        warn_of(_notes_on_untried(tried, self.label_names_))
        if (kept := tried.any(axis=1)).all():
            return rows
        groups = None if rows.groups is None else number_rows(rows.groups[kept])
        groups = groups if groups is not None and groups.any() else None
        return TrainingRows(
            rows.X[kept], rows.Y[kept], rows.weights[kept], groups, np.arange(kept.sum())
        )

    def _pairwise(self, X: Floats) -> Floats:
        return self.trees_.pairwise(X, count_threads(self.n_jobs))

    def _positions(self, X: Floats) -> Integers:
        return self.trees_.positions(partial(self._means, X))

    def _means(self, X: Floats, values: Floats, leaf_size: int) -> Floats:
        """The mean of `values` over each row's neighbours.

        A new category would follow the same few known ones down the trees. So a row with such a
        cell gets the mean over the typical values of that column.
        """
        given = values, leaf_size, count_threads(self.n_jobs)
        means, unseen = self.trees_.means(X, *given), self.unseen_.find(X)
        if (rows := unseen.any(axis=1)).any():
            filled = (np.where(unseen[rows], usual, X[rows]) for usual in self.unseen_.typical)
            means[rows] = np.mean([self.trees_.means(one, *given) for one in filled], axis=0)
        return means


def _notes_on_untried(tried: Mask, labels: list[str]) -> list[Note]:
    """Labels are compared within rows, so two are comparable only if a chain of rows links them."""
    notes, ever, names = [], tried.any(axis=0), np.array(labels, dtype=object)
    if never := names[~ever].tolist():
        text = (
            f"No training row has a score for {listed(never)}, so such a label is predicted "
            "to be average. Add scores for it, or leave it out."
        )
        notes.append(Note(text, "labels-never-tried", severity="warning", columns=never))
    together = tried.T.astype(np.float32) @ tried
    _, sets = connected_components(together, directed=False)
    if apart := names[ever & (sets != np.bincount(sets[ever]).argmax())].tolist():
        text = (
            f"No training row compares {listed(apart)} with the remaining labels. Scores are "
            "compared only within a row, so the order between the two sets is a guess. Add rows "
            "that have scores for both."
        )
        notes.append(Note(text, "labels-never-compared", severity="warning", columns=apart))
    return notes
