"""Time and memory of each job at ten times its usual size. Linux only.

Usage: python -m benchmarks.growth [JOB ...]. Rules and rankers have their own measures.
"""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import polars as pl
from matplotlib.figure import Figure

import rankwise
from benchmarks import segments
from benchmarks.explain.workload import make_table
from benchmarks.harness import Row, call, main, seconds_and_megabytes
from benchmarks.leaderboard.workload import arena
from benchmarks.predict.workload import rankings


def _leaderboard(rows: int, labels: int) -> Callable:
    return partial(rankwise.leaderboard, pl.DataFrame(arena(rows, labels)))


def _segments(rows: int, columns: int, labels: int) -> Callable:
    planted = segments.GOLD & segments.OLD, segments.LAST_FIRST
    make = segments.planted(planted, n=rows, m=labels, n_columns=columns)
    return make(np.random.default_rng(0)).run


def _consensus(rows: int, labels: int) -> Callable:
    rng = np.random.default_rng(0)
    Y = segments.hide(rng, segments.rank(rng, segments.usual(rows, labels, 2 / labels)), 0.3)
    return partial(rankwise.consensus, Y)


def _compare(rows: int, columns: int) -> Callable:
    before = pl.DataFrame(make_table(rows, columns, continuous=True)).with_row_index("id")
    noise = np.random.default_rng(0).normal(0, 0.3, rows)
    after = before.with_columns(score=pl.col("score") + 0.3 * (pl.col("x0") > 1) + noise)
    return lambda: rankwise.compare(before, after, id="id", score="score", n_jobs=1).to_dict()


def _evaluate(rows: int, columns: int, labels: int) -> Callable:
    X, Y = rankings(rows, columns, labels)
    ranker = rankwise.PairwiseRanker()
    return partial(rankwise.evaluate, ranker, X, Y, repeats=1, folds=3, n_jobs=1)


def _adjusted(rows: int, effects: int, groups: int) -> Callable:
    rng = np.random.default_rng(0)
    votes = pl.DataFrame(arena(rows, 100, effects)).with_columns(
        prompt=rng.integers(groups, size=rows), worker=rng.integers(200, size=rows)
    )
    adjust = {f"effect {k}": (f"left_{k}", f"right_{k}") for k in range(effects)}
    return partial(rankwise.leaderboard, votes, adjust=adjust, side=True)


def _races(rows: int, labels: int, longest: int) -> Callable:
    """A long table of races of four, but for one. Then one label's duels, and a plan of votes."""
    rng = np.random.default_rng(0)
    fields = [rng.choice(labels, size, replace=False) for size in [longest] + [4] * rows]
    runners = np.concatenate(fields)
    times = rng.normal(size=labels)[runners] + rng.normal(size=len(runners))
    races = np.arange(len(fields)).repeat(list(map(len, fields)))
    table = pl.DataFrame({"race": races, "runner": runners, "time": times})

    def job() -> object:
        board = rankwise.leaderboard(table, long=table.columns, best="low")
        return board.versus(board.labels[0]), board.next_votes(200)

    return job


def _score_table(rows: int, labels: int) -> Callable:
    """With its page, its LaTeX and a figure."""
    table = pl.DataFrame(_scores(rows, labels)[1])

    def job() -> object:
        board = rankwise.leaderboard(table, labels=table.columns, best="high")
        return board.to_html(), board.to_latex(), board.plot(ax=Figure().subplots())

    return job


def _decisions(rows: int, columns: int, groups: int, categories: int) -> Callable:
    """All that follows the rules: drivers, differences, gains, audit, check and the report."""
    rng = np.random.default_rng(0)
    table = pl.DataFrame(make_table(rows, columns, continuous=True)).with_columns(
        left=pl.col("score") + rng.normal(size=rows) > 1,
        branch=rng.integers(groups, size=rows),
        job=rng.integers(categories, size=rows).astype(str),
    )

    def job() -> object:
        options = {"target": "left", "group": "branch", "audit": "job", "n_jobs": 1}
        ex = rankwise.explain(table, score="score", **options)
        asked = ex.why(0, than=1), ex.gains(value=9, cost=1), ex.to_frame(), ex.check(table)
        return asked, ex.to_html(), ex.plot(ax=Figure().subplots())

    return job


