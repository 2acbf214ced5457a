import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC

import rankwise

rng = np.random.default_rng(0)
PLAN = rng.choice(["a", "b", ""], 200)
X = pd.DataFrame({"my plan": pd.Series(PLAN).replace("", np.nan), "my age": rng.normal(size=200)})
Y = (X["my age"] + 2 * (PLAN == "") + rng.normal(size=200) > 1).astype(int)


def assert_ranked_by(scores, data, model, **options):
    ends = rankwise.explain(data, model=model, top=0.5, **options).ends
    assert ends["score"].to_numpy() == pytest.approx(scores[ends["id"].to_numpy()])


def pipeline(*imputer):
    text = make_pipeline(*imputer, OneHotEncoder(handle_unknown="ignore"))
    columns = make_column_transformer((text, ["my plan"]), (StandardScaler(), ["my age"]))
    return make_pipeline(columns, LogisticRegression())


@pytest.mark.parametrize("library", [pd, pl])
@pytest.mark.parametrize("imputer", [[], [SimpleImputer(strategy="most_frequent")]])
def test_a_pipeline_scores_a_file_with_gaps_as_it_scores_its_frame(tmp_path, library, imputer):
    X.to_csv(path := tmp_path / "x.csv", index=False)
    frame = library.read_csv(path)
    if library is pl and imputer:
        imputer = [SimpleImputer(strategy="most_frequent", missing_values=None)]
    model = pipeline(*imputer).fit(frame, Y)
    for data in (frame, path, pl.read_csv(path)):
        assert_ranked_by(model.predict_proba(frame)[:, 1], data, model)


class LikeLightGBM:
    """It names columns as LightGBM does, and reads them by position."""

    classes_ = np.array([0, 1])

    def __init__(self, names):
        self.feature_names_in_ = np.array([name.replace(" ", "_") for name in names])
        self.n_features_in_ = len(names)

    def predict_proba(self, X):
        chance = 1 / (1 + np.exp(-np.asarray(X, float) @ [1, 0.1]))
        return np.column_stack([1 - chance, chance])


@pytest.mark.parametrize("names", [["my age", "my  other"], ["Column_0", "Column_1"]])
def test_a_model_that_rewrote_its_column_names_gets_its_columns(tmp_path, names):
    frame = pd.DataFrame({"my age": X["my age"], "my  other": X["my age"].to_numpy()[::-1]})
    frame.to_csv(path := tmp_path / "x.csv", index=False)
    model = LikeLightGBM(names)
    for data in (frame, path):
        assert_ranked_by(model.predict_proba(frame)[:, 1], data, model)


def test_a_frozen_model_is_used_as_it_was_fitted():
    model = pipeline().fit(X, Y)
    assert_ranked_by(model.predict_proba(X)[:, 1], X, FrozenEstimator(model))
    bare = LogisticRegression().fit(X[["my age"]], Y)
    assert_ranked_by(bare.predict_proba(X[["my age"]])[:, 1], X, FrozenEstimator(bare))
    calibrated = CalibratedClassifierCV(FrozenEstimator(model))
    assert rankwise.explain(X.assign(y=Y), target="y", model=calibrated).auc > 0.8


@pytest.mark.parametrize("n_classes", [3, 4])
@pytest.mark.parametrize(
    "wrap", [lambda m: m, make_pipeline, lambda m: GridSearchCV(m, {"C": [1]}, cv=2)]
)
def test_one_against_one_scores_rank_by_the_class_that_is_asked_for(n_classes, wrap):
    ages = X[["my age"]]
    classes = pd.qcut(ages["my age"], n_classes, labels=False)
    model = wrap(SVC(decision_function_shape="ovo")).fit(ages, classes)
    scores = SVC().fit(ages, classes).decision_function(ages)
    for place in range(n_classes):
        assert_ranked_by(scores[:, place], ages, FrozenEstimator(model), positive=place)
