"""Tell tags and free text from categories and identifiers, and split their cells into parts.

The pieces of a category or an identifier are few and keep their place, as in `Portland, OR` or
`ORD-24-001`. Tags and words move about: the same one is first in one cell and third in another.
"""

import json
from functools import cache
from typing import Literal, NamedTuple, cast

import polars as pl

from rankwise.core.errors import InputError
from rankwise.reading.cells.text import MANY, is_text, normalized

# "list" is a real list or its JSON, and "brackets" a list as Python prints it.
Split = Literal["list", "brackets", "|", ";", ",", "words"]
SEPARATORS: tuple[Split, ...] = ("|", ";", ",")
BRACKETS = "[]'\""

# What words are made of: digits, and the letters and accents of the usual scripts. They are plain
# ranges, so that every database's patterns mean the same by them.
WORD_CHARACTERS = (
    "0-9A-Za-z\u00c0-\u00d6\u00d8-\u00f6\u00f8-\u05f2\u0620-\u06d3\u06d5-\u0963\u0966-\u1ffc"
    "\u3041-\ud7a3"
)

_MOVING = 1 / 3  # The share of the parts that must be found in several places.
_SENTENCE = 3  # Cells of this many words are text, even if each word keeps its place.
_CELLS_JUDGED, _ROWS_COUNTED = 1_000, 20_000


class Vocabulary(NamedTuple):
    """How a column is split, and its most telling tags or words."""

    split: Split
    parts: tuple[str, ...]


def is_list(dtype: pl.DataType) -> bool:
    """Whether its cells are lists of text or of whole numbers."""
    if not isinstance(dtype, pl.List | pl.Array):
        return False
    inner = cast(pl.DataType, dtype.inner)
    return is_text(inner) or inner.is_integer() or inner == pl.Null


def split_of(column: pl.Series) -> Split | None:
    """How to split a column of tags or of free text. None for any other column."""
    if not is_text(column.dtype):
        return "list" if is_list(column.dtype) else None
    cells = _thinned(column.drop_nulls(), _ROWS_COUNTED).cast(pl.String).unique().sort()
    cells = _thinned(cells, _CELLS_JUDGED)
    if len(cells) < 2:
        return None
    if cells.str.contains(r"(?s)^\s*(\[.*\])?\s*$").all():
        is_json = all(_json_list(cell) is not None for cell in cells)
        if cells.str.contains("['\"]").any() or _parts_move(cells, "brackets"):  # Not `[0, 10]`.
            return "list" if is_json else "brackets"
    for split in SEPARATORS:
        mark = r"\D,|,\D" if split == "," else f"[{split}]"  # Not the comma of `10,000`.
        if cells.str.contains(mark).any() and _parts_move(cells, split):
            return split
    n_words = cells.str.count_matches(r"\S+").sum() / len(cells)
    if len(cells) <= MANY or n_words < 1.5:
        return None
    return "words" if n_words >= _SENTENCE or _parts_move(cells, "words") else None


def parts_of(column: pl.Series, split: Split) -> pl.Series:
    """Each cell as a list of its tags, or of its words in lower case. A part may be empty."""
    if is_list(column.dtype):
        lists = column.cast(pl.List(pl.String))
        return parts_of(lists.list.join(" "), split) if split == "words" else lists
    cells = column.cast(pl.String)
    if split == "list":
        return _from_json(cells)
    cells = normalized(cells)
    if split == "words":
        spaced = cells.str.replace_all(f"[^{WORD_CHARACTERS}]+", " ")
        return _folded(spaced).str.strip_chars(" ").str.split(" ")
    if split == "brackets":
        cells, split = cells.str.replace_many(list(BRACKETS), [""] * len(BRACKETS)), ","
    return cells.str.split(split).list.eval(pl.element().str.strip_chars(" "))


