"""For every column, the condition in which the top differs most from all the other rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from rankwise.core.arrays import Floats, Integers, Mask
from rankwise.explanation.drivers.bins import BinnedColumn
from rankwise.explanation.drivers.model import Drivers
from rankwise.explanation.ends.sample import Sample
from rankwise.explanation.ends.sizes import BOTTOM, TOP
from rankwise.explanation.search.p_adjusted import Contrast
from rankwise.explanation.summary.sampled_table import Summary, simplest
from rankwise.reading.cells.words import rows_with
from rankwise.rules.conditions import Condition, Contains, Interval, Missing

_BAND_DISCOUNT = 0.9  # A band must be clearly more telling than a single threshold.
_LARGE_GAP = 0.2
_FEWEST_SHOWN = 5
_SCHEMA = {
    **dict.fromkeys(("column", "condition"), pl.String),
    **dict.fromkeys(("share_top", "share_rest", "importance", "p_adjusted"), pl.Float64),
}


@dataclass(frozen=True)
class ColumnDifference:
    column: str
    condition: str
    share_top: float
    share_rest: float
    # The column's share of the contributions. They sum to 1, unless all are 0. None for tags and
    # free text, which the drivers leave out.
    importance: float | None
    p_adjusted: float
    share_bottom: float

    @property
    def gap(self) -> float:
        return abs(self.share_top - self.share_rest)


class _Runs:
    """A sample as runs of rows. The rows of a run share their side, group and weight."""

    def __init__(self, sample: Sample) -> None:
        changes = np.diff(sample.sides, prepend=-1) | np.diff(sample.groups, prepend=-1)
        self.starts = np.flatnonzero(changes)
        self.lengths = np.diff(self.starts, append=len(changes))
        self.sides, self.weights = sample.sides[self.starts], sample.weights[self.starts]
        self.groups = np.unique_inverse(sample.groups[self.starts]).inverse_indices
        self.masses = np.bincount(self.groups, self.weights * self.lengths)

    def sums(self, values: Floats | Mask) -> Floats:
        return np.add.reduceat(values, self.starts, dtype=float)

    def counts(self, by_run: Floats | Integers) -> Integers:
        """(2, groups): the sums of the runs in the top, and of all the other runs."""
        n = len(self.masses)
        cells = self.groups + n * (self.sides != TOP)
        return np.bincount(cells, by_run, 2 * n).astype(np.int64).reshape(2, n)

    def centered(self, values: Floats) -> Floats:
        """Each row's value less the mean of its group."""
        means = np.bincount(self.groups, self.weights * self.sums(values)) / self.masses
        centered: Floats = values - means[self.groups].repeat(self.lengths)
        return centered


def find_differences(
    summary: Summary, columns: Sequence[BinnedColumn], drivers: Drivers
) -> tuple[ColumnDifference, ...]:
    """The widest gap comes first, since a correlated column can take all of a column's importance.

    With groups, a condition is chosen and tested by how the top differs inside each group. Its
    p-value is multiplied by the columns, the column's conditions, two sides and the sizes tried.
    """
    sample, binned = summary.sampled.sample, summary.findings.binned
    runs = _Runs(sample)
    contrast = Contrast(runs.counts(runs.lengths))
    excess = sample.weights * runs.centered((sample.sides == TOP).astype(float))
    importances = _importances(columns, drivers, runs)
    sides = np.array([runs.sides == TOP, runs.sides != TOP, runs.sides == BOTTOM]) * runs.weights
    sizes = (sides * runs.lengths).sum(axis=1)
    factor = 2 * len(binned.names) * summary.findings.test.n_sizes_tried

    found = []
    for condition, meets, n_tried in _best_conditions(summary, columns, excess):
        name, by_run = condition.column, runs.sums(meets)
        counts = runs.counts(by_run)
        p = min(contrast.p_value(counts, 0), contrast.p_value(counts, 1)) * n_tried * factor
        top, rest, bottom = ((sides * by_run).sum(axis=1) / sizes).tolist()
        text = str(condition)
        importance = None if name in binned.splits else importances.get(name, 0.0)
        found.append(ColumnDifference(name, text, top, rest, importance, min(p, 1.0), bottom))
    return tuple(sorted(found, key=lambda one: (-round(one.gap, 9), -(one.importance or 0))))


