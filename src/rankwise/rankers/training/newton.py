"""Newton's method for the few coefficients of a calibration, with a ridge and lower bounds."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls

from rankwise.core.arrays import Floats

Loss = Callable[[Floats], tuple[float, Floats, Floats]]  # The value, gradient and curvature.

_ROUNDS = 50
_FINAL_GAIN = 2e-4  # A step whose slope promises a smaller fall than this is the last.


class Prior(NamedTuple):
    """Moving a coefficient from its `center` costs `penalty * distance ** 2 / 2`."""

    center: Floats
    penalty: Floats
    lowest: Floats  # A bound for each coefficient, or minus infinity.


def minimize_by_newton(loss: Loss, prior: Prior, start: Floats | None = None) -> Floats:
    """The coefficients of least loss and cost. A step is halved while it raises their sum."""

    def with_cost(w: Floats) -> tuple[float, Floats, Floats]:
        (value, gradient, curvature), pull = loss(w), prior.penalty * (w - prior.center)
        return value + float(pull @ (w - prior.center)) / 2, gradient + pull, curvature + ridge

    w, ridge = prior.center if start is None else start, np.diag(prior.penalty)
    value, gradient, curvature = with_cost(w)
    for _ in range(_ROUNDS):
        step = _bounded_step(gradient, curvature, prior.lowest - w)
        while is_long := -gradient @ step > _FINAL_GAIN:
            if not (reached := with_cost(w + step))[0] > value:
                break
            step /= 2
        w = np.maximum(w + step, prior.lowest)
        if not is_long:
            break
        value, gradient, curvature = reached
    return w


def _bounded_step(gradient: Floats, curvature: Floats, least: Floats) -> Floats:
    """The best step under a quadratic model of the loss, of at least `least` in each coefficient.

    Once the free coefficients are eliminated, the others solve non-negative least squares.
    """
    step = np.asarray(-np.linalg.solve(curvature, gradient), np.float64)
    if (step >= least).all():
        return step
    free, bound = np.isinf(least), np.isfinite(least)
    follows = np.linalg.solve(curvature[free][:, free], curvature[free][:, bound])
    root = np.linalg.cholesky(curvature[bound][:, bound] - curvature[bound][:, free] @ follows).T
    allowed = least[bound] + nnls(root, root @ (step - least)[bound])[0]
    step[free] -= follows @ (allowed - step[bound])
    step[bound] = allowed
    return step


def logistic_loss(terms: Floats, wins: Floats | float, weights: Floats) -> Loss:
    """The loss if each case wins with probability `expit(w @ terms)`. A column is a case."""

    def loss(w: Floats) -> tuple[float, Floats, Floats]:
        margins = w @ terms
        odds = np.exp(-np.abs(margins))  # Those of the less likely outcome.
        likelier, surplus = 1 / (1 + odds), (margins > 0) - wins
        unlikelier = odds * likelier
        value = weights @ (surplus * margins - np.log(likelier))
        errors = surplus - np.where(margins > 0, unlikelier, -unlikelier)
        curvature = terms * (weights * likelier * unlikelier) @ terms.T
        return value, terms @ (weights * errors), curvature

    return loss
