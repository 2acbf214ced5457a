"""Ranking by pairwise comparison: one binary classifier for each pair of labels."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from types import NoneType
from typing import Any, ClassVar

import numpy as np
from scipy.special import expit
from sklearn.base import clone, is_classifier
from sklearn.dummy import DummyClassifier
from sklearn.utils.validation import has_fit_parameter

from rankwise.core.arrays import Floats, Integers, Mask, Rows
from rankwise.core.errors import InputError
from rankwise.core.estimator import Estimator
from rankwise.core.forks import openmp_after_fork
from rankwise.core.limits import check_array
from rankwise.core.numerics import logit
from rankwise.core.shapes import fits, share
from rankwise.core.state import Array, State, is_fitted
from rankwise.rankers.base import Ranker
from rankwise.rankers.calibrated_learner import MIN_REFIT_ROWS
from rankwise.rankers.linear.designs import Standardizer
from rankwise.rankers.linear.pair_models import fit_pairs
from rankwise.rankers.training.holdout import HeldOut, TrainingRows
from rankwise.rankers.training.preferences import linked, times_compared
from rankwise.rankers.uncertainty.calibration import in_sample
from rankwise.rankers.uncertainty.forecast import Forecast
from rankwise.rankers.utility import is_too_long_to_overfit
from rankwise.rankings.matrix import positions_by


class PairwiseRanker(Ranker):
    """Learn a classifier for each pair of labels, and order the labels by weighted voting.

    This is ranking by pairwise comparison (Hüllermeier, Fürnkranz, Cheng and Brinker, 2008). Each
    pair learns from the rows that order it. A label's vote is the sum of its probabilities of
    coming before each other label. A pair that no row orders follows from the pairs that link its
    two labels, and is 0.5 if none do.

    A `sample_weight` is a number of rows: weight 2 predicts the orders that the row given twice
    does, and weights far below 1 mean little evidence. An `estimator` gets the weights as they are.

    Parameters
    ----------
    estimator : scikit-learn classifier, optional
        Cloned for each pair, and given encoded but unscaled features. It needs `predict_proba`, or
        `decision_function`, which is then read as log odds. The default is logistic regression on
        standardised features, with a ridge penalty estimated for each pair. `rankwise.save` takes
        the default or a `ScorecardClassifier`.
    text : str or list of str, optional
        Columns to read as free text or tags, besides those that look like it.

    Attributes
    ----------
    compared_ : ndarray of shape (n_labels, n_labels)
        Which pairs some training row orders. Those with i < j have a model, in row-major order.
    coef_, intercept_ : ndarrays of shape (n_pairs, n_encoded_features) and (n_pairs,)
        The log odds that i comes before j, with the default estimator.
    estimators_ : list
        The fitted classifiers, with any other estimator. Class 1 means that i comes before j.

    Examples
    --------
    >>> import rankwise
    >>> ages = [[20], [25], [30], [60], [65], [70]]
    >>> positions = [[1, 2, 3]] * 3 + [[3, 2, 1]] * 3
    >>> ranker = rankwise.PairwiseRanker().fit(ages, positions)
    >>> ranker.predict([[22], [68]]).tolist()
    [[1, 2, 3], [3, 2, 1]]
    """

    _layout: ClassVar = {
        "compared_": Array("bool", "mm"),
        "coef_?": Array("float64", "pd"),  # p is the number of pairs that have a model.
        "intercept_?": Array("float64", "p"),
        "estimators_?": list,
    }
    _parameter_shapes: ClassVar = {"estimator?": (NoneType, lambda x: isinstance(x, Estimator))}

    def __init__(self, estimator: Any = None, *, text: str | Sequence[str] = ()) -> None:
        self.estimator = estimator
        self.text = text

    def _fit(self, X: Floats, Y: Floats, weights: Floats) -> None:
        if self.estimator is None:
            self._fit_linear(X, Y, weights, np.arange(0))
            return
        check_classifier(self.estimator, weights)
        self.compared_ = times_compared(Y) > 0
        problems = self._problems(X, Y, weights)
        with openmp_after_fork():
            self.estimators_ = [fit_classifier(self.estimator, *problem) for problem in problems]

    def _fit_linear(self, X: Floats, Y: Floats, weights: Floats, held_out: Rows) -> Floats:
        """Fit, and return each pair's log odds for the rows `held_out`, each as if it were new."""
        self.compared_ = (counts := times_compared(Y)) > 0
        n_pairs, d = self.compared_.sum() // 2, X.shape[1]
        what = f"The coefficients of {n_pairs:,} pairs of labels on {d:,} features"
        check_array(what, (n_pairs, d), "Give fewer of either, or choose a linear ranker.")
        standardizer = Standardizer.of(X, weights)
        Z = standardizer.design(X)
        solutions, changes = fit_pairs(Z, Y, weights, counts, held_out)
        self.coef_, self.intercept_ = standardizer.restore(solutions)
        return np.asarray(np.einsum("nd,pd->np", Z[held_out], solutions) + changes.T)

    def _learn(self, rows: TrainingRows) -> Callable[[], HeldOut]:
        if not self._leaves_rows_out(rows):
            return super()._learn(rows)
        odds = self._fit_linear(rows.X, rows.Y, rows.weights, some := rows.sample())

        def held_out() -> HeldOut:
            pairwise = self._from_odds(odds)
            return HeldOut(rows.Y[some], pairwise, rows.weights[some], _by_votes(pairwise))

        return held_out

    def _learn_is_fair(self, rows: TrainingRows) -> bool:
        is_linear = self.estimator is None
        return (is_linear and len(rows.X) >= MIN_REFIT_ROWS) or super()._learn_is_fair(rows)

    def _leaves_rows_out(self, rows: TrainingRows) -> bool:
        """Whether held-out predictions are needed, and one fit can give them without folds."""
        if self.estimator is not None or self._overrates_evidence(rows):
            return False
        return len(rows.X) >= MIN_REFIT_ROWS and not is_too_long_to_overfit(rows)

    def _calibrate(
        self, rows: TrainingRows, learned: Callable[[], HeldOut], fair: Callable[[], HeldOut | None]
    ) -> None:
        if self._leaves_rows_out(rows):  # Only the rows as fitted show that the pairs overfit.
            learned = partial(in_sample, self, rows)
        super()._calibrate(rows, learned, fair)

    def _problems(self, X: Floats, Y: Floats, weights: Floats) -> Iterator[tuple[Floats, ...]]:
        """For each pair, the rows that order it: features, +1 or -1, and weights."""
        for i, j in np.argwhere(np.triu(self.compared_)):
            signs = np.sign(Y[:, j] - Y[:, i])
            rows = np.abs(signs) == 1
            yield X[rows], signs[rows], weights[rows]

    def _pairwise(self, X: Floats) -> Floats:
        if hasattr(self, "coef_"):
            return self._from_odds(X @ self.coef_.T + self.intercept_)
        with openmp_after_fork():
            odds = [log_odds(classifier, X) for classifier in self.estimators_]
        return self._from_odds(np.reshape(odds, (-1, len(X))).T)

    def _from_odds(self, of_models: Floats) -> Floats:
        """The probabilities of all the pairs, from the log odds of those that have a model."""
        upper = np.triu(self.compared_)
        # The models are numbered from 1. A reversed pair gets the negative, and so its -odds.
        places = upper.cumsum().reshape(upper.shape) * upper
        both = np.hstack([np.zeros((len(of_models), 1)), of_models, -of_models[:, ::-1]])
        odds = _with_implied_pairs(both.take(places - places.T, axis=1), self.compared_)
        return np.asarray(expit(odds, out=odds))

    def _positions(self, X: Floats) -> Integers:
        return _by_votes(self._pairwise(X))

    def _forecast(self, X: Floats) -> Forecast:
        return Forecast(pairwise := self._pairwise(X), _by_votes(pairwise))

    def _fitted_state(self) -> State:
        fitted = super()._fitted_state()
        if "estimators_" in fitted:
            fitted["estimators_"] = list(map(classifier_to_state, self.estimators_))
        return fitted

    def _restore(self, fitted: State) -> None:
        super()._restore(fitted)
        if hasattr(self, "coef_"):
            n_models = len(self.intercept_)
        else:
            width = self.encoder_.width
            self.estimators_ = [restore_classifier(one, width) for one in fitted["estimators_"]]
            n_models = len(self.estimators_)
        if n_models != np.triu(self.compared_).sum():
            raise ValueError("it does not have one model for each pair of labels")


def _by_votes(pairwise: Floats) -> Integers:
    return positions_by(pairwise.sum(axis=2))


def _with_implied_pairs(odds: Floats, compared: Mask) -> Floats:
    """Fill in each pair that has no model, from least-squares utilities of the other pairs."""
    if (compared | np.eye(len(compared), dtype=bool)).all():
        return odds
    laplacian = np.diag(compared.sum(axis=1)) - compared
    utilities = odds.sum(axis=2) @ np.linalg.pinv(laplacian, rtol=1e-10, hermitian=True)
    first, second = np.nonzero(linked(compared) & ~compared)
    odds[:, first, second] = utilities[:, first] - utilities[:, second]
    return odds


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
