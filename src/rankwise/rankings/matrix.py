"""The rank matrix: its checks, and conversions from and to orders and scores.

`Y[r, j]` is the position of label `j` in row `r`, lowest first. NaN is unknown, and equal numbers
are a tie. Only the order counts, so `[1, NaN, 3]` is valid. Messages count rows from 1.
"""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping
from decimal import Decimal
from itertools import groupby
from numbers import Real
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from rankwise.core.arrays import Floats, Integers, ThreeD, TwoD
from rankwise.core.errors import InputError
from rankwise.core.forks import check_polars_works
from rankwise.core.interrupts import check_interrupt
from rankwise.core.kernels import kernel
from rankwise.core.limits import check_array
from rankwise.core.wording import counted, listed

_TIES = (set, frozenset, list, tuple)


def as_float_array(values: Any, name: str) -> Floats:
    """Return an array, nested lists or a frame as floats, with NaN for any missing value."""
    if type(values).__module__.startswith("polars."):
        check_polars_works()
    if hasattr(type(values), "collect"):
        values = values.collect()
    try:
        array = np.asarray(values)
    except TypeError:
        raise InputError(
            f"`{name}` has columns that are not numbers. Leave them out, or convert orders such "
            "as 'b>a=c' with from_orders."
        ) from None
    except ValueError:
        raise InputError(
            f"The rows of `{name}` differ in length{_first_ragged(values)}. Give every row one "
            "number for each label, with NaN for unknown, or convert orders with from_orders."
        ) from None
    if array.dtype.kind not in "biuf":
        # NumPy turns numbers beside text into text, so a list is read again, cell by cell.
        cells = np.asarray(values, dtype=object) if isinstance(values, list | tuple) else array
        numbers = [_number(cell, place, name) for place, cell in np.ndenumerate(cells)]
        array = np.reshape(numbers, cells.shape)
    array = np.asarray(array, dtype=np.float64, order="C")
    return np.where(values.mask, np.nan, array) if np.ma.isMaskedArray(values) else array


def _first_ragged(rows: Any) -> str:
    sizes = [len(row) if hasattr(row, "__len__") else 1 for row in rows]
    odd = [row for row, size in enumerate(sizes) if size != sizes[0]]
    return f": row 1 has {sizes[0]} and row {odd[0] + 1} has {sizes[odd[0]]}" if odd else ""


def _number(cell: Any, place: tuple[int, ...], name: str) -> float:
    if _is_missing(cell):
        return np.nan
    if isinstance(cell, Real | Decimal | np.bool_):
        return float(cell)
    where = f" in row {place[0] + 1}" if place else ""
    raise InputError(
        f"`{name}` holds {cell!r:.60}{where}, which is not a number. Give numbers, with NaN for "
        "unknown. Orders such as 'b>a=c' are converted with from_orders."
    )


def _is_missing(value: Any) -> bool:
    """Whether this is None, NaN or pandas' NA."""
    if isinstance(value, Real):
        return value != value
    return value is None or type(value).__name__ == "NAType"


def as_rank_matrix(Y: Any, name: str = "Y") -> Floats:
    """Return `Y` as a checked C array of shape (rows, labels). It may be `Y` itself."""
    matrix = as_float_array(Y, name)
    if matrix.ndim != 2:
        raise InputError(
            f"`{name}` has shape {matrix.shape}, but must be 2-D: a row for each ranking and a "
            "column for each label. Write a single ranking as [[2, 1, 3]]."
        )
    if matrix.shape[1] < 2:
        raise InputError(
            f"`{name}` has {counted(matrix.shape[1], 'column')}, but a ranking needs at least "
            "2 labels. Give a column of positions for each label."
        )
    if np.isinf(matrix).any():
        row = np.isinf(matrix).any(axis=1).argmax()
        raise InputError(
            f"Row {row + 1} of `{name}` holds an infinite position. Use NaN for an unknown label, "
            "or a finite number for one that comes last."
        )
    return matrix


def check_orders_a_pair(Y: Floats, source: str) -> None:
    """Refuse a rank matrix in which every row is empty, has one label, or ties all its labels.

    `source` names the matrix or its columns in the message.
    """
    if not (np.fmin.reduce(Y, axis=1) < np.fmax.reduce(Y, axis=1)).any():
        raise InputError(
            f"No row of {source} puts one label before another. "
            "Give at least one row in which two labels have different positions."
        )


