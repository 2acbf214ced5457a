"""Choose the neighbours' setting, and calibrate their probabilities, by leave-one-out."""

from typing import Any, NamedTuple

import numpy as np

from rankwise.core.arrays import Floats, Integers
from rankwise.core.kernels import kernel, thread_map
from rankwise.rankers.engines.calibration import fit_weights, signs_of
from rankwise.rankers.engines.nearest import Nearest, find_nearest, sorts_all
from rankwise.rankers.engines.neighborhood import PRIOR_VOTES, Electorate, Neighborhoods
from rankwise.rankings.mallows import exhaustive, likelihood
from rankwise.rankings.mallows.marginal import UNKNOWN, Tiers

K_VALUES = (1, 2, 3, 5, 7, 10, 14, 20, 28, 40, 56, 80, 112, 160, 224, 320)

_USUAL_K = 112  # Larger neighbourhoods are searched for only if it comes to them.
TRIALS_FOR_K = 2_000
_TRIALS = 400  # For the other choices, which have two sides each.
_CLIMBS = 3_000  # Neighbours' rankings that one trial of the local search may fit.
_PAIRS_TO_CALIBRATE = 1 << 20  # With many labels, fewer rows hold enough of them.
_PATIENCE = 4  # Values of k past the best so far.


class Setting(NamedTuple):
    n_neighbors: Any
    weights: str
    inference: str


def tune(
    asked: Setting, train: Floats, electorate: Electorate, metric: Any, n_threads: int
) -> Setting:
    """Replace each "auto" with the choice that best predicts training rows from the others."""
    n = len(train)
    ks = [k for k in K_VALUES if k < n] or [1]
    ks = ks if asked.n_neighbors == "auto" else [min(int(asked.n_neighbors), n)]
    weightings = ["distance", "uniform"] if asked.weights == "auto" else [asked.weights]
    inference = "votes" if asked.inference == "auto" else asked.inference
    try_both = asked.inference == "auto" and not electorate.is_plain
    try_both = try_both and not likelihood.exceeded_limit(electorate.tiers)
    if n < 3 or not (ks[1:] or weightings[1:] or try_both):
        return Setting(ks[0], weightings[0], inference)

    trials = _Trials(train, electorate, metric, ks, TRIALS_FOR_K if ks[1:] else _TRIALS, n_threads)
    k, weighting = ks[0], weightings[0]
    # A local search is too dear to try at every k, so there the votes choose for it.
    climbs = electorate.tiers.shape[1] > exhaustive.MAX_LABELS
    if ks[1:] or weightings[1:]:
        with thread_map(min(n_threads, len(weightings))) as run:
            found = run(
                lambda w: trials.best_k(ks, w, "votes" if climbs else inference), weightings
            )
            (_, k), weighting = max(
                zip(found, weightings, strict=True), key=lambda pair: pair[0][0]
            )
    if try_both:
        few = max(20, min(_TRIALS, _CLIMBS // k)) if climbs else _TRIALS
        ways = "likelihood", "votes"
        gains = np.subtract(*(trials.taus(k, weighting, way, few) for way in ways))
        if gains.mean() > gains.std() / np.sqrt(len(gains)):  # The dearer must be clearly better.
            inference = "likelihood"
    return Setting(k, weighting, inference)


def calibrate(
    chosen: Setting, train: Floats, electorate: Electorate, metric: Any, n_threads: int
) -> Floats:
    """The slopes for `Neighborhoods.pairwise` that best foretell training rows from the others."""
    if len(train) < 3:
        return np.full(len(PRIOR_VOTES), 1 / len(PRIOR_VOTES))
    most = min(TRIALS_FOR_K, max(20, _PAIRS_TO_CALIBRATE // electorate.prior.size))
    trials = _Trials(train, electorate, metric, [chosen.n_neighbors], most, n_threads)
    near = trials.neighborhoods(chosen.n_neighbors, chosen.weights, most)
    tiers = electorate.tiers[trials.rows]
    signs = signs_of(np.where(tiers == UNKNOWN, np.nan, tiers), electorate.weights[trials.rows])
    return fit_weights(signs.log_odds(near.log_odds()), signs.weights)


class _Trials:
    """Training rows, each with its nearest other rows."""

    def __init__(
        self,
        train: Floats,
        electorate: Electorate,
        metric: Any,
        ks: list[int],
        most: int,
        n_threads: int,
    ) -> None:
        self.train, self.electorate, self.metric, self.n_threads = (
            train,
            electorate,
            metric,
            n_threads,
        )
        # Scattered over the rows by the golden ratio, so that any first few are a fair sample.
        scattered = np.argsort(np.arange(len(train)) * 0.6180339887498949 % 1)
        self.rows = scattered[:most]
        self.largest_k = max(ks)
        at_once = not ks[1:] or sorts_all(len(train), self.largest_k)
        self.nearest = self._search(self.largest_k if at_once else min(self.largest_k, _USUAL_K))

    def _search(self, k: int) -> Nearest:
        train, size = self.train, min(k + 2, len(self.train))
        with thread_map(self.n_threads) as run:
            shares = np.array_split(self.rows, -(-len(self.rows) // 512))
            parts = list(
                run(lambda rows: find_nearest(train, train[rows], size, self.metric), shares)
            )
        return Nearest(*map(np.concatenate, zip(*parts, strict=True))).without(self.rows)

    def neighborhoods(self, k: int, weighting: str, most: int | None) -> Neighborhoods:
        if self.nearest.rows.shape[1] < min(k + 1, len(self.train) - 1):
            self.nearest = self._search(self.largest_k)
        nearest = Nearest(self.nearest.rows[:most], self.nearest.distances[:most])
        return Neighborhoods(self.electorate, nearest, k, weighting)

    def taus(self, k: int, weighting: str, inference: str, most: int | None = None) -> Floats:
        """Each row's tau, times its weight and the pairs that it orders."""
        rows, centers = self.rows[:most], self.neighborhoods(k, weighting, most).centers(inference)
        return _agreement(self.electorate.tiers, rows, centers) * self.electorate.weights[rows]

    def best_k(self, ks: list[int], weighting: str, inference: str) -> tuple[float, int]:
        """The best score and its k. Each score is averaged with those beside it, against noise."""
        scores: list[float] = []
        for k in ks:
            scores.append(self.taus(k, weighting, inference).sum())
            if len(scores) > np.argmax(scores) + _PATIENCE and k >= 20:
                break
        smooth = np.convolve(np.pad(scores, 1, mode="edge"), [0.25, 0.5, 0.25], mode="valid")
        return smooth.max(), ks[smooth.argmax()]


@kernel
def _agreement(tiers: Tiers, rows: Integers, centers: Integers) -> Floats:
    """For each row, the pairs that its centre orders as it does, less those that it reverses."""
    found = np.zeros(len(rows))
    for r, row in enumerate(rows):
        for i in range(tiers.shape[1]):
            for j in range(tiers.shape[1]):
                if UNKNOWN < tiers[row, i] < tiers[row, j]:
                    found[r] += 1 if centers[r, i] < centers[r, j] else -1
    return found
