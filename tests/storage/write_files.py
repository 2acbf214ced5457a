"""Write small files in the present format from synthetic data, and record what their models give.

    python -m tests.storage.write_files

Once a release writes a format, its files stand for those that users hold: never write them again.
"""

import json
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

import rankwise
from rankwise.storage.archive import FORMAT_VERSION
from tests.storage.released_files import ROWS, customers, outputs_of


def build_all():
    X, risk = customers(40)
    in_bath = (X["town"] == "Bath").fill_null(False).to_numpy()
    scores = np.column_stack([risk, np.full(40, np.median(risk)), 8 * in_bath])
    Y = pl.DataFrame(rankwise.from_scores(scores), ["tea", "ale", "milk"])
    relevant = pl.DataFrame({"tea": risk > np.median(risk), "milk": in_bath})
    yield "auto", rankwise.AutoRanker(n_jobs=1).fit(X[:10], Y[:10])
    yield "forest", rankwise.ForestRanker(3, n_jobs=1).fit(X, Y)
    tried = pl.DataFrame(np.where(np.eye(40, 3), np.nan, scores), Y.columns)
    yield "scores", rankwise.ScoreRanker(n_estimators=3, n_jobs=1).fit(X, tried)
    yield "neighbors", rankwise.MallowsNeighborsRanker(n_jobs=1).fit(X, Y)
    yield "pairwise", rankwise.PairwiseRanker().fit(X, Y)
    yield "constraint", rankwise.ConstraintRanker().fit(X, Y)
    fitted = rankwise.LogLinearRanker().fit(X[:20], Y[:20])
    yield "conformal_prefit", rankwise.ConformalRanker(fitted, 0.3, prefit=True).fit(X[20:], Y[20:])
    scorecards = rankwise.PairwiseRanker(rankwise.ScorecardClassifier(2))
    nested = rankwise.MultiLabelClassifier(rankwise.ConformalRanker(scorecards, 0.3))
    yield "nested", nested.fit(X, relevant)

    X, risk = customers(300)
    yield "scorecard", rankwise.ScorecardClassifier(5).fit(X, risk > np.median(risk))
    table = X.with_columns(risk=risk, left=risk > np.median(risk))
    small = {"top": 60, "max_length": 2, "max_rules": 8, "n_jobs": 1}
    columns = ["town", "built", "seen"]
    yield "explanation", rankwise.explain(table, score="risk", columns=columns, **small)
    options = {"rank": "risk", "target": "left", "columns": ["town", "age"]}
    yield "explanation_warning", rankwise.explain(table, **options, **small)

    in_bath = (X["town"] == "Bath").fill_null(False).to_numpy()
    scores = np.column_stack([risk, np.full(300, np.median(risk)), 8 * in_bath + risk[::-1]])
    Y = pl.DataFrame(rankwise.from_scores(scores), ["tea", "ale", "milk"])
    yield "plackett_luce", rankwise.PlackettLuce.fit(Y.with_columns(water=4), prior=0.5)
    yield "leaderboard", rankwise.leaderboard(Y, group=np.arange(300) % 8)
    yield "segments", rankwise.segments(X, Y, max_segments=3, n_jobs=1)

    texts = [f"ticket {i} is about a {kind}" for i in range(20) for kind in ("refund", "crash")]
    tickets = ROWS.sample(40, with_replacement=True, seed=0).with_columns(town=pl.Series(texts))
    solved = pl.DataFrame({"billing": [1.0, 0.0] * 20, "support": [0.5, 1.0] * 20})
    yield "text", rankwise.ScoreRanker(n_estimators=3, n_jobs=1).fit(tickets["town", "age"], solved)

    messy = X.select(
        "town",
        pl.col("built").dt.offset_by("20d").dt.strftime("%d/%m/%Y"),
        age=pl.when(pl.int_range(300) == 7).then(pl.lit("n/a")).otherwise(pl.col("age").cast(str)),
        id=pl.format("c{}", pl.int_range(300)),
    )
    with tempfile.TemporaryDirectory() as folder:
        messy.with_columns(risk=risk).write_csv(path := Path(folder, "messy.csv"))
        yield "explanation_messy", rankwise.explain(path, score="risk", id="id", **small)
    both = X.select("town", "age", id=pl.int_range(300), old=risk, new=risk + 9 * in_bath)
    yield "comparison", rankwise.compare(both, both, id="id", score=("old", "new"), n_jobs=1)


if __name__ == "__main__":
    folder = Path(__file__).with_name(f"format_{FORMAT_VERSION}")
    folder.mkdir(exist_ok=True)
    lines = []
    for name, model in build_all():
        rankwise.save(model, folder / f"{name}.rankwise", rows=True)
        lines.append(f'"{name}": {json.dumps(outputs_of(model))}')
    outputs = folder.with_name(f"{folder.name}_outputs.json")
    outputs.write_text("{\n" + ",\n".join(lines) + "\n}\n", "utf-8")
