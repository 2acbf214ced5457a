"""Compare the precision and coverage that a summary expects with what new rows give.

RANKWISE_DATA names the folder of public data sets.
"""

import sys
from argparse import ArgumentParser
from functools import partial

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedShuffleSplit

import rankwise
from benchmarks import summaries
from benchmarks.harness import finish, table, verdict
from benchmarks.trust.tables import on_new_rows, with_hidden_factors

MOST_GAP = 0.06
N_SPLITS, N_SMALL_SPLITS = 10, 100  # On a small table, one split's gap is often over 0.1.


def simulated(n_rows: int, n_columns: int) -> tuple[pd.DataFrame, np.ndarray]:
    frame, score = with_hidden_factors(0, n_rows, n_columns)
    return frame.to_pandas(), score


TABLES = summaries.TABLES | {
    "2930x80": partial(simulated, 2930, 80),
    "600x200": partial(simulated, 600, 200),
}


def measure(X: pd.DataFrame, score: np.ndarray) -> np.ndarray:
    """The mean precision and coverage: on the rows that chose the rules, expected, and new."""
    frame, is_top = rankwise.read_table(X).frame, score >= np.quantile(score, 0.9)
    n_splits = N_SMALL_SPLITS if len(X) < summaries.SMALL else N_SPLITS
    halves = StratifiedShuffleSplit(n_splits, test_size=0.5, random_state=0).split(X, is_top)
    found = [on_new_rows(frame, score, is_top, seen, unseen) for seen, unseen in halves]
    return np.mean([one for one in found if one is not None], axis=0)


def main(argv: list[str]) -> None:
    parser = ArgumentParser("python -m benchmarks.new_rows", description=__doc__)
    lines = []
    for name in summaries.tables_asked_for(parser, argv, TABLES):
        figures = measure(*TABLES[name]())
        is_close = np.abs(figures[1] - figures[2]).max() <= MOST_GAP
        cells = [f"{precision:.2f}, {coverage:.2f}" for precision, coverage in figures]
        lines.append([name, *cells, verdict(f"{name}: within {MOST_GAP}", is_close)])
        print(*lines[-1], file=sys.stderr)
    print("Precision and coverage of the top tenth, averaged over the halves that have rules.\n")
    print(table(["Table", "Same rows", "Expected", "New rows", f"Within {MOST_GAP}"], lines))
    finish()


if __name__ == "__main__":
    main(sys.argv[1:])
