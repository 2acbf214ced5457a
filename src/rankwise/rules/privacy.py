"""What may leave with a result: in a report, in a saved file, or as plain data.

A result describes groups of rows. The rows themselves leave only where the user asks for them, and
everything else passes through here, so that it holds no single row's cell.
"""

import re
from collections.abc import Iterable, Mapping

import polars as pl

from rankwise.core.notes import Note
from rankwise.core.wording import QUOTED
from rankwise.rules.conditions import Condition, Equals
from rankwise.rules.matching import equal_to

FEWEST_ROWS = 3  # A value that fewer rows have could identify them.
HIDDEN = "(not shown)"

# Apart from the names of their columns, all that these notes quote is a cell or a line of the file.
_QUOTE_CELLS = frozenset(
    {
        *("title-skipped", "header-looks-like-data", "first-row-is-data", "units-row-skipped"),
        *("totals-skipped", "possible-totals", "possible-last-total", "inner-quotes"),
        *("footnote-skipped", "possible-footnote", "short-rows", "split-at-spaces"),
        *("unreadable-cells", "kept-as-text", "codes-kept-as-text", "ambiguous-text"),
        *("other-decimal-mark", "number-lists", "possible-number-lists", "similar-categories"),
        *("two-digit-years", "possible-day-numbers", "point-may-mark-thousands"),
        *("repeated-lines", "zero-read-as-first", "few-rows-shared", "ids-written-differently"),
    }
)
# A note may end a sentence with one cell and how it is read: "...: '$1,250' is 1250."
_EXAMPLE = re.compile(rf": (?:{QUOTED}|[\d.]+) is (?:in )?-?\d[\d.e+-]*(?=\.(?: |$))")

RareValues = Mapping[str, frozenset[str]]  # By column, as a rule would show them.


def rare_values(conditions: Iterable[Equals], frame: pl.DataFrame) -> RareValues:
    """The values of those conditions that fewer than `FEWEST_ROWS` rows of `frame` meet."""
    by_column: dict[str, list[Equals]] = {}
    for condition in conditions:
        by_column.setdefault(condition.column, []).append(condition)
    found = {}
    for name, own in by_column.items():
        column = frame[name]
        if isinstance(own[0].value, str) and not column.dtype.is_float():  # There may be many.
            counts = column.cast(pl.String).alias("value").value_counts()
            common = set(counts.filter(pl.col("count") >= FEWEST_ROWS)["value"])
            rare = [one for one in own if one.value not in common]
        else:
            rare = [one for one in own if equal_to(column, one.value).sum() < FEWEST_ROWS]
        if rare:
            found[name] = frozenset(one.label() for one in rare)
    return found


def shared_condition(condition: Condition, rare: RareValues) -> Condition:
    """A condition on a rare value no longer says which."""
    is_rare = isinstance(condition, Equals) and condition.label() in rare.get(condition.column, ())
    return Equals(condition.column, HIDDEN) if is_rare else condition


def shared_notes(notes: Iterable[Note], named: Iterable[tuple[str, str]] = ()) -> list[Note]:
    """The notes without the cells that they quote, and with each `named` phrase replaced."""
    phrases = list(named)

    def shared(note: Note) -> Note:
        text, names = _EXAMPLE.sub("", note), set(map(repr, note.columns))
        if note.code in _QUOTE_CELLS:
            text = re.sub(QUOTED, lambda quote: _unless_cell(quote, names), text)
        for old, new in phrases:
            text = text.replace(old, new)
        return Note(text, note.code, severity=note.severity, columns=note.columns)

    return list(map(shared, notes))


def _unless_cell(quote: re.Match[str], names: set[str]) -> str:
    is_option = quote.string.endswith("=", 0, quote.start())  # Such as `decimal=","`.
    return quote[0] if is_option or quote[0] in names else HIDDEN
