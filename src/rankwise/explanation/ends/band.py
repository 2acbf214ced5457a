"""Place the ends when the second is a band of positions, or all the rest, and not the bottom."""

import numpy as np

from rankwise.core.arrays import Integers, Rows
from rankwise.core.errors import InputError
from rankwise.core.notes import Note
from rankwise.core.wording import counted
from rankwise.explanation.ends.sizes import Counts, EndCuts, Placed, RowCounts
from rankwise.explanation.inputs.settings import Band, Size


def plan_cuts(counts: RowCounts, top: Size, bottom: Size | Band) -> "EndCuts | BandCuts":
    """The cuts that the options ask for. Sizes that cannot work raise an error."""
    if isinstance(bottom, Band):
        return BandCuts(counts, top, bottom)
    return EndCuts(counts, top, bottom)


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
            after = np.searchsorted(changes, starts + position - 1, side="right")
            before, through = changes[after - 1] - starts, changes[after] - starts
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
