"""How large a table may be. Each limit is checked before the memory is spent."""

from rankwise.core.errors import InputError

MAX_COLUMNS = 100_000
MAX_GZIP_BYTES = 2 * 10**9  # After unpacking.
MAX_WORKBOOK_BYTES = 10**9  # After unpacking.
MAX_FEATURE_INDEX = 99_000  # In an SVMLight file.
MAX_LABELS = 10_000  # In a ranking file.

# Rows times columns, in the formats that do not store an empty cell.
MAX_SHEET_CELLS = 50_000_000
MAX_SPARSE_SHEET_CELLS = 10_000_000  # If under 1% are filled, as when one cell is far away.
MAX_JSON_CELLS = 200_000_000
MAX_SVMLIGHT_CELLS = 500_000_000
MAX_RANKING_CELLS = 100_000_000  # Rows times labels, or times the attributes of an ARFF file.


def check_width(n_columns: int) -> None:
    """Refuse a table with too many columns."""
    if n_columns > MAX_COLUMNS:
        raise InputError(
            f"The table has more than {MAX_COLUMNS:,} columns, which is the limit. "
            "Keep only those that matter."
        )


def check_labels(n_labels: int, advice: str) -> None:
    """Refuse too many labels. `advice` tells the user what to do."""
    if n_labels > MAX_LABELS:
        raise InputError(
            f"There are {n_labels:,} labels, and the limit is {MAX_LABELS:,}. {advice}"
        )


def check_cells(n_rows: int, n_columns: int, limit: int, advice: str) -> None:
    """Refuse a table that would be too large with all its empty cells filled in."""
    if n_rows * n_columns > limit:
        raise InputError(
            f"{n_rows:,} rows by {n_columns:,} columns make {n_rows * n_columns:,} cells, and the "
            f"limit is {limit:,} cells. {advice}"
        )
