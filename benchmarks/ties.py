"""Whether the stated chances hold for every label and every pair, on rankings with many ties.

A tie is shared evenly. Each set gets 3-fold cross-validation. A gap is the mean stated chance less
the actual share: that of the worst label or pair, or of the worst bin of stated chances.
"""

import argparse
import os
from pathlib import Path

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

import rankwise
from benchmarks.harness import finish, judge
from benchmarks.uncertainty import CHOOSERS, SOLVERS, TIED, best_problem, header, row
from rankwise.core.notes import collect_warnings

SIMULATED = ["top-1", "top-3", "top-3 alone", "grades", "pass or fail"]
SETS = [*TIED, *SOLVERS, *SIMULATED, "routing"]
FEWEST_IN_BIN = 200


def problem(name):
    """Features, positions and splits."""
    if name == "routing":
        table = pl.read_csv(Path(os.environ["RANKWISE_DATA"], "text", "mmlu_routing.csv.gz"))
        X, Y = table.select("prompt"), -table.select("mixtral", "gpt4").to_numpy()
        is_test = np.arange(len(X)) % 3 == 0
        return X, Y, [(np.flatnonzero(~is_test), np.flatnonzero(is_test))]
    if name not in SIMULATED:
        return best_problem(name)
    rng = np.random.default_rng(0)
    X = rng.normal(size=(4000, 4))
    scores = X @ rng.normal(0, 0.6, (4, 6)) + np.linspace(-1, 1, 6) + rng.normal(size=(4000, 6))
    places = rankwise.from_scores(scores)
    Y = {
        "top-1": places.clip(max=2),
        "top-3": places.clip(max=4),
        "top-3 alone": np.where(places <= 3, places, np.nan),
        "grades": -scores.round().clip(-1, 1),
        "pass or fail": 1.0 * (scores < 1),
    }[name]
    return X, Y, [(np.arange(1000), np.arange(1000, 4000))]


def worst_gaps(stated, actual):
    """Of the worst column, and of the worst bin of width 0.2 that holds enough rows."""
    errors, bins = stated - actual, (5 * stated).astype(int).clip(max=4)
    in_bins = [(bins == k) & ~np.isnan(errors) for k in range(5)]
    full = [some for some in in_bins if some.any(axis=1).sum() >= FEWEST_IN_BIN]
    by_bin = max((abs(errors[some].mean()) for some in full), default=0)
    return np.abs(np.nanmean(errors, axis=0)).max(), by_bin


def figures(name, method, missing):
    X, Y, folds = problem(name)
    seen = Y if method == "scores" else rankwise.from_scores(-Y)
    seen = np.where(np.random.default_rng(0).random(Y.shape) < missing, np.nan, seen)
    answers, parts = ("_best", "_pairwise", "_reliability", "_shortlist", ""), []
    for train, test in folds:
        ranker = CHOOSERS[method]().fit(X[train], seen[train])
        parts.append([Y[test], *(getattr(ranker, f"predict{one}")(X[test]) for one in answers)])
    Y, chances, pairwise, reliability, listed, order = map(np.concatenate, zip(*parts, strict=True))
    first, second = np.triu_indices(Y.shape[1], 1)
    pairs = worst_gaps(pairwise[:, first, second], (1 + np.sign(Y[:, second] - Y[:, first])) / 2)
    tau_gap = abs(np.nanmean(reliability - rankwise.kendall_tau(Y, order, average=False)))
    if np.isnan(Y).any():  # Labels that are unknown by their place are not missing at random.
        return np.nan, np.nan, np.nan, np.nan, tau_gap, np.nan
    best = Y.min(axis=1, keepdims=True) == Y
    labels = worst_gaps(chances, best / best.sum(axis=1, keepdims=True))
    return *labels, *pairs, tau_gap, (listed & best).any(axis=1).mean()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rankers", nargs="+", choices=CHOOSERS, default=list(CHOOSERS))
    parser.add_argument("--sets", nargs="+", choices=SETS, default=SETS)
    parser.add_argument("--missing", type=float, default=0.0, help="the share of labels to hide")
    given = parser.parse_args()
    header("Ranker", "Set", "Label", "Label, bin", "Pair", "Pair, bin", "Reliability", "Coverage")
    for method in given.rankers:
        for name in given.sets:
            with threadpool_limits(1), collect_warnings():
                *gaps, coverage = figures(name, method, given.missing)
            title = f"{method}, {Path(name).name}"
            judge(f"{title}: every gap within 0.04", np.nanmax(gaps) <= 0.04)
            judge(f"{title}: a coverage of 0.88 or more", not coverage < 0.88)
            row(method, Path(name).name, *gaps, coverage)
    finish()