def label_names(Y: Any, expected: Iterable[str] | None = None) -> list[str] | None:
    """Return the column names of a frame, or of what `from_scores` made of one. Else None.

    The latter is still an array, so it is matched by position unless it has the `expected` names.
    """
    if isinstance(Y, NamedPositions):
        own = Y.label_names
        return list(own) if own and (expected is None or sorted(own) == sorted(expected)) else None
    if hasattr(type(Y), "collect_schema"):
        return list(Y.collect_schema())
    names = Y.column_names if hasattr(type(Y), "column_names") else getattr(Y, "columns", None)
    return None if names is None else [str(name) for name in names]


def as_weights(sample_weight: Any, n: int) -> Floats:
    """Return `n` finite, non-negative weights, not all zero. None gives ones."""
    if sample_weight is None:
        return np.ones(n)
    weights = as_float_array(sample_weight, "sample_weight")
    if weights.shape != (n,):
        raise InputError(
            f"`sample_weight` has shape {weights.shape}, for {counted(n, 'row')}. "
            "Give one weight for each row."
        )
    usable = np.isfinite(weights) & (weights >= 0)
    if not usable.all():
        row = usable.argmin()
        raise InputError(
            f"`sample_weight` is {weights[row]:g} in row {row + 1}. "
            "Give finite weights of 0 or more."
        )
    if not weights.any():
        raise InputError("Every weight in `sample_weight` is zero. Give some row a positive one.")
    return weights


def group_codes(groups: Any, n_rows: int) -> NDArray[np.intp]:
    """Number the groups from 0. The rows with a missing value form one group."""
    values = np.asarray(groups)
    if values.shape != (n_rows,):
        raise InputError(
            f"`groups` needs one value for each of the {n_rows:,} rows, "
            f"but has shape {values.shape}."
        )
    return np.unique(values.astype(str), return_inverse=True)[1]


def near_one(weights: Floats) -> tuple[Floats, NDArray[np.intc]]:
    """Divide each row of weights by a power of two, so that its largest is near 1.

    Return the scaled weights and the exponents. The division is exact, and keeps sums of huge or
    tiny weights from overflow and underflow.
    """
    exponents = np.frexp(weights.max(axis=-1))[1]
    return np.ldexp(weights, -exponents[..., None]), exponents


def preference_counts(Y: Floats, weights: Floats) -> Floats:
    """Return (m, m): `[i, j]` is the weight of the rows with `i` strictly before `j`."""
    return count_preferences(Y[None], weights[None])[0]  # type: ignore[no-any-return]


def count_preferences(Y: Floats, weights: Floats) -> Floats:
    """`preference_counts` for a batch: (problems, rows, m) and (problems, rows)."""
    counts = np.zeros((len(Y), Y.shape[2], Y.shape[2]))
    _add_preferences(Y, weights, counts)
    return counts


@kernel
def _add_preferences(Y: ThreeD[Floats], weights: TwoD[Floats], counts: ThreeD[Floats]) -> None:
    n_problems, n_rows, m = Y.shape
    for p in range(n_problems):
        for r in range(n_rows):
            if m > 32 or r % 1024 == 1023:
                check_interrupt()
            weight = weights[p, r]
            for i in range(m):
                position = Y[p, r, i]
                for j in range(m):
                    counts[p, i, j] += weight if position < Y[p, r, j] else 0.0


def from_scores(scores: Any) -> Floats:
    """Return the positions of scores, for one row or many. The highest score is position 1.

    NaN stays unknown. Equal scores tie, as in 1, 2, 2, 4. The result is a NumPy array. If `scores`
    is a frame, `fit` and `evaluate` take the names of the labels from it.

    Examples:
        >>> import rankwise
        >>> rankwise.from_scores([0.2, 0.9, 0.2, 0.1]).tolist()
        [2.0, 1.0, 2.0, 4.0]
    """
    values = as_float_array(scores, "scores")
    if values.ndim not in (1, 2):
        raise InputError(
            f"`scores` has shape {values.shape}. Give a row for each ranking and a column for "
            "each label."
        )
    order = np.argsort(-values, axis=-1)
    ranked = np.take_along_axis(values, order, axis=-1)
    places = np.broadcast_to(np.arange(1.0, values.shape[-1] + 1), values.shape).copy()
    places[..., 1:][ranked[..., 1:] == ranked[..., :-1]] = 0
    positions = np.empty_like(values)
    np.put_along_axis(positions, order, np.maximum.accumulate(places, axis=-1), axis=-1)
    positions = np.where(np.isnan(values), np.nan, positions)
    names = label_names(scores) if values.ndim == 2 else None
    return positions.view(NamedPositions).named(tuple(names)) if names else positions


