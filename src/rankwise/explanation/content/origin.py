"""The data and the column options that an explanation was made from, as text for its report."""

import os
from pathlib import Path
from typing import Any

from rankwise.core.options import as_names
from rankwise.explanation.inputs.ranking import Ranking
from rankwise.explanation.inputs.roles import ColumnOptions
from rankwise.reading.opening import Scan

_MOST_FILES = 3
_READING = ("encoding", "separator", "decimal", "date_order", "sheet", "header")


def describe_origin(data: Any, options: ColumnOptions) -> dict[str, str]:
    """A file is named without its folder, which a shared report should not reveal."""
    files = data.files if isinstance(data, Scan) else data if isinstance(data, list) else [data]
    names = [Path(file).name for file in files if isinstance(file, str | os.PathLike)]
    names = [name.encode(errors="replace").decode() for name in names]
    names = ["standard input" if name == "-" else name for name in names]
    more = f" and {len(names) - _MOST_FILES:,} more" if names[_MOST_FILES:] else ""
    given: dict[str, Any] = {"data": ", ".join(names[:_MOST_FILES]) + more or None}
    if isinstance(data, Scan):
        given |= {name: getattr(data.hints, name) for name in _READING}
        given["all_rows"] = data.hints.all_rows or None
    if options.ranked_by is not None and not isinstance(options.ranked_by, Ranking):
        is_name = isinstance(options.ranked_by, str | int)
        given[options.kind] = options.ranked_by if is_name else "one number for each row"
    if options.model is not None:
        is_name = isinstance(options.model, str)
        given["model"] = options.model if is_name else type(options.model).__name__
    given["positive"] = options.positive
    for name in ("columns", "exclude", "categorical"):
        given[name] = ", ".join(map(str, as_names(getattr(options, name)))) or None
    return {name: str(value) for name, value in given.items() if value is not None}
