"""Each form against an obvious writer, and against cells that make no sense."""

import contextlib
import csv
import io

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rankwise
from rankwise import InputError

LABELS = ["*", "L2", "L10", "^a$", "é b"]
ROWS = st.lists(st.lists(st.none() | st.integers(1, 5), min_size=5, max_size=5), max_size=6).map(
    lambda rows: [[1, 2, 3, 4, 5], *rows]
)


def orders_of(found):
    return [
        [set(tier) if isinstance(tier, tuple) else {tier} for tier in order]
        for order in rankwise.to_orders(found.Y, found.labels)
    ]


def tiers_of(row, labels=LABELS):
    places = sorted({place for place in row if place})
    return [{x for x, place in zip(labels, row, strict=True) if place == p} for p in places]


@given(ROWS, st.sampled_from(["{}", "{{{}}}"]), st.sampled_from([">", " > "]))
def test_orders_in_text_are_read_back(rows, tie, before):
    mark = "=" if tie == "{}" else ", "
    cells = [before.join(tie.format(mark.join(sorted(t))) for t in tiers_of(row)) for row in rows]
    found = rankwise.read_rankings(pl.DataFrame({"o": cells}))
    assert orders_of(found) == [tiers_of(row) for row in rows]


@given(ROWS)
def test_joined_letters_are_read_back(rows):
    tiers = [tiers_of(row, "abcdé") for row in rows]
    cells = [">".join("".join(sorted(tier)) for tier in order) for order in tiers]
    assert orders_of(rankwise.read_rankings(pl.DataFrame({"o": cells}), joined="tie")) == tiers


@given(st.lists(st.lists(st.sampled_from(LABELS), unique=True), max_size=6))
def test_choices_are_read_back(orders):
    orders = [LABELS, *orders]
    rows = [order + [None] * (5 - len(order)) for order in orders]
    frame = pl.DataFrame(rows, [f"choice {n}" for n in range(1, 6)], orient="row")
    assert orders_of(rankwise.read_rankings(frame)) == [[{x} for x in order] for order in orders]


@given(ROWS, st.randoms(use_true_random=False))
def test_long_tables_are_read_back_from_lines_in_any_order(rows, random):
    rows = rows + rows[:1] * len(rows)  # Most must fill their places, or they could be ratings.
    lines = [
        (r, r / 2, x, p) for r, row in enumerate(rows) for x, p in zip(LABELS, row, strict=True)
    ]
    lines += lines[:3]
    random.shuffle(lines)
    schema = {"r": pl.Int64, "x": pl.Float64, "l": pl.String, "p": pl.Int64}
    found = rankwise.read_rankings(pl.DataFrame(lines, schema, orient="row"), long="r,l,p")
    assert sorted(map(int, found.ids)) == list(range(len(rows)))
    assert orders_of(found) == [tiers_of(rows[int(r)]) for r in found.ids]
    assert list(found.X["x"]) == [int(r) / 2 for r in found.ids]


PIECES = [*"ab>>={}, *0123-", "NA", "1.5", "inf", "nan", "true", "2024-01-02", "9" * 25, "\x1b"]
CELLS = st.sampled_from(["1", "2", "a", "b", "a>b", ""]) | st.lists(
    st.sampled_from(PIECES) | st.text(max_size=1), max_size=5
).map("".join)
HEADERS = ["p,q,r", "first,second,r", "row,label,rank", "A1,O1,O2", "0.5,1,1"]
SETTINGS = st.fixed_dictionaries(
    {},
    optional={
        "zero": st.sampled_from(["first", "unlisted"]),
        "unlisted": st.just("last"),
        "features": st.just(False),
    },
)


@pytest.mark.parametrize(
    "form",
    [
        {},
        {"ranking": "p"},
        {"ranking": "p", "joined": "tie"},
        {"labels": "p,q", "weight": "r"},
        {"choices": "*"},
        {"long": "p,q,r"},
    ],
    ids=str,
)
@settings(max_examples=30)
@given(st.sampled_from(HEADERS), st.lists(st.tuples(CELLS, CELLS, CELLS), max_size=4), SETTINGS)
def test_only_our_own_error_comes_out(tmp_path_factory, form, header, rows, options):
    text = io.StringIO()
    csv.writer(text).writerows([(HEADERS[0] if form else header).split(","), *rows])
    path = tmp_path_factory.getbasetemp() / "fuzzed.csv"
    path.write_bytes(text.getvalue().encode())
    with contextlib.suppress(InputError):
        found = rankwise.read_rankings(path, **form, **options)
        assert found.Y.width > 1
        assert not np.isinf(found.Y.to_numpy()).any()
        assert found.X.width == 0 or found.X.height == found.Y.height
