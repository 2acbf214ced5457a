"""A forest of randomised trees in which the rows that share a query's leaves vote."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from rankwise.core.arrays import Floats, Integers, Mask, Rows
from rankwise.core.kernels import count_threads
from rankwise.core.limits import check_pairs
from rankwise.core.shapes import number
from rankwise.core.state import Array, Sizes, State
from rankwise.rankers.arguments import draw_seed
from rankwise.rankers.base import HoldOutRanker
from rankwise.rankers.training.copies import first_rows
from rankwise.rankers.training.holdout import HeldOut, TrainingRows
from rankwise.rankers.trees.grown_forest import Bags, Forest, as_tree_count
from rankwise.rankings.kemeny.search import predicted_positions
from rankwise.rankings.mallows.spread import theta_for_votes
from rankwise.rankings.metrics import kendall_tau


class ForestRanker(HoldOutRanker):
    """Extremely randomised trees that split on the pairs of labels that each row ranks.

    The training rows that share a query's leaves vote on each pair. A pair that a row leaves
    unknown casts no vote, and a tie casts half a vote each way. The size of the leaves, and the
    step from votes to probabilities, are chosen on out-of-bag rows.

    Only the proportions of `sample_weight` matter. A weight scales a row's vote and its say in the
    splits, but a heavy row is still one row in a leaf, and is left out of a tree as one.

    Parameters
    ----------
    n_estimators : int
        The number of trees.
    oob_score : bool
        Also predict each training row from the trees that grew without it.
    n_jobs : int, optional
        The number of threads. By default, one for each core. It never changes the result.
    random_state : int, optional
        Seeds the trees.
    text : str or list of str, optional
        Columns to read as free text or tags, besides those that look like it.

    Attributes
    ----------
    woods_
        The trees, as arrays.
    oob_prediction_, oob_pairwise_, oob_score_
        With `oob_score`: the positions and pairwise probabilities of each training row of positive
        weight, and their mean tau.

    Examples
    --------
    >>> import rankwise
    >>> ages = [[20], [25], [30], [60], [65], [70]]
    >>> positions = [[1, 2, 3]] * 3 + [[3, 2, 1]] * 3
    >>> ranker = rankwise.ForestRanker().fit(ages, positions)
    >>> ranker.predict([[22], [68]]).tolist()
    [[1, 2, 3], [3, 2, 1]]
    """

    woods_: Forest
    in_bag_: Mask
    groups_: Rows
    places_: Rows

    _layout: ClassVar = {
        "woods_": Forest,
        "oob_pairwise_?": Array("float64", "nmm"),  # Left out if the next three can give it.
        "in_bag_?": Array("bool", "rb"),
        "groups_?": Array("int64", "r"),
        "places_?": Array("int64", "n"),
        "oob_prediction_?": Array("int64", "nm"),
        "oob_score_?": number,
    }

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        oob_score: bool = True,
        n_jobs: int | None = None,
        random_state: Any = 0,
        text: str | Sequence[str] = (),
    ) -> None:
        self.n_estimators = n_estimators
        self.oob_score = oob_score
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.text = text

    @cached_property
    def oob_pairwise_(self) -> Floats:
        """They are too many to save, so a loaded ranker counts the votes again on first use."""
        if not hasattr(self, "in_bag_"):
            raise AttributeError("oob_pairwise_ exists only after a fit with oob_score=True.")
        bags = Bags(self.woods_, self.in_bag_, self.groups_, count_threads(self.n_jobs))
        return self._out_of_bag(bags, self.places_)

    def predict_mallows(self, X: Any) -> tuple[Integers, Floats]:
        """Each row's centre, as `predict` gives it, and theta, which is lower if neighbours agree.

        At that theta, a Mallows model expects as large a share of votes against the centre as the
        neighbours cast.
        """

        def mallows(block: Floats) -> tuple[Integers, Floats]:
            votes = self.woods_.votes(block, count_threads(self.n_jobs))
            centers = predicted_positions(self.woods_.probabilities(votes))
            return centers, theta_for_votes(votes, centers)

        return self._in_blocks(mallows, self._encoded(X))

    def _learn(self, rows: TrainingRows) -> Callable[[], HeldOut]:
        X, Y, n_trees = rows.X, rows.Y, as_tree_count(self.n_estimators)
        if self.oob_score:
            way_out = "Give `oob_score=False`, or fewer rows or labels."
            check_pairs(len(rows.places), Y.shape[1], way_out)
        given = n_trees, draw_seed(self.random_state), count_threads(self.n_jobs)
        self.woods_, bags = Forest.grow(X, Y, rows.weights, *given, rows.groups)

        def held_out() -> HeldOut:
            some = rows.sample()
            if not self.oob_score:
                return HeldOut(Y[some], self._out_of_bag(bags, some), rows.weights[some])
            return HeldOut(
                Y[some], self.oob_pairwise_[first_rows(rows.places)[some]], rows.weights[some]
            )

        if self.oob_score:
            self.in_bag_, self.groups_, self.places_ = bags.in_bag, bags.groups, rows.places
            self.oob_pairwise_ = self._out_of_bag(bags, rows.places)
            self.oob_prediction_ = predicted_positions(self.oob_pairwise_)
            self.oob_score_ = kendall_tau(Y[rows.places], self.oob_prediction_)
        return held_out

    def _out_of_bag(self, bags: Bags, rows: Rows) -> Floats:
        return self.woods_.probabilities(self.woods_.out_of_bag(bags, rows))

    def _pairwise(self, X: Floats) -> Floats:
        return self.woods_.probabilities(self.woods_.votes(X, count_threads(self.n_jobs)))

    def _fitted_state(self) -> State:
        fitted = super()._fitted_state()
        if "in_bag_" in fitted:
            fitted.pop("oob_pairwise_", None)
        return fitted

    def _check(self, sizes: Sizes) -> None:
        """The kernels use the groups and the places as indices."""
        results, sources = {"oob_prediction_", "oob_score_"}, {"in_bag_", "groups_", "places_"}
        found = {*results, *sources, "oob_pairwise_"} & set(vars(self))
        if found not in (set(), results | sources, results | {"oob_pairwise_"}):
            raise ValueError("some of its out-of-bag results are missing")
        if "in_bag_" in found:
            rows = np.concatenate([self.groups_, self.places_])
            fits = self.in_bag_.T.shape == self.woods_.rows.shape and sizes["n"] > 0
            if not fits or rows.min() < 0 or rows.max() >= sizes["r"]:
                raise ValueError("its out-of-bag rows are not valid")
