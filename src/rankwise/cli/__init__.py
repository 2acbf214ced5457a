"""The command line. Each command parses its flags, calls the library and prints."""

import sys
from typing import Annotated

import typer

import rankwise
from rankwise.cli import demo, explain
from rankwise.cli.output import say
from rankwise.errors import RankwiseError

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
app.command()(explain.explain)
app.command()(demo.demo)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"rankwise {rankwise.__version__}")
        raise typer.Exit


@app.callback()
def _rankwise(
    version: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_show_version)
    ] = False,
) -> None:
    """Predict rankings, know how sure they are, and see why."""


def main(args: list[str] | None = None) -> None:
    """Run a command and exit: with 2 on bad input, and 130 on Ctrl-C."""
    try:
        app(args, prog_name="rankwise")
    except RankwiseError as error:
        say("Error", str(error))
        sys.exit(2)
