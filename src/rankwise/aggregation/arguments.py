"""The checks of the arguments that `Mallows` and `PlackettLuce` share."""

from numbers import Integral
from typing import Any

from rankwise.core.arrays import Floats
from rankwise.core.errors import InputError
from rankwise.core.limits import check_array
from rankwise.rankings.matrix import as_float_array, as_rank_matrix


def read_positions(Y: Any, n_labels: int) -> tuple[Floats, bool]:
    """The argument of `logpmf` as a rank matrix, and whether it was a single ranking."""
    given = as_float_array(Y, "Y")
    positions = as_rank_matrix(given[None] if given.ndim == 1 else given)
    if positions.shape[1] != n_labels:
        raise InputError(f"Y has {positions.shape[1]} labels, but the model has {n_labels}.")
    return positions, given.ndim == 1


def check_sample_size(n: int, n_labels: int) -> None:
    if not isinstance(n, Integral) or n < 0:
        raise InputError(f"`n={n!r}` is not a number of rankings. Give a whole number.")
    check_array(f"{n:,} rankings of {n_labels:,} labels", (n, n_labels), "Draw fewer at a time.")
