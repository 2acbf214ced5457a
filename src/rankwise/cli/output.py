"""Results go to standard output or to a file. Notes and errors go to standard error."""

import re
import sys
from collections.abc import Iterable
from pathlib import Path

from rankwise.core.errors import InputError
from rankwise.core.wording import QUOTED
from rankwise.core.writing import write_whole

_PACKED = (".gz", ".bz2", ".xz", ".zst", ".zip")
_JSON = (".json", ".jsonl", ".ndjson")
_OPTION = r"(?<![\w/`])`([a-z][a-z_]*)(?:=([^`]*))?`(?!\.?\w)"


def as_flags(message: str) -> str:
    """Respell the library's `min_coverage=0.2` as --min-coverage 0.2, but not in quoted text."""

    def flag(match: re.Match[str]) -> str:
        if match[1] is None:
            return match[0]
        name, value = match[1].replace("_", "-"), match[2]
        if value is None:
            return f"--{name}"
        word = re.fullmatch(r"""['"]?([\w.-]{2,})['"]?""", value)
        return f"--{name} {'none' if value == 'None' else word[1] if word else value}"

    return re.sub(f"{_OPTION}|{QUOTED}", flag, message)


def say(kind: str, message: str) -> None:
    from rankwise.report.safety import printable

    print(f"{kind}: {printable(as_flags(message))}", file=sys.stderr)


def say_notes(notes: Iterable[str]) -> None:
    for note in notes:
        say("Note", note)


def check_outputs(inputs: list[Path], **outputs: Path | None) -> None:
    """Refuse, before any work, an output that has no folder or would replace a file in use."""
    taken = [Path("/dev/stdin") if str(path) == "-" else path for path in inputs]
    for option, path in outputs.items():
        if path is None:
            continue
        if path.is_dir() or not path.parent.is_dir():
            raise InputError(f"`{option}` needs a file in a folder that exists, not {path}.")
        if path.suffix.lower() in (".parquet", ".xlsx", ".xls", ".ods"):
            raise InputError(f"`{option}` cannot write {path.suffix} files. Name a .csv file.")
        if any(_same_file(path, other) for other in taken):
            raise InputError(f"`{option}` would write over {path}, which is in use. Name another.")
        taken.append(path)


def _same_file(one: Path, other: Path) -> bool:
    if one.exists() and other.exists():
        return one.samefile(other)
    return one.resolve() == other.resolve()


def deliver(text: str, path: Path | None, form: str = "text") -> None:
    """Write `text` as UTF-8 to `path`, or to standard output. Say if the name belies the `form`."""
    from rankwise.report.safety import printable

    if sys.stdout.isatty() if path is None else path.is_char_device():
        text = "\n".join(map(printable, text.split("\n")))
    if path is not None:
        write_whole(path, text.encode())
        if path.suffix.lower() in _PACKED:
            say("Note", f"{path} is plain {form}: despite its name, it is not compressed.")
        elif form == "CSV" and path.suffix.lower() in _JSON:
            say("Note", f"{path} is plain CSV: despite its name, it is not JSON.")
        return
    try:
        sys.stdout.buffer.write(text.encode())
        sys.stdout.buffer.flush()
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(f"Cannot write the result: {error.strerror}.") from error
