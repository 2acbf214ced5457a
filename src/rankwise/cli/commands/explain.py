"""Say what the top of a ranked table has in common, against its bottom."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import rankwise
from rankwise.cli import flags
from rankwise.cli.formats import add_format_flags, asked_format, to_json
from rankwise.cli.output import check_outputs, deliver, say_notes
from rankwise.core.errors import InputError

if TYPE_CHECKING:
    from rankwise import Explanation

_OUTPUTS = ("out", "report", "save", "ends", "histograms")
_AS_TYPED = ("score", "rank", "model", "target", "positive", "id", "group", "measure", "scheduler")
_SIZES = ("top", "bottom")
_NUMBERS = (
    "min_coverage",
    "min_leverage",
    "max_length",
    "max_rules",
    "alpha",
    "n_jobs",
    "random_state",
)
_NAMES = ("columns", "exclude", "categorical")


def add_flags(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s FILE [--score COL | --rank COL] [--target COL] [options]"
    about = f"{flags.FILE_HELP}. Several files, or a glob, are one table"
    parser.add_argument("files", nargs="+", metavar="FILE", help=about)

    flag = parser.add_argument_group("the ranking (by default, the order of the rows)").add_argument
    flag("--score", metavar="COL", help="rank by this column; high is the top")
    flag("--rank", metavar="COL", help="rank by this column; low is the top")
    flag("--target", metavar="COL", help="the outcome: judges the ranking or, alone, trains one")
    flag("--positive", metavar="VALUE", help="the outcome that should come first")
    flag("--model", metavar="NAME", help="what to train: svm (default), boosting or scorecard")
    flag("--top", metavar="SIZE", help="rows (70), a share (5%%, 0.05) or auto; default 5%%")
    flag("--bottom", metavar="SIZE", help="default: as --top")
    flag("--group", metavar="COL", help="cut the ends inside each group, such as a query")

    flag = parser.add_argument_group("columns").add_argument
    flag("--id", metavar="COL", help="the column that names a row")
    flag("--columns", metavar="A,B", action="append", help="describe rows with these only")
    flag("--exclude", metavar="A,B", action="append", help="never describe rows with these")
    flag("--categorical", metavar="A,B", action="append", help="their numbers are codes")
    flag(
        "--bins",
        metavar="SPEC",
        action="append",
        help="disjoint intervals in place of the best one for each end: a count for all columns "
        "(5) or, repeated, a count (Size=4) or edges (Age=3,25) for one",
    )

    flag = parser.add_argument_group("rules").add_argument
    flag("--min-coverage", metavar="SHARE", help="of its end, that a rule covers; default 0.2")
    flag("--min-leverage", metavar="X", help="from 0 to 0.25; default 0.08 at equal ends")
    flag("--max-length", metavar="N|none", help="conditions in a rule; default 3")
    flag("--max-rules", metavar="N|none", help="keep only the strongest; default 100000")
    flag("--measure", metavar="NAME", help="order by leverage, entropy, purity or laplace")
    flag("--alpha", metavar="P", help="the highest p_adjusted that is significant; default 0.05")
    flag("--random-state", metavar="N", help="the seed of folds and resamples; default 0")
    flag("--n-jobs", metavar="N", help="threads; default every core")
    flag("--scheduler", metavar="ADDRESS", help="a Dask cluster, whose workers read the files")

    flag = add_format_flags(parser, about="table is the summary; json and csv hold every rule")
    flag("--why", metavar="ID", help="account for this one row instead")
    flag("--report", type=Path, metavar="HTML", help="also write the report, one offline page")
    flag("--save", type=Path, metavar="PATH", help="also save it all, for rankwise apply")
    flag("--ends", type=Path, metavar="PATH", help="also write the rows of both ends, as CSV")
    flag("--histograms", type=Path, metavar="PATH", help="also write the histograms, as CSV")
    flags.add_file_flags(parser)


def run(args: Namespace) -> None:
    from rankwise.reading.batches.paths import find_files
    from rankwise.report.safety import to_csv

    check_outputs(find_files(args.files), **{name: getattr(args, name) for name in _OUTPUTS})
    if args.why is not None and asked_format(args) == "csv":
        raise InputError("`why` answers in words or as JSON. Give `format=json`, or no format.")
    settings = _settings(args)
    files = rankwise.scan_table(args.files, **flags.spelling(args))
    ex = rankwise.explain(files, progress=True, **settings)
    why = None if args.why is None else ex.why(args.why)
    named = [name for name in ("ends", "histograms") if getattr(args, name)]
    tables = {getattr(args, name): to_csv(getattr(ex, name)) for name in named}  # It may refuse.

    if args.report:
        ex.to_html(args.report)
    if args.save:
        rankwise.save(ex, args.save)
    for path, text in tables.items():
        deliver(text, path)
    match asked_format(args):
        case "json":
            deliver(to_json((why or ex).to_dict()), args.out)
        case _ if why:
            deliver(f"{why}\n", args.out)
        case "csv":
            deliver(to_csv(ex.rules), args.out)
        case _:
            show_table(ex, args.out)
    say_notes(ex.notes)


def _settings(args: Namespace) -> dict[str, Any]:
    """The keywords of the flags that were given. The defaults are the library's."""
    given = {name: value for name, value in vars(args).items() if value is not None}
    return (
        {name: given[name] for name in _AS_TYPED if name in given}
        | {name: flags.number(name, given[name]) for name in _NUMBERS if name in given}
        | {name: _size(name, given[name]) for name in _SIZES if name in given}
        | {name: flags.names(given[name]) for name in _NAMES if name in given}
        | {"bins": flags.bins(args.bins)}
    )


def _size(name: str, text: str) -> Any:
    return "auto" if text.lower() == "auto" else flags.number(name, text)


def show_table(ex: "Explanation", out: Path | None = None) -> None:
    if out is None and sys.stdout.isatty():
        from rich.console import Console

        Console().print(ex)
    else:
        deliver(f"{ex}\n", out)
