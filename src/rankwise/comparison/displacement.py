"""Tell the rows whose score changed from those that others merely passed, or made room for.

A score *stood still* if it is the same as before, or if it went the way of most others: all were
shifted, rescaled or bent by one rising curve. Rounding and tiny noise are no change either.
"""

import re
from bisect import bisect_right

import numpy as np
import polars as pl

from rankwise.core.arrays import Floats, Mask
from rankwise.explanation.inputs.ranking import Ranking

_TINY = 1e-3  # Of a score's distance from the median, plus the typical distance.
_NOISE = 7  # Noise reaches this many times its median size,
_APART = 4  # and real changes stand apart from it if they are typically this many times larger.
_COARSE = 0.05  # Of the scores' spread. Under a larger step, rounding could hide real changes.
_MANY = 0.2  # If this share of the scores is the same as before, the scale has not changed.
_FEWEST_ROWS = 10  # To tell a change of scale from changes to single rows.
_N_LINES, _N_JUDGES = 64, 1_000
_FAR_OFF = 10  # From a curve, in distinct scores.
_POSITION_NAME = re.compile(  # At the start of a word, so not in "replacement" or "composition".
    r"(?:(?<![A-Za-z])|(?<=[a-z])(?=[A-Z]))(?i:rank|position|place|percentile|quantile|decile)"
)


def holds_positions(values: pl.Series, n_rows: int | pl.Series) -> bool:
    """Whether a column is named as positions, or counts from the first of `n_rows` as they do.

    For positions within groups, `n_rows` gives the size of each row's group.
    """
    known = values.cast(pl.Float64).drop_nans().drop_nulls().to_numpy()
    if not len(known) or not np.isfinite(known).all():
        return False
    counts_rows = (
        0 <= known.min() <= 1 and np.mean((values <= 2 * n_rows).drop_nulls().to_numpy()) >= 0.9
    )
    return bool(_POSITION_NAME.search(values.name) or (counts_rows and not (known % 0.5).any()))


def gives_only_positions(ranking: Ranking) -> bool:
    if ranking.kind == "score":
        return False
    return ranking.column is None or holds_positions(ranking.values, len(ranking.values))


def score_changes(before: Ranking, after: Ranking) -> Floats:
    """For each row: 1 if its score got better, -1 if it got worse, and 0 if it stood still."""
    old, new = _finite(before, after)
    spread = _spread(new)
    tiny = _TINY * (spread + np.abs(new - np.median(new)))
    old_step, new_step = _step(old), _step(new)
    # Two numbers that are rounded alike differ by a whole step, which is a change.
    changes = _beyond_noise(new - old, tiny + 0.499 * (old_step + new_step))
    if len(old) >= _FEWEST_ROWS and changes.any() and np.ptp(old):
        slope, level = _common_line(old, new)
        rounding = (slope * old_step + new_step) / 2
        floor = tiny + rounding * (rounding < _COARSE * spread)
        for others in (_beyond_noise(new - slope * old - level, floor), _off_the_curve(old, new)):
            if _explains_more(others == 0, changes == 0):
                changes = others
    return changes if before.kind == "score" else -changes


def _finite(*rankings: Ranking) -> list[Floats]:
    """An infinite score becomes one that lies beyond all others, in both tables."""
    both = np.array([one.values.cast(pl.Float64).to_numpy() for one in rankings])
    beyond = 2 * np.abs(both[np.isfinite(both)]).max(initial=1)
    return list(both.clip(-beyond, beyond))


def _spread(values: Floats) -> float:
    return float(np.median(np.abs(values - np.median(values))))


def _step(values: Floats) -> float:
    """The power of ten to which the values were rounded, or 0."""
    some = values[:: len(values) // _N_JUDGES + 1]
    steps = (10.0**-k for k in range(7) if np.allclose(some.round(k), some, rtol=2e-7, atol=0))
    return next(steps, 0.0)


def _beyond_noise(gaps: Floats, floor: Floats | float) -> Floats:
    """The signs of the gaps, with 0 for those that are below the floor or plainly only noise."""
    sizes = np.abs(gaps)
    reach = np.maximum(floor, _NOISE * np.median(sizes))
    is_large = sizes > reach
    stand_apart = is_large.any() and np.mean((sizes > _APART * reach)[is_large]) >= 0.5
    is_rare = is_large.mean() < 0.01  # A few wild rows do not show that all others stood still.
    signs: Floats = np.sign(gaps) * (is_large if stand_apart and not is_rare else sizes > floor)
    return signs


def _common_line(old: Floats, new: Floats) -> tuple[float, float]:
    """The rising line that most rows follow: Rousseeuw's (1984) least median of squares."""
    rng = np.random.default_rng(0)
    first, second = rng.integers(len(old), size=(2, _N_LINES))
    run, rise = old[first] - old[second], new[first] - new[second]
    slopes = np.append(1, rise[run * rise > 0] / run[run * rise > 0])
    some = rng.integers(len(old), size=_N_JUDGES)
    gaps = new[some] - slopes[:, None] * old[some]
    levels = np.median(gaps, axis=1)
    best = np.median(np.abs(gaps - levels[:, None]), axis=1).argmin()
    return float(slopes[best]), float(levels[best])


def _off_the_curve(old: Floats, new: Floats) -> Floats:
    """The side on which each row lies of the rising curve through the most rows.

    Slight noise also leaves many rows on such a curve, but then the others are close to it.
    """
    old, new = (np.unique_inverse(one).inverse_indices.astype(float) for one in (old, new))
    order = np.lexsort([new, old])
    on = order[_longest_rising(new[order].tolist())]
    gaps = new - np.interp(old, old[on], new[on])
    gaps[on] = 0
    stand_apart = gaps.any() and np.median(np.abs(gaps[gaps != 0])) >= _FAR_OFF
    return np.sign(gaps) if stand_apart else np.ones(len(old))


def _longest_rising(values: list[float]) -> list[int]:
    """The places of a longest subsequence that never falls, by patience sorting."""
    tails: list[float] = []
    lengths: list[int] = []
    places: list[int] = []
    for value in values:
        lengths.append(length := bisect_right(tails, value))
        tails[length : length + 1] = [value]
    for place in reversed(range(len(values))):
        if lengths[place] == len(tails) - len(places) - 1:
            places.append(place)
    return places[::-1]


def _explains_more(still: Mask, known: Mask) -> bool:
    """Whether most rows are `still`, far more than are `known` to be, and with those if many."""
    keeps_known = known.mean() < _MANY or still[known].mean() >= 0.95
    return bool(still.mean() > max(0.5, 2 * known.mean()) and keeps_known)
