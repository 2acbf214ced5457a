"""Choose the neighbours' setting, and calibrate their probabilities, by leave-one-out."""

from typing import Any, NamedTuple

import numpy as np

from rankwise.core.arrays import Floats, Integers, TwoD
from rankwise.core.kernels import kernel, thread_map
from rankwise.rankers.neighbors.nearest import Nearest, find_nearest, sorts_all
from rankwise.rankers.neighbors.neighborhood import PRIOR_VOTES, Neighborhoods, TrainingRankings
from rankwise.rankers.training.holdout import HeldOut
from rankwise.rankers.training.preferences import Preferences, fit_weights
from rankwise.rankings.mallows import exhaustive, likelihood
from rankwise.rankings.mallows.marginal import UNKNOWN, Tiers

K_VALUES = (1, 2, 3, 5, 7, 10, 14, 20, 28, 40, 56, 80, 112, 160, 224, 320)

_USUAL_K = 112  # More neighbours than this are searched for only when a trial needs them.
TRIALS_FOR_K = 2_000  # The training rows that are predicted to choose k.
TRIALS = 400  # The same for the other choices, which have only two options each.
_LOCAL_SEARCH_RANKINGS = 3_000  # The most rankings that a trial of local search may fit.
_PAIRS_TO_CALIBRATE = 1 << 20  # With many labels, fewer rows hold enough of them.
_NEIGHBORS_AT_ONCE = 1 << 18  # With large groups, fewer rows are searched for at a time.
_PATIENCE = 4  # How many values of k are tried after the best so far.


class Setting(NamedTuple):
    """The three parameters that may be "auto"."""

    n_neighbors: Any
    weights: str
    inference: str


