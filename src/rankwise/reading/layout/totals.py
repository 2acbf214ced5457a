"""Rows that are labelled as totals, wherever they stand: `North Total`, `Total`, `Average`."""

import polars as pl

from rankwise.core.wording import counted, listed

SUMMED_COLUMNS = 12  # Sums are sought in so many.
TOLERANCE = 1e-3  # Relative, for totals of rounded numbers.
_EDGE_ROWS = 500  # Subtotals run to the head or the foot, so only there are labels first sought.
_HINT = r"otal|OTAL|verage|VERAGE|[Mm]ean|MEAN|[Ss]um|SUM"  # Quicker than the label.
_SURE = r"(?i)\b(?:sub)?totals?(?::| \(.*\))?$"
_AVERAGE = r"(?i)(?:^mean|\baverage):?$"
_LABEL = rf"{_SURE}|{_AVERAGE}|^(?:sub)?totals?\b|^sum:?$"


def labelled_rows(frame: pl.DataFrame) -> pl.DataFrame:
    """The `row`, `column`, `label` and `is_average` of each row that is named like a total."""
    texts = [column for column in frame if column.dtype == pl.String]
    edges = [column.head(_EDGE_ROWS).append(column.tail(_EDGE_ROWS)) for column in texts]
    if not texts or not pl.concat(edges).str.contains(_HINT).any():
        return pl.DataFrame()
    found = []
    for column, edge in zip(texts, edges, strict=True):
        if edge.str.contains(_LABEL).any():
            rows = column.str.contains(_LABEL).arg_true()
            found.append(pl.DataFrame({"row": rows, "column": column.name, "label": column[rows]}))
    if not found:
        return pl.DataFrame()
    labelled = pl.concat(found).with_columns(is_average=pl.col("label").str.contains(_AVERAGE))
    is_grade = pl.col("is_average") & pl.col("label").is_duplicated()  # As between good and poor.
    return labelled.filter(~is_grade).unique("row", keep="first").sort("row")


def without_totals(frame: pl.DataFrame, labelled: pl.DataFrame, notes: list[str]) -> pl.DataFrame:
    """Without the `labelled` rows that their sums prove. Those of one label go or stay together."""
    from rankwise.reading.layout.sums import (
        prove_totals,  # Late, so that a clean file waits for no numpy.
    )

    proved = labelled.with_columns(proved=prove_totals(frame, labelled, SUMMED_COLUMNS, TOLERANCE))
    totals = proved.filter(pl.col("proved").all().over("label"))
    if totals.is_empty():
        return frame
    what = (
        "A total is skipped" if len(totals) == 1 else f"Totals are skipped ({len(totals):,} rows)"
    )
    notes.append(f"{what}: {_labels(totals)}.")
    return frame.filter(~pl.int_range(pl.len()).is_in(totals["row"].to_list()))


def doubt_totals(frame: pl.DataFrame) -> list[str]:
    """A note, if rows that are kept are plainly called totals."""
    rows = labelled_rows(frame)
    if rows.is_empty() or (rows := rows.filter(pl.col("label").str.contains(_SURE))).is_empty():
        return []
    return [
        f"What may be a total is kept as data, since no sums prove it "
        f"({counted(rows.height, 'row')}): {_labels(rows)}. If it is one, delete it from the file."
    ]


def _labels(rows: pl.DataFrame) -> str:
    return listed(rows["label"].str.head(40).unique(maintain_order=True).to_list())
