"""Labels that are found in cells, and the marks with which forms say that a rank has none."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from unicodedata import normalize

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rankwise.core.arrays import Floats, Integers
from rankwise.core.errors import InputError
from rankwise.core.notes import Note
from rankwise.core.wording import listed, natural_key
from rankwise.rankings.matrix import from_scores
from rankwise.reading.cells.text import holds_objects, stripped
from rankwise.reading.limits import MAX_RANKING_CELLS, check_cells, check_labels

MAX_ROWS_WITHOUT_SHARED_LABEL = 100

_CERTAIN = re.compile(
    r"(under|over) ?vot(e|es|ed)|skipped( (rank|ranking|choice))?|spoil(t|ed)|invalid"
    r"|(no|not|un) ?(selection|selected|rank|ranking|ranked|choice|vote|voted|answer|answered"
    r"|response|mark|marked|candidate)|(blank|empty|default) (vote|rank|ranking|choice|ballot)"
    r"|left blank|did not (rank|vote)"
)
_POSSIBLE = re.compile(
    r"under|over|uv|ov|skip|blank|empty|void|abstain(ed)?|abstention|exhausted|no preference"
)
_WRITE_IN = re.compile(r"((un)?(declared|qualified|resolved|certified) )?write ?ins?( \d+)?|uwi")


@dataclass(frozen=True)
class LabeledPositions:
    """A rank matrix and its labels. In a polars frame, a label such as * would be a pattern.

    A *packed* `Y` is flat, so that its size follows the votes. Row `r` has the cells from
    `starts[r]` up to `starts[r + 1]`, and `places` has the index of each one's label. A row that
    ranks nothing has one NaN.
    """

    Y: Floats
    labels: list[str]
    places: Integers | None = None
    starts: Integers | None = None
    scores: "LabeledPositions | None" = None  # The numbers that gave the positions, if any did.

    @classmethod
    def of_cells(
        cls,
        rows: Integers,
        places: Integers,
        positions: Floats,
        n_rows: int,
        labels: list[str],
        packed: bool,
    ) -> "LabeledPositions":
        """From the row, label index and position of each cell. No cell may be given twice."""
        if packed:
            lengths = np.bincount(rows, minlength=n_rows)
            empty = np.flatnonzero(lengths == 0)
            order = np.argsort(np.append(rows, empty), kind="stable")
            Y = np.append(positions, np.full(len(empty), np.nan))[order]
            places = np.append(places, np.zeros_like(empty))[order]
            return cls(Y, labels, places, np.append(0, lengths.clip(min=1).cumsum()))
        advice = "Keep the rows and the labels that matter."
        check_cells(n_rows, len(labels), MAX_RANKING_CELLS, advice)
        Y = np.full((n_rows, len(labels)), np.nan)
        Y[rows, places] = positions
        return cls(Y, labels)

    @property
    def n_rows(self) -> int:
        return len(self.Y) if self.starts is None else len(self.starts) - 1

    def known(self) -> tuple[Integers, Integers, Floats]:
        """The row, the label's index and the number of each cell that has one, row by row."""
        cells = np.nonzero(~np.isnan(self.Y))
        if self.places is None or self.starts is None:
            return cells[0], cells[1], self.Y[cells]
        rows = np.arange(self.n_rows).repeat(np.diff(self.starts))
        return rows[cells], self.places[cells], self.Y[cells]

    def by_row(self, how: np.ufunc, cells: NDArray[Any]) -> Any:
        """Reduce each row of an array that has the shape of `Y`."""
        if self.starts is None:
            return how.reduce(cells, axis=1)
        return how.reduceat(cells, self.starts[:-1])

    def take(self, rows: Integers) -> "LabeledPositions":
        if self.places is None or self.starts is None:
            return LabeledPositions(self.Y[rows], self.labels)
        lengths = np.diff(self.starts)[rows]
        starts = np.append(0, lengths.cumsum())
        cells = np.arange(starts[-1]) + (self.starts[rows] - starts[:-1]).repeat(lengths)
        return LabeledPositions(self.Y[cells], self.labels, self.places[cells], starts)

    def positions_of(self, scores: Floats) -> Floats:
        """As `from_scores`, for an array that has the shape of `Y`."""
        if self.starts is None:
            return np.asarray(from_scores(scores))
        rows = np.arange(self.n_rows).repeat(np.diff(self.starts))
        keys = rows * len(rows) + np.unique(-scores, return_inverse=True)[1]
        n_before = np.sort(keys).searchsorted(keys) - self.starts[rows]
        return np.where(np.isnan(scores), np.nan, 1 + n_before)

    def unpacked(self) -> "LabeledPositions":
        """With a column for each label."""
        if self.places is None:
            return self
        return self.of_cells(*self.known(), self.n_rows, self.labels, False)


