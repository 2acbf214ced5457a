"""Log odds, and linear algebra that is the same at any number of threads."""

from contextlib import AbstractContextManager
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from rankwise.core.arrays import Floats


def logit(probabilities: Floats) -> Floats:
    """The log odds `log(p / (1 - p))`, which are infinite at 0 and 1.

    On long arrays, it takes half the time of SciPy's or less.
    """
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.asarray(np.log(probabilities / (1 - probabilities)))


def bounded(log_odds: Floats) -> Floats:
    """Log odds of at most 30 either way, so that no certain mistake outweighs all other rows."""
    return log_odds.clip(-30.0, 30.0)


def one_blas_thread() -> AbstractContextManager[object]:
    """Keep linear algebra to one thread, or its last bits would depend on their number.

    Its other threads would also spin after each call, on the cores that our own threads need.
    """
    return _blas_libraries().limit(limits=1)  # type: ignore[no-any-return]


@cache
def _blas_libraries() -> Any:
    """Finding them takes longer than a small fit. SciPy's own must be loaded to be found."""
    import_module("scipy.linalg")
    return ThreadpoolController().select(user_api="blas")
