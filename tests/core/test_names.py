"""Options name columns, files and labels in the same way in every call."""

import numpy as np
import polars as pl
import pytest

import rankwise

RNG = np.random.default_rng(0)
LEVEL = RNG.integers(0, 4, 200)
FEATURES = pl.DataFrame({"a": LEVEL, "b": LEVEL + RNG.integers(0, 2, 200), "c": LEVEL % 2})
Y = pl.DataFrame({"tea": 1 + (LEVEL > 1), "ale": 2 - (LEVEL > 1)})
RANKED = {"id": np.arange(200), "may": RNG.random(200), "june": LEVEL + RNG.random(200)}


def explain(X, **options):
    return rankwise.explain(X, score=RANKED["june"], top=50, **options).rules.rows()


def compare(X, **options):
    table = X.with_columns(**RANKED)
    return rankwise.compare(table, table, id="id", score=("may", "june"), **options).to_dict()


def segments(X, **options):
    return rankwise.segments(X, Y, **options).to_dict()


def read_rankings(X, **options):
    return rankwise.read_rankings(X.hstack(Y), labels="tea,ale", **options).X.schema


def leaderboard(X, **options):
    by_label = X.head(4).with_columns(label=pl.Series([*"pqrs"]), d=pl.Series([4, 1, 3, 2]))
    by_label = by_label.with_columns(e=pl.Series([1, 2, 4, 3]))
    return rankwise.leaderboard(by_label, labels_in="label", best="high", **options).to_dict()


def scorecard(X, **options):
    return rankwise.ScorecardClassifier(**options).fit(X, LEVEL % 3 == 0).predict_proba(X).tolist()


@pytest.mark.parametrize(
    ("call", "option"),
    [
        *((call, "exclude") for call in (explain, compare, segments, read_rankings, leaderboard)),
        *((call, "columns") for call in (explain, compare, segments)),
        *((call, "categorical") for call in (explain, compare, segments, read_rankings, scorecard)),
    ],
)
def test_text_with_a_comma_is_two_names_unless_a_column_is_called_that(call, option):
    assert call(FEATURES, **{option: "a, b"}) == call(FEATURES, **{option: ["a", "b"]})
    odd = FEATURES.with_columns(pl.Series("a,b", 3 - LEVEL))
    assert call(odd, **{option: "a,b"}) == call(odd, **{option: ["a,b"]})


def test_segments_search_only_the_columns_that_are_chosen():
    assert segments(FEATURES, columns="a,c", exclude="c")["searched"]["columns"] == ["a"]


def test_labels_without_names_are_numbered_alike():
    X, positions = FEATURES.to_numpy(), Y.to_numpy()
    ranker = rankwise.PairwiseRanker()
    found = [
        ranker.fit(X, positions).label_names_,
        rankwise.evaluate(ranker, X, positions, repeats=1, folds=2, n_jobs=1).labels,
        sorted(rankwise.leaderboard(positions).labels),
        rankwise.segments(X, positions).labels,
        rankwise.consensus(positions).to_dict()["labels"],
        rankwise.PlackettLuce.fit(positions).to_dict()["labels"],
        rankwise.Mallows.fit(positions).to_dict()["labels"],
    ]
    assert found == [["L1", "L2"]] * len(found)


def test_whatever_takes_a_file_takes_a_scan(tmp_path):
    table = FEATURES.hstack(Y).with_columns(**RANKED)
    table.write_csv(tmp_path / "rows.csv", separator="|")
    scan = rankwise.scan_table(tmp_path / "rows.csv", separator="|")
    ex, found = rankwise.explain(table, score="june"), rankwise.segments(FEATURES, Y)
    for call in (
        lambda data: rankwise.read_table(data).frame,
        lambda data: rankwise.explain(data, score="june").rules,
        lambda data: rankwise.compare(data, data, id="id", score=("may", "june")).moves,
        lambda data: rankwise.segments(data, Y, columns="a,b").summary,
        lambda data: rankwise.read_rankings(data, labels="tea,ale").Y,
        lambda data: rankwise.leaderboard(data, labels="tea,ale").table,
        ex.apply,
        found.apply,
    ):
        assert call(scan).equals(call(table))
    assert ex.notes_on(scan) == found.notes_on(scan) == []
