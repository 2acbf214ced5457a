"""The table that every tool explains: 300 correlated columns and a score.

Ten hidden factors drive both. Each column mixes a strong factor, a weak one and noise, and is then
cut into levels: a third of the columns are binary, a third skewed and a third even.
"""

import numpy as np

N_ROWS = 30_000
N_COLUMNS = 300
N_FACTORS = 10
N_LEVELS = 5  # The most that a column has.
SEED = 2

# The defaults of `rankwise.explain`, which the peers must be told.
END_PERCENT = 5
# Leverage is (a - b) / 4n for a rule with counts a and b in ends of n rows. So a leverage of 0.08
# is a gap of 32% between the coverages, which also implies the minimum coverage of 20%.
GAP_PERCENT = 32


def make_table(
    n_rows: int = N_ROWS, n_columns: int = N_COLUMNS, *, continuous: bool = False
) -> dict[str, np.ndarray]:
    """Return the columns by name. Every size is a sample of the same population."""
    recipe, sample = np.random.default_rng(SEED).spawn(2)
    factors = sample.standard_normal((N_FACTORS, n_rows))
    table = {}
    for index in range(n_columns):
        drivers = factors[recipe.permutation(N_FACTORS)[:2]]
        loadings = recipe.uniform([0.3, 0.0], [0.9, 0.3]) * recipe.choice([-1, 1], size=2)
        values = sample.normal(loadings @ drivers, np.sqrt(1 - loadings @ loadings))
        shares = [[recipe.uniform(0.1, 0.9)], [0.5, 0.75, 0.88, 0.96], [0.2, 0.4, 0.6, 0.8]]
        if not continuous:
            values = np.digitize(values, np.quantile(values, shares[3 * index // n_columns]))
        table[f"x{index}"] = values
    signal = 0.75 ** np.arange(N_FACTORS) @ factors + 0.3 * factors[0] * factors[1]
    return table | {"score": sample.normal(signal, 0.5)}


def make_ends() -> tuple[np.ndarray, np.ndarray]:
    """Return the levels of the top and of the bottom, each of shape (rows in an end, columns)."""
    table = make_table()
    order = np.argsort(table.pop("score"))
    levels = np.column_stack(list(table.values()))
    size = N_ROWS * END_PERCENT // 100
    return levels[order[-size:]], levels[order[:size]]


def make_items() -> list[tuple[np.ndarray, np.ndarray]]:
    """For each end: which of its frequent items each row holds, in that end and in the other."""
    top, bottom = (
        (end[:, :, None] == np.arange(N_LEVELS)).reshape(len(end), -1) for end in make_ends()
    )
    found = []
    for own, other in (top, bottom), (bottom, top):
        is_frequent = own.sum(axis=0) >= min_gap(len(own))
        found.append((own[:, is_frequent], other[:, is_frequent]))
    return found


def min_gap(size: int) -> int:
    """Return how many more rows a rule must match in its end, of `size` rows, than in the other."""
    return -(-size * GAP_PERCENT // 100)