def positions_by(scores: Floats) -> Integers:
    """Positions from 1, highest score first. Of two equal labels, the earlier goes first."""
    return np.argsort(-scores, axis=1, kind="stable").argsort(axis=1).astype(np.int64) + 1


def from_orders(
    orders: Iterable[Any], labels: Iterable[Any], unlisted: Literal["unknown", "last"] = "unknown"
) -> Floats:
    """Return the rank matrix of `orders`, with a column for each of `labels`.

    An order lists labels, best first, and a set, list or tuple in it is a tie. It may also be text,
    as in "b>a=c" or "a > {b, c} > e". None and "" rank nothing. The labels that an order leaves out
    are unknown, or with `unlisted="last"` tie after those that it lists.

    Examples:
        >>> import rankwise
        >>> rankwise.from_orders(["b>a=c", ["c", "a"]], labels=["a", "b", "c"]).tolist()
        [[2.0, 1.0, 2.0], [2.0, nan, 1.0]]
    """
    if unlisted not in ("unknown", "last"):
        raise InputError(f"`unlisted={unlisted!r}` is not known. Choose 'unknown' or 'last'.")
    labels = _checked_labels(labels)
    rows = _read_orders(orders)
    check_array(
        f"{len(rows):,} rankings of {len(labels):,} labels",
        (len(rows), len(labels)),
        "Check that the rankings share their labels, or keep only those that matter.",
    )
    Y = np.full((len(rows), len(labels)), np.nan)
    for row, placed in enumerate(_placements(rows, labels)):
        if placed and unlisted == "last":
            Y[row] = len(placed) + 1
        Y[row, list(placed)] = list(placed.values())
    return Y


def order_cells(orders: Iterable[Any], labels: list[Any]) -> tuple[Integers, Integers, Floats]:
    """The row, the column and the position of each cell that `from_orders` would fill."""
    lengths: list[int] = []
    columns: list[int] = []
    positions: list[int] = []
    for placed in _placements(_read_orders(orders), labels):
        lengths.append(len(placed))
        columns += placed
        positions += placed.values()
    rows = np.repeat(np.arange(len(lengths)), lengths)
    return rows, np.array(columns, np.int64), np.array(positions, float)


def _placements(rows: list[list[list[Any]]], labels: list[Any]) -> Iterator[dict[int, int]]:
    """For each parsed order, the position of each label that it names, by the label's column."""
    columns = {str(label).strip(): j for j, label in enumerate(labels)}
    columns |= {label: j for j, label in enumerate(labels)}
    for row, groups in enumerate(rows):
        placed: dict[int, int] = {}
        for tied in groups:
            position = len(placed) + 1
            for label in tied:
                if label not in columns:
                    raise InputError(
                        f"Row {row + 1} names {label!r}, which is not among the labels "
                        f"{listed(labels)}. Add it to `labels`, or write the order as in 'b>a=c'."
                    )
                if columns[label] in placed:
                    raise InputError(f"Row {row + 1} repeats the label {label!r}. List it once.")
                placed[columns[label]] = position
        yield placed


def labels_in(orders: Iterable[Any]) -> list[Any]:
    """Return the labels that `orders` mention, sorted, with numbers before text."""
    found = {label for groups in _read_orders(orders) for tied in groups for label in tied}
    return sorted(found, key=lambda x: (0, x) if isinstance(x, Real) else (1, str(x)))


def to_orders(Y: Any, labels: Iterable[Any]) -> list[list[Any]]:
    """Return each row's known labels, best first. Tied labels form a tuple.

    Examples:
        >>> import rankwise
        >>> rankwise.to_orders([[2, 1, 2], [2, None, 1]], labels=["a", "b", "c"])
        [['b', ('a', 'c')], ['c', 'a']]
    """
    return [[t[0] if len(t) == 1 else t for t in groups] for groups in _to_tied_groups(Y, labels)]


def format_orders(Y: Any, labels: Iterable[Any]) -> list[str]:
    """Return each row as text, such as "b>a=c"."""
    return [
        ">".join("=".join(map(str, t)) for t in groups) for groups in _to_tied_groups(Y, labels)
    ]


