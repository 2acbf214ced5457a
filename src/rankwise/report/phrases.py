"""Sentences that the terminal and the page share."""

from rankwise.core.wording import counted
from rankwise.report import Plain


def scorecard_finds(cut: Plain, n_top: int) -> str:
    side = "more" if cut["is_least"] else "fewer"
    return (
        f"A cut-off of {cut['points']:,} points or {side} selects "
        f"{counted(cut['n_selected'], 'row')}. It finds {cut['n_found']:,} of the {n_top:,} in the "
        f"top, and misses {n_top - cut['n_found']:,}."
    )
