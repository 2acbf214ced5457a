"""Nearest neighbours with the Mallows model (Cheng and Hüllermeier, 2008)."""

from collections.abc import Callable, Sequence
from functools import cached_property
from numbers import Integral
from typing import Any, ClassVar

import numpy as np

from rankwise.core.arrays import Floats, Integers
from rankwise.core.errors import InputError
from rankwise.core.kernels import count_threads, thread_map
from rankwise.core.limits import check_pairs
from rankwise.core.numerics import one_blas_thread
from rankwise.core.shapes import one_of
from rankwise.core.state import Array, Sizes
from rankwise.rankers.base import HoldOutRanker
from rankwise.rankers.blocks import Result, join_blocks
from rankwise.rankers.neighbors.nearest import find_nearest
from rankwise.rankers.neighbors.neighborhood import TUNING_ADVICE, Neighborhoods, TrainingRankings
from rankwise.rankers.neighbors.tuning import (
    TRIALS,
    TRIALS_FOR_K,
    Setting,
    predict_left_out,
    tune,
)
from rankwise.rankers.training.copies import number_rows
from rankwise.rankers.training.holdout import HeldOut, TrainingRows
from rankwise.rankers.uncertainty.forecast import Forecast
from rankwise.rankings.mallows import likelihood
from rankwise.rankings.mallows.marginal import UNKNOWN, to_tiers
from rankwise.rankings.matrix import near_one, preference_counts

_CHOICES = {"weights": ("uniform", "distance"), "inference": ("votes", "likelihood")}
_QUERIES_AT_ONCE = 512


