"""How often `segments` finds something in noise, how well it finds planted rows, and how fast.

python -m benchmarks.segments [--parts level recovery sensitivity speed] [--runs N]
"""

import argparse
import time
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import polars as pl

import rankwise
from benchmarks.harness import finish, judge, keeps_level


@dataclass
class Case:
    X: pl.DataFrame
    Y: np.ndarray
    planted: list[np.ndarray] = field(default_factory=list)
    options: dict = field(default_factory=dict)

    def run(self):
        return rankwise.segments(self.X, self.Y, n_jobs=1, **self.options)

    def jaccards(self, found) -> list[float]:
        """For each planted set of rows, its best match among the segments."""
        masks = [column.to_numpy() for column in found.apply(self.X)]
        return [
            max(((rows & mask).sum() / (rows | mask).sum() for mask in masks), default=0.0)
            for rows in self.planted
        ]


def people(rng, n: int, n_columns: int = 10) -> pl.DataFrame:
    columns = {
        "region": rng.choice(["north", "south", "east", "west", "centre"], n),
        "plan": rng.choice(["basic", "gold"], n, p=[0.6, 0.4]),
        "age": rng.integers(18, 80, n),
        "income": np.where(rng.random(n) < 0.1, np.nan, rng.lognormal(10, 0.5, n)),
        "town": np.char.add("t", rng.zipf(1.5, n).clip(max=40).astype(str)),
    }
    return pl.DataFrame(columns | {f"x{j}": rng.random(n) for j in range(n_columns - len(columns))})


def rank(rng, worths: np.ndarray) -> np.ndarray:
    """Draw from the Plackett-Luce model, given each row's log worths."""
    return np.asarray(rankwise.from_scores(worths + rng.gumbel(size=worths.shape)))


def usual(n: int, m: int = 5, gap: float = 0.7) -> np.ndarray:
    return np.tile(-gap * np.arange(m), (n, 1))


def hide(rng, Y: np.ndarray, share) -> np.ndarray:
    return np.where(rng.random(Y.shape) < share, np.nan, Y)


def noise(n=1000, m=5, gap=0.7, n_columns=10, change=lambda rng, X, Y: Y):
    def make(rng):
        X = people(rng, n, n_columns)
        return Case(X, change(rng, X, rank(rng, usual(n, m, gap))))

    return make


def _rare_labels(rng, X, Y):
    return hide(rng, Y, np.linspace(0, 0.99, Y.shape[1]) ** 0.3)


def _missing_by_feature(rng, X, Y):
    """The north rarely sees the best labels, the old the worst, and gold plans see them all."""
    share = np.full(Y.shape, 0.5)
    share[(X["region"] == "north").to_numpy(), :2] = 0.95
    share[(X["age"] > 60).to_numpy(), -3:] = 0.9
    share[(X["plan"] == "gold").to_numpy() & (X["x0"] < 0.2).to_numpy()] = 0
    return hide(rng, Y, share)


def _weighted(draw):
    def make(rng):
        case = noise()(rng)
        return Case(
            case.X,
            case.Y,
            options={"sample_weight": draw(rng, len(case.Y)), "weight_kind": "survey"},
        )

    return make


def repeated_answers(rng, n_people=150, gap=0.7):
    """Each person has their own taste, and answers between 1 and about 40 times."""
    who = np.repeat(np.arange(n_people), rng.geometric(0.12, n_people))
    X = people(rng, n_people)[who].with_columns(x0=rng.random(len(who)))
    worths = usual(n_people, gap=gap) + rng.normal(0, 1.5, (n_people, 5))
    return Case(X, rank(rng, worths[who]), options={"groups": who})


NOISE: dict[str, Callable] = {
    "1,000 complete rankings of 5 labels": noise(),
    "60 rows": noise(n=60),
    "5,000 rows, 2 labels, 1 condition": lambda rng: Case(
        people(rng, 5000).select("region"), rank(rng, usual(5000, 2, 0))
    ),
    "Lopsided pairs (98% for neighbours)": noise(gap=4),
    "Rare labels": noise(m=8, change=_rare_labels),
    "Top 2 of 8, the rest tied": noise(m=8, change=lambda rng, X, Y: np.minimum(Y, 3)),
    "Top 3 of 8, the rest unknown": noise(m=8, change=lambda rng, X, Y: np.where(Y > 3, np.nan, Y)),
    "200 columns, 300 rows": noise(n=300, n_columns=200),
    "Missing labels depend on the features": noise(m=8, change=_missing_by_feature),
    "Skewed survey weights": _weighted(lambda rng, n: rng.lognormal(0, 1, n)),
    "Very skewed survey weights": _weighted(lambda rng, n: rng.lognormal(0, 2.5, n)),
    "A few rows hold most of the weight": _weighted(lambda rng, n: 1 + rng.pareto(0.7, n)),
    "Whole survey weights from 20 to 199": _weighted(lambda rng, n: rng.integers(20, 200, n)),
    "Repeated answers, with `groups`": repeated_answers,
    "The same, lopsided": lambda rng: repeated_answers(rng, gap=5),
}