def as_labels(column: pl.Series) -> pl.Series:
    """The cells as text. 2.0 becomes "2", and accents get one Unicode form (NFC)."""
    if holds_objects(column.dtype) or column.dtype == pl.Duration:
        raise InputError(f"Column {column.name!r} must hold labels, not {column.dtype} values.")
    if column.dtype.is_float():
        return column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    return stripped(column.cast(pl.String)).str.normalize("NFC")


def places_among(cells: pl.Series, values: list[str]) -> Integers:
    """Each cell's index in `values`, which must have them all."""
    return cells.cast(pl.Enum(values)).to_physical().to_numpy().astype(np.int64)


def natural_order(cells: pl.Series) -> list[str]:
    """The distinct labels, sorted with `L2` before `L10`."""
    return sorted(cells.drop_nulls().unique(), key=natural_key)


def check_found_labels(mentions: pl.Series, n_rows: int, option: str, packed: bool = False) -> None:
    """Refuse too many or too few labels, before their matrix is made.

    `mentions` has an entry for each time that a label is named.
    """
    labels = mentions.drop_nulls().unique()
    if not packed:
        check_labels(len(labels), _advice(mentions, option))
        check_cells(n_rows, len(labels), MAX_RANKING_CELLS, _advice(mentions, option))
    check_labels_repeat(mentions, n_rows, option)
    if len(labels) < 2:
        raise InputError(f"A ranking needs two or more labels, but `{option}` finds {len(labels)}.")


def similar_spelling_notes(cells: pl.Series, columns: Sequence[str]) -> list[Note]:
    """Warn if two of the cells, from these `columns`, look like spellings of one name."""
    distinct = cells.drop_nulls().unique()
    keys = distinct.str.normalize("NFKC").str.to_lowercase().str.replace_all(r"\s|\.$", "")
    similar = keys.filter(keys.is_duplicated())
    if similar.is_empty():
        return []
    return [
        Note(
            f"{listed(sorted(distinct.filter(keys == similar.min())))} differ only in letter case, "
            "spaces or a last full stop, and are kept apart. If they are one, spell them alike.",
            "similar-spellings",
            severity="warning",
            columns=columns,
        )
    ]


def check_labels_repeat(mentions: pl.Series, n_rows: int, option: str) -> None:
    """Refuse many rows whose labels all differ, as identifiers do."""
    is_many = n_rows > MAX_ROWS_WITHOUT_SHARED_LABEL
    if is_many and n_rows <= mentions.count() == mentions.drop_nulls().n_unique():
        raise InputError(
            f"There are {mentions.count():,} labels, and none comes twice. "
            + _advice(mentions, option)
        )


def _advice(mentions: pl.Series, option: str) -> str:
    return f"If {mentions.name!r} holds identifiers, and not labels, correct `{option}`."


def is_mark(cell: str) -> bool:
    """Whether a cell is such as `undervote`, `$OVERVOTE` or `(blank)`, which is never a label."""
    in_brackets = cell[:1] + cell[-1:] in ("()", "[]", "<>")
    return bool(_CERTAIN.fullmatch(_words(cell))) or (in_brackets and may_be_mark(cell))


def may_be_mark(cell: str) -> bool:
    """Whether a cell is such as `skip` or `blank`, which may also be a name."""
    return bool(_POSSIBLE.fullmatch(_words(cell)))


def is_write_in(cell: str) -> bool:
    """Whether a cell stands for any candidate whose name the voter wrote in."""
    return bool(_WRITE_IN.fullmatch(_words(cell)))


def _words(cell: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", normalize("NFKC", cell).casefold()))
