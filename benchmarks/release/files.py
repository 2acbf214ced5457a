"""The release saves models and explanations. Both versions load those files and use them.

A case returns a function that builds the thing to save, and the rows to use it on.
"""

from functools import partial
from pathlib import Path

import rankwise
from benchmarks.release import rankings, tables
from benchmarks.release.outputs import of_explanation, of_model

EXPLANATIONS = (
    "bank",
    "credit_g-bins",
    "credit_g-scorecard",
    "cwur",
    "cwur-group",
    "heart-small-ends",
    "heart-svm",
    "qs-ranks-as-score",
    "stulong",
    "stulong-reversed",
)
RANKERS = ("auto", "forest", "neighbors", "pairwise", "constraint", "loglinear", "conformal")
RANKINGS = ("formats/algae.txt", "votes/beans.csv")  # With text, dates, ties and unknown labels.


def cases(data: Path):
    for name in EXPLANATIONS:
        file, options = tables.QUESTIONS[name]
        yield name, partial(explanation, data / "tables" / file, options)
    for file in RANKINGS:
        for name in RANKERS:
            yield f"{Path(file).stem}-{name}", partial(ranker, data / file, name)
    yield "credit_g-classifier", partial(scorecard, data / "tables/credit_g.csv")
    yield "emotions-multilabel", partial(multilabel, data / "multilabel/emotions.arff")


def reload(build, rows, path, is_release):
    """The outputs of the release's file, and of the copy that this version saves of it."""
    if is_release:
        path.parent.mkdir(exist_ok=True)
        rankwise.save(build(), path, rows=True)
    loaded = rankwise.load(path)
    rankwise.save(loaded, "copy", rows=True)
    use = of_explanation if isinstance(loaded, rankwise.Explanation) else of_model
    return {"loaded": use(loaded, rows), "saved again": use(rankwise.load("copy"), rows)}


def explanation(path, options):
    build = partial(rankwise.explain, tables.readable(path), n_jobs=1, **options)
    return build, tables.some_rows(path)


def ranker(path, name):
    read = rankwise.read_rankings(path)
    X, Y, rows, _ = rankings.split(read.X, read.Y)
    return partial(rankings.rankers()[name].fit, X, Y), rows


def scorecard(path):
    frame = rankwise.read_table(path).frame
    X = frame.drop("class")
    return partial(rankwise.ScorecardClassifier().fit, X, frame["class"]), X.head(300)


def multilabel(path):
    X, Y, rows, _ = rankings.split(*rankings.read_multilabel(path))
    return partial(rankwise.MultiLabelClassifier(rankwise.PairwiseRanker()).fit, X, Y), rows
