import json
import subprocess
import sys
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import BaseEstimator

import rankwise
from rankwise.evaluation.diagnosis import MAX_LABELS, worst_cut

RNG = np.random.default_rng(0)
X = pl.DataFrame({"size": RNG.normal(size=400), "site": RNG.choice(list("pqrst"), 400)})
LABELS = ["large", "small", "last"]


class BySize(BaseEstimator):
    """Large rows get large > small > last, and the others small > large > last."""

    def __init__(self, cut=0):
        self.cut = cut

    def fit(self, X, Y):
        return self

    def predict(self, X):
        return np.where(np.asarray(X)[:, :1].astype(float) >= self.cut, [1, 2, 3], [2, 1, 3])


RIGHT = BySize().predict(X)
AT_P = (X["site"] == "p").to_numpy()


def evaluate(Y, X=X, rankers=None):
    named = pl.DataFrame(Y, LABELS, orient="row") if Y.shape[1] == 3 else Y
    return rankwise.evaluate(rankers or BySize(), X, named, repeats=2, folds=2, n_jobs=1)


def reversed_at(rows):
    return np.where(rows[:, None], 4 - RIGHT, RIGHT)


def diagnose(result, X=X, **options):
    return result.diagnose(X, partial(rankwise.explain, n_jobs=1), **options)


def test_a_planted_failure_and_what_puts_each_label_first_are_found():
    result = evaluate(reversed_at(AT_P))
    diagnosis = diagnose(result)
    figures = diagnosis.failures["rule", "coverage", "coverage_rest", "precision", "tau"]
    assert figures.rows() == [("site = p", 1, 0, 1, -1)]
    assert dict(diagnosis.firsts["label", "rule"].rows()) == {
        "large": "size >= 0",
        "small": "size < 0",
    }
    found = json.loads(json.dumps(diagnosis.to_dict(), allow_nan=False))
    assert found["others"] == [["last", 0]]
    for first in found["firsts"]:
        rows = RIGHT[:, LABELS.index(first["label"])] == 1
        assert (first["size"], first["right"]) == (rows.sum(), pytest.approx(1 - AT_P[rows].mean()))
    page = result.to_html(diagnosis=diagnosis)
    assert "with any pair out of order" in page
    assert 'Never predicted first: <span class="name">last</span>.' in page


@pytest.mark.parametrize("seed", range(5))
def test_errors_that_strike_at_random_get_no_rule(seed):
    result = evaluate(reversed_at(np.random.default_rng(seed).random(400) < 0.2))
    diagnosis = diagnose(result)
    assert diagnosis.failures.is_empty()
    assert "Nothing stands out from chance" in result.to_html(diagnosis=diagnosis)


@pytest.mark.parametrize(
    ("Y", "ranker", "words"),
    [
        (RIGHT, BySize(), "No row is predicted worse than another"),
        (RIGHT, BySize(), "No pair of labels is ever swapped"),
        (RIGHT, BySize(), "It does not say how sure it is"),
        (reversed_at(np.arange(400) < 2), BySize(), "too few rows to tell a rule from chance"),
        (RIGHT, BySize(X["size"].sort()[2]), "too few other rows"),
        (RIGHT, BySize(-np.inf), "That is every row"),
        (RIGHT, BySize(-np.inf), "is no better than one fixed order for all rows"),
    ],
)
def test_the_report_says_plainly_when_there_is_nothing_to_show(Y, ranker, words):
    result = evaluate(Y, rankers=ranker)
    assert words in result.to_html(diagnosis=diagnose(result))


@pytest.mark.parametrize(
    ("counts", "cut"),
    [([2, 0, 98], -1), ([2, 15, 83], 0), ([15, 45, 40], -1), ([0, 90, 10], 0), ([0, 0, 9], None)],
)
def test_the_worst_rows_are_about_a_fifth_and_equals_stay_together(counts, cut):
    assert worst_cut(np.repeat([-1.0, 0, 1], counts)) == cut


def test_rows_that_order_no_pair_are_neither_failures_nor_successes():
    unknown = np.arange(400) % 4 == 0
    found = diagnose(evaluate(np.where(unknown[:, None], np.nan, reversed_at(AT_P)))).to_dict()
    failures = found["failures"]
    assert (failures["size"], failures["n_rows"]) == ((AT_P & ~unknown).sum(), 300)
    assert [first["right"] for first in found["firsts"]] == [None, None]


