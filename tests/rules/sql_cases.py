"""A table of awkward values, conditions of every kind on it, and a check for any database."""

from datetime import date, datetime
from decimal import Decimal

import numpy as np
import polars as pl

from rankwise.rules.conditions import (
    Equals,
    Interval,
    Missing,
    OneOf,
    Pair,
    PartInterval,
    PartOneOf,
    meets_all,
)
from rankwise.rules.sql import where_clause
from rankwise.rules.stored_columns import StoredColumn, StoredColumns

N = 120
ODD_NAME = 'it\'s "a" `b` [c] and ${d}'
WORDS = ["gold", "Gold", "gold ", "göld", "O'B", "a\\", "a\\'b", "a\\\nb", "50%", "金", "--"]
WORDS += ["${name}", "\\${spark.app.name}"]
_rng = np.random.default_rng(0)


def _drawn(values, dtype=None):
    return pl.Series([*values, None], dtype=dtype).gather(_rng.permutation(N) % (len(values) + 1))


TIMES = [datetime(2024, 1 + k % 12, 1 + k, k) for k in range(20)]
TIMES += [datetime(2024, 3, 10, 2, 30)]  # New York's clocks skip this hour.
TIMES += [datetime(2024, 1, 1, 0, 0, 0, 250_000), datetime(2024, 1, 1, 0, 0, 0, 250_100)]
STORED_TABLE = pl.DataFrame(
    {
        "place": range(N),
        ODD_NAME: _drawn(WORDS),
        "flag": _drawn([True, False]),
        "a": _drawn([-7, 0, 1, 3, 7, 2_000_000_000]),
        "b": _drawn([0, 2, 3, 2_000_000_000]),
        "x": _drawn([0.1, 0.3, 0.1 + 0.2, 1e-7, 9.1, float("nan")]),
        "narrow": _drawn([0.1, 0.7, 0.9, 2.0], pl.Float32),
        "price": _drawn([Decimal("0.10"), Decimal("0.70"), Decimal("19.99")]),
        "day": _drawn([date(2024, 2, 20 + k) for k in range(10)]),
        "time": _drawn(TIMES),
        "money": _drawn(["$1,200.5", " $3 ", "NA", ""]),
        "answer": _drawn(["TRUE", "false", "?"]),
        "code": _drawn(["NA", "na", "x" * 40]),
        "fee": _drawn(["12.5", "-3", "10-15", "waived", ""]),
        "seen": _drawn(["31/01/2024 9:05 PM", "2 Feb 69", "never"]),
    }
)
STORED = StoredColumns(
    x=StoredColumn("x", has_nan=True),
    narrow=StoredColumn("narrow", is_float32=True),
    money=StoredColumn("money", "number", True, (("$", ""), (",", "")), (("NA", None), ("", None))),
    answer=StoredColumn("answer", "boolean", spellings=(("?", None),)),
    code=StoredColumn("code", "text", spellings=(("NA", None),)),
    fee=StoredColumn("fee", "number", only_numbers=True),
    seen=StoredColumn("seen", "time", layouts=("DD/MM/YYYY h:mm p_", "D bbb YY")),
)
AS_COUNTED = STORED_TABLE.with_columns(
    pl.col("money").replace_strict({"$1,200.5": 1200.5, " $3 ": 3.0}, default=None),
    pl.col("answer").replace_strict({"TRUE": True, "false": False}, default=None),
    pl.col("code").replace("NA", None),
    pl.col("fee").cast(pl.Float64, strict=False),
    pl.col("seen").replace_strict(
        {"31/01/2024 9:05 PM": datetime(2024, 1, 31, 21, 5), "2 Feb 69": datetime(2069, 2, 2)},
        default=None,
    ),
)
CONDITIONS = [
    *(Equals(ODD_NAME, word) for word in WORDS),
    *(Equals(name, value) for name in ("flag", "answer") for value in (True, False)),
    *(Missing(name) for name in (ODD_NAME, "x", "money", "code", "day", "fee", "seen")),
    *(OneOf(ODD_NAME, some, no) for some in [("gold",), ("O'B", "a\\")] for no in (False, True)),
    *(Interval(name, low, None) for name in ("x", "narrow", "price") for low in (0.1, 0.7)),
    Interval("x", 0.1 + 0.2, None),
    Interval("x", 1e-7, 0.3),
    Interval("x", None, None),
    Interval("a", -7, 3),
    Interval("narrow", None, 0.9),
    Interval("money", 3, 1200.5),
    Interval("fee", None, 12.5),
    Interval("seen", datetime(2024, 1, 31, 21, 6), None),
    PartInterval("seen", 21, 22),
    Equals("narrow", 0.7),
    Equals("price", 19.99),
    Equals("code", "x" * 40),
    OneOf("narrow", (0.1, 0.7), True),
    OneOf("code", ("na",), True),
    OneOf("a", (0, -7), True),
    Equals("day", date(2024, 2, 29)),
    Equals("time", TIMES[3]),
    Equals("time", TIMES[-2]),
    Interval("day", date(2024, 2, 22), date(2024, 2, 25)),
    Interval("time", TIMES[0], TIMES[5]),
    Interval("time", TIMES[-1], None),
    *(PartOneOf(name, ("Sun", "Mon"), False, "weekday") for name in ("day", "time")),
    PartOneOf("time", ("Jan", "Dec"), True, "month"),
    PartOneOf("time", (0, 2, 13), False, "hour"),
    PartInterval("time", 9, 17),
    Pair("a", 0.4, 3.4, "/", "b"),
    Pair("a", 9, None, "*", "b"),
    Pair("x", 0, None, "-", "price"),
]
RULES = [
    *([[condition]] for condition in CONDITIONS),
    [CONDITIONS[:1], [Equals("flag", True), Interval("a", 0, 7)]],
    [],
]


def check_every_rule(dialect, select):
    """`select` runs a query on STORED_TABLE, as t, and returns its rows."""
    for rules in RULES:
        clause = where_clause(rules, STORED, dialect)
        meets = np.any([np.zeros(N, bool), *(meets_all(r, AS_COUNTED) for r in rules)], axis=0)
        assert 0 < meets.sum() < N or not rules
        found = select(f"SELECT place FROM t WHERE place > 0 AND {clause} ORDER BY place")
        assert [row[0] for row in found] == [k for k in np.flatnonzero(meets) if k], clause
