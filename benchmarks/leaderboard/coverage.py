"""How often the 95% position intervals hold the true position, on simulated votes.

Usage: python -m benchmarks.leaderboard.coverage [--runs N]
"""

from argparse import ArgumentParser
from dataclasses import dataclass

import numpy as np
import polars as pl

import rankwise
from benchmarks.harness import finish, judge, verdict

N_LABELS = 30
MISFIT_CODES = {"one-order-fits-badly", "side-preferred"}


@dataclass(frozen=True)
class Setting:
    """The strengths are spread evenly from `spread` down to `-spread`."""

    name: str
    spread: float = 1.0
    n_votes: int = 6000
    n_groups: int = 1
    group_effect: float = 0.0  # The deviation of each label's strength between the groups.
    uneven: bool = False  # Whether the k-th group is 1 / k times as large as the first.
    copies: int = 1  # How many times each vote is repeated. Its copies are then its group.
    grouped: bool = False
    target: float | None = None
    skew: float = 0.0  # The deviation of the logarithm of the survey weights, if there are any.
    widest: float | None = None  # The target for the mean width.


@dataclass(frozen=True)
class Measured:
    coverage: float
    worst_label: float
    width: float  # `position_high - position_low`.
    noted: float  # The share of runs with a note that one order fits badly.


SETTINGS = [
    Setting("Even spread", target=0.94, widest=7),
    Setting("Close race", spread=0.15, target=0.94),
    Setting("Even spread, 300 votes", n_votes=300, target=0.94),
    Setting("13 groups, without `group`", n_groups=13, group_effect=0.7),
    Setting("13 groups", n_groups=13, group_effect=0.7, grouped=True, target=0.93),
    Setting("13 groups, close race", 0.15, 6000, 13, 0.7, grouped=True, target=0.93),
    Setting("13 uneven groups, close race", 0.15, 6000, 13, 0.7, True, grouped=True, target=0.93),
    Setting("4 groups, close race", 0.15, 6000, 4, 0.7, grouped=True, target=0.93),
    Setting("200 groups", n_groups=200, group_effect=0.7, grouped=True, target=0.93),
    Setting("Each vote 4 times, close race", 0.15, 1500, copies=4, grouped=True, target=0.93),
    Setting("Survey weights, close race", spread=0.15, skew=1.0, target=0.94),
    Setting("Very skewed survey weights", skew=2.5, target=0.94),
    Setting("Survey weights, 13 groups", 1.0, 6000, 13, 0.7, grouped=True, skew=1.0, target=0.93),
]


def simulate(setting: Setting, seed: int) -> pl.DataFrame:
    """Votes between random labels. Label `j` has the true position `j + 1`."""
    rng, n = np.random.default_rng(seed), setting.n_votes
    strengths = np.linspace(setting.spread, -setting.spread, N_LABELS)
    strengths = strengths + rng.normal(0, setting.group_effect, (setting.n_groups, N_LABELS))
    sizes = 1 / np.arange(1, setting.n_groups + 1) ** setting.uneven
    groups = rng.choice(setting.n_groups, n, p=sizes / sizes.sum())
    left = rng.integers(N_LABELS, size=n)
    right = (left + rng.integers(1, N_LABELS, size=n)) % N_LABELS
    won = rng.logistic(size=n) < strengths[groups, left] - strengths[groups, right]
    columns = {"left": left, "right": right, "winner": np.where(won, "left", "right")}
    votes = pl.DataFrame(columns | {"group": groups if setting.copies == 1 else np.arange(n)})
    return pl.concat([votes] * setting.copies)


def measure(setting: Setting, runs: int) -> Measured:
    held, widths, noted = [], [], []
    for seed in range(runs):
        votes = simulate(setting, seed)
        weights = np.random.default_rng([seed, 1]).lognormal(0, setting.skew, len(votes))
        board = rankwise.leaderboard(
            votes, group="group" if setting.grouped else None, weight=weights
        )
        table = board.table.with_columns(truth=pl.col("label").cast(int) + 1).sort("truth")
        low, truth, high = table.select("position_low", "truth", "position_high").to_numpy().T
        held.append((low <= truth) & (truth <= high))
        widths.append(high - low)
        noted.append(any(note.code in MISFIT_CODES for note in board.notes))
    return Measured(np.mean(held), np.mean(held, axis=0).min(), np.mean(widths), np.mean(noted))


def main() -> None:
    parser = ArgumentParser()
    parser.add_argument("--runs", type=int, default=500)
    runs = parser.parse_args().runs
    print("| Votes | Covered | Target | Worst label | Mean width | Misfit noted |")
    print("|---|---:|---|---:|---:|---:|")
    for setting in SETTINGS:
        found, target = measure(setting, runs), "none"
        if setting.target:
            result = verdict(f"{setting.name}: coverage", found.coverage >= setting.target)
            target = f"{setting.target:.0%}, {result}"
        if setting.widest:
            judge(f"{setting.name}: width {setting.widest}", found.width <= setting.widest)
        print(
            f"| {setting.name} | {found.coverage:.1%} | {target} | {found.worst_label:.1%} | "
            f"{found.width:.1f} | {found.noted:.1%} |",
            flush=True,
        )
    finish()


if __name__ == "__main__":
    main()
