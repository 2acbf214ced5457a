"""Whatever is given as X becomes a matrix of floats, or else a polars frame."""

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from numbers import Real
from typing import Any, TypeAlias

import narwhals as nw
import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import sparse

from rankwise.core.arrays import Floats
from rankwise.core.errors import InputError
from rankwise.core.forks import check_polars_works
from rankwise.core.notes import warn_of
from rankwise.features.one_row import is_gap
from rankwise.reading.file_options import EVERY_COLUMN
from rankwise.reading.formats.frames import read_frame
from rankwise.reading.formats.pandas_frames import with_comma, with_stored_commas
from rankwise.reading.layout.names import matches
from rankwise.reading.readings import Readings, readings_of, with_readings

Features: TypeAlias = Floats | pl.DataFrame

MAX_SPARSE_CELLS = 1 << 27  # As floats that is 1 GiB, and a fit holds several copies.


def is_frame(X: Any) -> bool:
    """Whether the columns of X have names."""
    if isinstance(X, np.ndarray) or sparse.issparse(X):
        return False
    return nw.dependencies.is_pandas_dataframe(X) or isinstance(
        nw.from_native(X, pass_through=True), nw.DataFrame | nw.LazyFrame
    )


def array_names(n_columns: int) -> list[str]:
    """What the columns of an array are called."""
    return [f"x{j}" for j in range(n_columns)]


def as_frame(table: Features) -> pl.DataFrame:
    if isinstance(table, pl.DataFrame):
        return table
    return pl.DataFrame(dict(zip(array_names(table.shape[1]), table.T, strict=True)))


def declared_categories(X: Any) -> set[str]:
    """The columns of X whose type says that they hold categories."""
    if nw.dependencies.is_pandas_dataframe(X):
        return {str(name).strip() for name, dtype in X.dtypes.items() if dtype.name == "category"}
    schema = nw.from_native(X).collect_schema() if is_frame(X) else {}
    return {name.strip() for name, dtype in schema.items() if dtype in (nw.Categorical, nw.Enum)}


def read_features(X: Any, *, text: Collection[str] = ()) -> Features:
    """X as floats if it is an array of numbers, else as a frame. `text` columns are not parsed.

    The frame carries the readings of its columns: those decided here, and those that X carried.
    """
    if nw.dependencies.is_pandas_dataframe(X):
        X = X.reset_index(drop=True)  # An index is not a feature, even if it has a name.
    if not is_frame(X):
        array = _as_array(X)
        if array.dtype.kind in "biuf":
            return np.ascontiguousarray(array, dtype=np.float64)
        check_polars_works()
        X = pl.DataFrame(
            dict(zip(array_names(array.shape[1]), map(_as_series, array.T), strict=True))
        )
    else:
        check_polars_works()
    known = readings_of(X)
    table = read_frame(X, [*text, *(name for name, one in known.items() if one.kind == "text")])
    warn_of(note for note in table.notes if note.code == "frame-collected")
    return with_readings(table.frame, {**table._readings, **known})


def read_new_features(X: Any, readings: Readings) -> Features:
    """As `read_features`, but text stays text. `readings` has the training columns, in order."""
    commas = [reading.decimal == "," for reading in readings.values()]
    if is_frame(X):
        check_polars_works()
        X = with_stored_commas(X, readings)
    elif any(commas) and (X := _as_array(X)).dtype == object and X.shape[1] == len(commas):
        X = X.copy()
        with np.errstate(invalid="ignore"):  # Comparing a NaN sets that flag.
            X[:, commas] = np.frompyfunc(with_comma, 1, 1)(X[:, commas])
    return read_features(X, text=[EVERY_COLUMN])


def from_records(
    X: Any, readings: Readings, writers: Mapping[str, Callable[[Any], str]], *, named: bool
) -> Any:
    """A dict, a list of dicts or a pandas Series as a frame. Any other X is returned as it is.

    `readings` has the training columns, whose names were the user's own if they are `named`.
    A column of tags has one of the `writers`, which turns a list into a cell. If text is the only
    column, one text is a row, and a Series of texts is many.
    """
    only = next(iter(writers)) if len(writers) == len(readings) == 1 else None
    if only and isinstance(X, str):
        X = [X]
    if only and isinstance(X, list) and X and not any(map(_holds_cells, X)):
        return np.fromiter(X, dtype=object)[:, None]
    if nw.dependencies.is_pandas_series(X):
        if only and only not in X.index:
            return X.to_numpy(object)[:, None]
        if not named:
            return X.to_numpy()[None]
        if X.index.has_duplicates:
            raise InputError("The row has two values with the same name. Keep one of them.")
        X = dict(X.items())
    if isinstance(X, Mapping) and not sparse.issparse(X):  # SciPy's DOK format is a dict.
        columns = _columns_of_dict(X)
    elif isinstance(X, list | tuple) and X and all(isinstance(row, Mapping) for row in X):
        keys = dict.fromkeys(key for row in X for key in row)
        columns = {str(key): [row.get(key) for row in X] for key in keys}
    else:
        return X
    check_polars_works()
    if not named:  # The order of a dict's keys is too easy to get wrong.
        if set(columns) != set(readings):
            raise InputError(
                "The model was fitted on an array, so it cannot match a dict by name. Give each "
                "row as a list of values, or fit on a frame."
            )
        columns = {name: columns[name] for name in readings}
    spare = [name for name in columns if name not in readings]
    for name, reading in readings.items():
        for found in [name] if name in columns else matches(name, spare):
            if write := writers.get(name):
                columns[found] = [write(c) if _holds_cells(c) else c for c in columns[found]]
            columns[found] = _as_cells(found, columns[found], reading.decimal == ",")
    return pl.DataFrame({name: _as_column(cells) for name, cells in columns.items()})


