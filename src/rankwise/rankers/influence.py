"""Which columns a ranker's predictions depend on: over many rows, and in one row."""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
import polars as pl
from sklearn.dummy import DummyRegressor

from rankwise.core.arrays import Floats, Integers
from rankwise.core.errors import InputError
from rankwise.core.options import is_number
from rankwise.features.conversion import Features, as_frame
from rankwise.features.encoder import Encoder
from rankwise.features.words import Words

_CELLS_AT_ONCE = 1 << 22
_MIN_EFFECT = 1e-4  # A smaller change in a probability is no reason.


@dataclass(frozen=True)
class Shuffles:
    """How often each column is shuffled, and in how many rows."""

    n_repeats: int
    max_rows: int
    seed: int

    def __post_init__(self) -> None:
        check_count("n_repeats", self.n_repeats, least=2)
        check_count("max_rows", self.max_rows, least=2)


def check_count(option: str, value: Any, least: int = 1) -> None:
    if not is_number(value, Integral) or value < least:
        raise InputError(f"`{option}={value!r}` must be a whole number, {least} or more.")


def losses(
    predict: Callable[[Floats], Integers],
    X: Floats,
    Y: Floats,
    weights: Floats,
    encoder: Encoder,
    shuffles: Shuffles,
) -> Floats:
    """The tau that shuffling each column costs, of shape (1 + n_labels, n_columns, n_repeats).

    The first entry counts all the pairs, and each other one the pairs that hold its label.
    scikit-learn shuffles a matrix of row numbers, so the features of a column move together.
    """
    usable = np.flatnonzero((weights > 0) & (np.fmin.reduce(Y, 1) < np.fmax.reduce(Y, 1)))
    if len(usable) < 2:
        raise InputError("Importance needs at least two rows in which Y orders a pair of labels.")
    some = np.sort(np.random.default_rng(shuffles.seed).permutation(usable)[: shuffles.max_rows])
    Y, weights = Y[some], weights[some] / weights[some].max()
    columns, features = _column_of_each_feature(encoder), np.arange(X.shape[1])

    def scores(_: object, rows: Integers, __: object) -> dict[int, float]:
        shuffled = np.ascontiguousarray(X[rows[:, columns], features])
        return dict(enumerate(_taus(Y, predict(shuffled), weights)))

    from sklearn.inspection import permutation_importance  # Slow to import, and `fit` needs none.

    found = permutation_importance(
        DummyRegressor(),
        some[:, None].repeat(len(encoder.columns), axis=1),
        None,
        scoring=scores,
        n_repeats=shuffles.n_repeats,
        n_jobs=1,
        random_state=shuffles.seed,
    )
    return np.array([one.importances for one in found.values()])


def importance_table(losses: Floats, columns: list[str], labels: list[str] | None) -> pl.DataFrame:
    """The result of `losses`, most important first: for each label, or else for all."""
    tables = [
        pl.DataFrame(
            {"feature": columns, "importance": one.mean(axis=1), "std": one.std(axis=1, ddof=1)},
            nan_to_null=True,
        ).sort("importance", descending=True, maintain_order=True)
        for one in losses
    ]
    if labels is None:
        return tables[0]
    pairs = zip(labels, tables[1:], strict=True)
    return pl.concat(table.select(pl.lit(label).alias("label"), pl.all()) for label, table in pairs)


def effects(
    chances: Callable[[Floats], Floats], row: Floats, typical: Floats, encoder: Encoder
) -> Floats:
    """For each column, how far the row's chance falls if it takes its `typical` values."""
    owners, n_columns = _column_of_each_feature(encoder), len(encoder.columns)
    n_parts = min(n_columns, 1 + n_columns * typical.size // _CELLS_AT_ONCE)
    found = [
        chances(np.where(owners == some[:, None, None], typical, row).reshape(-1, len(owners)))
        for some in np.array_split(np.arange(n_columns), n_parts)
    ]
    return np.asarray(chances(row) - np.concatenate(found).reshape(n_columns, -1).mean(axis=1))


def reason_table(
    found: Floats, row: Features, encoder: Encoder, label: str, place: int
) -> pl.DataFrame:
    """The columns that have an effect, strongest first, with the row's own cells or words."""
    pairs = zip(encoder.columns, as_frame(row), strict=True)
    values = pl.Series(
        [_shown(column.words, cells, place) for column, cells in pairs], dtype=pl.String
    )
    columns = encoder.names
    table = pl.DataFrame({"label": label, "feature": columns, "value": values, "effect": found})
    return table.filter(found > _MIN_EFFECT).sort("effect", descending=True, maintain_order=True)


def _shown(words: Words | None, cells: pl.Series, place: int) -> str | None:
    if words and words.has_model:
        return ", ".join(words.reasons(cells, place)) or None
    if isinstance(cell := cells[0], pl.Series):
        return ", ".join(map(str, cell))
    if isinstance(cell, float):
        return None if np.isnan(cell) else f"{cell:.15g}"
    return None if cell is None else str(cell)


def _column_of_each_feature(encoder: Encoder) -> Integers:
    return np.repeat(np.arange(len(encoder.columns)), [column.width for column in encoder.columns])


def _taus(Y: Floats, predicted: Integers, weights: Floats) -> Floats:
    """The mean tau, and then that of each label's pairs. It is NaN if no row orders any."""
    agreed, counts = np.zeros((2, len(Y), 1 + Y.shape[1]))
    for label in range(Y.shape[1]):
        signs = np.nan_to_num(np.sign(Y - Y[:, [label]]))
        agreed[:, 1 + label] = (signs * np.sign(predicted - predicted[:, [label]])).sum(axis=1)
        counts[:, 1 + label] = np.abs(signs).sum(axis=1)
    agreed[:, 0], counts[:, 0] = agreed.sum(axis=1), counts.sum(axis=1)
    totals = (weights[:, None] * (counts > 0)).sum(axis=0)
    sums = (weights[:, None] * agreed / counts.clip(1)).sum(axis=0)
    return np.asarray(sums / np.where(totals > 0, totals, np.nan))
