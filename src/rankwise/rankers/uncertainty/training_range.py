"""How far the training rows reach and which cells they lack, and so how far to trust a row."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from rankwise.core.arrays import Floats, Integers, Mask, ReadOnly, TwoD
from rankwise.core.kernels import kernel
from rankwise.core.notes import Note, warn
from rankwise.core.state import Array, Part, Sizes
from rankwise.core.wording import counted, listed
from rankwise.features.encoder import Encoder
from rankwise.rankers.training.pooling import rounded_range, sorted_and_pooled

_TAIL_ROWS = 4_000  # The tails and the correlations are estimated from this many rows.
_FALSE_ALARMS = 0.001  # The share of ordinary rows that the limits aim to leave outside.
_MIN_RATIO = 1.5  # A limit is at least this many times as far out as the farthest training row.
_MARGIN = 0.25  # Confidence may grow for this share of a feature's range beyond each end of it.
_MAX_JOINT = 100  # The most features whose combinations are checked.
_RIDGE = 1e-3  # Lets a row depart a little from a relation that is exact in training.
_HUGE = 1e100
HALF_TRUST = 2**0.5  # The distance at which `trust_at` gives 0.5.


@dataclass(frozen=True)
class Extent(Part):
    """Limits for each feature, and for the Mahalanobis distance of the numeric ones together.

    A row's *distance* is its largest ratio to a limit. Up to 1 it is ordinary. From there the trust
    in its prediction falls smoothly, and reaches 0 at 2.
    """

    center: Floats
    per_limit: Floats  # (2, d): one over the distance to the lower and upper limit. 0 if constant.
    edges: Floats  # (2, d): the training range, with a margin.
    joint: Integers  # The features of the Mahalanobis distance.
    joint_mean: Floats
    whitening: Floats  # Scaled so that the limit is at length 1.

    _layout: ClassVar = {
        "center": Array("float64", "d"),
        "per_limit": Array("float64", "2d"),
        "edges": Array("float64", "2d"),
        "joint": Array("int64", "j"),
        "joint_mean": Array("float64", "j"),
        "whitening": Array("float64", "jj"),
    }

    @classmethod
    def of(cls, X: Floats) -> Self:
        n, d = X.shape
        low, high = rounded_range(np.array([X.min(axis=0), X.max(axis=0)]).clip(-_HUGE, _HUGE))
        sample = X[:: -(-n // _TAIL_ROWS)].clip(-_HUGE, _HUGE)
        ordered = np.sort(sample, axis=0)
        center, varies = sorted_and_pooled(sample)[len(sample) // 2], high - low > 1 / _HUGE
        reach = np.array([center - low, high - center])
        reach = np.maximum(reach, 0.1 * reach[::-1])  # The median may be at one end.
        k = int(np.sqrt(len(sample))) + 1
        tails = center - ordered[:k], ordered[::-1][:k] - center
        limits = reach * [_limit_ratio(tail, n, 2 * d) for tail in tails]
        per_limit = np.divide(1, limits, out=np.zeros_like(limits), where=varies)
        margin = np.where(varies, _MARGIN * (high - low), _HUGE)

        n_values = 1 + np.count_nonzero(np.diff(ordered, axis=0) > 1 / _HUGE, axis=0)
        joint = np.flatnonzero(n_values > 2)
        if not 2 <= len(joint) <= min(_MAX_JOINT, len(sample) // 3):
            joint = joint[:0]
        edges = np.array([low - margin, high + margin])
        return cls(center, per_limit, edges, joint, *_whitening(sample[:, joint]))

    def distances(self, X: Floats, unseen: Mask) -> Floats:
        """Rows with `unseen` cells hold filled-in values, so their combinations say nothing."""
        joint = self.joint, self.joint_mean, self.whitening
        is_whole = np.asarray(~unseen.any(axis=1))
        return _distances(X, is_whole, self.center, self.per_limit, *joint)

    def far_features(self, X: Floats) -> Mask:
        """The features that are beyond their own limit in some row."""
        offsets = np.array([self.center - X.min(axis=0), X.max(axis=0) - self.center])
        return np.asarray((offsets.clip(-_HUGE, _HUGE) * self.per_limit > 1).any(axis=0))

    def without_extrapolation(
        self, pairwise: Floats, X: Floats, predict: Callable[[Floats], Floats]
    ) -> Floats:
        """No row is surer than it would be at the edge of the training range.

        A linear model's log odds grow without bound, though no training row supports that.
        """
        inside = X.clip(*self.edges)
        rows = np.flatnonzero((inside != X).any(axis=1))
        if len(rows):
            pairwise = pairwise.copy()
            pairwise[rows] = no_surer_than(pairwise[rows], predict(inside[rows]))
        return pairwise

    def _check(self, sizes: Sizes) -> None:
        if ((self.joint < 0) | (self.joint >= sizes["d"])).any():
            raise ValueError("the extent of its training rows is not valid")


@kernel
def _distances(
    X: ReadOnly[TwoD[Floats]],
    is_whole: Mask,
    center: Floats,
    per_limit: TwoD[Floats],
    joint: Integers,
    joint_mean: Floats,
    whitening: TwoD[Floats],
) -> Floats:
    """The largest ratio to a limit in each row. The joint limit holds only for whole rows."""
    distances, white = np.zeros(len(X)), np.zeros(len(joint))
    for row in range(len(X)):
        for j in range(len(center)):
            offset = min(max(X[row, j], -_HUGE), _HUGE) - center[j]
            ratio = max(-offset * per_limit[0, j], offset * per_limit[1, j])
            distances[row] = max(distances[row], ratio)
        if is_whole[row]:
            for i in range(len(joint)):
                offset = min(max(X[row, joint[i]], -_HUGE), _HUGE) - joint_mean[i]
                for j in range(len(joint)):
                    white[j] += offset * whitening[i, j]
            squares = 0.0
            for j in range(len(joint)):
                squares, white[j] = squares + min(abs(white[j]), 2.0) ** 2, 0.0
            distances[row] = max(distances[row], squares**0.5)
    return distances


def trust_at(distances: Floats) -> Floats:
    """1 up to a distance of 1, and 0 from 2, with a smooth step between."""
    t = np.log2(distances.clip(1, 2))
    return np.asarray(1 - t * t * (3 - 2 * t))


def as_trusted(pairwise: Floats, trust: Floats) -> Floats:
    """Move each row's probabilities towards 0.5, which they reach at a trust of 0."""
    if (far := trust < 1).any():
        pairwise = pairwise.astype(np.float64)
        pairwise[far] = 0.5 + trust[far, None, None] * (pairwise[far] - 0.5)
    return pairwise


