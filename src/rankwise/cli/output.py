"""A command's output: the flags that ask for it, and writing it to standard output or to files."""

import errno
import json
import sys
from argparse import Namespace
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import rankwise
from rankwise.cli import flags
from rankwise.cli.flags import OUTPUT, Command
from rankwise.cli.messages import command_origin, print_notes
from rankwise.core.errors import InputError
from rankwise.core.notes import Note
from rankwise.core.wording import counted, shown
from rankwise.core.writing import check_writable, write_all, write_whole
from rankwise.report.base import check_rows

if TYPE_CHECKING:
    import polars as pl

    from rankwise.report.base import Result
    from rankwise.report.figures.base import PlottedResult
    from rankwise.report.terminal import View

_FORMATS = ("table", "json", "csv")
_COMPRESSED = (".gz", ".bz2", ".xz", ".zst", ".zip")
_MAY_BE_WORKBOOKS = ("list", "summary")
_DOCUMENTS = (".pdf", ".doc", ".docx", ".pptx", ".png", ".md")
_JSON = (".json", ".jsonl", ".ndjson")


def add_format_flags(
    parser: Command, *, about: str, formats: tuple[str, ...] = _FORMATS
) -> Callable[..., Any]:
    """Add --format and --out, and return a function that adds more flags to their group."""
    flag = parser.section(OUTPUT)
    flag("--format", type=str.lower, choices=formats, help=about)
    flag("--out", type=Path, metavar="PATH", help="write here; .json or .csv sets the format")
    return flag


def add_result_flags(
    parser: Command, *, about: str, saved: str, formats: tuple[str, ...] = _FORMATS
) -> Callable[..., Any]:
    """Add the flags of `write_result`, and return a function that adds more to their group."""
    flag = add_format_flags(parser, about=about, formats=formats)
    flag("--report", type=Path, metavar="HTML", help="also write the report, one offline page")
    flag("--save", type=Path, metavar="PATH", help=f"also save {saved}")
    return flag


def add_plot_flags(flag: Callable[..., Any], kinds: str) -> None:
    """Add the flags of a result that has figures. `kinds` lists them, with the default first."""
    flag("--plot", type=Path, metavar="PATH", help="also draw a figure, as .pdf, .svg or .png")
    flag("--plot-kind", type=str.lower, metavar="KIND", help=f"with --plot: {kinds}")


def add_row_flags(flag: Callable[..., Any], default: int) -> None:
    """Add the flags that say which rows of the data a report or a saved file holds."""
    flag("--report-rows", metavar="N", help=f"the most rows in a list there; default {default}")
    about = "keep the data's rows out of --report and --plot, for a file that will be shared"
    flag("--no-rows", dest="rows", action="store_false", help=about)
    flag("--save-rows", action="store_true", help="keep the listed rows in the file of --save")


def write_result(
    args: Namespace,
    result: "Result",
    table: Callable[[], "pl.DataFrame"],
    *,
    data: Callable[[], dict[str, Any]] | None = None,
    view: "View | None" = None,
    text: str | None = None,
    notes: Iterable[Note] | None = None,
    figure: dict[str, Any] | None = None,
    **page: Any,
) -> None:
    """Write a result as the flags ask: its figure, report and saved file, itself, and notes.

    Args:
        args: The flags of `add_result_flags`.
        result: What the library returned.
        table: Gives the rows for CSV.
        data, view, notes: For JSON, for the terminal and for standard error, in place of the
            result's own.
        text: What to write in place of the result, in any format.
        figure, page: The options of the result's figure, and of its report.
    """
    result._record(command_origin(args))
    if args.report:
        result._write_page(args.report, **page)
    if args.save:
        rankwise.save(result, args.save, rows=getattr(args, "save_rows", False))
    match output_format(args):
        case _ if text is not None:
            write_output(text, args.out)
        case "json":
            write_output(to_json((data or result.to_dict)()), args.out)
        case "csv":
            write_output(to_csv(table()), args.out)
        case _:
            write_view(view or result._view, args.out)
    print_notes(result.notes if notes is None else notes)
    if args.report and page.get("rows"):  # The default, so a user may pass it on without looking.
        print_notes([_rows_written(args.report)])
    if getattr(args, "plot", None):  # Last, so that a figure that lacks its data loses no output.
        _write_plot(args, result, figure or {})


