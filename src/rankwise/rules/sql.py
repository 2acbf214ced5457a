"""Rules as one WHERE clause, on the table as the user's database stores it.

The steps that turn a stored column into the values that were counted are tried on every distinct
cell, so they do not depend on how the reader works.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import polars as pl

from rankwise.core.errors import InputError
from rankwise.core.notes import Note
from rankwise.core.wording import listed
from rankwise.reading.table import Originals
from rankwise.rules import date_layouts
from rankwise.rules.conditions import Condition
from rankwise.rules.stored_columns import AS_READ, Stored, StoredColumn, StoredColumns, is_common

DIALECTS = ("standard", "sqlite", "duckdb", "postgres", "mysql", "sqlserver", "bigquery", "spark")
NO_ROW = "1 = 0"

MAX_SPELLINGS = 200

Replacements = tuple[tuple[str, str], ...]

# The notes that say that a column's values are not as they are stored.
_CHANGED = {"missing-markers", "unreadable-cells", "unit-dropped", "read-as-ranks"}
_BEYOND_SQL = {"durations-as-seconds", "time-zone-dropped"}
_ODD_SPACE = r"^ *[\p{Zs}--[ ]]|[\p{Zs}--[ ]] *$"  # Some databases trim these, and some do not.


def check_dialect(dialect: object, option: str = "dialect") -> str:
    if not isinstance(dialect, str) or dialect.lower() not in DIALECTS:
        raise InputError(f"`{option}={dialect!r}` is unknown. Choose from {', '.join(DIALECTS)}.")
    return dialect.lower()


def where_clause(
    rules: Iterable[Sequence[Condition]], stored: Stored = AS_READ, dialect: str = "standard"
) -> str:
    """A test for the rows that meet all the conditions of any rule. AND can join it to others."""
    dialect = check_dialect(dialect)

    def spelled(condition: Condition) -> str:
        if dialect == "standard":
            return condition.sql(stored)
        from rankwise.rules.sql_dialects import translate

        return translate(condition, stored, dialect)

    tests = [" AND ".join(map(spelled, conditions)) for conditions in rules]
    if len(tests) < 2:
        return tests[0] if tests else NO_ROW
    return "(" + " OR ".join(f"({test})" for test in tests) + ")"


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
        if frame is not None and (values := frame[name]).dtype.is_float():
            is_float32 = values.dtype == pl.Float32
            plain = replace(plain, has_nan=values.is_nan().any(), is_float32=is_float32)
        if name in originals.texts:
            column = _from_text(plain, *originals.texts[name], originals.is_text_file)
            is_unseen = originals.is_partial and (column != plain or name in changed)
        else:
            column, is_unseen = plain, name in changed
        if column.is_inexact or is_unseen or name in beyond:
            doubtful.append(name)
            column = replace(column, is_inexact=True)
        if column != StoredColumn(name):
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
) -> StoredColumn:
    """The steps that give the `values` with the fewest cells listed, and then the simplest."""
    cells = cells if isinstance(cells.dtype, pl.Enum) else cells.cast(pl.String)
    firsts = cells.arg_unique()
    pairs = pl.DataFrame({"cell": cells[firsts].cast(pl.String), "value": values[firsts]})
    pairs = pairs.drop_nulls("cell")
    cells, values, dtype = pairs["cell"], pairs["value"], values.dtype
    if dtype.is_float():
        values = values.fill_nan(None)
    if is_text_file and dtype != pl.String:  # A database can load such a column with its type.
        may_stay_text = dtype.is_numeric() and cells.str.contains(r"^(\+|-?0\d)").any()
        if not may_stay_text and ((cells == "") | _agree(cells, values)).all():
            return plain
    if dtype.is_numeric() and cells.str.contains("(?i)^ *[+-]?nan *$").any():
        plain = replace(plain, has_nan=True)  # A database may load it as NaN, and spell it anew.
    kind = "integer" if dtype.is_integer() else "number" if dtype.is_numeric() else "text"
    kind = "boolean" if dtype == pl.Boolean else kind
    has_spaces = cells.str.contains("^ | $").any()
    may_trim = has_spaces and not cells.str.contains(_ODD_SPACE).any()
    options = []
    for trim in (False, True) if may_trim else (False,):
        keys = cells.str.strip_chars(" ") if trim else cells
        listing = pl.DataFrame([keys, values]).unique()
        if listing["cell"].is_duplicated().any():  # The spaces are part of the values.
            continue
        for steps in _candidates(replace(plain, kind=kind, trim=trim), listing):
            wrong = listing.filter(~_gives(steps, listing["cell"], listing["value"]))
            n_private = sum(not is_common(cell) for cell in wrong["cell"].head(MAX_SPELLINGS + 1))
            size = wrong.height + len(steps.replacements) + len(steps.layouts)
            options.append(((n_private, steps.only_numbers, size), steps, wrong))
            if not wrong.height:
                break
    _, steps, wrong = min(options, key=lambda option: option[0])
    spellings = tuple(
        (cell, None if value is None else str(value))
        for cell, value in wrong.sort(pl.col("cell").str.len_chars(), "cell")
        .head(MAX_SPELLINGS + 1)
        .iter_rows()
    )
    steps = replace(steps, spellings=spellings)
    if steps == replace(plain, kind="text"):
        return plain
    return steps.without_cells() if len(spellings) > MAX_SPELLINGS else steps


def _candidates(simplest: StoredColumn, listing: pl.DataFrame) -> Iterator[StoredColumn]:
    """Ways to make plain numbers or ISO dates of the cells, the simplest first."""
    yield simplest
    dtype = listing["value"].dtype
    read = listing.drop_nulls("value")["cell"]  # No step may be learned from a free remark.
    if dtype == pl.Datetime:
        yield replace(simplest, replacements=(("T", " "),))
    if dtype in (pl.Date, pl.Datetime):
        kind = "date" if dtype == pl.Date else "time"
        for layouts in date_layouts.candidates(read):
            yield replace(simplest, kind=kind, layouts=layouts)
    if dtype.is_numeric():
        for only_numbers in (False, True) if listing["value"].has_nulls() else (False,):
            for replacements in _replacements(read):
                yield replace(simplest, replacements=replacements, only_numbers=only_numbers)


def _replacements(cells: pl.Series) -> list[Replacements]:
    """Ways to drop the units of numbers, and to write them with a decimal point."""
    numbers = cells.filter(cells.str.contains(r"\d"))
    signs = numbers.str.extract_all(r"[^\d.,+\-eE]+").explode().drop_nulls()
    counts = signs.alias("sign").value_counts().sort("count", "sign", descending=True).head(5)
    common = sorted(counts["sign"], key=len, reverse=True)
    marks: list[Replacements] = [(), ((",", ""),), ((",", "."),), ((".", ""), (",", "."))]
    options = list(marks)
    for percent in ("", "e-2") if common else ():
        meanings = {"%": percent, "\u2212": "-", "(": "-"}
        dropped = tuple((sign, meanings.get(sign.strip(), "")) for sign in common)
        options += [dropped + one for one in marks]
    return options


def _gives(steps: StoredColumn, cells: pl.Series, values: pl.Series) -> pl.Series:
    """Whether the SQL of the steps turns each trimmed cell into its value."""
    for old, new in steps.replacements:
        cells = cells.str.replace_all(old, new, literal=True)
    if steps.only_numbers:
        cells = cells.set(~cells.str.contains(r"^[+-]*[0-9]*\.?[0-9]*$") | (cells == ""), None)
    if steps.kind in date_layouts.ISO:
        cells = date_layouts.iso_text(cells, steps.layouts, steps.kind)
    return _agree(cells, values) | (cells.is_null() & values.is_null())


def _agree(text: pl.Series, values: pl.Series) -> pl.Series:
    """Whether SQL reads each text as its value."""
    if values.dtype.is_numeric():
        same = text.cast(values.dtype, strict=False) == values
    elif values.dtype == pl.Boolean:
        same = text.str.to_lowercase() == values.cast(pl.String)
    elif values.dtype == pl.Datetime:
        same = text == values.dt.strftime("%Y-%m-%d %H:%M:%S%.f")
    else:
        same = text == values.cast(pl.String)
    return same.fill_null(False)
