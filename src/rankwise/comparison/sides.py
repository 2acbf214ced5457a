"""Read each of the two rankings, and match their rows by id."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rankwise.core.errors import InputError
from rankwise.core.names import column_names, possible_names
from rankwise.core.notes import Note
from rankwise.core.options import as_names
from rankwise.core.wording import counted
from rankwise.explanation.ends.ids import joined_ids
from rankwise.explanation.ends.sizes import TOP, BandCuts, RowCounts, end_size, score_changes
from rankwise.explanation.inputs.ranking import (
    Kind,
    Ranking,
    ranking_kind,
    read_ranking,
    upside_down,
)
from rankwise.explanation.inputs.settings import Band, Size
from rankwise.reading.cells.text import holds_objects, stripped
from rankwise.reading.layout.names import find_column
from rankwise.reading.opening import open_table
from rankwise.reading.table import Table

_NAMES = ("first", "second")
_LEAST_SHARED = 0.5  # Of the shorter ranking. With fewer, the ids may be spelled differently.


@dataclass(frozen=True)
class Side:
    """One of the two rankings, without its rows that have no id or no score."""

    frame: pl.DataFrame
    id_columns: list[str]
    ids: pl.Series
    ranking: Ranking
    positions: pl.Series  # From 1, among all the ranked rows. Tied rows share the first.
    all_scores: NDArray[Any]  # Of all the ranked rows, from first to last.
    notes: tuple[Note, ...]

    @property
    def n_rows(self) -> int:
        return len(self.all_scores)

    def on_rows(self, rows: pl.Series) -> "Side":
        return replace(
            self,
            frame=self.frame[rows],
            ids=self.ids.gather(rows),
            ranking=replace(self.ranking, values=self.ranking.values.gather(rows)),
            positions=self.positions.gather(rows),
        )


def read_sides(before: Any, after: Any, id: Any, score: Any, rank: Any) -> tuple[Side, Side]:
    """Read both rankings. If they are in the same table, it is read once."""
    kind, given = ranking_kind(score, rank), rank if score is None else score
    names: list[Any] = list(given) if isinstance(given, tuple | list) else [given, given]
    if given is not None and (len(names) != 2 or not all(isinstance(one, str) for one in names)):
        raise InputError(f"`{kind}` takes a column's name, or two names: one for each table.")
    if not column_names(id, ()) or not all(isinstance(name, str) for name in as_names(id)):
        raise InputError(
            "`id` takes the name of the column that matches the rows, or a list of names."
        )
    strict = [list(filter(None, names if after is before else [name])) for name in names]
    with _naming(_NAMES[0]):
        table = _read_whole(before, id, strict[0])
        old = _read_side(table, id, kind, names[0])
    with _naming(_NAMES[1]):
        table = table if after is before else _read_whole(after, id, strict[1])
        return old, _read_side(table, id, kind, names[1])


def notes_on_sides(old: Side, new: Side) -> Iterator[Note]:
    """Each table's notes. One that holds for only one of them says for which."""
    yield from (note for note in old.notes if note in new.notes)
    for name, side, other in zip(_NAMES, (old, new), (new, old), strict=True):
        for note in side.notes:
            if note not in other.notes:
                text = f"In the {name} ranking: {note}"
                yield Note(text, note.code, severity=note.severity, columns=note.columns)


def size_tops(sides: tuple[Side, Side], top: Size) -> list[int]:
    """The rows in each top. Both end at one position, unless `top` is a share of each table."""
    scores = [side.all_scores for side in sides]
    if top is None:
        top = min(end_size(len(one), "top", None) for one in scores)
    start, cuts = np.array([0]), []
    for one in scores:
        count, changes = RowCounts("score", None, np.array([len(one)])), score_changes(one, start)
        placed = BandCuts(count, top, Band()).settle(changes, start, count.ranked, one[0])
        cuts.append(int(placed.sizes[TOP, 0]))
    if isinstance(top, int) or len(scores[0]) == len(scores[1]):
        cuts = [min(cuts)] * 2
    return [
        int((one == one[cut - 1]).nonzero()[0][-1]) + 1
        for one, cut in zip(scores, cuts, strict=True)
    ]


def match_rows(before: Side, after: Side) -> tuple[pl.DataFrame, list[Note]]:
    """Each id of either ranking, with its row in `old` and in `new`, or null."""
    ids, notes, name = [before.ids, after.ids], [], after.ids.name
    if ids[0].dtype != ids[1].dtype:
        ids = [one.cast(pl.String) for one in ids]
    rows, n_shared = _joined(ids, ids)
    n_exact, spellings = n_shared, list[str]()
    parts = [
        [_plain_ids(side.frame[one]).cast(pl.String) for one in side.id_columns]
        for side in (before, after)
    ]
    for what, simplified in _SPELLINGS.items() if n_shared < min(map(len, ids)) else ():
        simpler = [list(map(simplified, columns)) for columns in parts]
        keys = list(map(joined_ids, simpler))
        if all(key.n_unique() == len(key) for key in keys):
            parts, (loosely, n_loosely) = simpler, _joined(ids, keys)
            if n_loosely > n_shared:
                rows, n_shared, spellings = loosely, n_loosely, [*spellings, what]
    if spellings:
        text = (
            f"The tables write {name!r} differently. Ignoring {', and '.join(spellings)} matched "
            f"{counted(n_shared - n_exact, 'more row')}."
        )
        notes.append(Note(text, "ids-written-differently", columns=after.id_columns))
    if n_shared < max(2, _LEAST_SHARED * min(map(len, ids))):
        lone = (rows.filter(pl.col(other).is_null())["id"].first() for other in ("new", "old"))
        text = (
            f"The rankings have {counted(n_shared, 'row')} in common, out of {before.n_rows:,} and "
            f"{after.n_rows:,}. Check that {name!r} is written alike: only the first has "
            f"{next(lone)!r}, and only the second has {next(lone)!r}."
        )
        if n_shared < 2:
            raise InputError(text)
        notes.append(Note(text, "few-rows-shared", severity="warning", columns=after.id_columns))
    return rows, notes


