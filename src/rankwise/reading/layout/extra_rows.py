"""Drop the rows under the header that are not data: units, repeated headers, totals, footnotes.

A row is dropped only on evidence, and always with a note. A total needs both a label that says so
and numbers that match. `all_rows` turns all of this off.
"""

import re
from itertools import islice

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rankwise.core.arrays import Floats, Mask
from rankwise.core.notes import Note
from rankwise.core.wording import counted, listed, shown
from rankwise.reading.cells.numbers import as_floats
from rankwise.reading.cells.text import without_markers
from rankwise.reading.file_options import Block, FileOptions
from rankwise.reading.layout.header import Row, filled_width, is_number

_KEEP = "To keep every row, give `all_rows=True`."
_UNIT = re.compile(
    r"[(\[].*[)\]]|.*[%$€£°²³].*|[kcmµ]?(g|m|l|s|W|Wh|Pa|V|Hz)(/\w+)?|h|min|years|days|EUR|USD|GBP"
)
_LONGEST_ANSWER = 15  # A longer text above a column of numbers is a description of the column.
_SENTENCE = re.compile(r"[#*©†`].*|.*:.*|(\S+ ){3}.*")
_FOOTNOTE = re.compile(
    r"(?i)([#*]+ |[©†`]|(data )?(sources?|notes?|footnotes?|quelle|fuente|fonte) ?\d*:"
    r"|(generated|exported|downloaded|printed|last updated)( on| at| by| from|:)).*"
)

_SUMMED_COLUMNS = 12  # The number of columns in which sums are checked.
_TOLERANCE = 1e-3  # Relative, for totals of rounded numbers.
# Subtotals reach the start or the end of a table, so labels are first looked for only there.
_EDGE_ROWS = 500
_TOTAL = r"(?:sub-?)?total[es]?|totaal|totalt|gesamt(?:summe)?|insgesamt|(?:zwischen)?summe|итого"
_CERTAIN = rf"(?i)\b(?:{_TOTAL})(?::| \(.*\))?$|^(?:合计|合計|总计)$"
_AVERAGE = r"(?i)(?:^mean|^avg\.?|\baverage):?$"
_LABEL = rf"{_CERTAIN}|{_AVERAGE}|^(?:{_TOTAL})\b|^(?:sum|suma|somme|all|overall):?$"
_MAY_BE_NAME = r"^Total \p{Lu}"  # Such as "Total Recall".
# Every label has one of these, and they are found faster than `_LABEL` is.
_QUICK_CHECK = r"(?i)tota|avg|average|mean|sum|somme|gesamt|all|итого|合|总"


def drop_extra_rows(
    frame: pl.DataFrame, header: Row, options: FileOptions, notes: list[Note]
) -> pl.DataFrame:
    """Drop empty rows, a row of units, repeated headers, totals and footnotes."""
    n_after_gap = 0  # The number of rows under the last empty row.
    if all(column.has_nulls() for column in frame):
        filled = frame.select(pl.any_horizontal(pl.all().is_not_null())).to_series()
        runs = filled.rle().struct.unnest().filter("value")["len"]
        n_after_gap = runs[-1] if len(runs) > 1 else 0
        frame = frame.filter(filled)
    if options.all_rows:
        return frame
    if pl.String in frame.dtypes:
        if any(header):
            frame = _without_repeated_headers(frame, header, notes)
        if options.block.is_last:
            frame = _without_footnotes(frame, n_after_gap, notes)
        if (
            any(header)
            and options.block.is_first
            and frame.height > 2
            and _starts_with_units(frame)
        ):
            row = shown(_row(frame, 0))
            text = f"The row under the header holds units or more names, and is skipped: {row}."
            notes.append(Note(f"{text} {_KEEP}", "units-row-skipped"))
            frame = frame.slice(1)
    return without_totals(frame, options.block, notes)


