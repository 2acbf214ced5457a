"""What an end's summary maximises: the F-score of all its rules together, less their price."""

import math
from dataclasses import dataclass
from typing import Any

from rankwise.rules.conditions import Condition, OneOf, Pair, PartInterval, PartOneOf

MAX_RULES = 10
USUAL_SIZE = 8  # Conditions beyond this many have a far higher price.
VALUES_A_CONDITION = 3  # A set counts as one condition for every three values.

PRICE_OF_COPY = 0.03  # For using two columns that nearly copy each other.
_PRICE = 0.1  # Of a plain condition. It is divided by the square root of the rows in the end.
_LEAST_PRICE = 0.003
_PRICE_BEYOND_USUAL = 0.01

# Multiples of a plain condition's price.
SECOND_BOUND = 0.5
FURTHER_VALUE = 1 / VALUES_A_CONDITION
NEGATION = 0.1
_PAIR, _DATE_PART = 2.0, 1.2


@dataclass(frozen=True)
class Objective:
    """F = (1 + b²) own / (b² n_own + own + rest), where the rules select `own` and `rest` rows."""

    n_own: float  # The rows of the end.
    beta: float
    price: float
    price_beyond_usual: float = _PRICE_BEYOND_USUAL

    @classmethod
    def of(cls, n_own: int, precision_weight: float) -> "Objective":
        return cls(n_own, 1 / precision_weight, max(_PRICE / math.sqrt(n_own), _LEAST_PRICE))

    @property
    def scale(self) -> float:
        return 1 + self.beta**2

    @property
    def offset(self) -> float:
        return self.beta**2 * self.n_own

    def f_score(self, own: Any, rest: Any) -> Any:
        return self.scale * own / (self.offset + own + rest)

    def cost(self, units: Any, size: Any) -> Any:
        """The price of conditions with these sums of `units_of` and `size_of`."""
        return self.price * units + self.price_beyond_usual * (size > USUAL_SIZE) * (
            size - USUAL_SIZE
        )


def units_of(condition: Condition) -> float:
    """Its price, as a multiple of a plain condition's."""
    units = _PAIR if isinstance(condition, Pair) else 1.0
    if isinstance(condition, PartInterval | PartOneOf):
        units = _DATE_PART
    if isinstance(condition, OneOf):
        return units + FURTHER_VALUE * (len(condition.values) - 1) + NEGATION * condition.negated
    return units + SECOND_BOUND * (len(condition.bounds()) == 2)


def size_of(condition: Condition) -> int:
    """How many conditions it is to a reader."""
    return -(-len(condition.values) // VALUES_A_CONDITION) if isinstance(condition, OneOf) else 1
