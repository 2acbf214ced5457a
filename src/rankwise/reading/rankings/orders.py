"""One column of orders as text, which list labels best first."""

import re
from collections.abc import Sequence
from unicodedata import normalize

import polars as pl

from rankwise.core.errors import InputError
from rankwise.core.notes import Note
from rankwise.core.wording import listed
from rankwise.rankings.matrix import from_orders, labels_in, order_cells
from rankwise.reading.cells.text import without_markers
from rankwise.reading.limits import MAX_RANKING_CELLS, check_cells
from rankwise.reading.rankings.labels import (
    LabeledPositions,
    as_labels,
    check_found_labels,
    similar_spelling_notes,
)

_ARROW = r"-+>|=+>|[→⇒⟶≻]"


def share_of_orders(column: pl.Series) -> float:
    """The share of filled cells that put one label before another. `>50K` does not."""
    if column.dtype != pl.String:
        return 0.0
    return int(column.str.contains(r"\S\s*>\s*\S").sum()) / max(column.count(), 1)


def mostly_orders(column: pl.Series) -> bool:
    """Whether most cells hold an order, as opposed to an occasional `>` in text or HTML."""
    return share_of_orders(column) > 0.5


def without_arrows(column: pl.Series) -> pl.Series:
    """`a -> b` as `a > b`. Beside a plain `>`, an arrow may be part of a label, as in `A>A->B`."""
    if column.dtype != pl.String or not column.str.contains(_ARROW).any():
        return column
    is_mixed = column.str.replace_all(_ARROW, "").str.contains(">", literal=True).any()
    return column.str.replace_all(r"\s(?:-+|=+)>" if is_mixed else _ARROW, ">")


def _read_arrows(orders: pl.Series, notes: list[Note]) -> pl.Series:
    plain = without_arrows(orders)
    if len(read := orders.filter(orders != plain)):
        notes.append(
            Note(
                f"Arrows are read as >, with the best label first, as in {read[0]!r:.60}.",
                "arrows-read-as-order",
                columns=[orders.name],
            )
        )
    if len(kept := plain.filter(plain.str.contains(_ARROW))):
        notes.append(
            Note(
                f"What looks like an arrow in {kept[0]!r:.60} is read as part of a label, since "
                "the column also has a plain >. If it is an arrow, write > in its place.",
                "arrow-read-as-label",
                severity="warning",
                columns=[orders.name],
            )
        )
    return plain


def from_order_column(
    orders: pl.Series,
    declared: Sequence[str],
    joined: str | None,
    notes: list[Note],
    packed: bool = False,
) -> LabeledPositions:
    """The positions of text such as `b>a=c`. The labels are those `declared`, or those it names."""
    if orders.dtype == pl.String and not declared:
        if orders.str.ends_with(";").all():
            orders = orders.str.strip_chars_end("; ")
        orders = _read_arrows(orders, notes)
    if not share_of_orders(orders) and not (declared and orders.count()):
        raise InputError(
            f"Column {orders.name!r} holds no order such as 'b>a=c' or 'b;a;c'. Write them so, "
            "best first, or name a column of positions for each label with `labels`."
        )
    orders, declared = orders.str.normalize("NFC"), [normalize("NFC", x) for x in declared]
    filled = without_markers(orders)
    if joined == "tie" or (joined is None and not declared and _joins_letters(filled, notes)):
        filled = _with_letters_tied(filled)
    if declared:
        labels = list(declared)
        if not packed:
            advice = "Keep the rows and the labels that matter."
            check_cells(len(orders), len(labels), MAX_RANKING_CELLS, advice)
        _check_declared(filled, labels)
    else:
        mentions = mentions_in(filled)
        check_found_labels(mentions, len(orders), "ranking", packed)
        notes += similar_spelling_notes(mentions, [orders.name])
        labels = labels_in(filled)
        notes += _joined_label_notes(orders.name, labels, joined)
        notes += _numbered_label_notes(filled, labels)
    # A cell such as NA ranks nothing, unless another order shows that it is a label.
    filled = filled.fill_null(orders.set(~orders.is_in(labels).fill_null(False), None))
    if packed:
        return LabeledPositions.of_cells(*order_cells(filled, labels), len(filled), labels, packed)
    return LabeledPositions(from_orders(filled, labels), labels)


