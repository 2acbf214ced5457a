"""The columns that describe the rows of both rankings, with how each of them changed.

A column that only restates the rankings, or the move between them, is an *echo*. It is left out,
since a rule on it would explain nothing.
"""

import re
from collections.abc import Iterable, Iterator

import numpy as np
import polars as pl

from rankwise.comparison.displacement import gives_only_positions, holds_positions, score_changes
from rankwise.comparison.sides import Side
from rankwise.core.names import column_names
from rankwise.core.notes import Note
from rankwise.core.wording import listed
from rankwise.reading.cells.text import holds_objects, normalized
from rankwise.reading.layout.names import find_column
from rankwise.rules.usable_columns import is_usable

_MOST_ROWS = 3_000
_COPY_CORRELATION, _MOVE_CORRELATION, _LEAST_CORRELATION = 0.999, 0.99, 0.1
_FEW_VALUES = 5
_FEWEST_STEPS = 8  # With fewer, a column could follow the ranking by chance.
_EXCEPTIONS = 0.02
_WIDEST_GAP = 0.4  # Of the range of the middle half of the moves.
_DIRECTIONS = re.compile(
    r"(?<![a-z])(move[dr]?|movement|trend|direction|riser?|rising|rose|faller|falling|fall|fell"
    r"|climbed|improved|up|down)(?![a-z])|[▲▼↑↓]",
    re.IGNORECASE,
)


def describing_columns(
    before: Side, after: Side, columns: object, exclude: object, categorical: object
) -> tuple[list[pl.Series], list[str], list[Note]]:
    """The columns, the names of those that are codes, and notes. Both sides hold the same rows.

    A column has its later values, unless only the earlier table has it. The options may name a
    column of either table, which then stands for its change too, or the change alone.
    """
    roles = {name for side in (before, after) for name in (*side.id_columns, side.ranking.column)}
    known = {one.name: one for one in (*before.frame, *after.frame)}
    spelled = list(dict.fromkeys([*known, *(name for one in known for name in _change_names(one))]))
    chosen, left_out, codes = (
        {find_column(name, spelled, option=option) for name in column_names(given, spelled)}
        for option, given in [
            ("columns", columns),
            ("exclude", exclude),
            ("categorical", categorical),
        ]
    )
    offered = [name for name in known if name not in roles | left_out]
    notes = _find_echoes(offered if columns is None else [], before, after)
    left_out |= {name for note in notes for name in note.columns}
    found, changed = [], []
    for name, later in known.items():
        if name in roles | left_out:
            continue
        change = None
        if name in before.frame.columns and name in after.frame.columns:
            change = _change(before.frame[name], later, is_code=name in codes)
        is_wanted = columns is None or name in chosen
        found += [later] * is_wanted
        is_new = change is not None and change.name not in left_out | set(known)
        if change is not None and is_new and (is_wanted or change.name in chosen):
            found.append(change)
            changed.append((name, change.name))
    if changed:
        names, added = zip(*changed, strict=True)
        text = (
            f"The tables differ in {listed(names)}. Rules use the later values, and also "
            f"{listed(added)}."
        )
        notes.append(Note(text, "columns-changed", columns=names))
    return found, [one.name for one in found if one.name in codes], notes


def _folded(column: pl.Series) -> pl.Series:
    """Text in another letter case, or with other spaces, has not changed."""
    text = normalized(column.cast(pl.String)).str.to_lowercase()
    return text.str.replace_all(r"\s+", " ").str.strip_chars()


def _change_names(name: str) -> tuple[str, str]:
    return f"change in {name}", f"{name} changed"


def _change(earlier: pl.Series, later: pl.Series, *, is_code: bool) -> pl.Series | None:
    """The difference of two numbers, or whether another value changed. None if all rows agree."""
    by_amount, by_kind = _change_names(later.name)
    pair = earlier, later
    if any(holds_objects(one.dtype) for one in pair):
        return None
    if all(one.dtype.is_numeric() for one in pair):
        old, new = (one.cast(pl.Float64).fill_nan(None) for one in pair)
        # Rounding undoes the error of a subtraction, and that of a table with narrower floats.
        digits = 6 if pl.Float32 in (earlier.dtype, later.dtype) else 12
        size = np.nanmax(np.nan_to_num(np.abs([old.to_numpy(), new.to_numpy()]), posinf=0), axis=0)
        is_same = ((new - old).abs() <= pl.Series(size * 10.0**-digits)) | old.eq_missing(new)
        is_same = is_same.fill_null(False)
        change = (new - old).round_sig_figs(6).set(is_same & new.is_not_null(), 0).alias(by_amount)
        if is_code or not change.abs().sum():  # Or it only went missing, or was filled in.
            change = (~is_same).alias(by_kind)
    elif all(one.dtype in (pl.Date, pl.Datetime) for one in pair):
        change = later.dt.epoch("ms").ne_missing(earlier.dt.epoch("ms")).alias(by_kind)
    else:
        old, new = (_folded(one) for one in pair)
        change = new.ne_missing(old).alias(by_kind)
    return change if change.n_unique() > 1 else None


