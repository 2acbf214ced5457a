"""The flags --format and --out, which choose between a readable table, JSON and CSV."""

import json
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rankwise.cli.output import to_csv, write_output

if TYPE_CHECKING:
    import polars as pl


def add_format_flags(
    parser: ArgumentParser, *, about: str, formats: tuple[str, ...] = ("table", "json", "csv")
) -> Callable[..., Any]:
    """Add --format and --out, and return a function that adds more flags to their group."""
    flag = parser.add_argument_group("output").add_argument
    flag("--format", type=str.lower, choices=formats, help=about)
    flag("--out", type=Path, metavar="PATH", help="write here; .json or .csv sets the format")
    return flag


def output_format(args: Namespace) -> str | None:
    """The format given by --format, or else by the suffix of --out."""
    return args.format or (args.out.suffix.lower()[1:] if args.out else None)


def to_json(data: dict[str, Any]) -> str:
    """One line of JSON. Values that JSON lacks, such as dates, become text."""
    return json.dumps(data, allow_nan=False, default=str) + "\n"


def write_rows(args: Namespace, rows: "pl.DataFrame") -> None:
    """Write a table as CSV, unless JSON is asked for."""
    import polars.selectors as cs

    if output_format(args) != "json":
        write_output(to_csv(rows), args.out, "CSV")
        return
    finite = cs.float().replace([float("inf"), -float("inf")], None).fill_nan(None)
    data = {"format_version": 1, "rows": rows.with_columns(finite).to_dicts()}
    write_output(to_json(data), args.out)


def write_in_format(
    args: Namespace, *, view: object, data: dict[str, Any], rows: "pl.DataFrame"
) -> None:
    from rankwise.report.terminal import to_text

    match output_format(args):
        case "json":
            write_output(to_json(data), args.out)
        case "csv":
            write_output(to_csv(rows), args.out)
        case _:
            write_output(to_text(view) + "\n", args.out)
