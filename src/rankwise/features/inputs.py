"""Whatever is given as X becomes a matrix of floats, or else a polars frame."""

from collections.abc import Collection
from numbers import Real
from typing import Any, TypeAlias

import narwhals as nw
import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import sparse

from rankwise.core.arrays import Floats
from rankwise.core.errors import InputError
from rankwise.reading.formats.frames import read_frame

Features: TypeAlias = Floats | pl.DataFrame


def is_frame(X: Any) -> bool:
    """Whether the columns of X have names."""
    if isinstance(X, np.ndarray):
        return False
    return nw.dependencies.is_pandas_dataframe(X) or isinstance(
        nw.from_native(X, pass_through=True), nw.DataFrame | nw.LazyFrame
    )


def array_names(n_columns: int) -> list[str]:
    """What the columns of an array are called."""
    return [f"x{j}" for j in range(n_columns)]


def read_features(X: Any, *, text: Collection[str] = ()) -> Features:
    """X as floats if it is an array of numbers, else as a frame. `text` columns are not parsed."""
    if nw.dependencies.is_pandas_dataframe(X):
        X = X.reset_index(drop=True)  # An index is not a feature, even if it has a name.
    if is_frame(X):
        return read_frame(X, list(text)).frame
    array = _as_array(X)
    if array.dtype.kind in "biuf":
        return np.ascontiguousarray(array, dtype=np.float64)
    columns = zip(array_names(array.shape[1]), map(_as_series, array.T), strict=True)
    return read_frame(pl.DataFrame(dict(columns)), list(text)).frame


def _as_array(X: Any) -> NDArray[Any]:
    if sparse.issparse(X):
        raise InputError("X is a sparse matrix, which is not supported. Give X.toarray().")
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
    cells = [None if _is_gap(cell) else cell for cell in values]
    kinds = {type(cell) for cell in cells if cell is not None}
    if all(issubclass(kind, Real | np.bool_) for kind in kinds):
        return pl.Series(np.array(cells, dtype=np.float64))
    if len(kinds) == 1 and (column := pl.Series(cells, strict=False)).dtype.is_temporal():
        return column
    return pl.Series([None if cell is None else str(cell) for cell in cells], dtype=pl.String)


def _is_gap(cell: Any) -> bool:
    """None, NaN, or one of pandas' two markers."""
    if isinstance(cell, float | np.floating):
        return bool(np.isnan(cell))
    return cell is None or type(cell).__name__ in ("NAType", "NaTType")
