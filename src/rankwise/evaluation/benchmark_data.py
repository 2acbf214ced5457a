"""Make benchmark data as Cheng and Hüllermeier do.

Their other method, which ranks measurements, is `rankings.matrix.from_scores`.
"""

from numbers import Real
from typing import Any

import numpy as np
from sklearn.naive_bayes import GaussianNB

from rankwise.core.arrays import Floats, Integers
from rankwise.core.errors import InputError
from rankwise.core.options import check_seed
from rankwise.rankings.matrix import as_rank_matrix


def delete_labels(Y: Any, rate: float, random_state: int | None = 0) -> Floats:
    """Return a copy of `Y` in which each position is unknown (NaN) with probability `rate`.

    With the same seed, a higher rate deletes every position that a lower one does.

    Examples:
        >>> import rankwise
        >>> rankwise.delete_labels([[1, 2, 3], [3, 1, 2]], 0.2, random_state=0).tolist()
        [[1.0, 2.0, nan], [nan, 1.0, 2.0]]
    """
    check_rate(rate, "rate")
    check_seed(random_state)
    positions = as_rank_matrix(Y)
    draws = np.random.default_rng(random_state).random(positions.shape)
    return np.where(draws < rate, np.nan, positions)


def from_naive_bayes(X: Any, y: Any) -> Integers:
    """Turn classes into rankings: each row orders them by their Gaussian naive Bayes probability.

    Args:
        X: Numbers, (n, d).
        y: Classes, (n,).

    Returns:
        Positions, (n, m), with a column for each class in sorted order. Of two classes that are
        equally probable, the one of lower index comes first.

    Examples:
        >>> import rankwise
        >>> X = [[1.0], [2.0], [5.0], [6.0], [9.0], [10.0]]
        >>> Y = rankwise.from_naive_bayes(X, ["a", "a", "b", "b", "c", "c"])
        >>> Y[0].tolist(), Y[-1].tolist()
        ([1, 2, 3], [3, 2, 1])
    """
    try:
        bayes = GaussianNB().fit(X, y)
    except ValueError as error:
        raise InputError(f"Naive Bayes needs numbers and a class for each row: {error}") from error
    if len(bayes.classes_) < 2 or not bayes.var_.all():
        raise InputError("Naive Bayes needs at least two classes, and a feature that varies.")
    # Logarithms keep apart the unlikely classes, whose probabilities would all round to 0.
    orders = np.argsort(-bayes.predict_joint_log_proba(X), axis=1, kind="stable")
    return np.argsort(orders, axis=1).astype(np.int64) + 1


def check_rate(rate: Any, option: str) -> None:
    if not isinstance(rate, Real) or not 0 <= float(rate) <= 1:
        raise InputError(
            f"`{option}` is the share of labels to delete, from 0 to 1, such as 0.3, not {rate!r}."
        )
