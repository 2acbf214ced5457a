"""Measure false alarms on random rankings, and the recovery of causes that are known.

RANKWISE_DATA names the folder of public data sets.
"""

import os
import sys
from argparse import ArgumentParser
from collections.abc import Callable, Iterator
from itertools import chain
from pathlib import Path

import numpy as np
import polars as pl

import rankwise
from benchmarks.harness import finish, table, verdict
from benchmarks.trust import tables
from benchmarks.trust.small_groups import level_table

RUNS, SEEDS = 1000, 20
ALPHA = 0.05
FIRST_PLANTED_SEED = 7000  # Different from the seeds that the tests use.


def row(
    measure: str, value: float, form: str, *, least: float | None = None, most: float | None = None
) -> list[str]:
    if least is not None:
        target, met = f"at least {least:{form}}", value >= least
    elif most is not None:
        target, met = f"at most {most:{form}}", value <= most
    else:
        return [measure, f"{value:{form}}", "none", ""]
    return [measure, f"{value:{form}}", target, verdict(f"{measure}: {target}", met)]


def shares_without_rules(frame: pl.DataFrame, draw: Callable, runs: int, **options) -> np.ndarray:
    """The shares of rankings with an empty summary, and with no significant rule."""
    rng, quiet = np.random.default_rng(1), []
    for _ in range(runs):
        ex = rankwise.explain(frame, score=draw(rng), **options)
        quiet.append((ex.summary.is_empty(), not (ex.rules["p_adjusted"] <= ALPHA).any()))
    return np.mean(quiet, axis=0)


def random_rankings(data: Path, runs: int) -> Iterator[list[str]]:
    heart = rankwise.read_table(data / "tables/heart.csv").frame
    telco = rankwise.read_table(data / "tables/telco_churn.csv").frame
    letor, relevance = tables.letor(data)
    queries = letor["query"].to_numpy()

    def in_queries(rng: np.random.Generator) -> np.ndarray:
        return tables.shuffled_within(relevance, queries, rng)

    def at_random(frame: pl.DataFrame) -> tuple:
        return frame, lambda rng: rng.random(frame.height), None

    cases = {
        "Heart": at_random(heart),
        "Telco": at_random(telco),
        "150 rows of 200 correlated columns": at_random(tables.wide()),
        "LETOR, within its queries": (letor, in_queries, "query"),
    }
    for name, (frame, draw, group) in cases.items():
        empty, no_rule = shares_without_rules(frame, draw, runs, group=group)
        measure = f"Random rankings of {name}: empty summary (no significant rule)"
        _, figure, *judged = row(measure, empty, ".1%", least=1 - ALPHA)
        yield [measure, f"{figure} ({no_rule:.1%})", *judged]
        empty, _ = shares_without_rules(frame, draw, runs, group=group, conditions="all")
        yield row(f'{name} with `conditions="all"`: empty summary', empty, ".1%", least=1 - ALPHA)


def synthetic_set(seeds: int) -> Iterator[list[str]]:
    found = []
    for seed in range(seeds):
        rules = rankwise.explain(tables.synthetic(seed), target="y").rules
        significant = rules.filter(pl.col("p_adjusted") <= ALPHA, end="top")["rule"]
        found.append(len(tables.SYNTHETIC_TRUTH.intersection(significant)))
    measure = "The paper's synthetic set: mean significant attributes, of 11"
    yield row(measure, np.mean(found), ".2f", least=10)


def planted_causes(
    n_rows: int, seeds: int, jaccard: float | None = None, extra: int | None = None
) -> Iterator[list[str]]:
    """Each cause is matched with its closest top rule. The seeds take 2 to 5 causes in turn."""
    closest, extras = [], []
    for k in range(seeds):
        frame, score, causes = tables.planted(FIRST_PLANTED_SEED + k, 2 + k % 4, n_rows)
        found = tables.top_masks(rankwise.explain(frame, score=score), frame)
        closest += [max((tables.jaccard(m, cause) for m in found), default=0) for cause in causes]
        extras.append(len(found) - len(causes))
    name = f"{len(closest)} planted causes, {n_rows:,} rows"
    yield row(f"{name}: lowest Jaccard", min(closest), ".2f", least=jaccard)
    yield row(f"{name}: mean Jaccard", np.mean(closest), ".2f")
    yield row(f"{name}: most extra top rules", max(extras), "d", most=extra)


def telco_top(data: Path) -> Iterator[list[str]]:
    ex = rankwise.explain(data / "tables/telco_churn.csv", target="Churn")
    together = ex.to_dict()["together"]["top"]
    name = "Telco by the SVM, top rules together"
    yield row(f"{name}: coverage of the top", together["coverage"], ".0%", least=0.7)
    yield row(f"{name}: precision", together["precision"], ".2f", least=0.35)


def main(argv: list[str]) -> None:
    parser = ArgumentParser("python -m benchmarks.trust", description=__doc__)
    parser.add_argument("--runs", type=int, default=RUNS, help="random rankings of each table")
    runs = parser.parse_args(argv).runs
    if runs < 1:
        parser.error("--runs must be at least 1")
    if not os.environ.get("RANKWISE_DATA"):
        parser.error("set RANKWISE_DATA to the public data sets; see docs/appendix/papers.md")
    data, seeds = Path(os.environ["RANKWISE_DATA"]), min(runs, SEEDS)

    rows = []
    for cells in chain(
        random_rankings(data, runs),
        synthetic_set(seeds),
        planted_causes(20_000, seeds, jaccard=0.9, extra=3),
        planted_causes(4_000, seeds),
        telco_top(data),
    ):
        print(f"{cells[0]}: {cells[1]}", file=sys.stderr)
        rows.append(cells)
    text = (
        f"From {runs:,} random rankings of each table, and {seeds} seeds of each synthetic set. "
        "A planted set has 2 to 5 causes of three conditions among 40 columns.\n\n"
        + table(["Measure", "Here", "Target", "Result"], rows)
    )
    levels = level_table(100 * runs)
    print(text, levels, sep="\n\n")
    finish()


if __name__ == "__main__":
    main(sys.argv[1:])