def _without_repeated_headers(frame: pl.DataFrame, header: Row, notes: list[Note]) -> pl.DataFrame:
    if frame.width < 2 or any(dtype != pl.String for dtype in frame.dtypes):
        return frame
    same = [pl.nth(i).eq_missing(name or None) for i, name in enumerate(header)]
    rest = frame.filter(~pl.all_horizontal(same))
    if repeats := frame.height - rest.height:
        text = f"Rows that repeat the header are skipped ({repeats:,} of them). {_KEEP}"
        notes.append(Note(text, "repeated-header-skipped"))
    return rest


def _without_footnotes(frame: pl.DataFrame, n_after_gap: int, notes: list[Note]) -> pl.DataFrame:
    """Drop the last rows that hold one sentence each, if something shows that they are not data.

    That is a start such as `Source:`, an empty row above them, or numbers in the rest of their
    column. A title such as `Alien: Covenant` shows nothing.
    """
    height = end = frame.height
    while frame.width > 1 and end > 1 and filled_width(row := _row(frame, end - 1)) == 1:
        if not _SENTENCE.fullmatch(row[0]) and not _FOOTNOTE.fullmatch(row[0]):
            break
        end -= 1
    if end == height:
        return frame
    cells = frame.to_series(0).cast(pl.String)
    above = cells.head(end).tail(50).drop_nulls()
    start = next((i for i in range(end, height) if _FOOTNOTE.fullmatch(cells[i])), height)
    if all(map(_FOOTNOTE.fullmatch, above)):
        start = height
    if _holds_numbers(above):
        start = end
    elif height - n_after_gap >= end:
        start = min(start, height - n_after_gap)
    if start > end and not all(map(_SENTENCE.fullmatch, above)):
        text = (
            f"A row under the table may be a footnote, but is kept as data: "
            f"{shown(_row(frame, start - 1))}. If it is one, delete it from the file."
        )
        notes.append(Note(text, "possible-footnote", severity="warning"))
    for i in range(start, height):
        text = f"A footnote under the table is skipped: {shown(_row(frame, i))}. {_KEEP}"
        notes.append(Note(text, "footnote-skipped"))
    return frame.head(start)


def _row(frame: pl.DataFrame, i: int) -> list[str]:
    return ["" if cell is None else str(cell) for cell in frame.row(i)]


def _starts_with_units(frame: pl.DataFrame) -> bool:
    """Whether the first row has no number, and has units or names above the columns of numbers.

    A row of data may have words there too, such as `absent`. So the words must be units or long
    descriptions, or three different words, or all that the row holds.
    """
    row = _row(frame, 0)
    if any(map(is_number, row)):
        return False
    if frame.width > 1 and not "".join(row).strip("-"):  # A dash stands for "no unit".
        return True
    words = without_markers(pl.Series(row)).fill_null("")
    places = [i for i, cells in enumerate(frame.slice(1, 50)) if words[i] and _holds_numbers(cells)]
    labels = [words[i] for i in places]
    if not labels or all(frame[0, i] in frame.to_series(i).slice(1) for i in places):
        return False
    if any(map(_UNIT.fullmatch, labels)) or len(set(labels)) > 2:
        return True
    is_alone = frame.width > 1 and sum(map(bool, words)) == len(labels)
    return is_alone or (len(set(labels)) > 1 and max(map(len, labels)) > _LONGEST_ANSWER)


def _holds_numbers(column: pl.Series) -> bool:
    cells = without_markers(column.cast(pl.String)).drop_nulls()
    return sum(map(is_number, cells)) > 0.8 * len(cells)


