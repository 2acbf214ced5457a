"""A scikit-learn classifier as the model of one pair of labels, for `PairwiseRanker`."""

from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.dummy import DummyClassifier
from sklearn.utils.validation import has_fit_parameter

from rankwise.core.arrays import Floats
from rankwise.core.errors import InputError
from rankwise.core.estimator import Estimator
from rankwise.core.odds import logit
from rankwise.core.shapes import fits, share
from rankwise.core.state import is_fitted

_EPSILON = 1e-12  # Probabilities stay this far from 0 and 1, so that their odds are finite.


def classifier_to_state(classifier: Any) -> Any:
    """A pair that always had the same order is stored as its two probabilities."""
    return classifier.class_prior_.tolist() if type(classifier) is DummyClassifier else classifier


def restore_classifier(saved: Any, n_features: int) -> Any:
    """One of `estimators_`, from what `classifier_to_state` gave for it."""
    if fits(saved, [share]) and len(saved) == 2:
        constant = DummyClassifier().fit(np.zeros((2, n_features)), [0, 1])
        constant.class_prior_ = np.array(saved, dtype=np.float64)
        return constant
    valid = isinstance(saved, Estimator) and is_classifier(saved) and is_fitted(saved)
    if not valid or saved.__sklearn_tags__().target_tags.multi_output:
        raise ValueError("the model of a pair is not a fitted binary classifier")
    if saved.n_features_in_ != n_features:
        raise ValueError("the model of a pair has another number of features")
    return saved


def check_classifier(estimator: Any, weights: Floats) -> None:
    name = type(estimator).__name__
    scores = hasattr(estimator, "predict_proba") or hasattr(estimator, "decision_function")
    if isinstance(estimator, type) or not (scores and is_classifier(estimator)):
        raise InputError(
            f"`estimator` must be a classifier with predict_proba or decision_function, such as "
            f"LogisticRegression(), but it is {estimator!r}."
        )
    if np.ptp(weights) > 0 and not has_fit_parameter(estimator, "sample_weight"):
        raise InputError(
            f"{name} takes no sample weights. Leave `sample_weight` out, or choose an `estimator` "
            "that takes them."
        )


def fit_classifier(estimator: Any, X: Floats, signs: Floats, weights: Floats) -> Any:
    if np.ptp(signs) == 0:  # Few classifiers take one class, so use Laplace's rule of succession.
        counts = [1 + weights @ (signs < 0), 1 + weights @ (signs > 0)]
        return DummyClassifier().fit(X[[0, 0]], [0, 1], sample_weight=counts)
    weighted = (weights != 1).any() and has_fit_parameter(estimator, "sample_weight")
    options = {"sample_weight": weights} if weighted else {}
    return clone(estimator).fit(X, (signs > 0).astype(int), **options)


def log_odds(classifier: Any, X: Floats) -> Any:
    if hasattr(classifier, "predict_proba"):
        return logit(
            np.clip(classifier.predict_proba(X)[:, 1].astype(float), _EPSILON, 1 - _EPSILON)
        )
    return classifier.decision_function(X)
