"""The regressions of all the pairs, against a slow twin that fits one pair at a time."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

from rankwise.rankers.linear.pair_models import INTERCEPT_PENALTY, MIN_PENALTY, fit_pairs
from rankwise.rankers.training.preferences import times_compared


def table(n, d, m, *, missing=0.0, top=None, noise=1.0, weight=1.0, seed=0):
    random = np.random.default_rng(seed)
    X = random.normal(size=(n, d))
    costs = X @ random.normal(size=(d, m)) / np.sqrt(d) + noise * random.normal(size=(n, m))
    Y = costs.argsort(axis=1).argsort(axis=1).clip(max=top or m).astype(float)
    Y[random.random(Y.shape) < missing] = np.nan
    return np.column_stack([X, np.ones(n)]), Y, weight * random.uniform(0.2, 2, n)


def one_pair(Z, signs, weights):
    w, penalty = np.zeros(Z.shape[1]), 1.0
    for _ in range(150):
        ridge = np.append(np.full(len(w) - 1, penalty), INTERCEPT_PENALTY)
        wrong = expit(-signs * (Z @ w))
        inverse = np.linalg.inv(Z.T * (weights * wrong * (1 - wrong)) @ Z + np.diag(ridge))
        w = w + inverse @ ((weights * signs * wrong) @ Z - ridge * w) / 2
        determined = (1 - penalty * inverse.diagonal()[:-1]).sum()
        penalty = max((determined + 1) / (w[:-1] @ w[:-1] + 1), MIN_PENALTY)
    return w


TABLES = {
    "complete": lambda seed: table(80, 3, 10, seed=seed),
    "two labels": lambda seed: table(40, 3, 2, seed=seed),
    "gaps": lambda seed: table(80, 4, 7, missing=0.6, seed=seed),
    "first labels": lambda seed: table(60, 12, 12, top=2, seed=seed),
    "separable": lambda seed: table(50, 2, 5, noise=0, seed=seed),
    "heavy": lambda seed: table(60, 3, 5, weight=1e4, seed=seed),
    "light": lambda seed: table(60, 3, 5, weight=1e-3, seed=seed),
    "wide": lambda seed: table(14, 40, 5, seed=seed),
    "wide with gaps": lambda seed: table(14, 40, 6, missing=0.5, seed=seed),
    "one row": lambda seed: table(1, 4, 5, seed=seed),
}


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("name", TABLES)
def test_each_pair_gets_the_model_of_its_own_rows(name, seed):
    Z, Y, weights = TABLES[name](seed)
    W = fit_pairs(Z, Y, weights, counts := times_compared(Y), np.arange(len(Z))[::-2])[0]
    signs = np.nan_to_num(np.sign(Y[:, None, :] - Y[:, :, None]))
    assert (counts == np.abs(signs).sum(axis=0)).all()
    for w, (i, j) in zip(W, np.argwhere(np.triu(counts)), strict=True):
        rows = signs[:, i, j] != 0
        slow = one_pair(Z[rows], signs[rows, i, j], weights[rows])
        assert_allclose(expit(Z @ w), expit(Z @ slow), atol=0.025)


@pytest.mark.parametrize("missing", [0, 0.5])
def test_the_changes_are_near_those_of_a_fit_without_the_row(missing):
    Z, Y, weights = table(200, 6, 6, missing=missing)
    counts, held_out = times_compared(Y), np.arange(190, 10, -15)
    W, changes = fit_pairs(Z, Y, weights, counts, held_out)
    refitted = np.zeros_like(changes)
    for k, row in enumerate(held_out):
        others = [np.delete(one, row, axis=0) for one in (Z, Y, weights)]
        without = fit_pairs(*others, times_compared(others[1]), held_out[:0])[0]
        refitted[:, k] = (without - W) @ Z[row]
    assert np.abs(changes - refitted).sum() < 0.15 * np.abs(refitted).sum()
