"""Build the argument parser from the modules in `commands/`."""

import pkgutil
from argparse import ArgumentParser
from importlib import import_module
from types import ModuleType
from typing import Any, NoReturn

import rankwise
from rankwise.cli import commands
from rankwise.cli.output import write_to_stdout
from rankwise.core.errors import InputError


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See {self.prog} --help.")

    def _print_message(self, message: str, file: Any = None) -> None:
        """Print --help or --version. argparse's own method ignores a failure to write."""
        write_to_stdout(message)


def find_commands() -> dict[str, ModuleType]:
    """The module of each command by its name, in the order in which --help lists them."""
    names = [found.name for found in pkgutil.iter_modules(commands.__path__)]
    modules = {name: import_module(f"{commands.__name__}.{name}") for name in names}
    return dict(sorted(modules.items(), key=lambda item: item[1].HELP_ORDER))


def build_parser() -> ArgumentParser:
    parser = _Parser("rankwise", description=rankwise.__doc__)
    parser.add_argument("--version", action="version", version=f"rankwise {rankwise.__version__}")
    parser.set_defaults(run=lambda _: parser.print_help(), parser=parser)
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND")
    for name, module in find_commands().items():
        about = module.__doc__
        command = subparsers.add_parser(name, help=about, description=about, allow_abbrev=False)
        command.set_defaults(run=module.run, parser=command)
        module.add_flags(command)
    return parser
