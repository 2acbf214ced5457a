"""Share ties evenly between the two labels of each pair."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from rankwise.core.arrays import Floats, Integers, Rows
from rankwise.core.state import Array, Part
from rankwise.rankers.blocks import small_blocks
from rankwise.rankers.training.holdout import HeldOut

_MOST_PAIRS, _MOST_LABEL_PAIRS = 200_000, 2_500  # In all the rows, and in each.
_SLOPE_PENALTY, _OFFSET_PENALTY, _LEAN_PENALTY = 0.1, 0.3, 3.0
_TINY = 1e-9


@dataclass(frozen=True)
class Ties(Part):
    """A logistic model of the chance that a pair of labels does not tie.

    A learner gives the probability q that i comes before j, if they do not tie. With that chance s,
    the probability with ties shared is `s * q + (1 - s) / 2`. The model is fitted to that outcome,
    so s also falls where the learner is too sure. The half therefore gets a lean for each pair,
    towards the label that usually wins. The result never passes 0.5 against the learner.
    """

    slopes: Floats  # Of the terms of `_describe`.
    offsets: Floats  # For the favourite label, for the other, and for the expected place of each.
    by_pair: Floats  # For the favourite and the other together.
    leans: Floats  # For each pair i < j. The half becomes `(1 + tanh(lean)) / 2`.

    _layout: ClassVar = {
        "slopes": Array("float64", "5"),
        "offsets": Array("float64", "4m"),
        "by_pair": Array("float64", "mm"),
        "leans": Array("float64", "mm"),
    }

    @classmethod
    def of(cls, held_out: HeldOut) -> Self | None:
        """None if no held-out row ties two labels. A pair with an unknown label is left out.

        With many labels, a sample of the pairs stands for all. Only those get terms of their own.
        """
        m = held_out.Y.shape[1]
        Y, pairwise, weights, _ = held_out.thinned(max(20, 2 * _MOST_PAIRS // m**2))
        first, second = np.triu_indices(m, 1)
        some = np.sort(np.random.default_rng(0).permutation(len(first))[:_MOST_LABEL_PAIRS])
        first, second, times = first[some], second[some], len(first) / len(some)
        outcomes = np.sign(Y[:, second] - Y[:, first])
        if not (outcomes == 0).any():
            return None
        known = ~np.isnan(outcomes)
        weights = np.ones(len(Y)) if weights is None else weights / weights.mean()
        # The pairs of a row are not independent. As in `Preferences`, k labels count as k - 1.
        weights = (times * weights * 2 / (~np.isnan(Y)).sum(axis=1).clip(2))[np.nonzero(known)[0]]
        leads, terms, cells = _describe(pairwise, first, second)
        leads, terms, cells = leads[known], terms[:, known], cells[:, known]
        used = np.flatnonzero(np.bincount(cells.ravel()))  # The other offsets stay at 0.
        cells = used.searchsorted(cells)
        targets, untied = (1 + outcomes[known]) / 2, np.abs(outcomes[known])
        pairs, sizes = np.nonzero(known)[1], np.array([len(terms), len(used), len(first)])

        def loss(w: Floats) -> tuple[float, Floats]:
            slopes, offsets, leans = np.split(w, sizes.cumsum()[:-1])
            chances, usual = _chances(terms, cells, slopes, offsets), np.tanh(leans)[pairs] / 2
            p = (0.5 + usual + chances * (leads - usual)).clip(_TINY, 1 - _TINY)
            errors = weights * (p - targets) / (p * (1 - p)) * (1 - chances)
            by_lean = np.bincount(pairs, errors * (0.5 - 2 * usual**2), len(leans))
            errors *= chances * (leads - usual)
            by_cell = np.bincount(cells.ravel(), np.tile(errors, len(cells)), len(offsets))
            value = -(weights * (targets * np.log(p) + (1 - targets) * np.log1p(-p))).sum()
            return float(value), np.r_[np.einsum("c,kc->k", errors, terms), by_cell, by_lean]

        start = np.zeros(sizes.sum())
        start[0] = np.log(((weights * untied).sum() + 0.5) / ((weights * (1 - untied)).sum() + 0.5))
        penalties = np.repeat([_SLOPE_PENALTY, _OFFSET_PENALTY, _LEAN_PENALTY], sizes)
        penalties[len(terms) + used.searchsorted(4 * m) :] *= times  # A pair's own terms.
        found = _minimize_with_ridge(loss, start, penalties)
        offsets, leans = np.zeros((4 + m, m)), np.zeros((m, m))
        slopes, offsets.flat[used], leans[first, second] = np.split(found, sizes.cumsum()[:-1])
        return cls(slopes, offsets[:4], offsets[4:], leans)

    def shared(self, pairwise: Floats, trust: Floats | float = 1.0) -> Floats:
        """The probabilities of shape (n, m, m), with half of the chance of a tie for each label.

        In a row that is not trusted, the leans fade as the probabilities have done.
        """
        first, second = np.triu_indices(pairwise.shape[1], 1)
        offsets, leans = np.append(self.offsets, self.by_pair), np.tanh(self.leans[first, second])
        found, trust = np.full(pairwise.shape, 0.5), np.broadcast_to(trust, len(pairwise))
        for rows in small_blocks(pairwise):
            leads, terms, cells = _describe(pairwise[rows], first, second)
            usual = np.outer(trust[rows], leans / 2)
            mixed = usual + _chances(terms, cells, self.slopes, offsets) * (leads - usual)
            leads = np.where(mixed * leads > 0, mixed, _TINY * leads)
            found[rows, first, second], found[rows, second, first] = 0.5 + leads, 0.5 - leads
        return found


def _minimize_with_ridge(
    loss: Callable[[Floats], tuple[float, Floats]], start: Floats, penalties: Floats
) -> Floats:
    """Minimise a loss, given with its gradient, plus a ridge penalty on moving from `start`."""

    def penalized(w: Floats) -> tuple[float, Floats]:
        value, gradient = loss(w)
        return value + (penalties * (w - start) ** 2).sum() / 2, gradient + penalties * (w - start)

    options = {"ftol": 1e-6, "maxiter": 60}
    found = minimize(penalized, start, jac=True, method="L-BFGS-B", options=options)
    return np.asarray(found.x)


def _chances(terms: Floats, cells: Integers, slopes: Floats, offsets: Floats) -> Floats:
    log_odds = np.einsum("k...,k->...", terms, slopes) + offsets.take(cells).sum(axis=0)
    return np.asarray(expit(log_odds))


def _describe(pairwise: Floats, first: Rows, second: Rows) -> tuple[Floats, Floats, Integers]:
    """For each row and each given pair i < j: `q - 0.5`, its terms, and the indices of its offsets.

    The terms say how sure the pair is, how sure its row is, and how far its favourite leads.
    """
    m = pairwise.shape[1]
    leads = pairwise[:, first, second].astype(np.float64) - 0.5
    favorite, other = np.where(leads >= 0, first, second), np.where(leads >= 0, second, first)
    wins = pairwise.mean(axis=2).round(9)  # So that rounding errors do not decide a place.
    places = (-wins).argsort(axis=1, kind="stable").argsort(axis=1)
    rows, sure = np.arange(len(leads))[:, None], 2 * np.abs(leads)
    of_row = sure.mean(axis=1, keepdims=True)
    terms = (
        1.0,
        4 * sure - 2,
        -np.log(1.001 - sure) - 1,
        4 * of_row - 2,
        4 * wins[rows, favorite] - 3,
    )
    cells = favorite, m + other, 2 * m + places[rows, favorite], 3 * m + places[rows, other]
    return (
        leads,
        np.array(np.broadcast_arrays(*terms)),
        np.array([*cells, (4 + favorite) * m + other]),
    )
