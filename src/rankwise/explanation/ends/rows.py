"""Cut the top and the bottom from a ranking that is held in memory."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from rankwise.core.arrays import Integers, Rows
from rankwise.explanation.ends.sizes import Census, Counts, Size, Ties, score_changes
from rankwise.explanation.inputs.ranking import Ranking


@dataclass(frozen=True)
class Ends:
    """The row numbers of each end, group by group."""

    top: Rows
    bottom: Rows
    by_group: Counts  # The rows in each end, for the groups that have ends.
    between: Integers  # The rows in the middle of each of those groups.
    n_rows: int  # All the ranked rows.
    notes: tuple[str, ...]

    @classmethod
    def of(
        cls, top: Rows, bottom: Rows, census: Census, sizes: Counts, notes: tuple[str, ...]
    ) -> "Ends":
        by_group, between = sizes.compress(sizes[0] > 0, axis=1), census.between(sizes)
        return cls(top, bottom, by_group, between, int(census.counts.sum()), notes)

    @property
    def sizes(self) -> tuple[int, int]:
        return len(self.top), len(self.bottom)

    @property
    def rows(self) -> Rows:
        return np.concatenate([self.top, self.bottom])


def cut_ends(ranking: Ranking, groups: pl.Series | None, top: Size, bottom: Size) -> Ends:
    """Cut `top` and `bottom` from the whole ranking, or from each of its groups."""
    order, scores = ranking.order()
    counts, name, nameless = np.array([len(order)]), None, False
    if groups is not None:
        codes = group_codes(groups)[order]
        by_group = np.argsort(codes, kind="stable")
        order, scores = order[by_group], scores[by_group]
        counts, name, nameless = np.unique_counts(codes).counts, groups.name, not codes.all()
    census = Census(ranking.kind, name, counts, len(ranking.values) - len(order), nameless)
    wanted = census.wanted(top, bottom)
    stops = counts.cumsum()
    starts = stops - counts
    ties = Ties.among(score_changes(scores, starts), starts, stops, wanted)
    sizes, notes = census.settle(wanted, ties, scores[0])
    rows = order[_spans(starts, sizes[0])], order[_spans(stops - sizes[1], sizes[1])]
    return Ends.of(*rows, census, sizes, notes)


def group_codes(groups: pl.Series) -> Integers:
    """Number the groups in rising order from 1, with 0 for the rows that have none."""
    known = groups.fill_nan(None) if groups.dtype.is_float() else groups
    return known.rank("dense").fill_null(0).to_numpy().astype(np.int64)


def _spans(starts: Rows, lengths: Rows) -> Rows:
    """`range(start, start + length)` for each pair, joined."""
    shifts: Rows = np.repeat(starts - (lengths.cumsum() - lengths), lengths)
    return np.arange(len(shifts)) + shifts
