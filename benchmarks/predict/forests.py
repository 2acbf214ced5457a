"""The forest and the blend against trees. `peer_tree` runs in scikit-lr's own environment."""

from itertools import combinations

from benchmarks.harness import timed
from benchmarks.predict.data import split


def peer_tree(name: str, missing: float) -> float:
    from sklr.tree import DecisionTreeLabelRanker

    X, Y, X_test, _ = split(name, missing)
    return timed(lambda: DecisionTreeLabelRanker(random_state=0).fit(X, Y).predict(X_test))[0]


def forest(name: str, missing: float) -> float:
    from rankwise import ForestRanker

    X, Y, X_test, _ = split(name, missing)
    ForestRanker(2).fit(X[:50], Y[:50]).predict(X_test[:5])
    return timed(lambda: ForestRanker(100, n_jobs=1).fit(X, Y).predict(X_test))[0]


def auto_and_pairwise_forests(names: list[str]) -> list[float]:
    """Seconds to fit, summed over the sets. Only two of the peer's pairs are timed on each set, and
    the time is scaled up, because all the pairs would take many minutes."""
    from sklearn.ensemble import RandomForestClassifier

    from rankwise import AutoRanker

    X, Y, _, _ = split("segment")
    AutoRanker().fit(X, Y[:, :2])
    ours = theirs = 0.0
    for name in names:
        X, Y, _, _ = split(name)
        ours += timed(lambda X=X, Y=Y: AutoRanker(n_jobs=1).fit(X, Y))[0]
        pairs = list(combinations(range(Y.shape[1]), 2))
        for i, j in (pairs[0], pairs[-1]):
            fit, first = RandomForestClassifier(random_state=0).fit, Y[:, i] < Y[:, j]
            theirs += timed(lambda f=fit, X=X, y=first: f(X, y))[0] * len(pairs) / 2
    return [ours, theirs]
