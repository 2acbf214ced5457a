"""The consensus of many rankings."""

from dataclasses import dataclass, field, replace
from types import NoneType
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from rankwise.core.arrays import Floats, Integers, ThreeD, TwoD
from rankwise.core.errors import InputError
from rankwise.core.kernels import kernel
from rankwise.core.limits import check_labels, check_pairs
from rankwise.core.names import numbered_labels
from rankwise.core.notes import Note, note_records, notes_from_records
from rankwise.core.shapes import check_shape
from rankwise.core.state import State
from rankwise.core.wording import counted, percent, tally
from rankwise.rankings.kemeny.search import kemeny_positions
from rankwise.rankings.matrix import (
    as_float_array,
    as_rank_matrix,
    as_weights,
    count_preferences,
    label_names,
    near_one,
)
from rankwise.report.base import ListedResult
from rankwise.report.origin import records_origin

if TYPE_CHECKING:
    from rankwise.report.views.aggregation import Listing

_FIGURES = {"ranking": "int64", "distance": "float64", "optimal": "bool", "n_rankings": "float64"}
_MIN_SPARSE_LABELS = 5
_FEW_VOTES = 10  # On one pair of labels.


@dataclass(frozen=True, eq=False)
class Consensus(ListedResult):
    """What `consensus` returns. For a batch, each field is an array with an entry per problem.

    Examples:
        >>> import rankwise
        >>> found = rankwise.consensus([[1, 2, 3], [1, 3, 2], [2, 1, 3]])
        >>> found.ranking.tolist(), found.distance, found.optimal
        ([1, 2, 3], 2.0, True)
    """

    ranking: Integers
    """Each label's position, from 1."""
    distance: Any
    """The pairs that the rows order and `ranking` reverses, weighted and summed over the rows."""
    optimal: Any
    """Whether it is proved that no ranking has a lower distance."""
    n_rankings: Any = None
    """For each label, the number of rows that hold it, each counted by its weight."""
    notes: tuple[Note, ...] = ()
    """A warning if the rankings are too sparse for a consensus. A batch has no notes."""
    labels: tuple[str, ...] | None = field(default=None, repr=False)
    """The labels' names, if `Y` was a frame."""

    def _data(self) -> dict[str, Any]:
        data: dict[str, Any] = {"labels": self._names()}
        for name in _FIGURES:
            values = np.asarray(getattr(self, name))  # A sum of huge weights may be infinite.
            data[name] = np.where(values == np.inf, np.array(None), values).tolist()
        return data

    def _listing(self) -> "Listing":
        from rankwise.report.views.aggregation import Listing, disagreement

        if self.ranking.ndim > 1:
            raise InputError("A page shows one consensus, not a batch. Give `Y` of one problem.")
        return Listing(
            f"The consensus of the rankings of {counted(len(self.ranking), 'label')}",
            disagreement(self.distance, self.optimal),
            self._names(),
            self.ranking.argsort().tolist(),
            {"Ranked by": list(map(tally, self.n_rankings))},
        )

    def _view(self, screen: Any) -> Any:
        n_problems = counted(len(self.ranking), "problem")
        return super()._view(screen) if self.ranking.ndim == 1 else f"A batch of {n_problems}"

    def _names(self) -> list[str]:
        return list(self.labels or numbered_labels(self.ranking.shape[-1]))

    def _without_rows(self) -> Self:
        return replace(self, notes=tuple(self._shared_notes()))

    def _to_state(self) -> State:
        figures = {name: np.asarray(getattr(self, name)) for name in _FIGURES}
        labels = self.labels and list(self.labels)
        return {**figures, "labels": labels, "notes": note_records(self.notes)}

    @classmethod
    def _from_state(cls, state: State) -> Self:
        check_shape(state, {"labels": ([str], NoneType), "notes": [dict]})
        arrays = [state[name].astype(kind, casting="safe") for name, kind in _FIGURES.items()]
        shape, labels = arrays[0].shape, state["labels"] and tuple(state["labels"])
        is_order = (np.sort(arrays[0]) == np.arange(1, shape[-1] + 1)).all()
        fit = [one.shape for one in arrays] == [shape, shape[:-1], shape[:-1], shape]
        if not (is_order and fit and len(labels or arrays[0].T) == shape[-1]):
            raise ValueError("its ranking is not valid")
        ranking, distance, optimal, held = (one if one.ndim else one.item() for one in arrays)
        return cls(ranking, distance, optimal, held, notes_from_records(state["notes"]), labels)


