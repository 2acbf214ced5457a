"""Numbers as people write them: `1,234.5`, `1.234,5`, `25%`, `$12`, `(3)`.

Also ranks as league tables publish them: `=17`, `3rd`, `601-610`, `1401+`.
"""

from functools import partial

import polars as pl

from rankwise.core.errors import InputError
from rankwise.reading.cells.durations import as_seconds
from rankwise.reading.cells.text import MANY, by_value, cleaned, first, unread, without_markers
from rankwise.reading.messages import AmbiguousColumnsError, LocatedError

UNIT = r"[%\p{Sc}]"
_GAP = r"[ '\u2019\u00a0\u2009\u202f]"
_BODY = {
    ".": r"(\d+|[1-9]\d{0,2}((,\d{2,3})*,\d{3}|(GAP\d{3})+))(\.\d*)?|\.\d+",
    ",": r"(\d+|[1-9]\d{0,2}((\.\d{3})+|(GAP\d{3})+))(,\d+)?|,\d+",
}
_NUMBER = {
    mark: rf"(?i)^[+-]?(({body.replace('GAP', _GAP)})(e[+-]?\d+)?|inf|infinity)$"
    for mark, body in _BODY.items()
}
_AMBIGUOUS = r"^\D*[1-9]\d{0,2}[.,]\d{3}\D*$"

_HEAD_ROWS = 200
_CERTAIN_POINT = r"^-?(?:[0-9]*\.(?:[0-9]{1,2}|[0-9]{4,})|0\.[0-9]+)$"

_WHOLE = r"[1-9]\d{0,2}(?:,\d{3})+|\d+"
_BAND = rf"\s*(?:\+|(?:[-\u2010-\u2015\u2212]|to)\s*(?:{_WHOLE}))"
_RANK = rf"(?i)^(?:[=#]|T-?|No\.)?\s*({_WHOLE})(?:st|nd|rd|th|\.)?(?:\s*[=T]|{_BAND})?$"


def as_numbers(column: pl.Series, if_classes: str = "") -> pl.Series:
    """Convert a column to numbers. Booleans become 0 and 1, and durations become seconds.

    `if_classes` is added to the error if the column holds a few distinct words and no number.
    """
    if column.dtype.is_numeric():
        return column
    if column.dtype == pl.Boolean:
        return column.cast(pl.Int8)
    cells = text_cells(column, "numbers")
    values = as_seconds(cells)
    if values is None:
        values = parse_numbers(cells, decimal_mark(cells) or settle_mark(cells, set()))
    if (bad := unread(cells, values)).any():
        advice = if_classes if not values.count() and cells.n_unique() <= MANY else ""
        raise LocatedError(
            f"Column {column.name!r} must hold numbers, but has ",
            first(cells, bad),
            f". {advice}".strip(),
        )
    if mixes_units(cells):
        units = _units(cells)
        one, other = (
            first(cells, units == unit)
            for unit in units.drop_nulls().unique(maintain_order=True)[:2]
        )
        raise LocatedError(
            f"Column {column.name!r} must hold numbers in one unit, but has ",
            one,
            " and ",
            other,
            ". Write them all in the same unit.",
        )
    return values


def text_cells(column: pl.Series, wanted: str) -> pl.Series:
    """Return the stripped cells of a text column, with null for the missing ones."""
    if column.dtype not in (pl.String, pl.Categorical, pl.Enum, pl.Null):
        raise InputError(f"Column {column.name!r} must hold {wanted}, not {column.dtype} values.")
    return cleaned(column)


def parse_numbers(cells: pl.Series, mark: str) -> pl.Series:
    """Parse with this decimal mark, as Int64 if all are whole. Other cells become null."""
    if mark == "," or cells.cast(pl.Float64, strict=False).null_count() > cells.null_count():
        bare = _without_signs(cells)
        cells = bare.set(~bare.str.contains(_NUMBER[mark]).fill_null(False), None)
        cells = cells.str.replace_all(_GAP + ("|," if mark == "." else r"|\."), "")
        cells = cells.str.replace(",", ".", literal=True)
    whole = cells.cast(pl.Int64, strict=False)
    if whole.null_count() == cells.null_count():
        return whole
    return cells.cast(pl.Float64, strict=False)


def as_floats(column: pl.Series) -> pl.Series:
    """Return the numbers in a column that is not yet typed. Other cells become null."""
    values = column.cast(pl.Float64, strict=column.dtype != pl.String)
    if values.null_count() == column.null_count():
        return values
    parse = partial(parse_numbers, mark=decimal_mark(column) or ".")
    return by_value(parse, column).cast(pl.Float64)


def decimal_mark(cells: pl.Series) -> str | None:
    """Return the decimal mark if the cells show it: `1.5` does and `1.500` does not."""
    marked = cells.filter(cells.str.contains("[.,]"))
    if marked.is_empty():
        return None
    marked = _without_signs(marked)
    point, comma = (marked.str.contains(_NUMBER[mark]).sum() for mark in ".,")
    return None if point == comma else "." if point > comma else ","


