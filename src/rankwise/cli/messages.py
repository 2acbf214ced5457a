"""Print notes and errors on standard error, with the library's options written as flags.

The running command's parser decides how an option is spelled, so no message can advise a flag that
the command lacks.
"""

import re
import shlex
import sys
from argparse import BooleanOptionalAction, Namespace
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial

from rankwise.cli.flags import OUTPUT, Command
from rankwise.core.wording import QUOTED, advise, adviser, shortened
from rankwise.report.origin import HOW_IT_RUNS, Origin, file_names

OPTION = r"(?<![\w/`])`([a-z][a-z_]*)(?:=([^`]*))?`(?!\.?\w)"

# The options that a command takes under another name.
_OTHER_NAMES = {"sample_weight": "weight", "groups": "group", "dialect": "sql"}


@contextmanager
def advising_for(command: Command) -> Iterator[None]:
    """Inside this block, notes and pages name the flags of `command`."""
    token = adviser.set(partial(as_flags, command=command))
    try:
        yield
    finally:
        adviser.reset(token)


def as_flags(message: str, command: Command | None) -> str:
    """Rewrite the library's `min_coverage=0.2` as --min-coverage 0.2, except in quoted text.

    An option that `command` has no flag for keeps its spelling, and is marked as Python's.
    """

    def rewrite(match: re.Match[str]) -> str:
        if match[1] is None or command is None:
            return match[0]
        return flag_for(command, match[1], match[2]) or f"{match[0]} (in Python)"

    if command is not None and (flag := flag_for(command, "why_group", None)):
        message = message.replace("`why(group=...)`", flag)  # `group` alone is another option.
    return re.sub(f"{OPTION}|{QUOTED}", rewrite, message)


def flag_for(command: Command, option: str, value: str | None) -> str | None:
    """What to type after `command` to set `option`, to `value` if one is given. None if nothing."""
    name = _OTHER_NAMES.get(option, option)
    # A flag that stands for this very value, such as --no-group, comes first.
    actions = [action for action, _ in command.arguments]
    for action in sorted(actions, key=lambda one: (one.nargs, repr(one.const)) != (0, value)):
        if action.dest != name or not action.option_strings:
            continue
        flag = action.option_strings[0]
        if isinstance(action, BooleanOptionalAction) and value in ("True", "False"):
            return action.option_strings[value == "False"]
        if value is None or (action.nargs == 0 and value == repr(action.const)):
            return flag
        if value in ("True", "False") and "yes" in (action.choices or ()):
            return f"{flag} {'yes' if value == 'True' else 'no'}"
        if action.nargs != 0:
            word = re.fullmatch(r"""['"]?([\w.-]{2,})['"]?""", value)
            return f"{flag} {'none' if value == 'None' else word[1] if word else value}"
    return None


def command_origin(args: Namespace) -> Origin:
    """The command's files, and the flags that were given. Those for output may name a row."""
    options = []
    for action in (action for action, section in args.parser.arguments if section != OUTPUT):
        value = getattr(args, action.dest, action.default)
        if not action.option_strings or value == action.default or action.dest in HOW_IT_RUNS:
            continue
        if isinstance(value, bool):
            options.append(flag_for(args.parser, action.dest, str(value)))
        elif action.nargs != 0:
            texts = value if isinstance(value, list) else [value]
            options += [shlex.join([action.option_strings[0], str(text)]) for text in texts]
    files = args.files if "files" in args else [args.file]
    return Origin(file_names(files), tuple(dict.fromkeys(filter(None, options))))


def print_message(message: str) -> None:
    from rankwise.report.safety import escaped

    print(escaped(re.sub(QUOTED, lambda name: shortened(name[0]), message)), file=sys.stderr)


def print_notes(notes: Iterable[str]) -> None:
    """Warnings also start with "Note:", because users' scripts look for that prefix."""
    for note in notes:
        print_message(f"Note: {advise(note)}")
