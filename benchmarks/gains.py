"""Check the list's probabilities on rows whose outcome was hidden, and the intervals of `gains`.

RANKWISE_DATA names the folder of public data sets.
"""

import os
from argparse import ArgumentParser
from pathlib import Path

import numpy as np
import polars as pl
from scipy.special import expit

import rankwise
from benchmarks.harness import finish, keeps_level, table, verdict

TABLES = {  # The target, its positive value, and the columns that give it away.
    "telco_churn": ("Churn", "Yes", []),
    "ai4i": ("Machine failure", "1", ["TWF", "HDF", "PWF", "OSF", "RNF"]),
    "bank": ("y", "yes", []),
    "adult": ("income", ">50K", []),
    "credit_g": ("class", "bad", []),
}
SHARES = (0.01, 0.05, 0.1)


def probabilities(runs: int, model: str) -> None:
    """Hide half of the outcomes, and compare the first open rows' probability with their rate."""
    rows = []
    for name, (target, positive, leaks) in TABLES.items():
        path = Path(os.environ["RANKWISE_DATA"], "tables", f"{name}.csv")
        frame = rankwise.read_table(path).frame.drop(leaks).drop_nulls(target).with_row_index("k")
        y = (frame[target].cast(pl.String).str.strip_chars() == positive).to_numpy()
        found = []
        for seed in range(max(1, runs * 5_000 // len(y))):
            is_open = np.random.default_rng(seed).random(len(y)) < 0.5
            hidden = frame.with_columns(pl.Series(target, np.where(is_open, np.nan, y)))
            ex = rankwise.explain(hidden, target=target, id="k", model=model, max_length=1)
            listing = ex.to_frame(n=len(y), open=True)
            firsts = [listing.head(round(share * len(listing))) for share in SHARES]
            found.append([[one["probability"].mean(), y[one["id"]].mean()] for one in firsts])
        means = np.mean(found, axis=0)
        met = verdict(f"{name}: within 0.05", np.abs(np.diff(means)).max() <= 0.05)
        rows.append([name, len(found), *(f"{a:.2f}, {b:.2f}" for a, b in means), met])
    tops = [f"Top {share:.0%}: stated, found" for share in SHARES]
    print(table(["Table", "Splits", *tops, "Within 0.05"], rows), end="\n\n")


def intervals(runs: int) -> None:
    """Simulated lists of 1,000 rows, whose true rate at each cut is known."""
    rng, score = np.random.default_rng(0), np.linspace(2, -2, 1_000)
    shuffled = rng.permuted(np.tile(np.arange(50), 20))
    kinds = {  # The mean of each row, a draw, the groups, and the cost for a value of 1.
        "Common outcome": (expit(score - 1), lambda mean: rng.binomial(1, mean), None, 0.4),
        "Rare outcome": (expit(score - 4), lambda mean: rng.binomial(1, mean), None, 0.05),
        "No cut pays": (0 * score + 0.3, lambda mean: rng.binomial(1, mean), None, 0.3),
        "Skewed amounts": (
            np.exp(score / 2 + 0.5),
            lambda mean: mean * rng.lognormal(-0.5, 1, len(mean)),
            None,
            2,
        ),
        "Groups that differ": (
            0 * score + 0.5,
            lambda mean: rng.binomial(1, rng.beta(1, 1, 50)[shuffled]),
            shuffled,
            0.5,
        ),
    }
    rows = []
    for name, (mean, draw, groups, cost) in kinds.items():
        covered, at_best, stated, earned = [], [], [], []
        for _ in range(runs):
            frame = pl.DataFrame({"x": score > 0, "y": draw(mean), "g": groups})
            group = None if groups is None else "g"
            ex = rankwise.explain(frame, score=score, target="y", group=group, columns=["x"])
            gains = ex.gains(value=1, cost=cost)
            n = gains["n_rows"].to_numpy()
            truth = np.append(0, mean.cumsum())[n] - cost * n
            inside = (gains["profit_low"] <= truth + 1e-9) & (gains["profit_high"] >= truth - 1e-9)
            best = gains["best"].arg_max()
            cuts = gains.drop_nulls("low")
            rates = mean.cumsum()[cuts["n_rows"] - 1] / cuts["n_rows"].to_numpy()
            covered.append((cuts["low"].to_numpy() <= rates) & (rates <= cuts["high"].to_numpy()))
            at_best.append(inside[best] is not False)  # A few amounts have no interval.
            stated.append(gains["profit"][best])
            earned.append(truth[best])
        worst = np.mean(covered, axis=0).min()
        met = verdict(f"{name}: 95% coverage", keeps_level(1 - np.mean(covered), 0.05, runs))
        figures = np.mean(covered), worst, np.mean(at_best), np.mean(stated), np.mean(earned)
        rows.append([name, *(f"{figure:.2f}" for figure in figures), met])
    header = [
        "List",
        "Covered",
        "At the worst cut",
        "Profit, at the best cut",
        "Profit stated",
        "True",
    ]
    print(table([*header, "95% covered"], rows))


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--splits", type=int, default=30, help="for a table of 5,000 rows")
    parser.add_argument("--runs", type=int, default=200, help="simulated lists of each kind")
    parser.add_argument("--model", default="svm")
    args = parser.parse_args()
    if args.splits:
        probabilities(args.splits, args.model)
    if args.runs:
        intervals(args.runs)
    finish()
