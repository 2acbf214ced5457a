"""Lay out a line chart: axes with round ticks, and each point's place as a percentage."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

Point = tuple[float, float]

_STEPS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.25, 0.5)
_MAX_STEPS = 5


@dataclass(frozen=True)
class Axis:
    ticks: list[float]

    @classmethod
    def around(cls, values: Iterable[float]) -> "Axis":
        """Round ticks that span the values, which are at most 2 apart."""
        ordered = sorted(values)
        for step in _STEPS:
            low = math.floor(round(ordered[0] / step, 6))
            high = math.ceil(round(ordered[-1] / step, 6))
            if high - low <= _MAX_STEPS:
                break
        return cls([round(k * step, 2) for k in range(min(low, high - 1), high + 1)])

    @classmethod
    def in_any_units(cls, values: Sequence[float]) -> "Axis":
        """Round ticks that span values of any size."""
        span = max(values) - min(values)
        unit = 10.0 ** math.ceil(math.log10(max(span, 1e-6 * abs(values[0])) or 1))
        return cls([unit * tick for tick in cls.around(value / unit for value in values).ticks])

    def place(self, value: float) -> float:
        return round(100 * (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0]), 2)


@dataclass(frozen=True)
class LineChart:
    x_axis: Axis
    y_axis: Axis
    series: Mapping[str, Sequence[Point]]

    @classmethod
    def of(cls, series: Mapping[str, Sequence[Point]], *, square: bool = False) -> "LineChart":
        """A square chart has the same axis twice, so its diagonal is where both are equal."""
        xs, ys = zip(*(point for points in series.values() for point in points), strict=True)
        if square:
            xs = ys = xs + ys
        return cls(Axis.around(xs), Axis.around(ys), series)

    @classmethod
    def in_any_units(cls, series: Mapping[str, Sequence[Point]]) -> "LineChart":
        xs, ys = zip(*(point for points in series.values() for point in points), strict=True)
        return cls(Axis.in_any_units(xs), Axis.in_any_units(ys), series)

    def place(self, point: Point) -> Point:
        """Return the point's distance from the left and from the top, in percent of the chart."""
        return self.x_axis.place(point[0]), round(100 - self.y_axis.place(point[1]), 2)