def no_surer_than(pairwise: Floats, other: Floats) -> Floats:
    """Of two probabilities, the one nearer to 0.5. If they favour different labels, 0.5."""
    return np.asarray(np.clip(pairwise, np.minimum(other, 0.5), np.maximum(other, 0.5)))


def _limit_ratio(largest: Floats, n_rows: int, n_limits: int) -> Floats:
    """How many times the largest training value a new value may be, for each column.

    `largest` holds the largest values, in falling order. In a tail of index g, a new value exceeds
    r times the largest of n with a probability of about `r ** (-1 / g) / n`. Hill's (1975) estimate
    of g is used, with one more observation of g = 1, so that a few rows give a wide limit.
    """
    positive = largest > 0
    logs = np.log(np.where(positive, largest, 1))
    excess = np.where(positive, logs - logs.min(axis=0, where=positive, initial=np.inf), 0)
    index = (excess.sum(axis=0) + 1) / positive.sum(axis=0).clip(1)
    rarity = max(np.log(n_limits / (n_rows * _FALSE_ALARMS)), 2)
    return np.asarray(np.exp((index * rarity).clip(np.log(_MIN_RATIO), 50)))


def _whitening(X: Floats) -> tuple[Floats, Floats]:
    """The mean, and a matrix that gives rows at the limit a length of 1."""
    (n, d), mean = X.shape, X.mean(axis=0)
    if d == 0:
        return mean, np.zeros((0, 0))
    scale = X.std(axis=0)
    standard = (X - mean) / scale
    # Unlike a threaded BLAS, einsum gives the same sums at any number of threads.
    correlation = np.einsum("ni,nj->ij", standard, standard) / n + _RIDGE * np.eye(d)
    root = np.linalg.inv(np.linalg.cholesky(correlation)).T
    squares = (np.einsum("ni,ij->nj", standard, root) ** 2).sum(axis=1)
    left_out = np.sqrt(squares / (1 - (squares + 1) / n).clip(_RIDGE))  # As if each row were new.
    largest = np.sort(left_out)[::-1][: int(np.sqrt(n)) + 1, None]
    whitening = root / scale[:, None] / (largest[0] * _limit_ratio(largest, n, 4))
    return mean, np.ascontiguousarray(whitening)


