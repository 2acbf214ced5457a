"""Read each public set of rankings, find its consensus, and fit every ranker to a sample of it."""

from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

import rankwise
from benchmarks.release.outputs import of_model, of_page, refusal, sample

N_TRAINING, N_TEST = 150, 30

# The files that match each pattern, with the options of `read_rankings`. `votes/llmfao.csv` holds
# comparisons of pairs, which are not read as rankings.
SETS = {
    "label_ranking/*.csv": {"labels": "L*"},
    "ties/*.csv": {"labels": "L*"},
    "formats/*.[st]o[ci]": {},
    "formats/*.txt": {},
    "formats/*.xarff": {},
    "formats/*.xls": {"labels": "column_5,column_6,column_7"},
    "scores/*-*.csv": {"labels": "par10_*", "best": "low", "id": "instance", "group": "fold"},
    "scores/amination_yields.csv": {"long": "reaction,conditions,yield", "best": "high"},
    "votes/beans.csv": {"ranking": "ranking"},
    "votes/nascar_2002.csv": {"long": "race,driver,position"},
}
MULTILABEL = {"emotions": 6, "yeast": 14}  # The labels are this many columns, at the end.


def rankers():
    return {
        "auto": rankwise.AutoRanker(n_jobs=1, random_state=0),
        "forest": rankwise.ForestRanker(20, n_jobs=1, random_state=0),
        "neighbors": rankwise.MallowsNeighborsRanker(n_jobs=1),
        "pairwise": rankwise.PairwiseRanker(),
        "constraint": rankwise.ConstraintRanker(random_state=0),
        "loglinear": rankwise.LogLinearRanker(),
        "conformal": rankwise.ConformalRanker(rankwise.ForestRanker(10, n_jobs=1, random_state=0)),
    }


def cases(data: Path):
    for pattern, options in SETS.items():
        paths = sorted(data.glob(pattern))
        if not paths:
            raise SystemExit(f"{data} has no {pattern}.")
        for path in paths:
            yield str(path.relative_to(data)), partial(read_and_fit, path, options)
    for name in MULTILABEL:
        yield f"multilabel/{name}", partial(classify, data / f"multilabel/{name}.arff")
    yield "incomplete", partial(fit_incomplete, data / "label_ranking/glass.csv")
    yield "functions", partial(functions, data / "label_ranking/glass.csv")
    yield "evaluate", partial(evaluate, data / "label_ranking/glass.csv")
    yield "refusals", partial(refusals, data)
    yield "scores", partial(fit_scores, data / "scores/qbf-2011.csv")
    yield "segments", partial(segments, data / "ties/glass.csv")
    for file in ("llmfao", "beans"):
        yield f"leaderboard/{file}", partial(leaderboard, data / f"votes/{file}.csv")


def split(X, Y):
    rows = sample(len(Y), N_TRAINING + N_TEST)
    return X[rows[N_TEST:]], Y[rows[N_TEST:]], X[rows[:N_TEST]], Y[rows[:N_TEST]]


def fit_each(models, X, Y, weights=None):
    X_train, Y_train, X_test, Y_test = split(X, Y)
    outputs = {}
    for name, model in models.items():
        model.fit(X_train, Y_train, weights)
        outputs[name] = of_model(model, X_test) | {"score": model.score(X_test, Y_test)}
    return outputs


def read_and_fit(path, options):
    read = rankwise.read_rankings(path, **options)
    fields = ("X", "Y", "labels", "weights", "ids", "groups", "notes")
    best = rankwise.consensus(read.Y, read.weights)
    return {
        "read": {name: getattr(read, name) for name in fields},
        "consensus": {"ranking": best.ranking, "distance": best.distance, "optimal": best.optimal},
        **(fit_each(rankers(), read.X, read.Y) if read.X.width else {}),
    }


def read_multilabel(path):
    frame, n_labels = rankwise.read_table(path).frame, MULTILABEL[path.stem]
    return frame[:, :-n_labels], frame[:, -n_labels:].cast(pl.String).cast(pl.Int64)


