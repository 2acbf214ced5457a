"""A blend of different learners, weighted by how well they predict held-out rows."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import compress
from typing import Any, ClassVar

import numpy as np
from scipy.special import expit

from rankwise.core.arrays import Floats, Rows
from rankwise.core.kernels import count_threads, thread_map
from rankwise.core.numerics import bounded
from rankwise.core.state import Array, Part, Sizes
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
# The attribute that holds each learner's model, if it has weight.
_MODELS = dict(
    zip(LEARNERS, ("linear_", "quadratic_", "kernel_", "woods_", "boosted_"), strict=True)
)

_N_FOLDS = 5
_HELD_OUT_ROWS = 1_500  # These are enough to set the weights, however large the table is.
_MANY_ROWS = 5_000  # From here on, one fold is held out, and the forest is smaller.
_MIN_WEIGHT = 0.05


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

    linear_: Utilities
    quadratic_: Utilities
    kernel_: Utilities
    woods_: Forest
    boosted_: Boosted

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
        X, Y, weights = rows.X, rows.Y, (rows.weights / rows.weights.mean()).clip(1e-12)
        seed, n_threads = draw_seed(self.random_state), count_threads(self.n_jobs)
        (n, m), rng = Y.shape, np.random.default_rng(seed)
        enough = _HELD_OUT_ROWS if n < _MANY_ROWS else _MANY_ROWS // _N_FOLDS
        folds = rows.folds(max(_N_FOLDS, n // _HELD_OUT_ROWS), enough, rng)
        splits, n_trees = TrainingSplits(X, Y, weights, folds), _count_trees(n, m)
        held_out = splits.held_out_rows
        with thread_map(n_threads) as run:
            woods, bags = Forest.grow(X, Y, weights, n_trees, seed, n_threads, rows.groups)
            # On threads, `run` starts its calls at once, so boosting goes on beside the rest.
            rngs = rng.spawn(len(folds)) if _boosts(n, m) else []
            boosting = run(partial(boost, splits), folds, rngs)
            polynomials = run(partial(try_polynomial, splits), (1, 2))
            self.quantiles_ = Quantiles.of(X)
            curved = try_kernel(replace(splits, X=self.quantiles_(X)), woods.relevance(), rng, run)
            trials = dict(zip(LEARNERS, [*polynomials, curved], strict=False))

            # Only the utilities that earn a weight beside the forest learn from all the rows.
            labels = calibration_labels(Y[held_out])
            observed = Preferences.for_calibration(Y[held_out[:, None], labels], weights[held_out])
            odds = {"forest": woods.log_odds(woods.out_of_bag(bags, held_out, labels), labels)}
            tried = {name: _on_labels(trial.held_out, labels) for name, trial in trials.items()}
            winners = [name for name in _fit_slopes(observed, tried | odds) if name in trials]
            found = zip(winners, run(lambda name: trials[name].finish(), winners), strict=True)
            models: dict[str, Part] = {"forest": woods.unlinked()}
            utilities = {}
            for name, finished in found:
                models[name], utilities[name] = finished
                odds[name] = _on_labels(utilities[name], labels)
            if boosted := list(boosting):
                trees, parts = zip(*boosted, strict=True)
                models["boosting"], odds["boosting"] = Boosted.mean_of(trees), np.concatenate(parts)
            slopes = _fit_slopes(observed, odds)
        self._set_fitted({_MODELS[name]: models[name] for name in slopes})
        self.slopes_ = np.array([slopes.get(name, 0.0) for name in LEARNERS])
        self.linked_ = linked(preference_counts(Y, weights) > 0)
        if labels.shape[1] < m:  # Calibrating needs all the pairs of a row, so it takes fewer rows.
            some = slice(None, None, -(-len(held_out) // (2 * rows.sample_size)))
            held_out = held_out[some]
            odds = {name: differences(one[some]) for name, one in utilities.items()}
            odds["forest"] = woods.log_odds(woods.out_of_bag(bags, held_out))
        return lambda: HeldOut(Y[held_out], self._blend(odds.__getitem__), weights[held_out])

    def _pairwise(self, X: Floats) -> Floats:
        return self._blend(partial(self._log_odds, X))

    def _blend(self, log_odds: Callable[[str], Floats]) -> Floats:
        """The learners are added one at a time, so that only one is held in memory."""
        total = sum(
            slope * bounded(log_odds(learner))
            for learner, slope in zip(LEARNERS, self.slopes_.tolist(), strict=True)
            if slope
        )
        return np.asarray(expit(total * self.linked_))

    def _log_odds(self, X: Floats, learner: str) -> Floats:
        match learner:
            case "kernel":
                return self.kernel_.log_odds(self.quantiles_(X))
            case "forest":
                return self.woods_.log_odds(self.woods_.votes(X, count_threads(self.n_jobs)))
            case "boosting":
                return self.boosted_.log_odds(X, len(self.label_names_))
        return (self.linear_ if learner == "linear" else self.quadratic_).log_odds(X)

    def _check(self, sizes: Sizes) -> None:
        used = list(compress(_MODELS.values(), self.slopes_))
        if not (used and all(hasattr(self, name) for name in used)):
            raise ValueError("a learner of its blend is missing")


def _count_trees(n_rows: int, n_labels: int) -> int:
    """On many rows, more trees add little. The other learners take longer with more labels."""
    return 200 if n_rows < _MANY_ROWS else min(max(120_000 * n_labels // n_rows, 40), 100)


def _boosts(n_rows: int, n_labels: int) -> bool:
    """A leaf has a value for each pair, so more labels need more rows to be worth the time."""
    return n_labels <= MANY_LABELS and n_rows >= (150 if n_labels <= 6 else 1_500)


def _on_labels(utilities: Floats, labels: Rows) -> Floats:
    """The log odds of the pairs of each row's `labels`."""
    return differences(np.take_along_axis(utilities, labels, axis=1))


def _fit_slopes(observed: Preferences, odds: dict[str, Floats]) -> dict[str, float]:
    """A slope for each learner's log odds, without the learners that would have little weight."""
    margins = bounded(observed.log_odds([*odds.values()]))
    slopes = fit_weights(margins, observed.weights)
    kept = slopes >= _MIN_WEIGHT * slopes.sum()
    slopes = fit_weights(margins[:, kept], observed.weights)
    # If no learner shows any skill, small equal weights still give the labels an order.
    return dict(zip(compress(odds, kept), slopes if slopes.any() else slopes + 1e-3, strict=True))
