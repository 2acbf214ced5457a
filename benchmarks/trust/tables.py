"""Tables for which we know which rules should be found."""

from pathlib import Path

import numpy as np
import polars as pl
from sklearn.datasets import load_svmlight_file

import rankwise


def synthetic(seed):
    """The YRank paper's section 4.1: `y` is the majority of the first 11 of 50 signs."""
    X = np.random.default_rng(seed).choice([-1, 1], (1000, 50))
    return pl.DataFrame(X).with_columns(y=np.sign(X[:, :11].sum(axis=1)))


SYNTHETIC_TRUTH = frozenset(f"column_{k} = 1" for k in range(11))


def wide():
    """150 rows of 200 columns, in 20 blocks within which the correlation is 0.5."""
    rng = np.random.default_rng(0)
    shared = np.repeat(rng.standard_normal((150, 20)), 10, axis=1)
    return pl.DataFrame(shared + rng.standard_normal((150, 200)))


def letor(data: Path):
    """The features with `query`, and each row's relevance."""
    X, relevance, query = load_svmlight_file(data / "tables/letor_mq2008.txt", query_id=True)
    return pl.DataFrame(X.toarray()).with_columns(query=query), relevance


def shuffled_within(values, groups, rng):
    shuffled = np.empty_like(values)
    shuffled[np.argsort(groups)] = values[np.lexsort((rng.random(len(values)), groups))]
    return shuffled


def planted(seed, n_causes, n=12_000, shared=0):
    """Causes of three conditions among 40 columns of mixed kinds. Together they fill the top."""
    rng = np.random.default_rng(seed)
    kinds = [rng.random, rng.standard_normal, lambda n: rng.choice(list("abcd"), n)]
    columns = [kinds[j % 3](n) for j in range(40)]
    width = (0.05 / n_causes) ** (1 / 3)

    def condition(values):
        if values.dtype.kind == "U":
            return values == "b"
        start = rng.choice([0, 0.3, 1 - width])
        low, high = np.quantile(values, [start, min(1, start + width)])
        return (low <= values) & (values <= high)

    masks = [condition(columns[j]) for j in rng.permutation(40)]
    causes = [
        np.all(masks[:shared] + masks[3 * c + shared : 3 * c + 3], 0) for c in range(n_causes)
    ]
    frame = pl.DataFrame({f"x{j}": column for j, column in enumerate(columns)})
    return frame, 6 * np.any(causes, axis=0) + rng.standard_normal(n), causes


def top_masks(ex, frame):
    marks = ex.apply(frame)
    return [marks[rule].to_numpy() for rule in ex.summary.filter(end="top")["rule"]]


def jaccard(a, b):
    return (a & b).sum() / (a | b).sum()


def with_hidden_factors(seed: int, n_rows: int, n_columns: int) -> tuple[pl.DataFrame, np.ndarray]:
    """Noisy columns that share six factors, and a score that depends on those."""
    rng = np.random.default_rng(seed)
    factors = rng.standard_normal((n_rows, 6))
    loadings = rng.standard_normal((6, n_columns)) * (rng.random((6, n_columns)) < 0.3)
    frame = pl.DataFrame(factors @ loadings + rng.standard_normal((n_rows, n_columns)))
    return frame, factors @ 0.6 ** np.arange(6) + rng.normal(0, 0.4, n_rows)


def on_new_rows(
    frame: pl.DataFrame, score: np.ndarray, is_top: np.ndarray, seen: np.ndarray, unseen: np.ndarray
) -> list[tuple[float, float]] | None:
    """The top summary's precision and coverage: as seen, as expected, and on the unseen rows."""
    ex = rankwise.explain(frame[seen], score=score[seen], top=int(is_top[seen].sum()), max_rules=10)
    if not (masks := top_masks(ex, frame[unseen])):
        return None
    said, selected = ex.to_dict()["together"]["top"], np.any(masks, axis=0)
    n_found = is_top[unseen][selected].sum()
    return [
        (said["precision"], said["coverage"]),
        (said["expected_precision"], said["expected_coverage"]),
        (n_found / max(selected.sum(), 1), n_found / is_top[unseen].sum()),
    ]
