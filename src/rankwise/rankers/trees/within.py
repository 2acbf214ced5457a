"""The chance that a label is within a tolerance of the best score of its row.

The forest gives the share of a row's neighbours in which it is. For each label, a logistic
regression on out-of-bag rows turns that share and the expected regret into a probability.

An untried label is unknown: it is no case of its own, and no rival. A row with fewer rivals is
easier to win, so the regression also has a term for that, which is 0 in a new row.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from rankwise.core.arrays import Floats, Integers, Mask
from rankwise.core.numerics import logit
from rankwise.core.state import Array, Part, Sizes
from rankwise.rankers.trees.grown_forest import Bags
from rankwise.rankers.trees.score_forest import Average, ScoreForest
from rankwise.rankings.metrics import regrets

_EDGE = 0.01  # Shares stay this far from 0 and 1.
_ROUNDING = 1e-12  # As a share of a score. Without it, 0.8 is not within 0.1 of 0.7.


@dataclass(frozen=True)
class OutOfBag(Part):
    """What it takes to predict the training rows again, for any tolerance."""

    in_bag: Mask  # (n_rows, n_trees)
    groups: Integers  # (n_rows,)
    tried: Mask  # (n_rows, m)
    rows: Integers  # The rows on which chances are calibrated.
    regrets: Floats  # The expected regrets of those rows.

    _layout: ClassVar = {
        "in_bag": Array("bool", "nt"),
        "groups": Array("int64", "n"),
        "tried": Array("bool", "nm"),
        "rows": Array("int64", "s"),
        "regrets": Array("float64", "sm"),
    }

    def fits(self, trees: ScoreForest) -> bool:
        return self.in_bag.T.shape == trees.forest.rows.shape

    def _check(self, sizes: Sizes) -> None:
        indices = np.concatenate([self.groups, self.rows])
        if not sizes["s"] or indices.min() < 0 or indices.max() >= sizes["n"]:
            raise ValueError("its out-of-bag rows are not valid")


@dataclass(frozen=True)
class Within:
    """The chances at one tolerance."""

    trees: ScoreForest
    held_out: OutOfBag
    tolerance: float

    def chances(self, average: Average, expected_regrets: Floats) -> Floats:
        terms = (self._terms(average, expected_regrets) * self._slopes[:, 1:]).sum(axis=2)
        return np.asarray(expit(self._slopes[:, 0] + terms))

    @cached_property
    def _outcomes(self) -> tuple[Mask, Mask]:
        """Whether each training label is within the tolerance, and whether that is known."""
        costs, tried = self.trees.costs, self.held_out.tried
        known = tried & (tried.sum(axis=1, keepdims=True) > 1)
        lost = regrets(np.where(known, costs, np.nan))
        return lost <= self.tolerance + _ROUNDING * np.abs(costs) * (self.tolerance > 0), known

    def _terms(self, average: Average, expected_regrets: Floats) -> Floats:
        """(n, m, 2): the log odds among the neighbours, and the label's expected lead."""
        means = average(np.hstack(self._outcomes).astype(float), self.trees.regret_leaf_size)
        hits, cases = np.hsplit(means, 2)
        odds = logit((hits.clip(0, None) + _EDGE) / (np.maximum(hits, cases) + 2 * _EDGE))
        best, second = np.sort(expected_regrets, axis=1).T[:2, :, None]
        leads = np.where(expected_regrets == best, second, best) - expected_regrets
        return np.stack([odds, np.arcsinh(leads / self._usual_lead)], axis=2)

    @cached_property
    def _usual_lead(self) -> float:
        return float(np.sort(self.held_out.regrets, axis=1)[:, 1].mean()) or 1.0

    @cached_property
    def _slopes(self) -> Floats:
        """(m, 3): each label's intercept, and its slopes for `_terms`."""
        forest, rows = self.trees.forest, self.held_out.rows
        bags = Bags(forest, self.held_out.in_bag, self.held_out.groups, 1)
        terms = self._terms(self.trees.out_of_bag(bags, rows), self.held_out.regrets)
        hits, known = (part[rows].T for part in self._outcomes)
        ease = np.log((len(known) - 1) / (known.sum(axis=0) - 1).clip(1))
        weights = forest.weights[rows]
        return np.array(
            [
                _logistic(np.column_stack([terms[:, j], ease])[cases], hit[cases], weights[cases])
                for j, (hit, cases) in enumerate(zip(hits, known, strict=True))
            ]
        )[:, :3]


def _logistic(terms: Floats, hits: Mask, weights: Floats) -> Floats:
    """The intercept and the slopes. Half a case of each outcome keeps them finite."""
    usual = terms.sum(axis=0) / max(len(terms), 1)
    model = LogisticRegression(solver="newton-cholesky").fit(
        np.vstack([terms, usual, usual]), np.append(hits, [0, 1]), np.append(weights, [0.5, 0.5])
    )
    return np.append(model.intercept_, model.coef_)