def without_totals(frame: pl.DataFrame, block: Block, notes: list[Note]) -> pl.DataFrame:
    """Drop the totals, and warn of the rows that have only the label or only the numbers of one."""
    labelled = _labelled_rows(frame)
    if labelled.is_empty():
        notes += _unlabelled_total_notes(frame, block)
        return frame
    labelled = labelled.with_columns(proved=_match_sums(frame, labelled, block))
    is_total = pl.col("proved").all().over("label")  # Rows with one label go or stay together.
    totals, kept = labelled.filter(is_total), labelled.filter(~is_total)
    if n := totals.height:
        what = "A total is skipped" if n == 1 else f"Totals are skipped ({n:,} rows)"
        text = f"{what}: {_labels(totals)}. To keep every row, give `all_rows=True`."
        notes.append(Note(text, "totals-skipped"))
    is_last = (pl.col("row") == frame.height - 1) & pl.col("label").is_unique() & block.is_last
    doubtful = kept.filter(pl.col("label").str.contains(_CERTAIN) | is_last)
    if doubtful.height:
        text = (
            "What may be a total is kept as data, since it is not the sum of other rows "
            f"({counted(doubtful.height, 'row')}): {_labels(doubtful)}. "
            "If it is one, delete it from the file."
        )
        notes.append(Note(text, "possible-totals", severity="warning"))
    if frame.height - 1 not in labelled["row"]:
        notes += _unlabelled_total_notes(_without(frame, totals), block)
    return _without(frame, totals)


def _without(frame: pl.DataFrame, totals: pl.DataFrame) -> pl.DataFrame:
    if totals.is_empty():
        return frame
    return frame.filter(~pl.int_range(pl.len()).is_in(totals["row"].to_list()))


def _labelled_rows(frame: pl.DataFrame) -> pl.DataFrame:
    """The `row`, `column`, `label` and `is_average` of each row that is named like a total."""
    texts = [frame.to_series(i) for i, dtype in enumerate(frame.dtypes) if dtype == pl.String]
    edges = [column.head(_EDGE_ROWS).append(column.tail(_EDGE_ROWS)) for column in texts]
    if not texts:
        return pl.DataFrame()
    words = pl.concat(edges).unique()
    words = words.filter(words.str.contains(_QUICK_CHECK))
    if words.is_empty() or not words.str.contains(_LABEL).any():
        return pl.DataFrame()
    found = []
    for column, edge in zip(texts, edges, strict=True):
        if edge.str.contains(_LABEL).any():
            rows = column.str.contains(_LABEL).arg_true()
            found.append(pl.DataFrame({"row": rows, "column": column.name, "label": column[rows]}))
    labelled = pl.concat(found).with_columns(is_average=pl.col("label").str.contains(_AVERAGE))
    # A repeated "Average" is a grade, like "Good" and "Poor".
    is_grade = pl.col("is_average") & pl.col("label").is_duplicated()
    return labelled.filter(~is_grade).unique("row", keep="first").sort("row")


def _labels(rows: pl.DataFrame) -> str:
    return listed(rows["label"].str.head(40).unique(maintain_order=True).to_list())


