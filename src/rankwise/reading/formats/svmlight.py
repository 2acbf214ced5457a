"""Read SVMLight and LETOR files, whose lines look like `2 qid:7 1:0.5 3:1 # comment`.

polars splits the lines, because importing scikit-learn for its reader takes longer than reading
most files.
"""

import re

import numpy as np
import polars as pl

from rankwise.core.errors import InputError
from rankwise.core.notes import Note
from rankwise.core.wording import shown
from rankwise.reading import limits
from rankwise.reading.file_options import FileOptions
from rankwise.reading.table import Table

_NUMBER = r"[-+]?(?:(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?|(?i:nan|inf))"
_LABELS = r"[0-9]{1,9}(?:,[0-9]{1,9})*"
_REST = rf"(?:\s+qid:[^\s:]+)?(?:\s+[0-9]{{1,18}}:{_NUMBER})*$"
_BLOCK_ROWS = 20_000


def read_svmlight(data: bytes, _: FileOptions) -> Table:
    """The columns `label`, `qid`, `f1`, `f2`, ... and `comment`. An absent feature is 0.

    If a line lists several labels, as in `1,3 2:0.5`, each label gets a column of 0 and 1.
    """
    lines, is_multilabel = _lines(data)
    blocks = [_features(block) for block in lines.iter_slices(_BLOCK_ROWS)]
    features = _dense(pl.concat(blocks), lines)
    label, body = pl.col("body").str.extract(r"^(\S+)"), pl.col("body")
    ends = lines.select(label=label, qid=body.str.extract(r"qid:(\S+)"), comment="comment")
    if 0 < ends["qid"].null_count() < ends.height:
        line = lines["line"].filter(ends["qid"].is_null())[0]
        raise InputError(f"Line {line:,} has no qid, though other lines have one.")

    if is_multilabel:
        columns = _indicators(ends["label"])
        about = [f"{_span(columns)} (1 if the line lists that label, and otherwise 0)"]
    else:
        columns = [_whole(ends["label"], ends["label"].cast(pl.Float64))]
        about = ["'label'"]
    if ends["qid"].count():
        columns.append(_whole(ends["qid"], ends["qid"]))
        about.append("'qid'")
    if features:
        columns += features
        about.append(_span(features))
    if ends["comment"].count():
        columns.append(ends["comment"])
        about.append("'comment'")
    text = f"The file is SVMLight. Its columns are {', '.join(about)}. An absent feature is 0."
    return Table(pl.DataFrame(columns), (Note(text, "read-as-svmlight"),))


def _span(columns: list[pl.Series]) -> str:
    return " to ".join(dict.fromkeys(repr(columns[i].name) for i in (0, -1)))


def _indicators(cells: pl.Series) -> list[pl.Series]:
    """A column of 0 and 1 for each label that some cell, such as `1,3`, lists."""
    lists = cells.str.extract_all("[0-9]+").cast(pl.List(pl.Int64))
    labels = lists.explode().drop_nulls().unique().sort()
    advice = "Keep the labels that matter."
    limits.check_labels(len(labels), advice)
    limits.check_cells(len(cells), len(labels), limits.MAX_SVMLIGHT_CELLS, advice)
    return [lists.list.contains(label).cast(pl.Int8).alias(f"label_{label}") for label in labels]


def _lines(data: bytes) -> tuple[pl.DataFrame, bool]:
    """Each line of data with its row, number, body and comment, and whether it is multi-label."""
    if not data.isascii():  # Files that were joined may each start with a byte-order mark.
        data = data.replace("\n\ufeff".encode(), b"\n")
    text = pl.Series("text", data.split(b"\n"), pl.Binary).cast(pl.String)
    lines = (
        text.str.splitn("#", 2)
        .struct.rename_fields(["body", "comment"])
        .struct.unnest()
        .select(pl.all().str.strip_chars().replace("", None))
        .with_row_index("line", offset=1)
        .drop_nulls("body")
        .with_row_index("row")
    )
    body = pl.col("body")
    is_bad = ~body.str.contains(f"^{_NUMBER}{_REST}")
    if (bad := lines.filter(is_bad)).height:
        lines = lines.with_columns(body.str.replace("(?i)qid:", "qid:"))
        bad = lines.filter(is_bad)
    is_multilabel = bad["body"].str.contains(r"^[0-9]+\s*[,;]\s*[0-9]").any()
    if is_multilabel:
        if re.fullmatch(rf"{lines.height - 1} [0-9]+ [0-9]+", lines["body"][0]):
            lines = lines[1:].with_columns(pl.col("row") - 1)  # The rows, features and labels.
        # A line with no label starts with a feature. It gets "-" as a placeholder.
        marked = body.str.replace(r"^(\w+:)", "- ${1}").str.replace_all(r"\s*[,;]\s*", ",")
        lines = lines.with_columns(marked)
        bad = lines.filter(~body.str.contains(f"^(?:-|{_LABELS}){_REST}"))
    if bad.height:
        raise InputError(
            f"It starts as SVMLight, but line {bad['line'][0]:,} is not in the form "
            f"'2 qid:7 1:0.5 3:1': {shown([bad['body'][0]])}."
        )
    return lines, is_multilabel


def _features(lines: pl.DataFrame) -> pl.DataFrame:
    """The row, index and value of each feature."""
    pair = pl.col("body").str.replace_all(r"\s\s+|[^\S ]", " ").str.split(" ")
    parts = pl.col("body").str.split_exact(":", 1).struct.rename_fields(["index", "value"])
    return (
        lines.select("row", pair)
        .explode("body")
        .select("row", parts.struct.unnest())
        .filter(pl.col("value").is_not_null() & (pl.col("index") != "qid"))
        .cast({"index": pl.Int64, "value": pl.Float64})
    )


def _dense(features: pl.DataFrame, lines: pl.DataFrame) -> list[pl.Series]:
    """Make a column for each index up to the highest, so that files of one data set agree."""
    if features.is_empty():
        return []
    row, index, value = (column.to_numpy() for column in features)
    start, highest = min(1, int(index.min())), int(index.max())
    if highest > limits.MAX_FEATURE_INDEX:
        raise InputError(
            f"Line {lines['line'][int(row[index.argmax()])]:,} has feature {highest:,}, and the "
            f"limit is {limits.MAX_FEATURE_INDEX:,}. Number the features that matter from 1."
        )
    advice = "Keep fewer rows or features."
    limits.check_cells(lines.height, highest + 1 - start, limits.MAX_SVMLIGHT_CELLS, advice)
    if ((row[1:] == row[:-1]) & (index[1:] <= index[:-1])).any():
        twice = features.filter(pl.struct("row", "index").is_duplicated())
        if twice.height:
            line = lines["line"][twice["row"][0]]
            raise InputError(f"Line {line:,} has feature {twice['index'][0]} twice.")
    matrix = np.zeros((highest + 1, lines.height))
    matrix[index, row] = value
    return [pl.Series(f"f{i}", matrix[i], nan_to_null=True) for i in range(start, highest + 1)]


def _whole(cells: pl.Series, otherwise: pl.Series) -> pl.Series:
    whole = cells.cast(pl.Int64, strict=False)
    is_exact = whole.count() == cells.count() and whole.n_unique() == otherwise.n_unique()
    return whole if is_exact else otherwise
