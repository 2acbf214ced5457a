"""Say what the top of a ranked table has in common, against its bottom."""

import re
from argparse import Namespace
from functools import partial
from pathlib import Path
from typing import Any

import rankwise
from rankwise.cli import flags
from rankwise.cli.flags import Command
from rankwise.cli.messages import print_notes
from rankwise.cli.output import (
    add_plot_flags,
    add_result_flags,
    add_row_flags,
    check_outputs,
    check_plot,
    output_format,
    report_rows,
    rows_as_data,
    to_csv,
    to_json,
    write_output,
    write_result,
)
from rankwise.core.errors import InputError
from rankwise.core.notes import Note
from rankwise.core.writing import write_whole
from rankwise.report.base import EXPLANATION_ROWS

HELP_ORDER = 10

_TEXTS = ("score", "rank", "model", "target", "positive", "group", "audit", "measure", "scheduler")
_ANSWERS = ("sql", "why", "gains", "differences")  # Each is printed in place of the summary.
_GOES_WITH = {"why_group": "why", "n": "list", "open": "list"}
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


def add_flags(parser: Command) -> None:
    parser.usage = "%(prog)s FILE [--score COL | --rank COL] [--target COL] [options]"
    about = f"{flags.FILE_HELP}. Several files, or a glob, are one table"
    parser.add_argument("files", nargs="+", metavar="FILE", help=about)

    flag = parser.section("the ranking (by default, the order of the rows)")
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

    flag = parser.section("columns")
    flag("--id", metavar="A,B", action="append", help="the column or columns that name a row")
    flags.add_column_flags(flag)
    flag("--audit", metavar="COL", help="compare how often each of its groups is in the top")
    flag(
        "--bins",
        metavar="SPEC",
        action="append",
        help="disjoint intervals in place of the best one for each end: a count for all columns "
        "(5) or, repeated, a count (Size=4) or edges (Age=3,25) for one",
    )

    flag = parser.section("rules")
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
        help="what the summary may use: basic (default), all, or any of sets,dates,pairs,words",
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
    add_plot_flags(flag, "summary (default), differences, gains, roc or histograms")
    flag("--why", metavar="ID", help="show which rules this row meets, in place of the summary")
    flag("--than", metavar="ID", help="with --why: show what tells that row from this one")
    flag("--why-group", metavar="VALUE", help="with --why: the group in which to look for the ids")
    about = "show how the top differs in every column, in place of the summary"
    flag("--differences", action="store_true", default=None, help=about)
    about = "show the outcome among the first rows, for many cuts, in place of the summary"
    flag("--gains", action="store_true", default=None, help=about)
    flag("--value", metavar="X", help="for the gains: what acting earns for each unit of outcome")
    flag("--cost", metavar="X", help="for the gains: what acting costs for each row")
    flag(
        "--sql",
        metavar="DIALECT",
        help="print the top's summary as a WHERE clause, in place of the summary: standard, "
        "sqlite, duckdb, postgres, mysql, sqlserver, bigquery or spark",
    )
    about = "also write the top rows with their reasons, as .csv or .xlsx"
    flag("--list", type=Path, metavar="PATH", help=about)
    flag("--list-rows", dest="n", metavar="N", help="with --list: how many rows; default the top")
    flag("--open", action="store_true", help="with --list: only the rows whose target is empty")
    flag("--summary", type=Path, metavar="PATH", help="also write the summary, as .csv or .xlsx")
    add_row_flags(flag, EXPLANATION_ROWS)
    flag("--ends", type=Path, metavar="PATH", help="also write the rows of both ends, as CSV")
    flag("--histograms", type=Path, metavar="PATH", help="also write the histograms, as CSV")
    flags.add_file_flags(parser)


