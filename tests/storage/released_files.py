"""Small saved files that rankwise 0.1.0 wrote from synthetic data, and the outputs that it gave.

The files are in `format_1`, and the outputs in `released_outputs.json`. They stand for files that
users hold, so never write them again with newer code. To add one, add it to `build_all`, and run
this with the source of the release. It leaves the existing files and outputs as they are.

    PYTHONPATH=path/to/release/src python -m tests.storage.released_files
"""

import html
import json
import re
import tempfile
from contextlib import suppress
from datetime import date, datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl

import rankwise
from rankwise.core.notes import collect_warnings

FORMAT_1 = Path(__file__).parent / "format_1"
OUTPUTS = Path(__file__).parent / "released_outputs.json"

# The rows to predict, with gaps and with a town that no training row has.
ROWS = pl.DataFrame(
    {
        "town": ["Ayr", "Bath", "Hull", None],
        "age": [75, 25, None, 50],
        "built": [date(2019, 3, 1), date(2001, 1, 1), date(2018, 1, 1), None],
        "seen": [datetime(2024, 1, 1, 16, 30), datetime(2024, 1, 1, 6), None, datetime(2024, 2, 5)],
        "insured": [True, False, None, True],
    }
)


def outputs_of(model):
    """What a loaded file gives, as plain data."""
    match type(model).__name__:  # By name, because the release lacks these classes.
        case "PlackettLuce":
            return {"labels": list(model.labels), "pairwise": _lists(model.pairwise())}
        case "Leaderboard":
            return model.to_dict()
        case "Comparison":
            figures = {"tau": model.tau, "overlap": model.overlap, "notes": model.notes}
            moves = model.moves.select("id", "before", "after", "change", "status")
            top = model.explanation.to_frame()
            return figures | {"moves": _lists(moves.rows()), "risers": _lists(top.rows())}
        case "Segments":
            return model.to_dict() | {"apply": model.apply(ROWS).to_dict(as_series=False)}
    if not isinstance(model, rankwise.Explanation):
        methods = [name for name in dir(model) if name.startswith(("predict", "decision_"))]
        found = {}
        for method in methods:
            # The last row is far outside the training data, and old models refuse newer methods.
            with collect_warnings(), suppress(rankwise.InputError, AttributeError):
                found[method] = _lists(getattr(model, method)(ROWS))
        labels = list(getattr(model, "label_names_", []))
        return {"class": type(model).__name__, "labels": labels, **found}
    page, why = model.to_html(), model.why(ROWS.row(0, named=True))
    figures = ("end", "rule", "count_top", "count_bottom", "p_adjusted")
    portraits = [model.portrait(end) for end in ("top", "bottom")]
    return {
        "sizes": [model.n_rows, model.n_top, model.n_bottom, model.complete],
        "auc": model.auc,
        "notes": model.notes,
        "warnings": warnings_in(page, model.notes),
        "rules": _lists(model.rules.select(figures).rows()),
        "summary": _lists(model.summary.select(*figures, "share_all", "precision").rows()),
        "conditions": [rule["conditions"] for rule in model.to_dict()["summary"]],
        "sql": [rule["sql"] for rule in model.to_dict()["summary"]],
        "portraits": [portrait and portrait["rule"] for portrait in portraits],
        "histograms": _lists(model.histograms.rows()),
        "apply": model.apply(ROWS).to_dict(as_series=False),
        "why": [[rule["rule"] for rule in why.met], [miss.condition for miss in why.missed]],
    }


def warnings_in(page, notes):
    """The number of the note that each warning of a report shows, or None if it shows no note."""
    warnings = re.findall(r'<(\w+) class="warning">(.*?)</\1>', page, re.S)
    shown = [html.unescape(re.sub(r"<.*?>", "", text)) for _, text in warnings]
    bare = [note.replace("`", "") for note in notes]
    return [next((i for i, note in enumerate(bare) if note in text), None) for text in shown]


def _lists(value):
    if isinstance(value, list | tuple):
        return [_lists(item) for item in value]
    return value.tolist() if isinstance(value, np.ndarray) else value


def customers(n_rows):
    """Text, numbers, dates, times and booleans, each with gaps, and a risk that follows them."""
    rng = np.random.default_rng(0)
    town, age = rng.choice(["Ayr", "Bath", "Cork"], n_rows), rng.integers(2, 9, n_rows) * 10
    years, days = rng.integers(5, size=(2, n_rows))
    frame = pl.DataFrame(
        {
            "town": town,
            "age": age,
            "built": pl.Series([date(2000 + 5 * i, 1, 1) for i in range(5)])[years],
            "seen": pl.Series(
                [datetime(2024, 1, 1, 6) + timedelta(hours=2.5 * i) for i in range(5)]
            )[days],
            "insured": rng.random(n_rows) < 0.5,
        }
    )
    gaps = [pl.when(pl.Series(rng.random(n_rows) > 0.05)).then(column) for column in frame.columns]
    risk = age / 20 + (town == "Ayr") + 0.7 * (years + days) + rng.normal(0, 0.3, n_rows)
    return frame.select(gaps), risk


