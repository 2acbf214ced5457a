"""How often a p-value is small when the ranking is random inside groups of a few rows."""

from collections.abc import Sequence

import numpy as np

from benchmarks.harness import judge, keeps_level, table
from rankwise.explanation.search.p_adjusted import Contrast

N_GROUPS = 60
LEVELS = (0.05, 0.01, 0.001, 0.0001)
SIZES = {"2": [2], "3": [3], "5": [5], "10": [10], "2 to 10": range(2, 11)}


def small_group_p_values(sizes: Sequence[int], runs: int) -> np.ndarray:
    """One rule's p-value in each random ranking. A group's top is a third of it, or one row."""
    rng = np.random.default_rng(0)
    n_rows = rng.choice(sizes, N_GROUPS)
    n_top = (n_rows // 3).clip(1)
    meeting = rng.binomial(n_rows, rng.random(N_GROUPS))  # Each group has its own rate.
    contrast = Contrast(np.array([n_top, n_rows - n_top]))
    draws = rng.hypergeometric(meeting, n_rows - meeting, n_top, (runs, N_GROUPS))
    return np.array([contrast.p_value(np.array([top, meeting - top])) for top in draws])


def level_table(runs: int) -> str:
    rows = []
    for name, sizes in SIZES.items():
        p = small_group_p_values(sizes, runs)
        held = all(keeps_level((p <= level).mean(), level, runs) for level in LEVELS)
        judge(f"groups of {name} rows: p-values that keep their level", held)
        rows.append([name, *(f"{(p <= level).mean():.5f}" for level in LEVELS)])
    return (
        f"The share of {runs:,} random rankings in which one rule's uncorrected p-value is at most "
        f"each level, with {N_GROUPS} groups that each meet the rule at their own rate. It should "
        "not exceed the level. It is lower because counts are whole numbers.\n\n"
        + table(["Rows in a group", *map(str, LEVELS)], rows)
    )