def run(args: Namespace) -> None:
    from rankwise.explanation.showing import priced
    from rankwise.reading.stream.folders import find_files
    from rankwise.report.views import decisions
    from rankwise.rules.sql import check_dialect

    check_plot(args, rankwise.Explanation)
    check_outputs(args, *find_files(args.files))
    _check_pairs_of_flags(args)
    dialect = "standard" if args.sql is None else check_dialect(args.sql, "sql")
    rows = report_rows(args, EXPLANATION_ROWS)
    settings = _settings(args)
    files = rankwise.scan_table(args.files, **flags.read_options(args))
    ex = rankwise.explain(files, progress=True, **settings)
    why = None if args.why is None else ex.why(args.why, args.than, group=args.why_group)
    prices = {name: flags.number(name, getattr(args, name)) for name in ("value", "cost")}
    asked = ex.gains(**prices) if args.gains else ex.differences if args.differences else None
    # Converted before anything is written, because `to_csv` can raise an error.
    named = [name for name in ("list", "summary", "ends", "histograms") if getattr(args, name)]
    tables = {getattr(args, name): _table(ex, name, args) for name in named}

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
    page = {"rows": rows, "dialect": dialect, "figure": prices, **prices}
    if asked is None:
        write_result(args, ex, lambda: ex.rules, text=text, **page)
    else:
        view = decisions.all_gains if args.gains else decisions.all_differences
        shown = view(priced(ex._parts.content, **prices))
        data = partial(rows_as_data, asked)
        write_result(args, ex, lambda: asked, data=data, view=lambda _: shown, **page)
    if args.sql and "top" not in ex.summary["end"]:
        text = "The top has no summary rule, so the SQL selects no row."
        print_notes([Note(text, "sql-selects-nothing")])


def _check_pairs_of_flags(args: Namespace) -> None:
    answers = [f"`{name}`" for name in _ANSWERS if getattr(args, name) is not None]
    if args.sql is not None and output_format(args) in ("json", "csv"):
        answers.append("JSON or CSV")
    if len(answers) > 1:
        raise InputError(
            f"{answers[0]} is printed in place of the summary, so it cannot go with {answers[1]}. "
            "Leave one out."
        )
    if args.why is not None and output_format(args) == "csv":
        raise InputError("`why` answers in words or as JSON. Give `format=json`, or no format.")
    if args.than is not None and args.why is None:
        raise InputError("`than` names the second of two rows. Name the first with `why`.")
    if args.plot_kind in ("gains", "roc") and args.target is None:
        raise InputError(f"`plot_kind={args.plot_kind}` needs an outcome. Name it with `target`.")
    is_priced = args.gains or args.report or args.plot_kind == "gains"
    if (args.value, args.cost) != (None, None) and not is_priced:
        raise InputError(
            "`value` and `cost` price the gains. Give `gains`, `report` or `plot_kind=gains` too."
        )
    for name, needed in _GOES_WITH.items():
        if getattr(args, name) not in (None, False) and getattr(args, needed) is None:
            raise InputError(f"`{name}` goes with `{needed}`. Give that too.")


def _table(ex: "rankwise.Explanation", name: str, args: Namespace) -> str | bytes:
    """What the flag of this name writes: a workbook, or else CSV."""
    if name == "list":
        frame = ex.to_frame(n=flags.number("n", args.n), open=args.open)
    else:
        frame = getattr(ex, name)
    if getattr(args, name).suffix.lower() != ".xlsx":
        return to_csv(frame, "a name that ends in .xlsx")
    from rankwise.report.workbook import to_xlsx

    return to_xlsx(frame, name)


def _settings(args: Namespace) -> dict[str, Any]:
    """The flags that were given, as arguments of `explain`. The others keep its defaults."""
    settings = flags.given_options(args, texts=_TEXTS, numbers=_NUMBERS, lists=_NAMES)
    sizes = flags.given_options(args, texts=("top", "bottom"))
    settings |= {name: _size(name, text) for name, text in sizes.items()}
    return settings | {"bins": flags.bins(args.bins)}


def _size(name: str, text: str) -> Any:
    if name == "bottom" and (band := re.fullmatch(r"\s*(\d+)\s*-\s*(\d+)\s*", text)):
        return int(band[1]), int(band[2])
    if name == "bottom" and (
        band := re.fullmatch(r"\W*(\d+) *(?::|\.\.+|to|\u2013) *(\d+)\W*", text)
    ):
        raise InputError(
            f"`bottom` cannot read {text!r}. Write a band of positions with a hyphen: "
            f"`bottom={band[1]}-{band[2]}`."
        )
    return text if text.strip().isalpha() and text.lower() != "none" else flags.number(name, text)
