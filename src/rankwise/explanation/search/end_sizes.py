"""The paper's search over the sizes of the ends: cut, bin and search again at each size.

Sizes are compared by their significant rules. Counting all rules would favour tiny ends, where
chance alone makes many.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from rankwise.core.errors import InputError
from rankwise.core.notes import Note
from rankwise.core.progress import Progress
from rankwise.core.wording import counted
from rankwise.explanation.binning.candidates import bin_columns
from rankwise.explanation.ends.cut_ends import cut_ends
from rankwise.explanation.ends.sizes import EndSize
from rankwise.explanation.inputs.read_inputs import LargeTable
from rankwise.explanation.inputs.settings import Band, Size
from rankwise.explanation.inputs.table import RankedTable
from rankwise.explanation.search.findings import check_width, search_rules

AUTO_SHARES = (0.01, 0.02, 0.05, 0.1, 0.2, 1 / 3)
SHARES_ABOVE_BAND = (0.1, 0.2, 0.35, 0.5, 0.75, 1)
CURVE_SHARES = (0.01, 0.02, 0.05, 0.1, 0.2, 0.35, 0.5)
_LONGEST = 2  # As in the paper's comparison of sizes.
_MOST_RULES = 2_000_000


@dataclass(frozen=True, order=True)
class _Trial:
    """What one pair of sizes gives. The better trial compares as greater."""

    n_significant: int
    strength: float  # Minus the smallest p_adjusted, which breaks ties.
    n_rules: int


def choose_end_sizes(
    table: RankedTable | LargeTable, progress: Progress
) -> RankedTable | LargeTable:
    """Choose each size that is "auto". Every p-value is then corrected for the pairs tried."""
    given = table.settings
    if isinstance(table, LargeTable) or not any(given.auto):
        return table
    tops = _auto_tops(given.band) if given.auto[0] else [given.top]
    bottoms: Sequence[Size | Band] = AUTO_SHARES if given.auto[1] else [given.bottom]
    pairs = list(product(tops, bottoms))
    table = replace(table, settings=replace(given, n_sizes_tried=len(pairs)))
    trials = {}
    for k, (top, bottom) in enumerate(pairs):
        progress("Trying sizes of the ends", k / len(pairs))
        if (trial := _try_sizes(table, top, bottom)) and trial.n_significant:
            trials[top, bottom] = trial
    if not trials:
        text = "No size of the ends gives a significant rule, so they have the default size."
        return table.with_note(Note(text, "end-sizes-default"))
    top, bottom = max(trials, key=trials.__getitem__)
    text = (
        f"Of {len(pairs)} pairs of sizes, these ends give the most significant rules of up to two "
        f"conditions: {counted(trials[top, bottom].n_significant, 'rule')}. The p-values are "
        "corrected for that search."
    )
    table = replace(table, settings=replace(table.settings, top=top, bottom=bottom))
    return table.with_note(Note(text, "end-sizes-chosen"))


def rules_by_size(table: RankedTable) -> tuple[EndSize, ...]:
    """The curve that the report draws. It is of equal ends, so a band has none."""
    if table.settings.band:
        return ()
    trials = {share: _try_sizes(table, share, share) for share in CURVE_SHARES}
    return tuple(EndSize(share, t.n_rules, t.n_significant) for share, t in trials.items() if t)


def _auto_tops(band: Band | None) -> Sequence[Size]:
    """The top must stay above a band, so it is then a share of the positions above."""
    if band is None or band.first is None:
        return AUTO_SHARES
    return sorted({max(1, round(share * (band.first - 1))) for share in SHARES_ABOVE_BAND})


def _try_sizes(table: RankedTable, top: Size, bottom: Size | Band) -> _Trial | None:
    settings = replace(
        table.settings,
        top=top,
        bottom=bottom,
        max_length=min(table.settings.max_length or _LONGEST, _LONGEST),
        max_rules=_MOST_RULES,
        measure="leverage",
    )
    try:
        cut = cut_ends(replace(table, settings=settings))
        check_width(cut)
        p = search_rules(bin_columns(cut)).rules.p_adjusted
    except InputError:  # Such as ends that overlap, or that hold no row.
        return None
    return _Trial(int(np.count_nonzero(p <= settings.alpha)), -p.min(initial=1), len(p))
