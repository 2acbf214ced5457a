"""A row's result depends neither on the other rows of its batch, nor on the form it came in."""

import io
import json

import numpy as np
import pandas as pd
import polars as pl
import pytest

import rankwise
from rankwise import InputError, RankwiseWarning
from rankwise.cli import run
from rankwise.core.notes import collect_warnings

NAMES = ["shop", "price", "day", "load"]
NEW = [
    ["a", "1.900", "01/02/2024", "12 kg"],
    ["b", "200,5", "25/02/2024", "3,5 kg"],
    ["Total", "2.100,5", "02/11/2024", "15,5 kg"],
    ["a", "2.5", "02/25/2024", "7"],
    ["NA", "n/a", "-", "1.000 kg"],
    ["b", "2,500", "2024-12-01", "?"],
]
PRICES = [1900, 200.5, 2100.5, 2.5, None, 2.5]


def as_csv(rows, names=NAMES):
    return "".join(";".join(map(str, row)) + "\n" for row in [names, *rows])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Training rows with decimal commas and the day first, and what the commands make of them."""
    folder, rng = tmp_path_factory.mktemp("readings"), np.random.default_rng(0)
    rows = []
    for i in range(300):
        price, day, month = rng.uniform(1, 3000), rng.integers(1, 29), rng.integers(1, 13)
        text = f"{price:,.1f}".translate(str.maketrans(".,", ",."))
        order = ("p>q" if price > 1000 else "q>p") + ">r" if month < 7 else "r>p>q"
        score = int(price + 250 * (12 - month))
        rows.append(["ab"[i % 2], text, f"{day:02}/{month:02}/2024", f"{i % 40} kg", order, score])
    path = folder / "train.csv"
    path.write_text(as_csv(rows, [*NAMES, "order", "score"]))
    fit = ["--ranking", "order", "--exclude", "score", "--method", "pairwise"]
    assert run(["fit", str(path), *fit, "--out", str(folder / "ranker")]) == 0
    rankwise.save(rankwise.explain(path, score="score", exclude="order", top=60), folder / "rules")
    data = rankwise.read_rankings(path, ranking="order", exclude="score")
    rankwise.save(rankwise.ScorecardClassifier(4).fit(data.X, data.Y["p"] == 1), folder / "card")
    return folder


def forms(rows):
    yield pl.DataFrame(rows, NAMES, orient="row")
    yield pd.DataFrame(rows, columns=NAMES)
    yield np.array(rows, dtype=object)


def batches():
    rng = np.random.default_rng(1)
    yield from ([i] for i in range(len(NEW)))
    yield [0, 1, 2]  # The last row holds the sums of the others.
    yield from (rng.permutation(len(NEW))[:size].tolist() for size in (2, 3, 4, 6))


@pytest.mark.parametrize(
    ("name", "method"), [("ranker", "predict_pairwise"), ("card", "predict_points")]
)
def test_a_model_reads_each_row_as_in_training_in_any_batch_and_form(folder, name, method):
    predict = getattr(rankwise.load(folder / name), method)
    days = ["2024-02-01", "2024-02-25", "2024-11-02", "2024-02-25", None, "2024-12-01"]
    typed = pl.DataFrame(NEW, NAMES, orient="row").with_columns(
        price=pl.Series(PRICES, dtype=pl.Float64),
        day=pl.Series(days).str.to_date(),
        load=pl.Series([12, 3.5, 15.5, 7, 1000, None], dtype=pl.Float64),
    )
    with collect_warnings():
        expected = predict(typed)
        for rows in batches():
            for X in forms([NEW[i] for i in rows]):
                np.testing.assert_allclose(predict(X), expected[rows], atol=1e-9)


def test_rules_read_each_row_as_in_training_in_any_batch_and_form(folder, tmp_path):
    ex, path = rankwise.load(folder / "rules"), tmp_path / "new.csv"
    alone = [ex.apply(next(forms([row]))).row(0) for row in NEW]
    assert alone[0] == ex.apply(pl.DataFrame({"price": [1900], "day": ["2024-02-01"]})).row(0)
    assert len(set(alone)) > 1
    for rows in batches():
        path.write_text(as_csv([NEW[i] for i in rows]))
        for data in [path, *list(forms([NEW[i] for i in rows]))[:2]]:
            assert ex.apply(data).to_numpy().tolist() == [list(alone[i]) for i in rows]
    for row, marks in zip(NEW, alone, strict=True):
        assert len(ex.why(dict(zip(NAMES, row, strict=True))).met) == sum(marks)


@pytest.fixture
def ask(folder, tmp_path, capsys):
    def ask(command, text, *flags):
        (tmp_path / "new.csv").write_text(text)
        saved = folder / {"predict": "ranker", "apply": "rules"}[command]
        capsys.readouterr()
        assert run([command, str(saved), str(tmp_path / "new.csv"), *flags]) == 0
        return pl.read_csv(io.StringIO(capsys.readouterr().out), infer_schema=False).rows()

    return ask


@pytest.mark.parametrize("command", ["predict", "apply"])
def test_a_command_gives_each_row_the_same_line_in_any_batch(ask, command):
    alone = [ask(command, as_csv([row]))[0] for row in NEW]
    for rows in list(batches())[len(NEW) :]:
        assert ask(command, as_csv([NEW[i] for i in rows])) == [alone[i] for i in rows]


@pytest.mark.parametrize("command", ["predict", "apply"])
def test_flags_replace_the_saved_reading(ask, command):
    flags = ["--decimal", ".", "--date-order", "mdy"]
    [given] = ask(command, as_csv([["a", "2,900", "01/11/2024", "5"]]), *flags)
    [plain] = ask(command, as_csv([["a", "2900", "2024-01-11", "5"]]))
    [saved] = ask(command, as_csv([["a", "2,900", "01/11/2024", "5"]]))
    assert given[4:] == plain[4:] != saved[4:]


def test_a_row_of_units_is_skipped_since_the_model_cannot_read_it(ask):
    units = ["", "(EUR)", "(date)", "(kg)"]
    assert ask("predict", as_csv([units, *NEW[:2], *NEW[3:]])) == ask(
        "predict", as_csv(NEW[:2] + NEW[3:])
    )


def test_stored_numbers_keep_their_value_beside_text_with_commas(folder, ask):
    rows = [["a", 1.234, "2024-02-01", 5], ["a", "1.234", "2024-02-01", 5]]
    ranker = rankwise.load(folder / "ranker")
    expected = ranker.encoder_.transform(
        pd.DataFrame(rows, columns=NAMES).assign(price=[1.234, 1234])
    )
    for X in (pd.DataFrame(rows, columns=NAMES), rows):
        np.testing.assert_array_equal(ranker.encoder_.transform(X), expected)
    lines = [json.dumps(dict(zip(NAMES, row, strict=True))) + "\n" for row in rows]
    alone = [ask("predict", line)[0][4:] for line in lines]
    assert [row[4:] for row in ask("predict", "".join(lines))] == alone
    assert alone[0] != alone[1]


def test_another_spelling_gets_a_warning_and_another_unit_an_error(folder):
    ranker = rankwise.load(folder / "ranker")
    with pytest.warns(RankwiseWarning, match='`decimal="."`'):
        ranker.predict([NEW[0], ["a", "2.5", "2024-02-01", "5"]])
    with pytest.raises(InputError, match="one unit, 'kg', but has '5 lb'"):
        ranker.predict([["a", "2", "2024-02-01", "5 lb"]])


@pytest.mark.parametrize(
    ("cells", "option"),
    [({"x": ["1,900", "2,5"]}, "decimal"), ({"day": ["01/02/2024", "25/02/2024"]}, "date_order")],
)
def test_with_no_reading_an_ambiguous_cell_is_refused_whatever_stands_beside_it(cells, option):
    X = pl.DataFrame(
        {"x": [1.0, 2.0], "day": pl.Series(["2024-01-01", "2024-06-01"]).str.to_date()}
    )
    ranker = rankwise.PairwiseRanker().fit(X, [[1, 2], [2, 1]])
    with pytest.raises(InputError, match=f"`{option}="):
        ranker.predict(X.with_columns(pl.DataFrame(cells)))


def test_a_category_matches_however_its_accent_is_stored():
    composed, apart = "caf\u00e9", "cafe\u0301"
    for fitted, asked in [(composed, apart), (apart, composed)]:
        X, new = pl.DataFrame({"c": [fitted, "tea"] * 30}), pl.DataFrame({"c": [asked, "tea"]})
        ranker = rankwise.PairwiseRanker().fit(X, [[1, 2], [2, 1]] * 30)
        np.testing.assert_array_equal(ranker.encoder_.transform(new), np.eye(2))
        card = rankwise.ScorecardClassifier().fit(X, [1, 0] * 30)
        assert card.predict(new).tolist() == [1, 0]


def test_durations_are_seconds_in_new_rows_that_do_not_show_it(tmp_path):
    (tmp_path / "laps.csv").write_text("car,lap\na,1:27.452\nb,1:31.100\n")
    ranker = rankwise.PairwiseRanker().fit(
        rankwise.read_table(tmp_path / "laps.csv").frame, [[1, 2], [2, 1]]
    )
    assert ranker.encoder_.transform([["a", "1:30"], ["a", "59.5"]])[:, -1].tolist() == [90, 59.5]


@pytest.mark.parametrize("trained", [["a", "b"], [" a", " b"]])
def test_outer_spaces_match_alike_in_a_frame_and_in_a_file(trained, tmp_path):
    ex = rankwise.explain(pl.DataFrame({"c": np.repeat(trained, 50), "s": range(100)}), score="s")
    rankwise.save(ex, tmp_path / "e.rankwise")
    new = pl.DataFrame({"c": ["a", " a", "b ", "b"]})
    new.write_csv(tmp_path / "new.csv")
    marks = ex.apply(new)
    assert marks.equals(rankwise.load(tmp_path / "e.rankwise").apply(tmp_path / "new.csv"))
    assert marks.row(0) == marks.row(1) != marks.row(2) == marks.row(3)


def test_categories_that_only_spaces_tell_apart_stay_apart():
    table = pl.DataFrame({"c": np.repeat(["a", " a"], 50), "s": range(100)})
    marks = rankwise.explain(table, score="s").apply(table)
    assert marks.row(0) != marks.row(99)


@pytest.mark.parametrize("part", [lambda X: X[1:], lambda X: X.to_numpy()[1:]])
def test_a_model_without_readings_warns_of_a_point_that_may_mark_thousands(part):
    X = pl.DataFrame({"x": [900.5, 1200.0, 2500.0, 1700.0]})
    model = rankwise.LogLinearRanker().fit(part(X), [[1, 2], [2, 1], [1, 2]])
    with collect_warnings() as notes:
        model.predict(pl.DataFrame({"x": ["1.900"]}))
    assert "point-may-mark-thousands" in [note.code for note in notes]


def test_a_scorecard_warns_of_the_categories_that_it_leaves_out():
    codes = np.arange(280) % 70
    with collect_warnings() as notes:
        rankwise.ScorecardClassifier(1, categorical=["x0"]).fit(codes[:, None], codes < 5)
    assert [note.code for note in notes] == ["categories-left-out"]