def settle_mark(cells: pl.Series, elsewhere: set[str], usual: str | None = ".") -> str:
    """Choose a decimal mark for cells that do not show it, or raise an error.

    `elsewhere` holds the marks that other columns of the file show. With a `usual` mark, `1.234` is
    taken for a decimal even if nothing else shows that.
    """
    if len(elsewhere) == 1:
        return next(iter(elsewhere))
    ambiguous = cells.str.contains(_AMBIGUOUS)
    if not ambiguous.any():
        return "."
    ambiguous &= _without_signs(cells).str.contains(_NUMBER["."])
    if usual:
        # If the column also has a number such as 950, the comma in 1,401 marks thousands.
        hundreds = cells.str.contains(r"^\D*[1-9]\d\d\D*$").any()
        ambiguous &= cells.str.contains(",", literal=True) & (not hundreds)
    if ambiguous.any():
        raise AmbiguousColumnsError(
            f"Column {cells.name!r} has ",
            first(cells, ambiguous),
            ", and nothing tells whether that marks decimals or thousands. "
            'Name the decimal mark with `decimal="."` or `decimal=","`.',
            columns=[cells.name],
        )
    return "."


def are_codes(cells: pl.Series) -> bool:
    """Whether digits would be lost as numbers: leading zeros, or integers beyond 64 bits."""
    suspects = cells.filter(cells.str.contains(r"^(0\d+|[+-]?\d{19,})$"))
    if suspects.is_empty() or cells.str.contains(r"^[+-]?\d*[.,]\d+$").any():
        return False
    return suspects.str.starts_with("0").any() or suspects.cast(pl.Int64, strict=False).has_nulls()


def mixes_units(cells: pl.Series) -> bool:
    """Whether the numbers are in several currencies, or only some are percentages."""
    if not cells.str.contains(UNIT).any():
        return False
    return _units(cells).drop_nulls().n_unique() > 1


def _units(cells: pl.Series) -> pl.Series:
    """Return the unit sign of each number other than 0.

    A number with no sign counts as having another unit only if the column has percentages.
    """
    units = cells.str.extract(UNIT, 0)
    is_zero = ~cells.str.contains("[1-9]").fill_null(False)
    return (units.fill_null("") if "%" in units.filter(~is_zero) else units).set(is_zero, None)


def _without_signs(cells: pl.Series) -> pl.Series:
    """Remove any percent or currency sign, and write a negative number with a leading minus."""
    return (
        cells.str.replace_all(r"[\u2010-\u2014\u2212]", "-")
        .str.replace(r"^([-+(]?)\p{Sc}\s*|\s*" + UNIT + r"(\)?)$", "${1}${2}")
        .str.replace(r"^\((.+)\)$|^([\d.,]+)-$", "-${1}${2}")
    )


def plain_numbers(column: pl.Series, decimal: str | None) -> pl.Series | None:
    """Return the numbers that the full typing would give, or None if the column needs that."""
    head = column.head(_HEAD_ROWS)
    if decimal != "," and head.str.contains(_CERTAIN_POINT).any():
        values = column.cast(pl.Float64, strict=False).fill_nan(None)
    elif head.cast(pl.Int64, strict=False).count():
        if (column.str.starts_with("0") & (column != "0")).any():
            return None
        values = column.cast(pl.Int64, strict=False)
    else:
        return None
    rest = column.filter(unread(column, values)).unique()
    return None if without_markers(rest).count() else values


def with_plain_integers(frame: pl.DataFrame) -> pl.DataFrame:
    """Convert each text column to Int64 if its cells are spelled exactly as integers print."""
    if pl.String not in frame.dtypes:
        return frame
    heads = frame.head(_HEAD_ROWS).select(pl.col(pl.String))
    parsed = heads.cast(pl.Int64, strict=False)
    texts = frame[[c.name for c in parsed if c.null_count() == heads[c.name].null_count()]]
    whole = texts.cast(pl.Int64, strict=False)
    return frame.with_columns(
        column
        for column, cells in zip(whole, texts, strict=True)
        if 0 < column.count() == cells.count() and column.cast(pl.String).equals(cells)
    )


def as_ranks(column: pl.Series) -> pl.Series:
    """Convert a column of ranks to numbers. A band such as `601-610` counts as its lower bound."""
    if column.dtype.is_numeric() or column.dtype == pl.Boolean:
        return as_numbers(column)
    cells = text_cells(column, "ranks")
    ranks = parse_ranks(cells)
    if unread(cells, ranks).any():
        seconds = as_seconds(cells)
        others = parse_numbers(cells, ".") if seconds is None else seconds
        ranks = ranks.cast(pl.Float64).fill_null(others)
    if (bad := unread(cells, ranks)).any():
        raise LocatedError(
            f"Column {column.name!r} must hold ranks, such as 17, =17 or 601-610, but has ",
            first(cells, bad),
            ".",
        )
    return ranks


def published_ranks(cells: pl.Series) -> pl.Series | None:
    """Return the ranks if the cells clearly are ranks, and None otherwise.

    Many cells must be plain positions, because bands alone may be ages and `T17` may be a label.
    """
    ranks = parse_ranks(cells)
    if unread(cells, ranks).any() or ranks.n_unique() <= MANY:
        return None
    places = cells.filter(cells.str.contains(r"^=?\s*\d+\s*=?$"))
    return ranks if places.n_unique() >= MANY // 2 else None


def parse_ranks(cells: pl.Series) -> pl.Series:
    """The first number of each rank. Other cells become null."""
    return cells.str.extract(_RANK).str.replace_all(",", "").cast(pl.Int64, strict=False)
