"""Say what the top of a ranked table has in common, against its bottom."""

import json
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import rankwise
from rankwise.cli import flags
from rankwise.cli.output import check_outputs, deliver, say_notes

if TYPE_CHECKING:
    from rankwise import Explanation

_FORMATS = ("table", "json", "csv")
_AS_TYPED = ("score", "rank", "id", "group", "measure")
_NUMBERS = ("top", "bottom", "min_coverage", "min_leverage", "max_length", "max_rules", "n_jobs")
_NAMES = ("columns", "exclude", "categorical")


def add_flags(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s FILE [--score COL | --rank COL] [options]"
    parser.add_argument("file", type=Path, metavar="FILE", help="a CSV or Parquet file")

    flag = parser.add_argument_group("the ranking (by default, the order of the rows)").add_argument
    flag("--score", metavar="COL", help="rank by this column; high is the top")
    flag("--rank", metavar="COL", help="rank by this column; low is the top")
    flag("--top", metavar="SIZE", help="rows (70) or a share (5%%, 0.05); default 5%% or 30 rows")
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
    flag("--n-jobs", metavar="N", help="threads; default every core")

    flag = parser.add_argument_group("output").add_argument
    flag("--format", type=str.lower, choices=_FORMATS, help="json and csv hold every rule")
    flag("--out", type=Path, metavar="PATH", help="write here; .json or .csv sets the format")
    flag("--ends", type=Path, metavar="PATH", help="also write the rows of both ends, as CSV")
    flag("--histograms", type=Path, metavar="PATH", help="also write the histograms, as CSV")
    flags.add_file_flags(parser)


def run(args: Namespace) -> None:
    from rankwise.report.safety import to_csv

    check_outputs([args.file], out=args.out, ends=args.ends, histograms=args.histograms)
    settings = _settings(args)
    table = flags.read_file(
        args, text=[args.id] if args.id else [], strict=[args.score or args.rank or ""]
    )
    ex = rankwise.explain(table, progress=True, **settings)

    if args.ends:
        deliver(to_csv(ex.ends), args.ends)
    if args.histograms:
        deliver(to_csv(ex.histograms), args.histograms)
    match args.format or (args.out and args.out.suffix.lower()[1:]):
        case "json":
            deliver(json.dumps(ex.to_dict(), allow_nan=False) + "\n", args.out)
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
        | {name: flags.names(given[name]) for name in _NAMES if name in given}
        | {"bins": flags.bins(args.bins)}
    )


def show_table(ex: "Explanation", out: Path | None = None) -> None:
    if out is None and sys.stdout.isatty():
        from rich.console import Console

        Console().print(ex)
    else:
        deliver(f"{ex}\n", out)
