import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

from rankwise import InputError, ScorecardClassifier, explain
from rankwise.explanation.inputs.target import Target
from rankwise.explanation.models.training import make_folds


def table(n=200, seed=0):
    rng = np.random.default_rng(seed)
    x, kind = rng.normal(size=n), rng.choice(["a", "b", "c"], n)
    amount = 2 * x + 2 * (kind == "b") + rng.normal(size=n)
    gappy = pl.Series(np.where(rng.random(n) < 0.2, np.nan, rng.normal(size=n))).fill_nan(None)
    y = np.where(amount > 1, "yes", "no")
    return pl.DataFrame({"x": x, "kind": kind, "gappy": gappy, "amount": amount, "y": y})


def explained(data, features=("x", "kind", "gappy"), *, target="y", codes=(), **options):
    """Its two ends hold every row, so they show each score."""
    roles = {"target": target, "columns": features, "categorical": codes}
    return explain(data, **roles, top=1, bottom="rest", max_length=1, **options)


def scores_of(ex):
    return ex.ends.sort(ex.ends.columns[0])["score"].to_numpy()


def scores(*given, **options):
    return scores_of(explained(*given, **options))


def on_the_model(ex):
    return [note for note in ex.notes if note.code.startswith(("model-", "class-", "folds-"))]


MODELS = [None, "boosting", "scorecard", RandomForestClassifier(10), ScorecardClassifier(3)]


@pytest.mark.slow
@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_a_trained_model_ranks_well_whatever_the_order_of_the_rows(model):
    frame = pl.concat([table(), table()[:9], table(20, 1).with_columns(y=pl.lit(None, pl.String))])
    ex = explained(frame, model=model)
    order = np.random.default_rng(0).permutation(len(frame))
    assert_array_equal(scores(frame[order], model=model), scores_of(ex)[order])
    assert roc_auc_score(table()["y"] == "yes", scores_of(ex)[:200]) > 0.85
    assert "out of fold" in " ".join(str(ex).split())
    assert np.isfinite(scores_of(ex)).all()
    assert not hasattr(model, "classes_")
    new = table(seed=2)
    for rows in (new, new.to_pandas().iloc[:, ::-1]):
        assert (ex.model.predict(rows) == (new["y"] == "yes").to_numpy()).mean() > 0.75


def test_the_seed_changes_the_folds():
    assert (scores(table()) != scores(table(), random_state=1)).any()


@pytest.mark.parametrize("model", [None, "boosting", LinearRegression()], ids=repr)
def test_a_numeric_target_trains_a_regressor(model):
    frame = table().with_columns(amount=1e6 * pl.col("amount") + 1e8)
    errors = scores(frame, target="amount", model=model) - frame["amount"].to_numpy()
    assert np.abs(errors).mean() < 1.2e6