def to_frame(differences: Sequence[ColumnDifference]) -> pl.DataFrame:
    return pl.DataFrame({n: [getattr(one, n) for one in differences] for n in _SCHEMA}, _SCHEMA)


def worth_showing(differences: Sequence[ColumnDifference], alpha: float) -> list[ColumnDifference]:
    """The five largest that are significant, and every other one that is large.

    It is large if the top is 20 points away from the rest, or from the bottom.
    """
    real = [one for one in differences if one.p_adjusted <= alpha]
    return real[:_FEWEST_SHOWN] + [
        one
        for one in real[_FEWEST_SHOWN:]
        if max(one.gap, abs(one.share_top - one.share_bottom)) >= _LARGE_GAP
    ]


def _best_conditions(
    summary: Summary, columns: Sequence[BinnedColumn], excess: Floats
) -> Iterator[tuple[Condition, Mask, int]]:
    """Each column's most telling condition, the rows that meet it, and how many were tried."""
    binned, cells = summary.findings.binned, summary.sampled.columns
    for one in columns:
        first, stop, n_tried = _most_telling(one, excess)
        meets = (one.codes >= first) & (one.codes < stop)
        yield _worded(one, first, stop, cells.table), meets, n_tried
    for name, split in binned.splits.items():
        column = cells.get(name)
        parts = binned.vocabularies[name].parts if name in binned.vocabularies else ()
        conditions = [*(Contains(name, part, split) for part in parts), Missing(name)]
        rows = [one.unique(maintain_order=True) for one in rows_with(column, split, parts)]
        gaps = np.round([excess[one].sum() for one in (*rows, column.is_null().arg_true())], 6)
        best = conditions[np.lexsort([-gaps, -abs(gaps)])[0]]
        yield best, cells.meets(best), len(conditions)


def _most_telling(column: BinnedColumn, excess: Floats) -> tuple[int, int, int]:
    """The first bin and the bin after the last, and how many such ranges were tried.

    Of two ranges that say the same, it takes the one that the top is more likely to be in.
    """
    n = column.bins.n_bins
    if column.bins.bounds:
        firsts, stops = np.triu_indices(n + 1, 1)
    else:  # Each named category, and then any value at all.
        firsts, stops = np.append(np.arange(n - 1), 0), np.append(np.arange(1, n), n)
    if (column.codes == n).any():
        firsts, stops = np.append(n, firsts), np.append(n + 1, stops)
    below = np.append(0, np.bincount(column.codes, excess, n + 1).cumsum())
    gaps = (below[stops] - below[firsts]).round(6)
    is_band = (firsts > 0) & (stops < n) & bool(column.bins.bounds)
    best = np.lexsort([-gaps, -abs(gaps) * np.where(is_band, _BAND_DISCOUNT, 1)])[0]
    return int(firsts[best]), int(stops[best]), len(gaps)


def _worded(column: BinnedColumn, first: int, stop: int, frame: pl.DataFrame) -> Condition:
    if (first, stop) == (0, column.bins.n_bins):
        return Interval(column.effect.column, None, None)
    return simplest(column.bins.condition(first, stop), frame)


def _importances(
    columns: Sequence[BinnedColumn], drivers: Drivers, runs: _Runs
) -> dict[str, float]:
    """Each column's mean absolute contribution, as a share of them all."""
    codes = {one.effect.column: one.codes for one in columns}
    sizes = {}
    for effect in drivers.effects:
        own = runs.centered(np.take(effect.contributions, codes[effect.column]))
        sizes[effect.column] = float((runs.sums(abs(own)) * runs.weights).sum())
    total = sum(sizes.values())
    return {name: size / total for name, size in sizes.items() if size}
