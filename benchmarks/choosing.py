"""Whether ScoreRanker keeps to a budget on new prompts, and whether its chances hold on solvers."""

import os
import sys
import warnings
from argparse import ArgumentParser
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.model_selection import KFold

import rankwise
from benchmarks.harness import table
from benchmarks.scores import SCENARIOS

BUDGETS, COSTS = (2, 4, 6, 10, 15), np.array([1, 20])


def budgets(root: Path) -> str:
    """The cost and the score in five folds, and the score of a random mix at that cost."""
    data = pl.read_csv(root / "text" / "mmlu_routing.csv.gz")
    X, S = data.select("prompt"), data.select("mixtral", "gpt4")
    large = np.zeros((len(BUDGETS), len(data)), bool)
    for train, test in KFold(5, shuffle=True, random_state=0).split(X):
        ranker = rankwise.ScoreRanker(n_estimators=50).fit(X[train], S[train])
        large[:, test] = [ranker.choose(X[test], costs=COSTS, budget=b) == "gpt4" for b in BUDGETS]
    shares, (small_scores, large_scores) = large.mean(axis=1), S.to_numpy().T
    scores = np.where(large, large_scores, small_scores).mean(axis=1)
    mixes = shares * large_scores.mean() + (1 - shares) * small_scores.mean()
    rows = zip(BUDGETS, COSTS[0] + np.ptp(COSTS) * shares, scores, mixes, strict=True)
    cells = [[f"{value:.3f}" for value in row] for row in rows]
    return table(["Budget", "Mean cost", "Mean score", "Random mix"], cells)


def chances(root: Path) -> str:
    """The largest error of a mean chance in five folds, over the labels or their pairs."""
    rows = []
    for name in SCENARIOS:
        data = pl.read_csv(root / "scores" / f"{name}.csv", infer_schema_length=None)
        S = data.select("^par10_.*$").to_numpy().astype(float)
        X = data.drop("instance", "fold", "^par10_.*$").cast(pl.Float64).to_numpy()
        best = S.min(axis=1, keepdims=True) == S
        errors = {
            "predict_within": best.astype(float),
            "predict_best": best / best.sum(axis=1, keepdims=True),
            "predict_pairwise": (1 + np.sign(S[:, None] - S[:, :, None])) / 2,
        }
        for fold in range(5):
            test = data["fold"].to_numpy() % 5 == fold
            ranker = rankwise.ScoreRanker("low").fit(X[~test], S[~test])
            for method, error in errors.items():
                error[test] -= getattr(ranker, method)(X[test])
        rows.append([name, *(f"{np.abs(one.mean(axis=0)).max():.3f}" for one in errors.values())])
    return table(["Scenario", *(f"`{method}`" for method in errors)], rows)


def main() -> None:
    parts = {"budgets": budgets, "chances": chances}
    parser = ArgumentParser("python -m benchmarks.choosing", description=__doc__)
    parser.add_argument("part", choices=parts)
    part = parts[parser.parse_args().part]
    if not (root := os.environ.get("RANKWISE_DATA")):
        sys.exit("Set RANKWISE_DATA to the folder of public data sets.")
    warnings.simplefilter("ignore", rankwise.RankwiseWarning)  # About unusual held-out rows.
    print(part(Path(root)))


if __name__ == "__main__":
    main()
