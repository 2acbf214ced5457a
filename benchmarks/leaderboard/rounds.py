"""How often rounds of `next_votes` find the best label, and whether the ranges still hold then.

Usage: python -m benchmarks.leaderboard.rounds [--runs N]
"""

from argparse import ArgumentParser
from dataclasses import dataclass

import numpy as np
import polars as pl

import rankwise
from benchmarks.harness import finish, verdict

N_LABELS, N_ROUNDS, ROUND = 30, 10, 200
COVERAGE = 0.93


@dataclass(frozen=True)
class Setting:
    name: str
    spread: float = 1.0  # The strengths lie evenly from `spread` to `-spread`,
    is_normal: bool = False  # or are drawn with this deviation.
    is_planned: bool = True  # Whether `next_votes` chooses the pairs after the first round.
    top: int | None = 1
    target: float | None = None  # For the share of runs in which the best label is first.


SETTINGS = [
    Setting("Even spread, random pairs", is_planned=False),
    Setting("Even spread, `top=1`", target=0.8),
    Setting("Even spread, `top=None`", top=None),
    Setting("Normal spread, random pairs", 0.6, is_normal=True, is_planned=False),
    Setting("Normal spread, `top=1`", 0.6, is_normal=True, target=0.8),
    Setting("Close race, `top=1`", 0.05),
]


def simulate(setting: Setting, seed: int) -> pl.DataFrame:
    """The board's table after the last round, in the true order."""
    rng = np.random.default_rng(seed)
    shape = rng.normal(size=N_LABELS) if setting.is_normal else np.linspace(1, -1, N_LABELS)
    strengths, rounds, plan = setting.spread * rng.permutation(shape), [], None
    for _ in range(N_ROUNDS):
        if plan is None:
            left = rng.integers(N_LABELS, size=ROUND)
            right = (left + rng.integers(1, N_LABELS, size=ROUND)) % N_LABELS
        else:
            left, right = (
                plan.select("left", "right").cast(int).to_numpy().T.repeat(plan["votes"], 1)
            )
        won = rng.logistic(size=ROUND) < strengths[left] - strengths[right]
        winner = np.where(won, "left", "right")
        rounds.append(pl.DataFrame({"left": left, "right": right, "winner": winner}))
        board = rankwise.leaderboard(pl.concat(rounds))
        plan = board.next_votes(ROUND, top=setting.top) if setting.is_planned else None
    truth = 1 + np.argsort(np.argsort(-strengths))
    return board.table.with_columns(truth=truth[board.table["label"].cast(int)]).sort("truth")


def measure(setting: Setting, runs: int) -> tuple[float, float]:
    """How often the best label is first, and how often the least covered label's range holds."""
    tables = [simulate(setting, seed) for seed in range(runs)]
    held = [one["truth"].is_between(one["position_low"], one["position_high"]) for one in tables]
    return np.mean([one["position"][0] == 1 for one in tables]), np.mean(held, axis=0).min()


def main() -> None:
    parser = ArgumentParser()
    parser.add_argument("--runs", type=int, default=300)
    runs = parser.parse_args().runs
    print(f"| Votes | Best label first | Target | Worst label covered, target {COVERAGE:.0%} |")
    print("|---|---:|---|---:|")
    for setting in SETTINGS:
        (first, worst), target = measure(setting, runs), "none"
        if setting.target:
            result = verdict(f"{setting.name}: best label first", first >= setting.target)
            target = f"{setting.target:.0%}, {result}"
        covered = verdict(f"{setting.name}: coverage", worst >= COVERAGE)
        print(f"| {setting.name} | {first:.1%} | {target} | {worst:.1%}, {covered} |", flush=True)
    finish()


if __name__ == "__main__":
    main()
