"""What all our scikit-learn estimators share: a fit that is all or nothing, and their state."""

from collections.abc import Callable
from functools import cached_property, wraps
from typing import Any, ClassVar, Self, TypeVar, cast

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.utils.validation import check_is_fitted

from rankwise.core.errors import InputError
from rankwise.core.notes import Note
from rankwise.core.shapes import check_shape
from rankwise.core.state import SAVE_ELSEWHERE, Layout, State, parts_to_state, restore

Method = TypeVar("Method", bound=Callable[..., Any])


def all_or_nothing(fit: Method) -> Method:
    """Decorate `fit`, so that it starts with nothing from an earlier fit.

    If it fails or is interrupted, the estimator gets back the attributes that it had before.
    """

    @wraps(fit)
    def guarded(self: Any, *args: Any, **kwargs: Any) -> Any:
        before = self.__dict__
        try:
            self.__dict__ = {
                name: value
                for name, value in before.items()
                if not _is_fitted_name(name)
                and not isinstance(getattr(type(self), name, None), cached_property)
            }
            return fit(self, *args, **kwargs)
        except BaseException:
            self.__dict__ = before
            raise

    return cast(Method, guarded)


class Estimator(BaseEstimator):  # type: ignore[misc]
    """An estimator whose state is its parameters and its fitted attributes, which end in `_`.

    A subclass decorates `fit` with `all_or_nothing`, and declares its fitted attributes in
    `_layout` (see `core/state.py`). If that cannot say it all, it extends `_fitted_state` and
    `_restore`. `_parameter_shapes` names the parameters that a prediction would use unchecked.
    """

    _layout: ClassVar[Layout] = {}
    _parameter_shapes: ClassVar[dict[str, Any]] = {}
    _holds_training_rows: ClassVar[bool] = False

    def _notes_on_saving(self) -> list[Note]:
        """A warning if this model, or one inside it, predicts from the training rows themselves."""
        if self._holds_training_rows and self.__sklearn_is_fitted__():
            text = (
                f"The file holds every training row, because a {type(self).__name__} predicts "
                "from them. Share it only with those who may see the data, or fit another ranker."
            )
            return [Note(text, "training-rows-saved", severity="warning")]
        inner = (value for value in vars(self).values() if isinstance(value, Estimator))
        return [note for model in inner for note in model._notes_on_saving()][:1]

    def __sklearn_is_fitted__(self) -> bool:
        return any(map(_is_fitted_name, vars(self)))

    def _require_fitted(self, attribute: str) -> None:
        """Raise scikit-learn's `NotFittedError` unless `fit` has set the attribute.

        Its own check is slow beside the prediction of one row, so it only words the error.
        """
        if attribute not in vars(self):
            check_is_fitted(self, attribute)

    def _fitted_state(self) -> State:
        """The fitted attributes, as a state."""
        names = sorted(filter(_is_fitted_name, vars(self)))
        return parts_to_state({name: vars(self)[name] for name in names})

    def _restore(self, fitted: State) -> None:
        """Check what `_fitted_state` gave, and set the attributes. A fault is a ValueError."""
        self._set_fitted(restore(fitted, self._layout, {}))

    def _set_fitted(self, attributes: State) -> None:
        if not all(map(_is_fitted_name, attributes)):
            raise ValueError("the name of an attribute is not valid")
        self.__dict__.update(attributes)

    def _to_state(self) -> State:
        """`fitted` is None before `fit`, as it is for an estimator that is another's parameter."""
        parameters = self.get_params(deep=False)
        return {
            "parameters": {
                name: self._saved_parameter(name, parameters[name]) for name in parameters
            },
            "fitted": self._fitted_state() if self.__sklearn_is_fitted__() else None,
        }

    @classmethod
    def _from_state(cls, state: State) -> Self:
        check_shape(state["parameters"], cls._parameter_shapes)
        estimator = cls(**state["parameters"])
        if state["fitted"] is not None:
            estimator._restore(state["fitted"])
        return estimator

    def _saved_parameter(self, name: str, value: Any) -> Any:
        if isinstance(value, Estimator):
            return clone(value)
        if callable(value) or hasattr(value, "fit") or isinstance(value, np.random.RandomState):
            raise InputError(
                f"This {type(self).__name__} cannot be saved, as its `{name}` is an object of your "
                f"own, and a saved model holds only plain data. {SAVE_ELSEWHERE}"
            )
        return value


def _is_fitted_name(name: str) -> bool:
    return name.endswith("_") and not name.startswith("_")
