import os
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import rankwise

rng = np.random.default_rng(0)
N = 1500
X = rng.normal(size=N)
Y = X + rng.normal(size=N) > 1.2
SOME = rng.random(N) < 0.3


def named(ex, code):
    return [name for note in ex.notes if note.code == code for name in note.columns]


@pytest.mark.parametrize("outcome", [Y, ~Y])
@pytest.mark.parametrize(
    "leak",
    [
        lambda y: y & SOME,
        lambda y: np.where(y & SOME, "closed", rng.choice(["a", "b"], N)),
        lambda y: np.where(y & SOME, np.nan, rng.random(N)),
        lambda y: np.where(y & SOME, rng.random(N), 0),
        lambda y: [f"ticket {k}" if hit else None for k, hit in enumerate(y & SOME)],
        lambda y: (rng.integers(0, 100, N) + 100 * y).astype("datetime64[D]"),
        lambda y: (2 * rng.integers(0, 25, N) + y).astype(str),
    ],
)
def test_a_column_that_all_but_implies_either_outcome_is_named(leak, outcome):
    frame = pl.DataFrame({"x": X, "rare": rng.random(N) < 0.01, "leak": leak(outcome), "y": Y})
    ex = rankwise.explain(frame, score=X + rng.normal(size=N), target="y", max_length=1)
    assert named(ex, "target-leaked") == ["leak"]


def test_a_copy_of_a_numeric_target_is_named():
    frame = pl.DataFrame({"x": X + rng.normal(size=N), "leak": np.exp(X), "y": X})
    assert named(rankwise.explain(frame, target="y"), "target-leaked") == ["leak"]


def test_a_copy_of_the_score_is_judged_inside_groups():
    group = np.arange(N) // 5
    frame = pl.DataFrame({"g": group, "level": group * 1.5, "copy": X - 9 * group})
    ex = rankwise.explain(frame, score=X + 9 * group, group="g")
    assert named(ex, "score-copied") == ["copy"]


@pytest.mark.slow
@pytest.mark.skipif("RANKWISE_DATA" not in os.environ, reason="needs the public data")
@pytest.mark.parametrize(
    ("name", "target", "leaks"),
    [
        ("ai4i", "Machine failure", ["TWF", "HDF", "PWF", "OSF"]),
        *((name, None, []) for name in ("telco_churn", "adult", "bank", "credit_g", "heart")),
    ],
)
def test_real_leaks_are_named_and_honest_columns_are_not(name, target, leaks):
    frame = rankwise.read_table(Path(os.environ["RANKWISE_DATA"], f"tables/{name}.csv")).frame
    ex = rankwise.explain(frame, target=target or frame.columns[-1], max_length=1)
    assert named(ex, "target-leaked") == leaks
