"""Probabilities and log odds, and linear algebra that is the same at any number of threads."""

from contextlib import AbstractContextManager
from importlib import import_module

import numpy as np
from threadpoolctl import threadpool_limits

from rankwise.core.arrays import Floats


def expit(log_odds: Floats) -> Floats:
    """The probability `1 / (1 + exp(-log_odds))`."""
    return np.asarray(1 / (1 + np.exp(np.minimum(-log_odds, 700))))


def logit(probabilities: Floats) -> Floats:
    """The log odds `log(p / (1 - p))`, which are infinite at 0 and 1."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.asarray(np.log(probabilities / (1 - probabilities)))


def one_blas_thread() -> AbstractContextManager[object]:
    """Keep linear algebra to one thread. SciPy's own BLAS must be loaded first to be limited."""
    import_module("scipy.linalg")
    return threadpool_limits(1)  # type: ignore[no-any-return]
