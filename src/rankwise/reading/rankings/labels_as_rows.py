"""Tables with a row for each label and a column for each ranking, such as benchmark results."""

import re

import numpy as np
import polars as pl

from rankwise.core.arrays import Floats
from rankwise.core.errors import InputError
from rankwise.core.notes import Note
from rankwise.core.wording import counted, listed
from rankwise.reading.cells.numbers import as_numbers, as_ranks
from rankwise.reading.cells.text import cleaned, is_text, stripped
from rankwise.reading.limits import check_labels
from rankwise.reading.rankings.labels import LabeledPositions, as_labels, similar_spelling_notes
from rankwise.reading.rankings.options import RankingOptions
from rankwise.reading.rankings.positions import checked_positions
from rankwise.reading.rankings.statuses import split_failures, with_penalty
from rankwise.reading.table import unreserved

_SUMMARY = re.compile(r"(?i)(?<![a-z])(average|avg|mean|median|overall|total|sum)(?![a-z])")
_PLACE = re.compile(r"(?i)#|no\.?|rank(ing)?|position|place|index|id|column_1|unnamed: 0")
_NO_RESULT = re.compile(
    r"(?i)(?<![a-z])(param(eter)?s?|size|year|cost|price|latency|tokens|context|votes|likes"
    r"|downloads|flops|std|stderr)(?![a-z])"
)
_SPREAD = re.compile(r"(?i)[\W_]+(std(err|dev)?|stdev|sd|sem?|ci(95)?)(?![a-z\d])\)?")
# What stands around the number in 71.2 ± 0.3, 71.2 (0.3), **71.2** and 71.2†.
_DECORATION = r"\s*(?:\(?\u00b1|\+/-).*$|\s\([\d.,%]+\)$|^\*+|[*\u2020\u2021]+$"
_NO_VALUE = r"(?i)^(oom|dnf|dns|dsq|tbd|timeout|failed|error|n/r|x)$"


def from_label_rows(
    names: pl.DataFrame, others: pl.DataFrame, options: RankingOptions, notes: list[Note]
) -> tuple[LabeledPositions, pl.Series]:
    """Return a ranking for each of the `others` that holds numbers, and those columns' names."""
    labels = _labels(names, notes)
    cells = {c.name: split_failures(c) if options.best else (c, False) for c in others}
    read = {name: _numbers(column, notes) for name, (column, _) in cells.items()}
    results = {name: values for name, values in read.items() if values is not None}
    if skipped := [name for name in read if name not in results]:
        text = f"Columns without numbers are no rankings, and are left out: {listed(skipped)}."
        notes.append(Note(text, "text-columns-unused", columns=skipped))
    for is_unused, what in (
        (_is_spread, "gives the spread of"),
        (_is_summary, "sums up or numbers"),
    ):
        for name in [name for name in results if is_unused(name, results)]:
            del results[name]
            text = f"Column {name!r} only {what} other columns, and is left out."
            notes.append(Note(text, "summary-column-unused", columns=[name]))
    if not results:
        raise InputError(f"`labels_in` needs a column of numbers beside {listed(names.columns)}.")

    columns = list(results)
    text = f"Each row is a label, and each column is one ranking: {listed(columns, most=20)}."
    notes += [Note(text, "columns-read-as-rankings", columns=columns), *_doubts(columns, options)]
    ids = pl.Series("column", columns)
    numbers, failed = np.array(list(results.values())), np.array([cells[c][1] for c in columns])
    matrix = LabeledPositions(with_penalty(numbers, failed, options.best, notes), labels)
    return checked_positions(matrix, columns, options, notes, ids), ids


def _labels(columns: pl.DataFrame, notes: list[Note]) -> list[str]:
    """Each row's label. Several columns are joined, as in `Llama / 7B`."""
    check_labels(len(columns), "Keep the rows that matter.")
    parts = zip(*map(as_labels, columns), strict=True)
    joined = [" / ".join(filter(None, row)) or None for row in parts]
    names = pl.Series(" / ".join(columns.columns), joined, pl.String)
    if names.has_nulls():
        row = names.is_null().arg_true()[0] + 1
        raise InputError(f"Column {names.name!r} is empty in row {row:,}. Name each row's label.")
    if len(repeated := names.filter(names.is_duplicated())):
        raise InputError(
            f"Column {names.name!r} has {repeated[0]!r} in more than one row. Name each row "
            "differently, or list in `labels_in` the columns that together name it. If the table "
            "has a line for each label of each ranking, use `long`."
        )
    if len(names) < 2:
        raise InputError("A ranking needs two or more labels, but `labels_in` finds 1.")
    notes += similar_spelling_notes(names, columns.columns)
    if summaries := list(filter(_SUMMARY.fullmatch, names)):
        text = f"{summaries[0]!r} is read as a label. If it sums up the others, remove its row."
        notes.append(
            Note(text, "summary-read-as-label", severity="warning", columns=columns.columns)
        )
    return list(map(unreserved, names))


