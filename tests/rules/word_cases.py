"""Awkward tags and words, the rows that have each by a plain oracle, and a check for a database."""

import json
import re
import unicodedata

import numpy as np
import polars as pl

from rankwise.rules.conditions import Contains
from rankwise.rules.sql import where_clause
from rankwise.rules.stored_columns import StoredColumn, StoredColumns

N = 150
TAGS = ["Action", "Live Action", "Actions", "action", "50%", "500", "a_b", "axb", "O'B", 'say "hi"']
TAGS += ["a\\", "a\\b", "[x]", "göld", "gold", "金", "${name}", "{y}", "*"]
WORDS = ["cat", "Cat", "CAT", "cats", "bobcat", "café", "CAFÉ", "cafe\u0301", "cafe", "caféine"]
WORDS += ["ΟΔΟΣ", "οδος", "Москва", "42", "420", "हिंदी"]
MARKS = [" ", ", ", ". ", "-", "\n", "_", "'", " (", "\u2014", "%", "\\", "\u00a0", "\U0001f600"]
_rng = np.random.default_rng(0)


def _some(values):
    return [[values[k] for k in _rng.permutation(len(values))[: row % 5]] for row in range(N)]


def _joined(lists, marks):
    """Every seventh cell is missing."""
    cells = [
        "".join(marks[_rng.integers(len(marks))] * bool(k) + part for k, part in enumerate(parts))
        for parts in lists
    ]
    return [cell if row % 7 else None for row, cell in enumerate(cells)]


LISTS = [parts if row % 7 else None for row, parts in enumerate(_some(TAGS))]
TABLE = pl.DataFrame(
    {
        "place": range(N),
        "commas": _joined([one or [] for one in LISTS], [",", ", ", "  ,   "]),
        "semicolons": _joined([one or [] for one in LISTS], [";", "; "]),
        "bars": _joined([one or [] for one in LISTS], ["|", " | "]),
        "printed": [None if one is None else repr(one) for one in LISTS],
        "value": [None if one is None else json.dumps(one, ensure_ascii=False) for one in LISTS],
        "prose": _joined(_some(WORDS), MARKS),
    }
)
WITH_LISTS = TABLE.with_columns(value=pl.Series(LISTS))
STORED = StoredColumns(bars=StoredColumn("bars", "text", trim=True, spellings=(("NA", None),)))


def _words(cell):
    text = unicodedata.normalize("NFC", cell or "").casefold()
    return "".join(c if unicodedata.category(c)[0] in "LMN" else " " for c in text).split()


def _with_tag(tag):
    return [row for row, tags in enumerate(LISTS) if tag in (tags or [])]


_SPLITS = {"commas": ",", "semicolons": ";", "bars": "|", "value": "list"}
CASES = {Contains(n, tag, split): _with_tag(tag) for n, split in _SPLITS.items() for tag in TAGS}
CASES |= {
    Contains("printed", tag, "brackets"): _with_tag(tag)
    for tag in TAGS
    if re.fullmatch(r"[\w %]+", tag)
}
CASES |= {
    Contains("prose", word, "words"): [
        row for row, cell in enumerate(TABLE["prose"]) if word in _words(cell)
    ]
    for word in sorted({*_words(" ".join(WORDS))})
}


def check_every_word(dialect, select):
    """`select` runs a query on t, which is WITH_LISTS, or TABLE if the database has no lists."""
    for condition, rows in CASES.items():
        clause = where_clause([[condition]], STORED, dialect)
        found = [row[0] for row in select(f"SELECT place FROM t WHERE {clause} ORDER BY place")]
        assert rows
        if dialect == "standard" and condition.split == "words":
            assert "/* inexact" in clause
            assert set() < set(found) <= set(rows) or "\u03c3" in condition.contains, clause
        else:
            assert "/* inexact" not in clause
            assert found == rows, clause