def explanations():
    X, risk = customers(300)
    rng = np.random.default_rng(1)
    table = X.with_columns(risk=risk, left=risk > np.median(risk), coin=rng.random(300) < 0.5)
    table = table.with_columns(risk=pl.when(pl.int_range(300) >= 3).then("risk"))  # For a note.
    place = (-risk).argsort().argsort() + 1
    published = X.with_columns(place=pl.Series([f"={i}" if i % 9 == 0 else str(i) for i in place]))

    def explain(data=table, **options):
        small = {"columns": ["town", "age"], "top": 60, "max_length": 2, "max_rules": 8}
        return rankwise.explain(data, n_jobs=1, **small | options)

    copied = table.with_columns(age=(pl.col("risk").rank() // 40 + 2) * 10)
    yield "copy_of_score", explain(copied, score="risk")
    yield "small_ends", explain(score="risk", top=4)
    yield "chance_outcome", explain(score="risk", target="coin")
    yield "reversed_outcome", explain(rank="risk", target="left")
    with tempfile.TemporaryDirectory() as folder:  # Ranks such as "=17" are read only in a file.
        published.write_csv(Path(folder, "places.csv"))
        yield "ranks_as_score", explain(Path(folder, "places.csv"), score="place")
    yield "nothing_significant", explain(score=rng.random(300))
    yield "three_warnings", explain(copied, rank="risk", target="left", top=4)
    yield "dates", explain(score="risk", columns=["built", "seen"])
    yield "groups", explain(score="risk", group="town", columns=["age", "built"], top=0.2)
    yield "scorecard", explain(target="left", model="scorecard", columns=["age", "built"])

    X, risk = customers(250_000)  # Only a table of over 20 million cells is streamed.
    padding = [pl.lit(0, pl.Int8).alias(f"padding {number}") for number in range(90)]
    yield "streamed", explain(X.with_columns(*padding, risk=risk).lazy(), score="risk", top=2000)


def models():
    X, risk = customers(40)
    scores = np.column_stack(
        [risk, np.full(40, np.median(risk)), 8 * (X["town"] == "Bath").fill_null(False).to_numpy()]
    )
    positions = rankwise.delete_labels(rankwise.from_scores(scores), 0.1, random_state=0)
    Y = pl.DataFrame(positions, ["tea", "ale", "milk"])
    forest = rankwise.ForestRanker(3, n_jobs=1, random_state=0)
    neighbors = rankwise.MallowsNeighborsRanker(n_jobs=1)
    fitted = rankwise.LogLinearRanker().fit(X[:20], Y[:20])
    few = X[:10], Y[:10]  # AutoRanker keeps many trees, whose size follows the number of rows.
    yield "mixed_auto", rankwise.AutoRanker(n_jobs=1, random_state=0).fit(*few)
    for name, ranker in {
        "mixed_forest": forest,
        "mixed_neighbors": neighbors,
        "mixed_pairwise": rankwise.PairwiseRanker(),
        "mixed_constraint": rankwise.ConstraintRanker(random_state=0),
        "mixed_loglinear": rankwise.LogLinearRanker(),
        "conformal_forest": rankwise.ConformalRanker(forest, 0.3),
        "conformal_neighbors": rankwise.ConformalRanker(neighbors, 0.3, incomplete="skip"),
        "conformal_full_range": rankwise.ConformalRanker(rankwise.PairwiseRanker(), 0.01),
    }.items():
        yield name, ranker.fit(X, Y)
    yield "conformal_prefit", rankwise.ConformalRanker(fitted, 0.3, prefit=True).fit(X[20:], Y[20:])
    yield "conformal_auto", rankwise.ConformalRanker(rankwise.AutoRanker(n_jobs=1), 0.4).fit(*few)
    relevant = pl.DataFrame({"tea": scores[:, 0] > scores[:, 1], "milk": scores[:, 2] > 0})
    yield "multilabel_default", rankwise.MultiLabelClassifier().fit(X[:10], relevant[:10])
    yield "multilabel_neighbors", rankwise.MultiLabelClassifier(neighbors).fit(X, relevant)
    X, risk = customers(300)
    yield "mixed_scorecard", rankwise.ScorecardClassifier(5).fit(X, risk > np.median(risk))


def build_all():
    yield from ((f"explanation_{name}", ex) for name, ex in explanations())
    yield from models()


if __name__ == "__main__":
    recorded = json.loads(OUTPUTS.read_text("utf-8")) if OUTPUTS.exists() else {}
    for name, model in build_all():
        if name not in recorded:
            rankwise.save(model, FORMAT_1 / f"{name}.rankwise")
            recorded[name] = outputs_of(model)
    entries = [
        f'"{name}": {{\n'
        + ",\n".join(f'  "{key}": {json.dumps(value)}' for key, value in outputs.items())
        + "\n}"
        for name, outputs in recorded.items()
    ]
    OUTPUTS.write_text("{\n" + ",\n".join(entries) + "\n}\n", "utf-8")
