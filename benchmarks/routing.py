"""Route prompts between a small and a large model, against ridge regression on TF-IDF."""

import os
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline

import rankwise
from benchmarks.harness import Row, main


def fit_ranker(prompts: pl.Series, scores: np.ndarray) -> Callable:
    ranker = rankwise.ScoreRanker("high").fit(prompts, scores)
    return lambda new: np.diff(ranker.predict_scores(new))[:, 0]


def fit_ridge(prompts: pl.Series, scores: np.ndarray, longest: int = 1) -> Callable:
    vectorizer = TfidfVectorizer(min_df=3, sublinear_tf=True, ngram_range=(1, longest))
    return make_pipeline(vectorizer, Ridge(10)).fit(prompts, np.diff(scores)[:, 0]).predict


def sent_and_seconds(fit: Callable, prompts: pl.Series, scores: np.ndarray) -> tuple[float, float]:
    """The percentage to send to the large model for half of its gain, and a fit's CPU time."""
    gains, predicted, seconds = np.diff(scores)[:, 0], np.zeros(len(scores)), []
    for train, test in KFold(5, shuffle=True, random_state=0).split(scores):
        start = time.process_time()
        predict = fit(prompts[train], scores[train])
        seconds.append(time.process_time() - start)
        predicted[test] = predict(prompts[test])
    gained = gains[np.argsort(-predicted, kind="stable")].cumsum()
    return 100 * (1 + np.argmax(gained >= gains.sum() / 2)) / len(gains), np.median(seconds)


def routing() -> Iterator[Row]:
    if not (root := os.environ.get("RANKWISE_DATA")):
        sys.exit("Set RANKWISE_DATA to the folder of public data sets.")
    warnings.simplefilter("ignore", rankwise.RankwiseWarning)  # About unusual held-out rows.
    table = pl.read_csv(Path(root, "text", "mmlu_routing.csv.gz"))
    data = table["prompt"], table.select("mixtral", "gpt4").cast(pl.Float64).to_numpy()
    ours, ridge = (sent_and_seconds(fit, *data) for fit in (fit_ranker, fit_ridge))
    yield Row("Prompts sent to the large model", ours[0], ridge[0], at_most=1, unit="%")
    yield Row("CPU time of a fit", ours[1], ridge[1], at_most=10)
    pairs = sent_and_seconds(partial(fit_ridge, longest=2), *data)
    yield Row("Prompts sent, against ridge with word pairs", ours[0], pairs[0], unit="%")
    yield Row("CPU time, against ridge with word pairs", ours[1], pairs[1])


if __name__ == "__main__":
    main({"routing": routing}, ["rankwise", "scikit-learn"])
