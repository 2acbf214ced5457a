"""How often a leaderboard's 95% ranges and intervals hold the truth, in simulation.

Usage: python -m benchmarks.leaderboard.coverage [--runs N] [--match REGEX]
"""

import re
from argparse import ArgumentParser
from dataclasses import dataclass

import numpy as np
import polars as pl

import rankwise
from benchmarks.harness import finish, judge, keeps_level, verdict
from benchmarks.leaderboard.simulation import LENGTH_EFFECT, Choices, Scores, Setting, Votes

TARGET = 0.93  # For the range of the label that is covered least often.
WIDEST = 10.5  # For the mean width on the even spread.
CLOSE = 0.05

SETTINGS = [
    Votes("Even spread"),
    Votes("Even spread, 300 votes", n_rows=300),
    Votes("Close race", CLOSE),
    Votes("3 equal labels, 300 votes", 0, 3, 300),
    Votes("5 equal labels, 40 votes", 0, 5, 40),
    Votes("100 close labels, 20,000 votes", CLOSE, 100, 20_000),
    Votes("200 close labels, 20,000 votes", CLOSE, 200, 20_000),
    Votes("Close race, 30% ties", CLOSE, ties=(0.3, 0.3)),
    Votes("Close race, ties from 0% to 80% by label", CLOSE, ties=(0, 0.8)),
    Votes("Close race, uneven votes", CLOSE, uneven_votes=True),
    Votes("Close race, survey weights", CLOSE, skew=1.0),
    Votes("Very skewed survey weights", skew=2.5),
    Votes("13 groups", groups=(13,)),
    Votes("Close race, 4 groups", CLOSE, groups=(4,)),
    Votes("Close race, 13 uneven groups", CLOSE, groups=(13,), uneven_groups=True),
    Votes("Close race, 200 uneven groups", CLOSE, groups=(200,), uneven_groups=True),
    Votes("3 equal labels, 13 uneven groups", 0, 3, groups=(13,), uneven_groups=True),
    Votes("Close race, only the best varies, 4 groups", CLOSE, groups=(4,), n_varying=1),
    Votes("Close race, only the best varies, 13 groups", CLOSE, groups=(13,), n_varying=1),
    Votes("3 equal labels, only one varies, 4 groups", 0, 3, groups=(4,), n_varying=1),
    Votes("Close race, groups of two kinds", CLOSE, groups=(13, 50)),
    Votes("Close race, survey weights, 13 groups", CLOSE, groups=(13,), skew=1.0),
    Votes("A favoured side, one label always on it", 0.3, side=0.5),
    Votes("The same, 13 groups", 0.3, side=0.5, groups=(13,)),
    Votes("A slightly favoured side, 4 equal labels", 0, 4, 2000, side=0.12),
    Votes("Adjusted for length", length=True),
    Votes("Adjusted for length, 13 groups", length=True, groups=(13,)),
    Choices("Choices among 4 of 10 labels, adjusted", CLOSE, 10, 1000),
    Scores("8 equal methods, 128 data sets", 0, 8, 128),
    Scores("8 equal methods, 10 data sets", 0, 8, 10),
    Scores("8 equal methods, 30 data sets, 30% missing", 0, 8, 30, missing=0.3),
    Votes("1,200 labels in 12 clusters, 60,000 votes", 1, 1200, 60_000, clusters=12),
]


@dataclass(frozen=True)
class Measured:
    """All but the width are shares of the runs."""

    worst_label: float  # The range of the label that is covered least often holds.
    width: float  # The mean of `position_high - position_low`.
    strengths: float  # A strength's interval holds, on average over the labels.
    effects: float | None  # An effect's interval holds, if there are any.
    noted: float  # A note says that one order fits badly.


def measure(setting: Setting, runs: int) -> Measured:
    held, widths, strengths, effects, noted = [], [], [], [], []
    truth = {"length": LENGTH_EFFECT, "side": getattr(setting, "side", 0)}
    positions = np.arange(1, setting.n_labels + 1)
    for seed in range(runs):
        data, options = setting.sample(np.random.default_rng(seed))
        board = rankwise.leaderboard(data, **options)
        table = board.table.sort(pl.col("label").cast(int))
        low, high = table["position_low", "position_high"].to_numpy().T
        held.append((low <= positions) & (positions <= high))
        widths.append(high - low)
        low, high = table["strength_low", "strength_high"].to_numpy().T
        strengths.append((low <= setting.strengths) & (setting.strengths <= high))
        intervals = board.effects["name", "low", "high"].rows()
        effects += [low <= truth[name] <= high for name, low, high in intervals if truth[name]]
        noted.append(any(note.code == "one-order-fits-badly" for note in board.notes))
    return Measured(
        np.mean(held, axis=0).min(),
        np.mean(widths),
        np.mean(strengths),
        np.mean(effects) if effects else None,
        np.mean(noted),
    )


def main() -> None:
    parser = ArgumentParser()
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--match", default="", help="only the settings with this in their name")
    options = parser.parse_args()
    print(
        f"| Data | Worst label | {TARGET:.0%} | Mean width | Strengths | Effects | Misfit noted |"
    )
    print("|---|--:|---|--:|--:|--:|--:|")
    for setting in SETTINGS:
        if not re.search(options.match, setting.name):
            continue
        found = measure(setting, options.runs)
        result = verdict(f"{setting.name}: the worst label", found.worst_label >= TARGET)
        if setting is SETTINGS[0]:
            judge(f"{setting.name}: a width of {WIDEST}", found.width <= WIDEST)
        judge(f"{setting.name}: misfit noted", keeps_level(found.noted, 0.01, options.runs))
        effects = ""
        if found.effects is not None:
            judge(f"{setting.name}: effects", keeps_level(1 - found.effects, 0.05, options.runs))
            effects = f"{found.effects:.1%}"
        print(
            f"| {setting.name} | {found.worst_label:.1%} | {result} | {found.width:.1f} | "
            f"{found.strengths:.1%} | {effects} | {found.noted:.1%} |",
            flush=True,
        )
    finish()


if __name__ == "__main__":
    main()
