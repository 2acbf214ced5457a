"""The base of the estimators that wrap a ranker, and how to find the ranker inside one."""

from collections.abc import Callable
from typing import Any, ClassVar

from sklearn.base import MetaEstimatorMixin
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from rankwise.core.estimator import Estimator
from rankwise.rankers.arguments import ranking_tags
from rankwise.rankers.base import Ranker
from rankwise.rankings.scores import Best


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


def inner_ranker(model: Any) -> Any:
    """The ranker inside any pipelines and searches, fitted or not."""
    if isinstance(model, Pipeline):
        return inner_ranker(model[-1])
    if hasattr(model, "refit") and hasattr(model, "estimator"):
        return inner_ranker(getattr(model, "best_estimator_", model.estimator))
    return model


def best_of(model: Any) -> Best | None:
    """Which scores the model takes as best, or None if it learns from positions."""
    ranker = inner_ranker(model)
    if hasattr(ranker, "predict_scores"):
        return getattr(ranker, "best_", getattr(ranker, "best", None))
    return best_of(ranker.ranker) if hasattr(ranker, "ranker") else None


def skip_best_calibration(model: Any) -> None:
    """Make `fit` faster, for a private copy of a model whose `predict_best` will not be called."""
    if isinstance(ranker := inner_ranker(model), Ranker):
        ranker._calibrates_best = False
