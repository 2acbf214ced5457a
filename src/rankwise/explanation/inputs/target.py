"""Read the target: the outcome that a ranking should predict."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from rankwise.core.arrays import Floats
from rankwise.core.errors import InputError
from rankwise.core.notes import Note
from rankwise.core.wording import counted, listed, value_text
from rankwise.explanation.inputs.settings import check_plain
from rankwise.reading.cells.text import stripped

_YES = {"yes", "y", "t", "positive", "pos", "+", 1}
_NO = {"no", "n", "f", "negative", "neg", "-", "none", 0, -1}


@dataclass(frozen=True)
class Target:
    name: str
    positive: str | None  # As text. None for a numeric target.
    values: Floats  # One a row: 1 or 0, or the number. NaN where missing.
    notes: tuple[Note, ...]


def read_target(column: pl.Series, positive: Any) -> Target:
    """Read an outcome: `positive` against the rest, one of two values, or else a number."""
    name, column = column.name, _cleaned(column)
    tally = column.drop_nulls().alias("value").value_counts().sort("value")
    values = tally["value"].to_list()
    if len(values) < 2:
        held = f"only {listed(values)}" if values else "no value"
        raise InputError(f"The target {name!r} holds {held}. Give a `target` that varies.")

    notes = []
    if column.has_nulls():
        text = (
            f"{name!r} is missing in {counted(column.null_count(), 'row')}. Such rows are ranked, "
            "but play no part in training or in judging the ranking."
        )
        notes.append(Note(text, "target-missing", columns=[name]))
    if positive is not None:
        chosen = [values[place] for place in find_value(positive, values)]
        if not 0 < len(chosen) < len(values):
            fault = "every" if chosen else "no"
            raise InputError(
                f"`positive={positive!r}` matches {fault} value of {name!r}. "
                f"Choose from {listed(values, most=20)}."
            )
    elif len(values) == 2:
        place, guess = _by_convention(values, tally["count"].to_list())
        chosen = [values[place]]
        if guess:
            text = (
                f"{name} = {value_text(values[place])} is taken as the outcome to rank first, "
                f"as it is {guess}. "
                f"For the other, give `positive={value_text(values[1 - place])!r}`."
            )
            notes.append(Note(text, "positive-assumed", columns=[name]))
    elif column.dtype.is_numeric():
        return Target(name, None, _finite(column), tuple(notes))
    else:
        raise InputError(
            f"The target {name!r} has {len(values):,} values: {listed(values, most=20)}. "
            "Name the one to rank first with `positive`."
        )
    return Target(name, value_text(chosen[0]), _hits(column, chosen), tuple(notes))


def outcomes(column: pl.Series, positive: str | None) -> Floats:
    """The `values` of a `Target`, on other rows than it was read from."""
    column = _cleaned(column)
    if positive is None:
        return _finite(column)
    values = column.drop_nulls().unique().to_list()
    return _hits(column, [values[place] for place in find_value(positive, values)])


def is_open(column: pl.Series) -> pl.Series:
    """Which cells of a target are empty."""
    return _cleaned(column).is_null()


def find_value(wanted: Any, values: Sequence[Any]) -> list[int]:
    """The places of `wanted` among `values`, whatever its letter case, and as text or a number."""
    key = _key(wanted)
    found = [place for place, value in enumerate(values) if _key(value) == key]
    if len(found) == len(values):  # Only their spelling tells them apart.
        return [
            place for place in found if value_text(values[place]) == value_text(wanted)
        ] or found
    return found


def _hits(column: pl.Series, chosen: list[Any]) -> Floats:
    return column.is_in(pl.Series(chosen, dtype=column.dtype).implode()).cast(pl.Float64).to_numpy()


def _key(value: Any) -> str | float:
    text = value_text(value).strip().casefold()
    try:
        return float({"true": "1", "false": "0", "nan": ""}.get(text, text))
    except ValueError:
        return text


def _cleaned(column: pl.Series) -> pl.Series:
    check_plain(column, "target")
    if column.dtype.is_float():
        return column.fill_nan(None)
    if column.dtype.is_numeric() or column.dtype == pl.Boolean:
        return column
    return stripped(column.cast(pl.String))


def _finite(column: pl.Series) -> Floats:
    values: Floats = column.cast(pl.Float64).to_numpy()
    if (infinite := np.isinf(values)).any():
        raise InputError(
            f"The target {column.name!r} is infinite in row {infinite.argmax() + 1:,}. "
            "Give a finite number, or leave a gap."
        )
    return values


def _by_convention(values: list[Any], counts: list[int]) -> tuple[int, str | None]:
    """Which of two values is the positive one, and the reason if that is a guess."""
    keys = [_key(value) for value in values]
    for place in (1, 0):
        if keys[place] in _YES and keys[1 - place] in _NO:
            return place, None
    if all(isinstance(key, float) for key in keys):
        return int(float(keys[1]) > float(keys[0])), "the higher"
    for place in (1, 0):
        if keys[place] in _YES or keys[1 - place] in _NO:
            return place, "the one that sounds like a yes"
    if counts[0] == counts[1]:
        return 1, "the later in the alphabet"
    return int(counts[1] < counts[0]), "the rarer"
