"""Read the values of flags as people type them."""

import csv
import os
from argparse import ArgumentParser, Namespace
from decimal import Decimal
from typing import TYPE_CHECKING, Any

from rankwise.core.errors import InputError

if TYPE_CHECKING:
    import polars as pl

    from rankwise.reading.table import Table

FILE_HELP = "a table: CSV, a workbook, Parquet, JSON Lines or SVMLight; - is standard input"


def add_file_flags(parser: ArgumentParser) -> None:
    flag = parser.add_argument_group("when the file is ambiguous").add_argument
    flag("--encoding", metavar="NAME", help="such as cp1252 or utf-16")
    flag("--separator", metavar="CHAR", help="the character between fields")
    flag("--decimal", metavar="CHAR", help="the decimal mark: a point or a comma")
    flag("--date-order", metavar="dmy|mdy", help="day first, or month first")
    flag("--sheet", metavar="NAME|N", help="the sheet of a workbook, by name or number")


def spelling(args: Namespace) -> dict[str, Any]:
    """The keywords of the flags above."""
    names = ("encoding", "separator", "decimal", "date_order", "sheet")
    return {name: getattr(args, name) for name in names}


def read_file(args: Namespace, text: list[str], strict: list[str]) -> "Table":
    """Read `args.file` as the flags above say. What a pipe held is kept for a second reading."""
    from rankwise.reading.formats import content
    from rankwise.reading.read import read_table

    is_pipe = str(args.file) == content.STANDARD_INPUT or not os.path.isfile(args.file)  # noqa: PTH113
    if is_pipe and "piped" not in args:
        args.piped = content.load(args.file)
    return read_table(
        args.piped if is_pipe else args.file, text=text, strict=strict, **spelling(args)
    )


def read_as_spelled(args: Namespace, typed: "pl.DataFrame") -> "pl.DataFrame":
    """The same rows with each cell as the file has it, so that 007 and 1.50 stay."""
    spelled = read_file(args, text=typed.columns, strict=[]).frame
    if spelled.shape != typed.shape:
        raise InputError(
            f"Some rows of {args.file} may or may not be data. Remove any totals, repeated "
            "headers and rows in which every value is missing."
        )
    return spelled


def number(name: str, text: str | None) -> Any:
    """'70' is an int; '0.05' and '5%' are the same float; 'none' is None."""
    if text is None or text.lower() == "none":
        return None
    text = text.strip()
    try:
        if text.endswith("%"):
            return float(Decimal(text[:-1]) / 100)
        return int(text) if text.lstrip("+-").replace("_", "").isdecimal() else float(text)
    except (ValueError, ArithmeticError):
        raise InputError(f"`{name}` takes a number, not {text!r}.") from None


def names(given: list[str] | None) -> list[str]:
    """Names from a repeated flag, each a list with commas. Double quotes protect a comma."""
    rows = csv.reader((text.replace("\n", " ") for text in given or []), skipinitialspace=True)
    return [name for row in rows for name in row if name]


def bins(given: list[str] | None) -> Any:
    """'5' for every column; or 'Size=4' for a count and 'Age=3,25' for edges."""
    if not given:
        return None
    if len(given) == 1 and "=" not in given[0]:
        return number("bins", given[0])
    by_column = {}
    for text in given:
        column, _, value = text.rpartition("=")
        if not column:
            raise InputError(
                "`bins` takes one count for all columns, or is repeated for each column, as in "
                f"--bins Size=4 --bins Age=3,25. It cannot mix the two, as with {text!r}."
            )
        edges = [_edge(edge.strip()) for edge in value.split(",") if edge.strip()]
        is_count = "," not in value and len(edges) == 1 and isinstance(edges[0], int)
        by_column[column] = edges[0] if is_count else edges
    return by_column


def _edge(text: str) -> Any:
    try:
        return number("bins", text)
    except InputError:
        return text  # A date.
