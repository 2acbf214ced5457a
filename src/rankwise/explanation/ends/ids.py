"""Match the id that a user gives with a column of ids, or find those that are spelled like it."""

from difflib import SequenceMatcher
from itertools import pairwise
from typing import Any

import polars as pl

from rankwise.core.errors import InputError

_N_SHORTLISTED = 200
_N_SUGGESTED = 3
_LEAST_LIKENESS = 0.6
_MOST_CHARACTERS = 40


def has_id(ids: pl.Series, wanted: Any) -> pl.Series:
    """Which of the `ids` are the one wanted, as it is or as text."""
    if ids.dtype.is_nested() or ids.dtype.is_object():
        raise InputError(f"`id` needs one plain value a row, which {ids.name!r} does not hold.")
    text = str(wanted).strip()
    if ids.dtype == pl.Binary:
        return ids == pl.Series([wanted if isinstance(wanted, bytes) else text.encode()])
    return ids.cast(pl.String).is_in([text, f"{text}.0"] if ids.dtype.is_float() else [text])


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