def _match_sums(frame: pl.DataFrame, labelled: pl.DataFrame, block: Block) -> Mask:
    """Flag the labelled rows that sum (or average) the rows above them, below them, or all.

    Most of a row's numbers must match. A row that is plainly called a total may also hold rates and
    means, so one sum of at least three rows is enough for it if it has an empty cell.
    """
    rows, label = labelled["row"].to_numpy(), labelled["label"]
    is_average = labelled["is_average"].to_numpy()
    starts, stops = _spans(labelled, frame.height)
    n_sums, n_means, n_agree, n_terms = np.zeros((4, *starts.shape), int)
    n_numbers = np.zeros(len(rows), int)
    numeric = (column for column in frame if as_floats(column[rows]).count())
    for column in islice(numeric, _SUMMED_COLUMNS):
        values = as_floats(column).to_numpy().copy()
        stated = values[rows]
        values[rows] = np.nan
        known = np.isfinite(values)
        with np.errstate(all="ignore"):
            running = (np.r_[0, x.cumsum()] for x in (np.where(known, values, 0), known))
            sums, counts = (x[stops] - x[starts] for x in running)
            sums[-1] += block.earlier().sums.get(column.name, 0)
            counts[-1] += block.earlier().counts.get(column.name, 0)
            is_sum = abs(sums / stated - 1) <= _TOLERANCE
            is_mean = (abs(sums / counts - stated) <= _rounding(stated)) & (stated != 0)
        n_sums, n_means, n_agree = n_sums + is_sum, n_means + is_mean, n_agree + (is_sum | is_mean)
        n_terms = np.maximum(n_terms, counts * np.where(is_average, is_mean, is_sum))
        n_numbers += np.isfinite(stated) & (stated != 0)

    has_gap = frame[rows].select(pl.any_horizontal(pl.all().is_null())).to_series().to_numpy()
    is_plain = label.str.contains(_CERTAIN).to_numpy() & has_gap
    is_sum = n_sums > label.str.contains(_MAY_BE_NAME).to_numpy()
    is_sum &= (2 * n_agree > n_numbers) | (is_plain & (n_terms > 2))
    is_mean = (2 * n_means > n_numbers) & (n_terms + n_means > 3)
    # An average stands under its rows. In the middle of a table, "Average" is a grade.
    is_mean[1] = False
    is_mean[2] &= rows + np.arange(len(rows), 0, -1) == frame.height
    proved = np.where(is_average, is_mean, is_sum)
    # A copy of one row is a subtotal only in a table that has other totals.
    return np.asarray(proved.any(axis=0) & (proved & (n_terms > 1)).any())


def _rounding(stated: Floats) -> Floats:
    """How far a mean may be from the `stated` one, which may be rounded to its last decimal."""
    errors = 1e-6 * abs(stated)
    for decimals in range(6, 0, -1):
        errors[np.round(stated, decimals) == stated] = 0.51 * 10.0**-decimals
    return errors


def _spans(labelled: pl.DataFrame, height: int) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The starts and stops of the runs of rows that each total may sum, as (3, totals) arrays.

    The runs are the rows above, the rows below and all rows. The first two end at the next label in
    the same column, so that subtotals may be nested.
    """
    row = pl.col("row").cast(pl.Int64)
    before, after = labelled.select(
        before=row.shift(1, fill_value=0).over("column"),
        after=row.shift(-1, fill_value=height).over("column"),
    )
    rows = labelled["row"].to_numpy().astype(np.intp)
    starts = np.stack([before.to_numpy(), rows, np.zeros_like(rows)])
    return starts, np.stack([rows, after.to_numpy(), np.full_like(rows, height)])


def _unlabelled_total_notes(frame: pl.DataFrame, block: Block) -> list[Note]:
    """Warn of a last row that holds the sums of its columns, but is not called a total."""
    if not block.is_last or frame.is_empty():
        return []
    height = frame.height + max(block.earlier().counts.values(), default=0)
    if height < 4:
        return []
    row = ["" if cell is None else str(cell) for cell in frame.row(-1)]
    numeric = islice((i for i, cell in enumerate(row) if is_number(cell)), _SUMMED_COLUMNS)
    n_sums = sum(_ends_with_sum(frame.to_series(i), block) for i in numeric)
    if n_sums < (1 if height > 10 or "" in row else 2):  # One sum of a few rows may be chance.
        return []
    text = (
        f"The last row may be a total, but is kept as data, since no label says so: {shown(row)}. "
        "If it is one, delete it or label it 'Total'."
    )
    return [Note(text, "possible-last-total", severity="warning")]


def _ends_with_sum(column: pl.Series, block: Block) -> bool:
    *above, last = [cell or 0 for cell in as_floats(column.tail(50)).to_list()]
    if block.is_first and sum(map(bool, above)) < 3:
        return False
    if abs(last) <= max(map(abs, above), default=0):
        return False
    total = float(as_floats(column).head(-1).sum()) + block.earlier().sums.get(column.name, 0)
    return bool(abs(total / last - 1) <= _TOLERANCE)
