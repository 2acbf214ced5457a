"""`compare` matches the rows of two rankings, lists their moves, and explains the largest."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import polars as pl

from rankwise.comparison.columns import describing_columns
from rankwise.comparison.movement import movement
from rankwise.comparison.result import Comparison, Figures
from rankwise.comparison.sides import Side, match_rows, read_side, read_whole
from rankwise.core.errors import InputError
from rankwise.core.forks import check_polars_works
from rankwise.core.notes import Note
from rankwise.core.wording import counted
from rankwise.explanation.binning.attributes import NoColumnsError
from rankwise.explanation.ends.sizes import RowCounts
from rankwise.explanation.explain import explain
from rankwise.explanation.inputs.ranking import Kind, Ranking
from rankwise.explanation.inputs.settings import Size, check_size

_NAMES = ("first", "second")
# The ends are equal in size, so selecting every row would already reach an F1 score of 2/3. With
# the usual weight of 1, a cause that moved few rows would lose to a far wider rule.
_PRECISION_WEIGHT = 2


def compare(
    before: Any,
    after: Any,
    *,
    id: str,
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
        id: The column that names a row in both.
        score: The column that ranks the rows, where high is the top. Or a pair of names, one for
            each table.
        rank: The same, but low is the top. With neither, the row order is the ranking.
        top: The size of each ranking's top, as a share or a number of rows. By default 5%.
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
    old, new = _read_sides(before, after, id, *_ranked_by(score, rank), top)
    rows, on_ids = match_rows(old, new)
    shared = rows.drop_nulls()
    pair = old.on_rows(shared["old"]), new.on_rows(shared["new"])
    places = [(-pl.Series(side.ranking.merit())).rank().to_numpy() for side in pair]
    notes = [*_on_tables(old, new), *on_ids, *_on_turnover(rows)]

    features, codes, on_columns = describing_columns(*pair, columns, exclude, categorical)
    frame = pl.DataFrame([shared["id"].alias(new.ids.name), *features])
    explanation = None
    if np.array_equal(places[0], places[1]):
        text = "The rows that are in both rankings are in the same order, so no move is explained."
        notes.append(Note(text, "order-unchanged"))
    else:
        moved, size = movement(places[0], places[1], features), _n_movers(frame.height, movers)
        source, labels = "their move against rows at a like level", ("the risers", "the fallers")
        try:
            explanation = explain(
                frame,
                score=Ranking(pl.Series("move", moved), "score", source=source, labels=labels),
                id=new.ids.name,
                top=min(size, int((moved > 0).sum())),
                bottom=min(size, int((moved < 0).sum())),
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
    figures = Figures(
        ranked_by=" and then ".join(dict.fromkeys(str(side.ranking) for side in pair)),
        n_before=old.n_rows,
        n_after=new.n_rows,
        n_top_before=old.n_top,
        n_top_after=new.n_top,
        tau=_tau(*places),
    )
    return Comparison(figures, rows.select("id", *_positions(rows, old, new)), explanation, notes)


def _ranked_by(score: Any, rank: Any) -> tuple[Kind, list[Any]]:
    """The kind of ranking, and its column in each table."""
    if score is not None and rank is not None:
        raise InputError("Give `score` (high is the top) or `rank` (low is the top), not both.")
    if score is None and rank is None:
        return "position", [None, None]
    kind: Kind = "rank" if score is None else "score"
    given = rank if score is None else score
    names = list(given) if isinstance(given, tuple | list) else [given, given]
    if len(names) != 2 or not all(isinstance(name, str) for name in names):
        raise InputError(f"`{kind}` takes a column's name, or two names: one for each table.")
    return kind, names


def _read_sides(
    before: Any, after: Any, id: str, kind: Kind, names: list[Any], top: Size
) -> tuple[Side, Side]:
    if not isinstance(id, str):
        raise InputError(f"`id` takes the name of the column that matches the rows, not {id!r}.")
    strict = [list(filter(None, names if after is before else [name])) for name in names]
    with _naming(_NAMES[0]):
        table = read_whole(before, id, strict[0])
        old = read_side(table, id, kind, names[0], top)
    with _naming(_NAMES[1]):
        table = table if after is before else read_whole(after, id, strict[1])
        return old, read_side(table, id, kind, names[1], top)


@contextmanager
def _naming(name: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"In the {name} ranking: {error}") from error


def _on_tables(old: Side, new: Side) -> Iterator[Note]:
    """Each table's notes. One that holds for only one of them says for which."""
    yield from (note for note in old.notes if note in new.notes)
    for name, side, other in zip(_NAMES, (old, new), (new, old), strict=True):
        for note in side.notes:
            if note not in other.notes:
                text = f"In the {name} ranking: {note}"
                yield Note.from_state(note.to_state() | {"text": text})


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
    return int(RowCounts("move", None, np.array([n_rows]), 0, False).of_end("movers", movers)[0])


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
