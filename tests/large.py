"""Fixtures for tables that are streamed."""

from itertools import pairwise

import numpy as np
import polars as pl
import pytest

from rankwise.reading.stream import batches as folding
from rankwise.reading.stream import source


@pytest.fixture
def always_stream(monkeypatch):
    """Stream even a short table, and merge often. Its whole middle fits in the sample."""
    whole = source.Source.whole
    monkeypatch.setattr(source.Source, "whole", lambda s, most: None if most else whole(s, None))
    monkeypatch.setattr(folding, "ROWS_TO_MERGE", 4)


@pytest.fixture(scope="session")
def customers():
    """Make n rows with whole-number scores, so that many rows tie at each cut."""

    def make(n, seed=0):
        rng = np.random.default_rng(seed)
        plan = pl.Series(["basic", "family", "pro", None]).gather(rng.integers(4, size=n))
        age, spend = rng.integers(18, 90, n), rng.gamma(2, 50, n).round(2)
        at_risk = (plan == "pro").fill_null(False).to_numpy() & (spend > 120)
        risk = 6 * at_risk - age / 20 + rng.standard_normal(n)
        return pl.DataFrame(
            {
                "name": [f"C{k:06}" for k in rng.permutation(n)],
                "index": np.arange(n),
                "plan": plan,
                "age": age,
                "spend": pl.Series(spend).set(pl.Series(rng.random(n) < 0.05), None),
                "since": pl.Series(rng.integers(15_000, 20_000, n)).cast(pl.Date),
                "paper": rng.random(n) < 0.3,
                "region": rng.choice(["north", "south", "west"], n),
                "left": np.where(risk + 2 * rng.standard_normal(n) > 1, "yes", "no"),
                "risk": (4 * risk).round().astype(int),
            }
        )

    return make


@pytest.fixture(scope="session")
def split():
    """Write a frame as files that start at the given rows, and return their glob."""

    def write(frame, folder, starts, kind="parquet", **options):
        for k, (start, stop) in enumerate(pairwise([0, *starts, frame.height])):
            getattr(frame[start:stop], f"write_{kind}")(folder / f"part-{k}.{kind}", **options)
        return str(folder / f"part-*.{kind}")

    return write
