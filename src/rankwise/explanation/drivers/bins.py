"""Cut each column into bins, of which none names a value that only one or two rows have."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rankwise.core.arrays import Integers
from rankwise.explanation.drivers.model import MOST_CATEGORIES, Effect, as_microseconds, as_texts
from rankwise.explanation.summary.sampled_table import Summary
from rankwise.rules.edges import quantile_edges
from rankwise.rules.grid import Bins, Codes, encode
from rankwise.rules.privacy import FEWEST_ROWS

N_BINS = 32


@dataclass(frozen=True)
class BinnedColumn:
    """A column on the rows of the sample."""

    effect: Effect  # Its contributions are still 0.
    bins: Bins  # The same bins, to be worded as conditions.
    codes: Codes


def bin_sample(summary: Summary) -> list[BinnedColumn]:
    """Every attribute, in the order of the table."""
    sampled, categorical = summary.sampled, summary.findings.cut.table.roles.categorical
    names = (one.name for one in summary.findings.binned.attributes)
    return [_binned(sampled.columns.get(name), name in categorical) for name in names]


def _binned(column: pl.Series, is_categorical: bool) -> BinnedColumn:
    name, is_date = column.name, column.dtype.is_temporal()
    if is_categorical or not (is_date or column.dtype.is_numeric()):
        counts = column.alias("value").value_counts()
        counts = counts.with_columns(as_texts(counts["value"])).drop_nulls().group_by("value").sum()
        common = counts.filter(pl.col("count") >= FEWEST_ROWS)
        common = common.sort("count", "value", descending=[True, False])
        values = tuple(common["value"].head(MOST_CATEGORIES))
        effect = Effect(name, "category", (), values, (0.0,) * (len(values) + 2))
        return BinnedColumn(effect, Bins.of_values(name, values, 1), effect.codes(column))
    cells, missing, _ = encode(column, categorical=False)
    edges = _edges(*np.unique_counts(cells if missing is None else cells[~missing]))
    numbers = as_microseconds(pl.Series(edges)) if is_date else edges
    kind, zeros = "date" if is_date else "number", (0.0,) * (len(edges) + 2)
    effect = Effect(name, kind, tuple(numbers.tolist()), (), zeros)
    return BinnedColumn(effect, Bins.of_edges(name, edges.tolist()), effect.codes(column))


def _edges(levels: NDArray[np.generic], counts: Integers) -> NDArray[np.generic]:
    """Round edges near the quantiles. A very common value, such as 0, uses up only one bin."""
    capped = counts.clip(max=max(1, counts.sum() // N_BINS))
    edges = quantile_edges(levels, np.append(0, capped.cumsum()), N_BINS, 0.3)
    below = np.append(0, counts.cumsum())
    kept, last = [], 0
    for k, n_below in enumerate(below[np.searchsorted(levels, edges)].tolist()):
        if min(n_below - last, below[-1] - n_below) >= FEWEST_ROWS and np.isfinite(edges[k]):
            kept.append(k)
            last = n_below
    return edges[kept]