def rows_with(column: pl.Series, split: Split, wanted: tuple[str, ...]) -> list[pl.Series]:
    """For each of the `wanted` parts, the numbers of the rows that have it, perhaps repeated."""
    found = _by_row(column, split)
    keys = _keys(pl.Series(wanted, dtype=pl.String), split)
    found = found.filter(pl.col("key").is_in(keys.implode()))
    rows = {key: some["row"] for (key,), some in found.group_by("key")}
    return [rows.get(key, found["row"].clear()) for key in keys]


def vocabulary_of(column: pl.Series, split: Split, most: int, fewest_rows: int) -> Vocabulary:
    """The `most` parts that divide the rows most evenly, of those that `fewest_rows` have.

    A single letter, such as the end of `it's`, is no word.
    """
    column = _thinned(column, _ROWS_COUNTED)
    found = _by_row(column, split).group_by("key")
    counts = found.agg(pl.col("part").min(), n=pl.col("row").n_unique()).filter(
        pl.col("n").is_between(fewest_rows, len(column) - 1),
        ~pl.col("key").str.contains("^[a-z]$") if split == "words" else True,
    )
    best = counts.sort((pl.col("n") - len(column) / 2).abs(), "key").head(most)
    return Vocabulary(split, tuple(best["part"]))


def letter_cases(letter: str) -> str:
    """Every character that counts as this letter of a word."""
    return "".join(_characters().filter(pl.col("folded") == letter)["character"])


@cache
def _characters() -> pl.DataFrame:
    every = pl.Series("character", list(map(chr, range(ord(WORD_CHARACTERS[-1]) + 1))))
    every = every.filter(every.str.contains(f"[{WORD_CHARACTERS}]"))
    return every.to_frame().with_columns(folded=_folded(every))


def _folded(cells: pl.Series) -> pl.Series:
    """In lower case, one letter for one. A dotted capital I and a final sigma are exceptions."""
    lower = cells.str.replace_all("\u0130", "i", literal=True).str.to_lowercase()
    return lower.str.replace_all("\u03c2", "\u03c3", literal=True)


def _by_row(column: pl.Series, split: Split) -> pl.DataFrame:
    """A line for each part of each cell: its `row`, its `place` there, its text and its `key`."""
    lists = parts_of(column, split).alias("part").to_frame().with_row_index("row")
    lists = lists.filter(pl.col("part").list.len() > 0)
    found = lists.with_columns(place=pl.int_ranges(pl.col("part").list.len()))
    found = found.explode("part", "place")
    return found.with_columns(key=_keys(found["part"], split)).filter(pl.col("key") != "")


def _keys(parts: pl.Series, split: Split) -> pl.Series:
    """Delimited tags are compared without their spaces, which any database can do."""
    return parts if split in ("list", "words") else parts.str.replace_all(" ", "", literal=True)


def _parts_move(cells: pl.Series, split: Split) -> bool:
    """Two cells are too few to show it, as neighbouring ranges share a bound."""
    is_moving = (pl.col("place").n_unique() > 1) & (pl.col("row").n_unique() > 2)
    moves = _by_row(cells, split).select(is_moving.over("key")).to_series()
    return moves.sum() > _MOVING * len(moves)


def _thinned(cells: pl.Series, most: int) -> pl.Series:
    """At `most` so many cells, drawn at random so that no pattern in the rows can hide a tag."""
    return cells.sample(most, seed=0) if len(cells) > most else cells


def _from_json(cells: pl.Series) -> pl.Series:
    lists = {cell: _json_list(cell) for cell in cells.drop_nulls().unique()}
    if None in lists.values():
        raise InputError(
            f'Column {cells.name!r} must hold a list in every filled cell, such as ["a", "b"].'
        )
    return pl.Series(cells.name, list(map(lists.get, cells)), pl.List(pl.String))


def _json_list(cell: str) -> list[str] | None:
    """None unless the cell is blank, or a JSON list of text and whole numbers."""
    try:
        items = json.loads(cell.strip() or "[]")
    except (ValueError, RecursionError):
        return None
    if type(items) is not list or not {*map(type, items)} <= {str, int, type(None)}:
        return None
    return [str(item) for item in items if item is not None]
