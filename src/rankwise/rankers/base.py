"""The base of all rankers: their public methods, which check and encode what users give."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rankwise.core.arrays import Floats, Integers, Mask
from rankwise.core.errors import InputError
from rankwise.core.estimator import all_or_nothing
from rankwise.core.limits import check_labels, check_pairs
from rankwise.core.names import numbered_labels, possible_names
from rankwise.core.notes import Note, collect_warnings, warn_of
from rankwise.core.shapes import check_shape
from rankwise.core.state import Sizes, State, restore
from rankwise.core.wording import listed
from rankwise.features.conversion import read_features
from rankwise.features.encoder import Encoder
from rankwise.rankers import arguments, influence
from rankwise.rankers.blocks import ALL_ROWS, Result, RowChoice, map_blocks
from rankwise.rankers.calibrated_learner import SHARED_LAYOUT, CalibratedLearner
from rankwise.rankers.encoding import learn_features
from rankwise.rankers.training.holdout import HeldOut, TrainingRows, training_groups
from rankwise.rankers.training.preferences import tempered
from rankwise.rankers.uncertainty import calibration
from rankwise.rankers.uncertainty.best_label import check_shortlist_confidence
from rankwise.rankers.uncertainty.forecast import Forecast, check_confidence
from rankwise.rankers.uncertainty.training_range import warn_of_far_rows
from rankwise.rankings.matrix import as_rank_matrix, as_weights, label_names
from rankwise.rankings.metrics import kendall_tau
from rankwise.rankings.scores import scores_notes


class Ranker(CalibratedLearner):
    """A scikit-learn estimator that predicts a ranking of the labels for each row.

    This is the base of all the rankers, and of your own. A subclass writes two methods:

    - `_fit(X, Y, weights)` learns from the positions Y, in which NaN is unknown. It keeps what it
      learns in attributes whose names end in `_`, and assigns them rather than changing them.
    - `_pairwise(X)` gives the probability that label i comes before label j, for each row, if
      the two do not tie.

    Both get X as a matrix of finite, unscaled floats, with text, dates and gaps already encoded.
    The subclass inherits the checks of input, every `predict` method and `score`. It predicts the
    order with the highest expected tau, unless it also writes `_positions(X)`. Its probabilities
    are moved towards 0.5 for rows unlike the training rows, and are checked on held-out rows. For
    that, `fit` also calls `_fit` on up to four copies of the ranker, each without some rows.

    A `fit` that fails leaves the ranker as it was. `rankwise.save` refuses a subclass of your own,
    as a saved file holds no code: use joblib or skops.

    Attributes
    ----------
    label_names_ : list of str
        The columns of Y if it was a frame, else "L1", "L2" and so on.
    n_features_in_ : int
        The number of columns of X, before text is encoded.
    feature_names_in_ : ndarray of str
        The columns of X. Set only if it was a frame.
    encoder_ : Encoder
        How columns become numbers. Its `text_columns` are those that held text.

    Examples
    --------
    A ranker that ignores X, and predicts the order that is most usual:

    >>> import numpy as np, rankwise
    >>> class UsualOrder(rankwise.Ranker):
    ...     def _fit(self, X, Y, weights):
    ...         wins = 1 + np.tensordot(weights, Y[:, :, None] < Y[:, None, :], axes=1)
    ...         self.shares_ = wins / (wins + wins.T)
    ...
    ...     def _pairwise(self, X):
    ...         return np.tile(self.shares_, (len(X), 1, 1))
    >>> ranker = UsualOrder().fit([[20], [40], [60]], [[2, 1, 3], [2, 1, 3], [1, 2, 3]])
    >>> ranker.predict([[30]]).tolist()
    [[2, 1, 3]]
    """

    text: str | Sequence[str] = ()

    # As scikit-learn's group splitters do, it takes the `groups` of a search without being asked.
    __metadata_request__fit: ClassVar = {"groups": True}

    @all_or_nothing
    def fit(self, X: Any, Y: Any, sample_weight: Any = None, *, groups: Any = None) -> Self:
        """Learn from rows and their rankings.

        Parameters
        ----------
        X : frame, array or sparse matrix of shape (n_rows, n_features)
            Numbers, booleans, dates, categories, free text and tags, with gaps. Or a list of texts.
        Y : frame or array of shape (n_rows, n_labels)
            The position of each label, lowest first. NaN is unknown, and equal numbers tie.
        sample_weight : array of shape (n_rows,), optional
            How much each row matters. A row of weight 0 is left out. Each ranker's own
            description says what other weights do.
        groups : array of shape (n_rows,), optional
            Rows that share a value, such as those of one person, are held out together, so that
            the probabilities hold for a new group. Without it, copies of a row form a group.
        """
        arguments.require_target(self, Y)
        table = read_features(X, text=possible_names(self.text))
        positions, notes = self._read_target(Y)
        arguments.check_lengths(len(table), len(positions))
        check_labels(positions.shape[1])
        weights = as_weights(sample_weight, len(table))
        arguments.check_sum(weights)
        codes = training_groups(groups, used := weights > 0)
        encoder, features = learn_features(table, X, positions, weights, codes, self.text)
        warn_of([*notes, *encoder.notes_on(table)])
        if not used.all():
            features, positions, weights = features[used], positions[used], weights[used]

        self.encoder_ = encoder
        self.label_names_ = list(label_names(Y) or numbered_labels(positions.shape[1]))
        self.n_features_in_ = len(encoder.columns)
        self._fit_and_calibrate(features, positions, weights, codes)
        return self

    def predict(self, X: Any) -> Integers:
        """The position of each label, from 1 to n_labels: integers of shape (n_rows, n_labels).

        A frame is matched with the training columns by name, and its other columns are ignored.
        So is a list of dicts. One dict, or a pandas Series, is one row.
        Each `predict` method issues a `RankwiseWarning` if rows lie far outside the training data.
        """
        return self._in_blocks(self._positions, self._encoded(X))

    def predict_pairwise(self, X: Any) -> Floats:
        """`P[r, i, j]`, the probability that label i comes before label j in row r.

        A tie counts half for each. `P[r, i, j] + P[r, j, i]` is 1, so the diagonal is 0.5.
        """
        features = self._encoded(X)
        check_pairs(len(features), len(self.label_names_), "Give fewer rows at a time.")
        return self._in_blocks(self._probabilities, features)

    def predict_reliability(self, X: Any) -> Floats:
        """The Kendall's tau to expect of `predict(X)` in each row.

        Like `score`, it counts the pairs that a ranking orders. If the training rankings have ties
        or give only their first labels, it is the tau to expect against a ranking of that kind.
        """
        return self._map_forecast(Forecast.reliability, X)

    def predict_tiers(self, X: Any, confidence: float = 0.8) -> Integers:
        """Positions with ties where the order is unsure, as in 1, 2, 2, 4.

        Each pair across tiers has a probability of at least `confidence`, from 0.5 to 1, and no
        other such tiers order more pairs.
        """
        check_confidence(confidence)
        return self._map_forecast(lambda forecast: forecast.tiers(confidence), X)

    def predict_best(self, X: Any) -> Floats:
        """The probability that each label comes first: shape (n_rows, n_labels). Rows sum to 1.

        Labels that tie for first share it evenly. The most probable label is the first of
        `predict`, unless another is clearly more likely to come first.

        Examples
        --------
        >>> import numpy as np, rankwise
        >>> X = np.random.default_rng(0).normal(size=(200, 3))
        >>> ranker = rankwise.PairwiseRanker().fit(X, rankwise.from_scores(X))
        >>> ranker.predict_best([[2, 0, -1]]).round(1).tolist()
        [[1.0, 0.0, 0.0]]
        """
        return self._map_forecast(lambda one: self.best_calibration_.probabilities(one), X)

    def predict_shortlist(self, X: Any, confidence: float = 0.9) -> Mask:
        """The few labels that hold a best one: booleans of shape (n_rows, n_labels).

        They do so in a share `confidence` of new rows, or more. A list takes the most probable
        labels of `predict_best`, is never empty, and only grows with the confidence.

        Examples
        --------
        >>> import numpy as np, rankwise
        >>> X = np.random.default_rng(0).normal(size=(200, 3))
        >>> ranker = rankwise.PairwiseRanker().fit(X, rankwise.from_scores(X))
        >>> ranker.predict_shortlist([[2, 0, -1], [1, 1, -1]]).tolist()
        [[True, False, False], [True, True, False]]
        """
        check_shortlist_confidence(confidence)
        return self._map_forecast(lambda one: self.best_calibration_.shortlist(one, confidence), X)

    def feature_importance(
        self,
        X: Any,
        Y: Any,
        sample_weight: Any = None,
        *,
        by_label: bool = False,
        n_repeats: int = 5,
        max_rows: int = 1_000,
        random_state: Any = 0,
    ) -> pl.DataFrame:
        """How much tau is lost when each column of X is shuffled, with the most important first.

        Give rows that the ranker was not fitted on. Each column is shuffled `n_repeats` times,
        in at most `max_rows` random rows. The result has `feature`, the mean loss `importance`,
        and its `std` over the repeats. With `by_label`, it has those for each `label`, counting
        only the pairs that hold that label.

        Examples
        --------
        >>> import numpy as np, polars as pl, rankwise
        >>> X = pl.DataFrame(np.random.default_rng(0).normal(size=(200, 2)), ["age", "noise"])
        >>> Y = rankwise.from_scores(X.select(tea="age", juice=-pl.col("age")))
        >>> ranker = rankwise.PairwiseRanker().fit(X[:100], Y[:100])
        >>> ranker.feature_importance(X[100:], Y[100:])["feature"].to_list()
        ['age', 'noise']
        """
        features, positions = self._encoded(X), self._aligned(Y)
        arguments.check_lengths(len(features), len(positions))
        weights = as_weights(sample_weight, len(features))
        options = influence.Shuffles(n_repeats, max_rows, arguments.draw_seed(random_state))
        predict = partial(map_blocks, self._positions, n_labels=len(self.label_names_))
        losses = influence.losses(predict, features, positions, weights, self.encoder_, options)
        labels = self.label_names_ if by_label else None
        return influence.importance_table(losses, self.encoder_.names, labels)

    def why(self, row: Any, *, label: str | None = None, most: int = 3) -> pl.DataFrame:
        """The columns that most raise the probability that a label comes first in one row.

        The label is the first of `predict`, unless one is named. The result has up to `most` rows,
        strongest first: the `label`, a `feature`, its `value` as text, and its `effect`, which is
        the probability that the label loses if that column alone takes typical values instead.
        For free text, `value` lists the words that count most for the label.

        Examples
        --------
        >>> import polars as pl, rankwise
        >>> X = pl.DataFrame({"degrees": range(40), "sky": ["rain", "sun"] * 20})
        >>> Y = X.select(tea=1 + (pl.col("degrees") > 20), juice=2 - (pl.col("degrees") > 20))
        >>> ranker = rankwise.PairwiseRanker().fit(X, Y)
        >>> ranker.why({"degrees": 35, "sky": "sun"}).row(0)[:3]
        ('juice', 'degrees', '35')
        """
        influence.check_count("most", most)
        self._require_fitted("encoder_")
        if label is not None and label not in self.label_names_:
            raise InputError(f"`label={label!r}` is not one of {listed(self.label_names_)}.")
        table = self.encoder_.select(row, owner=type(self).__name__)
        if len(table) != 1:
            raise InputError(f"`why` explains one row, but got {len(table):,}. Give one at a time.")
        features = self.encoder_.encode(table)
        warn_of_far_rows(features, self.extent_, self.unseen_, self.encoder_)
        label = self.label_names_[self._positions(features).argmin()] if label is None else label
        place = self.label_names_.index(label)

        def chances(block: Floats) -> Floats:
            pairwise = calibration.with_scaled_odds(self._pairwise(block), self.odds_scale_)
            return self.best_calibration_.shares(self._shared(pairwise))[:, place]

        in_blocks = partial(map_blocks, chances, n_labels=len(self.label_names_))
        effects = influence.effects(in_blocks, features, self.unseen_.typical, self.encoder_)
        return influence.reason_table(effects, table, self.encoder_, label, place).head(most)

    def score(self, X: Any, Y: Any, sample_weight: Any = None) -> float:
        """The mean Kendall's tau over the rows in which Y orders a pair, or NaN if there is none.

        A frame Y is matched with the training labels by name.
        """
        with collect_warnings():  # The score itself shows how those rows fared.
            predicted = self.predict(X)
        positions = self._aligned(Y)
        arguments.check_lengths(len(predicted), len(positions))
        taus = np.asarray(kendall_tau(positions, predicted, average=False))
        weights = as_weights(sample_weight, len(taus)) * ~np.isnan(taus)
        return float(np.nan_to_num(taus) @ weights / weights.sum()) if weights.any() else np.nan

    @property
    def feature_names_in_(self) -> NDArray[np.object_]:
        """The columns of X, if it was a frame."""
        if not self.encoder_.named:
            raise AttributeError("feature_names_in_ is set only by fitting on a frame.")
        return np.array(self.encoder_.names, dtype=object)

    def _map_forecast(
        self, function: Callable[[Forecast], Result], X: Any, rows: RowChoice = ALL_ROWS
    ) -> Result:
        """As `_in_blocks`, on each block's `Forecast`. Several answers then cost one prediction."""
        features = self._encoded(X)[rows]
        return self._in_blocks(lambda block: function(self._calibrated_forecast(block)), features)

    def _in_blocks(self, function: Callable[[Floats], Result], X: Floats) -> Result:
        """Join what `function` gives for each block of the encoded rows X."""
        if len(X) == 0:
            raise InputError("X has no rows. Give at least one row to predict.")
        warn_of_far_rows(X, self.extent_, self.unseen_, self.encoder_)
        return map_blocks(function, X, len(self.label_names_))

    def _encoded(self, X: Any) -> Floats:
        self._require_fitted("encoder_")
        return self.encoder_.transform(X, owner=type(self).__name__)

    def _read_target(self, Y: Any) -> tuple[Floats, list[Note]]:
        """Y as a rank matrix, in which the lowest number is first, and the warnings about it."""
        positions = as_rank_matrix(Y, "Y")
        return positions, scores_notes(positions)

    def _aligned(self, Y: Any) -> Floats:
        """The positions in Y, with the labels in training order."""
        known = self.label_names_
        return arguments.aligned(self._read_target(Y)[0], label_names(Y, known), known)

    def _restore(self, fitted: State) -> None:
        """In a ranker's `_layout`, the axis m is for the labels, and d for the encoded features."""
        check_shape(fitted, {"label_names_": [str], "n_features_in_": int})
        encoder = Encoder._from_state(fitted["encoder_"], {"m": len(fitted["label_names_"])})
        sizes = {"m": len(fitted["label_names_"]), "d": encoder.width}
        if sizes["m"] < 2 or fitted["n_features_in_"] != len(encoder.columns):
            raise ValueError("its number of labels or of columns is not valid")
        layout = {**self._layout, **SHARED_LAYOUT}
        self._set_fitted(restore(fitted, layout, sizes) | {"encoder_": encoder})
        self._check(sizes)

    def _check(self, sizes: Sizes) -> None:
        """After loading, raise a ValueError for a fault that `_layout` cannot express."""

    def __sklearn_tags__(self) -> Any:
        return arguments.ranking_tags(super().__sklearn_tags__())


class HoldOutRanker(Ranker):
    """A ranker that tunes and calibrates itself on held-out rows, and so writes `_learn`."""

    _merges_copies: ClassVar = True

    @abstractmethod
    def _learn(self, rows: TrainingRows) -> Callable[[], HeldOut]:
        """Fit, holding out each of `rows.groups` as a whole."""

    def _learn_is_fair(self, rows: TrainingRows) -> bool:
        return True

    def _fair_predictions(
        self, rows: TrainingRows, learned: Callable[[], HeldOut]
    ) -> HeldOut | None:
        """Here a weight is a proportion, so a heavy row is still only one row of evidence."""
        found = super()._fair_predictions(rows, learned)
        if found is None or found.weights is None:
            return found
        return found._replace(weights=tempered(found.weights))

    def _fit(self, X: Floats, Y: Floats, weights: Floats) -> None:
        self._learn(TrainingRows.of(X, Y, weights, None, merge=True))