def classify(path):
    X, Y = read_multilabel(path)
    models = rankers()
    names = ("auto", "forest", "pairwise")
    return fit_each({name: rankwise.MultiLabelClassifier(models[name]) for name in names}, X, Y)


def fit_incomplete(path):
    """Weighted rows with deleted labels, and the options that `rankers` leaves at their default."""
    read = rankwise.read_rankings(path, labels="L*")
    Y = rankwise.delete_labels(read.Y, 0.4, random_state=0)
    models = rankers() | {
        "batch": rankwise.ConstraintRanker("batch", random_state=0),
        "five neighbors": rankwise.MallowsNeighborsRanker(5, weights="uniform", n_jobs=1),
        "forest out of bag": rankwise.ForestRanker(20, oob_score=True, n_jobs=1, random_state=0),
    }
    outputs = fit_each(models, read.X.to_numpy(), Y, 1 + np.arange(N_TRAINING) % 3)
    return outputs | {"Y": Y, "oob_score": models["forest out of bag"].oob_score_}


def functions(path):
    read = rankwise.read_rankings(path, labels="L*")
    X, Y = read.X.to_numpy(), read.Y.to_numpy()
    incomplete = rankwise.delete_labels(Y, 0.3, random_state=0)
    orders, model = rankwise.to_orders(Y, read.labels), rankwise.Mallows.fit(incomplete)
    return {
        "to_orders": orders,
        "from_orders": rankwise.from_orders(orders, read.labels),
        "from_scores": rankwise.from_scores(X),
        "from_naive_bayes": rankwise.from_naive_bayes(X, Y.argmin(axis=1)),
        "kendall_tau": rankwise.kendall_tau(incomplete, Y[::-1]),
        "kendall_distance": rankwise.kendall_distance(incomplete, Y[::-1]),
        "mallows": [model.center, model.theta, model.logpmf(incomplete), model.sample(20, 0)],
        "mallows_expected": [model.expected_distance(), model.pairwise()],
    }


def evaluate(path):
    read = rankwise.read_rankings(path, labels="L*")
    models = {name: rankers()[name] for name in ("neighbors", "forest")}
    options = {"missing": (0, 0.3), "repeats": 2, "folds": 3, "n_jobs": 1}
    result = rankwise.evaluate(models, read.X, read.Y, **options)
    grouped = rankwise.evaluate(
        models, read.X, read.Y, groups=np.arange(len(read.Y)) % 9, **options
    )
    diagnosis = result.diagnose(read.X, partial(rankwise.explain, n_jobs=1))
    return {
        "to_dict": result.to_dict(),
        "grouped": grouped.to_dict(),
        "out_of_fold": result.out_of_fold,
        "best": result.best,
        "diagnosis": diagnosis.to_dict(),
        "failures": diagnosis.failures,
        "firsts": diagnosis.firsts,
        "printed": f"{result}\n{diagnosis}",
        **of_page(result.to_html(diagnosis=diagnosis)),
    }


def fit_scores(path):
    read = rankwise.read_rankings(path, scores="par10_*", best="low", id="instance", group="fold")
    model = rankwise.ScoreRanker("low", n_estimators=20, n_jobs=1, random_state=0)
    return fit_each({"scores": model}, read.X, read.S)


def segments(path):
    read = rankwise.read_rankings(path, labels="L*")
    found = rankwise.segments(read.X, read.Y, n_jobs=1)
    return {"to_dict": found.to_dict(), "apply": found.apply(read.X), "printed": str(found)}


def leaderboard(path):
    board = rankwise.leaderboard(path)
    return {"table": board.table, "wins": board.wins, "notes": board.notes, "printed": str(board)}


def refusals(data):
    files = ("votes/llmfao.csv", "label_ranking/iris.csv", "tables/heart.csv")
    return {file: refusal(rankwise.read_rankings, data / file) for file in files}
