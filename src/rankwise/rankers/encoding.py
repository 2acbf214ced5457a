"""Learn how the columns of X become features. For free text, that takes the rankings too."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import Ridge

from rankwise.core.arrays import Floats, Mask, Rows
from rankwise.core.names import column_names
from rankwise.core.numerics import one_blas_thread
from rankwise.features.conversion import Features, as_frame, declared_categories, is_frame
from rankwise.features.encoded_column import MAX_CATEGORIES
from rankwise.features.encoder import Encoder
from rankwise.features.words import Cells, Words, design, places_of
from rankwise.rankers.training.copies import first_rows, number_rows
from rankwise.reading.cells.words import SEPARATORS, Split, split_of
from rankwise.reading.layout.names import find_column

_MIN_ROWS = 3  # A term of fewer rows could point to a person, so a model never holds it.
_MAX_TERMS, _MAX_SLOPES = 50_000, 1_000_000
_USUAL_REPEATS = 5  # A few phrases that each come this often are categories.
_N_FOLDS = 5
_PENALTIES = (32, 8, 2, 0.5, 0.125)
_MAX_COMPONENTS, _TUNED_COMPONENTS = 20, 2  # Of the costs. Each takes a regression of its own.


@dataclass(frozen=True)
class _Rows:
    """The training rows of positive weight."""

    frame: pl.DataFrame
    Y: Floats
    weights: Floats
    groups: Rows | None


def learn_features(
    table: Features, X: Any, Y: Floats, weights: Floats, groups: Rows | None, text: Any
) -> tuple[Encoder, Floats]:
    """The encoder, and the features of `table`, which is X as it was read.

    A row's features of free text come from a model that did not see it, so the ranker trusts
    them no more than it should on new rows. `groups` covers the rows of positive weight.
    """
    declared, used = declared_categories(X), weights > 0
    words, held_out = {}, {}
    if isinstance(table, pl.DataFrame) or column_names(text, ()):
        frame = as_frame(table).filter(used)
        names = frame.columns
        asked = {find_column(name, names, option="text") for name in column_names(text, names)}
        rows = _Rows(frame, Y[used], weights[used], groups)
        for column in frame:
            is_asked = column.name in asked
            if (is_asked or column.name not in declared) and (split := _split(column, is_asked)):
                words[column.name], held_out[column.name] = _learn_words(column, split, rows)
    encoder = Encoder.learn(table, weights, named=is_frame(X), declared=declared, words=words)
    known = {name: _on_all_rows(one, used) for name, one in held_out.items() if one is not None}
    return encoder, encoder.encode(table, known)


def _split(column: pl.Series, is_asked: bool) -> Split | None:
    """How to split a column of text or tags, or None for any other."""
    split = split_of(column)
    if is_asked and split is None:
        cells = column.cast(pl.String).drop_nulls()
        marks = (mark for mark in SEPARATORS[:2] if cells.str.contains(mark, literal=True).any())
        return next(marks, "words")
    if split == "words" and not is_asked:
        counts = column.drop_nulls().unique_counts().to_numpy()
        if len(counts) <= MAX_CATEGORIES and np.median(counts) >= _USUAL_REPEATS:
            return None
    return split


def _learn_words(
    column: pl.Series, split: Split, rows: _Rows
) -> tuple[Words | None, Floats | None]:
    """What to remember of a column, if any term is common, and its held-out features."""
    cells = Cells.of(column, split)
    same = _numbered(cells.parts.list.join("\0").fill_null(""))
    # Equal texts are copies, whatever else their rows hold. Equal sets of tags need not be.
    distinct = first_rows(same if split == "words" else _copies(same, column.name, rows))
    terms = cells.common(distinct, _MIN_ROWS, min(_MAX_TERMS, _MAX_SLOPES // rows.Y.shape[1]))
    if not terms:
        return None, None
    counts = cells.counts(places_of(terms))
    idf, nothing = TfidfTransformer().fit(counts[distinct]).idf_, np.empty(0)
    words = Words(split, terms, idf, np.empty((len(terms) + 1, 0)), nothing, nothing, 0.0)
    if split != "words" and len(terms) <= MAX_CATEGORIES:
        return words, None
    groups = same if rows.groups is None else rows.groups
    folds = np.random.default_rng(0).permutation(groups.max() + 1)[groups] % _N_FOLDS
    filled = cells.lengths > 0
    if np.ptp(folds[filled]) == 0:
        return None, None
    with one_blas_thread():
        Z = design(counts, idf, cells.lengths)[filled]
        words, moves = _with_model(words, Z, rows.Y[filled], rows.weights[filled], folds[filled])
    return words, words.means + _on_all_rows(moves, filled)


def _with_model(
    words: Words, Z: Any, Y: Floats, weights: Floats, folds: Rows
) -> tuple[Words, Floats]:
    """Fit ridge regression, and also give how far it moves each row's costs when held out."""
    weights = weights / weights.mean()
    means, residuals = _centered_costs(Y, weights)
    unit = np.abs(residuals).max() or 1.0
    axes = np.linalg.svd(residuals / unit, full_matrices=False)[2]
    axes = axes[: min(_MAX_COMPONENTS, Y.shape[1] - 1)]
    targets = residuals / unit @ axes.T

    def fitted(wanted: Floats, penalty: float) -> list[Floats]:
        """The slopes, the offsets and the held-out moves.

        The model is the mean of those of the folds. One more fit, on all the rows, would move new
        rows further than the held-out ones, on which budgets and probabilities are settled.
        """
        moves, models = np.zeros_like(wanted), []
        for fold in np.unique(folds):
            ridge, some = Ridge(penalty, solver="sparse_cg", tol=1e-3), folds != fold
            ridge.fit(own := Z[some], wanted[some], weights[some])
            slopes = ridge.coef_.reshape(wanted.shape[1], -1).T
            # A fold's own mean is left out, as it falls when that of the held-out rows rises.
            offsets = np.average(own @ slopes, axis=0, weights=weights[some])
            moves[~some] = Z[~some] @ slopes - offsets
            models.append((slopes, offsets))
        return [*(np.mean(parts, axis=0) for parts in zip(*models, strict=True)), moves]

    tuned, tried = targets[:, :_TUNED_COMPONENTS], []
    for penalty in _PENALTIES:
        slopes, offsets, moves = parts = fitted(tuned, penalty)
        tried.append((weights @ ((tuned - moves) ** 2).sum(axis=1), penalty, parts))
        if tried[-1][0] > min(one[0] for one in tried):
            break
    _, penalty, (slopes, offsets, moves) = min(tried, key=lambda one: one[0])
    agreement = weights * (tuned * moves).sum(axis=1)
    # Two rows each help to predict the other, which doubles the variance of the sum.
    if agreement.sum() <= np.sqrt(2 * agreement @ agreement):
        axes = np.zeros_like(axes)  # The text does no better than chance, so it moves nothing.
    if len(axes) > _TUNED_COMPONENTS:
        rest = fitted(targets[:, _TUNED_COMPONENTS:], penalty)
        slopes, offsets, moves = map(np.hstack, zip((slopes, offsets, moves), rest, strict=True))
    slopes, offsets, moves = (part @ axes * unit for part in (slopes, offsets, moves))
    reach = float(np.abs(moves).max())
    return replace(words, slopes=slopes, offsets=offsets, means=means, reach=reach), moves


def _centered_costs(Y: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Each label's mean cost, and the rows' departures from it, which are 0 where unknown."""
    known = ~np.isnan(Y)

    def within_rows(costs: Floats) -> Floats:
        row_means = np.nansum(costs, axis=1) / known.sum(axis=1).clip(1)
        return np.where(known, costs - row_means[:, None], 0)

    means = weights @ within_rows(Y) / (weights @ known).clip(1e-300)
    return means, within_rows(Y - means)


def _copies(same: Rows, name: str, rows: _Rows) -> Rows:
    """Give one number to the rows that agree in their tags, their other cells and Y."""
    others = (column.hash().rank("dense").to_numpy() for column in rows.frame.drop(name))
    return number_rows(same, *others, np.nan_to_num(rows.Y), np.isnan(rows.Y))


def _numbered(items: Iterable[Hashable]) -> Rows:
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(item, len(numbers)) for item in items])


def _on_all_rows(values: Floats, some: Mask) -> Floats:
    spread = np.zeros((len(some), values.shape[1]))
    spread[some] = values
    return spread
