"""A seeded CSV file of columns as people write them, and a check of the SQL for it."""

import csv
from datetime import datetime, timedelta

import numpy as np
import polars as pl

import rankwise
from rankwise.rules.conditions import (
    Equals,
    Interval,
    Missing,
    OneOf,
    Pair,
    PartInterval,
    PartOneOf,
)
from rankwise.rules.sql import stored_columns, where_clause

N = 300


def write(folder, seed):
    rng = np.random.default_rng(seed)

    def mixed(cells, *odd):
        """Each odd cell stands in three random rows."""
        cells = [str(cell) for cell in cells]
        for k, row in enumerate(rng.choice(N, 3 * len(odd), replace=False)):
            cells[row] = odd[k % len(odd)]
        return cells

    whole, real = rng.integers(-50, 3000, N), rng.normal(0, 100, N).round(9)
    minutes = rng.integers(0, 20_000_000, N).tolist()
    times = [datetime(1975, 1, 1) + timedelta(minutes=one) for one in minutes]
    times = [time.replace(hour=4) if time.hour == 2 else time for time in times]
    columns = {
        "place": range(N),
        "whole": mixed(whole, ""),
        "whole_na": mixed(whole, "NA", ""),
        "huge": mixed(2**60 + whole),
        "real": mixed(real, ""),
        "real_na": mixed(real, "NA", "?", " "),
        "real_nan": mixed(real.round(2), "NaN", ""),
        "ratio": mixed(real.round(2), "inf", "-inf", ""),
        "ratio_na": mixed(real.round(2), "Inf", "-Infinity", "NA", "n/a"),
        "padded": mixed((f" {one:.1f} " for one in real), ""),
        "signed": mixed((f"{one:+07.2f}" for one in real), ""),
        "fee": mixed(real.round(2), "Anna pays 5 more", "10-15", "inf", ""),
        "money": mixed((f"${abs(one) * 50:,.2f}" for one in real), "-", "ask Anna", ""),
        "share": mixed((f"{one:.1f}%" for one in real), ""),
        "comma": mixed((f"{one:.2f}".replace(".", ",") for one in real), "NA"),
        "flag": mixed(rng.choice(["True", "False"], N), ""),
        "flag_na": mixed(rng.choice(["TRUE", "false"], N), "NA", ""),
        "answer": mixed(rng.choice(["Yes", "No"], N), ""),
        "plan": mixed(rng.choice(["gold", "Gold", "O'B", "${plan}"], N), ""),
        "town": mixed(rng.choice(["Ayr", " Ayr", "Bath ", "Ely"], N), "", " "),
        "code": mixed(rng.choice(["007", "012", "120"], N), ""),
        "day": mixed((f"{time:%Y-%m-%d}" for time in times), ""),
        "day_na": mixed((f"{time:%Y-%m-%d}" for time in times), "NA", "ask Anna"),
        "day_first": mixed((f"{time:%d/%m/%Y}" for time in times), ""),
        "month_first": mixed((f"{t.month}/{t.day}/{t.year}" for t in times), "ask Anna", "?"),
        "named": mixed((f"{t:%B} {t.day}, {t.year}" for t in times), ""),
        "short_year": mixed((f"{time:%d-%b-%y}" for time in times), ""),
        "time": mixed(times, ""),
        "time_t": mixed((time.isoformat() for time in times), ""),
        "minutes": mixed((f"{time:%d.%m.%Y %H:%M}" for time in times), "NA"),
        "half_day": mixed((f"{time:%m/%d/%Y %I:%M:%S %p}" for time in times), ""),
        "skipped_hour": mixed(times, "2024-03-10 02:30:00"),  # New York has no such time.
    }
    with (path := folder / "messy.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([columns, *zip(*columns.values(), strict=True)])
    return path


def read(path):
    table = rankwise.read_table(path)
    stored, notes = stored_columns(table.frame.columns, table._originals, table.notes, table.frame)
    assert not notes
    return table.frame, stored


def conditions_on(column):
    """Each bound is a value of the column, so that a lost digit changes the rows."""
    name, values = column.name, column.drop_nulls().drop_nans().unique().sort()
    low, high = values[len(values) // 3], values[2 * len(values) // 3]
    yield from (Missing(name), Equals(name, low))
    if column.dtype == pl.String:
        yield from (OneOf(name, (values[0], high), negated) for negated in (False, True))
    elif column.dtype == pl.Boolean:
        yield Equals(name, True)
    else:
        yield from (Interval(name, None, low), Interval(name, high, None))
    if column.dtype.is_numeric():
        yield Pair(name, 0.01, None, "/", "whole")
    if column.dtype.is_temporal():
        yield PartOneOf(name, ("Sat", "Sun"), True, "weekday")
    if column.dtype == pl.Datetime:
        yield PartInterval(name, 3, 13)


def check(path, dialect, select, left_out=()):
    """`select` runs a query on the file's table, as t, and returns its rows."""
    frame, stored = read(path)
    for column in frame.drop("place", *left_out):
        conditions = list(conditions_on(column))
        clauses = [where_clause([[one]], stored, dialect) for one in conditions]
        tests = ", ".join(f"CASE WHEN {clause} THEN 1 ELSE 0 END" for clause in clauses)
        found = np.array(select(f"SELECT {tests} FROM t ORDER BY CAST(place AS INTEGER)"), bool)
        for condition, clause, rows in zip(conditions, clauses, found.T, strict=True):
            assert (rows == condition.select(frame)).all(), clause
