"""Read JSON Lines, or one JSON array, with an object for each row."""

import json
from collections.abc import Iterator
from typing import Any

from rankwise.core.errors import InputError
from rankwise.core.notes import Note
from rankwise.core.wording import listed, shown
from rankwise.reading import limits
from rankwise.reading.cells.inferring import type_columns
from rankwise.reading.cells.mixed_types import spell_columns
from rankwise.reading.file_options import FileOptions
from rankwise.reading.layout.names import tidy_names, with_exact_names
from rankwise.reading.table import Originals, Table, tidied

Record = dict[str, Any]


def read_json(data: bytes, options: FileOptions) -> Table:
    """Make a column for each key of any row. The keys of a nested object are joined by dots."""
    notes: list[Note] = []
    keys: dict[str, None] = {}
    with_lists: dict[str, None] = {}
    try:
        records = [_flattened(record, with_lists) for record in _records(data)]
        for record in records:
            keys.update(dict.fromkeys(record))
        # A null in place of a nested object does not get a column of its own.
        parents = {key.rpartition(".")[0] for key in keys if "." in key} & keys.keys()
        for key in parents:
            if all(record.get(key) is None for record in records):
                del keys[key]
        if not keys:
            raise InputError("It is JSON, but its objects are empty.")
        advice = "Use the same keys in every row."
        limits.check_cells(len(records), len(keys), limits.MAX_JSON_CELLS, advice)
        names = dict(zip(keys, tidy_names(keys, notes), strict=True))
        columns = {name: [record.get(key) for record in records] for key, name in names.items()}
        frame, marks = spell_columns(columns, options.decimal)
    except RecursionError as error:
        raise InputError("Its JSON is nested too deeply to be a table.") from error
    except UnicodeError as error:
        raise InputError(f"Its JSON holds text that is not Unicode: {error}.") from error
    if with_lists:
        text = f"The lists in {listed(list(with_lists))} are kept as text."
        notes.append(Note(text, "lists-kept-as-text", columns=[names[key] for key in with_lists]))
    options = with_exact_names(options, frame.columns)
    originals = Originals(tidied(keys))
    return Table(type_columns(frame, options, notes, marks), tuple(notes), _originals=originals)


def _records(data: bytes) -> Iterator[Record]:
    if data.lstrip().startswith(b"["):
        unit, values = "Item", enumerate(_parse(data, 1), 1)
        found: Iterator[tuple[int, object]] = values
    else:
        unit, lines = "Line", enumerate(data.split(b"\n"), 1)
        found = ((i, _parse(line, i)) for i, line in lines if line.strip())
        _refuse_one_document(data)
    for i, record in found:
        if not isinstance(record, dict):
            raise InputError(f'{unit} {i:,} is not a JSON object, such as {{"name": "a", "n": 1}}.')
        yield record


def _refuse_one_document(data: bytes) -> None:
    """Refuse a file that is one object, unless that is a plain row on one line."""
    try:
        whole = json.loads(data)
    except ValueError:
        return  # Several lines, or an error that is reported later with its line.
    values = list(whole.values())
    wrappers = [k for k, v in whole.items() if isinstance(v, list) and v and isinstance(v[0], dict)]
    by_column = bool(values) and all(
        isinstance(v, list) or (isinstance(v, dict) and "0" in v) for v in values
    )
    if not by_column and b"\n" not in data.strip():
        return
    if wrappers:
        advice = f"Save only the array under {shown(wrappers[:1])}."
    elif by_column:
        advice = 'It holds columns: save rows, as pandas does with to_json(orient="records").'
    else:
        advice = "If it is one row, put [ and ] around it."
    raise InputError(
        "It is one JSON object, but a table is one object on each line, or one array of objects. "
        + advice
    )


def _parse(text: bytes, line: int) -> Any:
    try:
        return _DECODER.decode(text.decode())
    except json.JSONDecodeError as error:
        raise InputError(
            f"Line {line + error.lineno - 1:,} is not valid JSON ({error.msg}, column "
            f"{error.colno:,}). A table is one object on each line, or one array of objects."
        ) from error
    except ValueError as error:
        raise InputError(f"Line {line:,} cannot be read: {error}.") from error


def _unique(pairs: list[tuple[str, Any]]) -> Record:
    record = dict(pairs)
    if len(record) < len(pairs):
        seen: Record = {}
        twice = next(key for i, (key, _) in enumerate(pairs) if seen.setdefault(key, i) != i)
        raise InputError(f"an object has the key {twice!r} twice")
    return record


_DECODER = json.JSONDecoder(object_pairs_hook=_unique)


def _flattened(record: Record, with_lists: dict[str, None], prefix: str = "") -> Record:
    if not prefix and {dict, list}.isdisjoint(map(type, record.values())):
        return record
    pairs: list[tuple[str, Any]] = []
    for key, value in record.items():
        if isinstance(value, dict):
            pairs += _flattened(value, with_lists, f"{prefix}{key}.").items()
        elif isinstance(value, list):
            with_lists[prefix + key] = None
            pairs.append((prefix + key, json.dumps(value, ensure_ascii=False)))
        else:
            pairs.append((prefix + key, value))
    try:
        return _unique(pairs)
    except InputError as error:
        raise InputError(f"With nested keys joined by dots, {error}. Rename one.") from None