def tune(
    requested: Setting, train: Floats, training: TrainingRankings, metric: Any, n_threads: int
) -> Setting:
    """Replace each "auto" with the choice that best predicts training rows from the others."""
    n = len(train)
    ks = [k for k in K_VALUES if k <= n - training.largest_group] or [1]
    ks = ks if requested.n_neighbors == "auto" else [min(int(requested.n_neighbors), n)]
    weightings = ["distance", "uniform"] if requested.weights == "auto" else [requested.weights]
    inference = "votes" if requested.inference == "auto" else requested.inference
    try_both = requested.inference == "auto" and not training.are_complete
    try_both = try_both and not likelihood.exceeded_limit(training.tiers)
    if n < 3 or not (ks[1:] or weightings[1:] or try_both):
        return Setting(ks[0], weightings[0], inference)

    trials = _LeaveOneOut(
        train, training, metric, ks, TRIALS_FOR_K if ks[1:] else TRIALS, n_threads
    )
    k, weighting = ks[0], weightings[0]
    # A local search is too slow to try at every k, so in that case the votes choose k.
    searches_locally = training.tiers.shape[1] > exhaustive.MAX_LABELS
    if ks[1:] or weightings[1:]:
        with thread_map(min(n_threads, len(weightings))) as run:
            found = run(
                lambda w: trials.best_k(ks, w, "votes" if searches_locally else inference),
                weightings,
            )
            (_, k), weighting = max(
                zip(found, weightings, strict=True), key=lambda pair: pair[0][0]
            )
    if try_both:
        n_trials = max(20, min(TRIALS, _LOCAL_SEARCH_RANKINGS // k)) if searches_locally else TRIALS
        ways = "likelihood", "votes"
        gains = np.subtract(*(trials.taus(k, weighting, way, n_trials) for way in ways))
        if gains.mean() > gains.std() / np.sqrt(
            len(gains)
        ):  # It is slower, so it must clearly win.
            inference = "likelihood"
    return Setting(k, weighting, inference)


def predict_left_out(
    chosen: Setting,
    train: Floats,
    training: TrainingRankings,
    metric: Any,
    n_threads: int,
    most: int,
) -> tuple[Floats, HeldOut]:
    """Predict up to `most` training rows, each from the others.

    Return the slopes for `Neighborhoods.pairwise` that fit those rows best, and the predictions.
    """
    if len(train) < 3:
        nothing = HeldOut(np.empty((0, len(training.prior))), np.empty((0, *training.prior.shape)))
        return np.full(len(PRIOR_VOTES), 1 / len(PRIOR_VOTES)), nothing
    most = min(most, max(20, _PAIRS_TO_CALIBRATE // training.prior.size))
    trials = _LeaveOneOut(train, training, metric, [chosen.n_neighbors], most, n_threads)
    near = trials.neighborhoods(chosen.n_neighbors, chosen.weights, most)
    tiers = training.tiers[trials.rows]
    Y, weights = np.where(tiers == UNKNOWN, np.nan, tiers), training.weights[trials.rows]
    observed = Preferences.for_calibration(Y, weights)
    slopes = fit_weights(observed.log_odds(near.log_odds()), observed.weights)
    return slopes, HeldOut(Y, near.pairwise(slopes), weights, near.centers("votes"))


class _LeaveOneOut:
    """Training rows, each with its nearest rows outside its own group."""

    def __init__(
        self,
        train: Floats,
        training: TrainingRankings,
        metric: Any,
        ks: list[int],
        most: int,
        n_threads: int,
    ) -> None:
        self.train, self.training = train, training
        self.metric, self.n_threads = metric, n_threads
        # Scattered over the rows by the golden ratio, so that any first few are a fair sample.
        scattered = np.argsort(np.arange(len(train)) * 0.6180339887498949 % 1)
        self.rows = scattered[:most]
        self.largest_k = max(ks)
        at_once = not ks[1:] or sorts_all(len(train), self.largest_k)
        self.nearest = self._search(self.largest_k if at_once else min(self.largest_k, _USUAL_K))

    def _search(self, k: int) -> Nearest:
        train, groups, n_own = self.train, self.training.groups, self.training.largest_group
        size = min(k + 1 + n_own, len(train))

        def search(rows: Integers) -> Nearest:
            found = find_nearest(train, train[rows], size, self.metric)
            if groups is None:
                return found.without(rows)
            return found.outside(groups[rows], groups, size - n_own)

        at_once = int(np.clip(_NEIGHBORS_AT_ONCE // n_own, 1, 512))
        with thread_map(self.n_threads) as run:
            parts = list(run(search, np.array_split(self.rows, -(-len(self.rows) // at_once))))
        return Nearest(*map(np.concatenate, zip(*parts, strict=True)))

    def neighborhoods(self, k: int, weighting: str, most: int | None) -> Neighborhoods:
        if self.nearest.rows.shape[1] < min(k + 1, len(self.train) - self.training.largest_group):
            self.nearest = self._search(self.largest_k)
        nearest = Nearest(self.nearest.rows[:most], self.nearest.distances[:most])
        return Neighborhoods(self.training, nearest, k, weighting)

    def taus(self, k: int, weighting: str, inference: str, most: int | None = None) -> Floats:
        """Each row's tau, times its weight and the pairs that it orders."""
        rows, centers = self.rows[:most], self.neighborhoods(k, weighting, most).centers(inference)
        return _agreement(self.training.tiers, rows, centers) * self.training.weights[rows]

    def best_k(self, ks: list[int], weighting: str, inference: str) -> tuple[float, int]:
        """The best score and its k. Adjacent scores are averaged, to reduce noise."""
        scores: list[float] = []
        for k in ks:
            scores.append(self.taus(k, weighting, inference).sum())
            if len(scores) > np.argmax(scores) + _PATIENCE and k >= 20:
                break
        smooth = np.convolve(np.pad(scores, 1, mode="edge"), [0.25, 0.5, 0.25], mode="valid")
        return smooth.max(), ks[smooth.argmax()]


@kernel
def _agreement(tiers: TwoD[Tiers], rows: Integers, centers: TwoD[Integers]) -> Floats:
    """For each row, the pairs that its centre orders as it does, less those that it reverses."""
    found = np.zeros(len(rows))
    for r, row in enumerate(rows):
        for i in range(tiers.shape[1]):
            for j in range(tiers.shape[1]):
                if UNKNOWN < tiers[row, i] < tiers[row, j]:
                    found[r] += 1 if centers[r, i] < centers[r, j] else -1
    return found
