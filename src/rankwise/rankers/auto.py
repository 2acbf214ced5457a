"""A blend of different learners, weighted by how well they predict held-out rows."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar

import numpy as np
from scipy.special import expit

from rankwise.core.arrays import Floats, Rows
from rankwise.core.kernels import count_threads, thread_map
from rankwise.core.numerics import one_blas_thread
from rankwise.core.state import Array, Sizes
from rankwise.rankers.arguments import draw_seed
from rankwise.rankers.base import HoldOutRanker
from rankwise.rankers.linear.designs import Quantiles
from rankwise.rankers.linear.learners import Utilities, differences, try_kernel, try_polynomial
from rankwise.rankers.training.holdout import HeldOut, TrainingRows, TrainingSplits
from rankwise.rankers.training.preferences import (
    MANY_LABELS,
    Preferences,
    calibration_labels,
    fit_weights,
    linked,
)
from rankwise.rankers.trees.boosting import Boosted, boost
from rankwise.rankers.trees.grown_forest import Forest
from rankwise.rankings.matrix import preference_counts

LEARNERS = ("linear", "quadratic", "kernel", "forest", "boosting")
_MODELS = ("linear_", "quadratic_", "kernel_", "woods_", "boosted_")  # Only if they have weight.

_N_FOLDS = 5
_HELD_OUT_ROWS = 1_500  # These are enough to set the weights, however large the table is.
_MANY_ROWS = 5_000  # From here on, one fold is held out, and the forest is smaller.
_MIN_WEIGHT = 0.05
_MAX_LOG_ODDS = 30.0  # Each learner's log odds are clipped to this size.


class AutoRanker(HoldOutRanker):
    """The ranker to use when you do not want to choose or tune one.

    It tries linear, quadratic and kernel utilities, a forest and, unless the labels are many,
    boosted trees. It then weights their log odds by how well they predict training rows that were
    held out from them, and keeps only those that earn a weight.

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
        "linear_?": Utilities,
        "quadratic_?": Utilities,
        "kernel_?": Utilities,
        "quantiles_": Quantiles,
        "woods_?": Forest,
        "boosted_?": Boosted,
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
        seed, n_threads = draw_seed(self.random_state), count_threads(self.n_jobs)
        n, m = Y.shape
        rng, weights = np.random.default_rng(seed), (weights / weights.mean()).clip(1e-12)
        enough = _HELD_OUT_ROWS if n < _MANY_ROWS else _MANY_ROWS // _N_FOLDS
        folds = rows.folds(max(_N_FOLDS, n // _HELD_OUT_ROWS), enough, rng)
        splits = TrainingSplits(X, Y, weights, folds)
        held_out = splits.held_out_rows
        with one_blas_thread(), thread_map(n_threads) as run:
            woods, bags = Forest.grow(
                X, Y, weights, _count_trees(n, m), seed, n_threads, rows.groups
            )
            # On threads, `run` starts its calls at once, so these go on beside the kernel's.
            boosting = run(
                partial(boost, splits), folds if _boosts(n, m) else [], rng.spawn(len(folds))
            )
            polynomials = run(partial(try_polynomial, splits), (1, 2))
            self.quantiles_ = Quantiles.of(X)
            on_quantiles = replace(splits, X=self.quantiles_(X))
            curved = try_kernel(on_quantiles, woods.relevance(), rng, run)
            trials, boosted = [*polynomials, curved], list(boosting)

            labels = calibration_labels(Y[held_out])
            observed = Preferences.for_calibration(Y[held_out[:, None], labels], weights[held_out])
            utilities = [trial.held_out for trial in trials]
            of_trees = [woods.log_odds(woods.out_of_bag(bags, held_out, labels), labels)]
            of_trees += [np.concatenate([odds for _, odds in boosted])] if boosted else []
            odds = [*_on_labels(utilities, labels), *of_trees]
            slopes = _fit_slopes(observed, odds, np.arange(len(odds)))

            winners, models = np.flatnonzero(slopes[: len(trials)]), {}
            for k, found in zip(winners, run(lambda k: trials[k].finish(), winners), strict=True):
                models[k], utilities[k] = found
            odds = [*_on_labels(utilities, labels), *of_trees]
            self.slopes_ = _fit_slopes(observed, odds, np.flatnonzero(slopes))
        for k in np.flatnonzero(self.slopes_):
            if LEARNERS[k] == "forest":
                self.woods_ = woods.unlinked()
            elif LEARNERS[k] == "boosting":
                self.boosted_ = Boosted.mean_of([trees for trees, _ in boosted])
            else:
                setattr(self, _MODELS[k], models[k])
        self.linked_ = linked(preference_counts(Y, weights) > 0)
        if labels.shape[1] < m:
            some = slice(None, None, -(-len(held_out) // (2 * rows.sample_size)))
            held_out = held_out[some]
            of_forest = woods.log_odds(woods.out_of_bag(bags, held_out))
            odds = [*(differences(one[some]) for one in utilities), of_forest]
        return lambda: HeldOut(Y[held_out], self._blend(odds.__getitem__), weights[held_out])

    def _pairwise(self, X: Floats) -> Floats:
        return self._blend(partial(self._log_odds, X))

    def _blend(self, log_odds: Callable[[int], Floats]) -> Floats:
        """The learners are added one at a time, so that only one is held in memory."""
        total = sum(
            slope * log_odds(k).clip(-_MAX_LOG_ODDS, _MAX_LOG_ODDS)
            for k, slope in enumerate(self.slopes_.tolist())
            if slope
        )
        return expit(total * self.linked_)

    def _log_odds(self, X: Floats, learner: int) -> Floats:
        model = getattr(self, _MODELS[learner])
        match LEARNERS[learner]:
            case "kernel":
                return model.log_odds(self.quantiles_(X))
            case "forest":
                return model.log_odds(model.votes(X, count_threads(self.n_jobs)))
            case "boosting":
                return model.log_odds(X, len(self.label_names_))
        return model.log_odds(X)

    def _check(self, sizes: Sizes) -> None:
        used = np.flatnonzero(self.slopes_)
        if not (len(used) and all(hasattr(self, _MODELS[k]) for k in used)):
            raise ValueError("a learner of its blend is missing")


def _count_trees(n_rows: int, n_labels: int) -> int:
    """On many rows, more trees add little. The other learners take longer with more labels."""
    return 200 if n_rows < _MANY_ROWS else min(max(120_000 * n_labels // n_rows, 40), 100)


def _boosts(n_rows: int, n_labels: int) -> bool:
    """A leaf has a value for each pair, so more labels need more rows to be worth the time."""
    return n_labels <= MANY_LABELS and n_rows >= (150 if n_labels <= 6 else 1_500)


def _on_labels(utilities: list[Floats], labels: Rows) -> list[Floats]:
    """The log odds that each learner's utilities give to the pairs of each row's `labels`."""
    return [differences(np.take_along_axis(one, labels, axis=1)) for one in utilities]


def _fit_slopes(observed: Preferences, odds: list[Floats], learners: Rows) -> Floats:
    """A slope for the log odds of the `learners`. It is 0 for one that would have little weight."""
    margins = observed.log_odds(odds).clip(-_MAX_LOG_ODDS, _MAX_LOG_ODDS)
    first, slopes = fit_weights(margins[:, learners], observed.weights), np.zeros(len(LEARNERS))
    kept = learners[first >= _MIN_WEIGHT * first.sum()]
    found = fit_weights(margins[:, kept], observed.weights)
    # If no learner shows any skill, small equal weights still give the labels an order.
    slopes[kept] = found if found.any() else 1e-3
    return slopes
