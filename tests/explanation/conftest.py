import numpy as np
import polars as pl
import pytest


@pytest.fixture(scope="session")
def wide():
    """600 rows of 30 three-valued columns that follow the score: some thousands of rules."""
    rng = np.random.default_rng(0)
    score = rng.standard_normal(600)
    noisy = score[:, None] + rng.standard_normal((600, 30))
    return pl.DataFrame(np.digitize(noisy, [-0.7, 0.7])).with_columns(score=score)


@pytest.fixture(scope="session")
def cut_of():
    """The rows that an explanation holds. No public name shows whether it streamed its table."""
    return lambda ex: ex._findings.cut


@pytest.fixture(scope="session")
def content_of():
    """The `content` and the `details` that the views are drawn from."""
    return lambda ex: ex._parts