def _to_tied_groups(Y: Any, labels: Iterable[Any]) -> list[list[tuple[Any, ...]]]:
    matrix, labels = as_rank_matrix(Y), _checked_labels(labels)
    if len(labels) != matrix.shape[1]:
        raise InputError(
            f"`Y` has {matrix.shape[1]} columns, but `labels` has {len(labels)}. "
            "Give one label for each column."
        )
    rows = []
    for row in matrix.tolist():
        known = sorted((j for j, x in enumerate(row) if x == x), key=row.__getitem__)
        rows.append([tuple(labels[j] for j in tie) for _, tie in groupby(known, row.__getitem__)])
    return rows


def _as_list(values: Any) -> list[Any]:
    """The items of an iterable, as Python objects where it is a NumPy or Arrow array."""
    if isinstance(values, np.ndarray):
        return list(values.tolist())
    return list(values.to_pylist() if hasattr(type(values), "to_pylist") else values)


def _checked_labels(labels: Iterable[Any]) -> list[Any]:
    if not isinstance(labels, Iterable) or isinstance(labels, set | frozenset):
        raise InputError("`labels` must be a list, which gives the order of the columns.")
    names = _as_list(labels)
    if repeated := [label for label, count in Counter(names).items() if count > 1]:
        raise InputError(f"`labels` repeats {listed(repeated)}. List each label once.")
    return names


def _read_orders(orders: Iterable[Any]) -> list[list[list[Any]]]:
    """Parse each order into groups of tied labels, best first."""
    if isinstance(orders, str) or not isinstance(orders, Iterable) or label_names(orders):
        raise InputError("`orders` must be a list or one column of orders, as in ['b>a', 'a>b'].")
    return [_read_order(order, row) for row, order in enumerate(_as_list(orders), start=1)]


def _read_order(order: Any, row: int) -> list[list[Any]]:
    if isinstance(order, str):
        return _read_text(order, row)
    if _is_missing(order):
        return []
    if isinstance(order, Iterable) and not isinstance(order, set | frozenset | Mapping):
        items = (item for item in _as_list(order) if not _is_missing(item))
        groups = [list(item) if isinstance(item, _TIES) else [item] for item in items]
        if all(isinstance(label, Hashable) for tied in groups for label in tied):
            return groups
    raise InputError(
        f"Row {row} is {order!r}, which is not an order. Give a list of labels, best first, "
        "or text such as 'b>a=c'."
    )


def _read_text(order: str, row: int) -> list[list[str]]:
    groups = []
    for part in map(str.strip, order.split(">") if order.strip() else []):
        if part.startswith("{") and part.endswith("}"):
            part = part[1:-1].replace(",", "=")
        groups.append([label.strip() for label in part.split("=")])
        if not all(groups[-1]) or "{" in part or "}" in part:
            raise InputError(
                f"Row {row} is {order!r}, which has an empty label or a stray brace. "
                "Write an order as in 'b>a=c' or 'b > {a, c}'."
            )
    return groups


class NamedPositions(np.ndarray[Any, np.dtype[np.float64]]):
    """What `from_scores` makes of a frame. Copies, pickles and subsets of its rows keep the names.

    Anything else that is made from it has no names, since its columns may be other labels.
    """

    label_names: tuple[str, ...] | None = None

    def named(self, names: tuple[str, ...] | None) -> Self:
        self.label_names = names
        return self

    def __getitem__(self, key: Any) -> Any:
        found = super().__getitem__(key)
        if not isinstance(found, NamedPositions):
            return found
        if found.ndim == 2 and _picks_rows(key):
            return found.named(self.label_names)
        return found.view(np.ndarray)

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        plain = array.view(np.ndarray)
        return plain[()] if return_scalar else array if array is self else plain

    def __reduce__(self) -> Any:
        return _rebuild, (np.asarray(self), self.label_names)

    def __reduce_ex__(self, protocol: Any) -> Any:
        return self.__reduce__()

    def copy(self, order: Any = "C") -> Self:
        return super().copy(order).named(self.label_names)

    def __copy__(self) -> Self:
        return self.copy()

    def __deepcopy__(self, memo: Any) -> Self:
        return self.copy()

    def __repr__(self) -> str:
        return repr(np.asarray(self))


def _picks_rows(key: Any) -> bool:
    rows, *rest = key if isinstance(key, tuple) and key else (key,)
    every = all(k is Ellipsis or (isinstance(k, slice) and k == slice(None)) for k in rest)
    return every and (isinstance(rows, slice) or np.ndim(rows) == 1)


def _rebuild(positions: Any, names: tuple[str, ...] | None) -> NamedPositions:
    return np.asarray(positions).view(NamedPositions).named(names)
