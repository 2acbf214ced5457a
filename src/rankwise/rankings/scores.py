"""Scores: a number for each label, such as a run time or a yield. NaN is untried.

Inside the package they are *costs*, for which the lowest is best. Finite costs are thus also a rank
matrix. A ranker that takes high scores for positions would learn every order backwards.
"""

from typing import Any, Literal

import numpy as np

from rankwise.core.arrays import Floats
from rankwise.core.errors import InputError
from rankwise.core.notes import Note
from rankwise.core.wording import counted
from rankwise.rankings.matrix import as_float_array

Best = Literal["high", "low"]

_LARGEST = 1e150  # A score beyond this counts as infinite, so that sums stay finite.
_PENALTY = 9  # With run times from 0, a failure then costs 10 times the longest, as in PAR10.
_MOST_ROWS = 10_000
_PLAUSIBLE_POSITION = 30


def sign_of(best: Any) -> float:
    """The factor that turns scores into costs, and costs into scores."""
    if not isinstance(best, str) or best not in ("high", "low"):
        raise InputError(
            f"`best={best!r}` is not known. Choose 'high', as for yields, or 'low', as for times."
        )
    return 1.0 if best == "low" else -1.0


def as_costs(S: Any, best: Any, name: str = "S") -> Floats:
    """Return checked scores as costs, of shape (rows, labels). They may be infinite."""
    sign, scores = sign_of(best), as_float_array(S, name)
    if scores.ndim != 2 or scores.shape[1] < 2:
        raise InputError(
            f"`{name}` has shape {scores.shape}, but must be 2-D, with at least 2 labels. "
            "Give a column of scores for each label."
        )
    return sign * scores + 0.0  # The sum turns -0.0 into 0.0.


def finite_costs(costs: Floats, best: Best) -> tuple[Floats, list[Note]]:
    """Replace each infinite cost by a number well beyond the finite ones, with a note if any is."""
    if not (infinite := np.abs(costs) > _LARGEST).any():
        return costs, []
    finite = costs[np.abs(costs) <= _LARGEST]
    low, high = (finite.min(), finite.max()) if len(finite) else (0.0, 0.0)
    span = high - low or abs(high) or 1.0
    bounded = np.where(infinite, np.where(costs > 0, high + _PENALTY * span, low - span), costs)
    used = " or ".join(f"{value:g}" for value in np.unique(sign_of(best) * bounded[infinite]))
    text = (
        f"A mean needs finite scores, so {counted(int(infinite.sum()), 'infinite score')} will "
        f"count as {used}. To set another penalty, put it in place of the infinities."
    )
    return bounded, [Note(text, "infinite-scores", severity="warning")]


def scores_notes(Y: Floats) -> list[Note]:
    """Return a warning if the rank matrix plainly holds scores."""
    if not (sign := _sign_of_scores(Y[:: len(Y) // _MOST_ROWS + 1])):
        return []
    text = (
        f"Y looks like scores, not positions: it holds {sign}. The lowest number in a row counts "
        "as first. If the highest is best, give from_scores(Y). If the lowest is, give "
        "from_scores(-Y), which has the same orders. To learn from the numbers, use ScoreRanker."
    )
    return [Note(text, "scores-as-positions", severity="warning")]


def _sign_of_scores(Y: Floats) -> str | None:
    """Positions may tie, be mid-ranks, start at 0, have gaps, or be means or shares of ranks."""
    known, m = Y[~np.isnan(Y)], Y.shape[1]
    if not len(known):
        return None
    if known.min() < 0:
        return f"negative numbers, such as {known.min():g}"
    if (fractions := known[known % 0.5 != 0]).size:
        shares = known * 2 * m
        are_shares = known.max() == 1 and np.allclose(shares, shares.round())
        are_means = known.min() >= 1 and np.allclose(Y.sum(axis=1), m * (m + 1) / 2, rtol=0.01)
        return None if are_shares or are_means else f"fractions, such as {fractions[0]:g}"
    are_large = np.median(known) > 3 * m and known.max() > _PLAUSIBLE_POSITION
    if are_large and len(np.unique(known)) > 2 * m:
        return f"numbers up to {known.max():g} for {m} labels"
    return None
