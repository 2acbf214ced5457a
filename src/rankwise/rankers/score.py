"""A ranker that learns from a number for each label, such as a run time or a yield."""

from collections.abc import Callable, Sequence
from functools import partial
from numbers import Real
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from scipy.sparse.csgraph import connected_components

from rankwise.core.arrays import Floats, Integers, Mask, Rows
from rankwise.core.errors import InputError
from rankwise.core.kernels import count_threads
from rankwise.core.notes import Note, warn_of
from rankwise.core.options import is_number
from rankwise.core.state import Sizes
from rankwise.core.wording import listed
from rankwise.rankers.arguments import draw_seed
from rankwise.rankers.base import HoldOutRanker
from rankwise.rankers.budget import Market, check_budget, label_costs
from rankwise.rankers.training.copies import first_rows, number_rows
from rankwise.rankers.training.holdout import HeldOut, TrainingRows
from rankwise.rankers.trees.grown_forest import Bags, as_tree_count
from rankwise.rankers.trees.score_forest import ScoreForest
from rankwise.rankers.trees.within import OutOfBag, Within
from rankwise.rankings.metrics import regrets
from rankwise.rankings.scores import Best, as_costs, finite_costs, sign_of

_MARKET_ROWS, _CALIBRATION_ROWS = 20_000, 5_000
_MIN_REPEATS = 3  # Features that so many groups share will come again in new rows.