@records_origin("Y")
def consensus(Y: Any, sample_weight: Any = None) -> Consensus:
    """Return the ranking with the least total Kendall distance to the rows of `Y`.

    `Y` holds positions, of shape (rows, labels). A tied or unknown pair casts no vote. Among
    equally good rankings, labels with more net votes go first, then those in earlier columns.

    `Y` may be a batch of shape (problems, rows, labels). `sample_weight` is then of shape (rows,)
    or (problems, rows).

    Examples:
        >>> import rankwise
        >>> labels = ["tea", "coffee", "juice"]
        >>> Y = rankwise.from_orders(["coffee>tea>juice", "coffee>juice", "tea>coffee"], labels)
        >>> found = rankwise.consensus(Y, sample_weight=[2, 1, 1])
        >>> rankwise.to_orders([found.ranking], labels)
        [['coffee', 'tea', 'juice']]
    """
    values = as_float_array(Y, "Y")
    if values.ndim in (2, 3) and 0 in values.shape[:-1]:
        raise InputError("`Y` has no rows. Give at least one ranking.")
    if values.ndim == 3:
        return _solve(*_checked_batch(values, sample_weight))
    positions, weights = as_rank_matrix(values), as_weights(sample_weight, len(values))
    found = _solve(positions[None], weights[None])
    first = found.ranking[0], float(found.distance[0]), bool(found.optimal[0]), found.n_rankings[0]
    names = label_names(Y)
    return Consensus(*first, _sparse_notes(positions, weights), tuple(names) if names else None)


def _sparse_notes(Y: Floats, weights: Floats) -> tuple[Note, ...]:
    """Warn if the rows leave many labels out, and most pairs of labels seldom meet."""
    m, held = Y.shape[1], ~np.isnan(Y)
    if m < _MIN_SPARSE_LABELS or 3 * np.count_nonzero(held) > 2 * held.size:
        return ()
    counts = np.where(weights > 0, np.clip(weights, 1, _FEW_VOTES), 0)
    ordered = count_preferences(Y[None], counts[None])[0]
    share = (np.count_nonzero(ordered + ordered.T < _FEW_VOTES) - m) / (m * (m - 1))
    if share <= 0.5:
        return ()
    text = (
        f"The votes are sparse: {percent(share)} of the pairs of labels have under {_FEW_VOTES} "
        "votes, so a few votes can decide this order, even if it is optimal. A leaderboard pools "
        "each label's votes, and says how sure its position is: run rankwise leaderboard."
    )
    return (Note(text, "sparse-votes", severity="warning"),)


def _checked_batch(Y: Floats, sample_weight: Any) -> tuple[Floats, Floats]:
    n_problems, n_rows, _ = Y.shape
    suspect = np.isinf(Y).any(axis=(1, 2)).argmax()
    as_rank_matrix(Y[suspect], f"Y[{suspect}]")
    weights = None if sample_weight is None else as_float_array(sample_weight, "sample_weight")
    if weights is None or weights.shape != (n_problems, n_rows):
        return Y, np.tile(as_weights(weights, n_rows), (n_problems, 1))
    usable = (np.isfinite(weights) & (weights >= 0)).all(axis=1) & weights.any(axis=1)
    try:
        as_weights(weights[usable.argmin()], n_rows)
    except InputError as error:
        raise InputError(f"Problem {usable.argmin() + 1}: {error}") from None
    return Y, weights


def _solve(Y: Floats, weights: Floats) -> Consensus:
    check_labels(Y.shape[2])
    check_pairs(len(Y), Y.shape[2], "Give fewer problems at a time.")
    weights, exponents = near_one(weights)
    counts = count_preferences(Y, weights)
    positions, optimal = kemeny_positions(counts)
    with np.errstate(over="ignore"):  # A distance past the largest float is infinite.
        distance = np.ldexp(_reversed_weight(counts, positions), exponents)
        held = np.ldexp(np.einsum("pr,prm->pm", weights, ~np.isnan(Y)), exponents[:, None])
    return Consensus(positions, distance, optimal, held)


@kernel
def _reversed_weight(counts: ThreeD[Floats], positions: TwoD[Integers]) -> Floats:
    n, m = positions.shape
    total = np.zeros(n)
    for p in range(n):
        for i in range(m):
            for j in range(i):
                total[p] += (
                    counts[p, i, j] if positions[p, i] > positions[p, j] else counts[p, j, i]
                )
    return total
