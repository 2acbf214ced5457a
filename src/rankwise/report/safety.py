"""Keep users' text from acting on the terminal or the spreadsheet that shows it."""

import json
import re

import polars as pl
import polars.selectors as cs

from rankwise.core.errors import InputError
from rankwise.core.wording import listed, shortened
from rankwise.reading.cells.words import is_list

# Control characters, those that turn the direction of the text around them, and the stand-ins for
# the bytes of a file name that are no text.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
# Spreadsheets in East Asian languages also take the full-width signs.
_FORMULA = r"^([\t\r]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20])"
_NUMBER = r"^[-+]?\p{Sc}?[\d.,]+([ '\u00a0\u202f]\d[\d.,]*)*([eE][-+]?\d+)?( ?[%\p{Sc}])?$"
_TEXT = pl.col(pl.String, pl.Categorical, pl.Enum).cast(pl.String)


def printable(text: str) -> str:
    """Text for a person to read: `escaped`, and cut short if it is very long."""
    return escaped(shortened(text))


def escaped(text: str) -> str:
    """Spell control characters as escapes, such as `\\x1b`."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def flattened(
    frame: pl.DataFrame, way_out: str = "Drop those columns, or make them text."
) -> pl.DataFrame:
    """Write lists of tags as JSON, and refuse the other columns that CSV cannot hold."""
    frame = frame.with_columns(
        pl.Series(column.name, list(map(_as_json, column.to_list())), pl.String)
        for column in frame
        if is_list(column.dtype)
    )
    if nested := frame.select(cs.nested() | cs.binary() | cs.object()).columns:
        raise InputError(
            f"CSV cannot hold the lists, records or bytes in {listed(nested)}. {way_out}"
        )
    return frame


def _as_json(tags: list[str | int] | None) -> str | None:
    return None if tags is None else json.dumps(tags, ensure_ascii=False)


def to_csv(frame: pl.DataFrame) -> str:
    """Write CSV, with an apostrophe before any text that a spreadsheet would run as a formula."""

    def defused(text: pl.Expr) -> pl.Expr:
        return (
            pl.when(_is_formula(text)).then(text.str.replace("^", "'")).otherwise(text).name.keep()
        )

    frame = flattened(frame).with_columns(cs.duration().dt.to_string("iso"))
    header = pl.DataFrame([frame.columns], orient="row").select(defused(pl.all()))
    body = frame.with_columns(defused(_TEXT))
    return header.write_csv(include_header=False) + body.write_csv(include_header=False)


def guarded_cells(frame: pl.DataFrame) -> pl.Series:
    """The cells and the column names before which `to_csv` puts an apostrophe."""
    texts = pl.concat([*frame.select(_TEXT), pl.Series(frame.columns, dtype=pl.String)])
    return texts.to_frame("text").filter(_is_formula(pl.col("text"))).to_series()


def _is_formula(text: pl.Expr) -> pl.Expr:
    return text.str.contains(_FORMULA) & ~text.str.contains(_NUMBER)
