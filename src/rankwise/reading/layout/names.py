"""Make a table's column names usable, and find the column that a user means."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from difflib import get_close_matches

from rankwise.core.errors import InputError
from rankwise.core.notes import Note
from rankwise.core.wording import listed
from rankwise.reading.file_options import EVERY_COLUMN, FileOptions
from rankwise.reading.limits import check_width
from rankwise.reading.table import unreserved


def find_column(name: str, columns: Sequence[str], *, option: str) -> str:
    """Return the column called `name`, ignoring letter case and extra spaces."""
    name = str(name)
    found = matches(name, columns)
    if len(found) == 1:
        return found[0]
    option = option.strip("`")
    if found:
        raise InputError(f"`{option}` names {name!r}, which could be any of {listed(found)}.")

    by_key = {_key(column): column for column in columns}
    close = get_close_matches(_key(name), by_key, n=1)
    hint = f" Did you mean {by_key[close[0]]!r}?" if close else ""
    raise InputError(
        f"`{option}` names {name!r}, but there is no such column.{hint} "
        f"The columns are {listed(columns, most=20) or 'none'}."
    )


def matches(name: str, columns: Sequence[str]) -> list[str]:
    """Return the exact match, or else the columns that differ from it only in case and spaces."""
    if name in columns:
        return [name]
    return [column for column in columns if _key(column) == _key(name)]


def all_matches(names: Iterable[str], columns: Sequence[str]) -> set[str]:
    """The columns that any of the names matches."""
    given = set(map(str, names))
    if EVERY_COLUMN in given:
        return set(columns)
    exact = given.intersection(columns)
    return exact.union(*(matches(name, columns) for name in given - exact))


def with_exact_names(options: FileOptions, columns: Sequence[str]) -> FileOptions:
    """Return the options with `text` and `strict` spelled exactly as the `columns` are."""
    text, strict = (sorted(all_matches(names, columns)) for names in (options.text, options.strict))
    return replace(options, text=text, strict=strict)


def tidy_names(labels: Iterable[object], notes: list[Note]) -> list[str]:
    """Strip the names, and rename those that are empty, repeated or reserved."""
    names = [str(label).strip() for label in labels]
    check_width(len(names))
    for i, name in enumerate(names):
        names[i] = unreserved(name)
        if names[i] != name:
            text = f"Column {name!r} is called {names[i]!r}, as its name is reserved."
            notes.append(Note(text, "column-renamed", columns=[names[i]]))
    taken = set(names)
    if len(taken) == len(names) and "" not in taken:
        return names
    seen: Counter[str] = Counter()
    for i, name in enumerate(names):
        seen[name] += 1
        if name and seen[name] == 1:
            continue
        stem, number = (name, seen[name]) if name else ("column", i + 1)
        while f"{stem}_{number}" in taken:
            number += 1
        names[i] = f"{stem}_{number}"
        taken.add(names[i])
        fault = f"repeats the name {name!r}" if name else "has no name"
        text = f"Column {i + 1} {fault}, so it is called {names[i]!r}."
        notes.append(Note(text, "column-renamed", columns=[names[i]]))
    return names


def _key(name: str) -> str:
    return unreserved(" ".join(name.split())).casefold()
