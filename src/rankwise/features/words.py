"""What a model remembers of a column of free text or tags, to turn its cells into features."""

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, ClassVar, get_args

import numpy as np
import polars as pl
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.preprocessing import normalize

from rankwise.core.arrays import Floats
from rankwise.core.shapes import finite, fits, one_of
from rankwise.core.state import Array, Part, Sizes
from rankwise.reading.cells.text import normalized
from rankwise.reading.cells.words import SEPARATORS, WORD_CHARACTERS, Split, is_list, parts_of

# Chinese and Japanese have no spaces, so each of their characters is a word. So is each sign.
_UNSPACED = "\u3041-\u9fff"
_WORD = re.compile(f"(?:(?![{_UNSPACED}])[{WORD_CHARACTERS}])+|\\S")
_LENGTH_SCALE = 0.1  # How much the log of a cell's length counts, beside its unit vector of terms.
_TERMS_NAMED = 5

Cell = tuple[str, ...]  # Its words in order, or its tags.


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
        cells = split_cells(column, self.split)
        counts = self._counter.transform(cells)
        if not self.has_model:
            return np.asarray(counts.sign().toarray(), np.float64)
        if not cells:
            return np.empty((0, self.width))
        moves = design(counts, self.idf, cells) @ self.slopes - self.offsets
        moves[[not cell for cell in cells]] = 0
        largest = np.abs(moves).max(axis=1, keepdims=True)
        far = largest > self.reach
        scale = np.divide(self.reach, largest, out=np.ones_like(largest), where=far)
        return np.asarray(self.means + moves * scale)

    def reasons(self, column: pl.Series, label: int) -> list[str]:
        """The terms of the first cell that do most to bring a label forward, strongest first."""
        cells = split_cells(column.head(1), self.split)
        row = design(self._counter.transform(cells), self.idf, cells)[:, :-1]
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
    def _counter(self) -> CountVectorizer:
        return counter(self.split, vocabulary=self.terms)

    def _check(self, sizes: Sizes) -> None:
        counts = {len(self.terms), sizes["v"], sizes["w"] - 1}
        valid = fits(list(self.terms), [str]) and counts == {len(set(self.terms))} != {0}
        if not valid or sizes["k"] not in (0, sizes["m"]) or (self.idf <= 0).any():
            raise ValueError("its words are not valid")


def split_cells(column: pl.Series, split: Split) -> list[Cell]:
    """The words or the tags of each cell, in lower case. A gap has none."""
    if column.dtype.is_float():
        column = column.fill_nan(None)
    if split != "words":
        lists = (tags or () for tags in parts_of(column, split).to_list())
        return [tuple(sorted({tag.lower() for tag in tags if tag})) for tags in lists]
    if is_list(column.dtype):
        column = column.cast(pl.List(pl.String)).list.join(" ")
    texts = normalized(column.cast(pl.String)).fill_null("").str.to_lowercase()
    return [tuple(_WORD.findall(text)) for text in texts]


def counter(split: Split, **options: Any) -> CountVectorizer:
    """A vectoriser that counts the terms of what `split_cells` gave."""
    analyzer = _words_and_pairs if split == "words" else list
    return CountVectorizer(analyzer=analyzer, dtype=np.float64, **options)


def design(counts: Any, idf: Floats, cells: Sequence[Cell]) -> Any:
    """A sparse row for each cell: its sublinear TF-IDF, of length 1, and then its own length."""
    weighted = counts.copy()
    weighted.data = (1 + np.log(counts.data)) * idf[counts.indices]
    lengths = _LENGTH_SCALE * np.log1p([len(cell) for cell in cells])
    return sparse.hstack([normalize(weighted), sparse.csr_matrix(lengths[:, None])], format="csr")


def _words_and_pairs(words: Cell) -> list[str]:
    return [*words, *map(" ".join, pairwise(words))]
