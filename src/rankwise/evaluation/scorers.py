"""Regret and hit rate as scorers, for scikit-learn's cross-validation and searches."""

from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
from sklearn.utils.metadata_routing import MetadataRequest

from rankwise.core.notes import collect_warnings
from rankwise.rankers.arguments import aligned
from rankwise.rankers.wrapper import best_of, inner_ranker
from rankwise.rankings.matrix import as_weights, from_scores, label_names
from rankwise.rankings.metrics import check_k, hit_rate, regret
from rankwise.rankings.scores import Best, as_costs, sign_of


def regret_scorer(*, best: Best | None = None, k: int = 1) -> "Scorer":
    """Return a scorer of minus the mean `regret`, as scikit-learn takes higher scores as better.

    By default Y is read as the ranker reads it: by the `best` of a `ScoreRanker`, and with the
    lowest number first for any other ranker.

    Examples:
        >>> import numpy as np, rankwise
        >>> from sklearn.model_selection import cross_val_score
        >>> X = np.random.default_rng(0).random((90, 3))
        >>> ranker, scorer = rankwise.ScoreRanker(n_estimators=20), rankwise.regret_scorer()
        >>> bool(cross_val_score(ranker, X, 100 * X, scoring=scorer, cv=3).mean() > -5)
        True
    """
    return Scorer("regret", best, k)


def hit_rate_scorer(*, best: Best | None = None, k: int = 1) -> "Scorer":
    """Return a scorer of the `hit_rate`. Y holds positions or scores, read as in `regret_scorer`.

    Examples:
        >>> import numpy as np, rankwise
        >>> X = np.random.default_rng(0).random((90, 3))
        >>> ranker = rankwise.ScoreRanker(n_estimators=20).fit(X[:60], X[:60])
        >>> rankwise.hit_rate_scorer(k=2)(ranker, X[60:], X[60:]) > 0.9
        True
    """
    return Scorer("hit_rate", best, k)


@dataclass
class Scorer:
    """What `scoring=` takes: a function of a fitted ranker and its test rows."""

    measure: Literal["regret", "hit_rate"]
    best: Best | None
    k: int
    weight_request: bool | str | None = True

    def __post_init__(self) -> None:
        check_k(self.k)
        sign_of("low" if self.best is None else self.best)

    def set_score_request(self, *, sample_weight: bool | str | None) -> Self:
        """Under metadata routing, say whether to take `sample_weight`, or under which name."""
        self.weight_request = sample_weight
        return self

    def get_metadata_routing(self) -> MetadataRequest:
        """Ask scikit-learn for the weights of the test rows. By default they are used if given."""
        request = MetadataRequest(owner=type(self).__name__)
        request.score.add_request(param="sample_weight", alias=self.weight_request)
        return request

    def _accept_sample_weight(self) -> bool:
        """Without routing, a search asks this of each scorer in a dict."""
        return True

    def __call__(self, estimator: Any, X: Any, Y: Any, sample_weight: Any = None) -> float:
        with collect_warnings():  # The score itself shows how unusual rows fared.
            predicted = estimator.predict(X)
        ranker = inner_ranker(estimator)
        costs = as_costs(Y, self.best or best_of(ranker) or "low", "Y")
        if names := getattr(ranker, "label_names_", None):
            costs = aligned(costs, label_names(Y, names), names)
        if self.measure == "regret":
            values = -regret(costs, predicted, best="low", k=self.k, average=False)
        else:
            values = hit_rate(from_scores(-costs), predicted, k=self.k, average=False)
        weights = as_weights(sample_weight, len(values))
        used = (weights > 0) & ~np.isnan(values)
        return float(np.average(values[used], weights=weights[used])) if used.any() else np.nan
