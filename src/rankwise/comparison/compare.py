"""`compare` matches the rows of two rankings, lists their moves, and explains the largest."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import polars as pl

from rankwise.comparison.column_changes import describing_columns
from rankwise.comparison.displacement import gives_only_positions, score_changes
from rankwise.comparison.movement import MANY_STILL, Movement, movement
from rankwise.comparison.result import Comparison, Figures, count_moves, rows_passed
from rankwise.comparison.sides import Side, match_rows, notes_on_sides, read_sides, size_tops
from rankwise.core.arrays import Floats, Mask
from rankwise.core.forks import check_polars_works
from rankwise.core.notes import Note
from rankwise.core.wording import counted
from rankwise.explanation.ends.sizes import end_size
from rankwise.explanation.explain import explain
from rankwise.explanation.inputs.ranking import Ranking
from rankwise.explanation.inputs.settings import Size, check_size
from rankwise.report.origin import records_origin
from rankwise.rules.usable_columns import NoColumnsError, identifies_rows, is_usable

_LABELS = ("the risers", "the fallers")
# The ends are equal in size, so selecting every row would already reach an F1 score of 2/3. With
# the usual weight of 1, a cause that moved few rows would lose to a far wider rule.
_PRECISION_WEIGHT = 2


@records_origin("before", "after")
def compare(
    before: Any,
    after: Any,
    *,
    id: str | Sequence[str],
    score: str | Sequence[str] | None = None,
    rank: str | Sequence[str] | None = None,
    top: int | float | None = None,
    movers: int | float | None = None,
    columns: Sequence[str] | None = None,
    exclude: Sequence[str] = (),
    categorical: Sequence[str] = (),
    conditions: str | Sequence[str] = "basic",
    max_length: int | None = 3,
    alpha: float = 0.05,
    n_jobs: int | None = None,
    random_state: int | None = 0,
    progress: bool = False,
) -> Comparison:
    """Say how a ranking changed: who entered and left its top, and what marks the rows that moved.

    Args:
        before, after: Two tables or files, as for `explain`. They may be the same one.
        id: The column that names a row in both, or a list of columns that do so together.
        score: The column that ranks the rows, where high is the top. Or a pair of names, one for
            each table.
        rank: The same, but low is the top. With neither, the row order is the ranking.
        top: The size of each ranking's top, as a share or a number of rows. By default, both
            have 5% of the shorter one.
        movers: How many risers, and how many fallers, to explain. By default 5% of the shared rows.
        columns, exclude, categorical, conditions, max_length, alpha, n_jobs, random_state,
            progress: As for `explain`.

    Raises:
        InputError: An id is repeated, the tables share no rows, or an option cannot be used.

    Examples:
        >>> import polars as pl, rankwise
        >>> old = pl.DataFrame({"shop": range(400), "sales": range(400), "city": [*"abcd"] * 100})
        >>> new = old.with_columns(pl.col("sales") + 90 * (pl.col("city") == "c"))
        >>> change = rankwise.compare(old, new, id="shop", score="sales", top=20)
        >>> change.overlap, change.explanation.summary["rule"][0]
        (0.25, 'city = c')
    """
    check_polars_works()
    top, movers = check_size("top", top, auto=False), check_size("movers", movers, auto=False)
    old, new = read_sides(before, after, id, score, rank)
    n_tops = size_tops((old, new), top)
    rows, on_ids = match_rows(old, new)
    shared = _in_own_order(rows.drop_nulls(), old, new)
    pair = old.on_rows(shared["old"]), new.on_rows(shared["new"])
    places = [side.positions.rank().to_numpy() for side in pair]
    rise, is_still = _real_moves(*pair)
    n_displaced = int((pair[0].positions != pair[1].positions).filter(is_still).sum())
    notes = [*notes_on_sides(old, new), *on_ids, *_on_turnover(rows)]

    features, codes, on_columns = describing_columns(*pair, columns, exclude, categorical)
    explanation, size = None, _n_movers(shared.height, movers)
    moved = movement(places[0], places[1], rise, is_still, features, size) if rise.any() else None
    if np.array_equal(places[0], places[1]):
        text = "The rows that are in both rankings are in the same order, so no move is explained."
        notes.append(Note(text, "order-unchanged"))
    elif moved is None or not moved.scores.max() > 0 > moved.scores.min():
        text = "Too few rows moved by a change in their own score, so no move is explained."
        notes += [
            *_on_displaced(pair, n_displaced, None, rise),
            Note(text, "moves-not-described"),
        ]
    else:
        notes += _on_displaced(pair, n_displaced, moved.control, rise)
        try:
            explanation = explain(
                pl.DataFrame([shared["id"].alias(new.ids.name), *features]),
                score=_as_ranking(moved),
                id=new.ids.name,
                top=min(size, int((moved.scores > 0).sum())),
                bottom=min(size, int((moved.scores < 0).sum())),
                columns=None if columns is None else [one.name for one in features],
                categorical=codes,
                conditions=conditions,
                max_length=max_length,
                precision_weight=_PRECISION_WEIGHT,
                alpha=alpha,
                n_jobs=n_jobs,
                random_state=random_state,
                progress=progress,
            )
        except NoColumnsError:
            text = "The tables have no other column that could describe the rows that moved."
            notes.append(Note(text, "moves-not-described"))
        notes += on_columns
    is_passive = pl.col("id").is_in(shared["id"].filter(rise == 0).implode())
    positions = rows.select("id", *_positions(rows, old, new), displaced=is_passive)
    figures = Figures(
        ranked_by=" and then ".join(dict.fromkeys(str(side.ranking) for side in pair)),
        n_before=old.n_rows,
        n_after=new.n_rows,
        n_top_before=n_tops[0],
        n_top_after=n_tops[1],
        tau=_tau(*places),
        n_displaced=None if _has_only_positions(pair) else n_displaced,
        **count_moves(positions, *n_tops),
    )
    return Comparison(figures, positions, explanation, notes)


def _in_own_order(shared: pl.DataFrame, old: Side, new: Side) -> pl.DataFrame:
    """Sorted by positions and cells, so that neither ids nor the tables' order sway the result."""
    keys = [old.positions.gather(shared["old"]), new.positions.gather(shared["new"])]
    if pl.DataFrame({"old": keys[0], "new": keys[1]}).is_duplicated().any():
        keys += [
            column.gather(rows)
            for side, rows in [(new, shared["new"]), (old, shared["old"])]
            for column in side.frame.drop(side.id_columns)
            if is_usable(column.dtype) and not identifies_rows(column, len(column))
        ]
    named = [key.alias(str(k)) for k, key in enumerate(keys)]
    return shared.sort([pl.lit(key) for key in named], maintain_order=True)


