"""Refuse a problem whose working arrays would not fit in memory, before they are made."""

import math

from rankwise.core.errors import InputError

# Positions are stored in 16 bits, and with this many labels one table of pairs takes `MAX_BYTES`.
MAX_LABELS = 1 << 15
MAX_BYTES = 8 << 30  # For one working array. A computation holds a few at once.


def check_labels(n_labels: int) -> None:
    if n_labels > MAX_LABELS:
        raise InputError(
            f"There are {n_labels:,} labels, over the limit of {MAX_LABELS:,}. Check that each row "
            "is one ranking and each column one label, or keep only the labels that matter."
        )


def check_array(what: str, shape: tuple[int, ...], way_out: str, *, item_bytes: int = 8) -> None:
    """Refuse an array of this shape if it is over `MAX_BYTES`.

    In the message, `what` names the array and `way_out` says what to do.
    """
    if (size := math.prod(map(int, shape)) * item_bytes) > MAX_BYTES:
        raise InputError(
            f"{what} would take {math.ceil(size / 2**30):,} GiB, over the limit of "
            f"{MAX_BYTES >> 30} GiB for one array. {way_out}"
        )


def check_pairs(n_rows: int, n_labels: int, way_out: str, *, item_bytes: int = 8) -> None:
    """Refuse a table of every pair of labels for each of `n_rows` rows."""
    what = f"The pairs of {n_labels:,} labels in {n_rows:,} rows"
    check_array(what, (n_rows, n_labels, n_labels), way_out, item_bytes=item_bytes)