@contextmanager
def _naming(name: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"In the {name} ranking: {error}") from error


def _read_whole(data: Any, id: Any, ranked_by: list[str]) -> Table:
    """Every row gets a move, so even a large or lazy table is held."""
    table = open_table(
        data,
        text=possible_names(id),
        strict=ranked_by,
        scheduler=None,
        few_rows=0,
        whole_for="Comparing",
    )
    assert isinstance(table, Table)
    return table


def _read_side(table: Table, id: Any, kind: Kind, column: str | None) -> Side:
    frame = table.frame
    names = column_names(id, frame.columns)
    id = list(dict.fromkeys(find_column(name, frame.columns, option="id") for name in names))
    ids = joined_ids([_plain_ids(frame[name]) for name in id])
    column = None if column is None else find_column(column, frame.columns, option=kind)
    ranking = read_ranking(frame, kind, column, None)
    n_rows = ranking.values.count()
    if n_rows < 2:
        raise InputError(f"A ranking needs at least 2 rows with a {kind}, and it has {n_rows}.")
    counts = RowCounts(kind, None, np.array([n_rows]), len(ids) - n_rows)
    if ranking.values.drop_nulls().n_unique() == 1:
        raise counts.all_tied(ranking.values.drop_nulls()[0])
    notes = [*table.notes, *ranking.notes, *upside_down(ranking, table.notes), *counts.notes]

    is_ranked = ranking.values.is_not_null()
    if n_nameless := (ids.is_null() & is_ranked).sum():
        text = (
            f"{ids.name!r} is missing in {counted(int(n_nameless), 'row')}. Such rows keep their "
            "positions, but cannot be matched, so they have no move."
        )
        notes.append(Note(text, "id-missing", severity="warning", columns=id))
    positions = ranking.values.rank("min", descending=kind == "score").cast(pl.Int64)
    side = Side(frame, id, ids, ranking, positions, ranking.order()[1], tuple(notes))
    if n_nameless or n_rows < len(ids):
        side = side.on_rows((ids.is_not_null() & is_ranked).arg_true())
    if side.ids.is_empty():
        raise InputError(f"No ranked row has a value in {ids.name!r}. Give another `id`.")
    if len(repeated := side.ids.filter(side.ids.is_duplicated())):
        raise InputError(
            f"{(repeated == repeated[0]).sum():,} rows have {repeated[0]!r} in {ids.name!r}, so "
            "they cannot be matched. Give `id` a column, or a list of columns, that tells the "
            "rows apart."
        )
    return side


def _plain_ids(ids: pl.Series) -> pl.Series:
    """As whole numbers if they all are, and otherwise as text."""
    if holds_objects(ids.dtype):
        raise InputError(f"`id` needs a number or a text in each row, which {ids.name!r} lacks.")
    if ids.dtype.is_numeric():
        ids = ids.fill_nan(None) if ids.dtype.is_float() else ids
        whole = ids.cast(pl.Int64, strict=False)
        if whole.cast(ids.dtype, strict=False).eq_missing(ids).all():
            return whole
    return stripped(ids.cast(pl.String))


def _without_padding(ids: pl.Series) -> pl.Series:
    return ids.str.replace(r"^0*(\d+)(\.0*)?$", "$1").str.replace(r"[ T]00:00:00(\.0+)?$", "")


def _without_case(ids: pl.Series) -> pl.Series:
    return ids.str.normalize("NFKC").str.to_uppercase().str.replace_all(r"\s+", " ")


# Each is ignored only if that confuses no two rows of one table.
_SPELLINGS = {
    "leading zeros, a final .0 and a time of midnight": _without_padding,
    "letter case and extra spaces": _without_case,
}


def _joined(ids: list[pl.Series], keys: list[pl.Series]) -> tuple[pl.DataFrame, int]:
    old, new = (
        pl.DataFrame({"key": key, f"{name}_id": id}).with_row_index(name)
        for name, id, key in zip(("old", "new"), ids, keys, strict=True)
    )
    rows = old.join(new, on="key", how="full")
    rows = rows.select("old", "new", id=pl.coalesce("new_id", "old_id")).sort("id")
    return rows, old.height + new.height - rows.height
