import numpy as np
import polars as pl
import pytest
from scipy.special import expit

import rankwise


def advice(is_straight, is_numeric=False, **options):
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=(2, 1_500))
    signal = a + b if is_straight else a * b
    y = signal + rng.normal(size=len(a)) if is_numeric else rng.random(len(a)) < expit(2 * signal)
    ex = rankwise.explain(pl.DataFrame({"a": a, "b": b, "y": y}), target="y", **options)
    return [note for note in ex.notes if note.code == "boosting-ranks-better"]


@pytest.mark.parametrize("is_numeric", [False, True])
def test_boosting_is_advised_only_where_a_straight_line_ranks_clearly_worse(is_numeric):
    [note] = advice(is_straight=False, is_numeric=is_numeric, top=0.1)
    assert "`model='boosting'`" in note
    assert not advice(is_straight=True, is_numeric=is_numeric, top=0.1)


def test_a_ranking_that_was_given_gets_no_advice():
    assert not advice(is_straight=False, score="a")
