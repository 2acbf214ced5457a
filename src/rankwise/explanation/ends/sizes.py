"""Place the cuts in each group: for the top, and for the bottom or a band that takes its place.

This sees only counts of rows, so a stream agrees with a table in memory.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rankwise.core.arrays import Integers, Rows
from rankwise.core.errors import InputError
from rankwise.core.notes import Note
from rankwise.core.wording import counted
from rankwise.explanation.inputs.settings import Band, Size
from rankwise.rules.measures import least_numerator

TOP, BOTTOM, MIDDLE, OUTSIDE = range(4)  # A row's side. Outside is unranked, or in a skipped group.
DEFAULT_SHARE = 0.05
DEFAULT_MIN_ROWS = 30

Counts = Integers  # (2, n_groups), the top first.


@dataclass(frozen=True)
class RowCounts:
    """The rows of a ranking, counted. With no `group`, they are all one group."""

    kind: str  # What ranks them: "score", "rank" or "position".
    group: str | None
    ranked: Integers  # The ranked rows of each group, none of which is empty.
    n_unranked: int = 0
    has_nameless_group: bool = False

    def of_end(self, name: str, size: Size) -> Integers:
        """The rows asked for in one end of each group."""
        if not self.ranked.sum():
            raise InputError(f"There are no ends: the table has no rows with a {self.kind}.")
        if self.group is None:
            return np.array([end_size(int(self.ranked[0]), name, size)])
        distinct, index = np.unique(self.ranked, return_inverse=True)
        return np.array([_size_in_group(n, size) for n in distinct.tolist()], np.int64)[index]

    @property
    def notes(self) -> list[Note]:
        text = f"Left out {counted(self.n_unranked, 'row')} with no {self.kind}."
        return [Note(text, "rows-unranked")] if self.n_unranked else []

    def all_tied(self, some_score: Any) -> InputError:
        return InputError(
            f"There are no ends: all {self.ranked[0]:,} rows have the same {self.kind}, "
            f"{some_score}. Rank them by a column that tells them apart."
        )

    def between(self, sizes: Counts) -> Integers:
        """The rows in the middle of each group that has ends of these sizes."""
        middle: Integers = (self.ranked - sizes.sum(axis=0))[sizes[TOP] > 0]
        return middle

    def on_groups(self, n_tied: int, n_small: int, n_moved: int, too_small: str) -> list[Note]:
        reasons = {"whose rows all tie": n_tied, too_small: n_small}
        skipped = [
            f"{counted(n, 'group')} of {self.group!r} {why}" for why, n in reasons.items() if n
        ]
        if n_tied + n_small == len(self.ranked):
            raise InputError(
                f"There are no ends, as `group` skips {' and '.join(skipped)}. "
                "Lower `top` and `bottom`, or choose another `group`."
            )
        columns = [str(self.group)]
        notes = [Note(f"Skipped {some}.", "groups-skipped", columns=columns) for some in skipped]
        if n_moved:
            text = f"Tied rows stay together, which moved a cut in {counted(n_moved, 'group')}."
            notes.append(Note(text, "ties-moved-cut", columns=columns))
        if self.has_nameless_group:
            text = f"The rows with no {self.group!r} form a group of their own."
            notes.append(Note(text, "group-missing", columns=columns))
        return notes


@dataclass(frozen=True)
class Placed:
    """Where the ends are in each group. A group that is skipped has no rows in either."""

    sizes: Counts
    ahead: Integers  # The rows that are ranked above the second end.
    notes: tuple[Note, ...]


@dataclass(frozen=True)
class EndSize:
    """What equal ends of some size give, with rules of up to two conditions."""

    share: float  # Of the rows, in each end.
    n_rules: int
    n_significant: int


class EndCuts:
    """Two cuts in each group: after the top, and before the bottom."""

    def __init__(self, counts: RowCounts, top: Size, bottom: Size) -> None:
        self.counts = counts
        # The sizes asked for. In a group that is too small, they overlap.
        self.reach = np.array([counts.of_end("top", top), counts.of_end("bottom", bottom)])
        if counts.group is None and self.reach.sum() > counts.ranked[0]:
            raise InputError(
                f"The ends overlap: the top {self.reach[0, 0]:,} and the bottom "
                f"{self.reach[1, 0]:,} rows are more than the {counts.ranked[0]:,} ranked. "
                "Lower `top` or `bottom`."
            )

    def settle(self, changes: Rows, starts: Rows, stops: Rows, some_score: Any) -> Placed:
        """Move each cut to the nearest change of score, outwards if two are as near.

        A cut on a change leaves rows on both sides, so no end is empty, and since the wanted sizes
        fit in the group, the cuts never cross.
        """
        counts, wanted = self.counts, self.reach
        first, stop = _tied_with(changes, np.array([starts + wanted[0] - 1, stops - wanted[1]]))
        # From each end: the rows ahead of those that tie with the last one wanted, and with them.
        before = np.array([first[0] - starts, stops - stop[1]])
        through = np.array([stop[0] - starts, stops - first[1]])
        can_shrink, can_grow = before > 0, through < counts.ranked
        nearer_out = wanted - before <= through - wanted
        sizes = np.where(can_shrink & (nearer_out | ~can_grow), before, through)
        tied = ~(can_shrink | can_grow)[0]
        small = ~tied & (wanted.sum(axis=0) > counts.ranked)
        sizes[:, tied | small] = 0

        notes = counts.notes
        if counts.group is not None:
            moved = (sizes != wanted).any(axis=0) & ~(tied | small)
            n_tied, n_small, n_moved = (int(n.sum()) for n in (tied, small, moved))
            notes += counts.on_groups(n_tied, n_small, n_moved, "in which the ends would overlap")
        elif tied[0]:
            raise counts.all_tied(some_score)
        else:
            for name, size, asked in zip(("top", "bottom"), sizes[:, 0], wanted[:, 0], strict=True):
                if size != asked:
                    rows = counted(size, "row")
                    text = f"Tied rows stay together, so the {name} has {rows}, not {asked:,}."
                    notes.append(Note(text, "ties-moved-cut"))
        return Placed(sizes, counts.ranked - sizes[BOTTOM], tuple(notes))


class BandCuts:
    """Three cuts in each group: after the top, before the band, and after the band.

    Each is counted in rows from the top. Like `EndCuts`, it sees only counts.
    """

    def __init__(self, counts: RowCounts, top: Size, band: Band) -> None:
        self.counts, self.band, self.notes = counts, band, list[Note]()
        ranked, self.top = counts.ranked, counts.of_end("top", top)
        if band.first is None:
            self.start, self.stop = self.top, ranked
            if counts.group is None and self.top[0] >= ranked[0]:
                raise InputError(
                    f"A top of {counted(self.top[0], 'row')} leaves none of the {ranked[0]:,} "
                    "ranked rows to compare it with. Lower `top`."
                )
            return
        self._check_inside(band.first if counts.group else band.last)
        if (most := self.top.max()) >= band.first:
            self._keep_clear(most, band.first, is_default=top is None)
        self.start = np.minimum(band.first - 1, ranked)
        self.stop = np.minimum(min(band.last, ranked.max()), ranked)

    @property
    def reach(self) -> Counts:
        """How many scores `settle` must see, from the first row and from the last."""
        from_top = self.top if self.band.is_rest else self.stop
        return np.array([from_top, np.ones_like(from_top)])

    def settle(self, changes: Rows, starts: Rows, stops: Rows, some_score: object) -> Placed:
        """Move each cut to the nearest change of score, upwards if two are as near.

        If that would empty the band, it becomes the rows that tie with its last position.
        """

        def tied_with(position: Integers) -> tuple[Integers, Integers, Integers]:
            """The cuts before and after the rows that tie with it, and the nearer of the two."""
            before, through = (at - starts for at in _tied_with(changes, starts + position - 1))
            nearer = np.where(position - before <= through - position, before, through)
            return before, through, nearer

        ranked = self.counts.ranked
        before, through, top = tied_with(self.top)
        tied = (before == 0) & (through == ranked)
        top = np.where(before == 0, through, np.where(through == ranked, before, top))
        start, stop = top, ranked
        if not self.band.is_rest:
            start = np.where(self.start == self.top, top, tied_with(self.start)[2]).clip(top)
            before, through, stop = tied_with(self.stop)
            start, stop = np.where(stop > start, [start, stop], [before, through])
        has_no_band = ~tied & ((self.start >= ranked) | (start < top))
        skipped = tied | has_no_band
        sizes = np.array([top, stop - start]) * ~skipped
        moved = ((top != self.top) | (start != self.start) | (stop != self.stop)) & ~skipped
        if self.counts.group is not None:
            notes = self._on_groups(tied, has_no_band, moved)
        elif tied[0]:
            raise self.counts.all_tied(some_score)
        else:
            notes = self._on_ties(top[0], start[0], stop[0]) if (moved | skipped)[0] else []
        return Placed(sizes, start * ~skipped, (*self.counts.notes, *self.notes, *notes))

    def _check_inside(self, position: int) -> None:
        longest, group = self.counts.ranked.max(), self.counts.group
        if position > longest:
            holder = f"the largest group of {group!r}" if group else "the ranking"
            raise InputError(
                f"`bottom` asks for {self.band}, but {holder} has only "
                f"{counted(longest, 'ranked row')}. Give a band inside it, or `bottom='rest'`."
            )

    def _keep_clear(self, n_top: int, first: int, *, is_default: bool) -> None:
        if not is_default:
            where = " in the largest group" if self.counts.group else ""
            raise InputError(
                f"The ends overlap: the top has {counted(n_top, 'row')}{where}, and `bottom` asks "
                f"for {self.band}. Give `top={first - 1}`, or a band that starts after {n_top:,}."
            )
        self.top = self.top.clip(max=first - 1)
        text = f"The top stops at position {first - 1:,}, where its default size meets the band."
        self.notes.append(Note(text, "top-stops-at-band"))

    def _on_ties(self, top: int, start: int, stop: int) -> list[Note]:
        if start < top:
            raise InputError(
                f"Tied rows stay together, so the top has {counted(top, 'row')} and takes in "
                f"{self.band}. Give `bottom` a band that starts after {top:,}."
            )
        changes = []
        if top != self.top[0]:
            changes.append(f"the top has {counted(top, 'row')}, not {self.top[0]:,}")
        if not self.band.is_rest and (start, stop) != (self.start[0], self.stop[0]):
            changes.append(f"the band is {Band(start + 1, stop)}, not {self.band}")
        return [Note(f"Tied rows stay together, so {one}.", "ties-moved-cut") for one in changes]

    def _on_groups(self, tied: Integers, has_no_band: Integers, moved: Integers) -> list[Note]:
        lack = "with no row below the top" if self.band.is_rest else f"with no row in {self.band}"
        notes = self.counts.on_groups(int(tied.sum()), int(has_no_band.sum()), moved.sum(), lack)
        if n_short := np.count_nonzero((self.stop < self.band.last) & ~tied & ~has_no_band):
            group = str(self.counts.group)
            text = (
                f"In {counted(int(n_short), 'group')} of {group!r}, the ranking ends before "
                f"position {self.band.last:,}, so the band ends with it."
            )
            notes.append(Note(text, "band-cut-short", columns=[group]))
        return notes


def plan_cuts(counts: RowCounts, top: Size, bottom: Size | Band) -> EndCuts | BandCuts:
    """The cuts that the options ask for. Sizes that cannot work raise an error."""
    if isinstance(bottom, Band):
        return BandCuts(counts, top, bottom)
    return EndCuts(counts, top, bottom)


def end_size(n: int, name: str, size: Size) -> int:
    """The rows that the option of this `name` asks for, among `n` that have no groups."""
    if size is None:
        rows = max(_rows_in_share(DEFAULT_SHARE, n), min(DEFAULT_MIN_ROWS, n // 3))
        problem = f"a ranking of {counted(n, 'row')} is too short. It needs at least 3."
    else:
        rows = size if isinstance(size, int) else _rows_in_share(size, n)
        problem = f"`{name}={size}` of {n:,} rows is less than one row. Give a larger share."
    if rows == 0:
        raise InputError(f"There are no ends: {problem}")
    if rows > n:
        raise InputError(
            f"The ends overlap: the {name} {rows:,} rows are more than the {n:,} ranked. "
            f"Lower `{name}`."
        )
    return rows


def score_changes(scores: NDArray[Any], starts: Rows) -> Rows:
    """Where a group starts or its sorted `scores` change, and then their end."""
    is_change = np.ones(len(scores) + 1, bool)
    is_change[1:-1] = scores[1:] != scores[:-1]
    is_change[starts] = True
    return np.flatnonzero(is_change)


def _tied_with(changes: Rows, places: Rows) -> tuple[Rows, Rows]:
    """Where the rows that tie with each of these start and stop. A score begins at each change."""
    after = np.searchsorted(changes, places, side="right")
    return changes[after - 1], changes[after]


def _rows_in_share(share: float, n: int) -> int:
    """Round down exactly: `int(0.29 * 100)` is 28."""
    rows = least_numerator(share, n)
    return rows - (rows / n > share)


def _size_in_group(n: int, size: Size) -> int:
    if isinstance(size, int):
        return min(size, n)
    return max(1, _rows_in_share(size or DEFAULT_SHARE, n))
