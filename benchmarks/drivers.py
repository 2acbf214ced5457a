"""Measure how often a top row's drivers include the column with the largest SHAP value.

Each table is ranked by LightGBM, which `explain` does not see. RANKWISE_DATA names the folder of
public data sets.
"""

import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn import datasets

import rankwise
from benchmarks.harness import finish, table, verdict

TARGET = 0.95
FAILURES = ["TWF", "HDF", "PWF", "OSF", "RNF"]
# For each file: the outcome, or else its last column, and the columns to leave out.
FILES = {
    "tables/adult.csv": (None, []),
    "tables/ai4i.csv": ("Machine failure", ["UDI", "Product ID", *FAILURES]),
    "tables/australian.csv": (None, []),
    "tables/bank.csv": (None, []),
    "tables/credit_g.csv": (None, []),
    "tables/cwur.csv": ("score", ["world_rank", "institution", "national_rank"]),
    "tables/heart.csv": (None, []),
    "tables/telco_churn.csv": (None, ["customerID"]),
}


def tables() -> Iterator[tuple[str, pd.DataFrame, pd.Series]]:
    for name, (outcome, unused) in FILES.items():
        frame = rankwise.read_table(Path(os.environ["RANKWISE_DATA"], name)).frame.to_pandas()
        y = frame.pop(outcome or frame.columns[-1])
        yield Path(name).stem, frame.drop(columns=unused), y
    for name in ("diabetes", "breast_cancer", "wine", "digits"):
        yield name, *getattr(datasets, f"load_{name}")(return_X_y=True, as_frame=True)
    for n_rows, n_columns in [(300, 100), (1_500, 80)]:
        X, y = datasets.make_regression(n_rows, n_columns, noise=20, random_state=0)
        yield "linear", pd.DataFrame(X), pd.Series(y)
    X, y = datasets.make_friedman1(1_000, 50, noise=1, random_state=0)
    yield "friedman", pd.DataFrame(X), pd.Series(y)


def shap_values(X: pd.DataFrame, y: pd.Series) -> np.ndarray:
    """(rows, columns + 1). Each row's sum is its score."""
    X = X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category"))
    if y.nunique() == 2:
        model = LGBMClassifier(n_jobs=1, verbose=-1).fit(X, y == y.value_counts().idxmin())
    else:
        model = LGBMRegressor(n_jobs=1, verbose=-1).fit(X, y)
    return model.predict(X, pred_contrib=True)


def measure(name: str, X: pd.DataFrame, y: pd.Series) -> list[str]:
    X = X.set_axis([f"x{k}" for k in range(X.shape[1])], axis=1)
    shap = shap_values(X, y)
    ex = rankwise.explain(X, score=shap.sum(axis=1), max_length=1)
    top = ex.to_frame()
    largest = X.columns[shap[top["row"], :-1].argmax(axis=1)]
    drivers = top.select("driver_1", "driver_2", "driver_3").fill_null("").rows()
    found = np.mean(
        [
            any(one.startswith(f"{column} ") for one in own)
            for column, own in zip(largest, drivers, strict=True)
        ]
    )
    correlation = ex.why(top["row"][0]).correlation
    result = verdict(f"{name}: the largest SHAP value is a driver", found >= TARGET)
    return [name, f"{len(X):,} x {X.shape[1]}", f"{found:.1%}", f"{correlation:.2f}", result]


if __name__ == "__main__":
    header = ["Table", "Size", "Largest SHAP value is a driver", "Rank correlation", "Result"]
    print(table(header, [measure(*one) for one in tables()]))
    finish()
