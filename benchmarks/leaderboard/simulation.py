"""Simulated votes, choices and scores, in which label `j` has the true position `j + 1`."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from scipy.special import expit, ndtr

LENGTH_EFFECT = 0.5
Sample = tuple[pl.DataFrame, dict[str, Any]]  # A table, and the options of `leaderboard` for it.


@dataclass(frozen=True)
class Setting:
    """The strengths are spread evenly from `spread` down to `-spread`."""

    name: str
    spread: float = 1.0
    n_labels: int = 30
    n_rows: int = 6000

    @property
    def strengths(self) -> np.ndarray:
        return np.linspace(self.spread, -self.spread, self.n_labels)

    def sample(self, rng: np.random.Generator) -> Sample:
        raise NotImplementedError


@dataclass(frozen=True)
class Votes(Setting):
    """Over all groups, the left label's expected points are exactly those of the model."""

    groups: tuple[int, ...] = ()  # How many there are of each kind.
    n_varying: int | None = None  # How many of the best labels differ between groups, if not all.
    uneven_groups: bool = False  # Whether the k-th group is 1 / k times as large as the first.
    uneven_votes: bool = False  # The same for the labels, in a random order.
    ties: tuple[float, float] = (0, 0)  # The rates of the best and of the worst label.
    skew: float = 0.0  # The deviation of the logarithm of the survey weights, if there are any.
    side: float = 0.0  # The left side's advantage. The middle label is then always on the left.
    length: bool = False  # Whether longer answers win more often. Worse labels write longer ones.
    clusters: int = 1  # All but 1% of the votes stay within one.

    def sample(self, rng: np.random.Generator) -> Sample:
        n, m = self.n_rows, self.n_labels
        left, right = self._pairs(rng)
        columns, options = {"left": left, "right": right}, {"group": False}
        gaps = self.strengths[left] - self.strengths[right] + self.side
        if self.length:
            a, b = (rng.normal(2 * one / m) for one in (left, right))
            gaps += LENGTH_EFFECT * (a - b)
            columns |= {"left_length": a, "right_length": b}
            options["adjust"] = {"length": ("left_length", "right_length")}
        noise, variance = rng.normal(size=n), np.ones(n)
        deviations = np.zeros(m)
        deviations[: self.n_varying] = 0.4  # That is about 0.7 in strength.
        for kind, count in enumerate(self.groups):
            groups = columns[f"g{kind}"] = rng.choice(
                count, n, p=_shares(count, self.uneven_groups)
            )
            tastes = rng.normal(0, deviations, (count, m))
            noise += tastes[groups, left] - tastes[groups, right]
            variance += deviations[left] ** 2 + deviations[right] ** 2
            options["group"] = [f"g{k}" for k in range(kind + 1)] if kind else "g0"
        if self.skew:
            options["weight"] = rng.lognormal(0, self.skew, n)
        rates, points = np.linspace(*self.ties, m), expit(gaps)
        half_tied = (rates[left] + rates[right]) / 2 * np.minimum(points, 1 - points)
        excess = ndtr(noise / variance**0.5) - points
        winner = np.select([excess < -half_tied, excess < half_tied], ["left", "tie"], "right")
        return pl.DataFrame(columns | {"winner": winner}), options

    def _pairs(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        n, m = self.n_rows, self.n_labels
        left = rng.choice(m, n, p=rng.permutation(_shares(m, self.uneven_votes)))
        steps = np.where(rng.random(n) < 0.01, 1, self.clusters)
        right = (left + steps * rng.integers(1, m // steps)) % m
        if self.uneven_votes:  # The opponents are as uneven.
            right = np.where((others := rng.permutation(left)) == left, right, others)
        swap = (right == m // 2) & (self.side != 0)
        return np.where(swap, right, left), np.where(swap, left, right)


@dataclass(frozen=True)
class Choices(Setting):
    """Each row of votes picks one of four labels, which differ in length."""

    def sample(self, rng: np.random.Generator) -> Sample:
        shown = rng.random((self.n_rows, self.n_labels)).argsort(axis=1)[:, :4]
        lengths = rng.normal(2 * shown / self.n_labels)
        liking = self.strengths[shown] + LENGTH_EFFECT * lengths + rng.gumbel(size=shown.shape)
        chosen = (liking == liking.max(axis=1, keepdims=True)).astype(int)
        columns = {"label": shown.ravel(), "chosen": chosen.ravel(), "length": lengths.ravel()}
        table = pl.DataFrame(columns | {"row": np.arange(self.n_rows).repeat(4)})
        options = {"long": ("row", "label", "chosen"), "best": "high", "adjust": ["length"]}
        return table, options | {"group": False}


@dataclass(frozen=True)
class Scores(Setting):
    """Methods by data sets. The first method's scores have twice the spread of the others'."""

    missing: float = 0.0

    def sample(self, rng: np.random.Generator) -> Sample:
        noise = rng.normal(size=(self.n_rows, self.n_labels))
        noise[:, 0] *= 2
        rows, labels = np.nonzero(rng.random(noise.shape) >= self.missing)
        scores = (self.strengths + noise)[rows, labels]
        table = pl.DataFrame({"row": rows, "label": labels, "score": scores})
        return table, {"long": ("row", "label", "score"), "best": "high", "group": False}


def _shares(count: int, is_uneven: bool) -> np.ndarray:
    sizes = 1 / np.arange(1, count + 1) ** is_uneven
    return sizes / sizes.sum()
