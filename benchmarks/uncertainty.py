"""How well the rankers know their own uncertainty, and multilabel losses, on one thread.

Sets of up to 3,000 rows get 5-fold cross-validation, and larger ones hold out a third.
"""

import argparse
import os
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl
from scipy.io import arff
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV
from sklearn.metrics import brier_score_loss, hamming_loss, label_ranking_loss
from sklearn.model_selection import KFold
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

import rankwise
from benchmarks.harness import finish, judge
from benchmarks.predict.data import load
from rankwise.core.notes import collect_warnings
from rankwise.rankers.uncertainty.forecast import Forecast
from rankwise.rankers.uncertainty.intervals import Bands, conformal_reach

SMALL = ["authorship", "bodyfat", "glass", "housing", "iris"]
SMALL += ["stock", "vehicle", "vowel", "wine", "wisconsin"]
LARGE = ["calhousing", "cold", "cpu-small", "diau", "dtt", "elevators"]
LARGE += ["fried", "heat", "pendigits", "segment", "spo"]
TIED = ["../ties/ecoli", "../ties/glass", "../ties/iris", "../ties/vowel"]
RANKERS = {"auto": rankwise.AutoRanker, "neighbors": rankwise.MallowsNeighborsRanker}
MISSING = 0.5

SOLVERS = ["asp-potassco", "maxsat12-pms", "mip-2016", "qbf-2011", "sat11-hand", "sat11-rand"]
CHOICES = [*SOLVERS, "authorship", "calhousing", "cold", "elevators", "vehicle", "wisconsin"]
CHOOSERS = {
    "scores": lambda: rankwise.ScoreRanker(best="low", n_jobs=1),
    "auto": lambda: rankwise.AutoRanker(n_jobs=1),
    "forest": lambda: rankwise.ForestRanker(n_jobs=1),
    "neighbors": lambda: rankwise.MallowsNeighborsRanker(n_jobs=1),
    "pairwise": rankwise.PairwiseRanker,
    "constraint": rankwise.ConstraintRanker,
    "loglinear": rankwise.LogLinearRanker,
}


def splits(n):
    folds = KFold(5 if n <= 3000 else 3, shuffle=True, random_state=0).split(range(n))
    return list(folds)[: 5 if n <= 3000 else 1]


@cache
def held_out(name, method, missing=0.0):
    """For each fold: the true positions, the forecast, and the neighbours' theta."""
    X, Y = load(name)
    seen, folds = rankwise.delete_labels(Y, missing, 0), []
    for train, test in splits(len(X)):
        ranker = RANKERS[method](n_jobs=1).fit(X[train], seen[train])
        both = ranker._map_forecast(lambda one: (one.pairwise, one.positions), X[test])
        has_theta = method == "neighbors" and not missing
        theta = ranker.predict_mallows(X[test])[1] if has_theta else np.zeros(len(test))
        folds.append((Y[test], *both, theta))
    return folds


def pooled(name, method, missing=0.0):
    folds = held_out(name, method, missing)
    Y, pairwise, positions, theta = map(np.concatenate, zip(*folds, strict=True))
    return Y, Forecast(pairwise, positions), theta


def row(*cells):
    print("|", " | ".join(c if isinstance(c, str) else f"{c:.3f}" for c in cells), "|", flush=True)


def header(*cells):
    print("\n|", " | ".join(cells), "|\n" + "|---" * len(cells) + "|")


def gap(name, method, missing):
    """The gap between expected and actual tau, averaged over fifths of the rows by reliability."""
    Y, forecast, _ = pooled(name, method, missing)
    expected = forecast.reliability()
    errors = expected - rankwise.kendall_tau(Y, forecast.positions, average=False)
    return np.mean([abs(part.mean()) for part in np.array_split(errors[expected.argsort()], 5)])


def gaps():
    header("Set", "Auto", "Auto, half missing", "Neighbours", "Neighbours, half missing")
    for name in LARGE:
        found = [gap(name, method, rate) for method in RANKERS for rate in (0.0, MISSING)]
        judge(f"{name}: reliability within 0.03 of the actual tau", max(found) <= 0.03)
        row(name, *found)


def area(taus, sureness):
    """The mean over k of the tau of the k surest rows. Equally sure rows share their mean."""
    _, groups, sizes = np.unique(-sureness, return_inverse=True, return_counts=True)
    shared = np.repeat(np.bincount(groups, taus) / sizes, sizes)
    return np.mean(shared.cumsum() / np.arange(1, len(shared) + 1))


