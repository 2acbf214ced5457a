"""Read and explain each public table, and a synthetic one that is large enough to be streamed."""

from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

import rankwise
from benchmarks.release.outputs import of_explanation, of_model, refusal, sample

FAILURES = ["Product ID", "TWF", "HDF", "PWF", "OSF", "RNF"]
STULONG = {"rank": "Rank", "target": "DEATH?"}
TELCO = {"id": "customerID", "target": "Churn"}

# The name of a case, with its file and the options of `explain`.
QUESTIONS = {
    "adult": ("adult.csv", {"score": "hours-per-week", "target": "income"}),
    "ai4i": ("ai4i.csv", {"score": "Torque [Nm]", "id": "UDI", "exclude": FAILURES}),
    "ai4i-svm": ("ai4i.csv", {"target": "Machine failure", "id": "UDI", "exclude": FAILURES}),
    "australian-svm": ("australian.csv", {"target": "class", "categorical": ["A4", "A5", "A6"]}),
    "bank": ("bank.csv", {"score": "duration", "target": "y", "top": 300, "bottom": 0.2}),
    "bank-boosting": ("bank.csv", {"target": "y", "model": "boosting"}),
    "credit_g-bins": ("credit_g.csv", {"score": "credit_amount", "bins": 4, "measure": "entropy"}),
    "credit_g-scorecard": ("credit_g.csv", {"target": "class", "model": "scorecard", "top": 0.1}),
    "cwur": ("cwur.csv", {"rank": "world_rank", "max_rules": 500}),
    "cwur-group": ("cwur.csv", {"score": "score", "group": "year", "exclude": ["world_rank"]}),
    "heart-svm": ("heart.csv", {"target": "Class", "positive": 2, "top": 0.2}),
    "heart-small-ends": ("heart.csv", {"score": "age", "top": 5, "measure": "laplace"}),
    "letor-group": ("letor_mq2008.txt", {"score": "label", "group": "qid", "max_length": 2}),
    "qs": ("qs_2024.csv", {"rank": "2024 RANK", "id": "Institution Name", "max_length": 2}),
    "qs-ranks-as-score": ("qs_2024.csv", {"score": "2024 RANK", "max_length": 1}),
    "stulong": ("stulong.csv", STULONG),
    "stulong-auto": ("stulong.csv", STULONG | {"top": "auto"}),
    "stulong-reversed": ("stulong.csv", {"score": "Rank", "target": "DEATH?", "max_length": 2}),
    "stulong-long-rules": ("stulong.csv", STULONG | {"max_length": None, "min_coverage": 0.6}),
    "telco": ("telco_churn.csv", TELCO | {"score": "MonthlyCharges", "measure": "purity"}),
    "telco-scorecard": ("telco_churn.csv", TELCO | {"model": "scorecard"}),
    "happiness": ("world_happiness_2021.csv", {"score": "Ladder_score", "top": 0.2}),
    "happiness-row-order": ("world_happiness_2021.csv", {"id": "Country_name", "max_length": 2}),
}


def cases(data: Path):
    folder = data / "tables"
    for file in sorted({file for file, _ in QUESTIONS.values()}):
        yield f"read-{Path(file).stem}", partial(read, folder / file)
    for name, (file, options) in QUESTIONS.items():
        yield name, partial(explain, folder / file, options)
    for source in ("glob", "lazy", "pandas"):
        yield f"bank-{source}", partial(explain_other_source, folder / "bank.csv", source)
    yield "streamed-glob", partial(explain_stream, lazy=False, target="failed", id="serial")
    yield "streamed-lazy-group", partial(explain_stream, lazy=True, group="site")
    yield "refusals", partial(refusals, folder / "heart.csv")
    yield "stray-quotes", partial(refusal, rankwise.read_table, folder / "cwur.csv")


def readable(path):
    """cwur.csv is refused for quotes inside a quoted name, so use a copy without those lines."""
    if path.name != "cwur.csv":
        return path
    lines = path.read_bytes().splitlines(keepends=True)
    Path("copy.csv").write_bytes(b"".join(line for line in lines if line.count(b'"') <= 2))
    return Path("copy.csv")


def read(path):
    table = rankwise.read_table(readable(path))
    return {"frame": table.frame, "notes": table.notes}


def some_rows(path):
    frame = rankwise.read_table(readable(path)).frame
    return frame[sample(frame.height, 300)]


def explain(path, options):
    ex, rows = rankwise.explain(readable(path), n_jobs=1, **options), some_rows(path)
    outputs = of_explanation(ex, rows)
    if isinstance(ex.model, rankwise.ScorecardClassifier):
        outputs["model"] = of_model(ex.model, rows)
    return outputs


def explain_other_source(path, source):
    frame = rankwise.read_table(path).frame
    for number, part in enumerate(frame.iter_slices(2000)):
        part.write_csv(f"part-{number}.csv")
    given = {"glob": lambda: "part-*.csv", "lazy": frame.lazy, "pandas": frame.to_pandas}[source]()
    return of_explanation(rankwise.explain(given, score="duration", n_jobs=1), frame.head(300))


def explain_stream(lazy, **options):
    """Only a table of over 20 million cells is streamed, so constant columns pad this one."""
    rng, n_rows = np.random.default_rng(0), 250_000
    age, load = rng.integers(60, size=n_rows), rng.random(n_rows).round(3)
    maker = rng.choice(["A", "B", "C"], n_rows)
    risk = 2 * ((age >= 40) & (load >= 0.7)) + (maker == "B") + rng.standard_normal(n_rows)
    frame = pl.DataFrame({"age": age, "load": load, "maker": maker, "risk": risk}).with_columns(
        *(pl.lit(0, pl.Int8).alias(f"padding {number}") for number in range(90)),
        serial=np.arange(n_rows) + 1000,
        site=rng.integers(4, size=n_rows),
        failed=risk + rng.standard_normal(n_rows) > 2,
    )
    for number, part in enumerate(frame.iter_slices(100_000)):
        part.write_parquet(f"part-{number}.parquet")
    source = pl.scan_parquet("part-*.parquet") if lazy else "part-*.parquet"
    columns = ["age", "load", "maker"]
    ex = rankwise.explain(source, score="risk", columns=columns, top=0.01, n_jobs=1, **options)
    middle = [ex.why(row).to_dict() for row in (1000, 200_000)]
    return of_explanation(ex, frame.head(300)) | {"why_in_the_middle": middle}


def refusals(path):
    mistakes = {
        "unknown column": {"score": "Age at entry"},
        "score and rank": {"score": "age", "rank": "thal"},
        "ends overlap": {"score": "age", "top": 200, "bottom": 200},
        "unknown model": {"target": "Class", "model": "tree"},
        "coverage out of range": {"score": "age", "min_coverage": 2},
    }
    return {name: refusal(rankwise.explain, path, **given) for name, given in mistakes.items()}
