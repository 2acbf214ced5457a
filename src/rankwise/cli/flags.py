"""The flags that several commands share, how their text is parsed, and the file that they name."""

from argparse import Action, ArgumentParser, BooleanOptionalAction, Namespace
from collections.abc import Callable, Iterable
from decimal import Decimal
from typing import TYPE_CHECKING, Any

import rankwise
from rankwise.core.errors import InputError
from rankwise.core.names import split_at_commas
from rankwise.reading.file_options import FILE_OPTIONS

if TYPE_CHECKING:
    from rankwise.reading.readings import Readings
    from rankwise.reading.table import Table

OUTPUT = "output"  # The section of the flags that do not change a result.
FILE_HELP = "a table: CSV, a workbook, Parquet, JSON Lines or SVMLight; - is standard input"


class Command(ArgumentParser):
    """A parser that lists its arguments, each with the title of its section of the help."""

    def __init__(self, *args: Any, **options: Any) -> None:
        self.arguments: list[tuple[Action, str | None]] = []
        super().__init__(*args, **options)

    def add_argument(self, *names: Any, **options: Any) -> Action:
        return self.adding_to(super())(*names, **options)

    def section(self, title: str) -> Callable[..., Action]:
        """Start a section of the help, and return a function that adds a flag to it."""
        return self.adding_to(self.add_argument_group(title), title)

    def adding_to(self, group: Any, title: str | None = None) -> Callable[..., Action]:
        """The `add_argument` of a group, which also lists what it adds."""

        def add(*names: str, **options: Any) -> Action:
            action: Action = group.add_argument(*names, **options)
            self.arguments.append((action, title))
            return action

        return add


def number(name: str, text: str | None) -> Any:
    """Parse '70' as an int, '0.05' and '5%' as the same float, and 'none' as None."""
    if text is None or text.lower() == "none":
        return None
    text = text.strip()
    try:
        if text.endswith("%"):
            return float(Decimal(text[:-1]) / 100)
        return int(text) if text.lstrip("+-").replace("_", "").isdecimal() else float(text)
    except (ValueError, ArithmeticError):
        raise InputError(f"`{name}` takes a number, not {text!r}.") from None


def names(given: list[str] | None) -> list[str]:
    """Split each use of a repeated flag at its commas. Double quotes protect a comma."""
    return [name for text in given or [] for name in split_at_commas(text)]


def given_options(
    args: Namespace,
    *,
    texts: Iterable[str] = (),
    numbers: Iterable[str] = (),
    lists: Iterable[str] = (),
) -> dict[str, Any]:
    """Those of these flags that were given, as keyword arguments. The rest keep their defaults."""
    given = {name: value for name, value in vars(args).items() if value is not None}
    return (
        {name: given[name] for name in texts if name in given}
        | {name: number(name, given[name]) for name in numbers if name in given}
        | {name: names(given[name]) for name in lists if name in given}
    )


def bins(given: list[str] | None) -> Any:
    """Parse a count for every column ('5'), or a count ('Size=4') or edges ('Age=3,25') for one."""
    if not given:
        return None
    if len(given) == 1 and "=" not in given[0]:
        return number("bins", given[0])
    by_column = {}
    for text in given:
        column, _, value = text.rpartition("=")
        if not column:
            raise InputError(
                "`bins` takes one count for all columns, or is repeated for each column, as in "
                f"--bins Size=4 --bins Age=3,25. It cannot mix the two, as with {text!r}."
            )
        edges = [_edge(edge.strip()) for edge in value.split(",") if edge.strip()]
        is_count = "," not in value and len(edges) == 1 and isinstance(edges[0], int)
        by_column[column] = edges[0] if is_count else edges
    return by_column


def _edge(text: str) -> Any:
    try:
        return number("bins", text)
    except InputError:
        return text  # A date.


def costs(given: list[str] | None) -> dict[str, float] | None:
    """Parse 'small=1,large=20' as each label's cost."""
    if not given:
        return None
    by_label: dict[str, float] = {}
    for text in names(given):
        label, _, value = (part.strip() for part in text.rpartition("="))
        if not label or label in by_label:
            raise InputError(
                "`costs` takes each label once with its cost, as in --costs small=1,large=20, "
                f"and {text!r} does not fit that."
            )
        by_label[label] = number("costs", value)
    return by_label


def add_column_flags(flag: Callable[..., Action]) -> None:
    """Add the flags that choose the columns of an explanation's rules."""
    flag("--columns", metavar="A,B", action="append", help="use only these columns in rules")
    flag("--exclude", metavar="A,B", action="append", help="leave these columns out of rules")
    flag("--categorical", metavar="A,B", action="append", help="treat their numbers as categories")


def add_weight_kind_flag(flag: Callable[..., Action]) -> None:
    about = "whether a row stands for that many votes, or is one answer"
    flag("--weight-kind", type=str.lower, choices=("counts", "survey"), help=about)


def add_cost_flags(parser: Command, budget_help: str) -> None:
    flag = parser.section("choosing under a budget, from scores")
    flag("--costs", metavar="small=1,large=20", action="append", help="each label's cost")
    flag("--budget", metavar="COST", help=budget_help)


def add_file_flags(parser: Command) -> None:
    flag = parser.section("when the file is ambiguous")
    flag("--encoding", metavar="NAME", help="such as cp1252 or utf-16")
    flag("--separator", metavar="CHAR", help="the character between fields, or whitespace")
    flag("--decimal", metavar="CHAR", help="the decimal mark: a point or a comma")
    flag("--date-order", metavar="dmy|mdy", help="day first, or month first")
    flag("--sheet", metavar="NAME|N", help="the sheet of a workbook, by name or number")
    flag("--header", action=BooleanOptionalAction, help="whether a row names the columns")
    flag("--all-rows", action="store_true", help="keep rows that look like totals or footnotes")


def read_options(args: Namespace) -> dict[str, Any]:
    """The values of the flags above, as keyword arguments of `read_table` or `scan_table`."""
    return {name: getattr(args, name) for name in FILE_OPTIONS}


def read_file(args: Namespace, text: list[str], strict: list[str]) -> "Table":
    """Read `args.file` as the flags above say."""
    return rankwise.read_table(_source(args), text=text, strict=strict)


def read_untyped(args: Namespace, readings: "Readings") -> "Table":
    """The rows that a model is asked about, as text, so that 007 and 1.50 are copied unchanged."""
    from rankwise.reading import new_rows

    return new_rows.read_untyped(_source(args), readings)


def _source(args: Namespace) -> Any:
    """It is kept on `args`, so that piped input can be read twice."""
    from rankwise.reading.opening import rereadable

    if "source" not in args:
        args.source = rereadable(rankwise.scan_table(args.file, **read_options(args)))
    return args.source
