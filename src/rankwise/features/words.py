"""What a model remembers of a column of free text or tags, to turn its cells into features."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import repeat
from typing import Any, ClassVar, Self, get_args

import numpy as np
import polars as pl
from scipy import sparse
from sklearn.preprocessing import normalize

from rankwise.core.arrays import Floats, Integers, Rows
from rankwise.core.shapes import finite, fits, one_of
from rankwise.core.state import Array, Part, Sizes
from rankwise.reading.cells.text import normalized
from rankwise.reading.cells.words import SEPARATORS, WORD_CHARACTERS, Split, is_list, parts_of

# Chinese and Japanese have no spaces, so each of their characters is a word. So is each sign.
_WORD = rf"[{WORD_CHARACTERS}--\u3041-\u9fff]+|[^\s\x1c-\x1f]"
_LENGTH_SCALE = 0.1  # How much the log of a cell's length counts, beside its unit vector of terms.
_TERMS_NAMED = 5


@dataclass(frozen=True)
class Words(Part):
    """A linear model from a cell's terms to each label's cost, which gives a feature per label.

    A term is a word, two words in a row, or a tag. A cost is a position, or a score with the best
    lowest, less the mean of its row. With few tags there is no model, and each is a 0/1 feature.
    """

    split: Split
    terms: tuple[str, ...]
    idf: Floats
    slopes: Floats  # For each term and then the cell's length, its effect on each label's cost.
    offsets: Floats  # What the slopes give for the average cell.
    means: Floats  # Each label's mean cost.
    reach: float  # No cell moves a cost further from its mean than a held-out one did.

    _layout: ClassVar = {
        "split": one_of(*get_args(Split)),
        "terms": tuple,
        "idf": Array("float64", "v"),
        "slopes": Array("float64", "wk"),
        "offsets": Array("float64", "k"),
        "means": Array("float64", "k"),
        "reach": finite,
    }

    @property
    def has_model(self) -> bool:
        return len(self.means) > 0

    @property
    def width(self) -> int:
        """How many features a cell becomes."""
        return len(self.means) or len(self.terms)

    def encode(self, column: pl.Series) -> Floats:
        """The features of each cell. A gap is taken for an average cell, or one with no tag."""
        cells = Cells.of(column, self.split)
        counts = cells.counts(self._places)
        if not self.has_model:
            return np.asarray(counts.sign().toarray(), np.float64)
        if column.is_empty():
            return np.empty((0, self.width))
        moves = design(counts, self.idf, cells.lengths) @ self.slopes - self.offsets
        moves[cells.lengths == 0] = 0
        largest = np.abs(moves).max(axis=1, keepdims=True)
        far = largest > self.reach
        scale = np.divide(self.reach, largest, out=np.ones_like(largest), where=far)
        return np.asarray(self.means + moves * scale)

    def reasons(self, column: pl.Series, label: int) -> list[str]:
        """The terms of the first cell that do most to bring a label forward, strongest first."""
        cells = Cells.of(column.head(1), self.split)
        row = design(cells.counts(self._places), self.idf, cells.lengths)[:, :-1]
        costs = row.data * self.slopes[row.indices, label]
        strongest = costs.argsort(kind="stable")[: np.count_nonzero(costs < 0)]
        terms = (self.terms[term] for term in row.indices[strongest])
        return [term for term in terms if any(map(str.isalnum, term))][:_TERMS_NAMED]

    def as_text(self, parts: Iterable[Any]) -> str:
        """A list of tags or words, written as the training cells were."""
        texts = list(map(str, parts))
        if self.split in ("list", "brackets"):
            return json.dumps(texts, ensure_ascii=False)
        return (self.split if self.split in SEPARATORS else " ").join(texts)

    @cached_property
    def _places(self) -> dict[str, int]:
        return places_of(self.terms)

    def _check(self, sizes: Sizes) -> None:
        counts = {len(self.terms), sizes["v"], sizes["w"] - 1}
        valid = fits(list(self.terms), [str]) and counts == {len(set(self.terms))} != {0}
        if not valid or sizes["k"] not in (0, sizes["m"]) or (self.idf <= 0).any():
            raise ValueError("its words are not valid")


@dataclass(frozen=True)
class Cells:
    """A column as its terms, in lower case. A gap has none."""

    parts: pl.Series  # Each cell's words in order, or its sorted tags.
    lengths: Integers  # The number of parts in each cell.
    terms: pl.DataFrame  # A line for each time that a `row` has a `term`.

    @classmethod
    def of(cls, column: pl.Series, split: Split) -> Self:
        if column.dtype.is_float():
            column = column.fill_nan(None)
        if split == "words":
            if is_list(column.dtype):
                column = column.cast(pl.List(pl.String)).list.join(" ")
            parts = normalized(column.cast(pl.String)).str.to_lowercase().str.extract_all(_WORD)
        else:
            tag = pl.element().filter(pl.element() != "").str.to_lowercase()
            parts = parts_of(column, split).list.eval(tag).list.unique().list.sort()
        lengths = parts.list.len().fill_null(0).to_numpy().astype(np.int64)
        rows = np.arange(len(parts), dtype=np.int32).repeat(lengths)
        terms = pl.DataFrame({"row": rows, "term": parts.explode().drop_nulls()})
        if split == "words":
            row, term = pl.col("row"), pl.col("term")
            pairs = terms.lazy().with_columns(term + " " + term.shift(-1))
            terms = pl.concat([terms, pairs.filter(row == row.shift(-1)).collect()])
        return cls(parts, lengths, terms)

    def common(self, rows: Rows, fewest: int, most: int) -> tuple[str, ...]:
        """The `most` commonest terms that occur in at least `fewest` of these rows, sorted."""
        found = self.terms.filter(np.isin(self.terms["row"], rows))
        counted = found.group_by("term").agg(n=pl.col("row").n_unique())
        best = counted.filter(pl.col("n") >= fewest).sort("n", "term", descending=[True, False])
        return tuple(best["term"].head(most).sort())

    def counts(self, places: dict[str, int]) -> Any:
        """A sparse table of how often each cell has each of the terms that have a place."""
        rows, terms = self.terms
        found = np.fromiter(map(places.get, terms, repeat(-1)), np.int32, len(terms))
        known = rows.to_numpy()[found >= 0], found[found >= 0]
        return sparse.csr_matrix((np.ones(len(known[0])), known), (len(self.parts), len(places)))


def places_of(terms: Iterable[str]) -> dict[str, int]:
    return {term: place for place, term in enumerate(terms)}


def design(counts: Any, idf: Floats, lengths: Integers) -> Any:
    """A sparse row for each cell: its sublinear TF-IDF, of length 1, and then its own length."""
    weighted = counts.copy()
    weighted.data = (1 + np.log(counts.data)) * idf[counts.indices]
    last = sparse.csr_matrix(_LENGTH_SCALE * np.log1p(lengths)[:, None])
    return sparse.hstack([normalize(weighted, copy=False), last], format="csr")
