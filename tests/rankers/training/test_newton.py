import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import Bounds, minimize

from rankwise.rankers.training.newton import Prior, logistic_loss, minimize_by_newton


@pytest.mark.parametrize("seed", range(12))
def test_a_bounded_logistic_fit_equals_that_of_a_general_optimiser(seed):
    random = np.random.default_rng(seed)
    terms = random.normal(size=(4, 60)) + (seed % 3) * random.normal(size=60)
    wins = (random.normal(size=4) @ terms + (seed % 2) * random.normal(size=60) > 0) * 0.9
    weights = random.uniform(0.1, 3, 60)
    prior = Prior(np.ones(4), random.uniform(0.5, 2, 4), random.choice([-np.inf, 0, 0.5], 4))

    def total(w):
        margins = w @ terms
        cost = prior.penalty @ (w - prior.center) ** 2 / 2
        return weights @ (np.logaddexp(0, margins) - wins * margins) + cost

    slow = minimize(total, prior.center, bounds=Bounds(prior.lowest), tol=1e-13).x
    found = minimize_by_newton(logistic_loss(terms, wins, weights), prior)
    assert_allclose(found, slow, atol=1e-4)
    assert (found >= prior.lowest).all()
