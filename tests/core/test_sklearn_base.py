"""Each test needs a process in which scikit-learn has not been imported yet."""

import subprocess
import sys
from pathlib import Path

import pytest

import rankwise
from rankwise.core.sklearn_base import _StandIn

FORMAT_2 = Path(__file__).parents[1] / "storage" / "format_2"
START = f"""
import sys, rankwise
model = rankwise.load({str(FORMAT_2 / "auto.rankwise")!r})
assert "sklearn" not in sys.modules
"""


def run(code):
    done = subprocess.run([sys.executable, "-c", START + code], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_loading_and_predicting_a_row_import_no_large_library():
    code = f"""
for name in ("auto", "forest", "scores", "pairwise", "constraint"):
    model = rankwise.load({str(FORMAT_2)!r} + f"/{{name}}.rankwise")
    row = dict.fromkeys(model.encoder_.names)
    model.predict(row), model.predict_shortlist(row)
large = "sklearn", "polars", "pandas", "narwhals", "scipy.special", "scipy.sparse", "threadpoolctl"
print(set(large) & set(sys.modules))

from sklearn.base import BaseEstimator
print(isinstance(model, BaseEstimator), hasattr(rankwise.AutoRanker, "set_fit_request"))
"""
    assert run(code) == "set()\nTrue True\n"


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("print(model.set_fit_request.__name__, model)", "set_fit_request AutoRanker(n_jobs=1)\n"),
        ("print(type('Own', (rankwise.Ranker,), {})._get_param_names())", "[]\n"),
    ],
)
def test_what_is_inherited_works_before_scikit_learn_is_imported(code, expected):
    assert run(code) == expected


def test_the_stand_in_has_every_public_name_that_a_ranker_gets_from_scikit_learn():
    from sklearn.base import BaseEstimator

    rankers = [getattr(rankwise, name) for name in rankwise.__all__ if name.endswith("Ranker")]
    requests = {name for ranker in rankers for name in dir(ranker) if name.endswith("_request")}
    public = {name for name in {*dir(BaseEstimator), *requests} if not name.startswith("_")}
    assert public <= set(vars(_StandIn))
