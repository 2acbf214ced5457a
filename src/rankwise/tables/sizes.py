"""Limits for the formats in which a small file can describe a huge matrix."""

from rankwise.errors import InputError

MAX_LABELS = 10_000
MAX_CELLS = 100_000_000  # Rows times labels, or rows times the attributes of an ARFF file.


def check_labels(n_labels: int, advice: str) -> None:
    """Refuse too many labels. `advice` is the way out."""
    if n_labels > MAX_LABELS:
        raise InputError(
            f"There are {n_labels:,} labels, and the limit is {MAX_LABELS:,}. {advice}"
        )


def check_cells(n_rows: int, width: int, advice: str) -> None:
    """Refuse a matrix that is too large, before it is made."""
    if n_rows * width > MAX_CELLS:
        raise InputError(
            f"{n_rows:,} rows by {width:,} columns make {n_rows * width:,} cells, and the limit "
            f"is {MAX_CELLS:,}. {advice}"
        )
