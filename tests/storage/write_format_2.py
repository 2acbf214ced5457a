"""Write small files in format 2 from synthetic data, and record the outputs that their models gave.

    python -m tests.storage.write_format_2

Once a release writes format 2, these stand for files that users hold: never write them again.
"""

import json
from pathlib import Path

import numpy as np
import polars as pl

import rankwise
from tests.storage.released_files import customers, outputs_of

FORMAT_2 = Path(__file__).parent / "format_2"
OUTPUTS = Path(__file__).parent / "format_2_outputs.json"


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


if __name__ == "__main__":
    FORMAT_2.mkdir(exist_ok=True)
    lines = []
    for name, model in build_all():
        rankwise.save(model, FORMAT_2 / f"{name}.rankwise")
        lines.append(f'"{name}": {json.dumps(outputs_of(model))}')
    OUTPUTS.write_text("{\n" + ",\n".join(lines) + "\n}\n", "utf-8")
