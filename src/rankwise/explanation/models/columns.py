"""Give a user's model its columns with the names, and the kind of gaps, that it was fitted on."""

from collections.abc import Callable, Iterator
from importlib.util import find_spec
from typing import Any

import narwhals as nw
import numpy as np
import polars as pl
from sklearn.base import BaseEstimator

from rankwise.core.errors import InputError
from rankwise.core.wording import listed
from rankwise.reading.layout.names import matches


def fitted_names(model: Any, frame: pl.DataFrame) -> list[str] | None:
    """The columns on which the model was fitted. None if that was an array, or is not known."""
    if hasattr(model, "feature_names_in_"):
        names = list(map(str, model.feature_names_in_))
    elif callable(getattr(model, "feature_name", None)):  # A Booster of LightGBM.
        names = list(model.feature_name())
    else:
        return None
    are_made_up = names == [f"Column_{k}" for k in range(len(names))]  # By LightGBM, for an array.
    return None if are_made_up and not _found(names[0], frame.columns) else names


def columns_for(frame: pl.DataFrame, original: Any, names: list[str]) -> Any:
    """The columns under these names, from the user's own frame if it is of pandas or polars."""
    is_pandas = nw.dependencies.is_pandas_dataframe(original)
    if is_pandas or isinstance(original, pl.DataFrame):
        labels = list(map(str, original.columns))
        own = [_found(name, labels) for name in names]
        if all(len(some) == 1 for some in own):
            places = [labels.index(some[0]) for some in own]
            if not is_pandas:
                return pl.DataFrame(dict(zip(names, map(original.to_series, places), strict=True)))
            return original.iloc[:, places].set_axis(names, axis=1)
    found = {name: _found(name, frame.columns) for name in names}
    if missing := [name for name in names if len(found[name]) != 1]:
        raise InputError(
            f"The table lacks {listed(missing)}, on which the model was fitted. Its columns are "
            f"{listed(frame.columns, most=20)}. Add them, or give the model's scores as `score`."
        )
    return pl.DataFrame({name: frame[found[name][0]] for name in names})


def forms_for(model: Any, X: pl.DataFrame) -> list[Callable[[], Any]]:
    """Ways to make the frame that the model takes, the likeliest first.

    A gap in text is None in polars and NaN in pandas, and scikit-learn tells the two apart.
    """
    if not find_spec("pandas"):
        return [X.clone]
    forms = [X.clone, lambda: _as_pandas(X, _wants_categories(model))]
    has_gaps = any(column.has_nulls() and not column.dtype.is_numeric() for column in X)
    wants_pandas = _wants_categories(model) or (has_gaps and not _knows_none(model))
    return forms[::-1] if wants_pandas else forms


def _found(name: str, columns: list[str]) -> list[str]:
    """LightGBM keeps a name with an underscore for each space."""
    return matches(name, columns) or [
        column for column in columns if column.replace(" ", "_").strip("_") == name.strip("_")
    ]


def _as_pandas(X: pl.DataFrame, as_categories: bool) -> Any:
    """With NaN for each gap, as `pandas.read_csv` gives it."""
    import pandas as pd

    columns = {}
    for column in X:
        values = column.to_numpy()
        if values.dtype == object:
            values = np.where(column.is_null().to_numpy(), np.nan, values)
        is_category = as_categories and values.dtype == object
        columns[column.name] = pd.Categorical(values) if is_category else values
    return pd.DataFrame(columns)


def _wants_categories(model: Any) -> bool:
    """Whether it is a LightGBM model that was fitted on categories of pandas."""
    return bool(getattr(getattr(model, "booster_", model), "pandas_categorical", None))


def _knows_none(model: Any) -> bool:
    """Whether some step takes None for a gap, or met it as a category when it was fitted."""
    return any(
        getattr(step, "missing_values", np.nan) is None
        or any(value is None for known in vars(step).get("categories_", ()) for value in known)
        for step in _steps(model)
    )


def _steps(part: Any) -> Iterator[BaseEstimator]:
    """Every estimator inside a model, at any depth."""
    if isinstance(part, BaseEstimator):
        yield part
        part = list(vars(part).values())
    if isinstance(part, list | tuple):
        for inner in part:
            yield from _steps(inner)
