"""Audit the census table, and count how often `check` reports a change between random halves.

RANKWISE_DATA names the folder of public data sets.
"""

import os
import sys
from pathlib import Path

import numpy as np
import polars as pl

import rankwise
from benchmarks.harness import finish, keeps_level, table, verdict
from rankwise.core.notes import collect_warnings

N_SPLITS = 30
# The file, its score, its target, and the rows in each half.
TABLES = [
    ("tables/telco_churn.csv", "MonthlyCharges", "Churn", 3_500),
    ("tables/adult.csv", "age", "income", 2_000),
    ("tables/credit_g.csv", "credit_amount", "class", 500),
    ("text/movies.csv", "Revenue (Millions)", "Rating", 500),
]


def changes(frame: pl.DataFrame, score: str, target: str, n_rows: int, seed: int) -> list[bool]:
    """Whether any change is named, and whether a fall is once half of the scores are shuffled."""
    rows, rng = frame.sample(2 * n_rows, shuffle=True, seed=seed), np.random.default_rng(seed)
    ex, new = rankwise.explain(rows[:n_rows], score=score, target=target, top=0.1), rows[n_rows:]
    scores = new[score].to_numpy(writable=True)
    moved = np.flatnonzero(rng.random(n_rows) < 0.5)
    scores[moved] = scores[rng.permutation(moved)]
    with collect_warnings():
        same, shuffled = ex.check(new)["change"], ex.check(new, score=scores)["change"][-1] or ""
    return [same.count() > 0, "precision fell" in shuffled or "coverage fell" in shuffled]


def main(data: Path) -> None:
    ex = rankwise.explain(data / "tables/adult.csv", target="income", exclude=["sex"], audit="sex")
    is_named = ex.proxies["column"][0] in ("relationship", "marital-status")
    print(ex.audit, ex.proxies.head(3), verdict("the proxy of sex is named", is_named), sep="\n")
    lines = []
    for name, *options in TABLES:
        frame = rankwise.read_table(data / name).frame
        false, found = np.sum([changes(frame, *options, seed) for seed in range(N_SPLITS)], axis=0)
        is_rare = keeps_level(false / N_SPLITS, 0.05, N_SPLITS)
        lines.append([name, options[-1], false, found, verdict(f"{name}: false alarms", is_rare)])
    print(f"\nOf {N_SPLITS} splits:\n")
    print(table(["Table", "Rows", "False alarms", "Falls found", "Near 5% false"], lines))
    finish()


if __name__ == "__main__":
    if not (folder := os.environ.get("RANKWISE_DATA")):
        sys.exit("Set RANKWISE_DATA to the public data sets; see docs/appendix/papers.md.")
    main(Path(folder))
