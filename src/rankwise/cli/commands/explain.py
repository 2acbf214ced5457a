"""Say what the top of a ranked table has in common, against its bottom."""

import re
from argparse import ArgumentParser, Namespace
from functools import partial
from pathlib import Path
from typing import Any

import rankwise
from rankwise.cli import flags
from rankwise.cli.messages import as_flags, print_notes
from rankwise.cli.output import (
    add_result_flags,
    add_row_flags,
    check_outputs,
    output_format,
    report_rows,
    to_csv,
    to_json,
    write_output,
    write_result,
)
from rankwise.core.errors import InputError
from rankwise.core.notes import Note
from rankwise.core.writing import write_whole

HELP_ORDER = 10

_REPORT_ROWS = 1000
_OUTPUTS = ("out", "report", "save", "list", "summary", "ends", "histograms")
_TEXTS = ("score", "rank", "model", "target", "positive", "group", "measure", "scheduler")
_SIZES = ("top", "bottom")
_NUMBERS = (
    "min_coverage",
    "min_leverage",
    "max_length",
    "max_rules",
    "precision_weight",
    "alpha",
    "n_jobs",
    "random_state",
)
_NAMES = ("id", "columns", "exclude", "categorical", "conditions")


def add_flags(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s FILE [--score COL | --rank COL] [--target COL] [options]"
    about = f"{flags.FILE_HELP}. Several files, or a glob, are one table"
    parser.add_argument("files", nargs="+", metavar="FILE", help=about)

    flag = parser.add_argument_group("the ranking (by default, the order of the rows)").add_argument
    flag("--score", metavar="COL", help="rank by this column; high is the top")
    flag("--rank", metavar="COL", help="rank by this column; low is the top")
    flag(
        "--target",
        metavar="COL",
        help="an outcome to check the ranking against or, with no ranking, to train a model on",
    )
    flag("--positive", metavar="VALUE", help="the outcome that should come first")
    flag("--model", metavar="NAME", help="what to train: svm (default), boosting or scorecard")
    flag("--top", metavar="SIZE", help="rows (70), a share (5%%, 0.05) or auto; default 5%%")
    flag("--bottom", metavar="SIZE", help="default: as --top; or rest, or positions (51-200)")
    flag("--group", metavar="COL", help="take the ends within each group, such as a query")

    flag = parser.add_argument_group("columns").add_argument
    flag("--id", metavar="A,B", action="append", help="the column or columns that name a row")
    flag("--columns", metavar="A,B", action="append", help="use only these columns in rules")
    flag("--exclude", metavar="A,B", action="append", help="leave these columns out of rules")
    flag("--categorical", metavar="A,B", action="append", help="treat their numbers as categories")
    flag(
        "--bins",
        metavar="SPEC",
        action="append",
        help="disjoint intervals in place of the best one for each end: a count for all columns "
        "(5) or, repeated, a count (Size=4) or edges (Age=3,25) for one",
    )

    flag = parser.add_argument_group("rules").add_argument
    flag(
        "--min-coverage",
        metavar="SHARE",
        help="the share of its end that a rule must cover; default 0.2",
    )
    flag(
        "--min-leverage",
        metavar="X",
        help="from 0 to 0.25; default 0.08 if the ends are equal in size",
    )
    flag("--max-length", metavar="N|none", help="the most conditions in a rule; default 3")
    flag("--max-rules", metavar="N|none", help="keep only the strongest; default 100000")
    flag("--measure", metavar="NAME", help="order by leverage, entropy, purity or laplace")
    flag(
        "--conditions",
        metavar="KINDS",
        action="append",
        help="what the summary may use: basic (default), all, or any of sets,dates,pairs",
    )
    flag(
        "--precision-weight",
        metavar="X",
        help="2 or more gives a summary that selects fewer rows, more precisely; default 1",
    )
    flag("--alpha", metavar="P", help="the highest p_adjusted that is significant; default 0.05")
    flag("--random-state", metavar="N", help="the seed of folds and resamples; default 0")
    flag("--n-jobs", metavar="N", help="threads; default every core")
    flag("--scheduler", metavar="ADDRESS", help="a Dask cluster, whose workers read the files")

    flag = add_result_flags(
        parser,
        about="table is the summary; json and csv hold every rule",
        saved="the explanation, for rankwise apply",
    )
    flag("--why", metavar="ID", help="show which rules this row meets, in place of the summary")
    flag("--than", metavar="ID", help="with --why: show what tells that row from this one")
    flag(
        "--sql",
        metavar="DIALECT",
        help="print the top's summary as a WHERE clause, in place of the summary: standard, "
        "sqlite, duckdb, postgres, mysql, sqlserver, bigquery or spark",
    )
    about = "also write the top rows with their reasons, as .csv or .xlsx"
    flag("--list", type=Path, metavar="PATH", help=about)
    flag("--summary", type=Path, metavar="PATH", help="also write the summary, as .csv or .xlsx")
    add_row_flags(flag, _REPORT_ROWS)
    flag("--ends", type=Path, metavar="PATH", help="also write the rows of both ends, as CSV")
    flag("--histograms", type=Path, metavar="PATH", help="also write the histograms, as CSV")
    flags.add_file_flags(parser)


def run(args: Namespace) -> None:
    from rankwise.reading.stream.folders import find_files
    from rankwise.rules.sql import check_dialect

    check_outputs(find_files(args.files), **{name: getattr(args, name) for name in _OUTPUTS})
    _check_pairs_of_flags(args)
    dialect = "standard" if args.sql is None else check_dialect(args.sql, "sql")
    rows = report_rows(args, _REPORT_ROWS)
    settings = _settings(args)
    files = rankwise.scan_table(args.files, **flags.read_options(args))
    ex = rankwise.explain(files, progress=True, **settings)
    why = None if args.why is None else ex.why(args.why, args.than)
    # Converted before anything is written, because `to_csv` can raise an error.
    named = [name for name in ("list", "summary", "ends", "histograms") if getattr(args, name)]
    tables = {getattr(args, name): _table(ex, name, getattr(args, name)) for name in named}

    for path, table in tables.items():
        if isinstance(table, bytes):
            write_whole(path, table)
        else:
            write_output(table, path, "CSV")
    text = None
    if args.sql:
        text = ex.to_sql("top", dialect) + "\n"
    elif why:
        text = to_json(why.to_dict()) if output_format(args) == "json" else f"{why}\n"
    advise = partial(as_flags, command=args.parser)
    write_result(args, ex, lambda: ex.rules, text=text, rows=rows, dialect=dialect, advise=advise)
    if args.sql and "top" not in ex.summary["end"]:
        text = "The top has no summary rule, so the SQL selects no row."
        print_notes([Note(text, "sql-selects-nothing")])


def _check_pairs_of_flags(args: Namespace) -> None:
    if args.sql is not None and (args.why is not None or output_format(args) in ("json", "csv")):
        raise InputError(
            "`sql` is printed in place of the summary, so it cannot go with `why`, JSON or CSV. "
            "Leave one out."
        )
    if args.why is not None and output_format(args) == "csv":
        raise InputError("`why` answers in words or as JSON. Give `format=json`, or no format.")
    if args.than is not None and args.why is None:
        raise InputError("`than` names the second of two rows. Name the first with `why`.")


def _table(ex: "rankwise.Explanation", name: str, path: Path) -> str | bytes:
    """What the flag of this name writes: a workbook, or else CSV."""
    frame = ex.to_frame() if name == "list" else getattr(ex, name)
    if path.suffix.lower() != ".xlsx":
        return to_csv(frame, "a name that ends in .xlsx")
    from rankwise.report.workbook import to_xlsx

    return to_xlsx(frame, name)


def _settings(args: Namespace) -> dict[str, Any]:
    """The flags that were given, as arguments of `explain`. The others keep its defaults."""
    given = {name: value for name, value in vars(args).items() if value is not None}
    return (
        {name: given[name] for name in _TEXTS if name in given}
        | {name: flags.number(name, given[name]) for name in _NUMBERS if name in given}
        | {name: _size(name, given[name]) for name in _SIZES if name in given}
        | {name: flags.names(given[name]) for name in _NAMES if name in given}
        | {"bins": flags.bins(args.bins)}
    )


def _size(name: str, text: str) -> Any:
    if name == "bottom" and (band := re.fullmatch(r"\s*(\d+)\s*-\s*(\d+)\s*", text)):
        return int(band[1]), int(band[2])
    return text if text.strip().isalpha() and text.lower() != "none" else flags.number(name, text)
