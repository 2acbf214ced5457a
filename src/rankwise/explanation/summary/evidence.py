"""What the summary maximises: how well "meets the rule" foretells "is in the end"."""

import math
from typing import Any

import numpy as np

from rankwise.core.kernels import kernel


@kernel
def evidence(own: float, rest: float, all_own: float, all_rest: float) -> float:
    """The log-likelihood ratio of one rate inside a rule and another outside, against one rate.

    The rule holds `own` of the end's `all_own` rows, and `rest` of the `all_rest` others. A rule
    that is no richer than the whole has none. Unlike leverage, this peaks where the rate changes.
    """
    if own * all_rest <= rest * all_own:
        return 0.0
    return _fit(own, rest) + _fit(all_own - own, all_rest - rest) - _fit(all_own, all_rest)


@kernel
def _fit(x: float, y: float) -> float:
    if x < 1e-6 or y < 1e-6:
        return 0.0
    return x * math.log(x / (x + y)) + y * math.log(y / (x + y))


@kernel
def evidences(own: Any, rest: Any, all_own: float, all_rest: float) -> Any:
    found = np.empty(len(own))
    for k in range(len(own)):
        found[k] = evidence(own[k], rest[k], all_own, all_rest)
    return found
