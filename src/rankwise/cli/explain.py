"""`rankwise explain`."""

import json
import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import rankwise
from rankwise.cli import flags
from rankwise.cli.flags import option
from rankwise.cli.output import check_outputs, deliver, say_notes

if TYPE_CHECKING:
    from rankwise import Explanation

_RANKING, _RULES, _COLUMNS, _OUTPUT = "The ranking and its ends", "Rules", "Columns", "Output"
_BINS_HELP = (
    "Disjoint intervals in place of the best one for each end: a count for all columns (5), or, "
    "repeated, a count (Size=4) or edges (Age=3,25) for one."
)


class Format(StrEnum):
    TABLE = "table"
    JSON = "json"
    CSV = "csv"


def explain(
    file: Annotated[Path, typer.Argument(help="A CSV or Parquet file.", metavar="FILE")],
    score: Annotated[
        str | None, option("Rank by this column; high is the top.", "COL", _RANKING)
    ] = None,
    rank: Annotated[
        str | None, option("Rank by this column; low is the top.", "COL", _RANKING)
    ] = None,
    top: Annotated[
        str | None,
        option("Rows (70) or a share (5%, 0.05). By default 5%, or 30 rows.", "SIZE", _RANKING),
    ] = None,
    bottom: Annotated[str | None, option("By default, as --top.", "SIZE", _RANKING)] = None,
    group: Annotated[str | None, option("Cut the ends inside each group.", "COL", _RANKING)] = None,
    min_coverage: Annotated[
        str, option("The share of its end that a rule covers.", "SHARE", _RULES)
    ] = "0.2",
    min_leverage: Annotated[
        str | None,
        option(
            "How sharply it parts the ends, up to 0.25. By default 0.08 at equal ends.", "X", _RULES
        ),
    ] = None,
    max_length: Annotated[str, option("The most conditions in a rule.", "N|none", _RULES)] = "3",
    max_rules: Annotated[str, option("Keep only the strongest.", "N|none", _RULES)] = "100000",
    measure: Annotated[
        str, option("The order: leverage, entropy, purity or laplace.", "NAME", _RULES)
    ] = "leverage",
    n_jobs: Annotated[int | None, option("Threads. By default, every core.", "N", _RULES)] = None,
    id: Annotated[str | None, option("The column that names a row.", "COL", _COLUMNS)] = None,
    columns: Annotated[list[str] | None, option("Use only these.", "A,B", _COLUMNS)] = None,
    exclude: Annotated[list[str] | None, option("Never use these.", "A,B", _COLUMNS)] = None,
    categorical: Annotated[
        list[str] | None, option("Their numbers are codes.", "A,B", _COLUMNS)
    ] = None,
    bins: Annotated[list[str] | None, option(_BINS_HELP, "SPEC", _COLUMNS)] = None,
    format: Annotated[
        Format | None,
        typer.Option(
            help="A short view, or every rule. By default, as the name of --out ends.",
            case_sensitive=False,
            rich_help_panel=_OUTPUT,
        ),
    ] = None,
    out: Annotated[Path | None, option("Write the result here.", "PATH", _OUTPUT)] = None,
    ends: Annotated[
        Path | None, option("Also write the rows of both ends, as CSV.", "PATH", _OUTPUT)
    ] = None,
    histograms: Annotated[
        Path | None, option("Also write the histograms, as CSV.", "PATH", _OUTPUT)
    ] = None,
    encoding: flags.Encoding = None,
    separator: flags.Separator = None,
    decimal: flags.DecimalMark = None,
    date_order: flags.DateOrder = None,
) -> None:
    """Say what the top of a ranked table has in common, against its bottom.

    With neither --score nor --rank, the order of the rows is the ranking.
    """
    from rankwise.report.safety import to_csv

    check_outputs([file], out=out, ends=ends, histograms=histograms)
    settings = {
        "top": flags.number("top", top),
        "bottom": flags.number("bottom", bottom),
        "min_coverage": flags.number("min_coverage", min_coverage),
        "min_leverage": flags.number("min_leverage", min_leverage),
        "max_length": flags.number("max_length", max_length),
        "max_rules": flags.number("max_rules", max_rules),
        "measure": measure,
        "columns": flags.names(columns) or None,
        "exclude": flags.names(exclude),
        "categorical": flags.names(categorical),
        "bins": flags.bins(bins),
    }
    table = rankwise.read_table(
        file,
        text=[id] if id else [],
        encoding=encoding,
        separator=separator,
        decimal=decimal,
        date_order=date_order,
    )
    ex = rankwise.explain(
        table, score=score, rank=rank, id=id, group=group, n_jobs=n_jobs, progress=True, **settings
    )

    by_suffix = {".json": Format.JSON, ".csv": Format.CSV}
    format = format or by_suffix.get(out.suffix.lower() if out else "", Format.TABLE)
    if ends:
        deliver(to_csv(ex.ends), ends)
    if histograms:
        deliver(to_csv(ex.histograms), histograms)
    if format is Format.JSON:
        deliver(json.dumps(ex.to_dict(), allow_nan=False) + "\n", out)
    elif format is Format.CSV:
        deliver(to_csv(ex.rules), out)
    else:
        show_table(ex, out)
    say_notes(ex.notes)


def show_table(ex: "Explanation", out: Path | None = None) -> None:
    if out is None and sys.stdout.isatty():
        from rich.console import Console

        Console().print(ex)
    else:
        deliver(f"{ex}\n", out)