def _rows_written(path: Path) -> Note:
    text = f"{path.name!r} lists rows of your data. To leave them out, give `rows=False`."
    return Note(text, "rows-written")


def _write_plot(args: Namespace, result: Any, options: dict[str, Any]) -> None:
    if result._figures_name_rows and not args.rows:
        result = result._without_rows()
    content, notes = result._figure_file(args.plot_kind, args.plot.suffix.lower(), **options)
    write_whole(args.plot, content)
    print_notes(notes + [_rows_written(args.plot)] * (result._figures_name_rows and args.rows))


def check_plot(args: Namespace, result: "type[PlottedResult]") -> None:
    """Refuse, before any work, a figure that cannot be drawn. `check_outputs` checks its place."""
    from rankwise.report.figures.base import FILE_KINDS

    if args.plot is None:
        if args.plot_kind is not None:
            raise InputError("`plot_kind` goes with `plot`. Give that too.")
    elif args.plot.suffix.lower() not in FILE_KINDS:
        raise InputError(f"`plot` cannot write {args.plot}. Name a .pdf, .svg or .png file.")
    else:
        result._checked_kind(args.plot_kind, "plot_kind")


def check_outputs(args: Namespace, *inputs: Path) -> None:
    """Refuse, before any work, an output that cannot be written or would replace a file in use.

    Every flag that takes a `Path` names an output.
    """
    outputs = {
        action.dest: getattr(args, action.dest)
        for action, _ in args.parser.arguments
        if action.option_strings and action.type is Path
    }
    taken = [Path("/dev/stdin") if str(path) == "-" else path for path in inputs]
    for option, path in outputs.items():
        if path is None:
            continue
        if path.is_dir() or not path.parent.is_dir():
            raise InputError(f"`{option}` needs a file in a folder that exists, not {path}.")
        kinds = [".csv", ".xlsx"] if option in _MAY_BE_WORKBOOKS else [".csv"]
        kinds = [".html"] if option == "report" else kinds
        if path.suffix.lower() in {".parquet", ".xlsx", ".xls", ".ods"}.difference(kinds):
            advice = f"Name a {' or '.join(kinds)} file."
            if option == "out" and "list" in outputs:
                advice += " For a workbook of the top rows, give `list`."
            raise InputError(f"`{option}` cannot write {path.suffix} files. {advice}")
        check_writable(path)
        if any(_same_file(path, other) for other in taken):
            raise InputError(f"`{option}` would write over {path}, which is in use. Name another.")
        taken.append(path)
    if (report := outputs.get("report")) and report.suffix.lower() in _DOCUMENTS:
        message = (
            f"{report} will be a web page, despite its name. Name a .html file, so that a browser "
            "opens it. The browser can print it as a PDF."
        )
        print_notes([Note(message, "report-is-html")])


def _same_file(one: Path, other: Path) -> bool:
    if one.exists() and other.exists():
        return one.samefile(other)
    return one.resolve() == other.resolve()


def to_csv(frame: "pl.DataFrame", keeps_them: str = "`format=json`") -> str:
    """CSV for a command to write. If cells are guarded, a note names what `keeps_them` whole."""
    from rankwise.report import safety

    text = safety.to_csv(frame)
    if len(guarded := safety.guarded_cells(frame)):
        message = (
            f"The CSV has an apostrophe before {counted(len(guarded), 'cell')} that a spreadsheet "
            f"would run as a formula, such as {shown([guarded[0]])}, so a join on them would fail. "
            f"To keep them as they are, use {keeps_them}."
        )
        print_notes([Note(message, "csv-cells-guarded", severity="warning")])
    return text


