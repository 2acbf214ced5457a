"""The columns that describe the rows of both rankings, with how each of them changed."""

import numpy as np
import polars as pl

from rankwise.comparison.echoes import find_echoes
from rankwise.comparison.sides import Side
from rankwise.core.notes import Note
from rankwise.core.options import as_names
from rankwise.core.wording import listed
from rankwise.reading.cells.text import normalized
from rankwise.reading.layout.names import find_column


def describing_columns(
    before: Side, after: Side, columns: object, exclude: object, categorical: object
) -> tuple[list[pl.Series], list[str], list[Note]]:
    """The columns, the names of those that are codes, and notes. Both sides hold the same rows.

    A column has its later values, unless only the earlier table has it. The options may name a
    column of either table, which then stands for its change too, or the change alone.
    """
    roles = {name for side in (before, after) for name in (*side.id_columns, side.ranking.column)}
    known = {one.name: one for one in (*before.frame, *after.frame)}
    spelled = [*known, *(name for one in known for name in _change_names(one))]
    chosen, left_out, codes = (
        {find_column(name, list(dict.fromkeys(spelled)), option=option) for name in as_names(given)}
        for option, given in [
            ("columns", columns),
            ("exclude", exclude),
            ("categorical", categorical),
        ]
    )
    offered = [name for name in known if name not in roles | left_out]
    notes = find_echoes(offered if columns is None else [], before, after)
    left_out |= {name for note in notes for name in note.columns}
    found, changed = [], []
    for name, later in known.items():
        if name in roles | left_out:
            continue
        change = None
        if name in before.frame.columns and name in after.frame.columns:
            change = _change(before.frame[name], later, is_code=name in codes)
        is_wanted = columns is None or name in chosen
        found += [later] * is_wanted
        is_new = change is not None and change.name not in left_out | set(known)
        if change is not None and is_new and (is_wanted or change.name in chosen):
            found.append(change)
            changed.append((name, change.name))
    if changed:
        names, added = zip(*changed, strict=True)
        text = (
            f"The tables differ in {listed(names)}. Rules use the later values, and also "
            f"{listed(added)}."
        )
        notes.append(Note(text, "columns-changed", columns=names))
    return found, [one.name for one in found if one.name in codes], notes


def _folded(column: pl.Series) -> pl.Series:
    """Text in another letter case, or with other spaces, has not changed."""
    text = normalized(column.cast(pl.String)).str.to_lowercase()
    return text.str.replace_all(r"\s+", " ").str.strip_chars()


def _change_names(name: str) -> tuple[str, str]:
    return f"change in {name}", f"{name} changed"


def _change(earlier: pl.Series, later: pl.Series, *, is_code: bool) -> pl.Series | None:
    """The difference of two numbers, or whether another value changed. None if all rows agree."""
    by_amount, by_kind = _change_names(later.name)
    pair = earlier, later
    if any(one.dtype.is_nested() or one.dtype in (pl.Object, pl.Binary) for one in pair):
        return None
    if all(one.dtype.is_numeric() for one in pair):
        old, new = (one.cast(pl.Float64).fill_nan(None) for one in pair)
        # Rounding undoes the error of a subtraction, and that of a table with narrower floats.
        digits = 6 if pl.Float32 in (earlier.dtype, later.dtype) else 12
        size = np.nanmax(np.nan_to_num(np.abs([old.to_numpy(), new.to_numpy()]), posinf=0), axis=0)
        is_same = ((new - old).abs() <= pl.Series(size * 10.0**-digits)) | old.eq_missing(new)
        is_same = is_same.fill_null(False)
        change = (new - old).round_sig_figs(6).set(is_same & new.is_not_null(), 0).alias(by_amount)
        if is_code or not change.abs().sum():  # Or it only went missing, or was filled in.
            change = (~is_same).alias(by_kind)
    elif all(one.dtype in (pl.Date, pl.Datetime) for one in pair):
        change = later.dt.epoch("ms").ne_missing(earlier.dt.epoch("ms")).alias(by_kind)
    else:
        old, new = (_folded(one) for one in pair)
        change = new.ne_missing(old).alias(by_kind)
    return change if change.n_unique() > 1 else None
