"""Cut the top and the bottom from a ranking."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rankwise.errors import InputError
from rankwise.explanation.measures import least_numerator
from rankwise.explanation.ranking import Ranking
from rankwise.wording import counted

END_NAMES = ("top", "bottom")
DEFAULT_SHARE = 0.05
DEFAULT_MIN_ROWS = 30

Size = int | float | None  # Rows, a share, or the default.
Rows = NDArray[np.intp]


@dataclass(frozen=True)
class Ends:
    """The row numbers of each end, in ranked order within each group."""

    top: Rows
    bottom: Rows
    by_group: NDArray[np.int64]  # (2, n_groups): the rows of each group in each end.
    n_rows: int  # All the ranked rows, the middle included.
    notes: tuple[str, ...]

    @property
    def sizes(self) -> tuple[int, int]:
        return len(self.top), len(self.bottom)

    @property
    def rows(self) -> Rows:
        return np.concatenate([self.top, self.bottom])


def cut_ends(ranking: Ranking, groups: pl.Series | None, top: Size, bottom: Size) -> Ends:
    """Cut `top` and `bottom` from the whole ranking, or from each of its groups."""
    order, scores = ranking.order()
    notes = []
    if unranked := len(ranking.values) - len(order):
        notes.append(f"Left out {counted(unranked, 'row')} with no {ranking.kind}.")
    if not len(order):
        raise InputError(f"There are no ends: the table has no rows with a {ranking.kind}.")

    if groups is None:
        wanted = _sizes(len(order), top, bottom)
        sizes = _move_off_ties(scores, *wanted)
        if sizes is None:
            raise InputError(
                f"There are no ends: all {len(order):,} rows have the same {ranking.kind}, "
                f"{scores[0]}. Rank them by a column that tells them apart."
            )
        notes += [
            f"Tied rows stay together, so the {name} has {counted(size, 'row')}, not {asked:,}."
            for name, size, asked in zip(END_NAMES, sizes, wanted, strict=True)
            if size != asked
        ]
        return Ends(
            order[: sizes[0]],
            order[-sizes[1] :],
            np.array(sizes)[:, None],
            len(order),
            tuple(notes),
        )

    tops, bottoms, group_notes = _cut_groups(order, scores, groups, top, bottom)
    by_group = np.array([list(map(len, tops)), list(map(len, bottoms))])
    rows = np.concatenate(tops), np.concatenate(bottoms)
    return Ends(*rows, by_group, len(order), (*notes, *group_notes))


def group_codes(groups: pl.Series) -> NDArray[np.int64]:
    """Number the groups in rising order from 1, with 0 for the rows that have none."""
    known = groups.fill_nan(None) if groups.dtype.is_float() else groups
    return known.rank("dense").fill_null(0).to_numpy().astype(np.int64)


@lru_cache(maxsize=1024)  # Many groups have the same size.
def _rows_in_share(share: float, n: int) -> int:
    """Round down exactly: `int(0.29 * 100)` is 28."""
    rows = least_numerator(share, n)
    return rows - (rows / n > share)


def _sizes(n: int, top: Size, bottom: Size) -> tuple[int, int]:
    sizes = []
    for name, size in zip(END_NAMES, (top, bottom), strict=True):
        if size is None:
            rows = max(_rows_in_share(DEFAULT_SHARE, n), min(DEFAULT_MIN_ROWS, n // 3))
            problem = f"a ranking of {counted(n, 'row')} is too short. It needs at least 3."
        else:
            rows = size if isinstance(size, int) else _rows_in_share(size, n)
            problem = f"`{name}={size}` of {n:,} rows is less than one row. Give a larger share."
        if rows == 0:
            raise InputError(f"There are no ends: {problem}")
        sizes.append(rows)
    if sum(sizes) > n:
        raise InputError(
            f"The ends overlap: the top {sizes[0]:,} and the bottom {sizes[1]:,} rows are more "
            f"than the {n:,} ranked. Lower `top` or `bottom`."
        )
    return sizes[0], sizes[1]


def _size_in_group(n: int, size: Size) -> int:
    return size if isinstance(size, int) else max(1, _rows_in_share(size or DEFAULT_SHARE, n))


def _move_off_ties(scores: NDArray[Any], top: int, bottom: int) -> tuple[int, int] | None:
    """Move each cut to the nearest change of score, outwards if two are as near.

    A cut on a change leaves rows on both sides, so no end is empty, and since `top + bottom` is at
    most the number of rows, the cuts never cross. None means that the score never changes.
    """
    changes = np.flatnonzero(scores[1:] != scores[:-1]) + 1
    if not len(changes):
        return None
    from_bottom = len(scores) - changes[::-1]
    return (
        int(changes[np.abs(changes - top).argmin()]),
        int(from_bottom[np.abs(from_bottom - bottom).argmin()]),
    )


def _cut_groups(
    order: Rows, scores: NDArray[Any], groups: pl.Series, top: Size, bottom: Size
) -> tuple[list[Rows], list[Rows], list[str]]:
    codes = group_codes(groups)[order]
    by_group = np.argsort(codes, kind="stable")
    tops, bottoms = [], []
    n_tied = n_small = n_moved = 0
    for members in np.split(by_group, np.flatnonzero(np.diff(codes[by_group])) + 1):
        wanted = _size_in_group(len(members), top), _size_in_group(len(members), bottom)
        sizes = _move_off_ties(scores[members], *wanted)
        if sizes is None:
            n_tied += 1
        elif sum(wanted) > len(members):
            n_small += 1
        else:
            n_moved += sizes != wanted
            tops.append(order[members[: sizes[0]]])
            bottoms.append(order[members[-sizes[1] :]])

    skipped = [
        f"{counted(n, 'group')} of {groups.name!r} {why}"
        for n, why in [(n_tied, "whose rows all tie"), (n_small, "in which the ends would overlap")]
        if n
    ]
    if not tops:
        raise InputError(
            f"There are no ends, as `group` skips {' and '.join(skipped)}. "
            "Lower `top` and `bottom`, or choose another `group`."
        )
    notes = [f"Skipped {some}." for some in skipped]
    if n_moved:
        notes.append(f"Tied rows stay together, which moved a cut in {counted(n_moved, 'group')}.")
    if not codes.all():
        notes.append(f"The rows with no {groups.name!r} form a group of their own.")
    return tops, bottoms, notes