def test_neither_a_row_nor_its_copy_nor_its_group_is_seen_in_training():
    rng = np.random.default_rng(0)
    noise = pl.DataFrame({"x": rng.normal(size=300), "y": rng.random(300) < 0.5}).with_row_index()
    copied = pl.concat([noise.with_columns(team=pl.col("index") // 10)] * 3)
    near = copied.with_columns(x=pl.col("x") + rng.normal(0, 1e-9, 900))

    def auc(frame, **options):
        return explained(frame, ["x"], model=KNeighborsClassifier(1), **options).auc

    assert auc(near) > 0.9
    assert max(auc(copied), auc(near, group="team")) < 0.6


def test_common_rows_are_learned_from_and_tie():
    frame = table(600).with_columns(code=pl.col("kind").replace_strict({"a": 1, "b": 2, "c": 3}))
    ex = explained(frame, ["code"], codes=["code"])
    assert len(set(scores_of(ex))) == 3
    assert set(frame.filter(scores_of(ex) == scores_of(ex).max())["kind"]) == {"b"}
    assert ex.model.decision_function(pl.DataFrame({"code": [1, 2, 3]})).argmax() == 1


def test_codes_in_narrow_floats_are_recognised_out_of_fold():
    code = pl.col("kind").replace_strict({"a": 0.1, "b": 0.2, "c": 0.3}, return_dtype=pl.Float32)
    narrow = explained(table().with_columns(kind=code), codes=["kind"])
    assert_allclose(scores_of(narrow), scores(table()))


@pytest.mark.parametrize("n_groups", [1, 2, 3, 40])
def test_folds_are_stratified_and_keep_groups_whole(n_groups):
    frame, groups = table(), pl.Series(np.arange(200) % n_groups)
    outcome = Target("y", "yes", (frame["y"] == "yes").cast(pl.Float64).to_numpy(), ())
    folds = make_folds(frame[["x"]], outcome, groups, 0)
    if n_groups == 1:
        assert np.ptp(np.bincount(folds.fold, outcome.values[folds.rows])) <= 1
    else:
        assert len(set(zip(groups[folds.rows], folds.fold, strict=True))) == n_groups
        assert folds.count == min(5, n_groups)


def test_infinite_values_and_unusable_columns_do_not_stop_training():
    frame = table().with_columns(table()["x"].clone().scatter(0, np.inf), tags=pl.lit([1]))
    assert scores(frame, ["x", "tags"])[0] > 1


def test_saturated_probabilities_give_way_to_margins():
    frame = table().with_columns(x=pl.col("x") + 30 * (pl.col("y") == "yes"))
    assert len(set(scores(frame, ["x"], model=GaussianNB()))) == len(frame)


def test_a_pipeline_that_picks_columns_gets_the_users_frame():
    text = make_column_selector(dtype_exclude="number")
    columns = make_column_transformer((OneHotEncoder(), text), remainder="passthrough")
    pipeline, frame = make_pipeline(columns, LogisticRegression()), table().to_pandas()
    trained = explained(frame, ["x", "kind"], model=pipeline)
    assert "LogisticRegression score, out of fold" in " ".join(str(trained).split())
    assert not hasattr(pipeline, "classes_")
    applied = explained(frame, model=trained.model, target=None)
    assert_allclose(scores_of(applied), trained.model.predict_proba(frame)[:, 1])
    assert (applied.model, on_the_model(applied)) == (trained.model, [])
    assert "out of fold" not in " ".join(str(applied).split())


def test_a_fitted_model_scores_the_class_asked_for():
    frame = table()
    X = frame[["x", "amount"]]
    two, three = (LogisticRegression().fit(X, frame[name]) for name in ("y", "kind"))
    assert_allclose(scores(frame, model=two, positive="NO"), two.predict_proba(X)[:, 0])
    ex = explained(frame, model=three, target=None, positive="b")
    assert_allclose(scores_of(ex), three.predict_proba(X)[:, 1])
    svm = LinearSVC().fit(X.to_numpy(), frame["y"])
    ex = explained(frame, X.columns, model=svm, target=None, positive="no")
    assert_allclose(scores_of(ex), -svm.decision_function(X.to_numpy()))
    assert "`positive='no'`" in on_the_model(explained(frame, model=two, target=None))[0]
    with pytest.raises(InputError, match=r"'a', 'b', 'c'.*`positive`"):
        explained(frame, model=three, target=None)
    with pytest.raises(InputError, match="lacks 'amount'"):
        explained(frame.drop("amount"), model=two)
    with pytest.raises(InputError, match="2 unnamed columns, but there are 3"):
        explained(frame, model=svm)
    with pytest.raises(InputError, match="cannot score the columns 'x', 'kind'"):
        explained(frame, ["x", "kind"], model=svm)


def test_a_model_that_did_not_converge_gives_a_note_and_no_warning():
    assert "converged" in on_the_model(explained(table(), model=LogisticRegression(max_iter=1)))[0]


@pytest.mark.parametrize(
    ("frame", "options", "message"),
    [
        (table(), {"model": "svm", "target": None}, "`target`"),
        (table(), {"model": "forest"}, "'svm', 'boosting', 'scorecard'"),
        (table(), {"model": LinearSVC}, r"instance, such as LinearSVC\(\)"),
        (table(), {"model": 3}, "cannot predict"),
        (table(), {"model": "scorecard", "target": "amount"}, "needs two outcomes"),
        (table(), {"group": "y"}, "at least two groups"),
        (table(), {"features": []}, "No column"),
        (table(8), {}, "training needs 10"),
        (table().with_columns(y=pl.col("x") == pl.col("x").max()), {}, "in 1 of 200 rows"),
    ],
)
def test_what_cannot_be_trained_is_refused(frame, options, message):
    with pytest.raises(InputError, match=message):
        explained(frame, **options)


def test_a_fitted_model_that_is_judged_gets_a_warning():
    rng = np.random.default_rng(0)
    table = pl.DataFrame({"x": rng.random(200), "left": rng.integers(0, 2, 200)})
    model = DecisionTreeClassifier().fit(table.select("x"), table["left"])
    ex = explain(table, model=model, target="left")
    assert ex.auc == 1
    assert all("The AUC may be too high" in view for view in (str(ex), ex.to_html()))
    assert "AUC" not in str(explain(table.drop("left"), model=model))
