"""Checks of what the rankers, their wrappers and the scorers are given."""

from typing import Any, cast

import numpy as np
from sklearn.utils import check_random_state

from rankwise.core.arrays import Floats
from rankwise.core.errors import InputError
from rankwise.core.names import numbered_labels
from rankwise.core.options import check_seed
from rankwise.core.wording import counted, listed


def ranking_tags(tags: Any) -> Any:
    """Tell scikit-learn that X may be sparse or hold text and gaps, and that Y is a matrix."""
    tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.sparse = True
    tags.target_tags.required = tags.target_tags.multi_output = True
    tags.target_tags.single_output = False
    return tags


def aligned(Y: Floats, given: list[str] | None, known: list[str]) -> Floats:
    """The columns of Y, whose names are `given` if it was a frame, in the order of `known`."""
    if given and sorted(given) == sorted(known):
        return Y[:, [given.index(name) for name in known]]
    if Y.shape[1] != len(known) or (given and known != numbered_labels(len(known))):
        raise InputError(
            f"Y has {counted(Y.shape[1], 'label')}"
            + (f" ({listed(given)})" if given else "")
            + f", but the ranker knows {len(known)} ({listed(known)}). Give a column for each."
        )
    return Y


def require_target(estimator: Any, Y: Any) -> None:
    if Y is None:
        raise InputError(
            f"{type(estimator).__name__} requires y to be passed, but the target y is None. "
            "Give a row of Y for each row of X."
        )


def check_lengths(n_rows: int, n_rankings: int) -> None:
    if n_rows != n_rankings:
        raise InputError(
            f"X has {counted(n_rows, 'row')}, but Y has {n_rankings:,}. "
            "Give one ranking for each row."
        )
    if n_rows == 0:
        raise InputError("X and Y have no rows. Give at least one row and its ranking.")


def check_sum(weights: Floats) -> None:
    if (weights / len(weights)).sum() > np.finfo(float).max / len(weights):
        raise InputError("The sum of `sample_weight` is too large for a float. Scale it down.")


def as_random_state(random_state: Any) -> np.random.RandomState:
    """The generator for a seed or None. A `RandomState` is used as it is."""
    if not isinstance(random_state, np.random.RandomState):
        check_seed(random_state)
    return cast(np.random.RandomState, check_random_state(random_state))


def draw_seed(random_state: Any) -> int:
    """A seed for NumPy's generators, from a `random_state` as scikit-learn takes it."""
    return int(as_random_state(random_state).randint(2**31 - 1))
