"""Cut the top and the bottom from a ranking: in memory here, and in passes in `streaming/`."""

from contextlib import closing

import numpy as np

from rankwise.core.arrays import Rows
from rankwise.core.progress import Progress, no_progress
from rankwise.explanation.ends.cut import Cut, Ends, group_codes
from rankwise.explanation.ends.sizes import RowCounts, plan_cuts, score_changes
from rankwise.explanation.ends.streaming.passes import stream
from rankwise.explanation.inputs.read_inputs import LargeTable
from rankwise.explanation.inputs.table import RankedTable


def cut_ends(table: RankedTable | LargeTable, progress: Progress = no_progress) -> Cut:
    """Cut the ends from the whole ranking, or from each of its groups."""
    if isinstance(table, RankedTable):
        return Cut(table, _ends_in_memory(table))
    with closing(table.source) as opened:
        return opened.attempt(lambda source: stream(source, table.roles, table.settings, progress))


def _ends_in_memory(table: RankedTable) -> Ends:
    ranking, groups = table.ranking, table.groups
    order, scores = ranking.order()
    ranked, has_nameless_group = np.array([len(order)]), False
    if groups is not None:
        codes = group_codes(groups)[order]
        by_group = np.argsort(codes, kind="stable")
        order, scores = order[by_group], scores[by_group]
        ranked, has_nameless_group = np.unique_counts(codes).counts, not codes.all()
    n_unranked = len(ranking.values) - len(order)
    counts = RowCounts(ranking.kind, table.roles.group, ranked, n_unranked, has_nameless_group)
    cuts = plan_cuts(counts, table.settings.top, table.settings.bottom)
    stops = ranked.cumsum()
    starts = stops - ranked
    placed = cuts.settle(score_changes(scores, starts), starts, stops, scores[0])
    top = order[_spans(starts, placed.sizes[0])]
    bottom = order[_spans(starts + placed.ahead, placed.sizes[1])]
    return Ends.of(top, bottom, counts, placed)


def _spans(starts: Rows, lengths: Rows) -> Rows:
    """`range(start, start + length)` for each pair, joined."""
    shifts: Rows = np.repeat(starts - (lengths.cumsum() - lengths), lengths)
    return np.arange(len(shifts)) + shifts
