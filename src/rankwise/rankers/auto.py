"""A blend of different learners, weighted by how well they predict held-out rows."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from rankwise.core.arrays import Floats, Mask, Rows, ThreeD, TwoD
from rankwise.core.kernels import count_threads, kernel, thread_map
from rankwise.core.numerics import expit, one_blas_thread
from rankwise.core.state import Array
from rankwise.rankers.arguments import draw_seed
from rankwise.rankers.base import HoldOutRanker
from rankwise.rankers.linear.designs import Quantiles
from rankwise.rankers.linear.learners import Utilities, differences, fit_kernel, fit_polynomial
from rankwise.rankers.training.holdout import HeldOut, TrainingRows, TrainingSplits
from rankwise.rankers.training.preferences import (
    MANY_LABELS,
    Preferences,
    all_labels,
    calibration_labels,
    fit_weights,
    linked,
)
from rankwise.rankers.trees.boosting import Boosted
from rankwise.rankers.trees.grown_forest import Forest, check_size
from rankwise.rankings.matrix import preference_counts

LEARNERS = ("linear", "quadratic", "kernel", "forest", "boosting")

_N_FOLDS = 5
_HELD_OUT_ROWS = 1_500  # These are enough to set the weights, however large the table is.
_N_TREES = 200
_MIN_ROWS_TO_BOOST = 1_500
_MAX_LOG_ODDS = 30.0  # Each learner's log odds are clipped to this size.


class AutoRanker(HoldOutRanker):
    """The ranker to use when you do not want to choose or tune one.

    It fits linear, quadratic and kernel utilities and a forest, and from 1,500 rows also boosted
    trees for each pair. It then weights their log odds by how well they predict training rows that
    were held out from them.

    Only the proportions of `sample_weight` matter. A heavy row has more say in each learner, but is
    still one row of evidence, and is held out as one.

    Parameters
    ----------
    n_jobs : int, optional
        The number of threads. By default, one for each core. It never changes the result.
    random_state : int, optional
        Seeds the folds, the kernel's landmarks and the trees.
    text : str or list of str, optional
        Columns to read as free text or tags, besides those that look like it.

    Attributes
    ----------
    weights_ : dict
        Each learner's share of the blend. They sum to 1.

    Examples
    --------
    >>> import rankwise
    >>> ages = [[20], [25], [30], [60], [65], [70]]
    >>> positions = [[1, 2, 3]] * 3 + [[3, 2, 1]] * 3
    >>> ranker = rankwise.AutoRanker().fit(ages, positions)
    >>> ranker.predict([[22], [68]]).tolist()
    [[1, 2, 3], [3, 2, 1]]
    """

    _layout: ClassVar = {
        "linear_": Utilities,
        "quadratic_": Utilities,
        "kernel_": Utilities,
        "quantiles_": Quantiles,
        "woods_": Forest,
        "boosted_": Boosted,
        "slopes_": Array("float64", str(len(LEARNERS))),
        "linked_": Array("bool", "mm"),
    }

    def __init__(
        self, *, n_jobs: int | None = None, random_state: Any = 0, text: str | Sequence[str] = ()
    ) -> None:
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.text = text

    @property
    def weights_(self) -> dict[str, float]:
        return dict(zip(LEARNERS, (self.slopes_ / self.slopes_.sum()).tolist(), strict=True))

    def _learn(self, rows: TrainingRows) -> Callable[[], HeldOut]:
        X, Y, weights = rows.X, rows.Y, rows.weights
        check_size(Y, _N_TREES)
        seed, n_threads = draw_seed(self.random_state), count_threads(self.n_jobs)
        n, m = Y.shape
        rng, weights = np.random.default_rng(seed), (weights / weights.mean()).clip(1e-12)
        folds = rows.folds(max(_N_FOLDS, n // _HELD_OUT_ROWS), _HELD_OUT_ROWS, rng)
        splits = TrainingSplits(X, Y, weights, folds)
        held_out = splits.held_out_rows
        with one_blas_thread(), thread_map(n_threads) as run:
            self.linear_, linear = fit_polynomial(splits, 1, run)
            self.quadratic_, quadratic = fit_polynomial(splits, 2, run)
            self.woods_, bags = Forest.grow(X, Y, weights, _N_TREES, seed, n_threads, rows.groups)
            self.quantiles_ = Quantiles.of(X)
            on_quantiles = replace(splits, X=self.quantiles_(X))
            self.kernel_, curved = fit_kernel(on_quantiles, self.woods_.relevance(), rng, run)

            def held_out_odds(some: slice, labels: Rows) -> list[Floats]:
                votes = self.woods_.out_of_bag(bags, held_out[some], labels)
                chosen = (
                    np.take_along_axis(u[some], labels, 1) for u in (linear, quadratic, curved)
                )
                return [*map(differences, chosen), self.woods_.log_odds(votes, labels)]

            labels = calibration_labels(Y[held_out])
            odds = held_out_odds(slice(None), labels)
            self.boosted_ = Boosted.empty(X.shape[1])
            if n >= _MIN_ROWS_TO_BOOST and m <= MANY_LABELS:
                self.boosted_, boosting = Boosted.fit(splits, seed, n_threads)
                odds.append(boosting)
            observed = Preferences.for_calibration(Y[held_out[:, None], labels], weights[held_out])
            slopes = fit_weights(
                observed.log_odds(odds).clip(-_MAX_LOG_ODDS, _MAX_LOG_ODDS), observed.weights
            )
        self.linked_ = linked(preference_counts(Y, weights) > 0)
        # If no learner shows any skill, small equal weights still give the labels an order.
        self.slopes_ = np.pad(
            slopes if slopes.any() else slopes + 1e-3, (0, len(LEARNERS) - len(odds))
        )
        if labels.shape[1] == m:
            kept, whole = held_out, odds
        else:
            some = slice(None, None, -(-len(held_out) // (2 * rows.sample_size)))
            whole = held_out_odds(some, all_labels(len(kept := held_out[some]), m))
        self.woods_ = self.woods_.unlinked()
        return lambda: HeldOut(Y[kept], self._blend(whole, len(kept)), weights[kept])

    def _pairwise(self, X: Floats) -> Floats:
        return self._blend(self._log_odds(X), len(X))

    def _blend(self, log_odds: Iterable[Floats], n_rows: int) -> Floats:
        """The learners are added one at a time, so that only one is held in memory."""
        total = np.zeros((n_rows, *self.linked_.shape))
        for slope, odds in zip(self.slopes_.tolist(), log_odds, strict=False):
            _add_clipped(odds, slope, self.linked_, total)
        return expit(total)

    def _log_odds(self, X: Floats) -> Iterator[Floats]:
        yield self.linear_.log_odds(X)
        yield self.quadratic_.log_odds(X)
        yield self.kernel_.log_odds(self.quantiles_(X))
        yield self.woods_.log_odds(self.woods_.votes(X, count_threads(self.n_jobs)))
        if len(self.boosted_.pairs):
            yield self.boosted_.log_odds(X, len(self.label_names_))


@kernel
def _add_clipped(
    odds: ThreeD[Floats], slope: float, linked: TwoD[Mask], total: ThreeD[Floats]
) -> None:
    """Add `slope` times the clipped log odds of each pair that is linked."""
    for row in range(len(odds)):
        for i in range(len(linked)):
            for j in range(len(linked)):
                clipped = min(max(odds[row, i, j], -_MAX_LOG_ODDS), _MAX_LOG_ODDS)
                total[row, i, j] += slope * clipped * linked[i, j]
