"""Rankers with one linear utility for each label: constraint classification, and log-linear."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
from scipy.special import expit

from rankwise.core.arrays import Floats, Integers
from rankwise.core.errors import InputError
from rankwise.core.state import Array
from rankwise.rankers.arguments import as_random_state
from rankwise.rankers.base import Ranker
from rankwise.rankers.linear.designs import Standardizer
from rankwise.rankers.linear.utility_solvers import solve_batch, solve_log_linear, solve_online
from rankwise.rankers.training.holdout import TrainingRows
from rankwise.rankers.training.preferences import (
    Preferences,
    calibration_labels,
    linked,
    platt_slope,
    times_compared,
)
from rankwise.rankings.matrix import positions_by

# With fewer rows for each feature, the fit to the training rows says little about new rows.
_MIN_ROWS_PER_FEATURE = 3
_MIN_ROWS_TO_HOLD_OUT = 20
_AMPLE_ROWS_PER_FEATURE = 100  # With this many, the training rows are as hard as new ones.


class UtilityRanker(Ranker):
    """Orders the labels by `X @ coef_.T + intercept_`, highest first.

    The utilities are scaled so that their differences are log odds. A subclass writes `_solve`.
    """

    _layout: ClassVar = {
        "coef_": Array("float64", "md"),
        "intercept_": Array("float64", "m"),
        "linked_": Array("bool", "mm"),
    }

    def _solve(self, Z: Floats, Y: Floats, weights: Floats) -> Floats:
        """The coefficients of each label on the design Z, (m, d + 1), at any scale."""
        raise NotImplementedError

    def _fit(self, X: Floats, Y: Floats, weights: Floats) -> None:
        standardizer = Standardizer.of(X, weights)
        solution = self._solve(Z := standardizer.design(X), Y, weights)
        labels = calibration_labels(Y)
        positions, utilities = (np.take_along_axis(one, labels, 1) for one in (Y, Z @ solution.T))
        preferences = Preferences.of(positions, weights)
        slope = platt_slope(preferences.margins(utilities), preferences.weights)
        self.coef_, self.intercept_ = standardizer.restore(slope * solution)
        self.linked_ = linked(times_compared(Y) > 0)

    def _overrates_evidence(self, rows: TrainingRows) -> bool:
        n, d = rows.X.shape
        is_wide = _MIN_ROWS_TO_HOLD_OUT <= n < _MIN_ROWS_PER_FEATURE * d
        return is_wide or super()._overrates_evidence(rows)

    def _learn_is_fair(self, rows: TrainingRows) -> bool:
        return is_too_long_to_overfit(rows) or super()._learn_is_fair(rows)

    def _pairwise(self, X: Floats) -> Floats:
        utilities = X @ self.coef_.T + self.intercept_
        return np.asarray(expit((utilities[:, :, None] - utilities[:, None, :]) * self.linked_))

    def _positions(self, X: Floats) -> Integers:
        return positions_by(X @ self.coef_.T + self.intercept_)


def is_too_long_to_overfit(rows: TrainingRows) -> bool:
    """Whether a linear model can be calibrated on its own training rows."""
    ranked = np.count_nonzero(~np.isnan(rows.Y), axis=0).mean()
    return bool(ranked >= _AMPLE_ROWS_PER_FEATURE * (rows.X.shape[1] + 1))


class ConstraintRanker(UtilityRanker):
    """Learn a linear utility for each label, such that each preferred label's is the higher.

    This is constraint classification (Har-Peled, Roth and Zimak, 2002), on standardised features
    and with an intercept. Pairwise probabilities come from Platt scaling on the training rows.

    With "batch", a `sample_weight` is a number of rows: weight 2 predicts the orders that the row
    given twice does. With either solver, weights far below 1 mean little evidence.

    Parameters
    ----------
    solver : "perceptron" or "batch"
        "perceptron" is the online, noise-tolerant form, with its weights averaged over all steps.
        A row's weight scales its steps. "batch" fits one ridge logistic regression to all the
        constraints at once, and ignores the other parameters.
    alpha : int
        The most updates that one constraint may cause, after which it counts as noise.
    max_epochs : int
        The most passes over the rows. The perceptron stops sooner if a pass makes no update.
        If the passes would visit over 1.8 million rows, this and `alpha` shrink in proportion.
    random_state : int, RandomState or None
        Seeds the order of the rows in each pass.
    text : str or list of str, optional
        Columns to read as free text or tags, besides those that look like it.

    Attributes
    ----------
    coef_, intercept_ : ndarrays of shape (n_labels, n_encoded_features) and (n_labels,)
        The utilities. The difference of two is the log odds that the first label comes first.
    linked_ : ndarray of shape (n_labels, n_labels)
        Which pairs a chain of training preferences joins. The others have probability 0.5.

    Examples
    --------
    >>> import rankwise
    >>> ages = [[20], [25], [30], [60], [65], [70]]
    >>> positions = [[1, 2, 3]] * 3 + [[3, 2, 1]] * 3
    >>> ranker = rankwise.ConstraintRanker().fit(ages, positions)
    >>> ranker.predict([[22], [68]]).tolist()
    [[1, 2, 3], [3, 2, 1]]
    """

    def __init__(
        self,
        solver: str = "perceptron",
        *,
        alpha: int = 500,
        max_epochs: int = 600,
        random_state: Any = 0,
        text: str | Sequence[str] = (),
    ) -> None:
        self.solver = solver
        self.alpha = alpha
        self.max_epochs = max_epochs
        self.random_state = random_state
        self.text = text

    def _solve(self, Z: Floats, Y: Floats, weights: Floats) -> Floats:
        preferences = Preferences.of(Y, weights)
        if self.solver == "batch":
            return solve_batch(Z, preferences)
        if self.solver != "perceptron":
            raise InputError(f'`solver={self.solver!r}` is unknown. Give "perceptron" or "batch".')
        for name, value in (("alpha", self.alpha), ("max_epochs", self.max_epochs)):
            if not isinstance(value, Integral) or value < 1:
                raise InputError(f"`{name}={value!r}` must be a whole number, 1 or more.")
        random = as_random_state(self.random_state)
        return solve_online(Z, preferences, self.alpha, self.max_epochs, random)


class LogLinearRanker(UtilityRanker):
    """Learn a linear utility for each label by boosting (Dekel, Manning and Singer, 2003).

    The loss is `log(1 + exp(loser's utility - winner's utility))`, summed over all the
    preferences. Features are standardised, and there is an intercept. Pairwise probabilities come
    from Platt scaling on the training rows.

    A `sample_weight` is a number of rows: weight 2 predicts the orders that the row given twice
    does, and weights far below 1 mean little evidence.

    Parameters
    ----------
    n_rounds : int
        The number of rounds of updates. The steps are short and there is no penalty, so fewer
        rounds regularise more.
    text : str or list of str, optional
        Columns to read as free text or tags, besides those that look like it.

    Attributes
    ----------
    coef_, intercept_ : ndarrays of shape (n_labels, n_encoded_features) and (n_labels,)
        The utilities. The difference of two is the log odds that the first label comes first.
    linked_ : ndarray of shape (n_labels, n_labels)
        Which pairs a chain of training preferences joins. The others have probability 0.5.

    Examples
    --------
    >>> import rankwise
    >>> ages = [[20], [25], [30], [60], [65], [70]]
    >>> positions = [[1, 2, 3]] * 3 + [[3, 2, 1]] * 3
    >>> ranker = rankwise.LogLinearRanker().fit(ages, positions)
    >>> ranker.predict([[22], [68]]).tolist()
    [[1, 2, 3], [3, 2, 1]]
    """

    def __init__(self, n_rounds: int = 150, *, text: str | Sequence[str] = ()) -> None:
        self.n_rounds = n_rounds
        self.text = text

    def _solve(self, Z: Floats, Y: Floats, weights: Floats) -> Floats:
        if not isinstance(self.n_rounds, Integral) or self.n_rounds < 1:
            raise InputError(f"`n_rounds={self.n_rounds!r}` must be a whole number, 1 or more.")
        return solve_log_linear(Z, Y, weights, self.n_rounds)
