"""Every result has the same surface: notes, plain data, a page and a saved file."""

import json

import numpy as np
import polars as pl
import pytest

import rankwise
from rankwise import cli
from tests.report.pages import MARKUP

RNG = np.random.default_rng(0)
X = pl.DataFrame({"age": RNG.integers(20, 80, 200), "plan": RNG.choice(["gold", "basic"], 200)})
Y = pl.DataFrame(
    rankwise.from_scores(np.c_[X["age"], np.full(200, 50), RNG.normal(50, 9, 200)]),
    ["tea", MARKUP, "ale"],
)
SHOPS = X.with_columns(shop=np.arange(200), may=RNG.random(200), june=X["age"] + RNG.random(200))


def evaluated(Y=Y, **options):
    ranker = rankwise.PairwiseRanker()
    return rankwise.evaluate(ranker, X, Y, repeats=1, folds=2, n_jobs=1, **options)


SAVABLE = {
    "explanation": lambda: rankwise.explain(SHOPS, score="june"),
    "comparison": lambda: rankwise.compare(SHOPS, SHOPS, id="shop", score=("may", "june")),
    "segments": lambda: rankwise.segments(X, Y),
    "leaderboard": lambda: rankwise.leaderboard(Y, labels=Y.columns),
    "evaluation": evaluated,
    "evaluation of scores": lambda: evaluated(Y * 1.5, best="low"),
    "consensus": lambda: rankwise.consensus(Y),
    "mallows": lambda: rankwise.Mallows.fit(Y),
    "certain mallows": lambda: rankwise.Mallows([2, 1], -np.inf),
    "plackett-luce": lambda: rankwise.PlackettLuce.fit([[1, 2, 3]], prior="auto"),
}
RESULTS = SAVABLE | {"diagnosis": lambda: evaluated().diagnose(X)}


def reloaded(result, folder, **options):
    rankwise.save(result, folder / "saved", **options)
    return rankwise.load(folder / "saved")


@pytest.mark.parametrize("name", RESULTS)
def test_a_result_gives_its_notes_as_records_and_writes_a_page(name, tmp_path):
    result = RESULTS[name]()
    data = json.loads(json.dumps(result.to_dict(), allow_nan=False))
    assert data["notes"] == [record.pop("text") for record in data["note_records"]]
    assert data["note_records"] == [
        {"code": note.code, "severity": note.severity, "columns": list(note.columns)}
        for note in result.notes
    ]
    page = result.to_html(tmp_path / "page.html")
    assert page == (tmp_path / "page.html").read_text("utf-8")
    assert "<h1>" in page
    assert MARKUP not in page


@pytest.mark.parametrize("name", SAVABLE)
def test_a_saved_result_gives_the_same_data_and_page(name, tmp_path):
    result = SAVABLE[name]()
    loaded = reloaded(result, tmp_path, rows=True)
    assert loaded.to_dict() == result.to_dict()
    assert loaded.to_html() == result.to_html()
    assert str(loaded) == str(result)


def test_a_saved_evaluation_holds_rows_only_when_it_is_asked(tmp_path):
    result = evaluated()
    bare = reloaded(result, tmp_path)
    assert (bare.to_dict(), bare.to_html()) == (result.to_dict(), result.to_html())
    for use in (lambda: bare.truth, lambda: bare.out_of_fold, lambda: bare.diagnose(X)):
        with pytest.raises(rankwise.InputError, match="rows=True"):
            use()
    whole = reloaded(result, tmp_path, rows=True)
    assert whole.out_of_fold.equals(result.out_of_fold)
    assert whole.diagnose(X).to_dict() == result.diagnose(X).to_dict()


def test_an_evaluation_keeps_and_shows_the_warnings_that_it_issued():
    scores = pl.DataFrame(RNG.random((200, 3)))
    with pytest.warns(rankwise.RankwiseWarning) as issued:
        result = evaluated(scores)
    assert list(result.notes) == [warning.message.note for warning in issued]
    assert '<section id="notes">' in result.to_html()


@pytest.mark.parametrize("name", ["consensus", "mallows"])
def test_the_labels_of_a_frame_keep_their_names(name):
    assert RESULTS[name]().to_dict()["labels"] == Y.columns


@pytest.mark.parametrize(("cell", "step"), [(0.4321, 0.1), (-4321, 1), (4321, -1)])
def test_an_evaluation_leaves_without_the_cell_that_its_warning_quotes(cell, step, tmp_path):
    with pytest.warns(rankwise.RankwiseWarning, match=str(cell)):
        result = evaluated(cell + step * np.arange(600).reshape(200, 3))
    for shared in (result, result.diagnose(X), reloaded(result, tmp_path)):
        assert str(cell) not in " ".join([*shared.to_dict()["notes"], shared.to_html()])


def test_a_batch_of_consensus_rankings_is_saved_but_has_no_page(tmp_path):
    batch = rankwise.consensus([[[1, 2, 3]], [[3, 1, 2]]])
    data = reloaded(batch, tmp_path).to_dict()
    assert (data["ranking"], data["optimal"]) == ([[1, 2, 3], [3, 1, 2]], [True, True])
    with pytest.raises(rankwise.InputError, match="one consensus"):
        batch.to_html()


@pytest.mark.parametrize("name", ["explanation", "segments"])
def test_rules_mark_a_pandas_frame_under_its_own_index(name):
    result, frame = RESULTS[name](), SHOPS.to_pandas().set_axis(range(400, 0, -2))
    marks = result.apply(frame)
    assert type(marks) is type(frame)
    assert marks.index.equals(frame.index)
    assert marks.shape[1]
    assert pl.from_pandas(marks).equals(result.apply(SHOPS))


@pytest.mark.parametrize(
    ("command", "kind"),
    [
        ("consensus", rankwise.Consensus),
        ("evaluate --method pairwise --repeats 1 --folds 2 --n-jobs 1", rankwise.Evaluation),
        ("segments --columns age", rankwise.Segments),
        ("leaderboard", rankwise.Leaderboard),
    ],
)
def test_a_command_writes_its_result_in_every_form(command, kind, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X.hstack(Y.rename({MARKUP: "rum"})).write_csv("rows.csv")
    flags = "rows.csv --labels tea,rum,ale --report page.html --save saved --out data.json"
    assert cli.run([*command.split(), *flags.split()]) == 0
    assert "note_records" in json.loads((tmp_path / "data.json").read_text())
    assert "rum" in (tmp_path / "page.html").read_text("utf-8")
    assert type(rankwise.load("saved")) is kind
