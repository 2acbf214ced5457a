"""Cut the top and the bottom from a ranking: in memory here, and in passes in `streaming/`."""

from contextlib import closing

import numpy as np
import polars as pl

from rankwise.core.arrays import Rows
from rankwise.core.progress import Progress, no_progress
from rankwise.explanation.ends.cut import Cut, Ends, group_codes
from rankwise.explanation.ends.sizes import RowCounts, plan_cuts, score_changes
from rankwise.explanation.ends.streaming.passes import stream
from rankwise.explanation.inputs.ranking import Ranking
from rankwise.explanation.inputs.read_inputs import LargeTable
from rankwise.explanation.inputs.settings import Band, Size
from rankwise.explanation.inputs.table import RankedTable


def cut_ends(table: RankedTable | LargeTable, progress: Progress = no_progress) -> Cut:
    """Cut the ends from the whole ranking, or from each of its groups."""
    settings = table.settings
    if isinstance(table, RankedTable):
        return Cut(table, place_ends(table.ranking, table.groups, settings.top, settings.bottom))
    with closing(table.source) as opened:
        return opened.attempt(lambda source: stream(source, table.roles, settings, progress))


def place_ends(ranking: Ranking, groups: pl.Series | None, top: Size, bottom: Size | Band) -> Ends:
    """The ends of a ranking that is in memory."""
    order, scores = ranking.order()
    ranked, has_nameless_group = np.array([len(order)]), False
    if groups is not None:
        codes = group_codes(groups)[order]
        by_group = np.argsort(codes, kind="stable")
        order, scores = order[by_group], scores[by_group]
        ranked, has_nameless_group = np.unique_counts(codes).counts, not codes.all()
    n_unranked = len(ranking.values) - len(order)
    name = None if groups is None else groups.name
    counts = RowCounts(ranking.kind, name, ranked, n_unranked, has_nameless_group)
    cuts = plan_cuts(counts, top, bottom)
    stops = ranked.cumsum()
    starts = stops - ranked
    placed = cuts.settle(score_changes(scores, starts), starts, stops, scores[0])
    first = order[_spans(starts, placed.sizes[0])]
    last = order[_spans(starts + placed.ahead, placed.sizes[1])]
    return Ends.of(first, last, counts, placed)


def _spans(starts: Rows, lengths: Rows) -> Rows:
    """`range(start, start + length)` for each pair, joined."""
    shifts: Rows = np.repeat(starts - (lengths.cumsum() - lengths), lengths)
    return np.arange(len(shifts)) + shifts