def _find_echoes(names: Iterable[str], before: Side, after: Side) -> list[Note]:
    """A note for each kind of such columns among the `names`. Both sides hold the same rows."""
    step = len(before.ids) // _MOST_ROWS + 1
    rows = pl.Series(np.arange(0, len(before.ids), step))
    passed = before.positions.rank("min").cast(pl.Int64) - after.positions.rank("min")
    sides = before.on_rows(rows), after.on_rows(rows)
    old, new = (side.ranking.values.cast(pl.Float64) for side in sides)
    places = [sides[0].positions - sides[1].positions, passed.gather(rows)]
    scores = [new - old, new / old, new / old - 1, 100 * (new / old - 1)]
    changed = pl.Series(score_changes(sides[0].ranking, sides[1].ranking) != 0)
    changed &= not any(gives_only_positions(side.ranking) for side in sides)
    own_moves = [move.filter(changed) for move in scores[:2]]

    held = {name: [side for side in sides if name in side.frame.columns] for name in names}
    cells = {name: [side.frame[name] for side in held[name]] for name in held}
    cells = {name: own for name, own in cells.items() if all(is_usable(c.dtype) for c in own)}
    # A column that is the same in both tables may well be what the scores are computed from.
    fixed = {name for name, own in cells.items() if own[1:] and own[0].equals(own[1])}
    copies = [
        name
        for name in cells
        if all(_is_order(s.frame[name], sides, s, step, is_fixed=name in fixed) for s in held[name])
    ]
    for name in copies:  # A published move is a difference of published ranks.
        if len(cells[name]) == 2 and name not in fixed:
            places.append(cells[name][0].cast(pl.Float64) - cells[name][1].cast(pl.Float64))
    moves = [
        name
        for name, own in cells.items()
        if name not in copies
        and (
            _is_move(own[-1], places, scores, is_fixed=name in fixed)
            or _cuts_moves(own[-1].filter(changed), own_moves)
        )
    ]
    kinds = [
        (moves, "holds the move itself", "move-column-skipped"),
        (copies, "repeats a ranking, as a whole or within groups", "ranking-column-skipped"),
    ]
    return [
        Note(
            f"Left out {listed(found)}: {'each' if found[1:] else 'it'} {what}. To keep a column, "
            "name it in `columns`.",
            code,
            columns=found,
        )
        for found, what, code in kinds
        if found
    ]


def _is_move(
    column: pl.Series, places: list[pl.Series], scores: list[pl.Series], *, is_fixed: bool
) -> bool:
    """Whether it gives the change of position or of score: as a number, in size or in a word."""
    if column.n_unique() <= _FEW_VALUES:
        words = " ".join([column.name, *column.drop_nulls().unique().cast(pl.String)])
        signs = [move.sign() for move in (*places, scores[0])]
        if _DIRECTIONS.search(words):
            signs += [sign > 0 for sign in signs] + [sign < 0 for sign in signs]
            return any(_tells(column, sign) for sign in signs)
        if column.dtype.is_numeric() and {-1, 1} <= set(column.unique()) <= {-1, 0, 1, None}:
            return any(_tells(column, sign) for sign in signs[:-1])
        return column.dtype.is_numeric() and any(_equal_in_size(column, one) for one in places)
    if not column.dtype.is_numeric():  # Such as "▲ 3", or "up 3".
        column = column.cast(pl.String).str.extract(r"^\D{0,6}(\d+)\D{0,8}$").cast(pl.Float64)
    follows = places if is_fixed else places + scores
    least = _COPY_CORRELATION if is_fixed else _MOVE_CORRELATION
    return any(_equal_in_size(column, move) for move in places + scores) or any(
        _correlation(column, move) >= least for move in follows
    )