def areas():
    header("Set", "Neighbours by theta", "by reliability", "Auto by that theta", "by reliability")
    found = []
    for name in sorted(SMALL + LARGE):
        theta, cells = pooled(name, "neighbors")[2], []
        for method in ("neighbors", "auto"):
            Y, forecast, _ = pooled(name, method)
            taus = rankwise.kendall_tau(Y, forecast.positions, average=False)
            cells += [area(taus, -theta), area(taus, forecast.reliability())]
        row(name, *cells)
        found.append(cells)
    row("Mean", *np.mean(found, axis=0))
    row("Sets above the first column", *map(str, (found > np.array(found)[:, :1]).sum(axis=0)))
    print("\nAuto by reliability is above Auto by theta on", sum(c[3] > c[2] for c in found))


def tier_accuracy(name, method, confidence):
    """Return four shares that describe the tiers.

    They are the pairs that the tiers order; how many of those are right; how many of each row's
    least probable ordered pairs are right; and the true ties that the tiers also tie. "Right"
    counts only the pairs that the true ranking orders.
    """
    Y, forecast, _ = pooled(name, method)
    tiers = forecast.tiers(confidence)
    ordered = tiers[:, :, None] < tiers[:, None, :]
    right, tied = Y[:, :, None] < Y[:, None, :], Y[:, :, None] == Y[:, None, :]
    odds = np.where(ordered, forecast.pairwise, 2)
    weakest = ordered & (odds == odds.min(axis=(1, 2), keepdims=True))
    n_pairs, n_ties = (ordered.size - Y.size) / 2, (tied.sum() - Y.size) / 2
    kept = 1 - (ordered & tied).sum() / n_ties if n_ties else np.nan
    enough = ordered.any(axis=(1, 2)).sum() >= 100  # Fewer rows would measure only noise.
    shares = [right[some & ~tied].mean() if enough else np.nan for some in (ordered, weakest)]
    return ordered.sum() / n_pairs, *shares, kept


def tiers():
    header("Ranker", "Confidence", "Pairs ordered", "Right", "Least sure, right", "Its worst set")
    for method in RANKERS:
        for confidence in (0.6, 0.8, 0.95):
            found = np.array(
                [tier_accuracy(name, method, confidence)[:3] for name in SMALL + LARGE]
            )
            row(method, str(confidence), *np.nanmean(found, axis=0), np.nanmin(found[:, 2]))
    header("Set", "Pairs ordered", "Right", "Least sure, right", "True ties left tied")
    for name in TIED:
        row(Path(name).name, *tier_accuracy(name, "auto", 0.8))


def coverage(name, method, alpha):
    """Return the share of exact predictions, and the coverage and width of two intervals.

    The first is ours, and the second has one fixed width. Each fold's held-out rows are split
    in half 20 times, into calibration rows and test rows.
    """
    rng, found = np.random.default_rng(0), []
    for Y, pairwise, predicted, _ in held_out(name, method):
        bands, errors = Bands.of(Forecast(pairwise, predicted)), np.abs(Y - predicted).max(axis=1)
        needed = bands.reach_needed(Y)
        for _ in range(20):
            calibration, test = np.array_split(rng.permutation(len(Y)), 2)
            width = conformal_reach(errors[calibration], alpha)
            fixed = (predicted - width).clip(1), (predicted + width).clip(max=Y.shape[1])
            cells = [np.mean(errors[test] == 0)]
            for low, high in (bands.interval(conformal_reach(needed[calibration], alpha)), fixed):
                inside = ((low <= Y) & (high >= Y)).all(axis=1)
                cells += [inside[test].mean(), (high - low + 1)[test].mean()]
            found.append(cells)
    return np.mean(found, axis=0)


def intervals():
    for alpha in (0.1, 0.2):
        print(f"\nAuto, at alpha = {alpha}")
        header("Set", "Prediction alone", "Coverage", "Width", "Fixed: coverage", "Fixed: width")
        found = [coverage(name, "auto", alpha) for name in LARGE]
        for name, cells in zip([*LARGE, "Mean"], [*found, np.mean(found, axis=0)], strict=True):
            row(name, *cells)


def best_problem(name):
    """Features, positions and splits. A large set trains on 1,000 rows and tests on 2,000."""
    if name in SOLVERS:
        table = pl.read_csv(
            Path(os.environ["RANKWISE_DATA"], "scores", f"{name}.csv"), infer_schema_length=None
        )
        X, Y = table.drop("instance", "fold", "^par10_.*$"), table.select("^par10_.*$").to_numpy()
        folds = table["fold"].to_numpy() % 3
    else:
        X, Y = load(name)
        folds = np.random.default_rng(0).permutation(len(X))
        if len(X) > 2000:
            return X, Y, [(np.flatnonzero(folds < 1000), np.flatnonzero(folds >= 1000)[:2000])]
        folds %= 3
    return X, Y, [(np.flatnonzero(folds != k), np.flatnonzero(folds == k)) for k in range(3)]


