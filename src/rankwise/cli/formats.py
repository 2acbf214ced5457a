"""One result as a table to read, as JSON or as CSV."""

import json
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rankwise.cli.output import deliver

if TYPE_CHECKING:
    import polars as pl


def add_format_flags(
    parser: ArgumentParser, *, about: str, formats: tuple[str, ...] = ("table", "json", "csv")
) -> Callable[..., Any]:
    """Add --format and --out, and return the way to add more flags beside them."""
    flag = parser.add_argument_group("output").add_argument
    flag("--format", type=str.lower, choices=formats, help=about)
    flag("--out", type=Path, metavar="PATH", help="write here; .json or .csv sets the format")
    return flag


def asked_format(args: Namespace) -> str | None:
    return args.format or (args.out.suffix.lower()[1:] if args.out else None)


def to_json(data: dict[str, Any]) -> str:
    """Dates and the like become text."""
    return json.dumps(data, allow_nan=False, default=str) + "\n"


def deliver_as_asked(
    args: Namespace, *, view: object, data: dict[str, Any], rows: "pl.DataFrame"
) -> None:
    from rankwise.report.safety import to_csv
    from rankwise.report.terminal import to_text

    match asked_format(args):
        case "json":
            deliver(to_json(data), args.out)
        case "csv":
            deliver(to_csv(rows), args.out)
        case _:
            deliver(to_text(view) + "\n", args.out)