def _has_only_positions(pair: tuple[Side, Side]) -> bool:
    return any(gives_only_positions(side.ranking) for side in pair)


def _real_moves(before: Side, after: Side) -> tuple[Floats, Mask]:
    """How many rows each one passed by its own doing, and whether its score stood still."""
    rise = rows_passed(before.positions, after.positions).to_numpy()
    if _has_only_positions((before, after)):
        return rise, np.zeros(len(rise), bool)
    changes = score_changes(before.ranking, after.ranking)
    is_still = changes == 0
    # Unless many stood still, the scale itself may have moved, and a change's sign means little.
    is_real = changes * rise > 0 if is_still.mean() >= MANY_STILL else ~is_still
    return rise * is_real, is_still


def _as_ranking(moved: Movement) -> Ranking:
    top, bottom = (
        "the unchanged rows" if end == moved.control else label for end, label in enumerate(_LABELS)
    )
    source = "their move against rows at a like level"
    values = pl.Series("move", moved.scores)
    return Ranking(values, "score", source=source, labels=(top, bottom), control=moved.control)


def _on_displaced(
    pair: tuple[Side, Side], n_displaced: int, control: int | None, rise: Floats
) -> Iterator[Note]:
    if _has_only_positions(pair):
        text = (
            "Only positions are given, so rows that were merely displaced by others cannot be told "
            "apart from rows that changed, and a rule may describe either. If there are scores, "
            "give them as `score`."
        )
        yield Note(text, "positions-only")
    if n_displaced:
        text = (
            f"{counted(n_displaced, 'row')} changed position only because others moved: against "
            "the rest, the score stood still. No rule explains such displaced rows."
        )
        yield Note(text, "rows-displaced")
    if control is not None:
        n_others = int((rise < 0).sum() if control else (rise > 0).sum())
        verb = "fell" if control else "rose"
        text = (
            f"{_LABELS[1 - control].capitalize()} are compared with unchanged rows at a like level."
        )
        if n_others:
            text += f" No rule is sought for the {counted(n_others, 'row')} whose score {verb}."
        yield Note(text, "moves-one-sided")


def _on_turnover(rows: pl.DataFrame) -> list[Note]:
    n_gone, n_new = rows["new"].null_count(), rows["old"].null_count()
    text = (
        f"Only the first ranking has {counted(n_gone, 'row')}, and only the second has {n_new:,}. "
        "They count in positions and in the top, but tau, the risers and the fallers are measured "
        "among the rows that are in both."
    )
    return [Note(text, "rows-joined-or-left")] if n_gone or n_new else []


def _n_movers(n_rows: int, movers: Size) -> int:
    if isinstance(movers, int):
        return movers
    if n_rows < 3 or (movers and movers * n_rows < 1):
        return 1
    return end_size(n_rows, "movers", movers)


def _positions(rows: pl.DataFrame, old: Side, new: Side) -> list[pl.Series]:
    return [
        old.positions.gather(rows["old"]).alias("before"),
        new.positions.gather(rows["new"]).alias("after"),
    ]


def _tau(before: Any, after: Any) -> float | None:
    """Kendall's tau-b. None if all the shared rows tie in one ranking."""
    from scipy.stats import kendalltau

    if not (np.ptp(before) and np.ptp(after)):
        return None
    return round(float(kendalltau(before, after).statistic), 14)
