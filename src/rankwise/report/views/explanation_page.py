"""An explanation as a page, with its rows, its SQL and its strongest rules."""

import base64
from collections.abc import Mapping
from dataclasses import dataclass, field

import polars as pl
import polars.selectors as cs

from rankwise.core.wording import shortened
from rankwise.report import Plain
from rankwise.report.page import render
from rankwise.report.safety import to_csv
from rankwise.report.views import decisions
from rankwise.report.views.explanation import (
    doubt_of,
    end_nouns,
    ends_compared,
    ends_differ,
    has_note,
    led_by,
    scorecard_finds,
)

_DRIVERS = ("driver_1", "driver_2", "driver_3")


@dataclass(frozen=True)
class Extras:
    """What a page shows beside an explanation's content. None of it is in a saved file."""

    rows: pl.DataFrame | None = None  # The first rows of the top, as `to_frame` gives them.
    sql: str | None = None  # Selects the rows that meet a summary rule of the top.
    dialect: str = "standard"
    rules_by_column: Mapping[str, int] = field(default_factory=dict)  # In the full list.
    # By the text of a condition: the columns that it reads, and its SQL if that can be given.
    conditions: Mapping[str, tuple[tuple[str, ...], str | None]] = field(default_factory=dict)


def to_page(content: Plain, details: Plain, extras: Extras | None = None) -> str:
    """The whole report, from the fields of `Content` and `Details`. It repeats byte for byte."""
    extras, cuts = extras or Extras(), decisions.main_gains(content)
    ends = [content["top"], content["bottom"]]
    summary = {(rule["end"], frozenset(rule["texts"])): rule for e in ends for rule in e["summary"]}
    others = [r for r in details["strongest"] if (r["end"], frozenset(r["texts"])) not in summary]
    return render(
        "explanation/page.html",
        content=content,
        details=details,
        extras=extras,
        ends=ends,
        led_by=led_by(content),
        headline=_headline(content),
        doubt=doubt_of(content),
        summary_rules=list(summary.values()),
        other_rules=others,
        condition_numbers={text: k for k, text in enumerate(extras.conditions)},
        nouns=end_nouns(content),
        compared=ends_compared(content, "and"),
        outcome=content["outcome"],
        notes=content["notes"],
        warnings=[note for note in content["notes"] if note.severity == "warning"],
        reasons={rule["rule"]: rule for rule in content["top"]["summary"]},
        listing=None if extras.rows is None else _listing(extras.rows, content, details),
        scorecard_finds=scorecard_finds,
        gains=decisions.gains_cells(content, cuts) if cuts else None,
        gains_in_brief=decisions.gains_in_brief(content),
        gains_curve=decisions.gains_curve(content),
    )


def _headline(content: Plain) -> str:
    """It claims no more than the tests under it."""
    if doubt := doubt_of(content):
        return doubt
    are_small = has_note(content, "ends-too-small")
    if found := led_by(content):
        is_firm = all(any(not rule["fragile"] for rule in end["summary"]) for end in found)
        labels = " and ".join(end["label"] for end in found)
        return f"What {'sets' if is_firm and not are_small else 'may set'} {labels} apart"
    if ends_differ(content):
        return "The ends differ, but no short summary singles one out"
    return "The ends are too small to tell" if are_small else "Nothing stands out from chance"


def _listing(rows: pl.DataFrame, content: Plain, details: Plain) -> Plain:
    """The rows' cells, and apart from those their probabilities, points and drivers."""
    for column in rows.select(cs.nested() | cs.binary() | cs.object()):  # An id can be anything.
        rows = rows.with_columns(pl.Series(column.name, list(map(str, column.to_list()))))
    texts = pl.col(pl.String, pl.Categorical, pl.Enum).cast(pl.String)
    rows = rows.with_columns(texts.map_elements(shortened, pl.String))
    shown = rows.with_columns(pl.col(pl.Float32).cast(pl.String).cast(pl.Float64)).fill_nan(None)
    is_yes_or_no = bool(content["outcome"]) and content["outcome"]["positive"] is not None
    has_probabilities = bool(content["drivers"]) and is_yes_or_no and "probability" in shown
    ours = ["fragile", *_DRIVERS] if content["drivers"] else []  # An older file lists none.
    has_points = bool(ours and content.get("scorecard_cut")) and "points" in shown
    cells = shown.drop(ours + ["probability"] * has_probabilities + ["points"] * has_points)
    settings = details["settings"]
    theirs = {rows.columns[0]: settings.get("id"), "score": content["basis"].get("ranked_by")}
    for ours_name, name in theirs.items():
        rows = rows.rename({ours_name: name}) if name and name not in rows else rows
    return {
        "identifier": settings.get("id", cells.columns[0] if cells.columns[-1] == "row" else "Row"),
        "score": theirs["score"] or ("Rank" if "rank" in settings else "Score"),
        "columns": cells.columns[4:],
        "points": shown["points"].to_list() if has_points else None,
        "rows": cells.rows(),
        "probabilities": shown["probability"].to_list() if has_probabilities else None,
        "drivers": shown.select(_DRIVERS).rows() if ours else None,
        # The byte order mark tells Excel that the file is UTF-8.
        "csv": base64.b64encode(to_csv(rows).encode("utf-8-sig")).decode(),
    }
