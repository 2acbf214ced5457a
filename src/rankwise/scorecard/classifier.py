"""The scorecard as a scikit-learn classifier."""

from collections.abc import Sequence
from numbers import Integral
from types import NoneType
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.special import expit
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import check_is_fitted, column_or_1d
from threadpoolctl import threadpool_limits

from rankwise.core.arrays import Floats, Integers
from rankwise.core.errors import InputError
from rankwise.core.estimator import Estimator, all_or_nothing
from rankwise.core.forks import check_polars_works
from rankwise.core.names import column_names, possible_names
from rankwise.core.notes import warn_of
from rankwise.core.options import as_names
from rankwise.core.shapes import check_shape
from rankwise.core.state import State
from rankwise.core.wording import counted, listed, value_text
from rankwise.features.conversion import (
    Features,
    as_frame,
    is_frame,
    read_features,
    read_new_features,
)
from rankwise.rankings.matrix import as_weights
from rankwise.reading.layout.names import find_column
from rankwise.reading.new_rows import with_types
from rankwise.reading.readings import (
    ColumnReading,
    Readings,
    readings_from_state,
    readings_of,
    readings_to_state,
)
from rankwise.reading.table import Table
from rankwise.rules.conditions.base import readings_for_rules
from rankwise.scorecard.card import LOG_ODDS_PER_POINT, Card, make_card
from rankwise.scorecard.selection import Examples, select_rules


