"""The Plackett-Luce model (Luce, 1959; Plackett, 1975), which is Bradley-Terry on pairs."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from scipy.special import expit, softmax

from rankwise.aggregation.arguments import check_sample_size, read_positions
from rankwise.core.arrays import Floats, Integers
from rankwise.core.errors import InputError
from rankwise.core.limits import check_labels
from rankwise.core.names import numbered_labels
from rankwise.core.notes import Note, note_records, notes_from_records
from rankwise.core.numerics import one_blas_thread
from rankwise.core.state import Array, State, restore
from rankwise.core.wording import counted, listed, percent, signed
from rankwise.rankings.connections import check_prior
from rankwise.rankings.matrix import as_float_array, as_rank_matrix, as_weights, label_names
from rankwise.rankings.plackett_luce.fitting import fit_strengths
from rankwise.rankings.plackett_luce.likelihood import Orders, order_terms
from rankwise.report.base import ListedResult
from rankwise.report.origin import records_origin

if TYPE_CHECKING:
    from rankwise.report.views.aggregation import Listing

_LAYOUT = {"strengths": Array("float64", "m"), "labels": ([str], type(None)), "notes": [dict]}


@dataclass(frozen=True, eq=False)
class PlackettLuce(ListedResult):
    """A distribution of rankings in which each label has a strength.

    A ranking is drawn from the top down. At each position, a label that is still left is chosen
    with a probability proportional to `exp(strength)`.

    Attributes:
        strengths: The log of each label's worth, with mean 0.
        labels: The labels' names, if the model was fitted on a frame.
        notes: From `fit`: the labels whose strengths only the prior keeps finite.

    Examples:
        >>> import rankwise
        >>> model = rankwise.PlackettLuce.fit([[1, 2], [2, 1]], sample_weight=[3, 1])
        >>> model.strengths.round(2).tolist()
        [0.55, -0.55]
        >>> model.pairwise().round(2).tolist()
        [[0.5, 0.75], [0.25, 0.5]]
    """

    strengths: Floats
    labels: tuple[str, ...] | None = None
    notes: tuple[Note, ...] = ()

    def __post_init__(self) -> None:
        given = as_float_array(self.strengths, "strengths")
        if given.ndim != 1 or len(given) < 2 or not (abs(given) < 1e100).all():
            raise InputError(
                "`strengths` must give a finite number to each of two or more labels, such as "
                "[0.5, 0, -0.5]."
            )
        if self.labels is not None:
            object.__setattr__(self, "labels", names := tuple(map(str, self.labels)))
            if len(names) != len(given):
                raise InputError(f"`labels` has {len(names)} names, for {len(given)} strengths.")
        # Strengths that are centred already keep every bit, so a loaded model equals the saved one.
        is_centered = abs(given.mean()) <= 1e-13 * abs(given).max()
        strengths = given.copy() if is_centered else given - given.mean()
        strengths.flags.writeable = False
        object.__setattr__(self, "strengths", strengths)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, PlackettLuce) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())

    def _key(self) -> tuple[bytes, tuple[str, ...] | None]:
        return self.strengths.tobytes(), self.labels

    @classmethod
    @records_origin("Y")
    def fit(cls, Y: Any, sample_weight: Any = None, *, prior: float | str = 0.0) -> Self:
        """Fit by maximum likelihood to the rank matrix Y, of shape (n_rows, n_labels).

        A row that holds just two labels and ties them is a draw, which is half a win for each. In
        a longer row, a tie leaves the order of its labels open, as in `logpmf`. So a top-k list
        ties all other labels in last place.

        Args:
            Y: Positions, with NaN for a label that a row does not rank.
            sample_weight: How many times each row counts.
            prior: Each label gets this many wins, and as many losses, against an imaginary
                average label. "auto" is 0 if the strengths are then finite, and else 0.5.

        Raises:
            InputError: If `prior` is 0 and some labels never win, never lose or never meet.
        """
        check_prior(prior)
        positions, names = as_rank_matrix(Y), label_names(Y)
        if not len(positions):
            raise InputError("`Y` has no rows. Give at least one ranking.")
        weights, m = as_weights(sample_weight, len(positions)), positions.shape[1]
        if prior == 0:
            weights = weights / weights.max()  # Only their proportions count.
        with one_blas_thread():
            strengths, notes = fit_strengths(positions, weights, names or numbered_labels(m), prior)
        return cls(strengths, tuple(names) if names else None, notes)

    def logpmf(self, Y: Any) -> Any:
        """The log-probability of each row of Y, or of one ranking.

        An incomplete or tied row has the probability of all the complete rankings that keep the
        pairs it orders. A frame's columns are matched by name, if the model has `labels`.
        """
        positions, is_single = read_positions(Y, len(self.strengths))
        if self.labels and (names := label_names(Y, self.labels)):
            if absent := [label for label in self.labels if label not in names]:
                raise InputError(f"Y has no column for {listed(absent)}. Name them as in training.")
            positions = positions[:, [names.index(label) for label in self.labels]]
        orders = Orders.of(positions, np.ones(len(positions)))
        longest = int(orders.lengths.max(initial=0))
        check_labels(longest)
        logs = order_terms(orders, self.strengths).logs
        return float(logs[0]) if is_single else logs

    def sample(self, n: int, random_state: Any = None) -> Integers:
        """Draw `n` complete rankings, as positions of shape (n, n_labels).

        Each is the order of the strengths plus Gumbel noise (Yellott, 1977).
        """
        m = len(self.strengths)
        check_sample_size(n, m)
        noisy = self.strengths + np.random.default_rng(random_state).gumbel(size=(n, m))
        return (-noisy).argsort(axis=1).argsort(axis=1) + 1

    def pairwise(self) -> Floats:
        """`P[i, j]`, the probability that label i comes before label j. The diagonal is 0.5."""
        check_labels(len(self.strengths))
        chances: Floats = expit(self.strengths[:, None] - self.strengths)
        return chances

    def _data(self) -> dict[str, Any]:
        labels = self.labels or numbered_labels(len(self.strengths))
        return {"labels": list(labels), "strengths": self.strengths.tolist()}

    def _listing(self) -> "Listing":
        from rankwise.report.views.aggregation import Listing

        return Listing(
            f"A Plackett-Luce model of {counted(len(self.strengths), 'label')}",
            "A ranking is drawn from the top down. The stronger a label, the likelier it is next.",
            self._data()["labels"],
            (-self.strengths).argsort(kind="stable").tolist(),
            {
                "Strength": list(map(signed, self.strengths)),
                "Chance of being first": list(map(percent, softmax(self.strengths))),
            },
        )

    def _to_state(self) -> State:
        return {
            "strengths": self.strengths,
            "labels": None if self.labels is None else list(self.labels),
            "notes": note_records(self.notes),
        }

    @classmethod
    def _from_state(cls, state: State) -> Self:
        state = restore(state, _LAYOUT, {})
        return cls(state["strengths"], state["labels"], notes_from_records(state["notes"]))
