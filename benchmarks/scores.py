"""ScoreRanker against extra trees on regret, on solver run times and on reaction yields."""

import os
import sys
import warnings
from argparse import ArgumentParser
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.impute import SimpleImputer

import rankwise
from benchmarks.harness import table

SCENARIOS = ("asp-potassco", "maxsat12-pms", "qbf-2011", "sat11-hand", "sat11-rand")
SETS = (*SCENARIOS, "mip-2016", "amination")


class PlainTrees(BaseEstimator):
    """scikit-learn's extra trees, split on regret and log regret, predicting mean regret."""

    def fit(self, X, costs):
        lost = costs - np.nanmin(costs, axis=1, keepdims=True)
        lost = np.where(np.isnan(lost), np.nanmean(lost, axis=0), lost)
        targets = np.hstack([part / part.std() for part in (lost, np.log1p(lost))])
        self.imputer_ = SimpleImputer(strategy="median").fit(X)
        self.trees_ = ExtraTreesRegressor(200, max_features=0.3, n_jobs=-1, random_state=0)
        self.trees_.fit(self.imputer_.transform(X), targets)
        return self

    def predict(self, X):
        lost = np.hsplit(self.trees_.predict(self.imputer_.transform(X)), 2)[0]
        return rankwise.from_scores(-lost)


def held_out(ranker, X, costs, folds, groups=None) -> np.ndarray:
    """The positions predicted for each row. With no ranker, those by the mean training cost."""
    positions = np.empty(costs.shape)
    for fold in np.unique(folds):
        test, train = np.flatnonzero(folds == fold), np.flatnonzero(folds != fold)
        if ranker is None:
            positions[test] = rankwise.from_scores(-np.nanmean(costs[train], axis=0))
        else:
            given = {} if groups is None else {"groups": groups[train]}
            positions[test] = ranker.fit(X[train], costs[train], **given).predict(X[test])
    return positions


def solvers(folder: Path, names: list[str], with_peer: bool) -> str:
    """The gap left in each scenario, on the file's own ten folds, joined into five."""
    rankers = {"`ScoreRanker`": rankwise.ScoreRanker("low")}
    rankers |= {"Extra trees on regret": PlainTrees()} if with_peer else {}
    gaps = {method: {} for method in rankers}
    for name in names:
        data = pl.read_csv(folder / f"{name}.csv", infer_schema_length=None)
        costs = data.select("^par10_.*$").to_numpy().astype(float)
        X = data.drop("instance", "fold", "^par10_.*$").cast(pl.Float64).to_numpy()
        folds = data["fold"].to_numpy() % 5
        gap = rankwise.regret(costs, held_out(None, X, costs, folds), best="low")
        for method, ranker in rankers.items():
            left = rankwise.regret(costs, held_out(ranker, X, costs, folds), best="low")
            gaps[method][name] = left / gap
    if set(SCENARIOS) <= set(names):
        for row in gaps.values():
            row["Mean of the first five"] = np.mean([row[name] for name in SCENARIOS])
    shown = gaps["`ScoreRanker`"]
    rows = [[name, *(f"{row[name]:.3f}" for row in gaps.values())] for name in shown]
    return table(["Scenario", *gaps], rows)


def amination(folder: Path, with_peer: bool) -> str:
    """Regret and hit rate in five folds: of whole aryl halides, and of whole additives."""
    long = "reaction,conditions,yield"
    data = rankwise.read_rankings(
        folder / "amination_yields.csv", long=long, scores=True, best="high"
    )
    costs, rows = -data.S.to_numpy(), []
    for column in ("aryl_halide", "additive"):
        groups = data.X[column].rank("dense").to_numpy()
        methods = {
            "Single best label": (None, data.X, None),
            "`ScoreRanker`": (rankwise.ScoreRanker("low"), data.X, groups),
        }
        if with_peer:
            methods["Extra trees on regret"] = PlainTrees(), data.X.to_dummies().to_numpy(), None
        for method, (ranker, X, given) in methods.items():
            predicted = held_out(ranker, X, costs, groups % 5, given)
            regret = rankwise.regret(costs, predicted, best="low")
            hit_rate = rankwise.hit_rate(costs, predicted)
            rows.append([f"`{column}`", method, f"{regret:.2f}", f"{hit_rate:.0%}"])
    return table(["Held out", "Method", "Regret", "Hit rate"], rows)


def main() -> None:
    parser = ArgumentParser("python -m benchmarks.scores", description=__doc__)
    parser.add_argument("sets", nargs="*", metavar="SET", help="only these")
    parser.add_argument("--no-peer", action="store_true", help="leave out the extra trees")
    options = parser.parse_args()
    if unknown := set(options.sets) - set(SETS):
        parser.error(f"no set is named {unknown.pop()}. Choose from {', '.join(SETS)}.")
    if not (root := os.environ.get("RANKWISE_DATA")):
        sys.exit("Set RANKWISE_DATA to the folder of public data sets.")
    warnings.simplefilter("ignore", rankwise.RankwiseWarning)  # About unusual held-out rows.
    folder, names = Path(root, "scores"), list(options.sets or SETS)
    if scenarios := [name for name in names if name != "amination"]:
        print(solvers(folder, scenarios, not options.no_peer), end="\n\n")
    if "amination" in names:
        print(amination(folder, not options.no_peer))


if __name__ == "__main__":
    main()
