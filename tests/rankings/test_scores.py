import copy
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.stats import rankdata
from sklearn.model_selection import train_test_split

import rankwise
from rankwise import PairwiseRanker, RankwiseWarning, from_scores
from rankwise.rankings.scores import scores_notes

RNG = np.random.default_rng(0)
X = RNG.normal(size=(60, 4))
P = from_scores(X)
NAMES = ["tea", "milk", "juice", "water"]
FRAME = pl.DataFrame(X, NAMES)


@pytest.mark.parametrize("S", [X, abs(X), RNG.random((60, 4)), RNG.integers(0, 100, (60, 4)), -P])
def test_scores_given_as_positions_get_one_warning(S):
    with pytest.warns(RankwiseWarning, match="from_scores") as caught:
        PairwiseRanker().fit(X, S)
    with pytest.warns(RankwiseWarning, match="from_scores") as in_folds:
        rankwise.evaluate(PairwiseRanker(), X, S, repeats=1, folds=2, n_jobs=1)
    assert len(caught) == len(in_folds) == 1


@pytest.mark.parametrize(
    "Y",
    [
        P - 1,
        P * 10,
        P / 4,
        rankdata(X.round(), axis=1),
        np.where(X > 0, P, np.nan),
        np.where(P > 2, 999, P),
        from_scores(RNG.random((60, 25)))[:, :3],
        (P + P[::-1] + np.roll(P, 1, axis=0)) / 3,
    ],
)
def test_positions_of_any_style_get_no_warning(Y):
    assert scores_notes(Y) == []


@pytest.mark.parametrize("frame", [FRAME, pd.DataFrame(X, columns=NAMES)])
def test_the_names_of_a_frame_of_scores_reach_the_ranker(frame):
    Y = from_scores(frame)
    split = train_test_split(Y, train_size=30, random_state=0)[0]
    for kept in (
        Y,
        Y[:30],
        Y[X[:, 0] > 0, :],
        split,
        copy.deepcopy(Y),
        pickle.loads(pickle.dumps(Y)),
    ):
        assert PairwiseRanker().fit(X[: len(kept)], kept).label_names_ == NAMES


def test_named_positions_are_an_array_and_other_columns_lose_the_names():
    Y = from_scores(FRAME)
    assert isinstance(Y, np.ndarray)
    assert (repr(Y), Y.tolist(), Y[3, 1], type(Y.mean())) == (
        repr(P),
        P.tolist(),
        P[3, 1],
        np.float64,
    )
    for other in (Y[:, ::-1], Y[:, [1, 0, 2, 3]], 5 - Y, np.roll(Y, 1, axis=1), Y[:4].T):
        assert PairwiseRanker().fit(X[: len(other)], other).label_names_[0] == "L1"


def test_named_positions_with_other_names_are_matched_by_position():
    ranker, other = PairwiseRanker().fit(X, pl.DataFrame(P, list("abcd"))), from_scores(FRAME)
    assert ranker.score(X, other) == ranker.score(X, P)
    assert rankwise.kendall_tau(pl.DataFrame(P, list("abcd")), other) == 1
    assert rankwise.kendall_tau(other, from_scores(pl.DataFrame(X, list("abcd")))) == 1