def _numbers(column: pl.Series, notes: list[Note]) -> Floats | None:
    """The column's numbers, or None if it holds something else. A stray word is an error."""
    if is_text(column.dtype):
        cells = cleaned(column).str.replace_all(_DECORATION, "")
        is_gap = cells.str.contains(_NO_VALUE).fill_null(False)
        words, cells = sorted(set(cells.filter(is_gap))), stripped(cells.set(is_gap, None))
        has_number = cells.str.contains(r"(?i)^[^\pL]*\d([^\pL]|e[-+]?\d|st$|nd$|rd$|th$)*$")
        if 2 * has_number.sum() < cells.count() or not cells.count():
            return None
        if words:
            text = (
                f"{listed(words)} in {column.name!r} counts as no result "
                f"({counted(int(is_gap.sum()), 'cell')})."
            )
            notes.append(Note(text, "results-missing", columns=[column.name]))
        is_ranks = cells.str.contains(r"^=|(st|nd|rd|th|=)$").any()
        try:
            column = as_ranks(cells) if is_ranks else as_numbers(cells)
        except InputError as error:
            raise InputError(f"{error} Correct it, or name the column in `exclude`.") from None
    if not column.dtype.is_numeric():
        return None
    values = column.cast(pl.Float64).to_numpy()
    if np.isinf(values).any():
        raise InputError(
            f"Column {column.name!r} holds an infinite number. Give a failure a bad score, and "
            "leave an untried label empty."
        )
    return None if np.isnan(values).all() else values


def _is_spread(name: str, results: dict[str, Floats]) -> bool:
    """Whether it is named as `quiz_stderr` is, beside `quiz` or `quiz_mean`."""
    stem = _SPREAD.sub("", name)
    return stem != name and not results.keys().isdisjoint([stem, f"{stem}_mean", f"{stem} mean"])


def _is_summary(name: str, results: dict[str, Floats]) -> bool:
    """Whether a column's name and numbers both show that it is a row number, a mean or a sum."""
    values = results[name]
    if _PLACE.fullmatch(name):
        others_are_scores = any(
            np.nanmax(v) > len(v) or (v % 1 > 0).any() for v in results.values()
        )
        counts_rows = values[0] in (0, 1) and bool((np.diff(values) == 1).all())
        return counts_rows and (others_are_scores or values[0] == 0)
    parts = [v for n, v in results.items() if not _may_be_no_result(n)]
    if not _SUMMARY.search(name) or len(parts) < 2:
        return False
    table, known = np.ma.masked_invalid(parts), ~np.isnan(values)
    decimals = next((d for d in range(6) if np.allclose(values[known].round(d), values[known])), 6)
    summaries = (table.mean(axis=0), table.sum(axis=0))
    return any(
        (np.abs(summary.filled(np.nan) - values)[known] <= 0.1**decimals).all()
        for summary in summaries
    )


def _may_be_no_result(name: str) -> bool:
    return bool(_SUMMARY.search(name) or _PLACE.fullmatch(name) or _NO_RESULT.search(name))


def _doubts(columns: list[str], options: RankingOptions) -> list[Note]:
    notes = []
    if doubtful := list(filter(_may_be_no_result, columns)):
        text = (
            f"Each of {listed(doubtful)} counts as a ranking, though its name suggests a summary "
            "or a description. If it is one, name it in `exclude`."
        )
        notes.append(Note(text, "column-may-be-no-ranking", severity="warning", columns=doubtful))
    opposite = (
        r"\u2193|lower is better|\b(error|loss|perplexity|ppl|wer|rmse|mae|mse|time)\b"
        if options.best == "high"
        else r"\u2191|higher is better|\b(accuracy|acc|f1|auc)\b"
    )
    if reverse := [name for name in columns if re.search(opposite, name.lower().replace("_", " "))]:
        text = (
            f"The {options.best or 'low'}est number comes first in {listed(reverse)}, though the "
            "name suggests the opposite. If so, negate the column, or name it in `exclude`."
        )
        notes.append(Note(text, "column-may-be-reversed", severity="warning", columns=reverse))
    return notes
