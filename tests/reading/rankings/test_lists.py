"""Columns of real lists, which are orders."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pytest

import rankwise

ORDERS = [["b, c", "a>", "d"], None, ["d", None, "a>"]]
POSITIONS = [[2, 1, 3], [np.nan] * 3, [2, np.nan, 1]]


def as_parquet(orders, folder):
    pl.DataFrame({"order": orders}).write_parquet(folder / "orders.parquet")
    return folder / "orders.parquet"


def as_json_lines(orders, folder):
    (folder / "orders.jsonl").write_text("".join(json.dumps({"order": x}) + "\n" for x in orders))
    return folder / "orders.jsonl"


def as_pandas(orders, _):
    return pd.DataFrame({"order": orders})


@pytest.mark.parametrize(
    "source",
    [
        as_parquet,
        as_json_lines,
        as_pandas,
        lambda orders, _: as_pandas([x and tuple(x) for x in orders], _),
        lambda orders, _: as_pandas([x and np.array(x) for x in orders], _),
        lambda orders, folder: pd.read_parquet(as_parquet(orders, folder)),
        lambda orders, _: pl.DataFrame({"order": orders}, {"order": pl.Array(pl.String, 3)}),
        lambda orders, _: pl.DataFrame({"order": orders}).cast(pl.List(pl.Categorical)),
    ],
)
def test_a_list_is_an_order_and_a_null_takes_no_place(source, tmp_path):
    found = rankwise.read_rankings(source(ORDERS, tmp_path), ranking="order")
    assert found.labels == ["a>", "b, c", "d"]
    np.testing.assert_array_equal(found.Y, POSITIONS)
    assert "lists-kept-as-text" not in {note.code for note in found.notes}


@pytest.mark.parametrize("source", [as_parquet, as_json_lines, as_pandas])
def test_a_list_inside_a_list_is_a_tie(source, tmp_path):
    orders = [[["c", "a"], ["b"]], [["b"], ["c"], ["a"]]]
    assert rankwise.read_rankings(source(orders, tmp_path)).Y.rows() == [(1, 3, 1), (3, 1, 2)]


@pytest.mark.parametrize("source", [as_json_lines, as_pandas])
def test_a_tie_may_stand_beside_plain_labels(source, tmp_path):
    orders = [["b", ["c", "a"]], [["a", "b"], "c"]]
    found = rankwise.read_rankings(source(orders, tmp_path), ranking="order")
    assert found.Y.rows() == [(2, 1, 2), (1, 1, 3)]


@pytest.mark.parametrize(
    ("orders", "message"),
    [
        ([[0.3, 0.7]], "must hold labels"),
        ([[{"name": "a"}, {"name": "b"}]], "must hold labels"),
        ([["a", "b"], ["b", "a", "b"]], "Row 2 of 'order' repeats the label 'b'"),
        ([[], []], "two or more labels"),
    ],
)
def test_lists_that_are_no_orders_are_refused(orders, message):
    with pytest.raises(rankwise.InputError, match=message):
        rankwise.read_rankings(pl.DataFrame({"order": orders}), ranking="order")