class ScorecardClassifier(ClassifierMixin, Estimator):  # type: ignore[misc]
    """A two-class classifier that adds up points from readable rules. Print it to see the rules.

    Each rule has one to three conditions, and every 10 points double the odds of `classes_[1]`.
    Fitting draws no random numbers.

    Parameters
    ----------
    max_rules : int, default=20
        The most rules to keep. Fewer are kept if more would add too little.
    categorical : sequence of str, default=()
        Numeric columns to treat as categories, as a list or as text with commas. The columns of
        an array are named x0, x1, ...

    Attributes
    ----------
    classes_ : array
        The two classes. Points count towards the second.
    rules_ : list of dict
        Each rule's text, `conditions` and `points`, highest points first.
    intercept_, slope_ : float
        `decision_function` is `intercept_ + slope_ * predict_points`.

    Examples
    --------
    >>> import polars as pl, rankwise
    >>> X = pl.DataFrame({"plan": ["monthly", "yearly"] * 50})
    >>> model = rankwise.ScorecardClassifier().fit(X, ["left", "stayed"] * 50)
    >>> [rule["rule"] for rule in model.rules_]
    ['plan = monthly']
    >>> model.predict(pl.DataFrame({"plan": ["yearly"]})).tolist()
    ['stayed']
    """

    classes_: NDArray[Any]
    _scorecard: Card
    _columns: list[str]
    _is_named: bool
    _readings: Readings  # Of the columns that the rules name.

    _parameter_shapes: ClassVar = {"categorical": (NoneType, str, list, tuple)}

    def __init__(self, max_rules: int = 20, *, categorical: Sequence[str] = ()) -> None:
        self.max_rules = max_rules
        self.categorical = categorical

    @all_or_nothing
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from a frame, an array or a sparse matrix, which may hold text and missing values.

        A row of weight 2 counts as that row given twice. If fitting fails, the model is unchanged.
        """
        check_polars_works()
        if not isinstance(self.max_rules, Integral) or self.max_rules < 1:
            raise InputError(f"`max_rules={self.max_rules!r}` must be a whole number, 1 or more.")
        frame = _nonempty_frame(read_features(X, text=possible_names(self.categorical)))
        labels = _read_labels(y)
        if len(frame) != len(labels):
            raise InputError(
                f"X has {counted(len(frame), 'row')} and y has {len(labels):,}. Give one class "
                "for each row."
            )
        weights = as_weights(sample_weight, len(frame))
        used = weights > 0
        classes = _two_classes(labels[used])
        names = frame.columns
        asked = column_names(self.categorical, names)
        codes = {find_column(name, names, option="categorical") for name in asked}
        rows = Examples.of(frame.filter(used), labels[used] == classes[1], weights[used], codes)
        with threadpool_limits(1):  # More threads would change the order of the sums.
            card = make_card(rows, select_rules(rows, int(self.max_rules)))
        self._scorecard, self.classes_, self._columns, self._is_named = (
            card,
            classes,
            names,
            is_frame(X),
        )
        conditions = [condition for line in card.lines for condition in line.conditions]
        self._readings = readings_for_rules(frame, conditions, readings_of(frame))
        return self

    def predict_points(self, X: Any) -> Integers:
        """Each row's total points. A frame needs only the columns that the rules name."""
        check_polars_works()
        check_is_fitted(self)
        unused = dict.fromkeys(self._columns, ColumnReading("text"))
        frame = _nonempty_frame(read_new_features(X, {**unused, **self._readings}))
        if not (self._is_named and is_frame(X)):
            frame = self._by_position(frame)
        table = with_types(Table(frame), self._readings)
        warn_of(table.notes)
        return self._scorecard.totals(table.frame)

    def _by_position(self, frame: pl.DataFrame) -> pl.DataFrame:
        if frame.width != len(self._columns):
            raise InputError(
                f"X has {frame.width} features, but {type(self).__name__} is expecting "
                f"{len(self._columns)} features as input. Give the columns of the training rows."
            )
        return pl.DataFrame(dict(zip(self._columns, frame, strict=True)))

    def decision_function(self, X: Any) -> Floats:
        """The log-odds of `classes_[1]`."""
        points = self.predict_points(X)
        return self.intercept_ + self.slope_ * points.astype(np.float64)

    def predict_proba(self, X: Any) -> Floats:
        """(n, 2): the probability of each class."""
        log_odds = self.decision_function(X)
        return np.column_stack([expit(-log_odds), expit(log_odds)])

    def predict(self, X: Any) -> NDArray[Any]:
        """The more likely class of each row."""
        positive = self.decision_function(X) > 0
        return self.classes_[positive.astype(np.intp)]

    @property
    def rules_(self) -> list[dict[str, Any]]:
        check_is_fitted(self)
        return [
            {
                "rule": str(line),
                "conditions": [condition.to_dict() for condition in line.conditions],
                "points": line.points,
            }
            for line in self._scorecard.lines
        ]

    @property
    def intercept_(self) -> float:
        return self._scorecard.intercept

    @property
    def slope_(self) -> float:
        check_is_fitted(self)
        return LOG_ODDS_PER_POINT

    @property
    def n_features_in_(self) -> int:
        return len(self._columns)

    @property
    def feature_names_in_(self) -> NDArray[np.object_]:
        if not self._is_named:
            raise AttributeError("feature_names_in_ is set only by fitting on a frame.")
        return np.array(self._columns, dtype=object)

    def __str__(self) -> str:
        return (
            self._scorecard.describe(value_text(self.classes_[1]))
            if hasattr(self, "_scorecard")
            else repr(self)
        )

    def _saved_parameter(self, name: str, value: Any) -> Any:
        """Names in a set, an array or a series are saved as a tuple, which is plain data."""
        if name == "categorical" and not isinstance(value, NoneType | str | list | tuple):
            return tuple(sorted(value) if isinstance(value, set | frozenset) else as_names(value))
        return super()._saved_parameter(name, value)

    def _fitted_state(self) -> State:
        return {
            "classes": self.classes_.tolist(),
            "columns": self._columns,
            "named": self._is_named,
            "readings": readings_to_state(self._readings),
            **self._scorecard.to_state(),
        }

    def _restore(self, fitted: State) -> None:
        check_shape(fitted, {"columns": [str]})
        card, columns = Card.from_state(fitted), fitted["columns"]
        classes = np.array(fitted["classes"])
        if len(set(columns)) != len(columns) or not card.columns <= set(columns):
            raise ValueError("its columns are not valid")
        if classes.shape != (2,):
            raise ValueError("its classes are not valid")
        self._scorecard, self.classes_ = card, classes
        self._columns, self._is_named = columns, bool(fitted["named"])
        self._readings = readings_from_state(fitted["readings"])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.sparse = True
        return tags


def _nonempty_frame(table: Features) -> pl.DataFrame:
    for size, what in zip(table.shape, ("sample", "feature"), strict=True):
        if size == 0:
            raise InputError(
                f"X has 0 {what}(s) (shape={table.shape}) while a minimum of 1 is required."
            )
    return as_frame(table)


def _read_labels(y: Any) -> NDArray[Any]:
    if y is None:
        raise InputError("A scorecard requires y to be passed, but the target y is None.")
    try:
        labels: NDArray[Any] = column_or_1d(y, warn=True)
        if labels.dtype.kind == "f" and not np.isfinite(labels).all():
            raise ValueError("it holds NaN or infinity")
        kind = type_of_target(labels, input_name="y", raise_unknown=True)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"y must hold one class for each row, with none missing: {error}"
        ) from error
    if kind == "continuous":
        raise InputError("y is continuous, but a scorecard needs two classes. Give y > threshold.")
    return labels


def _two_classes(labels: NDArray[Any]) -> NDArray[Any]:
    classes = np.unique(labels)
    if len(classes) == 1:
        raise InputError(f"y has only one class, {listed(classes.tolist())}. Give rows of both.")
    if len(classes) > 2:
        raise InputError(
            f"Only binary classification is supported, but y has {len(classes):,} classes: "
            f"{listed(classes.tolist())}. Give one against the rest, as in y == value."
        )
    return classes
