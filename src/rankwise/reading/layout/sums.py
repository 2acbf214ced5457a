"""Whether the rows that are labelled as totals do sum the others."""

from itertools import islice

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rankwise.core.arrays import Mask
from rankwise.reading.cells.numbers import as_floats


def prove_totals(
    frame: pl.DataFrame, labelled: pl.DataFrame, n_columns: int, tolerance: float
) -> Mask:
    """Which rows sum up (or average) the rows above them, those below them, or all.

    Most of a row's numbers must agree. One is enough in a row with an empty cell.
    """
    rows = labelled["row"].to_numpy()
    is_average = labelled["is_average"].to_numpy()
    starts, stops = _spans(labelled, frame.height)
    n_agree = np.zeros(starts.shape, int)
    n_numbers = np.zeros(len(rows), int)
    numeric = (column for column in frame if as_floats(column[rows]).count())
    for column in islice(numeric, n_columns):
        values = as_floats(column).to_numpy().copy()
        stated = values[rows]
        values[rows] = np.nan
        known = np.isfinite(values)
        with np.errstate(all="ignore"):
            sums, counts = (np.r_[0, x.cumsum()] for x in (np.where(known, values, 0), known))
            divisor = np.where(is_average, counts[stops] - counts[starts], 1)
            n_agree += abs((sums[stops] - sums[starts]) / divisor / stated - 1) <= tolerance
        n_numbers += np.isfinite(stated) & (stated != 0)
    has_gap = frame[rows].select(pl.any_horizontal(pl.all().is_null())).to_series().to_numpy()
    return np.asarray(n_agree.max(axis=0) > np.where(has_gap, 0, n_numbers // 2))


def _spans(labelled: pl.DataFrame, height: int) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The starts and stops of the runs of rows that each total may sum, as (3, totals) arrays.

    A run ends at the next label in the same column, so that subtotals may be nested.
    """
    row = pl.col("row").cast(pl.Int64)
    before, after = labelled.select(
        before=row.shift(1, fill_value=0).over("column"),
        after=row.shift(-1, fill_value=height).over("column"),
    )
    rows = labelled["row"].to_numpy().astype(np.intp)
    starts = np.stack([before.to_numpy(), rows, np.zeros_like(rows)])
    return starts, np.stack([rows, after.to_numpy(), np.full_like(rows, height)])
