"""A forest of randomised trees whose leaves are a learnt neighbourhood."""

from numbers import Integral
from typing import Any, ClassVar

import numpy as np
from scipy.special import expit
from sklearn.utils import check_random_state

from rankwise.core.arrays import Floats, Integers
from rankwise.core.errors import InputError
from rankwise.core.kernels import count_threads
from rankwise.core.limits import check_pairs
from rankwise.core.shapes import number
from rankwise.core.state import Array, Sizes
from rankwise.rankers.base import Ranker
from rankwise.rankers.engines.tree_kernels import Forest
from rankwise.rankings.kemeny.search import predicted_positions
from rankwise.rankings.mallows.spread import theta_for_votes
from rankwise.rankings.metrics import kendall_tau

MAX_TREES = 1_000_000


class ForestRanker(Ranker):
    """Extremely randomised trees that split on the pairs of labels that each row ranks.

    The training rows that share a query's leaves vote on each pair. A pair that a row leaves
    unknown casts no vote, and a tie casts half a vote each way. The size of the leaves, and the
    step from votes to probabilities, are chosen on rows out of the bag.

    Parameters
    ----------
    n_estimators : int
        The number of trees.
    oob_score : bool
        Also predict each training row from the trees that grew without it.
    n_jobs : int, optional
        Threads. By default, every core. It never changes the result.
    random_state : int, optional
        Seeds the trees.

    Attributes
    ----------
    oob_prediction_, oob_pairwise_, oob_score_
        With `oob_score`: the positions and pairwise probabilities of each training row of positive
        weight, and their mean tau.
    """

    woods_: Forest

    _layout: ClassVar = {
        "woods_": Forest,
        "oob_pairwise_?": Array("float64", "nmm"),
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
    ) -> None:
        self.n_estimators = n_estimators
        self.oob_score = oob_score
        self.n_jobs = n_jobs
        self.random_state = random_state

    def predict_mallows(self, X: Any) -> tuple[Integers, Floats]:
        """Each row's centre, as `predict` gives it, and theta: the lower, the more its neighbours
        agree. It is the theta that expects their share of votes against the centre."""

        def mallows(block: Floats) -> tuple[Integers, Floats]:
            votes = self.woods_.votes(block, count_threads(self.n_jobs))
            centers = predicted_positions(expit(self.woods_.log_odds(votes)))
            return centers, theta_for_votes(votes, centers)

        return self._in_blocks(mallows, X)

    def _fit(self, X: Floats, Y: Floats, weights: Floats) -> None:
        if not isinstance(self.n_estimators, Integral) or not 1 <= self.n_estimators <= MAX_TREES:
            raise InputError(
                f"`n_estimators={self.n_estimators!r}` is out of range: give 1 or more, "
                f"and at most {MAX_TREES:,}."
            )
        if self.oob_score:
            check_pairs(*Y.shape, "Give `oob_score=False`, or fewer rows or labels.")
        given = int(self.n_estimators), draw_seed(self.random_state), count_threads(self.n_jobs)
        self.woods_, bags = Forest.grow(X, Y, weights, *given)
        if self.oob_score:
            votes = self.woods_.out_of_bag(bags, np.arange(len(X)))
            self.oob_pairwise_ = expit(self.woods_.log_odds(votes))
            self.oob_prediction_ = predicted_positions(self.oob_pairwise_)
            self.oob_score_ = kendall_tau(Y, self.oob_prediction_)

    def _pairwise(self, X: Floats) -> Floats:
        return np.asarray(
            expit(self.woods_.log_odds(self.woods_.votes(X, count_threads(self.n_jobs))))
        )

    def _check(self, sizes: Sizes) -> None:
        names = "oob_pairwise_", "oob_prediction_", "oob_score_"
        if len({hasattr(self, name) for name in names}) > 1:
            raise ValueError("some of its out-of-bag results are missing")


def draw_seed(random_state: Any) -> int:
    try:
        return int(check_random_state(random_state).randint(2**31 - 1))
    except ValueError as error:
        raise InputError(
            f"`random_state={random_state!r}` is no seed. Give a whole number from 0."
        ) from error
