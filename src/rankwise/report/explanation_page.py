"""An explanation as one HTML file that works offline."""

import base64
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import polars as pl
import polars.selectors as cs

from rankwise.core.wording import shortened
from rankwise.report import Plain
from rankwise.report.phrases import end_nouns, ends_compared
from rankwise.report.safety import to_csv
from rankwise.report.theme import render


@dataclass(frozen=True)
class Extras:
    """What a page shows beside an explanation's content. None of it is in a saved file."""

    rows: pl.DataFrame | None = None  # The first rows of the top, as `to_frame` gives them.
    sql: str | None = None  # Selects the rows that meet a summary rule of the top.
    dialect: str = "standard"
    rules_by_column: Mapping[str, int] = field(default_factory=dict)  # In the full list.
    # Rewrites the `options` in a sentence as the reader would give them, such as with flags.
    advise: Callable[[str], str] = str


def to_page(content: Plain, details: Plain, extras: Extras | None = None) -> str:
    """The whole report, from the fields of `Content` and `Details`. It repeats byte for byte."""
    return render("explanation/page.html", **page_values(content, details, extras))


def page_values(content: Plain, details: Plain, extras: Extras | None = None) -> dict[str, Any]:
    """What the templates in `explanation/` read."""
    extras = extras or Extras()
    return {
        "content": content,
        "details": details,
        "extras": extras,
        "ends": [content["top"], content["bottom"]],
        "nouns": end_nouns(content),
        "compared": ends_compared(content, "and"),
        "outcome": content["outcome"],
        "warnings": [note for note in content["notes"] if note.severity == "warning"],
        "reasons": {rule["rule"]: rule for rule in content["top"]["summary"]},
        "listing": None if extras.rows is None else _listing(extras.rows),
    }


def _listing(rows: pl.DataFrame) -> Plain:
    for column in rows.select(cs.nested() | cs.binary() | cs.object()):  # An id can be anything.
        rows = rows.with_columns(pl.Series(column.name, list(map(str, column.to_list()))))
    texts = pl.col(pl.String, pl.Categorical, pl.Enum).cast(pl.String)
    rows = rows.with_columns(texts.map_elements(shortened, pl.String))
    shown = rows.with_columns(pl.col(pl.Float32).cast(pl.String).cast(pl.Float64))
    return {
        "identifier": rows.columns[0] if rows.columns[-1] == "row" else "Row",
        "columns": shown.columns[4:],
        "rows": shown.fill_nan(None).rows(),
        # The byte order mark tells Excel that the file is UTF-8.
        "csv": base64.b64encode(to_csv(rows).encode("utf-8-sig")).decode(),
    }
