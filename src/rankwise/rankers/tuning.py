"""Choose the neighbours' setting by leave-one-out, from one search at the largest k."""

from typing import Any, NamedTuple

import numpy as np

from rankwise.kernels import kernel, thread_map
from rankwise.rankers.nearest import Floats, Integers, Nearest, find_nearest
from rankwise.rankers.neighborhood import Electorate, Neighborhoods
from rankwise.rankings import exhaustive, likelihood
from rankwise.rankings.marginal import UNKNOWN, Words

K_VALUES = (1, 2, 3, 5, 7, 10, 14, 20, 28, 40, 56, 80, 112, 160, 224, 320)

_TRIALS_FOR_K = 2_000
_TRIALS = 400  # For the other choices, which have two sides each.
_CLIMBS = 3_000  # Neighbours' rankings that one trial of the local search may fit.
_PATIENCE = 4  # Values of k past the best so far.


class Setting(NamedTuple):
    n_neighbors: Any
    weights: str
    inference: str


def tune(
    asked: Setting, train: Floats, electorate: Electorate, metric: Any, n_threads: int
) -> tuple[int, str, str]:
    """Replace each "auto" with the choice that best predicts training rows from the others."""
    n = len(train)
    ks = [k for k in K_VALUES if k < n] or [1]
    ks = ks if asked.n_neighbors == "auto" else [min(int(asked.n_neighbors), n)]
    weightings = ["distance", "uniform"] if asked.weights == "auto" else [asked.weights]
    inference = "votes" if asked.inference == "auto" else asked.inference
    try_both = asked.inference == "auto" and not electorate.is_plain
    try_both = try_both and not likelihood.obstacle(electorate.tiers)
    if n < 3 or (len(ks) == len(weightings) == 1 and not try_both):
        return ks[0], weightings[0], inference

    trials = _Trials(
        train, electorate, metric, max(ks), _TRIALS_FOR_K if ks[1:] else _TRIALS, n_threads
    )
    # A local search is too dear to try at every k, so there the votes choose for it.
    climbs = electorate.tiers.shape[1] > exhaustive.MAX_LABELS
    with thread_map(min(n_threads, len(weightings))) as run:
        found = run(lambda w: trials.best_k(ks, w, "votes" if climbs else inference), weightings)
        (_, k), weighting = max(zip(found, weightings, strict=True), key=lambda pair: pair[0][0])
    if try_both:
        few = max(20, min(_TRIALS, _CLIMBS // k)) if climbs else _TRIALS
        gains = np.subtract(
            *(trials.taus(k, weighting, way, few) for way in ("likelihood", "votes"))
        )
        if gains.mean() > gains.std() / np.sqrt(len(gains)):  # The dearer must be clearly better.
            inference = "likelihood"
    return k, weighting, inference


class _Trials:
    """Training rows, each with its nearest other rows."""

    def __init__(
        self, train: Floats, electorate: Electorate, metric: Any, k: int, most: int, n_threads: int
    ) -> None:
        self.electorate = electorate
        # Scattered over the rows by the golden ratio, so that any first few are a fair sample.
        self.rows = np.argsort(np.arange(len(train)) * 0.6180339887498949 % 1, kind="stable")[:most]
        size = min(k + 2, len(train))
        with thread_map(n_threads) as run:
            shares = np.array_split(self.rows, -(-len(self.rows) // 256))
            parts = list(run(lambda rows: find_nearest(train, train[rows], size, metric), shares))
        self.nearest = Nearest(*map(np.concatenate, zip(*parts, strict=True))).without(self.rows)

    def taus(self, k: int, weighting: str, inference: str, most: int | None = None) -> Floats:
        """Each row's tau, times its weight and the pairs that it orders."""
        rows = self.rows[:most]
        nearest = Nearest(self.nearest.rows[:most], self.nearest.distances[:most])
        centers = Neighborhoods(self.electorate, nearest, k, weighting).centers(inference)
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
def _agreement(tiers: Words, rows: Integers, centers: Integers) -> Floats:
    """For each row, the pairs that its centre orders as it does, less those that it reverses."""
    found = np.zeros(len(rows))
    for r, row in enumerate(rows):
        for i in range(tiers.shape[1]):
            for j in range(tiers.shape[1]):
                if UNKNOWN < tiers[row, i] < tiers[row, j]:
                    found[r] += 1 if centers[r, i] < centers[r, j] else -1
    return found
