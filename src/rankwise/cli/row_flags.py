"""The flags that keep rows of the data out of a report or a saved file, and the note on them."""

from argparse import Namespace
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from rankwise.cli import flag_values
from rankwise.core.errors import InputError
from rankwise.core.notes import Note


def add_flags(flag: Callable[..., Any], default: int) -> None:
    flag("--report-rows", metavar="N", help=f"the most rows in a list there; default {default}")
    about = "keep the data's rows out of --report and --save, for a file that will be shared"
    flag("--no-rows", dest="rows", action="store_false", help=about)


def report_rows(args: Namespace, default: int) -> int:
    """The most rows that the report may list."""
    if not (args.rows or args.report or args.save):
        raise InputError("`rows=False` is for a file to share. Name it with `report` or `save`.")
    if args.report_rows is None:
        return default if args.rows else 0
    if not args.report:
        raise InputError("`report_rows` is for the report. Name its file with `report`.")
    from rankwise.explanation.content.listing import check_rows  # It imports numba.

    rows = check_rows(flag_values.number("report_rows", args.report_rows), default, "report_rows")
    if rows and not args.rows:
        raise InputError("`report_rows` lists rows that `rows=False` leaves out. Give only one.")
    return rows


def rows_written(paths: Sequence[Path]) -> list[Note]:
    """Version 0.1.0 wrote no row to these files, so a user may share them without looking."""
    names = " and ".join(repr(path.name) for path in paths)
    text = (
        f"{names} {'list' if paths[1:] else 'lists'} rows of your data. To leave them out, give "
        "`rows=False`."
    )
    return [Note(text, "rows-written")] if paths else []
