"""*Evidence*, which the summary maximises: how well meeting a rule predicts being in the end."""

import math
from typing import Any

import numpy as np

from rankwise.core.arrays import Floats
from rankwise.core.kernels import inner_kernel, kernel


@kernel
def evidence(own: float, rest: float, all_own: float, all_rest: float) -> float:
    """The log-likelihood ratio of one rate inside a rule and another outside, against one rate.

    The rule covers `own` of the end's `all_own` rows, and `rest` of the `all_rest` others. It is 0
    if the rule is no more common in the end. Unlike leverage, it is highest for a bound that lies
    where the rate changes.
    """
    if own * all_rest <= rest * all_own:
        return 0.0
    return (
        _log_likelihood(own, rest)
        + _log_likelihood(all_own - own, all_rest - rest)
        - _log_likelihood(all_own, all_rest)
    )


@inner_kernel
def _log_likelihood(x: float, y: float) -> float:
    if x < 1e-6 or y < 1e-6:
        return 0.0
    return x * math.log(x / (x + y)) + y * math.log(y / (x + y))


@kernel
def evidences(own: Floats, rest: Floats, all_own: float, all_rest: float) -> Any:
    """`evidence` for arrays of `own` and `rest`."""
    found = np.empty(len(own))
    for k in range(len(own)):
        found[k] = evidence(own[k], rest[k], all_own, all_rest)
    return found
