"""Pool the trials of one ranker, at one share of missing labels, into the frames of the result."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from rankwise.core.arrays import Floats
from rankwise.evaluation.fit_fold import Trial
from rankwise.evaluation.folds import TrainTestSplit
from rankwise.evaluation.rejection import SHARES, rejection_curve

_FIFTHS = np.arange(1, 6) / 5


class Pool:
    """Every held-out prediction: each row has one from each repeat."""

    def __init__(self, trials: Sequence[Trial], truth: Floats, labels: Sequence[str]) -> None:
        self.trials, self.truth, self.labels = trials, truth, pl.Series(labels, dtype=pl.String)
        self.rows = np.concatenate([trial.rows for trial in trials])
        self.positions = np.concatenate([trial.positions for trial in trials])
        self.taus = np.concatenate([trial.taus for trial in trials])
        self.reliability = _joined([trial.reliability for trial in trials])
        self.sureness = _joined([trial.sureness for trial in trials])
        self.repeats = len(self.rows) // len(truth)

    def frames(self, splits: Sequence[TrainTestSplit]) -> list[pl.DataFrame]:
        by_sureness = self.accuracy_rejection(), self.calibration()
        return [self.scores(splits), *by_sureness, self.swaps(), self.out_of_fold()]

    def scores(self, splits: Sequence[TrainTestSplit]) -> pl.DataFrame:
        rows = [
            (fold.repeat, fold.number, pl.Series(trial.taus, nan_to_null=True).mean())
            for fold, trial in zip(splits, self.trials, strict=True)
        ]
        schema = {"repeat": pl.Int64, "fold": pl.Int64, "tau": pl.Float64}
        return pl.DataFrame(rows, schema, orient="row")

    def accuracy_rejection(self) -> pl.DataFrame:
        """Each row's tau and sureness are first averaged over the repeats, as in the paper."""
        if self.sureness is None:
            return pl.DataFrame(schema={"share": pl.Float64, "tau": pl.Float64})
        curve = rejection_curve(self._by_row(self.taus), self._by_row(self.sureness))
        return pl.DataFrame({"share": SHARES, "tau": curve})

    def calibration(self) -> pl.DataFrame:
        """Fifths of the single predictions: a user gets one promise, not a mean over repeats."""
        schema = {"fifth": pl.Int64, "promised": pl.Float64, "delivered": pl.Float64}
        if self.reliability is None:
            return pl.DataFrame(schema=schema)
        promised = np.where(np.isnan(self.taus), np.nan, self.reliability)
        means = [mean_by_fifth(values, self.reliability) for values in (promised, self.taus)]
        return pl.DataFrame([np.arange(1, 6), *means], schema, orient="col")

    def swaps(self) -> pl.DataFrame:
        """The pairs that some row orders, most often swapped first. A predicted tie is a half."""
        truth, parts = self.truth[self.rows], []
        for i in range(len(self.labels) - 1):
            true, predicted = (_sides(positions, i) for positions in (truth, self.positions))
            ordered, net = np.count_nonzero(true, axis=0), (true * predicted).sum(axis=0)
            pairs = {
                "label": self.labels[i],
                "other": self.labels[i + 1 :],
                "n_rows": ordered // self.repeats,
                "swapped": (ordered - net) / (2 * ordered.clip(1)),
            }
            parts.append(pl.DataFrame(pairs))
        ordered_pairs = pl.concat(parts).filter(pl.col("n_rows") > 0)
        return ordered_pairs.sort("swapped", descending=True, maintain_order=True)

    def out_of_fold(self) -> pl.DataFrame:
        """Each row's means over the repeats. No label is first where two share the lead."""
        positions = np.column_stack([self._by_row(column) for column in self.positions.T])
        leads = positions == np.fmin.reduce(positions, axis=1, keepdims=True)
        first = self.labels.gather(leads.argmax(axis=1)).set(pl.Series(leads.sum(1) != 1), None)
        unknown = np.full(len(self.truth), np.nan)
        columns = {
            "row": np.arange(len(self.truth)),
            "tau": self._by_row(self.taus),
            "reliability": unknown if self.reliability is None else self._by_row(self.reliability),
            "first": first,
            "positions": positions,
        }
        return pl.DataFrame(columns).with_columns(pl.col("tau", "reliability").fill_nan(None))

    def _by_row(self, values: Floats) -> Floats:
        return np.asarray(np.bincount(self.rows, values) / self.repeats)


def mean_by_fifth(values: Floats, key: Floats) -> Floats:
    """The mean value in each fifth of the rows, from the lowest key. NaN values are left out.

    Rows with equal keys share their mean, so the order of the rows does not matter.
    """
    running = rejection_curve(values, -key, _FIFTHS) * _FIFTHS
    return np.asarray(5 * np.diff(running, prepend=0))


def _joined(parts: Sequence[Floats | None]) -> Floats | None:
    known = [part for part in parts if part is not None]
    return np.concatenate(known) if len(known) == len(parts) else None


def _sides(positions: Floats, i: int) -> Floats:
    """1 where label i comes before each later label, -1 where after, and 0 if tied or unknown."""
    own, later = positions[:, [i]], positions[:, i + 1 :]
    return np.subtract(own < later, own > later, dtype=np.float64)
