"""Tell scores from positions, since a ranker that is given scores learns every order backwards."""

import numpy as np

from rankwise.core.arrays import Floats
from rankwise.core.notes import Note

_MOST_ROWS = 10_000
_PLAUSIBLE_POSITION = 30


def scores_notes(Y: Floats) -> list[Note]:
    """Return a warning if the rank matrix plainly holds scores."""
    if not (sign := _sign_of_scores(Y[:: len(Y) // _MOST_ROWS + 1])):
        return []
    text = (
        f"Y looks like scores, not positions: it holds {sign}. The lowest number in a row counts "
        "as first. If the highest is best, give from_scores(Y). If the lowest is, give "
        "from_scores(-Y), which has the same orders."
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
