"""Find the SQL steps that turn each stored column into the values that were counted.

The steps are tried on every distinct cell, so they do not depend on how the reader works.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import polars as pl

from rankwise.core.notes import Note
from rankwise.core.wording import listed
from rankwise.reading.originals import Originals
from rankwise.rules.stored import StoredColumn, StoredColumns

MAX_SPELLINGS = 200

Replacements = tuple[tuple[str, str], ...]

# The notes that say that a column's values are not as they are stored.
_CHANGED = {"missing-markers", "unreadable-cells", "unit-dropped", "read-as-ranks"}
_BEYOND_SQL = {"durations-as-seconds", "time-zone-dropped"}
_ODD_SPACE = r"^ *[\p{Zs}--[ ]]|[\p{Zs}--[ ]] *$"  # Some databases trim these, and some do not.


def stored_columns(
    used: Iterable[str],
    originals: Originals,
    notes: Sequence[Note],
    frame: pl.DataFrame | None = None,
) -> tuple[StoredColumns, list[Note]]:
    """Those of the `used` columns that need steps or another name, and a note on the doubtful.

    The `frame`, as it was read, shows which columns hold NaN or 32-bit floats.
    """
    changed, beyond = (
        {name for note in notes if note.code in codes for name in note.columns}
        for codes in (_CHANGED, _BEYOND_SQL)
    )
    found, doubtful = StoredColumns(), []
    for name in used:
        plain = StoredColumn(originals.names.get(name, name))
        if name in originals.texts:
            column = _from_text(plain, *originals.texts[name], originals.is_text_file)
            is_partly_seen = originals.is_partial and (column != plain or name in changed)
        else:
            if frame is not None and (values := frame[name]).dtype.is_float():
                is_float32 = values.dtype == pl.Float32
                plain = replace(plain, has_nan=values.is_nan().any(), is_float32=is_float32)
            column, is_partly_seen = None if name in changed else plain, False
        if column is None or is_partly_seen or name in beyond:
            doubtful.append(name)
        if (column := column or plain) != StoredColumn(name):
            found[name] = column
    if not doubtful:
        return found, []
    text = (
        f"The SQL for {listed(doubtful)} may select other rows than were counted, as reading "
        "converted values in ways that it may not repeat. Run it on `read_table(...).frame`, or "
        "use rankwise apply or the result's method apply."
    )
    return found, [Note(text, "sql-inexact", columns=doubtful)]


def _from_text(
    plain: StoredColumn, cells: pl.Series, values: pl.Series, is_text_file: bool
) -> StoredColumn | None:
    """The fewest steps that give the `values`, or None if too many cells need their own."""
    cells = cells if isinstance(cells.dtype, pl.Enum) else cells.cast(pl.String)
    firsts = cells.arg_unique()
    pairs = pl.DataFrame({"cell": cells[firsts].cast(pl.String), "value": values[firsts]})
    pairs = pairs.drop_nulls("cell")
    cells, values, dtype = pairs["cell"], pairs["value"], values.dtype
    if dtype.is_float():
        values = values.fill_nan(None)
    if is_text_file and dtype != pl.String:  # A database can load such a column with its type.
        is_gap = cells == ""
        if (is_gap | (_agree(cells.str.strip_chars(" "), values) & values.is_not_null())).all():
            return plain
    kind = "integer" if dtype.is_integer() else "number" if dtype.is_numeric() else "text"
    kind = "boolean" if dtype == pl.Boolean else kind
    may_trim = not cells.str.contains(_ODD_SPACE).any()
    options = []
    for trim in (False, True) if may_trim else (False,):
        keys = cells.str.strip_chars(" ") if trim else cells
        listing = pl.DataFrame([keys, values]).unique()
        if listing["cell"].is_duplicated().any():  # The spaces are part of the values.
            continue
        for replacements in _replacements(keys, dtype):
            text = listing["cell"]
            for old, new in replacements:
                text = text.str.replace_all(old, new, literal=True)
            wrong = listing.filter(~_agree(text, listing["value"]) | listing["value"].is_null())
            options.append((wrong.height + len(replacements), trim, replacements, wrong))
    _, trim, replacements, wrong = min(options, key=lambda option: option[0])
    if wrong.height > MAX_SPELLINGS:
        return None
    if kind == "text" and not (trim or replacements or wrong.height):
        return plain
    spellings = tuple((cell, _spelled(value)) for cell, value in wrong.sort("cell").iter_rows())
    return replace(plain, kind=kind, trim=trim, replacements=replacements, spellings=spellings)


def _replacements(cells: pl.Series, dtype: pl.DataType) -> list[Replacements]:
    """Ways to make plain numbers or times of the cells, the simplest first."""
    if dtype == pl.Datetime:
        return [(), (("T", " "),)]
    if not dtype.is_numeric():
        return [()]
    numbers = cells.filter(cells.str.contains(r"\d"))
    signs = numbers.str.extract_all(r"[^\d.,+\-eE]+").explode().drop_nulls()
    counts = signs.alias("sign").value_counts().sort("count", "sign", descending=True).head(5)
    common = sorted(counts.filter(pl.col("count") > 1)["sign"], key=len, reverse=True)
    marks: list[Replacements] = [(), ((",", ""),), ((",", "."),), ((".", ""), (",", "."))]
    options = list(marks)
    for percent in ("", "e-2") if common else ():
        meanings = {"%": percent, "\u2212": "-"}
        dropped = tuple((sign, meanings.get(sign.strip(), "")) for sign in common)
        options += [dropped + one for one in marks]
    return options


def _agree(text: pl.Series, values: pl.Series) -> pl.Series:
    """Whether SQL reads each text as its value."""
    if values.dtype.is_numeric():
        read = text.cast(values.dtype, strict=False)
        same = (read == values) & read.is_finite()
    elif values.dtype == pl.Boolean:
        same = text.str.to_lowercase() == values.cast(pl.String)
    elif values.dtype == pl.Datetime:
        same = text == values.dt.strftime("%Y-%m-%d %H:%M:%S%.f")
    else:
        same = text == values.cast(pl.String)
    return same.fill_null(False)


def _spelled(value: object) -> str | None:
    if isinstance(value, float):
        return repr(value).replace("inf", "9e999")  # SQLite has no word for infinity.
    return None if value is None else str(value)
