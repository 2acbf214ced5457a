"""How strong a rule is.

`a` of the `n_own` rows in the rule's own end meet it, and `b` of the `n_other` in the other end.
Leverage is `gain / (n_own + n_other)**2`. The gain is a whole number, so thresholds are exact.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Literal

import numpy as np

from rankwise.core.arrays import Integers

END_NAMES = ("top", "bottom")

Measure = Literal["leverage", "entropy", "purity", "laplace"]

# The paper's 0.08, as a share of the highest leverage that equal ends allow, 0.25.
DEFAULT_SHARE_OF_CAP = Fraction(8, 25)


@dataclass(frozen=True)
class Shares:
    """The rows that meet a rule, or any of several rules, compared with an end."""

    coverage: float  # Their share of that end,
    share_all: float  # their share of all rows,
    precision: float  # and the share of them that lie in that end.
    # The same on rows that had no part in choosing the rules. None unless that was estimated.
    expected_coverage: float | None = None
    expected_precision: float | None = None


def gain(a: Any, b: Any, n_own: Any, n_other: Any) -> Integers:
    result: Integers = np.multiply(a, n_other, dtype=np.int64)
    result -= np.multiply(b, n_own, dtype=np.int64)
    return result


def _purity(a: Any, b: Any, n_own: Any, n_other: Any) -> Any:
    return a / (a + b)


def _laplace(a: Any, b: Any, n_own: Any, n_other: Any) -> Any:
    return (a + 1) / (a + b + 2)


def _information(a: Any, b: Any, n_own: Any, n_other: Any) -> Any:
    """Minus the conditional entropy of a row's end, given whether the row meets the rule."""

    def spread(x: Any, y: Any) -> Any:
        xlogx = [n * np.log(np.maximum(n, 1)) for n in (x + y, x, y)]
        return xlogx[0] - (xlogx[1] + xlogx[2])

    return -(spread(a, b) + spread(n_own - a, n_other - b))


MEASURES: dict[str, Callable[..., Any]] = {
    "leverage": gain,
    "entropy": _information,
    "purity": _purity,
    "laplace": _laplace,
}


def least_numerator(ratio: float, denominator: int) -> int:
    """The least k for which `k / denominator >= ratio` holds as it does on the printed floats.

    `ceil(0.28 * 25)` is 8, although `7 / 25 == 0.28`.
    """
    k = math.ceil(Fraction(ratio) * denominator)
    return k - 1 if (k - 1) / denominator >= ratio else k


def leverage_cap(sizes: tuple[int, int]) -> float:
    """The highest leverage that a rule can have with ends of these sizes."""
    return math.prod(sizes) / sum(sizes) ** 2


@dataclass(frozen=True)
class Thresholds:
    """What a rule must reach, in whole numbers. Each pair is for the top, then the bottom."""

    sizes: tuple[int, int]
    min_counts: tuple[int, int] = (1, 1)
    min_gain: int = 1

    @classmethod
    def of(
        cls, sizes: tuple[int, int], min_coverage: float, min_leverage: float | None
    ) -> "Thresholds":
        top, bottom = (max(1, least_numerator(min_coverage, size)) for size in sizes)
        if min_leverage is None:
            return cls(sizes, (top, bottom), math.ceil(DEFAULT_SHARE_OF_CAP * math.prod(sizes)))
        return cls(sizes, (top, bottom), least_numerator(min_leverage, sum(sizes) ** 2))

    def min_count(self, end: int, min_gain: int = 0) -> int:
        """The fewest rows of its end that a rule needs, even if it has none of the other."""
        return max(self.min_counts[end], -(-max(min_gain, self.min_gain) // self.sizes[1 - end]))