def test_the_columns_of_an_array_are_numbered_and_the_report_says_so():
    array = np.column_stack([X["size"], AT_P])
    result = evaluate(reversed_at(AT_P), array)
    diagnosis = diagnose(result, array)
    assert diagnosis.failures["rule"].to_list() == ["x1 = 1"]
    assert "x0 is the first" in result.to_html(diagnosis=diagnosis)


def test_other_columns_about_the_same_rows_can_describe_them():
    codes = pd.Categorical(np.where(AT_P, 7, 100 + np.arange(400) % 40))
    diagnosis = diagnose(evaluate(reversed_at(AT_P)), pd.DataFrame({"code": codes}))
    assert diagnosis.failures["rule"].to_list() == ["code = 7"]


def test_of_many_labels_only_those_most_often_first_are_searched():
    class Echo(BySize):
        def predict(self, X):
            return rankwise.from_scores(X)

    scores = np.random.default_rng(0).random((200, 15))
    result = evaluate(rankwise.from_scores(scores), scores, Echo())
    diagnosis = diagnose(result, scores[:, :2])
    found = diagnosis.to_dict()
    sizes = [first["size"] for first in found["firsts"]] + [size for _, size in found["others"]]
    assert len(found["firsts"]) == MAX_LABELS
    assert sizes == sorted(np.bincount(scores.argmax(axis=1)), reverse=True)
    assert "Less often first" in result.to_html(diagnosis=diagnosis)


def test_a_search_that_is_refused_still_leaves_a_report():
    result = evaluate(reversed_at(AT_P))
    diagnosis = result.diagnose(X, partial(rankwise.explain, exclude=X.columns))
    assert diagnosis.firsts.is_empty()
    assert "could not run. No column is left" in result.to_html(diagnosis=diagnosis)


def test_the_report_is_about_the_best_ranker_unless_another_is_named(tmp_path):
    result = evaluate(RIGHT, rankers={"off": BySize(1), "exact": BySize()})
    assert result.best == diagnose(result).ranker == "exact"
    page = result.to_html(tmp_path / "report.html")
    assert page == (tmp_path / "report.html").read_text("utf-8")
    assert "exact</span>” puts 100% of label pairs" in page
    assert "” in 4 folds, and ahead in 0" in page
    other = result.to_html(diagnosis=diagnose(result, ranker="off"))
    assert "off</span>” puts" in other
    assert "” in 0 folds, and ahead in 4" in other


def test_bad_input_names_the_cause():
    result = evaluate(RIGHT)
    for call, message in [
        (lambda: diagnose(result, X[:5]), "X has 5 rows, but 400"),
        (lambda: diagnose(result, ranker="best"), "Choose from 'BySize'"),
        (lambda: result.diagnose(X, "size"), "rankwise.explain"),
        (lambda: result.to_html(diagnosis={}), "from this evaluation"),
        (lambda: evaluate(4 - RIGHT).to_html(diagnosis=diagnose(result)), "from this evaluation"),
    ]:
        with pytest.raises(rankwise.InputError, match=message):
            call()


def test_explain_is_the_default_and_may_still_be_given():
    result = evaluate(reversed_at(AT_P))
    by_default = result.diagnose(X)
    assert by_default.failures["rule"].to_list() == ["site = p"]
    assert result.diagnose(X, rankwise.explain).to_dict() == by_default.to_dict()
    assert result.diagnose(X, explain=rankwise.explain).to_dict() == by_default.to_dict()


def test_importing_evaluate_does_not_load_explain():
    code = "import sys; from rankwise import evaluate; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "rankwise.evaluation.result" in loaded
    assert "rankwise.explanation.explain" not in loaded


def test_the_worst_rows_are_listed_even_if_no_rule_describes_them():
    wrong = np.flatnonzero(np.random.default_rng(1).random(400) < 0.02)
    result = evaluate(reversed_at(np.isin(np.arange(400), wrong)))
    diagnosis = diagnose(result)
    assert diagnosis.failures.is_empty()
    listed = [row["row"] for row in diagnosis.to_dict()["failures"]["worst_rows"]]
    assert listed == wrong[:10].tolist()
    assert all(f'<th scope="row">{row}</th>' in diagnosis.to_html() for row in listed)
    assert ", ".join(map(str, listed[:5])) in str(diagnosis)


def test_a_diagnosis_prints_its_rules():
    assert "site = p" in str(diagnose(evaluate(reversed_at(AT_P)))).splitlines()[1]