def _columns_of_dict(X: Mapping[Any, Any]) -> dict[str, list[Any]]:
    """A dict holds one row, unless it has a list of cells for every column."""
    if not X:
        raise InputError("The row is an empty dict. Give a value, or None, for each column.")
    if not all(map(_holds_cells, X.values())):
        return {str(key): [cell] for key, cell in X.items()}
    if len({len(cells) for cells in X.values()}) > 1:
        raise InputError("The columns of X differ in length. Write None or NaN in a gap.")
    return {str(key): list(cells) for key, cells in X.items()}


def _holds_cells(value: Any) -> bool:
    return isinstance(value, Collection) and not isinstance(value, str | bytes)


def _as_cells(name: str, cells: list[Any], has_commas: bool) -> list[Any]:
    """Numbers among text become text, so they must be written with the column's decimal mark."""
    if any(map(_holds_cells, cells)):
        raise InputError(f"Column {name!r} holds several values in one row. Give one value.")
    if has_commas and any(isinstance(cell, str) for cell in cells):
        return [with_comma(float(c) if isinstance(c, np.floating | Decimal) else c) for c in cells]
    return cells


def _as_column(cells: Sequence[Any]) -> pl.Series:
    """Whole numbers and booleans keep their type, so that they match categories exactly."""
    plain = [None if is_gap(cell) else _as_python(cell) for cell in cells]
    kinds = {type(cell) for cell in plain if cell is not None}
    if kinds == {bool} or (kinds == {int} and all(abs(cell or 0) < 2**63 for cell in plain)):
        return pl.Series(plain)
    return _as_series(np.fromiter(plain, dtype=object, count=len(plain)))


def _as_python(cell: Any) -> Any:
    if isinstance(cell, np.datetime64):
        return cell.astype("M8[us]").item()
    if isinstance(cell, Decimal):
        return float(cell)
    return cell.item() if isinstance(cell, np.generic) else cell


def _dense(X: Any) -> NDArray[Any]:
    """The rankers centre their features, which fills in the zeros, so they need every cell."""
    if X.ndim == 2 and int(X.shape[0]) * int(X.shape[1]) > MAX_SPARSE_CELLS:
        raise InputError(
            f"X is a sparse matrix of {X.shape[0]:,} rows by {X.shape[1]:,} columns. Its zeros are "
            f"filled in, and the limit for that is {MAX_SPARSE_CELLS:,} cells. Give fewer columns, "
            "as with TruncatedSVD or a vectoriser's max_features, or predict fewer rows at a time."
        )
    return np.asarray(X.toarray())


def _is_list_of_texts(X: Any) -> bool:
    if not isinstance(X, list | tuple | pl.Series) and getattr(X, "ndim", None) != 1:
        return False
    kinds = (isinstance(cell, str) for cell in X if not is_gap(cell))
    return next(kinds, False) and all(kinds)


def _as_array(X: Any) -> NDArray[Any]:
    if sparse.issparse(X):
        X = _dense(X)
    elif _is_list_of_texts(X):
        return np.fromiter(X, dtype=object)[:, None]
    try:
        array = np.asarray(X)
    except ValueError as error:
        raise InputError("The rows of X differ in length. Write None or NaN in a gap.") from error
    if array.ndim != 2:
        raise InputError(
            f"X must be a frame or a 2-D array, but its shape is {array.shape}. Reshape your data "
            "with X.reshape(1, -1) if it is one row, or X.reshape(-1, 1) if it is one feature."
        )
    if array.dtype.kind == "c":
        raise InputError(
            "Complex data not supported. Give the real and imaginary parts as two columns."
        )
    if array.dtype.kind in "SUT":  # NumPy turns the numbers of a mixed list into text.
        return np.asarray(X, dtype=object)
    return np.ma.filled(X.astype(float), np.nan) if np.ma.isMaskedArray(X) else array


def _as_series(values: NDArray[Any]) -> pl.Series:
    if values.dtype.kind in "mM":
        return pl.Series(values.astype(f"{values.dtype.kind}8[us]"))
    cells = [None if is_gap(cell) else cell for cell in values]
    kinds = {type(cell) for cell in cells if cell is not None}
    if all(issubclass(kind, Real | np.bool_) for kind in kinds):
        with suppress(OverflowError):  # No float holds the number, so it is read as text.
            return pl.Series(np.array(cells, dtype=np.float64))
    elif len(kinds) == 1 and (column := pl.Series(cells, strict=False)).dtype.is_temporal():
        return column
    return pl.Series([None if cell is None else str(cell) for cell in cells], dtype=pl.String)
