"""The base of the estimators that wrap a ranker."""

from collections.abc import Callable
from typing import Any, ClassVar

from sklearn.base import MetaEstimatorMixin
from sklearn.utils.validation import check_is_fitted

from rankwise.core.estimator import Estimator
from rankwise.rankers.inputs import ranking_tags


class Wrapper(MetaEstimatorMixin, Estimator):  # type: ignore[misc]
    """An estimator that fits a copy of its `ranker` as `ranker_`, and passes X on unchanged."""

    ranker_: Any

    __metadata_request__fit: ClassVar = {"groups": True}

    @property
    def n_features_in_(self) -> int:
        """The number of columns of X."""
        return int(self.ranker_.n_features_in_)

    @property
    def feature_names_in_(self) -> Any:
        """The columns of X, if it was a frame."""
        return self.ranker_.feature_names_in_

    def _fitted(self) -> Any:
        check_is_fitted(self, "ranker_")
        return self.ranker_

    def __sklearn_tags__(self) -> Any:
        return ranking_tags(super().__sklearn_tags__())


def ranker_has(method: str) -> Callable[[Any], bool]:
    """For `available_if`: whether a wrapper's ranker offers `method`."""
    return lambda wrapper: hasattr(getattr(wrapper, "ranker_", wrapper.ranker), method)
