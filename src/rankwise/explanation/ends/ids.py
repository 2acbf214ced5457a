"""What names a row: its id, the rows that have a given one, and the ids that are like it."""

import csv
from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher
from itertools import pairwise
from typing import Any

import polars as pl

from rankwise.core.errors import InputError
from rankwise.explanation.inputs.settings import check_plain
from rankwise.reading.cells.text import is_text
from rankwise.rules.usable_columns import identifies_rows

_N_SHORTLISTED = 200
_N_SUGGESTED = 3
_LEAST_LIKENESS = 0.6
_MOST_CHARACTERS = 40
_FIRST_ROWS = 1_000


def joined_ids(columns: Sequence[pl.Series]) -> pl.Series:
    """One id a row. Several columns give text such as `a, 224`, quoted as in CSV where needed."""
    if len(columns) == 1:
        return columns[0]
    texts = [check_plain(one, "id").cast(pl.String).alias(str(k)) for k, one in enumerate(columns)]
    parts = pl.all().str.replace_all('"', '""').str.replace(r'(?s)^(.*[,"].*)$', '"${1}"')
    joined = pl.concat_str(parts.fill_null(""), separator=", ")
    ids = pl.DataFrame(texts).select(
        pl.when(pl.any_horizontal(pl.all().is_not_null())).then(joined)
    )
    return ids.to_series().alias(", ".join(one.name for one in columns))


def as_id(given: Any, n_columns: int) -> Any:
    """What `joined_ids` makes of a value for each column, given as a tuple or as one text."""
    if n_columns > 1 and isinstance(given, str):
        given = [
            part.strip()
            for part in next(csv.reader([given.replace("\n", " ")], skipinitialspace=True))
        ]
    if not isinstance(given, tuple | list) or not given:
        return given
    parts = [pl.Series([part]) for part in given]
    return joined_ids(parts).item()


def is_row_number(given: Any) -> bool:
    return str(given).strip().isdecimal()


def find_identifier(columns: Iterable[pl.Series], n_rows: int) -> str | None:
    """The first of the columns that tell the most rows apart, unless it holds long text.

    They hold all of a table's `n_rows`, or a large sample of them.
    """

    def names_rows(column: pl.Series) -> bool:
        first = column.head(_FIRST_ROWS)  # These rule out most columns at little cost.
        if is_text(column.dtype):
            lengths = first.cast(pl.String).str.len_chars()
            if lengths.sum() > _MOST_CHARACTERS * len(first):
                return False
        elif not column.dtype.is_integer():
            return False
        return 2 * first.n_unique() > len(first) and identifies_rows(column, n_rows)

    found = {one.name: one.drop_nulls().n_unique() for one in columns if names_rows(one)}
    return max(found, key=found.__getitem__, default=None)


def has_id(ids: pl.Series, wanted: Any) -> pl.Series:
    """Which of the `ids` are the one wanted, as it is or as text."""
    text = str(wanted).strip()
    if check_plain(ids, "id").dtype == pl.Binary:
        return ids == pl.Series([wanted if isinstance(wanted, bytes) else text.encode()])
    if ids.dtype == pl.Boolean:
        text = text.lower()
    elif ids.dtype == pl.Datetime:  # Python leaves out a fraction of 0, and people midnight.
        return ids.cast(pl.String).str.contains(rf"^{pl.escape_regex(text)}( 00:00:00)?(\.0+|0*)$")
    return ids.cast(pl.String).is_in([text, f"{text}.0"] if ids.dtype.is_float() else [text])


def in_group(groups: pl.Series | None, wanted: Any) -> pl.Series | bool:
    """Which of the `groups` are the one wanted. Every row is, if none is wanted."""
    if wanted is None:
        return True
    if groups is None:
        raise InputError("This ranking has no groups, so leave out `why(group=...)`.")
    return has_id(groups, wanted)


def most_alike(ids: pl.Series, wanted: Any) -> pl.DataFrame:
    """A shortlist of the ids, as text, that share the most pairs of adjacent letters with `wanted`.

    The shortlist of several shortlists is that of all their ids, so a stream can merge them.
    """
    known = (ids.clear() if ids.dtype == pl.Binary else ids).cast(pl.String).drop_nulls()
    text, padded = _simplified(wanted), " " + pl.col("id").str.to_lowercase() + " "
    pairs = {a + b for a, b in pairwise(f" {text} ")}
    shared = pl.sum_horizontal(padded.str.contains(pair, literal=True) for pair in pairs)
    extra = (pl.col("id").str.len_chars().cast(pl.Int64) - len(text)).abs()
    distinct = known.unique().to_frame("id").lazy()
    return distinct.top_k(_N_SHORTLISTED, by=[shared, -extra, "id"]).collect()


def suggestions(shortlist: pl.DataFrame, wanted: Any) -> tuple[str, ...]:
    """The likeliest few of the shortlist, if they are like `wanted` at all."""
    text = _simplified(wanted)

    def likeness(id: str) -> float:
        other = _simplified(id)
        if other.lstrip("0") == text.lstrip("0"):
            return 2
        is_shuffled = sorted(text) == sorted(other)  # Swapped letters are a likely typo.
        return SequenceMatcher(None, text, other).ratio() + 0.01 * is_shuffled

    scored = {id: likeness(id) for id in sorted(shortlist["id"])}
    best = max([_LEAST_LIKENESS, *scored.values()])
    return tuple(id for id, score in scored.items() if score == best)[:_N_SUGGESTED]


def _simplified(id: Any) -> str:
    return str(id).strip().lower()[:_MOST_CHARACTERS].encode(errors="replace").decode()
