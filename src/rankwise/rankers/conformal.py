"""Position intervals with a finite-sample guarantee, by split conformal prediction."""

import math
from copy import copy, deepcopy
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.utils.metaestimators import available_if

from rankwise.core.arrays import Floats, Integers, Mask, Rows
from rankwise.core.errors import InputError
from rankwise.core.estimator import all_or_nothing
from rankwise.core.names import possible_names
from rankwise.core.notes import collect_warnings
from rankwise.core.shapes import count
from rankwise.core.state import is_fitted
from rankwise.features.conversion import read_features
from rankwise.rankers.arguments import check_lengths, draw_seed, require_target
from rankwise.rankers.base import Ranker
from rankwise.rankers.blocks import RowChoice
from rankwise.rankers.encoding import learn_features
from rankwise.rankers.training.copies import Copies
from rankwise.rankers.training.holdout import training_groups
from rankwise.rankers.uncertainty.intervals import Bands, grouped_reach
from rankwise.rankers.wrapper import Wrapper, ranker_has
from rankwise.rankings.matrix import as_rank_matrix, as_weights


class ConformalRanker(Wrapper):
    """A ranker that also gives each label an interval of positions.

    If the calibration rows and a new row are exchangeable, then with probability at least
    `1 - alpha` all the new row's positions are inside, however its ties are broken. That holds for
    any ranker and any number of rows. A better ranker gives narrower intervals.

    Parameters
    ----------
    ranker : one of rankwise's rankers
    alpha : float
        The allowed probability that a position is outside its interval, between 0 and 1.
    calibration_size : float
        The share of the rows, or of the groups, that `fit` holds out from the ranker, rounded down.
    prefit : bool
        Whether the ranker is already fitted, on other rows. If so, `fit` uses all its rows for
        calibration, and a clone keeps the fitted ranker. A `FrozenEstimator` implies it.
    incomplete : "widen" or "skip"
        "widen" counts a calibration row with unknown labels as its worst completion, which is
        valid whatever the reason for the gaps. "skip" calibrates on complete rows only. Its
        intervals are far narrower, and valid if being complete says nothing about a row's
        features or ranking.
    random_state : int, optional
        Seeds the choice of calibration rows.

    Attributes
    ----------
    ranker_
        The fitted ranker.
    n_calibration_ : int
        The number of calibration rows, in which a group counts once. With fewer than
        `1 / alpha - 1`, every interval holds all the positions.
    reach_ : float
        How far an interval extends on each side of a label's expected position, in units of that
        position's spread (about its standard deviation).

    Examples
    --------
    >>> import numpy as np, rankwise
    >>> X = np.random.default_rng(0).normal(size=(200, 3))
    >>> Y = rankwise.from_scores(X)  # Each label is ranked by one feature.
    >>> ranker = rankwise.ConformalRanker(rankwise.PairwiseRanker(), alpha=0.1).fit(X, Y)
    >>> low, high = ranker.predict_interval([[2.0, 0.0, -2.0]])
    >>> low.tolist(), high.tolist()
    ([[1, 2, 3]], [[1, 2, 3]])
    """

    _layout: ClassVar = {
        "ranker_": lambda ranker: isinstance(ranker, Ranker) and is_fitted(ranker),
        "n_calibration_": count,
        "reach_": lambda reach: type(reach) is float and not math.isnan(reach),
    }

    def __init__(
        self,
        ranker: Any,
        alpha: float = 0.1,
        *,
        calibration_size: float = 0.25,
        prefit: bool = False,
        incomplete: str = "widen",
        random_state: Any = 0,
    ) -> None:
        self.ranker = ranker
        self.alpha = alpha
        self.calibration_size = calibration_size
        self.prefit = prefit
        self.incomplete = incomplete
        self.random_state = random_state

    @all_or_nothing
    def fit(self, X: Any, Y: Any, sample_weight: Any = None, *, groups: Any = None) -> Self:
        """Fit the ranker on some rows, and calibrate on the others.

        A row of weight 0 is left out. Other weights reach the ranker, but every calibration row
        counts once, because the guarantee is for a new row that is drawn in the same way.

        Rows that share a value of `groups` stay on one side of the split, and the guarantee is
        then for a row of a new group. Without `groups`, copies of a row form a group.
        """
        self._check_options()
        require_target(self, Y)
        positions = as_rank_matrix(Y, "Y")
        check_lengths(len(read_features(X)), len(positions))
        weights = as_weights(sample_weight, len(positions))
        codes = self._group_of_each_row(X, positions, weights, groups)
        rows = self._calibration_rows(positions, codes)
        if self._is_prefit:
            # A copy keeps the intervals valid even if the user fits the original again.
            ranker = deepcopy(self._given)
        else:
            training = weights.copy()
            training[np.isin(codes, codes[rows])] = 0
            has_groups = groups is not None and np.ptp(codes[training > 0]) > 0
            given = {"groups": groups} if has_groups else {}
            ranker = clone(self.ranker).fit(X, Y, training, **given)

        truth, needed = ranker._aligned(Y)[rows], np.empty(0)
        if len(rows):
            with collect_warnings():
                needed = _bands(ranker, X, rows).reach_needed(truth)
        self.ranker_, self.n_calibration_ = ranker, len(np.unique(codes[rows]))
        self.reach_ = grouped_reach(needed, codes[rows], self.alpha)
        return self

    def predict_interval(self, X: Any) -> tuple[Integers, Integers]:
        """`(low, high)`, each of shape (n_rows, n_labels) and inclusive. They hold `predict(X)`."""
        return _bands(self._fitted(), X, slice(None)).interval(self.reach_)

    def predict(self, X: Any) -> Integers:
        """The ranker's positions."""
        return np.asarray(self._fitted().predict(X))

    def predict_pairwise(self, X: Any) -> Floats:
        """The ranker's probability that label i comes before label j."""
        return np.asarray(self._fitted().predict_pairwise(X))

    def predict_reliability(self, X: Any) -> Floats:
        """The tau that the ranker expects."""
        return np.asarray(self._fitted().predict_reliability(X))

    def predict_tiers(self, X: Any, confidence: float = 0.8) -> Integers:
        """The ranker's positions, with ties where it is unsure of the order."""
        return np.asarray(self._fitted().predict_tiers(X, confidence))

    def predict_best(self, X: Any) -> Floats:
        """The ranker's probability that each label is the best."""
        return np.asarray(self._fitted().predict_best(X))

    def predict_shortlist(self, X: Any, confidence: float = 0.9) -> Mask:
        """The ranker's shortlists. They are calibrated, but lack the guarantee of the intervals."""
        return np.asarray(self._fitted().predict_shortlist(X, confidence))

    def feature_importance(self, X: Any, Y: Any, sample_weight: Any = None, **options: Any) -> Any:
        """How much each column matters to the ranker, as in `Ranker.feature_importance`."""
        return self._fitted().feature_importance(X, Y, sample_weight, **options)

    def why(self, row: Any, **options: Any) -> Any:
        """The reasons for the ranker's first label in one row, as in `Ranker.why`."""
        return self._fitted().why(row, **options)

    @available_if(ranker_has("predict_mallows"))  # type: ignore[untyped-decorator]
    def predict_mallows(self, X: Any) -> Any:
        """The ranker's centres and thetas."""
        return self._fitted().predict_mallows(X)

    def score(self, X: Any, Y: Any, sample_weight: Any = None) -> float:
        """The ranker's mean Kendall's tau."""
        return float(self._fitted().score(X, Y, sample_weight))

    @property
    def label_names_(self) -> list[str]:
        """The ranker's labels."""
        return list(self.ranker_.label_names_)

    @property
    def _given(self) -> Any:
        """The ranker, out of any `FrozenEstimator`."""
        return self.ranker.estimator if isinstance(self.ranker, FrozenEstimator) else self.ranker

    @property
    def _is_prefit(self) -> bool:
        return bool(self.prefit) or isinstance(self.ranker, FrozenEstimator)

    def __sklearn_clone__(self) -> Any:
        cloned = super().__sklearn_clone__()
        if self.prefit:
            cloned.ranker = copy(self.ranker)
        return cloned

    def _saved_parameter(self, name: str, value: Any) -> Any:
        """A frozen ranker is saved as a fitted one with `prefit=True`, which means the same."""
        if self._is_prefit and name in ("ranker", "prefit"):
            return self._given if name == "ranker" else True
        return super()._saved_parameter(name, value)

    def _group_of_each_row(self, X: Any, Y: Floats, weights: Floats, groups: Any) -> Rows:
        """The given groups, or else the sets of copies. A row of weight 0 gets -1."""
        used, codes = weights > 0, np.full(len(Y), -1)
        found = training_groups(groups, used)
        if found is None and self._is_prefit:
            found = Copies.find(self._given.encoder_.transform(X)[used], Y[used], None).related
        elif found is None:
            text = self._given.text
            with collect_warnings():  # The ranker's own fit will issue them.
                table = read_features(X, text=possible_names(text))
                features = learn_features(table, X, Y, weights, None, text)[1]
            found = Copies.find(features[used], Y[used], None).related
        codes[used] = found
        return codes

    def _calibration_rows(self, Y: Floats, groups: Rows) -> Rows:
        usable = groups >= 0
        if self.incomplete == "skip":
            usable &= ~np.isnan(Y).any(axis=1)
        if not self._is_prefit:
            rng = np.random.default_rng(draw_seed(self.random_state))
            shuffled = rng.permutation(np.unique(groups[usable]))
            usable &= np.isin(groups, shuffled[: int(len(shuffled) * self.calibration_size)])
        return np.flatnonzero(usable)

    def _check_options(self) -> None:
        if not isinstance(self._given, Ranker):
            raise InputError(
                f"`ranker` is a {type(self._given).__name__}, but must be one of rankwise's "
                "rankers, such as AutoRanker(). In a pipeline, wrap only the last step."
            )
        if self._is_prefit and not hasattr(self._given, "encoder_"):
            raise InputError(
                "`prefit=True` needs a fitted ranker. Fit it on other rows first, "
                "or give `prefit=False`."
            )
        for option in ("alpha", "calibration_size"):
            if not isinstance(value := getattr(self, option), Real) or not 0 < float(value) < 1:
                raise InputError(
                    f"`{option}={value!r}` is out of range: give a share above 0 and below 1."
                )
        if self.incomplete not in ("widen", "skip"):
            raise InputError(f"`incomplete={self.incomplete!r}` is unknown. Choose widen or skip.")


def _bands(ranker: Ranker, X: Any, rows: RowChoice) -> Bands:
    return Bands(*ranker._map_forecast(Bands.of, X, rows))
