"""Saving and loading a comparison of 2 million rows, with its moves."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

import rankwise
from benchmarks.explain.workload import SEED
from benchmarks.harness import Row, median_seconds

N_ROWS = 2_000_000


def measure() -> Iterator[Row]:
    rng = np.random.default_rng(SEED)
    old, cause, noise = rng.standard_normal((3, N_ROWS))
    new = old + 0.3 * cause + 0.1 * noise
    numbered = pl.DataFrame({"id": rng.permutation(N_ROWS), "old": old, "new": new, "x": cause})
    tables = {"whole": numbered, "text": numbered.with_columns(id=pl.format("C{}", "id"))}
    for kind, table in tables.items():
        change = rankwise.compare(table, table, id="id", score=("old", "new"))
        with TemporaryDirectory() as folder:
            path = Path(folder, "change.rankwise")
            save = partial(rankwise.save, change, path, rows=True)
            saving, loading = median_seconds(save, partial(rankwise.load, path), repeats=3)
        what = f"a comparison of 2 million rows with {kind} ids, against the limit"
        yield Row(f"Saving {what}", saving, 1, at_most=1)
        yield Row(f"Loading {what}", loading, 1, at_most=1)
