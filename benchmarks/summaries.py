"""Measure how well a few rules single out the top of a ranking, on rows that they did not see.

RANKWISE_DATA names the folder of public data sets.
"""

import math
import os
import sys
from argparse import ArgumentParser
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from imodels import FIGSClassifier
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn import datasets
from sklearn.metrics import f1_score
from sklearn.model_selection import (
    KFold,
    StratifiedKFold,
    StratifiedShuffleSplit,
    cross_val_predict,
)
from sklearn.tree import DecisionTreeClassifier

import rankwise
from benchmarks.harness import table
from benchmarks.predict.data import load

N_SPLITS, N_SMALL_SPLITS, SMALL = 3, 12, 1_500  # One split of a small table says little.
N_GUIDING = 6  # The first tables, on which the search's constants were chosen.


def read(name: str) -> pd.DataFrame:
    path = Path(os.environ["RANKWISE_DATA"], "tables", f"{name}.csv")
    return rankwise.read_table(path).frame.to_pandas()


def by_boosting(X: pd.DataFrame, y: pd.Series) -> tuple[pd.DataFrame, np.ndarray]:
    """Rank the rows by their out-of-fold probability of the rarer class."""
    texts = X.select_dtypes(exclude="number")
    numbers = X.assign(**{name: pd.factorize(texts[name], sort=True)[0] for name in texts})
    chances = cross_val_predict(
        LGBMClassifier(n_jobs=1, verbose=-1),
        numbers.to_numpy(float),
        y == y.value_counts().idxmin(),
        cv=StratifiedKFold(5, shuffle=True, random_state=0),
        method="predict_proba",
    )
    return X, chances[:, 1]


def classified(name: str, outcome: str | None = None, unused: tuple[str, ...] = ()) -> tuple:
    frame = read(name).drop(columns=list(unused))
    return by_boosting(frame, frame.pop(outcome or frame.columns[-1]))


def ranked(name: str, rank: str, unused: tuple[str, ...]) -> tuple:
    frame = read(name).drop(columns=list(unused))
    return frame, -frame.pop(rank).to_numpy(float)


def by_first_label(name: str) -> tuple:
    """Rank the rows of a label ranking set by the predicted position of its first label."""
    X, Y = load(name)
    folds = KFold(5, shuffle=True, random_state=0)
    places = cross_val_predict(LGBMRegressor(n_jobs=1, verbose=-1), X, Y[:, 0], cv=folds)
    return pd.DataFrame(X).add_prefix("x"), -places


def digit_eight() -> tuple:
    X, y = datasets.load_digits(return_X_y=True, as_frame=True)
    return by_boosting(X, y == 8)


def friedman() -> tuple:
    X, y = datasets.make_friedman1(4000, noise=1, random_state=0)
    return pd.DataFrame(X).add_prefix("x"), y


AI4I_UNUSED = ("UDI", "Product ID", "TWF", "HDF", "PWF", "OSF", "RNF")
LABEL_RANKING_SETS = "calhousing", "cpu-small", "elevators", "segment", "stock", "vehicle"
TABLES = {
    "telco_churn": partial(classified, "telco_churn", "Churn", ("customerID",)),
    "ai4i": partial(classified, "ai4i", "Machine failure", AI4I_UNUSED),
    "bank": partial(classified, "bank", "y"),
    "credit_g": partial(classified, "credit_g", "class"),
    "adult": partial(classified, "adult", "income"),
    "cwur": partial(ranked, "cwur", "world_rank", ("institution", "national_rank", "score")),
    "heart": partial(classified, "heart"),
    "australian": partial(classified, "australian"),
    "stulong": partial(ranked, "stulong", "Rank", ("DEATH?",)),
    "breast_cancer": lambda: by_boosting(
        *datasets.load_breast_cancer(return_X_y=True, as_frame=True)
    ),
    "digits": digit_eight,
    "friedman": friedman,
    **{name: partial(by_first_label, name) for name in LABEL_RANKING_SETS},
}


def by_summary(X, score, is_top, seen, unseen, **options) -> tuple[np.ndarray, int]:
    """The unseen rows that it selects, and its conditions. Three values of a set count as one."""
    n_top = int(is_top[seen].sum())
    ex = rankwise.explain(X.iloc[seen], score=score[seen], top=n_top, max_rules=10, **options)
    rules = [rule for rule in ex.to_dict()["summary"] if rule["end"] == "top"]
    marks, selected = ex.apply(X.iloc[unseen]), np.zeros(len(unseen), bool)
    for rule in rules:
        selected |= marks[rule["rule"]].to_numpy()
    sizes = [len(one.get("values", "1")) / 3 for rule in rules for one in rule["conditions"]]
    return selected, sum(map(math.ceil, sizes))


def by_trees(make, count, X, score, is_top, seen, unseen) -> tuple[np.ndarray, int]:
    numbers = pd.get_dummies(X, dtype=float).astype(float)
    numbers = numbers.fillna(numbers.iloc[seen].median()).to_numpy()
    model = make().fit(numbers[seen], is_top[seen].astype(int))
    return model.predict(numbers[unseen]) == 1, count(model)


METHODS = {
    "Summary": by_summary,
    '`conditions="all"`': partial(by_summary, conditions="all"),
    "FIGS": partial(by_trees, partial(FIGSClassifier, max_rules=8), lambda m: m.complexity_),
    "Tree": partial(
        by_trees,
        partial(DecisionTreeClassifier, max_depth=3, random_state=0),
        lambda m: m.get_n_leaves() - 1,
    ),
}


def measure(X: pd.DataFrame, score: np.ndarray) -> np.ndarray:
    """Each method's mean F1 and number of conditions."""
    is_top = score >= np.quantile(score, 0.9)
    n_splits = N_SMALL_SPLITS if len(X) < SMALL else N_SPLITS
    halves = StratifiedShuffleSplit(n_splits, test_size=0.5, random_state=0).split(X, is_top)
    found = []
    for seen, unseen in halves:
        results = [method(X, score, is_top, seen, unseen) for method in METHODS.values()]
        found.append([(f1_score(is_top[unseen], rows), size) for rows, size in results])
    return np.mean(found, axis=0)


def line(name: str, figures: np.ndarray) -> list[str]:
    return [name, *(f"{f1:.3f} ({size:.1f})" for f1, size in figures)]


def tables_asked_for(parser: ArgumentParser, argv: list[str], tables: dict) -> list[str]:
    parser.add_argument("--tables", nargs="+", choices=tables, default=list(tables))
    names = parser.parse_args(argv).tables
    if not os.environ.get("RANKWISE_DATA"):
        parser.error("set RANKWISE_DATA to the public data sets; see docs/appendix/papers.md")
    return names


def main(argv: list[str]) -> None:
    parser = ArgumentParser("python -m benchmarks.summaries", description=__doc__)
    names = tables_asked_for(parser, argv, TABLES)
    figures = []
    for name in names:
        figures.append(measure(*TABLES[name]()))
        print(*line(name, figures[-1]), file=sys.stderr)
    lines = list(map(line, names, figures))
    if names == list(TABLES):
        lines.insert(N_GUIDING, line("**Mean**", np.mean(figures[:N_GUIDING], axis=0)))
        lines.append(line("**Mean of the others**", np.mean(figures[N_GUIDING:], axis=0)))
    text = (
        f"F1 on the unseen rows, and the number of conditions. Means of {N_SPLITS} splits, or of "
        f"{N_SMALL_SPLITS} under {SMALL:,} rows.\n\n"
    )
    text += table(["Table", *METHODS], lines)
    print(text)


if __name__ == "__main__":
    main(sys.argv[1:])
