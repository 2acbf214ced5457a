"""`evaluate(costs=)`: the mean score at each budget."""

import json

import numpy as np
import polars as pl
import pytest
from scipy.optimize import linprog

import rankwise
from rankwise import InputError, PairwiseRanker, RankwiseWarning, ScoreRanker, cli
from rankwise.evaluation.folds import make_folds
from rankwise.evaluation.frontier import best_mix

RANDOM = np.random.default_rng(0)
X = RANDOM.random((120, 2))
S = pl.DataFrame({"small": 100 * (X[:, 0] < 0.6) + X[:, 1], "large": 90 + RANDOM.random(120)})
COSTS = {"large": 20, "small": 1}
TREES = ScoreRanker(n_estimators=15, n_jobs=1)


def evaluate(rankers=TREES, S=S, **options):
    defaults = {"repeats": 2, "folds": 3, "n_jobs": 1, "best": "high", "costs": COSTS}
    return rankwise.evaluate(rankers, X, S, **defaults | options)


def test_the_figures_are_those_of_a_loop_over_the_folds():
    costs, scores = [], []
    for fold in make_folds(len(S), 2, 3, None, 0):
        ranker = ScoreRanker(n_estimators=15).fit(X[fold.train], S[fold.train])
        names = ranker.choose(X[fold.test], costs=COSTS, budget=6)
        for row, name in zip(fold.test, names, strict=True):
            costs.append(COSTS[name])
            scores.append(S[name][int(row)])
    (found,) = evaluate(budget=6).frontier.to_dicts()
    assert found["mean_cost"] == pytest.approx(np.mean(costs))
    assert found["mean_score"] == pytest.approx(np.mean(scores))
    assert found["baseline"] == pytest.approx(np.interp(np.mean(costs), [1, 20], S.mean().row(0)))
    assert found["baseline"] < found["low"] < found["mean_score"] < found["high"]


def test_low_scores_mirror_high_ones():
    high = evaluate(budget=[6, 3]).frontier
    low = evaluate(ScoreRanker("low", n_estimators=15), S * -1, best="low", budget=[3, 6]).frontier
    mirrored = -low["mean_score", "high", "low", "baseline"].to_numpy()
    assert mirrored == pytest.approx(high["mean_score", "low", "high", "baseline"].to_numpy())


def test_the_best_mix_solves_its_linear_programme():
    for _ in range(30):
        prices, losses = RANDOM.integers(1, 6, 5).astype(float), RANDOM.normal(size=5)
        cost = RANDOM.choice([*prices, prices.mean()])
        expected = linprog(losses, [prices], [cost], [np.ones(5)], [1]).fun
        assert best_mix(prices, losses, cost) == pytest.approx(expected)


def test_the_frontier_is_in_every_view_and_in_a_saved_file(tmp_path):
    with pytest.warns(RankwiseWarning, match="leaves out 'pairs'"):
        result = evaluate({"<trees>": TREES, "pairs": PairwiseRanker()}, missing=[0.2, 0])
    assert result.frontier["budget"].to_list() == pytest.approx(np.linspace(1, 20, 11))
    assert json.loads(json.dumps(result.to_dict()))["frontier"] == result.frontier.to_dicts()
    assert "What each budget buys with <trees>" in str(result)
    assert "What each budget buys" in result.to_html()
    alone = evaluate(budget=[1, 8, 20])
    assert "random mix of labels at 2 of 3 budgets" in alone.to_html()
    assert "<trees>" not in result.to_html()
    rankwise.save(result, tmp_path / "saved")
    loaded = rankwise.load(tmp_path / "saved")
    assert (loaded.to_dict(), loaded.to_html()) == (result.to_dict(), result.to_html())


def test_missing_scores_are_estimated_with_a_warning():
    scores = S.to_numpy().copy()
    scores[:5, 0] = scores[0, 1] = np.nan
    with pytest.warns(RankwiseWarning, match="estimates for 4 missing scores"):
        frontier = evaluate(S=scores, costs=[1, 20], budget=np.inf).frontier
    assert np.isfinite(frontier.drop("ranker").to_numpy()).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rankers": PairwiseRanker()}, "Add a ScoreRanker"),
        (
            {"rankers": PairwiseRanker(), "S": rankwise.from_scores(S), "best": None},
            "scores with `best`",
        ),
        ({"costs": None, "budget": 3}, "cost in `costs`"),
        ({"costs": {"small": 1}}, "'large'"),
        ({"budget": [6, 0.5]}, "`budget=0.5`"),
        ({"budget": []}, "`budget="),
    ],
)
def test_a_frontier_that_cannot_be_made_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        evaluate(**options)


def test_the_command_writes_the_frontier(tmp_path):
    S.with_columns(x=X[:, 0]).write_csv(path := tmp_path / "scores.csv")
    flags = "--scores small,large --best high --costs small=1,large=20 --budget 3,6 --folds 2"
    out = tmp_path / "frontier.csv"
    cli.run(["evaluate", str(path), *flags.split(), "--repeats=1", "--n-jobs=1", f"--out={out}"])
    assert pl.read_csv(out)["budget"].to_list() == [3, 6]


def test_text_and_tags_reach_the_rankers_and_the_diagnosis():
    kinds = np.where(X[:, 0] < 0.6, "greet", "prove")
    prompts = [f"Please {kind} the case number {i} for me today" for i, kind in enumerate(kinds)]
    frame = pl.DataFrame({"prompt": prompts, "tags": [["a", f"t{i % 3}"] for i in range(120)]})
    options = {"repeats": 1, "folds": 3, "n_jobs": 1, "best": "high", "costs": COSTS, "budget": 9}
    result = rankwise.evaluate(TREES, frame, S, **options)
    assert result.frontier["low"][0] > result.frontier["baseline"][0]
    diagnosis = result.diagnose(frame)
    assert any("prove" in rule for rule in diagnosis.firsts["rule"])
    assert "case number" not in result.to_html(diagnosis=diagnosis)


@pytest.mark.parametrize(
    "option", [{"budget": 10**400}, {"budget": [5, -(10**400)]}, {"costs": [1, 10**400]}]
)
def test_a_number_too_large_for_a_float_is_refused(option):
    with pytest.raises(InputError, match=f"`{next(iter(option))}` has a number too large"):
        evaluate(**option)