def best_folds(name, method, missing):
    """For each fold: the fitted ranker, the test rows, and which of their labels are best."""
    X, Y, folds = best_problem(name)
    seen = Y if method == "scores" else rankwise.from_scores(-Y)
    seen = np.where(np.random.default_rng(0).random(Y.shape) < missing, np.nan, seen)
    for train, test in folds:
        ranker = CHOOSERS[method]().fit(X[train], seen[train])
        yield ranker, X[test], Y[test] == Y[test].min(axis=1, keepdims=True)


def best_figures(is_best, chances, listed, positions):
    """Promised less actual share of first place, coverage, size, and agreement with `predict`."""
    chosen = chances.argmax(axis=1)
    shares = is_best / is_best.sum(axis=1, keepdims=True)
    error = chances.max(axis=1).mean() - shares[np.arange(len(chosen)), chosen].mean()
    agreed = np.mean(chosen == positions.argmin(axis=1))
    return error, (listed & is_best).any(axis=1).mean(), listed.sum(axis=1).mean(), agreed


def best_row(title, figures):
    gaps, covered, sizes, agreed = np.transpose(figures)
    worst, span = gaps[np.abs(gaps).argmax()], f"{covered.min():.3f} to {covered.max():.3f}"
    cells = f"{worst:+.3f}", covered.mean(), span, f"{sizes.mean():.2f}", f"{agreed.mean():.2f}"
    judge(f"{title}: the best label's chance within 0.04", abs(worst) <= 0.04)
    judge(f"{title}: a coverage of 0.88 to 0.98", covered.min() >= 0.88 and covered.max() <= 0.98)
    row(title, np.abs(gaps).mean(), *cells)


def best():
    def figures(name, method, missing):
        with collect_warnings():  # Some test rows are far from the training rows.
            parts = [
                (is_best, ranker.predict_best(X), ranker.predict_shortlist(X), ranker.predict(X))
                for ranker, X, is_best in best_folds(name, method, missing)
            ]
        return best_figures(*map(np.concatenate, zip(*parts, strict=True)))

    header("Ranker", "Mean gap", "Worst gap", "Coverage", "Its range", "Size", "Same first")
    for method in CHOOSERS:
        best_row(method, [figures(name, method, 0.0) for name in CHOICES])
    best_row("forest, half missing", [figures(name, "forest", MISSING) for name in CHOICES])


def multilabel():
    tuned = LogisticRegressionCV(
        Cs=np.logspace(-3, 1, 5),
        cv=3,
        l1_ratios=(0,),
        scoring="neg_log_loss",
        max_iter=1000,
        use_legacy_attributes=False,
    )
    peers = {"Logistic": LogisticRegression(max_iter=1000), "Logistic, tuned": tuned}
    models = {k: make_pipeline(StandardScaler(), OneVsRestClassifier(v)) for k, v in peers.items()}
    models["MultiLabelClassifier"] = rankwise.MultiLabelClassifier(rankwise.AutoRanker(n_jobs=1))
    header("Set", "Model", "Ranking loss", "Hamming loss", "Brier score")
    for name, m in {"emotions": 6, "yeast": 14}.items():
        records = arff.loadarff(Path(os.environ["RANKWISE_DATA"], "multilabel", f"{name}.arff"))[0]
        table = np.array(records.tolist(), dtype=float)
        X, Y = table[:, :-m], table[:, -m:]
        for title, model in models.items():
            losses = [
                _losses(model.fit(X[train], Y[train]), X[test], Y[test])
                for train, test in splits(len(X))
            ]
            row(name, title, *np.mean(losses, axis=0))


def _losses(model, X, Y):
    probabilities = model.predict_proba(X)
    scores = -model.predict_ranking(X) if hasattr(model, "predict_ranking") else probabilities
    brier = brier_score_loss(Y.ravel(), probabilities.ravel())
    return label_ranking_loss(Y, scores), hamming_loss(Y, model.predict(X)), brier


TABLES = {table.__name__: table for table in (best, gaps, areas, tiers, intervals, multilabel)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=list(TABLES))
    with threadpool_limits(1):
        for table in parser.parse_args().tables:
            TABLES[table]()
    finish()
