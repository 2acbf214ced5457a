"""The flags that say which rows of the data a report or a saved file holds, and a note on them."""

from argparse import Namespace
from collections.abc import Callable
from typing import Any

from rankwise.cli import flags
from rankwise.core.errors import InputError
from rankwise.core.notes import Note


def add_flags(flag: Callable[..., Any], default: int) -> None:
    flag("--report-rows", metavar="N", help=f"the most rows in a list there; default {default}")
    about = "keep the data's rows out of --report, for a page that will be shared"
    flag("--no-rows", dest="rows", action="store_false", help=about)
    flag("--save-rows", action="store_true", help="keep the listed rows in the file of --save")


def report_rows(args: Namespace, default: int) -> int:
    """The most rows that the report may list."""
    if not (args.rows or args.report or args.save):
        raise InputError("`rows=False` is for a file to share. Name it with `report` or `save`.")
    if args.save_rows and not args.save:
        raise InputError("`save_rows` is for a saved file. Name it with `save`.")
    if args.save_rows and not args.rows:
        raise InputError("`save_rows` keeps rows that `rows=False` leaves out. Give only one.")
    if args.report_rows is None:
        return default if args.rows else 0
    if not args.report:
        raise InputError("`report_rows` is for the report. Name its file with `report`.")
    from rankwise.explanation.content.listing import check_rows  # It imports numba.

    rows = check_rows(flags.number("report_rows", args.report_rows), default, "report_rows")
    if rows and not args.rows:
        raise InputError("`report_rows` lists rows that `rows=False` leaves out. Give only one.")
    return rows


def rows_written(args: Namespace, n_rows: int) -> list[Note]:
    """A report lists rows by default, so a user may pass it on without looking."""
    if not (args.report and n_rows):
        return []
    text = f"{args.report.name!r} lists rows of your data. To leave them out, give `rows=False`."
    return [Note(text, "rows-written")]