class ScoreRanker(HoldOutRanker):
    """Rank the labels by their expected score, so that the first choice loses the least.

    In `fit` and `score`, Y holds a score for each label, and NaN for one that was not tried. An
    infinite score counts as a number well beyond the finite ones. `score` is Kendall's tau against
    the order of the scores: to judge the first choice alone, use `regret_scorer`.

    Extremely randomised trees split on each label's regret, which is its distance from the best
    score of its row. A new row gets the scores of the training rows that share its leaves. That is
    blended with each label's mean and, for free text, with a linear model. The blend, the size of
    the leaves and the probabilities are fitted on out-of-bag rows, so nothing needs tuning. With
    nothing to learn from, the single best label comes first. A label that usually wins but
    sometimes fails badly may be the likelier winner in `predict_pairwise`, and still come second in
    `predict`.

    Only the proportions of `sample_weight` matter, as in `ForestRanker`.

    Parameters
    ----------
    best : {"high", "low"}
        Whether the highest score is best, as for yields, or the lowest, as for run times.
    n_estimators : int
        The number of trees. An eighth of them are grown if all the features are free text.
    text : str or list of str, optional
        Columns to read as free text or tags, besides those that look like it.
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
    market_: Market
    out_of_bag_: OutOfBag

    _layout: ClassVar = {
        "best_": lambda best: best in ("high", "low"),
        "trees_": ScoreForest,
        "market_?": Market,
        "out_of_bag_?": OutOfBag,
    }

    def __init__(
        self,
        best: Best = "high",
        *,
        n_estimators: int = 400,
        text: str | Sequence[str] = (),
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.best = best
        self.n_estimators = n_estimators
        self.text = text
        self.n_jobs = n_jobs
        self.random_state = random_state

    def predict_scores(self, X: Any) -> Floats:
        """The score to expect of each label, in the units of Y: shape (n_rows, n_labels).

        `predict` gives their order. They stay within the range of the training scores.
        """

        def scores(block: Floats) -> Floats:
            costs = self.trees_.expected_costs(
                partial(self._means, block), self.encoder_.text_costs(block)
            )
            return sign_of(self.best_) * costs + 0.0  # The sum turns -0.0 into 0.0.

        return self._in_blocks(scores, self._encoded(X))

    def predict_within(self, X: Any, tolerance: float = 0.0) -> Floats:
        """The chance that each label is within `tolerance` of the best score: (n_rows, n_labels).

        The tolerance is in the units of Y. At 0, this is the chance of being best, alone or tied,
        so a row may sum to more than 1. It is calibrated on out-of-bag rows, where an untried label
        counts as unknown. Each call does that again, so give many rows at once.

        Examples
        --------
        >>> import rankwise
        >>> sizes, solved = [[size] for size in range(200)], [[1, 1]] * 100 + [[0, 1]] * 100
        >>> ranker = rankwise.ScoreRanker().fit(sizes, solved)
        >>> ranker.predict_within([[20], [180]]).round(1).tolist()
        [[1.0, 1.0], [0.0, 1.0]]
        """
        if not is_number(tolerance, Real) or not tolerance >= 0:
            raise InputError(f"`tolerance={tolerance!r}` is out of range: give 0 or more.")
        features = self._encoded(X)
        self._require_held_out("out_of_bag_", "`predict_within`")
        within = Within(self.trees_, self.out_of_bag_, float(tolerance))
        return self._in_blocks(
            lambda block: within.chances(partial(self._means, block), self._regrets(block)),
            features,
        )

    def choose(self, X: Any, *, costs: Any = None, budget: float | None = None) -> NDArray[Any]:
        """The name of a label for each row, for the best scores at a mean cost of `budget`.

        A row's choice does not depend on the other rows, so the budget holds on average, over rows
        like the training rows. Less is spent if more would not help. Rows with equal features get
        the same label, so less is also spent if there are only a few kinds of row.

        Parameters
        ----------
        X : frame or array
            The rows, as in `predict`.
        costs : dict or sequence, optional
            What it costs to use each label once: by name, or in the order of `label_names_`.
        budget : float, optional
            The mean cost of a row. Without it, each row gets the first label of `predict`.

        Examples
        --------
        >>> import polars as pl, rankwise
        >>> X = pl.DataFrame({"length": range(200)})
        >>> S = X.select(small=1 - pl.col("length") / 200, large=1.0)
        >>> ranker, costs = rankwise.ScoreRanker().fit(X, S), {"small": 1, "large": 20}
        >>> ranker.choose(X[[30, 120, 180]], costs=costs, budget=6).tolist()
        ['small', 'small', 'large']
        """
        self._require_fitted("encoder_")
        names = np.array(self.label_names_, dtype=object)
        checked = None if costs is None else label_costs(costs, self.label_names_)
        if budget is None:
            return np.asarray(names[self.predict(X).argmin(axis=1)])
        if checked is None:
            raise InputError("`budget` needs `costs`. Give the cost of each label.")
        check_budget(budget, checked)
        return names[self._choices(X, checked, [budget])[:, 0]]

    def _choices(self, X: Any, costs: Floats, budgets: Any) -> Integers:
        """The label's index for each row under each budget, from one prediction."""
        self._require_held_out("market_", "`budget`")
        features = self._encoded(X)
        expected = self._in_blocks(self._regrets, features)
        return self.market_.choices(expected, features, costs, np.array(budgets, dtype=float))

    def _require_held_out(self, name: str, use: str) -> None:
        if not hasattr(self, name):
            raise InputError(
                f"{use} needs held-out predictions, which this model lacks because an earlier "
                "release saved it. Fit it again."
            )

    def _read_target(self, Y: Any) -> tuple[Floats, list[Note]]:
        best = getattr(self, "best_", self.best)
        return finite_costs(as_costs(Y, best, "Y"), best)

    def _learn(self, rows: TrainingRows) -> Callable[[], HeldOut]:
        n_trees, rows = as_tree_count(self.n_estimators), self._rows_with_scores(rows)
        if all(column.words and column.words.has_model for column in self.encoder_.columns):
            n_trees = -(-n_trees // 8)  # The features are already predictions of the scores.
        given = n_trees, draw_seed(self.random_state), count_threads(self.n_jobs)
        self.best_ = self.best
        some = np.random.default_rng(0).permutation(len(rows.X))[:_MARKET_ROWS]
        linear = self.encoder_.text_costs(rows.X[some])
        self.trees_, bags, nearby = ScoreForest.grow(rows, some, linear, *given)
        self._keep_held_out(rows, bags, some, regrets(self.trees_.expected_regrets(nearby, linear)))

        def out_of_bag() -> HeldOut:
            forest, few = self.trees_.forest, some[: rows.sample_size]
            pairwise = forest.probabilities(forest.out_of_bag(bags, few))
            positions = self.trees_.positions(nearby, linear)[: len(few)]
            return HeldOut(rows.Y[few], pairwise, rows.weights[few], positions)

        return out_of_bag

    def _keep_held_out(self, rows: TrainingRows, bags: Bags, some: Rows, expected: Floats) -> None:
        """Keep what `choose` and `predict_within` need of `some` rows' out-of-bag regrets."""
        groups, first = bags.groups.astype(np.int64), slice(_CALIBRATION_ROWS)
        self.out_of_bag_ = OutOfBag(
            bags.in_bag, groups, ~np.isnan(rows.Y), some[first], expected[first].copy()
        )
        # Equal new rows share one prediction, which their out-of-bag ones only scatter around.
        cells = number_rows(X := rows.X[some])
        repeats = np.bincount(cells[first_rows(number_rows(cells, groups[some]))])
        if (common := repeats[cells] >= _MIN_REPEATS).any():
            means = partial(self.trees_.means, X[common], n_threads=bags.n_threads)
            linear = self.encoder_.text_costs(X[common])
            expected[common] = regrets(
                self.trees_.expected_regrets(self.trees_.nearby(means), linear)
            )
        self.market_ = Market.of(expected, X, rows.weights[some])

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
        return self.trees_.positions(*self._sources(X))

    def _regrets(self, X: Floats) -> Floats:
        """How far each label is expected to fall behind the first."""
        return regrets(self.trees_.expected_regrets(*self._sources(X)))

    def _sources(self, X: Floats) -> tuple[Floats, Floats | None]:
        """What is blended for new rows: their neighbours, and the costs that text suggests."""
        return self.trees_.nearby(partial(self._means, X)), self.encoder_.text_costs(X)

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

    def _check(self, sizes: Sizes) -> None:
        if hasattr(self, "out_of_bag_") and not self.out_of_bag_.fits(self.trees_):
            raise ValueError("its out-of-bag rows do not match its forest")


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
