"""How large a table may be. Each limit is checked before the memory is spent."""

from rankwise.core.errors import InputError

MAX_COLUMNS = 100_000
MAX_GZIP_BYTES = 2 * 10**9  # After unpacking.
MAX_WORKBOOK_BYTES = 10**9  # After unpacking.
MAX_FEATURE_INDEX = 99_000  # In an SVMLight file.
MAX_LABELS = 10_000  # In a ranking file.
MAX_COLLECTED_CELLS = 20_000_000  # Of a lazy frame that cannot be read in batches.
SAMPLE_CELLS = 4_000_000  # From which the types of a streamed table are decided.

# Rows times columns, in the formats that do not store an empty cell.
MAX_SHEET_CELLS = 50_000_000
MAX_SPARSE_SHEET_CELLS = 10_000_000  # If under 1% are filled, as when one cell is far away.
MAX_JSON_CELLS = 200_000_000
MAX_SVMLIGHT_CELLS = 500_000_000
MAX_RANKING_CELLS = 100_000_000  # Rows times labels, or times the attributes of an ARFF file.

# How much is in memory at a time. No result depends on these.
CSV_BLOCK_BYTES = 30_000_000  # From 32 MiB on, the C library would map fresh memory for each copy.
CSV_PIECE_BYTES = 2**18  # This many are checked at a time, so that they fit in the CPU's cache.
XML_BLOCK_BYTES = 2**22
UNCHECKED_GZIP_BYTES = 2**26  # So much is unpacked before the whole size is known.
HELD_BYTES = 500_000_000  # Of parsed blocks. Later ones go to a temporary file.
SPARE_DISK_BYTES = 500_000_000  # So much of the temporary disk is left free for other programs.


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
