"""Compute the tables of an `Evaluation` from a ranker's held-out predictions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
import polars as pl

from rankwise.core.arrays import Floats
from rankwise.core.shapes import check_shape
from rankwise.core.state import State
from rankwise.evaluation.first_choice import GAINS, Choices
from rankwise.evaluation.folds import FoldPredictions, TrainTestSplit

SHARES = np.arange(1, 21) / 20  # The points of an accuracy-rejection curve.
_FIFTHS = np.arange(1, 6) / 5

# The type of a table's column. Any other column holds floats.
_TYPES: dict[str, Any] = {
    **dict.fromkeys(("ranker", "label", "other", "first"), pl.String),
    **dict.fromkeys(("repeat", "fold", "fifth", "row", "n_rows", "n_untied"), pl.Int64),
}
# The columns that the report draws. They have no gaps, nor has any in `_TYPES` but "first".
_DRAWN = {
    "accuracy_rejection": {"share", "tau"},
    "calibration": {"fifth", "promised", "delivered"},
    "swaps": {"label", "other", "n_rows", "swapped"},
    "frontier": {"budget", "mean_cost", "mean_score", "baseline"},
    "gains": {"gain"},
}
_UP_TO_ONE = {"tau", "share", "promised", "delivered", "swapped"}  # Their axes have fixed steps.


@dataclass(frozen=True)
class Measures:
    """The tables of an `Evaluation`, which describes their columns."""

    scores: pl.DataFrame
    accuracy_rejection: pl.DataFrame
    calibration: pl.DataFrame
    swaps: pl.DataFrame
    out_of_fold: pl.DataFrame
    gains: pl.DataFrame  # The last columns of the summary, if there are scores.

    @classmethod
    def stack(cls, by_setting: Mapping[tuple[str, float], "Measures"]) -> "Measures":
        """Join the tables of each (ranker, missing) setting, with these as the first columns."""

        def stacked(table: str) -> pl.DataFrame:
            frames: list[pl.DataFrame] = [
                getattr(measures, table).select(
                    pl.lit(ranker).alias("ranker"), pl.lit(missing).alias("missing"), pl.all()
                )
                for (ranker, missing), measures in by_setting.items()
            ]
            return pl.concat(frames)

        return cls(*(stacked(field.name) for field in fields(cls)))


class HeldOutPredictions:
    """One ranker's predictions at one share of missing labels: one for each row and repeat."""

    def __init__(
        self, by_fold: Sequence[FoldPredictions], truth: Floats, labels: Sequence[str]
    ) -> None:
        self.by_fold, self.truth, self.labels = by_fold, truth, pl.Series(labels, dtype=pl.String)
        self.rows = np.concatenate([part.rows for part in by_fold])
        self.positions = np.concatenate([part.positions for part in by_fold])
        self.taus = np.concatenate([part.taus for part in by_fold])
        self.reliability = _concatenate_if_known([part.reliability for part in by_fold])
        self.sureness = _concatenate_if_known([part.sureness for part in by_fold])
        self.repeats = len(self.rows) // len(truth)

    def measure(self, splits: Sequence[TrainTestSplit], choices: Choices | None = None) -> Measures:
        scores, no_gain = self.scores(splits), pl.DataFrame(schema=dict.fromkeys(GAINS, pl.Float64))
        return Measures(
            scores=scores if choices is None else scores.hstack(choices.measure(self.by_fold)),
            accuracy_rejection=self.accuracy_rejection(),
            calibration=self.calibration(),
            swaps=self.swaps(),
            out_of_fold=self.out_of_fold(),
            gains=no_gain if choices is None else choices.gain(self.by_fold),
        )

    def scores(self, splits: Sequence[TrainTestSplit]) -> pl.DataFrame:
        rows = [
            (fold.repeat, fold.number, pl.Series(part.taus, nan_to_null=True).mean())
            for fold, part in zip(splits, self.by_fold, strict=True)
        ]
        schema = {"repeat": pl.Int64, "fold": pl.Int64, "tau": pl.Float64}
        return pl.DataFrame(rows, schema, orient="row")

    def accuracy_rejection(self) -> pl.DataFrame:
        """Each row's tau and sureness are first averaged over the repeats, as in the paper."""
        if self.sureness is None:
            return pl.DataFrame(schema={"share": pl.Float64, "tau": pl.Float64})
        curve = rejection_curve(self._mean_by_row(self.taus), self._mean_by_row(self.sureness))
        return pl.DataFrame({"share": SHARES, "tau": curve})

    def calibration(self) -> pl.DataFrame:
        """Compare the expected and the measured tau, in five groups by reliability.

        The repeats are not averaged first, because a user sees the reliability of one prediction.
        """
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
            true, predicted = (_pair_signs(positions, i) for positions in (truth, self.positions))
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
        """Each row's means over the repeats. `first` is null if two labels tie for first."""
        positions = np.column_stack([self._mean_by_row(column) for column in self.positions.T])
        leads = positions == np.fmin.reduce(positions, axis=1, keepdims=True)
        first = self.labels.gather(leads.argmax(axis=1)).set(pl.Series(leads.sum(1) != 1), None)
        unknown = np.full(len(self.truth), np.nan)
        columns = {
            "row": np.arange(len(self.truth)),
            "tau": self._mean_by_row(self.taus),
            "reliability": unknown
            if self.reliability is None
            else self._mean_by_row(self.reliability),
            "first": first,
            "positions": positions,
        }
        return pl.DataFrame(columns).with_columns(pl.col("tau", "reliability").fill_nan(None))

    def _mean_by_row(self, values: Floats) -> Floats:
        return np.asarray(np.bincount(self.rows, values) / self.repeats)


