"""How often `compare` reports a finding on pure noise, and how often it finds a planted cause.

python -m benchmarks.trust.comparing [RUNS]
"""

import sys

import numpy as np
import polars as pl

import rankwise
from benchmarks.harness import finish, judge, keeps_level

NOISES = ("fresh", "added", "unequal", "skewed", "coarse", "turnover")
# How a second ranking may be written although most scores stood still.
WRITINGS = {
    "same": lambda score, rng: score,
    "rescaled": lambda score, rng: 100 * score + 7,
    "bent": lambda score, rng: 1 / (1 + np.exp(-score)),
    "rounded": lambda score, rng: score.round(2),
    "jittered": lambda score, rng: score + rng.normal(0, 0.01, len(score)),
}
# What may happen to the scores of a tenth of the rows.
CHANGES = {
    "fall": lambda score, x, rng: score - 1 - rng.random(len(x)),
    "rise": lambda score, x, rng: score + 1 + rng.random(len(x)),
    "shrink": lambda score, x, rng: score - 0.3 * (score - score.min()),
    "remeasured": lambda score, x, rng: 2 * x + rng.normal(size=len(x)),
}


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


def partly_changed(change, writing, seed, n_rows=2_000, marked=True):
    """Only a random tenth changes. If it is `marked`, those rows also lose the column `z`."""
    rng = np.random.default_rng(seed)
    old = tables("fresh", seed + 1, n_rows)[0]
    score, is_hit = old["score"].to_numpy(), rng.random(n_rows) < 0.1
    score = np.where(is_hit, CHANGES[change](score, old["x"].to_numpy(), rng), score)
    new = old.with_columns(score=WRITINGS[writing](score, rng))
    return old, new.with_columns(old["z"].set(pl.Series(is_hit & marked), None)), is_hit


def finds_only_the_loss(change, writing, seed, **options):
    """Whether the first rule names the lost column, and no listed row was merely displaced."""
    old, new, is_hit = partly_changed(change, writing, seed, **options)
    ex = rankwise.compare(old, new, id="id", score="score").explanation
    return "z " in (ex.summary["rule"].first() or "") and is_hit[ex.ends["id"]].all()


def explains_no_cause(change, writing, seed, **options):
    old, new, _ = partly_changed(change, writing, seed, marked=False, **options)
    return has_finding(rankwise.compare(old, new, id="id", score="score").explanation)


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
        judge(f"{noise}: 5% false findings", keeps_level(n_false / n_runs, 0.05, n_runs))
    for change in CHANGES:
        for writing in WRITINGS:
            seeds = range(n_runs // 5)
            n_false = sum(explains_no_cause(change, writing, seed) for seed in seeds)
            n_true = sum(finds_only_the_loss(change, writing, seed) for seed in seeds)
            print(
                f"{change}, {writing}: {n_false} on noise, {n_true} with a cause, of {len(seeds)}"
            )
            held = keeps_level(n_false / len(seeds), 0.05, len(seeds))
            judge(f"{change}, {writing}: 5% false findings", held)
    finish()
