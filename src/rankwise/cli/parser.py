"""Build the argument parser from the modules in `commands/`."""

from argparse import SUPPRESS, Action
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any, NoReturn

import rankwise
from rankwise.cli import commands
from rankwise.cli.flags import Command
from rankwise.cli.output import write_to_stdout
from rankwise.core.errors import InputError


class _Parser(Command):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See {self.prog} --help.")

    def parse_args(self, args: Any = None, namespace: Any = None) -> Any:
        """argparse would blame an unknown flag on the program, whose help lists no flags."""
        found, unknown = self.parse_known_args(args, namespace)
        if unknown:
            from difflib import get_close_matches

            flags = [flag for one, _ in found.parser.arguments for flag in one.option_strings]
            close = get_close_matches(unknown[0].partition("=")[0], flags, n=1, cutoff=0.75)
            hint = "".join(f" (did you mean {flag}?)" for flag in close)
            found.parser.error(f"unrecognized arguments: {' '.join(unknown)}{hint}")
        return found

    def print_help(self, file: Any = None) -> None:
        """argparse would ignore a failure to write, here and in its own --version."""
        write_to_stdout(self.format_help())


class _Version(Action):
    def __call__(self, parser: Any, *_: Any, **__: Any) -> None:
        write_to_stdout(f"rankwise {rankwise.__version__}\n")
        parser.exit()


def find_commands(only: str | None = None) -> dict[str, ModuleType]:
    """The module of each command by its name, in the order in which --help lists them.

    If `only` names a command, the others are not imported.
    """
    names = [path.stem for folder in commands.__path__ for path in Path(folder).glob("[a-z]*.py")]
    names = [only] if only in names else names
    modules = {name: import_module(f"{commands.__name__}.{name}") for name in names}
    return dict(sorted(modules.items(), key=lambda item: item[1].HELP_ORDER))


def build_parser(only: str | None = None) -> Command:
    parser = _Parser("rankwise", description=rankwise.__doc__)
    parser.add_argument("--version", action=_Version, nargs=0, dest=SUPPRESS, help="the version")
    parser.set_defaults(run=lambda _: parser.print_help(), parser=parser)
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND")
    for name, module in find_commands(only).items():
        about = module.__doc__
        command = subparsers.add_parser(name, help=about, description=about, allow_abbrev=False)
        command.set_defaults(run=module.run, parser=command)
        module.add_flags(command)
    return parser
