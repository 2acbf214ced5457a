import sqlite3
from contextlib import closing

import numpy as np
import polars as pl
import pytest

import rankwise

GENRES = ["Action", "Live Action", "Actions", "Drama", "Sci-Fi", "War", "Noir"]


def films(seed=0, n=600):
    """The top has the tag Action and the word refund."""
    rng = np.random.default_rng(seed)
    tags = [rng.choice(GENRES, rng.integers(1, 4), replace=False).tolist() for _ in range(n)]
    often = 1 / np.arange(1, 801)
    drawn = rng.choice(800, (n, 12), p=often / often.sum())
    has_word = rng.random(n) < 0.35
    texts = [
        " ".join(f"w{k}" for k in row) + (", REFUND!" if has else " refunds.")
        for row, has in zip(drawn, has_word, strict=True)
    ]
    is_planted = has_word & np.array(["Action" in one for one in tags])
    table = pl.DataFrame(
        {
            "genre": [one if k % 50 else None for k, one in enumerate(tags)],
            "review": texts,
            "size": rng.normal(size=n),
            "score": is_planted * 10 + rng.normal(size=n),
        }
    )
    return table, is_planted & (np.arange(n) % 50 > 0)


def delimited(table):
    return table.with_columns(pl.col("genre").list.join(", "))


def written(table, path):
    writers = {
        ".csv": delimited(table).write_csv,
        ".parquet": table.write_parquet,
        ".jsonl": table.write_ndjson,
    }
    writers[path.suffix](path)
    return path


FORMS = {
    "lists": lambda table, _: table,
    "pandas": lambda table, _: table.to_pandas(),
    "delimited": lambda table, _: delimited(table),
    "only-text": lambda table, _: table.drop("size"),
    "csv": lambda table, folder: written(table, folder / "t.csv"),
    "parquet": lambda table, folder: written(table, folder / "t.parquet"),
    "json": lambda table, folder: written(table, folder / "t.jsonl"),
    "streamed-lists": lambda table, _: table.lazy(),
    "streamed-text": lambda table, _: delimited(table).lazy(),
}
PLANTED = "genre contains Action and review contains refund"


@pytest.mark.parametrize("form", FORMS)
def test_a_planted_tag_and_word_are_found_and_survive_saving(form, tmp_path):
    table, is_planted = films()
    data = FORMS[form](table, tmp_path)
    found = rankwise.explain(data, score="score", top=int(is_planted.sum()), conditions="words")
    assert found.summary["rule"][0] == PLANTED
    assert PLANTED in str(found.why(int(is_planted.argmax())))
    assert "genre contains Action" in str(found.why(int(table["score"].arg_min())))
    rankwise.save(found, tmp_path / "saved.rankwise")
    loaded = rankwise.load(tmp_path / "saved.rankwise")
    assert loaded.to_sql(dialect="sqlite") == found.to_sql(dialect="sqlite")
    marks = loaded.apply(data)
    assert list(marks[marks.columns[0]]) == is_planted.tolist()
    assert "contains refund" in loaded.to_html()


def test_the_sql_selects_the_planted_rows():
    table, is_planted = films()
    table = delimited(table)
    found = rankwise.explain(table, score="score", top=int(is_planted.sum()), conditions="all")
    with closing(sqlite3.connect(":memory:")) as database:
        table.to_pandas().to_sql("t", database, index_label="place")
        rows = database.execute(f"SELECT place FROM t WHERE {found.to_sql(dialect='sqlite')}")
        assert [place for (place,) in rows] == np.flatnonzero(is_planted).tolist()


def test_a_record_with_no_tags_and_no_text_meets_no_rule():
    found = rankwise.explain(films()[0], score="score", top=54, conditions="words")
    assert not found.why({"genre": [], "review": None, "size": 1}).met


def test_by_default_tags_are_no_category_and_the_notes_recommend_words():
    found = rankwise.explain(delimited(films()[0]), score="score", top=60)
    assert "genre" not in found.histograms["column"]
    notes = {note.code: note for note in found.notes}
    assert 'conditions="words"' in notes["words-skipped"]
    assert 'conditions="words"' in notes["better-conditions"]


def test_combinations_of_tags_are_categories_if_the_user_says_so():
    found = rankwise.explain(delimited(films()[0]), score="score", categorical="genre")
    assert "genre" in found.histograms["column"]


def test_a_table_of_nothing_but_text_asks_for_words():
    with pytest.raises(rankwise.InputError, match='conditions="words"'):
        rankwise.explain(films()[0].drop("size"), score="score")


@pytest.mark.slow
def test_random_rankings_of_text_seldom_give_a_rule():
    n_found = 0
    for seed in range(200):
        scores = np.random.default_rng([seed, 1]).random(600)
        table = films(seed)[0].drop("score")
        n_found += len(rankwise.explain(table, score=scores, conditions="words").summary) > 0
    assert n_found <= 10
