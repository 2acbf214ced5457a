"""The field's files, as they are published."""

import re

import numpy as np
import pytest

import rankwise


@pytest.mark.parametrize(
    ("name", "options", "clean", "n_rows"),
    [
        ("iris_dense.xarff", {}, "iris", 150),
        ("iris_letters.txt", {}, "iris", 150),
        ("iris_dense.xls", {"labels": "column_5,column_6,column_7"}, "iris", 150),
        ("cold_kebi_head.txt", {}, "cold", 50),
    ],
)
def test_a_file_gives_the_same_rows_as_its_clean_copy(data, name, options, clean, n_rows):
    found = rankwise.read_rankings(data / "formats" / name, **options)
    rows = np.loadtxt(data / "label_ranking" / f"{clean}.csv", delimiter=",", skiprows=1)
    np.testing.assert_array_equal(np.hstack([found.X, found.Y]), rows[:n_rows])
    assert found.Y.width == {"iris": 3, "cold": 4}[clean]


def test_the_workbook_does_not_say_whether_it_holds_positions_or_orders(data):
    with pytest.raises(rankwise.InputError, match='labels="column_5,column_6,column_7"'):
        rankwise.read_rankings(data / "formats" / "iris_dense.xls")


def test_joined_letters_tie_in_algae(data):
    found = rankwise.read_rankings(data / "formats" / "algae.txt")
    assert (found.labels, found.X.shape) == (list("abcdefg"), (316, 11))
    assert found.Y.row(0) == (3, 3, 3, 3, 1, 2, 3)


@pytest.mark.parametrize("kind", ["soc", "soi", "toc", "toi"])
def test_preflib_gives_its_names_and_its_voters(data, kind):
    [path] = (data / "formats").glob(f"*.{kind}")
    found, text = rankwise.read_rankings(path), path.read_text()
    assert found.labels == re.findall(r"ALTERNATIVE NAME \d+: (.*)", text)
    assert f"VOTERS: {found.weights.sum():.0f}\n" in text
    assert f"UNIQUE ORDERS: {found.Y.n_unique()}\n" in text
    assert np.isnan(found.Y.to_numpy()).any() == kind.endswith("i")
