"""Find rows that are labelled as totals, such as `North Total`, and check their sums."""

from itertools import islice
from typing import TYPE_CHECKING

import polars as pl

from rankwise.core.notes import Note
from rankwise.core.wording import counted, listed
from rankwise.reading.cells.numbers import as_floats

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from rankwise.core.arrays import Mask

SUMMED_COLUMNS = 12  # The number of columns in which sums are checked.
TOLERANCE = 1e-3  # Relative, for totals of rounded numbers.
# Subtotals reach the start or the end of a table, so labels are first looked for only there.
_EDGE_ROWS = 500
_QUICK_CHECK = r"otal|OTAL|verage|VERAGE|[Mm]ean|MEAN|[Ss]um|SUM"  # Faster than `_LABEL`.
_CERTAIN = r"(?i)\b(?:sub)?totals?(?::| \(.*\))?$"
_AVERAGE = r"(?i)(?:^mean|\baverage):?$"
_LABEL = rf"{_CERTAIN}|{_AVERAGE}|^(?:sub)?totals?\b|^sum:?$"


def labelled_rows(frame: pl.DataFrame) -> pl.DataFrame:
    """The `row`, `column`, `label` and `is_average` of each row that is named like a total."""
    texts = [column for column in frame if column.dtype == pl.String]
    edges = [column.head(_EDGE_ROWS).append(column.tail(_EDGE_ROWS)) for column in texts]
    if not texts or not pl.concat(edges).str.contains(_QUICK_CHECK).any():
        return pl.DataFrame()
    found = []
    for column, edge in zip(texts, edges, strict=True):
        if edge.str.contains(_LABEL).any():
            rows = column.str.contains(_LABEL).arg_true()
            found.append(pl.DataFrame({"row": rows, "column": column.name, "label": column[rows]}))
    if not found:
        return pl.DataFrame()
    labelled = pl.concat(found).with_columns(is_average=pl.col("label").str.contains(_AVERAGE))
    # A repeated "Average" is a grade, like "Good" and "Poor".
    is_grade = pl.col("is_average") & pl.col("label").is_duplicated()
    return labelled.filter(~is_grade).unique("row", keep="first").sort("row")


def without_totals(frame: pl.DataFrame, labelled: pl.DataFrame, notes: list[Note]) -> pl.DataFrame:
    """Drop the `labelled` rows whose sums match. Rows with the same label go or stay together."""
    proved = labelled.with_columns(proved=_match_sums(frame, labelled))
    totals = proved.filter(pl.col("proved").all().over("label"))
    if totals.is_empty():
        return frame
    what = (
        "A total is skipped" if len(totals) == 1 else f"Totals are skipped ({len(totals):,} rows)"
    )
    notes.append(Note(f"{what}: {_labels(totals)}.", "totals-skipped"))
    return frame.filter(~pl.int_range(pl.len()).is_in(totals["row"].to_list()))


def possible_total_notes(frame: pl.DataFrame) -> list[Note]:
    """Return a note if rows that are kept are clearly labelled as totals."""
    rows = labelled_rows(frame)
    if rows.is_empty() or (rows := rows.filter(pl.col("label").str.contains(_CERTAIN))).is_empty():
        return []
    text = (
        f"What may be a total is kept as data, since it is not the sum of other rows "
        f"({counted(rows.height, 'row')}): {_labels(rows)}. If it is one, delete it from the file."
    )
    return [Note(text, "possible-totals", severity="warning")]


def _labels(rows: pl.DataFrame) -> str:
    return listed(rows["label"].str.head(40).unique(maintain_order=True).to_list())


def _match_sums(frame: pl.DataFrame, labelled: pl.DataFrame) -> "Mask":
    """Flag the labelled rows that sum (or average) the rows above them, below them, or all.

    Most of a row's numbers must match. One match is enough if the row has an empty cell.
    """
    import numpy as np  # Imported here, so that reading a clean file does not load it.

    rows = labelled["row"].to_numpy()
    is_average = labelled["is_average"].to_numpy()
    starts, stops = _spans(labelled, frame.height)
    n_agree = np.zeros(starts.shape, int)
    n_numbers = np.zeros(len(rows), int)
    numeric = (column for column in frame if as_floats(column[rows]).count())
    for column in islice(numeric, SUMMED_COLUMNS):
        values = as_floats(column).to_numpy().copy()
        stated = values[rows]
        values[rows] = np.nan
        known = np.isfinite(values)
        with np.errstate(all="ignore"):
            sums, counts = (np.r_[0, x.cumsum()] for x in (np.where(known, values, 0), known))
            divisor = np.where(is_average, counts[stops] - counts[starts], 1)
            n_agree += abs((sums[stops] - sums[starts]) / divisor / stated - 1) <= TOLERANCE
        n_numbers += np.isfinite(stated) & (stated != 0)
    has_gap = frame[rows].select(pl.any_horizontal(pl.all().is_null())).to_series().to_numpy()
    return np.asarray(n_agree.max(axis=0) > np.where(has_gap, 0, n_numbers // 2))


def _spans(labelled: pl.DataFrame, height: int) -> "tuple[NDArray[np.intp], NDArray[np.intp]]":
    """The starts and stops of the runs of rows that each total may sum, as (3, totals) arrays.

    A run ends at the next label in the same column, so that subtotals may be nested.
    """
    import numpy as np

    row = pl.col("row").cast(pl.Int64)
    before, after = labelled.select(
        before=row.shift(1, fill_value=0).over("column"),
        after=row.shift(-1, fill_value=height).over("column"),
    )
    rows = labelled["row"].to_numpy().astype(np.intp)
    starts = np.stack([before.to_numpy(), rows, np.zeros_like(rows)])
    return starts, np.stack([rows, after.to_numpy(), np.full_like(rows, height)])
