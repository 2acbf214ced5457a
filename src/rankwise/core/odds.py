"""Between probabilities and log odds, without `scipy.special`, which is slow to import."""

import numpy as np

from rankwise.core.arrays import Floats


def expit(log_odds: Floats) -> Floats:
    """The probability `1 / (1 + exp(-log_odds))`."""
    return np.asarray(1 / (1 + np.exp(np.minimum(-log_odds, 700))))


def logit(probabilities: Floats) -> Floats:
    """The log odds `log(p / (1 - p))`, which are infinite at 0 and 1."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.asarray(np.log(probabilities / (1 - probabilities)))