def frames_to_state(frames: Mapping[str, pl.DataFrame]) -> State:
    return {name: frame.cast(_schema(frame)) for name, frame in frames.items()}


def frames_from_state(state: State) -> dict[str, pl.DataFrame]:
    """The inverse of `frames_to_state`. Data of another shape raises a ValueError."""
    check_shape(state, dict.fromkeys([*_DRAWN, *state], pl.DataFrame))
    for table, frame in state.items():
        drawn, filled = _DRAWN.get(table, set()), {c.name for c in frame if not c.has_nulls()}
        needed = drawn | (_TYPES.keys() & frame.columns) - {"first"}
        if (
            frame.schema != _schema(frame)
            or not needed <= filled
            or any((column < 0).any() for column in frame if column.dtype == pl.Int64)
            or any((c.drop_nans().abs() > 1.001).any() for c in frame if c.name in _UP_TO_ONE)
        ):
            raise ValueError(f"its table {table!r} is not valid")
    return state


def _schema(frame: pl.DataFrame) -> dict[Any, Any]:
    return {name: _TYPES.get(name, pl.Float64) for name in frame.columns}


def rejection_curve(taus: Floats, sureness: Floats, shares: Floats = SHARES) -> Floats:
    """The mean tau of the surest `share` of the rows, for each share. NaN taus are left out.

    Rows that are equally sure share their mean, so the order of the rows does not matter: the
    running sum of tau is exact where sureness changes, and a straight line in between.
    """
    scored = ~np.isnan(taus)
    _, level = np.unique(-sureness[scored], return_inverse=True)
    rows = np.append(0, np.bincount(level).cumsum())
    sums = np.append(0, np.bincount(level, taus[scored]).cumsum())
    kept = shares * rows[-1]
    return np.asarray(np.interp(kept, rows, sums) / kept)


def mean_by_fifth(values: Floats, key: Floats) -> Floats:
    """The mean value in each fifth of the rows, from the lowest key. NaN values are left out.

    Rows with equal keys share their mean, so the order of the rows does not matter.
    """
    running = rejection_curve(values, -key, _FIFTHS) * _FIFTHS
    return np.asarray(5 * np.diff(running, prepend=0))


def _concatenate_if_known(parts: Sequence[Floats | None]) -> Floats | None:
    known = [part for part in parts if part is not None]
    return np.concatenate(known) if len(known) == len(parts) else None


def _pair_signs(positions: Floats, i: int) -> Floats:
    """1 where label i comes before each later label, -1 where after, and 0 if tied or unknown."""
    own, later = positions[:, [i]], positions[:, i + 1 :]
    return np.subtract(own < later, own > later, dtype=np.float64)
