"""Constraint classification: each preference is a linear constraint on the labels' utilities."""

from numbers import Integral
from typing import Any

from rankwise.core.arrays import Floats
from rankwise.core.errors import InputError
from rankwise.rankers.engines.constraint_solvers import solve_batch, solve_online
from rankwise.rankers.engines.preferences import Preferences
from rankwise.rankers.linear import UtilityRanker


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
    random_state : int, RandomState or None
        Seeds the order of the rows in each pass.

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
    ) -> None:
        self.solver = solver
        self.alpha = alpha
        self.max_epochs = max_epochs
        self.random_state = random_state

    def _solve(self, Z: Floats, preferences: Preferences) -> Floats:
        from sklearn.utils import check_random_state

        if self.solver == "batch":
            return solve_batch(Z, preferences)
        if self.solver != "perceptron":
            raise InputError(f'`solver={self.solver!r}` is unknown. Give "perceptron" or "batch".')
        for name, value in (("alpha", self.alpha), ("max_epochs", self.max_epochs)):
            if not isinstance(value, Integral) or value < 1:
                raise InputError(f"`{name}={value!r}` must be a whole number, 1 or more.")
        random = check_random_state(self.random_state)
        return solve_online(Z, preferences, self.alpha, self.max_epochs, random)