def _texts(rows: int, words: int) -> tuple[pl.DataFrame, np.ndarray]:
    """Words that are as uneven as real ones, and a score that one of them raises."""
    rng = np.random.default_rng(0)
    codes = rng.zipf(1.2, (rows, words)) % 20_000
    texts = pl.DataFrame({"text": [" ".join(f"w{code}" for code in row) for row in codes]})
    return texts, 2 * (codes == words // 2).any(axis=1) + rng.normal(size=rows)


def _word_rules(rows: int, words: int) -> Callable:
    texts, score = _texts(rows, words)
    return lambda: rankwise.explain(texts, score=score, conditions="words", n_jobs=1).to_dict()


def _routing(rows: int, words: int) -> Callable:
    texts, score = _texts(rows, words)
    S = np.column_stack([score, np.ones(rows)])
    return lambda: rankwise.ScoreRanker(n_jobs=1).fit(texts, S).predict(texts)


def _scores(rows: int, labels: int) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, 8))
    return X, X @ rng.normal(size=(8, labels)) + rng.normal(size=(rows, labels))


def _budgets(rows: int, labels: int) -> Callable:
    """The frontier, and then choices and chances from a fit on all rows."""
    (X, S), costs = _scores(rows, labels), 1 + np.arange(labels)
    ranker = rankwise.ScoreRanker(n_estimators=20, n_jobs=1)

    def job() -> object:
        ev = rankwise.evaluate(ranker, X, S, best="high", costs=costs, repeats=1, folds=2, n_jobs=1)
        ranker.fit(X, S)
        return ev.to_html(), ranker.choose(X, costs=costs, budget=2), ranker.predict_within(X)

    return job


# Each job's usual size, and how much more work ten times as many of each would need.
JOBS = {
    "leaderboard": (_leaderboard, {"rows": (1_000_000, 10), "labels": (130, 100)}),
    "segments": (_segments, {"rows": (20_000, 10), "columns": (20, 10), "labels": (10, 100)}),
    "consensus": (_consensus, {"rows": (100_000, 10), "labels": (10, 100)}),
    "compare": (_compare, {"rows": (30_000, 10), "columns": (30, 10)}),
    "evaluate": (_evaluate, {"rows": (3_000, 10), "columns": (10, 10), "labels": (5, 100)}),
    "adjusted": (_adjusted, {"rows": (50_000, 10), "effects": (2, 10), "groups": (2_000, 2)}),
    "races": (_races, {"rows": (10_000, 10), "labels": (400, 10), "longest": (40, 2)}),
    "score-table": (_score_table, {"rows": (1_000, 10), "labels": (20, 100)}),
    "decisions": (
        _decisions,
        {"rows": (20_000, 10), "columns": (15, 10), "groups": (10, 2), "categories": (10, 2)},
    ),
    "word-rules": (_word_rules, {"rows": (5_000, 10), "words": (20, 10)}),
    "routing": (_routing, {"rows": (2_000, 10), "words": (30, 10)}),
    "budgets": (_budgets, {"rows": (1_000, 10), "labels": (4, 100)}),
}


def measure(job: str, **sizes: int) -> list[float]:
    """It is called in a fresh process. A first run loads the libraries and the kernels.

    That run is small, because the measured one would reuse its memory without counting it.
    """
    make, usual = JOBS[job]
    first = {name: size for name, (size, _) in usual.items()}
    make(**first | {"rows": min(2_000, first["rows"] // 20)})()
    return seconds_and_megabytes(make(**sizes))


def growth(job: str) -> Iterator[Row]:
    usual = {name: size for name, (size, _) in JOBS[job][1].items()}
    small = call("benchmarks.growth.measure", job=job, **usual)
    for name, (size, work) in JOBS[job][1].items():
        large = call("benchmarks.growth.measure", job=job, **usual | {name: 10 * size})
        for what, unit, *figures in zip(("time", "memory"), ("s", "MB"), large, small, strict=True):
            title = f"`{job}`, {10 * size:,} {name} against {size:,}: {what}"
            yield Row(title, *figures, at_most=1.2 * work, unit=unit)


if __name__ == "__main__":
    main({job: partial(growth, job) for job in JOBS}, packages=["rankwise", "numpy", "polars"])
