"""Choose round numbers or dates near a column's quantiles as the edges of its bins."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rankwise.core.arrays import Floats, Integers

GRID_EDGES = 32
HISTOGRAM_BINS = 8
_DATE_UNITS = ("Y", "M", "D", "h", "m", "s", "ms", "us")


def place_edges(levels: NDArray[Any], below: Integers, n_bins: int | None) -> NDArray[Any]:
    """The edges of `n_bins` bins or, for None, of the finer grid on which intervals are chosen."""
    return quantile_edges(levels, below, *_layout(n_bins))


def ranks_consulted(n_rows: int, n_bins: int | None) -> Floats:
    """`place_edges` looks only at the levels that lie within two of these ranks."""
    n_bins, slack = _layout(n_bins)
    return np.ravel(np.add.outer([-slack, 0, slack], np.arange(1, n_bins)) * n_rows / n_bins)


def _layout(n_bins: int | None) -> tuple[int, float]:
    return (GRID_EDGES + 1, 0.5) if n_bins is None else (n_bins, 0.15)


def quantile_edges(
    levels: NDArray[Any], below: Integers, n_bins: int, slack: float
) -> NDArray[Any]:
    """Return rising round edges that split the rows into at most `n_bins` bins, none of them empty.

    `levels` holds the distinct values in rising order, and `below[k]` the rows under `levels[k]`,
    with one more entry for all the rows. To become rounder, an edge may move from its quantile by
    `slack` of a bin. Gap k lies between `levels[k - 1]` and `levels[k]`.
    """
    if len(levels) <= n_bins:
        first = nearest = last = np.arange(1, len(levels))
    else:
        step = below[-1] / n_bins
        quantiles = step * np.arange(1, n_bins)
        after = np.searchsorted(below, quantiles)
        nearest = after - (quantiles - below[after - 1] < below[after] - quantiles)
        nearest = nearest.clip(1, len(levels) - 1)
        first = np.searchsorted(below, quantiles - slack * step).clip(1, nearest)
        last = np.searchsorted(below, quantiles + slack * step, side="right") - 1
        last = last.clip(nearest, len(levels) - 1)
        # A value that fills a bin, such as zero, is separated exactly from its neighbours.
        heavy = np.diff(below) >= step
        exact = heavy[nearest - 1] | heavy[nearest]
        first, last = np.where(exact, nearest, first), np.where(exact, nearest, last)

    windows = levels[first - 1], levels[last], levels[nearest]
    chosen: list[Any]
    if levels.dtype.kind == "M":
        chosen = list(map(roundest_date, *windows))
    else:
        chosen = list(map(roundest, *(values.tolist() for values in windows)))
    edges = np.array(chosen, levels.dtype)
    _, distinct = np.unique(np.searchsorted(levels, edges), return_index=True)
    return edges[distinct]


def roundest_of(window: NDArray[Any]) -> Any:
    """As `roundest`, for an array of its three numbers or dates. The result is Python's own."""
    return roundest_date(*window).item() if window.dtype.kind == "M" else roundest(*window.tolist())


def roundest(low: float, high: float, near: float) -> float:
    """The roundest finite number in (low, high], and among equals the closest to `near`.

    Integers give an integer. 100 is rounder than 50, and 50 than 40.
    """
    if low < 0 <= high:
        return 0
    if low == -math.inf:
        low = high - max(1, abs(high))
    if high == math.inf:
        high = near = low + max(1, abs(low))
    if not math.isfinite(high - low):
        return high if math.isfinite(high) else math.nextafter(low, high)

    # The window is at least 10**power wide and less than ten times that, so it holds a multiple
    # of that power, and at most one of the next.
    power = math.floor(math.log10(high - low))
    if abs(power) > 290:
        return high
    up, down = (10**power, 1) if power >= 0 else (1, 10**-power)
    whole = isinstance(high, int)
    for step in (10 * up, 5 * up, up):
        floor = int(near * down // step) * step
        under, over = (floor, floor + step) if whole else (floor / down, (floor + step) / down)
        if low < over <= high and not (low < under and near - under <= over - near):
            return over
        if low < under <= high:
            return under
    return high


def roundest_date(low: np.datetime64, high: np.datetime64, near: np.datetime64) -> np.datetime64:
    """The start of a year in (low, high] next to `near`, or else of a month, a day, and so on."""
    for unit in _DATE_UNITS:
        floor = near.astype(f"datetime64[{unit}]")
        starts = [start.astype(near.dtype) for start in (floor, floor + np.timedelta64(1, unit))]  # type: ignore[call-overload]
        if inside := [start for start in starts if low < start <= high]:
            return min(inside, key=lambda start: abs(start - near))  # type: ignore[no-any-return]
    return high