def _cuts_moves(column: pl.Series, moves: list[pl.Series]) -> bool:
    """Whether its values name ranges of the move that adjoin, as "better" and "worse" do.

    The rows of a real cause overlap with the others, or else a gap lies between them.
    """
    n_cuts, adjoin = column.n_unique() - 1, []
    for move in moves if 0 < n_cuts < _FEW_VALUES else []:
        order = move.arg_sort()
        starts = np.flatnonzero(np.diff(column.gather(order).rle_id().to_numpy())) + 1
        if len(starts) == n_cuts and np.isfinite(sizes := move.gather(order).to_numpy()).all():
            gaps = sizes.take(starts + _FEWEST_STEPS, mode="clip")
            gaps -= sizes.take(starts - _FEWEST_STEPS, mode="clip")
            adjoin.append((gaps < _WIDEST_GAP * np.ptp(np.percentile(sizes, [25, 75]))).all())
    return bool(adjoin) and all(adjoin)


def _tells(column: pl.Series, sign: pl.Series) -> bool:
    """Whether each of its values goes with one sign."""
    counts = pl.DataFrame({"value": column, "sign": sign}).group_by("value", "sign").len()
    n_told = counts.group_by("value").agg(pl.col("len").max())["len"].sum()
    n_unusual = len(sign) - sign.unique_counts().sort()[-1]
    return bool(len(sign) - n_told < _EXCEPTIONS * n_unusual)


def _equal_in_size(column: pl.Series, move: pl.Series) -> bool:
    """On nearly all rows that moved, up to a rounding that is small beside the usual move."""
    own, size = (one.cast(pl.Float64).abs().to_numpy() for one in (column, move))
    moved = np.isfinite(size) & (size > 0)
    if moved.sum() < _FEWEST_STEPS:
        return False
    return bool(np.mean(np.abs(own - size)[moved] <= 0.1 * np.median(size[moved])) >= 0.9)


def _is_order(
    column: pl.Series, sides: tuple[Side, Side], own: Side, step: int, *, is_fixed: bool
) -> bool:
    """Whether it has the order of either ranking. Positions may also have it within groups.

    Each row stands for `step` rows of its table.
    """
    if not column.dtype.is_numeric():
        return False
    likeness = [_correlation(column, side.positions) for side in sides]
    if not holds_positions(column, step * len(column)):
        return not is_fixed and max(likeness) >= _COPY_CORRELATION
    return any(
        correlation >= _COPY_CORRELATION or _follows(column, side.positions, group)
        for side, correlation in zip(sides, likeness, strict=True)
        if correlation >= _LEAST_CORRELATION
        for group in _groups(own.frame.drop(column.name))
        if holds_positions(column, step * _sizes(group))
    )


def _groups(frame: pl.DataFrame) -> Iterator[pl.Series]:
    """All rows as one group, and then each column whose values repeat."""
    yield pl.zeros(frame.height, eager=True)
    for column in frame:
        if is_usable(column.dtype) and 1 < column.n_unique() <= frame.height / 2:
            yield column


def _sizes(group: pl.Series) -> pl.Series:
    return pl.DataFrame({"group": group}).select(pl.len().over("group")).to_series()


def _follows(column: pl.Series, positions: pl.Series, group: pl.Series) -> bool:
    """Whether, down each group, the column steps in only one direction."""
    rows = pl.DataFrame({"value": column.cast(pl.Float64), "at": positions, "group": group})
    means = rows.group_by("group", "at").agg(pl.col("value").mean()).sort("group", "at")
    steps = means["value"].diff().filter(means["group"].eq_missing(means["group"].shift()))
    fewer, more = sorted([len(steps.filter(steps > 1e-9)), len(steps.filter(steps < -1e-9))])
    variance = pl.col("value").var().fill_null(0)
    # Rows that tie in the ranking must have like values too.
    is_told = rows.select(variance.over("group", "at").mean() <= _EXCEPTIONS * variance).item()
    return bool(more >= _FEWEST_STEPS and fewer <= _EXCEPTIONS * more and is_told)


def _correlation(column: pl.Series, other: pl.Series) -> float:
    """The size of the rank correlation, or 0 if there is too little to tell."""
    pair = pl.DataFrame({"a": column, "b": other}).cast(pl.Float64).fill_nan(None).drop_nulls()
    if pair.height < max(3, len(column) / 2):
        return 0.0
    return float(np.nan_to_num(abs(pair.select(pl.corr("a", "b", method="spearman")).item())))
