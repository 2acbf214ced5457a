"""Check what the caller gave `segments`, and read it."""

from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any

import numpy as np

from rankwise.core.arrays import Floats, Integers, Mask
from rankwise.core.errors import InputError
from rankwise.core.names import numbered_labels
from rankwise.core.notes import Note
from rankwise.core.options import is_number
from rankwise.core.wording import counted
from rankwise.features.conversion import (
    as_frame,
    declared_categories,
    is_frame,
    read_features,
)
from rankwise.rankings.matrix import as_rank_matrix, check_orders_a_pair, group_codes, label_names
from rankwise.rankings.weights import classify_weights
from rankwise.reading.opening import names_files, read_table
from rankwise.reading.readings import readings_of
from rankwise.reading.table import Table

MAX_LABELS = 500
MAX_LENGTH = 4
MAX_COUNT = 10**15
_FEW_GROUPS = 40


@dataclass(frozen=True)
class Settings:
    max_length: int
    alpha: float
    min_rows: int
    max_segments: int

    def __post_init__(self) -> None:
        if not (is_number(self.alpha, Real) and 0 < self.alpha < 1):
            raise InputError(
                f"`alpha={self.alpha!r}` is out of range: give a probability such as `alpha=0.05`."
            )
        object.__setattr__(self, "alpha", float(self.alpha))
        for name in ("max_length", "min_rows", "max_segments"):
            value, most = getattr(self, name), MAX_LENGTH if name == "max_length" else MAX_COUNT
            if not (is_number(value, Integral) and 1 <= value <= most):
                raise InputError(
                    f"`{name}` takes a whole number from 1 to {most:,}, not {value!r}."
                )
            object.__setattr__(self, name, int(value))


@dataclass(frozen=True)
class WeightedRankings:
    """Rankings, and how much each counts."""

    Y: Floats
    weights: Floats
    copies: Floats  # How many observations a row stands for: its weight if that is a count, else 1.
    groups: Integers | None

    def take(self, rows: Any) -> "WeightedRankings":
        groups = None if self.groups is None else self.groups[rows]
        return WeightedRankings(self.Y[rows], self.weights[rows], self.copies[rows], groups)

    @property
    def are_informative(self) -> Mask:
        """Which rows have a weight, and put some label before another."""
        orders_a_pair: Mask = np.fmin.reduce(self.Y, axis=1) < np.fmax.reduce(self.Y, axis=1)
        return orders_a_pair & (self.weights > 0)


def read_features_table(X: Any, categorical: list[str]) -> tuple[Table, set[str]]:
    """X as a table, and the columns whose type says that they hold categories."""
    if isinstance(X, Table):
        return X, declared_categories(X.frame)
    if names_files(X):
        return read_table(X, text=categorical), set()
    if not is_frame(X):
        return Table(as_frame(read_features(X))), set()
    known = readings_of(X)
    text = [name for name, reading in known.items() if reading.kind == "text"]
    unindexed = X.reset_index(drop=True) if hasattr(X, "iloc") else X  # An index is no feature.
    table = read_table(unindexed, text=[*categorical, *text])
    return replace(table, _readings={**table._readings, **known}), declared_categories(X)


def read_labels(Y: Any, n_labels: int) -> tuple[str, ...]:
    """The names of the columns of Y, or else L1, L2 and so on."""
    labels = tuple(label_names(Y) or numbered_labels(n_labels))
    if len(set(labels)) < n_labels:
        raise InputError("Two columns of `Y` have the same name. Give each label its own.")
    return labels


def read_weighted_rankings(
    Y: Any, sample_weight: Any, weight_kind: str | None, groups: Any, n_rows: int
) -> tuple[WeightedRankings, list[Note]]:
    positions = as_rank_matrix(Y)
    if len(positions) != n_rows:
        raise InputError(
            f"`X` has {counted(n_rows, 'row')}, but `Y` has {len(positions):,}. Give one ranking "
            "for each row."
        )
    if positions.shape[1] > MAX_LABELS:
        raise InputError(
            f"There are {positions.shape[1]:,} labels, and the limit for segments is {MAX_LABELS}. "
            "Keep only the labels that matter."
        )
    check_orders_a_pair(positions, "`Y`")
    weights, copies, notes = _read_weights(sample_weight, weight_kind, n_rows)
    votes = WeightedRankings(positions, weights, copies, _read_groups(groups, n_rows))
    used = votes.are_informative
    check_orders_a_pair(positions[used], "`Y` with a weight above 0")
    if n_unused := n_rows - int(used.sum()):
        text = (
            f"Left out of the search: {counted(n_unused, 'row')} that put no label before "
            "another, or have a weight of 0."
        )
        notes.append(Note(text, "rows-without-preference"))
    if votes.groups is not None and (n_groups := len(np.unique(votes.groups[used]))) < _FEW_GROUPS:
        text = (
            f"The rows are in only {counted(n_groups, 'group')}. Each group counts as one "
            "observation, so even a large difference may not be found."
        )
        notes.append(Note(text, "too-few-groups-for-segments", severity="warning"))
    return votes, notes


def _read_weights(given: Any, kind: str | None, n_rows: int) -> tuple[Floats, Floats, list[Note]]:
    notes: list[Note] = []
    weights, is_survey = classify_weights(given, kind, np.ones(n_rows, bool), notes)
    if is_survey:
        return weights, np.ones(n_rows), notes
    if weights.max() > MAX_COUNT:
        raise InputError(
            f"`sample_weight` is {weights.max():g} in row {weights.argmax() + 1:,}. The limit for "
            f"counts of rankings is {MAX_COUNT:,}."
        )
    return weights, weights, notes


def _read_groups(groups: Any, n_rows: int) -> Integers | None:
    """Number the groups in the order of their names. The rows without one form one group."""
    if groups is None:
        return None
    if isinstance(groups, str):
        raise InputError(
            f"`groups` takes a value for each row, not a name. Give X[{groups!r}], and leave that "
            "column out with `exclude`."
        )
    return group_codes(groups, n_rows).astype(np.int64)