class MallowsNeighborsRanker(HoldOutRanker):
    """Fit a Mallows model to the rankings of each row's nearest neighbours, and predict its centre.

    Each "auto" is chosen by leave-one-out on the training set. The paper's setting is
    `weights="uniform", inference="likelihood"`.

    Only the proportions of `sample_weight` matter. A weight scales a neighbour's vote, but a heavy
    row is still one of the `n_neighbors`. So are all the copies of a row together.

    Parameters
    ----------
    n_neighbors : int or "auto"
        The number of neighbours, which is capped at the number of training rows. Rows that order
        no pair are never neighbours.
    weights : "auto", "uniform" or "distance"
        With "distance", a weight falls smoothly to about 0 at the nearest row that is left out.
    inference : "auto", "votes" or "likelihood"
        "votes" takes the exact Kemeny order of the pairs that the neighbours rank. "likelihood"
        maximises the exact likelihood of their rankings, for up to 24 labels. On complete
        rankings the two agree.
    metric : str or callable
        A metric of scikit-learn's `pairwise_distances`, on features scaled to [0, 1]. A callable,
        and "haversine", get the features unscaled.
    n_jobs : int, optional
        The number of threads. By default, one for each core. It never changes the result.
    text : str or list of str, optional
        Columns to read as free text or tags, besides those that look like it.

    Attributes
    ----------
    n_neighbors_, weights_, inference_
        The setting in use.

    Examples
    --------
    >>> import rankwise
    >>> ages = [[20], [25], [30], [60], [65], [70]]
    >>> positions = [[1, 2, 3]] * 3 + [[3, 2, 1]] * 3
    >>> ranker = rankwise.MallowsNeighborsRanker(3).fit(ages, positions)
    >>> ranker.predict([[22], [68]]).tolist()
    [[1, 2, 3], [3, 2, 1]]
    """

    _layout: ClassVar = {
        "offset_": Array("float64", "d"),
        "scale_": Array("float64", "d"),
        "prior_": Array("float64", "mm"),
        "train_": Array("float64", "nd"),
        "tiers_": Array("int16", "nm"),
        "row_weights_": Array("float64", "n"),
        "groups_?": Array("int64", "n"),
        "n_neighbors_": lambda k: type(k) is int and k >= 1,
        "weights_": one_of(*_CHOICES["weights"]),
        "inference_": one_of(*_CHOICES["inference"]),
    }
    _holds_training_rows: ClassVar = True
    _parameter_shapes: ClassVar = {"metric?": str}

    def __init__(
        self,
        n_neighbors: int | str = "auto",
        *,
        weights: str = "auto",
        inference: str = "auto",
        metric: Any = "euclidean",
        n_jobs: int | None = None,
        text: str | Sequence[str] = (),
    ) -> None:
        self.n_neighbors = n_neighbors
        self.weights = weights
        self.inference = inference
        self.metric = metric
        self.n_jobs = n_jobs
        self.text = text

    def predict_mallows(self, X: Any) -> tuple[Integers, Floats]:
        """Each row's centre, as `predict` gives it, and theta, which is lower if neighbours agree.

        Theta is -inf when no neighbour contradicts the centre, however few pairs they rank. With
        "votes", it is the theta at which a Mallows model expects the share of pairs that do.
        """

        def mallows(block: Floats) -> tuple[Integers, Floats]:
            return self._on_neighbors(block, lambda found: found.mallows(self.inference_))

        return self._in_blocks(mallows, self._encoded(X))

    def _learn(self, rows: TrainingRows) -> Callable[[], HeldOut]:
        X, Y, weights = rows.X, rows.Y, rows.weights
        self._check_options()
        tiers = to_tiers(Y)
        if self.inference == "likelihood":
            likelihood.check_limits(tiers, 'Give `inference="votes"`.')
        low, span = X.min(axis=0), np.ptp(X, axis=0)
        if callable(self.metric) or self.metric == "haversine":
            low, span = np.zeros_like(low), np.ones_like(span)
        self.offset_ = low
        self.scale_ = np.divide(1, span, out=np.zeros_like(span), where=span > 0)

        useful = tiers.max(axis=1) > 0
        useful[0] |= not useful.any()
        if self.n_neighbors == "auto":
            check_pairs(min(useful.sum(), TRIALS_FOR_K), Y.shape[1], TUNING_ADVICE)
        votes = preference_counts(Y, weights / weights.mean()) + 1
        self.prior_ = votes / (votes + votes.T)
        self.train_ = self._scaled(X[useful])
        self.tiers_, self.row_weights_ = tiers[useful], weights[useful]
        if rows.groups is not None and np.ptp(rows.groups[useful]) > 0:
            self.groups_ = number_rows(rows.groups[useful]).astype(np.int64)

        given = self.train_, self._training_rankings(), self.metric, count_threads(self.n_jobs)
        chosen = tune(Setting(self.n_neighbors, self.weights, self.inference), *given)
        self.n_neighbors_, self.weights_, self.inference_ = chosen
        return lambda: self._left_out(TRIALS)[1]

    @cached_property
    def _slopes(self) -> Floats:
        """The calibration of the pairs. It is not saved, so a loaded ranker works it out again."""
        with one_blas_thread():  # As in `fit`.
            return self._left_out(TRIALS_FOR_K)[0]

    def _left_out(self, most: int) -> tuple[Floats, HeldOut]:
        chosen = Setting(self.n_neighbors_, self.weights_, self.inference_)
        given = self.train_, self._training_rankings(), self.metric, count_threads(self.n_jobs)
        return predict_left_out(chosen, *given, most)

    def _learn_is_fair(self, rows: TrainingRows) -> bool:
        return False  # It predicts too few rows for `predict_best`.

    def _predict_held_out(self, rows: TrainingRows) -> HeldOut:
        """Leave-one-out, with their share of the rows that tie all labels and so are not kept."""
        self._slopes, found = self._left_out(TRIALS_FOR_K)
        useful = to_tiers(rows.Y).max(axis=1) > 0
        tied = np.flatnonzero(~useful & ((~np.isnan(rows.Y)).sum(axis=1) > 1))
        if found.weights is None or not len(tied) or not useful.any():
            return found
        some = np.random.default_rng(0).permutation(tied)[: len(found.Y)]
        weights = rows.weights[some] / rows.weights[some].sum() * found.weights.sum()
        weights *= rows.weights[tied].sum() / rows.weights[useful].sum()
        forecast = self._forecast(rows.X[some])
        others = HeldOut(rows.Y[some], forecast.pairwise, weights, forecast.positions)
        return HeldOut.joined([found, others])

    def _positions(self, X: Floats) -> Integers:
        return self._on_neighbors(X, lambda found: found.centers(self.inference_))

    def _pairwise(self, X: Floats) -> Floats:
        slopes = self._slopes
        return self._on_neighbors(X, lambda found: found.pairwise(slopes))

    def _forecast(self, X: Floats) -> Forecast:
        slopes, inference = self._slopes, self.inference_
        both = self._on_neighbors(
            X, lambda found: (found.pairwise(slopes), found.centers(inference))
        )
        return Forecast(*both)

    def _on_neighbors(self, X: Floats, function: Callable[[Neighborhoods], Result]) -> Result:
        """Join what `function` gives for the neighbours of each block of rows, found in threads."""
        training, k = self._training_rankings(), self.n_neighbors_

        def on_block(start: int) -> Result:
            queries = self._scaled(X[start : start + _QUERIES_AT_ONCE])
            nearest = find_nearest(self.train_, queries, min(k + 1, len(self.train_)), self.metric)
            return function(Neighborhoods(training, nearest, k, self.weights_))

        starts = range(0, len(X), _QUERIES_AT_ONCE)
        with thread_map(min(count_threads(self.n_jobs), len(starts))) as run:
            parts: list[Result] = list(run(on_block, starts))
        return join_blocks(parts)

    def _training_rankings(self) -> TrainingRankings:
        weights = near_one(self.row_weights_)[0].clip(1e-300)  # Only proportions count.
        return TrainingRankings(self.tiers_, weights, self.prior_, getattr(self, "groups_", None))

    def _scaled(self, X: Floats) -> Floats:
        scaled: Floats = (X - self.offset_) * self.scale_
        return scaled.clip(-1e100, 1e100)  # So that no square overflows.

    def _check(self, sizes: Sizes) -> None:
        """Kernels use the tiers as indices, and divide by the weights."""
        renumbered = to_tiers(np.where(self.tiers_ == UNKNOWN, np.nan, self.tiers_))
        if not sizes["n"] or (self.tiers_ != renumbered).any() or (self.row_weights_ <= 0).any():
            raise ValueError("its training rankings are not valid")
        if not ((self.prior_ > 1e-30) & (self.prior_ <= 1)).all():
            raise ValueError("its prior is not valid")
        if hasattr(self, "groups_") and not (
            self.groups_.any() and np.array_equal(self.groups_, number_rows(self.groups_))
        ):
            raise ValueError("its groups are not valid")

    def _check_options(self) -> None:
        k = self.n_neighbors
        if k != "auto" and (not isinstance(k, Integral) or isinstance(k, bool) or k < 1):
            raise InputError(f'`n_neighbors={k!r}` is out of range: give 1 or more, or "auto".')
        for option, choices in _CHOICES.items():
            if (value := getattr(self, option)) not in ("auto", *choices):
                raise InputError(
                    f"`{option}={value!r}` is unknown. Choose from auto, {', '.join(choices)}."
                )
        if self.metric == "precomputed":
            raise InputError('`metric="precomputed"` is not supported. Give a callable instead.')
