"""The folds of a repeated cross-validation. They depend on the rows and the seed alone."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import GroupKFold, KFold

from rankwise.core.errors import InputError
from rankwise.core.limits import check_array
from rankwise.core.options import check_seed
from rankwise.core.wording import counted
from rankwise.rankers.training.holdout import group_codes

MAX_FOLDS = 1_000_000  # Over all the repeats.


@dataclass(frozen=True)
class TrainTestSplit:
    """The training rows and the held-out rows of one fold, in one repeat."""

    repeat: int
    number: int
    train: NDArray[np.intp]
    test: NDArray[np.intp]
    seed: int  # For the deletions, and for a ranker that has no seed of its own.
    groups: NDArray[np.intp] | None = None  # The group of every row, if groups were given.


def make_folds(
    n_rows: int, repeats: int, folds: int, groups: Any, random_state: int | None
) -> list[TrainTestSplit]:
    """Split the rows so that each repeat holds every row out once.

    Asking for more repeats does not change the earlier ones.
    """
    for option, value, least in [("repeats", repeats, 1), ("folds", folds, 2)]:
        if not isinstance(value, int | np.integer) or value < least:
            raise InputError(f"`{option}` takes a whole number from {least}, not {value!r}.")
    check_seed(random_state)
    codes = None if groups is None else group_codes(groups, n_rows)
    n_units, unit = (n_rows, "row") if codes is None else (int(codes.max()) + 1, "group")
    if n_units < folds:
        way_out = f"Give `folds={n_units}` or fewer" if n_units > 1 else f"Add more {unit}s"
        raise InputError(f"{counted(n_units, unit)} cannot fill {folds} folds. {way_out}.")
    n_folds, fewer = int(repeats) * int(folds), "Give fewer `repeats` or `folds`."
    if n_folds > MAX_FOLDS:
        raise InputError(
            f"{repeats:,} repeats of {folds:,} folds make {n_folds:,}, and the limit is "
            f"{MAX_FOLDS:,}. {fewer}"
        )
    check_array(f"{n_folds:,} folds of {n_rows:,} rows", (n_folds, n_rows), fewer)

    splitter = KFold if codes is None else GroupKFold
    made = []
    for repeat, stream in enumerate(np.random.SeedSequence(random_state).spawn(repeats)):
        shuffle, *seeds = stream.generate_state(1 + folds).tolist()
        splits = splitter(folds, shuffle=True, random_state=shuffle).split(
            range(n_rows), None, codes
        )
        made += [
            TrainTestSplit(repeat, i, train, test, seeds[i], codes)
            for i, (train, test) in enumerate(splits)
        ]
    return made