def mentions_in(orders: pl.Series) -> pl.Series:
    """List every label of every order. This is quick, so limits are checked before parsing."""
    parts = orders.str.extract_all(r"\{[^}>]*\}|[^>={]+").explode().drop_nulls()
    braced = parts.str.starts_with("{")
    tied = parts.filter(braced).str.extract_all(r"[^{},=]+").explode()
    return as_labels(pl.concat([parts.filter(~braced), tied])).drop_nulls()


def _check_declared(orders: pl.Series, labels: list[str]) -> None:
    named = mentions_in(orders)
    if len(undeclared := named.filter(~named.is_in(labels))):
        raise InputError(
            f"Column {orders.name!r} ranks {undeclared[0]!r:.60}, which is not among the labels "
            f"that the file declares: {listed(labels)}. Declare it, or correct the order."
        )


def _joins_letters(orders: pl.Series, notes: list[Note]) -> bool:
    """Whether every order has the same letters once each, grouped in overlapping ways.

    So `a>bc` beside `ab>c` shows ties, while `ab>cd` beside `cd>ab` shows two labels.
    """
    if not orders.str.contains(r"^[\pL >]*$").all() or not orders.str.contains(r"\pL\pL").any():
        return False
    cells = [cell.replace(" ", "") for cell in orders.drop_nulls().unique() if cell.strip()]
    letters = sorted(set(cells[0]) - {">"})
    if any(sorted(cell.replace(">", "")) != letters for cell in cells):
        return False
    groups = sorted({group for cell in cells for group in cell.split(">")})
    if sum(map(len, groups)) == len(letters):
        return False
    example = min((group for group in groups if len(group) > 1), key=len)
    notes.append(
        Note(
            f"Joined letters are read as a tie: {example!r} means {'='.join(example)!r}. "
            'If they are one label, give `joined="label"`.',
            "joined-letters-read-as-tie",
            columns=[orders.name],
        )
    )
    return True


def _with_letters_tied(orders: pl.Series) -> pl.Series:
    """`a>bc` as `a>b=c`."""
    cells = orders.drop_nulls().unique()
    tied = [re.sub(r"(?<=[^\W\d_])\s*(?=[^\W\d_])", "=", cell) for cell in cells]
    return orders.replace(cells, tied)


def _numbered_label_notes(orders: pl.Series, labels: list[str]) -> list[Note]:
    """Point out a label that is another label with a number, which may be a count or a score."""
    known = set(labels)
    number = r"^[0-9]+(?:[.):*x\u00d7]?\s+|[:*])|\s*(?:[*^\u00d7:(/]|\sx)\s*[0-9]+\)?$"
    found = [x for x in labels if (bare := re.sub(number, "", x)) != x and bare in known]
    if orders.str.contains(r"^[0-9]+\s+\pL").all() and not orders.str.contains(r">\s*[0-9]").any():
        found += [label for label in labels if label[0].isdecimal()]
    return [
        Note(
            f"{label!r} is read as one label. If its number counts the ballot, write the ballot as "
            "in 'a > b * 5'. If the number means something else, remove it.",
            "count-read-as-label",
            severity="warning",
            columns=[orders.name],
        )
        for label in found[:1]
    ]


def split_chains(orders: pl.Series, labels: Sequence[str]) -> pl.Series | None:
    """Split xarff's `a>b|c>d` into a list of orders, or return None if no cell has such a bar."""
    if orders.dtype != pl.String or not labels or any("|" in label for label in labels):
        return None
    return orders.str.split("|") if orders.str.contains("|", literal=True).any() else None


def _joined_label_notes(column: str, labels: list[str], joined: str | None) -> list[Note]:
    """Point out a label that is other labels run together, as `ab`, `a<b` or `a,b`."""
    notes, known = [], set(labels)
    letters = {label for label in labels if len(label) == 1 and label.isalpha()}
    runs = [label for label in labels if len(label) > 1 and letters.issuperset(label)]
    if runs and joined is None:
        notes.append(
            Note(
                f"{runs[0]!r} is read as one label. If it is a tie, write {'='.join(runs[0])!r}, "
                'or give `joined="tie"`.',
                "joined-letters-read-as-label",
                severity="warning",
                columns=[column],
            )
        )
    parts = {label: [part.strip() for part in re.split("[<,;~|]", label)] for label in labels}
    if lists := [label for label in labels if parts[label][1:] and known.issuperset(parts[label])]:
        notes.append(
            Note(
                f"{lists[0]!r} is read as one label. If it is several, write them best first, "
                "with > between them, or = for a tie.",
                "list-read-as-label",
                severity="warning",
                columns=[column],
            )
        )
    return notes