def write_output(text: str, path: Path | None, form: str = "text") -> None:
    """Write `text` as UTF-8 to `path`, or else to standard output.

    `form` names the format of `text`. A note is printed if the file's name suggests another.
    """
    from rankwise.report.safety import escaped

    if sys.stdout.isatty() if path is None else path.is_char_device():
        text = "\n".join(map(escaped, text.split("\n")))
    if path is not None:
        write_whole(path, text.encode())
        if path.suffix.lower() in _COMPRESSED:
            message = f"{path} is plain {form}: despite its name, it is not compressed."
            print_notes([Note(message, "output-not-compressed")])
        elif form == "CSV" and path.suffix.lower() in _JSON:
            message = f"{path} is plain CSV: despite its name, it is not JSON."
            print_notes([Note(message, "output-not-json")])
    else:
        write_to_stdout(text)


def write_to_stdout(text: str) -> None:
    """Write all of `text` as UTF-8, or raise. It does not matter how Python buffers the stream."""
    content = text.encode(errors="surrogateescape")  # A file's name need not be valid UTF-8.
    try:
        sys.stdout.flush()
        write_all(getattr(sys.stdout.buffer, "raw", sys.stdout.buffer), content)
    except BrokenPipeError:
        raise
    except OSError as error:
        reason = "standard output is closed" if error.errno == errno.EBADF else error.strerror
        raise InputError(f"Cannot write the result: {reason}.") from error


def write_view(view: "View", out: Path | None = None) -> None:
    """On a terminal, the view has colours and fits the width."""
    from rich.console import Console

    from rankwise.report.terminal import to_text

    if out is None and sys.stdout.isatty():
        console = Console()
        console.print(view(console.options))
    else:
        write_output(f"{to_text(view)}\n", out)


def output_format(args: Namespace) -> str | None:
    """The format given by --format, or else by the suffix of --out."""
    return args.format or (args.out.suffix.lower()[1:] if args.out else None)


def to_json(data: dict[str, Any]) -> str:
    """One line of JSON. Values that JSON lacks, such as dates, become text."""
    return json.dumps(data, allow_nan=False, default=str) + "\n"


def write_rows(args: Namespace, rows: "pl.DataFrame") -> None:
    """Write a table as CSV, unless JSON is asked for."""
    if output_format(args) == "json":
        write_output(to_json(rows_as_data(rows)), args.out)
    else:
        write_output(to_csv(rows), args.out, "CSV")


def rows_as_data(rows: "pl.DataFrame") -> dict[str, Any]:
    """A table for JSON, in which a number that is not finite is null."""
    import polars.selectors as cs

    finite = cs.float().replace([float("inf"), -float("inf")], None).fill_nan(None)
    return {"format_version": 1, "rows": rows.with_columns(finite).to_dicts()}


def check_save_rows(args: Namespace) -> None:
    if args.save_rows and not args.save:
        raise InputError("`save_rows` is for a saved file. Name it with `save`.")


def report_rows(args: Namespace, default: int) -> int:
    """The most rows that the report may list."""
    if not (args.rows or args.report or args.save or args.plot):
        raise InputError("`rows=False` is for a file to share. Name it with `report` or `save`.")
    check_save_rows(args)
    if args.save_rows and not args.rows:
        raise InputError("`save_rows` keeps rows that `rows=False` leaves out. Give only one.")
    if args.report_rows is None:
        return default if args.rows else 0
    if not args.report:
        raise InputError("`report_rows` is for the report. Name its file with `report`.")

    rows = check_rows(flags.number("report_rows", args.report_rows), default, "report_rows")
    if rows and not args.rows:
        raise InputError("`report_rows` lists rows that `rows=False` leaves out. Give only one.")
    return rows
