"""How far each row moved, measured against the rows that stood at a like level.

A row at the top can only fall. So after any random change, whatever marks the top would also mark
the fallers. To prevent that, rows are sorted into narrow *levels*. In each level, the highest riser
is paired with the deepest faller, the second with the second, and so on. The pairs that moved
furthest apart become the ends, which therefore come from the same levels.

A row's level is a weighted mean of its two positions. The right weight depends on the noise: one
half if both rankings are equally noisy, and all on the first if the second is the first plus noise.
With a wrong weight, every column that drives the score seems to drive the moves too. So the weight
is the one that leaves the columns the least to explain.

Rows whose score stood still are never risers or fallers. Where there are many, perhaps only one
direction holds real moves. Its rows are then paired with still rows of their level: the *control*.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.optimize import isotonic_regression
from scipy.special import chdtri, ndtri

from rankwise.core.arrays import Floats, Integers, Mask, Rows
from rankwise.rules.usable_columns import is_usable

_WEIGHTS = (0.5, 0.75, 0.25, 1.0, 0.0)  # Of the earlier position.
_ROWS_AT_A_LEVEL = 30
_MOST_LEVELS = 500
_N_BINS = 8
_MOST_ROWS = 50_000  # On which the weight is chosen.
_CHANCE_OF_CROSSING = 1e-4
_TINY = 1e-10  # Shrinks the move of a row with no partner, so that every pair comes first.
_SMALLEST_PAIR = 0.25
MANY_STILL = 0.2  # With a smaller share of still rows, some levels would have no control.
_FEWEST_PAIRS = 15
_CLEARLY_BETTER = 0.2


@dataclass(frozen=True)
class Movement:
    scores: Floats  # Above 0 for the risers' end, and below 0 for the fallers'. The largest lead.
    control: int | None = None  # The end whose place is taken by rows that stood still, if any.


def movement(
    before: Floats,
    after: Floats,
    rise: Floats,
    is_still: Mask,
    columns: Sequence[pl.Series],
    size: int,
) -> Movement:
    """Choose the rows to contrast, about `size` on each side.

    `before` and `after` are positions among the same rows, where tied rows have their mean one.
    `rise` is their difference, or 0 for a row that is neither a riser nor a faller.
    """
    lot = np.random.default_rng(0).permutation(len(before))
    rows, scores = np.flatnonzero(~is_still), np.zeros(len(before))
    scores[rows] = _paired(
        before[rows], after[rows], rise[rows], lot[rows], [one[rows] for one in columns]
    )
    is_two_sided = scores.max() > 0 > scores.min()
    if is_still.mean() < MANY_STILL and (is_two_sided or not is_still.any()):
        return Movement(scores)

    scores[np.abs(scores) < _SMALLEST_PAIR] = 0
    bins = [_bins(one) for one in columns if is_usable(one.dtype)]
    sign = 1 if rise.sum() > 0 else -1
    movers = np.lexsort([lot, -sign * rise])[: min(size, (sign * rise > 0).sum(), is_still.sum())]
    old, new = _normal_scores(before, lot), _normal_scores(after, lot)
    controls = (_matched(movers, is_still, w * old + (1 - w) * new) for w in _WEIGHTS)
    control = min(controls, key=lambda others: _told_apart(movers, others, bins))

    n_pairs, order = min(size, int((scores > 0).sum())), np.argsort(scores, kind="stable")
    if n_pairs >= min(_FEWEST_PAIRS, len(movers)):
        in_pairs = _told_apart(order[:n_pairs], order[-n_pairs:], bins)
        if _told_apart(movers, control, bins) < in_pairs + _CLEARLY_BETTER:
            return Movement(scores)
    scores = np.zeros(len(before))
    scores[movers], scores[control] = rise[movers], -rise[movers]
    return Movement(scores, control=int(sign > 0))


def _paired(
    before: Floats, after: Floats, rise: Floats, lot: Integers, columns: Sequence[pl.Series]
) -> Floats:
    """Above 0 for a row that rose, and below 0 for one that fell. A pair's rows are opposites."""
    old, new = _normal_scores(before, lot), _normal_scores(after, lot)
    some = slice(None, None, len(old) // _MOST_ROWS + 1)
    weight = _choose_weight(old[some], new[some], [one[some] for one in columns])
    rows = _at_levels(old, new, weight).with_columns(rise=rise, lot=lot)
    own, partner = pl.col("rise"), pl.col("rise").reverse().over("level")
    side = (pl.col("move") - pl.col("move").reverse().over("level")).sign()
    is_pair = (side * own > 0) & (side * partner < 0)
    score = pl.when(is_pair).then((own - partner) / 2).otherwise(_TINY * own)
    ordered = rows.with_row_index().sort("level", "move", "lot").with_columns(score=score)
    return ordered.sort("index")["score"].to_numpy()


def _matched(movers: Rows, is_still: Mask, levels: Floats) -> Rows:
    """For each mover, a row of its own that stood still at about the same level."""
    still = np.flatnonzero(is_still)
    still, order = still[np.argsort(levels[still])], np.argsort(levels[movers])
    steps = np.arange(len(movers))
    wanted = np.searchsorted(levels[still], levels[movers[order]]) - steps
    # Where several want one row, they spread out to both sides of it.
    up, down = np.maximum.accumulate(wanted), np.minimum.accumulate(wanted[::-1])[::-1]
    places = ((up + down) // 2).clip(0, len(still) - len(movers)) + steps
    matched: Rows = still[places][np.argsort(order)]
    return matched


def _told_apart(some: Rows, others: Rows, bins: list[Integers]) -> float:
    """The share of the difference between two sets of rows that the best column accounts for."""
    rows = np.concatenate([some, others])
    sides = (np.arange(len(rows)) < len(some)).astype(float)
    shares = [0.0]
    for codes in (np.unique_inverse(one[rows]).inverse_indices for one in bins):
        shares.append((_association(sides, codes) - 1) * codes.max() / len(rows))
    return max(shares)


def _normal_scores(positions: Floats, lot: Integers) -> Floats:
    """On this scale, noise is about as large at every level. The `lot` spreads tied rows out."""
    scores = np.empty(len(lot))
    scores[np.lexsort([lot, positions])] = -ndtri((np.arange(len(lot)) + 0.5) / len(lot))
    return scores


def _at_levels(old: Floats, new: Floats, weight: float) -> pl.DataFrame:
    """Each row's level, and its move less the straight line that the moves follow over levels."""
    level, moves = weight * old + (1 - weight) * new, new - old
    level = level - level.mean()
    moves = moves - level * (np.sum(level * moves) / (np.sum(level * level) or 1))
    return pl.DataFrame({"move": moves, "level": _levels(level)})


def _choose_weight(old: Floats, new: Floats, columns: list[pl.Series]) -> float:
    if _levels_cross(old, new) or _levels_cross(new, old):  # An uneven weight would hide that.
        return 0.5
    tried = {weight: _at_levels(old, new, weight) for weight in _WEIGHTS}
    bins = [_bins(one) for one in columns if is_usable(one.dtype)]
    within_level = ((pl.col("move").rank() - 0.5) / pl.len()).over("level")

    def left_to_explain(weight: float) -> float:
        ranks = tried[weight].select(within_level).to_series().to_numpy()
        return sum(np.log1p(_association(ranks, codes)) for codes in bins)

    return min(_WEIGHTS, key=left_to_explain)


def _levels_cross(scores: Floats, others: Floats) -> bool:
    """Whether a lower level of one ranking clearly averages higher in the other. Noise cannot."""
    levels = _codes(_levels(scores))
    counts = np.bincount(levels)
    means = np.bincount(levels, others) / counts
    weights = counts**2 / np.bincount(levels, (others - means[levels]) ** 2).clip(1e-12)
    rising = isotonic_regression(means, weights=weights).x
    n_pooled = len(rising) - len(np.unique(rising)) + 1  # The misfit's degrees of freedom.
    return bool(weights @ (means - rising) ** 2 > chdtri(n_pooled, _CHANCE_OF_CROSSING))


def _levels(values: Floats) -> pl.Series:
    n_levels = int(np.clip(len(values) // _ROWS_AT_A_LEVEL, 1, _MOST_LEVELS))
    return _equal_bins(pl.Series(values), n_levels)


def _equal_bins(values: pl.Series, n_bins: int) -> pl.Series:
    """Tied values share a bin."""
    return ((values.rank() - 0.5) * n_bins / len(values)).cast(pl.Int64)


def _bins(column: pl.Series) -> Integers:
    is_ordered = column.dtype.is_numeric() or column.dtype.is_temporal()
    codes = _equal_bins(column, _N_BINS) if is_ordered else column.rank("dense").cast(pl.Int64)
    return _codes(codes.fill_null(-1))


def _codes(values: pl.Series) -> Integers:
    return np.unique_inverse(values.to_numpy()).inverse_indices


def _association(values: Floats, codes: Integers) -> float:
    """The variance between the bins' means, over what chance gives. About 1 if unrelated."""
    sums, counts = np.bincount(codes, values - values.mean()), np.bincount(codes)
    return float((sums**2 / counts).sum() / (values.var() * (len(counts) - 1) or 1))
