"""Log-linear label ranking: a linear utility for each label, learned by boosting."""

from numbers import Integral

from rankwise.core.arrays import Floats
from rankwise.core.errors import InputError
from rankwise.rankers.engines.loglinear_solver import boost
from rankwise.rankers.engines.preferences import Preferences
from rankwise.rankers.linear import UtilityRanker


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

    def __init__(self, n_rounds: int = 150) -> None:
        self.n_rounds = n_rounds

    def _solve(self, Z: Floats, preferences: Preferences) -> Floats:
        if not isinstance(self.n_rounds, Integral) or self.n_rounds < 1:
            raise InputError(f"`n_rounds={self.n_rounds!r}` must be a whole number, 1 or more.")
        return boost(Z, preferences, self.n_rounds)
