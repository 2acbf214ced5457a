import numpy as np
import pytest
from sklearn.base import BaseEstimator

import rankwise
from tests.report.figures.checks import assert_fits, axes, words

ODD = r"_odd $\no_such$ ranker with a name that is much too long"
X = np.random.default_rng(0).random((90, 3))
SCORES = X + np.random.default_rng(1).normal(0, 0.2, X.shape)
QUICK = {"repeats": 1, "folds": 3, "n_jobs": 1}


class Blind(BaseEstimator):
    """Gives every row one order, and cannot say how sure it is."""

    def fit(self, X, Y):
        return self

    def predict(self, X):
        return np.tile([1, 2, 3], (len(X), 1))


@pytest.fixture(scope="module")
def by_tau():
    rankers = {"blind": Blind(), ODD: rankwise.PairwiseRanker()}
    return rankwise.evaluate(rankers, X, rankwise.from_scores(SCORES), missing=[0.4, 0], **QUICK)


@pytest.fixture(scope="module")
def by_regret():
    return rankwise.evaluate(
        rankwise.ScoreRanker(), X, SCORES, best="high", costs=[1, 2, 4], **QUICK
    )


def points(line):
    return list(map(tuple, line.get_xydata()))


def test_the_default_shows_tau_best_first_and_crosses_the_worse(by_tau):
    _, *lines = by_tau.plot(ax=axes(height=3.3)).lines
    rows = by_tau.summary.filter(missing=0).sort("mean", descending=True)["mean", "std"].rows()
    for (mean, std), span, dot in zip(rows, lines[::2], lines[1::2], strict=True):
        assert [*dot.get_xdata(), *span.get_xdata()] == [mean, mean - std, mean + std]
    assert [dot.get_marker() for dot in lines[1::2]] == ["o", "x"]


def test_with_scores_it_shows_regret_against_the_single_best_label(by_regret):
    baseline, span, dot = by_regret.plot(ax=axes(height=3.3)).lines
    [row] = by_regret.summary.to_dicts()
    assert baseline.get_xdata()[0] == row["baseline_regret"]
    assert dot.get_xdata()[0] == pytest.approx(row["regret"])
    gains = row["baseline_regret"] - np.array(span.get_xdata())
    assert gains == pytest.approx([row["gain_high"], row["gain_low"]])


def test_missing_has_a_line_for_each_ranker_that_differs_in_grey(by_tau):
    ax = by_tau.plot("missing", axes(height=3.3))
    for line, name in zip(ax.lines, ["blind", ODD], strict=True):
        assert points(line) == sorted(by_tau.summary.filter(ranker=name)["missing", "mean"].rows())
    assert len({line.get_marker() for line in ax.lines}) == 2
    assert ax.get_legend().get_texts()[1].get_text().startswith("_odd $")


def test_rejection_says_that_a_ranker_has_no_curve(by_tau):
    ax = by_tau.plot("rejection", axes(height=3.3))
    [line] = ax.lines
    assert points(line) == sorted(
        by_tau.accuracy_rejection.filter(missing=0)["share", "tau"].rows()
    )
    assert "1 of 2 rankers" in words(ax)


def test_the_frontier_has_its_interval_and_the_random_mix(by_regret):
    ax, rows = by_regret.plot("frontier", axes(height=3.3)), by_regret.frontier
    for line, name in zip(ax.lines, ["mean_score", "baseline"], strict=True):
        assert sorted(points(line)) == sorted(rows["mean_cost", name].rows())
    corners = set(map(tuple, ax.collections[0].get_paths()[0].vertices))
    assert corners == {*rows["mean_cost", "low"].rows(), *rows["mean_cost", "high"].rows()}


def test_a_kind_without_its_data_names_the_option():
    result = rankwise.evaluate(Blind(), X, rankwise.from_scores(SCORES), **QUICK)
    for kind, option in {
        "missing": "missing",
        "rejection": "sureness",
        "frontier": "costs",
    }.items():
        with pytest.raises(rankwise.InputError, match=f"`{option}"):
            result.plot(kind, axes(height=3.3))


@pytest.mark.parametrize("kind", ["scores", "missing", "rejection", "frontier"])
def test_a_loaded_evaluation_fits_a_column(by_tau, by_regret, kind, tmp_path):
    rankwise.save(by_regret if kind == "frontier" else by_tau, tmp_path / "result")
    assert_fits(rankwise.load(tmp_path / "result").plot(kind, axes(height=3.3)))


@pytest.mark.parametrize("kind", ["scores", "missing"])
def test_of_many_rankers_the_best_are_shown(kind):
    rankers = {f"blind {i}": Blind() for i in range(30)}
    rankers["good"] = rankwise.PairwiseRanker()
    options = QUICK | {"folds": 2, "missing": [0, 0.01]}
    result = rankwise.evaluate(rankers, X, rankwise.from_scores(SCORES), **options)
    ax = result.plot(kind, axes(height=3.3))
    assert_fits(ax)
    names = [*ax.get_yticklabels(), *ax.get_legend().get_texts()]
    assert "good" in [name.get_text() for name in names]
    assert "of 31 rankers" in words(ax)
