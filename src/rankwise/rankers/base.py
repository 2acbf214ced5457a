"""What all rankers share: checking, encoding, predicting in blocks, and scoring."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from copy import copy
from typing import Any, ClassVar, Self, TypeVar, cast

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from rankwise.core.arrays import Floats, Integers, Mask
from rankwise.core.errors import InputError
from rankwise.core.estimator import Estimator, all_or_nothing
from rankwise.core.limits import check_labels, check_pairs
from rankwise.core.notes import Note, collect_warnings, warn, warn_of
from rankwise.core.shapes import check_shape, share
from rankwise.core.state import Sizes, State, restore
from rankwise.core.wording import counted, listed
from rankwise.features.encoder import Encoder
from rankwise.features.inputs import declared_categories, is_frame, read_features
from rankwise.rankers.engines.calibration import fit_weights
from rankwise.rankers.engines.extent import Extent, trust_at
from rankwise.rankers.engines.forecast import Forecast, check_confidence
from rankwise.rankers.engines.holdout import HeldOut, TrainingRows, training_groups
from rankwise.rankers.engines.preferences import Preferences
from rankwise.rankers.engines.scored_pairs import ScoredPairs
from rankwise.rankers.engines.unseen import UnseenCells
from rankwise.rankings.kemeny.search import predicted_positions
from rankwise.rankings.matrix import as_rank_matrix, as_weights, label_names
from rankwise.rankings.metrics import kendall_tau
from rankwise.rankings.scores import scores_notes

Result = TypeVar("Result", bound=NDArray[Any] | tuple[NDArray[Any], ...])
RowChoice = NDArray[np.intp] | slice

_ALL = slice(None)
_BLOCK_ROWS = 4096
_BLOCK_PAIRS = 1 << 22  # With many labels, blocks shrink to hold this many probabilities.
_N_FOLDS = 4  # For a ranker that holds out no rows by itself.
_MIN_COPIES = 0.05  # If a smaller share of the rows are related, no rows are held out for them.
_MAX_LOG_ODDS = 30.0

# What every ranker saves. A model from format 1 has none of it, and so predicts as it did.
_SHARED_LAYOUT = {
    "extent_?": Extent,
    "unseen_?": UnseenCells,
    "scored_pairs_?": ScoredPairs,
    "odds_scale_?": share,
}


class Ranker(Estimator, ABC):
    """A scikit-learn estimator that predicts a ranking of the labels for each row.

    This is the base of all the rankers, and of your own. A subclass writes two methods:

    - `_fit(X, Y, weights)` learns from the positions Y, in which NaN is unknown. It keeps what it
      learns in attributes whose names end in `_`, and assigns them rather than changing them.
    - `_pairwise(X)` gives the probability that label i comes before label j, for each row.

    Both get X as a matrix of finite, unscaled floats, with text, dates and gaps already encoded.
    The subclass inherits the checks of input, every `predict` method and `score`. It predicts the
    order with the highest expected tau, unless it also writes `_positions(X)`. Its probabilities
    are moved towards 0.5 for rows unlike the training rows, and are checked on held-out rows if the
    training rows have groups or copies.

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

    # As scikit-learn's group splitters do, it takes the `groups` of a search without being asked.
    __metadata_request__fit: ClassVar = {"groups": True}
    _merges_copies: ClassVar = False  # Whether copies reach `_learn` as one row of more weight.

    @all_or_nothing
    def fit(self, X: Any, Y: Any, sample_weight: Any = None, *, groups: Any = None) -> Self:
        """Learn from rows and their rankings.

        Parameters
        ----------
        X : frame, array or sparse matrix of shape (n_rows, n_features)
            Numbers, booleans, dates and text, with gaps anywhere.
        Y : frame or array of shape (n_rows, n_labels)
            The position of each label, lowest first. NaN is unknown, and equal numbers tie.
        sample_weight : array of shape (n_rows,), optional
            How much each row matters. A row of weight 0 is left out. Each ranker's own
            description says what other weights do.
        groups : array of shape (n_rows,), optional
            Rows that share a value, such as those of one person, are held out together, so that
            the probabilities hold for a new group. Without it, copies of a row form a group.
        """
        require_target(self, Y)
        table, (positions, notes) = read_features(X), self._read_target(Y)
        check_lengths(len(table), len(positions))
        check_labels(positions.shape[1])
        weights = as_weights(sample_weight, len(table))
        if (weights / len(weights)).sum() > np.finfo(float).max / len(weights):
            raise InputError("The sum of `sample_weight` is too large for a float. Scale it down.")
        encoder = Encoder.learn(table, weights, named=is_frame(X), declared=declared_categories(X))
        warn_of([*notes, *encoder.notes_on(table)])
        features = encoder.encode(table)
        if not (used := weights > 0).all():
            features, positions, weights = features[used], positions[used], weights[used]

        self.encoder_ = encoder
        self.label_names_ = list(label_names(Y) or numbered(positions.shape[1]))
        self.n_features_in_ = len(encoder.columns)
        codes = training_groups(groups, used)
        rows = TrainingRows.of(features, positions, weights, codes, merge=self._merges_copies)
        held_out = self._learn(rows)
        if _leaves_pairs_open(rows.Y) and (scored_pairs := ScoredPairs.of(held_out())):
            self.scored_pairs_ = scored_pairs
        self.extent_, self.unseen_ = Extent.of(rows.X), UnseenCells.of(rows.X, encoder)
        return self

    def predict(self, X: Any) -> Integers:
        """The position of each label, from 1 to n_labels: integers of shape (n_rows, n_labels).

        A frame is matched with the training columns by name, and its other columns are ignored.
        Each `predict` method issues a `RankwiseWarning` if rows lie far outside the training data.
        """
        return self._in_blocks(self._positions, X)

    def predict_pairwise(self, X: Any) -> Floats:
        """`P[r, i, j]`, the probability that label i comes before label j in row r.

        `P[r, i, j] + P[r, j, i]` is 1, so the diagonal is 0.5.
        """
        return self._in_blocks(self._probabilities, X, keeps_pairs=True)

    def predict_reliability(self, X: Any) -> Floats:
        """The Kendall's tau to expect of `predict(X)` in each row, by `predict_pairwise`.

        Like `score`, it counts the pairs that a ranking orders. If the training rankings have ties
        or give only their first labels, it is the tau to expect against a ranking of that kind.
        """
        return self.map_forecast(Forecast.reliability, X)

    def predict_tiers(self, X: Any, confidence: float = 0.8) -> Integers:
        """Positions with ties where the order is unsure, as in 1, 2, 2, 4.

        Each pair across tiers has a probability of at least `confidence`, from 0.5 to 1, and no
        other such tiers order more pairs.
        """
        check_confidence(confidence)
        return self.map_forecast(lambda forecast: forecast.tiers(confidence), X)

    def map_forecast(
        self, function: Callable[[Forecast], Result], X: Any, rows: RowChoice = _ALL
    ) -> Result:
        """Join the arrays that `function` makes of the `Forecast` for each block of `rows` of X.

        Several answers then cost one prediction, and the probabilities are never all in memory.
        """
        return self._in_blocks(lambda block: function(self._adjusted_forecast(block)), X, rows)

    def score(self, X: Any, Y: Any, sample_weight: Any = None) -> float:
        """The mean Kendall's tau over the rows in which Y orders a pair, or NaN if there is none.

        A frame Y is matched with the training labels by name.
        """
        with collect_warnings():  # The score itself shows how those rows fared.
            predicted = self.predict(X)
        positions = self._aligned(Y)
        check_lengths(len(predicted), len(positions))
        taus = np.asarray(kendall_tau(positions, predicted, average=False))
        weights = as_weights(sample_weight, len(taus)) * ~np.isnan(taus)
        return float(np.nan_to_num(taus) @ weights / weights.sum()) if weights.any() else np.nan

    @property
    def feature_names_in_(self) -> NDArray[np.object_]:
        """The columns of X, if it was a frame."""
        if not self.encoder_.named:
            raise AttributeError("feature_names_in_ is set only by fitting on a frame.")
        return np.array(self.encoder_.names, dtype=object)

    def _read_target(self, Y: Any) -> tuple[Floats, list[Note]]:
        """Y as a rank matrix, in which the lowest number is first, and the warnings about it."""
        positions = as_rank_matrix(Y, "Y")
        return positions, scores_notes(positions)

    @abstractmethod
    def _fit(self, X: Floats, Y: Floats, weights: Floats) -> None:
        """Learn from positions Y, with NaN for unknown, and weights above 0."""

    @abstractmethod
    def _pairwise(self, X: Floats) -> Floats:
        """The probability that label i comes before label j: (n_rows, n_labels, n_labels)."""

    def _positions(self, X: Floats) -> Integers:
        """The ranking of highest expected tau."""
        return predicted_positions(self._pairwise(X))

    def _forecast(self, X: Floats) -> Forecast:
        pairwise = self._pairwise(X)
        if type(self)._positions is Ranker._positions:  # Avoid computing `pairwise` twice.
            return Forecast(pairwise, predicted_positions(pairwise))
        return Forecast(pairwise, self._positions(X))

    def _learn(self, rows: TrainingRows) -> Callable[[], HeldOut]:
        """Fit, and return a function that predicts some training rows, held out if possible.

        A ranker that holds out rows by itself overrides this, and keeps `rows.groups` together.
        """
        self._fit(rows.X, rows.Y, rows.weights)
        if not self._needs_held_out_rows(rows):
            return lambda: HeldOut(rows.Y[some := rows.sample()], self._pairwise(rows.X[some]))

        tested, parts, enough = [], [], rows.sample_size
        for fold in rows.folds(_N_FOLDS, enough, rng := np.random.default_rng(0)):
            others, model = np.delete(np.arange(len(rows.X)), fold), copy(self)
            model._fit(rows.X[others], rows.Y[others], rows.weights[others])
            tested.append(rng.permutation(fold)[:enough])
            X = rows.X[tested[-1]]
            extent = Extent.of(rows.X[others])
            parts.append(extent.without_extrapolation(model._pairwise(X), X, model._pairwise))
        some, odds = np.concatenate(tested), _log_odds(np.concatenate(parts))
        observed = Preferences.for_calibration(rows.Y[some], rows.weights[some])
        scale = fit_weights(observed.log_odds([odds]), observed.weights)[0]
        self.odds_scale_ = float(np.clip(scale, 1e-3, 1))
        return lambda: HeldOut(rows.Y[some], expit(self.odds_scale_ * odds))

    def _needs_held_out_rows(self, rows: TrainingRows) -> bool:
        """Whether `_fit` would overrate its evidence, so that its log odds must be scaled down."""
        return rows.n_groups <= (1 - _MIN_COPIES) * len(rows.X)

    def _probabilities(self, X: Floats) -> Floats:
        """What `predict_pairwise` gives for a block."""
        return self._adjusted(self._pairwise(X), X)[0]

    def _adjusted_forecast(self, X: Floats) -> Forecast:
        raw = self._forecast(X)
        pairwise, trust = self._adjusted(raw.pairwise, X)
        weights = self.scored_pairs_.weights(pairwise) if hasattr(self, "scored_pairs_") else None
        return Forecast(pairwise, raw.positions, trust, weights)

    def _adjusted(self, pairwise: Floats, X: Floats) -> tuple[Floats, Floats]:
        """The probabilities that the training rows support, and the trust in each row.

        Each step moves a probability towards 0.5 and never past it, so `predict` needs none.
        """
        if not hasattr(self, "extent_"):
            return pairwise, np.ones(len(X))
        unseen = self.unseen_.find(X)
        pairwise = self.extent_.without_extrapolation(pairwise, X, self._pairwise)
        pairwise = self.unseen_.averaged(pairwise, X, unseen, self._pairwise)
        if getattr(self, "odds_scale_", 1) < 1:
            pairwise = expit(self.odds_scale_ * _log_odds(pairwise))
        trust = trust_at(self.extent_.distances(X, unseen))
        if (far := trust < 1).any():
            pairwise = pairwise.astype(np.float64)
            pairwise[far] = 0.5 + trust[far, None, None] * (pairwise[far] - 0.5)
        return pairwise, trust

    def _far_rows(self, X: Floats) -> Mask:
        """The rows that lose more than half of their reliability."""
        return trust_at(self.extent_.distances(X, self.unseen_.find(X))) < 0.5

    def _warn_of_far_rows(self, X: Floats, far: Mask) -> None:
        names = [column.name for column in self.encoder_.columns for _ in range(column.width)]
        beyond = np.flatnonzero(self.extent_.far_features(X[far]))
        columns = list(dict.fromkeys(names[feature] for feature in beyond))
        cause = f"values of {listed(columns)}" if columns else "combination of values"
        text = (
            f"Far outside the training data: {far.sum():,} of {counted(len(X), 'row')}, starting "
            f"with row {far.argmax() + 1:,}. The order predicted for such a row may be wrong, so "
            f"its reliability is lowered. Check the {cause}, or train on rows like these."
        )
        warn(Note(text, "rows-outside-training", severity="warning", columns=columns))

    def _in_blocks(
        self,
        function: Callable[[Floats], Result],
        X: Any,
        rows: RowChoice = _ALL,
        *,
        keeps_pairs: bool = False,
    ) -> Result:
        """Encode X, and join what `function` gives for each block of its rows."""
        check_is_fitted(self, "encoder_")
        features = self.encoder_.transform(X, owner=type(self).__name__)[rows]
        if keeps_pairs:
            check_pairs(len(features), len(self.label_names_), "Give fewer rows at a time.")
        size = max(1, min(_BLOCK_ROWS, _BLOCK_PAIRS // len(self.label_names_) ** 2))
        if len(features) == 0:
            raise InputError("X has no rows. Give at least one row to predict.")
        blocks = [features[i : i + size] for i in range(0, len(features), size)]
        if hasattr(self, "extent_") and (far := join_blocks([*map(self._far_rows, blocks)])).any():
            self._warn_of_far_rows(features, far)
        return join_blocks([function(block) for block in blocks])

    def _aligned(self, Y: Any) -> Floats:
        """The positions in Y, with the labels in training order."""
        return aligned(
            self._read_target(Y)[0], label_names(Y, self.label_names_), self.label_names_
        )

    def _restore(self, fitted: State) -> None:
        """In a ranker's `_layout`, the axis m is for the labels, and d for the encoded features."""
        check_shape(fitted, {"label_names_": [str], "n_features_in_": int})
        encoder = Encoder._from_state(fitted["encoder_"], {})
        sizes = {"m": len(fitted["label_names_"]), "d": encoder.width}
        if sizes["m"] < 2 or fitted["n_features_in_"] != len(encoder.columns):
            raise ValueError("its number of labels or of columns is not valid")
        if ("extent_" in fitted) != ("unseen_" in fitted):
            raise ValueError("its description of the training rows is incomplete")
        layout = {**self._layout, **_SHARED_LAYOUT}
        self._set_fitted(restore(fitted, layout, sizes) | {"encoder_": encoder})
        self._check(sizes)

    def _check(self, sizes: Sizes) -> None:
        """After loading, raise a ValueError for a fault that `_layout` cannot express."""

    def __sklearn_tags__(self) -> Any:
        return ranking_tags(super().__sklearn_tags__())


class HoldOutRanker(Ranker):
    """A ranker that tunes and calibrates itself on held-out rows, and so writes `_learn`."""

    _merges_copies: ClassVar = True

    @abstractmethod
    def _learn(self, rows: TrainingRows) -> Callable[[], HeldOut]:
        """Fit, holding out each of `rows.groups` as a whole."""

    def _fit(self, X: Floats, Y: Floats, weights: Floats) -> None:
        self._learn(TrainingRows.of(X, Y, weights, None, merge=True))


def _leaves_pairs_open(Y: Floats) -> bool:
    """Whether some row ties two labels, or leaves one unknown."""
    return not (np.diff(np.sort(Y, axis=1), axis=1) > 0).all()


def _log_odds(pairwise: Floats) -> Floats:
    odds = logit(pairwise).clip(-_MAX_LOG_ODDS, _MAX_LOG_ODDS)
    return np.asarray((odds - odds.transpose(0, 2, 1)) / 2)


def join_blocks(parts: list[Result]) -> Result:
    """Join the results for blocks of rows, each of which is an array or a tuple of arrays."""
    if isinstance(parts[0], tuple):
        return cast(Result, tuple(map(np.concatenate, zip(*parts, strict=True))))
    return cast(Result, np.concatenate(parts))


def ranking_tags(tags: Any) -> Any:
    """Tell scikit-learn that X may be sparse or hold text and gaps, and that Y is a matrix."""
    tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.sparse = True
    tags.target_tags.required = tags.target_tags.multi_output = True
    tags.target_tags.single_output = False
    return tags


def aligned(Y: Floats, given: list[str] | None, known: list[str]) -> Floats:
    """The columns of Y, whose names are `given` if it was a frame, in the order of `known`."""
    if given and sorted(given) == sorted(known):
        return Y[:, [given.index(name) for name in known]]
    if Y.shape[1] != len(known) or (given and known != numbered(len(known))):
        raise InputError(
            f"Y has {counted(Y.shape[1], 'label')}"
            + (f" ({listed(given)})" if given else "")
            + f", but the ranker knows {len(known)} ({listed(known)}). Give a column for each."
        )
    return Y


def require_target(estimator: Any, Y: Any) -> None:
    if Y is None:
        raise InputError(
            f"{type(estimator).__name__} requires y to be passed, but the target y is None. "
            "Give a row of Y for each row of X."
        )


def numbered(n_labels: int) -> list[str]:
    """The names of labels that were given none."""
    return [f"L{j + 1}" for j in range(n_labels)]


def check_lengths(n_rows: int, n_rankings: int) -> None:
    if n_rows != n_rankings:
        raise InputError(
            f"X has {counted(n_rows, 'row')}, but Y has {n_rankings:,}. "
            "Give one ranking for each row."
        )
    if n_rows == 0:
        raise InputError("X and Y have no rows. Give at least one row and its ranking.")


def draw_seed(random_state: Any) -> int:
    """A seed for NumPy's generators, from any `random_state` that scikit-learn accepts."""
    try:
        return int(check_random_state(random_state).randint(2**31 - 1))
    except ValueError as error:
        raise InputError(
            f"`random_state={random_state!r}` is not a valid seed. Give a whole number, 0 or more."
        ) from error
