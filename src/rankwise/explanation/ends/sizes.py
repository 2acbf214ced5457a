"""How many rows each end gets, in each group. It sees only counts, so every engine agrees."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rankwise.core.arrays import Integers, Rows
from rankwise.core.errors import InputError
from rankwise.core.notes import Note
from rankwise.core.wording import counted
from rankwise.explanation.inputs.settings import Size
from rankwise.rules.measures import least_numerator
from rankwise.rules.rule import END_NAMES

TOP, BOTTOM, MIDDLE, OUTSIDE = range(4)  # A row's side. Outside is unranked, or in a skipped group.
DEFAULT_SHARE = 0.05
DEFAULT_MIN_ROWS = 30

Counts = Integers  # (2, n_groups), the top first.


@dataclass(frozen=True)
class Ties:
    """The rows that tie with the last one wanted, counted from their own end of the ranking."""

    before: Counts  # How many rows are ahead of the tied ones.
    through: Counts  # The same, with the tied ones.

    @classmethod
    def among(cls, changes: Rows, starts: Rows, stops: Rows, wanted: Counts) -> "Ties":
        """Each group runs from its start to its stop, and a new score begins at each change."""
        after = np.searchsorted(changes, [starts + wanted[0] - 1, stops - wanted[1]], side="right")
        first, stop = changes[after - 1], changes[after]
        return cls(
            before=np.array([first[0] - starts, stops - stop[1]]),
            through=np.array([stop[0] - starts, stops - first[1]]),
        )


def score_changes(scores: NDArray[Any], starts: Rows) -> Rows:
    """Where a group starts or its sorted `scores` change, and then their end."""
    is_change = np.ones(len(scores) + 1, bool)
    is_change[1:-1] = scores[1:] != scores[:-1]
    is_change[starts] = True
    return np.flatnonzero(is_change)


@dataclass(frozen=True)
class RowCounts:
    """The rows of a ranking, counted. With no `group`, they are all one group."""

    kind: str  # What ranks them: "score", "rank" or "position".
    group: str | None
    ranked: Integers  # The ranked rows of each group, none of which is empty.
    n_unranked: int
    has_nameless_group: bool

    def of_end(self, name: str, size: Size) -> Integers:
        """The rows asked for in one end of each group."""
        if not self.ranked.sum():
            raise InputError(f"There are no ends: the table has no rows with a {self.kind}.")
        if self.group is None:
            return np.array([_size(int(self.ranked[0]), name, size)])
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
        ties = Ties.among(changes, starts, stops, wanted)
        can_shrink, can_grow = ties.before > 0, ties.through < counts.ranked
        nearer_out = wanted - ties.before <= ties.through - wanted
        sizes = np.where(can_shrink & (nearer_out | ~can_grow), ties.before, ties.through)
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
            for name, size, asked in zip(END_NAMES, sizes[:, 0], wanted[:, 0], strict=True):
                if size != asked:
                    rows = counted(size, "row")
                    text = f"Tied rows stay together, so the {name} has {rows}, not {asked:,}."
                    notes.append(Note(text, "ties-moved-cut"))
        return Placed(sizes, counts.ranked - sizes[BOTTOM], tuple(notes))


def _rows_in_share(share: float, n: int) -> int:
    """Round down exactly: `int(0.29 * 100)` is 28."""
    rows = least_numerator(share, n)
    return rows - (rows / n > share)


def _size(n: int, name: str, size: Size) -> int:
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


def _size_in_group(n: int, size: Size) -> int:
    if isinstance(size, int):
        return min(size, n)
    return max(1, _rows_in_share(size or DEFAULT_SHARE, n))
