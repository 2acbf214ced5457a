"""How widely numbers spread, so that changes to different columns can be compared."""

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
        order = np.argsort(numbers)  # So that the order of the rows changes no digit.
        order = order[np.isfinite(numbers[order])]
        numbers, weights = numbers[order], weights[order]
        if len(numbers) == 0 or numbers[0] == numbers[-1]:
            return None
        size = max(-numbers[0], numbers[-1])  # Dividing by it keeps the squares finite.
        scaled = numbers / size
        deviations = scaled - np.average(scaled, weights=weights)
        deviation = np.average(deviations**2, weights=weights) ** 0.5
        low, high = np.quantile(scaled, [0.25, 0.75], weights=weights, method="inverted_cdf")
        spread = size * min(deviation, (high - low) / _QUARTILES_APART or deviation)
        is_whole = bool((numbers == numbers.round()).all())
        return cls(subject, float(f"{spread:.6g}"), is_whole) if spread else None


def on_scale(value: Any) -> float:
    """A number as it is, and a date as days."""
    if not isinstance(value, date):
        return float(value)
    moment = value if isinstance(value, datetime) else datetime.combine(value, time())
    return (moment.replace(tzinfo=None) - datetime(1970, 1, 1)).total_seconds() / _SECONDS_A_DAY
