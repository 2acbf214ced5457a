"""Keep users' text from acting on the terminal or the spreadsheet that shows it."""

import re

import polars as pl

# Control characters, and those that turn the direction of the text around them.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """Spell control characters as escapes, such as `\\x1b`."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def to_csv(frame: pl.DataFrame) -> str:
    """Write CSV, with an apostrophe before any text that a spreadsheet would run as a formula."""

    def defused(text: pl.Expr) -> pl.Expr:
        marked = text.str.replace(r"^([\t\r]|\s*[=+\-@])", "'$1")
        is_number = text.str.contains(r"^[-+]?[\d.,]+([eE][-+]?\d+)?%?$")
        return pl.when(is_number).then(text).otherwise(marked).name.keep()

    header = pl.DataFrame([frame.columns], orient="row").select(defused(pl.all()))
    body = frame.with_columns(defused(pl.col(pl.String)))
    return header.write_csv(include_header=False) + body.write_csv(include_header=False)