NORTH, GOLD, OLD = pl.col("region") == "north", pl.col("plan") == "gold", pl.col("age") >= 63
REVERSED, SWAP, LAST_FIRST = [4, 3, 2, 1, 0], [1, 0, 2, 3, 4], [1, 2, 3, 4, 0]
FIRST_LAST = [4, 0, 1, 2, 3]


def planted(*segments, n=3000, m=5, n_columns=10, missing=0.0):
    """Each segment is a condition, and the places from which its labels take their worths."""

    def make(rng):
        X, worths = people(rng, n, n_columns), usual(n, m)
        masks = [X.select(where).to_series().to_numpy() for where, _ in segments]
        for rows, (_, places) in zip(masks, segments, strict=True):
            worths[rows, :5] = usual(1)[0, places]
        return Case(X, hide(rng, rank(rng, worths), missing), masks)

    return make


_THREE = (NORTH, LAST_FIRST), (GOLD & (pl.col("x0") < 0.35), FIRST_LAST), (OLD, [2, 1, 0, 3, 4])
PLANTED: dict[str, Callable] = {
    "A category, reversed, in 300 rows": planted((NORTH, REVERSED), n=300),
    "A category swaps two neighbours": planted((NORTH, SWAP)),
    "A threshold swaps two neighbours": planted((pl.col("x0") >= 0.683, SWAP)),
    "A band of a number": planted((pl.col("x0").is_between(0.37, 0.58), LAST_FIRST)),
    "Two conditions": planted((GOLD & OLD, LAST_FIRST)),
    "Two conditions swap two neighbours": planted((GOLD & (pl.col("x0") < 0.55), SWAP)),
    "Two thresholds, 40% of labels missing": planted(
        (OLD & (pl.col("x0") < 0.55), LAST_FIRST), missing=0.4
    ),
    "2% of the rows, reversed": planted((NORTH & (pl.col("x0") < 0.1), REVERSED)),
    "Two segments that resemble each other": planted(
        (pl.col("x0") > 0.78, REVERSED), (pl.col("x1") > 0.78, LAST_FIRST)
    ),
    "Two parts of one category": planted(
        (NORTH & GOLD, REVERSED), (NORTH & ~GOLD, [3, 4, 2, 0, 1])
    ),
    "Three segments that overlap": planted(*_THREE),
    "The same, 40% of labels missing": planted(*_THREE, missing=0.4),
}
LARGE = planted(*_THREE, n=100_000, m=10, n_columns=50)


def level(runs: int) -> None:
    print("| No kind of row differs | Data sets with a finding |\n|---|---|")
    for name, make in NOISE.items():
        found = [make(np.random.default_rng(seed)).run() for seed in range(runs)]
        share = np.mean([one.summary.height > 0 for one in found])
        judge(f"{name}: 5% false findings", keeps_level(share, 0.05, runs))
        print(f"| {name} | {share:.1%} |", flush=True)


def recovery(runs: int) -> None:
    print("| Planted | Mean Jaccard | At least 0.85 | Extra segments |\n|---|---|---|---|")
    for name, make in PLANTED.items():
        scores, extra = [], []
        for seed in range(max(runs // 5, 1)):
            case = make(np.random.default_rng(seed))
            scores += case.jaccards(found := case.run())
            extra.append(max(found.summary.height - len(case.planted), 0))
        good = np.mean(np.array(scores) >= 0.85)
        print(f"| {name} | {np.mean(scores):.2f} | {good:.0%} | {np.mean(extra):.2f} |", flush=True)


def sensitivity(runs: int) -> None:
    """Plant the change that an empty result says it would find in a fifth of the rows."""
    hits = []
    for seed in range(max(runs // 2, 1)):
        rng = np.random.default_rng(seed)
        X, worths = people(rng, 2000), np.zeros((2000, 6))
        empty = Case(X, hide(rng, rank(rng, worths), 0.4)).run()
        change = empty.to_dict()["searched"]["sensitivity"][1]["label"]
        worths[(X["x0"] < 0.2).to_numpy(), 0] = np.log((0.5 + change) / (0.5 - change))
        hits.append(Case(X, hide(rng, rank(rng, worths), 0.4)).run().summary.height > 0)
    print(f"A change of the stated size is found in {np.mean(hits):.0%} of the data sets.")


def speed(runs: int) -> None:
    PLANTED["Two conditions"](np.random.default_rng(0)).run()  # Compiles the kernels.
    print(
        "| 100,000 rows, 50 columns, 10 labels | Seconds | CPU seconds | Found |\n|---|---|---|---|"
    )
    empty = noise(n=100_000, m=10, n_columns=50)
    for name, make in [("No segment", empty), ("Three segments", LARGE)]:
        case = make(np.random.default_rng(0))
        wall, cpu = time.perf_counter(), time.process_time()
        found = rankwise.segments(case.X, case.Y)
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
        print(f"| {name} | {wall:.1f} | {cpu:.1f} | {found.summary.height} |", flush=True)


PARTS = {part.__name__: part for part in (level, recovery, sensitivity, speed)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS)[:-1])
    parser.add_argument("--runs", type=int, default=200, help="data sets of each kind of noise")
    args = parser.parse_args()
    for name in args.parts:
        PARTS[name](args.runs)
        print()
    finish()
