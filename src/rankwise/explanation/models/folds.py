"""Folds that depend on what the rows hold, and never on their order."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rankwise.core.errors import InputError
from rankwise.core.wording import counted
from rankwise.explanation.inputs.target import Target

N_FOLDS = 5
_FEWEST_ROWS = 10
_COMMON = 20  # From this many copies, a row is a pattern to learn and not a record entered twice.


@dataclass(frozen=True)
class Folds:
    """The rows that have an outcome, in a canonical order."""

    rows: NDArray[np.intp]
    fold: NDArray[np.intp]
    kind: NDArray[np.intp]  # Rows of a kind are alike in features and group, and share one score.
    by_group: bool
    unlabelled: NDArray[np.intp]  # The other rows, also in a canonical order,
    unlabelled_kind: NDArray[np.intp]  # and their kinds.

    @property
    def count(self) -> int:
        return int(self.fold.max()) + 1


def make_folds(
    features: pl.DataFrame, target: Target, groups: pl.Series | None, random_state: int
) -> Folds:
    """Assign units to the folds in turn, in order of their mean outcome, which stratifies them.

    A unit is a group. With no groups it is a row with its copies, so that none is scored by a model
    that saw a copy of it. Very common rows are assigned one by one, or no model could learn them.
    """
    rows = np.flatnonzero(~np.isnan(target.values))
    if len(rows) < _FEWEST_ROWS:
        raise InputError(
            f"Only {counted(len(rows), 'row')} have a value of {target.name!r}, and training needs "
            f"{_FEWEST_ROWS}. Add rows, or give your own `score`."
        )
    group = np.zeros(len(rows), np.intp) if groups is None else _numbered([groups[rows]])
    kind = _numbered([pl.Series(group), *features[rows]])
    order = np.lexsort((target.values[rows], kind))
    rng = np.random.default_rng(random_state)
    order = order[rng.permutation(len(order))]
    rows, group, kind = rows[order], group[order], kind[order]

    by_group = bool(group.any())
    common = np.bincount(kind)[kind] >= min(_COMMON, len(rows) / N_FOLDS)
    units = group if by_group else np.where(common, -1 - np.arange(len(rows)), kind)
    unit = np.unique(units, return_inverse=True)[1]
    means = np.bincount(unit, target.values[rows]) / np.bincount(unit)
    turn = np.lexsort((rng.permutation(len(means)), means)).argsort()
    others = np.flatnonzero(np.isnan(target.values))
    kinds = _numbered(features[others].get_columns())
    folds = Folds(
        rows, turn[unit] % N_FOLDS, kind, by_group, others[kinds.argsort()], np.sort(kinds)
    )
    _check_sides(folds, target)
    return folds


def _numbered(columns: list[pl.Series]) -> NDArray[np.intp]:
    """Number the distinct rows from 0, in sorted order."""
    frame = pl.DataFrame({str(place): column for place, column in enumerate(columns)})
    names = frame.columns
    ordered = frame.with_row_index().sort(names)
    numbers = np.empty(len(frame), np.intp)
    numbers[ordered["index"].to_numpy()] = ordered.select(pl.struct(names).rle_id()).to_series()
    return numbers


def _check_sides(folds: Folds, target: Target) -> None:
    """Each model must see both outcomes."""
    values = target.values[folds.rows]
    if target.positive is None or all(np.ptp(values[folds.fold != k]) for k in range(folds.count)):
        return
    hits = int(values.sum())
    where, way = (
        ("groups", "Leave out `group`") if folds.by_group else ("distinct rows", "Add rows")
    )
    raise InputError(
        f"{target.name} = {target.positive} in {hits:,} of {len(values):,} rows. To score out of "
        f"fold, each outcome must occur in at least two {where}. {way}, or give your own `score`."
    )
