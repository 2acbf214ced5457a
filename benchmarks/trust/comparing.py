"""How often `compare` reports a finding on pure noise, and how often it finds a planted cause.

python -m benchmarks.trust.comparing [RUNS]
"""

import sys

import numpy as np
import polars as pl

import rankwise

NOISES = ("fresh", "added", "unequal", "skewed", "coarse", "turnover")


def tables(noise, seed, n_rows=2_000, boost=0.0):
    """Two rankings that `x` drives alike. Only a `boost` of the north is a cause of any move."""
    rng = np.random.default_rng(seed)
    x, first, second = rng.normal(size=(3, n_rows))
    region = rng.choice(["north", "south", "east", "west", "centre"], n_rows)
    before, after = 2 * x + first, 2 * x + second
    match noise:
        case "added":
            after = before + 1.5 * second
        case "unequal":
            after = 2 * x + 2 * second
        case "skewed":
            x = rng.random(n_rows)
            before = 6 * x + 0.3 * first
            after = before + rng.exponential(size=n_rows)
    after = after + boost * (region == "north")
    if noise == "coarse":
        before, after = before.round(), after.round()
    table = pl.DataFrame({"id": range(n_rows), "x": x, "region": region, "z": rng.random(n_rows)})
    old, new = table.with_columns(score=before), table.with_columns(score=after)
    if noise == "turnover":  # Weak rows leave, and strong rows join.
        lot = rng.random(n_rows)
        old, new = old.filter((lot < 0.5) | (x < 1)), new.filter((lot < 0.5) | (x > -1))
    return old, new


def explained(noise, seed, **options):
    return rankwise.compare(*tables(noise, seed, **options), id="id", score="score").explanation


def has_finding(ex):
    return len(ex.summary) > 0 or bool((ex.rules["p_adjusted"] <= 0.05).any())


def finds_the_north(ex):
    return "region = north" in (ex.summary.filter(end="top")["rule"].first() or "")


if __name__ == "__main__":
    n_runs = int(sys.argv[1]) if sys.argv[1:] else 100
    for noise in NOISES:
        n_false = sum(has_finding(explained(noise, seed)) for seed in range(n_runs))
        n_true = sum(finds_the_north(explained(noise, s, boost=1.5)) for s in range(n_runs // 5))
        print(f"{noise}: {n_false} of {n_runs} on noise, {n_true} of {n_runs // 5} with a cause")
