"""Choose a label for each row, for the best scores at a given mean cost.

A row takes the label with the least `expected regret + price * cost`. The price is the lowest at
which held-out rows keep to the budget, so a row's choice does not depend on its batch. Each row
moves the price by a hair, according to a hash of its features. That divides the rows which are
torn between two labels, even if all of them have the same prediction.
"""

import sys
from collections.abc import Mapping
from dataclasses import dataclass
from hashlib import blake2b
from numbers import Rational, Real
from typing import Any, ClassVar, Self

import numpy as np

from rankwise.core.arrays import Floats, Integers
from rankwise.core.errors import InputError
from rankwise.core.options import is_number
from rankwise.core.state import Array, Part
from rankwise.core.wording import listed

_HAIR = 1e-3  # The most by which a row moves the price, as a share of it.
_LOG_PRICES = (-40.0, 40.0)  # In units of the largest regret for the range of the costs.
_HALVINGS = 32
_ROUNDING = 1e-6  # Of the stored regrets, which must not tip a whole kind of row over the price.


@dataclass(frozen=True)
class Market(Part):
    """What the price is settled on: the predictions for rows that stand for new ones."""

    regrets: np.ndarray  # (n, m): the expected regrets, as shares of `unit`.
    draws: np.ndarray  # (n,): see `draws_of`.
    weights: np.ndarray  # (n,)
    unit: float

    _layout: ClassVar = {
        "regrets": Array("float32", "nm"),
        "draws": Array("int16", "n"),
        "weights": Array("float32", "n"),
        "unit": lambda unit: isinstance(unit, float) and unit > 0,
    }

    @classmethod
    def of(cls, regrets: Floats, X: Floats, weights: Floats) -> Self:
        unit = float(regrets.max()) or 1.0
        shares = (weights / weights.sum()).astype(np.float32)
        return cls((regrets / unit).astype(np.float32), draws_of(X), shares, unit)

    def choices(self, regrets: Floats, X: Floats, costs: Floats, budgets: Floats) -> Integers:
        """The label of each row X under each budget: shape (n_rows, n_budgets)."""
        span, draws = np.ptp(costs) or 1.0, draws_of(X)
        extra, allowed = (costs - costs.min()) / span, (budgets - costs.min()) / span
        prices = [self._price(extra, most) for most in allowed]
        return np.column_stack([_picks(regrets / self.unit, draws, one * extra) for one in prices])

    def _price(self, costs: Floats, budget: float) -> float:
        """The lowest price that keeps to the budget, by bisection. The cheapest label costs 0."""
        low, high = _LOG_PRICES
        for _ in range(_HALVINGS):
            middle = (low + high) / 2
            picks = _picks(self.regrets, self.draws, np.exp(middle) * costs)
            fits = budget >= 1 or (budget > 0 and (costs[picks] * self.weights).sum() <= budget)
            low, high = (low, middle) if fits else (middle, high)
        return float(np.exp(high + _ROUNDING))


def _picks(regrets: Floats, draws: np.ndarray, charges: Floats) -> Integers:
    return np.asarray((regrets + np.outer(1 + _HAIR * draws / 2**15, charges)).argmin(axis=1))


def draws_of(X: Floats) -> np.ndarray:
    """A number of 16 bits for each row, which looks random but depends on that row alone."""
    fractions, exponents = np.frexp(X + 0.0)  # The sum turns -0.0 into 0.0.
    rows = np.hstack([fractions, exponents]).astype("<f4", order="C")  # Without the last digits.
    hashes = b"".join(blake2b(row.tobytes(), digest_size=2).digest() for row in rows)
    return np.frombuffer(hashes, "<i2").astype(np.int16)


def label_costs(costs: Any, labels: list[str]) -> Floats:
    """The checked cost of each label, from a dict by name or a sequence in the labels' order."""
    if isinstance(costs, Mapping) or hasattr(costs, "items"):  # Also a pandas Series.
        named = {str(name): cost for name, cost in costs.items()}
        if unknown := [name for name in named if name not in labels]:
            raise InputError(
                f"`costs` names {listed(unknown)}, but the labels are {listed(labels)}."
            )
        if missing := [name for name in labels if name not in named]:
            raise InputError(f"`costs` lacks {listed(missing)}. Give a cost for every label.")
        costs = [named[name] for name in labels]
    if np.asarray(costs, dtype=object).shape != (len(labels),):
        raise InputError(
            f"`costs` needs a number for each of {listed(labels)}: by name, or in that order."
        )
    for name, cost in zip(labels, costs, strict=True):
        _check_fits_a_float(cost, "costs")
        if not is_number(cost, Real) or not 0 <= cost < np.inf:
            given = f"the text {cost!r}" if isinstance(cost, str) else cost
            raise InputError(f"`costs` has {given} for {name!r}. Give a finite number, 0 or more.")
    return np.array(costs, dtype=float)


def _check_fits_a_float(value: Any, option: str) -> None:
    if is_number(value, Rational) and abs(value) > sys.float_info.max:
        raise InputError(
            f"`{option}` has a number too large to compute with. Give one below 1e308."
        )


def check_budget(budget: Any, costs: Floats) -> None:
    _check_fits_a_float(budget, "budget")
    if not is_number(budget, Real) or not budget >= costs.min():
        raise InputError(
            f"`budget={budget!r}` cannot be met. It is the mean cost of a row, so give a number "
            f"of at least {costs.min():g}, which the cheapest label costs."
        )