_N_TYPICAL = 12
_TYPICAL_ROWS = 1_000


@dataclass(frozen=True)
class UnseenCells(Part):
    """Cells that no training row prepared a model for: a new category, or a first gap in a column.

    The encoder gives such a cell a *blank*: the column's mean, or no category at all.
    A model takes a blank at face value. What it should expect is the mean of its predictions over
    the values that the cell might stand for, which differs only if the column matters.
    """

    blank: Floats  # Each feature's value in a blank cell.
    columns: Integers  # The column that each feature comes from.
    watched: Mask  # The features of the columns that are blank in no training row.
    typical: Floats  # Values of each column, evenly spread over its distribution, and shuffled.

    _layout: ClassVar = {
        "blank": Array("float64", "d"),
        "columns": Array("int64", "d"),
        "watched": Array("bool", "d"),
        "typical": Array("float64", "kd"),
    }

    @classmethod
    def of(cls, X: Floats, encoder: Encoder) -> Self:
        widths = [column.width for column in encoder.columns]
        columns = np.repeat(np.arange(np.count_nonzero(widths)), [w for w in widths if w])
        blank, typical = np.zeros(X.shape[1]), np.zeros((_N_TYPICAL, X.shape[1]))
        sample, rng = X[:: -(-len(X) // _TYPICAL_ROWS)], np.random.default_rng(0)
        quantiles = ((np.arange(_N_TYPICAL) + 0.5) / _N_TYPICAL * len(sample)).astype(np.intp)
        for column, stop in zip(encoder.columns, np.cumsum(widths), strict=True):
            if column.width:
                features = slice(stop - column.width, stop)
                blank[features.start] = column.fill
                rows = np.lexsort(sample[:, features].T)[rng.permutation(quantiles)]
                typical[:, features] = sample[rows, features]
                if column.kind != "text":
                    values = sample[:, features.start]
                    pooled = sorted_and_pooled(values[:, None])[:, 0]
                    typical[:, features.start] = pooled[np.sort(values).searchsorted(values[rows])]
        watched = ~_all_in_column(blank == X, columns).any(axis=0) & (np.ptp(X, axis=0) > 0)
        return cls(blank, columns, watched, typical)

    def find(self, X: Floats) -> Mask:
        """For each row, the features that come from an unseen cell."""
        return _all_in_column(self.blank == X, self.columns) & self.watched

    def averaged(
        self, pairwise: Floats, X: Floats, unseen: Mask, predict: Callable[[Floats], Floats]
    ) -> Floats:
        """No row is surer than the mean over typical values for its `unseen` cells."""
        rows = np.flatnonzero(unseen.any(axis=1))
        if len(rows):
            total = sum(predict(np.where(unseen[rows], values, X[rows])) for values in self.typical)
            pairwise = pairwise.copy()
            pairwise[rows] = no_surer_than(pairwise[rows], np.asarray(total) / len(self.typical))
        return pairwise

    def _check(self, sizes: Sizes) -> None:
        steps = np.diff(self.columns, prepend=-1)
        if not sizes["k"] or steps[0] != 1 or not np.isin(steps, (0, 1)).all():
            raise ValueError("its typical values are not valid")


def warn_of_far_rows(X: Floats, extent: Extent, unseen: UnseenCells, encoder: Encoder) -> None:
    """Warn of the rows that lose more than half of their reliability."""
    if not (far := extent.distances(X, unseen.find(X)) > HALF_TRUST).any():
        return
    names = [column.name for column in encoder.columns for _ in range(column.width)]
    beyond = np.flatnonzero(extent.far_features(X[far]))
    columns = list(dict.fromkeys(names[feature] for feature in beyond))
    cause = f"values of {listed(columns)}" if columns else "combination of values"
    text = (
        f"Far outside the training data: {far.sum():,} of {counted(len(X), 'row')}, starting "
        f"with row {far.argmax() + 1:,}. The order predicted for such a row may be wrong, so "
        f"its reliability is lowered. Check the {cause}, or train on rows like these."
    )
    warn(Note(text, "rows-outside-training", severity="warning", columns=columns))


def _all_in_column(holds: Mask, columns: Integers) -> Mask:
    """For each row and feature, whether `holds` is true of all the features of that column."""
    if columns[-1] + 1 == len(columns):
        return holds
    starts = np.flatnonzero(np.diff(columns, prepend=-1))
    return np.asarray(np.logical_and.reduceat(holds, starts, axis=1)[:, columns])
