"""The outcome among the first rows of a ranking, at a few dozen cuts: what `gains` reads."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rankwise.core.arrays import Floats, Integers, Rows

_SHARES = np.append([0.001, 0.002, 0.005, 0.01, 0.02, 0.03, 0.04, 0.075], np.arange(1, 20) / 20)
_FEWEST_BETWEEN = 5  # The known outcomes between two cuts, so that no single one can be worked out.
_MANY_GROUPS = 20  # From this many, the groups are a sample, and new rows come in new groups.


@dataclass(frozen=True)
class CurvePoint:
    """The first `n_rows` rows, and the outcome of those among them that have one."""

    n_rows: int
    n_known: int
    total: float
    variance: float  # This and the skewness are 0 if they would give away the values of a few rows.
    skewness: float
    n_independent: float  # Fewer than `n_known`, if the rows of a group have like outcomes.


def turns(positions: NDArray[Any], sizes: NDArray[Any]) -> Floats:
    """When a row joins a list that grows in every group at once: below 1 for the rows of the end.

    `sizes` is the size of the end in each row's group. A group that has no end comes last.
    """
    with np.errstate(divide="ignore"):
        return np.asarray((positions - 0.5) / sizes, np.float64)


def runs_of(merit: NDArray[Any]) -> Integers:
    """Number the runs of tied rows from 0 at the top."""
    return pl.Series(merit).rank("dense", descending=True).to_numpy().astype(np.int64) - 1


@dataclass(frozen=True)
class Orders:
    """The ranked rows. Every other field has an entry for each of them."""

    ranked: Rows
    is_top: NDArray[np.bool_]
    groups: Integers | None
    # The runs of ties by merit. With groups, also those of one list that takes from each in turn.
    runs: tuple[Integers, ...]

    @classmethod
    def of(cls, merit: NDArray[Any], top: Rows, groups: pl.Series | None) -> "Orders":
        ranked, is_top = np.flatnonzero(~np.isnan(merit)), np.zeros(len(merit), bool)
        is_top[top] = True
        is_top, runs = is_top[ranked], runs_of(merit[ranked])
        if groups is None:
            return cls(ranked, is_top, None, (runs,))
        codes = groups.to_numpy()[ranked].astype(np.int64)
        keys = pl.Series(codes * len(runs) + runs)  # One sort is faster than one for each group.
        sizes = np.bincount(codes)
        positions = keys.rank("min").to_numpy() - (sizes.cumsum() - sizes)[codes]
        in_turn = runs_of(-turns(positions, np.bincount(codes, is_top)[codes]))
        return cls(ranked, is_top, codes, (runs, in_turn))


def count_curve(orders: Orders, values: Floats, n_in_bottom: int) -> tuple[CurvePoint, ...]:
    """Every cut is at the end of a run, so no order is assumed inside a tie.

    `values` has each row's outcome, or NaN. The bottom has `n_in_bottom` known outcomes.
    """
    runs, groups, values = orders.runs[-1], orders.groups, values[orders.ranked]
    is_known = ~np.isnan(values)
    runs_known, values = runs[is_known], values[is_known]
    n_rows = np.bincount(runs).cumsum()
    n_known = np.bincount(runs_known, minlength=len(n_rows)).cumsum()
    cuts = _choose_cuts(n_rows, n_known, int(runs[orders.is_top].max(initial=0)), n_in_bottom)
    slices = np.repeat(np.arange(len(cuts), dtype=np.uint8), np.diff(cuts, prepend=-1))[runs_known]
    order = np.argsort(slices, kind="stable")
    stops = n_known[cuts]
    # Summed in sorted order, so that the order of the rows changes no digit.
    parts = [np.sort(part) for part in np.split(values[order], stops[:-1])]
    totals = np.cumsum([part.sum() for part in parts])
    means, center = totals / stops.clip(1), totals[-1] / stops[-1]
    a, b, c = (np.cumsum([_powers(part - center) for part in parts], axis=0).T) / stops.clip(1)
    variances = (b - a**2).clip(0)
    skewness = (c - 3 * a * b + 2 * a**3) / np.where(variances > 1e-9 * b, variances**1.5, np.inf)
    n_independent = stops.astype(np.float64)
    if groups is not None and np.count_nonzero(np.bincount(groups)) >= _MANY_GROUPS:
        squares = _squares_by_group(groups[is_known][order], values[order], stops, means)
        n_independent /= np.maximum(1, squares / np.where(variances, stops * variances, np.inf))
    is_safe = np.diff(stops, prepend=0) >= _FEWEST_BETWEEN  # Three moments give away three rows.
    variances, skewness = variances * is_safe, skewness * is_safe
    columns = n_rows[cuts], stops, totals, variances, skewness, n_independent.round(3)
    return tuple(map(CurvePoint, *(column.tolist() for column in columns)))


def _choose_cuts(n_rows: Integers, n_known: Integers, top: int, n_in_bottom: int) -> list[int]:
    """The last run of each cut: the top's, the whole list's, and the nearest to each share."""
    cuts = {top, len(n_rows) - 1}
    fixed = [0, n_known[-1] - n_in_bottom]  # The bottom's rate is also stated.
    wanted = np.sort(_SHARES) * n_rows[-1]
    after = np.searchsorted(n_rows, wanted)
    before = (after - 1).clip(0)
    for run in np.where(wanted - n_rows[before] < n_rows[after] - wanted, before, after).tolist():
        if np.abs(n_known[run] - np.append(fixed, n_known[list(cuts)])).min() >= _FEWEST_BETWEEN:
            cuts.add(run)
    return sorted(cuts)


def _powers(gaps: Floats) -> list[float]:
    squares = gaps * gaps
    return [gaps.sum(), squares.sum(), (squares * gaps).sum()]


def _squares_by_group(groups: Integers, values: Floats, stops: Integers, means: Floats) -> Floats:
    """At each cut, the sum of squares of each group's gap from the mean: the clustered variance."""
    totals, counts = np.zeros((2, groups.max() + 1))
    squares = []
    for start, stop, mean in zip([0, *stops], stops, means, strict=False):
        totals += np.bincount(groups[start:stop], values[start:stop], len(totals))
        counts += np.bincount(groups[start:stop], minlength=len(totals))
        squares.append(((totals - mean * counts) ** 2).sum())
    return np.array(squares)
