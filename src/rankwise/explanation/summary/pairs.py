"""Choose the few pairs of columns that are worth adding to an end's search."""

from collections.abc import Collection
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from rankwise.core.arrays import Floats
from rankwise.explanation.summary.bins import BinnedColumn, SearchRows
from rankwise.explanation.summary.evidence import evidences
from rankwise.explanation.summary.scan import RANGE
from rankwise.rules.conditions import Pair
from rankwise.rules.conditions.pairs import as_floats, combine

MAX_COLUMNS = 24  # Of which every pair is tried.
MAX_PARTNERED = 500  # Columns that are also tried with the one that is most correlated with them.

_OWN_ROWS, _REST_ROWS = 500, 1_500
_N_BOUNDS = 16


def best_pairs(
    rows: SearchRows, end: int, n_columns: int, n_kept: int, among: Collection[str] | None = None
) -> list[BinnedColumn]:
    """The pairs that predict the end best, compared with the better of their two columns.

    All pairs of the `n_columns` most predictive columns are tried, so the work stops growing with
    the table's width. Two columns that nearly copy each other may predict nothing alone while
    their difference does, so each column is also tried with its closest partner.
    """
    index, n_own, _ = rows.of_end(end)
    own, rest = _spread(index[:n_own], _OWN_ROWS), _spread(index[n_own:], _REST_ROWS)
    names = [
        column.template.column
        for column in rows.columns(())
        if column.choice == RANGE and rows.frame[column.template.column].dtype.is_numeric()
    ]
    names = [name for name in names if among is None or name in among]
    numbers = {name: as_floats(rows.frame[name]) for name in names}
    names = [name for name in names if not np.isinf(numbers[name]).any()]
    if len(names) < 2:
        return []
    few = np.array([numbers[name][np.r_[own, rest]] for name in names])
    alone = np.array([_evidence(values, len(own)) for values in few])
    ranked = np.argsort(-alone, kind="stable")
    couples = {*combinations(sorted(ranked[:n_columns].tolist()), 2)}
    couples |= _partners(few, ranked[:MAX_PARTNERED], n_columns)
    tried = [form for i, j in sorted(couples) for form in _forms(few, i, j)]
    gains = [
        _evidence(combine(few[i], operator, few[j]), len(own)) - max(alone[i], alone[j])
        for i, operator, j in tried
    ]
    found = []
    for k in np.argsort(-np.array(gains), kind="stable")[:n_kept]:
        left, operator, right = names[tried[k][0]], tried[k][1], names[tried[k][2]]
        values = combine(numbers[left], operator, numbers[right])
        if not np.isinf(values).any():
            template = Pair(left, None, None, operator, right)
            found.append(rows.ranges(template, values, np.isnan(values)))
    return found


def _spread(rows: NDArray[np.intp], most: int) -> NDArray[np.intp]:
    return rows.take(np.linspace(0, len(rows) - 1, min(most, len(rows)), dtype=np.intp))


def _partners(few: Floats, columns: NDArray[np.intp], most: int) -> set[tuple[int, int]]:
    """The `most` closely correlated couples, of each column with its closest partner."""
    with np.errstate(all="ignore"):
        known = ~np.isnan(few[columns])
        values = np.where(known, few[columns], 0)
        values = (values - values.sum(axis=1, keepdims=True) / known.sum(axis=1)[:, None]) * known
        values = np.nan_to_num(
            values / np.linalg.norm(values, axis=1, keepdims=True), posinf=0, neginf=0
        )
    closeness = np.abs(values @ values.T).round(6)  # Rounded, so that threads cannot change it.
    np.fill_diagonal(closeness, -1)
    closest = np.argsort(-closeness.max(axis=1), kind="stable")[: 8 * most]
    couples = zip(
        columns[closest].tolist(), columns[closeness.argmax(axis=1)[closest]].tolist(), strict=True
    )
    return {(min(couple), max(couple)) for couple in couples}


def _forms(few: Floats, i: int, j: int) -> list[tuple[int, str, int]]:
    """A difference is written to be mostly positive. Of positive columns, one ratio is enough."""
    is_lower = 2 * np.count_nonzero(few[i] < few[j]) > few.shape[1]
    forms = [(j, "-", i) if is_lower else (i, "-", j), (i, "*", j)]
    if not (few[j] <= 0).any():
        return [*forms, (i, "/", j)]
    return [*forms, (j, "/", i), *([(i, "/", j)] if (few[i] <= 0).any() else [])]


def _evidence(values: Floats, n_own: int) -> float:
    """Of the best of a few one-sided bounds. The first `n_own` values are the end's."""
    own, rest = np.sort(values[:n_own]), np.sort(values[n_own:])
    known = [int(side.searchsorted(np.nan)) for side in (own, rest)]
    if not known[0]:
        return 0.0
    bounds = own[: known[0] : max(1, known[0] // _N_BOUNDS)]
    in_own, in_rest = (
        np.concatenate([side.searchsorted(bounds, "right"), n - side.searchsorted(bounds)]) * 1.0
        for side, n in zip((own, rest), known, strict=True)
    )
    return float(evidences(in_own, in_rest, float(len(own)), float(len(rest))).max())
