"""Check whether the summary rules of a saved explanation still hold on a new table."""

from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import rankwise
from rankwise.cli import flags, output
from rankwise.cli.flags import Command
from rankwise.cli.messages import print_notes
from rankwise.core.errors import InputError
from rankwise.core.notes import note_records
from rankwise.core.wording import amount, percent

if TYPE_CHECKING:
    from rich.console import RenderableType

    from rankwise.explanation.content.check import Check
    from rankwise.rules.rule import Rule

HELP_ORDER = 22

_HEADINGS = {
    "share": "Of all rows",
    "precision": "Precision",
    "coverage": "Coverage",
    "outcome_rate": "Outcome",
}


def add_flags(parser: Command) -> None:
    parser.usage = "%(prog)s SAVED FILE [--score COL | --rank COL] [options]"
    parser.add_argument("saved", type=Path, metavar="SAVED", help="a file written by --save")
    parser.add_argument("file", type=Path, metavar="FILE", help=flags.FILE_HELP)
    flag = parser.section("the ranking, if not by the same column")
    flag("--score", metavar="COL", help="high is the top")
    flag("--rank", metavar="COL", help="low is the top")
    output.add_format_flags(parser, about="default table")
    flags.add_file_flags(parser)


def run(args: Namespace) -> None:
    output.check_outputs(args, args.saved, args.file)
    ex = rankwise.load(args.saved)
    if not isinstance(ex, rankwise.Explanation):
        raise InputError(
            f"{args.saved} holds no explanation. Make one with rankwise explain --save."
        )
    data = rankwise.scan_table(args.file, **flags.read_options(args))
    check = ex._check(data, args.score, args.rank)
    match output.output_format(args):
        case "json":
            more = {"verdict": check.verdict, "note_records": note_records(check.notes)}
            output.write_output(output.to_json(output.rows_as_data(check.frame) | more), args.out)
        case "csv":
            output.write_output(output.to_csv(check.frame), args.out, "CSV")
        case _:
            output.write_view(lambda _: _view(check, ex._parts.summary_rules), args.out)
    print_notes(check.notes)


def _view(check: "Check", rules: Sequence["Rule"]) -> "RenderableType":
    """Each rule has the full width, and its figures stand in columns below it."""
    from rich.console import Group

    from rankwise.report.terminal import WrappedRule, plain

    keys = [key for key in _HEADINGS if f"{key}_now" in check.frame.columns]
    rows = check.frame.to_dicts()
    cells = [[_HEADINGS[key] for key in keys]]
    cells += [[_cell(row, key, check) for key in keys] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    heading, *lines = ("    " + "  ".join(map(str.ljust, one, widths)).rstrip() for one in cells)
    texts = {str(rule): list(map(str, rule.conditions)) for rule in rules}
    parts: list[RenderableType] = [plain(check.verdict, "bold"), "", plain(heading, "bold")]
    for row, line in zip(rows, lines, strict=True):
        first, *rest = texts.get(row["rule"], [row["rule"]])
        parts += [WrappedRule([f"{row['end']}: {first}", *rest]), plain(line)]
        parts += [plain(f"    {row['change']}", "yellow")] if row["change"] else []
    legend = "Each cell is before > now."
    if "precision" in keys and check.frame["precision_expected"].count():
        legend += " In brackets is what was expected on new rows."
    legend += " A change is named if it is beyond chance, and more than 5% of the figure."
    return Group(*parts, "", plain(legend, "dim"))


def _cell(row: dict[str, Any], key: str, check: "Check") -> str:
    is_mean = key == "outcome_rate" and check.has_numeric_target
    before, expected, now = (
        "-" if (x := row.get(f"{key}_{when}")) is None else amount(x, 4) if is_mean else percent(x)
        for when in ("before", "expected", "now")
    )
    return f"{before} > {now}" if expected == "-" else f"{before} ({expected}) > {now}"
