"""One result of each kind, on made-up data with the long names and raw numbers of real tables."""

import html
import re
from functools import cache

import numpy as np
import polars as pl

import rankwise

MARKUP = "</title></svg>\"'><img src=x><script>document.title='ran'</script>&amp;{{ 1 }}"
N = 400
_rng = np.random.default_rng(0)
X = pl.DataFrame(
    {
        "months_since_the_last_purchase": _rng.integers(0, 72, N),
        "Payment method": _rng.choice(["Bank transfer (automatic)", "Electronic check"], N),
        "region": _rng.choice(["North", "South", "East"], N),
        "monthly charge": _rng.lognormal(4, 0.5, N).round(2),
        "share_of_returns": _rng.random(N) / 7,
    }
)
_months, _by_check = X[:, 0].to_numpy() / 24, X[:, 1].to_numpy() == "Electronic check"
_risk = _months + _by_check + 9 * X[:, 4].to_numpy() + _rng.normal(0, 0.4, N)
CUSTOMERS = X.with_columns(
    customer=pl.format("{}-KXQZW", pl.int_range(1000, 1000 + N)),
    risk=np.exp(3 * _risk) / 3e7,
    later=np.exp(3 * (_risk + (X["region"] == "North").to_numpy())) / 3e7,
    left=_risk + _rng.normal(0, 1, N) > 3,
)
LABELS = ["Falcon Instruct (40B)", "gpt-3.5-turbo-0613", "Claude v1", "a_solver_with_a_long_name"]
_times = np.c_[_months, 3 - _months, 2 - _by_check, np.full(N, 2)] + _rng.normal(0, 0.5, (N, 4))
TIMES = pl.DataFrame(np.exp(_times) / 3e4, LABELS)
Y = pl.DataFrame(rankwise.from_scores(-_times), LABELS)
WEIGHTS = _rng.lognormal(0, 0.3, N)


def _votes():
    rng, names = np.random.default_rng(1), np.array([f"{x} {k}" for x in LABELS for k in "SML"])
    left = rng.integers(0, 12, 900)
    right = (left + rng.integers(1, 12, 900)) % 12
    longer = rng.normal(0, 3e4, 900)
    wins = (right - left) / 4 + longer / 4e4 + rng.logistic(size=900) > 0
    columns = {"left": names[left], "right": names[right], "longer": longer}
    return pl.DataFrame(columns | {"winner": names[np.where(wins, left, right)]})


def _evaluated(Y, **options):
    rankers = {"pairwise": rankwise.PairwiseRanker(), "constraint": rankwise.ConstraintRanker()}
    return rankwise.evaluate(rankers, X, Y, repeats=1, folds=3, n_jobs=1, **options)


_MAKERS = {
    "explanation": lambda: rankwise.explain(
        CUSTOMERS, score="risk", id="customer", target="left", audit="region", exclude=["later"]
    ),
    "comparison": lambda: rankwise.compare(
        CUSTOMERS, CUSTOMERS, id="customer", score=("risk", "later")
    ),
    "evaluation": lambda: _evaluated(TIMES, best="low"),
    "diagnosis": lambda: _evaluated(Y, missing=[0, 0.3]).diagnose(X),
    "leaderboard": lambda: rankwise.leaderboard(_votes(), adjust=["longer"], elo=1000),
    "weighted leaderboard": lambda: rankwise.leaderboard(
        Y.with_columns(weight=WEIGHTS), labels=LABELS, weight="weight"
    ),
    "segments": lambda: rankwise.segments(X, Y, sample_weight=WEIGHTS),
    "consensus": lambda: rankwise.consensus(Y, WEIGHTS),
    "mallows": lambda: rankwise.Mallows.fit(Y),
    "plackett-luce": lambda: rankwise.PlackettLuce.fit(Y),
}
KINDS = list(_MAKERS)


def text_of(page):
    body = re.search("<main>(.*)</main>", page, re.S)[1]
    return " ".join(html.unescape(re.sub("<[^>]*>", "", body)).split())


@cache
def result_of(kind):
    return _MAKERS[kind]()
