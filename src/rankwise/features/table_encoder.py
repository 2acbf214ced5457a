"""The encoder as a scikit-learn transformer, for the first step of a trained model's pipeline."""

from collections.abc import Collection
from typing import Any, Self

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.preprocessing import StandardScaler

from rankwise.core.arrays import Floats
from rankwise.core.estimator import all_or_nothing
from rankwise.features.conversion import read_features
from rankwise.features.encoder import Encoder
from rankwise.reading.file_options import EVERY_COLUMN
from rankwise.reading.readings import readings_of, with_readings


class TableEncoder(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """A frame as a matrix: standardised numbers, and a 0/1 feature for each category and gap.

    Columns are matched by name, and others are ignored. The 0/1 features are not scaled. That
    keeps the matrix sparse, and keeps a rare category from outweighing the rest.
    """

    def __init__(self, categorical: Collection[str] = ()) -> None:
        self.categorical = categorical

    def fit(self, X: Any, y: Any = None) -> Self:
        self.fit_transform(X)
        return self

    @all_or_nothing
    def fit_transform(self, X: Any, y: Any = None) -> Floats:
        read = read_features(X, text=[EVERY_COLUMN])
        table = pl.DataFrame(read)
        codes = [name for name in self.categorical if table[name].dtype.is_numeric()]
        table = table.with_columns(_codes_as_text(table[name]) for name in codes)
        table = with_readings(table, readings_of(read))
        self.encoder_ = Encoder.learn(table, np.ones(len(table)), named=True)
        self.feature_names_in_ = np.array(table.columns, dtype=object)
        self.n_features_in_ = table.width
        matrix = self.encoder_.encode(table)
        numeric = ((matrix != 0) & (matrix != 1)).any(axis=0)
        scaler = StandardScaler().fit(matrix[:, numeric]) if numeric.any() else None
        self.numeric_, self.scaler_ = numeric, scaler
        return self._scaled(matrix)

    def transform(self, X: Any) -> Floats:
        return self._scaled(np.array(self.encoder_.transform(X)))

    def _scaled(self, matrix: Floats) -> Floats:
        if self.scaler_ is not None:
            matrix[:, self.numeric_] = self.scaler_.transform(matrix[:, self.numeric_])
        return matrix


def _codes_as_text(codes: pl.Series) -> pl.Series:
    """Write numbers as text that reads back as the same 64-bit float, so that new rows match."""
    return (codes.cast(pl.Float64).fill_nan(None) if codes.dtype.is_float() else codes).cast(
        pl.String
    )
