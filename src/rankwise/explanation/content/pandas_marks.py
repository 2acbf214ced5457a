"""What `apply` returns for a pandas frame. Import this only when pandas is in use."""

from typing import Any

import pandas as pd
import polars as pl


class Marks(pd.DataFrame):  # type: ignore[misc]
    """A pandas frame that also answers to the polars methods that pandas lacks.

    rankwise 0.1.0 returned a polars frame, so programs call `to_pandas`, `rows` and the like.
    """

    @classmethod
    def of(cls, marks: pl.DataFrame, index: Any) -> "Marks":
        return cls({column.name: column.to_numpy(writable=True) for column in marks}, index=index)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name in self.columns or not hasattr(pl.DataFrame, name):
            return super().__getattr__(name)
        return getattr(self._as_polars(), name)

    def __getitem__(self, key: Any) -> Any:
        is_polars = isinstance(key, int | tuple) and not isinstance(self.columns, pd.MultiIndex)
        if is_polars and all(isinstance(name, str) for name in self.columns):
            return self._as_polars()[key]  # Such as marks[:, 0], which pandas would refuse.
        return super().__getitem__(key)

    def equals(self, other: Any) -> Any:
        is_polars = isinstance(other, pl.DataFrame)
        return self._as_polars().equals(other) if is_polars else super().equals(other)

    def filter(self, *args: Any, **options: Any) -> Any:
        is_polars = any(isinstance(arg, pl.Expr) for arg in args)
        frame: Any = self._as_polars() if is_polars else super()
        return frame.filter(*args, **options)

    def to_dict(self, *args: Any, **options: Any) -> Any:
        frame: Any = self._as_polars() if "as_series" in options else super()
        return frame.to_dict(*args, **options)

    def _as_polars(self) -> pl.DataFrame:
        return pl.DataFrame({name: column.to_numpy() for name, column in self.items()})
