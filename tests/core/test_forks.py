"""A forked worker gives the parent's answer or a clear error. It never hangs."""

import os
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks by default")

SETUP = """
import faulthandler, multiprocessing
from concurrent.futures import ProcessPoolExecutor
import numpy as np, polars as pl, rankwise as rw

X = np.random.default_rng(0).random((200, 3))
Y = X.argsort(axis=1).argsort(axis=1) + 1

def outcome(call):
    faulthandler.dump_traceback_later(120, exit=True)
    try:
        return str(eval(call))
    except rw.RankwiseError as error:
        return str(error)
    finally:
        faulthandler.cancel_dump_traceback_later()

def forked(calls):
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        return list(pool.map(outcome, calls))
"""
AFTER_POLARS = """
from sklearn.ensemble import HistGradientBoostingClassifier

frame = pl.DataFrame(X, ["a", "b", "c"])
frame.write_csv("rows.csv")
ex = rw.explain(frame, score="a")
fitted = rw.PairwiseRanker().fit(frame, Y)
result = rw.evaluate(fitted, X, Y, repeats=1, folds=2, n_jobs=1)
board = rw.leaderboard(Y)
rw.save(board, "board")
working = [
    "rw.ForestRanker(n_estimators=8, n_jobs=2).fit(X, Y).predict_reliability(X)",
    "rw.PairwiseRanker(HistGradientBoostingClassifier(max_iter=2)).fit(X, Y).predict(X)",
    "fitted.predict(X)",
    "rw.consensus(Y), rw.Mallows.fit(Y), rw.kendall_tau(Y, Y)",
    "rw.consensus(Y).to_dict(), rw.PlackettLuce.fit(Y).to_html()",
]
expected = list(map(outcome, working))
assert forked(working) == expected
refused = [
    "fitted.predict(frame)", "fitted.fit(X.astype(str), Y)", "rw.consensus(frame)",
    "rw.read_table('rows.csv')", "rw.scan_table('rows.csv')", "rw.read_rankings('rows.csv')",
    "rw.explain(frame)", "ex.summary", "ex.rules", "ex.ends", "ex.why(0)", "ex.apply(frame)",
    "ex.to_html()", "rw.save(ex, 'saved')", "rw.evaluate(fitted, X, Y)", "result.summary",
    "result", "result.to_html()", "result.diagnose(X)", "rw.ScorecardClassifier().fit(X, Y[:, 0])",
    "rw.segments(X, Y)", "rw.leaderboard(Y)", "rw.compare(frame, frame, id='a')", "board.to_dict()",
    "rw.load('board')",
]
for call, answer in zip(refused, forked(refused)):
    assert '"spawn"' in answer, (call, answer)
"""
AFTER_JOBLIB = """
import joblib

joblib.Parallel(2)(joblib.delayed(abs)(i) for i in range(2))
calls = ["rw.evaluate(rw.PairwiseRanker(), X, Y, repeats=1, folds=2, n_jobs=2).summary['mean']"]
assert forked(calls) == [outcome(calls[0].replace("n_jobs=2", "n_jobs=1"))]
"""


@pytest.mark.parametrize("code", [AFTER_POLARS, AFTER_JOBLIB], ids=["polars", "joblib"])
def test_a_forked_worker_answers_or_names_the_way_out(code, tmp_path):
    env = os.environ | {"OMP_NUM_THREADS": "2", "OMP_WAIT_POLICY": "passive"}
    command = [sys.executable, "-c", SETUP + code]
    done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, timeout=600)
    assert done.returncode == 0, done.stderr.decode()
