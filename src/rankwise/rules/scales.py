"""How widely numbers spread, so that changes to different columns can be compared."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, datetime, time
from typing import Any

import numpy as np
import polars as pl

from rankwise.core.arrays import Floats

_QUARTILES_APART = 1.349  # In a normal distribution, in standard deviations.
_SECONDS_A_DAY = 86_400


@dataclass(frozen=True)
class Scale:
    """The scale of what a condition tests. Dates and times are measured in days."""

    subject: str
    spread: float  # The standard deviation, or less if the quartiles show that outliers inflate it.
    is_whole: bool  # Whether every value is a whole number.

    @classmethod
    def of(cls, subject: str, values: pl.Series, weights: Floats) -> "Scale | None":
        """None unless the `values` are numbers or dates that vary."""
        if values.dtype in (pl.Date, pl.Datetime):
            values = values.dt.epoch("ms") / (1000 * _SECONDS_A_DAY)
        if not values.dtype.is_numeric():
            return None
        numbers = values.cast(pl.Float64).to_numpy()
        finite = np.isfinite(numbers)
        # A sample has few distinct weights. Sorting means that the order of rows changes no digit.
        distinct = np.unique(weights[np.diff(weights, prepend=np.nan) != 0]).tolist()
        parts = {weight: np.sort(numbers[finite & (weights == weight)]) for weight in distinct}
        parts = {weight: part for weight, part in parts.items() if len(part)}
        extremes = [part[k] for part in parts.values() for k in (0, -1)]
        if len(set(extremes)) < 2:
            return None
        is_whole = all((part == part.round()).all() for part in parts.values())
        size = max(map(abs, extremes))  # Dividing by it keeps the squares finite.
        parts = {weight: part / size for weight, part in parts.items()}
        mean = _mean(parts, lambda part: part.sum())
        deviation = _mean(parts, lambda part: ((part - mean) ** 2).sum()) ** 0.5
        between_quartiles = _quantile(parts, 0.75) - _quantile(parts, 0.25)
        spread = size * min(deviation, between_quartiles / _QUARTILES_APART or deviation)
        return cls(subject, float(f"{spread:.6g}"), is_whole) if spread else None


def _mean(parts: dict[float, Floats], total: Callable[[Floats], Any]) -> float:
    """The weighted mean of what `total` adds up. `parts` has the rising numbers of each weight."""
    whole = sum(weight * len(part) for weight, part in parts.items())
    return float(sum(weight * total(part) for weight, part in parts.items()) / whole)


def _quantile(parts: dict[float, Floats], share: float) -> float:
    """The lowest number with at least this share of the weight at or below it."""

    def share_up_to(number: float) -> float:
        return _mean(parts, lambda part: part.searchsorted(number, "right"))

    places = ((part, bisect_left(part, share, key=share_up_to)) for part in parts.values())
    return float(min(part[k] for part, k in places if k < len(part)))


def on_scale(value: Any) -> float:
    """A number as it is, and a date as days."""
    if not isinstance(value, date):
        return float(value)
    moment = value if isinstance(value, datetime) else datetime.combine(value, time())
    return (moment.replace(tzinfo=None) - datetime(1970, 1, 1)).total_seconds() / _SECONDS_A_DAY
