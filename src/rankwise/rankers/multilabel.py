"""Multi-label classification as calibrated label ranking (Fürnkranz and others, 2008)."""

from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.base import ClassifierMixin, clone

from rankwise.core.arrays import Floats, Integers
from rankwise.core.errors import InputError
from rankwise.core.estimator import all_or_nothing
from rankwise.core.names import numbered_labels
from rankwise.core.notes import collect_warnings
from rankwise.core.state import State, is_fitted
from rankwise.rankers.arguments import aligned, check_lengths, require_target
from rankwise.rankers.auto import AutoRanker
from rankwise.rankers.base import Ranker
from rankwise.rankers.wrapper import Wrapper, best_of
from rankwise.rankings.matrix import as_float_array, as_weights, label_names


class MultiLabelClassifier(ClassifierMixin, Wrapper):  # type: ignore[misc]
    """Say which labels apply to a row, and rank them, with one ranker.

    Each row becomes a ranking: its relevant labels, then a virtual label, then the others. The
    labels that the ranker puts before the virtual one are predicted relevant.

    Parameters
    ----------
    ranker : a ranker, optional
        Any ranker, or a `ConformalRanker`. By default, `AutoRanker()`. With `prefit=True`, the
        ranker inside must have been fitted with the virtual label as its last.

    Attributes
    ----------
    ranker_
        The fitted ranker. Its last label is the virtual one.
    label_names_ : list of str
        The columns of Y if it was a frame, else "L1", "L2" and so on.

    Examples
    --------
    >>> import rankwise
    >>> ages = [[20], [25], [30], [60], [65], [70]]
    >>> relevant = [[1, 0, 1]] * 3 + [[0, 1, 1]] * 3
    >>> classifier = rankwise.MultiLabelClassifier(rankwise.PairwiseRanker()).fit(ages, relevant)
    >>> classifier.predict([[22], [68]]).tolist()
    [[1, 0, 1], [0, 1, 1]]
    """

    _layout: ClassVar = {
        "ranker_": lambda ranker: hasattr(ranker, "predict_pairwise") and is_fitted(ranker),
        "label_names_": [str],
    }

    def __init__(self, ranker: Any = None) -> None:
        self.ranker = ranker

    @all_or_nothing
    def fit(self, X: Any, Y: Any, sample_weight: Any = None, *, groups: Any = None) -> Self:
        """Learn from Y of shape (n_rows, n_labels): 1 is relevant, 0 is not, and NaN is unknown.

        `sample_weight` and `groups` are passed on to the ranker.
        """
        require_target(self, Y)
        ranker = AutoRanker() if self.ranker is None else self.ranker
        if isinstance(ranker, type) or not hasattr(ranker, "predict_pairwise"):
            raise InputError(
                f"`ranker={ranker!r:.60}` is not a ranker. Give one such as AutoRanker(). "
                "In a pipeline, wrap only the last step."
            )
        relevant = _as_indicators(Y)
        positions = np.column_stack([3 - 2 * relevant, np.full(len(relevant), 2)])
        given = {} if groups is None else {"groups": groups}
        fresh = clone(ranker)
        targets = -positions if best_of(fresh) == "high" else positions
        self.ranker_ = fresh.fit(X, targets, sample_weight, **given)
        self.label_names_ = label_names(Y) or numbered_labels(relevant.shape[1])
        return self

    def predict(self, X: Any) -> Integers:
        """1 for each label ranked before the virtual one, else 0."""
        positions = self._fitted().predict(X)
        return np.asarray(positions[:, :-1] < positions[:, -1:], dtype=np.int64)

    def predict_ranking(self, X: Any) -> Integers:
        """The position of each label, from 1 to n_labels. Those predicted relevant come first."""
        positions = self._fitted().predict(X)
        return np.asarray(positions[:, :-1] - (positions[:, :-1] > positions[:, -1:]))

    def predict_proba(self, X: Any) -> Floats:
        """The probability that each label is relevant: that it comes before the virtual one.

        `predict` uses the other pairs too, so near 0.5 the two may disagree.
        """
        ranker = self._fitted()
        if isinstance(ranker, Ranker):  # The other pairs of all the rows may not fit in memory.
            return ranker._in_blocks(
                lambda block: ranker._probabilities(block)[:, :-1, -1].copy(), ranker._encoded(X)
            )
        return np.ascontiguousarray(ranker.predict_pairwise(X)[:, :-1, -1])

    def score(self, X: Any, Y: Any, sample_weight: Any = None) -> float:
        """The share of rows with every known label right. A frame Y is matched by name."""
        with collect_warnings():
            predicted = self.predict(X)
        relevant = aligned(_as_indicators(Y), label_names(Y), self.label_names_)
        check_lengths(len(predicted), len(relevant))
        right = ((predicted == relevant) | np.isnan(relevant)).all(axis=1)
        weights = as_weights(sample_weight, len(right)) * ~np.isnan(relevant).all(axis=1)
        return float(right @ weights / weights.sum()) if weights.any() else np.nan

    @property
    def classes_(self) -> Integers:
        """The numbers of the columns of Y, as in scikit-learn's multi-label classifiers.

        Its scorers would take one or two such numbers for the classes of a binary problem. So with
        that few labels, there is a row `[0, 1]` for each, as in its multi-output classifiers.
        """
        n_labels = len(self.label_names_)
        return np.arange(n_labels) if n_labels > 2 else np.tile([0, 1], (n_labels, 1))

    def _restore(self, fitted: State) -> None:
        super()._restore(fitted)
        if len(self.label_names_) + 1 != len(self.ranker_.label_names_):
            raise ValueError("its labels do not match those of its ranker")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label, tags.classifier_tags.multi_class = True, False
        return tags


def _as_indicators(Y: Any) -> Floats:
    matrix = as_float_array(Y.toarray() if sparse.issparse(Y) else Y, "Y")
    if matrix.ndim != 2 or matrix.shape[1] == 0:
        raise InputError(
            f"`Y` has shape {matrix.shape}, but needs a column of 0 and 1 for each label. "
            "scikit-learn's MultiLabelBinarizer makes those from sets of labels."
        )
    if (odd := (matrix != 0) & (matrix != 1) & ~np.isnan(matrix)).any():
        row, column = np.argwhere(odd)[0]
        name = (label_names(Y) or numbered_labels(matrix.shape[1]))[column]
        raise InputError(
            f"Row {row + 1} of `Y` holds {matrix[row, column]:g} for the label {name!r}. "
            "Give 1 for relevant, 0 for not, and NaN for unknown."
        )
    return matrix
